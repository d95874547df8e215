"""The collector's HTTP routes. No route returns a record, and no store key is taken from a request unchanged."""

import asyncio
import hashlib
import hmac
import logging
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import TypeVar
from urllib.parse import unquote

import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from neo.collector.batches import MAX_BATCH_BYTES, BatchTooLarge, BatchWriter
from neo.files import MEGABYTE
from neo.fleet.leases import Heartbeat, heartbeat_key, lease_key
from neo.http.compression import BrokenStream
from neo.importing.ingest import BadLine
from neo.loss import Loss, RequestCount
from neo.masking import Masker
from neo.record import SIDES, Request
from neo.rules.mask import PersonPlace
from neo.storage import Store, StoreError, check_pool, write_losses, write_request_counts
from neo.storage.backends.collector_client import CHECK_RESPONSE
from neo.storage.layout import FLEET, LOSSES, PLACES_SUFFIX, REQUEST_COUNTS_SUFFIX
from neo.storage.places import write_places, writer_of

log = logging.getLogger(__name__)

MAX_CONCURRENT_REQUESTS = 64
"""Batches and other requests each have this limit, so that a flood of batches cannot block `neo fleet stop`."""
_MAX_BUFFERED_BYTES = 4 * MAX_BATCH_BYTES
_BATCH_THREADS = 4
_BODY_TIMEOUT_SECONDS = 60
_MAX_JSON_BODY_BYTES = MEGABYTE

T = TypeVar("T")


class _RequestError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Routes:
    def __init__(self, store: Store, masker: Masker, token: bytes) -> None:
        self._store = store
        self._batch_writer = BatchWriter(store, masker)
        self._masker = masker
        self._token = token
        self._batch_threads = ThreadPoolExecutor(_BATCH_THREADS)
        self._in_flight = {"batch": 0, "other": 0}
        self._buffered_bytes = 0
        self._next_log_at = 0.0

    def application(self) -> web.Application:
        application = web.Application(middlewares=[self._middleware])
        application.add_routes(
            [
                web.post(f"/{{side:(?i:{'|'.join(SIDES)})}}{{slash:/?}}", self._post_batch, name="batch"),
                web.put(f"/{LOSSES}/{{name:.+}}{REQUEST_COUNTS_SUFFIX}", self._put_request_counts),
                web.put(f"/{LOSSES}/{{name:.+}}{PLACES_SUFFIX}", self._put_places),
                web.put(f"/{LOSSES}/{{name:.+}}", self._put_losses),
                web.put(f"/{FLEET}/{{pool}}/hosts/{{host}}", self._put_heartbeat),
                web.get(f"/{FLEET}/{{pool}}/lease.json", self._get_lease),
                web.post("/check", self._check),
                web.get("/healthz", self._healthz, name="healthz"),
            ]
        )
        return application

    async def drain(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while any(self._in_flight.values()) and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    @web.middleware
    async def _middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        kind = "batch" if request.match_info.route.name == "batch" else "other"
        self._in_flight[kind] += 1
        try:
            if request.match_info.route.name != "healthz":
                self._authenticate(request)
            if self._in_flight[kind] > MAX_CONCURRENT_REQUESTS:
                raise _overloaded_error()
            return await handler(request)
        except _RequestError as error:
            return _error_response(error.status, str(error))
        except (web.HTTPNotFound, web.HTTPMethodNotAllowed) as error:
            return _error_response(error.status, "post records to /BASE, /NEW or /CONTROL; none is given out")
        except BatchTooLarge as error:
            return _error_response(413, str(error))
        except BadLine as error:
            return _error_response(400, str(error), line=error.number)
        except BrokenStream as error:
            return _error_response(400, f"the body cannot be read: {error}")
        except StoreError as error:
            if time.monotonic() >= self._next_log_at:
                self._next_log_at = time.monotonic() + 10
                log.error("%s", error)
            return _error_response(503, "the store fails, and the collector's log says why; send this again later")
        finally:
            self._in_flight[kind] -= 1

    def _authenticate(self, request: web.Request) -> None:
        if not self._token:
            if "Origin" in request.headers:  # Any page that a browser on this host opens could post to loopback.
                raise _RequestError(403, "a collector without a token takes nothing from web pages")
            return
        scheme, _, token = request.headers.get("Authorization", "").partition(" ")
        given = token.strip().encode(errors="surrogateescape")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given, self._token):
            raise _RequestError(401, "send the collector's MIRROR_COLLECTOR_TOKEN as `Authorization: Bearer TOKEN`")

    async def _post_batch(self, request: web.Request) -> web.Response:
        side = next(side for side in SIDES if side.casefold() == request.match_info["side"].casefold())
        encoding = request.headers.get("Content-Encoding", "").strip().lower()
        if encoding not in ("", "identity", "gzip", "x-gzip", "zstd"):
            raise _RequestError(415, "send JSON Lines as they are, or with gzip or zstd")
        if (request.content_length or 0) > MAX_BATCH_BYTES:
            raise BatchTooLarge
        body = bytearray()
        try:
            async for chunk in _read_chunks(request):
                body += chunk
                self._buffered_bytes += len(chunk)
                if len(body) > MAX_BATCH_BYTES:
                    raise BatchTooLarge
                if self._buffered_bytes > _MAX_BUFFERED_BYTES:
                    raise _overloaded_error()
            loop = asyncio.get_running_loop()
            stored = await loop.run_in_executor(
                self._batch_threads, lambda: self._batch_writer.write(side, bytes(body))
            )
        finally:
            self._buffered_bytes -= len(body)
        return web.json_response({"stored": stored})

    async def _put_losses(self, request: web.Request) -> web.Response:
        losses = await _read_json(request, list[Loss])
        for loss in losses:
            _check_names(loss.pool, loss.host, loss.cause)
            _check_count(loss)
        writer = _writer_name(request.match_info["name"])
        await asyncio.to_thread(write_losses, self._store, losses, f"{writer}-0")
        return web.Response(status=204)

    async def _put_request_counts(self, request: web.Request) -> web.Response:
        counts = await _read_json(request, list[RequestCount])
        for one in counts:
            _check_names(one.pool, one.method)
            _check_count(one)
        writer = _writer_name(request.match_info["name"])
        await asyncio.to_thread(write_request_counts, self._store, map(self._masked, counts), writer)
        return web.Response(status=204)

    async def _put_places(self, request: web.Request) -> web.Response:
        places = await _read_json(request, list[PersonPlace])
        writer = _writer_name(writer_of(request.match_info["name"]))
        await asyncio.to_thread(write_places, self._store, places, writer, datetime.now(UTC))
        return web.Response(status=204)

    def _masked(self, count: RequestCount) -> RequestCount:
        path = count.path and self._masker.mask_path(Request(method=count.method, url=count.path))
        return msgspec.structs.replace(count, path=path)

    async def _put_heartbeat(self, request: web.Request) -> web.Response:
        heartbeat = await _read_json(request, Heartbeat)
        _check_names(heartbeat.pool, heartbeat.host)
        key = heartbeat_key(heartbeat.pool, heartbeat.host)
        await asyncio.to_thread(self._store.put, key, msgspec.json.encode(heartbeat))
        return web.Response(status=204)

    async def _get_lease(self, request: web.Request) -> web.Response:
        pool = unquote(request.match_info["pool"])
        _check_names(pool)
        lease = await asyncio.to_thread(self._store.get, lease_key(pool))
        return web.Response(status=204) if lease is None else web.Response(body=lease, content_type="application/json")

    async def _check(self, _: web.Request) -> web.Response:
        await asyncio.to_thread(self._store.check, write=True)
        return web.Response(body=CHECK_RESPONSE, content_type="text/plain")

    async def _healthz(self, _: web.Request) -> web.Response:
        return web.Response(text="ok\n")


async def _read_chunks(request: web.Request) -> AsyncIterator[bytes]:
    deadline = time.monotonic() + _BODY_TIMEOUT_SECONDS
    try:
        while chunk := await asyncio.wait_for(request.content.readany(), deadline - time.monotonic()):
            yield chunk
    except (TimeoutError, ConnectionError):
        raise _RequestError(408, f"the whole body must arrive within {_BODY_TIMEOUT_SECONDS} seconds") from None


async def _read_json(request: web.Request, kind: type[T]) -> T:
    body = bytearray()
    async for chunk in _read_chunks(request):
        body += chunk
        if len(body) > _MAX_JSON_BODY_BYTES:
            raise _RequestError(413, f"this takes at most {_MAX_JSON_BODY_BYTES // MEGABYTE} MB")
    try:
        return msgspec.json.decode(body, type=kind)
    except (ValueError, RecursionError) as error:
        raise _RequestError(400, f"the body cannot be read: {error}") from None


def _check_names(pool: str, *others: str) -> None:
    try:
        check_pool(pool)
    except ValueError as error:
        raise _RequestError(400, str(error)) from None
    if any(len(name) > 255 for name in others):
        raise _RequestError(400, "a name is longer than 255 characters")


def _check_count(counted: Loss | RequestCount) -> None:
    if counted.count < 0 or not counted.minute.tzinfo or not 1970 < counted.minute.year < 9999:
        raise _RequestError(400, "each item needs a `count` from 0 up, and a `minute` with its zone")


def _writer_name(given: str) -> str:
    return hashlib.sha256(given.encode(errors="replace")).hexdigest()[:16]


def _overloaded_error() -> _RequestError:
    return _RequestError(503, "the collector is busy; send this again later")


def _error_response(status: int, message: str, **details: int) -> web.Response:
    headers = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "5"}}.get(status)
    return web.json_response({"error": message, **details}, status=status, headers=headers)
