"""Runs the collector: checks its settings, listens, and finishes the requests in flight when it stops."""

import asyncio
import logging
import os
import signal
import ssl
from pathlib import Path

from aiohttp import web

from neo.collector.routes import Routes
from neo.errors import NeoError
from neo.masking import Masker
from neo.storage import Store, StoreConfigError, StoreError
from neo.text.addresses import Address, is_loopback, why_cannot_listen

log = logging.getLogger(__name__)

_DRAIN_SECONDS = 20


def run_collector(
    store: Store, listen: Address, masker: Masker, token: str, certificate: Path | None, key: Path | None
) -> None:
    """Serve until SIGTERM or SIGINT."""
    if not is_loopback(listen.host) and not token:
        raise NeoError(f"to listen on {listen}, beyond loopback, set MIRROR_COLLECTOR_TOKEN to a long random text")
    tls = _tls_context(certificate, key)
    if not is_loopback(listen.host) and not tls:
        log.warning("without --tls-cert, the token and the records cross the network in the clear")
    try:
        store.check(write=True)
    except StoreConfigError:
        raise
    except StoreError as error:
        log.warning("%s; batches get 503 until it is back", error)
    asyncio.run(_serve(Routes(store, masker, os.fsencode(token)), listen, tls, store.address))


async def _serve(routes: Routes, listen: Address, tls: ssl.SSLContext | None, store: str) -> None:
    stopped = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    http_log = log.getChild("http")
    http_log.addFilter(_redact_request_text)
    runner = web.AppRunner(
        routes.application(),
        shutdown_timeout=1,
        logger=http_log,
        access_log=None,
        auto_decompress=False,
        keepalive_timeout=75,
    )
    await runner.setup()
    site = web.TCPSite(runner, listen.host, listen.port, ssl_context=tls)
    try:
        try:
            await site.start()
        except (OSError, UnicodeError) as error:
            raise NeoError(f"cannot listen on {listen}: {why_cannot_listen(error)}") from error
        bound = Address(listen.host, runner.addresses[0][1])
        log.info("collecting at %s://%s for the store %s", "https" if tls else "http", bound, store)
        await stopped.wait()
        await site.stop()
        await routes.drain(_DRAIN_SECONDS)  # Once aiohttp shuts down, it reads no more of a body.
    finally:
        await runner.cleanup()


def _redact_request_text(entry: logging.LogRecord) -> bool:
    """Log only the type of an exception. The error for a malformed request quotes that request, unmasked."""
    if entry.exc_info and entry.exc_info[0]:
        entry.msg, entry.args, entry.exc_info = "a request failed with %s", (entry.exc_info[0].__name__,), None
    return True


def _tls_context(certificate: Path | None, key: Path | None) -> ssl.SSLContext | None:
    if certificate is None:
        if key:
            raise NeoError("--tls-key needs --tls-cert")
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        hint = "give a PEM certificate and its own key, with no password"
        files = f"{certificate} and {key}" if key else certificate
        cause = hint if isinstance(error, ssl.SSLError) else error.strerror
        raise NeoError(f"cannot use {files} for TLS: {cause}") from error
    return context
