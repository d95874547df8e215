"""The kernel's side of the supervisor: a held-up system call, its arguments and its answer. See seccomp_unotify(2)."""

import fcntl
import os
import re
import socket
import struct
from pathlib import Path

_RECEIVE, _SEND, _ADD_DESCRIPTOR = 0xC0502100, 0xC0182101, 0x40182103
_NOTIFICATION, _RESPONSE, _ADDITION = struct.Struct("QIIiIQ6Q"), struct.Struct("QqiI"), struct.Struct("QIIII")
_CONTINUE, _SET_NUMBER = 1, 1


class SystemCall:
    """The next call that a fenced thread waits in. Every method raises OSError if that thread has gone."""

    def __init__(self, listener: int) -> None:
        self._listener = listener
        notification = bytearray(_NOTIFICATION.size)
        fcntl.ioctl(listener, _RECEIVE, notification)
        fields: tuple[int, ...] = _NOTIFICATION.unpack(notification)
        self._id, self.thread, _, self.number = fields[:4]
        self.arguments = fields[6:]

    def integer(self, index: int) -> int:
        """An argument of C's type int. The kernel ignores the register's upper half."""
        return self.arguments[index] & 0xFFFFFFFF

    def read(self, address: int, size: int) -> bytes:
        """A copy of the caller's memory. Another of its threads can change the original at any time."""
        with Path(f"/proc/{self.thread}/mem").open("rb", buffering=0) as memory:
            return os.pread(memory.fileno(), size, address & (2**63 - 1))

    def protocol(self) -> str:
        """The kernel's name for the socket in the first argument, such as "TCPv6" or "UNIX-STREAM"."""
        return os.getxattr(f"/proc/{self.thread}/fd/{self.integer(0)}", "system.sockprotoname").rstrip(b"\0").decode()

    def descriptor_flags(self) -> int:
        """O_NONBLOCK and O_CLOEXEC as they are set on the descriptor in the first argument."""
        text = Path(f"/proc/{self.thread}/fdinfo/{self.integer(0)}").read_text()
        return int(re.findall(r"flags:\s*(\d+)", text)[0], 8)

    def give(self, ours: socket.socket, flags: int, number: int | None = None) -> int:
        """Puts a socket among the caller's descriptors, in the place of `number` if given, and returns its number."""
        ours.setblocking(not flags & os.O_NONBLOCK)
        how = 0 if number is None else _SET_NUMBER
        addition = _ADDITION.pack(self._id, how, ours.fileno(), number or 0, flags & os.O_CLOEXEC)
        return int(fcntl.ioctl(self._listener, _ADD_DESCRIPTOR, bytearray(addition)))

    def proceed(self) -> None:
        self._respond(0, 0, _CONTINUE)

    def succeed(self, result: int) -> None:
        self._respond(result, 0, 0)

    def fail(self, error_number: int) -> None:
        self._respond(0, -error_number, 0)

    def _respond(self, result: int, error: int, flags: int) -> None:
        fcntl.ioctl(self._listener, _SEND, _RESPONSE.pack(self._id, result, error, flags))
