"""Writes a finding's `[[accept]]` rule into a rules file, and leaves the rest of the file unchanged."""

import difflib
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Array

from neo.delta import Delta, Finding
from neo.errors import NeoError
from neo.files import MEGABYTE, decode_text, read_bytes, write_atomically
from neo.rules import parse_rules
from neo.rules.judging import OTHER_ROUTE, AcceptRule
from neo.text.quantities import parse_duration

_ACCEPT_HEADER = re.compile(r"""^([ \t]*)\[\[?[ \t]*(["']?accept["']?)[ \t]*\]\]?""", re.IGNORECASE | re.MULTILINE)


def parse_expiry(text: str) -> date | None:
    """Return a rule's last day, given a date or a duration from now. Return None for `never`."""
    normalized, now = text.strip().lower(), datetime.now(UTC)
    if normalized == "never":
        return None
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", normalized):
            last_day = date.fromisoformat(normalized)
        else:  # A bare number means days here, because nobody accepts a change for a few seconds.
            last_day = (now + timedelta(seconds=parse_duration(normalized + "d" * normalized.isdecimal()))).date()
    except ValueError:
        raise ValueError("give a duration such as 90d, a date such as 2027-03-01, or never") from None
    if last_day < now.date():
        raise ValueError("that date is in the past: give today or a later one")
    return last_day


def rule_text(fingerprint: str, routes: Sequence[str], reason: str, expires: date | None) -> str:
    lines = ["[[accept]]", f"fingerprint = {_toml_string(fingerprint)}"]
    if len(routes) == 1:
        lines.append(f"route = {_toml_string(routes[0])}")
    elif routes:
        lines += ["route = [", *(f"  {_toml_string(route)}," for route in routes), "]"]
    lines.append(f"reason = {_toml_string(reason)}")
    if expires:
        lines.append(f"expires = {expires}")
    return "\n".join(lines) + "\n"


def broad_rule_warning(finding: Finding) -> str | None:
    """Return a warning if a rule for this finding would accept more than its examples show."""
    if finding.new_type == "markup":
        return (
            "This rule also accepts later changes of this kind, on any page that has many of them. "
            "Remove it once N+1 ships."
        )
    if OTHER_ROUTE in finding.routes:
        return f"This rule applies to every route, because it names {OTHER_ROUTE}."
    return None


def accept_findings(
    delta: Delta, fingerprints: Sequence[str], reason: str, path: Path, expires: date | None, all_routes: bool = False
) -> list[str]:
    """Add or renew a rule for each finding, and return the rules' text. On an error, nothing is written."""
    if not reason.strip():
        raise NeoError("the reason is empty: say why this difference is fine")
    original = read_bytes(path, 4 * MEGABYTE) if path.exists() else b""
    text = decode_text(original)
    rules = []
    for fingerprint in dict.fromkeys(given.strip().lower() for given in fingerprints):
        findings = _findings_to_accept(delta, fingerprint)
        routes = [] if all_routes else list(dict.fromkeys(route for each in findings for route in each.routes))
        rules.append(rule_text(fingerprint, routes, reason.strip(), expires))
        replaceable = [_is_replaceable(rule, fingerprint, routes) for rule in parse_rules(text, str(path)).accept]
        text = (
            _renew_rule(text, replaceable.index(True), rules[-1]) if any(replaceable) else _append_rule(text, rules[-1])
        )
    parse_rules(text, f"{path} was not changed, because with the new rule it")
    line_end = "\r\n" if b"\r" in original else "\n"
    write_atomically(
        path, text.replace("\n", line_end).encode("utf-8-sig" if original.startswith(b"\xef\xbb\xbf") else "utf-8")
    )
    return rules


def _is_replaceable(rule: AcceptRule, fingerprint: str, routes: list[str]) -> bool:
    """Whether a new rule for this fingerprint and these routes can replace `rule`. No routes means all routes."""
    is_narrower = not routes or (bool(rule.routes) and set(rule.routes) <= set(routes))
    return rule.fingerprint == fingerprint and rule.path is None and is_narrower


def _findings_to_accept(delta: Delta, fingerprint: str) -> list[Finding]:
    """Return the issues with this fingerprint, or its other findings if it has no issue.

    One fingerprint can be an issue on some routes, and accepted or noise on others.
    """
    found = [finding for finding in delta.findings if finding.fingerprint == fingerprint]
    if not found:
        close = difflib.get_close_matches(fingerprint[:64], [finding.fingerprint for finding in delta.findings], n=1)
        hint = f"did you mean {close[0]}?" if close else "copy one from its report"
        raise NeoError(f'the delta has no finding with the fingerprint "{fingerprint}": {hint}')
    return [finding for finding in found if finding.status == "issue"] or found


def _append_rule(text: str, rule: str) -> str:
    document = tomlkit.parse(text)
    key = _actual_key(document, "accept")
    if isinstance(rules := document.get(key), Array):
        inline = tomlkit.inline_table()
        inline.update(_rule_values(rule))
        rules.append(inline)
        return document.as_string()
    if isinstance(rules, dict):  # The file has `[accept]`, which can hold only one rule.
        text = _ACCEPT_HEADER.sub(r"\1[[\2]]", text, count=1)
    gap = "\n" * (2 - len(text) + len(text.rstrip("\n"))) if text else ""
    return text + gap + rule.replace("accept", key, 1)


def _renew_rule(text: str, position: int, rule: str) -> str:
    document = tomlkit.parse(text)
    rules: Any = document[_actual_key(document, "accept")]
    table = rules[position] if isinstance(rules, list) else rules
    values = _rule_values(rule)
    for name in ("route", "reason", "expires"):
        if name not in values:
            table.pop(_actual_key(table, name), None)
        elif table.get(_actual_key(table, name)) != values[name]:
            table[_actual_key(table, name)] = values[name]
    return document.as_string()


def _rule_values(rule: str) -> dict[str, Any]:
    values: dict[str, Any] = tomlkit.parse(rule).unwrap()["accept"][0]
    return values


def _actual_key(table: dict[str, Any], name: str) -> str:
    """Return the key in the letter case that this file uses."""
    return next((key for key in table if key.lower() == name), name)


def _toml_string(text: str) -> str:
    """Quote a TOML string. Unlike tomlkit, also escape characters that a terminal or a browser would act on."""
    valid = text.encode(errors="replace").decode().replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in valid) + '"'
