"""What the proxy costs: CPU for each request beside its peers, added latency, and memory over time.

    python -m benchmarks.proxy [cpu] [latency] [memory]        default: all three
    python -m benchmarks.proxy cpu --quick --case real --share 100 --beside ../other-checkout

`proxy_site.py` plays builds N and N+1, and describes the cases. Neo runs one worker with the built-in masking and
learning, stores both sides itself, and has a folder as its store. Needs nginx and wrk.

CPU. wrk drives each contender at full speed over 16 connections, in turns of one second. The figure is the CPU time of
all of a contender's processes, from the first turn until its last record is in the store, divided by its requests. So
Neo also pays for what it does between its turns. A turn ends early once its mirrored share would fill the queue for
masking: Neo would shed further copies, and look cheaper. With everything mirrored, its CPU time is divided by the whole
pairs that are read back from the store. The run fails if a request fails, or if a sampled request has no such pair.
The front is `deploy/nginx-front.conf` as it is shipped, with larger buffers than its peer, which has nginx's defaults.

Latency. wrk pauses at random between requests so as to reach half of the contender's top rate, and the achieved rate
is shown. The same pacing straight at the application is subtracted. Each figure is the median of five turns.
With everything mirrored, the top rate is held to 320 requests a second, since masking would fall behind at full speed.

Memory. The resident size of all of Neo's processes, with everything mirrored, after 20,000 and 200,000 requests.
"""

import argparse
import contextlib
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.proxy_site import NUMBER, RECORDINGS, SESSION, SITES
from neo.mirror_id import made_at
from neo.storage import list_segments, open_store, read_segment
from tests.proxy.nginx import front_config, start_nginx
from tests.proxy.running import Proxy
from tests.support.processes import Process, free_port, processes
from tests.support.programs import CASES_ABSENT, ROOT

TURNS, QUICK_TURNS, CONNECTIONS = 8, 2, 16
JSON_PAUSE_MS = 50
FRONT_SHARE = 1
SHARES = (100, 10, FRONT_SHARE)
MITMDUMP = "mitmdump -q"
WRK_SCRIPT = f"""
local sent = 0
function request()
  serial = serial + 1
  local text = requests[serial % #requests + 1]:gsub("{NUMBER}", serial)
  return (text:gsub("{SESSION}", string.format("%04x%04x", math.random(0, 65535), math.random(0, 65535))))
end
function pause()
  sent = sent + 1
  return sent > most and 1e6 or math.floor(math.random() * 2 * pause_ms + 0.5)
end
function done(summary, latency)
  local e = summary.errors
  print(summary.requests, e.connect + e.read + e.write + e.status + e.timeout,
        latency:percentile(50), latency:percentile(99), summary.duration)
end
math.randomseed(serial)
if pause_ms > 0 or most < math.huge then delay = pause end
"""


class Case(NamedTuple):
    title: str
    pairs_in_queue: int
    """Neo sheds no copy while this many pairs wait to be masked."""


CASES = {
    "json": Case("5 KB JSON", 1000),
    "page": Case("50 KB page", 150),
    "real": Case("real pages", 200),
    "popular": Case("real pages that come again", 200),
}


class Turn(NamedTuple):
    requests: int
    p50_ms: float
    p99_ms: float
    rate: float


@dataclass
class Contender:
    port: int
    peer: Process | None = None
    neo: Proxy | None = None
    share: int | None = None
    """The percentage that is mirrored. The front's peer is given the front's, so that their turns are alike."""

    def most_in_a_turn(self, case: Case) -> int | None:
        return self.share and case.pairs_in_queue * 100 // self.share

    def cpu_seconds(self) -> dict[str, float]:
        running = {"nginx" if self.neo else "peer": psutil.Process(self.peer.pid)} if self.peer else {}
        if self.neo:
            running |= zip(("supervisor", "worker", "masking"), self.neo.family(), strict=True)
        return {name: sum(process.cpu_times()[:2]) for name, process in running.items()}

    def wait_until_idle(self) -> None:
        """It does not ask for the metrics, because serving them costs CPU time."""
        before = None
        while self.neo and before != (before := self.cpu_seconds()):
            time.sleep(0.15)

    def wait_until_stored(self) -> Counter[str]:
        """Return Neo's metrics."""
        while self.neo:
            metrics: Counter[str] = self.neo.metrics()
            if metrics["copies_dropped"] + metrics["copies_failed"] + metrics["records_dropped"]:
                sys.exit(f"Neo lost copies or records, so its figure would flatter it: {dict(+metrics)}")
            if metrics["records_stored"] == metrics["records_captured"] and not metrics["copies_in_flight"]:
                return metrics
            time.sleep(2)
        return Counter()

    def pairs_stored(self, since: float) -> int:
        """Count the ids that have a masked body on both sides."""
        assert self.neo
        store = open_store(self.neo.store)
        records = (record for segment in list_segments(store) for record in read_segment(store, segment))
        sides = Counter(one.id for one in records if made_at(one.id) >= since and one.response and one.response.body)
        return sum(count == 2 for count in sides.values())


class Bench:
    def __init__(self, start: Callable[..., Process], folder: Path, case: str) -> None:
        self._start, self._folder = start, folder
        self._requests, self._serial = SITES[case]().requests, 0
        self.app, self.new = free_port(), free_port()
        start([sys.executable, "-m", "benchmarks.proxy_site", case, self.app, self.new], port=self.app, cwd=ROOT)

    def neo(self, percentage: int, checkout: Path = ROOT) -> Contender:
        folder = Path(tempfile.mkdtemp(dir=self._folder))
        settings = {"target_hostname": f"127.0.0.1:{self.new}", "percentage": percentage, "on_overload": "keep"}
        proxy = Proxy(self._start, folder, f"127.0.0.1:{self.app}", env={"PYTHONPATH": checkout}, **settings).ready()
        return Contender(proxy.port, neo=proxy, share=percentage)

    def mitmdump(self) -> Contender:
        port = free_port()
        command = [Path(sys.executable).with_name("mitmdump"), "-q", "--mode", f"reverse:http://127.0.0.1:{self.app}"]
        command += ["--listen-host", "127.0.0.1", "--listen-port", port, "--set", f"confdir={self._folder}"]
        return Contender(port, self._start(command, port=port))

    def nginx_mirror(self) -> Contender:
        port, kept = free_port(), 'proxy_http_version 1.1; proxy_set_header Connection "";'
        config = f"""
            upstream app {{ server 127.0.0.1:{self.app}; keepalive 128; }}
            upstream new {{ server 127.0.0.1:{self.new}; keepalive 128; }}
            server {{
                listen 127.0.0.1:{port}; {kept}
                location / {{ mirror /copy; proxy_pass http://app; }}
                location = /copy {{ internal; proxy_pass http://new$request_uri; }}
            }}"""
        return Contender(port, start_nginx(self._start, self._folder, port, config), share=FRONT_SHARE)

    def front(self, checkout: Path) -> Contender:
        port, behind = free_port(), self.neo(100, checkout)
        shipped = checkout / "deploy" / "nginx-front.conf"
        config = front_config(port, self.app, behind.port, f"{FRONT_SHARE}%", shipped)
        return Contender(port, start_nginx(self._start, self._folder, port, config), behind.neo, FRONT_SHARE)

    def turn(self, port: int, pause_ms: float = 0, most: int | None = None) -> Turn:
        """Send requests for one second, or until there have been `most`."""
        script = self._folder / "wrk.lua"
        requests = ", ".join(map(json.dumps, self._requests))
        settings = f"{{{requests}}}, {self._serial}, {pause_ms}, {most or 'math.huge'}"
        script.write_text(f"requests, serial, pause_ms, most = {settings}{WRK_SCRIPT}")
        command = ["wrk", "-t1", f"-c{CONNECTIONS}", "-d1s", "-s", str(script), f"http://127.0.0.1:{port}"]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        answered, errors, p50, p99, microseconds = map(float, output.splitlines()[-1].split())
        if errors or not answered:
            sys.exit(f"requests failed:\n{output}")
        self._serial += int(answered) + 2 * CONNECTIONS
        return Turn(int(answered), p50 / 1000, p99 / 1000, answered / microseconds * 1e6)


@contextlib.contextmanager
def open_bench(case: str) -> Iterator[Bench]:
    with tempfile.TemporaryDirectory() as folder, processes() as start:
        yield Bench(start, Path(folder), case)


def cpu(options: argparse.Namespace) -> None:
    for name in options.case or CASES:
        if name in ("real", "popular") and not all(path.exists() for path in RECORDINGS):
            print(f"The real pages are skipped: {CASES_ABSENT}")
            continue
        print(f"CPU for each request, {CASES[name].title}")
        shares, checkouts = set(options.share or SHARES), {"": ROOT}
        if options.beside:
            checkouts[" (beside)"] = options.beside.resolve()
        for group in filter(None, (shares - {FRONT_SHARE}, shares & {FRONT_SHARE})):
            with open_bench(name) as bench:
                contenders = cpu_contenders(bench, group, checkouts)
                costs = cpu_for_each_request(bench, contenders, CASES[name], QUICK_TURNS if options.quick else TURNS)
            peer = next(iter(costs))
            for title, parts in costs.items():
                total = sum(parts.values())
                split = ", ".join(f"{part} {cost:.0f}" for part, cost in parts.items() if title != peer)
                print(f"  {title:32}{total:7.0f} µs  {total / costs[peer]['peer']:5.2f} x {peer:22}{split}", flush=True)


def cpu_contenders(bench: Bench, shares: set[int], checkouts: dict[str, Path]) -> dict[str, Contender]:
    """The peer comes first."""
    if shares == {FRONT_SHARE}:
        fronts = {f"nginx front, {FRONT_SHARE}% to Neo{mark}": bench.front(path) for mark, path in checkouts.items()}
        return {"nginx, mirroring all": bench.nginx_mirror()} | fronts
    return {MITMDUMP: bench.mitmdump()} | {
        f"Neo, {share}% mirrored{mark}": bench.neo(share, path)
        for share in sorted(shares)
        for mark, path in checkouts.items()
    }


def cpu_for_each_request(
    bench: Bench, contenders: dict[str, Contender], case: Case, turns: int
) -> dict[str, dict[str, float]]:
    """The microseconds of each contender, by process."""

    def take_turns(count: int) -> tuple[Counter[str], dict[str, Counter[str]], dict[str, dict[str, float]]]:
        requests: Counter[str] = Counter()
        for _ in range(count):
            for title, each in contenders.items():
                requests[title] += bench.turn(each.port, most=each.most_in_a_turn(case)).requests
                each.wait_until_idle()
        metrics = {title: each.wait_until_stored() for title, each in contenders.items()}
        return requests, metrics, {title: each.cpu_seconds() for title, each in contenders.items()}

    _, metrics_before, before = take_turns(1)
    began = time.time()
    requests, metrics, after = take_turns(turns)
    for title, each in contenders.items():
        if each.neo:
            sampled = int(metrics[title]["requests_sampled"] - metrics_before[title]["requests_sampled"])
            # At the end of a turn, wrk leaves the requests that are under way.
            due = requests[title] if each.share == 100 else max(1, sampled - turns * CONNECTIONS)
            if (pairs := each.pairs_stored(began)) < due:
                sys.exit(f"{title}: the store has {pairs} whole pairs, and should have at least {due}")
            if each.share == 100:
                requests[title] = pairs
    return {
        title: {part: (seconds - before[title][part]) / requests[title] * 1e6 for part, seconds in parts.items()}
        for title, parts in after.items()
    }


def latency(options: argparse.Namespace) -> None:
    print("Added latency at half the top rate, 5 KB JSON")
    with open_bench("json") as bench:
        for name, (contender, least_pause_ms) in {
            MITMDUMP: (bench.mitmdump(), 0),
            "Neo, 10%": (bench.neo(10), 0),
            "Neo, 100%": (bench.neo(100), JSON_PAUSE_MS),
        }.items():
            top = max(bench.turn(contender.port, least_pause_ms).rate for _ in range(2))
            contender.wait_until_idle()
            pause_ms = 1000 * CONNECTIONS / (top / 2)
            pause_ms -= bench.turn(contender.port, pause_ms).p50_ms
            ports = (contender.port, bench.app)
            turns = [[bench.turn(port, pause_ms) for port in ports] for _ in range(QUICK_TURNS if options.quick else 5)]
            p50 = statistics.median(through.p50_ms - direct.p50_ms for through, direct in turns)
            p99 = statistics.median(through.p99_ms - direct.p99_ms for through, direct in turns)
            rate = statistics.median(through.rate for through, _ in turns)
            print(f"  {name:12} p50 {p50:+6.2f} ms  p99 {p99:+6.2f} ms  at {rate:,.0f} of {top:,.0f} requests a second")


def memory(options: argparse.Namespace) -> None:
    print("Memory of all of Neo's processes, everything mirrored, 5 KB JSON")
    with open_bench("json") as bench:
        contender, requests = bench.neo(100), 0
        assert contender.neo
        for goal in (2_000, 20_000) if options.quick else (20_000, 200_000):
            while requests < goal:
                requests += bench.turn(contender.port).requests
            pairs = contender.neo.settled()["records_spooled"] / 2
            sizes = [process.memory_info().rss / 2**20 for process in contender.neo.family()]
            parts = "supervisor {:.0f}, worker {:.0f}, masking {:.0f}".format(*sizes)
            print(f"  after {requests:7,} requests and {pairs:7,.0f} pairs {sum(sizes):4.0f} MB ({parts})")


def main() -> None:
    parts = {part.__name__: part for part in (cpu, latency, memory)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--quick", action="store_true", help="take fewer turns, for a rough figure")
    parser.add_argument("--case", action="append", choices=CASES, help="measure the CPU of this case only")
    parser.add_argument("--share", action="append", type=int, choices=SHARES, help="the same; 1 is behind the front")
    parser.add_argument("--beside", type=Path, help="another checkout, whose CPU is measured in the same turns")
    options = parser.parse_args()
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"{unknown.pop()} is not a part: give any of {', '.join(parts)}")
    if options.beside and not (options.beside / "neo" / "__main__.py").exists():
        parser.error(f"{options.beside} is not a checkout of Neo")
    for name in options.parts or parts:
        parts[name](options)


if __name__ == "__main__":
    main()
