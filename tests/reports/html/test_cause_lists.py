from datetime import timedelta

from msgspec.structs import replace

from neo.causes import causes_of
from neo.delta import EarlierRun, Recheck, Window
from neo.reports import write_report
from tests.reports.deltas import ROUTE, START, a_delta, a_finding
from tests.reports.parsing import read_page, texts

ONE_CAUSE = [a_finding(0, path="$.a.id"), a_finding(1, path="$.c.id")]


def page_of(folder, *findings, **fields):
    return read_page(write_report(a_delta(*findings, **fields), folder))


def a_run(hours_ago, changes, pairs=100):
    since = START - timedelta(hours=hours_ago)
    return EarlierRun(window=Window(since, since + timedelta(hours=1)), pairs=pairs, builds=["2.0"], changes=changes)


def test_a_cause_leads_with_its_title_and_holds_its_places_and_findings(tmp_path):
    index = page_of(tmp_path, *ONE_CAUSE)
    assert texts(index, ".cause > summary .sentence strong") == ["id became a string"]
    assert texts(index, ".cause > summary .where") == ["2 findings at $.a.id, $.c.id"]
    assert len(index.css(".cause:not([open]) > .body .finding")) == 2


def test_cosmetic_causes_stand_apart_and_are_folded_unless_there_is_no_other(tmp_path):
    findings = [a_finding(0), a_finding(1, path="$.tax")]
    real, other = causes_of(a_delta(*findings))
    index = page_of(tmp_path, *findings, causes=[real, replace(other, is_cosmetic=True)])
    assert texts(index, "#cosmetic:not([open]) .sentence strong") == ["$.tax became a string"]
    assert page_of(tmp_path, findings[1], causes=[replace(other, is_cosmetic=True)]).css("#cosmetic[open]")


def test_a_very_large_cause_pushes_no_other_off_the_first_page(tmp_path):
    large = [a_finding(number, path=f"$.part{number}.id", examples=[]) for number in range(300)]
    index = page_of(tmp_path, *large, a_finding(300, path="$.tax"))
    assert texts(index, "#issues .card > .findings > * > summary .sentence strong")[:2] == [
        "id became a string",
        "$.tax became a string",
    ]
    ids = [node.id for node in index.css("[id]")]
    assert len(ids) == len(set(ids))
    pages = [index, *map(read_page, sorted(tmp_path.glob("issues-*.html")))]
    assert [len(page.css(".cause")) for page in pages] == [1, 1, 1]
    assert ["(continued)" in page.body.text() for page in pages] == [False, True, True]
    more = [link.attrs["href"] for page in pages for link in page.css(".cause a") if "More findings" in link.text()]
    assert {href.partition("#")[2] for href in more} <= set(ids) and len(more) == 2


def test_a_large_cause_is_one_row_if_its_list_fits_on_the_first_page(tmp_path):
    index = page_of(tmp_path, *(a_finding(number, path=f"$.part{number}.id", examples=[]) for number in range(60)))
    assert (len(index.css(".cause")), len(index.css(".cause .finding")), index.css(".pager")) == (1, 60, [])


def test_new_causes_come_before_those_that_are_still_there_and_each_has_its_history(tmp_path):
    old, new = a_finding(0, is_new=False), a_finding(1, path="$.tax", severity="low", is_new=True)
    runs = [a_run(4, {}), a_run(3, {old.fingerprint: 7}), a_run(2, {old.fingerprint: 0}), a_run(1, {}, pairs=0)]
    index = page_of(tmp_path, old, new, earlier_runs=runs)
    assert texts(index, "#issues .subheading, #issues .sentence strong") == [
        "New since the last run 1",
        "$.tax became a string",
        "Still there 1",
        "$.price became a string",
    ]
    history = f"#issue-{old.fingerprint} .history"
    assert texts(index, f"{history} summary") == ["Seen in 2 of the last 5 runs, since 2026-01-05 07:00 UTC"]
    assert texts(index, f"{history} td:last-child") == [
        "98 requests",
        "no pairs",
        "unconfirmed",
        "7 requests",
        "not seen",
    ]
    assert not page_of(tmp_path, replace(old, is_new=None)).css(".history, .subheading, .states")


def test_unconfirmed_and_fixed_issues_are_counted_and_shown_by_cause(tmp_path):
    recheck = Recheck(route=ROUTE, last_seen=START, issue_pairs=2, needed=45, clean=30)
    index = page_of(tmp_path, unconfirmed=[replace(each, rechecks=[recheck]) for each in ONE_CAUSE])
    assert texts(index, ".states") == ["Since the last run: 1 unconfirmed."]
    assert "30 of the 45 clean pairs" in texts(index, "#unconfirmed .cause > summary")[0]
    assert " ".join(each.fingerprint for each in ONE_CAUSE) in texts(index, "#unconfirmed pre")[-1]
    assert texts(page_of(tmp_path, fixed=ONE_CAUSE), ".states") == ["Since the last run: 1 fixed."]


def test_a_cause_that_is_still_there_elsewhere_is_not_counted_as_fixed(tmp_path):
    index = page_of(tmp_path, replace(ONE_CAUSE[0], is_new=False), fixed=ONE_CAUSE[1:])
    assert texts(index, ".states") == ["Since the last run: 1 still there."]
    assert "only at these places" in texts(index, "#fixed .hints")[0]


def test_the_links_to_an_issue_lead_to_it_once_it_is_accepted_or_fixed(tmp_path):
    links = [link.attrs["href"] for link in page_of(tmp_path, *ONE_CAUSE).css("#issues .note a")]
    assert len(links) == 3
    accepted = [replace(each, status="accepted") for each in ONE_CAUSE]
    for name, index in (("accepted", page_of(tmp_path, *accepted)), ("fixed", page_of(tmp_path, fixed=ONE_CAUSE))):
        assert all(index.css(f"#{name} {link.removeprefix('index.html')}") for link in links)


def test_accepted_findings_have_a_link_in_the_top_bar_and_show_their_expiry(tmp_path):
    index = page_of(
        tmp_path,
        a_finding(0, status="accepted", expires="2026-02-04", reason="Why this is intended"),
        a_finding(1, status="accepted", expires="never", reason="Fine", path="$.tax"),
    )
    [link] = [each for each in index.css(".top a") if each.text() == "Accepted 2"]
    assert index.css(f"#accepted {link.attrs['href']}")
    assert texts(index, "#accepted .hints .badge") == [
        "the rule gives no real reason",
        "accepted until 2026-02-04",
        "never expires",
    ]
