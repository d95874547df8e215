"""Step 3: an entry picks its share of the requests, and tags those of which a copy can be sent."""

import time

from neo.addons.base import Step, guarded
from neo.capture import metrics
from neo.capture.exchange import Exchange
from neo.capture.filters import why_not_copied
from neo.capture.sampling import is_sampled
from neo.files import MEGABYTE
from neo.http.heads import RequestHead, tokens
from neo.http.tag import Tag, with_tag
from neo.mirror_id import new_id
from neo.mirroring.reload import Setup
from neo.mirroring.runtime import CAPTURE_MEMORY
from neo.mitm.flow import Flow
from neo.rules.mirror import MirrorRules


class Sampling(Step):
    @guarded
    def requestheaders(self, flow: Flow) -> None:
        mirror, setup = self.mirror, self.mirror.setup
        if flow.decided or setup is None:
            return
        head = flow.request_head
        if not mirror.targets:
            self.only_pass_on(flow, "off")
        elif head.method not in setup.settings.methods:
            self.only_pass_on(flow, "method")
        elif not is_sampled(head.headers, mirror.percentage, setup.rules.mirror):
            self.only_pass_on(flow, "unsampled")
        elif (cause := why_not_copied(head, setup.rules.mirror)) == "filter":
            self.only_pass_on(flow, cause)
        elif cause := cause or self._limit_reached(head, setup.rules.mirror):
            self._leave_out(flow, cause)
        else:
            self._tag(flow, head, setup)

    def _limit_reached(self, head: RequestHead, rules: MirrorRules) -> str | None:
        if any(int(length) > rules.capture_limit_mb * MEGABYTE for length in tokens(head.headers, b"content-length")):
            return "too_large"
        if not self.mirror.is_within_rate(rules.max_per_second):
            return "rate_cap"
        if not self.mirror.copier.has_room("NEW", rules):
            return "in_flight_cap"
        if self.mirror.outbox.is_behind:  # Better no copy than half a pair.
            return "masking_behind"
        if self.mirror.allowance.left < CAPTURE_MEMORY / 2:  # The rest is for the replies under way.
            return "memory_cap"
        return None

    def _tag(self, flow: Flow, head: RequestHead, setup: Setup) -> None:
        tag = Tag(new_id(time.time(), setup.settings.secret), "BASE")
        if (target := self.mirror.copier.choose(self.mirror.targets, tag.id)) is None:
            self._leave_out(flow, "breaker_open")
            return
        flow.exchange = Exchange(self.mirror, setup, tag, head, flow.request.scheme, target)
        flow.tagged = flow.decided = True
        self.mirror.row.add(metrics.SAMPLED)
        flow.request.headers.fields = tuple(with_tag(head.headers, tag._replace(parent=flow.exchange.name)))

    def _leave_out(self, flow: Flow, cause: str) -> None:
        flow.decided = True
        self.mirror.row.add(metrics.SAMPLED)
        self.mirror.note_unsent(cause)
