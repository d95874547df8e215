"""Takes screenshots of whole pages, using only standard WebDriver commands.

The page's HTML is sent inside a command, so the browser needs no network access to this machine or any other.
"""

import contextlib
import io
import logging
from dataclasses import dataclass
from itertools import accumulate, product
from pathlib import Path
from typing import Any
from urllib.parse import quote

from PIL import Image
from selenium import webdriver
from selenium.common import WebDriverException
from selenium.webdriver.common.proxy import Proxy, ProxyType
from selenium.webdriver.remote.client_config import ClientConfig
from urllib3 import Retry
from urllib3.exceptions import HTTPError

from neo.text.addresses import is_loopback
from neo.visual.addresses import WebDriverAddress
from neo.visual.chromium import chromium_flags
from neo.visual.document import SCREEN_HEIGHT

WIDTHS = (1280, 375)
MAX_PAGE_HEIGHT = 8000
COMMAND_TIMEOUT_SECONDS = 90
_MAX_SESSIONS = 3
_WINDOW_SIZE = (sum(WIDTHS) + 45, 1200)

_CONTENT_SECURITY_POLICY = "default-src 'none'; style-src 'unsafe-inline' data:; img-src data:; font-src data:"
_BLANK_PAGE_URL = "data:text/html," + quote(
    f'<!doctype html><meta http-equiv="Content-Security-Policy" content="{_CONTENT_SECURITY_POLICY}">'
    '<meta http-equiv="X-DNS-Prefetch-Control" content="off"><body style="margin: 0; background: white">'
)
_SCROLL_SCRIPT = (
    "Object.assign(document.body.firstChild.style, {left: `-${arguments[0]}px`, top: `-${arguments[1]}px`})"
)
_FIREFOX_PREFERENCES = {
    "network.dns.disabled": True,
    "app.normandy.enabled": False,
    "app.shield.optoutstudies.enabled": False,
    "app.update.auto": False,
    "datareporting.policy.dataSubmissionEnabled": False,
}
_DRIVER_ERRORS = (WebDriverException, HTTPError, OSError, ValueError, KeyError, TypeError)

log = logging.getLogger(__name__)


class BrowserError(Exception):
    """The browser failed or did not start. The message is a sentence for the report."""


@dataclass(frozen=True)
class Screenshot:
    image: Image.Image
    is_cut: bool
    """Whether the page has content that the screenshot does not show."""


class Browser:
    """A WebDriver session that starts on first use, and is replaced if it fails."""

    def __init__(self, address: WebDriverAddress) -> None:
        self._address = address
        self._script = (Path(__file__).parent / "show_page.js").read_text("utf-8")
        self._driver: webdriver.Remote | None = None
        self._sessions_left = _MAX_SESSIONS
        self._last_error = ""

    def check_available(self) -> None:
        """Raise BrowserError if there is no session and no other will be tried."""
        if self._driver is None and not self._sessions_left:
            raise BrowserError(self._last_error)

    def take_screenshots(self, html: str) -> list[Screenshot]:
        """Return one screenshot for each of `WIDTHS`."""
        self.check_available()
        try:
            return self._take_screenshots(self._driver or self._start_session(), html)
        except _DRIVER_ERRORS as error:
            if self._driver is None:
                self._sessions_left = 0
            outcome = "failed" if self._driver else "could not be started"
            self._last_error = f"The browser at {self._address.url} {outcome}: {self._describe_error(error)}."
            log.warning("no pictures: %s", self._last_error)
            self.close()
            raise BrowserError(self._last_error) from error

    def close(self) -> None:
        driver, self._driver = self._driver, None
        if driver is not None:
            with contextlib.suppress(*_DRIVER_ERRORS):
                driver.quit()

    def _start_session(self) -> webdriver.Remote:
        self._sessions_left -= 1
        driver = self._driver = self._new_session()
        with contextlib.suppress(WebDriverException):  # A smaller window also works, with more screenshots.
            driver.set_window_size(*_WINDOW_SIZE)
        driver.get(_BLANK_PAGE_URL)
        return driver

    def _new_session(self) -> webdriver.Remote:
        chrome, edge, firefox = webdriver.ChromeOptions(), webdriver.EdgeOptions(), webdriver.FirefoxOptions()
        flags = [*chromium_flags(), "--window-size={},{}".format(*_WINDOW_SIZE)]
        for options, flag in product((chrome, edge), flags):
            options.add_argument(flag)
        firefox.add_argument("-headless")
        for name, value in _FIREFOX_PREFERENCES.items():
            firefox.set_preference(name, value)
        config = ClientConfig(
            self._address.url,
            username=self._address.username or None,
            password=self._address.password or None,
            timeout=COMMAND_TIMEOUT_SECONDS,
            proxy=Proxy({"proxyType": ProxyType.DIRECT if is_loopback(self._address.host) else ProxyType.SYSTEM}),
            init_args_for_pool_manager={"init_args_for_pool_manager": {"retries": Retry(0, read=False)}},
        )
        return webdriver.Remote(self._address.url, options=[chrome, edge, firefox], client_config=config)

    def _take_screenshots(self, driver: webdriver.Remote, html: str) -> list[Screenshot]:
        layout: dict[str, Any] = driver.execute_async_script(self._script, html, WIDTHS, SCREEN_HEIGHT, MAX_PAGE_HEIGHT)
        frames, (window_width, window_height) = layout["frames"], layout["window"]
        if min(window_width, window_height) < 200:
            raise WebDriverException(f"its window is only {window_width} by {window_height} pixels")
        canvas = Image.new("RGB", (sum(WIDTHS), max(frame["height"] for frame in frames)))
        for corner in product(range(0, canvas.width, window_width), range(0, canvas.height, window_height)):
            if corner != (0, 0):
                driver.execute_script(_SCROLL_SCRIPT, *corner)
            # On a high-DPI screen, a screenshot has more pixels than the window.
            png = io.BytesIO(driver.get_screenshot_as_png())
            canvas.paste(Image.open(png).resize((window_width, window_height)), corner)
        return [
            Screenshot(canvas.crop((right - width, 0, right, frame["height"])), frame["isCut"])
            for width, right, frame in zip(WIDTHS, accumulate(WIDTHS), frames, strict=True)
        ]

    def _describe_error(self, error: Exception) -> str:
        if isinstance(error, HTTPError | OSError):
            return "it did not answer"
        if not isinstance(error, WebDriverException):
            return "its reply is not a WebDriver response"
        message = " ".join(str(error.msg).partition("; For documentation")[0].split())
        return (message.replace(self._address.password, "…") if self._address.password else message)[:300].rstrip(".")
