"""What a field takes from those around it: a bare `name` is personal beside contact details."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from neo.masking import json_text, markup
from neo.masking.hit import EXEMPT, Hit, Reason
from neo.masking.names import Names, weak_reason

Setting = Literal["object", "element", "tag", "query", "form"]

_BOUNDS: dict[Setting, re.Pattern[bytes]] = {
    "tag": re.compile(rb"[<>;\xff]"),
    "query": re.compile(rb'["<>?\n\xff]'),
    "form": re.compile(rb"</?form|\xff", re.IGNORECASE),
}
_FORM_CONTROL_BEFORE = re.compile(rb"<(?:input|meta|select|textarea|button|form|a)\s[^<>]*\Z", re.IGNORECASE)


class Field(NamedTuple):
    position: int
    setting: Setting
    reason: Reason
    hits: list[Hit]


def below(outer: Reason, name: bytes, names: Names) -> Reason:
    """The reason for a value somewhere below a sensitive name."""
    if outer is EXEMPT:
        return outer
    if own := names.reason(name) or weak_reason(name[-64:]):
        return own
    # What a session holds is not itself a fresh id, and a change in it must not pass for noise.
    return outer._replace(kind="secret") if outer.kind in ("session", "csrf") else outer


def beside_contact_details(text: bytes, weak: list[Field], contacts: list[Field]) -> Iterator[Field]:
    for setting in {field.setting for field in weak} & {field.setting for field in contacts}:
        positions = sorted({field.position for field in weak + contacts if field.setting == setting})
        groups = _groups(text, setting, positions)
        personal = {groups[field.position] for field in contacts if field.setting == setting}
        for field in weak:
            if field.setting == setting and groups[field.position] in personal and not _names_a_control(text, field):
                yield field


def _names_a_control(text: bytes, field: Field) -> bool:
    return (
        field.setting == "tag"
        and text.startswith(b"name", field.position)
        and _FORM_CONTROL_BEFORE.search(text, max(field.position - 300, 0), field.position) is not None
    )


def _groups(text: bytes, setting: Setting, positions: list[int]) -> dict[int, int]:
    """A number for each position, the same for those in one object, element, tag, query or form."""
    groups = {}
    around = [0]
    count = 0
    last = positions[0]
    for position in positions:
        for opens in _crossings(text, setting, last, position):
            count += 1
            if opens:
                around.append(count)
            else:
                around.pop()
                around = around or [count]
        groups[position] = around[-1]
        last = position
    return groups


def _crossings(text: bytes, setting: Setting, start: int, end: int) -> list[bool]:
    """True for each step into a group, and False for each step out of one."""
    if setting == "element":
        tags = markup.TAG.finditer(text, start, end)
        return [not tag["closing"] for tag in tags if tag["closing"] or markup.opens(tag)]
    if setting == "object":
        return [brace == ord("{") for brace in json_text.braces(text, start, end)]
    return [False] if _BOUNDS[setting].search(text, start, end) else []
