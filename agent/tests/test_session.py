import pytest

from neo_agent.session import Call, Replaying


def call_of(text):
    """Small letters are a read, and capitals a write. Calls with the same first letter are similar."""
    return Call("redis", {"text": text}, is_write=text.isupper())


def same(call):
    return call.ask["text"]


def similar(call):
    return call.ask["text"][0] if call.is_write else None


@pytest.mark.parametrize(
    ("base", "new", "answers"),
    [
        ("a b", "b a", "same 1, same 0"),
        ("ax", "ay", "none None"),
        ("AX AY", "AY AZ AZ", "same 1, similar 0, none None"),
        ("a", "a a", "same 0, repeated 0"),
        ("a W", "a W a", "same 0, same 1, none None"),
        ("a W a", "a a W a", "same 0, repeated 0, same 1, same 2"),
    ],
)
def test_which_call_of_n_answers(base, new, answers):
    session = Replaying([call_of(text) for text in base.split()])
    for text in new.split():
        session.match(call_of(text), same, similar)
    assert ", ".join(f"{call.source} {call.matched}" for call in session.calls) == answers
    assert session.diverged == (len(new.split()) - 1 if "none" in answers else None)


def test_a_read_counts_the_earlier_requests_that_made_it():
    seen = []
    for _ in range(3):
        session = Replaying([])
        for _ in range(2):
            session.match(call_of("only in this test"), same)
        session.close()
        seen += [call.seen for call in session.calls]
    assert seen == [0, 0, 1, 1, 2, 2]


def test_a_request_that_overlaps_the_first_to_make_a_read_has_not_seen_it():
    first, overlapping = Replaying([]), Replaying([])
    for session in (first, overlapping):
        session.match(call_of("a cold cache"), same)
        session.close()
    (later := Replaying([])).match(call_of("a cold cache"), same)
    later.close()
    assert [session.calls[0].seen for session in (first, overlapping, later)] == [0, 0, 2]
