from itertools import count
from pathlib import Path

import pytest

from neo.delta import read_delta

ITEMS = [f"/items/{number}" for number in range(10)]


def scarce_when(condition):
    return lambda path, times: (200, {"stock": "scarce" if path == "/items/3" and condition(times) else "plenty"})


def noisy(build):
    """Only the control's requests count, because they race with N's."""
    asked = count(1)
    return scarce_when(lambda _: "CONTROL" in str(build.last.headers.values()).upper() and next(asked) % 4 == 0)


def sent(build):
    return {path: times for (_, path), times in build.seen.items() if times > 1}


@pytest.mark.parametrize("has_control", [True, False])
def test_a_rare_difference_that_n_shows_too_is_noise(check, base, new, has_control):
    base.answer, new.answer = noisy(base), scarce_when(lambda times: times == 1)
    flags = ["--control", base.url] * has_control
    assert check(ITEMS, *flags).exit_code == 0
    assert sent(new) == {"/items/3": 9}
    assert "These counts include 8 repeats" in Path("out/summary.md").read_text()

    base.seen.clear()
    new.seen.clear()
    assert (check(ITEMS, *flags, "--repeats", "0").exit_code, sent(new)) == (1, {})


@pytest.mark.parametrize(
    ("condition", "sends", "outcome"),
    [
        (lambda times: True, 9, "It showed in 8 more pairs in 8 repeats"),
        (lambda times: times % 4 == 1, 33, "It showed in 8 more pairs in 32 repeats"),
        (lambda times: times == 1, 41, "Neither build showed it again in 40 repeats"),
    ],
)
def test_a_rare_difference_of_n_plus_1_alone_stays_an_issue(check, new, condition, sends, outcome):
    new.answer = scarce_when(condition)
    assert (check(ITEMS, "--repeats", "40").exit_code, sent(new)) == (1, {"/items/3": sends})
    delta = read_delta("out/delta.json")
    assert (delta.totals.pairs, delta.findings[0].pairs) == (10, 1)
    assert outcome in delta.findings[0].reason


def test_a_write_is_never_repeated(check, base, new):
    writes = ["POST /orders", "/orders/1?_method=DELETE", "/graphql?query=mutation%7Bpay%7D"]
    new.answer = lambda *_: (200, {"stock": "scarce"})
    assert check([*writes, "/items/3"], "--methods", "GET,POST").exit_code == 1
    assert set(sent(base)) == set(sent(new)) == {"/items/3"}


def test_a_visit_repeats_only_the_reads_after_its_last_write(check, new):
    new.answer = lambda *_: (200, {"stock": "scarce"})
    assert check(["/basket", "POST /orders", "/items/3"], "--visits").exit_code == 1
    assert set(sent(new)) == {"/items/3"}


def test_repeats_do_not_make_up_for_too_few_pairs(check, base, new):
    Path("neo.toml").write_text("[criteria]\nmin_pairs = 15")
    base.answer, new.answer = noisy(base), scarce_when(lambda times: times == 1)
    assert check(ITEMS).exit_code == 3
    assert read_delta("out/delta.json").reasons == ["The pool default has 10 compared pairs, and min_pairs is 15."]
