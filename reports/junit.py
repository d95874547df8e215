"""`junit.xml`: a test for each route, which fails with that route's issues, and one for the verdict."""

from collections import defaultdict
from typing import Literal, NamedTuple

from neo.delta import Delta, Finding, Route
from neo.reports import overview
from neo.reports.example_summary import glance
from neo.reports.sentences import Narrator, change, plain
from neo.reports.templating import templates
from neo.text.formatting import count, shorten, utc

_MOST_ISSUES = 50


class _Test(NamedTuple):
    name: str
    result: Literal["failure", "error", "skipped"] | None = None
    message: str = ""
    text: str = ""


def junit(delta: Delta) -> str:
    issues: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in overview.with_status(delta, "issue"):
        for name in finding.routes or ["(no route)"]:
            issues[finding.pool, name].append(finding)
    routes = {(route.pool, route.route): route for route in delta.routes}
    suites: defaultdict[str, list[_Test]] = defaultdict(list)
    narrator = Narrator(delta)
    for pool, name in sorted(routes.keys() | issues.keys()):
        found = issues.get((pool, name))
        suites[f"neo.{pool}"].append(_failed(name, found, narrator) if found else _without_issues(routes[pool, name]))
    # Without this, a run with no evidence would be all green. With issues, the routes already say so.
    if delta.verdict == "inconclusive" or (delta.verdict == "issues" and not issues) or not suites:
        result: Literal["error"] | None = None if delta.verdict == "pass" else "error"
        suites["neo"].append(_Test("verdict", result, overview.headline(delta), "\n".join(overview.reasons(delta))))
    tests = [test for suite in suites.values() for test in suite]
    started = f"{utc(delta.window.since):%Y-%m-%dT%H:%M:%S}"
    return templates().get_template("junit.xml").render(suites=suites, tests=tests, started=started)


def _without_issues(route: Route) -> _Test:
    if route.pairs > route.uncompared:
        return _Test(route.route)
    return _Test(route.route, "skipped", "No pair of this route could be compared")


def _failed(route: str, issues: list[Finding], narrator: Narrator) -> _Test:
    paragraphs = [_describe(finding, route, narrator) for finding in issues[:_MOST_ISSUES]]
    if len(issues) > _MOST_ISSUES:
        paragraphs.append(f"The HTML report has {count(len(issues) - _MOST_ISSUES, 'more issue')} of this route.")
    more = f", and {count(len(issues) - 1, 'more issue')}" if len(issues) > 1 else ""
    return _Test(route, "failure", plain(change(issues[0])) + more, "\n\n".join(paragraphs))


def _describe(finding: Finding, route: str, narrator: Narrator) -> str:
    lines = [f"{finding.severity}: {plain(narrator.sentence(finding))}"]
    if values := glance(finding):
        lines.append(f"  {values}")
    if finding.examples:
        example = next((each for each in finding.examples if each.route == route), finding.examples[0])
        lines.append(f"  mirror id: {shorten(example.id, 80)}")
    return "\n".join([*lines, f"  fingerprint: {finding.fingerprint}"])
