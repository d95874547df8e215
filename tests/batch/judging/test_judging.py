import random
from datetime import timedelta

import pytest
from msgspec.structs import replace

from neo.batch import WindowChoice, compare_store
from neo.delta import read_delta, write_delta
from neo.errors import NeoError
from neo.loss import Loss
from neo.record import Request
from neo.rules import parse_rules
from neo.storage import open_store, write_losses
from tests.batch.stores import LATER, compared, issues, put, sides, spots
from tests.support.records import START, a_record, a_response, an_id


def same(count, first=0, **fields):
    return [sides(number, {"a": 1}, {"a": 1}, **fields) for number in range(first, first + count)]


@pytest.fixture
def prices(tmp_path):
    base, new = {"price": 1, "priceTax": 1}, {"price": 2, "priceTax": 2}
    return put(tmp_path, *(sides(at, base, new, path=path) for at, path in enumerate(["/items/1", "/items/search"])))


def accepted(delta):
    return {finding.path: finding.routes for finding in delta.findings if finding.status == "accepted"}


def test_a_rule_for_price_does_not_hide_price_tax(prices):
    delta = compared(prices, '[[accept]]\npath = "$.price"\nreason = "Sale"')
    assert (list(issues(delta)), list(accepted(delta)), delta.findings[1].reason) == (
        ["$.priceTax"],
        ["$.price"],
        "Sale",
    )


def test_a_rule_for_one_route_leaves_the_same_finding_an_issue_elsewhere(prices):
    fingerprint = issues(compared(prices))["$.price"].fingerprint
    delta = compared(prices, f'[[accept]]\nfingerprint = "{fingerprint}"\nroute = "GET /items/{{id}}"\nreason = "Sale"')
    assert accepted(delta) == {"$.price": ["GET /items/{id}"]}
    assert issues(delta)["$.price"].routes == ["GET /items/search"]


def test_a_rule_holds_through_its_last_day_and_idle_rules_are_listed(prices):
    rules = """accept = [
        { path = "$.price", reason = "today", expires = 2026-01-05 },
        { path = "$.priceTax", reason = "yesterday", expires = 2026-01-04 },
        { path = "$.gone", reason = "never" },
        { path = "*", pool = "other", reason = "elsewhere" },
    ]"""
    delta = compared(prices, rules)
    assert (list(accepted(delta)), list(issues(delta))) == (["$.price"], ["$.priceTax"])
    idle = [(rule.state, rule.reason) for rule in delta.idle_rules]
    assert idle == [("expired", "yesterday"), ("unused", "never"), ("unused", "elsewhere")]


def test_accepting_everything_is_a_pass(prices):
    delta = compared(prices, '[[accept]]\npath = "$"\nreason = "Sale"')
    assert (delta.verdict, delta.totals.accepted) == ("pass", 2)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('[[accept]]\nreason = "x"', "give a fingerprint or a path"),
        ('[[accept]]\nreason = " "\npath = "vary"', "reason is empty"),
        ('[[accept]]\nreason = "x"\nfingerprint = "12"', "not a fingerprint"),
        ('[[accept]]\nreason = "x"\npath = "$.a["', "not a JSONPath"),
        ('[routes]\ndeclared = ["items"]', "not a route"),
        ("[criteria]\nmin_pairs = 0", "1 or more"),
        ("[criteria]\nmax_missing_percent = 101", "0 to 100"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(rules, message):
    with pytest.raises(NeoError, match=message):
        parse_rules(rules, "neo.toml")


def test_failures_then_lost_content_and_protection_come_before_frequent_changes(tmp_path):
    framed = a_response({}, headers=[("X-Frame-Options", "DENY")])
    put(
        tmp_path,
        *(sides(number, {"name_of": "a"}, {"name_of": "b", "extra": 1}) for number in range(9)),
        sides(10, {"stock": 4}, {}),
        sides(11, framed, {}),
        sides(12, {}, a_response(status=500)),
    )
    order = [(finding.path, finding.severity) for finding in compared(tmp_path).findings]
    assert order == [
        ("status", "critical"),
        ("$.stock", "high"),
        ("x-frame-options", "high"),
        ("$.name_of", "medium"),
        ("$.extra", "low"),
    ]


def test_findings_in_exactly_the_same_pairs_form_a_group(tmp_path):
    put(tmp_path, *(sides(at, {"a": 1, "b": 1, "c": 1}, {"a": 2, "b": 2, "c": 1 + (at > 0)}) for at in range(4)))
    found = issues(compared(tmp_path))
    assert found["$.a"].group == found["$.b"].group is not None
    assert found["$.c"].group is None


def test_examples_are_distinct_and_carry_their_request_and_context(tmp_path):
    put(tmp_path, *(sides(at, {"price": 1}, {"price": 2 + at // 10}, path=f"/items/{at}") for at in range(40)))
    examples = issues(compared(tmp_path))["$.price"].examples
    assert [(one.id, one.new) for one in examples] == [(an_id(0), 2), (an_id(10), 3), (an_id(20), 4)]
    assert (examples[1].route, examples[1].request.url) == ("GET /items/{id}", "http://shop.test/items/10")
    assert '"price": 3' in examples[1].new_context


@pytest.mark.parametrize(
    ("headers", "path", "new_fields", "trait"),
    [
        ([("Accept-Language", "de")], "/", {}, 'header accept-language is "de"'),
        ([], "/", {}, "header accept-language is absent"),
        (None, "/?page={number}", {}, "query key page is present"),
        (None, "/", {"host": "canary"}, 'the N+1 host is "canary"'),
        (None, "/", {"build": "rc2"}, 'the N+1 build is "rc2"'),
        (None, "/", {}, None),
    ],
)
def test_a_finding_names_the_trait_that_sets_its_pairs_apart(tmp_path, headers, path, new_fields, trait):
    groups = []
    for number in range(60):
        odd = number % 5 == 0
        request = Request(
            method="GET",
            url="http://shop.test" + (path.format(number=number) if odd else "/"),
            headers=headers if odd and headers is not None else [("Accept-Language", ["en", "fr"][number % 2])],
        )
        base, new = sides(number, {"a": 1}, {"a": 1 + odd}, request=request)
        groups.append([base, replace(new, **new_fields) if odd else new])
    assert issues(compared(put(tmp_path, *groups)))["$.a"].trait == trait


def timed(folder, count, slowdown):
    chance = random.Random(4)
    for_pairs = [(sides(at, "", ""), chance.uniform(50, 150)) for at in range(count)]
    return put(
        folder,
        *(
            [replace(base, duration_ms=ms), replace(new, duration_ms=ms * slowdown * chance.lognormvariate(0, 0.2))]
            for (base, new), ms in for_pairs
        ),
    )


def test_latency_is_always_shown_and_an_issue_only_past_the_limit(tmp_path):
    delta = compared(timed(tmp_path, 200, 1.5))
    latency = delta.routes[0].latency
    assert delta.verdict == "pass"
    assert 1.35 < latency.ratio_low < 1.5 < latency.ratio_high < 1.65
    assert latency.base_p50_ms == pytest.approx(100, rel=0.1)
    assert compared(tmp_path, "criteria.max_slowdown_percent = 60").verdict == "pass"
    assert compared(tmp_path, "[criteria]\nmax_slowdown_percent = 20\nmin_slowdown_ms = 100").verdict == "pass"
    finding = issues(compared(tmp_path, "criteria.max_slowdown_percent = 20"))["latency"]
    assert (finding.examples[0].base, finding.examples[0].new) == (latency.base_p50_ms, latency.new_p50_ms)
    rules = 'criteria.max_slowdown_percent = 20\naccept = [{ path = "latency", reason = "Cold cache" }]'
    assert (compared(tmp_path, rules).verdict, compared(tmp_path, rules).idle_rules) == ("pass", [])


def test_three_slow_pairs_prove_no_slowdown(tmp_path):
    assert compared(timed(tmp_path, 3, 4), "criteria.max_slowdown_percent = 20").verdict == "pass"


@pytest.mark.parametrize(("slow_ms", "kind"), [(None, "few_pairs"), (9000, "limit")])
def test_what_the_limit_on_slowdown_cannot_judge_is_a_blind_spot(tmp_path, slow_ms, kind):
    groups = [sides(at, "", "", duration_ms=slow_ms and 100) for at in range(30)]
    for pair in groups[::3]:
        pair[1] = replace(pair[1], duration_ms=slow_ms)
    [spot] = compared(put(tmp_path, *groups), "criteria.max_slowdown_percent = 20").blind_spots
    assert (spot.kind, spot.where, compared(tmp_path).blind_spots) == (kind, ["GET /"], [])


@pytest.mark.parametrize(("broken", "paths"), [("undefined", ["$.csrf_token", "set-cookie:sid"]), ("b1c2d3e4f5a6", [])])
def test_a_masked_secret_that_became_a_placeholder_is_not_a_fresh_one(tmp_path, broken, paths):
    replies = (
        a_response({"csrf_token": one}, headers=[("Set-Cookie", f"sid={one}")]) for one in ("a8f7s9d8f7", broken)
    )
    assert sorted(issues(compared(put(tmp_path, sides(0, *replies))))) == paths


@pytest.mark.parametrize(
    ("groups", "rules", "reason"),
    [
        ([], "", "No pairs"),
        (same(3), "criteria.min_pairs = 4", "min_pairs is 4"),
        ([*same(9), sides(9, "x")], "", "1 of 10 requests"),
        (
            [*same(9), [a_record("BASE", an_id(9), error="left", failure="client_left"), *sides(9, None, "x")]],
            "",
            "1 of 10",
        ),
        ([sides(0, a_response(status=500), a_response(status=500))], "", "failed on both"),
        ([sides(at, *[a_response(status=401)] * 2) for at in range(20)], "", "20 of 20 pairs with an error"),
        (same(3, build="7"), "", "same build"),
        ([*same(3), sides(5, "x", pool="search")], "criteria.max_missing_percent = 100", "pool search has 0"),
    ],
)
def test_thin_evidence_is_inconclusive(tmp_path, groups, rules, reason):
    delta = compared(put(tmp_path, *groups), rules)
    assert (delta.verdict, reason in " ".join(delta.reasons)) == ("inconclusive", True)


def test_exactly_five_percent_missing_still_passes(tmp_path):
    delta = compared(put(tmp_path, *same(19), sides(19, "x")))
    assert (delta.verdict, delta.totals.unpaired, spots(delta, "unpaired")[0].where) == ("pass", 1, ["GET /"])


@pytest.mark.parametrize(
    ("loss", "verdict", "lost"),
    [({}, "inconclusive", 5), ({"by_choice": True}, "pass", 0), ({"side": "CONTROL"}, "pass", 5)],
)
def test_a_loss_is_always_shown_and_weakens_the_verdict_unless_chosen(tmp_path, loss, verdict, lost):
    put(tmp_path, *same(10))
    write_losses(open_store(tmp_path), [Loss(minute=START, pool="shop", host="web", cause="a_cause", count=5, **loss)])
    delta = compared(tmp_path)
    assert (delta.verdict, delta.totals.lost, spots(delta, "dropped")[0].count) == (verdict, lost, 5)


def test_the_cause_of_a_loss_is_said_in_words(tmp_path):
    write_losses(open_store(tmp_path), [Loss(minute=START, pool="shop", host="web", cause="breaker_open", count=5)])
    assert "N+1 kept failing" in spots(compared(put(tmp_path, *same(1))), "dropped")[0].cause


def test_a_young_record_without_a_partner_is_pending(tmp_path):
    delta = compared(put(tmp_path, *same(2), sides(2, "x")), now=START + timedelta(minutes=2))
    assert (delta.verdict, delta.totals.pending, delta.totals.unpaired) == ("pass", 1, 0)


def test_a_record_uploaded_twice_counts_once(tmp_path):
    pair = sides(0, "x", "x", exchange="e1")
    put(tmp_path, pair)
    put(tmp_path, pair, sides(1, "x", "x"))
    assert compared(tmp_path).totals.identical == 2


def test_the_entrys_failure_outranks_the_recorders_reply(tmp_path):
    timeout = a_record("NEW", error="no reply", failure="timeout", role="entry", exchange="a")
    put(tmp_path, sides(0, "x", role="entry"), sides(0, None, "x", role="recorder", exchange="b"), [timeout])
    delta = compared(tmp_path)
    assert ([finding.new_type for finding in delta.findings], delta.totals.pairs) == (["timeout"], 1)


def test_newer_mask_rules_apply_to_older_records(tmp_path):
    store = put(
        tmp_path / "store", sides(0, {"loyalty": "GOLD-1111"}, {"loyalty": "GOLD-2222"}, path="/?loyalty=GOLD-1111")
    )
    write_delta(compared(store, 'mask.keys = ["loyalty"]'), tmp_path / "delta.json")
    assert list(issues(read_delta(tmp_path / "delta.json"))) == ["$.loyalty"]
    assert "GOLD" not in (tmp_path / "delta.json").read_text()


def test_text_that_utf8_cannot_hold_still_gives_a_delta(tmp_path):
    bodies = (
        a_response(f'{{"\\ud800": "\\udc0{at}", "n": 1{"0" * 30}{at}}}', content_type="application/json")
        for at in (1, 2)
    )
    write_delta(compared(put(tmp_path / "store", sides(0, *bodies))), tmp_path / "delta.json")
    assert len(issues(read_delta(tmp_path / "delta.json"))) == 2


def test_the_timeline_and_the_routes_add_up_to_the_totals(tmp_path):
    for minute in range(3):
        at = START + timedelta(minutes=minute)
        put(
            tmp_path,
            *(sides(n, {"a": 1}, {"a": 1 + (n < minute)}, {"a": 1}, at=at, path=f"/{'ab'[n % 2]}") for n in range(4)),
        )
    delta = compared(tmp_path)
    assert [(one.start.minute, one.totals.pairs, one.totals.issue) for one in delta.timeline] == [
        (17, 4, 0),
        (18, 4, 1),
        (19, 4, 2),
    ]
    assert [(route.route, route.pairs, route.issue) for route in delta.routes] == [("GET /a", 6, 2), ("GET /b", 6, 1)]
    assert [(one.side, one.hosts) for one in delta.deployments] == [
        ("BASE", ["base-1"]),
        ("NEW", ["new-1"]),
        ("CONTROL", ["control-1"]),
    ]


def test_use_cases_are_counted_with_an_example(tmp_path):
    put(tmp_path, *(sides(at, "x", "x", path=f"/items/{at}{'?b=1&a=2' * (at > 0)}") for at in range(4)))
    outcome = compare_store(str(tmp_path), WindowChoice(), workers=0, now=LATER)
    cases = [(case.route, case.query_keys, case.share, case.example_id) for case in outcome.use_cases]
    assert cases == [("GET /items/{id}", ["a", "b"], 0.75, an_id(1)), ("GET /items/{id}", [], 0.25, an_id(0))]
    assert outcome.route_of("shop", Request(method="GET", url="http://test.test/items/99")) == "GET /items/{id}"
