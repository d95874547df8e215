"""The addons' base class, and the decorator that keeps a bug in an addon from failing a request."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from neo.capture.context import CaptureContext
from neo.mitm.flow import Flow


class Addon:
    def __init__(self, capture: CaptureContext) -> None:
        self.capture = capture


A = TypeVar("A", bound=Addon)
P = ParamSpec("P")


def guarded(hook: Callable[Concatenate[A, Flow, P], None]) -> Callable[Concatenate[A, Flow, P], None]:
    """Catch and count the hook's exceptions. mitmproxy would log their messages, which may quote a secret."""

    @functools.wraps(hook)
    def run(addon: A, flow: Flow, /, *arguments: P.args, **options: P.kwargs) -> None:
        if not isinstance(flow, Flow):  # mitmdump also has flows that it replays or reads from a file.
            return
        try:
            hook(addon, flow, *arguments, **options)
        except Exception as error:
            addon.capture.report_bug(error)
            if flow.exchange:
                flow.exchange.drop("addon_error")

    return run
