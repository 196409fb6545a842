"""Folders, videos, runs and manifests as arrays."""
