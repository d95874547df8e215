"""Removes what differs only because of a side's address or mask key, before the sides are compared."""

import re
from functools import lru_cache
from urllib.parse import quote

from neo.mask_token import TOKEN
from neo.record import Headers, Record

_ORIGIN = re.compile(r"(https?)://([^/?#@\s]{1,260})(?![^/?#])")


class Normaliser:
    def __init__(self, base: Record, new: Record) -> None:
        self.keys_differ = base.mask_key != new.mask_key
        self.saw_tokens = False
        self._hosts = _host_replacements(_origin(base), _origin(new))

    def text(self, text: str) -> str:
        if self._hosts is not None:
            pattern, replacements = self._hosts
            text = pattern.sub(lambda found: replacements[found[0]], text)
        if self.keys_differ and "neo_" in text:
            text, count = TOKEN.subn(lambda token: f"neo_{token['kind']}_{token['type']}_{'f' * 16}", text)
            self.saw_tokens |= count > 0
        return text

    def headers(self, headers: Headers) -> Headers:
        if self._hosts is None and not self.keys_differ:
            return headers
        return [(name, self.text(value)) for name, value in headers]


def request_ports(base: Record, new: Record) -> tuple[str, str]:
    return _origin(base)[1].partition(":")[2], _origin(new)[1].partition(":")[2]


def _origin(record: Record) -> tuple[str, str]:
    found = _ORIGIN.match(record.request.url)
    scheme, host = found.groups() if found else ("http", "")
    return scheme, record.request.header("host") or host


@lru_cache(maxsize=256)
def _host_replacements(base: tuple[str, str], new: tuple[str, str]) -> tuple[re.Pattern[str], dict[str, str]] | None:
    """Map each form in which a page can repeat N+1's address to the same form of N's address.

    N's forms map to themselves, because N's address may contain N+1's.
    """
    if base[1] == new[1] or not base[1] or not new[1]:
        return None
    forms = [(f"{base[0]}://{base[1]}", f"{new[0]}://{new[1]}"), (f"//{base[1]}", f"//{new[1]}")]
    if all("." in host or ":" in host for host in (base[1], new[1])):
        forms.append((base[1], new[1]))  # A bare name such as "new" is also a word.
    replacements = {}
    for base_form, new_form in forms:
        for encode in (str, lambda text: quote(text, safe=""), quote, lambda text: text.replace("/", "\\/")):
            replacements[encode(base_form)] = replacements[encode(new_form)] = encode(base_form)
    alternatives = "|".join(map(re.escape, sorted(replacements, key=len, reverse=True)))
    return re.compile(rf"(?:{alternatives})(?![\w-]|[.:]\w)"), replacements
