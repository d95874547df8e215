"""Masks a stream of records, and learns from each of them for the others. docs/learning.md describes the result."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

from msgspec.structs import replace

from neo.http.body import media_type, read_body
from neo.masking.by_value.request_values import RequestValues
from neo.masking.learning.known_values import KnownValues, Matches
from neo.masking.learning.people_finder import PeopleFinder
from neo.masking.learning.places import route_of
from neo.masking.learning.scan import Scan, Sighting
from neo.masking.learning.second_pass import LearnedHit
from neo.masking.learning.shared_text import SharedText
from neo.masking.masker import Masker, Recognised, without_hidden_ids
from neo.masking.syntax.windows import Windows
from neo.masking.tokens import MaskedValue
from neo.masking.twins.memory import TwinMemory
from neo.masking.twins.search import Searched
from neo.masking.twins.twin import SearchedReply, Twin
from neo.record import Record
from neo.rules.mask import PersonPlace

_HELD_CHARACTERS = 32_000_000
_CHARACTERS_OF_A_HEAD = 2000
_REVIEWED_CHARACTERS = 2_000_000
_REVIEWED_REPLIES_OF_A_ROUTE = 3
_MAX_COUNTED_ROUTES = 5000


class Learner:
    """Use it from one thread at a time."""

    def __init__(self, masker: Masker, *, for_review: bool = False) -> None:
        """With `for_review`, somebody will read the places, so they may rest on a visit that shows one person."""
        self.masker = masker
        self._for_review = for_review
        self._values = KnownValues()
        self._shared = SharedText()
        self._people = PeopleFinder(self._values, self._shared, masker.places, for_review=for_review)
        self._twins = TwinMemory()
        self._replies: Counter[str] = Counter()
        self._to_review: dict[str, Record] = {}
        self._characters_to_review = self._reviewed_additions = 0

    @property
    def places(self) -> list[PersonPlace]:
        """The places that it has learned, beyond those of its masker."""
        return self._people.learned_places()

    @property
    def knows_anybody(self) -> bool:
        return bool(self._values.shapes)

    def use(self, masker: Masker) -> None:
        """Go on with other rules or another key, and forget nothing."""
        self.masker = masker
        self._people.places.use(masker.places)
        self._twins = TwinMemory()

    def mask(self, record: Record) -> Record:
        """Mask a record by what is known so far, in the order of arrival."""
        if record.mask_key:
            return self.finish(self.study(record))
        recognise = partial(self.masker.recognise, record, imported=False, remember=True)
        may_be_readable = partial(self._may_be_readable, record)
        replies = self._twins.replies_like(record, self._people.places.additions)
        recognised = recognise(searched=Searched(replies, may_be_readable))
        if isinstance(recognised.reply, Twin):
            additions = self._values.additions
            self._add_values(recognised)
            if additions == self._values.additions:
                self._twins.keep_for_other_sides(record, recognised.reply.first)
                return self._finish_twin(recognised.masked)
            # The request or the head names somebody new, whom the reply may show in another spelling.
            recognised = recognise(searched=Searched((), may_be_readable))
        self._learn_from(recognised, record, imported=False)
        return self._finish_and_keep(record, recognised)

    def mask_together(self, records: list[Record], known: RequestValues | None) -> list[Record]:
        """Mask the records of one id. All are studied first, so that its sides are masked by the same knowledge."""
        studied = [self.study(record, known=known) for record in records]
        return list(map(self.finish, studied))

    def study(
        self,
        record: Record,
        *,
        imported: bool = False,
        remember: bool = True,
        explained: list[MaskedValue] | None = None,
        known: RequestValues | None = None,
    ) -> Record:
        """Mask a record by the rules alone, and remember its values. Pass the result through `finish` to store it."""
        recognised = self.masker.recognise(
            record, imported=imported, remember=remember, explained=explained, known=known
        )
        self._learn_from(recognised, record, imported=imported)
        return recognised.masked

    def _add_values(self, recognised: Recognised) -> None:
        self._values.add((hit.value, hit.reason.kind) for hit in recognised.personal_hits if not hit.reason.is_echo)

    def _learn_from(self, recognised: Recognised, record: Record, *, imported: bool) -> None:
        masked, hits, _ = recognised
        self._add_values(recognised)
        route = route_of(masked.request.url)
        self._shared.add(masked, route)
        template = f"{route} {media_type(masked.response) if masked.response else ''}"
        number = self._count(template)
        self._keep_for_review(masked, f"{template} {number % _REVIEWED_REPLIES_OF_A_ROUTE}")
        # Later replies of a route seldom show a new place, so ever fewer of them are searched twice.
        if (self._for_review or number.bit_count() == 1) and not all(hit.reason.mask_repeats for hit in hits):
            # An echo or a shape has no label. The next visitor's value in that place may be neither.
            self.learn_places([_with_reply_as_sent(masked, record, imported)])

    def finish(self, studied: Record, explained: list[MaskedValue] | None = None) -> Record:
        """Mask the known values and places of a studied record. The places of those values become known."""
        return self._finish(studied, Matches(self._values), explained, None)

    def _finish(
        self,
        studied: Record,
        matches: Matches,
        explained: list[MaskedValue] | None,
        reply_hits: list[LearnedHit] | None,
    ) -> Record:
        # Tokens of two keys in one record can be compared only if every record gets the same ones.
        if not self._values.shapes or studied.mask_key != self.masker.key_name:
            return self.masker.second_pass.mask_places(studied, reply_hits)
        choose = partial(self._people.find, studied.request.url, matches)
        return self.masker.second_pass.mask_chosen(studied, choose, explained, reply_hits)

    def _finish_and_keep(self, record: Record, recognised: Recognised) -> Record:
        """Finish a record after its full search, and keep its reply for its twins."""
        studied, _, reply = recognised
        matches, places = Matches(self._values), self._people.places.additions
        learned_hits: list[LearnedHit] = []
        masked = self._finish(studied, matches, None, learned_hits)
        body = _reply_body(studied) if _reply_body(masked) else None  # The second pass may have withheld it.
        if isinstance(reply, SearchedReply) and body and (reply := reply.with_learned(body, learned_hits)):
            self._twins.keep(record, reply, matches, places)
        return masked

    def _finish_twin(self, studied: Record) -> Record:
        """The reply's body has its learned hits already."""
        masked = _with_reply_body(self.finish(_with_reply_body(studied, None)), _reply_body(studied))
        return without_hidden_ids(replace(masked, mapped_ids=studied.mapped_ids))

    def _may_be_readable(self, record: Record, twin: Twin, around_changes: Windows) -> bool:
        return self._twins.knows_edits_of(record, twin) and not self._people.are_in(
            twin.changes, twin.text, list(twin.first.syntaxes), record.request.url, around_changes
        )

    def finish_all(self, studied: Iterable[Record], read_ahead: Callable[[], object] | None = None) -> Iterator[Record]:
        """Hold records back in memory, so that the first is masked by what the last has shown.

        If they do not all fit, `read_ahead` is called once. It may pass the whole input through `learn`.
        """
        for held in _batches(studied):
            if read_ahead and sum(map(_size_of, held)) > _HELD_CHARACTERS:
                read_ahead()
                read_ahead = None
            self.learn_places(held)
            yield from map(self.finish, held)

    def learn(self, records: Iterable[Record]) -> bool:
        """Learn from records from outside. Return False if they did not fit in memory, so a second reading helps."""
        batches = 0
        for held in _batches(self.study(record, imported=True, remember=False) for record in records):
            self.learn_places(held)
            batches += 1
        return batches == 1

    def learn_places(self, studied: Iterable[Record]) -> None:
        def learn(url: str, scan: Scan) -> list[Sighting]:
            self._people.find_known_values(url, Matches(self._values), scan)
            return []

        for record in studied:
            if self._values.shapes:
                self.masker.second_pass.mask_chosen(record, partial(learn, record.request.url))

    def review(self) -> None:
        """Search the latest replies of each route again: a person may be recognised after a page showed them.

        That page is stored already, but `neo compare` applies its place.
        """
        if self._reviewed_additions != self._values.additions:
            self._reviewed_additions = self._values.additions
            self.learn_places(self._to_review.values())

    def _count(self, template: str) -> int:
        if len(self._replies) >= _MAX_COUNTED_ROUTES:
            self._replies.clear()
        self._replies[template] += 1
        return self._replies[template]

    def _keep_for_review(self, studied: Record, slot: str) -> None:
        if not _reply_body(studied) or _size_of(studied) > _REVIEWED_CHARACTERS // 4:
            return
        if earlier := self._to_review.pop(slot, None):
            self._characters_to_review -= _size_of(earlier)
        self._to_review[slot] = studied
        self._characters_to_review += _size_of(studied)
        while self._characters_to_review > _REVIEWED_CHARACTERS:
            self._characters_to_review -= _size_of(self._to_review.pop(next(iter(self._to_review))))


def _with_reply_as_sent(masked: Record, original: Record, imported: bool) -> Record:
    if not (_reply_body(masked) and original.response):
        return masked
    content, _ = read_body(original.response, as_sent=not imported and original.mask_key is None)
    return _with_reply_body(masked, content) if isinstance(content, str) else masked


def _reply_body(record: Record) -> str | None:
    return record.response.body if record.response else None


def _with_reply_body(record: Record, body: str | None) -> Record:
    response = record.response
    return replace(record, response=replace(response, body=body)) if response and not response.withheld else record


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    held: list[Record] = []
    size = 0
    for record in records:
        held.append(record)
        size += _size_of(record)
        if size > _HELD_CHARACTERS:
            yield held
            held, size = [], 0
    yield held


def _size_of(record: Record) -> int:
    messages = filter(None, (record.request, record.response))
    return _CHARACTERS_OF_A_HEAD + sum(len(message.body or message.body_base64 or "") for message in messages)
