from neo.capture.circuit_breaker import CircuitBreaker


def test_the_breaker_opens_on_a_run_of_failures_only():
    breaker = CircuitBreaker()
    for failed in [True] * 19 + [False] + [True] * 19:
        breaker.record_attempt(100)
        breaker.record_outcome(failed=failed)
    assert breaker.allows(100)
    breaker.record_outcome(failed=True)
    assert (breaker.allows(101), breaker.allows(102)) == (False, True)
