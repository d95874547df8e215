"""All that one worker knows about mirroring: its setup, its lease, its copies and its records."""

import asyncio
import contextlib
import logging
import time
from pathlib import Path

import msgspec

from neo.capture import metrics
from neo.capture.exchange import Exchange
from neo.capture.logs import Complaints, where_raised
from neo.capture.sampling import after_one_copy
from neo.capture.sender import Copier
from neo.files import MEGABYTE
from neo.http.body_buffer import Allowance
from neo.http.target import Target
from neo.masking import MaskKey
from neo.mirroring.masking_process.client import Outbox
from neo.mirroring.masking_process.protocol import STORE_VARIABLES, Destination, Lease, Membership, Orders
from neo.mirroring.reload import Setup, SetupWatch
from neo.text.printable import printable

log = logging.getLogger(__name__)

CAPTURE_MEMORY = 64 * MEGABYTE
_TICK_SECONDS = 0.5
_STORE_CHECK_SECONDS = 3
_LAST_COPIES_SECONDS = 10
_LAST_RECORDS_SECONDS = 15


class Mirror:
    def __init__(
        self,
        watch: SetupWatch,
        board: metrics.Board,
        worker: int,
        spare_secret: bytes,
        upstream: Target,
        upstream_ca: Path | None = None,
    ) -> None:
        """`spare_secret` keys the masking while `MIRROR_SECRET` is not set; all workers have the same one."""
        self.setup: Setup | None = None
        """None while traffic is only passed on."""
        self.targets: tuple[Target, ...] = ()
        """Where copies go now. An entry that waits for a lease has none."""
        self.percentage = 0.0
        self.key = self._spare_key = MaskKey.from_secret(spare_secret)
        self.board = board
        self.row = board.worker_row(worker)
        self.allowance = Allowance(CAPTURE_MEMORY)
        self.exchanges: set[Exchange] = set()
        self.outbox = Outbox(board, worker)
        self.copier = Copier(self)
        self._watch = watch
        self._speaks = worker == 0
        self._upstream = upstream
        self._upstream_ca = upstream_ca
        self.complaints = Complaints(log)
        self._store_fault: str | None = None
        self._lease: Lease | None = None
        self._follow_setup()
        self._decide()
        self._count_what_died()
        self._ticking = asyncio.create_task(self._keep_ticking())

    @property
    def fault(self) -> str | None:
        return self._watch.fault or (self._store_fault if self._watch.setup else None)

    async def await_store_check(self) -> None:
        """Waits a moment, so that with a wrong store not even the first requests are mirrored."""
        deadline = time.monotonic() + _STORE_CHECK_SECONDS
        while self._watch.setup and not self.outbox.report.store_checked and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        self._decide()

    async def close(self) -> None:
        self._ticking.cancel()
        self.setup = None
        await self.copier.close(_LAST_COPIES_SECONDS)
        for exchange in list(self.exchanges):
            exchange.drop("shutdown")
        await self.outbox.close(_LAST_RECORDS_SECONDS)

    def is_within_rate(self, per_second: float | None) -> bool:
        if per_second is None:
            return True
        shared = self.board.worker_row(0)  # Two workers may race for it, which lets one more copy through.
        due = after_one_copy(shared.get(metrics.NEXT_COPY_AT), time.monotonic(), per_second)
        if due is not None:
            shared.set(metrics.NEXT_COPY_AT, due)
        return due is not None

    def note_unsent(self, cause: str, count: int = 1) -> None:
        self.row.add(metrics.UNSENT, cause, count)
        self.outbox.note_loss(cause, None, count)

    def note_upstream_failure(self, error: str) -> None:
        self.row.add(metrics.UPSTREAM_FAILURES)
        self.complaints.make(f"the upstream {self._upstream} failed: {error}")

    def note_refusal(self, error: str) -> None:
        self.row.add(metrics.REFUSED)
        self.complaints.make(f"a request was refused: {error}")

    def note_bug(self, error: Exception) -> None:
        self.row.add(metrics.ADDON_ERRORS)
        self.complaints.make(f"a bug in Neo; the request goes on unmirrored: {where_raised(error)}")

    async def _keep_ticking(self) -> None:
        while True:
            await asyncio.sleep(_TICK_SECONDS)
            try:
                if self._watch.refresh():
                    self._follow_setup()
                self.outbox.tend()
                self._decide()
            except Exception as error:
                self.note_bug(error)

    def _follow_setup(self) -> None:
        if (setup := self._watch.setup) is None:
            self.outbox.leave_fleet()
            return
        settings = setup.settings
        self.key = MaskKey.from_secret(settings.secret) if settings.secret else self._spare_key
        self.copier.trust(settings.ca_file)
        membership = Membership(
            pool=settings.pool,
            host=settings.host,
            upstream=self._upstream,
            upstream_ca=self._upstream_ca,
            health_path=settings.health_path,
            targets=settings.targets,
            percentage=settings.percentage,
        )
        destination = Destination(
            store=settings.store.location,
            spool_folder=settings.spool_folder,
            spool_limit=int(setup.rules.mirror.spool_limit_mb * MEGABYTE),
            environ={name: value for name, value in setup.environ.items() if name.startswith(STORE_VARIABLES)},
        )
        orders = Orders(
            self.key, setup.rules.mask, destination, membership if settings.by_lease and self._speaks else None
        )
        self.outbox.follow(orders, settings)

    def _decide(self) -> None:
        fault = self.outbox.report.store_fault
        if fault != self._store_fault and self._speaks:
            if fault:
                log.error("MIRROR_RESPONSE_DISPATCH_PATH: %s; traffic is passed on unmirrored", printable(fault))
            else:
                log.info("the store can be written now")
        self._store_fault = fault
        self.setup = None if fault else self._watch.setup
        if self.setup is None:
            self.targets, self.percentage = (), 0
        elif self.setup.settings.by_lease:
            self._follow_lease(self.setup.settings.targets)
        else:
            self.targets, self.percentage = self.setup.settings.targets, self.setup.settings.percentage

    def _follow_lease(self, allowed: tuple[Target, ...]) -> None:
        with contextlib.suppress(msgspec.DecodeError):  # Caught in the middle of a write, or not yet written.
            self._lease = msgspec.json.decode(self.board.lease, type=Lease | None)
        if self._lease and time.monotonic() < self._lease.good_until:
            self.targets = tuple(target for target in allowed if str(target) in self._lease.targets)
            self.percentage = self._lease.percentage
        else:
            self.targets, self.percentage = (), 0

    def _count_what_died(self) -> None:
        """What the worker before this one had begun, and neither finished nor counted."""
        row = self.row
        row.set(metrics.IN_FLIGHT, 0)
        decided = row.total(metrics.PASSED) + row.get(metrics.RECORDED) + row.get(metrics.SAMPLED)
        row.add(metrics.PASSED, "worker_died", row.get(metrics.SEEN) - decided)
        copies = int(row.get(metrics.SAMPLED) - row.get(metrics.SENT) - row.total(metrics.UNSENT))
        records = int(row.get(metrics.CAPTURED) - row.get(metrics.HANDED_OVER) - row.total(metrics.DROPPED))
        if copies > 0:
            self.note_unsent("worker_died", copies)
        if records > 0:
            settings = self._watch.setup.settings if self._watch.setup else None
            side = "BASE" if settings is None or settings.targets else settings.store.side or "NEW"
            self.outbox.drop("worker_died", side, records)
