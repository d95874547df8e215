"""Reads the credentials of live requests and replies as keyed digests.

This runs on the path of production's requests, so it reads only the few headers and fields that may hold a credential.
"""

import re

from neo.capture.visits.digests import CredentialTable, Digest
from neo.http.body import content_codings, media_type
from neo.http.compression import CODINGS, BrokenStream, decompress
from neo.http.heads import RawHeaders, RequestHead, ResponseHead
from neo.record import Headers, Message, Request, Response, header_text
from neo.rules.visits import VisitRules
from neo.visits import FORGERY_GUARD, Credential, carried_credentials, issued_credentials
from neo.visits.messages import COOKIE, HEADER
from neo.visits.names import is_token_name

MAX_BODY_BYTES = 64 * 1024
_MAX_FIELDS = 32
_JSON_MEMBER = re.compile(rb'"([\w-]{1,64})"\s*+:\s*+"[^"\s]{8,8192}+"')
_FORM_FIELD = re.compile(rb"(?<![^?&])([\w-]{1,64})=[^&\s]{8,8192}+")
_SESSION_NAME = re.compile(r"(?i)auth|sess|access|refresh|jwt")


class CredentialReader:
    def __init__(self, table: CredentialTable, rules: VisitRules) -> None:
        self._table = table
        self._ignored = {name.strip().lower() for name in rules.ignore}

    def in_request_head(self, head: RequestHead) -> list[Digest]:
        query = _token_fields(_FORM_FIELD, head.path.partition(b"?")[2], b"&")
        return self._carried(Request(method="", url=f"/?{query}", headers=_token_headers(head.headers, b"cookie")))

    def in_request_body(self, head: RequestHead, body: bytes) -> list[Digest]:
        kind, text = _tokens_in_body(head.headers, body)
        request = Request(method="", url="/", headers=[("content-type", kind)], body=text)
        return self._carried(request) if text else []

    def in_reply_head(self, head: ResponseHead) -> list[Digest]:
        return self._issued(Response(status=head.status, headers=_token_headers(head.headers, b"set-cookie")))

    def in_reply_body(self, head: ResponseHead, body: bytes) -> list[Digest]:
        kind, text = _tokens_in_body(head.headers, body)
        return self._issued(Response(status=head.status, headers=[("content-type", kind)], body=text)) if text else []

    def _carried(self, request: Request) -> list[Digest]:
        return self._digests(carried_credentials(request))

    def _issued(self, response: Response) -> list[Digest]:
        return self._digests(issued_credentials(Request(method="", url="/"), response))

    def _digests(self, credentials: list[Credential]) -> list[Digest]:
        digests = []
        for credential in credentials[: 2 * _MAX_FIELDS]:
            place = credential.place
            is_cookie = place.startswith(COOKIE)
            name = place.split()[1] if is_cookie or place.startswith(HEADER) else re.split(r"[.?]", place)[-1]
            if name.lower() in self._ignored:
                continue
            # Other tokens, such as an API key or a card's, do not come from a sign-in.
            is_session = credential.is_session and bool(is_cookie or _SESSION_NAME.search(name))
            cookie_name = self._table.digest(COOKIE + name) if is_cookie else None
            is_guard = bool(FORGERY_GUARD.search(name))
            digests.append(Digest(self._table.digest(credential.value), cookie_name, is_session, is_guard))
        return digests


def _token_headers(headers: RawHeaders, cookie_header: bytes) -> Headers:
    """A password in `Authorization: Basic` was not issued, and works on every build."""
    return [
        (header_text(name), header_text(value))
        for name, value in headers
        if name.lower() == cookie_header or (is_token_name(header_text(name)) and value[:6].lower() != b"basic ")
    ][:_MAX_FIELDS]


def _tokens_in_body(headers: RawHeaders, body: bytes) -> tuple[str, str]:
    """Return a media type, and a body of that type with only the fields that are named like tokens."""
    message = Message(headers=[(header_text(name), header_text(value)) for name, value in headers])
    kind = media_type(message)
    if "json" in kind:
        members = _token_fields(_JSON_MEMBER, _plain_start(message, body), b",")
        return "application/json", members and f"{{{members}}}"
    is_form = kind == "application/x-www-form-urlencoded"
    return kind, _token_fields(_FORM_FIELD, _plain_start(message, body), b"&") if is_form else ""


def _plain_start(message: Message, body: bytes) -> bytes:
    if not (codings := content_codings(message)):
        return body[:MAX_BODY_BYTES]
    plain = b""
    if len(codings) == 1 and codings[0] in CODINGS:
        try:
            for piece in decompress([body[:MAX_BODY_BYTES]], codings[0]):
                if len(plain := plain + piece) >= MAX_BODY_BYTES:
                    break
        except BrokenStream:
            pass  # The start of a longer body ends early.
    return plain[:MAX_BODY_BYTES]


def _token_fields(pattern: re.Pattern[bytes], text: bytes, separator: bytes) -> str:
    fields = [field[0] for field in pattern.finditer(text) if is_token_name(field[1].decode())]
    return header_text(separator.join(fields[:_MAX_FIELDS]))
