"""Drivers of spatial light modulators."""
