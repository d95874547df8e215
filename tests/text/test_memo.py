import tracemalloc

import pytest

from neo.text.memo import MAX_CHARS, memoised


def counting():
    calls = []

    @memoised
    def repeat(text, times):
        calls.append(len(text))
        return text * times

    return repeat, calls


def test_equal_arguments_are_worked_on_once():
    repeat, calls = counting()
    assert [repeat("ab", 2), repeat("ab", 3), repeat("c", 2), repeat("ab", 2)] == ["abab", "ababab", "cc", "abab"]
    assert calls == [2, 2, 1]


def test_a_long_text_is_not_kept_and_pushes_out_nothing():
    repeat, calls = counting()
    for text in ["a", "b" * MAX_CHARS] * 3:
        assert repeat(text, 1) == text
    assert calls == [1, MAX_CHARS, MAX_CHARS, MAX_CHARS]


@pytest.mark.parametrize(("texts", "chars"), [(50_000, 5), (1_000, 10_000)])
def test_memory_stays_bounded(texts, chars):
    upper = memoised(str.upper)
    tracemalloc.start()
    for number in range(texts):
        upper(f"{number:a>{chars}}")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 3 * MAX_CHARS


def test_an_error_is_raised_each_time():
    number = memoised(int)
    for _ in range(2):
        with pytest.raises(ValueError, match="invalid literal"):
            number("seven")
