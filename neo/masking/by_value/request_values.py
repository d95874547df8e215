"""Finds, in each record of one id, the people and secrets that any of its records or rows has named.

A column is better evidence than a field of a page, so these are searched more eagerly than echoes: also when they are
short or in another letter case, and a long secret also inside a longer word, as in the cache key `sessions_db<key>`.
"""

from collections.abc import Iterable

from neo.masking.budget import spend
from neo.masking.by_value.repeated_values import RepeatedValues
from neo.masking.hit import Hit, Reason
from neo.masking.id_shape import looks_like_id

_MIN_LENGTHS = {"name": 2, "user": 3, "address": 4, "password": 6, "phone": 7}
_MIN_DIGITS = 5
_RULES_FOR_ANY_COLUMN = frozenset({"name address", "name secret", "name session", "name email"})
_KINDS_IN_ANY_CASE = frozenset({"name", "user", "address", "email"})
_GENERATED_KINDS = frozenset({"session", "csrf", "cookie", "token", "auth", "key", "secret"})
_MIN_SECRET_INSIDE_A_WORD = 16


class RequestValues:
    def __init__(self, values: Iterable[tuple[bytes, Reason]]) -> None:
        named = {value: reason for value, reason in values if _may_repeat(value, reason)}
        self._secrets = {
            value: Reason(reason.kind, f"echo of {reason.rule}")
            for value, reason in named.items()
            if reason.kind in _GENERATED_KINDS and len(value) >= _MIN_SECRET_INSIDE_A_WORD and looks_like_id(value)
        }
        cased = {
            form.encode(): reason
            for value, reason in named.items()
            if reason.kind in _KINDS_IN_ANY_CASE
            for form in _in_each_case(value.decode(errors="replace"), reason.kind)
        }
        wanted = [(value, reason) for value, reason in (cased | named).items() if value not in self._secrets]
        self._words = RepeatedValues.of(wanted, _MIN_LENGTHS)

    def __bool__(self) -> bool:
        return bool(self._secrets or self._words)

    def find(self, text: bytes, known: list[Hit]) -> list[Hit]:
        spend(len(self._secrets) * len(text) // 1000)
        hits = []
        for secret, reason in self._secrets.items():
            start = text.find(secret)
            while start >= 0:
                spend(8)
                hits.append(Hit(start, start + len(secret), reason, secret))
                start = text.find(secret, start + len(secret))
        return hits + self._words.find(text, known)


def _may_repeat(value: bytes, reason: Reason) -> bool:
    """A table's name masks all of its columns. But a user's id is no login, and a stored mail's subject no address."""
    if value.isdigit():
        return len(value) >= _MIN_DIGITS and reason.kind != "user" and reason.rule not in _RULES_FOR_ANY_COLUMN
    return reason.kind != "email" or b"@" in value


def _in_each_case(value: str, kind: str) -> list[str]:
    """A short name in lower case is mostly an ordinary word. A slug has hyphens in place of spaces."""
    forms = [value.upper(), value.title()]
    if kind != "name" or len(value) > 4:
        forms += [value.lower(), value.lower().replace(" ", "-")]
    return forms
