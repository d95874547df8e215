"""Names the place of a draw in a way that holds from one build to the next.

A place is a module, a function and a checksum of the line's text, so lines that move keep their names. A path is the
places of the few innermost frames: those of the library that draws, then the application's that led there.
"""

import linecache
import sys
import zlib
from collections.abc import Iterator
from functools import cache
from types import CodeType, FrameType
from typing import NamedTuple

from neo_agent.frames import Origin, origin_of

_MAX_FRAMES = 16
_MAX_LIBRARY_PLACES = 4
_MAX_APPLICATION_PLACES = 3
_MAX_KNOWN = 50_000
# Like the standard library, these only pass on a draw for their caller.
_PASS_THROUGH = {"django.utils.timezone", "django.utils.crypto"}


class Place(NamedTuple):
    module: str
    function: str
    line: int


Path = tuple[Place, ...]

# The key is a code's id and an instruction in it. The value holds the code, so that its id is not used again.
_known: dict[tuple[int, int], tuple[Origin, Place | None, CodeType]] = {}


def path_of(frame: FrameType | None) -> Path:
    """It runs on N for each draw of a sampled request, so it looks at few frames."""
    path: list[Place] = []
    of_application = 0
    for _ in range(_MAX_FRAMES):
        if frame is None or of_application == _MAX_APPLICATION_PLACES:
            break
        origin, place, _code = _known.get((id(frame.f_code), frame.f_lasti)) or _learn(frame)
        if place is None:
            pass
        elif origin == "application":
            of_application += 1
            path.append(place)
        elif not of_application and len(path) < _MAX_LIBRARY_PLACES:
            path.append(place)
        frame = frame.f_back
    return tuple(path)


def stack_of(frame: FrameType | None) -> Iterator[Place]:
    while frame is not None:
        if place := (_known.get((id(frame.f_code), frame.f_lasti)) or _learn(frame))[1]:
            yield place
        frame = frame.f_back


def exists(place: Place) -> bool:
    """Whether this build still has the line: in the same function, or in any other if that function is gone."""
    functions = _lines_by_function(getattr(sys.modules.get(place.module), "__file__", None) or "")
    if place.function in functions:
        return place.line in functions[place.function]
    return any(place.line in lines for lines in functions.values())


def _learn(frame: FrameType) -> tuple[Origin, Place | None, CodeType]:
    code, origin, module = frame.f_code, origin_of(frame), str(frame.f_globals.get("__name__"))
    place = None
    if origin != "runtime" and module not in _PASS_THROUGH:
        place = Place(module, code.co_qualname, _checksum(code.co_filename, frame.f_lineno))
    if len(_known) > _MAX_KNOWN:
        _known.clear()
    _known[id(code), frame.f_lasti] = known = origin, place, code
    return known


def _checksum(file: str, number: int | None) -> int:
    return zlib.crc32(linecache.getline(file, number or 0).strip().encode(errors="replace"))


@cache
def _lines_by_function(file: str) -> dict[str, set[int]]:
    functions: dict[str, set[int]] = {}
    try:
        codes = [compile("".join(linecache.getlines(file)), file, "exec", dont_inherit=True)]
    except SyntaxError:  # A deployment has replaced the file since it was imported.
        return {}
    for code in codes:
        codes += [constant for constant in code.co_consts if isinstance(constant, CodeType)]
        numbers = {number for _, _, number in code.co_lines()}
        functions.setdefault(code.co_qualname, set()).update(_checksum(file, number) for number in numbers)
    return functions
