"""Runs the clients of one worker. Each Locust user is a slot, which runs one client after another."""

import contextlib
from collections.abc import Iterator
from itertools import accumulate, count
from pathlib import Path
from random import Random

import gevent
from gevent.pool import Pool
from locust import User, task
from locust.exception import StopUser

from neo.errors import NeoError
from neo.load.client.api import Client
from neo.load.client.connections import Connections
from neo.load.failure import StopClient
from neo.load.plan import GRACE_SECONDS, Plan
from neo.load.redact import Redactor
from neo.load.scenarios import Scenario, ScenarioSet, load_scenarios
from neo.load.stats_collector import StatsCollector
from neo.load.timing import Step, StepTimer, describe_error
from neo.load.worker.login import Login
from neo.load.worker.renewal import Renewal
from neo.load.worker_config import WorkerConfig

_RETRY_SECONDS = 1
"""The minimum pause before replacing a client that could not connect or log in, or was dropped."""
_MAX_PARALLEL_LOGINS = 4
_MAX_FAILED_LOGINS = 12


class ClientPool:
    def __init__(self, plan: Plan, config: WorkerConfig, slots: range) -> None:
        self.plan, self.config, self.slots = plan, config, slots
        redactor = Redactor(config)
        scenario_set = ScenarioSet()
        if config.scenarios:
            scenario_set = load_scenarios(
                Path(config.scenarios), lambda error: redactor.redact(describe_error(error), {})
            )
        if len(config.file_requests) != plan.file_request_count:
            raise NeoError(
                f"the run has {plan.file_request_count:,} requests from a file, and this machine has "
                f"{len(config.file_requests):,}. A file never travels: give each machine the same --from and its flags"
            )
        self._requests = plan.mirrored or config.file_requests
        if self._requests and scenario_set.scenarios:
            raise NeoError(f"with --from, {config.scenarios} may hold a @login but no @scenario: run them separately")
        if not (self._requests or scenario_set.scenarios):
            raise NeoError(f"{config.scenarios or 'a worker'} has no scenario: put @scenario above a function(client)")
        self.scenarios = scenario_set.scenarios or [Scenario("mirrored traffic", 1, self._send_mirrored)]
        self._cumulative_weights = list(accumulate(scenario.weight for scenario in self.scenarios))
        self.collector = StatsCollector(plan, scenario_set, redactor)
        self.login = Login(self.collector, config, slots)
        self._renewal = Renewal(self.login, lambda index: self._fetch_token(self.collector, index))

    def fetch_tokens(self) -> list[str]:
        """Log in the accounts whose tokens will be reused, and return a warning if some fail. This is not measured."""
        collector = StatsCollector(self.plan, self.collector.scenario_set, self.collector.redactor)
        failed_in_a_row = 0

        def fetch(account_index: int) -> None:
            nonlocal failed_in_a_row
            if failed_in_a_row < _MAX_FAILED_LOGINS:
                failed_in_a_row += 1
                if self._fetch_token(collector, account_index):
                    failed_in_a_row = 0

        for _ in range(2):
            Pool(_MAX_PARALLEL_LOGINS).map(fetch, self.login.accounts_without_token)
        if not self.login.accounts_without_token:
            return []
        cause = max(collector.stats.causes, key=collector.stats.causes.__getitem__).cause
        hint = "" if self.config.accounts else " Without --users, @login is given an empty user."
        return [f"Some accounts got no token before the run ({cause}), so their clients try the password.{hint}"]

    def _fetch_token(self, collector: StatsCollector, account_index: int) -> bool:
        """Log in on connections of its own, and say whether that worked."""
        timer = StepTimer(collector)
        with (
            self._open_client(timer, account_index, account_index) as (client, connections),
            timer.catch_errors("authenticate", collector.scenario_set.login),
        ):
            connections.connect()
            self.login.log_in_with_password(client, connections, account_index)
            return True
        return False

    def run_slot(self, slot: int) -> None:
        start_at, stop_at = self.plan.slot_times(slot)
        gevent.sleep(max(0, start_at - self.collector.now))
        with contextlib.suppress(StopClient):
            for turn in count():
                if not self._run_client(self.plan.client_number(slot, turn), turn, stop_at):
                    self._pause(max(_RETRY_SECONDS, self.plan.think[0]), stop_at)

    def _run_client(self, number: int, turn: int, stop_at: float) -> bool:
        """Run one client until it disconnects. Return False if it could not connect or log in, or was dropped."""
        timer = StepTimer(self.collector, stop_at + GRACE_SECONDS)
        account_index = self.login.account_for(number, turn) if self.login.accounts else None
        self.collector.count_client("started")
        self.collector.active_clients += 1
        try:
            with self._open_client(timer, number, account_index) as (client, connections):
                renewing: contextlib.AbstractContextManager[None] | None = None
                with timer.catch_errors("authenticate", self.collector.scenario_set.login):
                    connections.connect()
                    renewing = self._log_in(client, connections, account_index)
                if renewing is None:
                    return False
                with renewing:
                    return self._run_scenarios(client, connections, stop_at)
        finally:
            self.collector.active_clients -= 1

    def _log_in(
        self, client: Client, connections: Connections, account_index: int | None
    ) -> contextlib.AbstractContextManager[None]:
        """Return the block in which the client's token is renewed."""
        if account_index is None:
            return contextlib.nullcontext()
        session = self.login.log_in(client, connections, account_index)
        return self._renewal.keeping_fresh(session, connections, account_index)

    def _run_scenarios(self, client: Client, connections: Connections, stop_at: float) -> bool:
        """Return False if the client was dropped."""
        timer = connections.timer
        timer.awaits_first_success = True
        # This is not `client.random`, so that the choice of scenarios does not depend on what a scenario draws.
        rng = Random(f"{self.plan.seed} picks {client.number}")
        for _ in range(self.plan.scenarios_per_client) if self.plan.scenarios_per_client else count():
            scenario = rng.choices(self.scenarios, cum_weights=self._cumulative_weights)[0]
            with timer.catch_errors(scenario.name, scenario.function), Step(timer, "scenario", scenario.name):
                scenario.function(client)
            self._pause(rng.uniform(*self.plan.think), stop_at)
            if connections.dropped:
                return False
        return True

    @contextlib.contextmanager
    def _open_client(
        self, timer: StepTimer, number: int, account_index: int | None
    ) -> Iterator[tuple[Client, Connections]]:
        account = {} if account_index is None else self.login.accounts[account_index]
        with contextlib.closing(Connections(timer, self.config.headers)) as connections:
            timer.secrets = lambda: {
                "account": account,
                "token": connections.token,
                "cookie": [cookie.value for cookie in connections.http.cookies],
                "headers": connections.http.headers,
            }
            yield Client(connections, number, dict(account)), connections

    def _pause(self, seconds: float, stop_at: float) -> None:
        remaining = stop_at - self.collector.now
        gevent.sleep(max(0, min(seconds, remaining)))
        if seconds >= remaining:
            raise StopClient

    def _send_mirrored(self, client: Client) -> None:
        request = client.random.choice(self._requests)
        client.request(
            request.method,
            request.path,
            name=request.name,
            headers={name: value for name, value in request.headers.items() if name not in client.headers},
            data=request.body,
            allow=request.allow or (),
            follow_redirects=False,
        )


class SlotUser(User):
    client_pool: ClientPool
    free_slots: Iterator[int]

    @task
    def run_next_slot(self) -> None:
        self.client_pool.run_slot(next(self.free_slots))
        raise StopUser
