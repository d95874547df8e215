from datetime import datetime
from pathlib import Path

import click

from neo.cli.compare_flags import check_visual_flags, compare_options, exit_with_verdict, with_pictures
from neo.cli.output import warn
from neo.cli.parameters import DURATION, PATH, TIME, config_option

_HOUR = 3600.0


@click.command("compare")
@click.argument("store")
@click.option("--last", type=DURATION, help="The window that ends now. Default: 1h.")
@click.option("--since", type=TIME, help="The window's start, in UTC unless it names a zone.")
@click.option("--until", type=TIME, help="The window's end, or `now`. Default: now; with --after, ten minutes ago.")
@click.option("--after", type=PATH, metavar="DELTA", help="The window that starts at the end of this delta.")
@click.option("--all", "everything", is_flag=True, help="Compare everything in the store.")
@click.option(
    "-o",
    "--output",
    type=PATH,
    metavar="FILE",
    default="delta.json",
    show_default=True,
    help="Where to write the delta.",
)
@config_option
@click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://dask:8786.")
@compare_options
def command(
    store: str,
    last: float | None,
    since: datetime | None,
    until: datetime | None,
    after: Path | None,
    everything: bool,
    output: Path,
    config: Path | None,
    workers: int | None,
    scheduler: str | None,
    covered_by: str | None,
    visual: str | None,
    visual_origin: tuple[str, ...],
    visual_pages: int,
) -> None:
    """Compare build N with N+1 over a window, and write the delta.

    Exits 0 for a pass, 1 for potential issues, 3 if the result is inconclusive, and 2 for an error.

    \b
    Examples:
      neo compare s3://mirror/shop --last 1h -o delta.json
      neo compare s3://mirror/shop --after previous.json -o delta.json
    """
    windows = {
        "--last": last is not None,
        "--since or --until": since or (until and not after),
        "--after": after,
        "--all": everything,
    }
    if len(given := [flag for flag, value in windows.items() if value]) > 1:
        raise click.UsageError(f"{given[0]} and {given[1]} each choose the window: give one of them")
    if last == 0:
        raise click.UsageError("--last is 0: give a duration such as 1h")
    if workers and scheduler:
        raise click.UsageError("--workers is for this machine, and --scheduler for a cluster: give one of them")
    check_visual_flags(visual, visual_origin)

    from msgspec.structs import replace

    from neo.batch import WindowChoice, compare_store
    from neo.cli.progress import progress
    from neo.coverage import CoverageSource
    from neo.delta import write_delta
    from neo.rules import load_rules
    from neo.secret import read_secret

    rules, secret = load_rules(config), read_secret()
    tests = None if covered_by is None else CoverageSource(covered_by, rules)
    choice = WindowChoice(last=last if given else _HOUR, since=since, until=until, after=after)
    if after and not after.exists():
        warn(
            f"--after: {after} does not exist, so a new chain starts and no earlier issue is followed. "
            "Unless this is the first run, check the path."
        )
    with progress("Comparing") as on_progress:
        result = compare_store(
            store, choice, rules, workers=workers, scheduler=scheduler, secret=secret, on_progress=on_progress
        )
    delta = result.delta if tests is None else tests.with_coverage(result)
    delta = with_pictures(delta, store, rules, visual, visual_origin, visual_pages)
    write_delta(replace(delta, store=click.format_filename(store)), output)
    if after and not until and not delta.totals.pairs:
        click.echo("--after leaves out the last ten minutes. To see those, add --until now.", err=True)
    exit_with_verdict(delta, {"Delta": output})
