"""Renders `junit.xml`. Each route is a test that fails with its issues. An inconclusive run adds a verdict test."""

from collections import defaultdict
from typing import Literal, NamedTuple

from neo.delta import Delta, Route
from neo.reports import causes, overview
from neo.reports.causes import Issue
from neo.reports.example_summary import summarize_issue
from neo.reports.sentences import SentenceBuilder, plain_text, title
from neo.reports.templating import templates
from neo.reports.trigger import describe_trigger
from neo.reports.unmirrored import describe_unmirrored
from neo.text.formatting import count, shorten, utc

_MAX_ISSUES_PER_ROUTE = 50


class _TestCase(NamedTuple):
    name: str
    result: Literal["failure", "error", "skipped"] | None = None
    message: str = ""
    text: str = ""


def junit(delta: Delta) -> str:
    issues: defaultdict[tuple[str, str], list[Issue]] = defaultdict(list)
    for issue in causes.issues_by_cause(delta):
        for pool, name in {(each.pool, name) for each in issue.findings for name in each.routes or ["(no route)"]}:
            issues[pool, name].append(issue)
    routes = {(route.pool, route.route): route for route in delta.routes}
    suites: defaultdict[str, list[_TestCase]] = defaultdict(list)
    sentences = SentenceBuilder(delta)
    undecided = {(each.pool, name) for each in causes.with_status(delta, "undecided") for name in each.routes}
    for pool, name in sorted(routes.keys() | issues.keys()):
        if found := issues.get((pool, name)):
            test = _failed_test(name, found, sentences)
        elif (pool, name) in undecided:
            test = _TestCase(name, "skipped", "This route has too few pairs to tell a change from noise")
        else:
            test = _passed_or_skipped_test(routes[pool, name])
        suites[f"neo.{pool}"].append(test)
    # Without a verdict test, a run with no evidence would be all green. Issues already fail their routes' tests.
    has_unlisted_issues = delta.verdict == "issues" and not issues
    if delta.verdict == "inconclusive" or has_unlisted_issues or not suites:
        result: Literal["error"] | None = None if delta.verdict == "pass" else "error"
        suites["neo"].append(_TestCase("verdict", result, overview.headline(delta), "\n".join(overview.reasons(delta))))
    tests = [test for suite in suites.values() for test in suite]
    started = f"{utc(delta.window.since):%Y-%m-%dT%H:%M:%S}"
    template = templates().get_template("junit.xml")
    return template.render(suites=suites, tests=tests, started=started, left_out=describe_unmirrored(delta))


def _passed_or_skipped_test(route: Route) -> _TestCase:
    if route.pairs > route.uncompared:
        return _TestCase(route.route)
    return _TestCase(route.route, "skipped", "No pair of this route could be compared")


def _failed_test(route: str, issues: list[Issue], sentences: SentenceBuilder) -> _TestCase:
    paragraphs = [_describe(issue, route, sentences) for issue in issues[:_MAX_ISSUES_PER_ROUTE]]
    if len(issues) > _MAX_ISSUES_PER_ROUTE:
        paragraphs.append(
            f"The HTML report has {count(len(issues) - _MAX_ISSUES_PER_ROUTE, 'more issue')} on this route."
        )
    more = f", and {count(len(issues) - 1, 'more issue')}" if len(issues) > 1 else ""
    return _TestCase(route, "failure", plain_text(title(issues[0])) + more, "\n\n".join(paragraphs))


def _describe(issue: Issue, route: str, sentences: SentenceBuilder) -> str:
    finding = next((each for each in issue.findings if route in each.routes), issue.findings[0])
    lines = [f"{issue.cause.severity}: {plain_text(sentences.issue_sentence(issue))}"]
    if summary := summarize_issue(issue):
        lines.append(f"  {summary}")
    if trigger := describe_trigger(issue):
        lines.append(f"  {' '.join(trigger)}")
    if finding.examples:
        example = next((each for each in finding.examples if each.route == route), finding.examples[0])
        lines.append(f"  mirror id: {shorten(example.id, 80)}")
    return "\n".join([*lines, f"  fingerprint: {finding.fingerprint}", f"  cause: {issue.cause.id}"])
