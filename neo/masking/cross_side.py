"""Finds what one side of a pair holds in the clear while another has a token for it.

That happens when a build renames a sensitive key, or drops the field that a name in free text was an echo of.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import chain

from neo.masking.by_value.repeated_values import Echoes
from neo.masking.document import TOKENS, Document
from neo.masking.head import encoded
from neo.masking.hit import BREAK, Reason
from neo.record import Record
from neo.secret import MaskKey

_RUNS = (
    re.compile(rb'[^"<>\r\n\xff]+'),
    re.compile(rb"""[^"'<>\r\n\xff&=?/;,]+"""),
    re.compile(rb"""[^\s"<>\xff&=?;,:!()\[\]{}]+"""),
    re.compile(rb"[\w\xc3-\xd5\x80-\xbf]+"),
)
_MAX_CANDIDATES = 50_000
_STRUCTURE = frozenset({b"", b"true", b"false", b"null"})


def escaped_values(sides: Sequence[Record], key: MaskKey) -> Iterator[tuple[Record, Echoes]]:
    texts = [_text(side) for side in sides]
    kinds = [_kinds_by_digest(text) for text in texts]
    # As many values of each kind means that values changed, as a session's does in every pair, and none escaped.
    if all(sorted(own.values()) == sorted(kinds[0].values()) for own in kinds):
        return
    candidates = [_candidates(text) for text in texts]
    for side, own_kinds, own_candidates in zip(sides, kinds, candidates, strict=True):
        needles = {}
        digest_of = key.value_digests(side.id)
        for other_kinds, other_candidates in zip(kinds, candidates, strict=True):
            if not (wanted := other_kinds.keys() - own_kinds.keys()):
                continue
            # What the other side too shows in the clear is no secret of its.
            for value in sorted(own_candidates - other_candidates, key=len)[:_MAX_CANDIDATES]:
                for meant in {value, value.replace(b"+", b" ")}:
                    if (digest := digest_of(meant)) in wanted:
                        needles[value] = Reason(other_kinds[digest].decode(), "the other side"), meant
        if needles:
            yield side, Echoes(needles)


def _text(record: Record) -> bytes:
    pieces = [record.request.url, record.error or ""]
    for message in filter(None, (record.request, record.response)):
        pieces += [value for _, value in message.headers]
        pieces.append(message.body or "")
    return BREAK.join(map(encoded, pieces))


def _kinds_by_digest(text: bytes) -> dict[bytes, bytes]:
    return {token[0][-16:]: token["kind"] for token in TOKENS.finditer(text)}


def _candidates(text: bytes) -> set[bytes]:
    """Whole strings, texts and fields, and single words, behind every escape."""
    layers = Document(text, ["text"], None, []).texts
    runs = set(chain.from_iterable(pattern.findall(layer) for layer in layers for pattern in _RUNS))
    runs.update(piece for layer in layers[1:] for piece in layer.split(BREAK))
    return {run.strip().removesuffix(b".") for run in runs}.union(runs) - _STRUCTURE
