"""Writes `[[accept]]` rules into a rules file, and leaves the rest of the file unchanged."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

import tomlkit
from tomlkit.items import Array

from neo.rules import parse_rules
from neo.rules.judging import AcceptRule
from neo.rules.rules_text import actual_key, read_rules_text, write_rules_text
from neo.text.quantities import parse_duration

_ACCEPT_HEADER = re.compile(r"""^([ \t]*)\[\[?[ \t]*(["']?accept["']?)[ \t]*\]\]?""", re.IGNORECASE | re.MULTILINE)
_MAX_COMMENT_CHARS = 200


class NewRule(NamedTuple):
    fingerprint: str
    path: str
    """It becomes a comment, since a fingerprint tells a reviewer nothing."""
    routes: tuple[str, ...]
    edits: tuple[str, ...]
    """No routes means all routes, and no edits means any value."""
    reason: str
    expires: date | None


def parse_expiry(text: str) -> date | None:
    """Return a rule's last day, given a date or a duration from now. Return None for `never`."""
    normalized, now = text.strip().lower(), datetime.now(UTC)
    if normalized == "never":
        return None
    try:
        if re.fullmatch(r"\d{4}-\d\d-\d\d", normalized):
            last_day = date.fromisoformat(normalized)
        else:  # A bare number means days here, because nobody accepts a change for a few seconds.
            seconds = parse_duration(f"{normalized}d" if normalized.isdecimal() else normalized)
            last_day = (now + timedelta(seconds=seconds)).date()
    except ValueError:
        raise ValueError("give a duration such as 90d, a date such as 2027-03-01, or never") from None
    if last_day < now.date():
        raise ValueError("that date is in the past: give today or a later one")
    return last_day


def rule_text(rule: NewRule) -> str:
    comment = _printable(rule.path[:_MAX_COMMENT_CHARS])
    lines = ["[[accept]]", f"fingerprint = {_toml_string(rule.fingerprint)}  # {comment}"]
    if len(rule.routes) == 1:
        lines.append(f"route = {_toml_string(rule.routes[0])}")
    elif rule.routes:
        lines += ["route = [", *(f"  {_toml_string(route)}," for route in rule.routes), "]"]
    if rule.edits:
        lines += ["edits = [", *(f"  {_toml_sentence(edit)}," for edit in rule.edits), "]"]
    lines.append(f"reason = {_toml_string(rule.reason)}")
    if rule.expires:
        lines.append(f"expires = {rule.expires}")
    return "\n".join(lines) + "\n"


def write_rules(path: Path, rules: Sequence[NewRule], outdated: Collection[str]) -> list[str]:
    """Add or renew each rule, and return their text. On an error, nothing is written.

    Each rule must have its own fingerprint. Rules whose fingerprint is `outdated` are removed.
    """
    original, text = read_rules_text(path)
    existing = defaultdict(list)
    for position, old in enumerate(parse_rules(text, str(path)).accept):
        existing[old.bare_fingerprint].append((position, old))
    written, added, renewed = [], [], {}
    for rule in rules:
        for position, old in existing[rule.fingerprint]:
            if renewal := _renewed(old, rule):
                renewed[position] = rule_text(renewal)
                written.append(renewed[position])
                break
        else:
            added.append(rule_text(rule))
            written.append(added[-1])
    text = _append_rules(_renew_rules(text, renewed), added)
    present = parse_rules(text, f"{path} was not changed, because with the new rule it").accept
    text = _remove_rules(
        text, [at for at, rule in enumerate(present) if rule.bare_fingerprint in outdated and not rule.edits]
    )
    write_rules_text(path, text, original)
    return written


def _renewed(old: AcceptRule, new: NewRule) -> NewRule | None:
    """Return the rule to write in place of `old`, or None if that would lose some of its routes or edits."""
    has_all_routes = not new.routes or (bool(old.routes) and set(old.routes) <= set(new.routes))
    if old.path is not None or not has_all_routes:
        return None
    if not old.edits or not new.edits or set(old.edits) <= set(new.edits):
        return new
    is_seen_again = set(new.edits) <= set(old.edits) and set(old.routes) == set(new.routes)
    return new._replace(edits=old.edits) if is_seen_again else None


def _remove_rules(text: str, positions: list[int]) -> str:
    if not positions:
        return text
    document = tomlkit.parse(text)
    rules: Any = document[actual_key(document, "accept")]
    for position in reversed(positions):
        del rules[position]
    return document.as_string()


def _append_rules(text: str, added: Sequence[str]) -> str:
    if not added:
        return text
    document = tomlkit.parse(text)
    key = actual_key(document, "accept")
    if isinstance(rules := document.get(key), Array):
        for rule in added:
            inline = tomlkit.inline_table()
            inline.update(_rule_table(rule).unwrap())
            rules.append(inline)
        return document.as_string()
    if isinstance(rules, dict):  # The file has `[accept]`, which can hold only one rule.
        text = _ACCEPT_HEADER.sub(r"\1[[\2]]", text, count=1)
    while text and not text.endswith("\n\n"):
        text += "\n"
    return text + "\n".join(rule.replace("accept", key, 1) for rule in added)


def _renew_rules(text: str, by_position: Mapping[int, str]) -> str:
    if not by_position:
        return text
    document = tomlkit.parse(text)
    rules: Any = document[actual_key(document, "accept")]
    for position, rule in by_position.items():
        table = rules[position] if isinstance(rules, list) else rules
        values = _rule_table(rule)
        for name in ("route", "edits", "reason", "expires"):
            if name not in values:
                table.pop(actual_key(table, name), None)
            elif table.get(actual_key(table, name)) != values[name]:
                table[actual_key(table, name)] = values.item(name)
    return document.as_string()


def _rule_table(rule: str) -> Any:
    document: Any = tomlkit.parse(rule)
    return document["accept"][0]


def _toml_sentence(text: str) -> str:
    """An edit is full of double quotes, so it reads best between single ones."""
    return f"'{text}'" if text.isprintable() and "'" not in text else _toml_string(text)


def _toml_string(text: str) -> str:
    return '"' + _printable(text.replace("\\", "\\\\").replace('"', '\\"')) + '"'


def _printable(text: str) -> str:
    """Unlike tomlkit, also escape characters that a terminal or a browser would act on."""
    valid = text.encode(errors="replace").decode()
    return "".join(char if char.isprintable() else f"\\U{ord(char):08X}" for char in valid)
