"""The run file, and what is exported from it."""
