"""Applies the decision to pass, record or mirror a request: it counts the request, and sets or strips its tag."""

from neo.addons.base import Addon, guarded
from neo.capture import metrics
from neo.capture.decision import Mirror, Pass, RecordOnly, decide
from neo.capture.sandbox.exchange import SandboxExchange
from neo.capture.sink import count_dropped_copies
from neo.http.agent import without_capture_header
from neo.http.heads import RequestHead
from neo.http.signatures import signed_headers
from neo.http.tag import Tag, with_tag, without_tag
from neo.mirror_id import new_id
from neo.mitm.flow import Flow


class Tagging(Addon):
    @guarded
    def requestheaders(self, flow: Flow) -> None:
        if flow.refusal:
            return
        counters, head = self.capture.counters, flow.request_head
        # Only this proxy may ask N for a capture.
        if (headers := without_capture_header(head.headers)) is not head.headers:
            flow.request.headers.fields = tuple(headers)
            head = flow.request_head
        counters.add(metrics.REQUESTS_SEEN)
        try:
            self._apply_decision(flow, head)
        except Exception:
            if flow.exchange is None:
                counters.add(metrics.REQUESTS_PASSED, "addon_error")
            raise
        if exchange := flow.exchange:
            flow.needs_all_hooks = True
            tag = Tag(exchange.tag.id, exchange.tag.side, parent=exchange.id)
            headers = with_tag(head.headers, tag, signed_headers(head.headers, head.path))
            flow.request.headers.fields = tuple(headers)
            if isinstance(exchange, SandboxExchange):
                flow.request.headers.fields += (exchange.ask_for_capture(headers),)

    def _apply_decision(self, flow: Flow, head: RequestHead) -> None:
        capture, policy, conditions = self.capture, self.capture.policy, self.capture.conditions()
        visitor = None
        if capture.visits and policy:
            visitor = capture.visits.recognise(head)
            conditions = capture.visits.conditions_for(visitor, head, policy, conditions)
        decision = decide(head, policy, conditions)
        if capture.visits and visitor:
            capture.visits.note_decision(visitor, head, decision)
        capture.requests.add(conditions.unix_time, head.method, decision)
        if decision.strip_tag:
            flow.request.headers.fields = tuple(without_tag(head.headers, signed_headers(head.headers, head.path)))
        if decision.warning:
            capture.log.error(decision.warning)
        if decision.rate_state is not None:
            capture.save_rate_state(decision.rate_state)
        match decision:
            case Pass(cause, is_loss=False):
                capture.counters.add(metrics.REQUESTS_PASSED, cause)
            case Pass(cause):
                capture.counters.add(metrics.REQUESTS_SAMPLED)
                count_dropped_copies(capture.sink, capture.counters, cause)
                capture.drops.add(conditions.unix_time, head, cause)
            case RecordOnly(tag):
                flow.exchange = capture.open_exchange(tag, head, flow.client_scheme)
                capture.counters.add(metrics.REQUESTS_RECORDED)
                if conditions.is_overloaded:
                    flow.exchange.drop("overloaded")
            case Mirror(targets, is_chosen):
                assert policy
                tag = Tag(new_id(conditions.unix_time, policy.secret), "BASE")
                target = capture.sender.pick_target(targets, tag.id)
                flow.exchange = capture.open_exchange(tag, head, flow.client_scheme, target, visitor)
                flow.exchange.is_chosen = is_chosen
                capture.counters.add(metrics.REQUESTS_SAMPLED)
