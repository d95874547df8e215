"""Adds screenshots to a delta's HTML findings, using a browser at any WebDriver address.

Importing this package does not need Selenium or Pillow. Only `add_pictures` does.
"""

import importlib.util
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from neo.errors import NeoError
from neo.visual.addresses import parse_origin, parse_webdriver_url
from neo.visual.local_driver import local_driver
from neo.wire.tls import tls_context_from_environment

if TYPE_CHECKING:
    from neo.delta import Delta
    from neo.rules import Rules

__all__ = ["DEFAULT_MAX_PAGES", "add_pictures", "check_options", "local_driver"]

DEFAULT_MAX_PAGES = 60


def check_options(webdriver_url: str, origins: Sequence[str] = ()) -> None:
    """Raise the `NeoError` that `add_pictures` would raise, so that a typo is found before the comparison runs."""
    parse_webdriver_url(webdriver_url)
    for origin in origins:
        parse_origin(origin)
    if origins:
        tls_context_from_environment()
    if not all(map(importlib.util.find_spec, ("selenium", "PIL"))):
        raise NeoError('--visual needs Selenium and Pillow: run `pip install ".[grid]"` in the checkout')


def add_pictures(
    delta: "Delta",
    store_address: str,
    webdriver_url: str,
    rules: "Rules",
    *,
    origins: Sequence[str] = (),
    max_pages: int = DEFAULT_MAX_PAGES,
    secret: bytes | None = None,
    on_progress: Callable[[int, int], None] | None = None,
) -> "Delta":
    """Return the delta with pictures, and with `visible` set on its HTML findings.

    Any failure becomes a blind spot. The verdict never changes.
    """
    check_options(webdriver_url, origins)
    from neo.visual.pictures import attach_pictures

    return attach_pictures(
        delta,
        store_address,
        parse_webdriver_url(webdriver_url),
        rules,
        origins=[parse_origin(origin) for origin in origins],
        max_pages=max_pages,
        secret=secret,
        on_progress=on_progress or (lambda done, total: None),
    )
