"""Masks a whole record, and withholds what it cannot."""

import hashlib
import logging
import traceback
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from neo.http.body import MAX_BODY_BYTES, UnreadableBody, media_type, read_body
from neo.http.body_format import is_image, possible_formats
from neo.masking.budget import MAX_STEPS, Effort
from neo.masking.by_name.csv_columns import column_hits
from neo.masking.by_name.forms import multipart_hits, query_hits
from neo.masking.by_rule import Places
from neo.masking.by_value.cut_word import last_word
from neo.masking.by_value.repeated_values import Echoes
from neo.masking.cross_side import escaped_values
from neo.masking.document import Document, Finders
from neo.masking.head import Head, encoded
from neo.masking.hit import Hit, Reason
from neo.masking.names.matching import Names
from neo.masking.syntax import json_text
from neo.record import Message, Record, Withheld
from neo.rules.mask import MaskRules
from neo.secret import MaskKey

# Raised whenever the built-in rules find more, so that readers mask older records again.
_BUILT_IN_RULES_VERSION = 3
_FAILED = "masker failed"
_PLACEHOLDERS = frozenset(b"deleted undefined null none nan true false 0".split())

log = logging.getLogger(__name__)
M = TypeVar("M", bound=Message)
Token = Callable[[Hit], bytes]


class Masked(NamedTuple):
    """One masked value, for the preview."""

    place: str
    rule: str
    token: str


class Masker:
    """Build one for each process: it compiles its patterns."""

    def __init__(self, rules: MaskRules, key: MaskKey) -> None:
        self._rules = rules
        self._key = key
        self._rules_name = _short_hash(_BUILT_IN_RULES_VERSION, rules)
        self._names = Names(rules)
        self._finders = Finders(rules, self._names)
        self._places = Places(rules, self._names)
        self._logged_failures: set[str] = set()

    def mask(self, record: Record) -> Record:
        """Never raises. Masking a masked record changes nothing."""
        return self._mask(record, None)

    def explain(self, record: Record) -> tuple[Record, list[Masked]]:
        notes: list[Masked] = []
        masked = self._mask(record, notes)
        for part, message in (("request", masked.request), ("response", masked.response)):
            if message and (withheld := message.withheld):
                stand_in = f"its length ({withheld.length:,} bytes) and a keyed hash"
                notes.append(Masked(f"{part} body", f"withheld: {withheld.reason}", stand_in))
        return masked, notes

    def refresh(self, record: Record) -> Record:
        """For readers: the record under today's rules."""
        if record.mask_rules == self._rules_name and record.mask_key:
            return record
        # Whether or not it gained a token: sides that were comparable before must be so after.
        return replace(self.mask(record), mask_key=self._mixed_key_name(record))

    def align(self, sides: Sequence[Record | None]) -> list[Record | None]:
        """The sides of one pair, each also masked where it holds in the clear a value that another has a token for.

        That takes the key which masked them. Without it, they come back as they are.
        """
        comparable = [side for side in sides if side and side.mask_key == self._key.name]
        found = {id(side): echoes for side, echoes in escaped_values(comparable, self._key)}
        return [self._mask(side, None, found[id(side)]) if side and id(side) in found else side for side in sides]

    def _mixed_key_name(self, record: Record) -> str:
        if record.mask_key in (None, self._key.name):
            return self._key.name
        return f"{record.mask_key}+{_short_hash(self._key.name, record.mask_rules)}"

    def _mask(self, record: Record, notes: list[Masked] | None, echoes: Echoes | None = None) -> Record:
        tokens = _Tokens(self._key, record.id)
        try:
            masked = self._masked(record, tokens, notes, echoes)
        except Exception as error:
            masked = self._blanked(record, tokens, self._cause(error))
        is_unchanged = record.mask_key and not tokens.digests and _withheld_bodies(record) == _withheld_bodies(masked)
        key_name = record.mask_key if is_unchanged else self._mixed_key_name(record)
        return replace(masked, mask_key=key_name, mask_rules=self._rules_name)

    def _masked(self, record: Record, token: Token, notes: list[Masked] | None, echoes: Echoes | None) -> Record:
        again = echoes is None and record.mask_rules == self._rules_name
        # Tokens are longer than most values, and what was within the bound must stay so once it is masked.
        steps = MAX_STEPS * (2 if record.mask_key else 1)
        head_effort, request_effort, response_effort = Effort(steps), Effort(steps), Effort(steps)
        with head_effort:
            head, head_document = self._head(record, again=again)
        with request_effort:
            request, request_body = self._opened(record.request, record.id, again=again)
        response, response_body = record.response, None
        if response:
            with response_effort:
                response, response_body = self._opened(response, record.id, again=again)
        if echoes is None:
            documents = filter(None, (response_body, request_body, head_document))
            values = [value for document in documents for value in document.named_values()]
            echoes = Echoes.of(head.hidden_values + values)

        def closed(message: M, body: Document, part: str) -> M:
            """Where two secrets run into each other, masking one reveals the other: then it takes another pass."""
            original = body.text
            try:
                body.add_echoes(echoes)
                while True:
                    text, hits = body.masked(token)
                    if len(text) > MAX_BODY_BYTES:
                        raise UnreadableBody("too large")
                    if notes is not None:
                        notes.extend(_body_notes(part, body.text, hits, token))
                    if body.is_settled_by(hits):
                        return replace(message, body=text.decode(), body_base64=None)
                    body = self._document(message, text, again=True)
                    body.add_echoes(Echoes.of(body.named_values()))
            except Exception as error:
                return self._withheld(message, record.id, self._cause(error), original)

        if request_body:
            with request_effort:
                request = closed(request, request_body, "request")
        if response and response_body:
            with response_effort:
                response = closed(response, response_body, "response")
        record = replace(record, request=request, response=response)
        with head_effort:
            head_document.add_echoes(echoes)
            while True:
                text, hits = head_document.masked(token)
                if hits:
                    record = head.put(text, record)
                if notes is not None:
                    notes[:0] = [Masked(head.place(hit.start), hit.reason.rule, token(hit).decode()) for hit in hits]
                if head_document.is_settled_by(hits):
                    return record
                head, head_document = self._head(record, again=True)
                head_document.add_echoes(Echoes.of(head_document.named_values()))

    def _head(self, record: Record, *, again: bool) -> tuple[Head, Document]:
        head = Head(record, self._names, strict=self._rules.strict)
        return head, Document(head.text, ["head"], self._finders, head.hits, again=again)

    def _opened(self, message: M, mirror_id: str, *, again: bool) -> tuple[M, Document | None]:
        """The message with its body to search, or in its final form if there is nothing to search."""
        if message.withheld or not (message.body or message.body_base64):
            is_tidy = message.body_base64 is None and not message.body
            return (message if is_tidy else replace(message, body=None, body_base64=None)), None
        data = message.body_base64
        try:
            content = read_body(message)
            if isinstance(content, bytes):
                if self._rules.keep_images and is_image(media_type(message), content):
                    return replace(message, body=None, body_base64=content), None
                return self._withheld(message, mirror_id, "binary", content), None
            data = encoded(content)
            return message, self._document(message, data, again=again)
        except Exception as error:
            return self._withheld(message, mirror_id, self._cause(error), data or encoded(message.body or "")), None

    def _document(self, message: Message, text: bytes, *, again: bool) -> Document:
        if len(text) > MAX_BODY_BYTES:
            raise UnreadableBody("too large")
        formats = possible_formats(media_type(message), text)
        if "json" in formats and json_text.is_too_deep(text):
            raise UnreadableBody("too deep")
        strict = self._rules.strict
        hits = []
        if "form" in formats:
            hits += query_hits(text, 0, len(text), self._names, strict=strict)
        if "multipart" in formats:
            hits += multipart_hits(text, message.header("content-type") or "", self._names, strict=strict)
        if "csv" in formats:
            hits += column_hits(text, self._names, strict=strict)
        document = Document(text, formats, self._finders, hits, again=again)
        for format in formats:
            document.add(self._places.find(text, format))
        if message.cut:
            document.add(last_word(text))
        return document

    def _withheld(self, message: M, mirror_id: str, reason: str, data: bytes) -> M:
        digest = self._key.body_digest(mirror_id)
        digest.update(data)
        return replace(message, body=None, body_base64=None, withheld=Withheld(reason, len(data), digest.hexdigest()))

    def _blanked(self, record: Record, token: Token, cause: str) -> Record:
        """All that is left of a record whose head could not be masked."""

        def hidden(text: str) -> str:
            return token(Hit(0, 0, Reason("value", cause), encoded(text))).decode()

        def blanked(message: M) -> M:
            message = replace(message, headers=[(name, hidden(value)) for name, value in message.headers])
            data = message.body_base64 or encoded(message.body or "")
            return self._withheld(message, record.id, cause, data) if data else message

        return replace(
            record,
            request=replace(blanked(record.request), url=f"/{hidden(record.request.url)}"),
            response=record.response and blanked(record.response),
            error=record.error and hidden(record.error),
        )

    def _cause(self, error: Exception) -> str:
        if isinstance(error, UnreadableBody):
            return error.reason
        self._log_failure(error)
        return _FAILED

    def _log_failure(self, error: Exception) -> None:
        """Once for each place, and never with the error's own words, which may quote the body."""
        frame, line = list(traceback.walk_tb(error.__traceback__))[-1]
        place = f"{type(error).__name__} in {frame.f_code.co_name}, line {line}"
        if place not in self._logged_failures:
            self._logged_failures.add(place)
            log.error("masking failed (%s), so content was withheld: this is a bug in Neo; please report it", place)


class _Tokens:
    """Makes the tokens of one mirror id."""

    def __init__(self, key: MaskKey, mirror_id: str) -> None:
        self._digest = key.value_digests(mirror_id)
        self.digests: dict[bytes, bytes] = {}

    def __call__(self, hit: Hit) -> bytes:
        value, kind = hit.value, hit.reason.kind
        digest = self.digests.get(value)
        if digest is None:
            digest = self.digests[value] = self._digest(value)
        if kind in ("session", "csrf") and value.lower() in _PLACEHOLDERS:
            kind = "token"  # Fresh ids count as noise, and a broken one must not.
        return b"neo_%b_%b_%b" % (kind.encode(), hit.type, digest)


def _withheld_bodies(record: Record) -> tuple[Withheld | None, Withheld | None]:
    return record.request.withheld, record.response.withheld if record.response else None


def _body_notes(part: str, text: bytes, hits: list[Hit], token: Token) -> list[Masked]:
    notes = []
    line, counted = 1, 0
    for hit in hits:
        line += text.count(b"\n", counted, hit.start)
        counted = hit.start
        notes.append(Masked(f"{part} body, line {line}", hit.reason.rule, token(hit).decode()))
    return notes


def _short_hash(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:12]
