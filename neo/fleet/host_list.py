"""A pick from a list of hosts, for fleets whose settings are rolled out by configuration management."""

import random
import re
import ssl
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text
from neo.fleet.health import find_sickness
from neo.fleet.pick import Pick, Wish
from neo.http.target import Target, parse_target

_PROBES_AT_ONCE = 32
_ADDRESS_AND_PATH = re.compile(r"((?:\w+://)?[^/]*)(.*)")


class Listed(NamedTuple):
    server: Target
    health_path: str


def read_hosts(path: Path) -> dict[str, Listed]:
    """By the address as written. One a line: `host`, `host:port` or a URL, each with an optional path to probe."""
    hosts: dict[Target, tuple[str, Listed]] = {}
    for number, line in enumerate(read_text(path, MEGABYTE).splitlines(), 1):
        if (text := line.partition("#")[0].strip()) and (match := _ADDRESS_AND_PATH.fullmatch(text)):
            try:
                server = parse_target(match[1])
            except ValueError:
                way_out = "give one host a line, such as web-1, web-1:8080 or https://web-1/healthz"
                raise NeoError(f"{path} line {number} is not a host: {way_out}") from None
            hosts.setdefault(server, (match[1], Listed(server, match[2] or "/")))
    if not hosts:
        raise NeoError(f"{path} lists no host")
    return dict(hosts.values())


def pick_listed(hosts: dict[str, Listed], count: int, tls: ssl.SSLContext | None = None) -> Pick:
    """Probes hosts in random order, and only until enough are healthy."""
    waiting = random.sample(list(hosts), len(hosts))
    healthy: list[str] = []
    passed_over = {}
    with ThreadPoolExecutor(_PROBES_AT_ONCE) as threads:
        while waiting and len(healthy) < count:
            names, waiting = waiting[:_PROBES_AT_ONCE], waiting[_PROBES_AT_ONCE:]
            for name, sickness in zip(names, threads.map(lambda n: find_sickness(*hosts[n], tls), names), strict=True):
                if sickness:
                    passed_over[name] = sickness
                else:
                    healthy.append(name)
    return Pick(sorted(healthy[:count]), dict(sorted(passed_over.items())))


def settings_for(store_address: str, pool: str, wish: Wish) -> dict[str, str]:
    settings = {
        "MIRROR_ENABLED": "true",
        "MIRROR_POOL": pool,
        "MIRROR_TARGET_HOSTNAME": ",".join(wish.targets),
        "MIRROR_PERCENTAGE": "" if wish.percentage is None else f"{wish.percentage:g}",
        "MIRROR_RESPONSE_DISPATCH_PATH": store_address,
    }
    return {name: value for name, value in settings.items() if value}
