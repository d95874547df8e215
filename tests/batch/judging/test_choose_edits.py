from hypothesis import given
from hypothesis import strategies as st

from neo.batch.judging.choose_edits import choose_edits
from neo.batch.summary.edit_counts import MAX_EDITS, EditCounts
from neo.difference import Difference
from neo.edit.explain import explain
from neo.place import Place


def counted(changes):
    counts = EditCounts()
    for base, new, *label in changes:
        place = Place(label="".join(label))
        counts.add(
            explain(Difference(comparator="json", kind="changed", path="$", base=base, new=new, place=place)).levels
        )
    return counts


def chosen(*changes):
    return {edit.text: edit.times for edit in choose_edits(counted(changes))}


def test_one_change_shows_no_factor_however_often_it_repeats():
    assert chosen(*[(5, 6)] * 50) == {"5 became 6": 50}


def test_a_change_that_breaks_a_pattern_stands_beside_it():
    assert chosen((9.5, 950), (2, 200), (7, 0)) == {"the number was multiplied by 100": 2, "7 became 0": 1}


def test_a_factor_that_fits_a_few_of_many_changes_is_chance():
    assert len(chosen((1, 2), (2, 4), (5, 6), (7, 3), (9, 11))) == 5


def test_the_rounding_that_fits_all_is_chosen():
    assert chosen((9.7, 10), (3.04, 3), (4.5, 5)) == {"the number was rounded to the nearest 1": 3}


def test_one_date_tells_the_day_from_the_month_for_all():
    assert chosen(("2020-01-01", "01/01/2020"), ("2020-01-13", "01/13/2020")) == {
        'the date format "YYYY-MM-DD" became "MM/DD/YYYY"': 2
    }


def test_a_pattern_holds_for_any_number_of_values():
    counts = counted((number, number * 100) for number in range(1, 3 * MAX_EDITS))
    assert counts.is_complete
    assert [edit.times for edit in choose_edits(counts)] == [3 * MAX_EDITS - 1]


def test_too_many_exact_changes_are_known_to_be_incomplete():
    counts = counted((f"a{number}", "b") for number in range(MAX_EDITS + 1))
    assert (counts.is_complete, len(choose_edits(counts))) == (False, MAX_EDITS)


def test_an_edit_keeps_its_label_until_the_labels_are_plainly_data():
    assert len(chosen(*(("a", "b", f"L{number}") for number in range(19)))) == 19
    assert chosen(*(("a", "b", f"L{number}") for number in range(20))) == {'at any label: "a" became "b"': 20}


@given(st.randoms(note_method_calls=False, use_true_random=True))
def test_counts_merge_in_any_order(random):
    changes = [(random.randrange(1, 60), random.choice([None, random.randrange(60, 99)])) for _ in range(300)]
    whole, merged = counted(changes), EditCounts()
    random.shuffle(changes)
    for start in range(0, 300, 150):
        merged.merge(counted(changes[start : start + 150]))
    assert merged == whole
    assert choose_edits(merged) == choose_edits(whole)
