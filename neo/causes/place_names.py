"""Names a place as a person would: by its label, or by what kind of element it is. A selector is the last resort."""

import re
from collections.abc import Sequence

from neo.causes.harm import visible_text
from neo.causes.symptoms import Symptom, name_of
from neo.delta import Cause, Finding
from neo.edit import ANY_LABEL, EXACT_KINDS, Edit, quote, read_edit
from neo.mask_token import tokens_to_placeholders
from neo.place import format_steps
from neo.text.formatting import shorten

_LABELLED_NOUNS = {"td": "Column", "input": "Field", "select": "Field", "textarea": "Field"}
_NOUNS = {
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6"), "Heading"),
    **{tag: tag.title() for tag in ("button", "footer", "form", "header", "label", "option", "table", "title")},
    "a": "Link", "li": "List item", "nav": "Navigation", "p": "Paragraph", "th": "Column header", "tr": "Row",
}  # fmt: skip
# `span.price` says what it holds. `div.d-none`, `p.mt-2` and `a.btn` only say how it looks.
_TELLING_SELECTOR = re.compile(r"[\w-]+(?:[#.](?!btn\b|button\b)[A-Za-z]{3,}(?:[-_]+[A-Za-z]{3,})*|\[.*)")
_WORD = re.compile(r"[^\W\d_]")
_MAX_QUOTED_CHARS = 50


def place_name(symptom: Symptom, edit: Edit) -> str:
    finding = symptom.finding
    if labelled := labelled_name(finding, edit):
        return labelled
    beside = readable_neighbour(edit)
    if not is_in_page(finding):
        return name_of(finding) or beside or finding.path
    if beside and finding.place.is_element:
        return f'The number beside "{beside}"'
    if attributes := finding.place.attributes:
        return f"Attribute {', '.join(attributes)} of {format_steps(finding.place.steps[:-1])}"
    return element_name(finding) if finding.place.is_element else finding.path


def readable_neighbour(edit: Edit) -> str:
    """A word or a unit names a number. The outline of other numbers, as in `#, #. (`, does not."""
    return edit.beside if "#" not in edit.beside or _WORD.search(edit.beside) else ""


def changed_word(finding: Finding) -> str:
    """Quote the change of an example in which only one word differs, with the signs around it."""
    for example in finding.examples:
        base, new = (tokens_to_placeholders(str(text)).split() for text in (example.base, example.new))
        if len(base) == len(new):
            changed = [words for words in zip(base, new, strict=True) if words[0] != words[1]]
            if len(changed) == 1 and max(map(len, changed[0])) <= _MAX_QUOTED_CHARS:
                return " became ".join(map(quote, changed[0]))
    return ""


def places_of(cause: Cause, findings: Sequence[Finding]) -> list[str]:
    """Name where a cause shows: by labels, and then by the shortest paths. A finding's other causes add no place."""
    labelled: dict[str, None] = {}
    paths: dict[str, None] = {}
    for finding in findings:
        texts = cause.edits.get(finding.fingerprint) or [edit.text for edit in finding.edits]
        names = [labelled_name(finding, read_edit(text)) for text in texts]
        labelled |= dict.fromkeys(filter(None, names))
        if not any(names):
            paths[finding.path] = None
    return [*labelled, *sorted(paths, key=len)]


def labelled_name(finding: Finding, edit: Edit) -> str:
    """Return the label that a person reads in a page or a CSV file, or an empty text."""
    if not has_label(edit):
        return ""
    if finding.comparator == "text" and finding.place.kinds == ("body",):
        return f"Column {edit.label}"
    if not is_in_page(finding):
        return ""
    tags = [element.tag for element in finding.place.elements if element.tag in _LABELLED_NOUNS]
    return f"{_LABELLED_NOUNS[tags[-1]]} {edit.label}" if tags else edit.label


def element_name(finding: Finding) -> str:
    last = finding.place.steps[-1]
    return last.name if _TELLING_SELECTOR.fullmatch(last.name) else _NOUNS.get(last.tag, "Text")


def shown_texts(finding: Finding) -> list[str]:
    """Quote what a visitor read in the elements that came or went, once for each different text."""
    markups = [each.base if finding.kind == "removed" else each.new for each in finding.examples]
    if not markups:  # A fixed finding keeps only its edits.
        markups = [value for edit in finding.edits if edit.kind in EXACT_KINDS for value in read_edit(edit.text).values]
    texts = dict.fromkeys(visible_text(tokens_to_placeholders(str(markup))) for markup in markups)
    return [quote(shorten(text, _MAX_QUOTED_CHARS)) for text in texts if text]


def has_label(edit: Edit) -> bool:
    return edit.label not in ("", ANY_LABEL)


def is_in_page(finding: Finding) -> bool:
    return finding.comparator == "html" and "json" not in finding.place.kinds
