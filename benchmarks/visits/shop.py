"""The trials of the shop in `../shared/cases/shop`.

Each build has its own database and cache. All share one payments stand-in, behind a recorder with a stub.
"""

import contextlib
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.visits.servers import Servers, open_servers, run
from benchmarks.visits.trial import Trial, print_verdict, start_entry
from tests.proxy.running import Proxy, get
from tests.support.processes import Process, free_port, processes
from tests.support.programs import CASES

SHOP = CASES / "shop"
_MOVE_IDS = """DO $$ DECLARE s text; BEGIN FOR s IN SELECT sequencename FROM pg_sequences LOOP
    PERFORM setval(s, nextval(s) + 699); END LOOP; END $$"""

TRIALS = {
    "unchanged": Trial(),
    **{name: Trial(name) for name in ("R1", "R2", "R4", "R5", "R6")},
    "ids": Trial(moves_ids=True),
    "own-payments": Trial(moves_ids=True, has_own_payments=True),
    "sampled": Trial(percentage=20),
}


class Shop(Servers):
    def __init__(self, venv: Path, folder: Path, start: Callable[..., Any], mail_port: int) -> None:
        super().__init__(venv, folder, start, mail_port)
        self._packages = next(venv.glob("lib/python*/site-packages"))
        (folder / "media").mkdir()
        shutil.copy(self._packages / "oscar/static/oscar/img/image_not_found.jpg", folder / "media")
        run(self.python, SHOP / "seed.py", env=self._environ("snapshot", 0, self.build(""), ""))

    def count_orders(self, database: str) -> int:
        return int(self.sql(database, "SELECT count(*) FROM order_order"))

    def build(self, regression: str) -> Path:
        if not (build := self.folder / f"build-{regression}").exists():
            for package in (self._packages / "oscar", self._packages / "oscarapi", SHOP / "shop"):
                shutil.copytree(package, build / package.name, ignore=shutil.ignore_patterns("locale", "static"))
            if regression:
                run(self.python, SHOP / "plant.py", build, regression)
        return build

    def serve(
        self, start: Callable[..., Any], number: int, build: Path, payments: str, agent: str = ""
    ) -> tuple[int, Process]:
        """Start a build, and return its port and its process. `agent` is `record` or `sandbox`."""
        command = [self.python, "-m", "gunicorn", "shop.wsgi", "--threads", 4, "--timeout", 300, "--no-control-socket"]
        port, environ = free_port(), self._environ(f"shop{number}", number, build, payments)
        return port, self.start_build(start, [*command, "-b", f"127.0.0.1:{port}"], port, environ, agent)

    def _environ(self, database: str, cache: int, build: Path, payments: str) -> dict[str, str]:
        return {
            "PYTHONPATH": str(build),
            "PYTHONDONTWRITEBYTECODE": "1",
            "DJANGO_SETTINGS_MODULE": "shop.settings",
            "DB": database,
            "DB_PORT": str(self.db_port),
            "REDIS_URL": f"redis://127.0.0.1:{self.redis_port}/{cache}",
            "SMTP_PORT": str(self.mail_port),
            "PAY_URL": payments,
            "RUN": str(self.folder),
        }


def run_trial(shop: Shop, folder: Path, trial: Trial) -> None:
    folder.mkdir()
    shoppers, at_once, rounds = (8, 8, 3) if trial.percentage < 100 else (4, 1, 1)
    builds = [shop.build(""), shop.build(trial.regression), *[shop.build("")] * (trial.percentage < 100)]
    cert, key = shop.folder / "cert.pem", shop.folder / "key.pem"
    with processes() as start:

        def start_payments(ledger: str, *flags: str) -> Proxy:
            start([shop.python, SHOP / "payments.py", port := free_port(), folder / ledger, cert, key])
            tls = ["--rewrite-host", "--upstream-ca", cert, "--tls-cert", cert, "--tls-key", key]
            return Proxy(start, folder, f"https://127.0.0.1:{port}", *flags, *tls, percentage=None, pool="payments")

        copies_port = free_port()
        recorders = [start_payments("ledger", "--stub-listen", f"127.0.0.1:{copies_port}", "--workers", "2")]
        if trial.has_own_payments:
            recorders.append(start_payments("own-ledger"))
            copies_port = recorders[1].port
        ports = []
        for number, build in enumerate(builds):
            shop.restore(number)
            payments = f"https://127.0.0.1:{copies_port if number else recorders[0].port}"
            ports.append(shop.serve(start, number, build, payments)[0])
        if trial.moves_ids:
            shop.sql("shop1", _MOVE_IDS)
        entry = start_entry(start, folder, ports, trial)
        for port in ports:
            get(port, "/api/products/")  # The first request loads the application.
        for proxy in (entry, *recorders):
            proxy.ready()
        for _ in range(rounds):
            # With shoppers at once, the shop itself may answer one with a 500, which ends that visit.
            run(shop.python, "-B", SHOP / "drive.py", entry.url, shoppers, at_once, check=at_once == 1)
        metrics = entry.settled()
        for proxy in (entry, *recorders):
            proxy.stop()
    orders = [shop.count_orders(f"shop{number}") - shop.count_orders("snapshot") for number in range(len(builds))]
    charges = len((folder / "ledger").read_text().splitlines())
    print_verdict(folder, metrics, f"; the builds placed {orders} orders, and the ledger has {charges} charges")


def open_shop(venv: Path, folder: Path) -> contextlib.AbstractContextManager[Shop]:
    return open_servers(Shop, venv, folder)
