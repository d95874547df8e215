"""Keeps credentials out of the names and messages that a worker reports."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from neo.load.plan import Account, Kit
from neo.text.printable import printable

_LONGEST_TEXT = 200
_DISTINCTIVE_LENGTH = 8
"""A shorter value could be part of any word, so it is replaced only where it stands alone."""
_CREDENTIAL_NAME = re.compile(r"pass|pwd|secret|token|key|pin|otp|mail|user|login|auth|cookie", re.IGNORECASE)
_WORD = re.compile(r"[^\s/'\"=&?,:;()\[\]{}<>]+")
_JWT = re.compile(r"eyJ[\w-]{8,}[\w.-]*")


class Credentials:
    def __init__(self, kit: Kit) -> None:
        self._headers = {
            name.lower(): [value, *value.split()[1:], *_WORD.findall(value)[1:]] for name, value in kit.headers.items()
        }
        self._names = {value: name for account in kit.accounts for name, value in _secrets_in(account)}

    def removed_from(self, text: str, own: Account) -> str:
        """The text, short and printable, with `{password}` and so on in place of the values.

        A client's `own` values are found anywhere and in their usual escapes; those of other accounts, as words.
        """
        secrets = [*_secrets_in(own), *_secrets_in(self._headers)]
        spellings = {spelling: name for name, value in secrets for spelling in _spellings(value)}
        # A cut through a secret lies past what is kept, so half of one is never shown.
        text = text[: 100 * _LONGEST_TEXT]
        if spellings:
            longest_first = sorted(spellings, key=len, reverse=True)
            text = re.sub("|".join(map(_pattern, longest_first)), lambda found: f"{{{spellings[found[0]]}}}", text)
        text = _WORD.sub(self._word, _JWT.sub("{token}", text))
        return printable(text[:_LONGEST_TEXT])

    def _word(self, found: re.Match[str]) -> str:
        return f"{{{self._names[found[0]]}}}" if found[0] in self._names else found[0]


def _secrets_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, field in value.items():
            yield from _secrets_in(field, key)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, name)
    elif value and (len(str(value)) >= _DISTINCTIVE_LENGTH or _CREDENTIAL_NAME.search(name)):
        yield name, str(value)


def _spellings(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    escaped = repr(value)[1:-1], repr(f'"{value}')[2:-1], repr(raw)[2:-1], json.dumps(value)[1:-1]
    return {value, *escaped, quote(raw), quote(raw, safe=""), quote_plus(raw)}


def _pattern(spelling: str) -> str:
    escaped = re.escape(spelling)
    return escaped if len(spelling) >= _DISTINCTIVE_LENGTH else rf"(?<![^\W_]){escaped}(?![^\W_])"
