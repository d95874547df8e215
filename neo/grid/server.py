"""Runs the router until a signal stops it."""

import asyncio
import contextlib
import logging
import resource
import signal
from collections.abc import AsyncIterator, Awaitable, Callable

from aiohttp import web
from aiohttp.http import HttpProcessingError

from neo.errors import NeoError
from neo.grid.configuration import Configuration
from neo.grid.options import Options
from neo.grid.router import Router
from neo.text.addresses import Address, why_cannot_listen
from neo.text.printable import printable

_GRACE_SECONDS = 30

log = logging.getLogger(__name__)


def serve(options: Options) -> None:
    # Each command in flight takes two descriptors, and the usual soft limit is 1,024.
    with contextlib.suppress(ValueError, OSError):
        _, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (hard_limit, hard_limit))
    # Ggr reloads on SIGHUP, so scripts send one after each edit. It must not end the router.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    logging.getLogger("aiohttp.server").addFilter(_is_safe_to_log)
    asyncio.run(_serve_until_signal(options))


async def _serve_until_signal(options: Options) -> None:
    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    async with listening(options):
        await stop.wait()


@contextlib.asynccontextmanager
async def listening(options: Options) -> AsyncIterator[Address]:
    """Run a router during the `async with` block. On exit, commands in flight finish and sessions stay open."""
    configuration = Configuration(options.users, options.quota, keep_removed_hubs=options.session_timeout)
    for error in configuration.errors:
        log.error("%s. That user has no quota until the file is corrected", printable(error))
    async with contextlib.AsyncExitStack() as stack:
        router = Router(options, configuration)
        runner = web.AppRunner(
            router.application(), access_log=None, auto_decompress=False, shutdown_timeout=_GRACE_SECONDS
        )
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await router.tick()
        for task in (router.tick, lambda: asyncio.to_thread(configuration.reload)):
            stack.callback(asyncio.create_task(_run_every_second(task)).cancel)
        try:
            await web.TCPSite(runner, *options.listen, backlog=1024).start()
        except (OSError, UnicodeError) as error:
            raise NeoError(f"cannot listen on {options.listen}: {why_cannot_listen(error)}") from error
        address = Address(options.listen.host, runner.addresses[0][1])
        log.info("routing at http://%s/wd/hub (%s)", address, configuration.summary())
        yield address


async def _run_every_second(task: Callable[[], Awaitable[None]]) -> None:
    while True:
        await asyncio.sleep(1)
        try:
            await task()
        except Exception:
            log.exception("this is a bug in Neo; please report it. Routing goes on")


def _is_safe_to_log(record: logging.LogRecord) -> bool:
    """aiohttp logs the line of a request that it cannot parse, and that line may hold a password."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))
