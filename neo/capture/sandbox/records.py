"""Opens the envelopes of a run, and turns them into unmasked records. The masking process does this."""

from itertools import chain
from typing import NamedTuple

from msgspec.structs import replace

from neo.capture.config import CaptureConfig
from neo.capture.records import build_record
from neo.capture.sandbox.run import SandboxRun, SealedReply
from neo.http.heads import RawHeaders, ResponseHead
from neo.http.reply import Reply
from neo.http.tag import Tag
from neo.record import UNCOMPARED, Record, Sandboxed, Withheld
from neo.rules.mirror import MirrorRules
from neo.sandbox.calls import call_records
from neo.sandbox.envelope import Call, Capture, EnvelopeError, EnvelopeKey, SandboxReply, Setback
from neo.secret import MaskKey

_ENVELOPE_HEADERS = frozenset(
    b"cache-control content-type content-length content-encoding transfer-encoding requestmirroragent".split()
)
_MAX_PROCESS_CHARACTERS = 64
_STATUSES_WITHOUT_BODY = (204, 304)


class OpenedRun(NamedTuple):
    records: list[Record]
    """The calls come before the requests that made them."""
    calls: list[Call]
    """Those of all sides, with the answers that no record holds."""


def open_run(run: SandboxRun, mask_key: MaskKey) -> OpenedRun:
    if not run.capture:
        return OpenedRun(uncompared_records(run.callers), [])
    key, base = EnvelopeKey(run.secret), run.base
    try:
        capture = key.open("capture", base.id, run.capture, Capture, run.now)
    except EnvelopeError as error:
        capture = Capture(lost=Setback(error.flaw))
    if capture.lost:
        return OpenedRun(uncompared_records(run.callers, capture.lost), [])
    rules = MirrorRules(capture_limit_mb=run.capture_limit_mb, build_header=run.build_header)
    config = CaptureConfig(pool=base.pool, host=base.host, rules=rules, key=mask_key, tracking_header=b"")
    base = replace(base, sandbox=replace(base.sandbox or Sandboxed(), process=_process_id(capture.process)))
    sides = [(base, capture.calls), *(_open_reply(reply, key, run.now, config) for reply in run.replies)]
    callers = [caller for caller, _ in sides]
    calls = [call for _, made in sides for call in made]
    if any(caller.sandbox and caller.sandbox.uncompared for caller in callers):
        return OpenedRun(uncompared_records(callers), calls)
    if any(caller.side == "NEW" and caller.response is None for caller in callers):
        return OpenedRun(callers, calls)  # N+1's calls are unknown, so N's would all seem to be missing.
    children = [call_records(made, caller) for caller, made in sides]
    counted = [
        replace(caller, sandbox=replace(caller.sandbox or Sandboxed(), call_records=len(own)))
        for caller, own in zip(callers, children, strict=True)
    ]
    return OpenedRun([*chain(*children), *counted], calls)


def uncompared_records(callers: list[Record], setback: Setback | None = None) -> list[Record]:
    """Withhold the replies' bodies. Nothing compares them, and the people in them may be unknown without a capture."""
    records = []
    for caller in callers:
        if (response := caller.response) and response.body_base64:
            withheld = Withheld("the pair is uncompared", len(response.body_base64), "")
            caller = replace(caller, response=replace(response, body_base64=None, withheld=withheld))
        records.append(replace(caller, sandbox=setback.as_note()) if setback else caller)
    return records


def _process_id(process: str | int | None) -> str | None:
    return None if process is None else str(process)[:_MAX_PROCESS_CHARACTERS]


def _open_reply(sealed: SealedReply, key: EnvelopeKey, now: float, config: CaptureConfig) -> tuple[Record, list[Call]]:
    record = sealed.record
    if record.error:
        return record, []
    try:
        reply = key.open("reply", record.id, sealed.sealed, SandboxReply, now)
    except EnvelopeError as error:
        reply = SandboxReply(uncompared=Setback("other_secret" if error.flaw == "key" else error.flaw))
    note = reply.uncompared.as_note() if reply.uncompared else Sandboxed()
    note = replace(note, diverged=reply.diverged is not None, served=reply.served, process=_process_id(reply.process))
    record = replace(record, sandbox=note)
    if not reply.status:
        error_text = UNCOMPARED[note.uncompared] if note.uncompared else "the application gave no response"
        return replace(record, error=error_text, failure="other"), reply.calls
    body = config.new_buffer(record.id)
    if record.request.method != "HEAD" and reply.status not in _STATUSES_WITHOUT_BODY:
        body.add(reply.body)
    answered = build_record(
        config,
        Tag(record.id, record.side),
        record.request,
        Reply(body, ResponseHead(reply.status, b"", _reply_headers(reply, sealed.server_headers))),
        exchange_id=record.exchange,
        started_at=record.started_at,
        role="entry",
        recorded_target=None,
    )
    return replace(record, response=answered.response, build=answered.build, duration_ms=reply.ms), reply.calls


def _reply_headers(reply: SandboxReply, server_headers: RawHeaders) -> RawHeaders:
    """N's record has the headers that its server adds, such as `Server` and `Date`. N+1's put them on the envelope."""
    own = [(name.encode("latin-1", "replace"), value.encode("latin-1", "replace")) for name, value in reply.headers]
    taken = _ENVELOPE_HEADERS.union(name.lower() for name, _ in own)
    return [*(header for header in server_headers if header[0].lower() not in taken), *own]
