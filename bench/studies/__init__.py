"""A study: a folder of runs, or a manifest of them, treated as one."""
