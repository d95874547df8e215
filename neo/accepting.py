"""Accepting a finding: its `[[accept]]` rule, and adding that to a rules file."""

from datetime import UTC, date, datetime, timedelta

from neo.delta import Finding
from neo.rules.judging import AcceptRule

DEFAULT_DAYS = 30


def default_expiry() -> date:
    return datetime.now(UTC).date() + timedelta(days=DEFAULT_DAYS)


def rule_text(rule: AcceptRule) -> str:
    """The rule as TOML."""
    lines = ["[[accept]]", f"fingerprint = {_quoted(rule.fingerprint or '')}"]
    routes = [_quoted(route) for route in ([rule.route] if isinstance(rule.route, str) else rule.route or ())]
    if len(routes) == 1:
        lines.append(f"route = {routes[0]}")
    elif routes:
        lines += ["route = [", *(f"  {route}," for route in routes), "]"]
    lines.append(f"reason = {_quoted(rule.reason)}")
    if rule.expires:
        lines.append(f"expires = {rule.expires}")
    return "\n".join(lines) + "\n"


def rule_for(finding: Finding, reason: str, expires: date | None) -> AcceptRule:
    return AcceptRule(
        fingerprint=finding.fingerprint, route=tuple(finding.routes) or None, reason=reason, expires=expires
    )


def _quoted(text: str) -> str:
    """Unlike a TOML writer's, this also escapes what only a terminal or a page would act on."""
    valid = text.encode(errors="replace").decode().replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in valid) + '"'
