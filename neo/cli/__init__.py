"""The `neo` command.

Each module of `commands` is one subcommand. It does its slow imports inside its function, so that `--help` is fast.
"""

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
from neo.errors import NeoError
from neo.text.printable import printable


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name.rstrip("_") for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        for module in pkgutil.iter_modules(commands.__path__):
            if module.name.rstrip("_") == cmd_name:
                command: click.Command = importlib.import_module(f"{commands.__name__}.{module.name}").command
                return command
        return None

    def invoke(self, ctx: click.Context) -> Any:
        # Click and Python both exit with 1 on a failure, which Jenkins would read as "issues found".
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.UsageError):
            raise
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        except (KeyboardInterrupt, click.Abort):
            click.echo("neo: interrupted", err=True)
        except (NeoError, click.ClickException) as error:
            click.echo(f"neo: {printable(str(error), lines=True)}", err=True)
        except Exception:
            click.echo(f"{traceback.format_exc()}neo: this is a bug in Neo; please report it", err=True)
        raise click.exceptions.Exit(ExitCode.ERROR)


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
