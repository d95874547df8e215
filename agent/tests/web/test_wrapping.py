import sys

import pytest

import neo_agent
from tests.support.entry import APPS, Server, serving

BY_HAND = [sys.executable, str(APPS / "by_hand.py")]


def test_one_line_wraps_any_application_and_a_sandbox_serves_none_without_it(entry):
    wrapped = [Server(mode, [*BY_HAND, "wrapped"]) for mode in ("record", "sandbox")]
    with serving(*wrapped, Server("sandbox", BY_HAND)) as (base, new, unwrapped):
        response, _, reply = entry.mirror(base, new, "/basket", "POST", body=b"sku=1")
        assert (reply["status"], reply["body"]) == (201, response.body)
        with pytest.raises(ConnectionError):
            unwrapped.request("/basket")
        unwrapped.wait_for(r"Wrap it: application = neo_agent\.wsgi")


def test_the_line_does_nothing_outside_the_agent():
    assert neo_agent.wsgi(print) is neo_agent.asgi(print) is print
