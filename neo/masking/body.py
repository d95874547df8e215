"""What a body is, going by its type and by its first bytes, since servers mislabel."""

import re

from neo.masking.hit import Hit, Reason, Syntax

_CUT = Reason("cut", "last word of a cut body")
_LEAD = re.compile(rb"(?:\xef\xbb\xbf|\)\]\}',?)?\s*+")
_JSON_START = re.compile(rb'\{\s*+["}]|\[\s*+(?:["\[\]{]|-?\d++\s*+[,.\]])')
_FORM = re.compile(rb"[\w.%\[\]-]++=[^\s&<>]*+(?:&[\w.%\[\]-]++=[^\s&<>]*+)++")
_HTML_START = re.compile(rb"<(?:!doctype html|html|head|body|div|p|script|span|form|table|a|ul|h1)\b", re.IGNORECASE)
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|....ftypavi[fs]|\x00\x00\x01\x00", re.DOTALL)
_LAST_WORD_BACKWARDS = re.compile(rb"[\w.@%+=/~\x80-\xf4-]++(?: \d{1,6}(?![A-Za-z])\+?)*+")


def syntax_of(media_type: str, text: bytes) -> Syntax:
    if media_type.startswith("multipart/"):
        return "multipart"
    lead = _LEAD.match(text)
    start = lead.end() if lead else 0
    if ("json" in media_type and text[start : start + 1] != b"<") or _JSON_START.match(text, start):
        return "json"
    if (media_type.endswith("urlencoded") and text[start : start + 1] != b"<") or _FORM.fullmatch(text):
        return "form"
    if media_type.endswith(("csv", "tab-separated-values")):
        return "csv"
    if media_type.endswith(("script", "css")):
        return "code"
    if "html" in media_type or (_HTML_START.match(text, start) and not media_type.endswith("xml")):
        return "html"
    return "xml" if media_type.endswith("xml") or text[start : start + 1] == b"<" else "text"


def is_image(media_type: str, data: bytes) -> bool:
    return media_type.startswith("image/") and _IMAGE_START.match(data) is not None


def last_word(text: bytes) -> list[Hit]:
    """Half an e-mail address or a card number no longer has its shape."""
    found = _LAST_WORD_BACKWARDS.match(text[:-4097:-1])
    if found is None:
        return []
    start = len(text) - found.end()
    while text[start] & 0xC0 == 0x80 and start:
        start -= 1
    word = text[start:]
    if name := re.match(rb"[\w.-]+=", word):
        start += name.end()
    return [Hit(start, len(text), _CUT, text[start:])]
