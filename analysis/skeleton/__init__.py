"""Abnormal gait from skeleton recordings."""
