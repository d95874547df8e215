from pathlib import Path

import click

from neo.cli.exit_code import ExitCode
from neo.cli.parameters import PATH, config_option


@click.command("diff")
@click.argument("base_file", type=PATH)
@click.argument("new_file", type=PATH)
@click.option(
    "--type",
    "media_type",
    metavar="MEDIA_TYPE",
    help="Such as text/html. Default: detected from the file name, then the content.",
)
@config_option
def command(base_file: Path, new_file: Path, media_type: str | None, config: Path | None) -> None:
    """Compare two files by content, ignoring formatting.

    The files may be JSON, JSON Lines, HTML, XML, text or binary, and may be compressed as .gz, .br or .zst. The
    [compare] rules apply, and nothing is masked. Exits 0 if they are equal or differ only by noise, 1 if not, and 3 if
    they cannot be compared.

    \b
    Example:
      neo diff old/item.html new/item.html
    """
    from neo.diffing import diff_files, print_diff
    from neo.rules import load_rules

    diff = diff_files(base_file, new_file, load_rules(config).compare, media_type)
    print_diff(diff)
    if diff.comparison.uncompared:
        raise click.exceptions.Exit(ExitCode.INCONCLUSIVE)
    raise click.exceptions.Exit(ExitCode.ISSUES if diff.issues else ExitCode.PASS)
