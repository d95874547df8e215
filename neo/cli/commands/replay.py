from tempfile import TemporaryDirectory
from typing import Any

import click

from neo.cli.compare_flags import exit_with_verdict
from neo.cli.exit_code import ExitCode
from neo.cli.output import warn
from neo.cli.replay_flags import DEFAULT_REPEATS, ReplayFlags, print_gaps, replay_and_judge, replay_options


@click.command("replay")
@replay_options
@click.option(
    "--store", metavar="STORE", help="The store that the pairs are written to. Optional with --cause or --id."
)
def command(store: str | None, **flags: Any) -> None:
    """Send saved requests to builds N and N+1, and store the pairs.

    SOURCE is a store, an access log, a list of URLs, a Postman collection, or a HAR, GoReplay or mitmproxy recording.
    Requests go only to the URLs given here, whatever host the source names.

    With --cause or --id and no --store, it also compares the pairs, and exits as `neo compare` does.

    \b
    Examples:
      neo replay access.log --base http://127.0.0.1:8001 --new http://127.0.0.1:8002 --store store
      neo replay checkout.har --visits --base http://127.0.0.1:8001 --new http://127.0.0.1:8002 --store store
      neo replay store --cause 9d2c41e07b55 --delta delta.json --base localhost:8001 --new localhost:8002
    """
    from neo.cli.progress import progress
    from neo.replay.plan import why_no_pass
    from neo.replay.run import Replayer
    from neo.text.formatting import count

    given = ReplayFlags(**flags)
    if store is None:
        if not given.is_selection:
            raise click.UsageError("Missing option '--store'. `neo check` needs none.")
        with TemporaryDirectory(prefix="neo-replay-") as folder:
            plan = given.make_plan(folder, is_judged=True)
            result = replay_and_judge(plan, Replayer(plan), DEFAULT_REPEATS, workers=1)
        exit_with_verdict(result.delta, {})

    plan = given.make_plan(store, is_judged=False)
    with progress("Requests replayed") as advance:
        counts = Replayer(plan).send_source(advance)
    print_gaps(plan, counts)
    click.echo(f"Replayed {counts.sent:,} of {count(counts.planned, 'request')} into {plan.store.address}")
    if counts.sent < counts.planned:
        raise click.exceptions.Exit(ExitCode.ERROR)
    if reasons := why_no_pass(plan, counts):
        warn(" ".join(reasons))
        raise click.exceptions.Exit(ExitCode.INCONCLUSIVE)
