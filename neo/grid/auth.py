"""Checks a request's HTTP Basic authentication against the users file."""

import asyncio
import base64
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from neo.grid.configuration import Configuration
from neo.grid.metrics import Metrics
from neo.grid.webdriver.protocol import WebDriverError
from neo.record import header_text

_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Neo grid", charset="UTF-8"'}


class BasicAuth:
    def __init__(self, configuration: Configuration, metrics: Metrics) -> None:
        self._configuration, self._metrics = configuration, metrics
        # Password hashes are slow on purpose. In a thread of their own, they delay neither commands nor cached logins.
        self._hash_thread = ThreadPoolExecutor(1)

    async def authenticate(self, request: web.Request) -> str:
        """Return the user's name, or raise a WebDriverError with status 401."""
        users = self._configuration.users
        scheme, _, encoded = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            name, password = _parse_credentials(encoded)
            if users.is_cached(name, password):
                return name
            if await asyncio.get_running_loop().run_in_executor(
                self._hash_thread, lambda: users.is_cached(name, password) or users.check(name, password)
            ):
                return name
            self._metrics.refused_logins.inc()
        message = "Wrong or missing name or password: use http://NAME:PASSWORD@HOST/wd/hub."
        raise WebDriverError(401, "unknown error", message, _CHALLENGE)

    def close(self) -> None:
        self._hash_thread.shutdown(wait=False, cancel_futures=True)


def _parse_credentials(encoded: str) -> tuple[str, bytes]:
    try:
        # Clients differ: some send Latin-1.
        name, _, password = header_text(base64.b64decode(encoded)).partition(":")
    except ValueError:
        return "", b""
    return name, password.encode()
