"""Follows what a connection of N+1 has SET, so that the broker reads with the same search path and time zone."""

import re

from neo_agent.postgresql.statements import Params, Statement, plain_name, tokens

_OPTION = re.compile(r"(?>-c\s*|--)([\w.]+)=((?>\\.|\S)*)")
_SET = re.compile(
    r"SET\s+(?>(LOCAL)\s+|SESSION\s+)?(TIME\s+ZONE|[\w.\"]+)\s*(?>=|TO\b)?(.*)", re.IGNORECASE | re.DOTALL
)


class Variables:
    def __init__(self, start_up: dict[str, str]) -> None:
        options = {name: value.replace("\\", "") for name, value in _OPTION.findall(start_up.get("options", ""))}
        self._initial = {name.lower(): value for name, value in (start_up | options).items()}
        self._committed = self._initial
        self._session = self._initial
        self._local: dict[str, str] = {}

    def current(self) -> dict[str, str]:
        return self._session | self._local

    def set(self, statement: Statement, params: Params) -> str | None:
        """Follows SET, RESET or set_config(), and returns the new value."""
        if statement.verb == "RESET":
            name = statement.sql.split()[-1].lower()
            kept = {} if name == "all" else {key: value for key, value in self._session.items() if key != name}
            self._session = self._initial | kept
            return None
        if statement.verb == "SELECT":
            arguments = _values(statement.sql.partition("(")[2], params)
            name, value, is_local = [*arguments, "", "", ""][:3]
            is_local = is_local.lower() if is_local.lower() in ("t", "true") else ""
        elif found := _SET.match(statement.sql):
            is_local, name = found[1], re.sub(r'[\s"]', "", found[2])
            value = ", ".join(_values(found[3], params))
        else:
            return None
        if is_local:
            self._local = self._local | {name.lower(): value}
        else:
            self._session = self._session | {name.lower(): value}
        return value

    def begin_transaction(self) -> None:
        self._committed, self._local = self._session, {}

    def end_transaction(self, is_committed: bool) -> None:
        self._session = self._session if is_committed else self._committed
        self.begin_transaction()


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
