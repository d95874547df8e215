"""`neo doctor`: checks this host's settings, targets, spool and store before a proxy runs with them."""

import contextlib
import http.client
import os
import socket
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, NamedTuple

from neo.errors import NeoError
from neo.fleet.leases import lease_key
from neo.http.target import Target
from neo.mirroring.reload import read_environment
from neo.mirroring.settings import (
    VARIABLES,
    Settings,
    misspelling_warnings,
    read_settings,
    read_switch,
    refuse_writes_to_production,
    risk_warnings,
    unsent_spool_warnings,
)
from neo.proxy.agent_checks import check_recording, check_sandbox
from neo.rules import load_rules, rules_file
from neo.storage import open_store
from neo.storage.backends.folder import make_private_folder
from neo.wire.failures import describe_failure
from neo.wire.tls import client_tls_context

_CONNECT_SECONDS = 5
_REMEDIES = {
    "dns": "correct the name in {variable}",
    "tls": "check the scheme and the name in {variable}, or give the private authority in MIRROR_CA_FILE",
}


class Check(NamedTuple):
    outcome: Literal["ok", "warning", "fault"]
    message: str


def run_checks(env_file: Path | None, upstream: Target | None = None) -> Iterator[Check]:
    """A host that is switched off is checked too, because people run this before they switch it on."""
    try:
        environ = read_environment(env_file)
    except NeoError as error:
        yield Check("fault", str(error))
        return
    yield from (Check("warning", message) for message in misspelling_warnings(environ))
    yield _check_rules(environ)
    try:
        if is_off := read_switch(environ) == "false":
            yield Check("warning", "mirroring is off: set MIRROR_ENABLED to true or auto to switch it on")
            yield from (Check("warning", message) for message in unsent_spool_warnings(environ))
            if not any(environ.get(name) for name in VARIABLES if name not in ("MIRROR_ENABLED", "MIRROR_CONFIG")):
                return
        settings = read_settings(environ)
        refuse_writes_to_production(settings, upstream)
    except NeoError as error:
        yield Check("fault", str(error))
        return
    role = f"an entry that mirrors {settings.percentage:g}%" if settings.targets else "a recorder"
    yield Check("ok", f"settings: {settings.host} {'would be' if is_off else 'is'} {role} in the pool {settings.pool}")
    yield from (Check("warning", message) for message in risk_warnings(settings, environ))
    with ThreadPoolExecutor(16) as threads:
        reached = [
            threads.submit(_check_target, target, variable, settings)
            for variable, targets in {
                "MIRROR_TARGET_HOSTNAME": settings.targets,
                "MIRROR_CONTROL_HOSTNAME": settings.controls,
            }.items()
            for target in targets
        ]
        yield from (check.result() for check in reached)
    if settings.mirrors_in_sandbox:
        yield from (Check(*check) for check in check_recording(settings, upstream))
    yield _check_spool(settings.spool_folder)
    os.environ.update({name: value for name, value in environ.items() if name.startswith("AWS_")})  # For boto3.
    try:
        store = open_store(settings.store.location, environ)
        store.check(write=True)
        yield Check("ok", f"the store {settings.store.location} can be written")
        if settings.needs_lease:
            store.get(lease_key(settings.pool))
            yield Check("ok", "the pool's lease can be read: this host mirrors only while `neo fleet` has picked it")
    except NeoError as error:
        yield Check("fault", f"MIRROR_RESPONSE_DISPATCH_PATH: {error}")


def check_stub(target: Target, env_file: Path | None) -> Check:
    """Send a call with no tag, which only a stub refuses. Anything else gets a harmless `OPTIONS /`."""
    ca_file = read_environment(env_file).get("MIRROR_CA_FILE", "").strip()
    connection = http.client.HTTPConnection(target.host, target.port, _CONNECT_SECONDS)
    if target.scheme == "https":
        context = client_tls_context(Path(ca_file).expanduser() if ca_file else None)
        connection = http.client.HTTPSConnection(target.host, target.port, timeout=_CONNECT_SECONDS, context=context)
    try:
        with contextlib.closing(connection):
            connection.request("OPTIONS", "/")
            body = connection.getresponse().read(1000)
    except OSError as error:
        return _unreachable(target, "--stub", error)
    except http.client.HTTPException:
        body = b""
    if b"neo_stub_untagged" in body:
        return Check("ok", f"{target} is a stub, and passes no call on")
    if b"neo_stub_off" in body:
        return Check("fault", f"{target} is a stub that refuses every call: run `neo doctor` on its recorder")
    return Check("fault", f"{target} is no stub, so N+1's calls may be performed: use a recorder's --stub-listen")


def _check_rules(environ: dict[str, str]) -> Check:
    try:
        load_rules(None, environ)
    except NeoError as error:
        return Check("fault", str(error))
    return Check("ok", f"rules: {rules_file(None, environ) or 'no file, so the built-in ones'}")


def _check_target(target: Target, variable: str, settings: Settings) -> Check:
    """Connects and, for https, verifies the certificate. It sends no request, except to ask a sandbox who it is."""
    try:
        with socket.create_connection((target.host, target.port), _CONNECT_SECONDS) as connection:
            if target.scheme == "https":
                client_tls_context(settings.ca_file).wrap_socket(connection, server_hostname=target.host).close()
    except OSError as error:
        return _unreachable(target, variable, error)
    if settings.mirrors_in_sandbox:
        return Check(*check_sandbox(target, settings))
    return Check("ok", f"{target} accepts connections")


def _unreachable(target: Target, variable: str, error: OSError) -> Check:
    failure, cause = describe_failure(error)
    remedy = _REMEDIES.get(failure, "start the host, open the firewall, or correct {variable}")
    return Check("fault", f"{target}: {cause}; {remedy.format(variable=variable)}")


def _check_spool(folder: Path) -> Check:
    try:
        make_private_folder(folder)
        with tempfile.TemporaryFile(dir=folder, buffering=0) as probe:
            probe.write(b"neo")
    except OSError as error:
        return Check("fault", f"cannot write to the spool {folder}: {error.strerror}; set MIRROR_SPOOL_DIR elsewhere")
    return Check("ok", f"the spool {folder} can be written")
