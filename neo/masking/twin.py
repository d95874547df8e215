"""Masks a reply by the hits of its twin: another side's reply to the same request, which is nearly the same bytes.

The two may differ only in numbers and generated ids. The result then holds three kinds of text: tokens, text that the
first reply's record shows too, and the changed words. So only the text around those words needs a search.
"""

import re
from collections.abc import Sequence

import msgspec

from neo.masking.by_value.repeated_values import NamedValue, RepeatedValues
from neo.masking.document import DELIMITED_SYNTAXES, token_spans
from neo.masking.hit import Hit, Span, Syntax
from neo.masking.id_shape import looks_like_id
from neo.masking.learning.places import route_of
from neo.masking.value_memory import NOTED_KINDS
from neo.record import Record

_MAX_TEXT_BYTES = 1_000_000
_MAX_KEPT_BYTES = 4_000_000
_BYTES_OF_AN_ENTRY, _BYTES_OF_A_HIT = 10_000, 500
_MAX_CHANGES = 100
_MAX_WORD_BYTES = 256
_MIN_ID_BYTES = 8
_MAX_DIGITS_OF_A_COUNT = 3
_WORD_BYTES = b"0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz_+/-"
_WORD = re.compile(b"[%b]*" % _WORD_BYTES)
_SAME_IN_WORDS = bytes.maketrans(_WORD_BYTES, b"0" * len(_WORD_BYTES))
_DIGITS = re.compile(rb"\d")
_COUNT = re.compile(rb"(?<!\d)\d{1,%d}(?!\d)" % _MAX_DIGITS_OF_A_COUNT)


class MaskedReply(msgspec.Struct):
    """Says how the body of a reply was masked."""

    text: bytes
    syntaxes: Sequence[Syntax]
    hits: list[Hit]
    masked: bytes
    values: frozenset[NamedValue]
    """What the exchange named, and `repeats` searches for."""
    repeats: RepeatedValues
    learned: dict[str, str] = {}

    def with_learned(self, hits: list[Hit], learned: dict[str, str]) -> "MaskedReply | None":
        """Add hits that were found in the masked text. This returns None if one of them holds a token."""
        if not hits:
            return self
        tokens = list(token_spans(self.masked, self.hits))
        moved, index, shift = [], 0, 0
        for hit in hits:
            while index < len(tokens) and tokens[index][1] <= hit.start:
                shift, index = self.hits[index].end - tokens[index][1], index + 1
            if index < len(tokens) and tokens[index][0] < hit.end:
                return None
            moved.append(_moved(hit, shift))
        return msgspec.structs.replace(self, hits=sorted(self.hits + moved, key=lambda hit: hit.start), learned=learned)


class Twin(msgspec.Struct):
    """A reply's body, with the first reply's hits moved to their positions in it."""

    text: bytes
    first: MaskedReply
    hits: list[Hit] = []
    changed_hits: list[Hit] = []
    changed_words: list[Span] = []
    """These are outside the hits, so they stay readable."""

    def values_to_repeat(self) -> list[NamedValue]:
        return [(hit.value, hit.reason) for hit in self.changed_hits if hit.reason.mask_repeats]

    def has_own_echoes(self, fresh: list[NamedValue], repeats: RepeatedValues) -> bool:
        """Whether the values that only this side names stand where the first reply had echoes, and nowhere else."""
        echoes = {hit.value for hit in self.changed_hits if hit.reason.is_echo}
        return echoes.issubset(value for value, _ in fresh) and not (repeats and repeats.find(self.text, self.hits))


class FirstReplies:
    """Keeps the latest replies, unmasked and in memory, until their twins come."""

    def __init__(self) -> None:
        self._replies: dict[tuple[str, str, str], tuple[str, MaskedReply]] = {}
        self._bytes = 0

    def of_another_side(self, record: Record) -> MaskedReply | None:
        side, reply = self._replies.get(_request_of(record), (record.side, None))
        return None if side == record.side or record.mask_key else reply

    def keep(self, record: Record, reply: MaskedReply) -> None:
        request = _request_of(record)
        if len(reply.text) > _MAX_TEXT_BYTES or record.mask_key or request in self._replies:
            return
        self._replies[request] = record.side, reply
        self._bytes += _size_of(reply)
        while self._bytes > _MAX_KEPT_BYTES:
            self._bytes -= _size_of(self._replies.pop(next(iter(self._replies)))[1])


def _request_of(record: Record) -> tuple[str, str, str]:
    return record.id, record.pool, route_of(record.request.url)


def twin_of(first: MaskedReply, text: bytes, syntaxes: Sequence[Syntax]) -> Twin | None:
    """Return None unless the texts differ only in numbers and generated ids."""
    if syntaxes != first.syntaxes:
        return None
    if text == first.text:
        return Twin(text, first, first.hits)
    if not DELIMITED_SYNTAXES.issuperset(syntaxes):
        return None
    twin, old, hits = Twin(text, first), first.text, first.hits
    position = shift = index = 0
    for _ in range(_MAX_CHANGES):
        settled, position = position, _first_difference(old, text, position, shift)
        while index < len(hits) and hits[index].end <= position:
            twin.hits.append(_moved(hits[index], shift))
            settled, index = max(settled, hits[index].end), index + 1
        if position == len(old) == len(text) - shift:
            return twin
        next_hit = hits[index].start if index < len(hits) else len(old)
        if next_hit <= position < len(old):
            if (changed := _with_other_id(hits[index], old, text, shift)) is None:
                return None
            twin.hits.append(changed)
            twin.changed_hits.append(changed)
            position, index = hits[index].end, index + 1
            continue
        before = old[max(position - _MAX_WORD_BYTES, 0) : position]
        start = position - len(before) + len(before.rstrip(_WORD_BYTES))
        word, other = _word_at(old, start), _word_at(text, start + shift)
        if start < settled or start + len(word) > next_hit or not _are_alike(word, other):
            return None
        twin.changed_words.append((start + shift, start + shift + len(other)))
        position, shift = start + len(word), shift + len(other) - len(word)
    return None


def _first_difference(old: bytes, new: bytes, position: int, shift: int) -> int:
    """Return the first position of `old` from which the texts differ, or where one of them ends."""
    end = min(len(old), len(new) - shift)
    for step in (4096, 512, 64, 8, 1):
        while position + step <= end and new.startswith(old[position : position + step], position + shift):
            position += step
    return position


def _word_at(text: bytes, start: int) -> bytes:
    found = _WORD.match(text, start, start + _MAX_WORD_BYTES)
    return found[0] if found else b""


def _are_alike(word: bytes, other: bytes) -> bool:
    """Whether no rule that goes by a label can tell the two apart. Some of those count digits, from four on."""
    if word == other or _MAX_WORD_BYTES in (len(word), len(other)):
        return False
    if _DIGITS.sub(b"0", _COUNT.sub(b"0", word)) == _DIGITS.sub(b"0", _COUNT.sub(b"0", other)):
        return True
    return len(word) == len(other) and all(_DIGITS.search(one) and _is_id(one) for one in (word, other))


def _with_other_id(hit: Hit, old: bytes, new: bytes, shift: int) -> Hit | None:
    """Return the hit with the twin's value, if both are generated ids of one length, as two CSRF tokens are."""
    written, other = old[hit.start : hit.end], new[hit.start + shift : hit.end + shift]
    if hit.reason.kind not in NOTED_KINDS or written.translate(_SAME_IN_WORDS) != other.translate(_SAME_IN_WORDS):
        return None
    # Escapes may follow the id, and are decoded in the value.
    plain = len(written) if hit.value == written else len(_word_at(written, 0))
    if written[plain:] != other[plain:] or not hit.value.startswith(written[:plain]):
        return None
    value = other[:plain] + hit.value[plain:]
    if not (_is_id(hit.value) and _is_id(value)):
        return None
    return Hit(hit.start + shift, hit.end + shift, hit.reason, value, hit.type, hit.quote)


def _is_id(value: bytes) -> bool:
    return len(value) >= _MIN_ID_BYTES and looks_like_id(value)


def _moved(hit: Hit, shift: int) -> Hit:
    return Hit(hit.start + shift, hit.end + shift, hit.reason, hit.value, hit.type, hit.quote) if shift else hit


def _size_of(reply: MaskedReply) -> int:
    return _BYTES_OF_AN_ENTRY + len(reply.text) + len(reply.masked) + _BYTES_OF_A_HIT * len(reply.hits)
