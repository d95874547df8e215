"""One worker's part of a run. Each Locust user is a seat, which one client after another takes."""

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
from neo.load.failure import TimeToLeave
from neo.load.plan import GRACE_SECONDS, Kit, Plan
from neo.load.redact import Credentials
from neo.load.scenarios import Scenario, Script, read_script
from neo.load.timing import Ledger, Meter, Step, describe
from neo.load.worker.login import Doorway

_RETRY_SECONDS = 1
"""The least pause before a client that could not get in, or was dropped, is replaced."""
_LOGINS_AT_ONCE = 4
_MOST_FAILED_LOGINS = 12


class Crowd:
    def __init__(self, plan: Plan, kit: Kit, seats: range) -> None:
        self.plan, self.kit, self.seats = plan, kit, seats
        credentials = Credentials(kit)
        script = Script()
        if kit.scenarios:
            script = read_script(Path(kit.scenarios), lambda error: credentials.removed_from(describe(error), {}))
        if plan.mirrored and script.scenarios:
            raise NeoError(f"with --from, {kit.scenarios} may hold a @login but no @scenario: run them separately")
        if not (plan.mirrored or script.scenarios):
            raise NeoError(f"{kit.scenarios or 'a worker'} has no scenario: put @scenario above a function(client)")
        self.scenarios = script.scenarios or [Scenario("mirrored traffic", 1, self._send_mirrored)]
        self._cumulative_weights = list(accumulate(scenario.weight for scenario in self.scenarios))
        self.ledger = Ledger(plan, script, credentials)
        self.doorway = Doorway(self.ledger, kit, seats)

    def fetch_tokens(self) -> list[str]:
        """Logs in, off the record, the accounts whose tokens will be reused. Returns a warning if some could not."""
        ledger = Ledger(self.plan, self.ledger.script, self.ledger.credentials)
        failed_in_a_row = 0

        def fetch(position: int) -> None:
            nonlocal failed_in_a_row
            if failed_in_a_row < _MOST_FAILED_LOGINS:
                failed_in_a_row += 1
                meter = Meter(ledger)
                with self._client(meter, position, position) as (client, connections), meter.guard("authenticate"):
                    connections.connect()
                    self.doorway.log_in(client, connections, position)
                    failed_in_a_row = 0

        for _ in range(2):
            Pool(_LOGINS_AT_ONCE).map(fetch, self.doorway.in_need_of_tokens)
        if not self.doorway.in_need_of_tokens:
            return []
        cause = max(ledger.tally.causes, key=ledger.tally.causes.__getitem__).cause
        way_out = "" if self.kit.accounts else " Without --users, @login is given an empty user."
        return [f"Some accounts got no token before the run ({cause}), so their clients try the password.{way_out}"]

    def fill(self, seat: int) -> None:
        arrival, departure = self.plan.stay_of(seat)
        gevent.sleep(max(0, arrival - self.ledger.now))
        with contextlib.suppress(TimeToLeave):
            for turn in count():
                if not self._visit(self.plan.client_number(seat, turn), turn, departure):
                    self._pause(max(_RETRY_SECONDS, self.plan.think[0]), departure)

    def _visit(self, number: int, turn: int, departure: float) -> bool:
        """One client, from connecting to disconnecting. False if it could not get in or was dropped."""
        meter = Meter(self.ledger, departure + GRACE_SECONDS)
        position = self.doorway.account_for(number, turn) if self.doorway.accounts else None
        # Apart from the scenarios' own dice, so that the picks stay the same whatever a scenario draws.
        dice = Random(f"{self.plan.seed} picks {number}")
        self.ledger.count_client("started")
        self.ledger.present += 1
        try:
            with self._client(meter, number, position) as (client, connections):
                if not self._enter(client, connections, position):
                    return False
                meter.awaits_success = True
                for _ in range(self.plan.scenarios_per_client) if self.plan.scenarios_per_client else count():
                    scenario = dice.choices(self.scenarios, cum_weights=self._cumulative_weights)[0]
                    with meter.guard(scenario.name, scenario.function), Step(meter, "scenario", scenario.name):
                        scenario.function(client)
                    self._pause(dice.uniform(*self.plan.think), departure)
                    if connections.dropped:
                        return False
                return True
        finally:
            self.ledger.present -= 1

    @contextlib.contextmanager
    def _client(self, meter: Meter, number: int, position: int | None) -> Iterator[tuple[Client, Connections]]:
        account = {} if position is None else self.doorway.accounts[position]
        with contextlib.closing(Connections(meter, self.kit.headers)) as connections:
            meter.secrets = lambda: {
                "account": account,
                "token": connections.token,
                "cookie": [cookie.value for cookie in connections.web.cookies],
                "headers": connections.web.headers,
            }
            yield Client(connections, number, dict(account)), connections

    def _enter(self, client: Client, connections: Connections, position: int | None) -> bool:
        with connections.meter.guard("authenticate", self.ledger.script.login):
            connections.connect()
            if position is not None:
                self.doorway.sign_in(client, connections, position)
            return True
        return False

    def _pause(self, seconds: float, departure: float) -> None:
        remaining = departure - self.ledger.now
        gevent.sleep(max(0, min(seconds, remaining)))
        if seconds >= remaining:
            raise TimeToLeave

    def _send_mirrored(self, client: Client) -> None:
        request = client.random.choice(self.plan.mirrored)
        client.request(
            request.method,
            request.path,
            name=request.name,
            headers={name: value for name, value in request.headers.items() if name not in client.headers},
            data=request.body,
            allow=request.allow or (),
            follow_redirects=False,
        )


class Seat(User):
    crowd: Crowd
    unfilled: Iterator[int]

    @task
    def fill(self) -> None:
        self.crowd.fill(next(self.unfilled))
        raise StopUser
