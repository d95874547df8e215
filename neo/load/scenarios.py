"""Defines the `@scenario` and `@login` decorators, and loads the files that use them."""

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
class ScenarioSet:
    """The scenarios and the login that the scenario files declare."""

    scenarios: list[Scenario] = field(default_factory=list)
    login: Callable[..., Any] | None = None
    folder: Path | None = None

    def error_location(self, error: BaseException) -> str:
        """Return the innermost `file:line` of the error's traceback that is in a scenario file."""
        frames = [(frame.f_code.co_filename, line) for frame, line in traceback.walk_tb(error.__traceback__)]
        if isinstance(error, SyntaxError) and error.filename:
            frames.append((error.filename, error.lineno or 1))
        for name, line in reversed(frames):
            path = Path(name)
            installed = "site-packages" in path.parts or path.is_relative_to(Path(__file__).parents[1])
            if self.folder and path.is_relative_to(self.folder) and not installed:
                return _format_location(path, line)
        return ""


_loading: ScenarioSet | None = None


@overload
def scenario(function: Function, /) -> Function: ...
@overload
def scenario(*, weight: float = 1) -> Callable[[Function], Function]: ...
def scenario(function: Function | None = None, /, *, weight: float = 1) -> Function | Callable[[Function], Function]:
    """Marks `function(client)` as something that clients do, `weight` times as often as a scenario of weight 1."""
    if isinstance(weight, bool) or not isinstance(weight, int | float) or not 0 <= weight < math.inf:
        raise ValueError(f"the weight is {weight!r}: give a number from 0 up, as in @scenario(weight=9)")

    def declare(function: Function) -> Function:
        _check_signature(function, "@scenario(weight=9)", "client")
        if _loading and weight:
            _loading.scenarios.append(Scenario(getattr(function, "__name__", "scenario"), weight, function))
        return function

    return declare if function is None else declare(function)


def login(function: Function, /) -> Function:
    """Marks `function(client, user)` as the password login. It returns the token, or None for a cookie session."""
    _check_signature(function, "@login", "client", "user")
    if _loading:
        if _loading.login:
            raise ValueError(f"there is already a @login, at {function_location(_loading.login)}: keep one")
        _loading.login = function
    return function


def _check_signature(function: Any, usage: str, *parameters: str) -> None:
    if not callable(function):
        raise TypeError(f"write {usage} above a function")
    if inspect.iscoroutinefunction(function) or inspect.isgeneratorfunction(function):
        raise TypeError("write a plain function, with no async or yield: clients already run side by side")
    try:
        inspect.signature(function).bind(*parameters)
    except TypeError:
        raise TypeError(f"the function must take ({', '.join(parameters)})") from None


def function_location(function: Callable[..., Any]) -> str:
    code = getattr(inspect.unwrap(function), "__code__", None)
    return _format_location(Path(code.co_filename), code.co_firstlineno) if code else ""


def _format_location(path: Path, line: int) -> str:
    return f"{path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path}:{line}"


def scenario_files(path: Path) -> list[Path]:
    """Return the file itself, or a folder's `.py` files except those whose name starts with `_` or `.`."""
    if not path.exists():
        raise NeoError(f"there is no {path}: give a Python file of scenarios, or a folder of them")
    if not path.is_dir():
        return [path.resolve()]
    files = sorted(file for file in path.resolve().iterdir() if file.suffix.lower() == ".py")
    if not (files := [file for file in files if file.name[0] not in "_."]):
        raise NeoError(f"{path} holds no .py file: give a Python file of scenarios, or a folder of them")
    return files


def load_scenarios(path: Path, describe_error: Callable[[BaseException], str]) -> ScenarioSet:
    """Execute the files anew, so that a second run does not see what the first left in their variables."""
    global _loading
    files = scenario_files(path)
    scenario_set = _loading = ScenarioSet(folder=files[0].parent)
    if str(scenario_set.folder) not in sys.path:
        sys.path.append(str(scenario_set.folder))  # At the end, so that a file named queue.py hides no module.
    for name, module in list(sys.modules.items()):
        if (source := _module_file(module)) and source.parent == scenario_set.folder:
            del sys.modules[name]
    try:
        for file in files:
            _execute_file(file)
    except NeoError:
        raise
    except (Exception, SystemExit) as error:
        raise NeoError(f"{scenario_set.error_location(error) or path}: {describe_error(error)}") from None
    finally:
        _loading = None
    _number_duplicate_names(scenario_set.scenarios)
    return scenario_set


def _module_file(module: object) -> Path | None:
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file) if isinstance(file, str) else None


def _execute_file(file: Path) -> None:
    if _module_file(sys.modules.get(file.stem)) == file:
        return  # Another scenario file has imported it.
    name_is_taken = file.stem in sys.modules or file.stem in sys.stdlib_module_names
    module = ModuleType(f"scenarios_{file.stem}" if name_is_taken else file.stem)
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    exec(compile(read_text(file, 16 * MEGABYTE), str(file), "exec"), module.__dict__)


def _number_duplicate_names(scenarios: list[Scenario]) -> None:
    seen: Counter[str] = Counter()
    for each in scenarios:
        seen[each.name] += 1
        if seen[each.name] > 1:
            each.name += f" ({seen[each.name]})"
