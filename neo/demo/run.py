"""The whole pipeline, once."""

import secrets
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path

from neo.batch import WindowChoice, compare_store
from neo.coverage import Tests
from neo.delta import Delta, write_delta
from neo.demo.mirroring import mirror_visits
from neo.demo.traffic import REQUESTS
from neo.errors import NeoError
from neo.reports import write_report
from neo.rules import Rules
from neo.storage import open_store
from neo.visual import add_pictures, local_driver


def run_demo(folder: Path, store: str | None, say: Callable[[str], None]) -> tuple[Delta, Path]:
    """The delta and the report's first page. A store that holds earlier runs is fine: the window leaves them out."""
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

    say(f"Sending {REQUESTS} requests to a shop, mirrored to its next build and to a control")
    mirror_visits(store, secret, folder / "proxies.log")
    say("Comparing")
    window = WindowChoice(since=since, until=datetime.now(UTC))
    outcome = compare_store(store, window, Rules(), secret=secret.encode())
    delta = Tests(str(Path(__file__).with_name("openapi.yaml")), Rules()).with_coverage(outcome)
    with local_driver() as webdriver_url:
        try:
            if webdriver_url:
                say("Taking pictures of the pages that changed")
                delta = add_pictures(delta, store, webdriver_url, Rules(), secret=secret.encode())
        except NeoError as missing_extra:
            say(f"No pictures: {missing_extra}")
    write_delta(delta, folder / "delta.json")
    return delta, write_report(delta, folder / "report")
