"""What the capture core is given in place of the network and the masking process."""

import asyncio
from collections import Counter
from dataclasses import replace

from neo.capture import metrics
from neo.capture.config import CaptureConfig
from neo.capture.context import CaptureContext
from neo.capture.decision import Policy
from neo.http.heads import RequestHead, ResponseHead
from neo.http.reply import Reply
from neo.http.target import parse_target
from neo.rules import parse_rules
from neo.secret import MaskKey

SECRET = b"one-secret-for-all-hosts"
NEW, OTHER_NEW, CONTROL = map(parse_target, ("new-1", "new-2", "control"))


def rules(text=""):
    return parse_rules(f"[mirror]\n{text}", "neo.toml").mirror


def a_head(path="/", method="GET", **headers):
    pairs = [(name.replace("_", "-").encode(), value.encode()) for name, value in {"Host": "shop", **headers}.items()]
    return RequestHead(method.encode(), path.encode(), pairs)


def an_entry(text="", **changes):
    policy = Policy(
        is_entry=True,
        targets=(NEW,),
        percentage=100,
        methods=frozenset({b"GET", b"POST"}),
        rules=rules(text),
        pool="shop",
        default_side=None,
        secret=SECRET,
    )
    return replace(policy, **changes)


def a_recorder(**changes):
    return an_entry(is_entry=False, targets=(), percentage=0, **changes)


class ListSink:
    is_behind = False

    def __init__(self):
        self.records, self.losses = [], Counter()

    def put(self, record):
        self.records.append(record)

    def put_loss(self, cause, side, count=1):
        self.losses[cause, side] += count


class FakeClient:
    """Answers each copy with `new` and these headers, or with the failure if one is set."""

    def __init__(self, headers=(), failure=None):
        self.sent, self.headers, self.failure = [], list(headers), failure

    async def send(self, target, head, body, *, buffer, **limits):
        self.sent.append((target, head, body))
        await asyncio.sleep(0)
        if self.failure:
            return Reply(buffer, failure=self.failure, error="it failed")
        buffer.add(b"new")
        return Reply(buffer, ResponseHead(200, b"OK", self.headers), duration_ms=1)


def a_context(policy, client, **config):
    counters = metrics.Counters(memoryview(bytearray(metrics.COUNTERS_BYTES)))
    capture = CaptureContext(client, ListSink(), counters, counters)
    capture.policy = policy
    capture.config = CaptureConfig(
        pool="shop",
        host="web-1",
        rules=policy.rules if policy else rules(),
        key=MaskKey.from_secret(SECRET),
        tracking_header=b"X-Tracking",
        **config,
    )
    return capture
