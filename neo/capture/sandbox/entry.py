"""Waits for N's capture, and posts it with the request to the sandbox. It never sends a plain copy."""

import asyncio
import hashlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from neo.capture import metrics
from neo.capture.config import CaptureConfig
from neo.capture.copies import HttpClient
from neo.capture.filters import rewritten_path, with_copy_rules
from neo.capture.metrics import Counters
from neo.capture.records import stored_headers
from neo.capture.sandbox.captures import AwaitedCaptures
from neo.capture.sandbox.run import SandboxRun, SealedReply
from neo.capture.sender import CopySender
from neo.capture.sink import RecordSink, count_dropped_copies
from neo.http.agent import SANDBOX_PATH, refusal_cause
from neo.http.body_buffer import BodyBuffer
from neo.http.heads import RequestHead, tokens, values
from neo.http.reply import Reply
from neo.http.tag import copy_tag
from neo.http.target import Target
from neo.record import UNCOMPARED, Record, Sandboxed, Side
from neo.sandbox.envelope import (
    MAX_SEALED_BYTES,
    MEDIA_TYPE,
    EnvelopeError,
    EnvelopeKey,
    SandboxRequest,
    Setback,
    sandbox_body,
)


class Answered(NamedTuple):
    """A request that N has answered."""

    config: CaptureConfig
    record: Record
    head: RequestHead
    """The head as N got it, with N's tag."""
    target: Target


@dataclass(frozen=True, kw_only=True)
class SandboxEntry:
    """A reload makes a new one that shares `captures` and `tasks`. A request keeps the one that it began with."""

    secret: bytes = field(repr=False)
    key: EnvelopeKey
    listener: str
    """The `host:port` to which N's agent posts this worker's captures."""
    captures: AwaitedCaptures
    tasks: set[asyncio.Task[None]]
    client: HttpClient
    sender: CopySender
    sink: RecordSink
    put_run: Callable[[SandboxRun], None]
    counters: Counters
    on_bug: Callable[[Exception], None]

    def has_room(self, config: CaptureConfig) -> bool:
        """A request counts as in flight from N's reply on, so the cap also bounds those that wait for a capture."""
        return self.sender.in_flight["NEW"] < config.rules.max_in_flight

    def start(self, answered: Answered) -> None:
        base = answered.record
        held_bytes = sum(len(message.body_base64 or b"") for message in (base.request, base.response) if message)
        sent: list[Side] = []

        def on_done(task: asyncio.Task[None]) -> None:
            self.tasks.discard(task)
            self.captures.forget(base.id)
            self.captures.budget.free += held_bytes
            if error := None if task.cancelled() else task.exception():
                assert isinstance(error, Exception)
                self.on_bug(error)
            if error or task.cancelled():
                self._count_unfinished("addon_error" if error else "shutdown", was_sent=bool(sent))
            self.sender.count_in_flight("NEW", -1)

        task = asyncio.create_task(self._run(answered, sent))
        task.add_done_callback(on_done)
        self.tasks.add(task)
        self.captures.budget.free -= held_bytes
        self.sender.count_in_flight("NEW", 1)

    def _count_unfinished(self, cause: str, *, was_sent: bool) -> None:
        self.counters.add(metrics.RECORDS_DROPPED, cause)
        if was_sent:
            self.sink.put_loss(cause, "BASE")
            self.sink.put_loss(cause, "NEW")
        else:
            count_dropped_copies(self.sink, self.counters, cause)

    async def _run(self, answered: Answered, sent: list[Side]) -> None:
        config, base = answered.config, replace(answered.record, sandbox=Sandboxed())
        capture = await self.captures.wait(base.id, config.rules.timeout_seconds)
        envelope = self._envelope(answered, "NEW", answered.target, capture) if isinstance(capture, bytes) else capture
        replies = []
        if isinstance(envelope, Setback):
            # The record tells the store why, so no loss is stored.
            self.counters.add(
                metrics.COPIES_DROPPED, "no_capture" if envelope.cause == "no_capture" else "lost_capture"
            )
            base, capture = replace(base, sandbox=envelope.as_note()), b""
        else:
            assert isinstance(capture, bytes)
            self.counters.add(metrics.COPIES_SENT)
            sent.append("NEW")
            both = await asyncio.gather(self._post(config, envelope), self._post_to_control(answered, capture))
            replies = [reply for reply in both if reply]
        run = SandboxRun(
            base=base,
            capture=capture,
            replies=replies,
            secret=self.secret,
            now=time.time(),
            capture_limit_mb=config.rules.capture_limit_mb,
            build_header=config.rules.build_header,
        )
        self.counters.add(metrics.RECORDS_CAPTURED, count=len(replies))
        self.put_run(run)

    async def _post_to_control(self, answered: Answered, capture: bytes) -> SealedReply | None:
        """A control is a second sandbox, of build N. If it is none, the pair is still compared, without it."""
        config = answered.config
        if not config.controls:
            return None
        paused = self.sender.paused_targets(time.monotonic())
        if not (controls := [control for control in config.controls if control not in paused]):
            self.counters.add(metrics.CONTROLS_DROPPED, "breaker_open")
            self.sink.put_loss("breaker_open", "CONTROL")
            return None
        envelope = self._envelope(answered, "CONTROL", self.sender.pick_target(controls, answered.record.id), capture)
        reply = None if isinstance(envelope, Setback) else await self._post(config, envelope)
        if isinstance(envelope, Setback) or (reply and reply.record.sandbox and reply.record.sandbox.uncompared):
            self.counters.add(metrics.CONTROLS_DROPPED, "no_sandbox")
            self.sink.put_loss("no_sandbox", "CONTROL")
            return None
        self.counters.add(metrics.CONTROLS_SENT)
        return reply

    def _envelope(self, answered: Answered, side: Side, target: Target, capture: bytes) -> "_Envelope | Setback":
        config, base, head, _ = answered
        # The rule for `Host` helps the envelope to its server. The application must see the host that N saw.
        headers = with_copy_rules(head, replace(config.rules, host=None), target.authority)
        path = rewritten_path(head.path, config.rules, side)
        request = SandboxRequest(
            method=head.method.decode(),
            target=path.decode("latin-1"),
            headers=[(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers],
            body=base.request.body_base64 or b"",
        )
        try:
            body = sandbox_body(self.key.seal("request", base.id, request, time.time()), capture)
        except EnvelopeError as error:
            return Setback(error.flaw)
        hosts = values(with_copy_rules(head, config.rules, target.authority), b"host") or [target.authority.encode()]
        outer = [(b"Host", hosts[0]), (b"Content-Type", MEDIA_TYPE.encode()), (b"Content-Length", b"%d" % len(body))]
        record = replace(
            base,
            side=side,
            request=replace(base.request, headers=stored_headers(headers)),
            response=None,
            duration_ms=None,
            error=None,
            failure=None,
            build=None,
            exchange=copy_tag(base.id, side, config.pool).parent,
            target=target.authority if side == "NEW" else None,
            rewritten=path != head.path,
            sandbox=Sandboxed(),
        )
        return _Envelope(target, RequestHead(b"POST", SANDBOX_PATH + base.id.encode(), outer), body, record)

    async def _post(self, config: CaptureConfig, envelope: "_Envelope") -> SealedReply | None:
        budget, record = self.captures.budget, envelope.record
        buffer = BodyBuffer(MAX_SEALED_BYTES, hashlib.sha256, budget)
        budget.free -= len(envelope.body)
        try:
            reply = await self.client.send(
                envelope.target,
                envelope.head,
                envelope.body,
                buffer=buffer,
                timeout=config.rules.timeout_seconds,
                extend_timeout=lambda: False,
                max_body_bytes=lambda: 2 * MAX_SEALED_BYTES,
            )
            sealed = buffer.content
        finally:
            budget.free += len(envelope.body)
            buffer.release()
        if reply.out_of_sockets:
            self.counters.add(metrics.RECORDS_CAPTURED)
            self.counters.add(metrics.RECORDS_DROPPED, "no_sockets")
            self.sink.put_loss("no_sockets", record.side)
            return None
        cause = _judge_reply(reply)
        self.sender.update_breaker(envelope.target, reply)
        if reply.failure and record.side == "NEW" and not cause:
            self.counters.add(metrics.COPIES_FAILED, reply.failure)
        if reply.failure or cause:
            error = UNCOMPARED[cause] if cause else reply.error
            failure = reply.failure or "other"
            return SealedReply(replace(record, error=error, failure=failure, sandbox=Sandboxed(uncompared=cause)))
        assert reply.head
        return SealedReply(record, sealed, list(reply.head.headers))


class _Envelope(NamedTuple):
    target: Target
    head: RequestHead
    body: bytes
    record: Record
    """The copy's record, without its response."""


def _judge_reply(reply: Reply) -> str | None:
    """Return why the pair cannot be compared, if that is so. A reply that is no envelope is marked as failed."""
    if reply.failure or reply.head is None:
        return None
    status, headers = reply.head.status, reply.head.headers
    if status == 200 and tokens(headers, b"content-type") == [MEDIA_TYPE.encode()]:
        return ("too_large" if reply.body.is_past_limit else "no_memory") if reply.body.withheld else None
    cause = refusal_cause(status, headers)
    if cause == "too_large":  # The target is sound, so this must not open its breaker.
        return cause
    if cause == "no_agent" and status >= 500:  # A server in front of N+1 says so when N+1 is down or has crashed.
        reply.failure, reply.error = "other", f"the target answered {status} in place of an envelope"
        return None
    reply.failure, reply.error = "other", UNCOMPARED[cause]
    return cause
