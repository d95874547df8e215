"""Fences its own process, proves that the fence works, and becomes the command.

    python -I -S launcher.py CHANNEL PROBE COMMAND...

CHANNEL is a socket to the supervisor, or "-" for no fence. PROBE is the path of a socket that must be reachable.
This file runs as a script, so it imports only the standard library.
"""

import ctypes
import errno
import os
import platform
import queue
import signal
import socket
import struct
import sys
import threading
from typing import NamedTuple

FENCE_VARIABLE = "NEO_AGENT_FENCE"
READY = b"ready"

PR_SET_PDEATHSIG, PR_SET_DUMPABLE, PR_SET_NO_NEW_PRIVS = 1, 4, 38


class Machine(NamedTuple):
    """An architecture's AUDIT_ARCH value and its numbers for system calls."""

    audit_arch: int
    socket: int
    socketpair: int
    connect: int
    sendto: int
    sendmsg: int
    sendmmsg: int
    seccomp: int
    ptrace: int
    process_vm_writev: int


MACHINES = {
    "x86_64": Machine(0xC000003E, 41, 53, 42, 44, 46, 307, 317, 101, 311),
    "aarch64": Machine(0xC00000B7, 198, 199, 203, 206, 211, 269, 277, 117, 271),
}
MACHINE = MACHINES.get(platform.machine()) if sys.maxsize > 2**32 else None

# Newer system calls have one number on all architectures.
_IO_URING, _PIDFD_GETFD = (425, 426, 427), 438
_LANDLOCK_CREATE_RULESET, _LANDLOCK_RESTRICT_SELF = 444, 446
_X32_CALLS = 0x40000000
_NONBLOCK, _CLOEXEC = 0o4000, 0o2000000

_SET_MODE_FILTER, _NEW_LISTENER, _WAIT_KILLABLE_RECV = 1, 1 << 3, 1 << 5
ALLOW, NOTIFY, FAIL = 0x7FFF0000, 0x7FC00000, 0x00050000
LOAD, IF_EQUAL, IF_AT_LEAST, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
# Offsets in struct seccomp_data. An argument is two words, the low one first.
_NUMBER, _ARCH, _ARGUMENTS = 0, 4, 16

Instruction = tuple[int, int, int, int]


def seccomp_filter(machine: Machine) -> list[Instruction]:
    """A classic BPF program. An instruction is its code, how far to jump if true and if false, and a value."""

    def load(offset: int) -> list[Instruction]:
        return [(LOAD, 0, 0, offset)]

    def end(action: int) -> list[Instruction]:
        return [(RETURN, 0, 0, action)]

    def when(test: int, value: int, block: list[Instruction]) -> list[Instruction]:
        return [(test, 0, len(block), value), *block]

    def if_bits(offset: int, bits: int, action: int) -> list[Instruction]:
        return load(offset) + when(IF_ANY_BIT, bits, end(action))

    def if_among(offset: int, values: list[int], block: list[Instruction]) -> list[Instruction]:
        return [each for value in values for each in load(offset) + when(IF_EQUAL, value, block)]

    family, kind, protocol, address = (_ARGUMENTS + index * 8 for index in (0, 1, 2, 4))
    flags = kind
    streams = [socket.SOCK_STREAM | each for each in (0, _NONBLOCK, _CLOEXEC, _NONBLOCK | _CLOEXEC)]
    if_stream = if_among(kind, streams, if_among(protocol, [0, socket.IPPROTO_TCP], end(ALLOW))) + end(NOTIFY)
    rules = {
        # A signal can interrupt a held-up call, which nobody expects of socket(), so the common kinds are not held up.
        machine.socket: if_among(family, [socket.AF_UNIX, socket.AF_INET, socket.AF_INET6], if_stream) + end(NOTIFY),
        machine.socketpair: if_among(family, [socket.AF_UNIX], end(ALLOW)) + end(FAIL | errno.EOPNOTSUPP),
        **dict.fromkeys([machine.connect, machine.sendmsg, machine.sendmmsg], end(NOTIFY)),
        # send() is sendto() with no address, and stays fast.
        machine.sendto: if_bits(address, 0xFFFFFFFF, NOTIFY) + if_bits(address + 4, 0xFFFFFFFF, NOTIFY) + end(ALLOW),
        # An io_uring connects and sends with no system call. Its users fall back when the kernel has none.
        **dict.fromkeys(_IO_URING, end(FAIL | errno.ENOSYS)),
        # These would borrow the hands or the sockets of a process outside.
        **dict.fromkeys([machine.ptrace, machine.process_vm_writev, _PIDFD_GETFD], end(FAIL | errno.EPERM)),
        # A later filter's listener would be asked in the supervisor's place.
        machine.seccomp: if_bits(flags, _NEW_LISTENER, FAIL | errno.EPERM) + end(ALLOW),
    }
    native = load(_NUMBER) + when(IF_AT_LEAST, _X32_CALLS, end(FAIL | errno.ENOSYS))
    for number, block in rules.items():
        native += when(IF_EQUAL, number, block)
    # Another ABI, such as i386, has other numbers for the same calls, so it gets none at all.
    return load(_ARCH) + when(IF_EQUAL, machine.audit_arch, native + end(ALLOW)) + end(FAIL | errno.ENOSYS)


def _call_libc(name: str, *arguments: int | bytes) -> int:
    function = getattr(ctypes.CDLL(None, use_errno=True), name)
    result: int = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def prctl(option: int, value: int) -> None:
    _call_libc("prctl", option, value, 0, 0, 0)


def _install_filter(machine: Machine) -> int:
    """Filters the calling thread and all that it starts. Returns the descriptor on which the supervisor listens."""
    instructions = seccomp_filter(machine)
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *each) for each in instructions))
    program = struct.pack("HP", len(instructions), ctypes.addressof(code))
    try:
        # From Linux 5.19, a signal cannot interrupt a call that the supervisor is working on.
        return _call_libc("syscall", machine.seccomp, _SET_MODE_FILTER, _NEW_LISTENER | _WAIT_KILLABLE_RECV, program)
    except OSError:
        return _call_libc("syscall", machine.seccomp, _SET_MODE_FILTER, _NEW_LISTENER, program)


def _install_landlock() -> bool:
    """From Linux 6.12, keeps signals, abstract sockets and access to /proc/PID/mem inside the fence."""
    abstract_sockets, signals = 1, 2
    attributes = struct.pack("QQQ", 0, 0, abstract_sockets | signals)
    try:
        ruleset = _call_libc("syscall", _LANDLOCK_CREATE_RULESET, attributes, len(attributes), 0)
        _call_libc("syscall", _LANDLOCK_RESTRICT_SELF, ruleset, 0)
    except OSError:
        return False
    return True


def _enter_fence(channel: socket.socket, probe: str, machine: Machine) -> None:
    # The filter holds up sendmsg() until the supervisor has the listener, so an unfiltered thread must send it.
    listeners: queue.SimpleQueue[int] = queue.SimpleQueue()
    sender = threading.Thread(target=lambda: socket.send_fds(channel, [b"listener"], [listeners.get()]), daemon=True)
    sender.start()
    step = "the kernel refuses a seccomp filter with a listener"
    try:
        prctl(PR_SET_NO_NEW_PRIVS, 1)
        prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
        has_landlock = _install_landlock()
        listeners.put(listener := _install_filter(machine))
        sender.join()
        os.close(listener)
        step = "neo-agent cannot read its child's memory or hand it a socket"
        with socket.socket(socket.AF_UNIX) as client:
            client.connect(probe)
    except OSError as error:
        channel.send(f"{step} ({error.strerror}); the fence needs Linux 5.9 or later".encode())
        sys.exit(1)
    os.environ[FENCE_VARIABLE] = "seccomp and Landlock" if has_landlock else "seccomp"
    channel.send(READY)


def _main(channel: str, probe: str, *command: str) -> None:
    # Python ignores or handles these, and the command must not inherit that.
    for number in signal.SIGINT, signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(number, signal.SIG_DFL)
    if channel != "-":
        assert MACHINE
        with socket.socket(fileno=int(channel)) as supervisor:
            _enter_fence(supervisor, probe, MACHINE)
    try:
        os.execvp(command[0], command)
    except OSError as error:
        print(f"neo-agent: cannot run {command[0]}: {error.strerror}.", file=sys.stderr)
        sys.exit(127 if error.errno == errno.ENOENT else 126)


if __name__ == "__main__":
    _main(*sys.argv[1:])
