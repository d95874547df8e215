"""Replaces the addresses that rules declare to be equal: the names in `same_hosts`, and the URL of a rewritten copy.

Both sides get the same replacements, so a text that was equal stays equal.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from urllib.parse import quote

from neo.rules.compare import CompareRules
from neo.rules.rewrite import Rewrite


def _escaping(slash: str = "/", colon: str = ":", amp: str = "&") -> Callable[[str], str]:
    table = str.maketrans({"/": slash, ":": colon, "&": amp})
    return lambda text: text.translate(table)


_ESCAPINGS: list[Callable[[str], str]] = [
    str,
    _escaping(amp="&amp;"),
    _escaping(amp=r"\u0026"),
    _escaping(slash=r"\/"),
    _escaping(slash=r"\\\/"),
    _escaping(slash=r"\u002F"),
    _escaping(slash="&#x2F;", amp="&amp;"),
    _escaping(slash="&#47;", amp="&amp;"),
    _escaping(slash="&#x2F;", colon="&#x3A;", amp="&amp;"),
    quote,
    partial(quote, safe=""),
    lambda text: quote(quote(text, safe=""), safe=""),
]
_BEFORE_HOST = re.compile(r"(?i)(?:^|[^\w.-]|%(?:25)?[0-9a-f]{2}|\\u00[0-9a-f]{2}|\\[nrt])\.?\Z")
"""A host is no part of a longer name. It may follow an escape, or the dot of a cookie's `Domain=.shop.example`."""
_AFTER_HOST = r"(?![\w-]|\.\w|(?>:|%(?>25)?3a)\d)"
_BEFORE_PATH = re.compile(r"""(?i)(?:^|[\s"'=(<>,]|%3d|%22|&quot;|\\u0022)\Z""")
_AFTER_PATH = r"(?![\w.~-])"
_BEFORE_LINK = re.compile(r"""(?i)(?:^|path=|(?:href|action)=["']?)\Z""")
"""Here a bare prefix stands for `/`. In a script it may stand for an empty text."""
_LOOK_BACK = 8


class SameHosts:
    def __init__(self, rules: CompareRules) -> None:
        self._forms: dict[str, tuple[str, str]] = {}
        """Maps each form of a name, in lower case, to the same form of N's name and to the rule in words."""
        for own, base in rules.host_pairs:
            words = f"a rule in same_hosts made {own.host} equal to {base.host}"
            forms = [(f"//{own.host}", f"//{base.host}")]
            if own.scheme:
                forms.append((f"{own.scheme}://{own.host}", f"{base.scheme}://{base.host}"))
            if "." in own.host or ":" in own.host:  # A bare name such as "next" is also a word.
                forms.append((own.host, base.host))
            for own_form, base_form in forms:
                for escape in _ESCAPINGS if own_form != base_form else ():
                    self._forms.setdefault(escape(own_form).lower(), (escape(base_form), words))
        self._names = {own.host.strip("[").partition(":")[0] for own, _ in rules.host_pairs}
        self._pattern = re.compile(f"(?:{_longest_first(self._forms)}){_AFTER_HOST}", re.IGNORECASE | re.ASCII)

    def replace(self, text: str, applied: dict[str, None]) -> str:
        """The rules that had an effect are added to `applied`."""

        def for_base(found: re.Match[str]) -> str:
            if found[0][0].isalnum() and not _comes_after(_BEFORE_HOST, found):
                return found[0]
            base_form, words = self._forms[found[0].lower()]
            applied[words] = None
            return _in_case_of(found[0], base_form)

        lowered = text.lower()
        return self._pattern.sub(for_base, text) if any(name in lowered for name in self._names) else text


@lru_cache(maxsize=8)
def same_hosts(pairs: tuple[tuple[str, str], ...]) -> SameHosts:
    return SameHosts(CompareRules(same_hosts=dict(pairs)))


class UndoRewrite:
    """A reply may repeat the URL that its build got, and its links begin with that build's prefix."""

    def __init__(self, rule: Rewrite, target: str, host: str) -> None:
        self._hosts = tuple({escape(host) for escape in _ESCAPINGS}) if host else ()
        self._prefix_forms = _forms_of_one(*rule.prefixes)
        urls = (self._replace(url, self._prefix_forms) for url in (target, rule.apply(target)))
        self._url_forms = _forms_of_one(*urls)

    def replace(self, text: str) -> str:
        return self._replace(self._replace(text, self._prefix_forms), self._url_forms)

    def _replace(self, text: str, forms: dict[str, str]) -> str:
        """Only the start of a path counts: at the start of a value, or after N's host."""

        def for_base(found: re.Match[str]) -> str:
            is_path = _comes_after(_BEFORE_PATH, found) or text.endswith(self._hosts, 0, found.start())
            is_bare = found[0][0] == "/" and not forms[found[0]] and not text.startswith("/", found.end())
            if is_bare and _comes_after(_BEFORE_LINK, found):
                return "/"
            return forms[found[0]] if is_path else found[0]

        present = [form for form in forms if form in text]
        return re.sub(f"(?:{_longest_first(present)}){_AFTER_PATH}", for_base, text) if present else text


def _forms_of_one(base: str, new: str) -> dict[str, str]:
    """Map N+1's text to N's. Where N's begins with it, as `/api/v1` does with `/api`, only the reverse works."""
    source, replacement = (base, new) if base.startswith(new) else (new, base)
    return {escape(source): escape(replacement) for escape in reversed(_ESCAPINGS)} if base != new else {}


def _comes_after(pattern: re.Pattern[str], found: re.Match[str]) -> bool:
    return bool(pattern.search(found.string, max(found.start() - _LOOK_BACK, 0), found.start()))


def _longest_first(forms: Iterable[str]) -> str:
    return "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))


def _in_case_of(found: str, form: str) -> str:
    """Some encoders write `%2f`, and others `%2F`."""
    return form.lower() if found.islower() else form
