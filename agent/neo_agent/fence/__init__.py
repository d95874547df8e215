"""Runs a command that can accept connections but make none.

`launcher` puts a seccomp filter on the command, which hands each attempt to connect to this process. `supervisor`
decides on it, and `refusals` tells the request that was running. Without the supervisor every attempt fails.
"""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from neo_agent.fence import launcher
from neo_agent.fence.refusals import LOG_VARIABLE, RefusalLog
from neo_agent.fence.supervisor import Supervisor

# In the fenced command, this variable says what the fence is made of.
FENCE_VARIABLE = launcher.FENCE_VARIABLE

_PASSED_ON = ["SIGHUP", "SIGINT", "SIGQUIT", "SIGTERM", "SIGTTIN", "SIGTTOU", "SIGUSR1", "SIGUSR2", "SIGWINCH"]


class NoFence(Exception):
    """This system offers no fence, and the command was not started. The message gives the reason."""


def run(
    command: Sequence[str], environment: Mapping[str, str], socket_folder: str | Path, is_network_closed: bool = False
) -> int:
    """Runs the command to its end and returns its exit code, as a shell would. Call it from the main thread.

    The command can connect to the Unix sockets under `socket_folder`, and to nothing else. Where there is no fence,
    it runs only if `is_network_closed`.
    """
    try:
        return _run_fenced(command, environment, Path(socket_folder))
    except NoFence:
        if not is_network_closed:
            raise
    child = _start(["-", "-", *command], {**environment, FENCE_VARIABLE: "none"}, [])
    return _wait(child)


def _run_fenced(command: Sequence[str], environment: Mapping[str, str], folder: Path) -> int:
    if sys.platform != "linux" or launcher.MACHINE is None:
        raise NoFence("the fence needs Linux and a 64-bit Python on x86-64 or arm64")
    # Other processes of this user can now neither read this one's memory nor take its descriptors.
    launcher.prctl(launcher.PR_SET_DUMPABLE, 0)
    log_path, probe_path = folder / "refusals", folder / "probe"
    log = RefusalLog.create(log_path)
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with ours, socket.create_server(str(probe_path), family=socket.AF_UNIX):
        with theirs:
            arguments = [str(theirs.fileno()), str(probe_path), *command]
            child = _start(arguments, {**environment, LOG_VARIABLE: str(log_path)}, [theirs.fileno()])
        message, listeners, _, _ = socket.recv_fds(ours, 1000, 1)
        if listeners:
            os.set_inheritable(listeners[0], False)
            threading.Thread(target=Supervisor(listeners[0], folder, log).serve, name="neo-fence", daemon=True).start()
            message = ours.recv(1000)
    probe_path.unlink()
    code = _wait(child)
    # A launcher that a passed-on signal has ended says nothing about the fence.
    if message != launcher.READY and (message or code - 128 not in [signal.Signals[name] for name in _PASSED_ON]):
        raise NoFence(message.decode() or f"setting up the fence ended with the exit code {code}")
    return code


def _start(arguments: list[str], environment: Mapping[str, str], descriptors: list[int]) -> subprocess.Popen[bytes]:
    # In a session of its own, the command gets a terminal's Ctrl-C once, from this process, and not twice.
    child = subprocess.Popen(
        [sys.executable, "-I", "-S", launcher.__file__, *arguments],
        env=environment,
        pass_fds=[*descriptors, *_inherited_listeners()],
        start_new_session=True,
    )
    for name in _PASSED_ON:
        signal.signal(signal.Signals[name], lambda number, _: child.send_signal(number))
    return child


def _inherited_listeners() -> list[int]:
    """The listening sockets that this process was given, as for `--bind fd://3`. All other descriptors are withheld."""
    listeners = []
    for descriptor in (int(entry.name) for entry in Path("/dev/fd").iterdir()):
        with suppress(OSError):
            if descriptor > 2 and os.get_inheritable(descriptor):
                with socket.fromfd(descriptor, socket.AF_INET, socket.SOCK_STREAM) as copy:
                    if copy.getsockopt(socket.SOL_SOCKET, socket.SO_ACCEPTCONN):
                        listeners.append(descriptor)
    return listeners


def _wait(child: subprocess.Popen[bytes]) -> int:
    code = child.wait()
    return code if code >= 0 else 128 - code
