import pytest

from neo.comparators.core import collector
from tests.comparators.pairs import compared, token


def pieces(base, new, rules=""):
    [difference] = compared({"text": base}, {"text": new}, rules=rules).differences
    return difference.pieces


@pytest.mark.parametrize(
    ("base", "new", "expected"),
    [
        ("12 views, £5.00", "13 views, £6.00", ["[12|13] views", "views, £[5.00|6.00]"]),
        ("12 / 1,000.5", "13 / 2,000.5", ["[12|13] / #", "# / [1,000.5|2,000.5]"]),
        ("Assignee: 12", "Owner: 13", ["[Assignee|Owner]: #", "Assignee: [12|13]"]),
        ("It is in stock now", "It is sold out now", ["is [in stock|sold out] now"]),
        ("Buy now", "Buy it now", ["Buy [|it] now"]),
        ("Owed: 5", "Owed: -5", ["Owed: [5|-5]"]),
        ("Due 2020-01-05 at noon", "Due 05/01/2020 at noon", ["Due [2020-01-05|05/01/2020] at"]),
        ("a b", "a  b", ["a [ |  ] b"]),
        ("Look at the blue mug", "Kettles are the best", ["[Look at the blue mug|Kettles are the best]"]),
    ],
)
def test_a_text_is_split_into_the_words_that_changed(base, new, expected):
    assert [f"{one.before}[{one.base}|{one.new}]{one.after}" for one in pieces(base, new)] == expected


def test_a_rule_excuses_only_its_own_piece():
    found = pieces("£5. Rendered in 12 ms", "£6. Rendered in 30 ms")
    assert [(one.base, bool(one.noise)) for one in found] == [("5", False), ("12", True)]


def test_a_text_is_noise_if_different_rules_excuse_all_of_its_pieces():
    rules = 'compare.tolerances = [{ path = "$.text", absolute = 1 }]'
    [difference] = compared({"text": "5 left, took 12 ms"}, {"text": "6 left, took 90 ms"}, rules=rules).differences
    assert difference.noise


def test_a_piece_past_the_shown_part_of_a_long_text_is_kept():
    filler = " word" * 2000
    assert [one.new for one in pieces(f"1 view{filler} £5", f"2 view{filler} £6")] == ["2", "6"]


def test_a_piece_hides_what_the_other_side_masked():
    assert "Zelda" not in repr(pieces(f"Dear {token('name')}, 5 left", "Dear Zelda, 6 left"))


@pytest.mark.parametrize(("base", "new"), [("1 2 3 4", "5 6 7 8"), ([1, 2, 3, 4], [5, 6, 7, 8])])
@pytest.mark.parametrize(("limit", "blind_spots"), [(4, []), (3, ["limit"])])
def test_changes_past_the_limit_are_a_blind_spot(monkeypatch, base, new, limit, blind_spots):
    monkeypatch.setattr(collector, "MAX_CHANGES", limit)
    assert [spot.kind for spot in compared({"a": base}, {"a": new}).blind_spots] == blind_spots


def test_a_text_that_is_too_long_to_split_is_a_blind_spot(monkeypatch):
    monkeypatch.setattr(collector, "MAX_SPLIT_CHARS", 5)
    assert [spot.kind for spot in compared({"a": "1 view, £5"}, {"a": "2 view, £6"}).blind_spots] == ["limit"]
