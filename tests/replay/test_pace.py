import pytest

from neo.replay.pace import Pace


def test_a_rate_spaces_requests_evenly():
    pace = Pace(rate=4)
    times = [pace.next_send_time(None, now=100) for _ in range(9)]
    assert times[-1] - times[1] == pytest.approx(7 / 4)


def test_a_stall_is_not_made_up_in_a_burst():
    pace = Pace(rate=1)
    pace.next_send_time(None, now=100)
    assert [pace.next_send_time(None, now=200), pace.next_send_time(None, now=200)] == [
        200,
        pytest.approx(201, abs=0.02),
    ]


def test_a_speed_keeps_the_gaps_in_proportion():
    pace = Pace(speed=10)
    assert [pace.next_send_time(at, now=100) for at in (5000, 5010, 5060, 5055)] == [100, 101, 106, 105.5]
