"""Keeps the latest searched replies for their twins, and the edits that a full search has left readable."""

from collections.abc import Hashable, Iterator

import msgspec

from neo.http.urls import split_url
from neo.masking.hit import Spans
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
    uses: int = 0

    @property
    def size(self) -> int:
        texts = len(self.reply.text) + sum(map(len, self.reply.layers))
        parts = _BYTES_OF_A_HIT * len(self.reply.hits) + _BYTES_OF_A_MATCH * len(self.matches or ())
        return _BYTES_OF_AN_ENTRY + texts + parts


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

    def replies_like(self, record: Record) -> Iterator[SearchedReply]:
        """Yield another side's reply. Then yield an earlier one, unless somebody in it has been recognised since."""
        if other := self._of_another_side(record):
            yield other
        entry = self._by_url.get(_url_of(record))
        if entry and entry.matches is not None and entry.uses < _MAX_LATER_REQUESTS and entry.matches.still_hold():
            entry.uses += 1
            yield entry.reply

    def keep(self, record: Record, reply: SearchedReply, matches: Matches | None) -> None:
        """Keep a reply after its full search. Without its `matches`, it serves the other sides alone."""
        if (other := self._of_another_side(record)) and (twin := twin_of(other, reply.text, reply.syntaxes)):
            self._note_edits(twin, reply)
        self.keep_for_other_sides(record, reply)
        if matches is not None:
            self._by_url.put(_url_of(record), _Entry(reply, record.side, matches))

    def keep_for_other_sides(self, record: Record, reply: SearchedReply) -> None:
        if not self._by_request.get(request := _request_of(record)):
            self._by_request.put(request, _Entry(reply, record.side))

    def knows_edits_of(self, twin: Twin) -> bool:
        return self._readable_edits.issuperset(twin.edits.values())

    def forget_what_was_readable(self) -> None:
        """Call this when a place is learned. The other sides are still masked as their first side was."""
        self._readable_edits.clear()
        self._by_url = _Latest(_BYTES_FOR_LATER_REQUESTS)

    def _of_another_side(self, record: Record) -> SearchedReply | None:
        entry = self._by_request.get(_request_of(record))
        return entry.reply if entry and entry.side != record.side else None

    def _note_edits(self, twin: Twin, searched: SearchedReply) -> None:
        """`searched` is the same reply after a full search."""
        if len(self._readable_edits) > _MAX_EDITS:
            self._readable_edits.clear()
        hits = Spans([(hit.start, hit.end) for hit in searched.hits])
        for span, edit in twin.edits.items():
            note = self._readable_edits.discard if hits.overlap(*span) else self._readable_edits.add
            note(edit)


def _request_of(record: Record) -> Hashable:
    return record.id, record.pool, route_of(record.request.url)


def _url_of(record: Record) -> Hashable:
    return hash((record.pool, record.side, record.request.method, *split_url(record.request.url)[1:]))
