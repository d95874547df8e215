"""`neo load`: sockets held, requests per CPU second beside bare Locust, and how accurate its figures are.

Sockets. One worker signs in 1,000 and then 2,000 Socket.IO clients at a real Feathers server, and each calls a
service every five seconds. The count of open sockets is the server's own. A client's memory is the worker's peak
resident size, less that of a run with one client.

Throughput. `neo load` (master and one worker) and a bare Locust `FastHttpUser` each keep 20 clients asking nginx
for a small JSON body with no pause. They take turns in slices of one second, the other being suspended, so that both
meet the same machine. Requests are counted by nginx, and CPU time is that of all of a tool's processes.

Accuracy. A server waits 100 ms and fails every tenth request.
"""

import json
import shlex
import sys
import tempfile
import time
from pathlib import Path
from typing import Any
from urllib.request import ProxyHandler, build_opener

import psutil

from tests.load.feathers_server import ACCOUNTS, Feathers
from tests.load.known_server import known_server
from tests.support.processes import NEO, free_port, processes, wait_until
from tests.support.programs import program

_SLICES = 12
_SCENARIO = "from neo.load import scenario\n\n@scenario\ndef ask(client):\n    {}\n"
_LOCUSTFILE = """
from locust import FastHttpUser, task

class Bare(FastHttpUser):
    @task
    def ask(self):
        self.client.get("/items")
"""
_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
    access_log off; keepalive_requests 100000000;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    server {{
        listen 127.0.0.1:{port};
        location /items {{ default_type application/json; return 200 '[{{"id": 7}}]'; }}
        location /status {{ stub_status; }}
    }}
}}
"""


def _start_load(start: Any, folder: Path, step: str, flags: str) -> Any:
    (folder / "scenario.py").write_text(_SCENARIO.format(step))
    return start([*NEO, "load", "scenario.py", "--workers", 1, "-o", ".", *shlex.split(flags)], cwd=folder)


def _result(process: Any, folder: Path) -> Any:
    assert process.wait() == 0, process.log
    return json.loads((folder / "result.json").read_text())


def sockets(start: Any, folder: Path) -> None:
    server = Feathers(start)
    (folder / "users.json").write_text(json.dumps(ACCOUNTS))
    flags = f"--new {server.url} --api-prefix api --transport socketio --users users.json --think 5s"
    step = 'client.service("items").get(7)'
    alone = _start_load(start, folder, step, f"{flags} --clients 1 --ramp-up 0 --steady 1 --ramp-down 0")
    idle_mb = _result(alone, folder)["workers"][0]["memory_mb"]
    for clients in (1000, 2000):
        phases = f"--ramp-up {clients / 200} --steady 10 --ramp-down 2"
        process, held = _start_load(start, folder, step, f"{flags} --clients {clients} {phases}"), 0
        while process.poll() is None:
            held = max(held, server.counts()["sockets"])
            time.sleep(0.5)
        result = _result(process, folder)
        worker, total = result["workers"][0], result["total"]
        print(
            f"{clients:,} socket clients: the server held {held:,}; {total['failures']} of {total['count']:,} calls "
            f"failed; worker {worker['memory_mb']:.0f} MB, {1024 * (worker['memory_mb'] - idle_mb) / clients:.0f} KB "
            f"a client, {worker['cpu_seconds'] / result['seconds']:.0%} of a CPU"
        )


def throughput(start: Any, folder: Path) -> None:
    port = free_port()
    host = f"http://127.0.0.1:{port}"
    (folder / "nginx.conf").write_text(_NGINX.format(port=port))
    (folder / "bare.py").write_text(_LOCUSTFILE)
    start([program("nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port=port)

    def served() -> int:
        with build_opener(ProxyHandler({})).open(f"{host}/status") as answer:
            return int(answer.read().splitlines()[2].split()[2])

    def warmed_up_and_suspended(process: Any) -> list[psutil.Process]:
        enough = served() + 5000
        wait_until(lambda: served() > enough, "the first requests")
        tree = [psutil.Process(process.pid), *psutil.Process(process.pid).children()]
        for each in tree:
            each.suspend()
        return tree

    def cpu_seconds(tree: list[psutil.Process]) -> float:
        return sum(sum(each.cpu_times()[:2]) for each in tree)

    flags = f"--new {host} --clients 20 --ramp-up 0 --steady 2m --think 0"
    locust = [sys.executable, "-m", "locust", "-f", "bare.py", "--headless", "--only-summary"]
    tools = {
        "neo load": warmed_up_and_suspended(_start_load(start, folder, 'client.get("/items")', flags)),
        "bare Locust": warmed_up_and_suspended(start([*locust, "-u20", "-r20", "-t2m", "-H", host], cwd=folder)),
    }
    requests, spent = dict.fromkeys(tools, 0), dict.fromkeys(tools, 0.0)
    try:
        for _ in range(_SLICES):
            for name, tree in tools.items():
                served_before, cpu_before = served(), cpu_seconds(tree)
                for each in tree:
                    each.resume()
                time.sleep(1)
                for each in tree:
                    each.suspend()
                requests[name] += served() - served_before
                spent[name] += cpu_seconds(tree) - cpu_before
    finally:
        for tree in tools.values():
            for each in tree:
                each.kill()
    rates = {name: requests[name] / spent[name] for name in tools}
    print("Requests per CPU second: " + ", ".join(f"{name} {rate:,.0f}" for name, rate in rates.items()), end="; ")
    print(f"ratio {rates['neo load'] / rates['bare Locust']:.2f} (the goal is 0.9 or more)")


def accuracy(start: Any, folder: Path) -> None:
    with known_server(delay=0.1) as server:
        flags = f"--new {server.url} --clients 20 --ramp-up 1 --steady 8 --ramp-down 1 --think 0-100ms"
        figures = _result(_start_load(start, folder, 'client.get("/flaky")', flags), folder)["total"]
    print(
        f"A server with a delay of 100 ms failed {len(server.seen) // 10} of {len(server.seen):,} requests; reported: "
        f"{figures['failures']} of {figures['count']:,}, p50 {figures['p50_ms']:.1f} ms, p95 {figures['p95_ms']:.1f} ms"
    )


def main() -> None:
    for part in (sockets, throughput, accuracy):
        with tempfile.TemporaryDirectory() as folder, processes() as start:
            part(start, Path(folder))


if __name__ == "__main__":
    main()
