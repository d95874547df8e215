"""Tells the id of something that a visit made from the id of a record that existed before.

An id is new only if the visit has not seen it on that side, and one of these holds:

- A write answers with it: in `Location`, as the reply's own id, or as the id of an item that the new thing holds.
- The page that a write redirects to calls it an id, as in "Your order number is 5".
- An earlier write named its thing or the thing that holds it, as `/basket/add` and `action=place_order` do, and no
  higher number of that thing was seen before.
"""

import re
from collections.abc import Iterable
from typing import TypeVar

from neo.http.urls import split_url
from neo.record import Request
from neo.visits.messages import HEADER
from neo.visits.names import is_id_name, is_number, is_small, words_of
from neo.visits.pairs import Key, key_of
from neo.visits.scan import Value, owner_of
from neo.visits.writes import is_mutation, is_write

_ROW_OF_FORM = re.compile(r"[-.\[]\d+[-.\]]")
"""As in `form-0-id` and `lines[0][id]`."""
_LOCATIONS = (f"{HEADER}location", f"{HEADER}content-location")
_REDIRECTS = (302, 303)
_MAX_WRAPPERS = 2
_MAX_REMEMBERED = 512
_MAX_ID_CHARS = 64
_BYTES_PER_ENTRY = 200

K = TypeVar("K")
V = TypeVar("V")


class SeenIds:
    """The ids that one side has shown or been sent. Past the limit, the oldest are forgotten."""

    def __init__(self) -> None:
        self._ids: dict[Key, None] = {}
        self._highest: dict[tuple[str, bool], int] = {}
        """An order may have a small id and a long number, so each has its own entry."""

    def __len__(self) -> int:
        return len(self._ids) + len(self._highest)

    def add(self, values: Iterable[Value]) -> None:
        for value in values:
            if value.kind == "id" and len(value.text) <= _MAX_ID_CHARS:
                _remember(self._ids, key_of(value), None)
                if is_number(value.text):
                    series = value.thing, is_small(value.text)
                    _remember(self._highest, series, max(int(value.text), self._highest.get(series, 0)))

    def lacks(self, value: Value) -> bool:
        return len(value.text) <= _MAX_ID_CHARS and key_of(value) not in self._ids

    def is_below(self, value: Value) -> bool:
        return not is_number(value.text) or self._highest.get((value.thing, is_small(value.text)), -1) < int(value.text)


class NewIds:
    def __init__(self) -> None:
        self.seen = SeenIds(), SeenIds()
        self._written_things: dict[str, None] = {}
        self._creates = False
        self._has_created = False
        self._says_created = False
        self._own_depth = 0
        self._is_mutation = False
        self._is_redirected = False
        self._shows_result = False
        self._owner = ""

    @property
    def size(self) -> int:
        return _BYTES_PER_ENTRY * (sum(map(len, self.seen)) + len(self._written_things))

    def begin_step(self, request: Request, body: str, sent: list[Value], status: int, *, signs_in: bool) -> None:
        """`sent` are the values of the request. A reply that signs a visitor in shows who they already were."""
        path = split_url(request.url).path
        has_written = is_write(request.method, body) and status < 400
        self._says_created = status in (201, 202)
        self._creates = has_written and (self._says_created or (request.method == "POST" and not signs_in))
        self._is_mutation = is_mutation(body)
        self._shows_result = self._is_redirected and request.method == "GET"
        self._is_redirected = (self._creates or self._shows_result) and status in _REDIRECTS
        self._owner = owner_of(path)
        if self._creates:
            self._has_created = True
            names = [path, *(value.text for value in sent if value.name.lower() in ("action", "operationname"))]
            existing = {value.thing for value in sent if value.kind == "id"}
            for word in (word for name in names for word in words_of(name) if word not in existing):
                _remember(self._written_things, word, None)

    def note_reply(self, shown: list[Value]) -> None:
        """A reply with no id of its own may wrap the new thing, as in `{"user": {"id": 5}, "token": "..."}`."""
        ids = [value for value in shown if value.place.startswith("$") and value.kind == "id"]
        first = min((one for one in ids if _is_bare(one) or one.thing == self._owner), key=_depth, default=None)
        is_wrapped = first and (self._says_created or self._is_mutation or first.thing == self._owner)
        self._own_depth = min(_depth(first), _MAX_WRAPPERS) if first and is_wrapped else 0

    def is_field_of_new_thing(self, value: Value) -> bool:
        return self._creates and value.place.startswith("$") and bool(value.name) and _depth(value) <= self._own_depth

    def is_in_new_location(self, value: Value) -> bool:
        """Whether it is a parameter of the URL that a write leads to, as in `/view?key=...`."""
        return self._creates and bool(value.name) and value.place.startswith(_LOCATIONS)

    def may_be_new(self, reference: Value, target: Value) -> bool:
        return self._has_created and self.seen[0].lacks(reference) and self.seen[1].lacks(target)

    def is_new(self, reference: Value, target: Value) -> bool:
        if not self.may_be_new(reference, target):
            return False
        if self._creates and self._is_own(reference):
            return True
        is_written = (
            reference.thing.partition(" ")[0] in self._written_things
            or (self._shows_result and reference.place.startswith("text"))
            or (self._owner in self._written_things and _is_id_of_item(reference))
        )
        return is_written and self.seen[0].is_below(reference) and self.seen[1].is_below(target)

    def _is_own(self, value: Value) -> bool:
        if value.place.startswith(_LOCATIONS):
            return True
        if not (value.place.startswith("$") and is_id_name(value.name)):
            return False
        if _is_bare(value):
            return self.is_field_of_new_thing(value) or _is_id_of_item(value)
        # `customer_id` belongs to another thing, and `tracking_number` does not.
        return self.is_field_of_new_thing(value) and (value.thing == self._owner or words_of(value.name)[-1] != "id")


def _is_bare(value: Value) -> bool:
    return len(words_of(value.name)) == 1


def _depth(value: Value) -> int:
    return sum(name not in ("", "data") for name in value.place.split(".")[1:-1])


def _is_id_of_item(value: Value) -> bool:
    """Whether it is the bare id of an item in a named list, or of a row of a form."""
    if row := _ROW_OF_FORM.search(value.name):
        return len(words_of(value.name[row.end() :])) == 1
    steps = value.place.split(".")
    return _is_bare(value) and len(steps) > 3 and steps[-3].endswith("[]")


def _remember(entries: dict[K, V], key: K, value: V) -> None:
    entries.pop(key, None)
    entries[key] = value
    if len(entries) > _MAX_REMEMBERED:
        del entries[next(iter(entries))]
