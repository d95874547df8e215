"""Picks from a file of hosts. This is for fleets whose settings are rolled out by configuration management."""

import random
import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.fleet.health import probe_health
from neo.fleet.pick import PickRequest, PickResult
from neo.http.target import Target, parse_target

_PARALLEL_PROBES = 32
_ADDRESS_AND_PATH = re.compile(r"((?:\w+://)?[^/]*)(.*)")


class ListedHost(NamedTuple):
    server: Target
    health_path: str


def read_hosts(path: Path) -> dict[str, ListedHost]:
    """Return the hosts, keyed by their address as written.

    Each line holds `host`, `host:port` or a URL, with an optional path to probe.
    """
    hosts: dict[Target, tuple[str, ListedHost]] = {}
    for number, line in enumerate(read_text(path, MEGABYTE).splitlines(), 1):
        if (text := line.partition("#")[0].strip()) and (match := _ADDRESS_AND_PATH.fullmatch(text)):
            try:
                server = parse_target(match[1])
            except ValueError:
                hint = "give one host a line, such as web-1, web-1:8080 or https://web-1/healthz"
                raise NeoError(f"{path} line {number} is not a host: {hint}") from None
            hosts.setdefault(server, (match[1], ListedHost(server, match[2] or "/")))
    if not hosts:
        raise NeoError(f"{path} lists no host")
    return dict(hosts.values())


def pick_listed(hosts: dict[str, ListedHost], count: int, tls: ssl.SSLContext | None = None) -> PickResult:
    """Probe hosts in random order, and stop when enough are healthy."""
    waiting = random.sample(list(hosts), len(hosts))
    healthy: list[str] = []
    skipped = {}
    with ThreadPoolExecutor(_PARALLEL_PROBES) as threads:
        while waiting and len(healthy) < count:
            names, waiting = waiting[:_PARALLEL_PROBES], waiting[_PARALLEL_PROBES:]
            problems = threads.map(lambda name: probe_health(*hosts[name], tls), names)
            for name, problem in zip(names, problems, strict=True):
                if problem:
                    skipped[name] = problem
                else:
                    healthy.append(name)
    return PickResult(sorted(healthy[:count]), dict(sorted(skipped.items())))


def settings_for(store_address: str, pool: str, request: PickRequest) -> dict[str, str]:
    settings = {
        "MIRROR_ENABLED": "true",
        "MIRROR_POOL": pool,
        "MIRROR_TARGET_HOSTNAME": ",".join(request.targets),
        "MIRROR_PERCENTAGE": "" if request.percentage is None else f"{request.percentage:g}",
        "MIRROR_RESPONSE_DISPATCH_PATH": store_address,
    }
    return {name: value for name, value in settings.items() if value}
