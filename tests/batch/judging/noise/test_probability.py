import math

import pytest

from neo.batch.judging.noise.probability import fisher_test, sign_test


@pytest.mark.parametrize(("new", "control"), [(1, 0), (7, 0), (12, 3), (60, 40), (1100, 1000)])
def test_the_sign_test_is_the_binomial_tail(new, control):
    exact = sum(math.comb(new + control, heads) for heads in range(new, new + control + 1)) / 2 ** (new + control)
    assert sign_test(new, control) == pytest.approx(exact)


@pytest.mark.parametrize(("hits", "total", "other_hits", "other"), [(4, 4, 0, 4), (9, 30, 5, 100), (300, 500, 50, 100)])
def test_fishers_test_is_the_hypergeometric_tail(hits, total, other_hits, other):
    both = hits + other_hits
    ways = sum(math.comb(total, own) * math.comb(other, both - own) for own in range(hits, both + 1))
    assert fisher_test(hits, total, other_hits, other) == pytest.approx(ways / math.comb(total + other, both))


def test_no_rate_is_higher_than_that_of_no_pairs():
    assert fisher_test(5, 5, 0, 0) == 1
