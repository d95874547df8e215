"""Sends the copies as soon as the whole request has arrived. Production does not wait for them."""

from neo.addons.base import Addon, guarded
from neo.capture.sandbox.exchange import SandboxExchange
from neo.capture.visits.exchange import VisitExchange
from neo.mitm.flow import Flow


class Mirroring(Addon):
    @guarded
    def request(self, flow: Flow) -> None:
        if not (exchange := flow.exchange):
            return
        exchange.apply_body_rules()
        if isinstance(exchange, (VisitExchange, SandboxExchange)):
            exchange.is_copied_later = True
        elif exchange.needs_copy:
            self.capture.sender.send(exchange)
