import json
import random
from html import escape

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from neo.comparators import make_excerpts
from neo.comparators.core.alignment import ALWAYS, MatchRules, align
from tests.comparators.pairs import compared, found, records, token

JSON = "application/json"
SCALARS = st.none() | st.booleans() | st.integers(-3, 3) | st.floats(allow_nan=False) | st.text("ab é", max_size=3)
KEYS = st.sampled_from(["id", "name", "a", "b", "c", "17", "a b"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=5) | st.dictionaries(KEYS, inner), max_leaves=15)


def canonical_form(value):
    if isinstance(value, dict):
        return {key: canonical_form(member) for key, member in value.items()}
    return [canonical_form(item) for item in value] if isinstance(value, list) else (isinstance(value, bool), value)


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    if isinstance(value, list):
        return [shuffled(item, rng) for item in value]
    return float(value) if type(value) is int and rng.random() < 0.5 else value


def changed_once(value, other, rng):
    if not isinstance(value, dict | list) or not value or rng.random() < 0.2:
        return other
    copy = value.copy()
    at = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (edit := rng.random()) < 0.6:
        copy[at] = changed_once(value[at], other, rng)
    elif edit < 0.8 or isinstance(copy, dict):
        del copy[at]
    else:
        copy.insert(rng.randrange(len(copy)), copy.pop(at))
    return copy


@given(VALUES, st.integers())
def test_json_equals_any_other_spelling_of_itself(value, seed):
    other = json.dumps(shuffled(value, random.Random(seed)), indent=seed % 3, ensure_ascii=seed % 2)
    assert compared(json.dumps(value), other, JSON) == ([], None, [], None)


@settings(max_examples=300)
@given(VALUES, VALUES, st.integers())
def test_json_differs_exactly_when_its_meaning_does(value, other, seed):
    changed = changed_once(value, other, random.Random(seed))
    assert bool(found(json.dumps(value), json.dumps(changed), JSON)) == (
        canonical_form(value) != canonical_form(changed)
    )


WORDS = st.lists(st.sampled_from(["oak", "pine", "<&>", "é"]), min_size=1, max_size=2).map(" ".join)
ATTRIBUTES = st.dictionaries(st.sampled_from(["class", "title", "id", "name"]), WORDS, max_size=2)
TAGS = st.sampled_from(["div", "section", "template", "aside"])
TREES = st.recursive(
    st.tuples(TAGS, ATTRIBUTES, WORDS),
    lambda inner: st.tuples(TAGS, ATTRIBUTES, st.lists(inner, max_size=4)),
    max_leaves=10,
)


def write_html(tree, rng):
    tag, attributes, content = tree

    def blank():
        return rng.choice(["", "\n  ", "<!-- c -->"])

    def write_attribute(name):
        words = sorted(attributes[name].split(), reverse=rng.random() < 0.5) if name == "class" else [attributes[name]]
        quote = rng.choice("\"'")
        return f" {name}={quote}{escape(' '.join(words))}{quote}"

    if isinstance(content, str):
        inside = escape(content).replace(" ", rng.choice([" ", " \n "])).replace("é", rng.choice(["é", "&#233;"]))
    else:
        inside = blank().join(write_html(child, rng) for child in content)
    start = rng.choice([tag, tag.upper()]) + "".join(
        map(write_attribute, rng.sample(list(attributes), len(attributes)))
    )
    return f"<{start}>{blank()}{inside}{blank()}</{tag}>"


def canonical_tree(tree):
    tag, attributes, content = tree
    attributes = {name: set(value.split()) if name == "class" else value for name, value in attributes.items()}
    return tag, attributes, content if isinstance(content, str) else [canonical_tree(child) for child in content]


def edited(tree, other, rng):
    tag, attributes, content = tree
    if isinstance(content, list) and content and rng.random() < 0.8:
        at = rng.randrange(len(content))
        middle = rng.choice([[edited(content[at], other, rng)], [], [other, content[at]]])
        children = [*content[:at], *middle, *content[at + 1 :]]
        return tag, attributes, rng.choice([children, children, content[::-1]])
    return rng.choice(
        [(other[0], attributes, content), (tag, other[1], content), (*tree[:2], other[2]), (*other[:2], [tree])]
    )


@settings(max_examples=300)
@given(TREES, st.integers())
def test_html_equals_any_other_spelling_of_itself(tree, seed):
    rng = random.Random(seed)
    assert compared(f"<body>{write_html(tree, rng)}", f"<body>{write_html(tree, rng)}") == ([], None, [], None)


@settings(max_examples=300)
@given(TREES, TREES, st.integers())
def test_html_differs_exactly_when_its_meaning_does(tree, other, seed):
    rng = random.Random(seed)
    changed = edited(tree, other, rng)
    base, new = f"<body>{write_html(tree, rng)}", f"<body>{write_html(changed, rng)}"
    comparison = compared(base, new)
    assert bool(comparison.differences) == (canonical_tree(tree) != canonical_tree(changed))
    assert all(map(any, make_excerpts(comparison.differences, *records(base, new))))


@settings(max_examples=200)
@given(TREES, TREES, st.integers())
def test_a_name_that_escaped_masking_is_never_shown_whatever_else_changed(tree, other, seed):
    rng = random.Random(seed)
    masked = f"<body><p>pine</p>{write_html(tree, rng)}".replace("pine", token("name"))
    clear = f"<body><p>pine</p>{write_html(edited(tree, other, rng), rng)}".replace("pine", "Zelda")
    sides = rng.sample([masked, clear], 2)
    differences = compared(*sides).differences
    assert "Zelda" not in repr((differences, make_excerpts(differences, *records(*sides))))


@settings(max_examples=300)
@given(st.lists(st.integers(0, 4), max_size=40), st.lists(st.integers(0, 4), max_size=40))
def test_an_alignment_accounts_for_every_item(base, new):
    aligned = align(base, new, base, new, MatchRules(lambda item: {item}, lambda _, __: ALWAYS))
    assert bool(aligned.pairs or aligned.removed or aligned.added or aligned.moved) == (base != new)
    removed = [*aligned.removed, *(i for i, _ in aligned.pairs)]
    added = [*aligned.added, *(j for _, j in aligned.pairs)]
    assert sorted(base + [new[j] for j in added]) == sorted(new + [base[i] for i in removed])


PIECES = [
    "<a ",
    "</a>",
    "<svg>",
    "<script>",
    "<table>",
    "{",
    "}",
    "[",
    "]",
    '"',
    ":",
    "1e",
    "\ud800",
    "\0",
    "\n",
    "=",
    "--",
]


@given(
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.lists(st.sampled_from(PIECES)).map("".join),
    st.sampled_from([JSON, "text/html", "text/xml", "text/plain", "multipart/form-data"]),
)
def test_any_text_gives_differences_that_can_be_stored(base, new, content_type):
    comparison = compared(base, new, content_type)
    msgspec.json.encode([comparison, make_excerpts(comparison.differences, *records(base, new, content_type))])
