"""Builds the request that Postman would send for an item of a collection."""

import base64
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from neo.http.urls import split_url
from neo.record import Headers
from neo.sources.exchange import host_of
from neo.sources.multipart import Part, encode_multipart
from neo.sources.postman.variables import VARIABLE, as_text, enabled, fill
from neo.sources.saved_request import INCOMPLETE_BODY, SavedRequest, request_target

_RAW_TYPES = {
    "json": "application/json",
    "xml": "application/xml",
    "html": "text/html",
    "javascript": "application/javascript",
}
_PATH_VARIABLE = re.compile(r"(?<=/):([A-Za-z_][\w-]*)")
_WITHOUT_BODY = ("GET", "HEAD")


def build_request(
    place: str, request: Any, auth: Any, variables: Mapping[str, str], *, keeps_body: bool
) -> SavedRequest:
    """`auth` is that of the folder. Postman sends a body with a GET only if the item `keeps_body`."""
    request = {"url": request} if isinstance(request, str) else request
    method = fill(request.get("method") or "GET", variables).strip().upper()
    if not (method.isascii() and method.isalpha()):
        raise ValueError("its method is not a word")
    url = _url(request["url"], variables)
    headers = parse_headers(request.get("header"), variables)
    auth_headers, auth_query = _credentials(own_auth(request, auth), variables)
    headers += [pair for pair in auth_headers if all(name.lower() != pair[0].lower() for name, _ in headers)]
    origin, path, query = split_url(url)
    target = "?".join(filter(None, [path, "&".join(filter(None, [query, auth_query]))]))

    declared = next((value for name, value in headers if name.lower() == "content-type"), "")
    sent = request.get("body") if keeps_body or method not in _WITHOUT_BODY else None
    content_type, body = _body(sent, declared, variables) if sent and not sent.get("disabled") else ("", b"")
    if body and content_type != declared:
        headers = [*(pair for pair in headers if pair[0].lower() != "content-type"), ("Content-Type", content_type)]

    incomplete = INCOMPLETE_BODY if body is None else None
    if unset := VARIABLE.search(target + (body or b"").decode()):
        incomplete = f"the collection gives {unset[0]} no value (--postman-environment can give it one)"
    is_known_site = not VARIABLE.search(origin)
    return SavedRequest(
        place,
        method,
        # Such a request is not sent, but with a number in its path it has the route that coverage looks for.
        request_target(VARIABLE.sub("1", target).encode()),
        [(name.encode(), value.encode()) for name, value in headers if not VARIABLE.search(name + value)],
        body or b"",
        origin=origin if is_known_site else "",
        host=host_of(origin) if is_known_site else "",
        masked_headers=tuple(name.lower() for name, value in headers if VARIABLE.search(name + value)),
        incomplete=incomplete,
    )


def own_auth(item: dict[str, Any], inherited: Any) -> Any:
    auth = item.get("auth")
    return auth if auth and auth.get("type") != "inherit" else inherited


def parse_headers(listed: Any, variables: Mapping[str, str]) -> Headers:
    if isinstance(listed, str):
        pairs = (line.partition(":") for line in listed.splitlines())
        listed = [{"key": name, "value": value} for name, _, value in pairs if not name.startswith("//")]
    return [
        (fill(key, variables).strip(), fill(entry.get("value"), variables).strip()) for key, entry in enabled(listed)
    ]


def _url(url: Any, variables: Mapping[str, str]) -> str:
    given = (
        {}
        if isinstance(url, str)
        else {key: as_text(entry.get("value")) for key, entry in enabled(url.get("variable"))}
    )
    text = url if isinstance(url, str) else url["raw"] if url.get("raw") and "path" not in url else _join_url(url)
    text = fill(text, variables).strip()
    if not (text.startswith("/") or split_url(text).origin):
        text = f"http://{text}"
    origin, path, query = split_url(text)
    path = _PATH_VARIABLE.sub(lambda name: fill(given.get(name[1]) or f"{{{{{name[1]}}}}}", variables), path)
    return f"{origin}{path}?{query}"


def _join_url(url: dict[str, Any]) -> str:
    """Postman sends these parts. `raw` is only what its address bar shows."""
    host, path = url.get("host") or "", url.get("path") or ""
    if not isinstance(path, str):
        path = "/".join(as_text(step.get("value") if isinstance(step, dict) else step) for step in path)
    scheme = f"{url['protocol']}://" if url.get("protocol") else ""
    port = f":{url['port']}" if url.get("port") else ""
    query = "&".join(
        key if entry.get("value") is None else f"{key}={as_text(entry['value'])}"
        for key, entry in enabled(url.get("query"))
    )
    if "query" not in url:
        query = split_url(url.get("raw") or "").query
    address = host if isinstance(host, str) else ".".join(host)
    return f"{scheme}{address}{port}/{path.removeprefix('/')}?{query.replace('#', '%23')}"


def _credentials(auth: Any, variables: Mapping[str, str]) -> tuple[Headers, str]:
    """Return the headers and the query that carry them. A header that cannot be built holds an unset variable."""
    kind = auth["type"] if auth else "noauth"
    if kind == "noauth":
        return [], ""
    listed = auth.get(kind) or {}
    pairs = listed.items() if isinstance(listed, dict) else ((key, each.get("value")) for key, each in enabled(listed))
    given = {key: fill(value, variables) for key, value in pairs}
    if kind == "apikey":
        name, value = given.get("key", ""), given.get("value") or "{{apikey}}"
        return ([], f"{_quote(name)}={_quote(value)}") if given.get("in") == "query" else ([(name, value)], "")
    if token := given.get("token" if kind == "bearer" else "accessToken"):
        return [("Authorization", f"Bearer {token}")], ""
    account = f"{given.get('username', '')}:{given.get('password', '')}"
    if kind == "basic" and not VARIABLE.search(account):
        return [("Authorization", f"Basic {base64.b64encode(account.encode()).decode()}")], ""
    return [("Authorization", "{{credentials}}")], ""


def _body(body: dict[str, Any], declared: str, variables: Mapping[str, str]) -> tuple[str, bytes | None]:
    """Return the content type and the body. It is None if it names a file, which is on its author's computer."""
    mode = body.get("mode")
    if not (content := body.get(mode or "")):
        return declared, b""
    if mode == "raw":
        language = ((body.get("options") or {}).get("raw") or {}).get("language", "")
        return declared or _RAW_TYPES.get(language, "text/plain"), fill(content, variables).encode()
    if mode == "graphql":
        query = json.dumps(fill(content.get("query"), variables))
        arguments = fill(content.get("variables"), variables).strip() or "{}"
        return declared or "application/json", f'{{"query":{query},"variables":{arguments}}}'.encode()
    if mode == "file" or any(entry.get("type") == "file" for _, entry in enabled(content)):
        return declared, None
    parts = [
        Part(fill(key, variables), fill(entry.get("value"), variables), None, entry.get("contentType"))
        for key, entry in enabled(content)
    ]
    if mode == "formdata":
        return encode_multipart(parts, declared)
    form = "&".join(f"{_quote(part.name)}={_quote(part.value)}" for part in parts)
    return declared or "application/x-www-form-urlencoded", form.encode()


def _quote(text: str) -> str:
    """A variable that has no value stays visible."""
    return text if VARIABLE.search(text) else quote(text, safe="")
