import pytest
from msgspec.structs import replace

from neo.batch.judging.verdict import decide_verdict
from neo.delta import BlindSpot, Recheck, Route, Totals
from neo.reports import write_report
from neo.reports.blind_spots import describe_cut
from neo.reports.overview import advice, evidence, headline, reasons, split_traffic
from neo.reports.terminal import print_summary
from tests.reports.deltas import ROUTE, START, a_delta, a_finding, a_full_delta
from tests.reports.parsing import read_page, texts


def test_a_pass_with_most_requests_pending_does_not_say_to_ship():
    delta = replace(a_delta(), verdict="pass", totals=Totals(pairs=2, identical=2, pending=200))
    assert "Compare again" in advice(delta)


def test_the_outputs_say_what_has_become_of_each_issue(tmp_path, capsys):
    unconfirmed = a_finding(2, rechecks=[Recheck(route=ROUTE, last_seen=START, issue_pairs=2, needed=45, clean=30)])
    fixed = a_finding(3, path="$.name")
    delta = a_delta(
        a_finding(0, is_new=True), a_finding(1, path="$.tax", is_new=False), unconfirmed=[unconfirmed], fixed=[fixed]
    )
    write_report(delta, tmp_path)
    print_summary(delta)
    page = read_page(tmp_path / "index.html").body.text()
    for text in [page, (tmp_path / "summary.md").read_text(), capsys.readouterr().out]:
        assert "1 new, 1 still there, 1 unconfirmed, 1 fixed" in text
        assert all(words in text for words in (unconfirmed.fingerprint, "30 of the 45 clean pairs", fixed.fingerprint))


def test_user_requests_are_counted_apart_from_downstream_calls(tmp_path):
    delta = a_delta(
        a_finding(pool="stock", pairs=3),
        entry_pools=["shop"],
        totals=Totals(pairs=100, identical=97, issue=3),
        totals_by_pool={"shop": Totals(pairs=40, identical=40), "stock": Totals(pairs=60, identical=57, issue=3)},
        routes=[Route(pool="stock", route=ROUTE, pairs=5)],
    )
    assert evidence(delta) == "40 user requests: 40 identical. 60 downstream calls: 3 with issues, 57 identical"
    assert reasons(delta) == ["N+1 differs from N in 3 of 60 downstream calls."]
    verdict = replace(delta, reasons=decide_verdict(delta.findings, split_traffic(delta), [])[1])
    assert "in 3 of 60 downstream calls, beyond noise" in reasons(verdict)[0]
    assert headline(replace(delta, verdict="pass")) == "Pass: no issues in 40 user requests and 60 downstream calls"
    index = read_page(write_report(delta, tmp_path))
    assert texts(index, ".evidence .total") == ["40 user requests", "60 downstream calls"]
    assert texts(index, ".pair-count") == ["3 calls"]
    assert "in 3 of 5 calls to" in texts(index, ".sentence")[0]


def test_the_first_screen_says_what_was_not_tested(tmp_path):
    spot = BlindSpot(kind="few_pairs", cause="Few.", count=28, where=[f"GET /{number}" for number in range(20)])
    index = read_page(write_report(a_delta(blind_spots=[spot], is_latency_judged=False), tmp_path))
    assert texts(index, ".overview #not-tested li")[1:] == [
        "Blind spots: too few pairs (28 routes).",
        "Latency was not measured: no pair has comparable times, as in the sandbox.",
        "Test coverage was not judged: --covered-by was not given.",
    ]
    assert texts(index, "#blind-spots .note") == ["Only the first 20 of these 28 routes are listed."]


@pytest.mark.parametrize(("routes", "columns"), [(a_delta().routes, 5), (a_full_delta().routes + a_delta().routes, 8)])
def test_latency_has_columns_only_if_it_was_measured(tmp_path, routes, columns):
    index = read_page(write_report(a_delta(routes=routes, is_latency_judged=False), tmp_path))
    assert {len(row.css("th, td")) for row in index.css("#routes tr")} == {columns}
    for words in ("latency is shown", "Latency was not judged: max_slowdown_percent is not set."):
        assert (words in index.body.text()) == (columns == 8)


@pytest.mark.parametrize(("kind", "count", "places", "is_cut"), [
    ("few_pairs", 20, 20, False), ("withheld", 90, 19, False), ("withheld", 90, 20, True), ("visual", 3, 10, True),
])  # fmt: skip
def test_a_blind_spot_says_when_its_places_are_cut(kind, count, places, is_cut):
    assert bool(describe_cut(BlindSpot(kind=kind, cause="", count=count, where=["x"] * places))) == is_cut


def test_the_evidence_says_why_the_blind_spots_list_more_uncompared_pairs():
    def with_spots(*counts):
        spots = [BlindSpot(kind="uncompared", cause=f"Cause {pairs}.", count=pairs) for pairs in counts]
        return evidence(a_delta(totals=Totals(pairs=12, issue=7, uncompared=5), blind_spots=spots))

    assert with_spots(2, 3) == "12 pairs: 7 with issues, 5 uncompared"
    assert with_spots(6, 3) == f"{with_spots(2, 3)}. The blind spots also list 4 pairs with issues as uncompared"
