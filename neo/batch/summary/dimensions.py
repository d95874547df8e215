"""Reads the dimensions of a request: the properties, named in `[coverage]`, that separate use cases."""

from urllib.parse import parse_qsl

from neo.http.urls import split_url
from neo.mask_token import tokens_to_placeholders
from neo.record import Request
from neo.rules.coverage import CoverageRules, split_dimension

_NONE = "(none)"
_MAX_VALUE_LENGTH = 60


def dimensions_of(request: Request, rules: CoverageRules) -> dict[str, str]:
    return {
        dimension: tokens_to_placeholders(_value(request, *split_dimension(dimension)) or _NONE)[:_MAX_VALUE_LENGTH]
        for dimension in rules.dimensions
    }


def _value(request: Request, source: str, name: str) -> str | None:
    if source == "header":
        return request.header(name.lower())
    if source == "query":
        return dict(parse_qsl(split_url(request.url).query)).get(name)
    if source == "locale":
        return (request.header("accept-language") or "").partition(",")[0].partition(";")[0].strip().lower()
    return _device((request.header("user-agent") or "").lower())


def _device(agent: str) -> str:
    if any(word in agent for word in ("bot", "crawler", "spider")):
        return "bot"
    if "ipad" in agent or "tablet" in agent:
        return "tablet"
    # Browsers send "Mobi" only on phones, so an Android device without it is a tablet.
    if "mobi" in agent or "iphone" in agent:
        return "phone"
    if "android" in agent:
        return "tablet"
    return "desktop" if agent.startswith("mozilla/") else "other"
