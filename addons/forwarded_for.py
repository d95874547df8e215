"""Step 2: the application can no longer see the client's address on its socket, so it gets it in a header."""

from neo.addons.base import Step, guarded
from neo.http.heads import values
from neo.mitm.flow import Flow


class Forwarding(Step):
    @guarded
    def requestheaders(self, flow: Flow) -> None:
        headers = flow.request.headers
        if not values(headers.fields, b"x-forwarded-for"):
            address = flow.client_conn.peername[0].removeprefix("::ffff:")
            headers.fields += ((b"X-Forwarded-For", address.encode()),)
