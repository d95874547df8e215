"""Gives each client an account, and logs it in with the password or with a token from before the run."""

from neo.load.client.api import Client
from neo.load.client.connections import Connections
from neo.load.client.feathers import token_login
from neo.load.failure import StopClient
from neo.load.stats_collector import StatsCollector
from neo.load.worker.session import LAST_SECONDS, Session
from neo.load.worker_config import Account, WorkerConfig, has_password


class Login:
    """Logs in the clients of one worker, and keeps their sessions for reuse."""

    def __init__(self, collector: StatsCollector, config: WorkerConfig, slots: range) -> None:
        self._collector, self._plan, self._custom_login = collector, collector.plan, collector.scenario_set.login
        self.accounts: list[Account] = config.accounts or ([{}] if self._custom_login else [])
        self._sessions: dict[int, Session] = {}
        self._token_accounts: list[int] = []
        if self.accounts and self._plan.jwt_ratio:
            reusing = [slot for slot in slots if self._plan.reuses_token(slot)] or slots[:1]
            self._token_accounts = sorted({slot % len(self.accounts) for slot in reusing})

    @property
    def accounts_without_token(self) -> list[int]:
        """The indexes of the accounts to log in before the run, so that `--jwt-ratio` holds from the start."""
        return [index for index in self._token_accounts if not self.session_of(index)]

    def account_for(self, client_number: int, turn: int) -> int:
        """Return the index of the client's account. A later client that reuses a token gets an account that has one."""
        index = client_number % len(self.accounts)
        if turn and self._plan.reuses_token(client_number) and not self.accounts[index].get("token"):
            return self._token_accounts[(client_number // self._plan.clients + index) % len(self._token_accounts)]
        return index

    def log_in(self, client: Client, connections: Connections, index: int) -> Session:
        session = self.session_of(index)
        if session and not self.can_log_in(index) and session.seconds_left < LAST_SECONDS:
            self._collector.count_client("token_expired")
            raise StopClient
        if session and (not self.can_log_in(index) or self._should_reuse(session, client)):
            self._collector.count_client("by_token")
            connections.use_session(session.token, session.cookies)
            # An application with its own login has no call that checks a token. The next request sends it.
            if session.token and (not self._custom_login or self._plan.transport == "socketio"):
                with client.measure("authenticate"):
                    connections.authenticate("authenticate (token)", token_login(session.token))
            return session
        self._collector.count_client("by_password")
        with client.measure("authenticate"):
            return self.log_in_with_password(client, connections, index)

    def can_log_in(self, index: int) -> bool:
        return has_password(self.accounts[index])

    def log_in_with_password(self, client: Client, connections: Connections, index: int) -> Session:
        user = {name: value for name, value in client.user.items() if name != "token"}
        if not self._custom_login:
            token = connections.authenticate("authenticate (password)", {"strategy": "local"} | user)
        elif not isinstance(token := self._custom_login(client, user), str | None):
            raise TypeError(f"@login must return the token as text, or None, not a {type(token).__name__}")
        connections.use_session(token, [])
        if self._custom_login and token and self._plan.transport == "socketio":
            connections.authenticate("authenticate (token)", token_login(token))
        session, kept = Session(token, connections.http.cookies), self.session_of(index)
        if not kept or kept.is_expiring:
            self._sessions[index] = session
        return session

    def _should_reuse(self, session: Session, client: Client) -> bool:
        return self._plan.reuses_token(client.number) and not session.is_expiring

    def session_of(self, index: int) -> Session | None:
        if index not in self._sessions and (given := self.accounts[index].get("token")):
            self._sessions[index] = Session(str(given).removeprefix("Bearer "))
        return self._sessions.get(index)
