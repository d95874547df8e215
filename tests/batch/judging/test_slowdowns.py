import random

import pytest
from msgspec.structs import replace

from tests.batch.stores import compared, issues, sides, upload


def timed(folder, count, slowdown):
    rng = random.Random(4)
    for_pairs = [(sides(at, "", ""), rng.uniform(50, 150)) for at in range(count)]
    return upload(
        folder,
        *(
            [replace(base, duration_ms=ms), replace(new, duration_ms=ms * slowdown * rng.lognormvariate(0, 0.2))]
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
    [spot] = compared(upload(tmp_path, *groups), "criteria.max_slowdown_percent = 20").blind_spots
    assert (spot.kind, spot.where, compared(tmp_path).blind_spots) == (kind, ["GET /"], [])
