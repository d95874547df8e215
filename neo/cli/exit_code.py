"""What a command's exit status means."""

from enum import IntEnum


class ExitCode(IntEnum):
    PASS = 0
    ISSUES = 1
    ERROR = 2
    INCONCLUSIVE = 3
