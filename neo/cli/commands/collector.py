import os
from pathlib import Path

import click

from neo.cli.parameters import ADDRESS, PATH, config_option, load_masker
from neo.text.addresses import Address


@click.command("collector")
@click.argument("store")
@click.option("--listen", type=ADDRESS, required=True, help="Beyond loopback, this needs MIRROR_COLLECTOR_TOKEN.")
@click.option("--tls-cert", type=PATH, metavar="FILE", help="Serve HTTPS with this PEM certificate chain.")
@click.option("--tls-key", type=PATH, metavar="FILE", help="The private key, unless it is in the --tls-cert file.")
@config_option
def command(store: str, listen: Address, tls_cert: Path | None, tls_key: Path | None, config: Path | None) -> None:
    """Receive records over HTTP from hosts without store credentials.

    \b
    Example:
      neo collector s3://bucket/neo --listen 127.0.0.1:8300
      curl --data-binary @base.jsonl http://127.0.0.1:8300/BASE
    """
    from neo.collector import run_collector
    from neo.storage import open_store

    masker = load_masker(config)
    token = os.environ.get("MIRROR_COLLECTOR_TOKEN", "").strip()
    run_collector(open_store(store), listen, masker, token, tls_cert, tls_key)
