"""Tells the application's stack frames from those of its libraries."""

import sys
from types import FrameType
from typing import Literal

# "runtime" is the standard library, generated code and the agent itself.
Origin = Literal["application", "library", "runtime"]


def origin_of(frame: FrameType) -> Origin:
    package = str(frame.f_globals.get("__name__")).partition(".")[0]
    path = frame.f_code.co_filename
    if package == "neo_agent" or path.startswith("<"):
        return "runtime"
    if "site-packages" in path or "dist-packages" in path:
        return "library"
    return "runtime" if package in sys.stdlib_module_names else "application"


def application_site(frame: FrameType | None) -> str | None:
    """The nearest frame that is the application's own, as "module.function"."""
    while frame is not None:
        # The script that starts a server is below every request.
        if origin_of(frame) == "application" and frame.f_code.co_name != "<module>":
            return f"{frame.f_globals.get('__name__')}.{frame.f_code.co_name}"
        frame = frame.f_back
    return None
