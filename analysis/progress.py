"""How a long function says how far it has got."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with what is being done, the steps finished, and the steps in all."""
