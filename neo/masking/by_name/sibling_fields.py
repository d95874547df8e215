"""What a field takes from those around it: a bare `name` is personal beside contact details."""

import re
from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from neo.masking.budget import metered
from neo.masking.hit import EXEMPT, Hit, Reason
from neo.masking.names.matching import Names, is_descriptive, weak_reason
from neo.masking.syntax import json_text, markup

Setting = Literal["object", "element", "tag", "query", "form"]
Spot = tuple[int, Setting]

_BOUNDS: dict[Setting, re.Pattern[bytes]] = {
    "tag": re.compile(rb"[<>;\xff]"),
    "query": re.compile(rb'["<>?\n\xff]'),
    "form": re.compile(rb"</?form|\xff", re.IGNORECASE),
}
_FORM_CONTROL_BEFORE = re.compile(rb"<(?:input|meta|select|textarea|button|form|a)\s[^<>]*\Z", re.IGNORECASE)


class Field(msgspec.Struct, gc=False):
    spot: Spot
    reason: Reason
    hits: list[Hit]


def below(outer: Reason, name: bytes, names: Names) -> Reason:
    """The reason for a value somewhere below a sensitive name."""
    if outer is EXEMPT:
        return outer
    if own := names.reason(name) or weak_reason(name):
        return own
    if outer.kind != "custom" and is_descriptive(name):
        outer = outer._replace(echoes=False)
    # What a session holds is not itself a fresh id, and a change in it must not pass for noise.
    return outer._replace(kind="secret") if outer.kind in ("session", "csrf") else outer


def beside(text: bytes, contacts: list[Spot], others: Iterable[Spot]) -> set[Spot]:
    """Those of the others that share an object, element, tag, query or form with a contact."""
    found: set[Spot] = set()
    candidates = list(others)
    for setting in {setting for _, setting in contacts}:
        weak = [position for position, own in candidates if own == setting]
        if setting == "tag":
            weak = [position for position in weak if not _names_a_control(text, position)]
        if weak:
            known = {position for position, own in contacts if own == setting}
            found.update((position, setting) for position in _in_groups_of(text, setting, known, weak))
    return found


def _names_a_control(text: bytes, position: int) -> bool:
    return text.startswith(b"name", position) and bool(
        _FORM_CONTROL_BEFORE.search(text, max(position - 300, 0), position)
    )


def _in_groups_of(text: bytes, setting: Setting, contacts: set[int], weak: list[int]) -> list[int]:
    """Walks outwards from the first contact, and only as far as a group with a contact reaches."""
    positions = sorted(contacts.union(weak))
    first, last = positions.index(min(contacts)), max(contacts)
    groups = {}
    personal = set()
    for position, around in _walk(text, setting, positions[first:]):
        groups[position] = around[-1]
        if position in contacts:
            personal.add(around[-1])
        if position >= last and len(around) < 8 and personal.isdisjoint(around):
            break
    outermost = min(personal)
    for position, around in _walk(text, setting, positions[first::-1]):
        if around[0] < outermost:
            break
        groups[position] = around[-1] if len(around) == 1 else outermost - 1
    return [position for position in weak if groups.get(position) in personal]


def _walk(text: bytes, setting: Setting, positions: list[int]) -> Iterator[tuple[int, list[int]]]:
    """The groups around each position. Those around the first are 0, -1 and so on outwards; others count from 1."""
    around = [0]
    entered = 0
    last = positions[0]
    for position in positions:
        if position >= last:
            steps = _crossings(text, setting, last, position)
        else:
            steps = [not enters for enters in reversed(_crossings(text, setting, position, last))]
        for enters in steps:
            if enters:
                entered += 1
                around.append(entered)
            elif len(around) > 1:
                around.pop()
            else:
                around[0] -= 1
        yield position, around
        last = position


def _crossings(text: bytes, setting: Setting, start: int, end: int) -> list[bool]:
    """True for each step into a group, and False for each step out of one."""
    if setting == "element":
        tags = metered(markup.TAG.finditer(text, start, end), 2)
        return [not tag["closing"] for tag in tags if tag["closing"] or markup.opens(tag)]
    if setting == "object":
        braces = json_text.braces(text, start, end)
        return [brace == ord("{") for brace in braces] if braces else []
    return [False, True] if _BOUNDS[setting].search(text, start, end) else []
