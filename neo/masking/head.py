"""Joins an exchange's URL, headers, trailers and error into one text, so that one pass searches them all."""

import re
from functools import lru_cache
from itertools import accumulate, chain

from msgspec.structs import replace

from neo.http.cookies import Cookie, find_cookies, find_set_cookies
from neo.http.tag import BAGGAGE, BAGGAGE_KEY, NO_CACHE, TAG_HEADERS
from neo.http.urls import split_url
from neo.masking.budget import metered
from neo.masking.by_name.forms import STRICT, query_hits
from neo.masking.by_value.patterns import basic_credentials
from neo.masking.by_value.repeated_values import BASIC_USER
from neo.masking.hit import EXEMPT, SEPARATOR, Hit, Reason
from neo.masking.names.matching import NameMatcher
from neo.masking.syntax.escapes import unescape_url
from neo.record import Message, Record

_COOKIES = {kind: Reason(kind, "every cookie", mask_repeats=True) for kind in ("cookie", "session", "csrf")}
_BASIC_PASSWORD = Reason("password", "password of a basic credential", mask_repeats=True)

_SECTIONS = ("request header", "request trailer", "response header", "response trailer")
_PLAIN = re.compile(r"[\w.:\[\], -]{0,100}", re.ASCII)
_PLAIN_TYPE = re.compile(r"[\w.+-]{1,40}/[\w.+-]{1,80}(?:; ?(?:charset|boundary)=\"?[\w.=-]{1,80}\"?){0,2}", re.ASCII)
# Readers of a record need these headers. No rule masks them as long as they have their usual form.
_FRAMING = {
    **dict.fromkeys(["host", "content-length", "content-encoding", "transfer-encoding", "connection"], _PLAIN),
    **dict.fromkeys(TAG_HEADERS, _PLAIN),
    "content-type": _PLAIN_TYPE,
    "date": re.compile(r"\w{3}, \d\d \w{3} \d{4} \d\d:\d\d:\d\d GMT"),
}
_ALLOWED_IN_STRICT_MODE = re.compile(
    r"accept(?:-encoding|-ranges)?|access-control-(?:allow|expose|max)-.*|age|allow|cache-control|expires|keep-alive"
    r"|pragma|referrer-policy|server|strict-transport-security|vary|x-content-type-options|x-frame-options"
)
# Any other origin may hold credentials, as in `http://user:a#b@host`, so it is searched like the rest of the URL.
_PLAIN_ORIGIN = re.compile(r"https?://[\w.:\[\]-]+")
_AUTH_SCHEME = re.compile(rb"(?:bearer|basic|digest|negotiate|ntlm|token|oauth|dpop|api-?key|aws4-hmac-sha256) +", re.I)
_LIST_ITEM = re.compile(rb"[^,\s]+")
_TAG_MEMBER = re.compile(rb"(?<![^,\s])%b=[\w.-]{1,120}(?![^,\s])" % BAGGAGE_KEY.encode())
_NO_CACHE_SUFFIX = re.compile(rb"(?:\A|,\s?)%b\Z" % NO_CACHE.encode())
_SEGMENT = re.compile(rb"[^/]+")
_ROUTE_WORD = re.compile(rb"[a-z_.-]{1,30}|v\d{1,2}")
_RANDOM_SEGMENT = re.compile(rb"(?=.*\d)[\w.~=%-]{16,}")
_LONG_SEGMENT = re.compile(rb"/[\w.~=%-]{16}")
_NO_CACHE = NO_CACHE.encode()
_URL_HEADERS = frozenset({"referer", "location", "content-location", "x-original-uri", "x-forwarded-uri"})
_CREDENTIAL_KINDS = ("token", "session", "key", "secret", "password", "custom")


class Head:
    def __init__(self, record: Record, names: NameMatcher, *, strict: bool) -> None:
        self._names = names
        self._strict = strict
        origin = split_url(record.request.url).origin
        is_plain = _PLAIN_ORIGIN.fullmatch(origin) and not record.request.url.startswith("#", len(origin))
        self._origin = origin if is_plain else ""
        response = record.response or Message()
        self._sections = (record.request.headers, record.request.trailers, response.headers, response.trailers)
        self._headers = list(chain(*self._sections))
        self._searched = [
            index
            for index, (name, text) in enumerate(self._headers)
            if not ((usual_form := _FRAMING.get(name.lower())) and usual_form.fullmatch(text))
        ]
        values = [self._headers[index][1] for index in self._searched]
        texts = [record.request.url[len(self._origin) :], *values, record.error or ""]
        self._pieces = [text.encode("utf-8", "replace") for text in texts]
        self.text = SEPARATOR.join(self._pieces)
        self.decoded_secrets: list[tuple[bytes, Reason]] = []
        """Secrets that `field_hits` found encoded, such as a Basic password. A body may repeat them decoded."""

    def field_hits(self) -> list[Hit]:
        """Return what is masked for its parameter, its place in the path, or its header."""
        target, *values, _ = self._pieces
        hits = self._target_hits(target)
        start = len(target) + 1
        for index, value in zip(self._searched, values, strict=True):
            name = self._headers[index][0]
            if self._strict or not _is_ordinary(self._names, name):
                for hit in self._header_hits(name, name.lower(), value):
                    hit.start += start
                    hit.end += start
                    hits.append(hit)
            start += len(value) + 1
        return hits

    def describe_position(self, position: int) -> str:
        """Name the part of the head that holds this position, for the preview."""
        index = self.text.count(SEPARATOR, 0, position) - 1
        if not 0 <= index < len(self._searched):
            return "URL" if index < 0 else "error"
        header = self._searched[index]
        sections = zip(_SECTIONS, self._sections, strict=True)
        return [f"{section} {name}" for section, lines in sections for name, _ in lines][header]

    def apply_to(self, masked: bytes, record: Record) -> Record:
        """Return the record with the masked text as its URL, headers, trailers and error."""
        target, *values, error = [piece.decode("utf-8", "replace") for piece in masked.split(SEPARATOR)]
        lines = list(self._headers)
        for index, value in zip(self._searched, values, strict=True):
            lines[index] = (lines[index][0], value)
        first, second, third, _ = accumulate(map(len, self._sections))
        return replace(
            record,
            request=replace(
                record.request, url=self._origin + target, headers=lines[:first], trailers=lines[first:second]
            ),
            response=record.response and replace(record.response, headers=lines[second:third], trailers=lines[third:]),
            error=record.error and error,
        )

    def _target_hits(self, target: bytes) -> list[Hit]:
        path, question_mark, _ = target.partition(b"?")
        hits = query_hits(target, len(path) + 1, len(target), self._names, strict=self._strict) if question_mark else []
        return hits + self._path_hits(path, strict=self._strict)

    def _path_hits(self, path: bytes, *, strict: bool) -> list[Hit]:
        if not strict and not _LONG_SEGMENT.search(path):
            return []
        hits = []
        previous = b""
        for segment in _SEGMENT.finditer(path):
            reason = self._names.reason(previous) if _RANDOM_SEGMENT.fullmatch(segment[0]) else None
            if reason is None or reason.kind not in _CREDENTIAL_KINDS:
                is_route = not strict or _ROUTE_WORD.fullmatch(segment[0]) or self._names.is_allowed(segment[0])
                reason = None if is_route else STRICT
            if reason:
                hits.append(Hit(*segment.span(), reason, unescape_url(segment[0])))
            previous = segment[0]
        return hits

    def _header_hits(self, name: str, lower_name: str, value: bytes) -> list[Hit]:
        written_name = to_utf8(name)
        reason = self._names.reason(written_name)
        if lower_name in ("cookie", "set-cookie", "cookie2", "set-cookie2") and reason is not EXEMPT:
            cookies = find_set_cookies(value) if lower_name.startswith("set") else find_cookies(value)
            return [self._cookie_hit(cookie) for cookie in metered(cookies, 4) if cookie.value not in (b"", b'"')]
        if lower_name == BAGGAGE:
            members = _LIST_ITEM.finditer(value) if self._strict else ()
            tags = [Hit(*member.span(), EXEMPT, b"") for member in _TAG_MEMBER.finditer(value)]
            return tags + [Hit(*member.span(), STRICT, member[0]) for member in members]
        if reason is None:
            if self._strict and not self._is_allowed(lower_name, written_name):
                return [_value_hit(value, 0, STRICT)]
            if lower_name in _URL_HEADERS:
                return self._path_hits(value.partition(b"?")[0].partition(b"#")[0], strict=False)
            return []
        if reason.kind == "ip":  # Each hop adds its own address, so each address gets its own token.
            return [Hit(*item.span(), reason, item[0]) for item in _LIST_ITEM.finditer(value)]
        scheme = _AUTH_SCHEME.match(value)
        hit = _value_hit(value, scheme.end() if scheme else 0, reason)
        if scheme and scheme[0].lower().startswith(b"basic") and (pair := basic_credentials(hit.value)):
            user, _, password = pair.partition(b":")
            self.decoded_secrets += [(user, BASIC_USER), (password, _BASIC_PASSWORD)]
        return [hit]

    def _is_allowed(self, lower_name: str, written_name: bytes) -> bool:
        return bool(_ALLOWED_IN_STRICT_MODE.fullmatch(lower_name)) or self._names.is_allowed(written_name)

    def _cookie_hit(self, cookie: Cookie) -> Hit:
        start, value = cookie.start, cookie.value.removesuffix(b'"')
        if value.startswith(b'"'):
            start, value = start + 1, value[1:]
        reason = _cookie_reason(self._names, (cookie.name or b"")[-200:])
        return Hit(start, start + len(value), reason, unescape_url(value))


@lru_cache(maxsize=1024)
def _is_ordinary(names: NameMatcher, header: str) -> bool:
    """Whether its name is no reason to mask a header's value."""
    lower_name = header.lower()
    return lower_name not in _URL_HEADERS and lower_name != BAGGAGE and names.reason(to_utf8(header)) is None


@lru_cache(maxsize=1024)
def _cookie_reason(names: NameMatcher, name: bytes) -> Reason:
    reason = names.reason(name.strip())
    if reason and reason.kind not in ("token", "auth", "secret"):
        return reason
    words = name.lower()
    is_csrf = b"csrf" in words or b"xsrf" in words or b"antiforgery" in words
    return _COOKIES["csrf" if is_csrf else "session" if b"sess" in words else "cookie"]


def to_utf8(text: str) -> bytes:
    return text.encode("utf-8", "replace")


def _value_hit(value: bytes, start: int, reason: Reason) -> Hit:
    """Leave out the `nocache=true` that a copy gets, so that the copy's token equals the original's."""
    mark = _NO_CACHE_SUFFIX.search(value) if value.endswith(_NO_CACHE) else None
    end = max(start, mark.start()) if mark else len(value)
    return Hit(start, end, reason, value[start:end])
