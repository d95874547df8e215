"""`neo accept`."""

from datetime import date
from pathlib import Path

import click

from neo.cli.parameters import PATH, Parsed, config_option
from neo.errors import NeoError


def _expiry(text: str) -> date | None:
    from neo.rules.write_accept import parse_expiry

    return parse_expiry(text)


@click.command("accept")
@click.argument("delta", type=PATH)
@click.argument("fingerprints", metavar="[FINGERPRINT]...", nargs=-1)
@click.option("--all", "every_issue", is_flag=True, help="Accept every issue of the delta, once you have read them.")
@click.option("--reason", required=True, help="Why the difference is fine. Later reports show it.")
@click.option(
    "--expires",
    type=Parsed("when", _expiry),
    default="30d",
    show_default=True,
    help="The rule's last day: a duration, a date such as 2027-03-01, or never.",
)
@click.option("--all-routes", is_flag=True, help="Accept it on every route, not only on those where it was found.")
@config_option
def command(
    delta: Path,
    fingerprints: tuple[str, ...],
    every_issue: bool,
    reason: str,
    expires: date | None,
    all_routes: bool,
    config: Path | None,
) -> None:
    """Add a rule to neo.toml that accepts a finding.

    The file keeps its comments, and is made if there is none. Accepting a finding again renews its rule.

    \b
    Example:
      neo accept delta.json 5c1f09be77a2 --reason "Prices are in cents now"
    """
    from neo.delta import read_delta
    from neo.rules import DEFAULT_FILE, rules_file
    from neo.rules.write_accept import accept, caution

    if every_issue == bool(fingerprints):
        raise click.UsageError("give the fingerprints to accept, or --all")
    path = rules_file(config) or DEFAULT_FILE
    found = read_delta(delta)
    fingerprints = fingerprints or tuple(each.fingerprint for each in found.findings if each.status == "issue")
    if not fingerprints:
        raise NeoError(f"{delta} has no issue to accept")
    click.echo("\n".join(accept(found, fingerprints, reason, path, expires, all_routes)))
    named = {typed.strip().lower() for typed in fingerprints}
    for finding in found.findings:
        if finding.fingerprint in named and finding.status == "issue" and (warning := caution(finding)):
            click.echo(f"{finding.fingerprint}: {warning}", err=True)
    click.echo(f"Written to {path}. The next `neo compare` obeys it.", err=True)
