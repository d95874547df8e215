"""Reads a message's body: undoes its content encoding, and decodes it if it is text."""

import codecs

from w3lib.encoding import html_encoding, http_content_type_encoding

from neo.http.body_format import declared_format, is_binary_type, is_text_type
from neo.http.compression import CODINGS, BrokenStream, TruncatedStream, coding_of, decompress
from neo.record import Message

MAX_BODY_BYTES = 16 * 1024 * 1024
_MAX_CODINGS = 3
_CHARSET_SAMPLE_BYTES = 256 * 1024
_NOT_IN_PYTHON = ("replacement", "x-user-defined")
# The MIME Sniffing standard takes these bytes as proof that something is not text.
_CONTROL_BYTES = bytes([*range(9), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])


class UnreadableBody(Exception):
    """The reason is a few fixed words. It never quotes the message."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason


def media_type(message: Message) -> str:
    """The content type in lower case and without parameters, such as `text/html`. Empty if there is none."""
    return (message.header("content-type") or "").partition(";")[0].strip().lower()


def read_body(message: Message) -> str | bytes:
    """Return the body as text, or as decompressed bytes if it is not text. Raises UnreadableBody."""
    if message.withheld is not None:
        raise UnreadableBody(message.withheld.reason)
    if not message.body_base64:
        return message.body or ""
    data = message.body_base64
    codings = [
        coding
        for name, value in message.headers
        if name.lower() == "content-encoding"
        for coding in value.lower().replace(",", " ").split()
        if coding not in ("identity", "none")
    ]
    if len(codings) > _MAX_CODINGS or any(coding not in CODINGS for coding in codings):
        raise UnreadableBody("unknown encoding")
    if len(data) > MAX_BODY_BYTES:
        raise UnreadableBody("too large")
    for coding in reversed(codings):
        data = _decompressed(data, coding, message.cut)
    return _text_or_bytes(data, message) if data else ""


def _decompressed(data: bytes, coding: str, cut: bool) -> bytes:
    plain = bytearray()
    try:
        for piece in decompress([data], coding):
            if len(plain) + len(piece) > MAX_BODY_BYTES:
                raise UnreadableBody("too large")
            plain += piece
    except BrokenStream as error:
        if cut and plain and isinstance(error, TruncatedStream):
            return bytes(plain)
        if coding_of(data):
            raise UnreadableBody("damaged encoding") from None
        return data  # Stored records and HAR files keep the header of a body that they hold decompressed.
    return bytes(plain)


def _text_or_bytes(data: bytes, message: Message) -> str | bytes:
    kind, content_type = media_type(message), message.header("content-type") or ""
    if is_binary_type(kind) or data.startswith(b"%PDF-"):
        return data
    sample = data[:_CHARSET_SAMPLE_BYTES]
    if declared_format(kind) not in ("html", "xml"):
        sample = sample.replace(b"<", b" ")  # A `<meta charset>` that JSON merely quotes says nothing about the JSON.
    charset = html_encoding(content_type, sample)
    is_unicode, is_labelled = charset.startswith("utf-"), "charset=" in content_type.lower()
    if charset in _NOT_IN_PYTHON or (is_labelled and not is_unicode and not http_content_type_encoding(content_type)):
        raise UnreadableBody("unknown charset")  # Masking cannot find secrets in text that was decoded by a guess.
    if not (is_unicode or is_labelled or is_text_type(kind)):
        return data
    # Stray bytes are spelled out, so that two of them still differ.
    text = codecs.getincrementaldecoder(charset)("backslashreplace").decode(data, final=not message.cut)
    narrow = data
    if charset.startswith("utf-16"):
        text = text.removeprefix("\ufeff")
        narrow = text.encode()
    controls = len(narrow) - len(narrow.translate(None, _CONTROL_BYTES))
    return data if controls > (len(narrow) // 100 if is_text_type(kind) else 0) else text
