"""Caches what has been parsed of a record, so that the three comparisons with a control parse it only once."""

from collections.abc import Iterable, Sequence

from propcache.api import cached_property

from neo.comparators.registry import Document, Format, read_document
from neo.http.body import UnreadableBody, media_type, read_body
from neo.http.faults import FAULTS
from neo.http.same_request import without_proxy_headers
from neo.record import Headers, Message, Record
from neo.rules.rewrite import Rewrite


class Body:
    def __init__(self, message: Message, *, as_sent: bool) -> None:
        self.message = message
        self.content: str | bytes = ""
        self.unreadable: str | None = None
        self.faults = set(message.faults)
        self._documents: dict[tuple[str, Format | None], Document] = {}
        try:
            self.content, faults = read_body(message, as_sent=as_sent)
            self.faults.update(faults)
        except UnreadableBody as error:
            self.content, self.unreadable = message.body_base64 or b"", error.reason
            if error.reason in FAULTS:
                self.faults.add(error.reason)

    @cached_property
    def media_type(self) -> str:
        return media_type(self.message)

    @property
    def text(self) -> str:
        """The content, or an empty text if it is binary."""
        return self.content if isinstance(self.content, str) else ""

    @property
    def as_bytes(self) -> bytes:
        return self.content if isinstance(self.content, bytes) else self.content.encode(errors="backslashreplace")

    @property
    def format_name(self) -> str:
        return self.document(self.content).format.name if isinstance(self.content, str) else "bytes"

    def document(self, text: str, format: Format | None = None) -> Document:
        """Parse `text`, which is the content of this body, perhaps normalised for one comparison."""
        if (text, format) not in self._documents:
            document = Document(format, format.read(text)) if format else read_document(text, self.media_type)
            self._documents[text, format] = document
        return self._documents[text, format]


class ParsedRecord:
    def __init__(self, record: Record, ignored_headers: Iterable[str] = (), rewrites: Sequence[Rewrite] = ()) -> None:
        """`ignored_headers` are the request headers that the `[mirror]` rules set or drop on a copy."""
        self.record = record
        self.rewrites = rewrites
        self._ignored_headers = {name.lower() for name in ignored_headers}

    @cached_property
    def request_headers(self) -> Headers:
        return without_proxy_headers(self.record.request.headers, self._ignored_headers)

    @cached_property
    def request_body(self) -> Body:
        return Body(self.record.request, as_sent=self.record.mask_key is None)

    @cached_property
    def response_body(self) -> Body:
        return Body(self.record.response or Message(), as_sent=self.record.mask_key is None)

    @cached_property
    def request_text(self) -> str:
        """The values of the headers, the URL and the body, for searching."""
        return "\n".join([*_header_values(self.request_body), self.record.request.url, self.request_body.text])

    @cached_property
    def response_text(self) -> str:
        return "\n".join([*_header_values(self.response_body), self.response_body.text])


def _header_values(body: Body) -> list[str]:
    return [value for _, value in body.message.headers + body.message.trailers]
