"""The exception whose message is shown to the user, without a traceback."""


class NeoError(Exception):
    """Bad input, or a file or service that cannot be used. The message says what is wrong, why, and what to do."""
