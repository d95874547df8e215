"""The name in `Ada Lovelace <ada@example.com>`, told apart from the words of a sentence before it."""

import re

from neo.masking.budget import spend
from neo.masking.hit import Hit, Reason
from neo.masking.names import vocabulary
from neo.masking.names.matching import is_role

_REASON = Reason("name", "shape name before an e-mail address")
_REACH = 120
_MOST_WORDS = 5
_OPENERS = frozenset(vocabulary.OPENERS.split())
_PARTICLES = frozenset("van von der den de del della di da dos du la le af bin al".split())  # noqa: SIM905
_QUOTED = re.compile(r'"([^\W\d_][^"\\<>=:@\n\udcff]*)"\Z')
# Read backwards. Only an initial has a full stop.
_WORD = re.compile(r"(?:\.[^\W\d_]|[^\W\d_]++(?:['\u2019-][^\W\d_]++)*+)(?![\w@])")
_BEGINS_VALUE = re.compile(r"""(?:\A|["'\n:=>\udcff]|>,) *\Z""")
_ENDS_VALUE = re.compile(rb"""> *(?:["'\r\n,<\xff]|\Z)""")
_CREDITS = re.compile(r"\b(?:[Bb]y|[Ff]rom|\d{4},?) \Z")


def display_name(text: bytes, start: int, end: int) -> list[Hit]:
    """Before the address that stands here between angle brackets."""
    spend(20)
    reach = max(start - _REACH, 0)
    written = text[reach : start - 1].rstrip(b" ")
    before, last = written.decode(errors="surrogateescape"), reach + len(written)
    if quoted := _QUOTED.search(before):
        name, last = "" if quoted[1][0].islower() else quoted[1], last - 1
    else:
        name = _unquoted(before, text[start:end].partition(b"@")[0], bool(_ENDS_VALUE.match(text, end)))
    value = name.encode(errors="surrogateescape")
    return [Hit(last - len(value), last, _REASON, value)] if value else []


def _unquoted(before: str, mailbox: bytes, ends_value: bool) -> str:
    """Capitals alone prove nothing: the words must fill their value, be credited, or recur in the address."""
    words = _capitalised_ending(before)
    while words and (words[0].lower() in _OPENERS or words[0] in _PARTICLES):
        del words[0]
    name = " ".join(words)
    lead = before.removesuffix(name)
    if len(words) > 1 and ((ends_value and _BEGINS_VALUE.search(lead)) or _CREDITS.search(lead)):
        return name
    spelled = "" if is_role(mailbox) else mailbox.decode(errors="replace").lower()
    for index, word in enumerate(words):
        if len(word) > 2 and spelled.startswith((word.lower(), (word[0] + words[-1]).lower())):
            return " ".join(words[index:])
    return ""


def _capitalised_ending(before: str) -> list[str]:
    backwards = before[::-1]
    words: list[str] = []
    position = 0
    while len(words) < _MOST_WORDS and (found := _WORD.match(backwards, position)):
        word = found[0][::-1]
        if not word[0].isupper() and not (words and word in _PARTICLES):
            break
        words.insert(0, word)
        if not backwards.startswith(" ", found.end()):
            break
        position = found.end() + 1
    return words
