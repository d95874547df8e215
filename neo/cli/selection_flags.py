"""The flags that choose a few requests of a store, for `neo replay`, `neo check` and `neo export`."""

from pathlib import Path

import click

from neo.cli.parameters import PATH, option_group
from neo.errors import NeoError

selection_options = option_group(
    click.option("--cause", metavar="ID", help="Only the requests that showed this cause or finding of --delta."),
    click.option("--delta", type=PATH, metavar="DELTA", help="The delta that has the cause."),
    click.option("--id", "ids", multiple=True, metavar="MIRROR_ID", help="Only this request of a store. Repeatable."),
)


def selected_ids(cause: str | None, delta: Path | None, ids: tuple[str, ...]) -> list[str]:
    from neo.replay.selection import findings_of_cause, ids_showing

    if cause is None and delta is None:
        return list(ids)
    if cause is None or delta is None:
        raise click.UsageError("--cause and --delta belong together: give both")
    if not (showing := ids_showing(findings_of_cause(delta, cause))):
        raise NeoError(f"{delta} names no request of {cause}: compare a shorter window, which has more examples")
    return [*showing, *ids]
