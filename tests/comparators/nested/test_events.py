import pytest

from tests.comparators.pairs import found

ONE, TWO = 'event: price\ndata: {"n": 1}\n\n', "data: done\n\n"


@pytest.mark.parametrize(
    ("new", "expected"),
    [
        (': ping\n\nevent:price\ndata: {"n":\ndata: 1}\n\n' + TWO, []),
        (ONE.replace("1", "2") + TWO, ["changed body events $[*].data.n"]),
        (ONE.replace("price", "cost") + TWO, ["changed body events $[*].event"]),
        (TWO + ONE, ["reordered body events $"]),
        (ONE + ONE + TWO, ["added body events $[*]"]),
        (ONE + TWO[:-1], ["added body events $[*].unfinished"]),
        (ONE + TWO + "Traceback\n", ["changed body"]),
    ],
)
def test_a_stream_is_compared_as_the_events_that_a_client_receives(new, expected):
    assert found(ONE + TWO, new, "text/event-stream") == expected
