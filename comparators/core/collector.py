"""Collects the differences that comparators find.

Noise rules, tolerances, limits and values that were masked on one side only are all handled here, for every format.
"""

import copy
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from msgspec.structs import force_setattr, replace

from neo.comparators.core.limits import MAX_CHANGES, MAX_PATHS, MAX_SPLIT_CHARS, DeepDiffBudget
from neo.comparators.core.named_place import MAX_LABEL_CHARS, NamedPlace, safe_steps, safe_text
from neo.comparators.core.pieces import split_into_pieces
from neo.comparators.core.truncate import truncate, truncate_pair
from neo.comparators.core.unmasked_values import HiddenWords, count_token_kinds, placeholder_token, texts_in, words_in
from neo.comparators.noise.rules import ID_TOKEN_KINDS, NoiseRules, is_id
from neo.comparators.noise.tolerance import is_within
from neo.difference import ABSENT, Difference, Kind, Part, Piece
from neo.mask_token import TOKEN
from neo.place import Place, innermost_name
from neo.rules.compare import CompareRules, rule_applies

EMPTY = "empty"
MakeExcerpts = Callable[[], tuple[str, str]]
"""Makes the excerpts around a difference. It is called only for the few differences that become examples."""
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
_ID_CHARS = re.compile(r"\w+(?:[+/=.:~%$!|-]+\w+)*", re.ASCII)
_MAX_ID_CHARS = 100
_MAX_EXCERPT_CHARS = 6_000


class PairBlindSpot(NamedTuple):
    """Something in a pair that could not be compared, or not in full."""

    kind: Literal["fallback", "withheld", "masking", "limit"]
    cause: str
    path: str = ""


class DifferenceCollector:
    """Collects the differences of one part of one pair. They hold whole, unhidden values until `finish`."""

    def __init__(self, part: Part, rules: CompareRules, noise: NoiseRules, open_nested: OpenNested) -> None:
        self.part: Part = part
        self.rules = rules
        self.comparator = ""
        self.blind_spots: list[PairBlindSpot] = []
        self.deepdiff_budget = DeepDiffBudget()
        self.open_formats = 0
        """How many nested formats are open around the place that is being compared."""
        self.nested_documents: list[object] = []
        """Keeps parsed markup alive, because labels and excerpts are made later."""
        self._outer: NamedPlace | None = None
        self._root: DifferenceCollector | None = None
        self._noise = noise
        self._open_nested = open_nested
        self._collected: list[Collected] = []
        # This also keeps the differences that `rewrite_since` drops, because they still tell which words to hide.
        self._all_seen: list[Difference] = []
        self._value_names: dict[Kind, list[str]] = {"removed": [], "added": []}
        self._replacements: dict[int, Difference] = {}
        self._text_places: dict[int, NamedPlace] = {}
        self._hidden = HiddenWords(), HiddenWords()
        self._hidden_in_paths = HiddenWords()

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
        if "neo_" in texts.base or "neo_" in texts.new:
            # A word that escaped masking must be hidden both as it was written and as it was decoded.
            base, new = [texts.base, *(one.base for one in inner)], [texts.new, *(one.new for one in inner)]
            self._all_seen.append(replace(alias, base=base, new=new))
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
        self._all_seen.append(difference)
        if kind in self._value_names:
            self._value_names[kind].append(place.name)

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
            if self.part == "request" and bool(TOKEN.search(base_text)) != bool(TOKEN.search(new_text)):
                # A request's value is masked if that side's response masks the same value, so the sides can disagree.
                cause = "a request's value was masked on one side only"
                self.blind_spots.append(PairBlindSpot("masking", cause, safe_text(place.path)))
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
            self._text_places[id(self._all_seen[-1])] = place

    def known_reason(self, base: str, new: str) -> str | None:
        """Return why a change is noise whatever its name is, as when each side names its own host."""
        return self._noise.reason("", base, new)

    def is_unordered(self, place: NamedPlace) -> bool:
        return any(rule_applies(path, self.whole_place(place)) for path in self.rules.unordered)

    def list_key(self, place: NamedPlace) -> tuple[str, ...]:
        return next((rule.key for rule in self.rules.keys if rule_applies(rule.path, self.whole_place(place))), ())

    def finish(self, base_text: str, new_text: str) -> Iterator[Collected]:
        """Yield the differences as they may be shown. The texts are everything that each side of this part holds."""
        if self._collected and ("neo_" in base_text or "neo_" in new_text):
            self._hide_unmasked_names(base_text, new_text)
            self._hide_unmasked_values(0, new_text)
            self._hide_unmasked_values(1, base_text)
        paths: set[tuple[object, ...]] = set()
        changes_left = MAX_CHANGES
        # Noise comes last in the budget, so that it cannot push out a change.
        finished: dict[int, Difference] = {}
        for index, (found, _) in sorted(enumerate(self._collected), key=lambda item: bool(item[1][0].noise)):
            paths.add((found.comparator, found.kind, found.path, found.base_type, found.new_type))
            if len(paths) > MAX_PATHS or changes_left <= 0:
                changes_left -= not found.noise
                break
            difference = self._replacements.get(id(found)) or self._with_pieces(found, changes_left)
            changes_left -= len(difference.pieces) or 1
            finished[index] = self._safe_difference(difference)
        if len(paths) > MAX_PATHS:
            cause = f"only the first {MAX_PATHS} paths that differ in a pair are reported"
            self.blind_spots.append(PairBlindSpot("limit", cause))
        elif changes_left < 0:
            cause = f"only the first {MAX_CHANGES:,} changes in a pair are judged"
            self.blind_spots.append(PairBlindSpot("limit", cause))
        return ((finished[index], self._collected[index][1]) for index in sorted(finished))

    def safe_excerpts(self, excerpts: MakeExcerpts) -> tuple[str, str]:
        base, new = (
            truncate(hidden.hide_in_text(text), _MAX_EXCERPT_CHARS)
            for hidden, text in zip(self._hidden, excerpts(), strict=True)
        )
        return base, new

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
        changed = (
            one
            for one in split_into_pieces(found.base, found.new)
            if _without_kinds(one.base) != _without_kinds(one.new)
        )
        for piece in islice(changed, limit + 1):
            noise = (
                self._noise.reason_for_piece(place.name, found.base, piece)
                or self._tolerance_reason(place, piece.base, piece.new)
                or found.noise
            )
            pieces.append(replace(piece, noise=noise, shaped=True) if noise else piece)
        if 0 < len(pieces) <= limit and all(piece.noise for piece in pieces):
            found = replace(found, noise=found.noise or pieces[0].noise, shaped=True)
        return replace(found, pieces=tuple(pieces))

    def _safe_piece(self, piece: Piece) -> Piece:
        return replace(
            piece,
            base=self._hidden[0].hide_in_text(truncate(piece.base)),
            new=self._hidden[1].hide_in_text(truncate(piece.new)),
            before=self._hide_on_both_sides(truncate(piece.before)),
            after=self._hide_on_both_sides(truncate(piece.after)),
        )

    def _safe_difference(self, found: Difference) -> Difference:
        base, new = truncate_pair(found.base, found.new)
        digest = "" if (base, new) == (found.base, found.new) else _digest(found.base, found.new)
        if found.comparator != "status":
            base, new = self._hidden[0].hide_in_value(base), self._hidden[1].hide_in_value(new)
        place, hide_in_path = found.place, self._hidden_in_paths.hide_in_text
        raw_location = place.location
        path, location = safe_text(found.path, hide_in_path), safe_text(raw_location, self._hide_on_both_sides)
        steps = place.steps if path == found.path else safe_steps(place.steps, hide_in_path)
        exact_steps = (
            place.exact_steps if location == raw_location else safe_steps(place.exact_steps, self._hide_on_both_sides)
        )
        if location == path:
            location, exact_steps = "", ()
        return replace(
            found,
            comparator="request" if self.part == "request" else found.comparator,
            part=self.part,
            base=base,
            new=new,
            path=path,
            location=location,
            place=Place(steps, exact_steps, self._safe_label(place)),
            pieces=tuple(map(self._safe_piece, found.pieces)),
            digest=digest,
            alias=found.alias and self._safe_difference(found.alias),
        )

    def _safe_label(self, place: Place) -> str:
        label = innermost_name(place.steps)
        if not label and isinstance(place, NamedPlace) and place.find_label:
            label = place.find_label()
        return safe_text(label, self._hide_on_both_sides, MAX_LABEL_CHARS) if label else ""

    def _hide_on_both_sides(self, text: str) -> str:
        return self._hidden[0].hide_in_text(self._hidden[1].hide_in_text(text))

    def _tolerance_reason(self, place: Place, base: str, new: str) -> str | None:
        for rule in self.rules.tolerances:
            if rule_applies(rule.path, place) and is_within(rule, base, new):
                return f"within the tolerance for {rule.path}"
        return None

    def _hide_unmasked_values(self, side: int, masked_text: str) -> None:
        """Hide the words that this side (0 for base, 1 for new) has where the other side has tokens."""
        if "neo_" not in masked_text:
            return
        extra_tokens: Counter[str] = Counter()
        only_here = []
        for seen in self._all_seen:
            if seen.kind in ("reordered", "wrapped", "unwrapped"):  # Their content is compared separately.
                continue
            found = self._replacements.get(id(seen), seen)
            own, other = (found.new, found.base) if side else (found.base, found.new)
            own_kinds, other_kinds = count_token_kinds(own), count_token_kinds(other)
            extra_tokens.update(other_kinds)
            extra_tokens.subtract(own_kinds)
            if other is None:
                only_here.append(own)
            elif other_kinds.total() > own_kinds.total() or other_kinds.keys() - own_kinds.keys():
                kind = min(other_kinds - own_kinds)
                self._hidden[side].add(words_in(own, keys=False) - words_in(other), kind)
                if TOKEN.fullmatch(str(other)) and own not in (None, "") and not own_kinds:
                    self._replacements[id(seen)] = _with_placeholder(found, side, kind)
        # Fingerprints hash paths, so a path loses only the words that stand exactly where the other side has a token.
        self._hidden_in_paths.add_if_absent_from(masked_text, self._hidden[side])
        # A masked member is gone and an unmasked one is new. It may be the same value under a name that no rule masks.
        if only_here and (kinds := +extra_tokens):
            candidates = _ids_in(only_here) if kinds.keys() <= ID_TOKEN_KINDS else only_here
            self._hidden[side].add(words_in(candidates, keys=False) - words_in(masked_text), min(kinds))

    def _hide_unmasked_names(self, base_text: str, new_text: str) -> None:
        """Hide a key that is a token on the other side only. Keys are part of paths."""
        names = self._value_names["removed"], self._value_names["added"]
        kinds = [count_token_kinds(own_names) for own_names in names]
        for side, masked_text in enumerate((new_text, base_text)):
            if extra_tokens := kinds[1 - side] - kinds[side]:
                self._hidden[side].add(words_in(names[side]) - words_in(masked_text), min(extra_tokens))


def _with_placeholder(difference: Difference, side: int, kind: str) -> Difference:
    """Replace one side's whole value by a token of zeros."""
    own_type = difference.new_type if side else difference.base_type
    token = placeholder_token(kind, own_type if own_type in ("number", "boolean", "object", "array") else "string")
    return replace(difference, new=token) if side else replace(difference, base=token)


def _ids_in(value: Any) -> list[str]:
    """Return what could be a session id or a CSRF token. Plain words could not."""
    runs = (run for text in texts_in(value, keys=False) for run in _ID_CHARS.findall(text))
    return [run for run in runs if is_id(run[:_MAX_ID_CHARS])]


def _digest(base: Any, new: Any) -> str:
    return hashlib.sha256(ascii((base, new)).encode()).hexdigest()[:12]


def _without_kinds(text: str) -> str:
    """Remove the kind from each token. Two rules can give one value two kinds, but its type and digest are equal."""
    return TOKEN.sub(lambda token: token[0][token.start("type") - token.start() :], text)


def _shape(text: str) -> str:
    return _WORD_WITH_DIGIT.sub("0", text)
