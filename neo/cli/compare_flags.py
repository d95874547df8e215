"""The flags that `neo compare` and `neo check` share, and the last step of both."""

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from neo.cli.exit_code import ExitCode
from neo.cli.output import say
from neo.cli.parameters import is_given, option_group
from neo.visual import DEFAULT_MAX_PAGES, add_pictures, check_options

if TYPE_CHECKING:
    from neo.delta import Delta
    from neo.rules import Rules

compare_options = option_group(
    click.option(
        "--workers", type=click.IntRange(1, 1024), metavar="N", help="Worker processes. Default: one for each core."
    ),
    click.option(
        "--covered-by",
        metavar="SOURCE",
        help="List the use cases that these tests lack: a recording, log, store or OpenAPI.",
    ),
    click.option(
        "--visual", metavar="WEBDRIVER_URL", help="Add screenshots of HTML findings, taken by this WebDriver."
    ),
    click.option("--visual-origin", metavar="URL", multiple=True, help="A site from which the pages may load assets."),
    click.option(
        "--visual-pages",
        type=click.IntRange(1),
        metavar="N",
        default=DEFAULT_MAX_PAGES,
        show_default=True,
        help="The maximum number of pages to render.",
    ),
)


def check_visual_flags(visual: str | None, origins: tuple[str, ...]) -> None:
    if visual is not None:
        check_options(visual, origins)
    elif origins:
        raise click.UsageError("--visual-origin needs --visual")
    elif is_given("visual_pages"):
        raise click.UsageError("--visual-pages needs --visual")


def with_pictures(
    delta: "Delta", store: str, rules: "Rules", visual: str | None, origins: tuple[str, ...], pages: int
) -> "Delta":
    from neo.cli.progress import progress
    from neo.secret import read_secret

    if visual is None:
        return delta
    with progress("Rendering") as on_progress:
        return add_pictures(
            delta, store, visual, rules, origins=origins, max_pages=pages, secret=read_secret(), on_progress=on_progress
        )


def exit_with_verdict(delta: "Delta", files: dict[str, Path]) -> NoReturn:
    """Print the summary, and below it each file with its label."""
    from neo.reports.shell import DEFAULT_DELTA_NAME
    from neo.reports.terminal import print_summary

    # A pipe that was closed early, as by `head`, must not change the exit code. Rich would exit with 1.
    with contextlib.suppress(BrokenPipeError, SystemExit):
        print_summary(delta, str(files.get("Delta", DEFAULT_DELTA_NAME)))
        for label, path in files.items():
            say(f"{label:<12}{path}")
    raise click.exceptions.Exit(ExitCode[delta.verdict.upper()])
