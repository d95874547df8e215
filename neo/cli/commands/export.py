import sys
from collections.abc import Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from neo.cli.parameters import PATH, SIDE, TIME, config_option, load_masker
from neo.cli.selection_flags import parse_choice, selection_options
from neo.errors import NeoError
from neo.record import Side
from neo.sources.skipped import Skipped

if TYPE_CHECKING:
    from neo.sources.saved_request import SavedRequest


@click.command("export")
@click.argument("store")
@click.option(
    "--side",
    "sides",
    type=SIDE,
    metavar="BASE|NEW|CONTROL",
    multiple=True,
    help="Only this side; can be repeated. Default: all.",
)
@click.option("--pool", help="Only this pool.")
@click.option("--since", type=TIME, help="Only requests from this time on.")
@click.option("--until", type=TIME, help="Only requests before this time.")
@click.option("--har", is_flag=True, help="Write the requests and N's replies as a HAR file, for `neo check`.")
@selection_options
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="Where to write the HAR file. Default: standard output."
)
@config_option
def command(
    store: str,
    sides: tuple[Side, ...],
    pool: str | None,
    since: datetime | None,
    until: datetime | None,
    har: bool,
    cause: str | None,
    delta: Path | None,
    ids: tuple[str, ...],
    output: Path | None,
    config: Path | None,
) -> None:
    """Print a store's records as JSON Lines, in order of time, or its requests as a HAR file.

    \b
    Examples:
      neo export s3://bucket/neo --side BASE --since 2026-12-25T10:00Z | gzip > base.jsonl.gz
      neo export store --har --cause 9d2c41e07b55 --delta delta.json -o prices.har
    """
    import msgspec

    from neo.replay.stored import Selection, saved_requests
    from neo.sources.store import read_records
    from neo.storage import DamagedSegment, open_store, parse_store_address, read_places
    from neo.storage.export import stored_records

    chosen = parse_choice(cause, delta, ids)
    if chosen and not har:
        raise click.UsageError("--cause and --id need --har")
    if output and not har:
        raise click.UsageError("--output needs --har. Records go to standard output: redirect it with >")
    if har and set(sides) - {"BASE"}:
        raise click.UsageError("--har writes what N was asked and answered: leave out --side")
    if chosen and (pool or since or until):
        raise click.UsageError("--cause and --id choose the requests: leave out --pool, --since and --until")
    opened = open_store(store)
    if not sides and (named := parse_store_address(store).side):
        sides = (named,)
    masker = load_masker(config, read_places(opened))
    if har:
        skipped = Skipped()
        if chosen:
            requests = Selection(store, chosen, masker.for_reading).requests(skipped)
        else:
            records = read_records(store, skipped, pool=pool, since=since, until=until)
            requests = saved_requests(map(masker.for_reading, records), skipped)
        _write_har(store, requests, skipped, output)
        return
    damaged: list[DamagedSegment] = []
    exported = False
    for record in stored_records(opened, damaged, sides=sides, pool=pool, since=since, until=until):
        sys.stdout.buffer.write(msgspec.json.encode(masker.for_reading(record)) + b"\n")
        exported = True
    sys.stdout.buffer.flush()
    if damaged:
        raise NeoError("\n".join(["the export is not complete:", *map(str, damaged)]))
    if not exported:
        click.echo(f"{opened.address} holds no such records", err=True)


def _write_har(store: str, requests: Iterator["SavedRequest"], skipped: Skipped, output: Path | None) -> None:
    from neo.files import write_atomically
    from neo.replay.har_export import har_chunks

    if (first := next(requests, None)) is None:
        raise NeoError("; ".join([f"{store} holds no such request", *skipped.format_lines()]))
    chunks = har_chunks(chain([first], requests))
    if output:
        write_atomically(output, b"".join(chunks))
    else:
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
    if skipped.counts:
        raise NeoError("\n".join(["the export is not complete:", *skipped.format_lines()]))
