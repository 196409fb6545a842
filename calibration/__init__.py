"""Blind calibration through the rig, its stored record, and the checks made during a capture."""
