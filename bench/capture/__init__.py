"""Measuring walks on a bench."""
