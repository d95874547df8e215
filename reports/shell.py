"""Writes the commands that a report offers, and quotes text for them."""

import shlex
from collections.abc import Iterable

from neo.delta import BroadRule

DEFAULT_DELTA_NAME = "delta.json"
WRITE_METHODS = ("POST", "PUT", "PATCH", "DELETE")
_PLACEHOLDER_STORE = "STORE"
_MAX_STORE_CHARS = 1_000
PLACEHOLDER_REASON = "Why this is intended"
"""`neo accept` refuses this reason, so that a command that is run as copied records nothing."""


def is_placeholder(reason: str) -> bool:
    return " ".join(reason.split()).rstrip(".").lower() == PLACEHOLDER_REASON.lower()


def accept_command(delta_name: str, ids: Iterable[str], reason: str = PLACEHOLDER_REASON) -> str:
    arguments = " ".join(map(shell_quote, [_as_path(delta_name), *(each[:64] for each in ids)]))
    # Double quotes let the reader type an apostrophe in place of the placeholder.
    quoted_reason = f'"{reason}"' if reason == PLACEHOLDER_REASON else shell_quote(reason)
    return f"neo accept {arguments} --reason {quoted_reason}"


def renewal_command(rule: BroadRule, delta_name: str) -> str:
    return accept_command(delta_name, [rule.fingerprint], rule.reason[:400])


def replay_command(store: str, delta_name: str, name: str, routes: Iterable[str], *, in_visits: bool) -> str:
    """`name` is a cause's id or a fingerprint. Replay sends writes only with `--visits` or `--methods`."""
    used = {route.partition(" ")[0] for route in routes}
    writes = [method for method in WRITE_METHODS if method in used]
    methods = f" --methods {','.join(['GET', 'HEAD', 'OPTIONS', *writes])}" if writes else ""
    flags = " --visits" if in_visits else methods
    cause = f"--cause {shell_quote(name[:64])} --delta {shell_quote(_as_path(delta_name))}"
    return f"neo replay {_store_argument(store)} {cause}{flags} --base N_URL --new NEXT_URL"


def show_command(store: str, mirror_id: str) -> str:
    return f"neo show {_store_argument(store)} {shell_quote(_as_path(mirror_id[:80]))} --messages"


def _store_argument(store: str) -> str:
    """An older delta does not name its store."""
    return shell_quote(_as_path(store)) if 0 < len(store) <= _MAX_STORE_CHARS else _PLACEHOLDER_STORE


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
