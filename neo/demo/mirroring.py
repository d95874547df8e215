"""The demo's site, with a proxy where each would stand in production, and its traffic.

visitors -> entry -> shop N ---------------------+
              +----> recorder -> shop N+1 -------+-> recorder -> stock
              +----> recorder -> shop N, again --+
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

from neo.demo import stock
from neo.demo.proxies import Proxy, free_port, run_proxy
from neo.demo.server import serve
from neo.demo.shop import Shop
from neo.demo.traffic import visit_shop


def mirror_visits(store: str, secret: str, log_file: Path) -> None:
    with ExitStack() as running:
        log = running.enter_context(log_file.open("wb"))
        spool = running.enter_context(tempfile.TemporaryDirectory(prefix="neo-demo-"))
        shared = {
            "MIRROR_ENABLED": "true",
            "MIRROR_RESPONSE_DISPATCH_PATH": store,
            "MIRROR_SECRET": secret,
            "MIRROR_SPOOL_DIR": spool,
            "MIRROR_CONFIG": os.devnull,
        }
        proxies: list[Proxy] = []

        def behind_proxy(upstream: str, pool: str, host: str, build: str, **settings: str) -> str:
            while (port := free_port()) in [proxy.port for proxy in proxies]:
                pass
            named = {"MIRROR_POOL": pool, "MIRROR_HOST": host, "MIRROR_BUILD": build}
            proxies.append(running.enter_context(run_proxy(port, upstream, shared | named | settings, log.fileno())))
            return f"http://127.0.0.1:{port}"

        # They stop in reverse, so the entry's last copies still find everything behind it running.
        stock_url = behind_proxy(running.enter_context(serve(stock.answer)), "stock", "stock-1", "3.2.0")
        build_n, control, build_next = (
            running.enter_context(serve(Shop(stock_url, is_next).answer)) for is_next in (False, False, True)
        )
        entry_url = behind_proxy(
            build_n,
            "shop",
            "web-1",
            "1.8.0",
            MIRROR_PERCENTAGE="100",
            MIRROR_TARGET_HOSTNAME=behind_proxy(build_next, "shop", "test-1", "1.9.0-rc1"),
            MIRROR_CONTROL_HOSTNAME=behind_proxy(control, "shop", "test-2", "1.8.0"),
        )
        for proxy in proxies:
            proxy.wait_until_listening()
        visit_shop(entry_url)
