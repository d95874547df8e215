import pytest

from neo.load.master.aggregate import build_result, measure
from neo.load.master.run import Run
from neo.load.redact import Redactor
from neo.load.scenarios import ScenarioSet
from neo.load.stats_collector import StatsCollector
from neo.load.thresholds import parse_threshold
from neo.load.worker_config import WorkerConfig
from tests.load.builders import a_plan, a_run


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


@pytest.mark.parametrize("rule", ["p95", "p95>300", "p42>1s", "p95>1parsec", "errors>0.01", "errors>1s", "errors>1,5%"])
def test_an_unclear_threshold_is_refused(rule):
    with pytest.raises(ValueError, match=r"give|must be"):
        parse_threshold(rule)
