"""Finds the credentials by which a visitor can be recognised."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from neo.http.body import media_type
from neo.record import Request, Response
from neo.visits.messages import COOKIE, HEADER, body_text, values_in
from neo.visits.names import is_opaque, is_token_name
from neo.visits.scan import Value

_MIN_CHARS = 8
_NOT_CREDENTIAL = re.compile(r"(?i)cursor|pag(?>e|ination)|next(?!.?auth)|continuation|nonce|etag")
FORGERY_GUARD = re.compile(r"(?i)csrf|xsrf|authenticity|verification|antiforgery")
_SESSION_COOKIE = re.compile(r"(?i)sess|sid$|auth|login|logged|remember|identity")


class Credential(NamedTuple):
    value: str
    """It has no quotes, escapes or `Bearer`, so it is the same where it is issued and where it is carried."""
    place: str
    """Such as `cookie sessionid`, `header authorization` or `$..access_token`."""

    @property
    def is_session(self) -> bool:
        """Whether its name says that the server keeps state for it. A cookie of analytics or a CSRF token has none."""
        is_named = is_token_name(self.place) or _SESSION_COOKIE.search(self.place) or not self.place.startswith(COOKIE)
        return bool(is_named) and not FORGERY_GUARD.search(self.place)


def carried_credentials(request: Request) -> list[Credential]:
    """Return the opaque cookies, and the tokens in the headers, query and body. The server may have issued none."""
    return _credentials(values_in(request, body_text(request), request.url))


def issued_credentials(request: Request, response: Response) -> list[Credential]:
    """Return the opaque cookies, and the tokens in the headers and in JSON, that the request did not carry."""
    text = body_text(response) if "json" in media_type(response) else ""
    issued = _credentials(values_in(response, text, request.url))
    carried = {credential.value for credential in carried_credentials(request)} if issued else set()
    return [credential for credential in issued if credential.value not in carried]


def _credentials(values: Iterable[Value]) -> list[Credential]:
    found: dict[str, Credential] = {}
    for value in values:
        is_whole = value.name or value.place.startswith(HEADER)  # The token of `Bearer TOKEN` has no name.
        place = f"{HEADER}{value.place.split()[1]}" if value.place.startswith(HEADER) else value.place
        is_token = value.kind == "token" and is_whole and not _NOT_CREDENTIAL.search(value.name or place)
        if is_token and len(value.text) >= _MIN_CHARS and is_opaque(value.text):
            found.setdefault(value.text, Credential(value.text, place))
    return list(found.values())
