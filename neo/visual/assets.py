"""Styles, images and fonts for a page: from the store, else from an origin that the user named."""

import http.client
import re
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from urllib.parse import quote, urljoin, urlsplit

from neo.delta import Window
from neo.files import MEGABYTE
from neo.http.body import UnreadableBody, media_type, read_body
from neo.http.urls import split_url
from neo.masking import Masker
from neo.record import Record, Response, Side
from neo.storage import DamagedSegment, Store, list_segments, read_segment
from neo.visual.addresses import origin_of

Use = Literal["style", "image", "font"]

LARGEST_ASSET = 5 * MEGABYTE
MOST_KEPT = 256 * MEGABYTE
MOST_SEARCHED = 64 * MEGABYTE
"""Of compressed segments, for each pool and side."""
MOST_FETCHES = 1000
_FETCH_SECONDS = 10
_MOST_REDIRECTS = 3
_TYPES: dict[Use, re.Pattern[str]] = {
    "style": re.compile(r"text/css"),
    "image": re.compile(r"image/[\w.+-]+", re.ASCII),
    "font": re.compile(r"font/[\w.+-]+|application/(?:(?:x-)?font-\w+|vnd\.ms-fontobject|octet-stream)", re.ASCII),
}


@dataclass(frozen=True)
class Asset:
    media_type: str
    content: bytes
    """Text is in UTF-8."""


class Assets:
    def __init__(self, store: Store, window: Window, masker: Masker, origins: Sequence[str]) -> None:
        self._store, self._window, self._masker, self._origins = store, window, masker, origins
        self._stored: dict[tuple[str, Side, str], Asset] = {}
        self._unread: dict[tuple[str, Side], Iterator[Record]] = {}
        self._fetched: dict[str, Asset | None] = {}
        self._silent_origins: set[str] = set()
        self._room = MOST_KEPT

    def get(self, url: str, use: Use, page: Record, side: Side) -> Asset | None:
        """The first that is what the page takes it for."""
        if not origin_of(url):
            return None
        found = (asset for asset in self._candidates(url, page, side) if asset)
        return next((asset for asset in found if _TYPES[use].fullmatch(asset.media_type)), None)

    def _candidates(self, url: str, page: Record, side: Side) -> Iterator[Asset | None]:
        is_own = urlsplit(url).hostname == urlsplit(origin_of(page.request.url)).hostname
        if is_own:
            # A browser's cache answers most requests for these, so one side often has what the other lacks.
            for each in (side, "NEW" if side == "BASE" else "BASE"):
                yield self._from_store(page, each, _spelled(split_url(url).target))
        # The proxy seldom sees the scheme and port by which the page's own host is reached, so each origin is asked.
        for origin in self._origins:
            if is_own or origin == origin_of(url):
                yield self._from_origin(origin + _spelled(split_url(url).target))

    def _from_store(self, page: Record, side: Side, target: str) -> Asset | None:
        """The store is read only as far as needed, and once."""
        unread = self._unread.setdefault((page.pool, side), self._records(page.pool, side, page.started_at))
        while (page.pool, side, target) not in self._stored and (record := next(unread, None)):
            key = (page.pool, side, _spelled(split_url(record.request.url).target))
            if key not in self._stored and (asset := self._kept(self._masker.refresh(record).response)):
                self._stored[key] = asset
        return self._stored.get((page.pool, side, target))

    def _records(self, pool: str, side: Side, near: datetime) -> Iterator[Record]:
        segments = list_segments(self._store, self._window.since, self._window.until)
        searched = 0
        for segment in sorted(segments, key=lambda segment: abs(segment.minute - near)):
            if (segment.pool, segment.side) == (pool, side) and searched < MOST_SEARCHED:
                searched += segment.size
                try:
                    yield from filter(_holds_an_asset, read_segment(self._store, segment))
                except DamagedSegment:
                    continue  # The comparison has reported it.

    def _from_origin(self, url: str) -> Asset | None:
        if url not in self._fetched and len(self._fetched) < MOST_FETCHES:
            self._fetched[url] = self._kept(self._follow(url))
        return self._fetched.get(url)

    def _follow(self, url: str) -> Response | None:
        for _ in range(1 + _MOST_REDIRECTS):
            origin = origin_of(url)
            if origin not in self._origins or origin in self._silent_origins:
                return None
            try:
                response = _fetch(origin, _spelled(split_url(url).target))
                if not (300 <= response.status < 400 and (location := response.header("location"))):
                    return response
                url = urljoin(url, location)
            except OSError:
                self._silent_origins.add(origin)  # Or every asset would wait for its own timeout.
            except (http.client.HTTPException, ValueError):
                return None
        return None

    def _kept(self, response: Response | None) -> Asset | None:
        if response is None or response.status != 200 or response.cut:
            return None
        try:
            body = read_body(response)
        except UnreadableBody:
            return None
        content = body.encode(errors="replace") if isinstance(body, str) else body
        if len(content) > min(LARGEST_ASSET, self._room):
            return None
        self._room -= len(content)
        return Asset(media_type(response), content)


def _holds_an_asset(record: Record) -> bool:
    response = record.response
    if response is None or record.request.method != "GET" or not origin_of(record.request.url):
        return False
    return any(pattern.fullmatch(media_type(response)) for pattern in _TYPES.values())


def _spelled(target: str) -> str:
    return quote(target, safe="%/?=&:@+,;!$'()*[]~", errors="replace")


def _fetch(origin: str, target: str) -> Response:
    """A bare GET: no cookie, login or referrer."""
    scheme, _, authority = origin.partition("://")
    connect = http.client.HTTPSConnection if scheme == "https" else http.client.HTTPConnection
    connection, deadline = connect(authority, timeout=_FETCH_SECONDS), time.monotonic() + _FETCH_SECONDS
    try:
        connection.request("GET", target, headers={"User-Agent": "Mozilla/5.0 (compatible; Neo)"})
        reply, body = connection.getresponse(), bytearray()
        while len(body) <= LARGEST_ASSET and (chunk := reply.read1(MEGABYTE)):
            body += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
        is_cut = len(body) > LARGEST_ASSET or bool(reply.length)
        return Response(status=reply.status, headers=reply.getheaders(), body_base64=bytes(body), cut=is_cut)
    finally:
        connection.close()
