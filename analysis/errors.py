"""The error for input that cannot be used."""


class InputError(ValueError):
    """A file or argument is unusable. The message names it, the cause and what to do."""
