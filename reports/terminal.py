"""Prints the short summary at the end of `neo compare`."""

from collections.abc import Iterator

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neo.causes.describe import Code
from neo.delta import Delta
from neo.reports import blind_spots, causes, overview
from neo.reports.causes import Issue
from neo.reports.example_summary import summarize_issue
from neo.reports.overview import is_slower
from neo.reports.sentences import SentenceBuilder, describe_broad_rule, describe_warned_pairs, plain_text, title
from neo.reports.shell import DEFAULT_DELTA_NAME, renewal_command
from neo.reports.trigger import describe_trigger
from neo.reports.unmirrored import describe_unmirrored
from neo.text.formatting import count, period, short_list, shorten
from neo.text.printable import printable

_MAX_ISSUES = 10
_MAX_BLIND_SPOTS = 3
_MAX_EARLIER_ISSUES = 3
_VERDICT_STYLES = {"pass": "bold green", "issues": "bold red", "inconclusive": "bold yellow"}
_SEVERITY_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow", "low": "dim"}


def print_summary(delta: Delta, delta_name: str = DEFAULT_DELTA_NAME) -> None:
    console = Console(highlight=False)

    def print_line(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    print_line(overview.headline(delta), _VERDICT_STYLES[delta.verdict])
    for reason in overview.reasons(delta):
        print_line(reason)
    for warning in delta.warnings:
        console.print()
        print_line(f"Warning: {warning.title}", "bold yellow")
        print_line(f"  {warning.evidence} {plain_text(describe_warned_pairs(warning))}")
        print_line(f"  {warning.remedy}")
    if issues := causes.issues_by_cause(delta):
        console.print()
        _print_issues(console, issues[:_MAX_ISSUES], SentenceBuilder(delta))
        if len(issues) > _MAX_ISSUES:
            print_line(f"  and {len(issues) - _MAX_ISSUES:,} more: `neo report` shows them all", "dim")
    console.print()
    for label, text in _summary_rows(delta, delta_name):
        console.print(Text.assemble((f"{label:<12}", "dim"), printable(text)), soft_wrap=True)


def _print_issues(console: Console, issues: list[Issue], sentences: SentenceBuilder) -> None:
    table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    table.add_column(no_wrap=True, min_width=8)
    table.add_column(overflow="fold")
    for issue in issues:
        finding = issue.findings[0]
        severity = Text(f"{printable(finding.severity):<8}", _SEVERITY_STYLES.get(finding.severity, ""))
        words = Text()
        for part in sentences.issue_sentence(issue):
            words.append(printable(part), "cyan" if isinstance(part, Code) else "")
        places = count(len(issue.findings), "finding") if len(issue.findings) > 1 else ""
        places += f", {len(issue.following):,} only after it" if issue.following else ""
        notes = [issue.name, places, str(summarize_issue(issue) or ""), "new" if issue.is_new else ""]
        notes.append(" ".join(describe_trigger(issue) or ()))
        note = Text(printable("  ".join(filter(None, notes))), "dim")
        if console.is_terminal:
            table.add_row(severity, Text("\n").join([words, note]))
        else:  # People search logs, so a sentence stays on one line.
            console.print(Text.assemble("  ", severity, "  ", words, "\n", " " * 12, note), soft_wrap=True)
    if table.rows:
        console.print(table)


def _summary_rows(delta: Delta, delta_name: str) -> list[tuple[str, str]]:
    rows = [("Window", period(delta.window))]
    if builds := [f"{side.name} {short_list(side.builds)}" for side in overview.sides(delta) if side.builds]:
        rows.append(("Builds", "; ".join(builds)))
    if swaps := [f"{one.names} {shorten(one.base, 24)} → {shorten(one.new, 24)}" for one in delta.build_identities]:
        rows.append(("Build ids", short_list(swaps, 2)))
    rows.append(("Evidence", overview.evidence(delta)))
    if left_out := describe_unmirrored(delta):
        rows.append(("Left out", left_out))
    if history := causes.describe_history(delta):
        rows.append(("Issues", history))
    rows += _earlier_issue_rows("Unconfirmed", causes.group_as_issues(delta.unconfirmed))
    rows += _earlier_issue_rows("Fixed", causes.fixed_causes(delta))
    rows += [("Blind spot", spot) for spot in blind_spots.describe_blind_spots(delta, _MAX_BLIND_SPOTS)]
    if len(delta.blind_spots) > _MAX_BLIND_SPOTS:
        rows.append(("", f"and {len(delta.blind_spots) - _MAX_BLIND_SPOTS:,} more"))
    if delta.coverage or delta.uncovered:
        rows.append(("Not tested", overview.describe_coverage(delta)))
    rows += [("Not judged", sentence) for sentence in overview.describe_unjudged(delta)]
    slower = [(each.latency.ratio, each.route) for each in delta.routes if each.latency and is_slower(each.latency)]
    if slower and not any(finding.comparator == "latency" for finding in delta.findings):
        ratio, route = max(slower)
        worst = f"{count(len(slower), 'route')}, up to {ratio:g} times as slow on {shorten(route, 140)}"
        rows.append(("Slower", f"{worst}; this is an issue only above max_slowdown_percent in [criteria]"))
    rows += [("Rules", note) for note in _notes_on_rules(delta)]
    rows += [
        ("Too broad", f"{describe_broad_rule(rule)} {renewal_command(rule, delta_name)}") for rule in delta.broad_rules
    ]
    return rows


def _notes_on_rules(delta: Delta) -> Iterator[str]:
    """Say why an accept rule does not cover an issue that the reader may think accepted."""
    issues = causes.with_status(delta, "issue")
    accepted = {finding.fingerprint: set(finding.routes) for finding in causes.with_status(delta, "accepted")}
    elsewhere = sum(
        each.fingerprint in accepted and accepted[each.fingerprint].isdisjoint(each.routes) for each in issues
    )
    if elsewhere:
        hint = "`neo accept --all-routes` accepts a change everywhere"
        yield f"{count(elsewhere, 'issue')} already accepted on other routes: {hint}"
    unused = " ".join(rule.rule for rule in delta.idle_rules if rule.state == "unused")
    with_rule = sum(each.fingerprint in accepted or each.fingerprint in unused for each in issues)
    if others := with_rule - elsewhere:
        yield f"{count(others, 'finding has', 'findings have')} a rule, but for other edits or routes"
    if expired := sum(rule.state == "expired" for rule in delta.idle_rules):
        yield f"{count(expired, 'accept rule')} expired"


def _earlier_issue_rows(label: str, issues: list[Issue]) -> list[tuple[str, str]]:
    rows = []
    for issue in issues[:_MAX_EARLIER_ISSUES]:
        progress = f": {causes.describe_progress(*issue.findings)}" if issue.findings[0].rechecks else ""
        change = f"{''.join(title(issue))} on {short_list(issue.cause.routes, 2)}"
        rows.append((label, f"{issue.earlier_name}  {change}{progress}"))
    if len(issues) > _MAX_EARLIER_ISSUES:
        rows.append(("", f"and {len(issues) - _MAX_EARLIER_ISSUES:,} more"))
    return rows
