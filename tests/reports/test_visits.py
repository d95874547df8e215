"""How the outputs show what is special to visits."""

from bs4 import BeautifulSoup

from neo.reports.folder import write_report
from tests.batch.judging.test_diverged_visits import FINE, failed_order, visit
from tests.batch.stores import compared, upload


def page_of(tmp_path, *visits):
    index = write_report(compared(upload(tmp_path / "store", *visits)), tmp_path / "report")
    return BeautifulSoup(index.read_text(), "lxml")


def words(element):
    return " ".join(element.get_text().split())


def test_a_divergence_names_only_its_own_route_and_what_follows_needs_no_rule(tmp_path):
    page = page_of(tmp_path, failed_order(1), failed_order(2))
    summary = words(page.select_one("details.cause > summary"))
    assert "Status 200 became 500 in all 2 requests to POST /orders 3 findings, of which 2 show only after" in summary
    first, *following = page.select("details.cause details.finding")
    assert "neo accept" in words(first)
    assert "step 2 of a visit" in words(first)
    assert ["neo accept" in words(each) for each in following] == [False, False]
    assert all(each.select_one(f'a[href="index.html#{first["id"]}"]') for each in following)


def test_drift_has_its_name_and_an_unfollowed_visit_its_way_out(tmp_path):
    drifting = [visit(number, ("GET /stock", {"left": number}, {"left": 99}, {"left": 99})) for number in range(10)]
    page = page_of(tmp_path, *drifting, visit(20, ("GET /", FINE), unfollowed="served_elsewhere"))
    spots = words(page.select_one("#blind-spots"))
    assert "Drifted data" in spots
    assert "another host served a part of the visit. Send each visitor to one entry" in spots
