"""Masks a whole record, and withholds any body that it cannot mask."""

import hashlib
from collections.abc import Container, Iterable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import chain
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from neo.http.body import MAX_BODY_BYTES, UnreadableBody, media_type, read_body
from neo.http.body_format import possible_formats
from neo.http.urls import split_url
from neo.mask_token import tokens_to_placeholders
from neo.masking.budget import MAX_STEPS, MaskingBudget
from neo.masking.by_value.repeated_values import NamedElsewhere, NamedValue, RepeatedValues
from neo.masking.by_value.request_values import RequestValues
from neo.masking.cross_side import all_text, find_unmasked_values
from neo.masking.document import Document, with_tokens
from neo.masking.head import Head, to_utf8
from neo.masking.hit import Hit, Syntax
from neo.masking.learning.second_pass import Rewrite, SecondPass
from neo.masking.names.matching import NameMatcher
from neo.masking.searcher import Searcher, with_faults
from neo.masking.tokens import MaskedValue, TokenMaker, explain_body, explain_head
from neo.masking.twins.search import Searched, TwinFinder
from neo.masking.twins.twin import SearchedReply, Twin
from neo.masking.value_memory import ValueMemory
from neo.masking.withholding import FAILED, M, Withholder
from neo.mirror_id import new_id
from neo.record import FORMAT, Message, Record, Request, Withheld
from neo.rules.mask import MaskRules, PersonPlace
from neo.secret import MaskKey

_MAX_PATH_CHARS = 1000
_MAX_REQUEST_VALUES = 30_000
# Increase this whenever the built-in rules find more, so that readers mask older records again.
_BUILT_IN_RULES_VERSION = 7


class _Task(msgspec.Struct):
    """What the head and the bodies of one record share while they are masked."""

    mirror_id: str
    make_token: TokenMaker
    imported: bool = False
    remember: bool = False
    explained: list[MaskedValue] | None = None
    """The preview collects each masked value here."""
    known: RequestValues | None = None
    given_repeats: RepeatedValues | None = None
    """These are searched for in place of the values that the record names."""
    searched: Searched | None = None
    elsewhere: NamedElsewhere = msgspec.field(default_factory=lambda: NamedElsewhere([], []))
    in_reply: list[NamedValue] = []
    repeats: RepeatedValues | None = None
    reply: SearchedReply | Twin | None = None


class Recognised(NamedTuple):
    masked: Record
    personal_hits: list[Hit]
    reply: SearchedReply | Twin | None
    """How the reply's body was masked. It is None without `searched`, or if that took several searches."""


class Masker:
    """Create one masker for each process, because it compiles its patterns."""

    def __init__(self, rules: MaskRules, key: MaskKey, learned: Iterable[PersonPlace] = ()) -> None:
        """The `learned` places are masked like those of the rules."""
        self.places = (*rules.places, *learned)
        self.second_pass = SecondPass(key, self.places, self._rewrite, has_exemptions=bool(rules.exempt))
        self.key_name = key.name
        self._rules = rules
        self._key = key
        self.rules_name = _short_hash(_BUILT_IN_RULES_VERSION, replace(rules, places=()))
        """Places are no part of this name, because readers apply them to every record."""
        self.name_with_places = (
            _short_hash(self.rules_name, sorted(map(repr, self.places))) if self.places else self.rules_name
        )
        self._names = NameMatcher(rules)
        self._withholder = Withholder(key)
        self._searcher = Searcher(rules, self._names, self._withholder)
        self._twin_finder = TwinFinder(self._names, self._searcher.text_finder, self._searcher.rule_finder)
        self._memory = ValueMemory()

    def mask(self, record: Record, *, imported: bool = False, remember: bool = True) -> Record:
        """Mask the record. This never raises, and masking a masked record changes nothing.

        Masking decodes the bodies, so it notes their faults. An `imported` body may be decompressed already.
        Without `remember`, the record gets no notes on repeats, and leaves no trace for those of later records.
        """
        return self.second_pass.mask_places(self.recognise(record, imported=imported, remember=remember).masked)

    def recognise(
        self,
        record: Record,
        *,
        imported: bool,
        remember: bool,
        explained: list[MaskedValue] | None = None,
        known: RequestValues | None = None,
        searched: Searched | None = None,
    ) -> Recognised:
        """Mask all but the places. A twin of a `searched` reply gets that one's hits, the learned ones included."""
        make_token = TokenMaker(self._key, record.id)
        task = _Task(record.id, make_token, imported, remember, explained, known, None, searched)
        return Recognised(self._mask(record, task), make_token.personal_hits, task.reply)

    def values_in(self, records: Sequence[Record], answers: Iterable[Message]) -> RequestValues:
        """Collect the people and secrets that the unmasked records of one id, and the answers to its calls, name.

        The bodies of the records' replies are left out: they are long, and made from the answers.
        This raises UnreadableBody if a text is too much to search, or if they name too many values.
        """
        values = []
        for record in records:
            with MaskingBudget(MAX_STEPS):
                head, document = self._searcher.search_head(record, already_masked=False)
                values += head.decoded_secrets + document.values_to_repeat()
        requests = {record.request.body_base64: record.request for record in records}  # The sides' are mostly equal.
        for message in chain(requests.values(), answers):
            with MaskingBudget(MAX_STEPS):
                searched, body = self._searcher.search_body(message, records[0].id, as_sent=True, already_masked=False)
            if searched.withheld and searched.withheld.reason in ("too intricate", "too large", FAILED):
                raise UnreadableBody(searched.withheld.reason)
            values += body.values_to_repeat() if body else []
            if len(values) > _MAX_REQUEST_VALUES:
                raise UnreadableBody("too intricate")
        return RequestValues(values)

    def mask_path(self, request: Request) -> str:
        """Return the start of the masked path. Its tokens become placeholders, so equal paths stay equal."""
        epoch = datetime.fromtimestamp(0, UTC)
        record = Record(format=FORMAT, id=new_id(0), side="BASE", pool="", started_at=epoch, request=request)
        return tokens_to_placeholders(split_url(self.mask(record).request.url).path)[:_MAX_PATH_CHARS]

    def refresh(self, record: Record) -> Record:
        """Mask a stored record again if it was masked under other rules. `align` then masks its places."""
        if _last_rules_of(record) == self.rules_name and record.mask_key:
            return record
        # The key name changes even if no token was added, so that sides that were comparable stay so.
        return replace(self._mask_again(record), mask_key=self._mixed_key_name(record))

    def for_reading(self, record: Record) -> Record:
        """Mask a stored record that is shown by itself, by today's rules and places."""
        return self.second_pass.mask_places(self.refresh(record))

    def align(self, sides: Sequence[Record | None]) -> list[Record | None]:
        """Mask the values that are readable on one side of a pair while another side has a token for them.

        This needs the key that masked them. Without it, only what was learned is evened out. Places are masked last.
        """
        evened = iter(self.second_pass.even_out([side for side in sides if side]))
        sides = [side and next(evened) for side in sides]
        comparable = [side for side in sides if side and side.mask_key == self._key.name]
        found = {id(side): repeats for side, repeats in find_unmasked_values(comparable, self._key)}
        sides = [self._mask_again(side, found[id(side)]) if side and id(side) in found else side for side in sides]
        return [side and self.second_pass.mask_places(side) for side in sides]

    def _rewrite(self, masked: Record, rewrite: Rewrite) -> Record:
        """Pass the head and each body through `rewrite`. A part for which that fails is withheld."""

        def rewrite_body(part: str, message: M) -> M:
            if not message.body:
                return message
            text = to_utf8(message.body)
            try:
                with MaskingBudget(2 * MAX_STEPS):
                    search = partial(self._searcher.search_text, message, text, already_masked=True)
                    rewritten = rewrite(part, text, list(possible_formats(media_type(message), text)), search)
                if len(rewritten) > MAX_BODY_BYTES:
                    raise UnreadableBody("too large")
                return message if rewritten is text else replace(message, body=rewritten.decode())
            except Exception as error:
                return self._withholder.withhold(message, masked.id, self._withholder.reason_of(error), text)

        response = masked.response and rewrite_body("response", masked.response)
        record = replace(masked, request=rewrite_body("request", masked.request), response=response)
        try:
            with MaskingBudget(2 * MAX_STEPS):
                head = Head(record, self._names, strict=self._rules.strict)
                text = rewrite(
                    "head", head.text, ["head"], lambda: self._searcher.search_head(record, already_masked=True)[1]
                )
            record = record if text is head.text else head.apply_to(text, record)
        except Exception as error:
            record = self._withholder.mask_everything(
                record, TokenMaker(self._key, record.id), self._withholder.reason_of(error)
            )
        return without_hidden_ids(record)

    def _mixed_key_name(self, record: Record) -> str:
        """Name the keys of a record to which this masker adds tokens. Only records with equal names are comparable."""
        if record.mask_key in (None, self._key.name):
            return self._key.name
        return f"{record.mask_key}+{_short_hash(self._key.name, _last_rules_of(record))}"

    def _mask_again(self, stored: Record, repeats: RepeatedValues | None = None) -> Record:
        return self._mask(stored, _Task(stored.id, TokenMaker(self._key, stored.id), given_repeats=repeats))

    def _mask(self, record: Record, task: _Task) -> Record:
        make_token = task.make_token
        try:
            masked = self._mask_record(record, task)
            if task.remember and not record.mask_key:
                masked = replace(masked, mask_notes=self._memory.make_notes(record, masked, make_token.opaque_values))
        except Exception as error:
            masked, task.reply = (
                self._withholder.mask_everything(record, make_token, self._withholder.reason_of(error)),
                None,
            )
        is_unchanged = (
            record.mask_key and not make_token.digests and _withheld_bodies(record) == _withheld_bodies(masked)
        )
        key_name = record.mask_key if is_unchanged else self._mixed_key_name(record)
        masked = without_hidden_ids(masked, make_token.digests)
        version = record.mask_version if record.mask_key else _BUILT_IN_RULES_VERSION
        return replace(masked, mask_key=key_name, mask_rules=f"{version}.{self.rules_name}")

    def _mask_record(self, record: Record, task: _Task) -> Record:
        """Search all three parts before masking any, because each may repeat a value that another one names."""
        given = task.given_repeats
        already_masked = given is None and _last_rules_of(record) == self.rules_name
        as_sent = not task.imported and record.mask_key is None
        # Tokens are longer than most values. A record that was within the budget must stay within it once masked.
        steps = MAX_STEPS * (2 if record.mask_key else 1)
        head_budget, request_budget, response_budget = MaskingBudget(steps), MaskingBudget(steps), MaskingBudget(steps)
        with head_budget:
            head, head_document = self._searcher.search_head(record, already_masked=already_masked)
        with request_budget:
            request, request_body = self._searcher.search_body(
                record.request, record.id, as_sent, already_masked=already_masked
            )
        others = [*(request_body.values_to_repeat() if request_body else ()), *head_document.values_to_repeat()]
        task.elsewhere = NamedElsewhere(head.decoded_secrets, others)

        response, response_body = record.response, None
        if as_twin := self._mask_as_twin(record, task):
            record, response = as_twin, as_twin.response
        else:
            if response:
                with response_budget:
                    response, response_body = self._searcher.search_body(
                        response, record.id, as_sent, already_masked=already_masked
                    )
            task.in_reply = response_body.values_to_repeat() if response_body else []
            task.repeats = task.elsewhere.repeats_with(task.in_reply) if given is None else given
        if request_body:
            with request_budget:
                request = self._mask_body(request, request_body, "request", task)
        if response and response_body:
            with response_budget:
                response = self._mask_body(response, response_body, "response", task)
        with head_budget:
            return self._mask_head(replace(record, request=request, response=response), head, head_document, task)

    def _mask_as_twin(self, record: Record, task: _Task) -> Record | None:
        """Mask the reply's body. This returns None if it needs a full search, which may also withhold it."""
        response = record.response
        if task.searched is None or response is None or response.cut:
            return None
        replies = iter(task.searched.replies)
        if (likeliest := next(replies, None)) is None:  # The full search reads the body itself.
            return None
        searched = task.searched._replace(replies=chain([likeliest], replies))
        try:
            content, faults = read_body(response, as_sent=True)
            text = to_utf8(content) if isinstance(content, str) else b""
            syntaxes: list[Syntax] = list(possible_formats(media_type(response), text))
            with MaskingBudget(MAX_STEPS):
                found = self._twin_finder.find(searched, text, syntaxes, task.elsewhere) if text else None
        except UnreadableBody:
            return None
        if found is None:
            return None
        twin, task.repeats = found
        task.reply = twin
        masked = with_tokens(text, twin.hits, task.make_token)
        task.make_token.personal_hits.clear()  # The searched reply has shown them.
        learned = {task.make_token.digests[value].decode(): str(shape) for value, shape in twin.first.learned.items()}
        response = replace(with_faults(response, faults), body=masked.decode(), body_base64=None)
        return replace(record, response=response, mask_learned=learned)

    def _mask_body(self, message: M, body: Document, part: str, task: _Task) -> M:
        """If two secrets touch, masking one can reveal the other. So this repeats until nothing new is found."""
        original = body.text
        try:
            body.add_repeats(task.known, task.repeats)
            while True:
                text, hits = body.replace_hits(task.make_token)
                if len(text) > MAX_BODY_BYTES:
                    raise UnreadableBody("too large")
                if task.explained is not None:
                    task.explained.extend(explain_body(part, body.text, hits, task.make_token))
                if task.searched and part == "response" and body.text is original and not message.cut:
                    named = frozenset(task.elsewhere.all())
                    task.reply = SearchedReply(
                        original, body.syntaxes, body.texts[1:], hits, body.added_hits, task.in_reply, named
                    )
                elif part == "response" and hits:
                    task.reply = None
                if body.is_final(hits, text):
                    return replace(message, body=text.decode(), body_base64=None)
                body = self._searcher.search_text(message, text, already_masked=True)
                body.add_repeats(RepeatedValues.of(body.values_to_repeat()))
        except Exception as error:
            task.reply = None if part == "response" else task.reply
            return self._withholder.withhold(message, task.mirror_id, self._withholder.reason_of(error), original)

    def _mask_head(self, record: Record, head: Head, document: Document, task: _Task) -> Record:
        document.add_repeats(task.known, task.repeats)
        while True:
            text, hits = document.replace_hits(task.make_token)
            if hits:
                record = head.apply_to(text, record)
            if task.explained is not None:
                task.explained[:0] = explain_head(head, hits, task.make_token)
            if document.is_final(hits, text):
                return record
            head, document = self._searcher.search_head(record, already_masked=True)
            document.add_repeats(RepeatedValues.of(document.values_to_repeat()))


def without_hidden_ids(masked: Record, masked_values: Container[bytes] = ()) -> Record:
    """Keep only those of the `mapped_ids` that the record shows anyway."""
    if not masked.mapped_ids:
        return masked
    text, encoded = all_text(masked), {key: to_utf8(value) for key, value in masked.mapped_ids.items()}
    shown = [key for key, value in encoded.items() if value not in masked_values and value in text]
    return replace(masked, mapped_ids={key: masked.mapped_ids[key] for key in shown})


def _last_rules_of(record: Record) -> str | None:
    return (record.mask_rules or "").rpartition(".")[2] or None


def _withheld_bodies(record: Record) -> tuple[Withheld | None, Withheld | None]:
    return record.request.withheld, record.response.withheld if record.response else None


def _short_hash(*facts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()[:12]
