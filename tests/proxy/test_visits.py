"""`MIRROR_MODE=visits`, through a real proxy with two workers."""

import contextlib
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.proxy.bank import Bank, Customer
from tests.proxy.running import losses, records
from tests.support.processes import wait_until

PAYMENT = [("/form", 200), ("/payments", 201), ("/payments/ID", 200)]


@pytest.fixture
def banks():
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(Bank(first_id)) for first_id in (1, 701, 5001)]


@pytest.fixture
def entry(proxy, banks):
    def start(*, workers=2, **settings):
        settings |= {
            "mode": "visits",
            "methods": "GET,POST",
            "target_hostname": banks[1].url,
        }
        return proxy(banks[0].url, "--workers", str(workers), rules="mirror.timeout = 100", **settings).ready()

    return start


def visits_process(neo):
    """It is the child that holds no listening socket."""

    def found():
        idle = [child for child in neo.workers() if not any(c.status == "LISTEN" for c in child.net_connections())]
        return len(idle) == 1 and idle[0]

    return wait_until(found, "the visits process")


def steps_by_name(store):
    """On a busy machine any copy may lag, so those causes are left out."""
    found = defaultdict(list)
    for record in sorted(records(store), key=lambda record: record.started_at):
        if record.side == "BASE":
            has_lagged = record.unfollowed in ("out_of_order", "too_late")
            found[dict(record.request.headers)["X-Name"]].append(None if has_lagged else record.unfollowed)
    return found


def test_no_value_of_one_visitor_reaches_the_copy_of_another(entry, banks):
    base, new, control = banks
    neo = entry(control_hostname=control.url)

    def visit(number):
        customer = Customer(f"c{number}", neo.port)
        (customer.sign_in() if number % 2 else customer.get_tokens()).pay()

    with ThreadPoolExecutor(200) as pool:
        list(pool.map(visit, range(200)))
    wait_until(lambda: (now := neo.metrics())["copies_sent"] + now["copies_dropped"] == 900, "the copies", 300)
    assert neo.settled()["visits_begun"] == 200
    neo.stop()

    for bank in (new, control):
        assert bank.seen == base.seen
        owners = {value: (each, name) for each in banks for name, own in each.values.items() for value in own.values()}
        for name, text in bank.heard.items():
            assert {owner for value, owner in owners.items() if isinstance(value, str) and value in text} <= {
                (bank, name)
            }
    sides = defaultdict(list)
    for record in records(neo.store):
        sides[record.visit, record.step].append(record)
    assert len(sides) == 900
    for step in sides.values():
        assert sorted(record.side for record in step) == ["BASE", "CONTROL", "NEW"]
        assert len({(record.response.body, record.response.header("location")) for record in step}) == 1


def test_the_percentage_is_of_visitors(entry, banks):
    base, new, _ = banks
    neo = entry(percentage=50)
    for number in range(20):
        Customer(f"c{number}", neo.port).sign_in().pay()
    metrics = neo.settled()
    assert all(steps == base.seen[name] for name, steps in new.seen.items())
    assert metrics["visits_begun"] == len(new.seen)
    assert metrics["requests_passed:unsampled"] == 4 * (20 - len(new.seen))


def test_a_visit_that_cannot_be_followed_is_marked_and_counted(entry, banks):
    base, new, _ = banks
    neo = entry()
    early = Customer("early", base.server_port).sign_in()
    early.port = neo.port
    early.pay()

    roaming = Customer("roaming", neo.port).get_tokens()
    roaming.port = base.server_port
    roaming.sign_in().port = neo.port
    roaming.pay()

    deleting = Customer("deleting", neo.port).sign_in()
    deleting.send("/logout")
    deleting.send("/logout", method="DELETE")
    deleting.pay()

    Customer("both", neo.port).get_tokens().sign_in()
    mixed = Customer("mixed", neo.port).sign_in()
    mixed.headers |= Customer("mixed", neo.port).get_tokens().headers
    mixed.pay()

    metrics = neo.settled()
    neo.stop()
    assert steps_by_name(neo.store) == {
        "early": ["began_before"] * 3,
        "roaming": [None] * 2 + ["served_elsewhere"] * 3,
        "deleting": [None] * 2 + ["lost_copy"] * 3,
        "both": [None] * 3,
        "mixed": [None] * 3 + ["ambiguous"] * 3,
    }
    assert Counter(status for steps in new.seen.values() for _, status in steps) == {200: 10}
    causes = ("began_before", "served_elsewhere", "lost_copy", "ambiguous")
    assert [metrics[f"visits_unfollowed:{cause}"] for cause in causes] == [1, 1, 1, 2]
    assert metrics["copies_dropped:unfollowed"] == 12


def test_production_waits_for_nothing_and_the_counts_outlive_the_visits_process(entry, banks):
    _, new, _ = banks
    neo = entry(workers=1)
    new.is_answering.clear()
    customer = Customer("ada", neo.port).sign_in()
    wait_until(lambda: new.heard["ada"], "the first copy")
    customer.pay()
    (process := visits_process(neo)).kill()
    wait_until(lambda: not process.is_running(), "its end")
    new.is_answering.set()
    customer.pay()
    Customer("bob", neo.port).sign_in().pay()

    metrics = neo.settled()
    assert metrics["worker_restarts"] == 1
    assert metrics["copies_dropped"] == 6
    assert "/form" not in new.heard["ada"]
    neo.stop()
    assert new.seen["bob"] == [("/login", 200), *PAYMENT]
    assert set(steps_by_name(neo.store)["ada"]) <= {"evicted"}
    assert (
        losses(neo.store)["worker_died"]
        == metrics["copies_dropped:worker_died"] + metrics["records_dropped:worker_died"]
    )
