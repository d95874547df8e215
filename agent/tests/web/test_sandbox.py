import pytest

from neo_agent.session import Call
from neo_agent.web.sandbox import Replay, Sandbox

REQUEST = {"method": "GET", "target": "/", "headers": [], "body": b""}


@pytest.mark.parametrize(
    ("unfinished", "mails", "is_compared"),
    [
        ("neither", (0, 1), True),
        ("neither", (1, 0), True),
        ("base", (0, 1), False),
        ("base", (1, 0), True),
        ("base", (1, 1), True),
        ("new", (1, 0), False),
        ("new", (0, 1), True),
        ("new", (1, 1), True),
    ],
)
def test_a_call_that_unfinished_work_may_yet_make_is_no_difference(entry, unfinished, mails, is_compared):
    mail = Call("mail", {}, is_write=True)
    capture = {"calls": [mail.to_document()] * mails[0], "is_cut": unfinished == "base"}
    replay = Replay(Sandbox(entry.keys), "1", REQUEST, capture)
    if mails[1]:
        replay.session.match(mail, same=lambda call: call.kind)
    if unfinished == "new":
        replay.session.running.add("a thread")
    assert (entry.keys.open("reply", "1", replay.seal().body)["uncompared"] is None) == is_compared
