"""Gait events, spatiotemporal measures and joint angles. Nothing here needs a model."""
