"""Gives an edit the key that it shares with the same edit at other places, however each format writes it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from neo.delta import Finding
from neo.edit import EXACT_KINDS, Edit, make_edit, quote, read_edit
from neo.edit.dates import date_part, explain_date_format, without_month_names
from neo.edit.explain import without_common_ends
from neo.edit.numbers import explain_arithmetic, is_multiplied, is_multiplied_before_rounding
from neo.mask_token import tokens_to_placeholders

_SAME_ANYWHERE = ("multiplied", "rounded", "number_format", "letter_case", "shifted")
_WORDS_FOR_WORDS = re.compile(r"(?=.*[^\W\d_]{2}.* became )(?!.*\{[a-z]+\}).* became .*[^\W\d_]{2}.*")
_WORDS_CAME_OR_WENT = re.compile(r"(?!.*\{[a-z]+\}).*[^\W\d_]{3}.* was (?:added|removed)")
_FLAG = re.compile(r"(?i)(true|false|yes|no|on|off) became (true|false|yes|no|on|off)")
_VERSIONS = re.compile(r"v?(\d+\.\d+\.?\w[\w.-]*) became v?(\d+\.\d+[.a-z][\w.-]*)")
_WHOLE_QUERY = re.compile(r'"\?(?P<name>[A-Za-z_][\w.-]*)=[^\s&#"]*" was (?P<kind>added|removed)')
_MAX_ENDING_CHARS = 2
_MAX_PATTERNS = 20
_MAX_CHANGE_CHARS = 2_000
_TOKEN = re.compile(r"[^\W_]+|.", re.S)
_MIN_TIMES_AMONG_OTHERS = 5
_MIN_CHANGES_ACROSS_PLACES = 3


def bare_text(edit: Edit) -> str:
    """Return an exact edit without what differs from format to format: quotes, and the `v` of a version."""
    text = edit.what.replace('"', "")
    versions = _VERSIONS.fullmatch(text)
    return f"{versions[1]} became {versions[2]}" if versions else text


def is_distinctive(text: str) -> bool:
    """Whether two places are unlikely to show this exact edit by chance. `1 became 0` is not."""
    return bool(_VERSIONS.fullmatch(text) or _WORDS_FOR_WORDS.fullmatch(text)) and not _FLAG.fullmatch(text)


def pattern_of(edit: Edit) -> str | None:
    """Return the pattern that an edit names. A date format is the same with and without a time."""
    if edit.kind == "decimals":
        return make_edit("rounded", "to the nearest", edit.number).what
    if edit.kind == "date_format" and len(set(dates := [date_part(str(each)) for each in edit.values])) == 2:
        return make_edit("date_format", *map(quote, dates)).what
    if edit.kind == "same_numbers":
        return without_month_names(edit.what)
    return edit.what if edit.kind in (*_SAME_ANYWHERE, "date_format") else None


def factor_of(edit: Edit, factors: Iterable[Edit]) -> str | None:
    """Return the factor that the same label shows, if this exact edit misses it only in the last digit."""
    numbers = _numbers_of(edit)
    own = (factor for factor in factors if numbers and factor.label == edit.label)
    return next((each.what for each in own if is_multiplied_before_rounding(numbers[0], numbers[1], each.number)), None)


def query_change_of(edit: Edit) -> tuple[str, str] | None:
    """Return `added` or `removed` with the name, if an address got its first parameter or lost its last."""
    found = _WHOLE_QUERY.fullmatch(edit.what) if edit.kind == "came_or_went" else None
    return (found["kind"], found["name"]) if found else None


def date_formats_of(findings: Iterable[Finding]) -> set[str]:
    """Return each change of date format that fits all examples. `05/05/2026` and `May` each fit two."""
    examples = (example for finding in findings for example in finding.examples)
    readings = (explain_date_format(str(each.base), str(each.new)) for each in examples)
    fitting = [{pattern_of(edit) or "" for edit in edits} for edits in readings if edits]
    return set.intersection(*fitting) if fitting else set()


def common_change(finding: Finding) -> Edit | None:
    """Return the one stretch of text that changed alike in all examples, such as a link's host."""
    texts = [(each.base, each.new) for each in finding.examples]
    if not all(isinstance(text, str) and len(text) <= _MAX_CHANGE_CHARS for pair in texts for text in pair):
        return None
    changes = {_differing_middles(*map(tokens_to_placeholders, pair)) for pair in texts}
    if len(changes) != 1:
        return None
    base, new = changes.pop()
    if base and new:
        return make_edit("replaced", quote(base), quote(new))
    return make_edit("came_or_went", quote(base or new), "removed" if base else "added") if base or new else None


def _differing_middles(base: str, new: str) -> tuple[str, str]:
    """Return both texts without the words and signs that they begin and end with alike."""
    one, other = without_common_ends(_TOKEN.findall(base), _TOKEN.findall(new))
    return "".join(one), "".join(other)


class SharedEdits:
    """The substitutions and the arithmetic that a run's findings establish, and that other findings may then join."""

    def __init__(self, findings: Sequence[Finding]) -> None:
        self._substitutions = set(filter(None, map(_main_substitution, findings)))
        edits = [[read_edit(edit.text) for edit in finding.edits] for finding in findings]
        named = (edit for own in edits for edit in own if edit.kind in ("multiplied", "rounded"))
        patterns = Counter(Edit(edit.kind, edit.what) for edit in named) + _arithmetic_across_places(edits)
        self._arithmetic = sorted(patterns, key=lambda each: (-patterns[each], each))[:_MAX_PATTERNS]

    def substitution_of(self, edit: Edit) -> str | None:
        """Letter case does not matter, nor does a plural's ending, nor the rest of a name such as `owner_id`."""
        if edit.kind not in EXACT_KINDS:
            return None
        text = bare_text(edit).lower()
        base, _, new = text.partition(" became ")
        base, new = _differing_middles(base, new)
        cuts = [cut for cut in range(_MAX_ENDING_CHARS, 0, -1) if base[-cut:] == new[-cut:]]
        stems = [f"{base[:-cut]} became {new[:-cut]}" for cut in cuts]
        return next((each for each in (*stems, f"{base} became {new}", text) if each in self._substitutions), None)

    def arithmetic_of(self, edits: Sequence[Edit]) -> str | None:
        """Return the rounding or factor that fits all of these exact edits, which are too few to show it alone."""
        changes = list(map(_numbers_of, edits))
        if not changes or not all(changes):
            return None
        for pattern in self._arithmetic:
            if all(_fits(pattern, *change) for change in changes):
                return pattern.what
        return None


def _main_substitution(finding: Finding) -> str | None:
    """Return the words that came, went or replaced others, if that is most of what no pattern explains at the place."""
    exact: Counter[str] = Counter()
    for edit in finding.edits:
        if edit.kind in EXACT_KINDS:
            exact[bare_text(read_edit(edit.text)).lower()] += edit.times
    if not exact or finding.kind != "changed":
        return None
    ((text, times),) = exact.most_common(1)
    is_most = times / exact.total() >= (0.5 if times >= _MIN_TIMES_AMONG_OTHERS else 0.9)
    return text if is_most and (is_distinctive(text) or _WORDS_CAME_OR_WENT.fullmatch(text)) else None


def _arithmetic_across_places(edits_of_findings: Iterable[list[Edit]]) -> Counter[Edit]:
    """Several places with one change each show a pattern as well as one place with several."""
    evidence: defaultdict[Edit, set[tuple[str, ...]]] = defaultdict(set)
    for edits in edits_of_findings:
        if len({edit.what for edit in edits}) == 1 and (change := _numbers_of(edits[0])):
            for pattern in explain_arithmetic(*change):
                evidence[pattern].add(change)
    return Counter({each: len(seen) for each, seen in evidence.items() if len(seen) >= _MIN_CHANGES_ACROSS_PLACES})


def _numbers_of(edit: Edit) -> tuple[str, ...]:
    """Return the two sides of an exact edit, unless the first is a single digit, which fits any pattern by chance."""
    values = tuple(map(str, edit.values)) if edit.kind == "replaced" else ()
    return values if len(values) == 2 and sum(map(str.isdigit, values[0])) > 1 else ()


def _fits(pattern: Edit, base: str, new: str) -> bool:
    if pattern.kind == "multiplied":
        return is_multiplied(base, new, pattern.number)
    return pattern in explain_arithmetic(base, new)
