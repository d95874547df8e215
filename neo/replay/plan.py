"""What a replay is to send, and what came of it."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import islice

from neo.errors import NeoError
from neo.http.target import Target
from neo.record import Side, header_text
from neo.replay.fill import Fill
from neo.replay.outgoing import Outgoing
from neo.replay.pace import Pace
from neo.replay.stored import Selection, StoredTraffic
from neo.rules import Rules
from neo.rules.mask import PersonPlace
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped
from neo.sources.source import Source
from neo.storage import Store
from neo.text.formatting import short_list, shorten


@dataclass(frozen=True, kw_only=True)
class Replay:
    source: Source | StoredTraffic | Selection
    targets: dict[Side, Target]
    store: Store
    pool: str
    outgoing: Outgoing
    pace: Pace
    concurrency: int
    limit: int | None
    rules: Rules
    secret: bytes | None
    tracking_header: bytes
    fill: Fill
    needs_values: bool
    """Whether a request that lacks a masked value is no evidence."""
    places: Collection[PersonPlace]
    """The places of people that the writers of the source have learned."""
    is_judged: bool
    """Whether the command gives the verdict itself, from a store of its own. It may then send requests again, and it
    stores a record even if a recorder in front of the build has stored one elsewhere."""


@dataclass
class ReplayResult:
    planned: int
    skipped: Skipped
    sent: int = 0
    failures: Counter[tuple[Side, str]] = field(default_factory=Counter)
    masked_headers: Counter[str] = field(default_factory=Counter)
    """The requests that lost a header because its value is masked, by the header's name."""
    masked_values: int = 0
    """The requests that hold a token in place of a value in their URL or body."""
    lacking: Counter[str] = field(default_factory=Counter)
    """The requests that lacked a masked value, by its name."""
    left_at: list[str] = field(default_factory=list)
    """The places at which a visit left its recording."""


def why_no_pass(plan: Replay, result: ReplayResult) -> list[str]:
    """Return the reasons why equal replies would not show that the requests work."""
    reasons = []
    if plan.needs_values and result.lacking:
        names = short_list([shorten(name, 60) for name in sorted(result.lacking)], 10)
        reasons.append(f"The replay lacks masked values, so it cannot pass: give {names} with --fill or --fill-file.")
    if isinstance(plan.source, Selection) and (causes := list(result.skipped.counts)):
        reasons.append(f"Some of the chosen requests were not sent, so the replay cannot pass: {'; '.join(causes)}.")
    if isinstance(plan.source, Selection) and plan.is_judged and not plan.source.choice.shows_in_replies:
        reasons.append(
            "The cause lies in the builds' queries or calls, and this replay compares only their replies, so it cannot "
            "pass: confirm a fix in the sandbox, or behind the recorders, that found it."
        )
    return reasons


def headers_without_value(plan: Replay, saved: SavedRequest) -> frozenset[str]:
    """Return the headers that a file names without their values, and that no flag gives."""
    given = (header_text(name).lower() for name, _ in plan.outgoing.headers)
    return frozenset(saved.masked_headers).difference(given, plan.fill.values)


def count_requests(plan: Replay) -> ReplayResult:
    result = ReplayResult(0, Skipped())
    for saved in requests_to_send(plan, result.skipped):
        if plan.pace.speed and saved.timestamp is None:
            raise NeoError(f"--speed needs the time of each request, and {saved.place} has none: use --rate")
        result.planned += 1
        result.masked_headers.update(sorted(headers_without_value(plan, saved)))
    if not result.planned:
        raise NeoError("; ".join([f"{plan.source.address} holds no request to send", *result.skipped.format_lines()]))
    return result


def requests_to_send(plan: Replay, skipped: Skipped) -> Iterator[SavedRequest]:
    def is_sent(saved: SavedRequest) -> bool:
        if cause := plan.outgoing.skip_reason(saved):
            skipped.add(saved.place, cause)
        return cause is None

    return islice(filter(is_sent, plan.source.requests(skipped)), plan.limit)
