"""Walks the folders of a collection, which hand their variables and credentials down to their items."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from neo.errors import NeoError
from neo.files import MEGABYTE, decode_text, read_text
from neo.sources.exchange import saved_response
from neo.sources.input_file import read_start
from neo.sources.postman.request import build_request, own_auth, parse_headers
from neo.sources.postman.variables import as_text, enabled
from neo.sources.saved_request import SavedRequest
from neo.sources.skipped import Skipped

_MAX_FILE_BYTES = 128 * MEGABYTE
_MAX_ENVIRONMENT_BYTES = 16 * MEGABYTE
_MARK = re.compile(r'"_postman_id"\s*:|"schema"\s*:\s*"[^"]{0,20}postman\.com|"item"\s*:\s*\[\s*\{')
_MALFORMED = (AttributeError, LookupError, TypeError, RecursionError)


class _Item(NamedTuple):
    fields: Any
    auth: Any
    variables: dict[str, str]

    def build(self, place: str, request: Any) -> SavedRequest:
        keeps_body = bool((self.fields.get("protocolProfileBehavior") or {}).get("disableBodyPruning"))
        return build_request(place, request, self.auth, self.variables, keeps_body=keeps_body)


def is_collection(path: Path) -> bool:
    start = decode_text(read_start(path, 64 * 1024)).lstrip()
    is_marked = bool(_MARK.search(start)) and '"info"' in start and not re.search(r'"(?:openapi|swagger)"\s*:', start)
    return start.startswith("{") and (is_marked or "postman_collection" in path.name.lower())


def read_collection(path: Path, skipped: Skipped, environment: Path | None = None) -> Iterator[SavedRequest]:
    return _read(path, skipped, environment, _request)


def read_examples(path: Path, skipped: Skipped, environment: Path | None = None) -> Iterator[SavedRequest]:
    """Yield the saved examples, each with its own request and its reply."""
    return _read(path, skipped, environment, _examples)


def _request(place: str, item: _Item) -> list[SavedRequest]:
    return [item.build(place, item.fields["request"])]


def _examples(place: str, item: _Item) -> list[SavedRequest]:
    found = []
    for example in item.fields.get("response") or ():
        if not (status := as_text(example.get("code"))).isdecimal():
            raise ValueError("an example has no status code")
        headers = [(name.encode(), value.encode()) for name, value in parse_headers(example.get("header"), {})]
        response = saved_response(int(status), headers, b"" if "body" in example else None)
        # Postman has decoded the body, whatever charset its headers name.
        text = as_text(example.get("body")).encode(errors="replace").decode()
        saved = item.build(place, example.get("originalRequest") or item.fields["request"])
        found.append(saved._replace(status=response.status, response=replace(response, body=text or None)))
    return found or _request(place, item)


def _read(
    path: Path, skipped: Skipped, environment: Path | None, convert: Callable[[str, _Item], list[SavedRequest]]
) -> Iterator[SavedRequest]:
    """As in Postman, the variables of an environment outrank those of the collection."""
    given = _read_environment(environment) if environment else {}
    for number, item in enumerate(_read_items(path), 1):
        place = f"{path.name} request {number}"
        try:
            yield from convert(place, item._replace(variables=item.variables | given))
        except _MALFORMED:
            skipped.add(place, "not laid out as Postman's format requires")
        except ValueError as error:
            skipped.add(place, str(error))


def _read_items(path: Path) -> list[_Item]:
    data = read_start(path, _MAX_FILE_BYTES + 1)
    if len(data) > _MAX_FILE_BYTES:
        raise NeoError(f"{path} holds more than {_MAX_FILE_BYTES // MEGABYTE} MB, the limit for a collection")
    try:
        document = json.loads(decode_text(data), strict=False)
        # Postman's API wraps a collection.
        return list(_walk(document.get("collection", document), None, {}))
    except ValueError as error:
        raise NeoError(f"{path} is not valid JSON, so not a Postman collection: {error}") from error
    except _MALFORMED:
        raise NeoError(f"{path} is not a Postman collection of format 2.0 or 2.1: export it again") from None


def _read_environment(path: Path) -> dict[str, str]:
    """Postman exports a secret without its value, so an empty variable counts as one that is not set."""
    try:
        document = json.loads(read_text(path, _MAX_ENVIRONMENT_BYTES), strict=False)
        entries = document.get("environment", document)["values"]
        return {key: value for key, entry in enabled(entries) if (value := as_text(entry.get("value")))}
    except ValueError as error:
        raise NeoError(f"{path} is not valid JSON, so not a Postman environment: {error}") from None
    except _MALFORMED:
        raise NeoError(f"{path} is not a Postman environment, which has a list of `values`: export it again") from None


def _walk(folder: Any, auth: Any, variables: dict[str, str]) -> Iterator[_Item]:
    auth, variables = own_auth(folder, auth), _with_variables(folder, variables)
    for item in folder["item"]:
        if "item" in item:
            yield from _walk(item, auth, variables)
        else:
            yield _Item(item, auth, _with_variables(item, variables))


def _with_variables(item: Any, inherited: dict[str, str]) -> dict[str, str]:
    own = {key: as_text(entry.get("value")) for key, entry in enabled(item.get("variable"))}
    return inherited | own if own else inherited
