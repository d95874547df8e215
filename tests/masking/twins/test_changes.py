import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.masking.twins.changes import changes_between

FILLER = b"<p>Some text that both sides have.</p>"
TEXTS = st.lists(st.sampled_from([b"a", b"ab1", b" ", b"<td>", b'"', FILLER, b"x" * 300]), max_size=12).map(b"".join)


@given(TEXTS, TEXTS, TEXTS, TEXTS)
def test_the_changes_turn_the_old_text_into_the_new(before, removed, added, after):
    old, new = before + removed + after + added, before + added + after
    rebuilt, copied = b"", 0
    for start, end, new_start, new_end in changes_between(old, new):
        assert copied <= start <= end
        rebuilt += old[copied:start]
        assert len(rebuilt) == new_start
        rebuilt, copied = rebuilt + new[new_start:new_end], end

    assert rebuilt + old[copied:] == new


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (b"took 9ms.", b"took 12ms.", [(b"9ms", b"12ms")]),
        (b"Pull Requests", b"Merge Requests", [(b"Pull", b"Merge")]),
        (b"a.", b"a, and more.", [(b"a", b"a, and more")]),
        (b"1 of 2", b"3 of 4", [(b"1", b"3"), (b"2", b"4")]),
    ],
)
def test_changes_are_small_and_hold_whole_words(old, new, expected):
    old, new = FILLER + old + FILLER, FILLER + new + FILLER

    assert [(old[a:b], new[c:d]) for a, b, c, d in changes_between(old, new)] == expected
