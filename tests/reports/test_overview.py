from msgspec.structs import replace

from neo.delta import Totals
from neo.reports.overview import advice
from tests.reports.deltas import a_delta


def test_a_pass_with_most_requests_pending_does_not_say_to_ship():
    delta = replace(a_delta(), verdict="pass", totals=Totals(pairs=2, identical=2, pending=200))
    assert "Compare again" in advice(delta)
