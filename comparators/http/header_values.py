"""Normalises header values, so that two values with the same meaning become the same text."""

import re

from neo.http.cookies import cookie_pairs

_UNORDERED_LISTS = frozenset(
    """accept accept-charset accept-encoding accept-language accept-patch accept-ranges access-control-allow-headers
    access-control-allow-methods access-control-expose-headers access-control-request-headers allow cache-control
    cdn-cache-control content-language pragma surrogate-control vary x-robots-tag""".split()  # noqa: SIM905
)
_CASE_INSENSITIVE = frozenset({"x-frame-options", "x-content-type-options", "referrer-policy", "x-xss-protection"})
_POLICIES = frozenset({"content-security-policy", "content-security-policy-report-only"})
_MEMBER = re.compile(r'(?:[^,"<]|"[^"]*"?|<[^>]*>?)+')
_PARAMETER = re.compile(r'(?:[^;"<]|"[^"]*"?|<[^>]*>?)+')


def normalise_header(name: str, values: list[str]) -> str:
    """Join and normalise all values of one header. The name must be in lower case."""
    joined = ", ".join(values)
    if name in _UNORDERED_LISTS:
        return ", ".join(sorted({_sort_parameters(member.lower()) for member in _split_members(joined)}))
    if name == "content-type":
        # The body is compared after decoding and part by part, so the charset and the boundary do not matter.
        return _sort_parameters(values[-1].lower(), without=("charset", "boundary"))
    if name == "strict-transport-security":
        return "; ".join(sorted(_split_parameters(joined.lower())))
    if name in _POLICIES:
        directives = (words for directive in joined.split(";") if (words := directive.split()))
        return "; ".join(sorted(" ".join([key.lower(), *sorted(set(sources))]) for key, *sources in directives))
    if name in ("link", "permissions-policy", "content-disposition"):
        return ", ".join(sorted(map(_sort_parameters, _split_members(joined))))
    return ", ".join(_split_members(joined.lower() if name in _CASE_INSENSITIVE else joined))


def read_set_cookie(line: str) -> tuple[str, str, dict[str, str]]:
    """Return the cookie's name, value and attributes."""
    (name, value), *rest = cookie_pairs(line) or [("", "")]
    attributes = {}
    for key, setting in rest:
        if key := key.lower():
            attributes[key] = setting.lower().lstrip(".") if key in ("samesite", "domain", "priority") else setting
    return name, value, attributes


def _split_members(text: str) -> list[str]:
    return [stripped for member in _MEMBER.findall(text) if (stripped := member.strip())]


def _split_parameters(text: str) -> list[str]:
    parameters = []
    for parameter in filter(None, map(str.strip, _PARAMETER.findall(text))):
        key, equals, value = parameter.partition("=")
        parameters.append(parameter if key.startswith("<") else key.strip() + equals + value.strip().strip('"'))
    return parameters


def _sort_parameters(text: str, without: tuple[str, ...] = ()) -> str:
    first, *rest = _split_parameters(text) or [""]
    return "; ".join([first, *sorted(parameter for parameter in rest if parameter.partition("=")[0] not in without)])
