"""Parses the store address that a user gives, and opens that store."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, NamedTuple
from urllib.parse import unquote, urlsplit

from neo.errors import NeoError
from neo.record import SIDES, Side
from neo.storage.backends.folder import FolderStore
from neo.storage.store import Store

_ADDRESS_HINT = "give s3://bucket/prefix, a folder, or a collector's http(s):// address"
_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+]+):(/+)(.*)", re.DOTALL)


class StoreAddress(NamedTuple):
    kind: Literal["folder", "s3", "collector"]
    location: str
    """This is the normalized address, without the side."""
    side: Side | None
    """This is the side at the end of the address, if it had one."""


def parse_store_address(text: str) -> StoreAddress:
    """Parse the address without any I/O. A ValueError says how to correct it."""
    text = text.strip()
    if not text or "\0" in text:
        raise ValueError(_ADDRESS_HINT)
    if not (match := _SCHEME.fullmatch(text)):
        return _folder_address(text)
    scheme, slashes, rest = match[1].lower(), match[2], match[3]
    if scheme == "file":
        return _folder_address("/" + unquote(rest.removeprefix("localhost/")))
    root, *path = [part for part in rest.split("/") if part] or [""]
    if scheme not in ("s3", "http", "https") or slashes != "//" or not root or {".", ".."} & set(path):
        raise ValueError(_ADDRESS_HINT)
    if "@" in root:
        raise ValueError("leave credentials out of the address: set the AWS_* variables or MIRROR_COLLECTOR_TOKEN")
    if scheme == "s3":
        if not re.fullmatch(r"[\w.-]{1,255}", root, re.ASCII):
            raise ValueError("give s3://bucket/prefix; a server of your own goes in AWS_ENDPOINT_URL")
    elif not _is_plain_url(text):
        raise ValueError("give the collector's address as http(s)://HOST:PORT, with no query")
    # A collector takes sides in any letter case, but a prefix or a folder may well be called "new".
    last = "".join(path[-1:])
    side = _side_named(last if scheme == "s3" else last.upper())
    location = "/".join([f"{scheme}://{root}", *(path[:-1] if side else path)])
    return StoreAddress("s3" if scheme == "s3" else "collector", location, side)


def open_store(address: str | Path, environ: Mapping[str, str] = os.environ) -> Store:
    """Return the store without contacting it.

    A collector's token comes from `environ`. boto3 reads the process's own environment.
    """
    try:
        kind, location, _ = parse_store_address(str(address))
    except ValueError as error:
        shown = re.sub(r"//.*@", "//...@", str(address))
        raise NeoError(f'the store is "{shown}": {error}') from None
    if kind == "s3":
        from neo.storage.backends.s3 import S3Store

        return S3Store(location)
    if kind == "collector":
        from neo.storage.backends.collector_client import CollectorStore

        return CollectorStore(location, environ)
    return FolderStore(Path(location))


def _folder_address(text: str) -> StoreAddress:
    try:
        path = Path(text).expanduser().absolute()
    except RuntimeError:
        raise ValueError("its home folder is unknown: give the whole path") from None
    side = _side_named(path.name)
    return StoreAddress("folder", os.path.normpath(path.parent if side else path), side)


def _side_named(name: str) -> Side | None:
    return next((side for side in SIDES if side == name), None)


def _is_plain_url(text: str) -> bool:
    try:
        url = urlsplit(text)
        return (
            bool(url.hostname)
            and url.port != 0
            and re.fullmatch(r"[!-~]+", text) is not None
            and not (url.query or url.fragment)
        )
    except ValueError:
        return False
