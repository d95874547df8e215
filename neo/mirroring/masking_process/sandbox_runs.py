"""Turns a run of the sandbox mode into masked records."""

import logging

from msgspec.structs import replace

from neo.capture.logs import ThrottledLog, type_and_stack
from neo.capture.sandbox.records import open_run, uncompared_records
from neo.capture.sandbox.run import SandboxRun
from neo.http.body import UnreadableBody
from neo.masking import Learner
from neo.record import UNCOMPARED, Record
from neo.sandbox.answers import answer_messages
from neo.sandbox.envelope import Setback
from neo.secret import MaskKey

_log = ThrottledLog(logging.getLogger(__name__))


def masked_records(run: SandboxRun, learner: Learner, key: MaskKey) -> list[Record]:
    """This never raises. If the people in the capture cannot be told, no reply's body and no call is stored."""
    try:
        records, calls = open_run(run, key)
        known = learner.masker.values_in(records, answer_messages(calls))
    except UnreadableBody:
        records, known = _without_calls(run, Setback("too_large", "its values were too many to mask")), None
    except Exception as error:
        _log.error(f"an envelope's content could not be read: {type_and_stack(error)}")
        records, known = _without_calls(run, Setback("malformed")), None
    if cause := why_uncompared(records):
        _log.error(f"a request is uncompared: {UNCOMPARED[cause]}")
    return learner.mask_together(records, known)


def why_uncompared(records: list[Record]) -> str | None:
    return next((record.sandbox.uncompared for record in records if record.sandbox and record.sandbox.uncompared), None)


def _without_calls(run: SandboxRun, setback: Setback) -> list[Record]:
    callers = [
        caller if caller.response or caller.error else replace(caller, error=UNCOMPARED[setback.cause], failure="other")
        for caller in run.callers
    ]
    return uncompared_records(callers, setback)
