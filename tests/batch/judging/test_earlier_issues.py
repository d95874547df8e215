import re
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from neo.batch import WindowChoice
from neo.batch.judging.clean_pairs import Evidence, pairs_needed
from neo.batch.judging.earlier_issues import follow_earlier_issues
from neo.batch.judging.findings import mark_new
from neo.batch.pairing.accept_rules import AcceptRules
from neo.delta import Latency, Route, write_delta
from neo.reports.causes import fixed_causes, group_as_issues, issues_by_cause
from neo.reports.terminal import print_summary
from neo.rules.judging import Criteria
from tests.batch.stores import blind_spots_of, compared, issues, sides, upload
from tests.reports.deltas import ROUTE, a_delta, a_finding
from tests.support.records import START, a_response

BROKEN, CLEAN = ({"a": 1}, {"a": 2}), ({"a": 1}, {"a": 1})
FORMAT_1 = Path(__file__).parents[2] / "formats" / "format-1"


class Hours:
    """Each run is the next hour. It has some clean traffic on `/`, and the given (path, bodies, count) beside it."""

    def __init__(self, folder):
        self.store, self.file, self.at = folder / "store", folder / "delta.json", START

    def run(self, *traffic, rules="", hours=1, **fields):
        self.at += timedelta(hours=hours)
        requests = [(path, bodies) for path, bodies, count in [("/", CLEAN, 5), *traffic] for _ in range(count)]
        groups = (sides(n, *bodies, path=path, at=self.at, **fields) for n, (path, bodies) in enumerate(requests))
        upload(self.store, *groups)
        delta = compared(self.store, rules, WindowChoice(after=self.file), now=self.at + timedelta(minutes=30))
        write_delta(delta, self.file)
        return delta


@pytest.fixture
def hours(tmp_path):
    return Hours(tmp_path)


def waiting(delta):
    return [route for issue in delta.unconfirmed for route in issue.routes]


def test_a_fixed_cause_keeps_its_name_and_its_title(hours, capsys):
    clean = {"a": "x", "b": {"a": "x"}, "c": 1}
    broken = clean, {"b": {}, "c": 1}
    first = hours.run(("/cart", broken, 10))
    [before] = issues_by_cause(first)
    delta = hours.run(("/cart", (clean, clean), 10))
    [after] = fixed_causes(delta)
    assert (len(after.findings), after.cause) == (2, before.cause)
    assert [each.examples for each in delta.fixed] == [each.examples for each in first.findings]
    print_summary(delta)
    assert re.search(rf"Fixed +{before.cause.id}  ", capsys.readouterr().out)


def test_an_issue_without_traffic_stays_unconfirmed_until_pairs_clear_it(hours):
    [issue] = hours.run(("/cart", BROKEN, 10)).findings
    for _ in range(2):
        delta = hours.run()
        assert (delta.verdict, delta.findings, delta.fixed) == ("inconclusive", [], [])
        assert [(one.fingerprint, one.examples) for one in delta.unconfirmed] == [(issue.fingerprint, issue.examples)]
        assert "unconfirmed on GET /cart" in delta.reasons[0]
        assert "until 2026-01-12 11:37 UTC, since unconfirmed_days is 7" in delta.reasons[0]
    delta = hours.run(("/cart", CLEAN, 5))
    assert (delta.verdict, delta.unconfirmed, [one.path for one in delta.fixed]) == ("pass", [], ["$.a"])
    assert hours.run().fixed == []


@pytest.mark.parametrize(("issue_pairs", "pairs", "needed"), [(100, 100, 5), (1, 1, 7), (10, 100, 45), (1, 1000, 4608)])
def test_a_rare_issue_needs_more_clean_pairs(issue_pairs, pairs, needed):
    assert pairs_needed(issue_pairs, pairs) == needed


def test_clean_pairs_add_up_over_the_hours_and_start_again_when_the_issue_returns(hours):
    rare = ("/cart", BROKEN, 2), ("/cart", CLEAN, 18)
    hours.run(*rare)
    assert hours.run(("/cart", CLEAN, 30)).verdict == "inconclusive"
    again = hours.run(*rare)
    assert (issues(again)["$.a"].is_new, again.unconfirmed) == (False, [])
    assert [hours.run(("/cart", CLEAN, 30)).verdict for _ in range(2)] == ["inconclusive", "pass"]


@pytest.mark.parametrize(
    ("bodies", "fields"),
    [([a_response(status=404)] * 2, {}), ([a_response(status=304)] * 2, {}), (CLEAN[:1], {}), (CLEAN, {"build": "7"})],
)
def test_pairs_that_could_not_show_the_issue_do_not_clear_it(hours, bodies, fields):
    hours.run(("/cart", BROKEN, 10))
    assert waiting(hours.run(("/cart", bodies, 10), **fields)) == ["GET /cart"]


def test_a_route_is_not_forgotten_while_another_still_shows_the_issue(hours):
    hours.run(("/cart", BROKEN, 10), ("/pay", BROKEN, 2))
    assert waiting(hours.run(("/cart", BROKEN, 10))) == ["GET /pay"]
    assert waiting(hours.run()) == ["GET /cart", "GET /pay"]
    assert waiting(hours.run(("/cart", CLEAN, 50))) == ["GET /pay"]


@pytest.mark.parametrize(
    ("broken", "rare", "verdict"),
    [(BROKEN, 4, "pass"), (BROKEN, 5, "inconclusive"), (({"a": 1}, a_response(status=500)), 1, "inconclusive")],
)
def test_an_issue_that_is_gone_from_many_routes_does_not_wait_for_its_rarest(hours, broken, rare, verdict):
    busy = ["/cart", "/pay", "/home", "/help", "/search"]
    hours.run(*((path, broken, 5) for path in busy), ("/imprint", broken, rare))
    assert hours.run(*((path, CLEAN, 5) for path in busy)).verdict == verdict


def test_a_route_is_followed_when_inference_names_it_otherwise(hours):
    users = [
        f"/users/{name}" for name in ["ann", "bo", "cy", "di", "ed", "flo", "gus", "hal", "ida", "jo", "kit", "lu"]
    ]
    first = hours.run(*((path, BROKEN, 1) for path in users), ("/users/me", CLEAN, 20))
    assert first.findings[0].routes == ["GET /users/{slug}"]
    assert hours.run(("/users/me", CLEAN, 20)).verdict == "inconclusive"
    assert hours.run(("/users/ann", CLEAN, 5)).verdict == "pass"


def test_accepting_an_unconfirmed_issue_ends_it_without_calling_it_fixed(hours):
    [issue] = hours.run(("/cart", BROKEN, 10), ("/pay", BROKEN, 10)).findings
    rule = f'[[accept]]\nfingerprint = "{issue.fingerprint}"\nreason = "Intended"\n'
    assert waiting(hours.run(rules=rule + 'route = "/pay"')) == ["GET /cart"]
    delta = hours.run(rules=rule)
    assert (delta.verdict, delta.unconfirmed, delta.fixed) == ("pass", [], [])


def test_an_accepted_edit_is_no_longer_unconfirmed(hours):
    [issue] = hours.run(("/cart", BROKEN, 5), ("/cart", ({"a": 7}, {"a": 0}), 5)).findings
    rule = f"""[[accept]]\nfingerprint = "{issue.fingerprint}"\nreason = "Intended"\nedits = ['at "a": 1 became 2']"""
    delta = hours.run(rules=rule)
    assert delta.verdict == "inconclusive"
    assert [edit.text for one in delta.unconfirmed for edit in one.edits] == ['at "a": 7 became 0']


def test_an_unconfirmed_cause_stays_one_cause(hours):
    [cause] = hours.run(("/cart", ({"owner": "Oak"}, {"team": "Oak"}), 5)).causes
    [issue] = group_as_issues(hours.run().unconfirmed)
    assert (issue.cause.id, issue.cause.title) == (cause.id, "owner was renamed to team")


def test_a_fixed_element_keeps_its_title(hours):
    pages = [a_response(f"<main><h1>Oak</h1>{rest}</main>", content_type="text/html") for rest in ("<p>Sale</p>", "")]
    [cause] = hours.run(("/cart", pages, 5)).causes
    [fixed] = fixed_causes(hours.run(("/cart", pages[:1] * 2, 10)))
    assert fixed.cause.title == cause.title == 'Paragraph "Sale" is gone'


def test_a_rule_that_accepts_an_unconfirmed_issue_is_used(hours):
    [issue] = hours.run(("/cart", BROKEN, 10)).findings
    rule = f'[[accept]]\nfingerprint = "{issue.fingerprint}"\n'
    delta = hours.run(rules=f'{rule}reason = "Intended"\n{rule}reason = "Elsewhere"\nroute = "/pay"')
    assert [idle.reason for idle in delta.idle_rules] == ["Elsewhere"]


def test_a_chain_that_starts_anew_says_so_and_may_pass(hours):
    runs = [hours.run() for _ in range(2)]
    assert [(delta.verdict, len(blind_spots_of(delta, "no_history"))) for delta in runs] == [("pass", 1), ("pass", 0)]


def test_an_unconfirmed_issue_expires_and_the_delta_says_so(hours):
    [issue] = hours.run(("/cart", BROKEN, 10)).findings
    assert hours.run(hours=47, rules="criteria.unconfirmed_days = 2").verdict == "inconclusive"
    delta = hours.run(rules="criteria.unconfirmed_days = 2")
    assert (delta.verdict, delta.unconfirmed, delta.fixed) == ("pass", [], [])
    assert blind_spots_of(delta, "limit")[0].where == [f"{issue.fingerprint} $.a"]


def amounts(*sides):
    return tuple({"amount": amount} for amount in sides)


@pytest.mark.parametrize("wrong", [99, "£99"])
def test_an_issue_that_still_shows_as_noise_is_not_fixed(hours, wrong):
    right, other = (10, 11) if wrong == 99 else ("£10", "£11")
    hours.run(("/pay", amounts(right, wrong, right), 40))
    for _ in range(4):
        delta = hours.run(("/pay", amounts(right, wrong, right), 1), ("/pay", amounts(right, wrong, other), 2))
        assert (delta.verdict != "pass", delta.fixed) == (True, [])


@pytest.mark.parametrize("noise", [[amounts(10, 11, 12)], [amounts(10, 11, 10), amounts(10, 10, 11)]])
def test_an_issue_that_the_control_shows_to_be_plain_noise_clears(hours, noise):
    hours.run(("/pay", amounts(10, 11), 10))
    delta = hours.run(*(("/pay", bodies, 5) for bodies in noise))
    assert (delta.verdict, len(delta.fixed)) == ("pass", 1)


def test_an_undecided_finding_waits_for_pairs_and_is_never_called_fixed(hours):
    undecided = ("/pay", amounts(10, 12, 10), 5), ("/pay", amounts(10, 12, 11), 1)
    for _ in range(2):
        delta = hours.run(*undecided)
        assert (delta.findings[0].status, delta.unconfirmed) == ("undecided", [])
    delta = hours.run()
    assert (delta.verdict, waiting(delta)) == ("inconclusive", ["GET /pay"])
    delta = hours.run(("/pay", amounts(10, 10, 10), 10))
    assert (delta.verdict, delta.fixed) == ("pass", [])


@pytest.mark.parametrize("others", [0, 30])
def test_only_requests_with_the_query_of_an_issue_clear_it(hours, others):
    hours.run(("/search?sort=price", BROKEN, 30), ("/search", CLEAN, others))
    delta = hours.run(("/search", CLEAN, 10), ("/search?sort=name", CLEAN, 10))
    assert 'unconfirmed on GET /search where query key sort is "price"' in delta.reasons[0]
    assert hours.run(("/search?sort=price", CLEAN, 7)).verdict == "pass"


def test_only_requests_with_the_trait_of_an_issue_clear_it(hours):
    hours.run(("/search", BROKEN, 30), ("/search?page=2", CLEAN, 30))
    assert "where query key page is absent" in hours.run(("/search?page=2", CLEAN, 30)).reasons[0]
    assert hours.run(("/search", CLEAN, 7)).verdict == "pass"


def test_an_issue_does_not_wait_for_a_value_that_may_never_return(hours):
    hours.run(("/news?day=2026-01-05", BROKEN, 10))
    assert hours.run(("/news?day=2026-01-06", CLEAN, 5)).verdict == "pass"


def test_the_values_of_an_issue_are_not_carried_past_a_change_of_the_mask_rules(hours):
    hours.run(("/cart?buyer=Zelda", ({"buyer": "Zelda"}, {"buyer": "Quux"}), 10))
    assert "Zelda" in hours.file.read_text()
    assert waiting(hours.run(rules='mask.keys = ["buyer"]')) == ["GET /cart"]
    assert not re.search("Zelda|Quux", hours.file.read_text())


def test_an_issue_of_a_released_delta_is_followed(tmp_path):
    choice = WindowChoice(after=Path(shutil.copy(FORMAT_1 / "delta.json", tmp_path)))
    delta = compared(FORMAT_1 / "store", choice=choice, now=datetime(2026, 1, 5, 12, tzinfo=UTC))
    assert [one.path for one in delta.unconfirmed] == ["$.stock"]


def followed(earlier, now, criteria=None, **route_fields):
    previous, routes = a_delta(earlier), [Route(pool="shop", route=ROUTE, pairs=100, **route_fields)]
    until = previous.window.until + timedelta(hours=1)
    rules = AcceptRules([], until.date())
    result = follow_earlier_issues(previous, now, routes, Evidence(), until, rules, criteria or Criteria(), "")
    return len(result.unconfirmed), len(result.fixed)


@pytest.mark.parametrize(("status", "expected"), [("issue", (0, 0)), ("noise", (0, 1)), ("undecided", (1, 0))])
def test_an_issue_that_is_now_undecided_is_not_fixed(status, expected):
    assert followed(a_finding(), [a_finding(status=status)]) == expected


def test_an_issue_whose_fingerprint_became_an_alias_is_still_there():
    earlier = a_finding()
    now = replace(a_finding(1), aliases=[earlier.fingerprint])
    assert followed(earlier, [now]) == (0, 0)
    assert mark_new([now], a_delta(earlier))[0].is_new is False


@pytest.mark.parametrize(("ratio", "expected"), [(1.1, (0, 1)), (2, (1, 0))])
def test_slow_pairs_do_not_clear_a_slowdown(ratio, expected):
    latency = Latency(pairs=5, base_p50_ms=9, new_p50_ms=9 * ratio, base_p95_ms=9, new_p95_ms=9 * ratio, ratio=ratio)
    assert followed(a_finding(comparator="latency"), [], Criteria(max_slowdown_percent=30), latency=latency) == expected
