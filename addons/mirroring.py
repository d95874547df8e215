"""Step 4: as soon as production has the whole request, the copies go out. Nothing waits for them."""

from neo.addons.base import Step, guarded
from neo.mitm.flow import Flow


class Mirroring(Step):
    @guarded
    def request(self, flow: Flow) -> None:
        if flow.exchange and flow.exchange.awaits_copy:
            self.mirror.copier.send(flow.exchange)
