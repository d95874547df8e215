"""Finds values that are readable on one side of a pair while another side has a token for them.

That happens when a build renames a sensitive key, or removes a sensitive field whose value still appears in free text.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain

from neo.mask_token import TOKEN
from neo.masking.by_value.repeated_values import RepeatedValues
from neo.masking.document import Document
from neo.masking.head import to_utf8
from neo.masking.hit import SEPARATOR, Reason
from neo.record import Record
from neo.secret import MaskKey

_CANDIDATE_PATTERNS = (
    re.compile(rb'[^"<>\r\n\xff]+'),
    re.compile(rb"""[^"'<>\r\n\xff&=?/;,]+"""),
    re.compile(rb"""[^\s"<>\xff&=?;,:!()\[\]{}]+"""),
    re.compile(rb"[\w\xc3-\xd5\x80-\xbf]+"),
)
_MAX_CANDIDATES = 50_000
_FRESH_KINDS = frozenset({"session", "csrf", "cookie", "token", "key", "auth", "ip"})
_NOT_VALUES = frozenset({b"", b"true", b"false", b"null"})


class _Side:
    """No candidate holds a `<`. So a page is cut there, and the pieces that the other side has too are skipped."""

    def __init__(self, record: Record) -> None:
        layers = Document(all_text(record), ["text"], None, []).texts
        self._pieces = set(chain.from_iterable(layer.split(b"<") for layer in layers))
        self._decoded_values = set(chain.from_iterable(layer.split(SEPARATOR) for layer in layers[1:]))

    def candidates_apart_from(self, other: "_Side") -> set[bytes]:
        return _candidates(self._pieces - other._pieces, self._decoded_values - other._decoded_values)

    @cached_property
    def all_candidates(self) -> set[bytes]:
        return _candidates(self._pieces, self._decoded_values)


def find_unmasked_values(records: Sequence[Record], key: MaskKey) -> Iterator[tuple[Record, RepeatedValues]]:
    kinds = list(map(_kinds_by_digest, records))
    if all(_lasting(own) == _lasting(kinds[0]) for own in kinds[1:]):
        return
    sides = list(map(_Side, records))
    for record, side, own_kinds in zip(records, sides, kinds, strict=True):
        spellings = {}
        digest_of = key.value_digests(record.id)
        for other, other_kinds in zip(sides, kinds, strict=True):
            if not (wanted := other_kinds.keys() - own_kinds.keys()):
                continue
            candidates = side.candidates_apart_from(other) - other.candidates_apart_from(side)
            for value in sorted(candidates, key=len)[:_MAX_CANDIDATES]:
                for decoded in {value, value.replace(b"+", b" ")}:
                    # The token is made from this side's own spelling, so another case is still a difference.
                    digests = wanted.intersection(map(digest_of, _in_each_case(decoded)))
                    # A value that is readable on both sides stays so.
                    if digests and value not in other.all_candidates:
                        spellings[value] = Reason(other_kinds[max(digests)], "the other side"), decoded
        if spellings:
            yield record, RepeatedValues(spellings)


def _lasting(kinds: dict[bytes, str]) -> list[bytes]:
    """Return what the sides agree on unless a value moved. A fresh value, such as a session id, counts by its kind."""
    return sorted(kind.encode() if kind in _FRESH_KINDS else digest for digest, kind in kinds.items())


def _in_each_case(value: bytes) -> set[bytes]:
    text = value.decode(errors="replace")
    return {value, text.lower().encode(), text.title().encode()}


def all_text(record: Record) -> bytes:
    return SEPARATOR.join(map(to_utf8, _texts(record)))


def _texts(record: Record) -> list[str]:
    texts = [record.request.url, record.error or ""]
    for message in filter(None, (record.request, record.response)):
        texts += [value for _, value in message.headers + message.trailers]
        texts.append(message.body or "")
    return texts


def _kinds_by_digest(record: Record) -> dict[bytes, str]:
    return {token[0][-16:].encode(): token["kind"] for token in TOKEN.finditer("\n".join(_texts(record)))}


def _candidates(pieces: set[bytes], decoded_values: set[bytes]) -> set[bytes]:
    """Return whole strings, texts and fields, and single words, from every layer of escapes."""
    text = b"<".join(pieces)
    runs = decoded_values.union(*(pattern.findall(text) for pattern in _CANDIDATE_PATTERNS))
    return {run.strip().removesuffix(b".") for run in runs}.union(runs) - _NOT_VALUES
