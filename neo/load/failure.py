"""The ways in which a scenario ends early."""


class Failure(Exception):
    """A step failed, which ends the scenario unless it is caught. A scenario can raise one for a check of its own."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause)
        self.status = status
        """The HTTP status or the service error's code, if there was an answer."""
        self._counted = False


class TimeToLeave(BaseException):
    """The client's stay is over. Not an `Exception`, so that a scenario's own handlers let it through."""


DROPPED = "connection dropped"
OUT_OF_FILES = "the generator ran out of open files"
OUT_OF_PORTS = "the generator ran out of ports"
