import pytest

from neo.mirroring.liveness import Liveness, ThreadState


@pytest.mark.parametrize(
    ("share_of_a_core", "is_runnable", "requests_a_second", "frozen_after"),
    [(0, False, 0, 6), (1, True, 0, 11), (0.1, False, 0, None), (0, True, 0, None), (1, True, 1, None)],
    ids=["blocked", "spinning", "throttled", "starved", "working through a long round"],
)
def test_a_silent_process_is_frozen_only_if_blocked_or_spinning(
    share_of_a_core, is_runnable, requests_a_second, frozen_after
):
    liveness = Liveness(blocked_seconds=5, spinning_cpu_seconds=10)

    def is_frozen(second):
        thread = ThreadState(50 + second * share_of_a_core, is_runnable)
        return liveness.is_frozen(100 + second, 99, second * requests_a_second, lambda: thread)

    assert next(filter(is_frozen, range(60)), None) == frozen_after
