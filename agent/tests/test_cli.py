import json
import select
import socket
import subprocess
import sys

import pytest

from tests.fence.conftest import PRELUDE
from tests.support.entry import AGENT, agent_environment


def neo_agent(*arguments, **variables):
    command = [sys.executable, "-m", "neo_agent", *arguments]
    return subprocess.run(command, env=agent_environment(**variables), capture_output=True, text=True)


@pytest.mark.parametrize(
    ("arguments", "variables", "message"),
    [
        (["record", "--"], {}, "There is no command to run."),
        (["sandbox", "--", "true"], {"MIRROR_SECRET": " "}, "MIRROR_SECRET is not set."),
        (["record", "--", "gunicron"], {}, '"gunicron" is not a program on PATH.'),
        (["record", "true"], {"NEO_AGENT_MODE": "sandbox"}, "This already runs under `neo-agent sandbox`."),
    ],
)
def test_a_mistake_is_named(arguments, variables, message):
    done = neo_agent(*arguments, **variables)
    assert done.returncode == 2
    assert done.stderr.startswith(f"neo-agent: {message}")


def test_the_command_keeps_its_sitecustomize_arguments_and_exit_code(tmp_path):
    (tmp_path / "sitecustomize.py").write_text("OWN = 'own'")
    script = "import sitecustomize, sys; print(sitecustomize.OWN, sys.argv[1:], 'neo_agent' in sys.modules); exit(7)"
    done = neo_agent("record", "--", sys.executable, "-c", script, "--", "-h", PYTHONPATH=f"{AGENT}:{tmp_path}")
    assert (done.returncode, done.stdout, done.stderr) == (7, "own ['--', '-h'] True\n", "")


def test_both_builds_walk_a_set_in_the_same_order():
    script = "print(set('abcdefghijklmnopqrstuvwxyz'))"
    runs = [neo_agent(mode, sys.executable, "-c", script, PYTHONHASHSEED="") for mode in ("record", "sandbox")]
    assert runs[0].stdout == runs[1].stdout != ""


@pytest.mark.parametrize(("mode", "code", "output"), [("record", 0, "ran\n"), ("sandbox", 2, "")])
def test_where_the_agent_cannot_start_n_runs_on_and_a_sandbox_does_not(mode, code, output):
    done = neo_agent(mode, "--", "env", "-u", "MIRROR_SECRET", sys.executable, "-c", "print('ran')")
    assert (done.returncode, done.stdout) == (code, output)
    assert "The agent cannot start" in done.stderr


def changed_cli(change, *arguments):
    script = f"import sys; from neo_agent import cli, fence; {change}; sys.exit(cli.main())"
    command = [sys.executable, "-c", script, "sandbox", *arguments]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen(command, env=agent_environment(), text=True, **pipes)


def test_without_a_fence_a_sandbox_starts_only_if_told_that_the_network_is_closed():
    no_fence = "fence.launcher.MACHINE = None"
    output, errors = changed_cli(no_fence, "--", "echo", "ran").communicate()
    assert (output, "--network-is-closed" in errors) == ("", True)
    assert changed_cli(no_fence, "--network-is-closed", "--", "echo", "ran").communicate() == ("ran\n", "")


def test_a_sandbox_in_which_the_agent_never_starts_says_so():
    with changed_cli(
        "cli._SECONDS_TO_LOAD = 0", "--", sys.executable, "-I", "-c", "import sys; sys.stdin.read()"
    ) as run:
        assert "the agent has found no application" in run.stderr.readline()


def test_an_ignored_sink_gets_nothing_and_costs_no_pair():
    with socket.socket(type=socket.SOCK_DGRAM) as metrics, socket.create_server(("127.0.0.1", 0)) as logs:
        metrics.bind(("127.0.0.1", 0))
        udp, tcp = metrics.getsockname()[1], logs.getsockname()[1]
        script = f"""{PRELUDE}
import logging.handlers
address = socket.getaddrinfo("LocalHost", {udp}, type=socket.SOCK_DGRAM)[0][4]
attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"hits:1|c", address))
attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).connect(address))
attempt(lambda: logging.handlers.SocketHandler("127.0.0.1", {tcp}).emit(logging.makeLogRecord({{}})))
attempt(lambda: socket.socket().connect(("127.0.0.1", {tcp})))
attempt(lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"hits:1|c", ("127.0.0.1", {udp})))
"""
        flags = ["--ignore", f"localhost:{udp}", "--ignore", f"127.0.0.1:{tcp}"]
        done = neo_agent("sandbox", *flags, "--", sys.executable, "-c", script)
        assert [json.loads(line) for line in done.stdout.splitlines()] == [
            *[[None, None]] * 3,
            ["ECONNREFUSED", None],
            ["EPERM", f"N+1 tried to send by UDP to 127.0.0.1:{udp}."],
        ]
        assert select.select([metrics, logs], [], [], 0)[0] == []


def test_an_address_without_a_port_is_refused():
    done = neo_agent("sandbox", "--ignore", "statsd", "--", "true")
    assert (done.returncode, '"statsd" is no address' in done.stderr) == (2, True)


def test_a_client_of_an_unknown_version_can_go_without_its_hook(tmp_path):
    (tmp_path / "httpx.py").write_text("__version__ = '99.0'")
    command = ["--", sys.executable, "-c", "import httpx, neo_agent.registry as r; print(list(r.refused))"]
    refused = neo_agent("record", *command, PYTHONPATH=f"{AGENT}:{tmp_path}")
    assert (refused.stdout, "--no-hook httpx" in refused.stderr) == ("['httpx']\n", True)
    done = neo_agent("record", "--no-hook", "httpx", *command, PYTHONPATH=f"{AGENT}:{tmp_path}")
    assert (done.stdout, done.stderr) == ("[]\n", "")
