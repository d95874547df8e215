"""Starts the demo's services, each behind a proxy as in production, and sends traffic through them.

clients -> entry -> shop N ---------------------+
             +----> recorder -> shop N+1 -------+-> recorder -> stock
             +----> recorder -> shop N, again --+

shop N                 -> recorder (--listen) -> payments
shop N+1, and N again  -> recorder (--stub-listen)
"""

import os
import tempfile
import threading
from contextlib import ExitStack
from pathlib import Path

from neo.demo import stock
from neo.demo.checkout import Checkout
from neo.demo.payments import Payments
from neo.demo.proxies import Proxy, reserve_port, run_proxy
from neo.demo.server import Request, Response, serve
from neo.demo.shop import Shop
from neo.demo.traffic import send_traffic

_BUILDS = 3
_SECONDS_FOR_A_COPY = 20


def mirror_traffic(store: str, secret: str, log_file: Path) -> tuple[int, int]:
    """Return how many orders build N took, and how many charges were made."""
    with ExitStack() as stack:
        log = stack.enter_context(log_file.open("wb"))
        spool = stack.enter_context(tempfile.TemporaryDirectory(prefix="neo-demo-"))
        shared_settings = {
            "MIRROR_ENABLED": "true",
            "MIRROR_RESPONSE_DISPATCH_PATH": store,
            "MIRROR_SECRET": secret,
            "MIRROR_SPOOL_DIR": spool,
            "MIRROR_CONFIG": os.devnull,
            "MIRROR_ON_OVERLOAD": "keep",
        }
        proxies: list[Proxy] = []

        def start_proxy(upstream: str, pool: str, host: str, build: str, *flags: str, **settings: str) -> str:
            port = reserve_port()
            identity = {"MIRROR_POOL": pool, "MIRROR_HOST": host, "MIRROR_BUILD": build}
            environment = shared_settings | identity | settings
            proxies.append(stack.enter_context(run_proxy(port, upstream, environment, log.fileno(), *flags)))
            return f"http://127.0.0.1:{port}"

        # The services stop in reverse order, so the entry proxy's last copies still reach running services.
        stock_url = start_proxy(stack.enter_context(serve(stock.handle)), "stock", "stock-1", "3.2.0")
        payments, stub = Payments(), f"127.0.0.1:{reserve_port()}"
        payments_url = start_proxy(
            stack.enter_context(serve(payments.handle)), "payments", "pay-1", "2024-06", "--stub-listen", stub
        )
        served = threading.Semaphore(0)

        def start_build(checkout: Checkout, is_next: bool = False) -> str:
            def handle(request: Request) -> Response:
                served.release()
                return checkout.handle(request) or Shop(stock_url, is_next).handle(request)

            return stack.enter_context(serve(handle))

        build_n = start_build(checkout_of_n := Checkout(payments_url))
        control = start_build(Checkout(f"http://{stub}"))
        build_next = start_build(Checkout(f"http://{stub}", is_next=True), is_next=True)
        entry_url = start_proxy(
            build_n,
            "shop",
            "web-1",
            "1.8.0",
            MIRROR_MODE="visits",
            MIRROR_METHODS="GET,POST",
            MIRROR_PERCENTAGE="100",
            MIRROR_TARGET_HOSTNAME=start_proxy(build_next, "shop", "test-1", "1.9.0-rc1"),
            MIRROR_CONTROL_HOSTNAME=start_proxy(control, "shop", "test-2", "1.8.0"),
        )
        for proxy in proxies:
            proxy.wait_until_listening()

        def wait_for_copies(requests: int) -> None:
            """On a slow machine a backlog would make copies too late to compare, or outlast a proxy's stop."""
            for _ in range(_BUILDS * requests):
                if not served.acquire(timeout=_SECONDS_FOR_A_COPY):
                    break  # The report shows the copies that were lost.

        send_traffic(entry_url, wait_for_copies)
    return len(checkout_of_n.orders), len(payments.ledger)
