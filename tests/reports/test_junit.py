from xml.etree import ElementTree

from neo.delta import Route, Totals
from neo.reports import write_report
from tests.reports.deltas import ROUTE, UNSAFE_TEXT, a_delta, a_finding, a_full_delta


def junit_results(delta, folder):
    write_report(delta, folder)
    cases = ElementTree.parse(folder / "junit.xml").iter("testcase")
    return {case.get("name"): [(result.tag, result.text) for result in case] for case in cases}


def test_junit_has_a_test_for_each_route_which_fails_with_its_issues(tmp_path):
    routes = [
        Route(pool="shop", route=ROUTE, pairs=100),
        Route(pool="shop", route="GET /fine", pairs=5),
        Route(pool="shop", route="GET /blind", pairs=5, uncompared=5),
    ]
    delta = a_delta(a_finding(), a_finding(1, status="noise", routes=["GET /fine"]), routes=routes)
    results = junit_results(delta, tmp_path)
    assert {name: [tag for tag, _ in found] for name, found in results.items()} == {
        ROUTE: ["failure"],
        "GET /fine": [],
        "GET /blind": ["skipped"],
    }
    assert "`$.price` became a string" in results[ROUTE][0][1]


def test_a_route_with_an_undecided_finding_is_skipped(tmp_path):
    routes = [Route(pool="shop", route=ROUTE, pairs=6, uncompared=5)]
    delta = a_delta(a_finding(status="undecided"), verdict="inconclusive", routes=routes)
    assert [tag for tag, _ in junit_results(delta, tmp_path)[ROUTE]] == ["skipped"]


def test_junit_is_never_green_without_evidence(tmp_path):
    delta = a_delta(verdict="inconclusive", totals=Totals(), routes=[], reasons=["No pairs."])
    assert junit_results(delta, tmp_path) == {"verdict": [("error", "No pairs.")]}


def test_captured_text_is_inert_in_the_xml(tmp_path):
    (name,) = junit_results(a_full_delta(UNSAFE_TEXT), tmp_path)
    assert "<script>" in name
    assert "\\x1b[2J" in name
