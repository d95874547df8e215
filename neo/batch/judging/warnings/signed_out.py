"""Recognises that N+1 knows none of production's sessions, and hangs all that follows from it under one cause."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from neo.batch.judging.findings import StatsByFinding, finding_key
from neo.batch.judging.warnings.production_errors import MAX_ROUTES
from neo.batch.pairing.mode_signs import Sign, is_outcome
from neo.batch.summary.route_table import RouteTable
from neo.delta import Finding, SetupWarning
from neo.text.formatting import count

_MIN_PAIRS = 3
_MAX_EXCEPTIONS = 0.1


def find_signed_out(routes: RouteTable) -> list[SetupWarning]:
    by_pool: defaultdict[str, dict[str, Counter[str]]] = defaultdict(dict)
    for (pool, route), counts in sorted(routes.counts.items()):
        by_pool[pool][route] = counts.signs
    return [
        SetupWarning(
            kind="signed_out",
            pool=pool,
            title="The copies are signed out",
            evidence=(
                f"N+1 refused, or sent to a login page, {count(closed.total(), 'request')} with credentials that N "
                "served, so nothing behind a sign-in was tested."
            ),
            remedy=(
                "If N+1 has its own database or keys, it cannot know production's sessions: set MIRROR_MODE=visits, "
                "or MIRROR_MODE=sandbox for a Python application. If it should know them, its sign-in is broken."
            ),
            routes=[route for route, _ in closed.most_common(MAX_ROUTES)],
        )
        for pool, signs in by_pool.items()
        if (closed := _closed_routes(signs))
    ]


def _closed_routes(by_route: Mapping[str, Counter[str]]) -> Counter[str]:
    """Count the refused pairs of the routes that admit no copy, unless other routes show that copies are signed in.

    One such route among many may well be a regression.
    """
    closed = Counter(
        {
            route: signs[Sign.TURNED_AWAY]
            for route, signs in by_route.items()
            if signs[Sign.ADMITTED] < _MAX_EXCEPTIONS * signs[Sign.TURNED_AWAY]
        }
    )
    total, refused = sum(by_route.values(), Counter[str]()), closed.total()
    behind_sign_in = sum(signs[Sign.ADMITTED] for signs in by_route.values() if signs[Sign.PROTECTED])
    is_signed_in = behind_sign_in > _MAX_EXCEPTIONS * refused or total[Sign.ADMITTED_BY_TOKEN] > refused
    is_widespread = len(closed) > 1 or refused >= total[Sign.ADMITTED]
    return closed if refused >= _MIN_PAIRS and is_widespread and not is_signed_in else Counter()


def mark_signed_out(findings: list[Finding], stats: StatsByFinding, warnings: list[SetupWarning]) -> list[Finding]:
    """Mark the issues that only requests with credentials show. Each follows the first one that shows a refusal.

    A request that now crashes stays a cause of its own.
    """

    def needs_credentials(finding: Finding, pool: str) -> bool:
        parts = stats.get(finding_key(finding), ()) if finding.status == "issue" else ()
        is_crash = finding.comparator == "status" and not finding.new_type.startswith(("2", "3", "4"))
        return bool(parts) and not is_crash and all(part.with_credentials[pool] == part.pairs for part in parts)

    for warning in warnings:
        marked = [finding for finding in findings if needs_credentials(finding, warning.pool)]
        refusals = (finding for finding in marked if finding.pool == warning.pool and is_outcome(finding.path))
        if first := next((one for one in refusals if not set(one.routes).isdisjoint(warning.routes)), None):
            changed = {
                finding_key(one): replace(one, signed_out=True, follows=None if one is first else first.fingerprint)
                for one in marked
            }
            findings = [changed.get(finding_key(finding), finding) for finding in findings]
    return findings
