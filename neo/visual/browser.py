"""Screenshots of whole pages, by standard WebDriver commands alone.

The page travels inside a command, so the browser needs no way to this machine or to anything else.
"""

import contextlib
import io
import logging
import os
from dataclasses import dataclass
from itertools import accumulate, product
from pathlib import Path
from typing import Any
from urllib.parse import quote

from PIL import Image
from selenium import webdriver
from selenium.common import SessionNotCreatedException, WebDriverException
from selenium.webdriver.common.proxy import Proxy, ProxyType
from selenium.webdriver.remote.client_config import ClientConfig
from urllib3 import Retry
from urllib3.exceptions import HTTPError

from neo.text.quantities import is_loopback
from neo.visual.addresses import WebDriverAddress
from neo.visual.chromium import chromium_flags
from neo.visual.document import SCREEN_HEIGHT

WIDTHS = (1280, 375)
GREATEST_HEIGHT = 8000
PATIENCE = 90
_MOST_SESSIONS = 3
_WINDOW = (sum(WIDTHS) + 45, 1200)

_POLICY = "default-src 'none'; style-src 'unsafe-inline' data:; img-src data:; font-src data:"
_STAGE = "data:text/html," + quote(
    f'<!doctype html><meta http-equiv="Content-Security-Policy" content="{_POLICY}">'
    '<meta http-equiv="X-DNS-Prefetch-Control" content="off"><body style="margin: 0; background: white">'
)
_MOVE = "Object.assign(document.body.firstChild.style, {left: `-${arguments[0]}px`, top: `-${arguments[1]}px`})"
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "app.update.auto": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
_FAILURES = (WebDriverException, HTTPError, OSError, ValueError, KeyError, TypeError)

log = logging.getLogger(__name__)


class CameraFailure(Exception):
    """The message is a sentence for the report."""


@dataclass(frozen=True)
class Shot:
    image: Image.Image
    is_cut: bool
    """The page goes on below or beside it."""


class Camera:
    """Starts its browser when first needed, and another if that one fails."""

    def __init__(self, address: WebDriverAddress) -> None:
        self._address = address
        self._script = (Path(__file__).parent / "show_page.js").read_text("utf-8")
        self._driver: webdriver.Remote | None = None
        self._sessions_left = _MOST_SESSIONS
        self._failure = ""

    def check(self) -> None:
        """Raises if no further browser will be tried."""
        if self._driver is None and not self._sessions_left:
            raise CameraFailure(self._failure)

    def shoot(self, html: str) -> list[Shot]:
        """One for each of `WIDTHS`."""
        self.check()
        try:
            return self._shoot(self._driver or self._open(), html)
        except _FAILURES as error:
            if self._driver is None:
                self._sessions_left = 0
            what = "failed" if self._driver else "could not be started"
            self._failure = f"The browser at {self._address.url} {what}: {self._in_words(error)}."
            log.warning("no pictures: %s", self._failure)
            self.close()
            raise CameraFailure(self._failure) from error

    def close(self) -> None:
        driver, self._driver = self._driver, None
        if driver is not None:
            with contextlib.suppress(*_FAILURES):
                driver.quit()

    def _open(self) -> webdriver.Remote:
        self._sessions_left -= 1
        # Chromium does not start as root with its own sandbox on. Whether a remote one is root shows only by trying.
        is_root = os.geteuid() == 0
        try:
            driver = self._new_session(as_root=is_root and is_loopback(self._address.host))
        except SessionNotCreatedException:
            if not is_root or is_loopback(self._address.host):
                raise
            driver = self._new_session(as_root=True)
        self._driver = driver
        with contextlib.suppress(WebDriverException):  # A smaller window only takes more screenshots.
            driver.set_window_size(*_WINDOW)
        driver.get(_STAGE)
        return driver

    def _new_session(self, *, as_root: bool) -> webdriver.Remote:
        chrome, edge, firefox = webdriver.ChromeOptions(), webdriver.EdgeOptions(), webdriver.FirefoxOptions()
        flags = [*chromium_flags(as_root=as_root), "--window-size={},{}".format(*_WINDOW)]
        for options, flag in product((chrome, edge), flags):
            options.add_argument(flag)
        firefox.add_argument("-headless")
        for name, value in _FIREFOX_PREFERENCES.items():
            firefox.set_preference(name, value)
        config = ClientConfig(
            self._address.url,
            username=self._address.username or None,
            password=self._address.password or None,
            timeout=PATIENCE,
            proxy=Proxy({"proxyType": ProxyType.DIRECT if is_loopback(self._address.host) else ProxyType.SYSTEM}),
            init_args_for_pool_manager={"init_args_for_pool_manager": {"retries": Retry(0, read=False)}},
        )
        return webdriver.Remote(self._address.url, options=[chrome, edge, firefox], client_config=config)

    def _shoot(self, driver: webdriver.Remote, html: str) -> list[Shot]:
        layout: dict[str, Any] = driver.execute_async_script(self._script, html, WIDTHS, SCREEN_HEIGHT, GREATEST_HEIGHT)
        frames, (across, down) = layout["frames"], layout["window"]
        if min(across, down) < 200:
            raise WebDriverException(f"its window is only {across} by {down} pixels")
        sheet = Image.new("RGB", (sum(WIDTHS), max(frame["height"] for frame in frames)))
        for corner in product(range(0, sheet.width, across), range(0, sheet.height, down)):
            if corner != (0, 0):
                driver.execute_script(_MOVE, *corner)
            # On a dense screen, a screenshot has more pixels than its window.
            sheet.paste(Image.open(io.BytesIO(driver.get_screenshot_as_png())).resize((across, down)), corner)
        return [
            Shot(sheet.crop((right - width, 0, right, frame["height"])), frame["isCut"])
            for width, right, frame in zip(WIDTHS, accumulate(WIDTHS), frames, strict=True)
        ]

    def _in_words(self, error: Exception) -> str:
        if isinstance(error, HTTPError | OSError):
            return "it gave no answer"
        if not isinstance(error, WebDriverException):
            return "it does not speak WebDriver"
        words = " ".join(str(error.msg).partition("; For documentation")[0].split())
        return (words.replace(self._address.password, "…") if self._address.password else words)[:300].rstrip(".")
