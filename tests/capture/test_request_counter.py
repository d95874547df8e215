import pytest

from neo.capture.decision import Mirror, Pass
from neo.capture.request_counter import RequestCounter
from tests.support.records import START


@pytest.mark.parametrize(
    ("method", "decision", "counted"),
    [
        (b"GET", Mirror(()), [("GET", "picked", 2)]),
        (b"GET", Pass("breaker_open", is_loss=True), [("GET", "picked", 2)]),
        (b"GET", Pass("upgrade", is_loss=True), [("GET", "excluded", 2)]),
        (b"GET", Pass("filter"), [("GET", "excluded", 2)]),
        (b"GET", Pass("unsampled"), [("GET", "unsampled", 2)]),
        (b"a-secret", Pass("method"), [("OTHER", "method", 2)]),
        (b"GET", Pass("untagged"), []),
        (b"GET", Pass("off"), []),
    ],
)
def test_an_entry_counts_each_request_once_by_method_and_outcome(method, decision, counted):
    counter = RequestCounter()
    for second in (0, 59):
        counter.add(START.timestamp() + second, method, decision)
    assert [(one.method, one.outcome, one.count) for one in counter.take("shop") if one.minute == START] == counted
    assert counter.take("shop") == []
