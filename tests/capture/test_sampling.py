import random

import pytest

from neo.capture.sampling import is_sampled, next_rate_state
from tests.capture.fakes import rules


@pytest.mark.parametrize(("percentage", "least", "most"), [(0, 0, 0), (0.01, 70, 130), (2.5, 24_500, 25_500)])
def test_sampling_is_accurate(percentage, least, most):
    random.seed(1)
    plain = rules()
    assert least <= sum(is_sampled([], percentage, plain, random.random()) for _ in range(1_000_000)) <= most


@pytest.mark.parametrize(
    ("sticky", "name", "shape"), [("cookie:sid", b"Cookie", b"t=%d; sid=%d"), ("Header: X-User", b"x-user", b"%.0a%d")]
)
def test_a_visitor_stays_in_as_the_percentage_rises(sticky, name, shape):
    sticking = rules(f'sticky = "{sticky}"')

    def visitors(percentage):
        return {
            n
            for n in range(5000)
            if is_sampled([(name, shape % (percentage, n))], percentage, sticking, random.random())
        }

    assert 430 < len(visitors(10)) < 570
    assert visitors(10) < visitors(11)


@pytest.mark.parametrize(("per_second", "expected"), [(0.5, 5), (20, 219)])
def test_the_rate_cap_lets_its_rate_through_after_one_second_of_burst(per_second, expected):
    due, sent = 0.0, 0
    for millisecond in range(10_000):
        if (after := next_rate_state(due, 100 + millisecond / 1000, per_second)) is not None:
            due, sent = after, sent + 1
    assert sent == expected
