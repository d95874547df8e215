"""The delta, format 1: everything that one comparison found, and everything that the report shows."""

from collections.abc import Collection
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from neo.difference import CALL_COMPARATORS, Part
from neo.errors import NeoError
from neo.files import read_text, write_atomically
from neo.place import Place
from neo.place.from_path import place_from_path
from neo.record import Headers, Side

FORMAT = 1

Verdict = Literal["pass", "issues", "inconclusive"]
Status = Literal["issue", "undecided", "accepted", "noise"]
Severity = Literal["critical", "high", "medium", "low"]
BlindSpotKind = Literal[
    "no_history", "dropped", "unpaired", "late", "damaged", "uncompared", "withheld", "masking", "drift", "noisy",
    "fallback", "few_pairs", "visual", "limit", "skipped", "mapped", "read_from",
]  # fmt: skip


class Window(msgspec.Struct, frozen=True):
    since: datetime
    until: datetime


class Totals(msgspec.Struct, frozen=True, kw_only=True):
    """`pairs` is the sum of the next five fields. A pair counts once, under its worst difference."""

    pairs: int = 0
    identical: int = 0
    noise: int = 0
    accepted: int = 0
    issue: int = 0
    uncompared: int = 0
    unpaired: int = 0
    pending: int = 0
    lost: int = 0
    late: int = 0


class Deployment(msgspec.Struct, frozen=True, kw_only=True):
    """The builds and hosts of one side of one pool."""

    pool: str
    side: Side
    builds: list[str] = []
    hosts: list[str] = []


class SampleRequest(msgspec.Struct, frozen=True, kw_only=True):
    """A masked request, with enough detail to send it again."""

    method: str
    url: str
    headers: Headers = []
    body: str = ""
    body_cut: bool = False


class Call(msgspec.Struct, frozen=True, kw_only=True):
    """A node of one side's call tree. Equal calls are merged into one node, and `times` counts them."""

    pool: str
    method: str
    target: str
    outcome: str
    duration_ms: float | None = None
    times: int = 1
    differs: bool = False
    calls: list["Call"] = []


class Picture(msgspec.Struct, frozen=True, kw_only=True):
    """Screenshots of both pages of an example at one width. The images are keys of `Delta.images`."""

    width: int
    base: str
    new: str
    changed: str | None = None
    """The image with the changed region marked, or None if nothing visible changed."""


class Example(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    base: Any = None
    new: Any = None
    route: str = ""
    location: str = ""
    request: SampleRequest | None = None
    base_context: str = ""
    new_context: str = ""
    """The lines around the value: pretty JSON, markup, or `name: value` for headers."""
    alignment: str = ""
    """How those lines correspond, as in `Excerpt`. If it is empty, a reader aligns them itself."""
    base_calls: list[Call] = []
    new_calls: list[Call] = []
    pictures: list[Picture] = []
    step: int | None = None
    """The number of the request in its visit, if it is part of one."""


class SeenEdit(msgspec.Struct, frozen=True, kw_only=True):
    """One distinct edit of a finding."""

    kind: str
    text: str
    """The edit and its label in words, as an accept rule lists it."""
    label: str = ""
    times: int
    """How often it was seen. One pair may show it many times."""


class Trait(msgspec.Struct, frozen=True, kw_only=True):
    """Something that all pairs of a finding have in common on some routes."""

    name: str
    value: str | None = None
    """None stands for any value."""
    is_absent: bool = False
    has: str = ""
    """A kind of value, or a part of N's reply: `a non-ASCII character`. Such a trait has no `value`."""
    share: float = 1
    """The share of all pairs of those routes that have the trait."""

    @property
    def phrase(self) -> str:
        if self.has:
            return f"{self.name} has {self.has}"
        if self.value is not None:
            return f'{self.name} is "{self.value}"'
        return f"{self.name} is {'absent' if self.is_absent else 'present'}"


class UrlPairs(msgspec.Struct, frozen=True, kw_only=True):
    """The pairs of one URL."""

    url: str
    """The method, path and query. A masked value is written as its kind, as in `{email}`."""
    id: str
    """The mirror id of one of the pairs."""
    pairs: int
    """The pairs that show the finding."""
    total: int | None = None
    """The pairs that could have shown it, or None if the route had too many URLs to count this one."""


class Trigger(msgspec.Struct, frozen=True, kw_only=True):
    """The requests that show a finding, beside those of its routes that do not."""

    affected: list[UrlPairs] = []
    """The most frequent comes first. If their pairs are fewer than the finding's, there are more URLs."""
    unaffected: UrlPairs | None = None
    compared: int = 0
    """The pairs of the finding's routes that could have shown it."""
    with_trait: int | None = None
    """How many of those have the finding's trait."""
    other_values: list[str] = []
    """What the others most often have in place of the trait's value."""


class Recheck(msgspec.Struct, frozen=True, kw_only=True):
    """How far one route has come in clearing an earlier issue."""

    route: str
    last_seen: datetime
    """The end of the last window in which the route showed the issue."""
    issue_pairs: int
    """The pairs that showed it in that window."""
    status: str = ""
    """Only pairs in which N has this status count. If it is empty, all count."""
    traits: list[Trait] = []
    """Pairs count only as far as they have these traits as often as they did then."""
    needed: int
    compared: int = 0
    """The pairs since `last_seen` that could have shown the issue."""
    excess: int = 0
    """How many more of them showed it on N+1 alone than on the control alone, while it counted as noise."""
    clean: int = 0
    """`compared`, less what the excess takes away. The route is cleared once this reaches `needed`."""
    apart_from: list[str] = []
    """The routes whose names overlap with this one, but which that window told apart from it."""


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    """All differences that share a fingerprint and a status."""

    fingerprint: str
    status: Status
    severity: str
    """One of `Severity`. A reader accepts any word."""
    pool: str
    comparator: str
    kind: str
    path: str
    routes: list[str]
    pairs: int
    examples: list[Example] = []
    part: Part = "response"
    base_type: str = ""
    new_type: str = ""
    pairs_by_route: dict[str, int] = {}
    reason: str = ""
    """Why the finding has its status: the accept rule's reason, the noise rule, or what the control showed."""
    expires: str = ""
    """For an accepted finding, the last day of the first of its rules to expire, or `never`. Empty if unknown."""
    is_new: bool | None = None
    """Whether the finding is absent from the `--after` delta. None without that flag."""
    trait: str | None = None
    """What the differing pairs have in common, as a phrase: `header Accept-Language is "de"`."""
    trigger: Trigger | None = None
    """Only an issue has one."""
    traits_by_route: dict[str, list[Trait]] = {}
    """What the requests that clear this finding in a later window must have."""
    group: str | None = None
    """Findings that occur in exactly the same pairs have the same group."""
    origin: str | None = None
    """The deepest pool in which the two sides begin to differ."""
    follows: str | None = None
    """The fingerprint of the issue at which visits diverged, if this one shows only later in such visits."""
    read_from: bool = False
    """The sandbox answered a read from --read-from in each of its pairs, so newer data may be its cause."""
    signed_out: bool = False
    """The copies are signed out, and only requests with credentials show this. All but one such issue follow that."""
    visible: bool | None = None
    """Whether the change is visible in a browser. None if that was not checked."""
    place: Place = Place()
    """The steps of `path`, and the label if all differences have the same one."""
    edits: list[SeenEdit] = []
    """The most frequent edit comes first. Noise has none."""
    has_more_edits: bool = False
    """Whether there were too many distinct edits to list them all."""
    aliases: list[str] = []
    """The fingerprints that format 1's first release gave these differences, where they were others."""
    rechecks: list[Recheck] = []
    """Only an unconfirmed issue has them."""

    @property
    def fingerprints(self) -> set[str]:
        """Every fingerprint by which an earlier delta may know this finding."""
        return {self.fingerprint, *self.aliases}

    def shows_in_replies(self, entry_pools: Collection[str]) -> bool:
        """Whether a client can see it, and not only a recorder or the sandbox. Not every delta has entry pools."""
        is_call = self.comparator in (*CALL_COMPARATORS, "calls")
        return not is_call and (not entry_pools or self.pool in entry_pools)

    def __post_init__(self) -> None:
        if not self.place.steps:  # Not every delta of format 1 has places.
            msgspec.structs.force_setattr(self, "place", place_from_path(self.comparator, self.path))


class Cause(msgspec.Struct, frozen=True, kw_only=True):
    """One change, with all the findings that show it."""

    id: str
    status: Status
    """`issue` or `accepted`."""
    severity: str
    title: str
    fingerprints: list[str]
    """The most important finding comes first."""
    pairs: int
    """On each route, only the finding with the most pairs counts, so there may be more."""
    routes: list[str]
    is_cosmetic: bool = False
    """Whether it gathers the many small changes of a redesign."""
    edits: dict[str, list[str]] = {}
    """For each finding that also stands in another cause, the text of its edits that belong to this one."""


class Latency(msgspec.Struct, frozen=True, kw_only=True):
    pairs: int
    base_p50_ms: float
    new_p50_ms: float
    base_p95_ms: float
    new_p95_ms: float
    ratio: float
    """The typical NEW / BASE within a pair."""
    ratio_low: float | None = None
    ratio_high: float | None = None
    """The 95% confidence interval of the ratio, if there are enough pairs."""


class Route(msgspec.Struct, frozen=True, kw_only=True):
    pool: str
    route: str
    pairs: int
    issue: int = 0
    uncompared: int = 0
    unpaired: int = 0
    """The requests that are in no pair, with those that are still pending and those whose copy was dropped."""
    base_statuses: dict[str, int] = {}
    new_statuses: dict[str, int] = {}
    latency: Latency | None = None


class Interval(msgspec.Struct, frozen=True, kw_only=True):
    """One bar of the chart over the window."""

    start: datetime
    minutes: int = 1
    totals: Totals


class BlindSpot(msgspec.Struct, frozen=True, kw_only=True):
    kind: BlindSpotKind
    cause: str
    count: int
    unit: str = ""
    """What is counted, in the singular, if it is not what this kind usually counts."""
    pool: str = ""
    where: list[str] = []
    """Some of the routes, paths, hosts or segments concerned."""


class SetupWarning(msgspec.Struct, frozen=True, kw_only=True):
    """A sign that the way of mirroring is at fault, and not a build."""

    kind: str
    """`production_errors` or `signed_out`. A reader accepts any word."""
    pool: str
    title: str
    evidence: str
    remedy: str
    routes: list[str] = []
    """The route with the most such pairs comes first."""
    example_id: str = ""


class MethodShare(msgspec.Struct, frozen=True, kw_only=True):
    """Production's requests with one method, as the entries of one pool counted them."""

    pool: str
    method: str
    requests: int
    unmirrored: int
    """The requests that could not be mirrored at any percentage. Under sampling this is an estimate."""
    picked: int
    """The requests that were sampled, and that no rule kept from being copied."""


class UseCase(msgspec.Struct, frozen=True, kw_only=True):
    """A kind of production request that the team's tests never send."""

    pool: str
    route: str
    status: str
    query_keys: list[str] = []
    dimensions: dict[str, str] = {}
    pairs: int
    share: float
    example_id: str = ""
    example: SampleRequest | None = None


class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    source: str
    use_cases: int
    covered: int
    covered_share: float


class IdleRule(msgspec.Struct, frozen=True, kw_only=True):
    """A rule of `neo.toml` that had no effect."""

    state: Literal["expired", "unused"]
    rule: str
    reason: str = ""


class BroadRule(msgspec.Struct, frozen=True, kw_only=True):
    """An accept rule whose fingerprint is an alias, so that it covers every change at many places."""

    fingerprint: str
    reason: str


class EarlierRun(msgspec.Struct, frozen=True, kw_only=True):
    """What one earlier delta of an `--after` chain showed."""

    window: Window
    pairs: int
    builds: list[str] = []
    """The builds of N+1 in the entry pools."""
    changes: dict[str, int] = {}
    """Maps the fingerprint of each finding that was not noise to its pairs. An unconfirmed issue has 0."""


class BuildIdentity(msgspec.Struct, frozen=True, kw_only=True):
    """An opaque value that N+1 always has in place of one of N's. It is noise, because each build makes its own."""

    pool: str
    names: str
    """What the value names: `build`, `action`, `asset` or `class`. A reader accepts any word."""
    base: str
    new: str
    paths: list[str] = []
    """Some of the paths that hold it."""


class Ledger(msgspec.Struct, frozen=True, kw_only=True):
    """Records what was read of the last day, so that `--after` counts a late upload exactly once."""

    since: datetime
    settled: datetime
    """An id without a partner was counted as unpaired if it is older than this, and as pending otherwise."""
    segments: dict[int, bytes] = {}
    """Maps each minute since 1970 to the joined short hashes of its segments' keys."""
    losses: dict[int, dict[str, int]] = {}
    """Maps each minute since 1970 to the reported counts, keyed by a short hash of what was lost."""
    diverged: dict[str, list[tuple[int, int]]] = {}
    """Maps each visit that diverged in this window to the steps at which it did, each with how far that reaches."""


class Delta(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    window: Window
    verdict: Verdict
    reasons: list[str] = []
    """The reasons for the verdict, as sentences."""
    warnings: list[SetupWarning] = []
    totals: Totals
    totals_by_pool: dict[str, Totals] = {}
    findings: list[Finding] = []
    """Issues come first, ordered from the most severe."""
    causes: list[Cause] = []
    """In the same order."""
    unconfirmed: list[Finding] = []
    """Earlier issues and undecided findings, each with the routes that have neither shown it again nor cleared it."""
    fixed: list[Finding] = []
    """Issues of earlier deltas that this window has cleared. They keep their examples, which their titles quote."""
    earlier_runs: list[EarlierRun] = []
    """The last runs of the `--after` chain. The oldest comes first."""
    is_latency_judged: bool | None = None
    """Whether `max_slowdown_percent` was set. None if that is unknown."""
    routes: list[Route] = []
    methods: list[MethodShare] = []
    """For an entry pool that has none, it is unknown what could not be mirrored."""
    is_replay: bool = False
    """Whether a replay sent all requests. No share of production's traffic is then left out or unknown."""
    store: str = ""
    """The store that was compared, as the user named it, for the commands of a report. It is empty if unknown."""
    uncovered: list[UseCase] = []
    coverage: Coverage | None = None
    deployments: list[Deployment] = []
    timeline: list[Interval] = []
    blind_spots: list[BlindSpot] = []
    idle_rules: list[IdleRule] = []
    broad_rules: list[BroadRule] = []
    build_identities: list[BuildIdentity] = []
    """The first 100, those that name the build first."""
    images: dict[str, bytes] = {}
    """PNG files, keyed by a hash of their content."""
    entry_pools: list[str] = []
    ledger: Ledger | None = None
    mask_rules: str = ""
    """The name of the mask rules that the values in this delta have passed."""


class _Format(msgspec.Struct):
    format: int = FORMAT


def read_delta(path: str | Path) -> Delta:
    text = read_text(Path(path))
    try:
        # The fields of a later format may have other types, so its number is read first.
        if (found := msgspec.json.decode(text, type=_Format).format) > FORMAT:
            raise NeoError(f"{path} has format {found}, and this Neo reads up to {FORMAT}: upgrade Neo")
        return msgspec.json.decode(text, type=Delta)
    except (msgspec.DecodeError, RecursionError) as error:
        raise NeoError(f"{path} is not a delta ({error}): give the file that `neo compare -o` wrote") from error


def write_delta(delta: Delta, path: Path) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(delta), indent=1) + b"\n")
