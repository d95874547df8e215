"""Builds the records of sandboxed requests, as an entry stores them."""

from msgspec.structs import replace

from neo.record import Request, Sandboxed
from neo.sandbox.calls import call_records
from tests.batch.stores import compared, upload
from tests.support.records import START, a_record, a_response, an_id


def answered(base, new):
    """Gives each call of N+1 the source that a sandbox with --read-from would, unless it names its own."""
    unused, calls = [call.ask for call in base], []
    for call in new:
        matched = None
        if call.ask in unused:
            matched = unused.index(call.ask)
            unused[matched] = None
            source = "same"
        elif call.is_write:
            source = "similar"
        else:
            source = "repeated" if any(call.ask == other.ask for other in base) else "read_from"
        calls.append(replace(call, source=call.source or source, matched=matched))
    return calls


def sandboxed(number, base, new, *, path="/checkout", body=None, reply=None, process="p1", **note):
    """`reply` is N+1's, if it differs. `note` goes into its record."""
    records = []
    for side, calls, own in (("BASE", base, {}), ("NEW", answered(base, new), note)):
        response = reply if reply and side == "NEW" else a_response({"ok": True})
        request = Request(method="POST", url=f"http://shop.test{path}", body=body)
        fields = {"request": request, "role": "entry", "exchange": f"{side}{number}", "duration_ms": 10.0}
        caller = a_record(side, an_id(number, START), path, response, **fields)
        made = call_records(calls, caller)
        records += [*made, replace(caller, sandbox=Sandboxed(call_records=len(made), process=process, **own))]
    return records


def judged(folder, base, new, times=3, rules="", **options):
    return compared(upload(folder, *(sandboxed(number, base, new, **options) for number in range(times))), rules)


def titles(delta):
    return [cause.title for cause in delta.causes if cause.status == "issue"]
