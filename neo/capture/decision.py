"""Decides whether a request is only passed on, recorded, or mirrored.

`decide` is a pure function: the clock, the random number and the proxy's load come in as `Conditions`, and it changes
nothing. `addons/tagging.py` applies its answer.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from neo.capture.filters import awaits_body, copy_breaks_signature, copy_skip_reason, may_post_queries
from neo.capture.sampling import is_sampled, next_rate_state
from neo.files import MEGABYTE
from neo.http.agent import is_agent_path
from neo.http.heads import RawHeaders, RequestHead, tokens
from neo.http.tag import SIDE_HEADER, Tag, copy_tag, has_tag, read_tag
from neo.http.target import Target
from neo.mirror_id import is_signed, made_at
from neo.record import Side
from neo.rules.mirror import MirrorRules

_MAX_TAG_AGE_SECONDS = 600
_INVALID_TAG = (
    "ignored an invalid mirror tag: check that all hosts have the same MIRROR_SECRET, that their clocks are in sync, "
    f"and that callers pass on {SIDE_HEADER}"
)
_COPY_CAME_BACK = (
    "a copy came to this entry, so its application gets the request twice and may be compared with itself: "
    "point MIRROR_TARGET_HOSTNAME only at the hosts of N+1, and leave it unset on them"
)


@dataclass(frozen=True, kw_only=True)
class Policy:
    """What this host is set to mirror and record."""

    is_entry: bool
    """An entry sends copies. A host that is not one is a recorder, which only records tagged requests."""
    targets: tuple[Target, ...]
    """Where copies go now. An entry that waits for a lease has no targets."""
    percentage: float
    methods: frozenset[bytes]
    rules: MirrorRules
    pool: str
    default_side: Side | None
    """The side of a tag that names none."""
    secret: bytes | None = field(repr=False)
    in_sandbox: bool = False


class Conditions(NamedTuple):
    """Everything that the decision needs and that changes from one request to the next."""

    unix_time: float
    monotonic_time: float
    random: float
    """A number from 0 up to 1, for sampling."""
    rate_state: float = 0
    """The `rate_state` of the last decision that had one."""
    copies_in_flight: int = 0
    masking_is_behind: bool = False
    memory_is_low: bool = False
    is_overloaded: bool = False
    paused_targets: frozenset[Target] = frozenset()
    """The targets whose circuit breaker allows no copy now."""
    visitor_is_sampled: bool | None = None
    """It takes the place of `random` where visits are mirrored, and is None elsewhere."""


@dataclass(kw_only=True, slots=True)
class Decision:
    strip_tag: bool = False
    """The request has a tag that must not reach the application."""
    warning: str | None = None
    """A message for the log."""
    rate_state: float | None = None
    """The rate cap's new state, if the request counted towards the cap."""


@dataclass(slots=True)
class Pass(Decision):
    """Pass the request on, and neither record nor copy it."""

    cause: str
    is_loss: bool = False
    """The request should have been mirrored, so its missing copy is counted and reported."""


@dataclass(slots=True)
class RecordOnly(Decision):
    """Record the request under the tag that it came with. It is never copied again."""

    tag: Tag


@dataclass(slots=True)
class Mirror(Decision):
    """Tag and record the request, and send a copy to one of these targets."""

    targets: tuple[Target, ...]
    is_chosen: Callable[[bytes], bool] | None = None
    """If a rule reads the body, this has the last word once that has arrived."""


def decide(head: RequestHead, policy: Policy | None, conditions: Conditions) -> Pass | RecordOnly | Mirror:
    """`policy` is None while mirroring is switched off."""
    if policy is None:
        return Pass("off")
    if has_tag(head.headers):
        if is_agent_path(head.path):  # No recorder stores an envelope.
            return Pass("filter", strip_tag=True)
        return _decide_tagged(head.headers, policy, conditions.unix_time)
    if not policy.is_entry:
        return Pass("untagged")
    if not policy.targets:
        return Pass("off")
    only_queries = head.method not in policy.methods
    if only_queries and not (b"GET" in policy.methods and may_post_queries(head, policy.rules)):
        return Pass("method")
    in_visit = conditions.visitor_is_sampled
    if in_visit is False or not (
        in_visit or is_sampled(head.headers, policy.percentage, policy.rules, conditions.random)
    ):
        return Pass("unsampled")

    def why_skipped(body: bytes | None) -> str | None:
        cause = copy_skip_reason(head, policy.rules, body, only_queries=only_queries)
        # In a visit or a sandbox, N has used a one-time credential before the copy is sent.
        return None if (in_visit or policy.in_sandbox) and cause == "one_time_credential" else cause

    is_provisional = awaits_body(head, policy.rules)
    if cause := why_skipped(None if is_provisional else b""):
        return Pass(cause, is_loss=cause != "filter")
    if copy_breaks_signature(head, policy.rules):
        return Pass("signed", is_loss=True)
    decision = _decide_within_limits(head, policy, conditions)
    if is_provisional and isinstance(decision, Mirror):
        decision.is_chosen = lambda body: why_skipped(body) is None
    return decision


def _decide_tagged(headers: RawHeaders, policy: Policy, now: float) -> Pass | RecordOnly:
    tag = _trusted_tag(headers, policy, now)
    if not policy.is_entry:
        return RecordOnly(tag) if tag else Pass("forged_tag", warning=_INVALID_TAG)
    claimed = read_tag(headers, None)
    warning = _COPY_CAME_BACK if claimed and claimed == copy_tag(claimed.id, "NEW", policy.pool) else None
    return RecordOnly(tag, warning=warning) if tag else Pass("forged_tag", strip_tag=True, warning=warning)


def _trusted_tag(headers: RawHeaders, policy: Policy, now: float) -> Tag | None:
    """Without a secret, a recorder trusts every well-formed tag, and an entry trusts none."""
    tag = read_tag(headers, policy.default_side)
    if tag is None or (policy.is_entry and not policy.secret):
        return None
    if policy.secret and not (is_signed(tag.id, policy.secret) and abs(now - made_at(tag.id)) <= _MAX_TAG_AGE_SECONDS):
        return None
    is_the_copy_itself = tag == copy_tag(tag.id, tag.side, policy.pool)
    return tag._replace(parent=None) if is_the_copy_itself else tag


def _decide_within_limits(head: RequestHead, policy: Policy, conditions: Conditions) -> Pass | Mirror:
    rules = policy.rules
    if any(int(length) > rules.capture_limit_mb * MEGABYTE for length in tokens(head.headers, b"content-length")):
        return Pass("too_large", is_loss=True)
    rate_state = None
    if rules.max_per_second is not None:
        rate_state = next_rate_state(conditions.rate_state, conditions.monotonic_time, rules.max_per_second)
        if rate_state is None:
            return Pass("rate_cap", is_loss=True)
    if conditions.is_overloaded:
        cause = "overloaded"
    elif conditions.copies_in_flight >= rules.max_in_flight:
        cause = "in_flight_cap"
    elif conditions.masking_is_behind:  # Sending no copy is better than storing half a pair.
        cause = "masking_behind"
    elif conditions.memory_is_low:
        cause = "memory_cap"
    elif targets := tuple(target for target in policy.targets if target not in conditions.paused_targets):
        return Mirror(targets, rate_state=rate_state)
    else:
        cause = "breaker_open"
    return Pass(cause, is_loss=True, rate_state=rate_state)
