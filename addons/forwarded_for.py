"""Tells the application who the client is, because its socket shows only the proxy's address."""

from neo.addons.base import Addon, guarded
from neo.http.heads import by_name, values, with_header
from neo.http.signatures import signed_headers
from neo.mitm.flow import Flow

_FOR, _PROTO = b"x-forwarded-for", b"x-forwarded-proto"


class ForwardedFor(Addon):
    """Behind another proxy, which has named the client already. It only fills in a missing `X-Forwarded-For`."""

    @guarded
    def requestheaders(self, flow: Flow) -> None:
        request = flow.request.data
        fields = request.headers.fields
        if _FOR not in by_name(fields) and _FOR not in signed_headers(fields, request.path):
            request.headers.fields = with_header(fields, b"X-Forwarded-For", _client_address(flow))


class EdgeForwardedFor(Addon):
    """As the first hop. It appends the true address to `X-Forwarded-For`, and sets `X-Forwarded-Proto`."""

    @guarded
    def requestheaders(self, flow: Flow) -> None:
        request = flow.request.data
        before = request.headers.fields
        # CGI and WSGI servers read X_Forwarded_For as the same header.
        others = [(name, value) for name, value in before if name.lower().replace(b"_", b"-") not in (_FOR, _PROTO)]
        addresses = b", ".join([*filter(None, values(before, _FOR)), _client_address(flow)])
        after = (*others, (b"X-Forwarded-For", addresses), (b"X-Forwarded-Proto", flow.client_scheme.encode()))
        signed = signed_headers(before, request.path)
        if any(values(before, name) != values(after, name) for name in signed & {_FOR, _PROTO}):
            # Passing it on as it came would let any client choose its address, by claiming a signature.
            flow.refusal = "its signature covers X-Forwarded-For or X-Forwarded-Proto, which --edge must set"
        else:
            request.headers.fields = after


def _client_address(flow: Flow) -> bytes:
    return flow.client_conn.peername[0].removeprefix("::ffff:").encode()
