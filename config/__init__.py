"""Bench profiles: the schema with its units, and the shipped YAML files."""
