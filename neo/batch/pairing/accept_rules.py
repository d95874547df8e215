"""Finds the `[[accept]]` rule that covers a difference."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import date

from msgspec.structs import replace

from neo.delta import BroadRule, Finding, IdleRule
from neo.difference import Difference, Piece
from neo.edit import parse_edit, read_edit
from neo.edit.explain import explain
from neo.json_path import ROOT, parse_pattern
from neo.routes import RoutePattern, route_template
from neo.rules.judging import OTHER_ROUTE, AcceptRule


class AcceptRules:
    def __init__(self, rules: Sequence[AcceptRule], today: date) -> None:
        self.rules = rules
        self._expired = {index for index, rule in enumerate(rules) if rule.expires is not None and rule.expires < today}
        # It is not yet known which routes will be merged into `(other)`, so a rule for it applies to all routes.
        self._routes = [
            [] if OTHER_ROUTE in rule.routes else list(map(RoutePattern.parse, rule.routes)) for rule in rules
        ]
        self._edits = [frozenset(map(parse_edit, rule.edits or ())) for rule in rules]
        self._by_fingerprint: dict[str, list[int]] = {}
        for index, rule in enumerate(rules):
            if index not in self._expired:
                self._by_fingerprint.setdefault(rule.bare_fingerprint, []).append(index)

    def find_rule(
        self, pool: str, route: RoutePattern, fingerprint: str, difference: Difference, piece: Piece | None = None
    ) -> int | None:
        """Returns the rule's index. `route` is the request's own path, so route inference cannot change the answer."""
        if not self._by_fingerprint:
            return None
        explanation = None
        for index in self._rules_at(pool, route, fingerprint, difference):
            if not self._edits[index]:
                return index
            explanation = explanation or explain(difference, piece)
            if explanation.is_one_of(self._edits[index]):
                return index
        if alias := difference.alias:
            rules = self._rules_at(pool, route, alias.fingerprint(pool), alias)
            return next((index for index in rules if not self._edits[index]), None)
        return None

    def rules_for_finding(self, finding: Finding) -> tuple[set[int], bool]:
        """Returns the rules that accept an edit of an earlier delta's finding, and whether they accept all of it."""
        shown = Difference(comparator=finding.comparator, kind="changed", path=finding.path, place=finding.place)
        edits = [] if finding.has_more_edits else [read_edit(edit.text).widenings() for edit in finding.edits]
        used: set[int] = set()
        is_covered = True
        for route in map(RoutePattern.parse, finding.routes):
            accepted = {
                index: self._edits[index]
                for fingerprint in (finding.fingerprint, *finding.aliases)
                for index in self._rules_at(finding.pool, route, fingerprint, shown)
            }
            used.update(index for index, each in accepted.items() if not each or any(edit & each for edit in edits))
            has_each_edit = bool(edits) and all(any(edit & each for each in accepted.values()) for edit in edits)
            is_covered &= has_each_edit or not all(accepted.values())
        return used, is_covered

    def without_accepted_edits(self, finding: Finding) -> Finding:
        """Leaves out the edits of an earlier delta's finding that are now accepted on all of its routes."""
        alone = ((edit, replace(finding, edits=[edit], has_more_edits=False)) for edit in finding.edits)
        edits = [edit for edit, one in alone if not self.rules_for_finding(one)[1]]
        return replace(finding, edits=edits or finding.edits)

    def broad_rules(self, findings: Iterable[Finding]) -> list[BroadRule]:
        """Lists the rules that accept these findings by an alias."""
        aliases = {alias for finding in findings if finding.status == "accepted" for alias in finding.aliases}
        return [
            BroadRule(fingerprint=alias, reason=broad[0].reason)
            for alias in sorted(aliases & self._by_fingerprint.keys())
            if (broad := [self.rules[index] for index in self._by_fingerprint[alias] if not self._edits[index]])
        ]

    def _rules_at(self, pool: str, route: RoutePattern, fingerprint: str, difference: Difference) -> Iterator[int]:
        for index in self._by_fingerprint.get(fingerprint, []) + self._by_fingerprint.get("", []):
            rule = self.rules[index]
            if rule.pool not in (None, pool) or not (rule.path is None or _path_covers(rule.path.strip(), difference)):
                continue
            routes = self._routes[index]
            if not routes or any(
                pattern.matches(route) or pattern.matches(route_template(route)) for pattern in routes
            ):
                yield index

    def idle_rules(self, used: Collection[int]) -> list[IdleRule]:
        return [
            IdleRule(state="expired" if index in self._expired else "unused", rule=_describe(rule), reason=rule.reason)
            for index, rule in enumerate(self.rules)
            if index not in used
        ]


def _path_covers(path: str, difference: Difference) -> bool:
    if path in ("*", difference.path):
        return True
    if path.startswith(ROOT):
        return difference.place.is_covered_by(parse_pattern(path))
    if difference.path.startswith(path) and difference.place.has_path(path):
        return True
    ignores_case = difference.comparator in ("header", "request") and not {"cookie", "field"} & set(
        difference.place.kinds
    )
    return ignores_case and path.lower() == difference.path


def _describe(rule: AcceptRule) -> str:
    fields = {
        "fingerprint": rule.fingerprint,
        "path": rule.path,
        "route": ", ".join(rule.routes),
        "pool": rule.pool,
        "expires": rule.expires,
    }
    return "; ".join(f"{key} {value}" for key, value in fields.items() if value)
