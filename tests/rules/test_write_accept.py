from datetime import UTC, date, datetime, timedelta

import pytest
import tomlkit

from neo.batch import WindowChoice, compare_store
from neo.causes.accept import accept_findings
from neo.delta import write_delta
from neo.errors import NeoError
from neo.masking import Masker
from neo.reports import write_report
from neo.rules import Rules, load_rules
from neo.rules.write_accept import parse_expiry
from neo.secret import MaskKey
from neo.storage import open_store, write_records
from tests.reports.deltas import ROUTE, a_delta, a_finding
from tests.support.processes import neo
from tests.support.records import a_record, a_response, an_id

FIRST, SECOND = a_finding(0), a_finding(1, routes=["GET /a", 'GET /"b"\\\x1b'])
DELTA = a_delta(FIRST, SECOND)
LATER = date(2099, 3, 1)
RULES = '# Our rules, café\n[criteria]\nmin_pairs = 100  # agreed with ops\n\n[[accept]]\npath = "$.a"\nreason = "x"'


@pytest.fixture
def rules(tmp_path):
    return tmp_path / "neo.toml"


def test_by_default_the_rule_is_for_the_findings_routes_and_30_days(tmp_path, rules):
    write_delta(DELTA, tmp_path / "delta.json")
    before = datetime.now(UTC).date()
    done = neo("accept", "delta.json", FIRST.fingerprint, "--reason", "Cents now", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    (rule,) = load_rules(rules).accept
    assert (rule.fingerprint, rule.routes, rule.reason) == (FIRST.fingerprint, (ROUTE,), "Cents now")
    assert rule.expires - timedelta(days=30) in (before, datetime.now(UTC).date())


@pytest.mark.parametrize(
    ("fields", "warning"), [({"edits": []}, "accepts any value"), ({"routes": ["(other)"]}, "every route")]
)
def test_a_rule_that_covers_more_than_its_examples_says_so(tmp_path, fields, warning):
    finding = a_finding(0, **fields)
    write_delta(a_delta(finding), tmp_path / "delta.json")
    assert warning in neo("accept", "delta.json", finding.fingerprint, "--reason", "Fine", cwd=tmp_path).stderr
    assert warning in write_report(a_delta(finding), tmp_path / "report").read_text()


def test_flags_choose_the_file_the_routes_and_the_expiry(tmp_path):
    write_delta(DELTA, tmp_path / "delta.json")
    flags = ["--reason", "Fine", "--all-routes", "--expires", "never", "--config", "other.toml"]
    neo("accept", "delta.json", FIRST.fingerprint.upper(), SECOND.fingerprint, *flags, cwd=tmp_path)
    assert [(rule.routes, rule.expires) for rule in load_rules(tmp_path / "other.toml").accept] == [((), None)] * 2


@pytest.mark.parametrize("saved", [RULES.encode(), RULES.replace("\n", "\r\n").encode("utf-8-sig")])
def test_what_the_file_held_stays_byte_for_byte(rules, saved):
    rules.write_bytes(saved)
    accept_findings(DELTA, [SECOND.fingerprint], 'Said "yes"\n[criteria]', rules, LATER)
    assert rules.read_bytes().startswith(saved)
    added = load_rules(rules).accept[1]
    assert (list(added.routes), added.reason) == (SECOND.routes, 'Said "yes"\n[criteria]')


@pytest.mark.parametrize(
    "text",
    [
        'accept = [{ path = "$.a", reason = "x" }]  # kept\n[criteria]\n',
        '[accept]  # kept\npath = "$.a"\nreason = "x"\n',
        '[[Accept]]  # kept\npath = "$.a"\nreason = "x"\n[criteria]\n',
    ],
)
def test_other_spellings_of_the_list_gain_a_rule_too(rules, text):
    rules.write_text(text)
    for reason in ("First", "Second"):
        accept_findings(DELTA, [FIRST.fingerprint], reason, rules, LATER)
    assert [rule.reason for rule in load_rules(rules).accept] == ["x", "Second"]
    assert "# kept" in rules.read_text()


def test_accepting_again_renews_the_rule(rules):
    accept_findings(DELTA, [FIRST.fingerprint], "First", rules, date(2020, 1, 1))
    rules.write_text(rules.read_text() + "\n# About masking\n[mask]\n")
    accept_findings(DELTA, [FIRST.fingerprint], "Second", rules, LATER)
    assert [(rule.reason, rule.expires) for rule in load_rules(rules).accept] == [("Second", LATER)]
    assert rules.read_text().endswith("\n# About masking\n[mask]\n")


@pytest.mark.parametrize(
    ("text", "fingerprint", "reason", "message"),
    [
        (RULES, "5c1f09be77a", "Fine", "did you mean 5c1f09be77a"),
        (RULES, SECOND.fingerprint, " ", "the reason is empty"),
        ("[criteria", SECOND.fingerprint, "Fine", "is not valid TOML"),
    ],
)
def test_after_a_mistake_the_file_is_as_it_was(rules, text, fingerprint, reason, message):
    rules.write_text(text)
    with pytest.raises(NeoError, match=message):
        accept_findings(DELTA, [FIRST.fingerprint, fingerprint], reason, rules, LATER)
    assert rules.read_text() == text


def test_the_file_is_not_parsed_again_for_each_rule(rules, monkeypatch):
    parsed, parse = [], tomlkit.parse
    monkeypatch.setattr(tomlkit, "parse", lambda text: parsed.append(len(text)) or parse(text))
    delta = a_delta(*map(a_finding, range(60)))
    names = [finding.fingerprint for finding in delta.findings]
    accept_findings(delta, names[:30], "First", rules, LATER)
    accept_findings(delta, names, "Second", rules, LATER)
    assert [(rule.fingerprint, rule.reason) for rule in load_rules(rules).accept] == [
        (name, "Second") for name in names
    ]
    assert sum(parsed) < 3 * rules.stat().st_size


def test_an_expiry_is_a_date_or_a_duration_and_never_past():
    assert parse_expiry("2099-03-01") == LATER
    assert parse_expiry("14") == parse_expiry("2 Weeks")
    with pytest.raises(ValueError, match="past"):
        parse_expiry("2020-01-01")


def test_accepting_every_issue_turns_the_next_comparison_into_a_pass(tmp_path, rules):
    paths = ["/items/1", "/items/2", "/a*b/[x]", "/caf%C3%A9/{id}", '/say/"hi"', "/"]
    records = [
        a_record(side, an_id(number), path, a_response({"price": price}, headers=headers))
        for number, path in enumerate(paths)
        for side, price, headers in (("BASE", 5, []), ("NEW", "5", [("Vary", "Cookie")]))
    ]
    store = str(tmp_path / "store")
    write_records(open_store(store), map(Masker(Rules().mask, MaskKey.from_secret(None)).mask, records))
    before = compare_store(store, WindowChoice(), Rules(), workers=0).delta
    accept_findings(before, [finding.fingerprint for finding in before.findings], "Intended", rules, LATER)
    after = compare_store(store, WindowChoice(), load_rules(rules), workers=0).delta
    assert (before.verdict, after.verdict, after.totals.accepted) == ("issues", "pass", len(paths))


def test_all_accepts_every_issue_and_no_noise(tmp_path, rules):
    write_delta(a_delta(FIRST, SECOND, a_finding(2, status="noise")), tmp_path / "delta.json")
    assert neo("accept", "delta.json", "--reason", "Read them", cwd=tmp_path).returncode == 2
    assert neo("accept", "delta.json", "--all", "--reason", "Read them", cwd=tmp_path).returncode == 0
    assert {rule.fingerprint for rule in load_rules(rules).accept} == {FIRST.fingerprint, SECOND.fingerprint}


def test_a_wider_rule_takes_the_place_of_the_narrower_and_never_the_reverse(rules):
    accept_findings(DELTA, [FIRST.fingerprint], "Here", rules, LATER)
    accept_findings(DELTA, [FIRST.fingerprint], "Everywhere", rules, LATER, all_routes=True)
    assert [(rule.routes, rule.reason) for rule in load_rules(rules).accept] == [((), "Everywhere")]
    accept_findings(DELTA, [FIRST.fingerprint], "Here again", rules, LATER)
    assert [rule.routes for rule in load_rules(rules).accept] == [(), (ROUTE,)]


@pytest.mark.parametrize(
    ("routes", "all_routes", "is_suggested"), [(3, False, True), (2, False, False), (3, True, False)]
)
def test_accepting_a_change_of_many_routes_suggests_all_routes(rules, routes, all_routes, is_suggested):
    finding = a_finding(routes=[f"GET /{name}" for name in "abc"[:routes]])
    _, notes = accept_findings(a_delta(finding), [finding.fingerprint], "Footer", rules, LATER, all_routes=all_routes)
    assert any("--all-routes" in note for note in notes) == is_suggested
