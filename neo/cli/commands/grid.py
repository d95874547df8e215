from pathlib import Path

import click

from neo.cli.parameters import ADDRESS, DURATION, PATH, TIME_LIMIT
from neo.errors import NeoError
from neo.text.addresses import Address
from neo.text.printable import printable


@click.command("grid")
@click.option("--listen", type=ADDRESS, default="127.0.0.1:4444", show_default=True, help="Where clients connect.")
@click.option("--users", type=PATH, required=True, metavar="FILE", help="users.properties, or an htpasswd file.")
@click.option("--quota", type=PATH, required=True, metavar="DIR", help="The folder with USER.xml for each user.")
@click.option(
    "--state",
    metavar="REDIS_URL",
    envvar="MIRROR_GRID_STATE",
    help="Redis or Valkey, through which instances share their counts. Default: MIRROR_GRID_STATE, or none.",
)
@click.option(
    "--hub-timeout",
    type=TIME_LIMIT,
    default="60s",
    show_default=True,
    help="How long one hub may take to start a session.",
)
@click.option(
    "--queue-timeout",
    type=DURATION,
    default="60s",
    show_default=True,
    help="How long a request waits when all is full.",
)
@click.option(
    "--session-timeout",
    type=TIME_LIMIT,
    default="10m",
    show_default=True,
    help="After this long without a command, a session is abandoned.",
)
@click.option("--weights-only", is_flag=True, help="Read a host's count as a weight alone, whatever the hub runs.")
@click.option("--strict-count", is_flag=True, help="Queue rather than ask a hub that runs its count, as with --state.")
@click.option("--check", is_flag=True, help="Only read the files, and list what each user may have.")
def command(
    listen: Address,
    users: Path,
    quota: Path,
    state: str | None,
    hub_timeout: float,
    queue_timeout: float,
    session_timeout: float,
    weights_only: bool,
    strict_count: bool,
    check: bool,
) -> None:
    """Route Selenium sessions over many hubs.

    To a client it is one hub, at http://USER:PASSWORD@HOST:PORT/wd/hub. It reads the files of GridRouter,
    Selenograph and Ggr, and applies edits without a restart.

    \b
    Example:
      neo grid --listen 0.0.0.0:4444 --users users.properties --quota quota/ --state redis://redis:6379
    """
    if weights_only and strict_count:
        raise click.UsageError("--weights-only and --strict-count contradict each other: give one")
    try:
        from neo.grid.configuration import check_files
        from neo.grid.options import Options
        from neo.grid.server import serve
    except ModuleNotFoundError as error:
        raise NeoError(f'neo grid needs {error.name}: run `pip install ".[grid]"` in the checkout') from error

    if check:
        click.echo(printable("\n".join(check_files(users, quota)), lines=True))
        return
    serve(
        Options(
            listen=listen,
            users=users,
            quota=quota,
            state=state,
            hub_timeout=hub_timeout,
            queue_timeout=queue_timeout,
            session_timeout=session_timeout,
            weights_only=weights_only,
            strict_count=strict_count,
        )
    )
