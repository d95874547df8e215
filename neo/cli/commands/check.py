from pathlib import Path
from typing import Any

import click

from neo.cli.compare_flags import check_visual_flags, compare_options, exit_with_verdict, with_pictures
from neo.cli.output import warn
from neo.cli.parameters import DURATION, report_folder_option
from neo.cli.replay_flags import DEFAULT_REPEATS, ReplayFlags, replay_and_judge, replay_options


@click.command("check")
@replay_options
@report_folder_option
@click.option(
    "--wait", type=DURATION, default="60s", show_default=True, help="How long the builds may take to come up."
)
@click.option("--ready-path", metavar="PATH", help="A build is up once this path answers with a 2xx.")
@click.option(
    "--repeats",
    type=click.IntRange(0),
    metavar="N",
    default=DEFAULT_REPEATS,
    show_default=True,
    help="How often the safe requests behind one rare difference may be sent again.",
)
@compare_options
def command(
    output: Path,
    wait: float,
    ready_path: str | None,
    repeats: int,
    workers: int | None,
    covered_by: str | None,
    visual: str | None,
    visual_origin: tuple[str, ...],
    visual_pages: int,
    **flags: Any,
) -> None:
    """Replay saved requests to builds N and N+1, compare them, and write the report.

    SOURCE is anything that `neo replay` takes. DIR gets index.html, junit.xml, summary.md, delta.json and the store.
    Exits 0 for a pass, 1 for potential issues, 3 if the result is inconclusive, and 2 for an error.

    \b
    Example:
      neo check access.log --base http://127.0.0.1:8001 --new http://127.0.0.1:8002 -o report
    """
    from msgspec.structs import replace

    from neo.check.folder import DELTA, STORE, emptied_folder
    from neo.check.wait import wait_for_builds
    from neo.coverage import CoverageSource
    from neo.delta import write_delta
    from neo.replay.run import Replayer
    from neo.reports import write_report

    if ready_path is not None and not ready_path.startswith("/"):
        raise click.UsageError("--ready-path does not start with /: give a path such as /healthz")
    check_visual_flags(visual, visual_origin)
    store = str(output.absolute() / STORE)

    with emptied_folder(output, flags["source"]):
        plan = ReplayFlags(**flags).make_plan(store, is_judged=True)
        tests = None if covered_by is None else CoverageSource(covered_by, plan.rules)
        replayer = Replayer(plan)
        if wait:
            wait_for_builds(plan, wait, ready_path, warn)
        result = replay_and_judge(plan, replayer, repeats, workers)
        delta = result.delta if tests is None else tests.with_coverage(result)
        delta = with_pictures(delta, store, plan.rules, visual, visual_origin, visual_pages)
        delta = replace(delta, store=click.format_filename(output / STORE))
        write_delta(delta, output / DELTA)
        page = write_report(delta, output, click.format_filename(output / DELTA))
    exit_with_verdict(delta, {"Delta": output / DELTA, "Report": page})
