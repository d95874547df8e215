"""Splits findings into symptoms. A symptom is the part of one finding that has one cause."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from neo.causes.edit_keys import SharedEdits, bare_text, factor_of, pattern_of, query_change_of
from neo.causes.harm import visible_text
from neo.delta import Finding, SeenEdit
from neo.difference import CALL_COMPARATORS
from neo.edit import ANY_LABEL, Edit, read_edit
from neo.place import innermost_name

Key = tuple[str, ...]
"""Says what changed. Its first word decides what follows:

    "pattern"            the edit, such as "the number was multiplied by 100"
    "substitution"       the words, such as "assignee became owner"
    "added", "removed"   the part (request or response), the kind of place, and its name
    "type"               the name and the new type
    "status", "fault"    N's and that of N+1
    OWN                  the fingerprint, and perhaps a label
"""
Link = Sequence["Symptom"]
"""Symptoms that have one cause."""

OWN = "~own"
"""Begins the key of a symptom that its edit ties to no other. It sorts after all other keys."""

PARAMETER = "parameter"
"""Stands in the key of a query parameter that came or went in an address, such as a link's."""

_SAME_UNDER_ONE_NAME = ("type", "boxed", "emptied", "filled")
_NAMED_STEPS = ("member", "header", "cookie", "field", "variable", "attribute", "cookie_attribute")
_CODE_TAGS = ("script", "style")
_CODE_ROUTE = re.compile(r"\.(?:css|m?js)$")
_LAST_WORD = re.compile(r"(?:[A-Z]?[a-z]+|[A-Z]+)$")
_TERM = re.compile(r"<(?:th|dt)\b[^<>]*>(.*?)</(?:th|dt)>", re.S)
_WITHOUT_WORDS = ("status", "binary", "fault")
_MAX_LABELS = 3


@dataclass(eq=False)
class Symptom:
    finding: Finding
    edits: list[SeenEdit]
    key: Key
    """Symptoms with the same key have the same cause."""
    rank: int
    """The lowest is the most important."""

    @cached_property
    def parsed_edits(self) -> list[Edit]:
        return [read_edit(edit.text) for edit in self.edits]

    @property
    def is_unexplained(self) -> bool:
        """Whether values changed, and no pattern says how."""
        return self.key[0] == OWN and self.finding.kind == "changed" and not is_code(self.finding)


def split_into_symptoms(findings: Sequence[Finding]) -> list[Symptom]:
    shared = SharedEdits([each for each in findings if not is_code(each) and each.comparator not in _WITHOUT_WORDS])
    swapped = _paths_that_came_and_went(findings)
    parts = [(finding, part) for finding in findings for part in _split(finding, shared, swapped).items()]
    return [Symptom(finding, edits, key, rank) for rank, (finding, (key, edits)) in enumerate(parts)]


def group_by(key: Callable[[Symptom], Hashable], symptoms: Iterable[Symptom]) -> Iterable[list[Symptom]]:
    groups = defaultdict(list)
    for symptom in symptoms:
        groups[key(symptom)].append(symptom)
    return groups.values()


def merge_linked(groups: Sequence[list[Symptom]], links: Iterable[Link]) -> list[list[Symptom]]:
    """Merge the groups that a link connects. The most important symptom of each group comes first."""
    group_of = {symptom: merged for merged in map(list, groups) for symptom in merged}
    for link in links:
        for symptom in link[1:]:
            smaller, larger = sorted((group_of[link[0]], group_of[symptom]), key=len)
            if smaller is not larger:
                larger += smaller
                group_of.update(dict.fromkeys(smaller, larger))
    distinct = {id(group): group for group in group_of.values()}
    return [sorted(group, key=lambda symptom: symptom.rank) for group in distinct.values()]


def name_of(finding: Finding) -> str:
    """Return the name of the member, header, attribute or XML element. A GraphQL alias gives its field's name."""
    steps = finding.place.steps
    if not steps:
        return ""
    if finding.comparator == "xml" and finding.place.is_element:
        return steps[-1].tag.rpartition(":")[2]
    name = steps[-1].name if steps[-1].kind in _NAMED_STEPS else innermost_name(steps)
    if not is_graphql(finding):
        return name
    queries = (example.request.body or "" for example in finding.examples if example.request)
    aliased = re.compile(rf"(?:[\s{{,]|\\n){re.escape(name)}\s*:\s*([A-Za-z_]\w*)(?![^(){{}}]*\))")
    return next((found[1] for query in queries if (found := aliased.search(query))), name)


def plain_name(name: str) -> str:
    """`due_date`, `dueDate` and `Due date` are one name."""
    return re.sub(r"[_ -]", "", name.lower())


def is_graphql(finding: Finding) -> bool:
    return finding.path.startswith("$.data.") and any("#" in route for route in finding.routes)


def is_code(finding: Finding) -> bool:
    """Whether the finding is in a script or a style sheet, and not in data that a script holds."""
    if finding.place.kinds == ("body",):
        return finding.comparator == "text" and bool(finding.routes) and all(map(_CODE_ROUTE.search, finding.routes))
    place = finding.place
    return (
        bool(place.elements) and place.elements[-1].tag in _CODE_TAGS and (place.is_element or bool(place.attributes))
    )


def column_of(finding: Finding, edit: Edit) -> str:
    """Return the name of the table column or of the `<dt>` that came or went, if the edit is one."""
    if finding.comparator != "html" or finding.kind not in ("added", "removed") or not finding.place.is_element:
        return ""
    if "element" not in (finding.base_type, finding.new_type):
        return ""
    if finding.place.steps[-1].tag == "td":
        return edit.label.replace(ANY_LABEL, "")
    term = _TERM.match(str(edit.values[0])) if edit.values else None
    return visible_text(term[1]).rstrip(":…") if term else ""


def _paths_that_came_and_went(findings: Sequence[Finding]) -> set[tuple[str, str, str]]:
    """Where the same route both gains and loses an element, those are items of a list, and no key was lost."""
    added, removed = (
        {(each.pool, each.path, route) for each in findings if each.kind == kind for route in each.routes}
        for kind in ("added", "removed")
    )
    return added & removed


def _split(finding: Finding, shared: SharedEdits, swapped: set[tuple[str, str, str]]) -> dict[Key, list[SeenEdit]]:
    own: dict[Key, list[SeenEdit]] = {(OWN, finding.fingerprint): finding.edits}
    is_swapped = any((finding.pool, finding.path, route) in swapped for route in finding.routes)
    if finding.kind == "type_changed" and not finding.edits:
        return {_key_of_type(finding, None): []}
    if finding.place.is_element and finding.kind in ("added", "removed") and is_swapped:
        return own
    if columns := _split_by_column(finding):
        return columns
    if key := _key_of_whole(finding):
        return {key: finding.edits}
    return _split_by_edit(finding, shared) or own


def _split_by_column(finding: Finding) -> dict[Key, list[SeenEdit]]:
    parts: defaultdict[Key, list[SeenEdit]] = defaultdict(list)
    for edit in finding.edits:
        if not (column := column_of(finding, read_edit(edit.text))):
            return {}
        parts[_key_of_name(finding, "member", column)].append(edit)
    return parts


def _split_by_edit(finding: Finding, shared: SharedEdits) -> dict[Key, list[SeenEdit]]:
    parts: defaultdict[Key, list[SeenEdit]] = defaultdict(list)
    unexplained = []
    factors = [read_edit(edit.text) for edit in finding.edits if edit.kind == "multiplied"]
    for edit in finding.edits:
        if key := _key_of_edit(finding, parsed := read_edit(edit.text), shared):
            parts[key].append(edit)
        elif factor := factor_of(parsed, factors):
            parts["pattern", factor].append(edit)
        else:
            unexplained.append(edit)
    if arithmetic := shared.arithmetic_of([read_edit(edit.text) for edit in unexplained]):
        parts["pattern", arithmetic] += unexplained
        return parts
    # The columns of a table share a path, but many labels are data.
    labels, changes = {edit.label for edit in unexplained}, {read_edit(edit.text).what for edit in unexplained}
    is_split = len(labels) <= _MAX_LABELS and len(changes) > 1
    new_words = {key[1].rpartition(" became ")[2]: key for key in parts if key[0] == "substitution"}
    for edit in unexplained:
        same_words = new_words.get(bare_text(read_edit(edit.text)).lower().rpartition(" became ")[2].removeprefix("v"))
        parts[same_words or (OWN, finding.fingerprint, edit.label if is_split else "")].append(edit)
    if len(parts) > 1 and _is_mostly_unexplained(finding, unexplained):
        return {}
    return parts


def _is_mostly_unexplained(finding: Finding, unexplained: list[SeenEdit]) -> bool:
    """Among many different values at one label, a few fit a pattern by chance."""
    has_one_label = len({edit.label for edit in finding.edits}) == 1
    times = sum(edit.times for edit in unexplained)
    return has_one_label and 4 * times >= 3 * sum(edit.times for edit in finding.edits) and len(unexplained) >= 5


def _key_of_whole(finding: Finding) -> Key | None:
    """Return the key of a finding that has one cause, whatever its edits are."""
    if finding.comparator in ("status", "fault"):
        return finding.comparator, finding.base_type, finding.new_type
    if finding.comparator in CALL_COMPARATORS and (finding.kind != "changed" or finding.base_type != "string"):
        return OWN, finding.fingerprint
    if finding.kind in ("added", "removed") and finding.place.kinds[1:][-2:] == ("query", "field"):
        return finding.kind, finding.part, PARAMETER, name_of(finding)
    last = finding.place.kinds[-1:]
    is_named = set(last) & set(_NAMED_STEPS) or (finding.comparator == "xml" and finding.place.is_element)
    if finding.kind in ("added", "removed") and is_named and finding.place.attributes not in (("class",), ("style",)):
        is_data = last == ("member",) or finding.comparator == "xml" or finding.place.kinds == ("body", "field")
        return _key_of_name(finding, "member" if is_data else last[0], name_of(finding))
    if finding.kind not in ("changed", "type_changed") or finding.comparator == "latency" or is_code(finding):
        return OWN, finding.fingerprint
    return None


def _key_of_name(finding: Finding, kind: str, name: str) -> Key:
    return finding.kind, finding.part, kind, plain_name(name)


def _key_of_edit(finding: Finding, edit: Edit, shared: SharedEdits) -> Key | None:
    if pattern := pattern_of(edit):
        return "pattern", pattern
    if edit.kind in _SAME_UNDER_ONE_NAME or finding.kind == "type_changed":
        return _key_of_type(finding, edit)
    if query := query_change_of(edit):
        return query[0], finding.part, PARAMETER, query[1]
    if not (substitution := shared.substitution_of(edit)):
        return None
    # A word that is lost from a text must not pass for the loss of a class with that name.
    is_styling = edit.kind == "came_or_went" and finding.place.attributes in (("class",), ("style",))
    return ("substitution", substitution, "styling") if is_styling else ("substitution", substitution)


def _key_of_type(finding: Finding, edit: Edit | None) -> Key:
    """A value that only changed its type goes by its name's last word, so that `id` and `userId` are one cause."""
    name = name_of(finding)
    if edit and edit.kind == "type" and (last_word := _LAST_WORD.search(name)):
        name = last_word[0].lower()
    return "type", name or f"{finding.path} {edit.label if edit else ''}", finding.new_type
