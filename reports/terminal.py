"""The short summary that ends `neo compare`."""

from rich.console import Console
from rich.table import Table
from rich.text import Text

from neo.delta import Delta, Finding
from neo.reports import overview
from neo.reports.example_summary import glance
from neo.reports.overview import is_slower
from neo.reports.sentences import Code, Narrator
from neo.text.formatting import count, period, shorten, some
from neo.text.printable import printable

_MOST_ISSUES = 10
_MOST_BLIND_SPOTS = 3
_VERDICT_STYLES = {"pass": "bold green", "issues": "bold red", "inconclusive": "bold yellow"}
_SEVERITY_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow", "low": "dim"}


def print_summary(delta: Delta) -> None:
    console = Console(highlight=False)

    def line(text: str, style: str = "") -> None:
        console.print(Text(printable(text), style), soft_wrap=True)

    line(overview.headline(delta), _VERDICT_STYLES[delta.verdict])
    for reason in overview.reasons(delta):
        line(reason)
    if issues := overview.with_status(delta, "issue"):
        console.print()
        _print_issues(console, issues[:_MOST_ISSUES], Narrator(delta))
        if len(issues) > _MOST_ISSUES:
            line(f"  and {len(issues) - _MOST_ISSUES:,} more: `neo report` shows them all", "dim")
    console.print()
    for label, text in _facts(delta):
        console.print(Text.assemble((f"{label:<12}", "dim"), printable(text)), soft_wrap=True)


def _print_issues(console: Console, issues: list[Finding], narrator: Narrator) -> None:
    table = Table.grid(padding=(0, 0, 0, 2), pad_edge=True)
    table.add_column(no_wrap=True, min_width=8)
    table.add_column(overflow="fold")
    for finding in issues:
        severity = Text(f"{printable(finding.severity):<8}", _SEVERITY_STYLES.get(finding.severity, ""))
        words = Text()
        for part in narrator.sentence(finding):
            words.append(printable(part), "cyan" if isinstance(part, Code) else "")
        notes = [finding.fingerprint, str(glance(finding) or ""), "new" if finding.is_new else ""]
        note = Text(printable("  ".join(filter(None, notes))), "dim")
        if console.is_terminal:
            table.add_row(severity, Text("\n").join([words, note]))
        else:  # A log is searched, so a sentence stays on one line.
            console.print(Text.assemble("  ", severity, "  ", words, "\n", " " * 12, note), soft_wrap=True)
    if table.rows:
        console.print(table)


def _facts(delta: Delta) -> list[tuple[str, str]]:
    facts = [("Window", period(delta.window))]
    if builds := [f"{side.name} {some(side.builds)}" for side in overview.sides(delta) if side.builds]:
        facts.append(("Builds", "; ".join(builds)))
    facts.append(("Evidence", overview.evidence(delta.totals)))
    facts += [("Blind spot", overview.blind_spot(spot)) for spot in delta.blind_spots[:_MOST_BLIND_SPOTS]]
    if len(delta.blind_spots) > _MOST_BLIND_SPOTS:
        facts.append(("", f"and {len(delta.blind_spots) - _MOST_BLIND_SPOTS:,} more"))
    if delta.coverage or delta.uncovered:
        facts.append(("Not tested", overview.coverage(delta)))
    slower = [(each.latency.ratio, each.route) for each in delta.routes if each.latency and is_slower(each.latency)]
    if slower and not any(finding.comparator == "latency" for finding in delta.findings):
        ratio, route = max(slower)
        worst = f"{count(len(slower), 'route')}, up to {ratio:g} times on {shorten(route, 140)}"
        facts.append(("Slower", f"{worst}; an issue only past max_slowdown_percent in [criteria]"))
    accepted = {finding.fingerprint for finding in overview.with_status(delta, "accepted")}
    if again := sum(finding.fingerprint in accepted for finding in overview.with_status(delta, "issue")):
        hint = "`neo accept --all-routes` accepts a change everywhere"
        facts.append(("Rules", f"{count(again, 'issue')} already accepted on other routes: {hint}"))
    if expired := sum(rule.state == "expired" for rule in delta.idle_rules):
        facts.append(("Rules", f"{count(expired, 'accept rule')} expired"))
    return facts
