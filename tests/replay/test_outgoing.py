import pytest

from neo.replay.outgoing import Outgoing
from neo.rules.mirror import MirrorRules
from neo.sources.saved_request import SavedRequest


@pytest.mark.parametrize(("method", "is_safe"), [("GET", True), ("TRACE", True), ("PUT", False), ("POST", False)])
def test_only_a_safe_method_may_be_sent_again(method, is_safe):
    outgoing = Outgoing(frozenset({method}), (), MirrorRules())
    assert outgoing.is_safe(SavedRequest("line 1", method, b"/items")) is is_safe
