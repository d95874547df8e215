"""A mitmproxy `Master` that has the given addons and none of the stock ones."""

from collections.abc import Sequence

from mitmproxy.master import Master
from mitmproxy.options import Options


def bare_master(addons: Sequence[object]) -> Master:
    master = Master(Options())
    master._legacy_log_events.uninstall()  # It would pass every log line to the addons.
    master.addons.add(*addons)  # type: ignore[no-untyped-call]
    return master
