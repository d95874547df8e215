"""Requests and responses in a form that is the same for WSGI and ASGI. Their text is Latin-1."""

import json
from typing import Any, NamedTuple, TypedDict

OWN_PATHS = "/.neo/"
STATUS_PATH = "/.neo/agent"
SANDBOX_PATH = "/.neo/sandbox/"
AGENT_HEADER = "RequestMirrorAgent"

Headers = list[tuple[str, str]]


class Arrival(TypedDict, total=False):
    """How a request reached N's application. A server in between, such as nginx, may have changed its headers."""

    headers: Headers
    client: tuple[str, int | None] | None
    server: tuple[str, int | None] | None
    scheme: str
    script_name: str
    http_version: str


class Request(NamedTuple):
    method: str
    target: str
    headers: Headers
    body: bytes
    arrival: Arrival


class Response(NamedTuple):
    status: int
    headers: Headers
    body: bytes


def own_response(status: int, agent: str, content_type: str, body: bytes) -> Response:
    headers = [("Content-Type", content_type), ("Content-Length", str(len(body))), ("Cache-Control", "no-store")]
    return Response(status, [*headers, (AGENT_HEADER, agent)], body)


def refusal(status: int, agent: str, reason: str) -> Response:
    return own_response(status, agent, "text/plain", f"{reason}\n".encode())


def status_response(agent: str, **facts: Any) -> Response:
    return own_response(200, agent, "application/json", json.dumps({"agent": agent, **facts}).encode())
