"""The flags that choose a few requests of a store, for `neo replay`, `neo check` and `neo export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from neo.cli.parameters import PATH, option_group

if TYPE_CHECKING:
    from neo.replay.selection import Choice

selection_options = option_group(
    click.option("--cause", metavar="ID", help="Only the requests that showed this cause or finding of --delta."),
    click.option("--delta", type=PATH, metavar="DELTA", help="The delta that has the cause."),
    click.option("--id", "ids", multiple=True, metavar="ID", help="Only the request with this mirror id. Repeatable."),
)


def parse_choice(cause: str | None, delta: Path | None, ids: tuple[str, ...]) -> "Choice | None":
    from neo.replay.selection import Choice, choose_cause

    if cause is None and delta is None:
        return Choice(ids) if ids else None
    if cause is None or delta is None:
        raise click.UsageError("--cause and --delta belong together: give both")
    choice = choose_cause(delta, cause)
    return choice._replace(ids=[*choice.ids, *ids])
