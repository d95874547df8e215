"""Measures the Selenium router: what a command costs, and how many hubs are asked for one session.

    python -m benchmarks.grid [commands] [attempts]

Commands. nginx plays a hub that answers at once. wrk posts a "find element" command over 16 connections, in turns
of one second, to `neo grid` (with Redis, for a session that it counts) and to one nginx worker as a plain proxy with
keep-alive. The figure is commands for each second of the proxy's own CPU time.

Attempts. Ten scripted hubs hold 20 sessions each and refuse any more. 190 clients (95%) each open a session, hold it
for a random time (two seconds on average), close it, and start again. Each request goes to any one of four router
instances. After a warm-up, the hubs count how often they are asked. The occupancy shown is measured at the hubs.

Needs nginx, wrk and redis-server.
"""

import asyncio
import json
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import aiohttp
import psutil
from aiohttp import web

from tests.support.processes import NEO, Process, free_port, processes

ROUNDS = 10
HUBS, SLOTS, CLIENTS, INSTANCES = 10, 20, 190, 4
HOLD_SECONDS, WARM_UP_SECONDS, MEASURED_SECONDS = 2, 6, 20
AUTHORIZATION = {"Authorization": "Basic YW5uOmJlbmNobWFyaw=="}  # ann:benchmark
SESSION_REQUEST = {"capabilities": {"alwaysMatch": {"browserName": "chrome"}}}

Start = Callable[..., Process]


def program(name: str) -> str:
    return shutil.which(name) or shutil.which(name, path="/usr/sbin") or sys.exit(f"needs {name}")


def start_redis(start: Start, folder: Path) -> list[str]:
    port = free_port()
    start([program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""], port, cwd=folder)
    return ["--state", f"redis://127.0.0.1:{port}"]


def start_router(start: Start, folder: Path, hub_ports: list[int], flags: list[str]) -> tuple[Process, int]:
    hosts = "".join(f'<host name="127.0.0.1" port="{port}" count="{SLOTS}"/>' for port in hub_ports)
    version = f'<version number="1"><region name="r">{hosts}</region></version>'
    (folder / "ann.xml").write_text(f'<browsers><browser name="chrome">{version}</browser></browsers>')
    (folder / "users.properties").write_text("ann:benchmark, user")
    port, files = free_port(), ["--users", folder / "users.properties", "--quota", folder]
    return start([*NEO, "grid", "--listen", f"127.0.0.1:{port}", *files, *flags], port), port


def start_nginx(start: Start, folder: Path, location: str, upstream: str = "") -> tuple[Process, int]:
    port = free_port()
    paths = "".join(f"{kind}_temp_path {folder};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (conf := folder / f"{port}.conf").write_text(
        f"daemon off; master_process off; pid {folder}/{port}.pid; events {{}}"
        f"http {{ access_log off; keepalive_requests 1000000; default_type application/json; {paths} {upstream}"
        f"server {{ listen 127.0.0.1:{port}; {location} }} }}"
    )
    return start([program("nginx"), "-e", "stderr", "-c", conf], port), port


def cpu_seconds(process: Process) -> float:
    return float(sum(psutil.Process(process.pid).cpu_times()[:2]))


def measure_commands(folder: Path) -> None:
    with processes() as start:
        _, hub = start_nginx(
            start,
            folder,
            """location = /wd/hub/session { return 200 '{"value": {"sessionId": "abc", "capabilities": {}}}'; }
            location / { return 200 '{"value": {"element-6066-11e4-a52e-4f735466cecf": "f.1A2B.d.3C4D.e.5"}}'; }""",
        )
        proxies = {
            "neo grid": start_router(start, folder, [hub], start_redis(start, folder)),
            "nginx": start_nginx(
                start,
                folder,
                'location / { proxy_pass http://hub; proxy_http_version 1.1; proxy_set_header Connection ""; }',
                f"upstream hub {{ server 127.0.0.1:{hub}; keepalive 32; keepalive_requests 1000000; }}",
            ),
        }
        url = f"http://127.0.0.1:{proxies['neo grid'][1]}/wd/hub/session"
        request = urllib.request.Request(url, json.dumps(SESSION_REQUEST).encode(), AUTHORIZATION)
        with urllib.request.urlopen(request) as reply:
            session_id = json.load(reply)["value"]["sessionId"]
        (script := folder / "post.lua").write_text(
            """wrk.method = "POST"; wrk.headers["Content-Type"] = "application/json"
            wrk.body = '{"using": "css selector", "value": "#price"}'"""
        )

        rates: dict[str, list[float]] = {name: [] for name in proxies}
        for _ in range(ROUNDS):
            for name, (process, port) in proxies.items():
                before, url = cpu_seconds(process), f"http://127.0.0.1:{port}/wd/hub/session/{session_id}/element"
                output = subprocess.check_output([program("wrk"), "-t1", "-c16", "-d1s", "-s", script, url], text=True)
                if "Non-2xx" in output or "Socket errors" in output:
                    sys.exit(f"{name} failed:\n{output}")
                rates[name].append(int(re.findall(r"(\d+) requests in", output)[0]) / (cpu_seconds(process) - before))
        memory = psutil.Process(proxies["neo grid"][0].pid).memory_info().rss

    for name, measured in rates.items():
        rate = statistics.median(measured)
        print(f"{name:9} {rate:8,.0f} commands a CPU second ({min(measured):,.0f} to {max(measured):,.0f})")
    ratio = statistics.median(rates["nginx"]) / statistics.median(rates["neo grid"])
    print(f"neo grid takes {ratio:.1f} times nginx's CPU for a command, and {memory / 2**20:.0f} MB")


class Hubs:
    def __init__(self) -> None:
        self.ports = [free_port() for _ in range(HUBS)]
        self.sessions: dict[int | None, set[str]] = {port: set() for port in self.ports}
        self.events: Counter[str] = Counter()

    async def handle(self, request: web.BaseRequest) -> web.Response:
        sessions = self.sessions[request.url.port]
        if request.method == "POST":
            await request.read()
            self.events["attempts"] += 1
            if len(sessions) >= SLOTS:
                return web.json_response({"value": {"error": "session not created", "message": "full"}}, status=500)
            self.events["sessions"] += 1
            sessions.add(session_id := uuid.uuid4().hex)
            return web.json_response({"value": {"sessionId": session_id, "capabilities": {}}})
        if (session_id := request.path.split("/")[4]) not in sessions:
            return web.json_response({"value": {"error": "invalid session id"}}, status=404)
        if request.method == "DELETE":
            sessions.remove(session_id)
        return web.json_response({"value": None})


async def run_clients(hubs: Hubs, router_ports: list[int]) -> str:
    rng, waits = random.Random(1), []

    async def client(http: aiohttp.ClientSession) -> None:
        while True:
            began = time.monotonic()
            url = f"http://127.0.0.1:{rng.choice(router_ports)}/wd/hub/session"
            async with http.post(url, json=SESSION_REQUEST, headers=AUTHORIZATION) as reply:
                session_id = (await reply.json())["value"].get("sessionId")
            if session_id is None:
                hubs.events["failed"] += 1
                continue
            waits.append(time.monotonic() - began)
            await asyncio.sleep(rng.expovariate(1 / HOLD_SECONDS))
            (await http.delete(f"http://127.0.0.1:{rng.choice(router_ports)}/wd/hub/session/{session_id}")).release()

    runner = web.ServerRunner(web.Server(hubs.handle))
    await runner.setup()
    for port in hubs.ports:
        await web.TCPSite(runner, "127.0.0.1", port).start()
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as http, asyncio.TaskGroup() as group:
        clients = [group.create_task(client(http)) for _ in range(CLIENTS)]
        await asyncio.sleep(WARM_UP_SECONDS)
        hubs.events.clear()
        waits.clear()
        occupancy = []
        for _ in range(MEASURED_SECONDS * 10):
            await asyncio.sleep(0.1)
            occupancy.append(sum(map(len, hubs.sessions.values())) / (HUBS * SLOTS))
        events = hubs.events.copy()
        for task in clients:
            task.cancel()
    await runner.cleanup()
    return (
        f"{events['attempts'] / events['sessions']:.3f} attempts a session at {statistics.mean(occupancy):.1%} "
        f"({events['sessions']:,} sessions, {events['failed']} failed requests, "
        f"p95 wait {statistics.quantiles(waits, n=20)[-1] * 1000:,.0f} ms)"
    )


def measure_attempts(folder: Path) -> None:
    variants: dict[str, Callable[[Start], list[str]]] = {
        "by weight alone (--weights-only)": lambda _: ["--weights-only"],
        "each instance's own counts": lambda _: [],
        "shared counts (--state)": lambda start: start_redis(start, folder),
    }
    for name, make_flags in variants.items():
        with processes() as start:
            hubs, flags = Hubs(), make_flags(start)
            ports = [start_router(start, folder, hubs.ports, flags)[1] for _ in range(INSTANCES)]
            print(f"{name:33} {asyncio.run(run_clients(hubs, ports))}", flush=True)


def main() -> None:
    parts = {"commands": measure_commands, "attempts": measure_attempts}
    if unknown := set(sys.argv[1:]) - parts.keys():
        sys.exit(f"{unknown.pop()} is not a part of this benchmark: give {' or '.join(parts)}")
    for name in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
