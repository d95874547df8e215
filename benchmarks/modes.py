"""What each mode costs on one real application, and so on a site of 350 million requests a day.

    python -m benchmarks.modes --venv VENV [MODE...]

The application is the shop of `../shared/cases/shop`, and VENV is that of `benchmarks.sandbox`. Its shoppers sign in,
read and place an order. One worker mirrors them all, and stores both sides in a folder. Each mode runs with a few
shoppers and with many. The figures are the difference for each mirrored request, so no start-up counts. The peer is
build N itself: its CPU for each request in the same run, without its database. Comparing is timed whole, on the larger
store and in this process, so its figure includes what a run does only once.
"""

import argparse
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from benchmarks.sandbox.shop import OscarShop
from benchmarks.sandbox.trial import Production
from benchmarks.visits.servers import open_servers
from neo.batch import WindowChoice, compare_store
from tests.proxy.running import SECRET, Proxy, get
from tests.support.processes import Process, free_port, processes, wait_until

_ALL_METHODS = "GET,HEAD,POST,PUT,PATCH,DELETE"
_MODES = {"requests": "GET,HEAD", "visits": _ALL_METHODS, "sandbox": _ALL_METHODS}
_FEW, _MANY = (2,), (2, 8, 8)
_MIRRORED_A_DAY = 350_000_000 / 100


def _cpu_seconds(process: Process) -> float:
    parent = psutil.Process(process.pid)
    return sum(sum(one.cpu_times()[:2]) for one in (parent, *parent.children(recursive=True)))


def _seconds_to_compare(store: Path) -> float:
    start = time.process_time()
    delta = compare_store(str(store), WindowChoice(), workers=0, secret=SECRET.encode()).delta
    seconds, totals = time.process_time() - start, delta.totals
    print(
        f"({delta.verdict}: {totals.pairs} pairs, {totals.identical} identical, {totals.uncompared} uncompared)",
        flush=True,
    )
    return seconds


def _run(shop: OscarShop, mode: str, rounds: tuple[int, ...]) -> Counter[str]:
    with tempfile.TemporaryDirectory() as name, processes() as start:
        folder, is_sandbox = Path(name), mode == "sandbox"
        production = Production(shop, start, folder, "", "record" * is_sandbox)
        payments, database = production.payments, 0
        if mode == "visits":
            tls = (shop.folder / "cert.pem", shop.folder / "key.pem")
            start([shop.python, *shop.payments_command, port := free_port(), folder / "own-ledger", *tls], port)
            payments, database = f"https://127.0.0.1:{port}", 1
            shop.restore(database)
        port, _ = shop.serve(start, database, shop.build(""), payments, "sandbox" * is_sandbox)
        if mode == "visits":  # N has had a first shopper, and both databases must be the same.
            shop.drive(f"http://127.0.0.1:{port}", 1, 1)
        elif mode == "requests":
            get(port, "/api/products/")
        settings = {
            "mode": mode,
            "methods": _MODES[mode],
            "target_hostname": f"127.0.0.1:{port}",
            "on_overload": "keep",
        }
        entry = Proxy(start, folder, production.url, rules='[mirror]\ntimeout = "1m"', **settings).ready()
        wait_until(lambda: entry.metrics()["mirror_percentage"], "the worker to mirror")
        for shoppers in rounds:
            shop.drive(entry.url, shoppers, 1)
        metrics = entry.settled()
        totals = {"proxy": _cpu_seconds(entry.process), "build": _cpu_seconds(production.process)}
        entry.stop()
        totals["compare"] = _seconds_to_compare(folder / "store")
        totals["bytes"] = sum(path.stat().st_size for path in (folder / "store").rglob("*") if path.is_file())
        return Counter(totals | {"requests": metrics["requests_seen"], "mirrored": metrics["copies_sent"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("modes", nargs="*", metavar="MODE", help=f"any of {', '.join(_MODES)}")
    parser.add_argument("--venv", type=Path, required=True)
    options = parser.parse_args()
    if not set(options.modes) <= _MODES.keys():
        parser.error(f"the modes are {' '.join(_MODES)}")
    with (
        tempfile.TemporaryDirectory() as folder,
        open_servers(OscarShop, options.venv.absolute(), Path(folder)) as shop,
    ):
        for mode in options.modes or _MODES:
            more = _run(shop, mode, _MANY)
            compare = more["compare"] / more["mirrored"]
            more.subtract(_run(shop, mode, _FEW))
            proxy, size = (more[name] / more["mirrored"] for name in ("proxy", "bytes"))
            build, cores = more["build"] / more["requests"], _MIRRORED_A_DAY / 86_400
            print(
                f"{mode}: {more['mirrored']:.0f} of {more['requests']:.0f} requests mirrored",
                f"for each: proxy {proxy * 1000:.1f} ms ({proxy / build:.2f} times the build's {build * 1000:.0f} ms),"
                f" comparing {compare * 1000:.1f} ms, {size / 1000:.1f} KB stored",
                f"1% of 350 million a day: proxy {proxy * cores:.2f} cores, comparing {compare * cores:.2f} cores,"
                f" {size * _MIRRORED_A_DAY / 1e9:.0f} GB a day",
                sep="\n    ",
                flush=True,
            )


if __name__ == "__main__":
    main()
