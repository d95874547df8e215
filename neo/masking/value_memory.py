"""Notes whether a build repeats a masked value that looks random, such as a cookie.

A value has another token in each request, so only the masker can see that. It remembers hashes, in memory alone. A
record gets one word for each such token, which does not say where or when the value was seen before.
"""

import re
from collections import OrderedDict
from itertools import islice

import msgspec

from neo.http.same_request import request_identity
from neo.masking.by_value.signed_values import is_signed_during
from neo.masking.id_shape import looks_like_id
from neo.record import MaskNote, Record

NOTED_KINDS = frozenset({"auth", "cookie", "csrf", "key", "secret", "session", "token"})
_ONE_WORD = re.compile(rb"(?!\d+$)[\w+/=.:|~%$!*-]{12,}")
_MAX_REMEMBERED = 50_000
_MAX_NOTES = 32


class ValueMemory:
    def __init__(self, limit: int = _MAX_REMEMBERED) -> None:
        self._limit = limit
        self._first_ids: OrderedDict[int, int] = OrderedDict()

    def make_notes(self, original: Record, masked: Record, values: dict[bytes, bytes]) -> dict[str, MaskNote]:
        """`values` maps digests to the values behind them. One that the request holds was not the reply's choice."""
        if not values or masked.response is None:
            return {}
        request = msgspec.json.encode(masked.request)
        candidates = islice(reversed(values.items()), 4 * _MAX_NOTES)  # Cookies are masked last.
        chosen = [(digest, value) for digest, value in candidates if digest not in request and _is_random(value)]
        if not chosen:
            return {}
        was_asked = self._was_seen(original, request_identity(original.request))
        unseen: MaskNote = "redrawn" if was_asked else "new"
        return {
            digest.decode(): "repeated" if self._is_repeated(original, value) else unseen
            for digest, value in chosen[:_MAX_NOTES]
        }

    def _is_repeated(self, record: Record, value: bytes) -> bool:
        """One message that is signed twice within a second gives the same value, although each is made anew."""
        return self._was_seen(record, value) and not is_signed_during(record, value)

    def _was_seen(self, record: Record, thing: bytes | int) -> bool:
        """Whether this side had it under another mirror id. A record that arrives twice repeats nothing."""
        key, own_id = hash((record.pool, record.side, thing)), hash(record.id)
        first_id = self._first_ids.setdefault(key, own_id)
        self._first_ids.move_to_end(key)
        if len(self._first_ids) > self._limit:
            self._first_ids.popitem(last=False)
        return first_id != own_id


def _is_random(value: bytes) -> bool:
    return _ONE_WORD.fullmatch(value) is not None and looks_like_id(value)
