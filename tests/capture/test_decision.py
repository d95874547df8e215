import pytest

from neo.capture.decision import Conditions, Mirror, Pass, RecordOnly, decide
from neo.http.tag import Tag, copy_tag, with_tag
from neo.mirror_id import new_id
from tests.capture.fakes import NEW, OTHER_NEW, SECRET, a_head, a_recorder, an_entry

NOW = 1_800_000_000
IDLE = Conditions(unix_time=NOW, monotonic_time=100, random=0.5)
SIGNED, UNSIGNED, STALE = (
    new_id(at, secret, bytes(10)) for at, secret in [(NOW, SECRET), (NOW, None), (NOW - 601, SECRET)]
)


def tagged(tag):
    head = a_head()
    return head._replace(headers=with_tag(head.headers, tag))


@pytest.mark.parametrize(
    ("head", "policy", "expected"),
    [
        (a_head(), an_entry(), Mirror((NEW,))),
        (a_head(), None, Pass("off")),
        (a_head(), an_entry(targets=()), Pass("off")),
        (a_head(), a_recorder(), Pass("untagged")),
        (a_head(method="PUT"), an_entry(), Pass("method")),
        (a_head(), an_entry(percentage=50), Pass("unsampled")),
        (a_head(), an_entry(percentage=50.1), Mirror((NEW,))),
        (a_head("/admin"), an_entry('exclude = [{ path = "/admin" }]'), Pass("filter")),
        (a_head("/logout"), an_entry(), Pass("one_time_credential", is_loss=True)),
        (a_head(Content_Length="5000000"), an_entry(), Pass("too_large", is_loss=True)),
    ],
)
def test_an_untagged_request_is_mirrored_or_passed_on_with_its_cause(head, policy, expected):
    assert decide(head, policy, IDLE) == expected


@pytest.mark.parametrize(
    ("load", "cause"),
    [
        ({"copies_in_flight": 256}, "in_flight_cap"),
        ({"masking_is_behind": True}, "masking_behind"),
        ({"memory_is_low": True}, "memory_cap"),
        ({"paused_targets": frozenset({NEW})}, "breaker_open"),
    ],
)
def test_a_busy_proxy_sends_no_copy_and_counts_the_loss(load, cause):
    assert decide(a_head(), an_entry(), IDLE._replace(**load)) == Pass(cause, is_loss=True)


def test_a_paused_target_leaves_the_others():
    conditions = IDLE._replace(paused_targets=frozenset({NEW}))
    assert decide(a_head(), an_entry(targets=(NEW, OTHER_NEW)), conditions) == Mirror((OTHER_NEW,))


def test_the_rate_cap_changes_only_through_the_state_that_the_decision_returns():
    policy = an_entry("max_per_second = 1")
    first = decide(a_head(), policy, IDLE)
    assert first == decide(a_head(), policy, IDLE) == Mirror((NEW,), rate_state=101)
    assert decide(a_head(), policy, IDLE._replace(rate_state=101)) == Pass("rate_cap", is_loss=True)


@pytest.mark.parametrize(
    ("policy", "mirror_id", "is_trusted"),
    [
        (a_recorder(), SIGNED, True),
        (a_recorder(), UNSIGNED, False),
        (a_recorder(), STALE, False),
        (a_recorder(secret=None), UNSIGNED, True),
        (an_entry(), SIGNED, True),
        (an_entry(), UNSIGNED, False),
        (an_entry(secret=None), UNSIGNED, False),
    ],
)
def test_a_tagged_request_is_recorded_if_its_tag_is_trusted_and_is_never_mirrored(policy, mirror_id, is_trusted):
    tag = Tag(mirror_id, "NEW", "caller")
    decision = decide(tagged(tag), policy, IDLE)
    if is_trusted:
        assert decision == RecordOnly(tag)
    else:
        assert (decision.cause, decision.strip_tag) == ("forged_tag", policy.is_entry)
        assert bool(decision.warning) != policy.is_entry, "a stranger's tag must not fill an entry's log"


def test_a_copy_has_no_parent_and_an_entry_that_gets_one_warns():
    head = tagged(copy_tag(SIGNED, "NEW", "shop"))
    assert decide(head, a_recorder(), IDLE) == RecordOnly(Tag(SIGNED, "NEW"))
    assert "a copy came to this entry" in decide(head, an_entry(), IDLE).warning
