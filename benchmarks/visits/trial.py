"""What the trials of both applications share: the entry, and the verdict on its records."""

import json
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from tests.proxy.running import Proxy, records
from tests.support.processes import neo


class Trial(NamedTuple):
    regression: str = ""
    moves_ids: bool = False
    """N+1's new ids are 700 higher than N's."""
    percentage: int = 100
    """Below 100, there is also a control, and the visitors come at once."""
    has_own_payments: bool = False
    """N+1 charges a payments stand-in of its own, in place of the stub."""


def start_entry(start: Callable[..., Any], folder: Path, ports: list[int], trial: Trial) -> Proxy:
    base, new, *control = (f"http://127.0.0.1:{port}" for port in ports)
    settings = {"mode": "visits", "methods": "GET,HEAD,POST,PUT,PATCH,DELETE", "percentage": trial.percentage}
    settings |= {"pool": "site", "target_hostname": new, "control_hostname": ",".join(control)}
    return Proxy(start, folder, base, "--workers", "2", **settings)


def print_verdict(folder: Path, metrics: Counter[str], note: str = "") -> None:
    neo("compare", "store", "--all", "--workers", 1, "-o", "delta.json", cwd=folder, timeout=600)
    delta = json.loads((folder / "delta.json").read_text())
    causes = [cause["title"] for cause in delta.get("causes", []) if cause["status"] == "issue"]
    statuses = {
        (one.id, one.side): one.response and one.response.status for one in records(str(folder / "store")) if one.visit
    }
    changed = sum(
        status != statuses[mirror_id, "BASE"] for (mirror_id, side), status in statuses.items() if side == "NEW"
    )
    print(
        f"{folder.name}: {delta['verdict']}, {len(causes)} causes; {metrics['copies_sent']:.0f} copies sent, "
        f"{metrics['copies_dropped']:.0f} dropped; {changed} changed statuses{note}",
        *causes,
        sep="\n    ",
        flush=True,
    )
