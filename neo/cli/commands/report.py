from pathlib import Path

import click

from neo.cli.exit_code import ExitCode
from neo.cli.parameters import PATH, report_folder_option


@click.command("report")
@click.argument("delta_file", metavar="DELTA", type=PATH)
@report_folder_option
@click.option("--exit-code", is_flag=True, help="Exit as `neo compare` did: 1 for issues, 3 for inconclusive.")
def command(delta_file: Path, output: Path, exit_code: bool) -> None:
    """Render a delta as index.html, junit.xml and summary.md.

    It needs no store. Without --exit-code, it exits 0 whatever the verdict.

    \b
    Example:
      neo report delta.json -o report
    """
    from neo.delta import read_delta
    from neo.reports import write_report

    delta = read_delta(delta_file)
    click.echo(write_report(delta, output, click.format_filename(delta_file)))
    if exit_code:
        raise click.exceptions.Exit(ExitCode[delta.verdict.upper()])
