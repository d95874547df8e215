"""Remembers which signed headers have been used, in memory that all workers of a server share.

`neo-agent record` makes the table. A forked worker inherits it, and a spawned one opens it through /proc.
"""

import ctypes
import mmap
import os
import struct
import threading
from contextlib import suppress

VARIABLE = "NEO_AGENT_USED_HEADERS"

_SLOT = struct.Struct("QQ")
_SLOTS_IN_BUCKET = 16
_BUCKETS = 4096
_SIZE = _SLOT.size * _SLOTS_IN_BUCKET * _BUCKETS


def share() -> dict[str, str]:
    """Makes the table, and returns the variable that names it. It outlives an exec. Only Linux can share it so."""
    with suppress(AttributeError, OSError):
        name = f"neo-agent-{os.getpid()}"
        # A Python that was built for old systems, as conda's is, has no `os.memfd_create`.
        descriptor = ctypes.CDLL(None).memfd_create(name.encode(), 0)
        os.ftruncate(descriptor, _SIZE)
        return {VARIABLE: f"/proc/{os.getpid()}/fd/{descriptor} {name}"}
    return {}


def _open_table() -> mmap.mmap:
    with suppress(KeyError, OSError, ValueError):
        path, name = os.environ[VARIABLE].split()
        # The server may have closed the descriptor, and its number may now be that of another file.
        if os.readlink(path).startswith(f"/memfd:{name} "):  # noqa: PTH115
            with open(path, "r+b") as file:  # noqa: PTH123
                return mmap.mmap(file.fileno(), _SIZE)
    return mmap.mmap(-1, _SIZE)


class UsedHeaders:
    def __init__(self) -> None:
        self._table = _open_table()
        self._lock = threading.Lock()

    def claim(self, signature: str, expires: int, now: float) -> bool:
        """Whether this is the first use. No lock spans processes, since a killed worker would keep it for ever."""
        mark = int(signature[:16], 16)
        start = mark % _BUCKETS * _SLOTS_IN_BUCKET * _SLOT.size
        with self._lock:
            slots = list(_SLOT.iter_unpack(self._table[start : start + _SLOTS_IN_BUCKET * _SLOT.size]))
            free = next((index for index, (_, until) in enumerate(slots) if until < now), None)
            if free is None or (mark, expires) in slots:
                return False
            _SLOT.pack_into(self._table, start + free * _SLOT.size, mark, expires)
            return True
