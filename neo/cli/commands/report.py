"""`neo report`."""

from pathlib import Path

import click

from neo.cli.exit_code import ExitCode
from neo.cli.parameters import PATH


@click.command("report")
@click.argument("delta", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="DIR", default="report", show_default=True, help="The folder.")
@click.option("--exit-code", is_flag=True, help="Exit as `neo compare` did: 1 for issues, 3 for inconclusive.")
def command(delta: Path, output: Path, exit_code: bool) -> None:
    """Render a delta as index.html, junit.xml and summary.md.

    It needs no store, and exits 0 whatever the verdict, unless told otherwise.

    \b
    Example:
      neo report delta.json -o report
    """
    from neo.delta import read_delta
    from neo.reports import write_report

    found = read_delta(delta)
    click.echo(write_report(found, output))
    if exit_code:
        raise click.exceptions.Exit(ExitCode[found.verdict.upper()])
