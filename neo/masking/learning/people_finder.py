"""Finds the known people of a text, and learns the places in which they stand."""

import re
from collections.abc import Iterable
from itertools import islice

from msgspec.structs import replace

from neo.masking.budget import spend
from neo.masking.hit import Span, Spans, Syntax
from neo.masking.learning.known_values import KnownValues, Match, Matches
from neo.masking.learning.places import Places, merge_places, route_of, stands_out
from neo.masking.learning.scan import Candidate, Scan, Sighting
from neo.masking.learning.shapes import COMMON_SHAPES, Form
from neo.masking.learning.shared_text import SharedText
from neo.masking.syntax.windows import Windows
from neo.rules.mask import MAX_PLACE_CHARACTERS, PersonPlace, Shape

_MIN_LETTERS_OF_A_LONE_WORD = 6
_PEOPLE_FOR_A_PLACE = 3
_STEPS_TO_SEARCH_PAGES = 100
_MAX_DOUBTFUL_PLACES = 2000
_WORD = re.compile(r"[A-Za-z]+")


class PeopleFinder:
    def __init__(
        self, values: KnownValues, shared: SharedText, given: Iterable[PersonPlace], *, for_review: bool
    ) -> None:
        self._values = values
        self._shared = shared
        self._for_review = for_review
        self.places = Places(given)
        self._doubtful: dict[PersonPlace, set[int]] = {}

    def learned_places(self) -> list[PersonPlace]:
        # A step of a route may have been recognised as a login since.
        places = [place for place in self.places.learned if not self._names_a_person(place.at)]
        return merge_places(replace(place, route=self._without_people(place.route)) for place in places)

    def find(self, url: str, matches: Matches, scan: Scan) -> list[Sighting]:
        return [*self.find_known_values(url, matches, scan), *self.places.find(scan, url)]

    def find_known_values(self, url: str, matches: Matches, scan: Scan) -> list[Sighting]:
        """Their places become known too."""
        sightings = []
        is_shared: dict[tuple[bytes, bool], bool] = {}
        seen: dict[tuple[Shape, str, bool], dict[Form, Match | None]] = {}
        for candidate in scan.candidates(self._values.shapes, matches.__getitem__):
            match = matches[candidate.form]
            if match == "word" and not self._is_distinctive(scan, candidate):
                continue
            usage = scan.written(candidate), scan.follows_greeting(candidate)
            if usage not in is_shared:
                is_shared[usage] = self._is_shared(scan, candidate, match)
            if is_shared[usage]:
                continue
            at = scan.place_of(candidate.start, candidate.depth)
            if at is None and not (match == "whole" and scan.may_be_masked_anywhere(candidate)):
                continue
            sightings.append(scan.sighting(candidate, "learned value"))
            within = not scan.fills_its_field(candidate)
            if at is not None and (not within or stands_out(scan, candidate)):
                seen.setdefault((candidate.form.shape, at, within), {})[candidate.form] = match
        for (shape, at, within), in_place in seen.items():
            if not self.places.cover(shape, at, url, within=within):
                self._note_place(scan, url, shape, at, within, in_place)
        return sightings

    def are_in(self, spans: list[Span], text: bytes, syntaxes: list[Syntax], url: str, around: Windows) -> bool:
        """Whether one of the spans touches a known value, or a candidate in a known place. This learns nothing."""
        if not (self._values.shapes or self.places):
            return False
        nearby = Scan(around.text, syntaxes)
        if any(nearby.touching(around.spans, nearby.candidates(self._values.shapes, self._values.match))):
            return True
        if not self.places.may_find(nearby, url, around.spans):
            return False
        return any(self.places.find(Scan(text, syntaxes), url, Spans(spans)))  # Only the whole text tells a place.

    def _is_distinctive(self, scan: Scan, candidate: Candidate) -> bool:
        """Whether a known word may be taken for a person. A short one, such as Page or May, needs a greeting."""
        words = filter(self._values.has_word, candidate.form.words)
        return max(map(len, words), default=0) >= _MIN_LETTERS_OF_A_LONE_WORD or scan.follows_greeting(candidate)

    def _is_shared(self, scan: Scan, candidate: Candidate, match: Match | None) -> bool:
        written = scan.written(candidate).decode(errors="replace")
        spend(_STEPS_TO_SEARCH_PAGES + len(scan.document.text) // 4000 if match == "word" else 0)
        if match == "whole":
            return self._shared.is_public(written)
        text, shared = scan.document.text, self._shared
        may_be_the_visitor = self._for_review or scan.follows_greeting(candidate)
        is_the_sites = shared.names_the_site if may_be_the_visitor else shared.has_word
        known = filter(self._values.has_word, candidate.form.words)
        return all(is_the_sites(word.title()) or shared.has_in_prose(word, text) for word in known)

    def _note_place(
        self, scan: Scan, url: str, shape: Shape, at: str, within: bool, matches: dict[Form, Match | None]
    ) -> None:
        """A whole name shows at once that its place holds people. Single words must be several, and most of it."""
        if len(at) > MAX_PLACE_CHARACTERS or self._names_a_person(at):
            return
        place = PersonPlace(shape, at, self._without_people(route_of(url)), within)
        if shape in COMMON_SHAPES or "whole" not in matches.values():
            if len(self._doubtful) >= _MAX_DOUBTFUL_PLACES:
                self._doubtful.clear()
            people = self._doubtful.setdefault(place, set())
            people.update(map(hash, islice(matches, max(_PEOPLE_FOR_A_PLACE - len(people), 0))))
            if len(people) < _PEOPLE_FOR_A_PLACE and not self._for_review:
                return
            if not within and 2 * len(matches) <= len(scan.forms_at(shape).get(at, ())):
                return
        self.places.add(place)

    def _without_people(self, route: str) -> str:
        return "/".join("*" if self._names_a_person(step) else step for step in route.split("/"))

    def _names_a_person(self, structure: str) -> bool:
        """A place is written down, so it must not hold a value, as `div#profile-ottilie` does."""
        words = [word.lower() for word in (structure, *_WORD.findall(structure))]
        long_words = [word for word in words if len(word) >= _MIN_LETTERS_OF_A_LONE_WORD]
        return any(self._values.has_word(word) or self._values.has_login(word) for word in long_words)
