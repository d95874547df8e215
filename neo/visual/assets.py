"""Finds a page's stylesheets, images and fonts: first in the store, then at an origin that the user named."""

import http.client
import re
import ssl
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal
from urllib.parse import quote, urljoin

from neo.delta import Window
from neo.files import MEGABYTE
from neo.http.body import UnreadableBody, media_type, read_body
from neo.http.urls import split_url
from neo.masking import Masker
from neo.record import Record, Response, Side
from neo.storage import DamagedSegment, Store, list_segments, read_segment
from neo.visual.addresses import hostname_of, origin_of
from neo.wire.tls import tls_context_from_environment

AssetKind = Literal["style", "image", "font"]

MAX_ASSET_BYTES = 5 * MEGABYTE
MAX_CACHED_BYTES = 256 * MEGABYTE
MAX_SEARCHED_BYTES = 64 * MEGABYTE
"""The limit counts the bytes of compressed segments, for each pool and side."""
MAX_FETCHES = 1000
_FETCH_TIMEOUT_SECONDS = 10
_MAX_REDIRECTS = 3
_MEDIA_TYPES: dict[AssetKind, re.Pattern[str]] = {
    "style": re.compile(r"text/css"),
    "image": re.compile(r"image/[\w.+-]+", re.ASCII),
    "font": re.compile(r"font/[\w.+-]+|application/(?:(?:x-)?font-\w+|vnd\.ms-fontobject|octet-stream)", re.ASCII),
}


@dataclass(frozen=True)
class Asset:
    media_type: str
    content: bytes
    """The content is UTF-8 if the asset is text."""


class AssetLoader:
    def __init__(self, store: Store, window: Window, masker: Masker, origins: Sequence[str]) -> None:
        self._store, self._window, self._masker, self._origins = store, window, masker, origins
        self._stored: dict[tuple[str, Side, str], Asset] = {}
        self._unread: dict[tuple[str, Side], Iterator[Record]] = {}
        self._fetched: dict[str, Asset | None] = {}
        self._unreachable_origins: set[str] = set()
        self._bytes_left = MAX_CACHED_BYTES

    def get(self, url: str, kind: AssetKind, page: Record, side: Side) -> Asset | None:
        """Return the first candidate whose media type fits the kind of asset that the page expects."""
        if not origin_of(url):
            return None
        found = (asset for asset in self._candidates(url, page, side) if asset)
        return next((asset for asset in found if _MEDIA_TYPES[kind].fullmatch(asset.media_type)), None)

    def _candidates(self, url: str, page: Record, side: Side) -> Iterator[Asset | None]:
        is_same_host = hostname_of(url) == hostname_of(page.request.url)
        if is_same_host:
            # Browsers cache these files, so often only one side has a record of one.
            for source_side in (side, "NEW" if side == "BASE" else "BASE"):
                yield self._from_store(page, source_side, _quoted_target(url))
        # The proxy seldom sees the public scheme and port of the page's own host, so every origin is tried.
        for origin in self._origins:
            if is_same_host or origin == origin_of(url):
                yield self._from_origin(origin + _quoted_target(url))

    def _from_store(self, page: Record, side: Side, target: str) -> Asset | None:
        """Look the target up in the store, reading each record at most once and stopping at the first match."""
        unread = self._unread.setdefault((page.pool, side), self._asset_records(page.pool, side, page.started_at))
        while (page.pool, side, target) not in self._stored and (record := next(unread, None)):
            key = (page.pool, side, _quoted_target(record.request.url))
            if key not in self._stored and (asset := self._to_asset(self._masker.for_reading(record).response)):
                self._stored[key] = asset
        return self._stored.get((page.pool, side, target))

    def _asset_records(self, pool: str, side: Side, near: datetime) -> Iterator[Record]:
        segments = list_segments(self._store, self._window.since, self._window.until)
        searched = 0
        for segment in sorted(segments, key=lambda segment: abs(segment.minute - near)):
            if (segment.pool, segment.side) == (pool, side) and searched < MAX_SEARCHED_BYTES:
                searched += segment.size
                try:
                    yield from filter(_is_asset_record, read_segment(self._store, segment))
                except DamagedSegment:
                    continue  # The comparison has already reported the damage.

    def _from_origin(self, url: str) -> Asset | None:
        if url not in self._fetched and len(self._fetched) < MAX_FETCHES:
            self._fetched[url] = self._to_asset(self._fetch_following_redirects(url))
        return self._fetched.get(url)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context_from_environment()

    def _fetch_following_redirects(self, url: str) -> Response | None:
        for _ in range(1 + _MAX_REDIRECTS):
            origin = origin_of(url)
            if origin not in self._origins or origin in self._unreachable_origins:
                return None
            try:
                response = _fetch(origin, _quoted_target(url), self._tls)
                if not (300 <= response.status < 400 and (location := response.header("location"))):
                    return response
                url = urljoin(url, location)
            except OSError:
                self._unreachable_origins.add(origin)  # Otherwise every asset would wait for its own timeout.
            except (http.client.HTTPException, ValueError):
                return None
        return None

    def _to_asset(self, response: Response | None) -> Asset | None:
        """Make an asset of a complete 200 response that fits the size limits, and count its size against them."""
        if response is None or response.status != 200 or response.cut:
            return None
        try:
            body = read_body(response).content
        except UnreadableBody:
            return None
        content = body.encode(errors="replace") if isinstance(body, str) else body
        if len(content) > min(MAX_ASSET_BYTES, self._bytes_left):
            return None
        self._bytes_left -= len(content)
        return Asset(media_type(response), content)


def _is_asset_record(record: Record) -> bool:
    response = record.response
    if response is None or record.request.method != "GET" or not origin_of(record.request.url):
        return False
    return any(pattern.fullmatch(media_type(response)) for pattern in _MEDIA_TYPES.values())


def _quoted_target(url: str) -> str:
    return quote(split_url(url).target, safe="%/?=&:@+,;!$'()*[]~", errors="replace")


def _fetch(origin: str, target: str, tls: ssl.SSLContext) -> Response:
    """Send a GET request with no cookie, credentials or referrer."""
    scheme, _, authority = origin.partition("://")
    connection = (
        http.client.HTTPSConnection(authority, timeout=_FETCH_TIMEOUT_SECONDS, context=tls)
        if scheme == "https"
        else http.client.HTTPConnection(authority, timeout=_FETCH_TIMEOUT_SECONDS)
    )
    deadline = time.monotonic() + _FETCH_TIMEOUT_SECONDS
    try:
        connection.request("GET", target, headers={"User-Agent": "Mozilla/5.0 (compatible; Neo)"})
        reply, body = connection.getresponse(), bytearray()
        while len(body) <= MAX_ASSET_BYTES and (chunk := reply.read1(MEGABYTE)):
            body += chunk
            if time.monotonic() > deadline:
                raise TimeoutError
        is_cut = len(body) > MAX_ASSET_BYTES or bool(reply.length)
        return Response(status=reply.status, headers=reply.getheaders(), body_base64=bytes(body), cut=is_cut)
    finally:
        connection.close()
