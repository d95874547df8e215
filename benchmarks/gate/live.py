"""Sends real requests to scripted builds on loopback, through `neo proxy` or with `neo replay`."""

import contextlib
import uuid
from collections.abc import Callable, Iterator
from typing import NamedTuple

from benchmarks.gate.trial import Trial
from benchmarks.gate.workspace import Verdict
from tests.proxy.origin import Origin, Seen
from tests.proxy.running import Proxy
from tests.support.processes import processes

Script = Callable[[str], bytes]
"""Takes a request's path, and returns the bytes of the whole reply."""

_ENCODINGS = "gzip, deflate, br, zstd"
_REQUESTS = 4
"""So few that no rule about a route without compared pairs can catch the fault instead."""


class Builds(NamedTuple):
    base: Script
    new: Script


@contextlib.contextmanager
def _serve(trial: Trial, script: Script) -> Iterator[str]:
    def answer(seen: Seen) -> bytes:
        noise = f"\r\nX-Request-Id: {uuid.uuid4()}" if trial.circumstances.noise else ""
        return script(seen.path).replace(b"\r\n", f"{noise}\r\n".encode(), 1)

    with Origin(answer) as origin:
        yield origin.url


@contextlib.contextmanager
def run_entry(trial: Trial, builds: Builds) -> Iterator[Proxy]:
    """Run a proxy that mirrors everything into the trial's store. On exit it gets SIGTERM."""
    workspace = trial.workspace
    with _serve(trial, builds.base) as base, _serve(trial, builds.new) as new, processes() as start:
        proxy = Proxy(start, workspace.folder, base, env=workspace.environment, pool="shop", target_hostname=new)
        try:
            yield proxy.ready()
            proxy.process.stop(timeout=120)
        finally:
            (workspace.folder / "proxy.log").write_text(proxy.process.log)


def ask(proxy: Proxy, numbers: range) -> None:
    for number in numbers:
        proxy.get(f"/reports/{number}", {"Accept-Encoding": _ENCODINGS})


def judge_through_proxy(trial: Trial, builds: Builds) -> Verdict:
    with run_entry(trial, builds) as proxy:
        ask(proxy, range(_REQUESTS))
    return trial.judge()


def replay(trial: Trial, builds: Builds, source: str, pool: str) -> None:
    with _serve(trial, builds.base) as base, _serve(trial, builds.new) as new:
        flags = ["--base", base, "--new", new, "--store", trial.workspace.store, "--pool", pool]
        trial.workspace.run("replay", source, *flags, "-H", f"Accept-Encoding: {_ENCODINGS}")


def judge_by_replay(trial: Trial, builds: Builds) -> Verdict:
    (trial.workspace.folder / "urls.txt").write_text("".join(f"/reports/{number}\n" for number in range(_REQUESTS)))
    replay(trial, builds, "urls.txt", "shop")
    return trial.judge()
