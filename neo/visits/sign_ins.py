"""Tells a sign-in, whose reply shows who a visitor already was, from the sign-up that makes their account."""

import hashlib
import re
from http import HTTPStatus

from neo.http.urls import split_url
from neo.record import Request, Response
from neo.visits.credentials import issued_credentials
from neo.visits.names import words_of
from neo.visits.scan import Value

_SIGN_UP = re.compile(r"\b(?>sign ?up|register|registration|join|create (?>account|user|customer))\b")
_SIGN_IN = re.compile(r"\b(?>(?>sign|log) ?[io]n|token|session)\b")


class SignIns:
    def __init__(self) -> None:
        self._new_passwords: frozenset[bytes] = frozenset()
        """Hashes of the passwords in the visit's last sign-up."""

    def is_to_old_account(self, request: Request, sent: list[Value], response: Response) -> bool:
        """Call this for each step. Some applications renew their session with every reply, so it takes a password."""
        passwords = frozenset(
            hashlib.sha256(value.text.encode(errors="replace")).digest()
            for value in sent
            if "pass" in value.name.lower() and not value.place.startswith(("cookie", "header"))
        )
        if request.method != "POST" or not passwords or response.status >= HTTPStatus.BAD_REQUEST:
            return False
        if _is_sign_up(request, sent, response):
            self._new_passwords = passwords
            return False
        return passwords.isdisjoint(self._new_passwords) and bool(issued_credentials(request, response))


def _is_sign_up(request: Request, sent: list[Value], response: Response) -> bool:
    actions = (value.text for value in sent if value.name.lower() in ("action", "operationname"))
    words = " ".join(word for name in (split_url(request.url).path, *actions) for word in words_of(name))
    return not _SIGN_IN.search(words) and (response.status == HTTPStatus.CREATED or bool(_SIGN_UP.search(words)))
