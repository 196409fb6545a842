"""Emulators that put simulated devices behind real interfaces. They need a POSIX system."""
