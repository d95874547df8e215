import random

import pytest
from msgspec.structs import replace

from neo.batch.summary.tables import LIMITS
from tests.batch.stores import blind_spots_of, compared, issues, sides, upload
from tests.support.records import a_response


def with_control(count, body_of, path="/", first=0, seed=1):
    rng = random.Random(seed)
    return [
        sides(number, *(body_of(side, number, rng) for side in ("BASE", "NEW", "CONTROL")), path=path)
        for number in range(first, first + count)
    ]


def test_what_n_never_shows_against_itself_is_an_issue_in_a_single_pair(tmp_path):
    delta = compared(
        upload(tmp_path, *with_control(50, lambda side, number, _: {"price": 5 + ((side, number) == ("NEW", 7))}))
    )
    assert (issues(delta)["$.price"].pairs, delta.totals.issue, delta.totals.identical) == (1, 1, 49)


def test_without_a_control_an_unknown_noisy_field_is_an_issue(tmp_path):
    assert compared(upload(tmp_path, sides(0, {"viewers": 3}, {"viewers": 8}))).verdict == "issues"


@pytest.mark.parametrize("seed", range(5))
def test_fields_that_are_equally_noisy_on_all_sides_pass(tmp_path, seed):
    def body(side, number, rng):
        optional = {"offer": "yes"} if rng.random() < 0.5 else {}
        return {"viewers": rng.randrange(500), "banner": rng.choice(["red", "green", "dark blue"])} | optional

    delta = compared(upload(tmp_path, *with_control(120, body, seed=seed)))
    assert (delta.verdict, delta.totals.issue) == ("pass", 0)
    assert {finding.path for finding in delta.findings} == {"$.viewers", "$.banner", "$.offer"}


def test_a_bug_in_a_tenth_of_a_noisy_field_is_found(tmp_path):
    def body(side, number, rng):
        return {"stock": 10 + (rng.random() < 0.05 or (side == "NEW" and number % 10 == 0))}

    delta = compared(upload(tmp_path, *with_control(600, body)))
    assert "only N+1 differs" in issues(delta)["$.stock"].reason
    assert delta.totals.issue == issues(delta)["$.stock"].pairs


def test_noise_on_a_busy_route_does_not_drown_a_bug_on_a_quiet_one(tmp_path):
    busy = with_control(500, lambda side, number, rng: {"stock": rng.randrange(2)}, "/busy")
    quiet = with_control(12, lambda side, number, rng: {"stock": 0 + (side == "NEW")}, "/quiet", first=500)
    assert issues(compared(upload(tmp_path, *busy, *quiet)))["$.stock"].routes == ["GET /quiet"]


def test_a_number_that_always_differs_is_an_issue_where_n_plus_one_is_far_off(tmp_path):
    def body(side, number, rng):
        return {"score": rng.uniform(90, 110) * (100 if side == "NEW" and number % 5 == 0 else 1)}

    finding = issues(compared(upload(tmp_path, *with_control(100, body))))["$.score"]
    assert 20 <= finding.pairs < 30
    assert "far from the other two" in finding.reason


def test_text_that_always_differs_is_a_blind_spot(tmp_path):
    delta = compared(
        upload(tmp_path, *with_control(30, lambda side, number, rng: {"tip": f"tip {rng.randrange(10**6)}"}))
    )
    assert (delta.verdict, blind_spots_of(delta, "noisy")[0].where) == ("pass", ["$.tip"])


@pytest.mark.parametrize("broken", [{}, {"tip": 5}, {"tip": None}, {"tip": "Internal error, sorry"}])
def test_noise_excuses_only_values_of_the_same_shape(tmp_path, broken):
    def body(side, number, rng):
        return broken if (side, number) == ("NEW", 3) else {"tip": f"tip {rng.randrange(10**6)}"}

    delta = compared(upload(tmp_path, *with_control(30, body)))
    assert (issues(delta)["$.tip"].pairs, delta.totals.issue) == (1, 1)


def test_a_control_that_is_down_excuses_nothing(tmp_path):
    groups = [sides(number, {"price": 1}, {"price": 2}, a_response(status=503)) for number in range(20)]
    assert issues(compared(upload(tmp_path, *groups)))["$.price"].pairs == 20


def test_a_control_that_runs_the_new_build_excuses_nothing(tmp_path):
    base, *copies = sides(0, {"price": 1}, {"price": 2}, {"price": 2}, build="2.0")
    delta = compared(upload(tmp_path, [replace(base, build="1.0"), *copies]))
    assert (delta.verdict, "not used" in blind_spots_of(delta, "noisy")[0].cause) == ("issues", True)


def test_a_status_that_flickers_on_all_sides_is_noise(tmp_path):
    groups = with_control(200, lambda side, number, rng: a_response(status=500 if rng.random() < 0.1 else 200))
    assert compared(upload(tmp_path, *groups)).verdict == "pass"


def test_copies_refused_by_both_test_hosts_are_never_a_pass(tmp_path):
    groups = with_control(20, lambda side, number, rng: a_response(status=200 if side == "BASE" else 403))
    assert compared(upload(tmp_path, *groups)).verdict == "inconclusive"


@pytest.mark.parametrize(("failures", "verdict"), [(4, "issues"), (1, "pass")])
def test_a_rare_route_that_always_fails_is_not_excused_by_another_that_flickers(tmp_path, failures, verdict):
    flickering = with_control(200, lambda side, number, rng: a_response(status=500 if rng.random() < 0.1 else 200))

    def paying(side, number, rng):
        return a_response(status=500 if side == "NEW" and number - 200 < failures else 200)

    delta = compared(upload(tmp_path, *flickering, *with_control(4, paying, "/pay", first=200)))
    assert (delta.verdict, [one.routes for one in issues(delta).values()]) == (verdict, [["GET /pay"]] * (failures > 1))


@pytest.mark.parametrize("seed", range(3))
def test_noise_that_all_routes_share_makes_no_rare_one_an_issue(tmp_path, seed):
    def body(side, number, rng):
        return {"banner": rng.randrange(2)}

    rare = [
        with_control(4, body, f"/page{name}", 100 + 4 * at, seed * 100 + at)
        for at, name in enumerate("abcdefghijklmnop")
    ]
    assert (
        compared(upload(tmp_path, *with_control(100, body, seed=seed), *(one for of in rare for one in of))).verdict
        == "pass"
    )


def test_more_failures_than_the_controls_are_a_blind_spot_until_they_are_proof(tmp_path):
    failing = {("CONTROL", 50), *(("NEW", number) for number in range(6))}
    groups = with_control(100, lambda side, number, _: a_response(status=500 if (side, number) in failing else 200))
    delta = compared(upload(tmp_path, *groups))
    assert (delta.verdict, [(spot.where, spot.count) for spot in blind_spots_of(delta, "noisy")]) == (
        "pass",
        [(["status"], 6)],
    )


def test_a_control_that_always_sides_with_n_plus_one_is_a_blind_spot(tmp_path):
    delta = compared(upload(tmp_path, *with_control(20, lambda side, number, _: {"price": 1 + (side != "BASE")})))
    assert "the control runs N+1" in blind_spots_of(delta, "noisy")[0].cause


@pytest.mark.parametrize("pairs", [1, 40])
@pytest.mark.parametrize(
    "reply",
    [
        lambda n: {"latency": n},
        lambda n: {"text": f"Delivery latency: {n} ms"},
        lambda n: {"request_id": f"7f3a9c0{n}"},
        lambda n: a_response(headers=[("X-Runtime", f"0.{n}")]),
        lambda n: a_response(headers=[("X-RateLimit-Remaining", str(n))]),
        lambda n: a_response(headers=[("X-Served-By", f"web-{n}")]),
    ],
)
def test_a_control_that_agrees_with_n_overrules_a_guess_by_name(tmp_path, pairs, reply):
    groups = with_control(pairs, lambda side, number, rng: reply(14 if side == "NEW" else 2))
    assert compared(upload(tmp_path / "with", *groups)).verdict == "issues"
    assert compared(upload(tmp_path / "without", *(group[:2] for group in groups[:5]))).verdict == "pass"


def test_a_control_that_differs_once_does_not_confirm_a_guess(tmp_path):
    def body(side, number, rng):
        return {"latency": 14 if side == "NEW" else 2 + ((side, number) == ("CONTROL", 0))}

    assert compared(upload(tmp_path, *with_control(40, body))).verdict == "issues"


def test_a_timing_that_varies_is_noise_even_on_a_slower_host(tmp_path):
    groups = with_control(100, lambda side, number, rng: {"took": rng.randrange(2) + 30 * (side == "NEW")})
    assert compared(upload(tmp_path, *groups)).verdict == "pass"


def test_a_timing_that_seldom_differs_is_noise(tmp_path):
    groups = with_control(50, lambda side, number, rng: {"took": int(side == "NEW" and number < 2)})
    assert compared(upload(tmp_path, *groups)).verdict == "pass"


def wrong_amount(side, number, rng):
    return {"amount": 100 + 7 * (side == "NEW") + ((side, number % 100) == ("CONTROL", 0))}


def test_too_few_pairs_are_undecided_until_there_are_as_many_as_the_reason_names(tmp_path):
    delta = compared(upload(tmp_path / "few", *with_control(6, wrong_amount)))
    assert (delta.verdict, delta.findings[0].status, delta.totals.uncompared) == ("inconclusive", "undecided", 5)
    assert "About 10 pairs on these routes would settle it" in delta.reasons[0]
    assert compared(upload(tmp_path / "more", *with_control(10, wrong_amount))).verdict == "issues"


def test_a_rare_route_is_undecided_beside_busy_and_noisy_ones(tmp_path):
    def noisy(side, number, rng):
        return {name: int(rng.random() < 0.05) for name in ("amount", *"abcdefghijkl")}

    busy = [one for at, name in enumerate("abcd") for one in with_control(60, noisy, f"/{name}", 60 * at, at)]
    delta = compared(upload(tmp_path, *busy, *with_control(6, wrong_amount, "/pay", first=300)))
    assert [one.routes for one in delta.findings if one.status in ("issue", "undecided")] == [["GET /pay"]]


def test_noise_on_one_route_does_not_excuse_another_that_has_no_control(tmp_path):
    noisy = with_control(50, lambda side, number, rng: {"amount": rng.randrange(100)})
    alone = [sides(number, {"amount": 1}, {"amount": 2}, path="/pay") for number in range(50, 60)]
    delta = compared(upload(tmp_path, *noisy, *alone))
    assert (delta.verdict, "have no control" in delta.reasons[0]) == ("inconclusive", True)


def test_the_noisy_rest_of_an_issue_does_not_call_that_issue_chance(tmp_path):
    def body(side, number, rng):
        return {"stock": 10 + (rng.random() < 0.05 or (side == "NEW" and number % 4 == 0))}

    issue, noise = compared(upload(tmp_path, *with_control(200, body))).findings
    assert (issue.fingerprint, "chance" in noise.reason) == (noise.fingerprint, False)


def test_a_noisy_field_that_did_not_fit_in_the_summary_is_inconclusive(tmp_path, monkeypatch):
    monkeypatch.setitem(LIMITS, "differences", 1)
    groups = with_control(40, lambda side, number, rng: {"a": rng.randrange(2), "b": rng.randrange(2)})
    delta = compared(upload(tmp_path, *groups))
    assert (delta.verdict, "not judged" in delta.reasons[0]) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("alone", "wrong_in_one_of", "verdict"), [(60, 1, "issues"), (60, 2, "issues"), (60, 20, "pass"), (2, 1, "pass")]
)
def test_pairs_without_a_control_may_differ_only_as_often_as_the_control_did(tmp_path, alone, wrong_in_one_of, verdict):
    noisy = with_control(100, lambda side, number, _: {"total": 50 + (number % 20 == len(side))})
    rest = [sides(100 + at, {"total": 50}, {"total": 50 + (at % wrong_in_one_of == 0)}) for at in range(alone)]
    delta = compared(upload(tmp_path, *noisy, *rest))
    assert delta.verdict == verdict
    assert all("without a control" in finding.reason for finding in issues(delta).values())


def test_a_few_pairs_without_a_control_that_all_differ_are_undecided(tmp_path):
    noisy = with_control(20, lambda side, number, _: {"total": 50 + (side != "BASE" and number % 5 == len(side) % 5)})
    rest = [sides(100 + at, {"total": 50}, {"total": 0}) for at in range(4)]
    assert compared(upload(tmp_path, *noisy, *rest)).verdict == "inconclusive"


def test_an_accepted_status_leaves_the_body_to_the_control(tmp_path):
    def reply(side, number, rng):
        total = 0 if side == "NEW" else 50 + (side == "CONTROL" and number < 5)
        return a_response({"total": total}, 201 if side == "NEW" else 200)

    delta = compared(upload(tmp_path, *with_control(40, reply)), '[[accept]]\npath = "status"\nreason = "Intended"')
    assert (issues(delta)["$.total"].pairs, "only N+1 differs" in issues(delta)["$.total"].reason) == (40, True)


@pytest.mark.parametrize(
    ("pairs", "odd_controls", "wrong"),
    [(4, 1, 97), (5, 2, 97), (6, 3, 97), (10, 3, 97), (4, 3, 999), (5, 3, 999), (10, 3, 999)],
)
def test_a_rare_route_that_is_wrong_in_every_pair_never_passes(tmp_path, pairs, odd_controls, wrong):
    def body(side, number, rng):
        return {"amount": f"£{wrong if side == 'NEW' else 100 + (side == 'CONTROL' and number < odd_controls)}"}

    healthy = with_control(50, lambda *_: {"a": 1}, first=100)
    assert compared(upload(tmp_path, *healthy, *with_control(pairs, body, "/pay"))).verdict != "pass"


@pytest.mark.parametrize(("reordered", "verdict"), [(1, "pass"), (20, "issues")])
def test_the_order_of_a_list_that_is_drawn_again_goes_through_the_sign_test(tmp_path, reordered, verdict):
    def body(side, number, rng):
        ids = [1, 2, 3] if side == "NEW" and number < reordered else [2, 1, 3]
        return [{"id": one} for one in ids] + [{"id": 10 * len(side), "name": side}]

    assert compared(upload(tmp_path, *with_control(30, body))).verdict == verdict


@pytest.mark.parametrize(("once", "verdict"), [([2, 99], "pass"), ([2], "issues")])
def test_a_list_whose_keys_vary_may_exchange_an_item_but_not_lose_one(tmp_path, once, verdict):
    def body(side, number, rng):
        first = {"BASE": 1, "NEW": 11, "CONTROL": 21}[side]
        return [{"id": one} for one in (once if (side, number) == ("NEW", 0) else [first, first + 1])]

    assert compared(upload(tmp_path, *with_control(3, body))).verdict == verdict
