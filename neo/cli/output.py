"""Prints lines that may hold captured text, so that they cannot control a terminal."""

import click

from neo.text.printable import printable


def say(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line))


def warn(*lines: str) -> None:
    for line in lines:
        click.echo(printable(line), err=True)
