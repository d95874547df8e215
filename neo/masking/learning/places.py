"""Holds the places that are known to show people, and finds the candidates that stand in them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from neo.http.urls import split_url
from neo.masking.hit import Spans
from neo.masking.learning.scan import Candidate, Scan, Sighting
from neo.masking.learning.shapes import COMMON_SHAPES, Form
from neo.masking.names.people import CJK_NAME, looks_like_name
from neo.rules.mask import ANY_ROUTE, PersonPlace, Shape

log = logging.getLogger(__name__)

MAX_LEARNED_PLACES = 2000
_ROUTES_BEFORE_ANY = 3
_MAX_CACHED_ROUTES = 1000
_MAX_SEGMENTS = 8
_MAX_PATH_CHARACTERS = 10_000
_PREFIX = re.compile(r"api|rest|admin|app|v\d{1,2}|[a-z]{2}|[a-z]{1,20}\.php")
_ROUTE_WORD = re.compile(r"[a-z][a-z_-]{0,29}(\.[a-z]{2,4})?")
_DESCRIBED_ELEMENT = re.compile(r"(?!h\d)[\w-]+[.#\[]\S+")


def route_of(url: str) -> str:
    """Return `/api/users/*/orders` for `/api/users/ada/orders`. Every second segment may be a value."""
    return _route_of(split_url(url).path[:_MAX_PATH_CHARACTERS])


@lru_cache(maxsize=16)
def _route_of(path: str) -> str:
    steps: list[str] = []
    may_be_value = False
    for segment in path.strip("/").split("/", _MAX_SEGMENTS)[:_MAX_SEGMENTS]:
        is_prefix = not may_be_value and _PREFIX.fullmatch(segment)
        is_word = not may_be_value and _ROUTE_WORD.fullmatch(segment)
        steps.append(segment if is_prefix or is_word or not segment else "*")
        may_be_value = not (may_be_value or is_prefix)
    return "/" + "/".join(steps)


class Places:
    def __init__(self, given: Iterable[PersonPlace]) -> None:
        self._given = set(given)
        self.learned: set[PersonPlace] = set()
        self._by_route: dict[str, dict[tuple[Shape, str], bool]] = {}
        self._is_full = False
        self.additions = 0

    def __bool__(self) -> bool:
        return bool(self._given or self.learned)

    def use(self, given: Iterable[PersonPlace]) -> None:
        """Replace the given places, and keep the learned ones."""
        self._given = set(given)
        self._by_route.clear()

    def cover(self, shape: Shape, at: str, url: str, *, within: bool) -> bool:
        known = self._on_route(url).get((shape, at))
        return known is not None and known >= within

    def add(self, place: PersonPlace) -> None:
        if len(self.learned) >= MAX_LEARNED_PLACES:
            if not self._is_full:
                log.warning("masking has learned %d places that hold people, and learns no more", MAX_LEARNED_PLACES)
            self._is_full = True
            return
        self.learned = set(merge_places([*self.learned, place]))
        self._by_route.clear()
        self.additions += 1

    def find(self, scan: Scan, url: str, spans: Spans | None = None) -> Iterator[Sighting]:
        """With `spans`, only the candidates that touch them are located."""
        places = self._on_route(url)
        for candidate, shape, fills_field in self._candidates(scan, url, spans):
            at = scan.place_of(candidate.start, candidate.depth)
            if at is not None and (shape, at) in places and (fills_field or places[shape, at]):
                yield scan.sighting(candidate, f"places: {at}")

    def may_find(self, scan: Scan, url: str, spans: Spans) -> bool:
        """This locates nothing, so a part of the text is enough."""
        return any(self._candidates(scan, url, spans))

    def _candidates(self, scan: Scan, url: str, spans: Spans | None) -> Iterator[tuple[Candidate, Shape, bool]]:
        """Yield each candidate that fits a place of the route, that place's shape, and whether it fills its field."""
        places = self._on_route(url)
        if not places or scan.is_head:
            return
        shapes = {shape for shape, _ in places}
        in_longer_text = {shape for (shape, _), within in places.items() if within}
        for candidate in scan.touching(spans, scan.candidates(shapes)):
            shape, fills_field = candidate.form.shape, scan.fills_its_field(candidate)
            if fills_field or (shape in in_longer_text and stands_out(scan, candidate)):
                yield candidate, shape, fills_field
        if "name" in shapes:
            # A stranger may write `ada berg`, or use a script that has no capitals.
            for candidate in scan.touching(spans, scan.candidates(["name without capitals"], _is_plain_name)):
                if scan.fills_its_field(candidate):
                    yield candidate, "name", True

    def _on_route(self, url: str) -> dict[tuple[Shape, str], bool]:
        """Return, for each shape and place, whether it may stand within a longer text."""
        route = route_of(url)
        if route not in self._by_route:
            if len(self._by_route) >= _MAX_CACHED_ROUTES:
                self._by_route.clear()
            fitting = [place for place in self._given | self.learned if _fits(place.route, route)]
            within = {(place.holds, place.at): True for place in fitting if place.within}
            self._by_route[route] = {(place.holds, place.at): False for place in fitting} | within
        return self._by_route[route]


@lru_cache(maxsize=1024)
def _is_plain_name(form: Form) -> bool:
    text = form.words[0]
    if text == text.upper():  # The script has no capitals, as Chinese and Arabic have none.
        return bool(CJK_NAME.fullmatch(text)) or text.count(" ") in (1, 2)
    return text.count(" ") == 1 and looks_like_name(text.title().encode())


def stands_out(scan: Scan, candidate: Candidate) -> bool:
    """Whether its shape tells it from the text around it. Any sentence begins with a capital, so one word does not."""
    form = candidate.form
    return not form.is_slug and (form.shape != "one-word name" or scan.follows_greeting(candidate))


def merge_places(places: Iterable[PersonPlace]) -> list[PersonPlace]:
    """Drop the places that others cover. An element that its class describes, on several routes, counts on all."""
    groups: defaultdict[tuple[str, Shape], dict[str, bool]] = defaultdict(dict)
    for place in places:
        routes = groups[place.at, place.holds]
        routes[place.route] = place.within or routes.get(place.route, False)
    merged = []
    for (at, holds), routes in sorted(groups.items()):
        is_greeted = holds == "one-word name" and all(routes.values())
        is_telling = (holds not in COMMON_SHAPES or is_greeted) and _DESCRIBED_ELEMENT.fullmatch(at)
        if ANY_ROUTE in routes or (len(routes) >= _ROUTES_BEFORE_ANY and is_telling):
            routes = {ANY_ROUTE: any(routes.values())}
        place = PersonPlace(holds, at)
        merged += [replace(place, route=route, within=within) for route, within in sorted(routes.items())]
    return merged


def is_covered(place: PersonPlace, others: Iterable[PersonPlace]) -> bool:
    return any(
        (other.holds, other.at) == (place.holds, place.at)
        and other.within >= place.within
        and _fits(other.route, place.route)
        for other in others
    )


def _fits(pattern: str, route: str) -> bool:
    wanted, steps = pattern.split("/"), route.split("/")
    is_match = len(wanted) == len(steps) and all(one in ("*", step) for one, step in zip(wanted, steps, strict=True))
    return is_match or pattern == ANY_ROUTE
