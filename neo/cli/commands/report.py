"""`neo report`."""

from pathlib import Path

import click

from neo.cli.parameters import PATH


@click.command("report")
@click.argument("delta", type=PATH)
@click.option("-o", "--output", type=PATH, metavar="DIR", default="report", show_default=True, help="The folder.")
def command(delta: Path, output: Path) -> None:
    """Render a delta as index.html, junit.xml and summary.md.

    It needs no store, and exits 0 whatever the verdict.

    \b
    Example:
      neo report delta.json -o report
    """
    from neo.delta import read_delta
    from neo.reports import write_report

    click.echo(write_report(read_delta(delta), output))
