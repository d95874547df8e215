from msgspec.structs import replace

from neo.delta import Recheck, Totals
from neo.reports import write_report
from neo.reports.overview import advice
from neo.reports.terminal import print_summary
from tests.reports.deltas import ROUTE, START, a_delta, a_finding


def test_a_pass_with_most_requests_pending_does_not_say_to_ship():
    delta = replace(a_delta(), verdict="pass", totals=Totals(pairs=2, identical=2, pending=200))
    assert "Compare again" in advice(delta)


def test_the_outputs_say_what_has_become_of_each_issue(tmp_path, capsys):
    unconfirmed = a_finding(2, rechecks=[Recheck(route=ROUTE, last_seen=START, issue_pairs=2, needed=45, clean=30)])
    fixed = a_finding(3)
    delta = a_delta(
        a_finding(0, is_new=True), a_finding(1, path="$.tax", is_new=False), unconfirmed=[unconfirmed], fixed=[fixed]
    )
    write_report(delta, tmp_path)
    print_summary(delta)
    for text in [(tmp_path / "index.html").read_text(), (tmp_path / "summary.md").read_text(), capsys.readouterr().out]:
        assert "1 new, 1 still there, 1 unconfirmed, 1 fixed" in text
        assert all(words in text for words in (unconfirmed.fingerprint, "30 of the 45 clean pairs", fixed.fingerprint))
