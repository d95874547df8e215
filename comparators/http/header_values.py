"""One spelling for each meaning of a header's value."""

import re

from neo.http.cookies import cookie_pairs

_SETS = frozenset(
    """accept accept-charset accept-encoding accept-language accept-patch accept-ranges access-control-allow-headers
    access-control-allow-methods access-control-expose-headers access-control-request-headers allow cache-control
    cdn-cache-control content-language pragma surrogate-control vary x-robots-tag""".split()  # noqa: SIM905
)
_CASELESS = frozenset({"x-frame-options", "x-content-type-options", "referrer-policy", "x-xss-protection"})
_POLICIES = frozenset({"content-security-policy", "content-security-policy-report-only"})
_MEMBER = re.compile(r'(?:[^,"<]|"[^"]*"?|<[^>]*>?)+')
_PARAMETER = re.compile(r'(?:[^;"<]|"[^"]*"?|<[^>]*>?)+')


def meaning(name: str, values: list[str]) -> str:
    """Of all the lines of the header with this lower-case name."""
    joined = ", ".join(values)
    if name in _SETS:
        return ", ".join(sorted({_with_parameters(member.lower()) for member in _members(joined)}))
    if name == "content-type":
        # The body is compared as decoded text and by its parts, so these two only say how it was written.
        return _with_parameters(values[-1].lower(), without=("charset", "boundary"))
    if name == "strict-transport-security":
        return "; ".join(sorted(_parameters(joined.lower())))
    if name in _POLICIES:
        directives = (words for directive in joined.split(";") if (words := directive.split()))
        return "; ".join(sorted(" ".join([key.lower(), *sorted(set(sources))]) for key, *sources in directives))
    if name in ("link", "permissions-policy", "content-disposition"):
        return ", ".join(sorted(map(_with_parameters, _members(joined))))
    return ", ".join(_members(joined.lower() if name in _CASELESS else joined))


def read_set_cookie(line: str) -> tuple[str, str, dict[str, str]]:
    """The cookie's name, value and attributes."""
    (name, value), *rest = cookie_pairs(line) or [("", "")]
    attributes = {}
    for key, setting in rest:
        if key := key.lower():
            attributes[key] = setting.lower().lstrip(".") if key in ("samesite", "domain", "priority") else setting
    return name, value, attributes


def _members(text: str) -> list[str]:
    return [stripped for member in _MEMBER.findall(text) if (stripped := member.strip())]


def _parameters(text: str) -> list[str]:
    parameters = []
    for parameter in filter(None, map(str.strip, _PARAMETER.findall(text))):
        key, equals, value = parameter.partition("=")
        parameters.append(parameter if key.startswith("<") else key.strip() + equals + value.strip().strip('"'))
    return parameters


def _with_parameters(text: str, without: tuple[str, ...] = ()) -> str:
    first, *rest = _parameters(text) or [""]
    return "; ".join([first, *sorted(parameter for parameter in rest if parameter.partition("=")[0] not in without)])
