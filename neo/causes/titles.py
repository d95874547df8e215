"""Writes a cause's title as an engineer would."""

from collections import Counter

from neo.causes.calls.link import calls_title
from neo.causes.consequences import find_renames
from neo.causes.describe import describe_change
from neo.causes.edit_keys import common_change, date_formats_of
from neo.causes.other_items import changed_fields, list_of
from neo.causes.place_names import (
    changed_word,
    element_name,
    has_label,
    is_in_page,
    place_name,
    readable_neighbour,
    shown_texts,
)
from neo.causes.same_markup import has_other_tag
from neo.causes.symptoms import OWN, PARAMETER, Symptom, column_of, is_code, name_of, plain_name
from neo.edit import EXACT_KINDS
from neo.place import ROW_TAGS, format_steps
from neo.text.formatting import count, inflect, listed, shorten
from neo.text.printable import name_invisible

_MAX_TITLE_CHARS = 200
_MAX_NAMES = 3
_MAX_QUOTED_EDIT_CHARS = 90
_OWNERS = ("element", "child_element", "react_element")
_VERBS = {"added": ("was added", "were added"), "removed": ("is gone", "are gone")}
_LISTS = {"tbody": "A table shows its rows"} | dict.fromkeys(("ul", "ol", "select"), "A list shows its items")
_ROUNDINGS = {
    "the nearest 1": "whole numbers",
    "the nearest 0.1": "one decimal",
    "the nearest 0.01": "two decimals",
    "the nearest 0.001": "three decimals",
}


def title_of(group: list[Symptom]) -> str:
    """A cause is named after what happened at its origin, and else after its most important symptom."""
    if any(each.finding.signed_out and not each.finding.follows for each in group):
        return "N+1 treats signed-in visitors as signed out"
    if of_calls := calls_title(group):
        return shorten(name_invisible(of_calls), _MAX_TITLE_CHARS)
    at_origin = [each for each in group if each.finding.origin in (None, each.finding.pool)] or group
    if not any(each.finding.comparator == "status" for each in at_origin):
        at_origin = [each for each in group if each.finding.part == "request"] or at_origin
    first = next(filter(has_other_tag, at_origin), at_origin[0])
    alike = [each for each in at_origin if each.key[0] == first.key[0]]
    match first.key[0]:
        case _ if has_other_tag(first) and first.edits:
            title = "Element " + first.parsed_edits[0].what.replace('"', "") + _at_label(first)
        case "substitution":
            title = _renames_title(at_origin) or _substitution_title(alike)
        case "pattern":
            title = _pattern_title(alike)
        case "added" | "removed" if first.key[2] in ("member", "attribute"):
            title = _renames_title(at_origin) or _members_title(alike)
        case "added" | "removed" if first.key[2] == PARAMETER:
            change = "was added to" if first.key[0] == "added" else "is gone from"
            title = f"Query parameter {first.key[3]} {change} URLs"
        case "type" if len({name_of(each.finding) for each in alike}) > 1:
            names = listed(name_of(each.finding) for each in alike)
            title = f"{names} changed from {first.finding.base_type} to {first.finding.new_type}"
        case key if key == OWN:
            title = _list_title(alike) or _attributes_title(alike) or _unexplained_title(alike)
        case _:
            title = _described(first, by_name=len(alike) > 1)
    if title.endswith(" changed"):
        title += _quote_values(alike)
    return shorten(name_invisible(title), _MAX_TITLE_CHARS)


def _quote_values(symptoms: list[Symptom]) -> str:
    """Return the end of a title that quotes a frequent edit. Long edits and those between masked values say little."""
    edits = [edit for each in symptoms for edit in each.parsed_edits]
    quotable = (
        edit.what
        for edit in edits
        if edit.kind in EXACT_KINDS and len(edit.what) <= _MAX_QUOTED_EDIT_CHARS
        if len(edit.values) != 2 or edit.values[0] != edit.values[1]
    )
    if symptoms[0].finding.comparator == "binary" or not (what := next(quotable, None)):
        return ""
    is_only_edit = all(edit.what == what for edit in edits)
    return f": {what}" if is_only_edit else f" (for example, {what})"


def _described(symptom: Symptom, *, by_name: bool = False) -> str:
    """Describe the finding. Its selector gives way to its label, and with `by_name` its path to its name."""
    finding, place = symptom.finding, symptom.finding.place
    title = "".join(describe_change(finding))
    edits = symptom.parsed_edits
    if is_in_page(finding) and _at_label(symptom):
        name = place_name(symptom, edits[0])
        if finding.kind == "changed" and place.attributes in ((), ("value",)):
            return f"{name} {'became empty' if finding.new_type == 'empty' else 'changed'}"
        if place.attributes:
            return title.replace(format_steps(place.steps[:-1]), name, 1)
    elif (by_name or place.kinds.count("json") > 1 or "rsc" in place.kinds) and name_of(finding):
        owners = [step.name for step in place.steps if step.kind in _OWNERS and finding.comparator != "xml"]
        return title.replace(finding.path, " of ".join([name_of(finding), *owners[-1:]]), 1)
    return title


def _substitution_title(symptoms: list[Symptom]) -> str:
    """Of several spellings, the most frequent is quoted, and then the shortest."""
    spellings: Counter[str] = Counter()
    for symptom in symptoms:
        for edit, seen in zip(symptom.parsed_edits, symptom.edits, strict=True):
            spellings[edit.what] += seen.times
    what = min(spellings, key=lambda each: (-spellings[each], len(each), each))
    first = symptoms[0]
    if len(symptoms) == 1:
        return f"{place_name(first, first.parsed_edits[0]._replace(beside=''))}: {what}"
    attributes = {each.finding.place.attributes for each in symptoms}
    return f"Attribute {', '.join(*attributes)}: {what}" if len(attributes) == 1 and all(attributes) else what


def _pattern_title(symptoms: list[Symptom]) -> str:
    """Labels come before other names, and frequent ones before rare ones. A label counts once in all formats."""
    names: Counter[str] = Counter()
    labelled = set()
    first_names: dict[str, str] = {}
    for symptom in symptoms:
        for edit, seen in zip(symptom.parsed_edits, symptom.edits, strict=True):
            name = place_name(symptom, edit)
            name = first_names.setdefault(plain_name(seen.label or name), name)
            names[name] += seen.times
            labelled |= {name} if seen.label else set()
    name = max(names, key=lambda each: (each in labelled, names[each]))
    named = [(each, edit) for each in symptoms for edit in each.parsed_edits]
    what = next((each.key[1] for each, edit in named if edit.kind != "decimals"), named[0][1].what)
    subject = name if len(names) == 1 else f"{name} and {count(len(names) - 1, 'other value')}"
    if what.startswith("the date format "):
        what = min(symptoms, key=lambda each: len(date_formats_of([each.finding])) != 1).key[1]
        title = what[0].upper() + what[1:]
        return f"{title}, in {subject}" if name in labelled and len(names) <= _MAX_NAMES else title
    if what.startswith("the time moved "):
        return subject + what.removeprefix("the time")
    if not what.startswith("the number was "):
        return f"{subject}: {what}"
    verb = what.removeprefix("the number was ")
    step = verb.removeprefix("rounded to ")
    verb = f"rounded to {_ROUNDINGS[step]}" if step in _ROUNDINGS else verb
    return f"{subject} {'is' if len(names) == 1 else 'are'} {verb}"


def _renames_title(symptoms: list[Symptom]) -> str | None:
    """Members that went with no successor are named too, so that no loss hides behind a new name."""
    renames = {went.key: (went, came) for went, came in find_renames(symptoms)}
    if not renames:
        return None
    old, new = (name_of(each.finding) for each in next(iter(renames.values())))
    title = f"{old} was renamed to {new}"
    if len(renames) > 1:
        title += f", and {len(renames) - 1:,} more likewise"
    lost = [each for each in symptoms if each.key[0] == "removed" and each.key not in renames]
    return f"{title}; {_members_title(lost)}" if lost else title


def _members_title(symptoms: list[Symptom]) -> str:
    names: dict[tuple[str, ...], str] = {}
    for symptom in symptoms:
        column = column_of(symptom.finding, symptom.parsed_edits[0]) if symptom.edits else ""
        names.setdefault(symptom.key, column or name_of(symptom.finding))
    first = symptoms[0]
    if len(symptoms) == 1 and name_of(first.finding) and first.finding.place.kinds[0] != "body":
        return _described(first)
    is_column = all(
        each.finding.place.kinds[0] == "body" or each.finding.place.steps[-1].tag in ("td", "th") for each in symptoms
    )
    subject = listed(names.values())
    if first.key[2] == "attribute" or is_column:
        subject = f"{inflect(len(names), 'Attribute' if first.key[2] == 'attribute' else 'Column')} {subject}"
    return f"{subject} {_VERBS[first.key[0]][len(names) > 1]}"


def _list_title(symptoms: list[Symptom]) -> str | None:
    symptoms = list(filter(list_of, symptoms)) or symptoms
    first, kinds = symptoms[0], {each.finding.kind for each in symptoms}
    has_other_items = kinds >= {"added", "removed"} or bool(changed_fields(symptoms))
    if steps := list_of(first):
        if has_other_items and {list_of(each) for each in symptoms} == {steps}:
            return f"{format_steps(steps)} shows other items"
        if len(first.finding.place.steps) == len(steps) + 1 and kinds <= _VERBS.keys() and not has_other_items:
            return f"{format_steps(steps)} shows {'fewer' if kinds == {'removed'} else 'more'} items"
    if kinds >= {"added", "removed"} and not changed_fields(symptoms):
        swapped = next(each for each in symptoms if each.finding.kind == "removed")
        if not is_in_page(swapped.finding) or ROW_TAGS.isdisjoint(
            step.tag for step in swapped.finding.place.steps[-1:]
        ):
            return f"Other items are shown at {swapped.finding.path}"
    if not has_other_items:
        return None
    shown = (each for each in changed_fields(symptoms) if not is_in_page(each.finding) or each.finding.place.is_element)
    columns = [edit.label for each in shown for edit in each.parsed_edits if has_label(edit)]
    return f"The list with {listed(columns)} shows other items" if columns else "A list shows other items"


def _attributes_title(symptoms: list[Symptom]) -> str | None:
    """Quote the change that several attributes share."""
    changes = {common_change(each.finding) if each.finding.place.attributes else None for each in symptoms}
    change = changes.pop()
    if len(symptoms) == 1 or changes or not change or len(change.what) > _MAX_QUOTED_EDIT_CHARS:
        return None
    names = dict.fromkeys(name_of(each.finding) for each in symptoms)
    return f"{inflect(len(names), 'Attribute')} {listed(names)}: {change.what}"


def _unexplained_title(symptoms: list[Symptom]) -> str:
    # The plainest place stands for the rest: a page's text rather than its copy in a script.
    severity = symptoms[0].finding.severity
    first = min(symptoms, key=lambda each: (each.finding.severity != severity, len(each.finding.place.steps)))
    finding, edits = first.finding, first.parsed_edits
    labelled = [(each, edit) for each in symptoms if each.is_unexplained for edit in each.parsed_edits if edit.label]
    places = {
        place_name(*each): None for each in labelled if not name_of(each[0].finding) or each[0].finding.place.is_element
    }
    if 1 < len(places) <= _MAX_NAMES:
        return f"{listed(places)} changed"
    new_values = {edit.what.rpartition(" became ")[2] for edit in edits}
    if 1 < len(edits) < len(finding.edits) and len(new_values) == 1:
        return f"{place_name(first, edits[0])} became {new_values.pop()}"
    if is_code(finding) and finding.place.kinds == ("body",):
        return f"{'A style sheet' if finding.routes[0].endswith('.css') else 'A script'} changed"
    is_cell = finding.comparator == "text" and bool(places)
    if not (is_in_page(finding) or is_cell) or is_code(finding) or not edits or name_of(finding):
        return _described(first, by_name=len(symptoms) > 1)
    if finding.kind in _VERBS and finding.place.is_element and shown_texts(finding):
        return _element_title(first, is_one_of_several=len(symptoms) > 1 or len(edits) > 1)
    if finding.kind == "reordered" and finding.place.steps[-1].tag in _LISTS:
        return f"{_LISTS[finding.place.steps[-1].tag]} in another order"
    if finding.kind != "changed" or finding.new_type == "empty":
        return _described(first)
    is_nameless = all(edit.beside and not (edit.label or readable_neighbour(edit)) for edit in edits)
    if is_nameless and len(edits) == len(finding.edits) and (word := changed_word(finding)):
        name = place_name(first, edits[0])
        return f"{name}: {word}" if len(edits) == 1 else f"{name} changed (for example, {word})"
    is_short = edits[0].kind in EXACT_KINDS and len(edits[0].what) <= _MAX_QUOTED_EDIT_CHARS
    if len(edits) == 1 and is_short:
        return f"{place_name(first, edits[0])}: {edits[0].what}"
    if len({(edit.label, edit.label or edit.beside) for edit in edits}) == 1 and (edits[0].label or edits[0].beside):
        return f"{place_name(first, edits[0])} changed"
    if finding.place.is_element and is_short:
        return f"{element_name(finding)} changed"
    return _described(first)


def _at_label(symptom: Symptom) -> str:
    edits = symptom.parsed_edits
    has_one_label = len({edit.label for edit in edits}) == 1 and has_label(edits[0])
    return f" at {place_name(symptom, edits[0])}" if has_one_label else ""


def _element_title(symptom: Symptom, *, is_one_of_several: bool) -> str:
    texts = shown_texts(symptom.finding)
    quoted = f"such as {texts[0]}" if is_one_of_several or len(texts) > 1 else texts[0]
    subject = f"{element_name(symptom.finding)} {quoted}"
    return f"{subject}{_at_label(symptom)} {_VERBS[symptom.finding.kind][0]}"
