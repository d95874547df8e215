"""Holds one client's HTTP connections and cookies. It wraps Locust's `FastHttpSession`."""

from http.cookiejar import Cookie, CookieJar
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import Request

import geventhttpclient.client
from locust.contrib.fasthttp import FastHttpSession, FastResponse

from neo.load.client.network import Deadline, tls_context
from neo.load.failure import Failure
from neo.load.plan import Plan

# The library would send a GET again, silently, when the server drops the connection instead of answering.
geventhttpclient.client.IDEMPOTENT_METHODS = frozenset()  # type: ignore[misc, unused-ignore]

_ANY_STATUS = frozenset(range(100, 1000))
_REDIRECTS = frozenset({301, 302, 303, 307, 308})
_MAX_REDIRECTS = 10


class _RaiseErrors:
    """Replaces Locust's request event, because `StepTimer` does the counting."""

    @staticmethod
    def fire(exception: BaseException | None, **_: Any) -> None:
        if exception:
            raise exception


class _Response(FastResponse):
    def _content(self) -> Any:
        # These responses have no body, but may have a Content-Encoding that the library would try to undo.
        if self.status_code in (204, 304) or (self.request and self.request.method == "HEAD"):
            return b""
        try:
            return super()._content()  # type: ignore[no-untyped-call]
        except ValueError:
            raise Failure("the reply's Content-Encoding is not gzip, deflate or br") from None


class _LazyCookieJar(CookieJar):
    """A cookie jar that does nothing until a cookie is set. The standard jar is slow even when it is empty."""

    _is_used = False

    def set_cookie(self, cookie: Cookie) -> None:
        self._is_used = True
        super().set_cookie(cookie)

    def add_cookie_header(self, request: Request) -> None:
        if self._is_used:
            super().add_cookie_header(request)

    def extract_cookies(self, response: Any, request: Request) -> None:
        if "set-cookie" in response.headers:
            super().extract_cookies(response, request)


class HttpSession:
    def __init__(self, plan: Plan, headers: dict[str, str]) -> None:
        self.plan = plan
        self.headers = dict(headers)
        """These headers are sent to the host under test, and to no other."""
        self._origin = _origin_of(plan.host)
        self._session = FastHttpSession(
            plan.host,
            _RaiseErrors,
            None,
            insecure=plan.insecure,
            ssl_context_factory=lambda cafile=None: tls_context(plan.insecure),
            max_retries=0,
            network_timeout=None,
            connection_timeout=None,
            concurrency=10,
            headers={"User-Agent": "neo-load"},
        )
        self._session.client.valid_response_codes = _ANY_STATUS  # type: ignore[misc]
        self._session.client.redirect_response_codes = frozenset()  # type: ignore[misc]
        self._session.client.response_type = _Response  # type: ignore[misc]
        self.cookies = self._session.client.cookiejar = _LazyCookieJar()

    def connect(self) -> None:
        """Opens the connection that the first request will use, so that its cost is timed separately."""
        pool = self._session.client.clientpool.get_client(self.plan.host)._connection_pool
        with Deadline(self.plan.timeout):
            pool.return_socket(pool.get_socket())

    def url_of(self, path: str) -> str:
        if path.startswith("/"):
            return self.plan.host + path
        if path.startswith(("ws://", "wss://")):
            return "http" + path[2:]
        return path if path.startswith(("http://", "https://")) else f"{self.plan.host}/{path}"

    def is_under_test(self, url: str) -> bool:
        return url.startswith(self.plan.host + "/") or _origin_of(url) == self._origin

    def cookie_for(self, url: str) -> str | None:
        request = Request(url)
        self.cookies.add_cookie_header(request)
        return request.get_header("Cookie")

    def send(
        self, method: str, url: str, headers: dict[str, str] | None, follow: bool, timeout: float | None, **content: Any
    ) -> FastResponse:
        """Return the whole response, whatever its status. A redirect is followed only within the host under test."""
        if self.is_under_test(url):
            headers = (
                self.headers | {name.title(): value for name, value in headers.items()} if headers else self.headers
            )
        try:
            with Deadline(timeout or self.plan.timeout):
                for _ in range(_MAX_REDIRECTS + 1):
                    response = self._session.request(method, url, headers=headers, **content)
                    status = response.status_code
                    if not (follow and status in _REDIRECTS and (target := self._redirect_target(url, response))):
                        return response
                    url = target
                    if status < 307 and method != "HEAD":
                        method, content = "GET", {}
                raise Failure("too many redirects")
        except Failure:
            self.close()  # A failed request may have left unread bytes on its connection.
            raise

    def _redirect_target(self, url: str, response: FastResponse) -> str | None:
        location = response.headers.get("location") if response.headers else None
        try:
            target = urljoin(url, location) if isinstance(location, str) else None
            return target if target and self.is_under_test(url) and self.is_under_test(target) else None
        except ValueError:
            raise Failure("malformed reply") from None

    def close(self) -> None:
        self._session.client.clientpool.close()


def _origin_of(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
