import json
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from neo.delta import Call, Latency, Route, Totals, write_delta
from neo.reports import write_report
from neo.reports.chart import Series, line_chart
from neo.reports.overview import advice
from neo.reports.terminal import print_summary
from tests.reports.deltas import HOSTILE, ROUTE, a_delta, a_finding, a_full_delta, an_example
from tests.support.processes import neo

BARE = {
    "format": 1,
    "window": {"since": "2026-01-05T10:00:00Z", "until": "2026-01-05T11:00:00Z"},
    "verdict": "issues",
    "totals": {"pairs": 900, "identical": 795, "issue": 100, "uncompared": 5, "unpaired": 3},
    "findings": [
        {
            "fingerprint": "5c1f09be77a2", "status": "issue", "severity": "high", "pool": "shop", "comparator": "json",
            "kind": "changed", "path": "$.items[*].price", "routes": ["GET /items"], "pairs": 100,
            "examples": [{"id": "1", "base": 9.5, "new": 950}],
        }
    ],
    "routes": [{"pool": "shop", "route": "GET /items", "pairs": 300}],
    "uncovered": [],
}  # fmt: skip


def page(path):
    return LexborHTMLParser(path.read_text())


def texts(tree, selector):
    return [" ".join(node.text().split()) for node in tree.css(selector)]


def test_a_delta_with_only_the_required_fields_renders(tmp_path):
    (tmp_path / "delta.json").write_text(json.dumps(BARE))
    done = neo("report", "delta.json", "-o", "out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "out/index.html\n")
    index = page(tmp_path / "out" / "index.html")
    assert texts(index, ".sentence") == ["$.items[*].price changed in 33% of GET /items"]
    assert texts(index, ".diff mark") == ["9.5", "950"]
    assert "3 unpaired" in texts(index, "#blind-spots")[0]


@pytest.mark.parametrize(("verdict", "code"), [("pass", 0), ("issues", 1), ("inconclusive", 3)])
def test_on_request_the_exit_code_is_the_verdict(tmp_path, verdict, code):
    write_delta(a_delta(verdict=verdict), tmp_path / "delta.json")
    assert neo("report", "delta.json", "--exit-code", cwd=tmp_path).returncode == code


def test_a_file_that_is_no_delta_is_named_and_nothing_is_written(tmp_path):
    (tmp_path / "half.json").write_text(json.dumps(BARE)[:200])
    done = neo("report", "half.json", "-o", "out", cwd=tmp_path)
    assert done.returncode == 2
    assert "half.json is not a delta" in done.stderr
    assert not (tmp_path / "out").exists()


def test_findings_that_always_occur_together_stand_together(tmp_path):
    findings = [a_finding(0, path="$.a", group="g"), a_finding(1, path="$.b"), a_finding(2, path="$.c", group="g")]
    index = page(write_report(a_delta(*findings), tmp_path))
    assert texts(index, ".sentence strong code") == ["$.a", "$.c", "$.b"]
    assert texts(index, ".group .sentence")[1] == "$.c became a string in the same requests"
    assert 'neo accept delta.json 5c1f09be77a2 5c1f09be77a4 --reason "Why this is intended"' in texts(index, "pre")


def test_every_part_of_a_delta_is_shown(tmp_path):
    index = page(write_report(a_full_delta("stock"), tmp_path))
    assert texts(index, ".tree .call.differs")[0] == "stock stock stock stock 20 times likely origin"
    assert texts(index, ".pictures figcaption")[:3] == ["Before (N)", "After (N+1)", "Changed region"]
    assert "nothing visible changes" in texts(index, "#issues summary .badge")
    assert texts(index, "#noise .reason, #accepted .reason") == ["stock", "stock"]
    assert not index.css("#noise[open], #accepted[open]")
    assert texts(index, "#routes tbody td")[2:] == ["200", "stock ×98 200 ×2", "10 → 21 ms", "30 → 64 ms", "2.10×"]
    assert texts(index, "#blind-spots tbody tr") == ["Bodies withheld 3 stock stock stock"]
    assert "never send 1 of production's 4 use cases, 25% of its traffic" in texts(index, "#uncovered")[0]
    bars = texts(index, "#timeline g title")
    assert (len(bars), bars[4], bars[5]) == (60, "10:04", "10:05, with issues 98, identical 2")


def test_the_markdown_tells_use_cases_of_one_route_apart(tmp_path):
    write_report(a_full_delta("de"), tmp_path)
    summary = (tmp_path / "summary.md").read_text()
    assert "- 25% of the traffic: `GET /de` answered `de`, query `de`, `de = de`\n" in summary


def test_a_wide_call_tree_keeps_the_call_that_differs_and_counts_the_rest(tmp_path):
    calls = [Call(pool="stock", method="GET", target=f"/{at}", outcome="200", differs=at == 499) for at in range(500)]
    index = page(write_report(a_delta(a_finding(examples=[an_example(new_calls=calls)])), tmp_path))
    assert texts(index, ".call.differs code") == ["GET /499"]
    assert f"and {500 - len(index.css('.call'))} more calls" in texts(index, ".tree")[1]


def test_with_10000_findings_the_first_page_is_under_a_megabyte_and_none_is_lost(tmp_path):
    names = [f"GET /route-{number}" for number in range(2000)]
    findings = [
        a_finding(
            number,
            status=("issue", "issue", "noise", "accepted")[number % 4],
            routes=[names[number % 2000]],
            group="one" if number > 5000 else None,
            examples=[an_example(base_context="<é>\n" * 99, new_context=("&" * 999 + "\n") * 99)] * 3 * (number < 40),
        )
        for number in range(10_000)
    ]
    routes = [Route(pool="shop", route=name, pairs=100) for name in names]
    index = write_report(a_delta(*findings, routes=routes), tmp_path)
    assert index.stat().st_size < 1_000_000
    assert "of 5,000 on this page" in texts(page(index), "#issues .pager")[0]

    shown, rows, waiting = [], 0, ["index.html"]
    while waiting:
        tree = page(tmp_path / waiting.pop())
        shown += [node.id for node in tree.css(".finding")]
        rows += len(tree.css(".routes tbody tr"))
        waiting += [link.attrs["href"] for link in tree.css("a[rel=next]")]
    assert sorted(shown) == sorted(f"{finding.status}-{finding.fingerprint}" for finding in findings)
    assert rows == 2000
    assert "and 4,985 more in the HTML report" in (tmp_path / "summary.md").read_text()


def test_a_report_replaces_the_last_one_and_leaves_other_files_alone(tmp_path):
    write_report(a_delta(*map(a_finding, range(101)), images=a_full_delta().images), tmp_path)
    left_over = [*tmp_path.glob("issues-*.html"), *tmp_path.glob("*.png")]
    (tmp_path / "notes-2.html").touch()
    write_report(a_delta(), tmp_path)
    assert [path.exists() for path in left_over] == [False, False]
    assert (tmp_path / "notes-2.html").exists()


def test_a_line_breaks_at_a_gap():
    chart = LexborHTMLParser(line_chart("Latency", list("abcd"), [Series("p95", [0, 10, None, 5])]))
    assert chart.css_first(".plot path").attrs["d"] == "M12.50 100.00L37.50 0.00h0M87.50 50.00h0"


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


def test_junit_is_never_green_without_evidence(tmp_path):
    delta = a_delta(verdict="inconclusive", totals=Totals(), routes=[], reasons=["No pairs."])
    assert junit_results(delta, tmp_path) == {"verdict": [("error", "No pairs.")]}


def test_captured_text_is_inert_in_the_xml(tmp_path):
    (name,) = junit_results(a_full_delta(HOSTILE), tmp_path)
    assert "<script>" in name
    assert "\\x1b[2J" in name


def test_captured_text_is_inert_in_the_markdown(tmp_path):
    write_report(a_full_delta(HOSTILE), tmp_path)
    tree = LexborHTMLParser(MarkdownIt().render((tmp_path / "summary.md").read_text()))
    assert {node.tag for node in tree.css("body *")} == {"h2", "h3", "p", "ul", "li", "strong", "code"}
    assert "@everyone" in tree.text()
    tree.strip_tags(["code"])
    assert not [word for word in ("@everyone", "evil.test", "<", "#") if word in tree.text()]


def test_captured_text_is_inert_on_the_terminal(capsys):
    print_summary(a_full_delta(HOSTILE))
    printed = capsys.readouterr().out
    assert printed.replace("\n", "").isprintable()
    assert "[bold red]" in printed
    assert "\n# Heading" not in printed


def test_the_terminal_summary_is_short_and_says_what_it_leaves_out(capsys):
    print_summary(a_delta(*map(a_finding, range(500))))
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "500 potential issues"
    assert len(lines) < 35
    assert any("and 490 more" in line for line in lines)


def test_a_pass_with_most_requests_pending_does_not_say_to_ship():
    delta = replace(a_delta(), verdict="pass", totals=Totals(pairs=2, identical=2, pending=200))
    assert "Compare again" in advice(delta)


def test_the_terminal_names_a_slow_route_and_an_issue_that_is_accepted_elsewhere(capsys):
    times = {"base_p50_ms": 10, "new_p50_ms": 1390, "base_p95_ms": 12, "new_p95_ms": 1500}
    route = Route(pool="shop", route=ROUTE, pairs=50, latency=Latency(pairs=50, ratio=139, ratio_low=120, **times))
    print_summary(a_delta(a_finding(0), a_finding(0, status="accepted"), routes=[route]))
    printed = capsys.readouterr().out
    assert f"1 route, up to 139 times on {ROUTE}" in printed
    assert "1 issue already accepted on other routes" in printed
