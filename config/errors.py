"""The error for a profile that cannot be used."""


class ProfileError(ValueError):
    """A profile is unusable. The message names the key and, where it has one, the line."""
