"""What the addons share: the worker's mirror, and the promise that a bug in one never fails a request."""

import functools
from collections.abc import Callable
from typing import Concatenate, ParamSpec, TypeVar

from neo.capture import metrics
from neo.mirroring.runtime import Mirror
from neo.mitm.flow import Flow


class Step:
    def __init__(self, mirror: Mirror) -> None:
        self.mirror = mirror

    def only_pass_on(self, flow: Flow, cause: str) -> None:
        flow.decided = True
        self.mirror.row.add(metrics.PASSED, cause)


S = TypeVar("S", bound=Step)
P = ParamSpec("P")


def guarded(hook: Callable[Concatenate[S, Flow, P], None]) -> Callable[Concatenate[S, Flow, P], None]:
    """mitmproxy would catch it too, but would count nothing and log its message, which may quote a secret."""

    @functools.wraps(hook)
    def run(step: S, flow: Flow, /, *arguments: P.args, **options: P.kwargs) -> None:
        if not isinstance(flow, Flow):  # Under mitmdump: a flow of another mode, or from a file.
            return
        try:
            hook(step, flow, *arguments, **options)
        except Exception as error:
            step.mirror.note_bug(error)
            if flow.exchange:
                flow.exchange.drop("addon_error")
            elif not flow.decided:
                step.only_pass_on(flow, "addon_error")

    return run
