"""The trials of the shop in `../shared/cases/shop`.

Each build has its own database and cache. All share one payments stand-in, behind a recorder with a stub.
"""

import contextlib
import os
import shutil
import socketserver
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from benchmarks.visits.trial import Trial, print_verdict, start_entry
from tests.proxy.running import SECRET, Proxy, get
from tests.support.processes import Process, free_port, processes, wait_until
from tests.support.programs import CASES, ROOT

SHOP = CASES / "shop"
_MOVE_IDS = """DO $$ DECLARE s text; BEGIN FOR s IN SELECT sequencename FROM pg_sequences LOOP
    PERFORM setval(s, nextval(s) + 699); END LOOP; END $$"""
_COUNTING = threading.Lock()

TRIALS = {
    "unchanged": Trial(),
    **{name: Trial(name) for name in ("R1", "R2", "R4", "R5", "R6")},
    "ids": Trial(moves_ids=True),
    "own-payments": Trial(moves_ids=True, has_own_payments=True),
    "sampled": Trial(percentage=20),
}


class _MailSink(socketserver.StreamRequestHandler):
    mails = 0

    def handle(self) -> None:
        self.wfile.write(b"220 sink\r\n")
        for line in self.rfile:
            if line.upper().startswith(b"DATA"):
                self.wfile.write(b"354 go on\r\n")
                while self.rfile.readline() not in (b".\r\n", b""):
                    pass
                with _COUNTING:
                    _MailSink.mails += 1
            self.wfile.write(b"250 ok\r\n")


class Shop:
    """The servers that all trials share. Each build gets its own database and its own number in Redis."""

    def __init__(self, venv: Path, folder: Path, start: Callable[..., Any], mail_port: int) -> None:
        self.folder, self.python = folder, venv / "bin" / "python"
        self._packages = next(venv.glob("lib/python*/site-packages"))
        self._db_port, self._redis_port, self._mail_port = free_port(), free_port(), mail_port
        self._start_postgresql(start)
        start(["redis-server", "--bind", "127.0.0.1", "--port", self._redis_port, "--save", ""], self._redis_port)
        certificate = "req -x509 -newkey rsa:2048 -nodes -subj /CN=pay -addext subjectAltName=IP:127.0.0.1"
        _run("openssl", *certificate.split(), "-keyout", folder / "key.pem", "-out", folder / "cert.pem")
        (folder / "media").mkdir()
        shutil.copy(self._packages / "oscar/static/oscar/img/image_not_found.jpg", folder / "media")
        self.sql("postgres", "CREATE DATABASE snapshot")
        _run(self.python, SHOP / "seed.py", env=self._environ("snapshot", 0, self.build(""), ""))

    def _start_postgresql(self, start: Callable[..., Any]) -> None:
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        (data := self.folder / "postgresql").mkdir()
        user: dict[str, Any] = {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            user = {"user": "postgres", "group": "postgres", "extra_groups": []}
            self.folder.chmod(0o755)
            shutil.chown(data, "postgres")
        _run(programs / "initdb", "--no-sync", "-U", "shop", "-A", "trust", "-E", "UTF8", data, cwd=data, **user)
        options = ["-p", self._db_port, "-h", "127.0.0.1", "-k", "", "-F"]
        server = start([programs / "postgres", "-D", data, *options], cwd=data, **user)
        wait_until(lambda: "ready to accept" in server.log, "PostgreSQL")
        self.stop_postgresql = server.stop

    @property
    def mails_sent(self) -> int:
        return _MailSink.mails

    def sql(self, database: str, statement: str) -> str:
        return _run("psql", "-XAt", "-h", "127.0.0.1", "-p", self._db_port, "-U", "shop", database, "-c", statement)

    def redis(self, number: int, *command: str) -> str:
        return _run("redis-cli", "-p", self._redis_port, "-n", number, *command)

    def count_orders(self, database: str) -> int:
        return int(self.sql(database, "SELECT count(*) FROM order_order"))

    def build(self, regression: str) -> Path:
        if not (build := self.folder / f"build-{regression}").exists():
            for package in (self._packages / "oscar", self._packages / "oscarapi", SHOP / "shop"):
                shutil.copytree(package, build / package.name, ignore=shutil.ignore_patterns("locale", "static"))
            if regression:
                _run(self.python, SHOP / "plant.py", build, regression)
        return build

    def restore(self, number: int) -> None:
        """Give the database and the cache with this number a fresh copy of the snapshot."""
        self.sql("postgres", f"DROP DATABASE IF EXISTS shop{number} WITH (FORCE)")
        self.sql("postgres", f"CREATE DATABASE shop{number} TEMPLATE snapshot")
        self.redis(number, "FLUSHDB")

    def serve(
        self, start: Callable[..., Any], number: int, build: Path, payments: str, agent: str = ""
    ) -> tuple[int, Process]:
        """Start a build, and return its port and its process. `agent` is `record` or `sandbox`."""
        command = [self.python, "-m", "gunicorn", "shop.wsgi", "--threads", 4, "--timeout", 300, "--no-control-socket"]
        port, environ = free_port(), self._environ(f"shop{number}", number, build, payments)
        if agent:
            command = [self.python, "-m", "neo_agent", agent, "--", *command]
            environ |= {"MIRROR_SECRET": SECRET, "PYTHONPATH": f"{build}{os.pathsep}{ROOT / 'agent'}"}
        return port, start([*command, "-b", f"127.0.0.1:{port}"], port, environ, build)

    def _environ(self, database: str, cache: int, build: Path, payments: str) -> dict[str, str]:
        return {
            "PYTHONPATH": str(build),
            "PYTHONDONTWRITEBYTECODE": "1",
            "DJANGO_SETTINGS_MODULE": "shop.settings",
            "DB": database,
            "DB_PORT": str(self._db_port),
            "REDIS_URL": f"redis://127.0.0.1:{self._redis_port}/{cache}",
            "SMTP_PORT": str(self._mail_port),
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
            _run(shop.python, "-B", SHOP / "drive.py", entry.url, shoppers, at_once, check=at_once == 1)
        metrics = entry.settled()
        for proxy in (entry, *recorders):
            proxy.stop()
    orders = [shop.count_orders(f"shop{number}") - shop.count_orders("snapshot") for number in range(len(builds))]
    charges = len((folder / "ledger").read_text().splitlines())
    print_verdict(folder, metrics, f"; the builds placed {orders} orders, and the ledger has {charges} charges")


def _run(*command: object, env: dict[str, str] | None = None, check: bool = True, **options: Any) -> str:
    words, environ = list(map(str, command)), os.environ | (env or {})
    return subprocess.run(words, env=environ, check=check, stdout=subprocess.PIPE, text=True, **options).stdout


@contextlib.contextmanager
def open_shop(venv: Path, folder: Path) -> Iterator[Shop]:
    with processes() as start, socketserver.ThreadingTCPServer(("127.0.0.1", 0), _MailSink) as mail:
        threading.Thread(target=mail.serve_forever, daemon=True).start()
        shop = Shop(venv, folder, start, mail.server_address[1])
        try:
            yield shop
        finally:
            shop.stop_postgresql()  # A kill would leave its shared memory behind.
            mail.shutdown()
