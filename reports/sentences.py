"""Describes a finding or a cause in a sentence: what changed, on which routes, and in what share of their requests."""

from collections import Counter

from msgspec.structs import replace

from neo.causes.describe import Code, SentenceParts, Title, describe_change, fill
from neo.delta import BroadRule, Delta, Finding, SetupWarning
from neo.reports.causes import Issue
from neo.text.formatting import count, percent, shorten
from neo.text.printable import printable

_MIN_PAIRS_FOR_PERCENT = 10


class SentenceBuilder:
    """Builds the sentences for the findings of one delta."""

    def __init__(self, delta: Delta) -> None:
        self._pairs = {(route.pool, route.route): route.pairs for route in delta.routes}
        self.has_several_pools = len({each.pool for each in delta.routes} | {each.pool for each in delta.findings}) > 1
        self._entry_pools = delta.entry_pools

    def pairs_of(self, pool: str, route: str) -> int:
        return self._pairs.get((pool, route), 0)

    def pairs_on_routes(self, finding: Finding) -> int:
        """Return the number of pairs on the finding's routes, or 0 if the delta does not have it."""
        pairs = [self.pairs_of(finding.pool, route) for route in finding.routes]
        return sum(pairs) if all(pairs) and sum(pairs) >= finding.pairs else 0

    def unit_of(self, pool: str) -> str:
        """What one pair of this pool is to a reader."""
        return "call" if self._entry_pools and pool not in self._entry_pools else "request"

    def issue_sentence(self, issue: Issue) -> SentenceParts:
        return [*title(issue), *self.describe_scope(self.as_one_finding(issue))]

    def as_one_finding(self, issue: Issue) -> Finding:
        """Return the first finding, with the routes and the pairs that the whole cause has in its pool.

        What only follows from a divergence is left out, since the title is not true of it.
        """
        first = issue.findings[0]
        if following := {each.fingerprint for each in issue.following}:
            pairs: Counter[str] = Counter()
            for each in issue.findings:
                if each.pool == first.pool and each.fingerprint not in following:
                    pairs |= Counter(each.pairs_by_route)
            if pairs:
                return replace(first, routes=[route for route, _ in pairs.most_common()], pairs=pairs.total())
        in_pool = {route for each in issue.findings if each.pool == first.pool for route in each.routes}
        routes = [route for route in issue.cause.routes if route in in_pool]
        return replace(first, routes=routes, pairs=issue.cause.pairs)

    def describe_scope(self, finding: Finding) -> SentenceParts:
        """Describe where the finding occurs, such as " in 98% of `GET /items`"."""
        routes, total, unit = finding.routes, self.pairs_on_routes(finding), self.unit_of(finding.pool)
        mentions_pool = self.has_several_pools and [finding.pool] != self._entry_pools
        pool = fill(" in the pool {}", finding.pool) if mentions_pool else []
        if not routes:
            return [f" in {count(finding.pairs, unit)}", *pool]
        if not total:
            share = f"{count(finding.pairs, unit)} to"
        elif total == 1:
            share = f"the only {unit} to"
        elif total < _MIN_PAIRS_FOR_PERCENT:
            how_many = "all" if finding.pairs == total else f"{finding.pairs} of"
            share = f"{how_many} {count(total, unit)} to"
        else:
            share = f"{percent(finding.pairs, total)} of"
        return [f" in {share} ", *name_routes(routes), *pool]


def name_routes(routes: list[str]) -> SentenceParts:
    if len(routes) > 2:
        return fill(f"{{}} and {count(len(routes) - 1, 'other route')}", routes[0])
    return fill(" and ".join(["{}"] * len(routes)), *routes)


def describe_warned_pairs(warning: SetupWarning) -> SentenceParts:
    example = fill(", as in the mirror id {}", warning.example_id) if warning.example_id else []
    return ["It shows on ", *name_routes(warning.routes), *example, "."] if warning.routes else []


def describe_broad_rule(rule: BroadRule) -> str:
    """The command that renews the rule follows this sentence."""
    name = shorten(rule.fingerprint, 64)
    return f"The rule for {name} is too broad: it accepts any change at many places. Renew it with"


def title(issue: Issue) -> SentenceParts:
    """Return the cause's title. If it begins with its first finding's sentence, that part keeps its code spans."""
    described, whole = describe_change(issue.findings[0]), issue.cause.title
    rest = whole.removeprefix("".join(described))
    if not rest:
        return described
    if rest.startswith((": ", " (")):
        return [*described, Title(shorten(rest, 200))]
    return [Title(shorten(whole, 200))]


def plain_text(parts: SentenceParts) -> str:
    return printable("".join(f"`{part}`" if isinstance(part, Code) else part for part in parts))
