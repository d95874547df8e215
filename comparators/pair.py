"""One pair of records: the requests, how each ended, the headers and the bodies."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from neo.comparators.body import are_equal, compare_bodies
from neo.comparators.core.collector import Around, Gap, Notes
from neo.comparators.http.header import FROM_THE_BODY, compare_headers
from neo.comparators.http.request import compare_request_head
from neo.comparators.http.status import compare_status, uncompared_cause
from neo.comparators.noise.normalise import Levelling, own_ports
from neo.comparators.noise.rules import OWN_HOST, NoiseRules
from neo.comparators.parsed import Body, Parsed
from neo.difference import Difference
from neo.http.tag import TAG_HEADERS
from neo.record import Headers, Record
from neo.rules.compare import CompareRules

_NO_RULES = CompareRules()


class Comparison(NamedTuple):
    differences: list[Difference]
    uncompared: str | None
    """Why the pair says nothing about the build, or too little. The differences are then those that could be seen."""
    blind_spots: list[Gap]


def compare(base: Record | Parsed, new: Record | Parsed, rules: CompareRules = _NO_RULES) -> Comparison:
    """Never raises: a fault leaves one pair uncompared, and the run goes on."""
    try:
        pair = _Pair(base, new, rules)
        differences = [difference for difference, _, _ in pair.differences()]
        return Comparison(differences, pair.uncompared, pair.gaps())
    except Exception as error:
        return Comparison([], f"a fault in Neo ({type(error).__name__})", [])


def context(
    difference: Difference, base: Record | Parsed, new: Record | Parsed, rules: CompareRules = _NO_RULES
) -> tuple[str, str]:
    """The lines around a difference, on each side. It compares the pair again, so it is for examples only."""
    return contexts([difference], base, new, rules)[0]


def contexts(
    differences: list[Difference], base: Record | Parsed, new: Record | Parsed, rules: CompareRules = _NO_RULES
) -> list[tuple[str, str]]:
    """The same for several differences of one pair, for the cost of one."""
    try:
        found: dict[object, tuple[Notes, Around]] = {}
        pair = _Pair(base, new, rules)  # It keeps the documents alive for the excerpts.
        for difference, notes, around in pair.differences():
            found.setdefault(_identity(difference), (notes, around))
        sources = [found.get(_identity(difference)) for difference in differences]
        return [source[0].excerpts(source[1]) if source else ("", "") for source in sources]
    except Exception:
        return [("", "")] * len(differences)


class _Pair:
    def __init__(self, base: Record | Parsed, new: Record | Parsed, rules: CompareRules) -> None:
        self._base = base if isinstance(base, Parsed) else Parsed(base)
        self._new = new if isinstance(new, Parsed) else Parsed(new)
        records = self._base.record, self._new.record
        self._levelling = Levelling(*records)
        noise = NoiseRules(records[0].started_at.timestamp(), records[1].started_at.timestamp())
        for one, other in ((records[0].host, records[1].host), own_ports(*records)):
            if one and other and one != other:
                noise.echoes[one, other] = OWN_HOST
        self._request, self._response = Notes("request", rules, noise), Notes("response", rules, noise)
        self.uncompared = uncompared_cause(*records)
        if self.uncompared is None:
            self._compare_requests()
            if compare_status(*records, self._response):
                self._compare_responses()

    def differences(self) -> Iterator[tuple[Difference, Notes, Around]]:
        for notes in (self._response, self._request):
            if len(notes):
                base, new = (self._all_text(side, notes) for side in (self._base, self._new))
                yield from ((difference, notes, around) for difference, around in notes.finish(base, new))

    def gaps(self) -> list[Gap]:
        gaps = self._response.gaps + self._request.gaps
        if self._levelling.met_tokens:
            gaps.append(Gap("masking", "masked values cannot be compared: N and N+1 do not share MIRROR_SECRET"))
        return list(dict.fromkeys(gaps))

    def _compare_requests(self) -> None:
        level, sides = self._levelling, (self._base, self._new)
        base, new = (
            msgspec.structs.replace(side.record.request, url=level.text(side.record.request.url)) for side in sides
        )
        base_headers, new_headers = (level.headers(side.request_headers) for side in sides)
        compare_request_head(base, new, base_headers, new_headers, self._request)
        self._compare_bodies(self._base.request_body, self._new.request_body, self._request)

    def _compare_responses(self) -> None:
        base, new = self._base.response_body, self._new.response_body
        if base.media_type != new.media_type and base.content and new.content and base.format_name != new.format_name:
            # Another kind of reply has other headers and another body, as another status has.
            compare_headers(_content_type(base), _content_type(new), self._response)
            return
        headers = (self._levelling.headers(_own(body.message.headers)) for body in (base, new))
        base_headers, new_headers = headers
        # A reply without a body, such as that to HEAD, still describes one.
        same_body = base.content and are_equal(base, new)
        same_coding = base.message.header("content-encoding") == new.message.header("content-encoding")
        same_file = base.message.header("last-modified") == new.message.header("last-modified")
        ignored = frozenset() if same_body and same_coding and same_file else FROM_THE_BODY
        compare_headers(base_headers, new_headers, self._response, ignored)
        self._compare_bodies(base, new, self._response)

    def _compare_bodies(self, base: Body, new: Body, notes: Notes) -> None:
        self.uncompared = compare_bodies(base, new, self._levelling, notes) or self.uncompared

    @staticmethod
    def _all_text(side: Parsed, notes: Notes) -> str:
        is_request = notes.part == "request"
        body = side.request_body if is_request else side.response_body
        texts = [value for _, value in body.message.headers]
        texts += [side.record.request.url] if is_request else []
        return "\n".join([*texts, body.content if isinstance(body.content, str) else ""])


def _content_type(body: Body) -> Headers:
    return [header for header in body.message.headers if header[0].lower() == "content-type"]


def _own(headers: Headers) -> Headers:
    return [header for header in headers if header[0].lower() not in TAG_HEADERS]


def _identity(difference: Difference) -> object:
    return (
        difference.fingerprint(""),
        difference.location,
        difference.noise,
        repr(difference.base),
        repr(difference.new),
    )
