"""The probabilities that the noise test needs."""

import math

SUSPICION = 0.05
"""What chance gives more often than this is never even undecided."""
MOST_PAIRS = 0.75
MIN_PAIRS_AGAINST_COINCIDENCE = 4


def pairs_to_settle(new: int, control: int, pairs: int, threshold: float) -> int:
    """Returns the number of pairs at which the same rates would be significant. `new` must exceed `control`."""
    more = new + 1
    while sign_test(more, math.ceil(more * control / new)) >= threshold:
        more += 1 + more // 100
    return math.ceil(max(pairs, new) * more / new)


def sign_test(new: int, control: int) -> float:
    """Returns the probability that a fair coin gives NEW this many pairs or more, or 1 if NEW has at most half."""
    return binomial_tail(new, new + control, 0.5)


def binomial_tail(hits: int, total: int, rate: float) -> float:
    """Returns the probability of this many hits or more, or 1 if there are no more hits than expected."""
    if hits <= total * rate:
        return 1.0
    misses = total - hits
    term = math.exp(_log_ways(total, hits) + hits * math.log(rate) + misses * math.log1p(-rate))
    probability = 0.0
    for heads in range(hits, total + 1):
        probability += term
        term *= (total - heads) / (heads + 1) * rate / (1 - rate)
        if term <= probability * 1e-12:
            break
    return probability


def fisher_test(hits: int, total: int, other_hits: int, other_total: int) -> float:
    """Returns the probability of this many hits or more if both groups have one rate, or 1 if the rate is no higher."""
    if hits * other_total <= other_hits * total:
        return 1.0
    all_hits = hits + other_hits
    all_ways = _log_ways(total + other_total, all_hits)
    probability = 0.0
    for own in range(hits, min(total, all_hits) + 1):
        term = math.exp(_log_ways(total, own) + _log_ways(other_total, all_hits - own) - all_ways)
        probability += term
        if term <= probability * 1e-12:
            break
    return probability


def _log_ways(total: int, chosen: int) -> float:
    return math.lgamma(total + 1) - math.lgamma(chosen + 1) - math.lgamma(total - chosen + 1)
