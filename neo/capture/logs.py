"""Logging that cannot leak what was captured, and cannot flood."""

import logging
import time
import traceback

_SECONDS_BETWEEN_REPEATS = 30


def where_raised(error: BaseException) -> str:
    """The exception's type and stack. Its message is left out, since it may quote a request."""
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}"


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        # Libraries put the exception's words, or a callback's arguments, into the message too.
        ours = record.name.startswith("neo.")
        message = record.getMessage() if ours else f"a fault in {record.name} (line {record.lineno})"
        moment = self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z")
        return f"{moment} {record.levelname} {message}" + (f": {where_raised(error)}" if error else "")


def log_safely() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("neo").setLevel(logging.INFO)
    logging.raiseExceptions = False


class Complaints:
    """Logs each message once in a while, however often it is made. Messages come from a bounded set."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._due: dict[str, float] = {}

    def make(self, message: str) -> None:
        if time.monotonic() >= self._due.get(message, 0):
            self._due[message] = time.monotonic() + _SECONDS_BETWEEN_REPEATS
            self._log.error("%s", message)
