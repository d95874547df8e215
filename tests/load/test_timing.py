import pytest

from neo.load.failure import Failure
from neo.load.master.aggregate import measure
from neo.load.master.run import Run
from neo.load.timing import StepTimer
from tests.load.builders import a_collector, a_plan


@pytest.mark.parametrize(("name", "proves"), [("connections.find", True), ("connect (events)", False)])
def test_neos_own_steps_are_told_from_a_scenarios_by_their_whole_name(name, proves):
    timer = StepTimer(a_collector())
    timer.awaits_first_success = True
    with timer.request(name):
        pass

    assert (not measure(Run(a_plan(), [], seconds=10, stats=timer.collector.stats)).gaps) == proves


def test_endless_names_and_causes_do_not_grow_the_stats():
    collector = a_collector()
    timer = StepTimer(collector)
    for number in range(2000):
        with timer.catch_errors("scenario"), timer.request(f"name {number}"):
            raise Failure(f"cause {number}")

    assert len(collector.stats.steps) <= 501 and len(collector.stats.causes) <= 201
    assert sum(collector.stats.causes.values()) == collector.stats.totals["steady"].failures == 2000
