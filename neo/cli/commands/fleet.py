import json
import shlex
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neo.cli.exit_code import ExitCode
from neo.cli.output import say, warn
from neo.cli.parameters import LONG_DURATION, PATH, Parsed
from neo.errors import NeoError
from neo.text.formatting import count
from neo.text.printable import printable
from neo.text.quantities import parse_percentage

if TYPE_CHECKING:
    from neo.fleet.pick import PickRequest, PickResult
    from neo.fleet.status import PoolStatus

_MIN_LEASE_SECONDS = 1
_MAX_REASONS_SHOWN = 20
_STATES = {(False, False): "idle", (False, True): "stopping", (True, False): "picked", (True, True): "mirroring"}
"""The key says whether a host is picked, and whether it reports that it mirrors."""


def _parse_targets(text: str) -> tuple[str, ...]:
    from neo.http.target import parse_target

    names = tuple(name.strip() for name in text.split(",") if name.strip())
    for name in names:
        parse_target(name)
    return names


@click.group("fleet")
def command() -> None:
    """Choose which hosts with MIRROR_ENABLED=auto mirror now.

    \b
    Example:
      neo fleet pick s3://bucket/neo --pool shop --count 3 --for 2h
    """


@command.command("pick")
@click.argument("store")
@click.option("--pool", envvar="MIRROR_POOL", help="Needed if the fleet has several pools.")
@click.option("--count", "host_count", type=click.IntRange(min=1), default=1, show_default=True, help="How many hosts.")
@click.option("--for", "seconds", type=LONG_DURATION, default="2h", show_default=True, help="How long the lease lasts.")
@click.option(
    "--target",
    "targets",
    type=Parsed("host", _parse_targets),
    multiple=True,
    help="Mirror only to this one of the hosts' own targets; can be repeated.",
)
@click.option("--percentage", type=Parsed("number", parse_percentage), help="Overrides the hosts' MIRROR_PERCENTAGE.")
@click.option("--rotate", is_flag=True, help="Prefer hosts that are not picked now.")
@click.option("--unless-stopped", is_flag=True, help="For scheduled picks: do not undo a `neo fleet stop`.")
@click.option("--hosts", type=PATH, metavar="FILE", help="Probe these hosts and print settings; write no lease.")
@click.option("--json", "as_json", is_flag=True, help="Print the picked hosts as JSON.")
def pick_command(
    store: str,
    pool: str | None,
    host_count: int,
    seconds: float,
    targets: tuple[tuple[str, ...], ...],
    percentage: float | None,
    rotate: bool,
    unless_stopped: bool,
    hosts: Path | None,
    as_json: bool,
) -> None:
    """Lease healthy hosts at random.

    Hosts that are picked and healthy stay; those that have left or are sick are replaced. Exits with 1 if there
    were too few hosts or the pool stays stopped, and with 2 if there was none.

    \b
    Examples:
      neo fleet pick s3://bucket/neo --pool shop --count 3 --for 2h
      neo fleet pick s3://bucket/neo --hosts hosts.txt --count 3 --target new-1 --percentage 5
    """
    from neo.fleet.pick import PickRequest

    request = PickRequest(count=host_count, targets=sum(targets, ()), percentage=percentage, rotate=rotate)
    pool = pool.strip() if pool else None
    picked = (
        _pick_listed(store, pool, request, hosts, as_json)
        if hosts
        else _pick_and_lease(store, pool, request, seconds, unless_stopped, as_json)
    )
    if len(picked.hosts) < host_count:
        for host, reason in list(picked.skipped.items())[:_MAX_REASONS_SHOWN]:
            warn(f"{host} was skipped: {reason}")
        if not picked.hosts:
            raise NeoError("no host can be picked")
        warn(f"only {len(picked.hosts)} of the {host_count} hosts could be picked")
        raise click.exceptions.Exit(ExitCode.ISSUES)


def _pick_and_lease(
    address: str, pool: str | None, request: "PickRequest", seconds: float, unless_stopped: bool, as_json: bool
) -> "PickResult":
    from neo.fleet.pick import StoppedMeanwhile, pick, read_last_stop
    from neo.fleet.status import list_pools, read_status
    from neo.storage import open_store

    if seconds < _MIN_LEASE_SECONDS:
        raise NeoError("--for must be at least a second; `neo fleet stop` ends a lease")
    store = open_store(address)
    pool, *others = pools = list_pools(store, pool)
    if others:
        raise NeoError(f"the fleet has several pools ({', '.join(pools)}): choose one with --pool")
    now, last_stop = datetime.now(UTC), read_last_stop(store, pool)
    status = read_status(store, pool, now)
    if status.stopped_at and unless_stopped:
        stopped_at = _format_time(status.stopped_at)
        warn(f"the pool {pool} was stopped at {stopped_at}; a pick without --unless-stopped resumes it")
        raise click.exceptions.Exit(ExitCode.ISSUES)
    until = now + timedelta(seconds=seconds)
    try:
        picked = pick(store, status, request, now, until, last_stop)
    except StoppedMeanwhile:
        warn(f"the pool {pool} was stopped during this pick, and stays stopped")
        raise click.exceptions.Exit(ExitCode.ISSUES) from None
    if as_json:
        click.echo(json.dumps({"pool": pool, "hosts": picked.hosts, "until": until.isoformat()}))
    elif picked.hosts:
        before = status.lease.hosts if status.lease else ()
        total = count(len(status.hosts), "host")
        say(f"Picked {len(picked.hosts)} of {total} in the pool {pool}, until {_format_time(until)}")
        for host in picked.hosts:
            say(f"  {host}  {'kept' if host in before else 'new'}")
        for host in sorted(set(before) - set(picked.hosts)):
            warn(f"{host} is released{f': {picked.skipped[host]}' if host in picked.skipped else ''}")
    return picked


def _pick_listed(address: str, pool: str | None, request: "PickRequest", file: Path, as_json: bool) -> "PickResult":
    from neo.fleet.host_list import pick_listed, read_hosts, settings_for
    from neo.storage import open_store
    from neo.wire.tls import tls_context_from_environment

    settings = settings_for(open_store(address).address, pool or "", request)
    picked = pick_listed(read_hosts(file), request.count, tls_context_from_environment())
    if as_json:
        click.echo(json.dumps({"hosts": picked.hosts, "settings": settings}))
    elif picked.hosts:
        lines = "\n".join(f"{name}={shlex.quote(value)}" for name, value in settings.items())
        click.echo("\n\n".join(f"# {printable(host)}\n{lines}" for host in picked.hosts))
    if picked.hosts:
        warn("These settings do not expire: give all other hosts MIRROR_ENABLED=false.")
        if not request.targets or request.percentage is None:
            warn("Without --target and --percentage, each host needs its own settings for them.")
    return picked


@command.command("status")
@click.argument("store")
@click.option("--pool", help="Only this pool.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def status_command(store: str, pool: str | None, as_json: bool) -> None:
    """List the hosts, their health, and which of them mirror.

    \b
    Example:
      neo fleet status s3://bucket/neo
    """
    import msgspec

    from neo.fleet.status import list_pools, read_status
    from neo.storage import open_store

    opened, now = open_store(store), datetime.now(UTC)
    statuses = [read_status(opened, name, now) for name in list_pools(opened, pool)]
    if as_json:
        click.echo(msgspec.json.encode(statuses))
        return
    for status in statuses:
        _print_status(status, now)


def _print_status(status: "PoolStatus", now: datetime) -> None:
    if lease := status.lease:
        share = "" if lease.percentage is None else f", at {lease.percentage:g}%"
        targets = f", to {', '.join(lease.targets)}" if lease.targets else ""
        say(f"Pool {status.pool}: {len(lease.hosts)} picked until {_format_time(lease.until)}{share}{targets}")
    elif status.stopped_at:
        say(f"Pool {status.pool}: stopped at {_format_time(status.stopped_at)}")
    else:
        say(f"Pool {status.pool}: no lease")
    rows = [("HOST", "HEALTH", "STATE", "SEEN", "")]
    for host in status.hosts:
        state = _STATES[host.picked, host.mirroring]
        seen = f"{max(0, (now - host.heartbeat.at).total_seconds()):,.0f} s ago"
        rows.append((host.host, host.health, state, seen, host.heartbeat.sickness or ""))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        say("  " + "  ".join(map(str.ljust, row, widths)).rstrip())
    warn(*status.damaged)


@command.command("stop")
@click.argument("store")
@click.option("--pool", help="Only this pool. Default: all.")
def stop_command(store: str, pool: str | None) -> None:
    """The kill switch: end every lease.

    \b
    Example:
      neo fleet stop s3://bucket/neo
    """
    from neo.fleet.pick import stop
    from neo.fleet.status import list_pools
    from neo.storage import StoreError, open_store

    opened, now = open_store(store), datetime.now(UTC)
    try:
        pools = list_pools(opened, pool)
    except NeoError as error:
        raise NeoError(f"NO pool is stopped: {error}") from error
    stopped, failures = [], []
    for name in pools:
        try:
            stop(opened, name, now)
        except StoreError as error:
            failures.append(f"the pool {name} is NOT stopped: {error}")
        else:
            stopped.append(name)
    for name in stopped:  # Printing comes last, because a full disk or pipe must not keep any pool from stopping.
        say(f"Stopped the pool {name}: its hosts stop mirroring within seconds")
    if failures:
        raise NeoError("\n".join(failures))


def _format_time(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
