"""Tells what a statement does, by its words alone. N and N+1 must come to the same view, so both use this module."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from neo_agent.postgresql.values import from_literal, params_of
from neo_agent.postgresql.wire import Query, text


class Kind(Enum):
    READ = auto()
    WRITE = auto()
    BEGIN = auto()
    # COMMIT and ROLLBACK.
    END = auto()
    ROLLBACK_TO = auto()
    # It sets a variable of the connection.
    SET = auto()
    # It asks about the server or its types, as drivers do on a new connection.
    LOOKUP = auto()
    # It changes no data and reads none: a ping, a savepoint, the reset of a pooled connection.
    SETUP = auto()
    FETCH = auto()
    CLOSE = auto()
    SEVERAL = auto()
    UNCOVERED = auto()


class Statement(NamedTuple):
    kind: Kind
    # The first word, in capitals. Of a write behind WITH, it is the write's.
    verb: str
    # Of DECLARE it is only the query, and a savepoint's name is made steady, since such names hold a thread's id.
    sql: str
    # What a write changes.
    table: str = ""
    # The cursor that is declared, fetched from or closed.
    cursor: str = ""
    # How many rows a FETCH asks for. 0 means all.
    limit: int = 0


Params = list[str | None]

NAME = r'(?>"[^"]*")+|[^\W\d][\w$]*'
_COMMENT = r"--[^\n]*|/\*.*?\*/"
_STRING = r"(?<!\w)[Ee]'(?>[^'\\]+|\\.|'')*'|'[^']*'|(?<![\w$])\$(?P<tag>(?>[^\W\d]\w*)?)\$.*?\$(?P=tag)\$"
_TOKEN = re.compile(rf"{_COMMENT}|{_STRING}|{NAME}|\$?\d+|::|\S", re.DOTALL)
_SEMICOLON = re.compile(rf'{_COMMENT}|{_STRING}|"[^"]*"|;'.encode(), re.DOTALL)
_LEAD = re.compile(rf"(?>\s+|;|{_COMMENT})*", re.DOTALL)
_VERB = re.compile(r"[(\s]*(\w*)")


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source.replace(" ", r"\s+"), re.IGNORECASE | re.DOTALL)


_TABLE = rf"(?>ONLY )?((?>{NAME})(?>\.(?>{NAME}))*)"
_WRITE = _pattern(rf"(INSERT|UPDATE|DELETE|MERGE|TRUNCATE|LOCK|CALL|NOTIFY) (?>INTO |FROM |TABLE )?{_TABLE}")
_INNER_WRITE = _pattern(rf"[()] (INSERT|UPDATE|DELETE|MERGE) (?>INTO |FROM )?{_TABLE}")
_DECLARE = _pattern(rf"DECLARE ({NAME}) (?>\w+ )*?CURSOR (?>WITH(?>OUT)? HOLD )?FOR (.*)")
_FETCH = _pattern(rf"FETCH (?>FORWARD |NEXT )?(?>(\d+|ALL) )?(?>FROM |IN )?({NAME})")
_CLOSE = _pattern(rf"CLOSE ({NAME})")
_ROLLBACK_TO = _pattern(r"ROLLBACK (?>WORK |TRANSACTION )?TO ")
_TWO_PHASE = _pattern(r"(?>COMMIT|ROLLBACK) PREPARED|PREPARE TRANSACTION")
_PING = _pattern(r"SELECT (?>1|pg_advisory_unlock_all\(\)|1 FROM pg_catalog\.pg_cursors WHERE name\s*=\s*\S+)")
_SET_CONFIG = _pattern(r"SELECT (?>pg_catalog\.)?set_config\([^()]*\)")
_SERVER = _pattern(r"SHOW .*|SELECT (?>pg_catalog\.)?(?>version|current_schema|pg_is_in_recovery)\(\)")
_TYPES = _pattern(r"SELECT\s.*\sFROM (?>pg_catalog\.)?pg_type\b.*")
_WRITING_FUNCTION = re.compile(r"\b(pg_notify|setval)\s*\(")
_PLACEHOLDER = re.compile(rb"%(?>\([^)]*\))?[sbt%]")
# Most parameters are a number or a short text in ASCII that needs no escapes.
_PLAIN_LITERAL = re.compile(rb"(\d+|true|false)|'([ -&(-~]*)'(?>::\w+)?")

_KINDS = {
    **dict.fromkeys(["SELECT", "WITH", "VALUES", "TABLE", "EXPLAIN", "EXECUTE"], Kind.READ),
    **dict.fromkeys(["BEGIN", "START"], Kind.BEGIN),
    **dict.fromkeys(["COMMIT", "ROLLBACK"], Kind.END),
    **dict.fromkeys(["SET", "RESET"], Kind.SET),
    **dict.fromkeys(["", "SAVEPOINT", "RELEASE", "DEALLOCATE", "DISCARD", "PREPARE", "LISTEN", "UNLISTEN"], Kind.SETUP),
    **dict.fromkeys(["COPY", "MOVE", "FETCH", "DECLARE", "CLOSE"], Kind.UNCOVERED),
}
_SYNONYMS = {"END": "COMMIT", "ABORT": "ROLLBACK"}
_MAX_LOOKUP = 600
_MAX_CACHED = 16_000


def may_be_lookup(sql: bytes) -> bool:
    """A quick test for the path of requests that are not captured."""
    return len(sql) < _MAX_LOOKUP and (b"pg_type" in sql or (len(sql) < 48 and _SERVER.match(text(sql)) is not None))


def read(query: Query, template: bytes | None = None) -> tuple[Statement, Params]:
    """`template` is the statement with %s or %(name)s, if the driver has written the parameters into the text."""
    if template:
        statement, pieces = _cached_template(template) if len(template) < _MAX_CACHED else _parse_template(template)
        if statement.kind is not Kind.SEVERAL and (params := _params_between(pieces, query.sql)) is not None:
            return statement, params
    return parse(query.sql), params_of(query) if query.values else []


def parse(sql: bytes) -> Statement:
    return _cached(sql) if len(sql) < _MAX_CACHED else _parse(sql)


def split(sql: bytes) -> list[bytes]:
    """The statements of a script."""
    ends = [found.start() for found in _SEMICOLON.finditer(sql) if found[0] == b";"]
    parts = (sql[start + 1 : end] for start, end in zip([-1, *ends], [*ends, len(sql)], strict=True))
    return [part for part in parts if not _LEAD.fullmatch(text(part))]


def tokens(sql: str) -> Iterator[str]:
    """Names, strings, numbers and signs, without the comments."""
    return (found[0] for found in _TOKEN.finditer(sql) if not found[0].startswith(("--", "/*")))


def plain_name(name: str) -> str:
    return name[1:-1].replace('""', '"') if name.startswith('"') else name.lower()


def _parse(raw: bytes) -> Statement:
    if b";" in raw.rstrip(b"; \t\r\n") and len(split(raw)) > 1:
        return Statement(Kind.SEVERAL, "", text(raw))
    whole = text(raw).strip().rstrip("; \t\r\n")
    sql = whole[_must(_LEAD, whole).end() :]
    verb = _must(_VERB, sql)[1].upper()
    verb = _SYNONYMS.get(verb, verb)
    if verb in ("SELECT", "SHOW"):
        return _parse_select(verb, sql)
    if verb == "WITH" and (found := _INNER_WRITE.search(" ".join(_words(sql)).replace(" . ", "."))):
        return Statement(Kind.WRITE, found[1].upper(), sql, _table(found[2]))
    if found := _WRITE.match(sql):
        return Statement(Kind.WRITE, verb, sql, _table(found[2]))
    if found := _DECLARE.match(sql):
        return _parse(found[2].encode())._replace(cursor=plain_name(found[1]))
    if found := _FETCH.fullmatch(sql):
        count = found[1] or "1"
        return Statement(Kind.FETCH, verb, sql, cursor=plain_name(found[2]), limit=int(count) if count.isdigit() else 0)
    if found := _CLOSE.fullmatch(sql):
        return Statement(Kind.CLOSE, verb, sql, cursor=plain_name(found[1]))
    if _ROLLBACK_TO.match(sql):
        return Statement(Kind.ROLLBACK_TO, verb, "ROLLBACK TO SAVEPOINT s")
    if _TWO_PHASE.match(sql):
        return Statement(Kind.UNCOVERED, "two-phase commit", sql)
    kind = _KINDS.get(verb, Kind.WRITE)
    return Statement(kind, verb, verb if kind is Kind.END else sql)


def _parse_select(verb: str, sql: str) -> Statement:
    if len(sql) < _MAX_LOOKUP:
        if _PING.fullmatch(sql):
            return Statement(Kind.SETUP, verb, sql)
        if _SET_CONFIG.fullmatch(sql):
            return Statement(Kind.SET, verb, sql)
        if _SERVER.fullmatch(sql) or ("pg_type" in sql and _TYPES.fullmatch(sql)):
            return Statement(Kind.LOOKUP, verb, sql)
    if ("pg_notify" in sql or "setval" in sql) and (found := _WRITING_FUNCTION.search(" ".join(_words(sql)))):
        return Statement(Kind.WRITE, verb, sql, found[1])
    return Statement(Kind.READ, verb, sql)


def _words(sql: str) -> Iterator[str]:
    return (token for token in tokens(sql) if not token.endswith(("'", "$")))


def _must(pattern: re.Pattern[str], sql: str) -> re.Match[str]:
    found = pattern.match(sql)
    assert found, "The pattern matches the empty string."
    return found


def _table(name: str) -> str:
    return ".".join(map(plain_name, re.findall(NAME, name))).removeprefix("public.")


def _parse_template(template: bytes) -> tuple[Statement, list[bytes]]:
    """The statement with $1, $2 and so on, and the text around them."""
    pieces, start = [b""], 0
    for found in _PLACEHOLDER.finditer(template):
        pieces[-1] += template[start : found.start()]
        start = found.end()
        if found[0] == b"%%":
            pieces[-1] += b"%"
        else:
            pieces.append(b"")
    pieces[-1] += template[start:]
    numbered = b"".join(b"$%d%b" % (number, piece) if number else piece for number, piece in enumerate(pieces))
    return _parse(numbered), pieces


def _params_between(pieces: list[bytes], sql: bytes) -> Params | None:
    """The values that a driver put between the pieces. None if the text was not made from them."""
    if len(pieces) == 1:
        return [] if sql == pieces[0] else None
    if not (pieces[0].strip() and sql.startswith(pieces[0]) and sql.endswith(pieces[-1])):
        return None
    params, start = [], len(pieces[0])
    for piece in pieces[1:-1]:
        end = sql.find(piece, start + 1)
        if end >= 0 and (plain := _PLAIN_LITERAL.fullmatch(sql, start, end)):
            params.append(plain[plain.lastindex or 0].decode())
            start = end + len(piece)
            continue
        # A piece such as ", " may also occur inside a value. There, a quote or a bracket is still open.
        end, scanned, quotes, depth = start, start, 0, 0
        while True:
            if (end := sql.find(piece, end + 1)) < 0:
                return None
            for part in sql[scanned:end].split(b"'"):
                if quotes % 2 == 0 and part:
                    depth += part.count(b"(") + part.count(b"[") - part.count(b")") - part.count(b"]")
                quotes += 1
            quotes, scanned = quotes - 1, end
            if quotes % 2 == 0 and depth == 0:
                break
        params.append(from_literal(sql[start:end]))
        start = end + len(piece)
    return [*params, from_literal(sql[start : len(sql) - len(pieces[-1])])]


_cached = lru_cache(maxsize=512)(_parse)
_cached_template = lru_cache(maxsize=512)(_parse_template)
