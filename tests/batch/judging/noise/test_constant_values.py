import uuid

import pytest

from tests.batch.judging.noise.test_significance import with_control
from tests.batch.stores import compared, issues, sides, upload
from tests.support.records import a_response

TIPS = ["Try our app", "Free returns", "Gift cards are here", "Join the club", "New season styles", "Refer a friend"]


def fresh_id(rng):
    return str(uuid.UUID(int=rng.getrandbits(128)))


@pytest.mark.parametrize(
    ("draw", "constant"),
    [
        (lambda rng: rng.choice(TIPS), "undefined"),
        (lambda rng: rng.choice(TIPS), TIPS[0]),
        (fresh_id, str(uuid.UUID(int=0))),
        (lambda rng: rng.randrange(100), 50),
    ],
)
def test_noise_that_becomes_a_constant_is_an_issue(tmp_path, draw, constant):
    groups = with_control(60, lambda side, number, rng: {"a": constant if side == "NEW" else draw(rng)})
    delta = compared(upload(tmp_path, *groups))
    finding = issues(delta)["$.a"]
    assert (delta.totals.issue, bool(finding.edits), bool(finding.examples)) == (finding.pairs, True, True)


def test_a_constant_is_found_beside_other_noise_and_on_one_route(tmp_path):
    def body(side, number, rng):
        return {
            "a": f"Seen {100 + len(side)} times, basket {'a0' * 16 if side == 'NEW' and number < 20 else fresh_id(rng)}"
        }

    delta = compared(upload(tmp_path, *with_control(20, body, "/pay"), *with_control(20, body, first=20, seed=2)))
    assert (issues(delta)["$.a"].pairs_by_route, delta.totals.issue) == ({"GET /pay": 20}, 20)


def test_a_constant_in_few_pairs_is_undecided(tmp_path):
    groups = with_control(5, lambda side, number, rng: {"a": str(uuid.UUID(int=0)) if side == "NEW" else fresh_id(rng)})
    delta = compared(upload(tmp_path, *groups))
    assert (delta.verdict, delta.totals.uncompared, "would settle it" in delta.reasons[0]) == ("inconclusive", 5, True)


def test_an_undecided_constant_is_the_only_reason_that_it_gives(tmp_path):
    groups = with_control(5, lambda side, number, rng: {"a": str(uuid.UUID(int=0)) if side == "NEW" else fresh_id(rng)})
    [reason] = compared(upload(tmp_path, *groups)).reasons
    assert "is undecided" in reason


def test_a_constant_is_found_in_pairs_whose_format_differs_as_noise(tmp_path):
    def reply(side, number, rng):
        request_id = "0a" * 16 if side == "NEW" else fresh_id(rng).replace("-", "")
        return a_response("<p>No" if side == "BASE" else {"error": "No"}, 404, headers=[("X-Request-Id", request_id)])

    delta = compared(upload(tmp_path, *with_control(20, reply)))
    assert (list(issues(delta)), delta.totals.issue, delta.totals.uncompared) == (["x-request-id"], 20, 0)


@pytest.mark.parametrize("on_test_hosts", [{"NEW": "idle", "CONTROL": "idle"}, {"NEW": "test-1", "CONTROL": "test-2"}])
def test_a_value_that_is_constant_on_the_control_too_is_noise(tmp_path, on_test_hosts):
    groups = with_control(30, lambda side, number, rng: {"a": on_test_hosts.get(side) or rng.choice(TIPS)})
    assert compared(upload(tmp_path, *groups)).verdict == "pass"


@pytest.mark.parametrize(
    ("values", "verdict"),
    [
        (lambda n: ({"refund_request_id": 100200 + n}, {"refund_request_id": 999998}), "issues"),
        (lambda n: (f'<img src="/shoe.3f9a1c{n:02}.jpg">', '<img src="/shoe.77b0d1aa.jpg">'), "issues"),
        (lambda n: (f'<img src="/logo.3f9a1c{n % 2:02}.jpg">', '<img src="/logo.77b0d1aa.jpg">'), "pass"),
        (lambda n: ({"processing_time": 2}, {"processing_time": 30}), "issues"),
        (lambda n: ({"took": 17.848}, {"took": 21.034}), "pass"),
        (lambda n: ({"took": 2}, {"took": 2 + (n > 0)}), "pass"),
        (lambda n: ({"took": 2 + n}, {"took": 1}), "pass"),
    ],
)
def test_a_built_in_rule_needs_values_that_behave_like_its_noise(tmp_path, values, verdict):
    assert compared(upload(tmp_path, *(sides(number, *values(number)) for number in range(20)))).verdict == verdict
