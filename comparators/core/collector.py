"""Collects the differences that comparators find.

Noise rules, tolerances and limits are all handled here, for every format.
"""

import copy
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from msgspec.structs import force_setattr, replace

from neo.comparators.core.echoes import ONE_SIDED_ECHO, may_be_one_sided_echo
from neo.comparators.core.fit_rows import fit_rows
from neo.comparators.core.hiding import Hider
from neo.comparators.core.limits import MAX_CHANGES, MAX_PATHS, MAX_SPLIT_CHARS, DeepDiffBudget
from neo.comparators.core.named_place import NamedPlace, safe_text
from neo.comparators.core.pieces import split_into_pieces
from neo.comparators.noise.rules import NoiseRules
from neo.comparators.noise.tolerance import is_within
from neo.difference import ABSENT, Difference, Kind, Part, Piece
from neo.excerpt import Excerpt, Row
from neo.mask_token import TOKEN
from neo.place import Place
from neo.rules.compare import CompareRules, rule_applies
from neo.text.memo import memoised

EMPTY = "empty"
MakeExcerpts = Callable[[], list[Row] | tuple[str, str]]
"""Makes the rows around a difference, or two texts to be aligned line by line. It is called only for examples."""
Collected = tuple[Difference, MakeExcerpts]


class TextPair(NamedTuple):
    """Two unequal texts at one place, which may hold a nested format."""

    base: str
    new: str
    place: NamedPlace
    excerpts: MakeExcerpts


OpenNested = Callable[[TextPair, "DifferenceCollector"], bool]
"""Compares two texts by the format that is nested in both. If there is none, it reports nothing and returns False."""

_WORD_WITH_DIGIT = re.compile(r"\b(?=[^\W\d]{0,64}\d)\w+(?:[.,-]\d\w*)*")


class PairBlindSpot(NamedTuple):
    """Something in a pair that could not be compared, or not in full."""

    kind: Literal["fallback", "withheld", "masking", "limit", "skipped", "mapped"]
    cause: str
    path: str = ""


class DifferenceCollector:
    """Collects the differences of one part of one pair. They hold whole, unhidden values until `finish`."""

    def __init__(
        self, part: Part, rules: CompareRules, noise: NoiseRules, open_nested: OpenNested,
        response_texts: Callable[[], tuple[str, str]] | None = None, *, makes_excerpts: bool,
    ) -> None:  # fmt: skip
        """A collector for requests gets `response_texts`, because a response decides what is masked in its request."""
        self.part: Part = part
        self.rules = rules
        self.makes_excerpts = makes_excerpts
        """Excerpts show what is equal too, so then all of it must be parsed."""
        self.comparator = ""
        self.blind_spots: list[PairBlindSpot] = []
        self.uncompared: str | None = None
        self.deepdiff_budget = DeepDiffBudget()
        self.open_formats = 0
        """How many nested formats are open around the place that is being compared."""
        self.nested_documents: list[object] = []
        """Keeps parsed markup alive, because labels and excerpts are made later."""
        self._outer: NamedPlace | None = None
        self._root: DifferenceCollector | None = None
        self._noise = noise
        self._response_texts = response_texts
        self._open_nested = open_nested
        self._collected: list[Collected] = []
        self._text_places: dict[int, NamedPlace] = {}
        self._hider = Hider()

    def __len__(self) -> int:
        return len(self._collected)

    def rewrite_since(self, length: int, rewrite: Callable[[list[Collected]], list[Collected]]) -> None:
        self._collected[length:] = rewrite(self._collected[length:])

    def since(self, length: int) -> list[Difference]:
        return [difference for difference, _ in self._collected[length:]]

    def inside(self, outer: NamedPlace) -> "DifferenceCollector":
        """Return a view of this collector for a nested format. Its places begin in the value at `outer`."""
        view = copy.copy(self)
        view._outer, view._root = self.whole_place(outer), self if self._root is None else self._root
        return view

    def whole_place(self, place: NamedPlace) -> NamedPlace:
        return self._outer.join(place) if self._outer else place

    def open_nested(self, texts: TextPair) -> bool:
        """Compare two texts by the format that is nested in both. If there is none, report nothing and return False."""
        start = len(self)
        if not self._open_nested(texts, self):
            return False
        inner, alias = self.since(start), self.make_alias("changed", texts.place, ("string", "string"))
        self.set_alias((one for one in inner if one.fingerprint("") != alias.fingerprint("")), alias)
        self._hider.note_opened(alias, texts.base, texts.new, inner)
        return True

    def make_alias(self, kind: Kind, place: Place, types: tuple[str, str]) -> Difference:
        steps = (place.alias_steps if isinstance(place, NamedPlace) else ()) or place.steps
        place = Place(steps)
        return Difference(
            comparator=self.comparator, kind=kind, path=place.path, place=place, base_type=types[0], new_type=types[1]
        )

    @staticmethod
    def set_alias(differences: Iterable[Difference], alias: Difference) -> None:
        for difference in differences:
            force_setattr(difference, "alias", alias)

    def add(
        self, kind: Kind, place: NamedPlace, base: Any, new: Any, types: tuple[str, str], excerpts: MakeExcerpts,
        noise: str | None = None, *, shaped: bool = False, size: int = 1,
    ) -> None:  # fmt: skip
        place = self.whole_place(place)
        difference = Difference(
            comparator=self.comparator, kind=kind, path=place.path, place=place, base=base, new=new,
            base_type=types[0], new_type=types[1], noise=noise, shaped=shaped, size=size,
            alias=self.make_alias(kind, place, types) if place.alias_steps else None,
        )  # fmt: skip
        self._collected.append((difference, excerpts))
        self._hider.note(difference, place.name)

    def added(
        self, place: NamedPlace, value: Any, excerpts: MakeExcerpts, value_type: str = "string", size: int = 1
    ) -> None:
        self.add("added", place, None, value, (ABSENT, value_type), excerpts, size=size)

    def removed(
        self, place: NamedPlace, value: Any, excerpts: MakeExcerpts, value_type: str = "string", size: int = 1
    ) -> None:
        self.add("removed", place, value, None, (value_type, ABSENT), excerpts, size=size)

    def compare_strings(
        self, place: NamedPlace, base: str | None, new: str | None, excerpts: MakeExcerpts, noise: str | None = None
    ) -> None:
        """Compare two strings, either of which may be absent or empty."""
        if base == new:
            return
        if base is None:
            self.added(place, new, excerpts)
        elif new is None:
            self.removed(place, base, excerpts)
        elif not base or not new:
            self.add("changed", place, base, new, ("string" if base else EMPTY, "string" if new else EMPTY), excerpts)
        else:
            self.changed(place, base, new, excerpts, noise=noise)

    def changed(
        self, place: NamedPlace, base: Any, new: Any, excerpts: MakeExcerpts, value_type: str = "string",
        noise: str | None = None, *, may_open: bool = True,
    ) -> None:  # fmt: skip
        """Report two unequal values of the same type, and check whether the change is noise."""
        base_text, new_text = str(base), str(new)
        if may_open and value_type == "string" and self.open_nested(TextPair(base_text, new_text, place, excerpts)):
            return
        if self._root is not None:
            self._root.changed(self.whole_place(place), base, new, excerpts, value_type, noise, may_open=False)
            return
        if "neo_" in base_text or "neo_" in new_text:
            if _without_kinds(base_text) == _without_kinds(new_text):
                return
            if self._response_texts and may_be_one_sided_echo((base_text, new_text), self._response_texts()):
                self._leave_uncompared(place, base, new)
                return
        is_text = noise is None and value_type == "string" and isinstance(base, str) and isinstance(new, str)
        noise = (
            noise
            or self._noise.reason(place.name, base_text, new_text)
            or self._tolerance_reason(place, base_text, new_text)
        )
        shaped = noise is not None or value_type != "string" or _shape(base_text) == _shape(new_text)
        self.add("changed", place, base, new, (value_type, value_type), excerpts, noise, shaped=shaped)
        if is_text and (noise is None or " " in base_text):
            self._text_places[id(self._collected[-1][0])] = place

    def known_reason(self, base: str, new: str) -> str | None:
        """Return why a change is noise whatever its name is, as when each side names its own host."""
        return self._noise.reason("", base, new)

    def is_unordered(self, place: NamedPlace) -> bool:
        return any(rule_applies(path, self.whole_place(place)) for path in self.rules.unordered)

    def list_key(self, place: NamedPlace) -> tuple[str, ...]:
        return next((rule.key for rule in self.rules.keys if rule_applies(rule.path, self.whole_place(place))), ())

    def finish(self, all_texts: Callable[[], tuple[str, str]]) -> Iterator[Collected]:
        """Yield the differences as they may be shown. The texts are everything that each side of this part holds."""
        self._hider.learn(all_texts)
        paths: set[tuple[object, ...]] = set()
        changes_left = MAX_CHANGES
        # Noise comes last in the budget, so that it cannot push out a change.
        finished: dict[int, Difference] = {}
        for index, (found, _) in sorted(enumerate(self._collected), key=lambda item: bool(item[1][0].noise)):
            paths.add((found.comparator, found.kind, found.path, found.base_type, found.new_type))
            if len(paths) > MAX_PATHS or changes_left <= 0:
                changes_left -= not found.noise
                break
            difference = self._hider.replacement(found) or self._with_pieces(found, changes_left)
            changes_left -= len(difference.pieces) or 1
            finished[index] = self._hider.safe_difference(self._with_part(difference))
        if len(paths) > MAX_PATHS:
            cause = f"only the first {MAX_PATHS} paths that differ in a pair are reported"
            self.blind_spots.append(PairBlindSpot("limit", cause))
        elif changes_left < 0:
            cause = f"only the first {MAX_CHANGES:,} changes in a pair are judged"
            self.blind_spots.append(PairBlindSpot("limit", cause))
        return ((finished[index], self._collected[index][1]) for index in sorted(finished))

    def safe_excerpt(self, difference: Difference, excerpts: MakeExcerpts) -> Excerpt:
        return Excerpt.of([self._hider.safe_row(row) for row in fit_rows(excerpts(), difference)])

    def _leave_uncompared(self, place: NamedPlace, base: Any, new: Any) -> None:
        self.uncompared = ONE_SIDED_ECHO
        self.blind_spots.append(PairBlindSpot("masking", ONE_SIDED_ECHO, safe_text(place.path)))
        self._hider.note_in_place(self.make_alias("changed", place, ("string", "string")), base, new)

    def _with_part(self, found: Difference) -> Difference:
        if self.part == "response":
            return found
        return replace(found, comparator="request", part=self.part, alias=found.alias and self._with_part(found.alias))

    def _with_pieces(self, found: Difference, limit: int) -> Difference:
        """Judge a text piece by piece. It gets one piece more than `limit` if some are left out."""
        if (place := self._text_places.get(id(found))) is None:
            return found
        if max(len(found.base), len(found.new)) > MAX_SPLIT_CHARS:
            if not found.noise:
                cause = f"a text of over {MAX_SPLIT_CHARS:,} characters is not judged word by word"
                self.blind_spots.append(PairBlindSpot("limit", cause))
            return found
        pieces = []
        for piece in _changed_pieces(found.base, found.new)[: limit + 1]:
            noise = (
                self._noise.reason_for_piece(place.name, found.base, piece)
                or self._tolerance_reason(place, piece.base, piece.new)
                or found.noise
            )
            pieces.append(replace(piece, noise=noise, shaped=True) if noise else piece)
        if 0 < len(pieces) <= limit and all(piece.noise for piece in pieces):
            found = replace(found, noise=found.noise or pieces[0].noise, shaped=True)
        return replace(found, pieces=tuple(pieces))

    def _tolerance_reason(self, place: Place, base: str, new: str) -> str | None:
        for rule in self.rules.tolerances:
            if rule_applies(rule.path, place) and is_within(rule, base, new):
                return f"within the tolerance for {rule.path}"
        return None


@memoised
def _changed_pieces(base: str, new: str) -> tuple[Piece, ...]:
    changed = (one for one in split_into_pieces(base, new) if _without_kinds(one.base) != _without_kinds(one.new))
    return tuple(islice(changed, MAX_CHANGES + 1))


def _without_kinds(text: str) -> str:
    """Remove the kind from each token. Two rules can give one value two kinds, but its type and digest are equal."""
    return TOKEN.sub(lambda token: token[0][token.start("type") - token.start() :], text) if "neo_" in text else text


def _shape(text: str) -> str:
    return _WORD_WITH_DIGIT.sub("0", text)
