"""What every page of Neo shares: the base template, its stylesheet, and the rule that text stays text."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from neo.text import formatting
from neo.text.printable import printable

_FOLDER = Path(__file__).parent
STYLESHEET = _FOLDER / "static" / "neo.css"
"""`base.html` expects this file beside the page, under the same name."""


@cache
def templates(*folders: Path) -> jinja2.Environment:
    """The templates in these folders, which may extend `base.html`. All that they print is escaped."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([*folders, _FOLDER / "templates"]),
        autoescape=True,
        finalize=_spell_out_controls,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        auto_reload=False,
    )
    for spelling in ("number", "count", "inflect", "percent", "milliseconds", "period", "shorten", "some"):
        environment.filters[spelling] = getattr(formatting, spelling)
    return environment


def _spell_out_controls(value: Any) -> Any:
    # Escaping leaves these alone, yet they reverse the text around them or make XML unreadable.
    return printable(value, lines=True) if isinstance(value, str) and not isinstance(value, Markup) else value
