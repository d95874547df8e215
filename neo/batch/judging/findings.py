"""From a summary's sightings to findings: one for each fingerprint and status."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from msgspec.structs import replace

from neo.batch.pairing.accept_rules import Acceptance
from neo.batch.pairing.control_outcome import BUILT_IN, SUSPECT, Jury, Standing, Votes
from neo.batch.severity import SEVERITIES
from neo.batch.summary.route_table import RouteTable
from neo.batch.summary.tables import EXAMPLES, Sighting, SightingKey, Summary
from neo.batch.summary.traits import telling_trait
from neo.batch.tasks import Wanted
from neo.delta import Finding, Latency, Status
from neo.difference import Difference
from neo.routes import RoutePattern
from neo.rules.judging import Criteria

_SLOWER = Difference(comparator="latency", kind="changed", path="latency", base_type="number", new_type="number")
_ALWAYS = 0.9
_OWN_DOING = 0.1
_FEWEST_FOR_A_PATTERN = 10
_UNJUDGED = BUILT_IN | {Standing.ACCEPTED}


@dataclass
class Draft:
    """A finding that still lacks its examples."""

    finding: Finding
    wanted: list[Wanted]
    checksum: int | None = None
    doubt: str | None = None
    """Why what counts as noise may yet hide a change."""
    latency: dict[Wanted, Latency] = field(default_factory=dict)


def empanel(summary: Summary, routes: RouteTable) -> Jury:
    def votes(counts: dict[SightingKey, int]) -> dict[str, Votes]:
        found: defaultdict[str, Votes] = defaultdict(Counter)
        for key, count in counts.items():
            if key.mark.standing not in _UNJUDGED:
                fingerprint, shaped, standing = key.mark
                found[fingerprint][shaped, standing, routes.final(key.pool, key.route)] += count
        return dict(found)

    pairs: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for (pool, route), counts in routes.counts.items():
        pairs[pool][route] = counts.pairs
    return Jury(
        votes({key: sighting.pairs for key, sighting in summary.sightings.items()}),
        votes(summary.control),
        {key.mark.fingerprint: pairs[key.pool] for key in summary.sightings},
    )


def draft_findings(summary: Summary, routes: RouteTable, jury: Jury, acceptance: Acceptance) -> list[Draft]:
    by_cause: defaultdict[tuple[str, Status], dict[SightingKey, Sighting]] = defaultdict(dict)
    for key, sighting in summary.sightings.items():
        status: Status = "noise"
        if key.mark.standing is Standing.ACCEPTED:
            status = "accepted"
        elif jury.is_issue(*key.mark, routes.final(key.pool, key.route)):
            status = "issue"
        by_cause[key.mark.fingerprint, status][key] = sighting
    return [_draft(status, sightings, routes, jury, acceptance) for (_, status), sightings in by_cause.items()]


def draft_slowdowns(routes: RouteTable, criteria: Criteria, acceptance: Acceptance, used: set[int]) -> list[Draft]:
    """A finding for each pool with routes that are surely slower than the limit allows. Adds to the `used` rules."""
    if criteria.max_slowdown_percent is None:
        return []
    limit = 1 + criteria.max_slowdown_percent / 100
    slow: defaultdict[tuple[str, Status], dict[str, tuple[Latency, int | None]]] = defaultdict(dict)
    for (pool, route), counts in sorted(routes.counts.items()):
        latency = counts.timings.latency()
        if (
            latency
            and (latency.ratio_low or 0) > limit
            and latency.new_p50_ms - latency.base_p50_ms >= criteria.min_slowdown_ms
        ):
            rule = acceptance.rule_for(pool, RoutePattern.parse(route), _SLOWER.fingerprint(pool), _SLOWER)
            slow[pool, "issue" if rule is None else "accepted"][route] = latency, rule
            used.update(() if rule is None else (rule,))
    drafts = []
    for (pool, status), of_pool in slow.items():
        worst = sorted(of_pool, key=lambda route: -of_pool[route][0].ratio)[:EXAMPLES]
        latency, rule = of_pool[worst[0]]
        reason = (
            f"{worst[0]} takes {latency.ratio:g} times as long on N+1 (95% interval {latency.ratio_low:g} to "
            f"{latency.ratio_high:g}), and max_slowdown_percent is {criteria.max_slowdown_percent:g}."
        )
        pairs = Counter({route: routes.counts[pool, route].timings.slower_than(limit) for route in of_pool})
        finding = _finding(_SLOWER, pool, status, pairs, SEVERITIES.index("high" if latency.ratio >= 2 else "medium"))
        typical = {Wanted(routes.counts[pool, route].slowest[1], None, pool): of_pool[route][0] for route in worst}
        reason = reason if rule is None else acceptance.rules[rule].reason
        drafts.append(Draft(replace(finding, reason=reason), list(typical), latency=typical))
    return drafts


def _draft(
    status: Status, sightings: dict[SightingKey, Sighting], routes: RouteTable, jury: Jury, acceptance: Acceptance
) -> Draft:
    first = next(iter(sightings))
    pool, facts = first.pool, sightings[first].facts
    whole = Sighting(facts, len(SEVERITIES) - 1)
    pairs: Counter[str] = Counter()
    standings: Counter[Standing] = Counter()
    for key, sighting in sightings.items():
        whole.merge(sighting)
        pairs[routes.final(pool, key.route)] += sighting.pairs
        standings[key.mark.standing] += sighting.pairs
    finding = _finding(facts, pool, status, pairs, len(SEVERITIES) - 1 if status == "noise" else whole.severity)
    reason = _reason(status, sightings, finding.routes, jury, acceptance)
    finding = replace(finding, fingerprint=first.mark.fingerprint, reason=reason)
    if status == "issue":
        counts = [routes.counts[pool, route] for route in pairs if (pool, route) in routes.counts]
        traits = [route.traits for route in counts]
        if facts.comparator == "status" or facts.part == "request":
            traits += [route.traits_of_unread for route in counts]
        trait = telling_trait(whole.traits, whole.pairs, traits) if whole.traits else None
        finding = replace(finding, trait=trait, origin=_origin(pool, whole))
    doubt = _doubt(finding, standings, jury) if status == "noise" else None
    return Draft(finding, _wanted(sightings, routes, pairs), whole.checksum, doubt)


def _doubt(noise: Finding, standings: Counter[Standing], jury: Jury) -> str | None:
    always = {standing for standing, pairs in standings.items() if pairs >= _ALWAYS * noise.pairs}
    if Standing.SCATTERED in always and noise.base_type != "number":
        return "N, N+1 and the control all give different values here, so a change of the same shape would not show"
    if noise.comparator == "status":
        new, control = jury.tally(noise.fingerprint, False, Standing.ODD, noise.routes)
        if new > control:
            return "N+1 gave another status more often than the control, but too seldom to rule out chance"
    if noise.pairs < _FEWEST_FOR_A_PATTERN:
        return None
    if Standing.SHARED in always:
        return "N+1 and the control agree here and N differs: the control runs N+1, or both are set up unlike N"
    if standings[Standing.STEADY] == noise.pairs:
        return "a built-in rule takes this for a fresh value, but the control repeats N's, so the change may be real"
    return None


def _finding(facts: Difference, pool: str, status: Status, pairs: Counter[str], severity: int) -> Finding:
    routes = sorted(pairs, key=lambda route: (-pairs[route], route))
    return Finding(
        fingerprint=facts.fingerprint(pool),
        status=status,
        severity=SEVERITIES[severity],
        pool=pool,
        comparator=facts.comparator,
        kind=facts.kind,
        path=facts.path,
        part=facts.part,
        base_type=facts.base_type,
        new_type=facts.new_type,
        routes=routes,
        pairs=pairs.total(),
        pairs_by_route={route: pairs[route] for route in routes},
    )


def _reason(
    status: Status, sightings: dict[SightingKey, Sighting], routes: list[str], jury: Jury, acceptance: Acceptance
) -> str:
    key = min(sightings, key=lambda key: (-sightings[key].pairs, key[:3], str(key.detail)))
    fingerprint, shaped, standing = key.mark
    if isinstance(key.detail, int):
        return acceptance.rules[key.detail].reason
    if standing in BUILT_IN:
        return f"A built-in rule knows this for noise: {key.detail}."
    if status == "noise":
        new, control = jury.tally(fingerprint, shaped, Standing.ODD, routes)
        excused = any(key.mark == (fingerprint, shaped, Standing.ODD) for key in sightings)
        alone = f" N+1 alone differs in {_pairs(new)} and the control alone in {control:,}, which may be chance."
        return "N differs from its own control in the same way." + (alone if excused else "")
    if not jury.control_shows(fingerprint, shaped):
        checked = any(key.mark.standing in SUSPECT - {Standing.LONE} for key in sightings)
        return "N never differs from its own control in this way." if checked else "No rule knows this for noise."
    if standing is Standing.FAR:
        new, control = jury.tally(fingerprint, shaped, Standing.FAR, routes)
        return f"The number is noisy, but N+1 is far off in {_pairs(new)}, and the control in {control:,}."
    new, control = jury.tally(fingerprint, shaped, Standing.ODD, routes)
    return f"This is noisy, but N+1 is the odd one out in {_pairs(new)}, and the control in {control:,}."


def _pairs(count: int) -> str:
    return f"{count:,} pair{'' if count == 1 else 's'}"


def _origin(pool: str, whole: Sighting) -> str | None:
    """What also happens with nothing amiss further down is the pool's own doing."""
    if not whole.origins:
        return None
    further_down = sum(count for origin, count in whole.origins.items() if origin != pool)
    if whole.pairs - further_down >= _OWN_DOING * whole.pairs:
        return pool
    return min(whole.origins, key=lambda origin: (-whole.origins[origin], origin))


def _wanted(sightings: dict[SightingKey, Sighting], routes: RouteTable, pairs: Counter[str]) -> list[Wanted]:
    """The first example comes from the busiest route; each further one differs in its values, route or request."""
    candidates = [
        (routes.final(key.pool, key.route), values, Wanted(mirror_id, key, key.pool))
        for key, sighting in sightings.items()
        for (values, _), mirror_id in (*sighting.by_values.items(), *sighting.by_request.items())
    ]
    chosen: list[tuple[str, int, Wanted]] = []
    while candidates and len(chosen) < EXAMPLES:
        shown_routes, shown_values = {one[0] for one in chosen}, {one[1] for one in chosen}
        best = min(
            candidates,
            key=lambda one: (one[1] in shown_values, one[0] in shown_routes, -pairs[one[0]], one[2].id, repr(one)),
        )
        chosen.append(best)
        candidates = [one for one in candidates if one[2].id != best[2].id]
    return [want for _, _, want in chosen]
