from neo.capture.config import CaptureConfig
from neo.capture.drop_counter import MAX_SHAPES_PER_MINUTE, DropCounter
from neo.rules.mirror import MirrorRules
from neo.secret import MaskKey
from tests.capture.test_decision import a_head

CONFIG = CaptureConfig(pool="shop", host="web", rules=MirrorRules(), key=MaskKey.from_secret(None), tracking_header=b"")


def test_the_first_request_of_a_shape_stands_for_the_rest_and_a_chosen_limit_is_left_out():
    counter = DropCounter()
    for path, cause in [("/items/1", "in_flight_cap"), ("/items/2?a=b", "breaker_open"), ("/", "rate_cap")]:
        counter.add(0, a_head(path), cause)
    [dropped] = counter.take(CONFIG)
    assert (dropped.count.count, dropped.request.url.endswith("/items/1")) == (2, True)
    assert counter.take(CONFIG) == []


def test_the_shapes_of_a_minute_are_bounded():
    counter = DropCounter()
    for unix_time in (0, 60):
        for number in range(2 * MAX_SHAPES_PER_MINUTE):
            counter.add(unix_time, a_head(f"/{'a' * (number % 30)}/{'z' * (number // 30)}"), "breaker_open")
        assert len(counter.take(CONFIG)) == MAX_SHAPES_PER_MINUTE
