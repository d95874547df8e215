from pathlib import Path

import click

from neo.cli.parameters import config_option


@click.command("show")
@click.argument("store")
@click.argument("mirror_id", metavar="ID")
@click.option("--messages", is_flag=True, help="Also print each call's masked headers and bodies.")
@config_option
def command(store: str, mirror_id: str, messages: bool, config: Path | None) -> None:
    """Show one mirror id: each side's calls, and every difference.

    ID may also be the id that the records were imported with.

    \b
    Example:
      neo show s3://mirror/shop 01a2acb4-c1e8-752e-89a7-834df2a74de4
    """
    from neo.batch.show import find_id, print_id
    from neo.rules import load_rules
    from neo.secret import read_secret

    print_id(find_id(store, mirror_id, load_rules(config), read_secret()), messages)
