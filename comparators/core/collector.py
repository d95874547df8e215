"""Where comparators write what they find. Noise, tolerances, limits and escaped values are handled here, once."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from neo.comparators.core.limits import MAX_PATHS, MAX_PER_PATH
from neo.comparators.core.truncate import truncate, truncate_pair
from neo.comparators.core.unmasked_values import HiddenWords, stand_in, token_kinds, words_in
from neo.comparators.noise.rules import NoiseRules
from neo.comparators.noise.tolerance import is_within
from neo.difference import ABSENT, Difference, Kind, Part
from neo.mask_token import TOKEN, with_kinds
from neo.rules.compare import CompareRules, names

EMPTY = "empty"
MakeExcerpts = Callable[[], tuple[str, str]]
"""Makes the excerpts around a difference. Called only for the few that become examples."""

_WORD_WITH_DIGIT = re.compile(r"\b(?=[^\W\d]{0,64}\d)\w+(?:[.,-]\d\w*)*")
_MAX_PATH_CHARS = 400


class Gap(NamedTuple):
    """Something in a pair that could not be compared, or not in full."""

    kind: Literal["fallback", "withheld", "masking", "limit"]
    cause: str
    path: str = ""


class Place(NamedTuple):
    path: str
    location: str = ""
    name: str = ""
    """What the value is called, for the noise rules."""


@dataclass(slots=True)
class Note:
    comparator: str
    kind: Kind
    place: Place
    base: Any
    new: Any
    types: tuple[str, str]
    excerpts: MakeExcerpts
    noise: str | None = None
    shaped: bool = False


class DifferenceCollector:
    """The differences of one part of one pair."""

    def __init__(self, part: Part, rules: CompareRules, noise: NoiseRules) -> None:
        self.part: Part = part
        self.rules = rules
        self.comparator = ""
        self.blind_spots: list[Gap] = []
        self._noise = noise
        self._notes: list[Note] = []
        self._ever_noted: list[Note] = []
        self._hidden = HiddenWords(), HiddenWords()
        self._hidden_in_paths = HiddenWords()

    def __len__(self) -> int:
        return len(self._notes)

    def rewrite_since(self, length: int, rewrite: Callable[[list[Note]], list[Note]]) -> None:
        self._notes[length:] = rewrite(self._notes[length:])

    def add(
        self, kind: Kind, place: Place, base: Any, new: Any, types: tuple[str, str], excerpts: MakeExcerpts,
        noise: str | None = None,
    ) -> None:  # fmt: skip
        self._note(Note(self.comparator, kind, place, base, new, types, excerpts, noise))

    def added(self, place: Place, value: Any, excerpts: MakeExcerpts, value_type: str = "string") -> None:
        self.add("added", place, None, value, (ABSENT, value_type), excerpts)

    def removed(self, place: Place, value: Any, excerpts: MakeExcerpts, value_type: str = "string") -> None:
        self.add("removed", place, value, None, (value_type, ABSENT), excerpts)

    def text(
        self, place: Place, base: str | None, new: str | None, excerpts: MakeExcerpts, noise: str | None = None
    ) -> None:
        """A named text that either side may lack, or leave empty."""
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
        self,
        place: Place,
        base: Any,
        new: Any,
        excerpts: MakeExcerpts,
        value_type: str = "string",
        noise: str | None = None,
    ) -> None:
        """Two unequal values of one type."""
        base_text, new_text = str(base), str(new)
        if "neo_" in base_text or "neo_" in new_text:
            if _without_kinds(base_text) == _without_kinds(new_text):
                return
            if self.part == "request" and bool(TOKEN.search(base_text)) != bool(TOKEN.search(new_text)):
                # Each side's response decides which of its values are masked where the request repeats them.
                self.blind_spots.append(
                    Gap("masking", "a request's value was masked on one side only", _tidy(place.path))
                )
                return
        noise = (
            noise or self._noise.reason(place.name, base_text, new_text) or self._tolerated(place, base_text, new_text)
        )
        shaped = noise is not None or value_type != "string" or _shape(base_text) == _shape(new_text)
        types = (value_type, value_type)
        self._note(Note(self.comparator, "changed", place, base, new, types, excerpts, noise, shaped))

    def is_unordered(self, place: Place) -> bool:
        return any(names(path, place.path, place.location) for path in self.rules.unordered)

    def finish(self, base_text: str, new_text: str) -> Iterator[tuple[Difference, MakeExcerpts]]:
        """The differences as they may be shown. The texts are all that each side holds."""
        if self._notes and ("neo_" in base_text or "neo_" in new_text):
            self._hide_escaped_names(base_text, new_text)
            self._hide_escapes(0, new_text)
            self._hide_escapes(1, base_text)
        counts: Counter[tuple[object, ...]] = Counter()
        for note in self._notes:
            key = (note.comparator, note.kind, note.place.path, note.types, note.noise, note.shaped)
            if key not in counts and len(counts) >= MAX_PATHS:
                self.blind_spots.append(
                    Gap("limit", f"only the first {MAX_PATHS} paths that differ in a pair are reported")
                )
                return
            counts[key] += 1
            if counts[key] <= MAX_PER_PATH:
                yield self._difference(note), note.excerpts

    def excerpts(self, excerpts: MakeExcerpts) -> tuple[str, str]:
        base, new = excerpts()
        return truncate(self._hidden[0].hide_in_text(base), 6000), truncate(self._hidden[1].hide_in_text(new), 6000)

    def _note(self, note: Note) -> None:
        self._notes.append(note)
        self._ever_noted.append(note)

    def _difference(self, note: Note) -> Difference:
        base, new = truncate_pair(note.base, note.new)
        path = _tidy(self._hidden_in_paths.hide_in_text(note.place.path))
        location = _tidy(self._hidden[0].hide_in_text(self._hidden[1].hide_in_text(note.place.location)))
        if note.comparator != "status":
            base, new = self._hidden[0].hide_in_value(base), self._hidden[1].hide_in_value(new)
        return Difference(
            comparator="request" if self.part == "request" else note.comparator,
            kind=note.kind,
            path=path,
            base=base,
            new=new,
            base_type=note.types[0],
            new_type=note.types[1],
            part=self.part,
            location="" if location == path else location,
            noise=note.noise,
            shaped=note.shaped,
        )

    def _tolerated(self, place: Place, base: str, new: str) -> str | None:
        for rule in self.rules.tolerances:
            if names(rule.path, place.path, place.location) and is_within(rule, base, new):
                return f"within the tolerance for {rule.path}"
        return None

    def _hide_escapes(self, side: int, masked_text: str) -> None:
        """Hide what this side holds in clear where the other side holds tokens."""
        if "neo_" not in masked_text:
            return
        unexplained: Counter[str] = Counter()
        only_here = []
        for note in self._ever_noted:
            own, other = (note.new, note.base) if side else (note.base, note.new)
            if note.kind in ("reordered", "wrapped", "unwrapped"):  # What they hold is compared by itself.
                continue
            own_kinds, other_kinds = token_kinds(own), token_kinds(other)
            unexplained.update(other_kinds)
            unexplained.subtract(own_kinds)
            if other is None:
                only_here.append(own)
            elif other_kinds.total() > own_kinds.total() or other_kinds.keys() - own_kinds.keys():
                kind = min(other_kinds - own_kinds)
                self._hidden[side].add(words_in(own, keys=False) - words_in(other), kind)
                if TOKEN.fullmatch(str(other)) and own not in (None, "") and not own_kinds:
                    self._replace_whole(note, side, kind)
        # Paths feed fingerprints, so they give up only the words that stand right where a token did.
        self._hidden_in_paths.add_if_absent_from(masked_text, self._hidden[side])
        # A masked member is gone and a clear one has come: it may be the same one, under a name that no rule knows.
        if only_here and (kinds := +unexplained):
            self._hidden[side].add(words_in(only_here, keys=False) - words_in(masked_text), min(kinds))

    def _hide_escaped_names(self, base_text: str, new_text: str) -> None:
        """The same for a key that is a token on one side only, since keys are part of paths."""
        by_side = [[note for note in self._ever_noted if note.kind == kind] for kind in ("removed", "added")]
        kinds = [token_kinds([note.place.name for note in collector]) for collector in by_side]
        for side, masked_text in enumerate((new_text, base_text)):
            if unexplained := kinds[1 - side] - kinds[side]:
                words = words_in([note.place.name for note in by_side[side]])
                self._hidden[side].add(words - words_in(masked_text), min(unexplained))

    @staticmethod
    def _replace_whole(note: Note, side: int, kind: str) -> None:
        own_type = note.types[side]
        token = stand_in(kind, own_type if own_type in ("number", "boolean", "object", "array") else "string")
        note.base, note.new = (note.base, token) if side else (token, note.new)


def _tidy(path: str) -> str:
    return truncate(with_kinds(path), _MAX_PATH_CHARS)


def _without_kinds(text: str) -> str:
    """Two rules can give one value two kinds; its type and digest are the same."""
    return TOKEN.sub(lambda token: token[0][token.start("type") - token.start() :], text)


def _shape(text: str) -> str:
    return _WORD_WITH_DIGIT.sub("0", text)
