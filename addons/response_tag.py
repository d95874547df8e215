"""Step 6: no reply carries a tag back, and a recorder tells the entry that it has stored the copy's reply."""

from neo.addons.base import Step, guarded
from neo.http.tag import stored_by, without_tag
from neo.mitm.flow import Flow


class Answering(Step):
    @guarded
    def responseheaders(self, flow: Flow) -> None:
        assert flow.response
        headers, exchange = flow.response.headers, flow.exchange
        headers.fields = tuple(without_tag(headers.fields))
        if exchange and exchange.is_open and exchange.tag.side != "BASE":
            headers.fields += (stored_by(exchange.setup.settings.pool),)
