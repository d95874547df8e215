"""Moves the hits of a searched reply to their positions in its twin."""

import re
import sys
from collections.abc import Sequence

import msgspec

from neo.masking.by_value.repeated_values import NamedValue
from neo.masking.document import token_spans
from neo.masking.head import to_utf8
from neo.masking.hit import Hit, Span, Syntax
from neo.masking.id_shape import looks_like_id
from neo.masking.learning.second_pass import LearnedHit
from neo.masking.syntax.own_escapes import is_in_url
from neo.masking.twins.changes import WORD_BYTES, Change, changes_between, word_end
from neo.masking.value_memory import NOTED_KINDS
from neo.rules.mask import Shape

# The text around a change does not tell its field in these.
_SPLIT_INTO_FIELDS = frozenset({"form", "multipart", "csv"})
_MAX_CHANGES = 200
_MIN_BYTES_FROM_EDIT_TO_HIT = 2
_MIN_ID_BYTES = 8
_BYTES_BEFORE_AN_EDIT = 24
_MAX_ROW_BYTES = 20_000
_MAX_DIGITS_OF_A_COUNT = 3
_SAME_IN_WORDS = bytes.maketrans(WORD_BYTES, b"0" * len(WORD_BYTES))
_SAME_DIGITS = bytes.maketrans(b"123456789", b"0" * 9)
_LONG_NUMBER = re.compile(rb"\d{%d,}" % (_MAX_DIGITS_OF_A_COUNT + 1))
_COUNT = re.compile(rb"(?<!0)0{1,%d}(?!0)" % _MAX_DIGITS_OF_A_COUNT)


class SearchedReply(msgspec.Struct):
    """Says how a full search masked the body of a reply."""

    text: bytes
    syntaxes: Sequence[Syntax]
    layers: list[bytes]
    hits: list[Hit]
    rule_hits: list[Hit]
    """What the user's paths and selectors, and strict mode, found or exempted."""
    values: list[NamedValue]
    """What the body names."""
    named: frozenset[NamedValue]
    """What the head and the request name."""
    learned: dict[bytes, Shape] = {}
    """The values that were masked by what had been learned."""

    def with_learned(self, masked: str, sightings: list[LearnedHit]) -> "SearchedReply | None":
        """Add hits that were found in the masked text. This returns None if one of them holds a token."""
        if not sightings:
            return self
        tokens = list(token_spans(to_utf8(masked), self.hits))
        hits, index, shift = list(self.hits), 0, 0
        for hit, _ in sightings:
            while index < len(tokens) and tokens[index][1] <= hit.start:
                shift, index = self.hits[index].end - tokens[index][1], index + 1
            if index < len(tokens) and tokens[index][0] < hit.end:
                return None
            hits.append(_moved(hit, shift))
        learned = {hit.value: shape for hit, shape in sightings if shape}
        return msgspec.structs.replace(self, hits=sorted(hits, key=lambda hit: hit.start), learned=learned)


class Twin(msgspec.Struct):
    """A reply's body, with the hits of the `first` reply moved to their positions in it."""

    text: bytes
    first: SearchedReply
    hits: list[Hit] = []
    changed_hits: list[Hit] = []
    changes: list[Span] = []
    """These are outside the hits, so they stay readable."""
    edits: dict[Change, int] = {}
    """The changes that are more than another number or id. Equal edits in equal markup have the same hash."""

    def values(self) -> list[NamedValue]:
        """Return what the body names."""
        if not self.changed_hits:
            return self.first.values
        replaced = _named_in(self.first.hits) - _named_in(self.hits)
        return [named for named in self.first.values if named[0] not in replaced] + self.changed_values()

    def changed_values(self) -> list[NamedValue]:
        return [(hit.value, hit.reason) for hit in self.changed_hits if hit.reason.mask_repeats]


def twin_of(first: SearchedReply, text: bytes, syntaxes: Sequence[Syntax]) -> Twin | None:
    """Return None if the texts differ too often, or in a masked value that is no generated id."""
    if syntaxes != first.syntaxes:
        return None
    if text == first.text:
        return Twin(text, first, first.hits)
    if not _SPLIT_INTO_FIELDS.isdisjoint(syntaxes):
        return None
    twin, old, hits = Twin(text, first), first.text, first.hits
    shift = index = read_until = 0
    for number, change in enumerate(changes_between(old, text)):
        start, end, new_start, new_end = change
        if number == _MAX_CHANGES:
            return None
        if end <= read_until and start < read_until and new_end - end == shift:  # Another part of the same id.
            continue
        while index < len(hits) and hits[index].end <= start:
            twin.hits.append(_moved(hits[index], shift))
            read_until, index = hits[index].end, index + 1
        next_hit = hits[index].start if index < len(hits) else sys.maxsize
        if next_hit < end:
            is_inside = next_hit <= start and end <= hits[index].end and new_end - end == shift
            if not is_inside or (changed := _with_other_id(hits[index], old, text, shift)) is None:
                return None
            twin.hits.append(changed)
            twin.changed_hits.append(changed)
            read_until, index = hits[index].end, index + 1
            continue
        is_edit = not _are_alike(old[start:end], text[new_start:new_end])
        margin = _MIN_BYTES_FROM_EDIT_TO_HIT if is_edit else 1  # The change may be a part of the value, or its quote.
        if next_hit - end < margin or (index and start - read_until < margin):
            return None
        twin.changes.append((new_start, new_end))
        if is_edit:
            edit = _edit_of(old[start:end], text[new_start:new_end])
            twin.edits[change] = hash((edit, _markup_before(text, new_start)))
        shift = new_end - end
    twin.hits += [_moved(hit, shift) for hit in hits[index:]]
    return twin


def _are_alike(word: bytes, other: bytes) -> bool:
    """Whether no rule that goes by a label can tell the two apart. Some of those count digits, from four on."""
    zeroed = word.translate(_SAME_DIGITS), other.translate(_SAME_DIGITS)
    if _COUNT.sub(b"0", zeroed[0]) == _COUNT.sub(b"0", zeroed[1]):
        return True
    are_words = len(word) == len(other) and not (word + other).translate(None, WORD_BYTES)
    return are_words and all(b"0" in one for one in zeroed) and _is_id(word) and _is_id(other)


def _edit_of(old: bytes, new: bytes) -> tuple[bytes, bytes]:
    """Where the numbers are the old ones, as in a date of another format, it does not matter which they are."""
    keeps_numbers = (numbers := _LONG_NUMBER.findall(new)) and set(_LONG_NUMBER.findall(old)).issuperset(numbers)
    return old.translate(_SAME_DIGITS), new.translate(_SAME_DIGITS) if keeps_numbers else new


def _markup_before(text: bytes, position: int) -> tuple[bytes, int]:
    """Return the end of the tag or the key before a position, and its column in a table."""
    before = text[max(position - _BYTES_BEFORE_AN_EDIT, 0) : position].rpartition(b"<")[2]
    _, row, cells = text[max(position - _MAX_ROW_BYTES, 0) : position].rpartition(b"<tr")
    is_in_row = row and b"</tr" not in cells
    return before.translate(_SAME_DIGITS), cells.count(b"<td") + cells.count(b"<th") if is_in_row else 0


def _with_other_id(hit: Hit, old: bytes, new: bytes, shift: int) -> Hit | None:
    """Return the hit with the twin's value, if both are generated ids of one length, as two CSRF tokens are."""
    written, other = old[hit.start : hit.end], new[hit.start + shift : hit.end + shift]
    if hit.reason.kind not in NOTED_KINDS or written.translate(_SAME_IN_WORDS) != other.translate(_SAME_IN_WORDS):
        return None
    if b"+" in other and is_in_url(new, hit.start + shift):  # There it is a space.
        return None
    # Escapes may follow the id, and are decoded in the value.
    plain = len(written) if hit.value == written else word_end(written, 0)
    if written[plain:] != other[plain:] or not hit.value.startswith(written[:plain]):
        return None
    value = other[:plain] + hit.value[plain:]
    if not (_is_id(hit.value) and _is_id(value)):
        return None
    return Hit(hit.start + shift, hit.end + shift, hit.reason, value, hit.type, hit.quote)


def _named_in(hits: list[Hit]) -> set[bytes]:
    return {hit.value for hit in hits if not hit.reason.is_echo}


def _is_id(value: bytes) -> bool:
    return len(value) >= _MIN_ID_BYTES and looks_like_id(value)


def _moved(hit: Hit, shift: int) -> Hit:
    return Hit(hit.start + shift, hit.end + shift, hit.reason, hit.value, hit.type, hit.quote) if shift else hit
