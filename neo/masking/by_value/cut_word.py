"""Finds the last word of a body that was cut short."""

import re

from neo.masking.hit import Hit, Reason

_CUT = Reason("cut", "last word of a cut body")
_LAST_WORD_BACKWARDS = re.compile(rb"[\w.@%+=/~\x80-\xf4-]++(?> \d{1,6}(?![A-Za-z])\+?)*+")


def last_word_hits(text: bytes) -> list[Hit]:
    """The last word is always masked, because half an e-mail address or card number matches no pattern."""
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
