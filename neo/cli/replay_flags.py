"""The flags that `neo replay` and `neo check` share."""

import contextlib
import os
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neo.cli.output import warn
from neo.cli.parameters import (
    DURATION,
    PATH,
    Parsed,
    config_option,
    header_option,
    is_given,
    load_masker,
    methods_option,
    option_group,
    parse_flag,
    parse_header,
    postman_environment_option,
    site_option,
)
from neo.cli.selection_flags import parse_choice, selection_options
from neo.errors import NeoError

if TYPE_CHECKING:
    from neo.batch import CompareResult
    from neo.replay.plan import Replay, ReplayResult
    from neo.replay.run import Replayer

DEFAULT_REPEATS = 100
_WRITES = frozenset({"POST", "PUT", "PATCH", "DELETE"})


def _parse_positive(text: str) -> float:
    with contextlib.suppress(ValueError):
        if (number := float(text)) > 0:
            return number
    raise ValueError("give a number above 0")


_POSITIVE = Parsed("number", _parse_positive)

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
    click.option("--limit", type=click.IntRange(1, 10**12), metavar="N", help="Stop after this many requests."),
    methods_option,
    header_option,
    site_option,
    postman_environment_option,
    click.option("--last", type=DURATION, help="Read only the records of a store that are at most this old."),
    selection_options,
    click.option(
        "--fill",
        "fills",
        multiple=True,
        metavar="NAME=VALUE",
        help="Send this for the masked values of this name. Repeatable.",
    ),
    click.option("--fill-file", type=PATH, metavar="FILE", help="A file with one NAME=VALUE on each line."),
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
    postman_environment: Path | None
    last: float | None
    cause: str | None
    delta: Path | None
    ids: tuple[str, ...]
    fills: tuple[str, ...]
    fill_file: Path | None
    config: Path | None

    @property
    def is_selection(self) -> bool:
        return bool(self.cause is not None or self.delta or self.ids)

    def make_plan(self, store: str, *, is_judged: bool) -> "Replay":
        """With `is_judged`, the command gives the verdict itself, from a store of its own."""
        from neo.http.tag import DEFAULT_TRACKING_HEADER
        from neo.http.target import parse_target
        from neo.record import SIDES
        from neo.replay.fill import Fill, parse_value, read_values
        from neo.replay.outgoing import Outgoing
        from neo.replay.pace import Pace
        from neo.replay.plan import Replay
        from neo.replay.stored import Selection, StoredTraffic
        from neo.rules import load_rules
        from neo.secret import read_secret
        from neo.sources.source import Source, is_store
        from neo.storage import check_pool, open_store, read_places

        if self.last == 0:
            raise click.UsageError("--last is 0: give a duration such as 1h")
        rules = load_rules(self.config)
        pool = self.pool and parse_flag("--pool", check_pool, self.pool.strip())
        now = datetime.now(UTC)
        urls = zip(SIDES, (self.base, self.new, self.control), strict=True)
        tracking_header = os.environ.get("MIRROR_TRACKING_HEADER") or DEFAULT_TRACKING_HEADER
        targets = {side: parse_flag(f"--{side.lower()}", parse_target, url) for side, url in urls if url is not None}
        headers = [parse_flag("--header", _parse_raw_header, text) for text in self.headers]
        values = read_values(self.fill_file) if self.fill_file else {}
        values.update(parse_flag("--fill", parse_value, text) for text in self.fills)
        since = now - timedelta(seconds=self.last) if self.last else None
        from_store = is_store(self.source)
        if from_store and self.postman_environment:
            raise NeoError(f"{self.source} is not a Postman collection: leave out --postman-environment")
        places = read_places(open_store(self.source)) if from_store else ()
        source: Source | StoredTraffic | Selection
        visits = self.visits
        if choice := parse_choice(self.cause, self.delta, self.ids):
            if not from_store:
                raise NeoError(
                    f"--cause and --id choose from a store, and {self.source} is none: give the one that was compared"
                )
            if self.last or self.limit:
                raise click.UsageError("--cause and --id choose the requests: leave out --last and --limit")
            masker = load_masker(self.config, places)
            source = Selection(self.source, choice, masker.for_reading)
            visits = visits or any(record.visit for record in source.records)
            # A fingerprint depends on the pool, so the rules that accept changes hold only in the same one.
            pool = pool or next((record.pool for record in source.records), None)
        elif from_store:
            source = StoredTraffic(self.source, pool, since, now)
        elif since:
            raise NeoError(f"--last selects records of a store, and {self.source} is none: leave it out")
        else:
            source = Source(self.source, self.sites, self.postman_environment)
        methods = self.methods | _WRITES if self.visits and not is_given("methods") else self.methods
        if visits:
            name = "--visits" if self.visits else "the replay of a visit"
            if len(set(targets.values())) < len(targets) and (self.visits or methods & _WRITES):
                raise NeoError(f"{name} sends each write to every build, so each needs its own address and data")
            if is_given("concurrency") and self.concurrency > 1:
                raise NeoError(f"{name} sends each request after the reply to the one before: leave out --concurrency")
        return Replay(
            source=source,
            targets=targets,
            store=open_store(store),
            pool=pool or "default",
            outgoing=Outgoing(methods, headers, rules.mirror, visits),
            pace=Pace(self.rate, self.speed),
            concurrency=1 if visits else self.concurrency,
            limit=self.limit,
            rules=rules,
            secret=read_secret(),
            tracking_header=parse_flag("MIRROR_TRACKING_HEADER", _parse_raw_header, f"{tracking_header}:")[0],
            fill=Fill(values),
            needs_values=is_judged or self.is_selection or bool(values),
            places=places,
            is_judged=is_judged,
        )


def print_gaps(plan: "Replay", counts: "ReplayResult") -> None:
    """Say on standard error what was left out, and what failed."""
    from neo.text.formatting import count, short_list

    warn(*counts.skipped.format_lines())
    if counts.masked_headers:
        names = short_list([f"{name} ({count(number, 'request')})" for name, number in counts.masked_headers.items()])
        remedy = "give credentials with --fill or --header"
        if not plan.outgoing.visits:
            remedy += ", or replay a HAR file that holds the sign-in with --visits"
        warn(f"Headers with masked values were dropped: {names}. To be signed in, {remedy}")
    if counts.masked_values:
        held = count(counts.masked_values, "request holds", "requests hold")
        warn(f"{held} a masked value in the URL or body, which was sent as its token")
    if counts.lacking:
        names = short_list(
            [f"{name} ({count(number, 'request')})" for name, number in counts.lacking.most_common()], 20
        )
        warn(f"Masked values are lacking: {names}. Give each with --fill NAME=VALUE")
    if counts.left_at:
        advice = (
            "check that the builds have the data that the recording began with, and that it has the replies' content"
        )
        message = f"No build answered {short_list(counts.left_at)} as recorded, so the visit is uncompared from there"
        warn(f"{message}: {advice}")
    for (side, error), failed in sorted(counts.failures.items()):
        warn(f"{failed:,} failed at {plan.targets[side]} (--{side.lower()}): {error}")


def replay_and_judge(plan: "Replay", replayer: "Replayer", repeats: int, workers: int | None) -> "CompareResult":
    from neo.check.run import judge_replay
    from neo.cli.progress import progress

    with progress("Requests replayed") as advance:
        counts = replayer.send_source(advance)
    print_gaps(plan, counts)
    if counts.sent < counts.planned:
        raise click.Abort
    return judge_replay(plan, replayer, counts, repeats=repeats, workers=workers, progress=progress, say=warn)


def _parse_raw_header(text: str) -> tuple[bytes, bytes]:
    name, value = parse_header(text)
    if name.lower() in ("content-length", "transfer-encoding"):
        raise ValueError(f"leave out {name}: replay sets the length of each body itself")
    return name.encode(), value.encode(errors="surrogateescape")
