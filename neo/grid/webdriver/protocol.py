"""What W3C WebDriver and the JSON Wire protocol share and where they part: errors, and a new session's reply."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlsplit

from aiohttp import web

# It goes into a hub's paths, so it can be neither empty nor a dot segment.
HUB_SESSION_ID = re.compile(r"[\w{][\w.{}:@=+~-]{0,255}", re.ASCII)

_JSON_WIRE_STATUS = {"invalid session id": 6, "session not created": 33}
_JSON_WIRE_UNKNOWN_ERROR = 13
_SOCKET_CAPABILITIES = ("webSocketUrl", "se:bidi", "se:cdp", "se:vnc")
_LONGEST_CAUSE = 300


class WebDriverError(Exception):
    """The router's own answer to a request that it cannot serve."""

    def __init__(self, status: int, error: str, message: str, headers: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.status, self.error, self.headers = status, error, headers

    def response(self, *, json_wire: bool = False) -> web.Response:
        body: dict[str, Any] = {"value": {"error": self.error, "message": str(self), "stacktrace": ""}}
        # Clients tell the dialect by this key, so a W3C client must not see it.
        if json_wire:
            body["status"] = _JSON_WIRE_STATUS.get(self.error, _JSON_WIRE_UNKNOWN_ERROR)
        return web.json_response(body, status=self.status, headers=self.headers)


class Refusal(Exception):
    """A hub answered, but with no session."""


def json_object(body: bytes) -> dict[str, Any] | None:
    try:
        value = json.loads(body)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def says_session_is_gone(status: int, body: bytes) -> bool:
    if status < 400 and b'"status"' not in body:
        return False
    reply = json_object(body) or {}
    value = reply.get("value")
    error = value.get("error") if isinstance(value, dict) else None
    return error == "invalid session id" or reply.get("status") == _JSON_WIRE_STATUS["invalid session id"]


@dataclass(frozen=True)
class Started:
    """A hub's reply that holds a new session."""

    session_id: str
    reply: dict[str, Any]

    @classmethod
    def read(cls, status: int, location: str | None, body: bytes) -> "Started":
        reply = json_object(body) or {}
        if status in (302, 303) and location and "/session/" in location:
            # The oldest hubs redirect to the session.
            reply = {"sessionId": unquote(location.rstrip("/").rpartition("/")[2]), "status": 0, "value": {}}
        elif status != 200 or reply.get("status"):
            value = reply.get("value")
            message = value.get("message") if isinstance(value, dict) else None
            cause = " ".join(message[: _LONGEST_CAUSE * 2].split())[:_LONGEST_CAUSE] if isinstance(message, str) else ""
            raise Refusal(cause or f"answered HTTP {status}")
        session_id = next((part["sessionId"] for part in _parts(reply) if part.get("sessionId")), None)
        if not (isinstance(session_id, str) and HUB_SESSION_ID.fullmatch(session_id)):
            raise Refusal("answered with no usable session id")
        return cls(session_id, reply)

    def for_client(self, routed_id: str, socket_origin: str) -> dict[str, Any]:
        """The reply with the router's id for the session, and with its WebSockets leading through the router."""
        for part in _parts(self.reply):
            if "sessionId" in part:
                part["sessionId"] = routed_id
            for name in _SOCKET_CAPABILITIES:
                if isinstance(url := part.get(name), str) and self.session_id in (path := _path(url)):
                    part[name] = socket_origin + path.replace(self.session_id, routed_id, 1)
        return self.reply


def _parts(reply: dict[str, Any]) -> list[dict[str, Any]]:
    """The reply, its value and its capabilities: JSON Wire keeps each thing one level higher than W3C."""
    parts = [reply]
    for key in ("value", "capabilities"):
        if isinstance(inner := parts[-1].get(key), dict):
            parts.append(inner)
    return parts


def _path(url: str) -> str:
    try:
        return urlsplit(url).path
    except ValueError:
        return ""
