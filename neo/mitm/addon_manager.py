"""mitmproxy's addon manager, with the given addons and none of the stock ones."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace

from mitmproxy.addonmanager import AddonManager
from mitmproxy.hooks import Hook
from mitmproxy.options import Options

from neo.mitm.flow import Flow


class BareAddonManager(AddonManager):
    """It has no real `Master`, because importing that loads every stock addon, and with them Flask and LDAP."""

    def __init__(self, addons: Sequence[object]) -> None:
        self.options = Options()
        super().__init__(SimpleNamespace(options=self.options))  # type: ignore[no-untyped-call]
        self.chain = list(addons)
        self._hooks: dict[str, list[Callable[[Flow], None]]] = {}

    def call_at_once(self, name: str, flow: Flow) -> None:
        """Call a hook that never waits. An event would cost a task, and two rounds of the event loop."""
        if name not in self._hooks:
            self._hooks[name] = [getattr(addon, name) for addon in self.chain if hasattr(addon, name)]
        for hook in self._hooks[name]:
            hook(flow)

    async def trigger_event(self, event: Hook) -> None:
        """Invoke only the addons that have the hook. Neo's addons catch their own exceptions."""
        for addon in self.chain:
            if hasattr(addon, event.name):
                await self.invoke_addon(addon, event)
