"""`python -m gaitbench.bench.cli`, for where the command is not on the path."""

from gaitbench.bench.cli.main import main

if __name__ == "__main__":
    main()
