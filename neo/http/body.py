"""Reads a message's body: undoes its content encoding, and decodes it if it is text."""

import codecs
import re

from w3lib.encoding import html_encoding, http_content_type_encoding

from neo.http.body_format import declared_format, is_binary_type, is_text_type
from neo.http.compression import CODINGS, BrokenStream, TruncatedStream, coding_of, decompress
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
        self.reason = reason


def media_type(message: Message) -> str:
    """Return the content type in lower case and without parameters, such as `text/html`. It may be empty."""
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
        data = _decompress_body(data, coding, message.cut)
    return _text_or_bytes(data, message) if data else ""


def _decompress_body(data: bytes, coding: str, cut: bool) -> bytes:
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
    kind = media_type(message)
    if is_binary_type(kind) or data.startswith(b"%PDF-"):
        return data
    content_type = (message.header("content-type") or "").lower().replace(" ", "").replace("'", "")
    charset = html_encoding(content_type, _charset_sample(data, kind, message.cut), url=_WESTERN_SITE)
    is_unicode, is_labelled = charset.startswith("utf-"), "charset" in content_type
    has_unknown_label = is_labelled and not is_unicode and not http_content_type_encoding(content_type)
    if has_unknown_label or charset in _NOT_DECODABLE or (is_labelled and _UTF_7.search(content_type)):
        raise UnreadableBody("unknown charset")  # Masking could not find the secrets in it.
    if not (is_unicode or is_labelled or is_text_type(kind)):
        return data
    # Invalid bytes become `\xNN`, so that two different ones still differ. A cut body may end within a character.
    text = codecs.getincrementaldecoder(charset)("backslashreplace").decode(data, final=not message.cut)
    eight_bit = data
    if charset.startswith("utf-16"):
        text = text.removeprefix("\ufeff")
        eight_bit = text.encode()
    controls = len(eight_bit) - len(eight_bit.translate(None, _CONTROL_BYTES))
    return data if controls and controls > (len(eight_bit) // 100 if is_text_type(kind) else 0) else text


def _charset_sample(data: bytes, kind: str, cut: bool) -> bytes:
    """Prepare a body for w3lib, which takes every input for the start of an HTML page."""
    sample = data[:_CHARSET_SAMPLE_BYTES]
    if declared_format(kind) not in ("html", "xml"):
        sample = sample.replace(b"<", b" ")  # A `<meta charset>` that JSON only quotes says nothing about the JSON.
    is_whole = len(sample) == len(data) and not cut
    return sample + b" " if is_whole else sample  # The last byte of a whole body is not half of a UTF-8 character.
