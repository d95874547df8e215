"""Builds a `curl` command that sends an example's request again.

Captured text always stays within one argument, and never makes curl read a local file.
"""

import re

from neo.delta import SampleRequest
from neo.http.heads import HTTP_TOKEN
from neo.http.tag import TAG_HEADERS
from neo.http.urls import split_url
from neo.reports.shell import shell_quote

_MAX_COMMAND_CHARS = 16_000
_HTTP_TOKEN = re.compile(HTTP_TOKEN.decode())
# These headers describe how the request arrived, or how its body was encoded on the wire.
_OMITTED_HEADERS = {
    "accept-encoding", "connection", "content-encoding", "content-length", "expect", "keep-alive", "proxy-connection",
    "te", "transfer-encoding", "upgrade", "x-forwarded-for", *TAG_HEADERS,
}  # fmt: skip


def curl_command(request: SampleRequest) -> str | None:
    """Return None for a request that is not HTTP, or that is too long to paste."""
    scheme, _, host = split_url(request.url).origin.partition("://")
    if scheme.lower() not in ("http", "https") or not _HTTP_TOKEN.fullmatch(request.method):
        return None
    arguments = ["curl", "-i"]
    if request.method == "HEAD" and not request.body:
        arguments = ["curl", "--head"]
    elif request.method != ("POST" if request.body else "GET"):
        arguments += ["-X", request.method]
    if any(bracket in request.url for bracket in "[]{}"):
        arguments.append("--globoff")
    if "/." in request.url:
        arguments.append("--path-as-is")
    arguments.append(request.url)
    for name, value in request.headers:
        is_omitted = name.lower() in _OMITTED_HEADERS or (name.lower(), value) == ("host", host)
        # A name such as "@/etc/passwd" would make curl read that file.
        if _HTTP_TOKEN.fullmatch(name) and not is_omitted:
            value = re.sub(r"[\r\n]+", " ", value).strip()
            arguments += ["-H", f"{name}: {value}" if value else f"{name};"]
    if request.body:
        arguments += ["--data-raw", request.body]
    command = " ".join(map(shell_quote, arguments))
    return command if len(command) <= _MAX_COMMAND_CHARS else None
