from pathlib import Path

import click

from neo.cli.parameters import PATH


@click.command("demo")
@click.option("-o", "--output", type=PATH, default="neo-demo", metavar="DIR", help="Default: neo-demo.")
@click.option("--store", metavar="STORE", help="A folder or s3://bucket/prefix. Default: DIR/store.")
def command(output: Path, store: str | None) -> None:
    """Mirror a small shop to its next build, and report what changed.

    Everything runs locally, on 127.0.0.1. The next build has a few regressions on purpose, so the demo exits 0 once it
    has written its report.

    \b
    Example:
      neo demo -o /tmp/neo-demo
    """
    from neo.demo.run import run_demo
    from neo.reports.terminal import print_summary

    delta, page = run_demo(output, store, lambda step: click.echo(step, err=True))
    print_summary(delta)
    click.echo(f"\nReport: {page.resolve()}")
