"""Runs three services behind real proxies: shop and pricing as N and N+1, and one tax service that both share."""

import sys
import urllib.request
from datetime import UTC, datetime, timedelta
from pathlib import Path

from tests.batch.stores import SECRET, compared
from tests.support.processes import NEO, free_port, is_listening, wait_until

CALLEES = {
    "shop-old": "pricing-old",
    "shop-new": "pricing-new",
    "pricing-old": "tax-shared",
    "pricing-new": "tax-shared",
    "tax-shared": "tax-shared",
}


class Site:
    """Starts every service and proxy, except the proxy of pricing-new, which each test adds."""

    def __init__(self, start, folder):
        self.start, self.folder, self.store = start, folder, folder / "store"
        self.apps, self.fronts = ({name: free_port() for name in CALLEES} for _ in range(2))
        self.proxies = {}
        for name, callee in CALLEES.items():
            pool, build = name.split("-")
            script = Path(__file__).with_name("services.py")
            start([sys.executable, script, pool, self.apps[name], f"http://127.0.0.1:{self.fronts[callee]}", build])
        self.add_proxy("shop-old", TARGET_HOSTNAME=f"127.0.0.1:{self.fronts['shop-new']}", PERCENTAGE=100)
        for name in ("shop-new", "pricing-old", "tax-shared"):
            self.add_proxy(name)

    def add_proxy(self, name, **settings):
        settings = {
            "ENABLED": "true",
            "POOL": name.split("-")[0],
            "HOST": name,
            "BUILD": name.split("-")[1],
            "SECRET": SECRET.decode(),
            "RESPONSE_DISPATCH_PATH": self.store,
            "SPOOL_DIR": self.folder / name,
        } | settings
        ends = ["--listen", f"127.0.0.1:{self.fronts[name]}", "--upstream", f"http://127.0.0.1:{self.apps[name]}"]
        env = {f"MIRROR_{key}": value for key, value in settings.items()}
        self.proxies[name] = self.start([*NEO, "proxy", *ends], env=env)

    def visit(self, numbers, page="same"):
        wait_until(lambda: all(map(is_listening, [*self.apps.values(), *self.fronts.values()])), timeout=120)
        for number in numbers:
            urllib.request.urlopen(f"http://127.0.0.1:{self.fronts['shop-old']}/{page}/{number}", timeout=60).read()

    def stop(self, *names):
        assert [self.proxies.pop(name).stop() for name in names] == [0] * len(names)

    def delta(self):
        self.stop(*self.proxies)
        return compared(self.store, now=datetime.now(UTC) + timedelta(hours=1))
