"""Reads a message's body: undoes its content encoding, and decodes it if it is text."""

import codecs
import re

from w3lib.encoding import html_body_declared_encoding, read_bom, resolve_encoding

from neo.http.body_format import declared_format, is_binary_type, is_text_type
from neo.http.compression import CODINGS, BrokenStream, TruncatedStream, coding_of, decompress
from neo.record import Message

MAX_BODY_BYTES = 16 * 1024 * 1024
_MAX_CODINGS = 3
_META_CHARSET_BYTES = 10_000
_CHARSET_LABEL = re.compile(r"""charset\s*=\s*["']?([\w.:-]{1,40})""", re.IGNORECASE)
# w3lib gives these names to charsets that browsers refuse to decode.
_NOT_DECODABLE = ("replacement", "x-user-defined")
# Text in these charsets is valid UTF-8 too, but means something else.
_SEVEN_BIT_CHARSET = re.compile(r"utf.?7|hz|2022", re.IGNORECASE)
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
    label = found[1] if (found := _CHARSET_LABEL.search(message.header("content-type") or "")) else ""
    charset = _declared_charset(data, label, kind)
    if charset in _NOT_DECODABLE or (not charset and _SEVEN_BIT_CHARSET.search(label)):
        raise UnreadableBody("unknown charset")
    try:
        text = _decode(data, charset or "utf-8", message.cut)
    except UnicodeDecodeError:
        if label and not charset:
            raise UnreadableBody("unknown charset") from None
        if not (charset or is_text_type(kind)):
            return data
        # Invalid bytes become `\xNN`, so that two different ones still differ.
        text = data.decode(charset or "cp1252", "backslashreplace")
    eight_bit = data
    if charset and charset.startswith("utf-16"):
        text = text.removeprefix("\ufeff")
        eight_bit = text.encode()
    controls = len(eight_bit) - len(eight_bit.translate(None, _CONTROL_BYTES))
    return data if controls and controls > (len(eight_bit) // 100 if is_text_type(kind) else 0) else text


def _declared_charset(data: bytes, label: str, kind: str) -> str | None:
    """Return the charset that a byte order mark, the header or the markup names, if browsers know it.

    This does not use `html_encoding`, which guesses when none is named. A guess may differ between the two sides, and
    a wrong one hides secrets from masking: it turns `Muñoz` into `Muńoz`, or joins a letter to the byte before it.
    """
    if charset := read_bom(data)[0] or (label and resolve_encoding(label)):
        return charset
    may_declare = not label and declared_format(kind) in ("html", "xml") and not data.isascii()
    return html_body_declared_encoding(data[:_META_CHARSET_BYTES]) if may_declare else None


def _decode(data: bytes, charset: str, cut: bool) -> str:
    """A cut body may end within a character, which is then left out."""
    return codecs.getincrementaldecoder(charset)().decode(data) if cut else data.decode(charset)
