"""Adds `X-Forwarded-For` if it is missing, because the application's socket shows only the proxy's address."""

from neo.addons.base import Addon, guarded
from neo.http.heads import values
from neo.mitm.flow import Flow


class ForwardedFor(Addon):
    @guarded
    def requestheaders(self, flow: Flow) -> None:
        headers = flow.request.headers
        if not values(headers.fields, b"x-forwarded-for"):
            address = flow.client_conn.peername[0].removeprefix("::ffff:")
            headers.fields += ((b"X-Forwarded-For", address.encode()),)
