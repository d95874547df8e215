"""One tagged request on its way through the proxy, until it is a record."""

from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Literal

from neo.capture import metrics
from neo.files import MEGABYTE
from neo.http.body_buffer import Capture
from neo.http.framing import Piece
from neo.http.heads import RequestHead, ResponseHead, tokens, values
from neo.http.tag import Tag, new_exchange
from neo.http.target import Target
from neo.mirroring.reload import Setup
from neo.record import FORMAT, Failure, Record, Request, Response, header_text

if TYPE_CHECKING:
    from neo.mirroring.runtime import Mirror


class Exchange:
    """It ends once, stored or dropped. It keeps the setup that it began with, whatever is reloaded meanwhile."""

    def __init__(
        self, mirror: "Mirror", setup: Setup, tag: Tag, head: RequestHead, scheme: str, target: Target | None = None
    ) -> None:
        self.setup = setup
        self.tag = tag
        self.head = head
        self.scheme = scheme
        self.target = target
        """Where the copy goes, on an entry."""
        self.name = new_exchange()
        self.response_head: ResponseHead | None = None
        self.is_open = True
        self.awaits_copy = target is not None
        """It is sampled, and not yet counted as sent or as dropped."""
        self._mirror = mirror
        self._key = mirror.key
        self._started_at = datetime.now(UTC)
        self._holders = 1
        self.upload, self.download = self.new_capture(), self.new_capture()
        is_chunked = target is not None and bool(tokens(head.headers, b"transfer-encoding"))
        self.upload_on_wire = self.new_capture() if is_chunked else self.upload
        mirror.exchanges.add(self)
        mirror.row.add(metrics.CAPTURED)

    @property
    def capture_limit(self) -> int:
        return int(self.setup.rules.mirror.capture_limit_mb * MEGABYTE)

    def new_capture(self) -> Capture:
        return Capture(self.capture_limit, partial(self._key.body_digest, self.tag.id), self._mirror.allowance)

    def take_upload(self, piece: Piece) -> None:
        if not self.is_open:
            return
        self.upload.add(piece.content)
        if self.upload_on_wire is not self.upload:
            self.upload_on_wire.add(piece.wire)
        if self.awaits_copy and not (self.upload.is_whole and self.upload_on_wire.is_whole):
            self.drop("too_large" if self.upload_on_wire.length > self.capture_limit else "memory_cap")

    def take_download(self, piece: Piece) -> None:
        if self.is_open:
            self.download.add(piece.content)

    def store(self, duration_ms: float | None, failure: Failure | None, error: str | None, *, cut: bool) -> None:
        """`cut` says that the request's body had not ended."""
        if self.awaits_copy:
            self.drop("upload_cut")
        if not self.is_open:
            return
        head = None if failure else self.response_head
        record = self.record(
            self.tag,
            self.name,
            self.upload.as_request(self.head, self.scheme, cut=cut),
            head and self.download.as_response(head),
            duration_ms=duration_ms,
            failure=failure,
            error=error,
            build=self.build_named_in(head) or self.setup.settings.build,
        )
        self._mirror.outbox.put(record)
        self._end()

    def drop(self, cause: str) -> None:
        if not self.is_open:
            return
        if self.awaits_copy:
            self.awaits_copy = False
            self._mirror.note_unsent(cause)
            self._mirror.row.add(metrics.DROPPED, "not_copied")
        else:
            self._mirror.outbox.drop(cause, self.tag.side)
        self._end()

    def record(
        self,
        tag: Tag,
        name: str | None,
        request: Request,
        response: Response | None,
        *,
        duration_ms: float | None,
        failure: Failure | None,
        error: str | None,
        build: str | None,
    ) -> Record:
        role: Literal["entry", "recorder"] = "entry" if self.target else "recorder"
        return Record(
            format=FORMAT,
            id=tag.id,
            side=tag.side,
            pool=self.setup.settings.pool,
            host=self.setup.settings.host,
            started_at=self._started_at,
            duration_ms=duration_ms,
            request=request,
            response=response,
            error=error,
            failure=failure,
            build=build,
            parent=tag.parent,
            exchange=name,
            role=role,
            target=self.target.authority if self.target and tag.side != "CONTROL" else None,
        )

    def build_named_in(self, head: ResponseHead | None) -> str | None:
        name = self.setup.rules.mirror.build_header
        found = values(head.headers, name.strip().lower().encode()) if name and head else []
        return header_text(found[0][:200]) if found else None

    def hold_upload(self) -> None:
        """A copy needs the request's body until it has its own record."""
        self._holders += 1

    def release_upload(self) -> None:
        self._holders -= 1
        if self._holders == 0:
            self.upload.release()
            self.upload_on_wire.release()

    def _end(self) -> None:
        self.is_open = False
        self._mirror.exchanges.discard(self)
        self.download.release()
        self.release_upload()
