"""A worker's exchanges, handed straight to the follower, in orders that a real proxy meets only by chance."""

import asyncio
import time
from collections import Counter
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest

from neo.capture import metrics
from neo.capture.visits.credentials import CredentialReader
from neo.capture.visits.entry import VisitEntry
from neo.capture.visits.events import Gap
from neo.http.heads import ResponseHead
from neo.http.tag import Tag
from neo.mirror_id import new_id
from neo.mirroring.visits import follower as limits
from neo.mirroring.visits.follower import Follower
from neo.rules.visits import VisitRules
from tests.capture.fakes import CONTROL, NEW, SECRET, FakeClient, a_context, a_head, an_entry
from tests.capture.visits.test_credentials import TOKEN, a_table

SESSION = f"sessionid={TOKEN}"


class SlowAtFirst(FakeClient):
    """Notes each copy as it is answered. The first one takes longest, and a `failing` target answers none."""

    def __init__(self, failing=None):
        super().__init__([(b"Set-Cookie", f"sessionid={TOKEN[::-1]}".encode())])
        self.failing, self.delays = failing, [0.05]

    async def send(self, target, head, body, **options):
        await asyncio.sleep(self.delays.pop() if self.delays else 0)
        reply = await super().send(target, head, body, **options)
        reply.failure = "reset" if target == self.failing else None
        return reply


class HangsUntilPassed(FakeClient):
    """The copy with this path is answered only after another."""

    def __init__(self, path):
        super().__init__()
        self.path, self.is_passed = path, asyncio.Event()

    async def send(self, target, head, body, **options):
        if head.path == self.path:
            await asyncio.wait_for(self.is_passed.wait(), 60)
        reply = await super().send(target, head, body, **options)
        self.is_passed.set()
        return reply


class Host:
    def __init__(self, client, **config):
        self.capture, table = a_context(an_entry(), client, **config), a_table()
        self.follower = Follower(self.capture, table)
        events = SimpleNamespace(is_behind=False, put=lambda event: self.follower.take("worker", event))
        self.capture.visits = VisitEntry(table, events, CredentialReader(table, VisitRules()))

    def answer(self, path, method="GET", *, signs_in=False, cookie=SESSION, status=200, headers=()):
        """N has begun its reply. Call `end` for the rest."""
        head = a_head(path, method, Cookie="" if signs_in else cookie)
        tag = Tag(new_id(time.time(), SECRET), "BASE")
        exchange = self.capture.open_exchange(tag, head, "http", NEW, self.capture.visits.recognise(head))
        exchange.is_copied_later = True
        cookies = [(b"Set-Cookie", SESSION.encode())] * signs_in
        exchange.set_reply_head(ResponseHead(status, b"OK", [*cookies, *headers]))
        return exchange


def end(*exchanges):
    for exchange in exchanges:
        exchange.store(1, None, None, cut=False)


def follow(script, client, **config):
    """Return why each stored step is unfollowed, and the counters."""

    async def run():
        script(host := Host(client, **config))
        await host.follower.close(60)
        return host.capture

    capture = asyncio.run(run())
    assert capture.counters.get(metrics.ADDON_ERRORS) == 0
    stored, counters = capture.sink.records, capture.counters
    assert counters.get(metrics.RECORDS_CAPTURED) == len(stored) + counters.total(metrics.RECORDS_DROPPED)
    return [record.unfollowed for record in stored if record.side == "BASE"], counters


def paths(client, target=NEW):
    return [head.path.decode() for sent_to, head, _ in client.sent if sent_to == target]


def three_steps(host):
    end(host.answer("/login", "POST", signs_in=True), host.answer("/a"), host.answer("/b"))


def test_steps_that_are_handed_over_out_of_order_are_sent_in_order():
    def script(host):
        end(*reversed([host.answer("/login", "POST", signs_in=True), host.answer("/a"), host.answer("/b")]))

    assert follow(script, client := SlowAtFirst())[0] == [None] * 3
    assert paths(client) == ["/login", "/a", "/b"]
    assert dict(client.sent[1][1].headers)[b"Cookie"] == f"sessionid={TOKEN[::-1]}".encode()


def test_a_visit_does_not_overtake_one_that_n_had_answered_before(monkeypatch):
    monkeypatch.setattr(limits, "_SECONDS_UNTIL_STUCK", 60)

    def script(host):
        end(host.answer("/register", "POST", cookie=""))
        time.sleep(0.001)  # The two times must differ.
        end(host.answer("/login", "POST", signs_in=True))

    follow(script, client := SlowAtFirst())
    assert paths(client) == ["/register", "/login"]


def test_visits_keep_their_order_in_a_backlog(monkeypatch):
    monkeypatch.setattr(limits, "_SECONDS_UNTIL_STUCK", 60)
    monkeypatch.setattr(limits, "time", SimpleNamespace(time=lambda: time.time() + 6, monotonic=time.monotonic))

    def script(host):
        end(host.answer("/register", "POST", cookie=""))
        time.sleep(0.001)
        end(host.answer("/login", "POST", signs_in=True))

    follow(script, client := SlowAtFirst())
    assert paths(client) == ["/register", "/login"]


def test_a_copy_that_hangs_is_passed_with_the_rest_of_its_visit(monkeypatch):
    monkeypatch.setattr(limits, "_SECONDS_UNTIL_STUCK", 0.01)
    monkeypatch.setattr(limits, "_MAX_LAG_SECONDS", 600)

    def script(host):
        three_steps(host)
        time.sleep(0.001)
        end(host.answer("/other", cookie=""))

    follow(script, client := HangsUntilPassed(b"/login"))
    assert paths(client) == ["/other", "/login", "/a", "/b"]


@pytest.mark.parametrize(
    ("hanging", "waiting", "passing", "marked"),
    [
        ("GET", "GET", "GET", []),
        ("POST", "GET", "GET", ["/passing"]),
        ("GET", "POST", "GET", ["/passing"]),
        ("GET", "GET", "POST", ["/waiting", "/last"]),
        ("GET", "POST", "POST", ["/passing", "/waiting", "/last"]),
    ],
)
def test_copies_that_change_places_with_a_write_are_sent_but_not_compared(
    monkeypatch, hanging, waiting, passing, marked
):
    monkeypatch.setattr(limits, "_SECONDS_UNTIL_STUCK", 0.01)
    monkeypatch.setattr(limits, "_MAX_LAG_SECONDS", 600)

    async def run():
        host = Host(client)
        end(host.answer("/hanging", hanging, signs_in=True), host.answer("/waiting", waiting))
        time.sleep(0.001)
        end(host.answer("/passing", passing, cookie=""))
        await host.follower.close(120)
        end(host.answer("/last"), host.answer("/fresh", cookie=""))
        await host.follower.close(120)
        return host.capture

    client = HangsUntilPassed(b"/hanging")
    capture = asyncio.run(run())
    sent = {record.id: urlsplit(record.request.url).path for record in capture.sink.records if record.side == "BASE"}
    assert sorted(paths(client)) == ["/fresh", "/hanging", "/last", "/passing", "/waiting"]
    assert {(sent[one.id], one.side, one.unfollowed) for one in capture.sink.records if one.unfollowed} == {
        (path, side, "out_of_order") for path in marked for side in ("BASE", "NEW")
    }
    assert capture.counters.get(metrics.VISITS_UNFOLLOWED, "out_of_order") == len(set(marked) - {"/last"})


def test_a_visit_is_not_compared_from_a_late_copy_on(monkeypatch):
    lags = iter([0, 601, 0, 0])  # They hold before the first copy, and after each.
    clock = SimpleNamespace(lag=next(lags), time=lambda: time.time() + clock.lag, monotonic=time.monotonic)
    monkeypatch.setattr(limits, "time", clock)
    monkeypatch.setattr(limits, "_MAX_LAG_SECONDS", 600)

    class Slow(FakeClient):
        async def send(self, *arguments, **options):
            clock.lag = next(lags)
            return await super().send(*arguments, **options)

    steps, counters = follow(three_steps, client := Slow())
    assert (steps, paths(client)) == ([None, "too_late", "too_late"], ["/login", "/a", "/b"])
    assert counters.get(metrics.VISITS_UNFOLLOWED, "too_late") == counters.total(metrics.VISITS_UNFOLLOWED) == 1


def test_a_copy_that_skips_a_crowded_queue_is_not_compared(monkeypatch):
    monkeypatch.setattr(limits, "_MAX_ORDERED_STEPS", 2)

    def script(host):
        three_steps(host)
        end(host.answer("/other", cookie=""))

    assert Counter(follow(script, FakeClient())[0]) == {None: 3, "out_of_order": 1}


def test_a_copy_without_a_reply_ends_the_visit():
    assert follow(three_steps, SlowAtFirst(failing=NEW))[0] == [None, "lost_copy", "lost_copy"]


@pytest.mark.parametrize(
    ("base", "new", "after"), [(200, 502, "lost_copy"), (200, 504, "lost_copy"), (200, 500, None), (502, 502, None)]
)
def test_a_gateway_that_answers_in_place_of_the_build_ends_the_visit(base, new, after):
    class BehindGateway(FakeClient):
        async def send(self, *arguments, **options):
            reply = await super().send(*arguments, **options)
            reply.head = reply.head._replace(status=new)
            return reply

    def script(host):
        end(host.answer("/login", "POST", signs_in=True, status=base), host.answer("/a"))

    assert follow(script, BehindGateway())[0] == [None, after]


def test_no_record_of_n_is_stored_for_comparing_without_the_mapped_one_of_the_copy():
    class HangsAtSecondStep(FakeClient):
        async def send(self, target, head, body, **options):
            if head.path == b"/a":
                is_hanging.set()
                await asyncio.Event().wait()
            return await super().send(target, head, body, **options)

    def stored(host):
        return [(record.side, record.step, record.unfollowed) for record in host.capture.sink.records]

    async def run():
        three_steps(host := Host(HangsAtSecondStep()))
        await asyncio.wait_for(is_hanging.wait(), 60)
        at_a_crash = stored(host)
        await host.follower.close(0)
        return at_a_crash, stored(host)

    is_hanging = asyncio.Event()
    at_a_crash, at_a_stop = asyncio.run(run())
    assert at_a_crash == [("NEW", 1, None), ("BASE", 1, None)]
    assert at_a_stop == [*at_a_crash, ("BASE", 2, "lost_copy")]


def test_a_later_visit_follows_a_link_to_what_an_earlier_one_made():
    async def run():
        host, link = Host(client), [(b"Location", b"/orders/5")]
        end(host.answer("/orders", "POST", cookie="", headers=link))
        await host.follower.close(60)
        end(host.answer("/last-order", signs_in=True, headers=link), host.answer("/orders/5"))
        await host.follower.close(60)

    client = FakeClient([(b"Location", b"/orders/701")])
    asyncio.run(run())
    assert paths(client) == ["/orders", "/last-order", "/orders/701"]


def test_a_control_without_a_reply_leaves_the_visit_to_go_on():
    steps, counters = follow(three_steps, client := SlowAtFirst(failing=CONTROL), controls=(CONTROL,))
    assert (steps, paths(client, CONTROL)) == ([None] * 3, ["/login"])
    assert counters.get(metrics.CONTROLS_DROPPED, "unfollowed") == 2


@pytest.mark.parametrize(("cause", "after"), [("event_stream", None), ("memory_cap", "lost_copy")])
def test_a_dropped_read_ends_the_visit_unless_it_is_never_copied(cause, after):
    def script(host):
        end(host.answer("/login", "POST", signs_in=True))
        host.answer("/a").drop(cause)
        end(host.answer("/b"))

    assert follow(script, SlowAtFirst())[0] == [None, after]


def test_a_step_that_died_with_its_worker_holds_up_nothing():
    def script(host):
        end(host.answer("/login", "POST", signs_in=True))
        dying = host.answer("/a")
        end(host.answer("/b"))
        host.follower.take("worker", Gap())
        dying.drop("worker_died")
        end(host.answer("/c"))

    assert sorted(follow(script, SlowAtFirst())[0], key=str) == [None, "evicted", "lost_copy"]


def test_the_steps_that_wait_are_bounded(monkeypatch):
    monkeypatch.setattr(limits, "MAX_WAITING_BYTES", 7000)
    steps, counters = follow(three_steps, SlowAtFirst())
    assert (steps, counters.get(metrics.COPIES_DROPPED, "memory_cap")) == ([None] * 2, 1)
