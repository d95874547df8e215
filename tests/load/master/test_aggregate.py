import pytest

from neo.load.master.aggregate import measure
from neo.load.master.run import Run, WorkerState
from neo.load.messages import Report, ResourceUsage
from neo.load.stats import Stats, Timings
from tests.load.builders import a_plan, a_run


@pytest.mark.parametrize(("seconds", "points"), [(0.3, 1), (3, 3), (3.1, 3), (3.6, 4)])
def test_an_even_load_charts_evenly_to_its_end(seconds, points):
    run = Run(a_plan(), [], seconds=seconds)
    for tick in range(round(seconds * 100)):
        run.stats.intervals.setdefault(tick // 100, Timings()).record(1, False)

    assert [point.per_second for point in measure(run).timeline] == [100] * points


@pytest.mark.parametrize(("overloaded_seconds", "warnings"), [(0, 0), (1, 0), (3, 1)])
def test_only_lasting_overload_is_called_a_bottleneck(overloaded_seconds, warnings):
    run = a_run()
    run.workers.append(WorkerState("w", None, report=Report(Stats(), 0, ResourceUsage(10, 5, overloaded_seconds))))
    assert len(measure(run).warnings) == warnings
