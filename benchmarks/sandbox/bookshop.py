"""The trials of `examples/sandbox`, a bookshop on FastAPI and async SQLAlchemy, under uvicorn with two workers."""

import runpy
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks.sandbox.leaks import match_any
from benchmarks.sandbox.trial import Application, Trial, edit
from benchmarks.visits.servers import run
from tests.support.processes import Process, free_port, wait_until
from tests.support.programs import ROOT

_EXAMPLE = ROOT / "examples" / "sandbox"
_READ_POSTAGE = "async def read_postage(db):\n    return await db.scalar(select(Carrier.postage))"
_CACHE_POSTAGE = """async def read_postage(db, cache={}):
    if not cache:
        cache["postage"] = await db.scalar(select(Carrier.postage))
    return cache["postage"]"""
_EDITS = {
    "total": ("app.py", "total=total", "total=goods"),
    "column": ("app.py", "form.model_dump()", 'form.model_dump(exclude={"notes"})'),
    "queries": ("app.py", ".options(joinedload(Book.genre))", ""),
    "history": ("app.py", "sum(line.quantity for line in order.lines)", "len(order.lines)"),
    "charge": ("app.py", "int(total * 100)", "int(total) * 100"),
    "quantity": ("app.py", ", quantity=form.quantity", ""),
    "no-mail": ("app.py", 'tasks.add_task(send_mail, customer, "Your order", text)', "pass"),
    "lock": ("app.py", "wanted.with_for_update()", "wanted"),
    "rollback": (
        "app.py",
        "quantity=form.quantity))\n    await db.commit()",
        "quantity=form.quantity))\n    await db.flush()",
    ),
    "migration": ("models.py", "    stock: Mapped[int]\n", "    stock: Mapped[int]\n    isbn: Mapped[str | None]\n"),
    "cache": ("app.py", _READ_POSTAGE, _CACHE_POSTAGE),
}
TRIALS = {
    "unchanged": Trial(),
    "eight": Trial(shoppers=8, at_once=8),
    "total": Trial("total", r"INSERT orders: total \d+\.89 became \d+\.94"),
    "column": Trial("column", "UPDATE address no longer sets notes"),
    "queries": Trial("queries", "SELECT book no longer has its JOIN", most_causes=6),
    "queries-read-from": Trial("queries", "1 query became 7", most_causes=6, reads_from=True),
    "history": Trial("history", "items"),
    "charge": Trial("charge", r"amount \d+89 became \d+00"),
    "quantity": Trial("quantity", r"INSERT basket_line: quantity \d became 1"),
    "no-mail": Trial("no-mail", "No mail is sent"),
    "lock": Trial("lock", "SELECT book no longer locks its rows"),
    "rollback": Trial("rollback", "COMMIT became ROLLBACK"),
    "migration": Trial("migration", "isbn"),
    "migration-read-from": Trial("migration", "needs a migration: column isbn", most_causes=1, reads_from=True),
    "cache": Trial("cache", "SELECT carrier", base="cache"),
    "cache-read-from": Trial("cache", base="cache", reads_from=True),
}


class Bookshop(Application):
    payments_command = (_EXAMPLE / "services.py", "payments")
    shoppers_script = _EXAMPLE / "shoppers.py"

    def __init__(self, venv: Path, folder: Path, start: Callable[..., Any], mail_port: int) -> None:
        super().__init__(venv, folder, start, mail_port)
        run(self.python, "-m", "bookshop.models", env=self._environ("snapshot", 0, self.build(""), ""))
        shoppers = runpy.run_path(str(self.shoppers_script))
        words = {word for name, street in shoppers["PEOPLE"] for word in (*name.split(), street)}
        self.people = match_any([*words, *(shoppers[name] for name in ("CITY", "POSTCODE", "PHONE", "PASSWORD"))])

    def build(self, regression: str) -> Path:
        if not (build := self.folder / f"build-{regression}").exists():
            shutil.copytree(_EXAMPLE / "bookshop", build / "bookshop")
            if regression:
                file, old, new = _EDITS[regression]
                edit(build / "bookshop" / file, old, new)
        return build

    def serve(
        self, start: Callable[..., Any], number: int, build: Path, payments: str, agent: str = ""
    ) -> tuple[int, Process]:
        port, environ = free_port(), self._environ(f"shop{number}", number, build, payments)
        command = [self.python, "-m", "uvicorn", "bookshop.app:app", "--workers", 2, "--port", port]
        # On a busy machine, uvicorn would take a worker that is still starting for a hung one.
        server = self.start_build(start, [*command, "--timeout-worker-healthcheck", 120], port, environ, agent)
        wait_until(lambda: server.log.count("startup complete") == 2, "both workers")
        return port, server

    def _environ(self, database: str, cache: int, build: Path, payments: str) -> dict[str, str]:
        return {
            "PYTHONPATH": str(build),
            "DATABASE_URL": f"postgresql+asyncpg://shop@127.0.0.1:{self.db_port}/{database}",
            "REDIS_URL": f"redis://127.0.0.1:{self.redis_port}/{cache}",
            "SMTP_PORT": str(self.mail_port),
            "PAY_URL": payments,
            "PAY_CA": str(self.folder / "cert.pem"),
        }
