"""JSON: a walk that skips equal subtrees. Numbers and types are exact; null, absent and empty differ."""

import json
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from neo import json_path
from neo.comparators.core.collector import Around, Notes, Place
from neo.comparators.core.limits import Budget
from neo.comparators.core.truncate import MORE, shown
from neo.comparators.json.lists import align_lists
from neo.comparators.json.parse import canonical, type_of, written
from neo.comparators.noise.rules import rule_for_name
from neo.difference import Kind
from neo.rules.compare import names

_ID_KEY = re.compile(
    r"-?\d+(?:\.\d+)*|(?=.*\d)[0-9a-fA-F-]{8,}|(?:https?:/)?/.+|(?!(?:sha|iso|rfc|ecma))(?:\D*\d){3}.*"
)
_MANY_KEYS = 5
_KEYS_AS_ONE = 3
_NEIGHBOURS = 4


class _Step(NamedTuple):
    base: Any
    new: Any
    place: Place
    depth: int = 0
    holders: tuple[Any, Any] = (None, None)
    at: tuple[Any, Any] = (None, None)
    """The key or position of each value in its holder."""

    def around(self) -> tuple[str, str]:
        if self.holders[0] is None:
            return _pretty(shown(self.base)), _pretty(shown(self.new))
        return _excerpt(self.holders[0], self.at[0]), _excerpt(self.holders[1], self.at[1])


def compare_json(base: Any, new: Any, notes: Notes, holder: Place | None = None) -> None:
    """`holder` is the place in a page or a form that holds this JSON."""
    root = Place(json_path.ROOT, json_path.ROOT)
    if holder is not None:
        root = Place(f"{holder.path} {root.path}", f"{holder.location or holder.path} {root.path}", holder.name)
    budget = Budget()
    pending = [_Step(base, new, root)]
    while pending:
        step = pending.pop()
        base_type, new_type = type_of(step.base), type_of(step.new)
        if base_type != new_type:
            notes.add("type_changed", step.place, step.base, step.new, (base_type, new_type), step.around)
        elif type(step.base) is dict and type(step.new) is dict:
            pending.extend(reversed(list(_members(step, notes, budget))))
        elif type(step.base) is list and type(step.new) is list:
            pending.extend(reversed(list(_items(step, notes, budget))))
        elif step.base is not step.new and step.base != step.new:
            notes.changed(step.place, step.base, step.new, step.around, base_type)


def _members(step: _Step, notes: Notes, budget: Budget) -> Iterator[_Step]:
    base, new, place = step.base, step.new, step.place
    if base.keys() != new.keys():
        if (envelope := _envelope(base, new)) is not None:
            _note_envelope("wrapped", step, envelope, notes)
            new = _opened(new, envelope)
        elif (envelope := _envelope(new, base)) is not None:
            _note_envelope("unwrapped", step, envelope, notes)
            base = _opened(base, envelope)
    differing, size = [], 0
    for key, value in base.items():
        other = new.get(key, value)
        if value is other:
            continue
        if type(value) is dict or type(value) is list:
            size += len(text := written(value))
            if text != written(other):
                differing.append(key)
        elif type(value) is not type(other) or value != other:
            differing.append(key)
    budget.spend(size, step.depth)
    is_map = _is_map(base, new)

    def below(key: str) -> Place:
        path = place.path + json_path.ANY_KEY if is_map or _is_id(key) else json_path.child(place.path, key)
        return Place(path, json_path.child(place.location, key), key)

    def around(key: str) -> Around:
        return lambda: (_excerpt(base, key, new), _excerpt(new, key, base))

    if base.keys() != new.keys():
        for note, own, other in ((notes.removed, base, new), (notes.added, new, base)):
            only_here = [key for key in own if key not in other]
            # Members that come or go together have one cause. One that is usually noise would be missed among them.
            together = sorted(key for key in only_here if not (is_map or _is_id(key) or rule_for_name(key)))
            if len(together) >= _KEYS_AS_ONE:
                union = Place(json_path.union(place.path, together), json_path.union(place.location, together))
                note(union, {key: own[key] for key in together}, around(together[0]), "members")
                only_here = sorted(set(only_here).difference(together))
            for key in only_here:
                note(below(key), own[key], around(key), type_of(own[key]))
    for key in differing:
        yield _Step(base[key], new[key], below(key), step.depth + 1, (base, new), (key, key))


def _items(step: _Step, notes: Notes, budget: Budget) -> Iterator[_Step]:
    base, new, place = step.base, step.new, step.place
    budget.spend_on_nodes(len(base) + len(new))
    base_keys, new_keys = list(map(canonical, base)), list(map(canonical, new))
    budget.spend(sum(map(len, base_keys)), step.depth)
    key = next((rule.key for rule in notes.rules.keys if names(rule.path, place.path, place.location)), ())
    unordered = notes.is_unordered(place)
    found = align_lists(base, new, base_keys, new_keys, key, unordered)
    path = place.path + json_path.ANY_ITEM

    def below(at: int) -> Place:
        return Place(path, f"{place.location}[{at}]", place.name)

    def around(i: int, j: int) -> tuple[str, str]:
        return _excerpt(base, i), _excerpt(new, j)

    if found.moved and not unordered:
        first = min(min(pair) for pair in found.moved)
        notes.add("reordered", place, base[first:], new[first:], ("array", "array"), partial(around, first, first))
    for i in found.removed:
        notes.removed(below(i), base[i], partial(around, i, i), type_of(base[i]))
    for j in found.added:
        notes.added(below(j), new[j], partial(around, j, j), type_of(new[j]))
    for i, j in found.pairs:
        yield _Step(base[i], new[j], below(i), step.depth + 1, (base, new), (i, j))


def _envelope(plain: dict[str, Any], wrapped: dict[str, Any]) -> str | None:
    """The new member that holds the members which are gone, as `data` does in `{"data": {"id": 7}}`."""
    gone = plain.keys() - wrapped.keys()
    for key, value in wrapped.items():
        if type(value) is dict and key not in plain:
            moved = len(gone & value.keys()) if len(gone) <= 2 * len(value) else 0
            if moved and 2 * moved >= max(len(gone), len(value)) and value.keys().isdisjoint(wrapped.keys() - {key}):
                return key
    return None


def _note_envelope(kind: Kind, step: _Step, key: str, notes: Notes) -> None:
    place = Place(json_path.child(step.place.path, key), json_path.child(step.place.location, key))
    notes.add(kind, place, step.base, step.new, ("object", "object"), step.around)


def _opened(wrapped: dict[str, Any], envelope: str) -> dict[str, Any]:
    return {key: value for key, value in wrapped.items() if key != envelope} | dict(wrapped[envelope])


def _is_id(key: str) -> bool:
    return "neo_" not in key and _ID_KEY.fullmatch(key[:100]) is not None


def _is_map(base: dict[str, Any], new: dict[str, Any]) -> bool:
    """Whether the keys are data, though they do not look it: many of them, all numbered or all with alike objects."""
    members = max(base, new, key=len)
    if len(members) < _MANY_KEYS:
        return False
    first = next(iter(members.values()))
    if type(first) is dict and first:
        return all(type(value) is dict and value.keys() == first.keys() for value in islice(members.values(), 50))
    return all(key[-1:].isdigit() for key in members) and len({key.rstrip("0123456789") for key in members}) == 1


def _excerpt(holder: Any, at: Any, other: Any = ()) -> str:
    """The value among its neighbours. Where it is absent, the neighbours that it has on the other side."""
    if isinstance(holder, list):
        start = max(0, min(at, len(holder)) - 1)
        items = [shown(item, 1200 if index == at else 300) for index, item in enumerate(holder[start : at + 2], start)]
        return _pretty([MORE] * (start > 0) + items + [MORE] * (at + 2 < len(holder)))
    keys = list(holder)
    middle = keys.index(at) if at in holder else min(list(other).index(at), len(keys))
    near = keys[max(0, middle - _NEIGHBOURS) : middle + _NEIGHBOURS + 1]
    members = {shown(key): shown(holder[key], 1200 if key == at else 120) for key in near}
    return _pretty(members | ({MORE: f"{len(keys) - len(near)} more"} if len(near) < len(keys) else {}))


def _pretty(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)
