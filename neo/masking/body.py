"""What masking needs to know of a whole body: its syntax, whether it is an image, and where it was cut."""

import re

from neo.http.body_format import likely_formats
from neo.masking.hit import Hit, Reason, Syntax

_CUT = Reason("cut", "last word of a cut body")
_IMAGE_START = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|RIFF....WEBP|....ftypavi[fs]|\x00\x00\x01\x00", re.DOTALL)
_LAST_WORD_BACKWARDS = re.compile(rb"[\w.@%+=/~\x80-\xf4-]++(?: \d{1,6}(?![A-Za-z])\+?)*+")


def syntax_of(media_type: str, text: bytes) -> Syntax:
    likeliest = likely_formats(media_type, text)[0]
    return "json" if likeliest == "json_lines" else likeliest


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
