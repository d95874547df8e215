"""Connects one worker's capture core to the outside: settings, the fleet lease, the network and the masking process."""

import asyncio
import logging
import time
from collections import deque
from functools import partial
from pathlib import Path

from neo.capture import metrics
from neo.capture.config import CaptureConfig
from neo.capture.context import CaptureContext
from neo.capture.decision import Policy
from neo.capture.sink import count_dropped_copies, count_dropped_records
from neo.capture.visits.digests import CredentialTable
from neo.capture.visits.entry import VisitEntry
from neo.capture.visits.events import Gap
from neo.files import MEGABYTE
from neo.http.target import Target
from neo.mirroring.lease import LeaseReader
from neo.mirroring.masking_process.client import MaskingClient
from neo.mirroring.masking_process.protocol import STORE_VARIABLES, FleetConfig, MaskingConfig, StoreConfig
from neo.mirroring.overload import Overload
from neo.mirroring.reload import ConfigWatcher, ProxyConfig
from neo.mirroring.sandbox.mode import SandboxMode
from neo.mirroring.shared_memory import SharedMemory
from neo.mirroring.visits import Door
from neo.mirroring.visits.outbox import Outbox
from neo.secret import MaskKey
from neo.text.printable import printable
from neo.wire.client import Client

log = logging.getLogger(__name__)

_REFRESH_SECONDS = 0.5
_LAG_PROBE_SECONDS = 0.1
_MAX_REFRESHES_WITHOUT_LOOK = 10
_STORE_CHECK_SECONDS = 3
_CAPTURE_LISTENER_SECONDS = 0.5
_SECONDS_FOR_LAST_COPIES = 10
_SECONDS_FOR_LAST_RECORDS = 15


class MirrorRuntime:
    def __init__(
        self,
        watcher: ConfigWatcher,
        shared: SharedMemory,
        worker: int,
        fallback_secret: bytes,
        upstream: Target,
        upstream_ca: Path | None = None,
        door: Door | None = None,
    ) -> None:
        """`fallback_secret` is the masking secret while `MIRROR_SECRET` is not set. All workers have the same one.

        Only a worker of `neo proxy` has a `door` to the visits process.
        """
        self.shared = shared
        self.masking = MaskingClient(shared, worker)
        self._client = Client()
        self._counters = shared.worker_counters(worker)
        self.capture = CaptureContext(self._client, self.masking, self._counters, shared.worker_counters(0))
        self._overload = Overload(time.thread_time)
        self.capture.is_overloaded = self._sheds_load
        self._key = self._fallback_key = MaskKey.from_secret(fallback_secret)
        self._watcher = watcher
        self._lease = LeaseReader(shared)
        self._is_first_worker = worker == 0
        self._upstream = upstream
        self._upstream_ca = upstream_ca
        self._door = door
        self._is_visits_process = worker == shared.visits_process
        self._outbox: Outbox | None = None
        self._visits_config: ProxyConfig | None = None
        """The configuration from which `capture.visits` was made."""
        self._sandbox = SandboxMode(
            self.capture, self._client, self.masking.put_sandbox_run, upstream, worker, self._on_listener_change
        )
        self._seen_lately: deque[float] = deque(maxlen=3)
        """The number of requests at each of the last three updates of the policy."""
        self._config: ProxyConfig | None = None
        self._looks = self._refreshes_without_look = 0
        self._store_setting_error: str | None = None
        self._apply_config()
        self._count_losses_of_dead_worker()
        self._tasks = [asyncio.create_task(self._refresh_forever()), asyncio.create_task(self._measure_lag_forever())]
        watcher.start(partial(asyncio.get_running_loop().call_soon_threadsafe, self._on_reload))

    @property
    def settings_error(self) -> str | None:
        store_error = self._store_setting_error if self._config else None
        return self._why_paused or self._watcher.error or self._sandbox.error or store_error

    @property
    def _why_paused(self) -> str | None:
        """A file that cannot be read may say to stop, so mirroring stops until it can."""
        if self._refreshes_without_look > _MAX_REFRESHES_WITHOUT_LOOK:
            return "the env file or the rules file does not answer"
        settings = self._config and self._config.settings
        if (
            settings
            and settings.targets
            and settings.mode != "requests"
            and not (self._door or self._is_visits_process)
        ):
            return f'MIRROR_MODE is "{settings.mode}", which needs `neo proxy`: give requests in a stock mitmdump'
        return self._watcher.error if self._watcher.has_unread_change else None

    async def wait_until_ready(self, *, checks_store: bool) -> None:
        """Wait a moment, so that the first requests are treated as later ones will be.

        In the sandbox mode none is mirrored until captures can be taken. None may be if the store is set wrongly, but
        that takes too long to check in a worker that replaces another, for which clients already wait.
        """
        deadline = time.monotonic() + _STORE_CHECK_SECONDS
        while checks_store and self._config and not self.masking.status.store_checked and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        deadline = max(deadline if checks_store else 0, time.monotonic() + _CAPTURE_LISTENER_SECONDS)
        while self._sandbox.is_opening and time.monotonic() < deadline:
            await asyncio.sleep(0.01)
        self._update_policy()

    async def close(self) -> None:
        self._watcher.stop()
        while self._tasks:
            self._tasks.pop().cancel()
        await self.capture.close(_SECONDS_FOR_LAST_COPIES)
        await self._sandbox.close(_SECONDS_FOR_LAST_COPIES)
        if self._outbox:
            await self._outbox.close(_SECONDS_FOR_LAST_COPIES)
        self._client.close()
        self._hand_over_request_counts()
        await self.masking.close(_SECONDS_FOR_LAST_RECORDS)

    def on_upstream_failure(self, error: str) -> None:
        self._counters.add(metrics.UPSTREAM_FAILURES)
        self.capture.log.error(f"the upstream {self._upstream} failed: {error}")

    def on_malformed_request(self, error: str) -> None:
        self._counters.add(metrics.REQUESTS_REFUSED)
        self.capture.log.error(f"a request was refused: {error}")

    async def _refresh_forever(self) -> None:
        while True:
            await asyncio.sleep(_REFRESH_SECONDS)
            try:
                self._hand_over_request_counts()
                looks, self._looks = self._looks, self._watcher.looks
                self._refreshes_without_look = self._refreshes_without_look + 1 if looks == self._looks else 0
                self.capture.free_memory()
                self.masking.supervise()
                self._update_policy()
            except Exception as error:
                self.capture.report_bug(error)

    async def _measure_lag_forever(self) -> None:
        while True:
            due_at = time.monotonic() + _LAG_PROBE_SECONDS
            await asyncio.sleep(_LAG_PROBE_SECONDS)
            self._overload.record_timer(due_at, time.monotonic())
            if self._sheds_load(time.monotonic()) and self.capture.policy:
                self.capture.log.error("a worker is overloaded, and only passes traffic on: give it more CPU")

    def _sheds_load(self, now: float) -> bool:
        return self._overload.is_on(now) and self._config is not None and self._config.settings.sheds_on_overload

    def _on_reload(self) -> None:
        if self._tasks:  # It has not been closed since the reload.
            self._apply_config()

    def _on_listener_change(self) -> None:
        if self._tasks:
            self._update_policy()

    def _hand_over_request_counts(self) -> None:
        if self.capture.config and (counts := self.capture.requests.take(self.capture.config.pool)):
            self.masking.put_request_counts(counts)
        if self.capture.config and (dropped := self.capture.drops.take(self.capture.config)):
            self.masking.put_dropped_copies(dropped)

    def _apply_config(self) -> None:
        if config := self._watcher.config:
            self._configure_capture(config)
        else:
            self.masking.leave_fleet()
        self._config = config
        self._update_policy()

    def _configure_capture(self, config: ProxyConfig) -> None:
        settings = config.settings
        self._key = MaskKey.from_secret(settings.secret) if settings.secret else self._fallback_key
        if config.tls:
            self._client.use_tls_context(config.tls)
        self.masking.configure(self._masking_config(config), settings)
        self.capture.config = CaptureConfig(
            pool=settings.pool,
            host=settings.host,
            rules=config.rules.mirror,
            key=self._key,
            tracking_header=settings.tracking_header,
            build=settings.build,
            controls=settings.controls,
            visit_rules=config.rules.visits,
        )

    def _masking_config(self, config: ProxyConfig) -> MaskingConfig:
        settings = config.settings
        store = StoreConfig(
            address=settings.store.location,
            spool_folder=settings.spool_folder,
            spool_limit=int(config.rules.mirror.spool_limit_mb * MEGABYTE),
            environ={name: value for name, value in config.environ.items() if name.startswith(STORE_VARIABLES)},
        )
        fleet = FleetConfig(
            pool=settings.pool,
            host=settings.host,
            upstream=self._upstream,
            upstream_ca=self._upstream_ca,
            health_path=settings.health_path,
            targets=settings.targets,
            percentage=settings.percentage,
        )
        joins_fleet = settings.needs_lease and self._is_first_worker
        return MaskingConfig(self._key, config.rules.mask, store, fleet if joins_fleet else None)

    def _update_policy(self) -> None:
        error = self.masking.status.store_setting_error
        if error != self._store_setting_error and self._is_first_worker:
            if error:
                log.error("MIRROR_RESPONSE_DISPATCH_PATH: %s; traffic is passed on unmirrored", printable(error))
            else:
                log.info("the store can be written now")
        self._store_setting_error = error
        if (why_paused := self._why_paused) and self._config:
            self.capture.log.error(f"mirroring is paused until the settings can be read: {printable(why_paused)}")
        self.capture.policy = self._policy(self._config) if self._config and not (error or why_paused) else None
        self._update_sandbox()
        self._update_visits()

    def _update_sandbox(self) -> None:
        """Without an entry for the sandbox, a policy would send plain copies. So there is none until it is ready."""
        capture, settings = self.capture, self._config.settings if self._config else None
        capture.sandbox = self._sandbox.entry_for(settings if self._door else None)
        if settings and settings.mirrors_in_sandbox and not capture.sandbox:
            capture.policy = None
        if self._sandbox.error:
            capture.log.error(f"{printable(self._sandbox.error)}; traffic is passed on unmirrored")

    def _update_visits(self) -> None:
        capture, config, policy = self.capture, self._config, self.capture.policy
        self._seen_lately.append(seen := self._counters.get(metrics.REQUESTS_SEEN))
        if self._door and config and config.settings.mirrors_visits and policy and policy.targets and policy.percentage:
            from neo.capture.visits.credentials import CredentialReader  # The other mode is spared its 7 MB.

            self._outbox = self._outbox or Outbox(self._door, self.masking, self._counters)
            if not capture.visits and seen > self._seen_lately[0]:  # Another worker may have begun a moment earlier.
                self._outbox.put(Gap())
            if not (capture.visits and self._visits_config is config):
                self._visits_config = config
                table = CredentialTable(self.shared.credentials)
                capture.visits = VisitEntry(table, self._outbox, CredentialReader(table, config.rules.visits))
        elif capture.visits:
            capture.visits.events.put(Gap())
            capture.visits = None

    def _policy(self, config: ProxyConfig) -> Policy:
        settings = config.settings
        targets, percentage = settings.targets, settings.percentage
        if settings.needs_lease:
            targets, percentage = self._lease.targets_and_percentage(settings.targets)
        return Policy(
            is_entry=bool(settings.targets),
            targets=targets,
            percentage=percentage,
            methods=settings.methods,
            rules=config.rules.mirror,
            pool=settings.pool,
            default_side=settings.store.side,
            secret=settings.secret,
            in_sandbox=settings.mirrors_in_sandbox,
        )

    def _count_losses_of_dead_worker(self) -> None:
        """Count what the worker before this one had begun and never finished, so that the metrics add up again."""
        counters = self._counters
        get, total = counters.get, counters.total
        counters.set(metrics.COPIES_IN_FLIGHT, 0)
        decided = total(metrics.REQUESTS_PASSED) + get(metrics.REQUESTS_RECORDED) + get(metrics.REQUESTS_SAMPLED)
        counters.add(metrics.REQUESTS_PASSED, "worker_died", get(metrics.REQUESTS_SEEN) - decided)
        copies = int(get(metrics.REQUESTS_SAMPLED) - get(metrics.COPIES_SENT) - total(metrics.COPIES_DROPPED))
        records = int(get(metrics.RECORDS_CAPTURED) - get(metrics.RECORDS_HANDED_OVER) - total(metrics.RECORDS_DROPPED))
        # A step stands for one copy and one record, which pass from its worker to the visits process.
        steps = (
            self.shared.sum(metrics.STEPS_HANDED_OVER) if self._is_visits_process else -get(metrics.STEPS_HANDED_OVER)
        )
        copies, records = copies + int(steps), records + int(steps)
        counters.add(metrics.VISITS_EVICTED, "gap", get(metrics.VISITS_OPEN))
        counters.set(metrics.VISITS_OPEN, 0)
        if copies > 0:
            count_dropped_copies(self.masking, counters, "worker_died", copies)
        if records > 0:
            settings = self._config.settings if self._config else None
            side = "BASE" if settings is None or settings.targets else settings.store.side or "NEW"
            count_dropped_records(self.masking, counters, "worker_died", side, records)
