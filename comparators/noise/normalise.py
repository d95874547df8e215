"""Removes what differs only because of a side's address or mask key, before the sides are compared."""

import re
from collections.abc import Sequence
from functools import lru_cache
from urllib.parse import quote

from neo.comparators.noise.declared import UndoRewrite, same_hosts
from neo.http.urls import split_url
from neo.mask_token import TOKEN
from neo.record import Headers, Record
from neo.rules.compare import CompareRules
from neo.rules.rewrite import Rewrite, find_rewrite

_NO_RULES = CompareRules()
_REWRITTEN = "a [[mirror.rewrite]] rule sent N+1 another URL, which was compared as equal to N's"
_ORIGIN = re.compile(r"(https?)://([^/?#@\s]{1,260})(?![^/?#])")


class Normaliser:
    def __init__(
        self, base: Record, new: Record, rules: CompareRules = _NO_RULES, rewrites: Sequence[Rewrite] = ()
    ) -> None:
        self.keys_differ = base.mask_key != new.mask_key
        self.saw_tokens = False
        self.applied_rules: dict[str, None] = {_REWRITTEN: None} if new.rewritten else {}
        """Says for each rule that made two things equal what it did."""
        self._same_hosts = same_hosts(tuple(rules.same_hosts.items())) if rules.same_hosts else None
        origins = [_origin(base), _origin(new)]
        if self._same_hosts:  # The rule comes first, so what is left to map are the names that it gives.
            declared = (self._same_hosts.replace("://".join(origin), {}).partition("://") for origin in origins)
            origins = [(scheme, host) for scheme, _, host in declared]
        self._hosts = _host_replacements(*origins)
        target = split_url(new.request.url).target
        rule = find_rewrite(rewrites, target, new.side) if new.rewritten else None
        self._rewrite = UndoRewrite(rule, target, origins[0][1]) if rule else None

    def text(self, text: str) -> str:
        if self._same_hosts:
            text = self._same_hosts.replace(text, self.applied_rules)
        if self._hosts is not None:
            pattern, replacements = self._hosts
            text = pattern.sub(lambda found: replacements[found[0]], text)
        if self._rewrite:
            text = self._rewrite.replace(text)
        if self.keys_differ and "neo_" in text:
            text, count = TOKEN.subn(lambda token: f"neo_{token['kind']}_{token['type']}_{'f' * 16}", text)
            self.saw_tokens |= count > 0
        return text

    def headers(self, headers: Headers) -> Headers:
        if not (self._hosts or self._same_hosts or self._rewrite or self.keys_differ):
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
