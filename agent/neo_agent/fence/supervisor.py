"""Decides on the system calls that the filter holds up.

The caller can change its memory between a check here and the kernel's use of it, so the fence does not rest on one:

- connect() never proceeds. For a socket in the folder, this process connects, and swaps its socket for the caller's.
- A datagram socket is made here and shut for writing, so it sends nothing whatever address it is given.
- A stream socket heeds a send's address only with MSG_FASTOPEN. That flag is in a register, which cannot change.

The one exception is a datagram socketpair, which must be able to send. Its addresses are checked in memory.
"""

import errno
import os
import re
import select
import socket
import struct
from contextlib import suppress
from pathlib import Path

from neo_agent.fence.launcher import MACHINE
from neo_agent.fence.notifications import SystemCall
from neo_agent.fence.refusals import LOOKUP, RefusalLog

_INTERNET = (socket.AF_INET, socket.AF_INET6)
_AF_NETLINK, _NETLINK_ROUTE, _IPPROTO_MPTCP, _MSG_FASTOPEN = 16, 0, 262, 0x20000000
_TYPE_BITS, _MAX_ADDRESS, _MAX_MESSAGES = 0xF, 128, 1024
_MESSAGE_NAME, _MMSGHDR_SIZE = struct.Struct("PI"), 64

# libc tries these for users, groups and syslog(), and does as well without them.
_OPTIONAL_SERVICES = re.compile(
    r"/nscd/socket$|/nslcd/socket$|/sss/pipes/|/winbindd/pipe$|/systemd/(userdb/|journal/|notify$)|/dev/log$"
)
_RESOLVERS = re.compile(r":53$|/io\.systemd\.Resolve$|/avahi-daemon/socket$")


class Supervisor:
    def __init__(self, listener: int, folder: Path, log: RefusalLog) -> None:
        assert MACHINE
        self._listener = listener
        self._folders = (folder.absolute(), folder.resolve())
        self._log = log
        self._handlers = {
            MACHINE.socket: self._socket,
            MACHINE.connect: self._connect,
            MACHINE.sendto: self._sendto,
            MACHINE.sendmsg: self._sendmsg,
            MACHINE.sendmmsg: self._sendmmsg,
        }

    def serve(self) -> None:
        """Answers until no fenced process is left. Once the listener is closed, all held-up calls fail."""
        poll = select.poll()
        poll.register(self._listener, select.POLLIN)
        try:
            while not poll.poll()[0][1] & select.POLLHUP:
                with suppress(OSError):  # The caller was killed or interrupted meanwhile.
                    self._answer(SystemCall(self._listener))
        finally:
            os.close(self._listener)

    def _answer(self, call: SystemCall) -> None:
        try:
            self._handlers[call.number](call)
        except PermissionError:
            self._refuse(call, "use a socket after a change of user; start neo-agent as that user")
        except OSError as error:
            call.fail(error.errno or errno.EPERM)
        except (struct.error, ValueError):
            call.fail(errno.EINVAL)

    def _refuse(self, call: SystemCall, attempt: str) -> None:
        # The entry comes first, so that it is there when the caller's request ends.
        self._log.append(call.thread, attempt)
        call.fail(errno.EPERM)

    def _socket(self, call: SystemCall) -> None:
        family, flags, protocol = call.integer(0), call.integer(1), call.integer(2)
        kind = flags & _TYPE_BITS
        is_unix, is_internet = family == socket.AF_UNIX, family in _INTERNET
        # The filter has let stream sockets through. By netlink, libc lists the host's addresses.
        if (is_unix and kind == socket.SOCK_SEQPACKET) or (family, protocol) == (_AF_NETLINK, _NETLINK_ROUTE):
            call.proceed()
        elif kind == socket.SOCK_DGRAM and (is_unix or (is_internet and protocol in (0, socket.IPPROTO_UDP))):
            # Clients of statsd and syslog make theirs on import, so a refusal would stop the application's start.
            with socket.socket(family, kind) as mute:
                with suppress(OSError):  # UDP reports that it is not connected, and is shut all the same.
                    mute.shutdown(socket.SHUT_WR)
                number = call.give(mute, flags)
            call.succeed(number)
        elif protocol == _IPPROTO_MPTCP:  # Its users fall back to TCP.
            call.fail(errno.EPROTONOSUPPORT)
        else:
            self._refuse(call, f"open a socket of family {family}, type {kind} and protocol {protocol}")

    def _connect(self, call: SystemCall) -> None:
        family, place = _read_address(call, call.arguments[1], call.integer(2))
        if family == socket.AF_UNSPEC:  # This asks to disconnect.
            call.fail(errno.EPERM)
        elif family == socket.AF_UNIX and self._is_in_folder(Path(place)) and self._connect_for(call, place):
            call.succeed(0)
        else:
            self._refuse_address(call, "connect", family, place)

    def _is_in_folder(self, path: Path) -> bool:
        return any(path.is_relative_to(folder) for folder in self._folders)

    def _connect_for(self, call: SystemCall, path: str) -> bool:
        """Connects the caller, unless the path is a link that leads out of the folder."""
        descriptor = os.open(path, os.O_PATH)
        try:
            pinned = Path(f"/proc/self/fd/{descriptor}")
            if not self._is_in_folder(pinned.readlink()) or os.fstat(descriptor).st_nlink > 1:
                return False
            with socket.socket(socket.AF_UNIX) as ours:
                ours.setblocking(False)  # A full backlog must not stop the supervisor.
                ours.connect(str(pinned))
                call.give(ours, call.descriptor_flags(), call.integer(0))
            return True
        finally:
            os.close(descriptor)

    def _sendto(self, call: SystemCall) -> None:
        self._send(call, call.integer(3), [(call.arguments[4], call.integer(5))])

    def _sendmsg(self, call: SystemCall) -> None:
        self._send(call, call.integer(2), _read_names(call, 1))

    def _sendmmsg(self, call: SystemCall) -> None:
        self._send(call, call.integer(3), _read_names(call, min(call.integer(2), _MAX_MESSAGES)))

    def _send(self, call: SystemCall, flags: int, names: list[tuple[int, int]]) -> None:
        addresses = (_read_address(call, pointer, size) for pointer, size in names if pointer and size)
        if address := next((each for each in addresses if each[0] != _AF_NETLINK), None):
            self._refuse_address(call, "send", *address)
        elif flags & _MSG_FASTOPEN:
            call.fail(errno.EPERM)
        else:
            call.proceed()

    def _refuse_address(self, call: SystemCall, verb: str, family: int, place: str) -> None:
        if _OPTIONAL_SERVICES.search(place):
            call.fail(errno.EPERM)
        elif _RESOLVERS.search(place):
            self._refuse(call, LOOKUP)
        elif family == socket.AF_UNIX:
            self._refuse(call, f"{verb} to the Unix socket {place}")
        else:
            self._refuse(call, f"{verb} by {call.protocol().removesuffix('v6')} to {place}")


def _read_names(call: SystemCall, count: int) -> list[tuple[int, int]]:
    """The pointer to the address, and its size, of each message of a sendmsg() or sendmmsg()."""
    starts = (call.arguments[1] + index * _MMSGHDR_SIZE for index in range(count))
    return [_MESSAGE_NAME.unpack(call.read(start, _MESSAGE_NAME.size)) for start in starts]


def _read_address(call: SystemCall, pointer: int, size: int) -> tuple[int, str]:
    """The family of a struct sockaddr, and the address as people write it."""
    raw = call.read(pointer, min(size, _MAX_ADDRESS))
    (family,) = struct.unpack_from("H", raw)
    port = int.from_bytes(raw[2:4], "big")
    if family == socket.AF_INET:
        return family, f"{socket.inet_ntop(family, raw[4:8])}:{port}"
    if family == socket.AF_INET6:
        return family, f"[{socket.inet_ntop(family, raw[8:24])}]:{port}"
    if family == socket.AF_UNIX:
        path = b"@" + raw[3:] if raw[2:3] == b"\0" else raw[2:]
        return family, os.fsdecode(path.partition(b"\0")[0])
    return family, f"an address of family {family}"
