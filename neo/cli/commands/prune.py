from datetime import UTC, datetime, timedelta

import click

from neo.cli.output import say
from neo.cli.parameters import LONG_DURATION
from neo.errors import NeoError
from neo.text.formatting import count


@click.command("prune")
@click.argument("store")
@click.option("--older-than", type=LONG_DURATION, required=True, help="Delete what is older than this, such as 7d.")
@click.option("--dry-run", is_flag=True, help="Only say what would be deleted.")
def command(store: str, older_than: float, dry_run: bool) -> None:
    """Delete old records and their loss counts, and nothing else.

    \b
    Example:
      neo prune s3://bucket/neo --older-than 7d --dry-run
    """
    from rich.filesize import decimal

    from neo.storage import open_store, parse_store_address
    from neo.storage.prune import prune

    opened = open_store(store)
    if parse_store_address(store).side:
        raise NeoError(f"pruning deletes from all sides, so give the store without a side: {opened.address}")
    before = datetime.now(UTC) - timedelta(seconds=older_than)
    pruned = prune(opened, before, dry_run=dry_run)
    for folder, part in pruned.items():
        span = f"{part.first:%Y-%m-%d %H:%M} to {part.last:%Y-%m-%d %H:%M}"
        say(f"{folder}: {count(part.files, 'file')}, {decimal(part.size)}, {span}")
    files, size = sum(part.files for part in pruned.values()), sum(part.size for part in pruned.values())
    click.echo(
        f"{'Would delete' if dry_run else 'Deleted'} {count(files, 'file')} ({decimal(size)}) "
        f"from before {before:%Y-%m-%d %H:%M} UTC in {opened.address}"
    )
