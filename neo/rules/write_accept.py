"""Accepting a finding: its `[[accept]]` rule, and adding that to a rules file with all else left as it is."""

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
from neo.files import MEGABYTE, read_bytes, saved_text, write_whole
from neo.rules import parse_rules
from neo.rules.judging import OTHER_ROUTE, AcceptRule
from neo.text.quantities import parse_duration

_HEADER = re.compile(r"""^([ \t]*)\[\[?[ \t]*(["']?accept["']?)[ \t]*\]\]?""", re.IGNORECASE | re.MULTILINE)


def parse_expiry(text: str) -> date | None:
    """A rule's last day, from a date, a duration from now, or `never`."""
    spelled, now = text.strip().lower(), datetime.now(UTC)
    if spelled == "never":
        return None
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", spelled):
            last_day = date.fromisoformat(spelled)
        else:  # A bare number is days here: nobody accepts a change for some seconds.
            last_day = (now + timedelta(seconds=parse_duration(spelled + "d" * spelled.isdecimal()))).date()
    except ValueError:
        raise ValueError("give a duration such as 90d, a date such as 2027-03-01, or never") from None
    if last_day < now.date():
        raise ValueError("that day is past: give today or a later one")
    return last_day


def rule_text(fingerprint: str, routes: Sequence[str], reason: str, expires: date | None) -> str:
    lines = ["[[accept]]", f"fingerprint = {_quoted(fingerprint)}"]
    if len(routes) == 1:
        lines.append(f"route = {_quoted(routes[0])}")
    elif routes:
        lines += ["route = [", *(f"  {_quoted(route)}," for route in routes), "]"]
    lines.append(f"reason = {_quoted(reason)}")
    if expires:
        lines.append(f"expires = {expires}")
    return "\n".join(lines) + "\n"


def caution(finding: Finding) -> str | None:
    """What a rule for this finding would accept beyond what its examples show."""
    if finding.new_type == "markup":
        return "This rule also accepts later changes of this kind, on any page that has many. Remove it once N+1 ships."
    if OTHER_ROUTE in finding.routes:
        return f"This rule holds on every route, since it names {OTHER_ROUTE}."
    return None


def accept(
    delta: Delta, fingerprints: Sequence[str], reason: str, path: Path, expires: date | None, all_routes: bool = False
) -> list[str]:
    """Add a rule for each finding, or renew the one that it has, and return the rules. All or none are written."""
    if not reason.strip():
        raise NeoError("the reason is empty: say why this difference is fine")
    saved = read_bytes(path, 4 * MEGABYTE) if path.exists() else b""
    text = saved_text(saved)
    rules = []
    for fingerprint in dict.fromkeys(typed.strip().lower() for typed in fingerprints):
        findings = _findings(delta, fingerprint)
        routes = [] if all_routes else list(dict.fromkeys(route for each in findings for route in each.routes))
        rules.append(rule_text(fingerprint, routes, reason.strip(), expires))
        known = [_is_within(rule, fingerprint, routes) for rule in parse_rules(text, str(path)).accept]
        text = _renewed(text, known.index(True), rules[-1]) if any(known) else _added(text, rules[-1])
    parse_rules(text, f"{path} is left as it was, since with the new rule it")
    line_end = "\r\n" if b"\r" in saved else "\n"
    write_whole(
        path, text.replace("\n", line_end).encode("utf-8-sig" if saved.startswith(b"\xef\xbb\xbf") else "utf-8")
    )
    return rules


def _is_within(rule: AcceptRule, fingerprint: str, routes: list[str]) -> bool:
    """Whether a rule for this fingerprint and these routes, or for all if there are none, can take its place."""
    is_narrower = not routes or (bool(rule.routes) and set(rule.routes) <= set(routes))
    return rule.fingerprint == fingerprint and rule.path is None and is_narrower


def _findings(delta: Delta, fingerprint: str) -> list[Finding]:
    """One fingerprint can be an issue on some routes and already accepted, or noise, on others."""
    found = [finding for finding in delta.findings if finding.fingerprint == fingerprint]
    if not found:
        close = difflib.get_close_matches(fingerprint[:64], [finding.fingerprint for finding in delta.findings], n=1)
        hint = f"did you mean {close[0]}?" if close else "copy one from its report"
        raise NeoError(f'the delta has no finding with the fingerprint "{fingerprint}": {hint}')
    return [finding for finding in found if finding.status == "issue"] or found


def _added(text: str, rule: str) -> str:
    document = tomlkit.parse(text)
    key = _key(document, "accept")
    if isinstance(listed := document.get(key), Array):
        inline = tomlkit.inline_table()
        inline.update(_values(rule))
        listed.append(inline)
        return document.as_string()
    if isinstance(listed, dict):  # Written as `[accept]`, which leaves no room for a second rule.
        text = _HEADER.sub(r"\1[[\2]]", text, count=1)
    gap = "\n" * (2 - len(text) + len(text.rstrip("\n"))) if text else ""
    return text + gap + rule.replace("accept", key, 1)


def _renewed(text: str, position: int, rule: str) -> str:
    document = tomlkit.parse(text)
    listed: Any = document[_key(document, "accept")]
    table = listed[position] if isinstance(listed, list) else listed
    values = _values(rule)
    for name in ("route", "reason", "expires"):
        if name not in values:
            table.pop(_key(table, name), None)
        elif table.get(_key(table, name)) != values[name]:
            table[_key(table, name)] = values[name]
    return document.as_string()


def _values(rule: str) -> dict[str, Any]:
    values: dict[str, Any] = tomlkit.parse(rule).unwrap()["accept"][0]
    return values


def _key(table: dict[str, Any], name: str) -> str:
    """The key as this file spells it."""
    return next((key for key in table if key.lower() == name), name)


def _quoted(text: str) -> str:
    """Unlike a TOML writer's, this also escapes what only a terminal or a page would act on."""
    valid = text.encode(errors="replace").decode().replace("\\", "\\\\").replace('"', '\\"')
    return '"' + "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in valid) + '"'
