"""Stores a tagged request and its response as a record, once the response has ended or failed."""

from neo.addons.base import Addon, guarded
from neo.http.heads import is_event_stream
from neo.mitm.flow import Flow


class Recording(Addon):
    @guarded
    def responseheaders(self, flow: Flow) -> None:
        if not flow.exchange:
            return
        flow.exchange.set_reply_head(head := flow.response_head)
        if is_event_stream(head.headers, b"content-type"):  # It never ends, though the request did not ask for one.
            flow.exchange.drop("event_stream")
            self.capture.sender.cancel(flow.exchange, "event_stream")

    @guarded
    def response(self, flow: Flow) -> None:
        if not flow.exchange:
            return
        sent_at = flow.request.timestamp_end
        duration_ms = None
        if flow.response and not (flow.failure or flow.is_stubbed):  # A stub's time says nothing about the pool.
            seconds = flow.response.timestamp_start - (sent_at or flow.request.timestamp_start)
            duration_ms = round(max(0, seconds) * 1000, 3)
        flow.exchange.store(duration_ms, flow.failure, flow.error.msg if flow.error else None, cut=sent_at is None)

    error = response
