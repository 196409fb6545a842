"""Gait cycles and identification from moment histories."""
