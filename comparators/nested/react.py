"""Opens a React Server Components payload, which Next.js sends as a body and in the scripts of a page."""

import re
from typing import Any

from neo.comparators.core.collector import DifferenceCollector, TextPair
from neo.comparators.core.named_place import NamedPlace
from neo.comparators.json.walk import compare_json
from neo.comparators.nested.react_payload import ELEMENT_KEY, read_payload
from neo.place import Step

BUILD_ID = "the id of a Next.js build"

_RSC, _JSON = Step("rsc"), Step("json")
_START = re.compile(r"""[0-9a-f]{0,8}:(?:[A-Z]{0,2}["\[{]|T[0-9a-f]{1,8},)""")
_BUILD_ID_KEY = "b"
_BUILD_ID_VALUE = re.compile(r"(?=.*[\dA-Z])[\w-]{7,64}", re.ASCII)


class _PayloadPlace(NamedPlace, frozen=True):
    """A place whose path names only the two nearest elements, so that a component has one path on every page."""

    def child(self, step: Step, exact_step: Step | None = None, name: str | None = None) -> NamedPlace:
        steps, exact_steps, exact_step = self.steps, self.exact_steps, exact_step or step
        if exact_step.kind == "member" and (key := ELEMENT_KEY.fullmatch(exact_step.name)):
            start = len(steps) - steps[::-1].index(_RSC)
            parent = [one for one in steps[start:] if one.kind == "react_element"][-1:]
            element = Step("react_element", key[1])
            # The positions alone tell the elements on the way apart, and keep the location short.
            own_start = len(exact_steps) - exact_steps[::-1].index(_RSC)
            positions = [one for one in exact_steps[own_start:] if one.kind == "item"]
            exact_steps = (*exact_steps[:own_start], *positions, element)
            return _PayloadPlace((*steps[:start], *parent, element), exact_steps, name=key[1])
        if steps[-1].kind == "react_element":
            steps, exact_steps = (*steps, _JSON), (*exact_steps, _JSON)
        return _PayloadPlace((*steps, step), (*exact_steps, exact_step), name=self.name if name is None else name)


def looks_like_payload(text: str, _: NamedPlace) -> bool:
    return _START.match(text) is not None and "\n" in text


def compare_payloads(texts: TextPair, collector: DifferenceCollector) -> bool:
    base, new = read_payload(texts.base), read_payload(texts.new)
    if base is None or new is None or base["root"] is None or new["root"] is None:
        return False
    place, inside = _PayloadPlace((_RSC,), (_RSC,)), collector.inside(texts.place)
    if _has_build_id(base["root"]) and _has_build_id(new["root"]):
        one, other = base["root"].pop(_BUILD_ID_KEY), new["root"].pop(_BUILD_ID_KEY)
        at = place.child(_JSON).child(Step("member", "root")).child(Step("member", _BUILD_ID_KEY))
        inside.compare_strings(at, one, other, lambda: (one, other), BUILD_ID)
    compare_json(base, new, inside, place)
    return True


def _has_build_id(root: Any) -> bool:
    """Next.js puts the id beside the page's content, which is `f`."""
    value = root.get(_BUILD_ID_KEY) if isinstance(root, dict) and "f" in root else None
    return isinstance(value, str) and _BUILD_ID_VALUE.fullmatch(value) is not None
