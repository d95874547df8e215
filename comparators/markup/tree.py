"""The walk over two trees of elements, for HTML and XML. It skips every subtree whose markup is equal."""

import hashlib
from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import groupby

from neo.comparators.core.alignment import Alignment, align, differing_ranges
from neo.comparators.core.collector import Around, Notes, Place
from neo.comparators.core.limits import Budget
from neo.comparators.core.truncate import MORE, clipped
from neo.comparators.embedded import compare_embedded_json
from neo.comparators.markup.element import Element, Node, key_of, markup_of, meaning_of, signature_of
from neo.comparators.markup.excerpts import element_excerpts, sibling_excerpt, unless_long
from neo.comparators.markup.match_children import NODES, find_wrappers
from neo.comparators.noise.rules import rule_for_name
from neo.difference import Kind

ELEMENT = "element"
_NAMING_ATTRIBUTES = ("name", "property", "itemprop", "id", "class")
_VALUE_ATTRIBUTES = ("value", "content", "")
_FRAMES = frozenset({"body", "div", "main", "section", "form"})
_MAX_MOVED_SHOWN = 6


class TreeWalk:
    def __init__(self, notes: Notes) -> None:
        self.notes = notes
        self._budget = Budget()

    def run(self, base: Element, new: Element) -> None:
        pending = [(base, new, 0)]
        while pending:
            base, new, depth = pending.pop()
            self._budget.spend(0, depth)
            if base.tag != new.tag:
                types = (ELEMENT, ELEMENT)
                self.notes.add(
                    "changed", place_of(base, new), f"<{base.tag}>", f"<{new.tag}>", types, _around(base, new)
                )
            if base.attributes != new.attributes:
                self._attributes(base, new)
            pending.extend((*pair, depth + 1) for pair in reversed(list(self.content(base, new))))

    def content(self, base: Element, new: Element) -> Iterator[tuple[Element, Element]]:
        """Notes how the children differ, and yields those that are to be walked."""
        left, right = base.children, new.children
        frame = _frame(left, right)
        self._budget.spend(2 * sum(len(markup_of(node)) for at, node in enumerate(left) if at != frame))
        found = _in_place(left, right, frame)
        if found is None:
            self._budget.spend(0 if frame is None else 2 * len(markup_of(left[frame])))
            left, right = self._without_wrappers(base, new)
            found = align(left, right, list(map(key_of, left)), list(map(key_of, right)), NODES)
            if found.moved or (found.added and found.removed):
                found = self._align_by_meaning(left, right)
            self._note_structure(base, new, left, right, found)
        for i, j in found.pairs:
            one, other = left[i], right[j]
            if isinstance(one, str) or isinstance(other, str):
                around: Around = partial(_sibling_excerpts, base, new, left, right, i, j)
                around = unless_long(around, markup_of(one), markup_of(other))
                self.notes.changed(place_of(base, new), one, other, around)
            else:
                yield one, other

    def _align_by_meaning(self, left: list[Node], right: list[Node]) -> Alignment:
        """Equal siblings that are spelled in several ways look moved by their markup. This is slower, and sure."""
        meanings: dict[Hashable, Hashable] = {}
        for node in left + right:
            if key_of(node) not in meanings:
                meaning = meaning_of(node)
                self._budget.spend_on_nodes(len(meaning))
                meanings[key_of(node)] = hashlib.sha256(ascii(meaning).encode()).digest()
        base_keys, new_keys = ([meanings[key_of(node)] for node in nodes] for nodes in (left, right))
        return align(left, right, base_keys, new_keys, NODES)

    def _attributes(self, base: Element, new: Element) -> None:
        around = _around(base, new)
        come = sorted(new.attributes.keys() - base.attributes.keys())
        if len(come) > 1:
            values = " ".join(f'{name}="{new.attributes[name]}"' for name in come)
            self.notes.added(place_of(base, new, ",".join(come)), values, around)
        for name in sorted(base.attributes.keys() | (() if len(come) > 1 else come)):
            one, other = base.attributes.get(name), new.attributes.get(name)
            if one != other:
                place = place_of(base, new, name)
                if not (one and other and compare_embedded_json(one, other, place, self.notes)):
                    self.notes.text(place, one, other, unless_long(around, one or "", other or ""))

    def _without_wrappers(self, base: Element, new: Element) -> tuple[list[Node], list[Node]]:
        left, right = base.children, new.children
        base_range, new_range = differing_ranges(list(map(key_of, left)), list(map(key_of, right)))
        base_rest, new_rest = [left[i] for i in base_range], [right[j] for j in new_range]
        if wrappers := find_wrappers(new_rest, base_rest):
            return left, self._opened("wrapped", base, new, new, wrappers)
        if wrappers := find_wrappers(base_rest, new_rest):
            return self._opened("unwrapped", base, new, base, wrappers), right
        return left, right

    def _opened(
        self, kind: Kind, base: Element, new: Element, holder: Element, wrappers: dict[Element, list[Node]]
    ) -> list[Node]:
        for wrapper in wrappers:
            values = (MORE, wrapper.markup) if holder is new else (wrapper.markup, MORE)
            place = Place(base.selector_below(wrapper), wrapper.location())
            self.notes.add(kind, place, *values, (ELEMENT, ELEMENT), _around(base, new))
        return holder.tidied(
            inner
            for part in holder.parts
            for inner in ([part] if isinstance(part, str) else wrappers.get(part, [part]))
        )

    def _note_structure(
        self, base: Element, new: Element, left: list[Node], right: list[Node], found: Alignment
    ) -> None:
        around = partial(_sibling_excerpts, base, new, left, right)
        if found.moved and not self.notes.is_unordered(place := place_of(base, new)):
            first = min(min(pair) for pair in found.moved)
            values = ("\n".join(map(_summary, nodes[first : first + _MAX_MOVED_SHOWN])) for nodes in (left, right))
            base_order, new_order = values
            self.notes.add("reordered", place, base_order, new_order, (ELEMENT, ELEMENT), partial(around, first, first))
        for note, nodes, positions in (
            (self.notes.removed, left, found.removed),
            (self.notes.added, right, found.added),
        ):
            for run in _runs(positions):
                lead = next((node for at in run if not isinstance(node := nodes[at], str)), None)
                value = "\n".join(markup_of(nodes[at]) for at in run)
                if lead is None:
                    note(place_of(base, new), value, partial(around, run[0], run[0]))
                else:
                    place = Place(base.selector_below(lead), lead.location())
                    note(place, value, partial(around, run[0], run[0]), ELEMENT)


def place_of(base: Element, new: Element, attribute: str = "") -> Place:
    suffix = f"@{attribute}" if attribute else ""
    name = attribute
    if attribute in _VALUE_ATTRIBUTES:
        name = next(filter(None, map(base.attributes.get, _NAMING_ATTRIBUTES)), base.tag)
    if not attribute and not rule_for_name(name) and (label := base.label()).endswith((":", "ID", "id", "took", "in")):
        name = label
    return Place(base.selector(new) + suffix, base.location() + suffix, name)


def _frame(left: Sequence[Node], right: Sequence[Node]) -> int | None:
    """The only child that frames others. It holds most of the page, so entering it is cheaper than reading it."""
    frames = [at for at, node in enumerate(left) if not isinstance(node, str) and node.tag in _FRAMES]
    return frames[0] if len(frames) == 1 and len(left) == len(right) else None


def _in_place(left: Sequence[Node], right: Sequence[Node], frame: int | None) -> Alignment | None:
    """The usual case: the same children, and no two of those that differ could be taken for each other."""
    if len(left) != len(right):
        return None
    pairs, seen = [], set()
    for at, (one, other) in enumerate(zip(left, right, strict=True)):
        if at == frame or key_of(one) != key_of(other):
            signature = signature_of(one)
            if signature in seen or signature != signature_of(other):
                return None
            seen.add(signature)
            pairs.append((at, at))
    return Alignment(pairs)


def _runs(positions: list[int]) -> list[list[int]]:
    """Neighbours that came or went together are one block."""
    return [[at for _, at in run] for _, run in groupby(enumerate(positions), lambda item: item[1] - item[0])]


def _summary(node: Node) -> str:
    return clipped(node if isinstance(node, str) else " ".join(node.text.split()) or node.markup, 160)


def _around(base: Element, new: Element) -> Around:
    return partial(element_excerpts, base, new)


def _sibling_excerpts(
    base: Element, new: Element, left: list[Node], right: list[Node], i: int, j: int
) -> tuple[str, str]:
    if len(left) <= 1 and len(right) <= 1:
        return element_excerpts(base, new)
    return sibling_excerpt(base, left, i), sibling_excerpt(new, right, j)
