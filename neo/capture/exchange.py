"""One tagged request and its reply, captured as they pass through the proxy."""

from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import structs

from neo.capture import metrics
from neo.capture.config import CaptureConfig
from neo.capture.copies import Copy
from neo.capture.filters import with_copy_rules
from neo.capture.metrics import Counters
from neo.capture.records import build_record, build_request
from neo.capture.sink import RecordSink, count_dropped_copies, count_dropped_records
from neo.http.body_buffer import MemoryBudget
from neo.http.framing import Piece
from neo.http.heads import RawHeaders, RequestHead, ResponseHead, tokens
from neo.http.reply import Reply
from neo.http.tag import Tag, new_exchange_id
from neo.http.target import Target
from neo.record import Failure, Record, Request, Side, Stubbed


class Exchange:
    """One request and its reply, while they are captured. Call `store` or `drop` to end it; later calls do nothing.

    An exchange keeps its config even if the settings are reloaded.
    """

    def __init__(
        self,
        config: CaptureConfig,
        tag: Tag,
        head: RequestHead,
        scheme: str,
        target: Target | None,
        *,
        sink: RecordSink,
        counters: Counters,
        budget: MemoryBudget,
        on_end: Callable[["Exchange"], None],
    ) -> None:
        """`target` is where the copy for N+1 goes. It is None if the request is only recorded."""
        self.config = config
        self.tag = tag
        self.head = head
        self.target = target
        self.id = new_exchange_id()
        self.reply = Reply(config.new_buffer(tag.id, budget))
        self.is_open = True
        self.needs_copy = target is not None
        """The request was sampled, and its copy is not yet counted as sent or as dropped."""
        self.is_copied_later = False
        """The whole request has arrived, and its copy goes out after N has answered."""
        self.why_not_copied: str | None = None
        self.stubbed: Stubbed | None = None
        self.is_chosen: Callable[[bytes], bool] | None = None
        """It says whether a request with this body is copied, if a rule reads the body."""
        self._scheme = scheme
        self._sink = sink
        self._counters = counters
        self._on_end = on_end
        self._started_at = datetime.now(UTC)
        self._body = config.new_buffer(tag.id, budget)
        needs_chunks = target is not None and bool(tokens(head.headers, b"transfer-encoding"))
        self._wire_body = config.new_buffer(tag.id, budget) if needs_chunks else self._body
        self._trailers: RawHeaders = ()
        self._body_users = 1
        counters.add(metrics.RECORDS_CAPTURED)

    @property
    def age_seconds(self) -> float:
        return (datetime.now(UTC) - self._started_at).total_seconds()

    @property
    def kept_bytes(self) -> int:
        return sum(body.length for body in {self._body, self._wire_body, self.reply.body} if not body.withheld)

    def add_request_body(self, piece: Piece) -> None:
        if not self.is_open:
            return
        self._body.add(piece.content)
        self._trailers = piece.trailers
        if self._wire_body is not self._body:
            self._wire_body.add(piece.wire)
        if self.needs_copy and (self._body.withheld or self._wire_body.withheld):
            self.drop("too_large" if self._wire_body.is_past_limit else "memory_cap")

    def apply_body_rules(self) -> None:
        """Call this once the whole request has arrived.

        N has the tag by then, so recorders store its calls. A record without content tells compare to skip them.
        """
        if not (self.needs_copy and self.is_chosen) or self.is_chosen(self._body.content):
            return
        record = build_record(
            self.config,
            self.tag,
            Request(method=self.head.method.decode(), url=f"{self._scheme}://left-out/"),
            Reply(self.reply.body, failure="other", error="a [mirror] rule left the request out"),
            exchange_id=self.id,
            started_at=self._started_at,
            role="entry",
            recorded_target=None,
        )
        self._counters.add(metrics.RECORDS_CAPTURED)
        self._sink.put(structs.replace(record, left_out=True))
        self.drop("filter")

    def set_reply_head(self, head: ResponseHead) -> None:
        self.reply.head = head

    def add_response_body(self, piece: Piece) -> None:
        if self.is_open:
            self.reply.body.add(piece.content)
            self.reply.trailers = piece.trailers

    def make_copy(self, side: Side, target: Target) -> Copy:
        """Call this once the whole request has arrived, and `release_request_body` when the copy is finished."""
        body = self._body.content
        copy = Copy(
            config=self.config,
            mirror_id=self.tag.id,
            side=side,
            target=target,
            head=self.head._replace(headers=with_copy_rules(self.head, self.config.rules, target.authority)),
            body=body,
            wire_body=body if self._wire_body is self._body else self._wire_body.content,
            scheme=self._scheme,
            started_at=self._started_at,
            recorded_target=target if side == "NEW" else None,
            trailers=self._trailers,
        )
        self._body_users += 1
        return copy

    def release_request_body(self) -> None:
        """The body counts against the memory budget until the exchange and all of its copies are finished."""
        self._body_users -= 1
        if self._body_users == 0:
            self._body.release()
            self._wire_body.release()

    def store(self, duration_ms: float | None, failure: Failure | None, error: str | None, *, cut: bool) -> None:
        """`cut` says that the end of the request's body never arrived."""
        if self.needs_copy and not self.is_copied_later:
            self.drop("upload_cut")
        if not self.is_open:
            return
        record = build_record(
            self.config,
            self.tag,
            build_request(self.head, self._body, self._scheme, self._trailers, cut=cut),
            Reply(
                self.reply.body,
                None if failure else self.reply.head,
                duration_ms,
                failure,
                error,
                trailers=self.reply.trailers,
            ),
            exchange_id=self.id,
            started_at=self._started_at,
            role="entry" if self.target else "recorder",
            recorded_target=self.target,
            default_build=self.config.build,
        )
        self._put(structs.replace(record, stubbed=self.stubbed) if self.stubbed else record)
        self._end()

    def drop(self, cause: str) -> None:
        if not self.is_open:
            return
        if self.needs_copy:
            self.needs_copy, self.why_not_copied = False, cause
            count_dropped_copies(self._sink, self._counters, cause)
            self._counters.add(metrics.RECORDS_DROPPED, "not_copied")
        else:
            count_dropped_records(self._sink, self._counters, cause, self.tag.side)
        self._end()

    def _put(self, record: Record) -> None:
        self._sink.put(record)

    def _end(self) -> None:
        self.is_open = False
        self.reply.body.release()
        self.release_request_body()
        self._on_end(self)
