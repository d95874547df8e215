"""Keeps the password of the --read-from URL from N+1 and out of messages."""

import ctypes
import os
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

from neo_agent.postgresql.broker import BrokerError

# SQLAlchemy's URLs name a driver, as in postgresql+asyncpg://.
_SCHEME = re.compile(r"postgres(?>ql)?(?>\+\w+)?://", re.IGNORECASE)
_PASSWORDS = re.compile(r"://[^:/@]*:(.+)@"), re.compile(r"password=([^&\s]+)")
# The fields of /proc/self/stat, behind the program's name, with the arguments' start and the environment's end.
_ARG_START, _ENV_END = 45, 48


def check_url(url: str) -> str:
    """The URL as drivers take it. Their messages about a malformed one would quote parts of the password."""
    try:
        parts = urlsplit(url)
        is_sound = _SCHEME.match(url) and parts.netloc.count("@") == url.count("@") <= 1
    except ValueError:
        is_sound = False
    if not is_sound:
        raise BrokerError(
            "--read-from needs a URL such as postgresql://neo_reader:PASSWORD@replica:5432/shop. "
            "In the password, write @ / ? # as %40 %2F %3F %23."
        )
    return _SCHEME.sub("postgresql://", url, count=1)


def without_password(words: str, url: str) -> str:
    for password in _passwords(url):
        words = words.replace(password, "***").replace(unquote(password), "***")
    return words


def hide_from_children(url: str) -> None:
    """Drops the variables that hold the URL. N+1 could also read this process's arguments in /proc."""
    if not _passwords(url):
        return
    for name in [name for name, value in os.environ.items() if url in value]:
        del os.environ[name]
    if not Path("/proc/self/stat").exists():
        return
    fields = Path("/proc/self/stat").read_text().rpartition(")")[2].split()
    start, end = int(fields[_ARG_START]), int(fields[_ENV_END])
    shown = os.fsencode(url)
    hidden = shown
    for password in map(os.fsencode, _passwords(url)):
        hidden = hidden.replace(password, b"*" * len(password))
    ctypes.memmove(start, ctypes.string_at(start, end - start).replace(shown, hidden), end - start)


def _passwords(url: str) -> list[str]:
    return [found[1] for pattern in _PASSWORDS if (found := pattern.search(url))]
