"""The `neo` command.

Each module of `commands` is one subcommand. It does its slow imports inside its function, so that `--help` is fast.
"""

import contextlib
import errno
import importlib
import io
import logging
import os
import pkgutil
import sys
import traceback
from typing import Any

import click

from neo.cli import commands
from neo.cli.exit_code import ExitCode
from neo.cli.signals import unwind_on_signals
from neo.errors import NeoError
from neo.text.printable import printable

_BAD_PATH = (errno.EACCES, errno.ELOOP, errno.ENAMETOOLONG)
"""Even asking whether a user's path exists can fail with these."""


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                command: click.Command = importlib.import_module(f"{commands.__name__}.{module.name}").command
                return command
        return None

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Click and Python both exit with 1 on a failure, which Jenkins would read as "issues found".
        with unwind_on_signals():
            try:
                return super().main(*args, **kwargs)
            except OSError as error:  # The help or a usage error could not be printed.
                sys.exit(_fail(_describe(error)))
            finally:
                _drop_unwritable_output()

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            except SystemExit as error:
                # Rich turns a broken pipe into exit code 1.
                raise error.__context__ if isinstance(error.__context__, BrokenPipeError) else error from None
        except (click.exceptions.Exit, click.UsageError):
            raise
        except (Exception, KeyboardInterrupt) as error:
            raise click.exceptions.Exit(_fail(_describe(error))) from None


def _describe(error: BaseException) -> str:
    if isinstance(error, BrokenPipeError):
        return ""
    if isinstance(error, KeyboardInterrupt | click.Abort):
        return "neo: interrupted\n"
    if isinstance(error, NeoError | click.ClickException):
        return f"neo: {printable(str(error), lines=True)}\n"
    if isinstance(error, MemoryError):
        return "neo: out of memory\n"
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"neo: cannot write {printable(str(error.filename or 'the output'))}: {error.strerror}\n"
    if (
        isinstance(error, RuntimeError)
        and isinstance(cause := error.__context__, OSError)
        and cause.errno == errno.ELOOP
    ):
        error = cause  # Before Python 3.13, this is how a loop of links is reported.
    if isinstance(error, OSError) and error.filename and error.errno in _BAD_PATH:
        return f"neo: cannot use {printable(str(error.filename))}: {error.strerror}\n"
    return f"{traceback.format_exc()}neo: this is a bug in Neo; please report it\n"


def _fail(message: str) -> ExitCode:
    """Print the message if that is possible, and return the exit code."""
    with contextlib.suppress(OSError):
        click.echo(message, err=True, nl=False)
    return ExitCode.ERROR


def _drop_unwritable_output() -> None:
    """Python flushes both streams as it exits, and replaces the exit code with 120 if that fails."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="neo-mirror", prog_name="neo")
def main() -> None:
    """Test the next build on today's production traffic.

    \b
    Example:
      neo demo
    """
    if isinstance(sys.stdout, io.TextIOWrapper):  # A build agent's locale may not encode every character.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s", datefmt="%Y-%m-%dT%H:%M:%S%z")
    logging.getLogger("neo").setLevel(logging.INFO)
