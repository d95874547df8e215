import asyncio
from dataclasses import replace

from neo.capture.copies import send_copy
from neo.http.framing import Piece
from neo.http.heads import ResponseHead, values
from neo.http.tag import Tag, read_tag, stored_by
from neo.mirror_id import new_id
from tests.capture.fakes import NEW, FakeClient, a_context, a_head, an_entry

TAG = Tag(new_id(1_800_000_000), "BASE")


def an_exchange(client, text=""):
    capture = a_context(an_entry(text), client)
    exchange = capture.open_exchange(TAG, a_head("/cart/7", "POST", Content_Length="2"), "https", NEW)
    exchange.add_request_body(Piece(b"hi", b"hi", b""))
    return capture, exchange


def test_a_copy_can_be_rewritten_and_sent_after_production_has_answered():
    client = FakeClient()
    capture, exchange = an_exchange(client)
    copy = exchange.make_copy("NEW", NEW)
    exchange.needs_copy = False
    exchange.reply.head = ResponseHead(200, b"OK", [])
    exchange.store(1, None, None, cut=False)
    assert [record.side for record in capture.sink.records] == ["BASE"]

    _, record = asyncio.run(send_copy(client, replace(copy, head=copy.head._replace(path=b"/cart/9"))))
    [(target, head, body)] = client.sent
    assert (target, head.path, body, read_tag(head.headers, None).id) == (NEW, b"/cart/9", b"hi", TAG.id)
    assert (record.id, record.side, record.request.url) == (TAG.id, "NEW", "https://shop/cart/9")
    assert (record.request.body_base64, record.response.body_base64) == (b"hi", b"new")


def test_only_a_copy_for_another_build_asks_to_bypass_caches():
    client = FakeClient()
    copy = an_exchange(client)[1].make_copy("NEW", NEW)
    for side in ("BASE", "NEW", "CONTROL"):
        asyncio.run(send_copy(client, replace(copy, side=side)))
    assert [values(head.headers, b"x-tracking") for _, head, _ in client.sent] == [[], *[[b"nocache=true"]] * 2]


def test_a_reply_that_a_recorder_has_stored_is_not_stored_again():
    client = FakeClient([stored_by("shop")])
    reply, record = asyncio.run(send_copy(client, an_exchange(client)[1].make_copy("NEW", NEW)))
    assert (reply.head.status, record) == (200, None)


def test_a_failure_is_recorded_in_place_of_the_response():
    client = FakeClient(failure="refused")
    _, record = asyncio.run(send_copy(client, an_exchange(client)[1].make_copy("NEW", NEW)))
    assert (record.response, record.failure, record.error) == (None, "refused", "it failed")


def test_the_build_header_is_cut_to_200_bytes():
    client = FakeClient([(b"X-Build", b"7" * 300)])
    _, record = asyncio.run(send_copy(client, an_exchange(client, 'build_header = "x-build"')[1].make_copy("NEW", NEW)))
    assert record.build == "7" * 200
