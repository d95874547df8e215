"""The one error that a user is meant to read."""


class NeoError(Exception):
    """Bad input or surroundings. The message names the thing, the cause and the way out."""
