"""Under a stock mitmdump: what `neo proxy` does for the other addons. It starts them, and puts the relay in place."""

import os
from pathlib import Path

from mitmproxy import ctx
from mitmproxy.addonmanager import Loader
from mitmproxy.exceptions import OptionsError
from mitmproxy.net.tls import starts_like_tls_record
from mitmproxy.proxy.layer import NextLayer
from mitmproxy.proxy.layers.tls import ClientTLSLayer, ServerTLSLayer
from mitmproxy.proxy.mode_specs import ProxyMode, ReverseMode
from mitmproxy.proxy.tunnel import LayerStack

from neo.addons import steps
from neo.addons.base import Step
from neo.capture.metrics import Board
from neo.http.target import Target
from neo.mirroring.reload import SetupWatch
from neo.mirroring.runtime import Mirror
from neo.mitm.http1_layer import Relay

_ONE_MODE = "Neo's addons need one mode, such as --mode reverse:http://127.0.0.1:8000"
_PRODUCTION_OPTIONS = {
    "block_global": False,
    "connection_strategy": "lazy",
    "http2": False,
    "keep_alt_svc_header": True,
    "onboarding": False,
}


class Relaying:
    def __init__(self) -> None:
        self.addons: list[Step] = []
        """mitmproxy calls their hooks after this addon's."""
        self._mirror: Mirror | None = None

    def load(self, loader: Loader) -> None:
        loader.add_option("neo_env_file", str, "", "A file of MIRROR_* and AWS_* settings; changes apply at once.")

    def configure(self, updated: set[str]) -> None:
        if "mode" not in updated:
            return
        if _upstream() is None:
            raise OptionsError(_ONE_MODE)  # type: ignore[no-untyped-call]
        ctx.options.update(**_PRODUCTION_OPTIONS)  # type: ignore[no-untyped-call]

    def running(self) -> None:
        self._start()

    def next_layer(self, choice: NextLayer) -> None:
        context = choice.context
        if choice.layer or not isinstance(context.client.proxy_mode, ReverseMode) or not (mirror := self._start()):
            return
        stack = LayerStack()
        if context.client.proxy_mode.scheme == "https":
            stack /= ServerTLSLayer(context)
        if starts_like_tls_record(choice.data_client()):  # type: ignore[no-untyped-call]
            stack /= ClientTLSLayer(context)
        stack /= Relay(context, mirror)
        choice.layer = stack[0]

    async def done(self) -> None:
        if self._mirror:
            await self._mirror.close()

    def _start(self) -> Mirror | None:
        """mitmdump may take its first client before it says that it is running."""
        if self._mirror is None and (upstream := _upstream()):
            watch = SetupWatch(Path(ctx.options.neo_env_file) if ctx.options.neo_env_file else None)
            authority = ctx.options.ssl_verify_upstream_trusted_ca
            upstream_ca = Path(authority) if authority else None
            self._mirror = Mirror(watch, Board.for_workers(1), 0, os.urandom(32), upstream, upstream_ca)
            self.addons = steps(self._mirror)
        return self._mirror


def _upstream() -> Target | None:
    match [ProxyMode.parse(mode) for mode in ctx.options.mode]:
        case [ReverseMode() as mode] if mode.scheme in ("http", "https"):
            return Target(mode.scheme, *mode.address)
    return None
