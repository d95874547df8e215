"""The two decorators, and running the files that use them."""

import inspect
import math
import sys
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, overload

from neo.errors import NeoError
from neo.files import MEGABYTE, read_text

Function = TypeVar("Function", bound=Callable[..., Any])


@dataclass
class Scenario:
    name: str
    weight: float
    function: Callable[..., Any]


@dataclass
class Script:
    """All that the scenario files declare."""

    scenarios: list[Scenario] = field(default_factory=list)
    login: Callable[..., Any] | None = None
    folder: Path | None = None

    def place_of(self, error: BaseException) -> str:
        """The innermost `file:line` of the scenario files that the error passed through."""
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno or 1))
        for name, line in reversed(frames):
            path = Path(name)
            installed = "site-packages" in path.parts or path.is_relative_to(Path(__file__).parents[1])
            if self.folder and path.is_relative_to(self.folder) and not installed:
                return _place(path, line)
        return ""


_being_read: Script | None = None


@overload
def scenario(function: Function, /) -> Function: ...
@overload
def scenario(*, weight: float = 1) -> Callable[[Function], Function]: ...
def scenario(function: Function | None = None, /, *, weight: float = 1) -> Function | Callable[[Function], Function]:
    """Marks `function(client)` as something that clients do, `weight` times as often as a scenario of weight 1."""
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 <= weight < math.inf:
        raise ValueError(f"the weight is {weight!r}: give a number from 0 up, as in @scenario(weight=9)")

    def declare(function: Function) -> Function:
        _check(function, "@scenario(weight=9)", "client")
        if _being_read and weight:
            _being_read.scenarios.append(Scenario(getattr(function, "__name__", "scenario"), weight, function))
        return function

    return declare if function is None else declare(function)


def login(function: Function, /) -> Function:
    """Marks `function(client, user)` as the password login. It returns the token, or None for a cookie session."""
    _check(function, "@login", "client", "user")
    if _being_read:
        if _being_read.login:
            raise ValueError(f"there is already a @login, at {definition_of(_being_read.login)}: keep one")
        _being_read.login = function
    return function


def _check(function: Any, usage: str, *parameters: str) -> None:
    if not callable(function):
        raise TypeError(f"write {usage} above a function")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError("write a plain function, with no async or yield: clients already run side by side")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"the function must take ({', '.join(parameters)})") from None


def definition_of(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _place(Path(code.co_filename), code.co_firstlineno) if code else ""


def _place(path: Path, line: int) -> str:
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{line}"


def scenario_files(path: Path) -> list[Path]:
    """The file, or the folder's `.py` files but for those whose name starts with `_` or `.`."""
    if not path.exists():
        raise NeoError(f"there is no {path}: give a Python file of scenarios, or a folder of them")
    if not path.is_dir():
        return [path.resolve()]
    files = sorted(file for file in path.resolve().iterdir() if file.suffix.lower() == ".py")
    if not (files := [file for file in files if file.name[0] not in "_."]):
        raise NeoError(f"{path} holds no .py file: give a Python file of scenarios, or a folder of them")
    return files


def read_script(path: Path, describe: Callable[[BaseException], str]) -> Script:
    """Runs the files afresh, so that a second run does not start with what the first left in their variables."""
    global _being_read
    files = scenario_files(path)
    script = _being_read = Script(folder=files[0].parent)
    if str(script.folder) not in sys.path:
        sys.path.append(str(script.folder))  # Last, so that a scenario file named queue.py hides nothing.
    for name, module in list(sys.modules.items()):
        if (source := _source_of(module)) and source.parent == script.folder:
            del sys.modules[name]
    try:
        for file in files:
            _run(file)
    except NeoError:
        raise
    except (Exception, SystemExit) as error:
        raise NeoError(f"{script.place_of(error) or path}: {describe(error)}") from None
    finally:
        _being_read = None
    _number_namesakes(script.scenarios)
    return script


def _source_of(module: object) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None


def _run(file: Path) -> None:
    if _source_of(sys.modules.get(file.stem)) == file:
        return  # A neighbour has imported it.
    taken = file.stem in sys.modules or file.stem in sys.stdlib_module_names
    module = ModuleType(f"scenarios_{file.stem}" if taken else file.stem)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(read_text(file, 16 * MEGABYTE), str(file), "exec"), module.__dict__)


def _number_namesakes(scenarios: list[Scenario]) -> None:
    seen: Counter[str] = Counter()
    for each in scenarios:
        seen[each.name] += 1
        if seen[each.name] > 1:
            each.name += f" ({seen[each.name]})"
