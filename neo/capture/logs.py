"""Logging that never leaks captured text and never floods the log."""

import logging
import time
import traceback

_SECONDS_BETWEEN_REPEATS = 30


def type_and_stack(error: BaseException) -> str:
    """Format an exception without its message, which may quote a request."""
    return f"{type(error).__name__} at\n{''.join(traceback.format_tb(error.__traceback__)).rstrip()}"


class _SafeFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        # A library's message is left out too, because it may hold an exception's text or a callback's arguments.
        is_ours = record.name.startswith("neo.")
        message = record.getMessage() if is_ours else f"a fault in {record.name} (line {record.lineno})"
        timestamp = self.formatTime(record, "%Y-%m-%dT%H:%M:%S%z")
        return f"{timestamp} {record.levelname} {message}" + (f": {type_and_stack(error)}" if error else "")


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_SafeFormatter())
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("neo").setLevel(logging.INFO)
    logging.raiseExceptions = False


class ThrottledLog:
    """Logs each message at most twice a minute. It remembers every message, so they must come from a bounded set."""

    def __init__(self, log: logging.Logger) -> None:
        self._log = log
        self._next_at: dict[str, float] = {}

    def error(self, message: str) -> None:
        if time.monotonic() >= self._next_at.get(message, 0):
            self._next_at[message] = time.monotonic() + _SECONDS_BETWEEN_REPEATS
            self._log.error("%s", message)
