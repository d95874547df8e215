"""Which account a client has, and how it signs in: with its password, or with a token from before the run."""

import base64
import json
import math
import time
from dataclasses import dataclass, field
from http.cookiejar import Cookie

from neo.load.client.api import Client
from neo.load.client.connections import Connections, token_login
from neo.load.plan import Account, Kit, has_password
from neo.load.timing import Ledger

_EXPIRY_MARGIN_SECONDS = 5


@dataclass
class Session:
    token: str | None
    cookies: list[Cookie] = field(default_factory=list)

    @property
    def is_expiring(self) -> bool:
        return _expiry_of(self.token or "") < time.time() + _EXPIRY_MARGIN_SECONDS


class Doorway:
    """One worker's accounts, and the sessions that it keeps for reuse."""

    def __init__(self, ledger: Ledger, kit: Kit, seats: range) -> None:
        self._ledger, self._plan, self._login = ledger, ledger.plan, ledger.script.login
        self.accounts: list[Account] = kit.accounts or ([{}] if self._login else [])
        self._sessions: dict[int, Session] = {}
        self._token_holders: list[int] = []
        if self.accounts and self._plan.jwt_ratio:
            reusing = [seat for seat in seats if self._plan.reuses_token(seat)] or seats[:1]
            self._token_holders = sorted({seat % len(self.accounts) for seat in reusing})

    @property
    def in_need_of_tokens(self) -> list[int]:
        """The accounts to log in before the run, so that the share of token clients is right from the start."""
        return [position for position in self._token_holders if not self._session_of(position)]

    def account_for(self, client_number: int, turn: int) -> int:
        """The account's position. A later client that reuses a token gets an account that has one."""
        position = client_number % len(self.accounts)
        if turn and self._plan.reuses_token(client_number) and not self.accounts[position].get("token"):
            return self._token_holders[(client_number // self._plan.clients + position) % len(self._token_holders)]
        return position

    def sign_in(self, client: Client, connections: Connections, position: int) -> None:
        session = self._session_of(position)
        token_only = not has_password(self.accounts[position])
        if session and (token_only or (self._plan.reuses_token(client.number) and not session.is_expiring)):
            self._ledger.count_client("by_token")
            connections.carry(session.token, session.cookies)
            # An application with its own login has no call that takes a token: the next request just carries it.
            if session.token and (not self._login or self._plan.transport == "socketio"):
                with client.measure("authenticate"):
                    connections.authenticate("authenticate (token)", token_login(session.token))
        else:
            self._ledger.count_client("by_password")
            with client.measure("authenticate"):
                self.log_in(client, connections, position)

    def log_in(self, client: Client, connections: Connections, position: int) -> None:
        user = {name: value for name, value in client.user.items() if name != "token"}
        if not self._login:
            token = connections.authenticate("authenticate (password)", {"strategy": "local"} | user)
        elif not isinstance(token := self._login(client, user), str | None):
            raise TypeError(f"@login must return the token as text, or None, not a {type(token).__name__}")
        connections.carry(token, [])
        if self._login and token and self._plan.transport == "socketio":
            connections.authenticate("authenticate (token)", token_login(token))
        kept = self._session_of(position)
        if not kept or kept.is_expiring:
            self._sessions[position] = Session(token, list(connections.web.cookies))

    def _session_of(self, position: int) -> Session | None:
        given = self.accounts[position].get("token")
        return self._sessions.get(position) or (Session(str(given).removeprefix("Bearer ")) if given else None)


def _expiry_of(token: str) -> float:
    try:
        return float(json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))["exp"])
    except (ValueError, LookupError, TypeError):
        return math.inf
