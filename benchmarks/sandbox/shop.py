"""The trials. N+1 gets the very settings of N: its database, its cache, its mail server and its payments."""

import json
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.sandbox.leaks import find_leaks
from benchmarks.visits.shop import SHOP, Shop
from tests.proxy.running import Proxy
from tests.support.processes import Process, free_port, neo, processes, wait_until

_COUNT_ROWS = """SELECT tablename,
    (xpath('//n/text()', query_to_xml(format('SELECT count(*) AS n FROM %I', tablename), false, true, '')))[1]
    FROM pg_tables WHERE schemaname = 'public'"""
# Oscar makes this row at a product's first use. Two shoppers at once race for it, and one of them gets a 500.
_ADD_PRODUCT_RECORDS = """INSERT INTO analytics_productrecord
    (product_id, num_views, num_basket_additions, num_purchases, score) SELECT id, 0, 0, 0, 0 FROM catalogue_product"""


class Trial(NamedTuple):
    regression: str = ""
    most_causes: int = 3
    shoppers: int = 2
    at_once: int = 1


TRIALS = {
    "unchanged": Trial(),
    "eight": Trial(shoppers=8, at_once=8),
    **{name: Trial(name, 6 if name == "R3" else 3) for name in ("R1", "R2", "R3", "R4", "R5", "R6")},
}


class Production:
    """Build N on a fresh snapshot, with its payments. One shopper has been there, so its caches are warm."""

    def __init__(self, shop: Shop, start: Callable[..., Any], scratch: Path, agent: str) -> None:
        self._shop, self._ledger, self._mails_before = shop, scratch / "ledger", shop.mails_sent
        port, tls = free_port(), (shop.folder / "cert.pem", shop.folder / "key.pem")
        start([shop.python, SHOP / "payments.py", port, self._ledger, *tls], port)
        self.payments = f"https://127.0.0.1:{port}"
        shop.restore(0)
        shop.sql("shop0", _ADD_PRODUCT_RECORDS)
        port, self.process = shop.serve(start, 0, shop.build(""), self.payments, agent)
        self.url = f"http://127.0.0.1:{port}"
        _drive(shop, self.url, 1, 1)

    def side_effects(self) -> Counter[str]:
        rows = (line.split("|") for line in self._shop.sql("shop0", _COUNT_ROWS).splitlines())
        return Counter(
            {
                "charges": len(self._ledger.read_text().splitlines()),
                "mails": self._shop.mails_sent - self._mails_before,
                "Redis keys": int(self._shop.redis(0, "DBSIZE")),
                **{f"rows of {table}": int(count) for table, count in rows},
            }
        )


@cache
def _effects_alone(shop: Shop, shoppers: int) -> Counter[str]:
    """Run the same shoppers with no Neo at all, one by one."""
    with tempfile.TemporaryDirectory() as scratch, processes() as start:
        production = Production(shop, start, Path(scratch), agent="")
        _drive(shop, production.url, shoppers, 1)
        return production.side_effects()


def run_trial(shop: Shop, folder: Path, trial: Trial) -> bool:
    """Print the result, and return whether it is the expected one."""
    folder.mkdir(parents=True)
    alone = _effects_alone(shop, trial.shoppers)
    # The ledger is the payment provider's own file, so it is kept out of the folder that is searched.
    with tempfile.TemporaryDirectory() as scratch, processes() as start:
        production = Production(shop, start, Path(scratch), "record")
        port, sandbox = shop.serve(start, 0, shop.build(trial.regression), production.payments, "sandbox")
        settings = {"mode": "sandbox", "methods": "GET,HEAD,POST,PUT,PATCH,DELETE", "pool": "site"}
        # N+1 loads the application at its first request, and that may take long on a small machine.
        settings |= {"target_hostname": f"127.0.0.1:{port}", "on_overload": "keep", "rules": '[mirror]\ntimeout = "1m"'}
        entry = Proxy(start, folder, production.url, "--workers", "2", **settings).ready()
        wait_until(lambda: all(entry.metrics()["mirror_percentage"] for _ in range(10)), "both workers")
        all_served = _drive(shop, entry.url, trial.shoppers, trial.at_once)
        metrics = entry.settled()
        entry.stop()
        effects = production.side_effects()
        _keep_logs(folder, entry=entry.process, base=production.process, new=sandbox)
    compared = neo("compare", "store", "--all", "--workers", 1, "-o", "delta.json", cwd=folder, timeout=600)
    reported = neo("report", "delta.json", cwd=folder)
    (folder / "batch.log").write_text(compared.stdout + compared.stderr + reported.stdout + reported.stderr)
    delta = json.loads((folder / "delta.json").read_text())
    causes = [cause["title"] for cause in delta.get("causes", []) if cause["status"] == "issue"]
    uncompared = {name.partition(":")[2]: count for name, count in (+metrics).items() if "uncompared:" in name}
    other_effects = {name: (alone[name], effects[name]) for name in alone | effects if alone[name] != effects[name]}
    leaks, searched = find_leaks(folder)
    is_judged_rightly = 0 < len(causes) <= trial.most_causes if trial.regression else delta["verdict"] == "pass"
    is_met = is_judged_rightly and all_served and not (other_effects or leaks)
    rows = sum(count for name, count in effects.items() if name.startswith("rows"))
    print(
        f"{folder.name}: {'met' if is_met else 'MISSED'}; {delta['verdict']}, {len(causes)} causes",
        f"{metrics['copies_sent']:.0f} copies sent, {metrics['copies_dropped']:.0f} dropped; uncompared: {uncompared}",
        f"{effects['charges']} charges, {effects['mails']} mails, {rows} rows, {effects['Redis keys']} Redis keys: "
        + (f"production alone had others: {other_effects}" if other_effects else "as in production alone"),
        f"{leaks.total()} values of shoppers in {searched / 1e6:.1f} MB {dict(leaks.most_common(8)) or ''}",
        *([] if all_served else ["a shopper got an error"]),
        *(causes or delta.get("reasons", [])),
        sep="\n    ",
        flush=True,
    )
    return is_met


def _drive(shop: Shop, url: str, shoppers: int, at_once: int) -> bool:
    """Return whether every shopper came to the end. Only shoppers at once may fail."""
    command = list(map(str, [shop.python, "-B", SHOP / "drive.py", url, shoppers, at_once]))
    return subprocess.run(command, check=at_once == 1, stdout=subprocess.DEVNULL).returncode == 0


def _keep_logs(folder: Path, **servers: Process) -> None:
    for name, process in servers.items():
        (folder / f"{name}.log").write_text(process.log)
