"""The flags and value types that several commands share."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from neo.http.heads import DEFAULT_METHODS
from neo.record import SIDES
from neo.sources.headers import is_valid_header
from neo.text.addresses import parse_address
from neo.text.quantities import parse_duration, parse_time

if TYPE_CHECKING:
    from neo.masking import Masker
    from neo.rules.mask import PersonPlace

T = TypeVar("T")


class Parsed(click.ParamType):  # type: ignore[type-arg, unused-ignore]  # Generic only in newer Clicks.
    """A parameter that a function parses. The error quotes the value, followed by the function's ValueError."""

    def __init__(self, name: str, parse: Callable[[str], Any]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(f'"{value}": {error}', param, ctx)


def parse_flag(flag: str | list[str], parse: Callable[[str], T], text: str) -> T:
    """Parse a flag without quoting its value in the error, as it may hold a credential. Also suits a late import."""
    try:
        return parse(text)
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint=[flag] if isinstance(flag, str) else flag) from None


def parse_header(text: str) -> tuple[str, str]:
    """Split `Name: value`. Call it through `parse_flag`, because the value is often a credential."""
    name, colon, value = (part.strip() for part in text.partition(":"))
    if not (colon and is_valid_header(name.encode(errors="replace"), value.encode(errors="replace"))):
        raise ValueError('give "Name: value", on one line')
    return name, value


def option_group(*options: Callable[[Any], Any]) -> Callable[[T], T]:
    """Join options into one decorator. The help lists them in this order."""

    def decorate(command: T) -> T:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def is_given(parameter: str) -> bool:
    return click.get_current_context().get_parameter_source(parameter) is not click.core.ParameterSource.DEFAULT


def load_masker(config: Path | None, places: Collection["PersonPlace"] = ()) -> "Masker":
    """Return the masker of `--config` and MIRROR_SECRET."""
    from neo.masking import Masker
    from neo.rules import load_rules
    from neo.secret import MaskKey, read_secret

    return Masker(load_rules(config).mask, MaskKey.from_secret(read_secret()), places)


def _parse_methods(text: str) -> frozenset[str]:
    methods = frozenset(text.upper().replace(",", " ").split())
    if not methods:
        raise ValueError("give methods such as GET,HEAD,POST")
    return methods


def _duration_with_unit(text: str) -> float:
    if text.strip().replace(".", "").isdecimal():
        raise ValueError("name the unit, as in 7d or 12h")
    return parse_duration(text)


def _parse_time_limit(text: str) -> float:
    if (seconds := parse_duration(text)) < 1:
        raise ValueError("give at least 1s; a long limit, such as 7d, is as good as none")
    return seconds


DURATION = Parsed("duration", parse_duration)
LONG_DURATION = Parsed("duration", _duration_with_unit)
"""A duration that needs its unit. It is for spans of hours or days, where a bare 2 hardly means seconds."""
TIME_LIMIT = Parsed("duration", _parse_time_limit)
TIME = Parsed("time", lambda text: datetime.now(UTC) if text.strip().lower() == "now" else parse_time(text))
ADDRESS = Parsed("host:port", parse_address)
PATH = click.Path(path_type=Path)
SIDE = click.Choice(SIDES, case_sensitive=False)

config_option = click.option(
    "--config", type=PATH, metavar="FILE", help="The rules file. Default: MIRROR_CONFIG, or neo.toml if present."
)
report_folder_option = click.option(
    "-o", "--output", type=PATH, metavar="DIR", default="report", show_default=True, help="The folder to write."
)
site_option = click.option(
    "--site",
    "sites",
    multiple=True,
    metavar="HOST",
    help="The host whose requests are taken from a file. Repeatable. Default: a recording's first, and all of a log.",
)
postman_environment_option = click.option(
    "--postman-environment", type=PATH, metavar="FILE", help="Values for the variables of a Postman collection."
)
header_option = click.option(
    "-H",
    "--header",
    "headers",
    multiple=True,
    metavar="'NAME: VALUE'",
    help="Set a header on every request. Repeatable.",
)
methods_option = click.option(
    "--methods",
    type=Parsed("list", _parse_methods),
    default=b",".join(sorted(DEFAULT_METHODS)).decode(),
    show_default=True,
    help="Send only the saved requests that have these methods.",
)
