from neo.load.master.aggregate import measure
from neo.load.output.tables import summary
from tests.load.builders import a_run


def test_the_summary_calls_only_requests_requests():
    run = a_run()
    assert "100 requests to http://h in 10 s; 2 failed (2%)." in summary(measure(run))
    for _ in range(40):
        run.stats.totals["steady"].record(None, True)
    assert summary(measure(run)).startswith(
        "100 requests to http://h in 10 s; 2 failed, with 40 failures outside any request (30% in all)."
    )
