"""Step 1: a request that comes with a tag is recorded if the tag can be trusted, and is never mirrored."""

import time

from neo.addons.base import Step, guarded
from neo.capture import metrics
from neo.capture.decision import trusted_tag
from neo.capture.exchange import Exchange
from neo.http.tag import copy_tag, has_tag, read_tag, with_tag, without_tag
from neo.mitm.flow import Flow

_IGNORED = (
    "a tag was ignored. If it is no forgery: give all hosts the same MIRROR_SECRET and a true clock, "
    "and have callers pass on RequestMirrorSide too"
)
_CAME_BACK = (
    "a copy came to this entry, so its application gets the request twice and may be compared with itself. "
    "MIRROR_TARGET_HOSTNAME must lead to N+1 alone, and be unset on N+1's own hosts"
)


class Recognising(Step):
    @guarded
    def requestheaders(self, flow: Flow) -> None:
        self.mirror.row.add(metrics.SEEN)
        if (setup := self.mirror.setup) is None:
            self.only_pass_on(flow, "off")
            return
        headers, is_entry = flow.request.headers, bool(setup.settings.targets)
        if not has_tag(headers.fields):
            if not is_entry:
                self.only_pass_on(flow, "untagged")
            return
        head = flow.request_head
        if is_entry:
            headers.fields = tuple(without_tag(head.headers))
            if (claimed := read_tag(head.headers, None)) and claimed == copy_tag(
                claimed.id, "NEW", setup.settings.pool
            ):
                self.mirror.complaints.make(_CAME_BACK)
        if (tag := trusted_tag(head.headers, setup.settings, time.time())) is None:
            self.only_pass_on(flow, "forged_tag")
            if not is_entry:
                self.mirror.complaints.make(_IGNORED)
            return
        flow.exchange = Exchange(self.mirror, setup, tag, head, flow.request.scheme)
        flow.tagged = flow.decided = True
        self.mirror.row.add(metrics.RECORDED)
        headers.fields = tuple(with_tag(head.headers, tag._replace(parent=flow.exchange.name)))
