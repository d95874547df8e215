"""The calls of a visit, with the entry's records made by a real `ValueMap` and masked."""

import json
from datetime import timedelta

import pytest
from msgspec.structs import replace

from neo.http.heads import RequestHead
from neo.masking import Masker
from neo.record import Request
from neo.rules import parse_rules
from neo.rules.visits import VisitRules
from neo.secret import MaskKey
from neo.visits import ValueMap
from tests.batch.stores import SECRET, blind_spots_of, compared, issues, upload
from tests.support.records import START, a_record, a_response, an_id

KEY = MaskKey.from_secret(SECRET)
OK = a_response({"ok": True})


def request(line, body=None, headers=()):
    method, path = line.split()
    headers = [*headers, ("Content-Type", "application/json")] if body else list(headers)
    return Request(method=method, url=f"http://shop.test{path}", headers=headers, body=body and json.dumps(body))


class Visit:
    """Its steps are a minute apart, so they lie in different units."""

    def __init__(self, number=1):
        self.number, self.steps, self.records = number, 0, []
        self._values = ValueMap(VisitRules())

    def step(self, line, base, new, calls=(), headers=(), **fields_of_new_call):
        self.steps += 1
        mirror_id = an_id(100 * self.number + self.steps, START + timedelta(minutes=self.steps))
        sent = request(line, headers=headers)
        head = RequestHead(
            sent.method.encode(), line.split()[1].encode(), [(n.encode(), v.encode()) for n, v in headers]
        )
        head, _ = self._values.rewrite(head, b"")
        copy = request(
            f"{sent.method} {head.path.decode()}", headers=[(n.decode(), v.decode()) for n, v in head.headers]
        )
        entry = {"visit": f"{self.number:016x}", "step": self.steps, "role": "entry", "target": "new"}
        of_n = a_record("BASE", mirror_id, response=base, request=sent, exchange="BASE", **entry)
        of_copy = a_record("NEW", mirror_id, response=new, request=copy, exchange="NEW", **entry)
        self.records += [of_n, self._values.follow(of_n, of_copy, KEY)]
        for side, call, fields in zip(("BASE", "NEW"), calls, ({}, fields_of_new_call), strict=False):
            recorded = {"pool": "pay", "role": "recorder", "parent": side, "exchange": f"call-{side}"}
            self.records.append(a_record(side, mirror_id, response=OK, request=call, **recorded, **fields))
        return self


def charge(order, amount=749):
    return request(f"POST /charges?ref={order}", {"amount": amount, "description": f"Order {order}"})


def created(order):
    return a_response({"id": order}, 201)


def thanks(order):
    return a_response(f"<p>Your order number is {order}</p>", content_type="text/html")


def checkout(base, new, calls, number=1):
    """The call has the order's number before any reply does."""
    redirect = a_response("", 302, headers=[("Location", "/thank-you")])
    return (
        Visit(number)
        .step("POST /checkout", redirect, redirect, calls)
        .step("GET /thank-you", thanks(base), thanks(new))
    )


def test_an_id_that_a_later_step_maps_is_equal_in_an_earlier_call_and_a_wrong_amount_still_shows(tmp_path):
    visit = checkout(100001, 100701, [charge(100001), charge(100701, amount=700)])
    assert list(issues(compared(upload(tmp_path, visit.records), secret=None))) == ["$.amount"]


def test_another_id_than_the_mapped_one_is_an_issue_even_if_another_visit_mapped_it(tmp_path):
    wrong = checkout(100001, 100701, [charge(100002), charge(100702)])
    other = checkout(100002, 100702, [], number=2)
    assert "$.description" in issues(compared(upload(tmp_path, wrong.records, other.records)))


def test_a_small_id_is_equal_only_where_its_thing_is_named(tmp_path):
    calls = [request(f"POST /orders/{order}/labels", {"order_id": order, "grams": order}) for order in (5, 705)]
    visit = Visit().step("POST /orders", created(5), created(705), calls)
    assert list(issues(compared(upload(tmp_path, visit.records)))) == ["$.grams"]


@pytest.mark.parametrize(("sent_on", "count"), [("Zq83hT0pLm2Xc9Vb41Ns", 0), ("Kd72mW5rYe1Gh8Jt63Bu", 1)])
def test_a_masked_token_that_is_passed_on_is_equal_if_it_is_the_mapped_one(tmp_path, sent_on, count):
    tokens = "Ab12cD34eF56gH78iJ90", "Zq83hT0pLm2Xc9Vb41Ns"
    bearers = [[("Authorization", f"Bearer {token}")] for token in (tokens[0], sent_on)]
    visit = Visit().step("POST /login", *(a_response({"access_token": token}) for token in tokens))
    visit.step("GET /cards", OK, OK, [request("GET /cards", headers=one) for one in bearers], headers=bearers[0])
    assert len(issues(compared(upload(tmp_path, visit.records), secret=None))) == count


@pytest.mark.parametrize(("rules", "kept"), [("", ["48213977"]), ('[mask]\nkeys = ["id"]', [])])
def test_a_record_notes_only_the_ids_that_it_shows_anyway(rules, kept):
    record = Visit().step("POST /accounts", created(48213977), created(48214677)).records[1]
    masked = Masker(parse_rules(rules, "neo.toml").mask, KEY).mask(record)
    assert list(masked.mapped_ids.values()) == kept
    assert "48214677" not in repr(masked)
    assert "48213977" not in repr(masked) or kept


@pytest.mark.parametrize(("shown", "count"), [("ch_9Xk2mQ7vB4nR8tZ1", 0), ("ch_3Fd6hJ0wL5pS2yC8", 1)])
def test_the_id_that_a_pool_issued_to_each_build_is_equal_on_a_later_page(tmp_path, shown, count):
    ids = "ch_1Ab4cD7eF0gH3iJ6", "ch_9Xk2mQ7vB4nR8tZ1"
    visit = Visit().step("POST /checkout", OK, OK, [charge(1), charge(1)])
    visit.records[2:] = [
        replace(call, response=a_response({"id": one})) for call, one in zip(visit.records[2:], ids, strict=True)
    ]
    visit.step(
        "GET /receipt", *(a_response(f"<p>Paid with {one}</p>", content_type="text/html") for one in (ids[0], shown))
    )
    delta = compared(upload(tmp_path, visit.records))
    assert len(delta.findings) == count
    assert blind_spots_of(delta, "mapped")


def test_a_call_without_a_match_is_an_issue(tmp_path):
    visit = Visit().step("POST /orders", OK, OK, [charge(1), charge(1)], stubbed="answered")
    refused = {"response": a_response({"error": {}}, 502), "exchange": "again", "stubbed": "no_match"}
    delta = compared(upload(tmp_path, [*visit.records, replace(visit.records[-1], **refused)]))
    assert [(one.comparator, one.kind) for one in issues(delta).values()] == [("calls", "repeated")]


def test_an_answer_that_the_stub_lost_leaves_the_rest_of_the_visit_uncompared(tmp_path):
    visit = Visit().step("POST /orders", OK, a_response({}, 500), [charge(1), charge(1)], stubbed="lost")
    visit.step("GET /orders", a_response({"count": 1}), a_response({"count": 0}))
    delta = compared(upload(tmp_path, visit.records))
    assert (delta.verdict, issues(delta), delta.totals.uncompared) == ("inconclusive", {}, 2)
    assert any("stub" in spot.cause for spot in blind_spots_of(delta, "uncompared"))
