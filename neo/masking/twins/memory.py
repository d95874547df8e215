"""Keeps the latest searched replies for their twins, and the edits that a full search has left readable."""

from collections.abc import Hashable, Iterator

import msgspec

from neo.http.urls import split_url
from neo.masking.hit import Hit, Span
from neo.masking.learning.known_values import Matches
from neo.masking.learning.places import route_of
from neo.masking.twins.twin import SearchedReply, Twin, twin_of
from neo.record import Record

_MAX_TEXT_BYTES = 1_000_000
_BYTES_FOR_OTHER_SIDES, _BYTES_FOR_LATER_REQUESTS = 4_000_000, 16_000_000
_BYTES_OF_AN_ENTRY, _BYTES_OF_A_HIT, _BYTES_OF_A_MATCH = 5000, 500, 50
# Only a full search learns, and sees that a word is no longer on most pages.
_MAX_LATER_REQUESTS = 30
_MAX_EDITS = 2000


class _Entry(msgspec.Struct):
    reply: SearchedReply
    side: str
    matches: Matches | None = None
    places: int = 0
    """How many places had been learned before its search for people."""
    uses: int = 0

    @property
    def size(self) -> int:
        reply = self.reply
        values = [value for value, _ in (*reply.values, *reply.named)]
        texts = sum(map(len, (reply.text, *reply.layers, *values)))
        hits = len(reply.hits) + len(reply.rule_hits) + len(reply.named)
        return _BYTES_OF_AN_ENTRY + texts + _BYTES_OF_A_HIT * hits + _BYTES_OF_A_MATCH * len(self.matches or ())


class _Latest:
    """When it is full, it forgets the entries that were put in first."""

    def __init__(self, max_bytes: int) -> None:
        self._entries: dict[Hashable, _Entry] = {}
        self._free_bytes = max_bytes
        self.get = self._entries.get

    def put(self, key: Hashable, entry: _Entry) -> None:
        if len(entry.reply.text) > _MAX_TEXT_BYTES:
            return
        if replaced := self._entries.pop(key, None):
            self._free_bytes += replaced.size
        self._entries[key] = entry
        self._free_bytes -= entry.size
        while self._free_bytes < 0:
            self._free_bytes += self._entries.pop(next(iter(self._entries))).size


class TwinMemory:
    """The replies are unmasked, and stay in memory."""

    def __init__(self) -> None:
        self._by_request = _Latest(_BYTES_FOR_OTHER_SIDES)
        self._by_url = _Latest(_BYTES_FOR_LATER_REQUESTS)
        self._readable_edits: set[int] = set()

    def replies_like(self, record: Record, places: int) -> Iterator[SearchedReply]:
        """Yield another side's reply. Then yield an earlier one, unless a place or a person in it was learned since."""
        if other := self._of_another_side(record):
            yield other
        entry = self._by_url.get(_url_of(record))
        if entry is None or entry.matches is None or entry.uses >= _MAX_LATER_REQUESTS:
            return
        if entry.places == places and entry.matches.still_hold():
            entry.uses += 1
            yield entry.reply

    def keep(self, record: Record, reply: SearchedReply, matches: Matches, places: int) -> None:
        """Keep a reply after its full search."""
        if (other := self._of_another_side(record)) and (twin := twin_of(other, reply.text, reply.syntaxes)):
            self._note_edits(record, twin, reply)
        self.keep_for_other_sides(record, reply)
        self._by_url.put(_url_of(record), _Entry(reply, record.side, matches, places))

    def keep_for_other_sides(self, record: Record, reply: SearchedReply) -> None:
        if not self._by_request.get(request := _request_of(record)):
            self._by_request.put(request, _Entry(reply, record.side))

    def knows_edits_of(self, record: Record, twin: Twin) -> bool:
        """Only a release makes an edit that can be known. What changes between two requests is data."""
        if not twin.edits:
            return True
        return twin.first is self._of_another_side(record) and self._readable_edits >= _edits_of(record, twin)

    def _of_another_side(self, record: Record) -> SearchedReply | None:
        entry = self._by_request.get(_request_of(record))
        return entry.reply if entry and entry.side != record.side else None

    def _note_edits(self, record: Record, twin: Twin, searched: SearchedReply) -> None:
        """`searched` is the same reply after a full search. The edits are harmless if it has the twin's hits."""
        if len(self._readable_edits) > _MAX_EDITS:
            self._readable_edits.clear()
        if _spans_of(twin.hits) == _spans_of(searched.hits):
            self._readable_edits |= _edits_of(record, twin)
        else:
            self._readable_edits -= _edits_of(record, twin)


def _spans_of(hits: list[Hit]) -> list[Span]:
    return [(hit.start, hit.end) for hit in hits]


def _edits_of(record: Record, twin: Twin) -> set[int]:
    route = route_of(record.request.url)
    return {hash((record.pool, route, edit)) for edit in twin.edits.values()}


def _request_of(record: Record) -> Hashable:
    return record.id, record.pool, route_of(record.request.url)


def _url_of(record: Record) -> Hashable:
    return hash((record.pool, record.side, record.request.method, *split_url(record.request.url)[1:]))
