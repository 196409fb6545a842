"""Learning to tell normal from abnormal gait, and judging recordings and streams."""
