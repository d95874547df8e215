"""Waits for the builds to come up. An open port is not enough: Docker and nginx accept before the application does."""

import asyncio
import time
from collections.abc import Callable
from http import HTTPStatus

from neo.capture.config import CaptureConfig
from neo.errors import NeoError
from neo.http.reply import Reply
from neo.http.target import Target
from neo.replay.plan import Replay
from neo.secret import MaskKey
from neo.sources.saved_request import SavedRequest, request_target
from neo.wire.client import Client
from neo.wire.tls import tls_context_from_environment

_STARTING = (HTTPStatus.BAD_GATEWAY, HTTPStatus.SERVICE_UNAVAILABLE, HTTPStatus.GATEWAY_TIMEOUT)
_PAUSE_SECONDS = 0.25
_MIN_TIMEOUT_SECONDS = 5


def wait_for_builds(plan: Replay, seconds: float, ready_path: str | None, say: Callable[[str], None]) -> None:
    """`ready_path` must answer with a success. Without one, `/` must answer, and not as a gateway with no upstream."""
    deadline = time.monotonic() + seconds
    names: dict[Target, str] = {}
    for side, target in plan.targets.items():  # The control may be N itself.
        names.setdefault(target, f"{target} (--{side.lower()})")
    for target, name in names.items():
        reply = asyncio.run(_poll(plan, target, name, ready_path, deadline, say))
        if problem := _problem(reply, ready_path):
            if ready_path or reply.head is None:
                raise NeoError(f"{name} is not up after {seconds:g} s: {problem}. Start it, or give a longer --wait")
            say(f"{name} is replayed to, although {problem}")  # That may be the very regression.


async def _poll(
    plan: Replay, target: Target, name: str, ready_path: str | None, deadline: float, say: Callable[[str], None]
) -> Reply:
    client = Client(tls_context_from_environment())
    key = MaskKey.from_secret(None)
    config = CaptureConfig(pool="", host="", rules=plan.rules.mirror, key=key, tracking_header=plan.tracking_header)
    head = plan.outgoing.build_head(SavedRequest("", "GET", request_target((ready_path or "/").encode())), target)
    is_announced = False
    try:
        while True:
            timeout = min(max(deadline - time.monotonic(), _MIN_TIMEOUT_SECONDS), plan.rules.mirror.timeout_seconds)
            reply = await client.send(target, head, b"", buffer=config.new_buffer(""), timeout=round(timeout, 1))
            if not (problem := _problem(reply, ready_path)) or time.monotonic() >= deadline:
                return reply
            if not is_announced:
                say(f"Waiting for {name}: {problem}")
                is_announced = True
            await asyncio.sleep(_PAUSE_SECONDS)
    finally:
        client.close()


def _problem(reply: Reply, ready_path: str | None) -> str | None:
    if reply.head is None:
        return reply.error
    status = reply.head.status
    is_up = status < HTTPStatus.MULTIPLE_CHOICES if ready_path else status not in _STARTING
    return None if is_up else f"GET {ready_path or '/'} is answered with {status}"
