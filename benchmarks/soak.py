"""The proxy and the collector under load with faults, checking that every request is accounted for.

    python -m benchmarks.soak [DURATION]        default 10m

Clients ask an entry with two workers, which mirrors everything to a recorder. Both send their records to a collector,
which stores them in a folder. Every few seconds one fault is drawn, with a fixed seed: N+1 hangs, resets or sends
garbage; the recorder is stopped; the collector is killed or frozen; a masking process or a worker is killed.

At the end every request that was answered must be a whole pair in the store, or be covered by a loss count in the
store, and no record may be there twice. A request may fail only while a worker is being killed under it. The metrics
must add up, but for records that a kill left counted both as spooled and as dropped, and no planted secret may be in
the store or a log. Exits 1 otherwise.
"""

import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from neo.storage import list_segments, open_store, read_segment
from neo.text.quantities import parse_duration
from tests.proxy.origin import Origin, Seen, reply
from tests.proxy.running import SECRET, Load, Proxy, losses
from tests.support.processes import NEO, Process, free_port, processes, wait_until

CLIENTS, FAULT_SECONDS, CALM_SECONDS = 8, 3, 3
EMAIL = "planted.person@example.com"
BODY = b'{"email": "%s", "text": "%s"}' % (EMAIL.encode(), b"word " * 1000)


def healthy(seen: Seen) -> bytes:
    seen.raw.clear()
    return reply(BODY, b"Content-Type: application/json")


class Site:
    def __init__(self, start: Callable[..., Process], folder: Path, app: Origin, new: Origin) -> None:
        self._start, self._app, self._new = start, app, new
        self._port = free_port()
        self._chance = random.Random(1)
        self.store = folder / "store"
        self.logs: list[Process] = []
        self._start_collector()
        shared = {"store": f"http://127.0.0.1:{self._port}", "collector_token": "a-token-for-the-soak"}
        self.recorder = Proxy(start, folder, new.url, **shared).ready()
        rules = 'mirror.timeout = "1s"'
        self.entry = Proxy(
            start, folder, app.url, "--workers", 2, target_hostname=self.recorder.url, rules=rules, **shared
        ).ready()
        self.logs += [self.entry.process, self.recorder.process]

    def faults(self) -> dict[str, Callable[[], object]]:
        return {
            "N+1 hangs": lambda: self._spoil_new(lambda seen: seen.hang()),
            "N+1 resets": lambda: self._spoil_new(lambda seen: seen.reset()),
            "N+1 sends garbage": lambda: self._spoil_new(lambda seen: seen.send(BODY + b"\r\n\r\n")),
            "recorder stopped": self._stop_recorder,
            "collector killed": self._kill_collector,
            "collector frozen": self._freeze_collector,
            "masking process killed": lambda: self._chance.choice(self.entry.workers()).children()[0].kill(),
            "worker killed": lambda: self._chance.choice(self.entry.workers()).kill(),
        }

    def forget_requests(self) -> None:
        self._app.seen.clear()
        self._new.seen.clear()

    def megabytes(self) -> float:
        return sum(process.memory_info().rss for process in self.entry.family()) / 2**20

    def _start_collector(self) -> None:
        secrets = {"MIRROR_COLLECTOR_TOKEN": "a-token-for-the-soak", "MIRROR_SECRET": SECRET}
        command = [*NEO, "collector", self.store, "--listen", f"127.0.0.1:{self._port}"]
        self.collector = self._start(command, port=self._port, env=secrets)
        self.logs.append(self.collector)

    def _spoil_new(self, script: Callable[[Seen], object]) -> None:
        self._new.script = script
        time.sleep(FAULT_SECONDS)
        self._new.script = healthy

    def _stop_recorder(self) -> None:
        self.recorder.stop()
        self.logs.append(self.recorder.start_again().process)

    def _kill_collector(self) -> None:
        self.collector.kill()
        time.sleep(FAULT_SECONDS)
        self._start_collector()

    def _freeze_collector(self) -> None:
        self.collector.send_signal(signal.SIGSTOP)
        time.sleep(FAULT_SECONDS)
        self.collector.send_signal(signal.SIGCONT)


def run(site: Site, seconds: float) -> tuple[Load, list[str]]:
    problems, faults, drawn = [], site.faults(), Counter[str]()
    chance, pending, sizes = random.Random(1), [], []
    end = time.monotonic() + seconds
    with Load(site.entry.port, CLIENTS, pause=0.04, body=BODY, most=int(seconds * 30) + 10_000) as load:
        while time.monotonic() < end:
            pending = pending or chance.sample(list(faults), len(faults))
            name, failures = pending.pop(), len(load.failures)
            faults[name]()
            drawn[name] += 1
            time.sleep(CALM_SECONDS)
            wait_until(lambda: len(site.entry.family()) == 5, "the entry's processes to be replaced")
            if len(load.failures) - failures > (CLIENTS if name == "worker killed" else 0):
                problems.append(f"requests failed while {name}: {load.failures[failures:][:3]}")
            sizes.append(site.megabytes())
            site.forget_requests()
    print("faults:", ", ".join(f"{name} x{count}" for name, count in sorted(drawn.items())))
    print(f"the entry's memory: {sizes[0]:.0f} MB at first, {max(sizes):.0f} at most, {sizes[-1]:.0f} at the end")
    return load, problems


def audit(site: Site, load: Load) -> list[str]:
    problems = []
    for proxy in (site.entry, site.recorder):
        before = proxy.metrics()
        counted = proxy.settled(twice=before["records_dropped:worker_died"] + before["records_dropped:writer_died"])
        surplus = counted["records_spooled"] + counted["records_dropped"] - counted["records_captured"]
        undecided = counted["requests_passed:worker_died"]
        print(f"metrics add up; kills left {surplus:.0f} records counted twice, {undecided:.0f} requests undecided")
        wait_until(lambda proxy=proxy: proxy.metrics()["spool_bytes"] == 0, "the spool to empty")
        proxy.stop()
    site.collector.stop()

    store, stored, exchanges = open_store(site.store), Counter[tuple[str, str]](), Counter[str | None]()
    for segment in list_segments(store):
        for record in read_segment(store, segment):
            exchanges[record.exchange] += 1
            stored[record.side, "/" + record.request.url.split("/", 3)[3]] += 1
            if EMAIL in repr(record):
                problems.append(f"the record {record.id} holds the planted secret")
    unpaired = sum(not (stored["BASE", path] and stored["NEW", path]) for path in load.answered)
    counted = losses(site.store)
    print(f"requests: {len(load.answered):,} answered, {len(load.failures)} failed with a killed worker")
    print(f"pairs: {len(load.answered) - unpaired:,} whole, {unpaired:,} not; losses counted: {dict(counted)}")
    if unpaired > counted.total():
        problems.append(f"{unpaired - counted.total()} requests are neither stored nor counted")
    if repeated := sum(count > 1 for count in exchanges.values()):
        problems.append(f"{repeated} records are stored twice")
    if any(EMAIL in process.log for process in site.logs):
        problems.append("a log holds the planted secret")
    return problems


def main() -> None:
    try:
        seconds = parse_duration(sys.argv[1] if sys.argv[1:] else "10m")
    except ValueError as error:
        sys.exit(str(error))
    with tempfile.TemporaryDirectory() as folder, processes() as start, Origin(healthy) as app, Origin(healthy) as new:
        site = Site(start, Path(folder), app, new)
        load, problems = run(site, seconds)
        problems += audit(site, load)
    print("\n".join(problems[:20]) or "every request is accounted for")
    sys.exit(bool(problems))


if __name__ == "__main__":
    main()
