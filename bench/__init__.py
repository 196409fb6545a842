"""The application. Scripts use `gaitbench.bench.api`."""
