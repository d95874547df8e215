"""Keeps the latest replies until their twins come, and the edits that a full search has left readable."""

from neo.masking.hit import Spans
from neo.masking.learning.places import route_of
from neo.masking.twins.twin import MaskedReply, Twin
from neo.record import Record

_MAX_TEXT_BYTES = 1_000_000
_MAX_KEPT_BYTES = 4_000_000
_BYTES_OF_AN_ENTRY, _BYTES_OF_A_HIT = 10_000, 500
_MAX_EDITS = 2000


class TwinMemory:
    """The replies are unmasked, and stay in memory."""

    def __init__(self) -> None:
        self._replies: dict[tuple[str, str, str], tuple[str, MaskedReply]] = {}
        self._bytes = 0
        self._readable_edits: set[int] = set()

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

    def knows_edits_of(self, twin: Twin) -> bool:
        return self._readable_edits.issuperset(twin.edits.values())

    def note_edits(self, twin: Twin, searched: MaskedReply) -> None:
        """`searched` is the same reply after a full search."""
        if len(self._readable_edits) > _MAX_EDITS:
            self.forget_edits()
        hits = Spans([(hit.start, hit.end) for hit in searched.hits])
        for span, edit in twin.edits.items():
            note = self._readable_edits.discard if hits.overlap(*span) else self._readable_edits.add
            note(edit)

    def forget_edits(self) -> None:
        self._readable_edits.clear()


def _request_of(record: Record) -> tuple[str, str, str]:
    return record.id, record.pool, route_of(record.request.url)


def _size_of(reply: MaskedReply) -> int:
    return _BYTES_OF_AN_ENTRY + len(reply.text) + len(reply.masked) + _BYTES_OF_A_HIT * len(reply.hits)
