"""Tells the values that a reply itself issued: a new cookie or token, and the id of what a write created."""

import json
import re
from typing import Any

from propcache.api import cached_property

from neo.comparators import ParsedRecord, name_words
from neo.mask_token import TOKEN
from neo.place import Place
from neo.record import Record
from neo.visits import is_mutation, is_write
from neo.visits.names import is_number, is_opaque

_WRITES = ("POST", "PUT", "PATCH")
_CREATED = (201, 202)
_ID_NAME = re.compile(r"(?:(.+) )?(?:id|uuid|guid)")
_MAX_ENVELOPES = 4
RANDOM_ID = re.compile(r"(?<![\w-])[\w-]{16,64}+(?![\w-])")


class IssuedValues:
    def __init__(self, side: ParsedRecord) -> None:
        self._side = side

    def holds(self, value: str, place: Place) -> bool:
        token = TOKEN.fullmatch(value)
        if place.header == "set-cookie":
            is_issued = place.kinds[-1] == "cookie"
        elif token and value in self._cookies:
            is_issued = True
        elif self._side.record.request.method not in _WRITES:
            return False
        else:
            is_issued = token["kind"] != "key" if token else value in self._created
        return is_issued and value not in self._side.request_text

    @cached_property
    def _cookies(self) -> str:
        headers = self._side.response_body.message.headers
        return "\n".join(value for name, value in headers if name.lower() == "set-cookie")

    @cached_property
    def _created(self) -> str:
        """Returns the end of the new address, and the reply's own id. Many a POST only reads, and has neither."""
        response, request_body = self._side.record.response, self._side.request_body.content
        if response is None or response.status >= 400:
            return ""
        address = (response.header("location") or "").partition("?")[0].rstrip("/").rpartition("/")[2]
        if response.status not in _CREATED and not (isinstance(request_body, str) and is_mutation(request_body)):
            return address
        try:
            body = json.loads(self._side.response_body.content)
        except (ValueError, RecursionError):
            return address
        return f"{address} {_own_id(body, self._side.record.request.url.lower())}"


def id_issued_by(call: Record) -> str | None:
    """Returns the id of what a call created, if it is so long and random that nothing else can have it."""
    request, response = call.request, call.response
    if request.method != "POST" or not is_write(request.method, request.body or "") or not response:
        return None
    try:
        found = _own_id(json.loads(response.body or ""), request.url.lower()) if response.status < 300 else ""
    except (ValueError, RecursionError):
        return None
    is_random = RANDOM_ID.fullmatch(found) and is_opaque(found) and not (is_number(found) or TOKEN.search(found))
    return found if is_random and found not in f"{request.url} {request.body}" else None


def _own_id(body: Any, url: str) -> str:
    """Returns the outermost id, such as `id`, or `order_id` for `/orders`. Those further in belong to other things."""
    for _ in range(_MAX_ENVELOPES):
        if not isinstance(body, dict):
            break
        for name, value in body.items():
            if (named := _ID_NAME.fullmatch(name_words(name))) and (not named[1] or f"/{named[1]}" in url):
                return str(value)
        inner = [value for value in body.values() if isinstance(value, dict)]
        body = inner[0] if len(inner) == 1 else body.get("data")
    return ""
