import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from neo_agent.draws.clock import MAX_READINGS
from neo_agent.draws.journal import MAX_DRAWS
from tests.support.entry import Server, serving, uvicorn


@pytest.fixture(scope="module")
def builds():
    with serving(*(Server(mode, uvicorn("chance:app")) for mode in ("record", "sandbox"))) as servers:
        yield servers


@pytest.mark.parametrize("path", ["/sync", "/pool", "/tasks"])
def test_each_of_many_requests_at_once_gets_its_own_draws(entry, builds, path):
    with ThreadPoolExecutor(8) as visitors:
        pairs = list(visitors.map(lambda _: entry.mirror(*builds, path), range(16)))
    assert [pair.reply["body"] for pair in pairs] == [pair.response.body for pair in pairs]
    assert [pair.reply["uncompared"] for pair in pairs] == [None] * 16
    assert len({pair.response.body for pair in pairs}) == 16


def test_work_that_outlives_the_response_is_part_of_the_request(entry, builds):
    _, capture, reply = entry.mirror(*builds, "/afterwards")
    assert len(capture["calls"]) == 3
    assert [call["source"] for call in reply["calls"]] == ["same"] * 3


def test_past_the_last_reading_the_clock_runs_on_from_the_time_of_n(entry, builds):
    recorded = entry.record(builds[0], f"/many?readings={MAX_READINGS + 10}")
    day = 86_400 * 10**9
    recorded.capture["began"] -= day
    for _, _, draws in recorded.capture["draws"]:
        for draw in draws:
            draw[2] -= day
    base = json.loads(json.loads(recorded.response.body))
    new = json.loads(json.loads(entry.replay(builds[1], recorded)["body"]))
    assert new[: MAX_READINGS - 10] == [reading - day for reading in base[: MAX_READINGS - 10]]
    assert new == sorted(new)
    assert new[-2] < new[-1] < base[0] - day // 2


def test_too_many_draws_cost_the_capture_and_not_the_request(entry, builds):
    recorded = entry.record(builds[0], f"/many?draws={MAX_DRAWS + 2}")
    assert (recorded.response.status, recorded.capture["lost"]["cause"]) == (200, "too_large")
