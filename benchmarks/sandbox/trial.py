"""One trial. N+1 gets the very settings of N: its database, its cache, its mail server and its payments."""

import json
import re
import subprocess
import tempfile
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.sandbox.leaks import count_journaled, find_leaks, keep_journals
from benchmarks.visits.servers import Servers
from tests.proxy.running import Proxy
from tests.support.processes import Process, free_port, neo, processes, wait_until

_COUNT_ROWS = """SELECT tablename,
    (xpath('//n/text()', query_to_xml(format('SELECT count(*) AS n FROM %I', tablename), false, true, '')))[1]
    FROM pg_tables WHERE schemaname = 'public'"""
_ADD_READER = "DROP ROLE IF EXISTS reader; CREATE ROLE reader LOGIN IN ROLE pg_read_all_data"


class Trial(NamedTuple):
    change: str = ""
    """The name of N+1's build."""
    says: str = ""
    """A pattern that the title of a cause must match. Without one, the build must pass."""
    most_causes: int = 3
    shoppers: int = 2
    at_once: int = 1
    base: str = ""
    """The name of N's build."""
    reads_from: bool = False


class Application(Servers, ABC):
    people: re.Pattern[bytes]
    """Matches what no file may hold."""
    payments_command: tuple[object, ...]
    """It takes a port, a ledger, a certificate and its key."""
    shoppers_script: Path
    """It takes a URL, the number of shoppers, and how many come at once."""

    @abstractmethod
    def build(self, regression: str) -> Path: ...

    @abstractmethod
    def serve(
        self, start: Callable[..., Any], number: int, build: Path, payments: str, agent: str = ""
    ) -> tuple[int, Process]: ...

    def drive(self, url: str, shoppers: int, at_once: int) -> bool:
        """Return whether every shopper came to the end. Only shoppers at once may fail."""
        command = list(map(str, [self.python, "-B", self.shoppers_script, url, shoppers, at_once]))
        return subprocess.run(command, check=at_once == 1, stdout=subprocess.DEVNULL).returncode == 0


def edit(file: Path, old: str, new: str) -> None:
    text = file.read_text()
    if text.count(old) != 1:
        raise ValueError(f"{file} has {old!r} {text.count(old)} times, not once")
    file.write_text(text.replace(old, new))


class Production:
    """Build N on a fresh snapshot, with its payments. One shopper has been there, so its caches are warm."""

    def __init__(self, app: Application, start: Callable[..., Any], scratch: Path, build: str, agent: str) -> None:
        self._app, self._ledger, self._mails_before = app, scratch / "ledger", app.mails_sent
        port, tls = free_port(), (app.folder / "cert.pem", app.folder / "key.pem")
        start([app.python, *app.payments_command, port, self._ledger, *tls], port)
        self.payments = f"https://127.0.0.1:{port}"
        app.restore(0)
        port, self.process = app.serve(start, 0, app.build(build), self.payments, agent)
        self.url = f"http://127.0.0.1:{port}"
        app.drive(self.url, 1, 1)

    def stop(self) -> Counter[str]:
        """Let the background tasks finish, and return the side effects."""
        self.process.stop()
        rows = (line.split("|") for line in self._app.sql("shop0", _COUNT_ROWS).splitlines())
        return Counter(
            {
                "charges": len(self._ledger.read_text().splitlines()),
                "mails": self._app.mails_sent - self._mails_before,
                "Redis keys": int(self._app.redis(0, "DBSIZE")),
                **{f"rows of {table}": int(count) for table, count in rows},
            }
        )


@cache
def _effects_alone(app: Application, build: str, shoppers: int) -> Counter[str]:
    """Run the same shoppers with no Neo at all, one by one."""
    with tempfile.TemporaryDirectory() as scratch, processes() as start:
        production = Production(app, start, Path(scratch), build, agent="")
        app.drive(production.url, shoppers, 1)
        return production.stop()


def _mirror(app: Application, folder: Path, trial: Trial) -> tuple[bool, Counter[str], Counter[str]]:
    """Return whether all shoppers were served, the entry's metrics, and the side effects."""
    agent = "sandbox"
    if trial.reads_from:
        app.sql("postgres", _ADD_READER)
        agent += f" --read-from postgresql://reader@127.0.0.1:{app.db_port}/shop0"
    # The ledger is the payment provider's own file, so it is kept out of the folder that is searched.
    with tempfile.TemporaryDirectory() as scratch, processes() as start:
        production = Production(app, start, Path(scratch), trial.base, "record")
        port, sandbox = app.serve(start, 0, app.build(trial.change), production.payments, agent)
        settings = {"mode": "sandbox", "methods": "GET,HEAD,POST,PUT,PATCH,DELETE", "pool": "site"}
        # N+1 loads the application at its first request, and that may take long on a small machine.
        settings |= {"target_hostname": f"127.0.0.1:{port}", "on_overload": "keep", "rules": '[mirror]\ntimeout = "1m"'}
        entry = Proxy(start, folder, production.url, "--workers", "2", **settings).ready()
        wait_until(lambda: all(entry.metrics()["mirror_percentage"] for _ in range(10)), "both workers")
        all_served = app.drive(entry.url, trial.shoppers, trial.at_once)
        metrics = entry.settled()
        entry.stop()
        effects = production.stop()
        for name, process in {"entry": entry.process, "base": production.process, "new": sandbox}.items():
            (folder / f"{name}.log").write_text(process.log)
    return all_served, metrics, effects


def run_trial(app: Application, folder: Path, trial: Trial) -> bool:
    """Print the result, and return whether it is the expected one."""
    folder.mkdir(parents=True)
    alone = _effects_alone(app, trial.base, trial.shoppers)
    with keep_journals(folder):
        all_served, metrics, effects = _mirror(app, folder, trial)
    compared = neo("compare", "store", "--all", "--workers", 1, "-o", "delta.json", cwd=folder, timeout=600)
    reported = neo("report", "delta.json", cwd=folder)
    (folder / "batch.log").write_text(compared.stdout + compared.stderr + reported.stdout + reported.stderr)
    delta = json.loads((folder / "delta.json").read_text())
    causes = [cause["title"] for cause in delta.get("causes", []) if cause["status"] == "issue"]
    uncompared = {name.partition(":")[2]: count for name, count in (+metrics).items() if "uncompared:" in name}
    other_effects = {name: (alone[name], effects[name]) for name in alone | effects if alone[name] != effects[name]}
    leaks, searched = find_leaks(folder, app.people)
    is_found = len(causes) <= trial.most_causes and any(re.search(trial.says, title) for title in causes)
    is_judged_rightly = is_found if trial.says else delta["verdict"] == "pass"
    has_all_journals = count_journaled(folder) >= metrics["records_spooled"]
    is_met = is_judged_rightly and all_served and has_all_journals and not (other_effects or leaks)
    rows = sum(count for name, count in effects.items() if name.startswith("rows"))
    print(
        f"{folder.name}: {'met' if is_met else 'MISSED'}; {delta['verdict']}, {len(causes)} causes",
        f"{metrics['copies_sent']:.0f} copies sent, {metrics['copies_dropped']:.0f} dropped; uncompared: {uncompared}",
        f"{effects['charges']} charges, {effects['mails']} mails, {rows} rows, {effects['Redis keys']} Redis keys: "
        + (f"production alone had others: {other_effects}" if other_effects else "as in production alone"),
        f"{leaks.total()} values of shoppers in {searched / 1e6:.1f} MB {dict(leaks.most_common(8)) or ''}",
        *([] if all_served else ["a shopper got an error"]),
        *([] if has_all_journals else ["a journal was deleted before it could be searched"]),
        *(causes or delta.get("reasons", [])),
        sep="\n    ",
        flush=True,
    )
    return is_met
