"""The flags that `neo replay` and `neo check` share."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neo.cli.parameters import (
    DURATION,
    config_option,
    header_option,
    is_given,
    methods_option,
    option_group,
    parse_flag,
    parse_header,
)
from neo.errors import NeoError

if TYPE_CHECKING:
    from neo.replay.run import Replay, ReplayResult

_POSITIVE = click.FloatRange(0, min_open=True)
_WRITES = frozenset({"POST", "PUT", "PATCH", "DELETE"})

replay_options = option_group(
    click.argument("source"),
    click.option("--base", required=True, metavar="URL", help="Build N."),
    click.option("--new", required=True, metavar="URL", help="Build N+1."),
    click.option(
        "--control", metavar="URL", help="Build N again, to learn what is noise. It can be the same as --base."
    ),
    click.option("--pool", envvar="MIRROR_POOL", help="The pool of the pairs, and the one to read from a store."),
    click.option(
        "--visits",
        is_flag=True,
        help="Follow a journey with its sign-in and writes. Each build needs its own data.",
    ),
    click.option("--rate", type=_POSITIVE, metavar="N", help="At most this many requests a second to each build."),
    click.option("--speed", type=_POSITIVE, metavar="FACTOR", help="Keep the original pacing, this many times faster."),
    click.option(
        "--concurrency", type=click.IntRange(1, 250), default=4, metavar="N", help="Requests in flight. Default: 4."
    ),
    click.option("--limit", type=click.IntRange(1), metavar="N", help="Stop after this many requests."),
    methods_option,
    header_option,
    click.option(
        "--site", "sites", multiple=True, metavar="HOST", help="The host to take from a HAR file. Default: the first."
    ),
    click.option("--last", type=DURATION, help="Read only the records of a store that are at most this old."),
    config_option,
)


@dataclass(frozen=True, kw_only=True)
class ReplayFlags:
    source: str
    base: str
    new: str
    control: str | None
    pool: str | None
    visits: bool
    rate: float | None
    speed: float | None
    concurrency: int
    limit: int | None
    methods: frozenset[str]
    headers: tuple[str, ...]
    sites: tuple[str, ...]
    last: float | None
    config: Path | None

    def make_plan(self, store: str) -> "Replay":
        from neo.http.tag import DEFAULT_TRACKING_HEADER
        from neo.http.target import parse_target
        from neo.record import SIDES
        from neo.replay.outgoing import Outgoing
        from neo.replay.pace import Pace
        from neo.replay.run import Replay
        from neo.rules import load_rules
        from neo.secret import read_secret
        from neo.sources.source import Source
        from neo.storage import check_pool, open_store

        rules = load_rules(self.config)
        pool = self.pool and parse_flag("--pool", check_pool, self.pool.strip())
        now = datetime.now(UTC)
        urls = zip(SIDES, (self.base, self.new, self.control), strict=True)
        tracking_header = os.environ.get("MIRROR_TRACKING_HEADER") or DEFAULT_TRACKING_HEADER
        targets = {side: parse_flag(f"--{side.lower()}", parse_target, url) for side, url in urls if url is not None}
        concurrency, methods = self.concurrency, self.methods
        if self.visits:
            if len(set(targets.values())) < len(targets):
                raise NeoError("--visits sends each write to every build, so each needs its own address and data")
            if is_given("concurrency") and concurrency > 1:
                raise NeoError("--visits sends each request after the reply to the one before: leave out --concurrency")
            concurrency, methods = 1, methods if is_given("methods") else methods | _WRITES
        headers = [parse_flag("--header", _parse_raw_header, text) for text in self.headers]
        since = now - timedelta(seconds=self.last) if self.last else None
        return Replay(
            source=Source(self.source, self.sites, pool, since, now),
            targets=targets,
            store=open_store(store),
            pool=pool or "default",
            outgoing=Outgoing(methods, headers, rules.mirror, self.visits),
            pace=Pace(self.rate, self.speed),
            concurrency=concurrency,
            limit=self.limit,
            rules=rules,
            secret=read_secret(),
            tracking_header=parse_flag("MIRROR_TRACKING_HEADER", _parse_raw_header, f"{tracking_header}:")[0],
        )


def print_gaps(plan: "Replay", counts: "ReplayResult") -> None:
    """Say on standard error what was left out, and what failed."""
    from neo.text.formatting import count, short_list
    from neo.text.printable import printable

    for line in counts.skipped.format_lines():
        click.echo(printable(line), err=True)
    if counts.masked_headers:
        names = short_list([f"{name} ({count(number, 'request')})" for name, number in counts.masked_headers.items()])
        remedy = "give credentials with --header, or replay a HAR file with --visits"
        click.echo(printable(f"Headers with masked values were dropped: {names}. To be signed in, {remedy}"), err=True)
    if counts.masked_values:
        held = count(counts.masked_values, "request holds", "requests hold")
        click.echo(f"{held} a masked value in the URL or body, which was sent as its token", err=True)
    if counts.left_at:
        advice = (
            "check that the builds have the data that the recording began with, and that it has the replies' content"
        )
        message = f"No build answered {short_list(counts.left_at)} as recorded, so the visit is uncompared from there"
        click.echo(printable(f"{message}: {advice}"), err=True)
    for (side, error), failed in sorted(counts.failures.items()):
        click.echo(f"{failed:,} failed at {plan.targets[side]} (--{side.lower()}): {error}", err=True)


def _parse_raw_header(text: str) -> tuple[bytes, bytes]:
    name, value = parse_header(text)
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"leave out {name}: replay sets the length of each body itself")
    return name.encode(), value.encode(errors="surrogateescape")
