"""All that format 1 has gained since the first release opens whole. The files beside this test are never written again.

Real proxies in each mode wrote `store` and `spool`, and real agents the `envelopes`. `neo compare` wrote `delta.json`
from that store, and `deltas` from records that show the rarer fields. A new field needs one more file.
"""

import json
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest

import neo
from neo.batch import WindowChoice, compare_store
from neo.http.compression import decompressed
from neo.loss import Loss, RequestCount
from neo.mirror_id import made_at
from neo.reports import write_report
from neo.rules import Rules
from neo.sandbox.envelope import Capture, EnvelopeKey, SandboxReply, SandboxRequest
from neo.storage import list_segments, open_store, read_losses, read_places, read_request_counts, read_segment
from tests.formats.reading import all_fields, assert_opens_whole, filled_fields, uploaded_spool

FILES = Path(__file__).parent / "format-1-additions"
SECRET = b"format-1-additions"
DELTAS = [FILES / "delta.json", *sorted(FILES.glob("deltas/*.json"))]
ENVELOPES = {"request": SandboxRequest, "capture": Capture, "reply": SandboxReply}


def compared(choice):
    rules, later = neo.load_rules(FILES / "neo.toml"), neo.read_delta(DELTAS[0]).window.until + timedelta(hours=1)
    return compare_store(str(FILES / "store"), choice, rules, workers=0, secret=SECRET, now=later).delta


def opened(path):
    """An envelope's name is its mirror id and its kind."""
    kind = path.suffix[1:]
    return EnvelopeKey(SECRET).open(kind, path.stem, path.read_bytes(), ENVELOPES[kind], made_at(path.stem))


def test_every_stored_field_is_in_some_fixture():
    values = []
    for folder in FILES.parent.glob("format-*"):
        for store in map(open_store, folder.glob("*store")):
            values += [*neo.read_store(store.address), read_losses(store), read_request_counts(store, None, None)]
        values += map(neo.read_delta, [*folder.glob("delta.json"), *folder.glob("deltas/*.json")])
        values += map(neo.load_rules, folder.glob("*.toml"))
        values += map(opened, folder.glob("envelopes/*"))
    fields = all_fields(neo.Record, Loss, RequestCount, neo.Delta, Rules, *ENVELOPES.values())
    # The first has only its default so far, and a finding never keeps the second.
    lacking = fields - set(filled_fields(values)) - {"Delta.format", "Place.exact_steps"}
    assert not lacking, "add a store, a delta or a rules file in which Neo has written these fields"


@pytest.mark.parametrize(("name", "count"), [("store", 127), ("replayed-store", 3)])
def test_each_record_opens_whole(name, count):
    store, lines, records = open_store(FILES / name), [], []
    for segment in list_segments(store):
        lines += b"".join(decompressed([store.get(segment.key)])).splitlines()
        records += read_segment(store, segment)
    assert len(records) == count
    for record, line in zip(records, lines, strict=True):
        assert_opens_whole(record, line)


def test_the_request_counts_and_learned_places_open():
    store, outcomes = open_store(FILES / "store"), Counter()
    for one in read_request_counts(store, None, None):
        outcomes[one.outcome, one.path] += one.count
    assert outcomes == {("picked", ""): 41, ("excluded", ""): 3, ("method", ""): 1, ("dropped", "/items/2"): 1}
    assert {(place.holds, place.at) for place in read_places(store)} == {("name", "a.who")}


def test_the_store_and_rules_give_the_same_fingerprints():
    def changes(delta):
        return {(one.fingerprint, one.status, one.pairs) for one in delta.findings if one.status != "noise"}

    stored = neo.read_delta(DELTAS[0])
    assert changes(today := compared(WindowChoice())) == changes(stored)
    assert {status for _, status, _ in changes(stored)} == {"issue", "accepted"}
    assert {cause.id for cause in today.causes} == {cause.id for cause in stored.causes}


def test_a_run_after_the_delta_counts_nothing_twice_and_keeps_its_issues():
    delta, stored = compared(WindowChoice(after=DELTAS[0])), neo.read_delta(DELTAS[0])
    assert (delta.totals.pairs, delta.totals.late, delta.totals.lost) == (0, 0, 0)
    issues = {one.fingerprint for one in stored.findings if one.status == "issue"}
    assert {one.fingerprint for one in delta.unconfirmed} == issues


@pytest.mark.parametrize("path", DELTAS, ids=lambda path: path.stem)
def test_each_delta_opens_whole_and_renders(path, tmp_path):
    delta = neo.read_delta(path)
    assert_opens_whole(delta, path.read_bytes())
    page = write_report(delta, tmp_path).read_text()
    shown = [*(one for one in delta.findings if one.status == "issue"), *delta.unconfirmed]
    assert shown
    assert [one.path for one in shown if one.fingerprint not in page] == []


def test_a_delta_has_the_blind_spots_of_visits_and_the_sandbox():
    kinds = {spot["kind"] for path in DELTAS for spot in json.loads(path.read_text())["blind_spots"]}
    assert {"drift", "mapped", "read_from"} <= kinds


def test_the_spool_is_found_and_uploaded(tmp_path):
    records = list(neo.read_store(uploaded_spool(FILES / "spool", tmp_path).address))
    assert sorted((one.step, one.side) for one in records) == [
        (n, side) for n in range(1, 5) for side in ("BASE", "NEW")
    ]


def test_the_envelopes_of_a_checkout_open():
    (path,) = (path for path in FILES.glob("envelopes/*.request") if opened(path).target == "/checkout")
    capture, reply = (opened(path.with_suffix(suffix)) for suffix in (".capture", ".reply"))
    assert (opened(path).body, json.loads(reply.body)) == (b"buyer=1", {"buyer": "Leocadia", "order": 1, "paid": True})
    for calls in (capture.calls, reply.calls):
        assert {call.kind for call in calls} == {"postgresql", "http", "redis"}
