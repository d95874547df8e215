"""Finds the `[[accept]]` rule that covers a difference."""

from collections.abc import Collection, Sequence
from datetime import date

from neo.delta import Finding, IdleRule
from neo.difference import Difference, Piece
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
        self._by_fingerprint: dict[str, list[int]] = {}
        for index, rule in enumerate(rules):
            if index not in self._expired:
                self._by_fingerprint.setdefault((rule.fingerprint or "").strip().lower(), []).append(index)

    def find_rule(
        self, pool: str, route: RoutePattern, fingerprint: str, difference: Difference, piece: Piece | None = None
    ) -> int | None:
        """Returns the rule's index. `route` is the request's own path, so route inference cannot change the answer."""
        for index in self._by_fingerprint.get(fingerprint, []) + self._by_fingerprint.get("", []):
            rule = self.rules[index]
            if rule.pool not in (None, pool) or not (rule.path is None or _path_covers(rule.path.strip(), difference)):
                continue
            routes = self._routes[index]
            if not routes or any(
                pattern.matches(route) or pattern.matches(route_template(route)) for pattern in routes
            ):
                return index
        return None

    def covers_finding(self, finding: Finding) -> bool:
        """Returns True if the rules accept an earlier delta's finding on all of its routes."""
        shown = Difference(comparator=finding.comparator, kind="changed", path=finding.path, place=finding.place)
        return all(
            self.find_rule(finding.pool, RoutePattern.parse(route), finding.fingerprint, shown) is not None
            for route in finding.routes
        )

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
