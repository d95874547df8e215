"""The flags and value types that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from neo.text.quantities import parse_address, parse_duration, parse_time

T = TypeVar("T")


class Parsed(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # Generic only in newer Clicks.
    """A value read by a function that raises ValueError with the way out."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(f'"{value}": {error}', param, ctx)


def parsed(flag: str, parse: Callable[[str], T], text: str) -> T:
    """For a parser that is imported late, or a value that may hold a credential and so is not quoted."""
    try:
        return parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=f"'{flag}'") from None


def _duration_with_unit(text: str) -> float:
    if text.strip().replace(".", "").isdecimal():
        raise ValueError("name the unit, as in 7d or 12h")
    return parse_duration(text)


DURATION = Parsed("duration", parse_duration)
LONG_DURATION = Parsed("duration", _duration_with_unit)
"""For spans of hours or days, where a bare 2 is hardly meant as seconds."""
TIME = Parsed("time", parse_time)
ADDRESS = Parsed("host:port", parse_address)
PATH = click.Path(path_type=Path)

config_option = click.option(
    "--config", type=PATH, metavar="FILE", help="The rules file. Default: MIRROR_CONFIG, or neo.toml if present."
)
