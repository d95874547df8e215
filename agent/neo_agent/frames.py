"""Tells the application's stack frames from those of its libraries."""

import sys
from types import FrameType


def application_site(frame: FrameType | None) -> str | None:
    """The nearest frame that is the application's own, as "module.function"."""
    while frame is not None:
        module = frame.f_globals.get("__name__") or ""
        package = module.partition(".")[0]
        path = frame.f_code.co_filename
        is_library = "site-packages" in path or "dist-packages" in path or path.startswith("<")
        if not is_library and package not in ("neo_agent", "__main__") and package not in sys.stdlib_module_names:
            return f"{module}.{frame.f_code.co_name}"
        frame = frame.f_back
    return None
