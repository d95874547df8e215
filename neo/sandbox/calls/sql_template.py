"""Takes the literals and comments out of SQL before it is parsed, so that none can be stored as part of its text."""

import re
from typing import ClassVar, NamedTuple

from sqlglot.dialects.postgres import Postgres
from sqlglot.tokenizer_core import Token, TokenType

_STRINGS = frozenset(kind for kind in TokenType if kind.name.endswith("STRING"))
_TYPES = re.compile(r"date|time|timestamp|timestamptz|jsonb?|uuid|numeric|decimal|varchar|char|varying|bit|vector")


class _Tokenizer(Postgres.Tokenizer):
    COMMANDS: ClassVar[set[TokenType]] = set()  # Otherwise all that follows FETCH, CALL or SHOW is one string.


class Template(NamedTuple):
    words: tuple[str, ...]
    """The tokens. Each value is `$n`, numbered from 0 in order."""
    sources: tuple[int | str, ...]
    """For each value, the index of its parameter or the text of its literal."""


def template_of(sql: str) -> Template:
    """Raises `SqlglotError` if the text cannot be split into tokens."""
    words: list[str] = []
    sources: list[int | str] = []
    before: Token | None = None
    is_in_type = False  # As in numeric(10, 2), whose numbers are no values.
    for token in _Tokenizer(dialect="postgres").tokenize(sql):
        kind, last = token.token_type, words[-1].lower() if words else ""
        if kind == TokenType.NUMBER and before and before.token_type == TokenType.PARAMETER:
            words[-1] = f"${len(sources)}"
            sources.append(int(token.text) - 1)
        elif kind in _STRINGS or (kind == TokenType.NUMBER and not is_in_type):
            value = f"${len(sources)}"
            words.append(f"CAST({value} AS {words.pop()})" if _TYPES.fullmatch(last) else value)
            sources.append(token.text)
        else:
            if kind == TokenType.L_PAREN:
                is_in_type = bool(_TYPES.fullmatch(last)) and words[-2:-1] in (["::"], ["AS"], ["as"])
            elif kind not in (TokenType.NUMBER, TokenType.COMMA):
                is_in_type = False
            words.append(sql[token.start : token.end + 1])
        before = token
    return Template(tuple(words[:-1] if words[-1:] == [";"] else words), tuple(sources))
