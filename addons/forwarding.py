"""Step 2: the application can no longer see the client's address on its socket, so it gets it in a header."""

from neo.addons.step import Step, guarded
from neo.proxy.flow import Flow
from neo.wire.heads import values


class Forwarding(Step):
    @guarded
    def requestheaders(self, flow: Flow) -> None:
        headers = flow.request.headers
        if not values(headers.fields, b"x-forwarded-for"):
            address = flow.client_conn.peername[0].removeprefix("::ffff:")
            headers.fields += ((b"X-Forwarded-For", address.encode()),)
