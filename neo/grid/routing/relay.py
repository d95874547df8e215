"""Forwards a session's commands and WebSockets to its hub. The session id names the hub, so this needs no state."""

import asyncio
import contextlib
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass
from urllib.parse import unquote

import aiohttp
import msgspec
from aiohttp import web

from neo.grid.configuration import Configuration
from neo.grid.metrics import Metrics
from neo.grid.quota import HUB_ID_LENGTH, Hub
from neo.grid.sessions.tracker import SessionTracker
from neo.grid.webdriver.hub_client import (
    HUB_ERRORS,
    MAX_MESSAGE_BYTES,
    HubClient,
    describe_error,
    forwarded_headers,
    is_connection_refused,
    read_up_to,
)
from neo.grid.webdriver.protocol import HUB_SESSION_ID, WebDriverError, is_session_gone, parse_json_object

# Bodies up to this size are inspected. Larger ones, such as screenshots and uploads, are streamed.
_MAX_INSPECTED_BYTES = 64 * 1024
_PATH = re.compile(r"(?P<prefix>(?:/wd/hub)?//?session/|/[a-z]+/)(?P<hub>[0-9a-f]{32})(?P<id>[^/]+)(?P<rest>/.*)?")
_DOT_SEGMENT = re.compile(r"[/\\]\.\.?(?:[/\\;]|$)")
_FILE_SUFFIXES = {"/video/": ".mp4", "/logs/": ".log"}
_RETURNED_HEADERS = ("Content-Type", "Content-Encoding", "Content-Range", "Content-Disposition", "Cache-Control")
_JSON_MEMBERS = msgspec.json.Decoder(dict[str, msgspec.Raw])

log = logging.getLogger(__name__)
Socket = web.WebSocketResponse | aiohttp.ClientWebSocketResponse


@dataclass(frozen=True)
class _Route:
    hub: Hub
    session_id: str
    command: str
    """For a WebDriver command, this is the path after the id. For a video or the like, it is the path before it."""
    target: str


class Relay:
    def __init__(
        self, configuration: Configuration, tracker: SessionTracker, hubs: HubClient, metrics: Metrics
    ) -> None:
        self._configuration, self._tracker, self._hubs, self._metrics = configuration, tracker, hubs, metrics
        self._sockets: set[web.WebSocketResponse] = set()

    async def handle(self, request: web.Request) -> web.StreamResponse:
        is_socket = request.headers.get("Upgrade", "").lower() == "websocket"
        route = self._parse_route(request, is_socket)
        self._metrics.commands.inc()
        try:
            if is_socket:
                return await self._forward_socket(request, route)
            with self._tracker.in_use(route.session_id):
                return await self._forward_command(request, route)
        except HUB_ERRORS as error:
            if request.transport is None:
                return web.Response(status=499)  # The client disconnected; the hub did not fail.
            self._metrics.failed_commands.inc()
            if is_connection_refused(error):
                await self._tracker.release(route.session_id)
            message = f"The hub of this session, {route.hub.address}, failed: {describe_error(error)}."
            log.warning("session %s: %s", route.session_id, message)
            raise WebDriverError(502, "unknown error", message) from None

    async def close_sockets(self) -> None:
        await asyncio.gather(*(socket.close(code=aiohttp.WSCloseCode.GOING_AWAY) for socket in self._sockets))

    def _parse_route(self, request: web.Request, is_socket: bool) -> _Route:
        path = _PATH.fullmatch(request.rel_url.raw_path)
        hub = self._configuration.hub_for_session(path["hub"]) if path else None
        if not (path and hub and HUB_SESSION_ID.fullmatch(hub_session_id := unquote(path["id"]))):
            raise WebDriverError(404, "invalid session id", "This session id names no hub of this router.")
        prefix, rest, query = path["prefix"].replace("//", "/"), path["rest"] or "", request.rel_url.raw_query_string
        if _DOT_SEGMENT.search(unquote(rest)):
            raise WebDriverError(404, "unknown command", "This path leads out of its session.")
        if not is_socket and prefix == "/session/":
            prefix = "/wd/hub/session/"
        suffix = "" if is_socket else _FILE_SUFFIXES.get(prefix, "")
        target = f"{prefix}{path['id'].removesuffix(suffix)}{suffix}{rest}{'?' if query else ''}{query}"
        command = rest.rstrip("/") if prefix.endswith("/session/") else prefix
        return _Route(hub, hub.id + hub_session_id, command, target)

    async def _forward_command(self, request: web.Request, route: _Route) -> web.StreamResponse:
        headers = forwarded_headers(request.headers)
        body: object = None
        if (request.content_length or 0) > _MAX_INSPECTED_BYTES:
            # Drivers do not read chunked bodies.
            body, headers["Content-Length"] = request.content, str(request.content_length)
        elif request.body_exists:
            body = _with_session_id(await request.read(), route.session_id[HUB_ID_LENGTH:])

        async with await self._hubs.send(route.hub, request.method, route.target, headers, body) as reply:
            content = await read_up_to(reply.content, _MAX_INSPECTED_BYTES)
            is_complete = reply.content.at_eof()
            if is_complete and _ends_session(request.method, route.command, reply.status, content):
                await self._tracker.release(route.session_id)
            elif reply.status < 400:
                self._configuration.record_use(route.hub)
            headers = {name: reply.headers[name] for name in _RETURNED_HEADERS if name in reply.headers}
            if is_complete:
                return web.Response(
                    body=_with_session_id(content, route.session_id), status=reply.status, headers=headers
                )
            response = web.StreamResponse(status=reply.status, headers=headers)
            response.content_length = reply.content_length
            await _stream(request, response, content, reply.content)
            return response

    async def _forward_socket(self, request: web.Request, route: _Route) -> web.StreamResponse:
        if not web.WebSocketResponse().can_prepare(request).ok:
            raise WebDriverError(400, "invalid argument", "This is not a valid WebSocket handshake.")
        offered = request.headers.get("Sec-WebSocket-Protocol", "").replace(",", " ").split()

        def record_activity() -> None:
            self._tracker.mark_active(route.session_id)
            self._configuration.record_use(route.hub)

        async with await self._hubs.open_socket(route.hub, route.target, offered) as hub:
            protocols = [hub.protocol] if hub.protocol else []
            client = web.WebSocketResponse(protocols=protocols, max_msg_size=MAX_MESSAGE_BYTES, compress=False)
            await client.prepare(request)
            self._sockets.add(client)
            try:
                await asyncio.gather(
                    _copy_messages(client, hub, record_activity), _copy_messages(hub, client, lambda: None)
                )
            finally:
                self._sockets.discard(client)
            return client


async def _stream(request: web.Request, response: web.StreamResponse, start: bytes, rest: aiohttp.StreamReader) -> None:
    try:
        await response.prepare(request)
        await response.write(start)
        async for chunk in rest.iter_any():
            await response.write(chunk)
    except HUB_ERRORS:
        # The headers are already sent, so only a broken connection can tell the client that the body is incomplete.
        if request.transport:
            request.transport.abort()


async def _copy_messages(source: Socket, sink: Socket, on_message: Callable[[], None]) -> None:
    with contextlib.suppress(*HUB_ERRORS):
        async for message in source:
            on_message()
            if message.type is aiohttp.WSMsgType.TEXT:
                await sink.send_str(message.data)
            elif message.type is aiohttp.WSMsgType.BINARY:
                await sink.send_bytes(message.data)
    code = source.close_code or aiohttp.WSCloseCode.OK
    # 1006 stands for a broken connection, and may not be sent.
    await sink.close(code=aiohttp.WSCloseCode.GOING_AWAY if code == aiohttp.WSCloseCode.ABNORMAL_CLOSURE else code)


def _with_session_id(body: bytes, session_id: str) -> bytes:
    """Replace `sessionId` in the body. JSON Wire repeats the id there, and client and hub must each see their own."""
    if b'"sessionId"' not in body:
        return body
    try:
        members = _JSON_MEMBERS.decode(body)
    except (ValueError, msgspec.DecodeError, RecursionError):
        return body
    return msgspec.json.encode({**members, "sessionId": session_id}) if "sessionId" in members else body


def _ends_session(method: str, command: str, status: int, body: bytes) -> bool:
    if method == "DELETE" and status < 400:
        # Closing the last window ends a session too.
        return not command or (command == "/window" and (parse_json_object(body) or {}).get("value") == [])
    return is_session_gone(status, body)
