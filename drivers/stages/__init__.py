"""Drivers of the mounts that turn the polarizer."""
