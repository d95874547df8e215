"""The addons on a flow in memory, with no socket and no process."""

import asyncio
import time

import pytest
from mitmproxy.connection import Client, Server
from mitmproxy.flow import Error

from neo.addons import request_addons, response_addons
from neo.capture import metrics
from neo.http.framing import Piece
from neo.http.heads import ResponseHead, values
from neo.http.tag import Tag, copy_tag, has_tag, is_stored_by, read_tag, with_tag
from neo.mirror_id import new_id
from neo.mitm.flow import Flow
from tests.capture.fakes import CONTROL, NEW, SECRET, FakeClient, a_context, a_head, a_recorder, an_entry


def pass_through(capture, head, body=b"", response_headers=(), failure=None):
    """Fire the hooks of one request as the HTTP layer does, and return its flow."""
    addons = [*request_addons(capture), *response_addons(capture)]
    flow = Flow(Client(peername=("::ffff:203.0.113.9", 1), sockname=("127.0.0.1", 2)), Server(address=("app", 80)))

    def fire(hook):
        for addon in addons:
            getattr(addon, hook, lambda flow: None)(flow)

    async def run():
        flow.request_head = head
        fire("requestheaders")
        if flow.needs_all_hooks:
            flow.on_request_body(flow, Piece(body, body, b""))
            flow.request.timestamp_end = time.time()
            fire("request")
            if failure:
                flow.failure, flow.error = failure, Error("it failed")
                fire("error")
            else:
                flow.response_head = ResponseHead(200, b"OK", list(response_headers))
                fire("responseheaders")
                flow.on_response_body(flow, Piece(b"base", b"base", b""))
                fire("response")
        await capture.close(1)

    asyncio.run(run())
    return flow


def with_a_tag(tag):
    head = a_head()
    return head._replace(headers=with_tag(head.headers, tag))


def test_an_entry_tags_copies_and_records_a_request():
    client = FakeClient()
    capture = a_context(an_entry(), client, controls=(CONTROL,))
    flow = pass_through(capture, a_head("/cart", "POST", Content_Length="2"), b"hi")

    tag = read_tag(flow.request_head.headers, None)
    assert tag.side == "BASE"
    assert [(target, body) for target, _, body in client.sent] == [(NEW, b"hi"), (CONTROL, b"hi")]
    stored = {(record.id, record.side): record.response.body_base64 for record in capture.sink.records}
    assert stored == {(tag.id, "BASE"): b"base", (tag.id, "NEW"): b"new", (tag.id, "CONTROL"): b"new"}
    counted = (metrics.REQUESTS_SEEN, metrics.REQUESTS_SAMPLED, metrics.COPIES_SENT, metrics.RECORDS_CAPTURED)
    assert [capture.counters.get(metric) for metric in counted] == [1, 1, 1, 3]


@pytest.mark.parametrize("policy", [None, an_entry(percentage=0), a_recorder()])
def test_a_request_that_is_passed_on_gains_only_the_clients_address(policy):
    capture = a_context(policy, client := FakeClient())
    flow = pass_through(capture, a_head())
    assert list(flow.request_head.headers) == [(b"Host", b"shop"), (b"X-Forwarded-For", b"203.0.113.9")]
    assert (client.sent, capture.sink.records, capture.counters.total(metrics.REQUESTS_PASSED)) == ([], [], 1)


def test_an_address_that_was_forwarded_is_kept():
    flow = pass_through(a_context(None, FakeClient()), a_head(X_Forwarded_For="198.51.100.1"))
    assert values(flow.request_head.headers, b"x-forwarded-for") == [b"198.51.100.1"]


def test_an_entry_strips_a_forged_tag():
    capture = a_context(an_entry(), client := FakeClient())
    flow = pass_through(capture, with_a_tag(Tag(new_id(time.time()), "NEW")))
    assert (has_tag(flow.request_head.headers), client.sent, capture.sink.records) == (False, [], [])


def test_a_recorder_stores_a_copy_and_says_so():
    capture = a_context(a_recorder(), client := FakeClient())
    flow = pass_through(capture, with_a_tag(copy_tag(new_id(time.time(), SECRET), "NEW", "shop")))
    [record] = capture.sink.records
    assert (record.side, record.role, record.parent, client.sent) == ("NEW", "recorder", None, [])
    assert read_tag(flow.request_head.headers, None).parent == record.exchange
    assert is_stored_by(flow.response_head.headers, "shop")


def test_no_client_sees_a_tag_that_the_application_echoes():
    flow = pass_through(a_context(an_entry(), FakeClient()), a_head(), response_headers=[(b"RequestMirrorId", b"x")])
    assert flow.response_head.headers == ()


def test_a_sampled_request_that_is_not_copied_is_a_loss():
    capture = a_context(an_entry(), FakeClient())
    pass_through(capture, a_head("/logout"))
    assert capture.sink.losses == {("one_time_credential", None): 1}


def test_an_event_stream_drops_both_sides():
    capture = a_context(an_entry(), FakeClient())
    pass_through(capture, a_head(), response_headers=[(b"Content-Type", b"text/event-stream")])
    assert (capture.sink.records, capture.sink.losses) == ([], {("event_stream", side): 1 for side in ("BASE", "NEW")})


def test_a_failure_of_the_application_is_recorded():
    capture = a_context(an_entry(), FakeClient())
    pass_through(capture, a_head(), failure="reset")
    assert [(record.side, record.failure) for record in capture.sink.records] == [("BASE", "reset"), ("NEW", None)]


def test_a_bug_in_the_decision_passes_the_request_on_and_is_counted(monkeypatch, caplog):
    monkeypatch.setattr("neo.addons.tagging.decide", lambda head, *_: int(repr(head)))
    capture = a_context(an_entry(), FakeClient())
    assert pass_through(capture, a_head(Cookie="planted-secret")).exchange is None
    assert (
        capture.counters.get(metrics.REQUESTS_PASSED, "addon_error") == capture.counters.get(metrics.ADDON_ERRORS) == 1
    )
    assert "a bug in Neo" in caplog.text and "planted-secret" not in caplog.text
