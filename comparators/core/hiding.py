"""Makes the differences of one part safe to show: truncated, and without what only the other side has masked."""

import hashlib
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from neo.comparators.core.named_place import MAX_LABEL_CHARS, NamedPlace, safe_steps, safe_text
from neo.comparators.core.ordinary_words import ordinary_words
from neo.comparators.core.suspect_words import OneSide, find_suspects, words_of_kind
from neo.comparators.core.truncate import truncate, truncate_pair
from neo.comparators.core.unmasked_values import HiddenWords, count_token_kinds, placeholder_token, texts_in, words_in
from neo.difference import Difference, Kind, Piece
from neo.excerpt import Row
from neo.mask_token import TOKEN
from neo.place import Place, innermost_name


class Hider:
    """Notes each difference as it is found, then learns which words to hide. Side 0 is N, and side 1 is N+1."""

    def __init__(self) -> None:
        self._seen: list[Difference] = []
        self._in_place: set[int] = set()
        self._value_names: dict[Kind, list[str]] = {"removed": [], "added": []}
        self._replacements: dict[int, Difference] = {}
        self._hidden = HiddenWords(), HiddenWords()
        self._hidden_in_paths = HiddenWords()

    def note(self, difference: Difference, name: str) -> None:
        """Note a difference of the value called `name`. One that is not reported still tells which words to hide."""
        # What was wrapped or reordered is compared separately. Only the name of its wrapper is new.
        if difference.kind == "wrapped":
            self._seen.append(replace(difference, base=None, new=""))
        elif difference.kind == "unwrapped":
            self._seen.append(replace(difference, base="", new=None))
        elif difference.kind != "reordered":
            self._seen.append(difference)
        if difference.kind in self._value_names:
            self._value_names[difference.kind].append(name)

    def note_opened(self, outer: Difference, base: str, new: str, inner: list[Difference]) -> None:
        """Note two texts that hold a nested format. A word must be hidden both as it was written and as decoded."""
        if "neo_" in base or "neo_" in new:
            values = [base, *(one.base for one in inner)], [new, *(one.new for one in inner)]
            self.note_in_place(outer, *values)

    def note_in_place(self, at: Difference, base: Any, new: Any) -> None:
        """Note two values whose tokens cast no suspicion on other places."""
        self._seen.append(replace(at, base=base, new=new))
        self._in_place.add(id(self._seen[-1]))

    def learn(self, all_texts: Callable[[], tuple[str, str]]) -> None:
        """Find the words to hide. The texts are everything that each side of this part holds."""
        names = self._value_names["removed"] + self._value_names["added"]
        if not (any("neo_" in name for name in names) or any(map(_may_lack_a_token, self._seen))):
            return
        base_text, new_text = all_texts()
        if "neo_" not in base_text and "neo_" not in new_text:
            return
        self._hide_names(base_text, new_text)
        for side, (own_text, masked_text) in enumerate(((base_text, new_text), (new_text, base_text))):
            if "neo_" in masked_text:
                self._hide_in_place_of_tokens(side)
                # Fingerprints hash paths, so a path loses no word that the masked side has, even as a class.
                self._hidden_in_paths.add_if_absent_from(masked_text, self._hidden[side])
                self._hide_elsewhere(side, own_text, masked_text)

    def replacement(self, found: Difference) -> Difference | None:
        """Return the difference with a token of zeros, if one side's whole value stands across from a token."""
        return self._replacements.get(id(found))

    def safe_row(self, row: Row) -> Row:
        """An equal row loses the hidden words of both sides, so that hiding does not look like a change."""
        if not row.differs:
            base, new = (line and self._hide_on_both_sides(line) for line in (row.base, row.new))
        else:
            base = row.base and self._hidden[0].hide_in_text(row.base)
            new = row.new and self._hidden[1].hide_in_text(row.new)
        return row._replace(base=base, new=new, differs=row.differs and (row.is_own or base != new))

    def safe_difference(self, found: Difference) -> Difference:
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
            base=base,
            new=new,
            path=path,
            location=location,
            place=Place(steps, exact_steps, self._safe_label(place)),
            pieces=tuple(map(self._safe_piece, found.pieces)),
            digest=digest,
            alias=found.alias and self.safe_difference(found.alias),
        )

    def _safe_piece(self, piece: Piece) -> Piece:
        return replace(
            piece,
            base=self._hidden[0].hide_in_text(truncate(piece.base)),
            new=self._hidden[1].hide_in_text(truncate(piece.new)),
            before=self._hide_on_both_sides(truncate(piece.before)),
            after=self._hide_on_both_sides(truncate(piece.after)),
        )

    def _safe_label(self, place: Place) -> str:
        label = innermost_name(place.steps)
        if not label and isinstance(place, NamedPlace) and place.find_label:
            label = place.find_label()
        return safe_text(label, self._hide_on_both_sides, MAX_LABEL_CHARS) if label else ""

    def _hide_on_both_sides(self, text: str) -> str:
        return self._hidden[0].hide_in_text(self._hidden[1].hide_in_text(text))

    def _hide_names(self, base_text: str, new_text: str) -> None:
        """Hide a key that is a token on the other side only. Keys are part of paths."""
        names = self._value_names["removed"], self._value_names["added"]
        kinds = [count_token_kinds(own_names) for own_names in names]
        for side, masked_text in enumerate((new_text, base_text)):
            if extra_tokens := kinds[1 - side] - kinds[side]:
                self._hidden[side].add(words_in(names[side]) - words_in(masked_text), min(extra_tokens))

    def _hide_in_place_of_tokens(self, side: int) -> None:
        """Hide the words that this side has in a value where the other side has more tokens."""
        for seen in self._seen:
            found = self._replacements.get(id(seen), seen)
            _, own, other = change = OneSide.of(found, side)
            if not (other_kinds := count_token_kinds(other)):
                continue
            own_kinds = count_token_kinds(own)
            if other_kinds.total() > own_kinds.total() or other_kinds.keys() - own_kinds.keys():
                kinds = sorted(other_kinds - own_kinds, reverse=True)
                is_whole = TOKEN.fullmatch(str(other)) and own not in (None, "") and not own_kinds
                for kind in kinds:
                    if is_whole:
                        words = words_in(own, keys=False)
                    else:
                        words = words_of_kind(own, kind) - ordinary_words([change], kind)
                    self._hidden[side].add(words - words_in(other), kind)
                if is_whole:
                    self._replacements[id(seen)] = _with_placeholder(found, side, kinds[-1])

    def _hide_elsewhere(self, side: int, own_text: str, masked_text: str) -> None:
        """Hide the words of this side that may be a masked value which has moved."""
        changes = [OneSide.of(seen, side) for seen in self._seen if id(seen) not in self._in_place]
        written = [own_text, *(OneSide.of(seen, side).own for seen in self._seen if id(seen) in self._in_place)]
        for suspects in find_suspects(changes, written, masked_text):
            if words := suspects.words and suspects.words - ordinary_words(changes, suspects.kind):
                self._hidden[side].add(words, suspects.kind)
            if suspects.in_paths:
                self._hidden_in_paths.add(suspects.in_paths, suspects.kind)


def _may_lack_a_token(found: Difference) -> bool:
    """No token is lacking if neither value has one, or if both are tokens of one kind."""
    if isinstance(found.base, str) and isinstance(found.new, str):
        if "neo_" not in found.base and "neo_" not in found.new:
            return False
        one, other = TOKEN.fullmatch(found.base), TOKEN.fullmatch(found.new)
        return not (one and other and one["kind"] == other["kind"])
    return any("neo_" in text for text in texts_in([found.base, found.new]))


def _with_placeholder(difference: Difference, side: int, kind: str) -> Difference:
    """Replace one side's whole value by a token of zeros."""
    own_type = difference.new_type if side else difference.base_type
    token = placeholder_token(kind, own_type if own_type in ("number", "boolean", "object", "array") else "string")
    return replace(difference, new=token) if side else replace(difference, base=token)


def _digest(base: Any, new: Any) -> str:
    return hashlib.sha256(ascii((base, new)).encode()).hexdigest()[:12]
