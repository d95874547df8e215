from pathlib import Path

import click

from neo.cli.exit_code import ExitCode
from neo.cli.output import say
from neo.cli.parameters import PATH, parse_flag


@click.command("doctor")
@click.option("--env-file", type=PATH, metavar="FILE", help="The file that `neo proxy --env-file` is given.")
@click.option("--upstream", metavar="URL", help="Build N, for the checks of the visits and sandbox modes.")
@click.option("--stub", metavar="URL", help="Check only that this address, at which N+1 calls a service, is a stub.")
def command(env_file: Path | None, upstream: str | None, stub: str | None) -> None:
    """Check this host's settings, targets, spool and store.

    Exits 2 for a fault, and 0 if there are only warnings. Run it as the proxy's user, in its folder.

    \b
    Example:
      neo doctor --env-file /etc/neo/neo.env
    """
    from neo.http.target import parse_target, parse_upstream
    from neo.proxy.doctor import check_stub, run_checks

    build_n = parse_flag("--upstream", parse_upstream, upstream) if upstream is not None else None
    stub_address = parse_flag("--stub", parse_target, stub) if stub is not None else None
    outcomes = set()
    for outcome, message in [check_stub(stub_address, env_file)] if stub_address else run_checks(env_file, build_n):
        outcomes.add(outcome)
        say(f"{outcome:8}{message}")
    if "fault" in outcomes:
        raise click.exceptions.Exit(ExitCode.ERROR)
