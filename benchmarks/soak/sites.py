"""The processes of each mode, and the faults that they meet."""

import contextlib
import json
import os
import random
import signal
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import psutil

from benchmarks.soak.shop import EMAIL, Shop, browse, buy
from benchmarks.soak.visitors import Ask, Visit
from tests.proxy.origin import Origin, Seen, reply
from tests.proxy.running import SECRET, Proxy, get, is_alive
from tests.support.postgresql import running_postgresql
from tests.support.processes import NEO, Process, free_port, wait_until
from tests.support.programs import ROOT

FAULT_SECONDS = 3
_TOKEN = "a-token-for-the-soak"
_AGENT_PYTHON = ROOT / ".venv-agent" / "bin" / "python"

Faults = dict[str, Callable[[], object]]


class Site:
    """A collector, and an entry with two workers. Each mode adds its builds."""

    visit: Callable[[], Visit]
    entry_processes = 5
    production_faults: tuple[str, ...] = ("worker killed",)
    """Only these may fail a visitor's request."""

    def __init__(self, start: Callable[..., Process], folder: Path, chance: random.Random) -> None:
        self._start, self._folder, self._chance = start, folder, chance
        self.store = folder / "store"
        self.logs: list[Process] = []
        self.proxies: list[Proxy] = []
        self._collector_port = free_port()
        self._start_collector()

    def faults(self) -> Faults:
        return {
            "collector killed": self._kill_collector,
            "collector frozen": lambda: _freeze(self.collector),
            "masking process killed": lambda: self._any_worker().children()[0].kill(),
            "masking process frozen": lambda: _freeze(self._any_worker().children()[0]),
            "worker stopped": lambda: self._any_worker().terminate(),
            "worker killed": lambda: self._any_worker().kill(),
            "worker frozen": lambda: _freeze(self._any_worker()),
        }

    def effects(self) -> dict[str, Counter[str]]:
        """For each thing that must not happen twice, how often it happened for each request."""
        raise NotImplementedError

    def refusals(self) -> list[str]:
        """The copies that came to N+1 with a value that it had not issued."""
        return []

    def settle(self) -> Counter[str]:
        """Return the entry's metrics, once it has all its processes and nothing is under way."""
        wait_until(lambda: len(self.entry.family()) == self.entry_processes, "the entry's processes to be replaced")
        # A kill may leave a record counted both as spooled and as dropped.
        return self.entry.settled(twice=self.entry.metrics()["records_dropped"])

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self.entry.family()) / 2**20

    def _start_proxy(self, upstream: str, *flags: object, **settings: object) -> Proxy:
        settings |= {"store": f"http://127.0.0.1:{self._collector_port}", "collector_token": _TOKEN}
        self.proxies.append(proxy := Proxy(self._start, self._folder, upstream, *flags, **settings).ready())
        self.logs.append(proxy.process)
        return proxy

    def _start_entry(self, upstream: str, target: str, **settings: object) -> None:
        settings |= {"target_hostname": target, "methods": "GET,POST", "rules": 'mirror.timeout = "2s"'}
        self.entry = self._start_proxy(upstream, "--workers", 2, **settings)

    def _entry_children(self, *, listening: bool) -> list[psutil.Process]:
        children = self.entry.workers()
        return [one for one in children if any(c.status == "LISTEN" for c in one.net_connections()) == listening]

    def _any_worker(self) -> psutil.Process:
        return self._chance.choice(self._entry_children(listening=True))

    def _start_collector(self) -> None:
        command = [*NEO, "collector", self.store, "--listen", f"127.0.0.1:{self._collector_port}"]
        secrets = {"MIRROR_COLLECTOR_TOKEN": _TOKEN, "MIRROR_SECRET": SECRET}
        self.collector = self._start(command, port=self._collector_port, env=secrets)
        self.logs.append(self.collector)

    def _kill_collector(self) -> None:
        self.collector.kill()
        time.sleep(FAULT_SECONDS)
        self._start_collector()


class RequestsSite(Site):
    mode = "requests"
    visit = staticmethod(browse)

    def __init__(self, stack: contextlib.ExitStack, *arguments) -> None:
        super().__init__(*arguments)
        self._shops = Shop(1001), Shop(700_001)
        self._origins = base, new = [stack.enter_context(Origin(shop)) for shop in self._shops]
        self._recorder = self._start_proxy(new.url)
        self._start_entry(base.url, self._recorder.url, mode=self.mode)

    def faults(self) -> Faults:
        return super().faults() | {
            "N+1 hangs": lambda: self._spoil_new(Seen.hang),
            "N+1 resets": lambda: self._spoil_new(Seen.reset),
            "N+1 sends garbage": lambda: self._spoil_new(lambda seen: seen.send(f"{EMAIL}\r\n\r\n".encode())),
            "recorder stopped": self._stop_recorder,
        }

    def effects(self) -> dict[str, Counter[str]]:
        return {"came to N": self._shops[0].heard, "came to N+1": self._shops[1].heard}

    def refusals(self) -> list[str]:
        return self._shops[1].refused

    def settle(self) -> Counter[str]:
        for origin in self._origins:
            origin.seen.clear()
        return super().settle()

    def _spoil_new(self, script: Callable[[Seen], object]) -> None:
        self._origins[1].script = script
        time.sleep(FAULT_SECONDS)
        self._origins[1].script = self._shops[1]

    def _stop_recorder(self) -> None:
        self._recorder.stop()
        self.logs.append(self._recorder.start_again().process)


class VisitsSite(RequestsSite):
    mode = "visits"
    visit = staticmethod(buy)
    entry_processes = 7

    def faults(self) -> Faults:
        def visits_process() -> psutil.Process:
            (found,) = self._entry_children(listening=False)
            return found

        return super().faults() | {
            "visits process stopped": lambda: visits_process().terminate(),
            "visits process killed": lambda: visits_process().kill(),
            "visits process frozen": lambda: _freeze(visits_process()),
            "its masking process killed": lambda: visits_process().children()[0].kill(),
        }


class SandboxSite(Site):
    production_faults = (*Site.production_faults, "N and its agent stopped", "N and its agent killed")

    def __init__(self, stack: contextlib.ExitStack, *arguments) -> None:
        super().__init__(*arguments)
        self._charges: Counter[str] = Counter()
        self._postgresql = stack.enter_context(running_postgresql())
        self._postgresql.sql("CREATE TABLE orders (id serial, request text, reference text, email text)")
        self._payments = stack.enter_context(Origin(self._charge))
        self._ports = {"record": free_port(), "sandbox": free_port()}
        self._builds = {agent: self._start_build(agent) for agent in self._ports}
        self._start_entry(*(f"http://127.0.0.1:{port}" for port in self._ports.values()), mode="sandbox")

    @staticmethod
    def visit() -> Visit:
        yield Ask("POST", "/checkout", {"email": EMAIL})

    def faults(self) -> Faults:
        return super().faults() | {
            "N and its agent stopped": lambda: self._replace("record", Process.terminate),
            "N and its agent killed": lambda: self._replace("record", _kill_group),
            "N and its agent frozen": lambda: _freeze(*self._family("record")),
            "sandbox stopped": lambda: self._replace("sandbox", Process.terminate),
            "sandbox killed": lambda: self._replace("sandbox", _kill_group),
            "sandbox frozen": lambda: _freeze(*self._family("sandbox")),
            "fence's process killed": lambda: self._replace("sandbox", Process.kill),
            "sandbox's worker killed": lambda: self._family("sandbox")[-1].kill(),
        }

    def effects(self) -> dict[str, Counter[str]]:
        rows = Counter(self._postgresql.sql("SELECT request FROM orders").split())
        return {"wrote a row": rows, "charged a card": self._charges}

    def _charge(self, seen: Seen) -> bytes:
        self._charges[json.loads(seen.read_body())["request"]] += 1
        self._payments.seen.clear()
        time.sleep(0.1)
        return reply(b'{"paid": true}', b"Content-Type: application/json")

    def _start_build(self, agent: str) -> Process:
        env = {"PYTHONPATH": ROOT / "agent", "MIRROR_SECRET": SECRET}
        env |= {"DATABASE": self._postgresql.url(), "PAYMENTS": self._payments.url}
        port, python = self._ports[agent], [_AGENT_PYTHON, "-m"]
        server = ["gunicorn", "--no-control-socket", "--threads", 8, "-b", f"127.0.0.1:{port}"]
        command = [*python, "neo_agent", agent, "--", *python, *server, "benchmarks.soak.till:application"]
        self.logs.append(build := self._start(command, port=port, env=env, cwd=ROOT))
        if agent == "sandbox":
            get(port, "/.neo/agent")
        return build

    def _family(self, agent: str) -> list[psutil.Process]:
        parent = psutil.Process(self._builds[agent].pid)
        return [parent, *parent.children(recursive=True)]

    def _replace(self, agent: str, end: Callable[[Process], None]) -> None:
        family = self._family(agent)
        end(self._builds[agent])
        self._builds[agent].wait(60)
        wait_until(lambda: not any(map(is_alive, family)), "the build to end")
        self._builds[agent] = self._start_build(agent)


def _freeze(*frozen: Process | psutil.Process) -> None:
    for process in frozen:
        process.send_signal(signal.SIGSTOP)
    time.sleep(FAULT_SECONDS)
    for process in frozen:
        process.send_signal(signal.SIGCONT)


def _kill_group(process: Process) -> None:
    os.killpg(process.pid, signal.SIGKILL)


SITES = {"requests": RequestsSite, "visits": VisitsSite, "sandbox": SandboxSite}
