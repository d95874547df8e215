"""The checks of `neo doctor` for the sandbox mode. They ask each agent who it is, which runs no application code."""

import asyncio
import hashlib
import time
from collections.abc import Iterator
from typing import Literal

import msgspec

from neo.capture.sandbox.captures import AwaitedCaptures
from neo.http.agent import AGENT_PATH, capture_header, refusal_cause
from neo.http.body_buffer import BodyBuffer, MemoryBudget
from neo.http.heads import RequestHead
from neo.http.reply import Reply
from neo.http.target import Target
from neo.mirror_id import new_id
from neo.mirroring.sandbox.listener import CaptureListener
from neo.mirroring.sandbox.mode import listen_error
from neo.mirroring.settings import Settings
from neo.record import UNCOMPARED
from neo.sandbox.envelope import EnvelopeKey
from neo.text.addresses import is_loopback
from neo.wire.client import Client
from neo.wire.tls import client_tls_context

_SECONDS = 10
_MAX_STATUS_BYTES = 64 * 1024

Outcome = tuple[Literal["ok", "warning", "fault"], str]


class _Status(msgspec.Struct):
    agent: str
    key: str = ""
    fence: str = "not stated"
    refused: dict[str, str] = {}
    """The libraries that it cannot hook, each with the reason."""
    counters: dict[str, int] = {}


def check_sandbox(target: Target, settings: Settings) -> Outcome:
    assert settings.secret
    reply = _ask(target, settings)
    if reply.head is None or reply.failure:
        return "fault", f"{target} did not say which agent it runs: {reply.error}"
    status = _status_in(reply)
    if status is None:
        return "fault", f"{target}: {UNCOMPARED[refusal_cause(reply.head.status, reply.head.headers)]}"
    if status.agent != "sandbox":
        return "fault", f"{target}: {UNCOMPARED['recording_agent']}"
    if status.key != EnvelopeKey(settings.secret).name:
        return "fault", f"{target}: {UNCOMPARED['other_secret']}"
    if status.refused:
        return "fault", f"{target}: every pair would be uncompared. {' '.join(status.refused.values())}"
    return "ok", f"{target} is a sandbox with this MIRROR_SECRET (its fence: {status.fence})"


def check_recording(settings: Settings, upstream: Target | None) -> Iterator[Outcome]:
    if settings.capture_address or upstream:
        yield asyncio.run(_check_listener(settings, upstream or Target("unix", "", 0)))
    if upstream is None:
        yield "warning", "N's agent was not checked: give --upstream, as for `neo proxy`"
        return
    reply = _ask(upstream, settings)
    status = _status_in(reply)
    if reply.failure:
        yield "fault", f"the upstream {upstream} did not say which agent it runs: {reply.error}"
    elif status is None:
        yield "fault", f"the upstream {upstream} does not record: run it under `neo-agent record` with this secret"
    elif status.agent != "record":
        yield "fault", f"the upstream {upstream} is a sandbox, and refuses visitors: start it with `neo-agent record`"
    elif status.refused:
        yield "fault", f"the upstream {upstream} loses every capture. {' '.join(status.refused.values())}"
    elif status.counters.get("undelivered"):
        yield "warning", f"the upstream {upstream} could not deliver some captures: check MIRROR_CAPTURE_ADDRESS"
    else:
        yield "ok", f"the upstream {upstream} records with this MIRROR_SECRET"


async def _check_listener(settings: Settings, upstream: Target) -> Outcome:
    """It tries a free port, because a proxy that runs holds the wanted ones."""
    listener = CaptureListener(AwaitedCaptures(MemoryBudget(0)))
    wanted = settings.capture_address and settings.capture_address._replace(port=0)
    try:
        host = (await listener.open(wanted, upstream)).host
    except OSError as error:
        return "fault", listen_error(settings.capture_address, error)
    listener.close()
    if is_loopback(host) and wanted and not (upstream.scheme == "unix" or is_loopback(upstream.host)):
        return "warning", f"captures are taken on {host}, which only this host reaches: check MIRROR_CAPTURE_ADDRESS"
    return "ok", f"captures can be taken on {host}"


def _ask(server: Target, settings: Settings) -> Reply:
    """The recording agent answers only a signed request. It posts no capture of this one."""
    assert settings.secret
    signed = capture_header(settings.secret, new_id(time.time()), "127.0.0.1:0", b"GET", time.time())
    host = "localhost" if server.scheme == "unix" else server.authority
    head = RequestHead(b"GET", AGENT_PATH, [(b"Host", host.encode()), (b"Connection", b"close"), signed])
    client = Client(client_tls_context(settings.ca_file) if server.scheme == "https" else None)
    buffer = BodyBuffer(_MAX_STATUS_BYTES, hashlib.sha256)
    return asyncio.run(client.send(server, head, b"", buffer=buffer, timeout=_SECONDS))


def _status_in(reply: Reply) -> _Status | None:
    try:
        return msgspec.json.decode(reply.body.content, type=_Status)
    except ValueError:
        return None
