"""Handles errors and new-session replies in both dialects: W3C WebDriver and the JSON Wire protocol."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from aiohttp import web

# The id becomes part of a URL path on the hub, so it can be neither empty nor a dot segment.
HUB_SESSION_ID = re.compile(r"[\w{][\w.{}:@=+~-]{0,255}", re.ASCII)

_JSON_WIRE_STATUS = {"invalid session id": 6, "session not created": 33}
_JSON_WIRE_UNKNOWN_ERROR = 13
_SOCKET_CAPABILITIES = ("webSocketUrl", "se:bidi", "se:cdp", "se:vnc")
_MAX_CAUSE_LENGTH = 300


class WebDriverError(Exception):
    """The router itself answers with this error when it cannot serve a request."""

    def __init__(self, status: int, error: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.error, self.headers = status, error, headers

    def response(self, *, json_wire: bool = False) -> web.Response:
        body: dict[str, Any] = {"value": {"error": self.error, "message": str(self), "stacktrace": ""}}
        # Clients tell the dialect by this key, so a W3C client must not see it.
        if json_wire:
            body["status"] = _JSON_WIRE_STATUS.get(self.error, _JSON_WIRE_UNKNOWN_ERROR)
        return web.json_response(body, status=self.status, headers=self.headers)


class SessionRefused(Exception):
    """A hub answered, but did not create a session."""


def parse_json_object(body: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def is_session_gone(status: int, body: bytes) -> bool:
    if status < 400 and b'"status"' not in body:
        return False
    reply = parse_json_object(body) or {}
    value = reply.get("value")
    error = value.get("error") if isinstance(value, dict) else None
    return error == "invalid session id" or reply.get("status") == _JSON_WIRE_STATUS["invalid session id"]


@dataclass(frozen=True)
class NewSession:
    """Holds a hub's own id for a new session, and the hub's reply."""

    session_id: str
    reply: dict[str, Any]

    @classmethod
    def parse(cls, status: int, location: str | None, body: bytes) -> "NewSession":
        reply = parse_json_object(body) or {}
        if status in (302, 303) and location and "/session/" in location:
            # The oldest hubs redirect to the session.
            reply = {"sessionId": unquote(location.rstrip("/").rpartition("/")[2]), "status": 0, "value": {}}
        elif status != 200 or reply.get("status"):
            value = reply.get("value")
            message = value.get("message") if isinstance(value, dict) else None
            words = message[: _MAX_CAUSE_LENGTH * 2].split() if isinstance(message, str) else []
            cause = " ".join(words)[:_MAX_CAUSE_LENGTH]
            raise SessionRefused(cause or f"answered HTTP {status}")
        session_id = next((level["sessionId"] for level in _reply_levels(reply) if level.get("sessionId")), None)
        if not (isinstance(session_id, str) and HUB_SESSION_ID.fullmatch(session_id)):
            raise SessionRefused("answered with no usable session id")
        return cls(session_id, reply)

    def for_client(self, routed_id: str, socket_origin: str) -> dict[str, Any]:
        """Return the reply with the router's session id, and with WebSocket URLs that point at the router."""
        for level in _reply_levels(self.reply):
            if "sessionId" in level:
                level["sessionId"] = routed_id
            for name in _SOCKET_CAPABILITIES:
                if isinstance(url := level.get(name), str) and self.session_id in (path := _url_path(url)):
                    level[name] = socket_origin + path.replace(self.session_id, routed_id, 1)
        return self.reply


def _reply_levels(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """Return the reply, its `value` and its `capabilities`. JSON Wire keeps each field one level higher than W3C."""
    parts = [reply]
    for key in ("value", "capabilities"):
        if isinstance(inner := parts[-1].get(key), dict):
            parts.append(inner)
    return parts


def _url_path(url: str) -> str:
    try:
        return urlsplit(url).path
    except ValueError:
        return ""
