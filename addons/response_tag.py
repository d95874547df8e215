"""Strips the tag from a response. A recorder also adds the header that tells the entry that it stores the response."""

from neo.addons.base import Addon, guarded
from neo.http.signatures import signed_headers
from neo.http.tag import has_tag, stored_by, without_tag
from neo.mitm.flow import Flow


class ResponseTag(Addon):
    @guarded
    def responseheaders(self, flow: Flow) -> None:
        if not (flow.response and (exchange := flow.exchange)):
            return
        headers = flow.response.data.headers
        if has_tag(headers.fields):
            headers.fields = tuple(without_tag(headers.fields, signed_headers(headers.fields)))
        if exchange.is_open and exchange.tag.side != "BASE":
            headers.fields += (stored_by(exchange.config.pool),)
