import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.load.stats import Timings


@given(st.lists(st.floats(0.01, 1e6), min_size=1, max_size=200), st.sampled_from([50, 95, 99]))
def test_percentiles_of_merged_timings_are_within_a_third_of_a_percent(times, percent):
    halves = Timings(), Timings()
    for position, ms in enumerate(times):
        halves[position % 2].record(ms, False)
    halves[0].merge(halves[1])

    exact = sorted(times)[math.ceil(len(times) * percent / 100) - 1]
    assert halves[0].percentile(percent) == pytest.approx(exact, rel=0.003)
