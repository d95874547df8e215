"""The `MIRROR_*` variables of one host, parsed once into a typed value."""

import contextlib
import difflib
import re
import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar, get_args

from neo.errors import NeoError
from neo.http.heads import DEFAULT_METHODS, HTTP_TOKEN, SAFE_METHODS
from neo.http.tag import DEFAULT_TRACKING_HEADER, NO_CACHE
from neo.http.target import Target, parse_target
from neo.secret import read_secret
from neo.storage import StoreAddress, check_pool, default_spool_folder, parse_store_address
from neo.storage.spool.journal import stat_files
from neo.text.addresses import Address, is_loopback, parse_address
from neo.text.quantities import parse_percentage
from neo.wire.tls import client_tls_context

VARIABLES = (
    "MIRROR_BUILD",
    "MIRROR_CA_FILE",
    "MIRROR_CAPTURE_ADDRESS",
    "MIRROR_COLLECTOR_TOKEN",
    "MIRROR_CONFIG",
    "MIRROR_CONTROL_HOSTNAME",
    "MIRROR_ENABLED",
    "MIRROR_HEALTH_PATH",
    "MIRROR_HOST",
    "MIRROR_METHODS",
    "MIRROR_MODE",
    "MIRROR_ON_OVERLOAD",
    "MIRROR_PERCENTAGE",
    "MIRROR_POOL",
    "MIRROR_RESPONSE_DISPATCH_PATH",
    "MIRROR_SECRET",
    "MIRROR_SPOOL_DIR",
    "MIRROR_TARGET_HOSTNAME",
    "MIRROR_TARGET_PORT",
    "MIRROR_TRACKING_HEADER",
)
_MIN_SECRET_BYTES = 16

Switch = Literal["true", "false", "auto"]
Mode = Literal["requests", "visits", "sandbox"]
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a host that is switched on. With targets it is an entry, and without them a recorder."""

    needs_lease: bool
    mode: Mode
    sheds_on_overload: bool
    health_path: str
    targets: tuple[Target, ...]
    controls: tuple[Target, ...]
    ca_file: Path | None
    capture_address: Address | None
    """Where the first worker takes captures. Each further one takes the next port, unless the port is 0."""
    percentage: float
    methods: frozenset[bytes]
    tracking_header: bytes
    store: StoreAddress
    spool_folder: Path
    pool: str
    host: str
    build: str | None
    secret: bytes | None = field(repr=False)

    @property
    def mirrors_visits(self) -> bool:
        return self.mode == "visits" and bool(self.targets)

    @property
    def mirrors_in_sandbox(self) -> bool:
        return self.mode == "sandbox" and bool(self.targets)


def read_switch(environ: Mapping[str, str]) -> Switch:
    return _optional(environ, "MIRROR_ENABLED", _switch) or "false"


def read_settings(environ: Mapping[str, str]) -> Settings:
    """Raises NeoError for the first variable that is wrong."""
    port = _optional(environ, "MIRROR_TARGET_PORT", _port)
    targets = _optional(environ, "MIRROR_TARGET_HOSTNAME", lambda text: _targets(text, port)) or ()
    controls = _optional(environ, "MIRROR_CONTROL_HOSTNAME", lambda text: _targets(text, port)) or ()
    percentage = _optional(environ, "MIRROR_PERCENTAGE", parse_percentage)
    store = _optional(environ, "MIRROR_RESPONSE_DISPATCH_PATH", parse_store_address)
    needs_lease = read_switch(environ) == "auto"
    if not targets and (needs_lease or controls):
        reason = "MIRROR_ENABLED is auto" if needs_lease else "MIRROR_CONTROL_HOSTNAME is set"
        raise NeoError(f"{reason}, but MIRROR_TARGET_HOSTNAME is not set: give the hosts of build N+1")
    if targets and percentage is None:
        raise NeoError("MIRROR_PERCENTAGE is not set: give the share of requests to mirror, such as 2.5")
    if store is None:
        raise NeoError(
            "MIRROR_RESPONSE_DISPATCH_PATH is not set: give s3://bucket/prefix, a folder, or a collector's address"
        )
    mode = _optional(environ, "MIRROR_MODE", _mode) or "requests"
    if mode == "sandbox" and targets and not read_secret(environ):
        raise NeoError(
            'MIRROR_MODE is "sandbox", but MIRROR_SECRET is not set: give the entry and both agents the same secret, '
            "such as one from `openssl rand -hex 32`"
        )
    return Settings(
        needs_lease=needs_lease,
        mode=mode,
        sheds_on_overload=_optional(environ, "MIRROR_ON_OVERLOAD", _overload_action) != "keep",
        health_path=_optional(environ, "MIRROR_HEALTH_PATH", _health_path) or "/",
        targets=targets,
        controls=controls,
        ca_file=_optional(environ, "MIRROR_CA_FILE", _ca_file),
        capture_address=_optional(environ, "MIRROR_CAPTURE_ADDRESS", _capture_address),
        percentage=percentage or 0,
        methods=_optional(environ, "MIRROR_METHODS", _methods) or DEFAULT_METHODS,
        tracking_header=_optional(environ, "MIRROR_TRACKING_HEADER", _tracking_header)
        or DEFAULT_TRACKING_HEADER.encode(),
        store=store,
        spool_folder=_spool_folder(environ),
        pool=_optional(environ, "MIRROR_POOL", check_pool) or "default",
        host=_optional(environ, "MIRROR_HOST", _name) or socket.gethostname(),
        build=_optional(environ, "MIRROR_BUILD", _name),
        secret=read_secret(environ),
    )


def misspelling_warnings(environ: Mapping[str, str]) -> list[str]:
    return [
        f"{name} is not a setting: did you mean {close[0]}?"
        for name in sorted(environ)
        if name.upper().startswith("MIRROR_") and name not in VARIABLES
        if (close := difflib.get_close_matches(name.upper(), VARIABLES, n=1, cutoff=0.75))
    ]


def refuse_writes_to_production(settings: Settings, upstream: Target | None) -> None:
    """A visit's copies pass every sign-in and CSRF check, so production itself would perform each write again."""
    if not (upstream and settings.mirrors_visits and settings.methods - SAFE_METHODS):
        return
    variables = {"MIRROR_TARGET_HOSTNAME": settings.targets, "MIRROR_CONTROL_HOSTNAME": settings.controls}
    for variable, targets in variables.items():
        for target in targets:
            is_same_host = target.host == upstream.host or "localhost" in (target.host, upstream.host)
            is_same_host &= is_loopback(target.host) == is_loopback(upstream.host)
            if is_same_host and target.port == upstream.port:
                raise NeoError(
                    f"{variable} names the upstream, {upstream}, which would perform each write twice: give a build "
                    "with a database of its own"
                )


def risk_warnings(settings: Settings, environ: Mapping[str, str]) -> list[str]:
    """Warn of settings that work, but may be unsafe or unintended."""
    found = []
    if settings.secret is None:
        found.append(
            "MIRROR_SECRET is not set: values masked on two hosts cannot be compared, and a recorder cannot tell a "
            "forged tag from a real one. Give every host the same secret, such as one from `openssl rand -hex 32`"
        )
    elif len(settings.secret) < _MIN_SECRET_BYTES:
        found.append("MIRROR_SECRET is short enough to guess: give one from `openssl rand -hex 32`")
    if settings.percentage and not settings.targets:
        found.append("MIRROR_PERCENTAGE is set, but MIRROR_TARGET_HOSTNAME is not: this host only records")
    found += [
        f"copies go to {target} as plain HTTP, with live credentials: use https:// unless the network is trusted"
        for target in (*settings.targets, *settings.controls)
        if target.scheme == "http" and not is_loopback(target.host) and not settings.mirrors_in_sandbox
    ]
    server = settings.store.location
    if settings.store.kind == "s3":
        server = environ.get("AWS_ENDPOINT_URL_S3") or environ.get("AWS_ENDPOINT_URL", "")
    plain = re.match(r"http://(?:[^/]*@)?(\[[^]]*\]|[^:/]*)", server)
    if plain and not is_loopback(plain[1].strip("[]")):
        found.append(f"records go to {plain[1]} as plain HTTP: use https:// unless the network is trusted")
    unsafe = sorted(settings.methods - SAFE_METHODS)
    if settings.mirrors_in_sandbox and not unsafe:
        found.append("MIRROR_METHODS names no write, so the sandbox gets none: add POST, PUT, PATCH and DELETE")
    elif unsafe and settings.targets and not settings.mirrors_in_sandbox:
        names = b", ".join(unsafe).decode()
        found.append(f"MIRROR_METHODS has {names}: make sure that N+1 writes to nothing that production uses")
    if settings.mirrors_visits and b"POST" not in settings.methods:
        found.append("MIRROR_METHODS has no POST, so a visit ends at its sign-in: add POST, PUT, PATCH and DELETE")
    return found


def unsent_spool_warnings(environ: Mapping[str, str]) -> list[str]:
    """Warn of records in the spool of a host that starts switched off, because it will not upload them."""
    with contextlib.suppress(OSError, NeoError):
        spool = _spool_folder(environ)
        if size := sum(status.st_size for folder in spool.iterdir() for status in stat_files(folder).values()):
            return [f"{size} bytes wait in the spool {spool}; a proxy that starts switched off does not upload them"]
    return []


def _spool_folder(environ: Mapping[str, str]) -> Path:
    return _optional(environ, "MIRROR_SPOOL_DIR", _path) or default_spool_folder(environ)


def _optional(environ: Mapping[str, str], name: str, parse: Callable[[str], T]) -> T | None:
    if not (text := environ.get(name, "").strip()):
        return None
    try:
        return parse(text)
    except ValueError as error:
        shown = re.sub(r"[^/,\s]*:[^/,]*@", "...@", text[:200])
        raise NeoError(f'{name} is "{shown}": {error}') from None


def _switch(text: str) -> Switch:
    if text.lower() in ("true", "1", "yes", "y", "on", "enabled"):
        return "true"
    if text.lower() in ("false", "0", "no", "n", "off", "disabled"):
        return "false"
    if text.lower() == "auto":
        return "auto"
    raise ValueError("give true, false or auto")


def _mode(text: str) -> Mode:
    modes: tuple[Mode, ...] = get_args(Mode)
    for mode in modes:
        if text.lower() == mode:
            return mode
    raise ValueError("give requests, visits or sandbox")


def _capture_address(text: str) -> Address:
    remedy = "give one address of this host that N can reach, with a first port if needed, such as 10.0.0.5:8900"
    has_port = not text.endswith("]") and (text.count(":") == 1 or "]:" in text)
    try:
        address = parse_address(text if has_port else f"{text}:0")
        host = parse_target(str(address._replace(port=1))).host
    except ValueError:
        raise ValueError(remedy) from None
    # N is told this address, so it cannot stand for all of them. A bare number would be read as an IP address.
    if not host.strip("0.:") or host.isdigit():
        raise ValueError(remedy)
    return Address(host, address.port)


def _items(text: str) -> list[str]:
    if not (items := [item for item in re.split(r"[\s,;]+", text) if item]):
        raise ValueError("give a list with commas between its items")
    return items


def _targets(text: str, port: int | None) -> tuple[Target, ...]:
    return tuple(dict.fromkeys(parse_target(item, port) for item in _items(text)))


def _port(text: str) -> int:
    if not (re.fullmatch(r"[0-9]{1,5}", text) and 0 < int(text) < 65536):
        raise ValueError("give a port from 1 to 65535")
    return int(text)


def _methods(text: str) -> frozenset[bytes]:
    if not all(re.fullmatch(r"[A-Za-z-]+", item) for item in _items(text)):
        raise ValueError("give the names of methods, such as GET,HEAD")
    return frozenset(item.upper().encode() for item in _items(text))


def _tracking_header(text: str) -> bytes:
    if not re.fullmatch(HTTP_TOKEN.decode(), text) or text.lower() in ("host", "content-length", "transfer-encoding"):
        raise ValueError(f"give the name of a header that may hold {NO_CACHE}, such as {DEFAULT_TRACKING_HEADER}")
    return text.encode()


def _overload_action(text: str) -> str:
    if text.lower() not in ("shed", "keep"):
        raise ValueError("give shed or keep")
    return text.lower()


def _health_path(text: str) -> str:
    if not re.fullmatch(r"/[!-~]*", text):
        raise ValueError("give a path on the upstream, such as /health")
    return text


def _name(text: str) -> str:
    if not text.isprintable() or len(text) > 200:
        raise ValueError("give a name of at most 200 printable characters")
    return text


def _path(text: str) -> Path:
    try:
        return Path(text).expanduser().absolute()
    except RuntimeError:
        raise ValueError("its home folder is unknown: give the whole path") from None


def _ca_file(text: str) -> Path:
    try:
        client_tls_context(_path(text))
    except NeoError as error:
        raise ValueError(str(error)) from None
    return _path(text)
