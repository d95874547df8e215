from typing import Any

import click

from neo.cli.exit_code import ExitCode
from neo.cli.replay_flags import ReplayFlags, print_gaps, replay_options


@click.command("replay")
@replay_options
@click.option("--store", required=True, metavar="STORE", help="The store that the pairs are written to.")
def command(store: str, **flags: Any) -> None:
    """Send saved requests to builds N and N+1, and store the pairs.

    SOURCE is a HAR file, an access log (common or combined format), a list of URLs or a store. Requests go only to
    the URLs given here, whatever host the source names.

    \b
    Example:
      neo replay access.log --base http://127.0.0.1:8001 --new http://127.0.0.1:8002 --store store
      neo replay checkout.har --visits --base http://127.0.0.1:8001 --new http://127.0.0.1:8002 --store store
    """
    from neo.cli.progress import progress
    from neo.replay.run import Replayer
    from neo.text.formatting import count

    plan = ReplayFlags(**flags).make_plan(store)
    with progress("Requests replayed") as advance:
        counts = Replayer(plan).send_source(advance)
    print_gaps(plan, counts)
    click.echo(f"Replayed {counts.sent:,} of {count(counts.planned, 'request')} into {plan.store.address}")
    if counts.sent < counts.planned:
        raise click.exceptions.Exit(ExitCode.ERROR)
