"""What Neo needs from the inside of a stock mitmdump: its chain of addons, and its choice of layers."""

from collections.abc import Sequence

from mitmproxy.addonmanager import traverse
from mitmproxy.master import Master
from mitmproxy.net.tls import starts_like_tls_record
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layer import CommandGenerator, Layer, NextLayer
from mitmproxy.proxy.layers import http as stock_http
from mitmproxy.proxy.layers.http._http1 import Http1Client
from mitmproxy.proxy.layers.tls import ClientTLSLayer, ServerTLSLayer
from mitmproxy.proxy.mode_specs import ReverseMode
from mitmproxy.proxy.tunnel import LayerStack

from neo.http.heads import is_interim_response
from neo.mitm.http1_layer import FailureListener, Http1Layer

# Setting one of these options puts one of mitmproxy's built-in addons to work.
REQUEST_ADDON_OPTIONS = (
    *("anticache", "anticomp", "block_list", "map_local", "map_remote", "modify_headers", "proxyauth", "upstream_auth"),
    *("stickyauth", "stickycookie", "server_replay", "allow_hosts", "ignore_hosts", "tcp_hosts"),
)
RESPONSE_BODY_OPTIONS = ("modify_body", "save_stream_file", "hardump", "body_size_limit", "dumper_filter")
_FLOW_DETAIL_WITH_BODIES = 3
_HOOKS = ("requestheaders", "request", "responseheaders", "response", "error", "next_layer")
_WEBSOCKET_HOOKS = ("websocket_start", "websocket_message", "websocket_end")


def has_other_active_addons(master: Master) -> bool:
    """Whether a built-in addon or another script may read or change requests or responses."""
    return any(getattr(master.options, name, None) for name in REQUEST_ADDON_OPTIONS) or needs_response_bodies(master)


def needs_response_bodies(master: Master) -> bool:
    """Whether a built-in addon or another script may read or change the body of a response."""
    options = master.options
    if any(getattr(options, name, None) for name in RESPONSE_BODY_OPTIONS):
        return True
    # A script with no hooks counts too, because it may gain one on a reload while a connection stays open.
    if len(options.scripts) > 1 or getattr(options, "flow_detail", 0) >= _FLOW_DETAIL_WITH_BODIES:
        return True
    return any(
        callable(getattr(addon, hook, None))
        for addon in traverse(master.addons.chain)  # type: ignore[no-untyped-call]
        if not type(addon).__module__.startswith(("mitmproxy.", "neo."))
        for hook in (*_HOOKS, *_WEBSOCKET_HOOKS)
    )


def add_addons(master: Master, *, first: Sequence[object], last: Sequence[object]) -> None:
    """Put addons around all others. mitmproxy has no public way to do so, and may be walking the old list just now."""
    master.addons.chain = [*first, *master.addons.chain, *last]


def remove_addons(master: Master, addons: Sequence[object]) -> None:
    master.addons.chain = [addon for addon in master.addons.chain if addon not in addons]


def http1_layer_stack(choice: NextLayer, listener: FailureListener) -> Layer:
    """Neo's HTTP layer, below the TLS layers that the connection needs."""
    context, stack = choice.context, LayerStack()
    if isinstance(context.client.proxy_mode, ReverseMode) and context.client.proxy_mode.scheme == "https":
        stack /= ServerTLSLayer(context)
    if starts_like_tls_record(choice.data_client()):  # type: ignore[no-untyped-call]
        stack /= ClientTLSLayer(context)
    stack /= Http1Layer(context, listener)
    return stack[0]


def pass_on_interim_responses() -> None:
    """Mend mitmproxy's own layer, which takes a 103 for the response and may give the real one to the next request."""
    stock_http.Http1Client = _InterimAwareClient  # type: ignore[attr-defined]


class _InterimAwareClient(Http1Client):
    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        while isinstance(event, events.DataReceived) and self.request and is_interim_response(bytes(self.buf)):
            lines = self.buf.maybe_extract_lines()
            if not lines:
                return
            yield commands.SendData(self.context.client, b"\r\n".join([*lines, b"", b""]))
        yield from super().read_headers(event)
