"""What a login gave a client, and when it runs out."""

import base64
import json
import math
import time
from collections.abc import Iterable
from http.cookiejar import Cookie

LAST_SECONDS = 1
"""A token with less time left is not sent, since it could expire on the way."""
_MAX_MARGIN_SECONDS = 30


class Session:
    """Only a JWT says when it expires. Any other session is taken to last."""

    def __init__(self, token: str | None, cookies: Iterable[Cookie] = ()) -> None:
        self.token, self.cookies = token, list(cookies)
        now = time.time()
        issued, expiry = _times_of(token or "", now)
        # A token that was issued in the future comes from a server whose clock is ahead.
        self.expires_at = expiry - max(0, issued - now)
        self.margin = min(_MAX_MARGIN_SECONDS, max(0, expiry - issued) / 2)
        """The token is renewed within this many seconds before it expires."""

    @property
    def seconds_left(self) -> float:
        return self.expires_at - time.time()

    @property
    def is_expiring(self) -> bool:
        return self.seconds_left <= self.margin


def _times_of(token: str, now: float) -> tuple[float, float]:
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        expiry = float(claims["exp"])
        return float(claims.get("iat", now)), expiry
    except (ValueError, LookupError, TypeError):
        return now, math.inf
