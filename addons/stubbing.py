"""Keeps what N gets for its calls, and answers the calls of N+1 and the control with it."""

from collections.abc import Callable

from neo.addons.base import Addon, guarded
from neo.capture import metrics
from neo.capture.context import CaptureContext
from neo.http.framing import Piece
from neo.http.heads import RequestHead
from neo.http.tag import has_tag, read_tag
from neo.mirroring.stub.answers import REFUSALS, Outcome, Stub, refusal
from neo.mirroring.stub.calls import CallReader
from neo.mirroring.stub.keeper import CallKeeper
from neo.mitm.flow import Flow
from neo.mitm.stub_layer import StubHook
from neo.record import Stubbed

_READER, _KEEPER = "neo_call_reader", "neo_call_keeper"
_STUBBED: dict[str, Stubbed] = {"answered": "answered", "lost": "lost", "addon_error": "lost"}
_OnPiece = Callable[[Flow, Piece], None]


class Stubbing(Addon):
    def __init__(self, capture: CaptureContext, stub: Stub) -> None:
        super().__init__(capture)
        self._stub = stub

    def is_call_of_copy(self, head: RequestHead) -> bool:
        """The tag need not be valid, nor the recorder on: a late or forged call of N+1 must not charge a card."""
        policy = self.capture.policy
        tag = read_tag(head.headers, policy.default_side if policy else None) if has_tag(head.headers) else None
        if is_of_copy := tag is not None and tag.side != "BASE":
            self.capture.counters.add(metrics.STUB_CALLS_MISDIRECTED)
        return is_of_copy

    @guarded
    def requestheaders(self, flow: Flow) -> None:
        if not (exchange := flow.exchange):
            return
        if flow.is_stubbed:
            flow.metadata[_READER] = CallReader(exchange.head)
        elif exchange.tag.side == "BASE":
            keeper = flow.metadata[_KEEPER] = self._stub.keep(exchange.tag.id, exchange.head)
            flow.metadata[_READER] = keeper.reader
            flow.on_response_body = _both(flow.on_response_body, self._add_response_body)
        else:
            return
        flow.on_request_body = _both(flow.on_request_body, self._add_request_body)

    @guarded
    def _add_request_body(self, flow: Flow, piece: Piece) -> None:
        flow.metadata[_READER].add(piece.content)

    @guarded
    def _add_response_body(self, flow: Flow, piece: Piece) -> None:
        flow.metadata[_KEEPER].add_response_body(piece)

    @guarded
    def request(self, flow: Flow) -> None:
        if keeper := flow.metadata.get(_KEEPER):
            keeper.post_call()

    @guarded
    def response(self, flow: Flow) -> None:
        keeper: CallKeeper | None = flow.metadata.get(_KEEPER)
        if keeper and flow.failure:
            keeper.post_failure(flow.failure, flow.error.msg if flow.error else "")
        elif keeper:
            keeper.post_reply(flow.response_head)

    error = response

    async def stub(self, hook: StubHook) -> None:
        flow = hook.flow
        try:
            cause, answer = await self._find_outcome(flow)
        except Exception as error:
            self.capture.report_bug(error)
            cause, answer = refusal("addon_error", flow.request.data.method)
        hook.reply = answer.wire
        if answer.failure:
            hook.failure, hook.error = answer.failure, answer.error
        if flow.exchange:
            flow.exchange.stubbed = _STUBBED.get(cause, "no_match")
        if cause == "answered":
            self.capture.counters.add(metrics.STUB_CALLS_ANSWERED)
        else:
            self.capture.counters.add(metrics.STUB_CALLS_REFUSED, cause)
            self.capture.log.error(f"the stub refused a call: {REFUSALS[cause]}")

    async def _find_outcome(self, flow: Flow) -> Outcome:
        head, exchange = flow.request_head, flow.exchange
        if exchange and exchange.tag.side != "BASE":
            return await self._stub.answer(exchange.tag, flow.metadata[_READER].finish())
        if exchange:
            return refusal("wrong_side", head.method)
        if not self.capture.policy:
            return refusal("off", head.method)
        return refusal("forged_tag" if read_tag(head.headers, None) else "untagged", head.method)


def _both(first: _OnPiece | None, second: _OnPiece) -> _OnPiece:
    def call(flow: Flow, piece: Piece) -> None:
        if first:
            first(flow, piece)
        second(flow, piece)

    return call
