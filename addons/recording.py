"""Step 5: a tagged request and its reply are kept as they stream past, and become a record."""

from neo.addons.base import Step, guarded
from neo.http.framing import Piece
from neo.http.heads import is_event_stream
from neo.mitm.flow import Flow


class Recording(Step):
    @guarded
    def requestheaders(self, flow: Flow) -> None:
        if flow.exchange:
            flow.on_request_body, flow.on_response_body = self._keep_upload, self._keep_download

    @guarded
    def responseheaders(self, flow: Flow) -> None:
        if not flow.exchange:
            return
        head = flow.exchange.response_head = flow.response_head
        if is_event_stream(head.headers, b"content-type"):  # The request had not said that it would be one.
            flow.exchange.drop("event_stream")
            self.mirror.copier.recall(flow.exchange, "event_stream")

    @guarded
    def response(self, flow: Flow) -> None:
        if not flow.exchange:
            return
        sent_at = flow.request.timestamp_end
        duration_ms = None
        if flow.response and not flow.failure:
            duration_ms = round(
                max(0, flow.response.timestamp_start - (sent_at or flow.request.timestamp_start)) * 1000, 3
            )
        flow.exchange.store(duration_ms, flow.failure, flow.error.msg if flow.error else None, cut=sent_at is None)

    error = response

    @guarded
    def _keep_upload(self, flow: Flow, piece: Piece) -> None:
        assert flow.exchange
        flow.exchange.take_upload(piece)

    @guarded
    def _keep_download(self, flow: Flow, piece: Piece) -> None:
        assert flow.exchange
        flow.exchange.take_download(piece)
