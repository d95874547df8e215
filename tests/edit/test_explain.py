import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.difference import Difference, Piece
from neo.edit import parse_edit
from neo.edit.explain import explain
from tests.comparators.pairs import compared, token


def broadest(base, new, content_type=None):
    (difference,) = compared(base, new, content_type).differences
    return [str(edit) for edit in explain(difference).levels[0]]


def of_piece(base, new, **fields):
    return explain(Difference(comparator="html", kind="changed", path="p"), Piece(base=base, new=new, **fields))


# Users commit these sentences, so none of them may ever change.
@pytest.mark.parametrize(
    ("base", "new", "sentence"),
    [
        ("Assignee", "Owner", '"Assignee" became "Owner"'),
        (9.5, 950, "the number was multiplied by 100"),
        (19.99, 23.99, "the number was multiplied by 1.2"),
        ("1.234,50 €", "2.469,00 €", "the number was multiplied by 2"),
        (5, -5, "the number was multiplied by -1"),
        (3.14159, 3.14, "the number was rounded to the nearest 0.01"),
        (9.99, 9, "the number was rounded down to 1"),
        ("£9.50", "£0.00", '"£9.50" became "£0.00"'),
        ("27.00 h", "27.0 h", "the number now has a precision of 0.1"),
        ("1234.5", "1,234.50", "the number is written another way"),
        ("£9.50", "9,50 EUR", '"£#" became "# EUR", with the same numbers, from a decimal point to a decimal comma'),
        ("2020-12-13", "13 Dec 2020", 'the date format "YYYY-MM-DD" became "DD Mon YYYY"'),
        ("2020-12-13", "12/13/2020", 'the date format "YYYY-MM-DD" became "MM/DD/YYYY"'),
        ("2020-12-13", "14 Dec 2020", '"2020-12-13" became "14 Dec 2020"'),
        (1607853600, "2020-12-13T10:00:00Z", 'the date format "Unix seconds" became "YYYY-MM-DDThh:mm:ssZ"'),
        (
            "on 2020-12-13T15:00:00+01:00.",
            "on December 13th, 2020 at 2:00 PM UTC.",
            'the date format "YYYY-MM-DDThh:mm:ss+offset" became "Month DD, YYYY at hh:mm am UTC"',
        ),
        ("open", "OPEN", "the text became upper case"),
        (9.5, "9.50", "the type changed and the value stayed"),
        (1, True, "the type changed and the value stayed"),
        (9.5, "9.60", '9.5 became "9.60"'),
        (5, {"value": 5, "unit": "kg"}, 'the value moved into {"unit": "kg", "value": "…"}'),
        ([4, "mug"], {"id": 4, "name": "mug"}, 'the value moved into {"id": "…", "name": "…"}'),
        (["a"], "a", 'the value moved out of ["…"]'),
        ("a", None, "any value became null"),
        (None, "a", "null became any value"),
        (token(), "nobody", '"{email}" became "{email}"'),
    ],
)
def test_the_sentence_for_a_changed_value(base, new, sentence):
    (difference,) = compared({"v": base}, {"v": new}).differences
    assert f'at "v": {sentence}' in [str(edit) for level in explain(difference).levels for edit in level]


def test_nothing_explains_a_number_that_became_zero():
    assert broadest({"v": 9.5}, {"v": 0}) == ['at "v": 9.5 became 0']


@pytest.mark.parametrize(
    ("base", "new", "sentence"),
    [
        ({"a": 1}, {"a": 1, "b": 2}, 'at "b": it was added, with any value'),
        ({"a": 1}, {"a": 1, "b": "undefined"}, 'at "b": "undefined" was added'),
        ({"a": [1, 2]}, {"a": [1]}, 'at "a": 2 was removed'),
        ({"a": 1}, {"data": {"a": 1}}, 'at "data": "data" was wrapped around it'),
        ("<ul><li>a</li><li>b</li></ul>", "<ul><li>a</li></ul>", '"<li>b</li>" was removed'),
        ("<h1>a</h1>", '<h1>a</h1><a href="/7">New</a>', '"<a href=…>…</a>" was added, with any text'),
        ("<p><b>a</b></p>", "<nav hidden><p><b>a</b></p></nav>", '"<nav hidden=\\"\\">" was wrapped around it'),
    ],
)
def test_the_sentence_for_what_came_or_went(base, new, sentence):
    assert broadest(base, new, "text/html" if isinstance(base, str) else None) == [sentence]


def test_a_key_of_a_map_is_part_of_the_label_unless_it_is_an_id():
    for key, label in (("GB", "GB rate"), ("8841", "rate")):
        base = {name: {"rate": 1} for name in (key, "DE", "FR", "IT", "ES")}
        assert broadest(base, base | {key: {"rate": 0}}) == [f'at "{label}": 1 became 0']


def test_a_number_in_a_text_is_bound_to_the_word_beside_it():
    accepted = {parse_edit('beside "Items:": "3" became "2"')}
    assert of_piece("3", "2", before="Items: ").is_one_of(accepted)
    assert not of_piece("3", "2", before="Total: ").is_one_of(accepted)


def test_a_factor_fits_a_rounded_product_and_no_other():
    accepted = {parse_edit("the number was multiplied by 1.175")}
    assert of_piece("£0.99", "£1.16").is_one_of(accepted)
    assert not of_piece("£0.99", "£1.17").is_one_of(accepted)
    assert not of_piece("£0.99", "€1.16").is_one_of(accepted)


def test_the_end_of_a_long_value_counts():
    first, second = (broadest({"a": []}, {"a": ["x " * 5000 + end]}) for end in "yz")
    assert first != second


@pytest.mark.parametrize(
    "text", ["", "anything", "at Total: 1 became 2", "the number was multiplied by x", 'at "\\q": 1 became 2']
)
def test_other_text_is_no_edit(text):
    with pytest.raises(ValueError, match="is not an edit"):
        parse_edit(text)


TEXTS = st.text(max_size=8) | st.lists(st.sampled_from([*'0129.,-/: "£', "2020-02-30", "May", " became "])).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


@given(TEXTS, VALUES, VALUES)
def test_each_edit_of_a_change_accepts_it_after_being_written_and_read(key, base, new):
    for difference in compared({key: base}, {key: new}).differences:
        for piece in difference.pieces or [None]:
            explanation = explain(difference, piece)
            for edit in (edit for level in explanation.levels for edit in level):
                assert explanation.is_one_of({parse_edit(str(edit))})
