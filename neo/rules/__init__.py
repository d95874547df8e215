"""Loads and validates the rules file, `neo.toml`. The modules of this package define its tables."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path

import msgspec

from neo.errors import NeoError
from neo.files import read_text
from neo.rules.compare import CompareRules
from neo.rules.coverage import CoverageRules
from neo.rules.judging import AcceptRule, Criteria, RouteRules
from neo.rules.mask import MaskRules
from neo.rules.mirror import MirrorRules
from neo.rules.rules_text import MAX_RULES_BYTES
from neo.rules.table import Table, convert
from neo.rules.visits import VisitRules

DEFAULT_FILE = Path("neo.toml")


class Rules(Table, frozen=True):
    mirror: MirrorRules = msgspec.field(default_factory=MirrorRules)
    mask: MaskRules = msgspec.field(default_factory=MaskRules)
    compare: CompareRules = msgspec.field(default_factory=CompareRules)
    routes: RouteRules = msgspec.field(default_factory=RouteRules)
    criteria: Criteria = msgspec.field(default_factory=Criteria)
    coverage: CoverageRules = msgspec.field(default_factory=CoverageRules)
    accept: tuple[AcceptRule, ...] = ()
    visits: VisitRules = msgspec.field(default_factory=VisitRules)


def rules_file(given: Path | None = None, environ: Mapping[str, str] = os.environ) -> Path | None:
    """Return the file given by the flag, else the one in `MIRROR_CONFIG`, else `neo.toml` if it exists."""
    if given is not None:
        return given
    if from_environment := environ.get("MIRROR_CONFIG", "").strip():
        return Path(from_environment)
    return DEFAULT_FILE if DEFAULT_FILE.exists() else None


def load_rules(given: Path | None = None, environ: Mapping[str, str] = os.environ) -> Rules:
    path = rules_file(given, environ)
    return Rules() if path is None else parse_rules(read_text(path, MAX_RULES_BYTES), str(path))


def parse_rules(text: str, source: str) -> Rules:
    try:
        return convert(tomllib.loads(text), Rules)
    except tomllib.TOMLDecodeError as error:
        raise NeoError(f"{source} is not valid TOML: {error}") from error
    except RecursionError as error:
        raise NeoError(f"{source} is nested too deeply to be a rules file") from error
    except ValueError as error:
        raise NeoError(f"{source}: {error}") from error
