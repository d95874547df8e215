"""Opens server-sent events as the list of events that a client receives. Comments reach no client."""

import re
from typing import Any

from neo.comparators.core.collector import DifferenceCollector, TextPair
from neo.comparators.core.named_place import NamedPlace
from neo.comparators.json.parse import read_json_start
from neo.comparators.json.walk import compare_json
from neo.place import Step

_FIELDS = ("data", "event", "id", "retry")
_START = re.compile(rf"\s*+(?:{'|'.join(_FIELDS)})?:")
_LINE_END = re.compile(r"\r\n?|\n")


def looks_like_events(text: str, _: NamedPlace) -> bool:
    return _START.match(text) is not None and "data:" in text and ("\n\n" in text or "\r\n\r\n" in text)


def compare_events(texts: TextPair, collector: DifferenceCollector) -> bool:
    base, new = _read_events(texts.base), _read_events(texts.new)
    if base is None or new is None:
        return False
    compare_json(base, new, collector, texts.place.child(Step("events"), name=""))
    return True


def _read_events(text: str) -> list[dict[str, Any]] | None:
    """Return None if a line is no field of an event."""
    events: list[dict[str, Any]] = []
    fields: dict[str, list[str]] = {}
    lines = _LINE_END.split(text)
    for line in lines if lines[-1] else lines[:-1]:
        name, _, value = line.partition(":")
        if name in _FIELDS:
            fields.setdefault(name, []).append(value.removeprefix(" "))
        elif name:
            return None
        elif fields and not line:
            events.append(_event(fields))
            fields = {}
    # A client drops an event that no empty line ends.
    return [*events, _event(fields) | {"unfinished": True}] if fields else events


def _event(fields: dict[str, list[str]]) -> dict[str, Any]:
    event: dict[str, Any] = {name: "\n".join(values) for name, values in fields.items()}
    data = event.get("data", "")
    if data.startswith(("{", "[")) and (parsed := read_json_start(data)) and parsed[1] == len(data):
        event["data"] = parsed[0]
    return event
