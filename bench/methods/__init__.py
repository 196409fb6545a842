"""The ways to measure moments with a calibrated bench."""
