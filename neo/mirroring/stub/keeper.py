"""Posts one call of N, and then its answer, on the board."""

import time

import msgspec

from neo.files import MEGABYTE
from neo.http.body_buffer import MemoryBudget
from neo.http.framing import Piece
from neo.http.heads import RequestHead, ResponseHead
from neo.mirroring.stub.board import Ring
from neo.mirroring.stub.calls import Answer, Call, CallReader
from neo.record import Failure

MAX_ANSWER_BYTES = 16 * MEGABYTE


class CallKeeper:
    def __init__(self, ring: Ring, budget: MemoryBudget, mirror_id: str, head: RequestHead) -> None:
        """`budget` is for the replies that are still arriving."""
        self._ring = ring
        self._budget = budget
        self._mirror_id = mirror_id
        self.reader = CallReader(head)
        self._call: Call | None = None
        self._body: bytearray | None = bytearray()

    def post_call(self) -> Call:
        """From now on, a copy's call that matches it waits for the answer."""
        if self._call is None:
            self._call = self.reader.finish()
            self._ring.post(self._mirror_id, msgspec.msgpack.encode(self._call))
        return self._call

    def add_response_body(self, piece: Piece) -> None:
        if self._body is None:
            return
        if len(piece.wire) > min(self._budget.free, MAX_ANSWER_BYTES - len(self._body)):
            self._take_body()
        else:
            self._body += piece.wire
            self._budget.free -= len(piece.wire)

    def post_reply(self, head: ResponseHead) -> None:
        body = self._take_body()
        is_kept = body is not None and head.status != 101  # What follows an upgrade is no answer.
        self._post(Answer(time.time(), head.to_bytes() + (body or b"") if is_kept else b""))

    def post_failure(self, failure: Failure, error: str) -> None:
        self._take_body()
        self._post(Answer(time.time(), failure=failure, error=error))

    def _post(self, answer: Answer) -> None:
        self._ring.post(self.post_call().id, msgspec.msgpack.encode(answer))

    def _take_body(self) -> bytearray | None:
        body, self._body = self._body, None
        self._budget.free += len(body or b"")
        return body
