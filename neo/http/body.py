"""Reads a message's body: undoes its content encoding, decodes it if it is text, and names its faults."""

import codecs
import re
from typing import NamedTuple

from w3lib.encoding import html_body_declared_encoding, html_encoding, http_content_type_encoding

from neo.http.body_format import declared_format, is_binary_type, is_text_type
from neo.http.compression import CODINGS, BrokenStream, TruncatedStream, coding_of, decompress, has_zlib_header
from neo.http.faults import Fault
from neo.record import Message

MAX_BODY_BYTES = 16 * 1024 * 1024
_MAX_CODINGS = 3
_CHARSET_SAMPLE_BYTES = 256 * 1024
# w3lib reads an unlabelled body as Firefox does, which goes by the site's country. A British address means Windows-1252
# for Latin text; without one, `Muñoz` can become `Muńoz`, which masking would not know again. Nothing connects to it.
_WESTERN_SITE = "http://example.uk/"
# w3lib gives these names to charsets that browsers refuse to decode.
_NOT_DECODABLE = ("replacement", "x-user-defined")
_UTF_7 = re.compile(r"utf.?7")
# The MIME Sniffing standard takes these bytes as proof that something is not text.
_CONTROL_BYTES = bytes([*range(9), 0x0B, *range(0x0E, 0x1B), *range(0x1C, 0x20)])


class UnreadableBody(Exception):
    """The reason is a few fixed words. It never quotes the message."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = str(reason)


class DecodedBody(NamedTuple):
    content: str | bytes
    faults: tuple[str, ...] = ()
    """The repairs and guesses that reading it took."""


def media_type(message: Message) -> str:
    """Return the content type in lower case and without parameters, such as `text/html`. It may be empty."""
    return (message.header("content-type") or "").partition(";")[0].strip().lower()


def content_codings(message: Message) -> list[str]:
    return [
        coding
        for name, value in message.headers
        if name.lower() == "content-encoding"
        for coding in value.lower().replace(",", " ").split()
        if coding not in ("identity", "none")
    ]


def read_body(message: Message, *, as_sent: bool = False) -> DecodedBody:
    """Return the body as text, or as decompressed bytes if it is not text. Raises UnreadableBody.

    Stored records, imports and HAR files keep the `Content-Encoding` of a body that they hold decompressed. So a body
    that is not in its encoding has a fault only if it is `as_sent`.
    """
    if message.withheld is not None:
        raise UnreadableBody(message.withheld.reason)
    if not message.body_base64:
        return DecodedBody(message.body or "")
    data, codings = message.body_base64, content_codings(message)
    if len(codings) > _MAX_CODINGS or any(coding not in CODINGS for coding in codings):
        raise UnreadableBody(Fault.UNKNOWN_ENCODING)
    if len(data) > MAX_BODY_BYTES:
        raise UnreadableBody("too large")
    faults: list[str] = []
    for coding in reversed(codings):
        data, fault = _decompress_body(data, coding, message.cut)
        if fault and as_sent:
            faults.append(fault)
    content, fault = _text_or_bytes(data, message) if data else ("", None)
    return DecodedBody(content, (*faults, fault) if fault else tuple(faults))


def _decompress_body(data: bytes, coding: str, cut: bool) -> tuple[bytes, Fault | None]:
    plain = bytearray()
    try:
        for piece in decompress([data], coding):
            if len(plain) + len(piece) > MAX_BODY_BYTES:
                raise UnreadableBody("too large")
            plain += piece
    except BrokenStream as error:
        if cut and plain and isinstance(error, TruncatedStream):
            return bytes(plain), None
        if coding_of(data):
            raise UnreadableBody(Fault.DAMAGED_ENCODING) from None
        # Brotli and deflate have no magic number, so only the look of the data tells a damaged stream from none.
        is_damaged = coding in ("br", "deflate") and _count_controls(data) > 0
        return data, Fault.DAMAGED_ENCODING if is_damaged else Fault.NOT_COMPRESSED
    return bytes(plain), Fault.BARE_DEFLATE if coding == "deflate" and data and not has_zlib_header(data) else None


def _text_or_bytes(data: bytes, message: Message) -> tuple[str | bytes, Fault | None]:
    kind = media_type(message)
    if is_binary_type(kind) or data.startswith(b"%PDF-"):
        return data, None
    if is_text_type(kind) and coding_of(data):
        return data, Fault.UNLABELLED_COMPRESSION
    content_type = (message.header("content-type") or "").lower().replace(" ", "").replace("'", "")
    sample = _charset_sample(data, kind, message.cut)
    charset = html_encoding(content_type, sample, url=_WESTERN_SITE)
    is_unicode, is_labelled = charset.startswith("utf-"), "charset" in content_type
    has_unknown_label = is_labelled and not is_unicode and not http_content_type_encoding(content_type)
    if has_unknown_label or charset in _NOT_DECODABLE or (is_labelled and _UTF_7.search(content_type)):
        raise UnreadableBody(Fault.UNKNOWN_CHARSET)  # Masking could not find the secrets in it.
    if not (is_unicode or is_labelled or is_text_type(kind)):
        return data, None
    text, is_valid = _decode(data, charset, message.cut)
    eight_bit = data
    if charset.startswith("utf-16"):
        text = text.removeprefix("\ufeff")
        eight_bit = text.encode()
    if _count_controls(eight_bit) > (len(eight_bit) // 100 if is_text_type(kind) else 0):
        return data, None
    if declared_format(kind) in ("json", "json_lines"):
        # RFC 8259, 8.1: JSON is UTF-8, and clients ignore a charset that says otherwise.
        is_utf_8 = is_valid if charset == "utf-8" else eight_bit is data and _decode(data, "utf-8", message.cut)[1]
        return text, None if is_utf_8 else Fault.JSON_NOT_UTF_8
    if not is_valid:
        return text, Fault.INVALID_BYTES
    return text, Fault.UNDECLARED_CHARSET if not is_labelled and _is_guess(charset, sample, kind, text) else None


def _decode(data: bytes, charset: str, cut: bool) -> tuple[str, bool]:
    """Return the text, and whether all bytes were valid. A cut body may end within a character."""
    decoder = codecs.getincrementaldecoder(charset)
    try:
        return decoder().decode(data, final=not cut), True
    except UnicodeError:
        # Invalid bytes become `\xNN`, so that two different ones still differ.
        return decoder("backslashreplace").decode(data, final=not cut), False


def _is_guess(charset: str, sample: bytes, kind: str, text: str) -> bool:
    """Whether a body with no charset in its header needs one, and names none itself. Clients guess differently."""
    if text.isascii() or sample.startswith((codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return False
    if charset == "utf-8" and kind not in ("text/html", "text/plain", "text/csv"):
        return False  # Other types are UTF-8 by default, or take the charset of their page.
    return html_body_declared_encoding(sample) is None


def _count_controls(data: bytes) -> int:
    return len(data) - len(data.translate(None, _CONTROL_BYTES))


def _charset_sample(data: bytes, kind: str, cut: bool) -> bytes:
    """Prepare a body for w3lib, which takes every input for the start of an HTML page."""
    sample = data[:_CHARSET_SAMPLE_BYTES]
    if declared_format(kind) not in ("html", "xml"):
        sample = sample.replace(b"<", b" ")  # A `<meta charset>` that JSON only quotes says nothing about the JSON.
    is_whole = len(sample) == len(data) and not cut
    return sample + b" " if is_whole else sample  # The last byte of a whole body is not half of a UTF-8 character.
