import html
import re
import shlex
from collections import Counter
from pathlib import Path

import pytest
from msgspec import structs

from neo.delta import read_delta, write_delta
from neo.storage import open_store
from neo.storage.export import stored_records
from tests.replay.test_journey import har, shop  # noqa: F401

CAUSE = ("--delta", "out/delta.json", "--cause")


def cause():
    return read_delta("out/delta.json").causes[0].id


def stored(store):
    return list(stored_records(open_store(store), []))


@pytest.fixture
def broken(check, base, new):
    """Checks a build that is wrong for one URL, and returns the flags of both builds."""

    def check_broken(url, *flags):
        new.answer = lambda path, _: (200, {"stock": 0 if path == url else "plenty"})
        assert check(["/items/1", url, "/about"], "--repeats", "0", "--pool", "shop", *flags).exit_code == 1
        new.seen.clear()
        return "--base", base.url, "--new", new.url

    return check_broken


def test_the_report_s_command_shows_the_cause_until_it_is_fixed(broken, run, base, new):
    broken("/items/2")
    Path("neo.toml").write_text("[criteria]\nmin_pairs = 100")
    [written] = re.findall(r"neo (replay [^<]*)", Path("out/index.html").read_text())
    command = shlex.split(html.unescape(written).replace("N_URL", base.url).replace("NEXT_URL", new.url))
    result = run(*command)
    assert (result.exit_code, list(new.seen)) == (1, [("GET", "/items/2")])
    assert read_delta("out/delta.json").findings[0].fingerprint in result.output
    new.answer = base.answer
    assert run(*command).exit_code == 0


def test_a_cause_that_shows_now_and_then_is_not_fixed_by_one_clean_pair(check, run, base, new):
    new.answer = lambda _, times: (200, {"stock": "plenty" if times % 5 else 0})
    assert check(["/items/1"] * 5, "--repeats", "0").exit_code == 1
    command = ["replay", "out/store", *CAUSE, cause(), "--base", base.url, "--new", new.url]
    assert run(*command).exit_code == 1
    new.answer = base.answer
    new.seen.clear()
    assert (run(*command).exit_code, new.seen.total()) == (0, 21)


def test_one_id_is_sent_and_a_missing_one_is_no_pass(broken, run, new):
    builds = broken("/items/2")
    wanted = next(record.id for record in stored("out/store") if record.request.url.endswith("/about"))
    assert run("replay", "out/store", "--id", wanted, *builds, "--store", "again").exit_code == 0
    assert new.seen == {("GET", "/about"): 1}
    result = run("replay", "out/store", "--id", wanted, "--id", "01a2acb4-c1e8-752e-89a7-834df2a74de4", *builds)
    assert result.exit_code == 3
    assert "not in this store" in result.output


def test_a_replay_that_lacks_masked_values_does_not_pass(broken, run, base, new):
    secrets = ["-H", "Authorization: Bearer 9f8e7d6c5b4a3f2e", "-H", "X-Forwarded-For: 203.0.113.9"]
    command = ["replay", "out/store", *broken("/find?email=ada@shop.example", *secrets), *CAUSE, cause()]
    new.answer = base.answer
    result = run(*command)
    assert result.exit_code == 3
    assert "give authorization, email with --fill" in result.output
    assert run(*command, "--store", "again").exit_code == run("compare", "again", "--all").exit_code == 3

    Path("values").write_text("Authorization=1a2b3c4d5e6f7a8b\nemail=other@shop.example")
    assert (
        run(*command, "--fill-file", "values", "--fill", "email=a+b@shop.example", "--store", "filled").exit_code == 0
    )
    assert new.last.path == "/find?email=a%2Bb%40shop.example"
    assert new.last.headers["Authorization"] == "Bearer 1a2b3c4d5e6f7a8b"
    assert not re.search("1a2b3c4d5e6f7a8b|shop.example", repr(stored("filled")))


def test_a_visit_is_replayed_and_exported_with_its_earlier_steps(run, har):  # noqa: F811
    def against(price, *command):
        with shop("n", 40) as base, shop("next", 700, price=price) as new:
            return run(*command, "--base", base.url, "--new", new.url), new

    assert against(8, "check", har, "--visits", "-o", "out")[0].exit_code == 1
    last = max(stored("out/store"), key=lambda record: record.step == 4).id
    replay, password = ["replay", "out/store", "--id", last], ["--fill", "password=walrus-tusk-9"]

    result, new = against(5, *replay, *password)
    assert (result.exit_code, new.orders) == (3, {})
    assert "a method that --methods does not name" in result.output
    result, _ = against(5, *replay, "--methods", "GET,POST")
    assert result.exit_code == 3
    assert "password" in result.output

    assert run("export", "out/store", "--har", *CAUSE, cause(), "-o", "kept.har").exit_code == 0
    assert "walrus" not in Path("kept.har").read_text()
    for command in ([*replay, "--methods", "GET,POST"], ["check", "kept.har", "--visits", "--wait", "0"]):
        for price, code in ((8, 1), (5, 0)):
            result, new = against(price, *command, *password)
            assert (result.exit_code, new.refused, len(new.orders)) == (code, 0, 1), result.output


def test_an_export_keeps_its_visits_apart(run, har):  # noqa: F811
    def against_fresh_builds(*command):
        with shop("n", 40) as base, shop("next", 700) as new:
            return run(*command, "--visits", "--base", base.url, "--new", new.url)

    for _ in range(2):
        against_fresh_builds("replay", har, "--store", "store")
    assert run("export", "store", "--har", "-o", "kept.har").exit_code == 0
    against_fresh_builds("replay", "kept.har", "--store", "again", "--fill", "password=walrus-tusk-9")
    steps = Counter(record.visit for record in stored("again") if record.side == "NEW")
    assert list(steps.values()) == [4, 4]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["out/store", "--cause", "abc"], "give both"),
        (["out/store", *CAUSE, "abc"], 'no cause or finding "abc"'),
        (["urls.txt", "--id", "abc"], "choose from a store"),
        (["out/store", "--id", "abc"], "not in this store"),
        (["out/store", "--id", "abc", "--fill", "hunter2"], "give NAME=VALUE"),
        (["out/store"], "--store"),
    ],
)
def test_a_bad_choice_sends_nothing(broken, run, new, arguments, message):
    result = run("replay", *arguments, *broken("/items/2"))
    assert (result.exit_code, new.seen) == (2, {})
    assert message in result.output
    assert "hunter2" not in result.output


def test_blind_spots_of_several_pools_name_their_pools(run, base, new):
    Path("urls.txt").write_text("/about")
    for pool, spot in (("shop", "(1 route)"), ("search", "(1 route in the pool shop)")):
        run("replay", "urls.txt", "--base", base.url, "--new", new.url, "--store", "store", "--pool", pool)
        assert f"Too few pairs {spot}" in run("compare", "store", "--all").output


@pytest.mark.parametrize("change", [{"comparator": "write"}, {"comparator": "calls"}, {"pool": "stock"}])
def test_equal_replies_do_not_clear_a_cause_that_lies_in_calls(broken, run, base, new, change):
    builds = broken("/items/2")
    delta = read_delta("out/delta.json")
    [finding] = delta.findings
    write_delta(structs.replace(delta, findings=[structs.replace(finding, **change)]), Path("out/delta.json"))
    new.answer = base.answer
    result = run("replay", "out/store", *CAUSE, cause(), *builds)
    assert result.exit_code == 3
    assert "this replay compares only their replies" in " ".join(result.output.split())
    assert run("report", "out/delta.json", "-o", "again").exit_code == 0
    commands = re.findall(r"neo (?:replay|show) [^<]*", Path("again/index.html").read_text())
    assert commands == [f"neo show out/store {finding.examples[0].id} --messages"]


def test_only_the_chosen_cause_and_new_issues_decide_the_verdict(check, run, base, new):
    base.answer = lambda *_: (200, {"stock": "plenty", "footer": "Modified"})
    new.answer = lambda *_: (200, {"stock": 0, "footer": "Edited"})
    assert check(["/items/1"], "--repeats", "0").exit_code == 1
    [chosen] = [each for each in read_delta("out/delta.json").causes if "stock" in each.title]

    def replay(name, **reply):
        new.answer = lambda *_: (200, {"footer": "Edited", **reply})
        return run("replay", "out/store", *CAUSE, name, "--base", base.url, "--new", new.url)

    for name in (chosen.id, *chosen.fingerprints):
        assert replay(name, stock=0).exit_code == 1
        fixed = replay(name, stock="plenty")
        assert (fixed.exit_code, "is still there, and counts as accepted here: footer" in fixed.output) == (0, True)
    assert replay(chosen.id).exit_code == 1


@pytest.mark.parametrize("hiding", [(500, {}), (200, {}), (200, {"item": None})])
def test_another_cause_that_hides_the_chosen_one_is_no_pass(check, run, base, new, hiding):
    base.answer = lambda *_: (200, {"item": {"stock": "plenty"}})
    new.answer = lambda path, _: hiding if path == "/items/2" else (200, {"item": {"stock": 0}})
    assert check(["/items/1", "/items/2"], "--repeats", "0").exit_code == 1
    [chosen] = [each for each in read_delta("out/delta.json").causes if "stock" in each.title]
    new.answer = lambda *_: hiding
    assert run("replay", "out/store", *CAUSE, chosen.id, "--base", base.url, "--new", new.url).exit_code == 1


def test_two_causes_at_one_place_are_judged_apart(check, run, base, new):
    base.answer = lambda *_: (
        200,
        {"text": "The Assignee of this open task is on holiday", "a": "Assignee", "b": "holiday"},
    )
    new.answer = lambda *_: (200, {"text": "The Owner of this open task is on leave", "a": "Owner", "b": "leave"})
    assert check(["/items/1"], "--repeats", "0").exit_code == 1
    [chosen] = [each for each in read_delta("out/delta.json").causes if "Owner" in each.title]
    assert chosen.edits
    for role, code in (("Owner", 1), ("Assignee", 0)):
        reply = {"text": f"The {role} of this open task is on leave", "a": "Assignee", "b": "leave"}
        new.answer = lambda *_, reply=reply: (200, reply)
        assert run("replay", "out/store", *CAUSE, chosen.id, "--base", base.url, "--new", new.url).exit_code == code
