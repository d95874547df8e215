"""Pictures of HTML findings, taken by a browser behind any WebDriver address. Importing this needs no extra."""

import importlib.util
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from neo.errors import NeoError
from neo.visual.addresses import parse_origin, parse_webdriver_url
from neo.visual.local_driver import local_driver

if TYPE_CHECKING:
    from neo.delta import Delta
    from neo.rules import Rules

__all__ = ["DEFAULT_MAX_PAGES", "add_pictures", "check_options", "local_driver"]

DEFAULT_MAX_PAGES = 60


def check_options(webdriver_url: str, origins: Sequence[str] = ()) -> None:
    """Raises `NeoError` for all that `add_pictures` would, so that a typing error costs no comparison."""
    parse_webdriver_url(webdriver_url)
    for origin in origins:
        parse_origin(origin)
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
    """The delta with pictures and `visible`. Whatever fails becomes a blind spot, and the verdict never changes."""
    check_options(webdriver_url, origins)
    from neo.visual.pictures import illustrate

    return illustrate(
        delta,
        store_address,
        parse_webdriver_url(webdriver_url),
        rules,
        origins=[parse_origin(origin) for origin in origins],
        max_pages=max_pages,
        secret=secret,
        on_progress=on_progress or (lambda done, total: None),
    )
