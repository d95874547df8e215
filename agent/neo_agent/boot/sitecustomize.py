"""Starts the agent in every Python process of the command. `neo-agent` puts this folder first on PYTHONPATH."""

import importlib.util
import os
import sys

# pathlib would add to the start of every process.
_FOLDER = os.path.dirname(__file__)  # noqa: PTH120


def _start_agent() -> None:
    # The package is loaded by its path, so that a command that changes PYTHONPATH or its directory still finds it.
    spec = importlib.util.spec_from_file_location("neo_agent", os.path.dirname(_FOLDER) + "/__init__.py")  # noqa: PTH120
    assert spec
    assert spec.loader
    sys.modules["neo_agent"] = package = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(package)
    importlib.import_module("neo_agent.startup").start()


def _run_shadowed() -> None:
    """Imports the sitecustomize that Python would have found without this one."""
    sys.path[:] = [folder for folder in sys.path if folder != _FOLDER]
    this = sys.modules.pop("sitecustomize")
    try:
        if importlib.util.find_spec("sitecustomize"):
            importlib.import_module("sitecustomize")
    finally:
        sys.modules.setdefault("sitecustomize", this)


if mode := os.environ.get("NEO_AGENT_MODE"):
    try:
        _start_agent()
    except Exception as error:
        print(f"neo-agent: The agent cannot start in {sys.executable}: {error!r}", file=sys.stderr, flush=True)
        if mode == "sandbox":
            os._exit(2)
_run_shadowed()
