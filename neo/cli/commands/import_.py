from functools import partial
from pathlib import Path

import click

from neo.cli.output import warn
from neo.cli.parameters import PATH, SIDE, config_option, load_masker, parse_flag, postman_environment_option
from neo.errors import NeoError
from neo.record import SIDES, Side
from neo.text.formatting import count


@click.command("import")
@click.argument("file", type=PATH)
@click.argument("store")
@click.option(
    "--side",
    type=SIDE,
    metavar="BASE|NEW|CONTROL",
    help="Store every record as this side. Default: as each line says; BASE for a recording.",
)
@click.option(
    "--pool",
    envvar="MIRROR_POOL",
    default="default",
    help="The pool of records that name none. Default: MIRROR_POOL, or default.",
)
@postman_environment_option
@config_option
def command(
    file: Path, store: str, side: Side | None, pool: str, postman_environment: Path | None, config: Path | None
) -> None:
    """Mask the records of a file and put them in a store.

    FILE is JSON Lines (plain, gzip or zstd; - for standard input) or a recording: HAR, GoReplay, mitmproxy's
    flows or a Postman collection with examples. If a line is broken, nothing is imported. A file that is
    imported twice counts once.

    \b
    Examples:
      neo import records.jsonl.gz s3://bucket/neo
      neo import old.har store --side BASE && neo import new.har store --side NEW
    """
    from neo.cli.progress import progress
    from neo.importing.ingest import masked_records
    from neo.importing.jsonl_file import records_from_lines
    from neo.importing.recording import records_from_recording
    from neo.importing.staging import import_records
    from neo.masking import Learner
    from neo.secret import read_secret
    from neo.sources.file_kinds import KINDS_WITH_REPLIES, kind_of, postman_kind
    from neo.sources.skipped import Skipped
    from neo.storage import check_pool, open_store, parse_store_address

    opened = open_store(store)
    default_side = parse_store_address(store).side
    learner = Learner(load_masker(config))
    pool = parse_flag("--pool", check_pool, pool.strip())

    opened.check(write=True)
    # Only a regular file is tested for its kind: reading the start of a pipe would consume it.
    kind = kind_of(file, KINDS_WITH_REPLIES) if file.is_file() else None
    if postman_environment:
        kind = postman_kind(file, kind, postman_environment)
    if kind and kind.exchanges:
        skipped = Skipped()
        side = side or default_side or "BASE"
        records = records_from_recording(file, kind.exchanges, opened, side, pool, learner, skipped)
        sides = import_records(records, opened, learner)
        warn(*skipped.format_lines(), "These records keep their own times: compare them with --all.")
    else:
        with progress("Kilobytes read") as advance:
            read = partial(records_from_lines, file, opened, pool, side=side, default_side=default_side)
            read_ahead = (lambda: learner.learn(read(None))) if file.is_file() else None
            sides = import_records(masked_records(read(advance), learner, read_ahead), opened, learner)
    if not sides:
        raise NeoError(f"{file} holds no records")

    by_side = ", ".join(f"{sides[side]:,} {side}" for side in SIDES if side in sides)
    click.echo(f"Imported {count(sides.total(), 'record')} ({by_side}) into {opened.address}")
    if read_secret() is None:
        click.echo(
            "MIRROR_SECRET is not set, so this import has a mask key of its own: its masked values cannot be "
            "compared with those of another import. To compare two files, set the same secret for both.",
            err=True,
        )
