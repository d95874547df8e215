"""Writes the commands that a report offers, and quotes text for them."""

import shlex
from collections.abc import Iterable

DEFAULT_DELTA_NAME = "delta.json"
PLACEHOLDER_STORE = "STORE"
PLACEHOLDER_REASON = "Why this is intended"
"""`neo accept` refuses this reason, so that a command that is run as copied records nothing."""


def is_placeholder(reason: str) -> bool:
    return " ".join(reason.split()).rstrip(".").lower() == PLACEHOLDER_REASON.lower()


def accept_command(delta_name: str, ids: Iterable[str], reason: str = PLACEHOLDER_REASON) -> str:
    arguments = " ".join(map(shell_quote, [_as_path(delta_name), *(each[:64] for each in ids)]))
    # Double quotes let the reader type an apostrophe in place of the placeholder.
    quoted_reason = f'"{reason}"' if reason == PLACEHOLDER_REASON else shell_quote(reason)
    return f"neo accept {arguments} --reason {quoted_reason}"


def replay_command(store_name: str, delta_name: str, name: str, routes: Iterable[str]) -> str:
    """`name` is a cause's id or a fingerprint. Replay sends a write only if `--methods` names it."""
    store, delta = (shell_quote(_as_path(each)) for each in (store_name, delta_name))
    used = {route.partition(" ")[0] for route in routes}
    writes = [method for method in ("POST", "PUT", "PATCH", "DELETE") if method in used]
    methods = f" --methods {','.join(['GET', 'HEAD', 'OPTIONS', *writes])}" if writes else ""
    return f"neo replay {store} --cause {shell_quote(name[:64])} --delta {delta}{methods} --base N_URL --new NEXT_URL"


def _as_path(name: str) -> str:
    return f"./{name}" if name.startswith("-") else name


def shell_quote(text: str) -> str:
    """Quote the text as one argument on one line, for bash and zsh."""
    if text.isprintable():
        return shlex.quote(text)
    # Every quote and backslash is escaped, so a shell without $'...' still reads this as one harmless word.
    escaped = (
        char if char.isprintable() and char not in "'\\!" else _escape_char(char)
        for char in text.replace("\0", "\ufffd")
    )
    return f"$'{''.join(escaped)}'"


def _escape_char(char: str) -> str:
    return "\\n" if char == "\n" else "".join(f"\\{byte:03o}" for byte in char.encode(errors="replace"))
