"""The fence is tried only against servers that these tests start."""

import errno
import json
import os
import select
import signal
import struct
import sys
from socket import AF_INET, AF_UNIX, SOCK_DGRAM, SOCK_STREAM, create_connection

import pytest

from neo_agent.fence import launcher

LOOPBACK = ("127.0.0.1", 0)


def attempts(fence, setup, *expressions):
    lines = fence.run("\n".join([setup, *(f"attempt(lambda: {each})" for each in expressions)]))
    return [tuple(json.loads(line)) for line in lines]


def reached(servers):
    return select.select(servers, [], [], 0)[0]


def test_no_client_reaches_a_server_and_the_pair_says_what_was_tried(fence):
    tcp = fence.listen(AF_INET, SOCK_STREAM, LOOPBACK).getsockname()
    udp = fence.listen(AF_INET, SOCK_DGRAM, LOOPBACK).getsockname()
    path = fence.listen(AF_UNIX, SOCK_STREAM, f"{fence.root}/stream").getsockname()
    datagrams = fence.listen(AF_UNIX, SOCK_DGRAM, f"{fence.root}/datagrams").getsockname()
    abstract = fence.listen(AF_UNIX, SOCK_STREAM, f"\0{fence.root}").getsockname()
    linked = fence.listen(AF_UNIX, SOCK_STREAM, f"{fence.root}/linked").getsockname()
    (fence.folder / "soft").symlink_to(path)
    (fence.folder / "hard").hardlink_to(linked)
    by_tcp, by_udp = f"by TCP to 127.0.0.1:{tcp[1]}", f"by UDP to 127.0.0.1:{udp[1]}"
    cases = {
        f"socket.create_connection({tcp})": f"connect {by_tcp}",
        f"_socket.socket().connect({tcp})": f"connect {by_tcp}",
        f"asyncio.run(asyncio.open_connection(*{tcp}))": f"connect {by_tcp}",
        f"S().sendto(b'x', socket.MSG_FASTOPEN, {tcp})": f"send {by_tcp}",
        f"S().sendmsg([b'x'], [], socket.MSG_FASTOPEN, {tcp})": f"send {by_tcp}",
        f"S(type=SOCK_DGRAM).connect({udp})": f"connect {by_udp}",
        f"S(type=SOCK_DGRAM).sendto(b'x', {udp})": f"send {by_udp}",
        f"S(type=SOCK_DGRAM).sendmsg([b'x'], [], 0, {udp})": f"send {by_udp}",
        f"S(AF_UNIX).connect({path!r})": f"connect to the Unix socket {path}",
        f"S(AF_UNIX).connect({abstract!r})": f"connect to the Unix socket @{fence.root}",
        f"S(AF_UNIX, SOCK_DGRAM).sendto(b'x', {datagrams!r})": f"send to the Unix socket {datagrams}",
        f"socket.socketpair(type=SOCK_DGRAM)[0].sendmsg([b'x'], [], 0, {datagrams!r})": (
            f"send to the Unix socket {datagrams}"
        ),
        "S(type=socket.SOCK_RAW, proto=17)": "open a socket of family 2, type 3 and protocol 17",
        **{
            f"S(AF_UNIX).connect('{fence.folder}/{name}')": f"connect to the Unix socket {fence.folder}/{name}"
            for name in ["soft", "hard", "../stream"]
        },
    }
    found = attempts(fence, "import _socket, asyncio; from socket import socket as S, AF_UNIX, SOCK_DGRAM", *cases)
    assert found == [("EPERM", f"N+1 tried to {attempt}.") for attempt in cases.values()]
    assert not reached(fence.servers)


def test_c_code_and_child_processes_are_fenced(fence):
    port = fence.listen(AF_INET, SOCK_STREAM, LOOPBACK).getsockname()[1]
    found = attempts(
        fence,
        "from psycopg import pq",
        f"pq.PGconn.connect(b'host=127.0.0.1 port={port} connect_timeout=2 gssencmode=disable')",
        f"subprocess.run(['bash', '-c', '(echo x > /dev/tcp/127.0.0.1/{port}); true'])",
    )
    tried = f"tried to connect by TCP to 127.0.0.1:{port}."
    assert found == [(None, f"N+1 {tried}"), (None, f"N+1's child process bash {tried}")]
    assert not reached(fence.servers)


def test_a_datagram_socket_is_mute_even_if_a_check_of_its_address_is_outrun(fence):
    udp = fence.listen(AF_INET, SOCK_DGRAM, LOOPBACK).getsockname()
    path = fence.listen(AF_UNIX, SOCK_DGRAM, f"{fence.root}/datagrams").getsockname()
    script = f"""
        attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", {udp}))
        attempt(lambda: socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"x", {path!r}))
    """
    outrun = "from neo_agent.fence import Supervisor; Supervisor._send = lambda self, call, *_: call.proceed()"
    assert fence.run(script, before=outrun) == ['["EPIPE", null]'] * 2
    assert not reached(fence.servers)


def test_a_server_works_and_reaches_the_sockets_in_its_folder(fence):
    (fence.folder / "7").mkdir()
    inside = fence.listen(AF_UNIX, SOCK_STREAM, f"{fence.folder}/7/inside")
    process = fence.start(f"""
        def serve():
            server = socket.create_server(("127.0.0.1", 0))
            print(server.getsockname()[1], flush=True)
            visitor = server.accept()[0]
            left, right = socket.socketpair()
            socket.send_fds(left, [b"x"], [visitor.fileno()])
            os.write(socket.recv_fds(right, 1, 1)[1][0], b"hello")
            for is_blocking in True, False:
                client = socket.socket(socket.AF_UNIX)
                client.setblocking(is_blocking)
                client.connect({inside.getsockname()!r})
                client.send(repr((os.get_blocking(client.fileno()), client.get_inheritable())).encode())
        attempt(serve)
    """)
    with create_connection(("127.0.0.1", int(process.stdout.readline()))) as visitor:
        assert visitor.recv(5) == b"hello"
    assert process.stdout.readline() == "[null, null]\n"
    assert [inside.accept()[0].recv(99) for _ in range(2)] == [b"(True, False)", b"(False, False)"]


def test_what_libc_tries_on_its_own_spoils_no_pair(fence):
    (fence.root / "nscd").mkdir()
    nscd = fence.listen(AF_UNIX, SOCK_STREAM, f"{fence.root}/nscd/socket").getsockname()
    port = fence.listen(AF_INET, SOCK_DGRAM, LOOPBACK).getsockname()[1]
    found = attempts(
        fence,
        "",
        f"socket.socket(socket.AF_UNIX).connect({nscd!r})",
        f"socket.getaddrinfo('127.0.0.1', {port})",
        "socket.if_nameindex()",
        "socket.getfqdn()",
    )
    assert found == [("EPERM", None), (None, None), (None, None), (None, None)]
    assert not reached(fence.servers)


def test_a_refusal_is_charged_only_to_the_request_that_tried(fence):
    tcp = fence.listen(AF_INET, SOCK_STREAM, LOOPBACK).getsockname()
    script = f"""
        import _socket, contextvars
        def on_another_thread():
            thread = threading.Thread(target=attempt, args=[lambda: _socket.socket().connect({tcp})])
            thread.start()
            thread.join()
        attempt(on_another_thread)
        attempt(lambda: contextvars.Context().run(attempt, lambda: socket.socket().connect({tcp})))
    """
    assert [json.loads(line)[1] is None for line in fence.run(script)] == [False, True, False, True]


def test_only_listening_sockets_are_inherited(fence):
    server = fence.listen(AF_INET, SOCK_STREAM, LOOPBACK)
    with create_connection(server.getsockname()) as client:
        numbers = [os.dup2(each.fileno(), number) for each, number in [(server, 700), (client, 701)]]
        found = fence.run("print([os.path.exists(f'/dev/fd/{each}') for each in (700, 701)])", pass_fds=numbers)
        for number in numbers:
            os.close(number)
    assert found == ["[True, False]"]


def test_the_fence_holds_and_the_command_is_told_to_stop_when_the_parent_dies(fence):
    tcp = fence.listen(AF_INET, SOCK_STREAM, LOOPBACK).getsockname()
    process = fence.start(f"""
        import signal
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
        client = socket.socket()
        print(flush=True)
        signal.sigwait([signal.SIGTERM])
        attempt(lambda: client.connect({tcp}))
    """)
    process.stdout.readline()
    process.kill()
    assert process.stdout.readline() == '["ENOSYS", null]\n'
    assert not reached(fence.servers)


def test_signals_are_passed_on_and_the_exit_code_comes_back(fence):
    process = fence.start(command=["sh", "-c", "echo $NEO_AGENT_FENCE; exec cat"])
    assert process.stdout.readline().startswith("seccomp")
    process.terminate()
    assert process.wait() == 128 + signal.SIGTERM


def test_with_landlock_no_signal_leaves_the_fence(fence):
    how, outcome = fence.run("print(os.environ['NEO_AGENT_FENCE']); attempt(lambda: os.kill(os.getppid(), 0))")
    assert json.loads(outcome)[0] == {"seccomp and Landlock": "EPERM", "seccomp": None}[how]


def test_a_missing_command_is_named(fence):
    process = fence.start(command=["no-such-server"])
    assert process.communicate()[1] == "neo-agent: cannot run no-such-server: No such file or directory.\n"
    assert process.returncode == 127


@pytest.mark.parametrize("is_network_closed", [False, True])
def test_with_no_fence_the_command_starts_only_if_the_network_is_closed(fence, is_network_closed):
    # A process can have one listener only, so this stands for a kernel that has none to give.
    before = """
        from neo_agent.fence import launcher
        launcher.seccomp_filter = lambda machine: [(launcher.RETURN, 0, 0, launcher.ALLOW)]
        launcher.prctl(launcher.PR_SET_NO_NEW_PRIVS, 1)
        launcher._install_filter(launcher.MACHINE)
    """
    process = fence.start("print(os.environ['NEO_AGENT_FENCE'])", before=before, is_network_closed=is_network_closed)
    output, errors = process.communicate()
    if is_network_closed:
        assert (process.returncode, output) == (0, "none\n")
    else:
        assert (process.returncode, output) == (1, "")
        assert errors.startswith("No fence: the kernel refuses a seccomp filter with a listener")


def verdict(machine, number, *arguments, arch=None):
    """Runs the filter as the kernel would, so that both architectures are tested on either."""
    data = struct.pack("IIQ6Q", number, arch or machine.audit_arch, 0, *[*arguments, *[0] * 6][:6])
    program, position, word = launcher.seccomp_filter(machine), 0, 0
    while True:
        code, if_true, if_false, value = program[position]
        position += 1
        if code == launcher.RETURN:
            return value
        if code == launcher.LOAD:
            word = int.from_bytes(data[value : value + 4], sys.byteorder)
        else:
            tests = {launcher.IF_EQUAL: word == value, launcher.IF_AT_LEAST: word >= value}
            position += if_true if tests.get(code, word & value) else if_false


@pytest.mark.parametrize("machine", launcher.MACHINES.values(), ids=launcher.MACHINES)
def test_the_filter_leaves_no_other_way_out(machine):
    absent, denied = launcher.FAIL | errno.ENOSYS, launcher.FAIL | errno.EPERM
    assert verdict(machine, machine.socket, AF_INET, SOCK_STREAM | os.O_CLOEXEC) == launcher.ALLOW
    for arguments in (AF_INET, SOCK_DGRAM), (AF_INET, SOCK_STREAM, 132), (40, SOCK_STREAM):  # UDP, SCTP and vsock
        assert verdict(machine, machine.socket, *arguments) == launcher.NOTIFY
    assert verdict(machine, machine.connect) == launcher.NOTIFY
    assert verdict(machine, machine.sendto, 3, 1, 1, 0, 0) == launcher.ALLOW
    assert verdict(machine, machine.sendto, 3, 1, 1, 0, 1 << 32) == launcher.NOTIFY
    assert verdict(machine, 0x40000000 | machine.connect) == absent  # x32
    assert verdict(machine, 102, arch=0x40000003) == absent  # socketcall on i386
    assert verdict(machine, 425) == absent  # io_uring_setup
    assert verdict(machine, 438) == verdict(machine, machine.ptrace) == denied  # pidfd_getfd
    assert verdict(machine, machine.seccomp, 1, 8) == denied  # A second listener.
    assert verdict(machine, machine.seccomp, 1, 0) == verdict(machine, 0) == launcher.ALLOW
