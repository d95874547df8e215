"""Writes a cause's title as an engineer would. A place is named by its label, where it has one."""

from collections import Counter

from neo.causes.consequences import list_of
from neo.causes.describe import describe_change
from neo.causes.symptoms import OWN, Symptom, is_code, name_of
from neo.edit import ANY_LABEL, Edit
from neo.place import format_steps
from neo.text.formatting import count, shorten

_MAX_TITLE_CHARS = 200
_MAX_NAMES = 3
_MAX_QUOTED_EDIT_CHARS = 90
_OWNERS = ("element", "child_element", "react_element")
_NOUNS_BY_TAG = {"td": "Column", "input": "Field", "select": "Field", "textarea": "Field"}
_ROUNDINGS = {
    "the nearest 1": "whole numbers",
    "the nearest 0.1": "one decimal",
    "the nearest 0.01": "two decimals",
    "the nearest 0.001": "three decimals",
}


def title_of(group: list[Symptom]) -> str:
    """A cause is named after what happened at its origin, and else after its most important symptom."""
    at_origin = [each for each in group if each.finding.origin in (None, each.finding.pool)] or group
    if not any(each.finding.comparator == "status" for each in at_origin):
        at_origin = [each for each in group if each.finding.part == "request"] or at_origin
    first = at_origin[0]
    alike = [each for each in at_origin if each.key[0] == first.key[0]]
    match first.key[0]:
        case "substitution":
            what = first.parsed_edits[0].what
            title = (
                what if len(alike) > 1 else f"{_place_name(first, first.parsed_edits[0]._replace(beside=''))}: {what}"
            )
        case "pattern":
            title = _pattern_title(alike)
        case "added" | "removed" if len(alike) > 1 and first.key[2] in ("member", "attribute"):
            title = _members_title(alike)
        case key if key == OWN:
            title = _unexplained_title(alike)
        case _:
            title = _described(first, by_name=len(alike) > 1)
    return shorten(title, _MAX_TITLE_CHARS)


def _described(symptom: Symptom, *, by_name: bool = False) -> str:
    """Describe the finding. Its selector gives way to its label, and with `by_name` its path to its name."""
    finding, place = symptom.finding, symptom.finding.place
    title = "".join(describe_change(finding))
    edits = symptom.parsed_edits
    has_one_label = len({edit.label for edit in edits}) == 1 and edits[0].label not in ("", ANY_LABEL)
    if finding.comparator == "html" and finding.kind == "changed" and has_one_label and "json" not in place.kinds:
        if place.attributes in ((), ("value",)):
            return f"{_place_name(symptom, edits[0])} {'became empty' if finding.new_type == 'empty' else 'changed'}"
    elif (by_name or place.kinds.count("json") > 1 or "rsc" in place.kinds) and name_of(finding):
        owners = [step.name for step in place.steps if step.kind in _OWNERS and finding.comparator != "xml"]
        return title.replace(finding.path, " of ".join([name_of(finding), *owners[-1:]]), 1)
    return title


def _place_name(symptom: Symptom, edit: Edit) -> str:
    finding = symptom.finding
    if finding.comparator != "html" or "json" in finding.place.kinds:
        return name_of(finding) or edit.beside or finding.path
    if edit.label not in ("", ANY_LABEL):
        nouns = [_NOUNS_BY_TAG[element.tag] for element in finding.place.elements if element.tag in _NOUNS_BY_TAG]
        return " ".join([*nouns[-1:], edit.label])
    return f'The number beside "{edit.beside}"' if edit.beside else finding.path


def _pattern_title(symptoms: list[Symptom]) -> str:
    """Labels come before other names, and frequent ones before rare ones."""
    names: Counter[tuple[bool, str]] = Counter()
    for symptom in symptoms:
        for edit, seen in zip(symptom.parsed_edits, symptom.edits, strict=True):
            names[bool(seen.label), _place_name(symptom, edit)] += seen.times
    (_, name), _ = max(names.items(), key=lambda item: (item[0][0], item[1]))
    edits = [edit for symptom in symptoms for edit in symptom.parsed_edits]
    what = next((edit.what for edit in edits if edit.kind != "decimals"), edits[0].what)
    subject = name if len(names) == 1 else f"{name} and {count(len(names) - 1, 'other value')}"
    if not what.startswith("the number was "):
        return f"{subject}: {what}"
    verb = what.removeprefix("the number was ")
    step = verb.removeprefix("rounded to ")
    verb = f"rounded to {_ROUNDINGS[step]}" if step in _ROUNDINGS else verb
    return f"{subject} {'is' if len(names) == 1 else 'are'} {verb}"


def _members_title(symptoms: list[Symptom]) -> str:
    names = list({symptom.key: name_of(symptom.finding) for symptom in reversed(symptoms)}.values())[::-1]
    shown = names if len(names) <= _MAX_NAMES + 1 else [*names[:_MAX_NAMES], f"{len(names) - _MAX_NAMES:,} more"]
    subject = f"{', '.join(shown[:-1])} and {shown[-1]}" if len(shown) > 1 else shown[0]
    noun = f"Attribute{'s' * (len(names) > 1)} " if symptoms[0].key[2] == "attribute" else ""
    verbs = ("was added", "were added") if symptoms[0].key[0] == "added" else ("is gone", "are gone")
    return f"{noun}{subject} {verbs[len(names) > 1]}"


def _unexplained_title(symptoms: list[Symptom]) -> str:
    first = symptoms[0]
    names = {name_of(each.finding) or each.finding.path for each in symptoms}
    kinds = {each.finding.kind for each in symptoms}
    if list_of(first) and {list_of(each) for each in symptoms} == {list_of(first)} and len(names | kinds) > 2:
        return f"{format_steps(list_of(first))} shows other items"
    if kinds >= {"added", "removed"}:
        return f"Other items are shown at {first.finding.path}"
    # The plainest place stands for the rest: a page's text rather than its copy in a script.
    first = min(
        symptoms, key=lambda each: (each.finding.severity != first.finding.severity, len(each.finding.place.steps))
    )
    edits = first.parsed_edits
    labelled = [(each, edit) for each in symptoms if each.is_unexplained for edit in each.parsed_edits if edit.label]
    places = list(dict.fromkeys(_place_name(*each) for each in labelled if each[0].finding.place.is_element))
    if 1 < len(places) <= _MAX_NAMES:
        return f"{', '.join(places[:-1])} and {places[-1]} changed"
    new_values = {edit.what.rpartition(" became ")[2] for edit in edits}
    if len(first.edits) < len(first.finding.edits) and len(edits) > 1 == len(new_values):
        return f"{_place_name(first, edits[0])} became {new_values.pop()}"
    if first.finding.comparator != "html" or is_code(first.finding) or not edits or name_of(first.finding):
        return _described(first, by_name=len(symptoms) > 1)
    if len(edits) == 1 and len(edits[0].what) <= _MAX_QUOTED_EDIT_CHARS and first.finding.kind == "changed":
        return f"{_place_name(first, edits[0])}: {edits[0].what}"
    if first.is_unexplained and len({edit.beside for edit in edits}) == 1 and edits[0].beside:
        return f"{_place_name(first, edits[0])} changed"
    return _described(first)
