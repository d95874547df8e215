"""Compares one pair of records: the requests, the statuses, the headers, the bodies and their faults."""

from collections.abc import Iterator
from functools import partial
from typing import Literal, NamedTuple

import msgspec

from neo.comparators.body import are_equal, compare_bodies, have_common_format
from neo.comparators.core.collector import DifferenceCollector, MakeExcerpts, PairBlindSpot
from neo.comparators.faults import compare_codings, compare_faults
from neo.comparators.http.header import BODY_DERIVED_HEADERS, compare_headers
from neo.comparators.http.request import compare_request_head
from neo.comparators.http.status import compare_status, has_content, uncompared_cause
from neo.comparators.nested import compare_nested
from neo.comparators.noise.normalise import Normaliser, request_ports
from neo.comparators.noise.rules import ID_TOKEN_KINDS, OWN_HOST, NoiseRules
from neo.comparators.parsed import Body, ParsedRecord
from neo.difference import Difference, Part
from neo.excerpt import Excerpt
from neo.http.body import content_codings
from neo.http.tag import TAG_HEADERS
from neo.mask_token import TOKEN
from neo.record import Headers, Record
from neo.rules.compare import CompareRules

_NO_RULES = CompareRules()


class Comparison(NamedTuple):
    differences: list[Difference]
    uncompared: str | None
    """Why the pair could not be compared in full. `differences` then holds those that could still be found."""
    blind_spots: list[PairBlindSpot]
    stopped_at: Literal["status", "content-type"] | None = None
    """The path of a difference behind which the bodies were not compared, because another body follows from it."""


def compare(base: Record | ParsedRecord, new: Record | ParsedRecord, rules: CompareRules = _NO_RULES) -> Comparison:
    """Compare two records. It never raises: after an error the pair is uncompared, and the run goes on."""
    try:
        pair = _PairComparison(base, new, rules, makes_excerpts=False)
        differences = [difference for difference, _, _ in pair.differences()]
        return Comparison(differences, pair.uncompared, pair.blind_spots(), pair.stopped_at)
    except Exception as error:
        return Comparison([], f"a fault in Neo ({type(error).__name__})", [])


def make_excerpts(
    differences: list[Difference],
    base: Record | ParsedRecord,
    new: Record | ParsedRecord,
    rules: CompareRules = _NO_RULES,
) -> list[Excerpt]:
    """Return the lines around each difference, on both sides. It compares the pair again, so use it for examples."""
    try:
        found: dict[object, tuple[DifferenceCollector, MakeExcerpts]] = {}
        pair = _PairComparison(base, new, rules, makes_excerpts=True)  # It keeps the documents alive.
        for difference, collector, excerpts in pair.differences():
            found.setdefault(_identity(difference), (collector, excerpts))
        return [
            source[0].safe_excerpt(difference, source[1]) if (source := found.get(_identity(difference))) else Excerpt()
            for difference in differences
        ]
    except Exception:
        return [Excerpt()] * len(differences)


class _PairComparison:
    def __init__(
        self, base: Record | ParsedRecord, new: Record | ParsedRecord, rules: CompareRules, *, makes_excerpts: bool
    ) -> None:
        self._base = base if isinstance(base, ParsedRecord) else ParsedRecord(base)
        self._new = new if isinstance(new, ParsedRecord) else ParsedRecord(new)
        records = self._base.record, self._new.record
        self._normaliser = Normaliser(*records, rules, self._new.rewrites)
        noise = NoiseRules(records[0].started_at.timestamp(), records[1].started_at.timestamp(), bool(records[0].visit))
        for one, other in ((records[0].host, records[1].host), request_ports(*records)):
            if one and other and one != other:
                noise.known_pairs[one, other] = OWN_HOST
        response_texts = partial(_all_texts, self._base, self._new, "response")
        self._request, self._response = (
            DifferenceCollector("request", rules, noise, compare_nested, response_texts, makes_excerpts=makes_excerpts),
            DifferenceCollector("response", rules, noise, compare_nested, makes_excerpts=makes_excerpts),
        )
        self.stopped_at: Literal["status", "content-type"] | None = None
        self.uncompared = uncompared_cause(*records)
        if self.uncompared is None:
            self._compare_requests()
            if compare_status(*records, self._response):
                self._compare_responses()
            else:
                self.stopped_at = "status"
            self.uncompared = self.uncompared or self._request.uncompared

    def differences(self) -> Iterator[tuple[Difference, DifferenceCollector, MakeExcerpts]]:
        for collector in (self._response, self._request):
            if len(collector):
                all_texts = partial(_all_texts, self._base, self._new, collector.part)
                yield from ((difference, collector, excerpts) for difference, excerpts in collector.finish(all_texts))

    def blind_spots(self) -> list[PairBlindSpot]:
        blind_spots = self._response.blind_spots + self._request.blind_spots
        blind_spots += [PairBlindSpot("mapped", cause) for cause in self._normaliser.applied_rules]
        if self._normaliser.saw_tokens:
            blind_spots.append(
                PairBlindSpot("masking", "masked values cannot be compared: N and N+1 do not share MIRROR_SECRET")
            )
        return list(dict.fromkeys(blind_spots))

    def _compare_requests(self) -> None:
        normaliser, sides = self._normaliser, (self._base, self._new)
        base, new = (
            msgspec.structs.replace(side.record.request, url=normaliser.text(side.record.request.url)) for side in sides
        )
        base_headers, new_headers = (normaliser.headers(side.request_headers) for side in sides)
        compare_request_head(base, new, base_headers, new_headers, self._request)
        self._compare_bodies(self._base.request_body, self._new.request_body, self._request)

    def _compare_responses(self) -> None:
        base, new = self._base.response_body, self._new.response_body
        compare_codings(self._base.record, self._new.record, self._response)
        if base.media_type != new.media_type and base.content and new.content and not have_common_format(base, new):
            self.stopped_at = "content-type"
        if self.stopped_at and has_content(self._base.record) and has_content(self._new.record):
            # Content in another format is one difference, like another status. The rest follows from it.
            compare_headers(_content_type(base), _content_type(new), self._response)
            return
        headers = (self._normaliser.headers(_without_tag(body.message.headers)) for body in (base, new))
        base_headers, new_headers = headers
        # The headers of a reply without a body, such as a reply to HEAD, still describe a body.
        same_body = base.content and are_equal(base, new)
        same_coding = base.message.header("content-encoding") == new.message.header("content-encoding")
        same_file = base.message.header("last-modified") == new.message.header("last-modified")
        ignored = frozenset() if same_body and same_coding and same_file else BODY_DERIVED_HEADERS
        compare_headers(base_headers, new_headers, self._response, ignored)
        if self.stopped_at:  # The meaning of a redirect or an error is in its headers, whatever the body's format.
            return
        self._compare_bodies(base, new, self._response)
        if self._normaliser.keys_differ and _has_masked_content(base) and _has_masked_content(new):
            self.uncompared = self.uncompared or "the bodies were masked with different keys: set one MIRROR_SECRET"

    def _compare_bodies(self, base: Body, new: Body, collector: DifferenceCollector) -> None:
        compare_faults(base, new, collector)
        self.uncompared = compare_bodies(base, new, self._normaliser, collector) or self.uncompared
        if base.message.trailers or new.message.trailers:
            base_trailers, new_trailers = (self._normaliser.headers(body.message.trailers) for body in (base, new))
            same_bytes = are_equal(base, new) and content_codings(base.message) == content_codings(new.message)
            ignored = frozenset() if same_bytes else BODY_DERIVED_HEADERS
            compare_headers(base_trailers, new_trailers, collector, ignored, "trailer")


def _all_texts(base: ParsedRecord, new: ParsedRecord, part: Part) -> tuple[str, str]:
    return (base.request_text, new.request_text) if part == "request" else (base.response_text, new.response_text)


def _has_masked_content(body: Body) -> bool:
    """A session id or a CSRF token would be noise under any key."""
    return body.message.withheld is not None or any(
        token["kind"] not in ID_TOKEN_KINDS for token in TOKEN.finditer(body.text)
    )


def _content_type(body: Body) -> Headers:
    return [header for header in body.message.headers if header[0].lower() == "content-type"]


def _without_tag(headers: Headers) -> Headers:
    return [header for header in headers if header[0].lower() not in TAG_HEADERS]


def _identity(difference: Difference) -> object:
    return (
        difference.fingerprint(""),
        difference.location,
        difference.noise,
        repr(difference.base),
        repr(difference.new),
    )
