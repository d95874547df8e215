"""A shell line that sends an example's request again. Captured text stays one argument, and names no local file."""

import re
import shlex

from neo.delta import SampleRequest
from neo.http.tag import TAG_HEADERS

_LONGEST = 16_000
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
# These describe the way that the request came, or its body as it was on the wire.
_LEFT_OUT = {
    "accept-encoding", "connection", "content-encoding", "content-length", "expect", "keep-alive", "proxy-connection",
    "te", "transfer-encoding", "upgrade", "x-forwarded-for", *TAG_HEADERS,
}  # fmt: skip


def curl_line(request: SampleRequest) -> str | None:
    """None for a request that is not HTTP, or too long to paste."""
    address = re.match(r"https?://([^/?#]*)", request.url, re.IGNORECASE)
    if not address or not _TOKEN.fullmatch(request.method):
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
        is_implied = name.lower() in _LEFT_OUT or (name.lower(), value) == ("host", address[1])
        # A name such as "@/etc/passwd" would make curl read that file.
        if _TOKEN.fullmatch(name) and not is_implied:
            value = re.sub(r"[\r\n]+", " ", value).strip()
            arguments += ["-H", f"{name}: {value}" if value else f"{name};"]
    if request.body:
        arguments += ["--data-raw", request.body]
    line = " ".join(map(shell_word, arguments))
    return line if len(line) <= _LONGEST else None


def shell_word(text: str) -> str:
    """One argument on one line, for bash and zsh."""
    if text.isprintable():
        return shlex.quote(text)
    # With no quote or backslash left bare, a shell that lacks $'...' still reads this as one inert word.
    spelled = (
        char if char.isprintable() and char not in "'\\!" else _octal(char) for char in text.replace("\0", "\ufffd")
    )
    return f"$'{''.join(spelled)}'"


def _octal(char: str) -> str:
    return "\\n" if char == "\n" else "".join(f"\\{byte:03o}" for byte in char.encode(errors="replace"))
