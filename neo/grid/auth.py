"""HTTP Basic authentication."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from neo.grid.configuration import Configuration
from neo.grid.metrics import Metrics
from neo.grid.webdriver.protocol import WebDriverError
from neo.record import header_text

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Neo grid", charset="UTF-8"'}


class Login:
    def __init__(self, configuration: Configuration, metrics: Metrics) -> None:
        self._configuration, self._metrics = configuration, metrics
        # Hashes are slow on purpose. On one thread, wrong passwords delay neither commands nor known users.
        self._hashing = ThreadPoolExecutor(1)

    async def user(self, request: web.Request) -> str:
        """The name of the user, or a 401."""
        users = self._configuration.users
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            name, password = _credentials(encoded)
            if users.remembers(name, password):
                return name
            if await asyncio.get_running_loop().run_in_executor(
                self._hashing, lambda: users.remembers(name, password) or users.check(name, password)
            ):
                return name
            self._metrics.refused_logins.inc()
        message = "Wrong or missing name or password: use http://NAME:PASSWORD@HOST/wd/hub."
        raise WebDriverError(401, "unknown error", message, _CHALLENGE)

    def close(self) -> None:
        self._hashing.shutdown(wait=False, cancel_futures=True)


def _credentials(encoded: str) -> tuple[str, bytes]:
    try:
        # Clients differ: some send Latin-1.
        name, _, password = header_text(base64.b64decode(encoded)).partition(":")
    except ValueError:
        return "", b""
    return name, password.encode()
