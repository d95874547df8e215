"""The exceptions that end a scenario early."""


class Failure(Exception):
    """A step failed, which ends the scenario unless it is caught. A scenario can raise one for a check of its own."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status
        """The HTTP status or the service error's code, if there was an answer."""
        self._counted = False


class StopClient(BaseException):
    """The client's time is over. This is not an `Exception`, so that a scenario's own handlers do not catch it."""


DROPPED = "connection dropped"
OUT_OF_FILES = "the generator ran out of open files"
OUT_OF_PORTS = "the generator ran out of ports"
