"""Tallies, thresholds, and what is kept out of them."""

import json
import math
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.load.failure import Failure
from neo.load.master.aggregate import build_result, measure
from neo.load.master.run import Run, WorkerState
from neo.load.messages import Report, ResourceUsage
from neo.load.output.tables import summary
from neo.load.plan import Plan
from neo.load.redact import Redactor
from neo.load.scenarios import ScenarioSet
from neo.load.stats import Stats, Timings
from neo.load.thresholds import parse_threshold
from neo.load.timing import StatsCollector, StepTimer
from neo.load.worker_config import WorkerConfig


def a_plan(**fields):
    usual = {"host": "http://h", "clients": 10, "ramp_up": 0, "steady": 10, "ramp_down": 0, "think": (1, 1)}
    rest = {"scenarios_per_client": None, "jwt_ratio": 0.9, "transport": "rest", "api_prefix": "", "socket_path": None}
    return Plan(**(usual | rest | {"timeout": 30, "insecure": False, "seed": 1} | fields))


def a_collector():
    return StatsCollector(a_plan(), ScenarioSet(), Redactor(WorkerConfig()))


def a_run(slowness=1):
    """100 requests that took 1 to 100 ms, of which 2 failed, in 10 seconds."""
    collector = a_collector()
    for ms in range(1, 101):
        collector.record_step("request", "a: b", 0, ms * slowness, ms <= 2)
        collector.record_total(0, ms * slowness, ms <= 2)
    collector.stats.clients.update(started=10, with_errors=2, with_success=8)
    return Run(collector.plan, [], seconds=10, stats=collector.stats)


@given(st.lists(st.floats(0.01, 1e6), min_size=1, max_size=200), st.sampled_from([50, 95, 99]))
def test_percentiles_of_merged_timings_are_within_a_third_of_a_percent(times, percent):
    halves = Timings(), Timings()
    for position, ms in enumerate(times):
        halves[position % 2].record(ms, False)
    halves[0].merge(halves[1])

    exact = sorted(times)[math.ceil(len(times) * percent / 100) - 1]
    assert halves[0].percentile(percent) == pytest.approx(exact, rel=0.003)


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("p95>90ms", "issues"),
        (" P95 > 0.1 s ", "pass"),
        ("mean>=50.5ms", "issues"),
        ("max>100ms", "pass"),
        ("errors>1%", "issues"),
        ("errors>2%", "pass"),
        ("errors>1", "issues"),
        ("a: b:p50>40ms", "issues"),
        ("clients-with-errors>15%", "issues"),
        ("rps<11", "issues"),
        ("a: b:rps<10", "pass"),
        ("p95>1.9x", "issues"),
        ("p95>2.1x", "pass"),
        ("misspelt:p95>1ms", "inconclusive"),
    ],
)
def test_a_threshold_decides_the_verdict(rule, verdict):
    assert build_result(a_run(), a_run(slowness=0.5), [parse_threshold(rule)], []).verdict == verdict


def test_a_misspelt_name_in_a_threshold_gets_the_nearest():
    [reason] = build_result(a_run(), None, [parse_threshold("a: bb:p95>1s")], []).reasons
    assert reason.endswith('no operation or scenario of this name ran. Did you mean "a: b"?')


def test_a_scenarios_rate_is_that_of_the_steady_phase():
    collector = StatsCollector(a_plan(ramp_up=90), ScenarioSet(), Redactor(WorkerConfig()))
    for _ in range(50):
        collector.record_step("scenario", "buy", 95, 1, False)
    measured = measure(Run(collector.plan, [], seconds=100, stats=collector.stats))

    assert parse_threshold("buy:rps<4").check(measured, None).measured == "5"


def test_the_summary_calls_only_requests_requests():
    run = a_run()
    assert "100 requests to http://h in 10 s; 2 failed (2%)." in summary(measure(run))
    for _ in range(40):
        run.stats.totals["steady"].record(None, True)
    assert summary(measure(run)).startswith(
        "100 requests to http://h in 10 s; 2 failed, with 40 failures outside any request (30% in all)."
    )


@pytest.mark.parametrize(("seconds", "points"), [(0.3, 1), (3, 3), (3.1, 3), (3.6, 4)])
def test_an_even_load_charts_evenly_to_its_end(seconds, points):
    run = Run(a_plan(), [], seconds=seconds)
    for tick in range(round(seconds * 100)):
        run.stats.intervals.setdefault(tick // 100, Timings()).record(1, False)

    assert [point.per_second for point in measure(run).timeline] == [100] * points


@pytest.mark.parametrize(("name", "proves"), [("connections.find", True), ("connect (events)", False)])
def test_neos_own_steps_are_told_from_a_scenarios_by_their_whole_name(name, proves):
    timer = StepTimer(a_collector())
    timer.awaits_first_success = True
    with timer.request(name):
        pass

    assert (not measure(Run(a_plan(), [], seconds=10, stats=timer.collector.stats)).gaps) == proves


@pytest.mark.parametrize(
    ("accounts", "fields", "warning"),
    [
        ([], {}, "no client signs in"),
        ([], {"jwt_ratio_was_given": False}, None),
        ([{"token": "t"}], {}, "without a password"),
        ([{"token": "t"}], {"jwt_ratio": 1}, None),
        ([{"email": "e", "password": "p"}], {}, None),
    ],
)
def test_a_jwt_ratio_that_cannot_be_kept_is_warned_of(accounts, fields, warning):
    warnings = a_plan(**{"jwt_ratio_was_given": True} | fields).jwt_ratio_warnings(accounts)

    assert [warning in text for text in warnings] == ([True] if warning else [])


@pytest.mark.parametrize("rule", ["p95", "p95>300", "p42>1s", "p95>1parsec", "errors>0.01", "errors>1s", "errors>1,5%"])
def test_an_unclear_threshold_is_refused(rule):
    with pytest.raises(ValueError, match=r"give|must be"):
        parse_threshold(rule)


@given(st.integers(0, 100), st.integers(1, 50), st.integers(1, 5))
def test_the_token_share_is_exact_and_no_client_number_repeats(percent, clients, turns):
    plan = a_plan(jwt_ratio=percent / 100, clients=clients)
    numbers = [plan.client_number(slot, turn) for turn in range(turns) for slot in range(clients)]

    assert sorted(numbers) == list(range(clients * turns))
    assert sum(map(plan.reuses_token, numbers)) == clients * turns * percent // 100


def test_endless_names_and_causes_do_not_grow_the_stats():
    collector = a_collector()
    timer = StepTimer(collector)
    for number in range(2000):
        with timer.catch_errors("scenario"), timer.request(f"name {number}"):
            raise Failure(f"cause {number}")

    assert len(collector.stats.steps) <= 501 and len(collector.stats.causes) <= 201
    assert sum(collector.stats.causes.values()) == collector.stats.totals["steady"].failures == 2000


@pytest.mark.parametrize(("overloaded_seconds", "warnings"), [(0, 0), (1, 0), (3, 1)])
def test_only_lasting_overload_is_called_a_bottleneck(overloaded_seconds, warnings):
    run = a_run()
    run.workers.append(WorkerState("w", None, report=Report(Stats(), 0, ResourceUsage(10, 5, overloaded_seconds))))
    assert len(measure(run).warnings) == warnings


@pytest.mark.parametrize("escape", [str, repr, json.dumps, quote, lambda text: repr(text.encode())])
def test_a_password_is_removed_in_its_usual_escapes(escape):
    account = {"password": "a'é\\ \"z/9+x"}
    assert "{password}" in Redactor(WorkerConfig()).redact(f"got {escape(account['password'])}!", account)


def test_other_accounts_headers_and_any_jwt_are_removed_but_ordinary_words_stay():
    accounts = [{"email": "bo@x.test", "password": "pw", "role": "admin"}]
    redactor = Redactor(WorkerConfig(accounts=accounts, headers={"Authorization": "Basic Ym86cHc="}))
    text = "admin pwned: 'bo@x.test' pw Ym86cHc= eyJhbGciOiJIUzI1NiJ9.e30.c2ln"

    assert redactor.redact(text, {}) == "admin pwned: '{email}' {password} {authorization} {token}"
