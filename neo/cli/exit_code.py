"""The exit codes of Neo's commands."""

from enum import IntEnum


class ExitCode(IntEnum):
    PASS = 0
    ISSUES = 1
    ERROR = 2
    INCONCLUSIVE = 3
