"""Keeps credentials out of the names and messages that a worker reports."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote, quote_plus

from neo.load.worker_config import Account, WorkerConfig
from neo.text.printable import printable

_MAX_TEXT_LENGTH = 200
_DISTINCTIVE_LENGTH = 8
"""A shorter value could be part of any word, so it is replaced only where it stands alone."""
_CREDENTIAL_NAME = re.compile(r"pass|pwd|secret|token|key|pin|otp|mail|user|login|auth|cookie", re.IGNORECASE)
_WORD = re.compile(r"[^\s/'\"=&?,:;()\[\]{}<>]+")
_JWT = re.compile(r"eyJ[\w-]{8,}[\w.-]*")


class Redactor:
    def __init__(self, config: WorkerConfig) -> None:
        self._headers = {
            name.lower(): [value, *value.split()[1:], *_WORD.findall(value)[1:]]
            for name, value in config.headers.items()
        }
        self._names_by_secret = {value: name for account in config.accounts for name, value in _secrets_in(account)}

    def redact(self, text: str, own_secrets: Account) -> str:
        """Return the text, shortened and printable, with `{password}` and so on in place of credentials.

        The client's own secrets are found anywhere, also when escaped. Those of other accounts are found as words.
        """
        secrets = [*_secrets_in(own_secrets), *_secrets_in(self._headers)]
        names_by_form = {form: name for name, value in secrets for form in _escaped_forms(value)}
        # This cut is far beyond the part that is kept, so half of a secret is never shown.
        text = text[: 100 * _MAX_TEXT_LENGTH]
        if names_by_form:
            longest_first = sorted(names_by_form, key=len, reverse=True)
            text = re.sub("|".join(map(_pattern, longest_first)), lambda found: f"{{{names_by_form[found[0]]}}}", text)
        text = _WORD.sub(self._redact_word, _JWT.sub("{token}", text))
        return printable(text[:_MAX_TEXT_LENGTH])

    def _redact_word(self, found: re.Match[str]) -> str:
        return f"{{{self._names_by_secret[found[0]]}}}" if found[0] in self._names_by_secret else found[0]


def _secrets_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, field in value.items():
            yield from _secrets_in(field, key)
    elif isinstance(value, list):
        for item in value:
            yield from _secrets_in(item, name)
    elif value and (len(str(value)) >= _DISTINCTIVE_LENGTH or _CREDENTIAL_NAME.search(name)):
        yield name, str(value)


def _escaped_forms(value: str) -> set[str]:
    raw = value.encode(errors="replace")
    escaped = repr(value)[1:-1], repr(f'"{value}')[2:-1], repr(raw)[2:-1], json.dumps(value)[1:-1]
    return {value, *escaped, quote(raw), quote(raw, safe=""), quote_plus(raw)}


def _pattern(form: str) -> str:
    escaped = re.escape(form)
    return escaped if len(form) >= _DISTINCTIVE_LENGTH else rf"(?<![^\W_]){escaped}(?![^\W_])"
