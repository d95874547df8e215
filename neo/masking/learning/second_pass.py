"""Masks learned values and places in a record that the rules have masked."""

from collections.abc import Callable, Iterable

from msgspec.structs import replace

from neo.http.body import media_type
from neo.masking.cross_side import all_text
from neo.masking.document import Document, with_tokens
from neo.masking.hit import Hit, Syntax, merge_overlaps
from neo.masking.learning import reconcile
from neo.masking.learning.places import Places
from neo.masking.learning.scan import Choose, Scan
from neo.masking.tokens import MaskedValue, TokenMaker, explain_body
from neo.record import Record
from neo.rules.mask import PersonPlace, Shape
from neo.secret import MaskKey

LearnedHit = tuple[Hit, Shape | None]
Rewrite = Callable[[str, bytes, list[Syntax], Callable[[], Document]], bytes]
"""Takes a part's name, its text, its formats and a function that searches it by the rules. Returns the new text."""


class SecondPass:
    def __init__(
        self,
        key: MaskKey,
        places: Iterable[PersonPlace],
        rewrite: Callable[[Record, Rewrite], Record],
        *,
        has_exemptions: bool,
    ) -> None:
        """`rewrite` passes each part of a record through a function, and withholds a part for which that fails."""
        self._key = key
        self._places = Places(places)
        self._rewrite = rewrite
        self._has_exemptions = has_exemptions
        self._last_without_people: object = None

    def mask_places(self, masked: Record, reply_hits: list[LearnedHit] | None = None) -> Record:
        """A side is not searched if the side before it had the same bodies, and nothing to mask in them."""
        if not self._places or (searched := _searched_for_places(masked)) == self._last_without_people:
            return masked
        record = self.mask_chosen(
            masked, lambda scan: list(self._places.find(scan, masked.request.url)), None, reply_hits
        )
        if record == masked:
            self._last_without_people = searched
        return record

    def mask_chosen(
        self,
        masked: Record,
        choose: Choose,
        explained: list[MaskedValue] | None = None,
        reply_hits: list[LearnedHit] | None = None,
    ) -> Record:
        """Mask more of a masked record, and note those tokens as learned. This never raises.

        The hits in the reply's body are added to `reply_hits`.
        """
        make_token = TokenMaker(self._key, masked.id)
        learned = {}

        def rewrite(part: str, text: bytes, syntaxes: list[Syntax], search: Callable[[], Document]) -> bytes:
            scan = Scan(text, syntaxes)
            if not (sightings := choose(scan)):
                return text
            document = search() if self._has_exemptions else scan.document  # Only a search finds what is exempt.
            document.add([hit for hit, _ in sightings])
            rewritten, hits = document.replace_hits(make_token)
            shapes = {hit.start: shape for hit, shape in reversed(sightings)}
            learned.update({make_token(hit)[-16:].decode(): shapes[hit.start] for hit in hits if hit.start in shapes})
            if reply_hits is not None and part == "response":
                reply_hits.extend((hit, shapes.get(hit.start)) for hit in hits)
            if explained is not None and scan.is_head:
                explained.extend(MaskedValue(part, hit.reason.rule, make_token(hit).decode()) for hit in hits)
            elif explained is not None:
                explained.extend(explain_body(part, text, hits, make_token))
            return rewritten

        record = self._rewrite(masked, rewrite)
        return replace(record, mask_learned=masked.mask_learned | learned) if learned else record

    def even_out(self, sides: list[Record]) -> list[Record]:
        """Undo the differences that come only from what each side's host had learned."""
        learned = reconcile.learned_shapes(sides)
        if not learned or reconcile.have_same_tokens(list(map(all_text, sides)), learned):
            return sides
        if all(side.mask_key == self._key.name for side in sides):
            choose = reconcile.values_behind(learned, self._key.value_digests(sides[0].id))
            return [self.mask_chosen(side, choose) for side in sides]
        return self._hide_unverifiable(sides, learned)

    def _hide_unverifiable(self, sides: list[Record], learned: dict[bytes, Shape]) -> list[Record]:
        scans: dict[str, list[Scan]] = {}

        def collect(part: str, text: bytes, syntaxes: list[Syntax], _: object) -> bytes:
            scans.setdefault(part, []).append(Scan(text, syntaxes))
            return text

        sides = [self._rewrite(side, collect) for side in sides]
        digest = self._key.value_digests(sides[0].id)(b"")
        hidden = {}
        for part, of_part in scans.items():
            for scan, hits in zip(of_part, reconcile.unverifiable_hits(of_part, learned), strict=True):
                text = scan.document.text
                hidden[part, text] = with_tokens(
                    text, merge_overlaps(hits), lambda hit: b"neo_%b_string_%b" % (hit.reason.kind.encode(), digest)
                )
        if all(text == rewritten for (_, text), rewritten in hidden.items()):
            return sides
        note = {digest.decode(): reconcile.UNVERIFIED}
        return [
            replace(self._rewrite(side, lambda part, text, *_: hidden[part, text]), mask_learned=note) for side in sides
        ]


def _searched_for_places(record: Record) -> object:
    messages = filter(None, (record.request, record.response))
    return record.id, record.request.url, [(media_type(message), message.body) for message in messages]
