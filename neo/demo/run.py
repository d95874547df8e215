"""Runs the whole pipeline once: mirror, compare, take pictures and write the report."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from neo.batch import WindowChoice, compare_store
from neo.coverage import CoverageSource
from neo.delta import Delta, write_delta
from neo.demo.mirroring import mirror_traffic
from neo.demo.traffic import REQUEST_COUNT
from neo.errors import NeoError
from neo.reports import write_report
from neo.rules import Rules
from neo.storage import open_store
from neo.text.formatting import count
from neo.visual import add_pictures, local_driver


def run_demo(folder: Path, store: str | None, print_step: Callable[[str], None]) -> tuple[Delta, Path]:
    """Return the delta and the path of the report's first page.

    The store may hold earlier runs, because the time window excludes them.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "proxies.log").touch()
    except OSError as error:
        raise NeoError(f"cannot write to {folder}: {error.strerror}") from error
    store = store or str(folder / "store")
    open_store(store).check(write=True)
    open_store(store).check()
    secret = secrets.token_hex(32)
    since = datetime.now(UTC)

    print_step(f"Sending {count(REQUEST_COUNT, 'request')} to a shop, mirrored to its next build and to a control")
    orders, charges = mirror_traffic(store, secret, folder / "proxies.log")
    print_step(f"Customers placed {count(orders, 'order')}, and the payments service made {count(charges, 'charge')}")
    print_step("Comparing")
    window = WindowChoice(since=since, until=datetime.now(UTC))
    outcome = compare_store(store, window, Rules(), secret=secret.encode())
    delta = CoverageSource(str(Path(__file__).with_name("openapi.yaml")), Rules()).with_coverage(outcome)
    with local_driver() as webdriver_url:
        try:
            if webdriver_url:
                print_step("Taking pictures of the pages that changed")
                delta = add_pictures(delta, store, webdriver_url, Rules(), secret=secret.encode())
        except NeoError as missing_extra:
            print_step(f"No pictures: {missing_extra}")
    delta = replace(delta, store=store)
    write_delta(delta, folder / "delta.json")
    return delta, write_report(delta, folder / "report", str(folder / "delta.json"))
