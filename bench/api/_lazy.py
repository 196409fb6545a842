"""Importing a module's names only when they are used, so that it opens at once."""

import ast
import inspect
import sys
from collections.abc import Callable
from importlib import import_module


def on_demand(module: str) -> tuple[Callable[[str], object], Callable[[], list[str]], list[str]]:
    """Return `__getattr__`, `__dir__` and `__all__` for the imports under a module's `if`.

    Type checkers read those same lines, so each name is listed once.
    """
    statements = ast.parse(inspect.getsource(sys.modules[module])).body
    (block,) = (statement for statement in statements if isinstance(statement, ast.If))
    homes = {
        alias.name: line.module or module
        for line in block.body
        if isinstance(line, ast.ImportFrom)
        for alias in line.names
    }

    def get(name: str) -> object:
        if name not in homes:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        if homes[name] == module:
            return import_module(f"{module}.{name}")
        return getattr(import_module(homes[name]), name)

    names = sorted(homes)
    return get, names.copy, names
