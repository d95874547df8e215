"""Follows what a connection of N+1 has SET, so that the broker reads with the same search path and time zone."""

import re

from neo_agent.postgresql.statements import Params, Statement, plain_name, tokens

_OPTION = re.compile(r"(?>-c\s*|--)([\w.]+)=((?>\\.|\S)*)")
_NAME = r'(TIME\s+ZONE|[\w."]+)'
_SET = re.compile(rf"SET\s+(?>(LOCAL)\s+|SESSION\s+)?{_NAME}\s*(?>=|TO\b)?(.*)", re.IGNORECASE | re.DOTALL)
_RESET = re.compile(rf"RESET\s+{_NAME}", re.IGNORECASE)


class Variables:
    def __init__(self, start_up: dict[str, str]) -> None:
        options = {name: value.replace("\\", "") for name, value in _OPTION.findall(start_up.get("options", ""))}
        self._initial = {name.lower(): value for name, value in (start_up | options).items()}
        # In these, None stands for the server's own default.
        self._session: dict[str, str | None] = dict(self._initial)
        self._committed = self._session
        self._local: dict[str, str | None] = {}

    def current(self) -> dict[str, str]:
        return {name: value for name, value in (self._session | self._local).items() if value is not None}

    def set(self, statement: Statement, params: Params) -> str | None:
        """Follows SET, RESET or set_config(). Returns what set_config() does."""
        if statement.verb == "SELECT":
            name, value, is_local = [*_values(statement.sql.partition("(")[2], params), "", "", ""][:3]
            self._assign(name.lower(), value, is_local.lower() in ("t", "true"))
            return value
        if found := _SET.match(statement.sql):
            name, word = _plain(found[2]), found[3].strip().upper()
            is_default = word == "DEFAULT" or (name, word) == ("timezone", "LOCAL")
            given = self._initial.get(name) if is_default else ", ".join(_values(found[3], params))
            self._assign(name, given, bool(found[1]))
        elif found := _RESET.match(statement.sql):
            if (name := _plain(found[1])) == "all":
                self._session, self._local = dict(self._initial), {}
            else:
                self._assign(name, self._initial.get(name), is_local=False)
        return None

    def _assign(self, name: str, value: str | None, is_local: bool) -> None:
        """A later SET overrides a SET LOCAL."""
        if is_local:
            self._local[name] = value
        else:
            self._session = self._session | {name: value}
            self._local.pop(name, None)

    def begin_transaction(self) -> None:
        self._committed, self._local = self._session, {}

    def end_transaction(self, is_committed: bool) -> None:
        self._session = self._session if is_committed else self._committed
        self.begin_transaction()


def _plain(name: str) -> str:
    return re.sub(r'[\s"]', "", name).lower()


def _values(sql: str, params: Params) -> list[str]:
    values: list[str] = []
    for token in tokens(re.sub(r"::\w+", "", sql)):
        if token[0] == "$" and token[1:].isdigit():
            values.append(params[int(token[1:]) - 1] or "")
        elif token[0] == "'":
            values.append(token[1:-1])
        elif token not in ",)":
            values.append(token if token[0] == '"' else plain_name(token))
    return values
