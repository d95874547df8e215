import json
import random
from html import escape

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from neo.comparators import contexts
from neo.comparators.core.alignment import ALWAYS, Traits, align
from tests.comparators.pairs import compared, found, records, token

JSON = "application/json"
SCALARS = st.none() | st.booleans() | st.integers(-3, 3) | st.floats(allow_nan=False) | st.text("ab é", max_size=3)
KEYS = st.sampled_from(["id", "name", "a", "b", "c", "17", "a b"])
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=5) | st.dictionaries(KEYS, inner), max_leaves=15)


def meaning(value):
    if isinstance(value, dict):
        return {key: meaning(member) for key, member in value.items()}
    return [meaning(item) for item in value] if isinstance(value, list) else (isinstance(value, bool), value)


def shuffled(value, pick):
    if isinstance(value, dict):
        return {key: shuffled(value[key], pick) for key in pick.sample(list(value), len(value))}
    if isinstance(value, list):
        return [shuffled(item, pick) for item in value]
    return float(value) if type(value) is int and pick.random() < 0.5 else value


def changed_once(value, other, pick):
    if not isinstance(value, dict | list) or not value or pick.random() < 0.2:
        return other
    copy = value.copy()
    at = pick.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if (edit := pick.random()) < 0.6:
        copy[at] = changed_once(value[at], other, pick)
    elif edit < 0.8 or isinstance(copy, dict):
        del copy[at]
    else:
        copy.insert(pick.randrange(len(copy)), copy.pop(at))
    return copy


@given(VALUES, st.integers())
def test_json_equals_any_other_spelling_of_itself(value, seed):
    other = json.dumps(shuffled(value, random.Random(seed)), indent=seed % 3, ensure_ascii=seed % 2)
    assert compared(json.dumps(value), other, JSON) == ([], None, [])


@settings(max_examples=300)
@given(VALUES, VALUES, st.integers())
def test_json_differs_exactly_when_its_meaning_does(value, other, seed):
    changed = changed_once(value, other, random.Random(seed))
    assert bool(found(json.dumps(value), json.dumps(changed), JSON)) == (meaning(value) != meaning(changed))


WORDS = st.lists(st.sampled_from(["oak", "pine", "<&>", "é"]), min_size=1, max_size=2).map(" ".join)
ATTRIBUTES = st.dictionaries(st.sampled_from(["class", "title", "id", "name"]), WORDS, max_size=2)
TAGS = st.sampled_from(["div", "section", "template", "aside"])
TREES = st.recursive(
    st.tuples(TAGS, ATTRIBUTES, WORDS),
    lambda inner: st.tuples(TAGS, ATTRIBUTES, st.lists(inner, max_size=4)),
    max_leaves=10,
)


def written(tree, pick):
    tag, attributes, content = tree

    def blank():
        return pick.choice(["", "\n  ", "<!-- c -->"])

    def spelled(name):
        words = sorted(attributes[name].split(), reverse=pick.random() < 0.5) if name == "class" else [attributes[name]]
        quote = pick.choice("\"'")
        return f" {name}={quote}{escape(' '.join(words))}{quote}"

    if isinstance(content, str):
        inside = escape(content).replace(" ", pick.choice([" ", " \n "])).replace("é", pick.choice(["é", "&#233;"]))
    else:
        inside = blank().join(written(child, pick) for child in content)
    start = pick.choice([tag, tag.upper()]) + "".join(map(spelled, pick.sample(list(attributes), len(attributes))))
    return f"<{start}>{blank()}{inside}{blank()}</{tag}>"


def tree_meaning(tree):
    tag, attributes, content = tree
    attributes = {name: set(value.split()) if name == "class" else value for name, value in attributes.items()}
    return tag, attributes, content if isinstance(content, str) else [tree_meaning(child) for child in content]


def edited(tree, other, pick):
    tag, attributes, content = tree
    if isinstance(content, list) and content and pick.random() < 0.8:
        at = pick.randrange(len(content))
        middle = pick.choice([[edited(content[at], other, pick)], [], [other, content[at]]])
        children = [*content[:at], *middle, *content[at + 1 :]]
        return tag, attributes, pick.choice([children, children, content[::-1]])
    return pick.choice(
        [(other[0], attributes, content), (tag, other[1], content), (*tree[:2], other[2]), (*other[:2], [tree])]
    )


@settings(max_examples=300)
@given(TREES, st.integers())
def test_html_equals_any_other_spelling_of_itself(tree, seed):
    pick = random.Random(seed)
    assert compared(f"<body>{written(tree, pick)}", f"<body>{written(tree, pick)}") == ([], None, [])


@settings(max_examples=300)
@given(TREES, TREES, st.integers())
def test_html_differs_exactly_when_its_meaning_does(tree, other, seed):
    pick = random.Random(seed)
    changed = edited(tree, other, pick)
    base, new = f"<body>{written(tree, pick)}", f"<body>{written(changed, pick)}"
    comparison = compared(base, new)
    assert bool(comparison.differences) == (tree_meaning(tree) != tree_meaning(changed))
    assert all(map(any, contexts(comparison.differences, *records(base, new))))


@settings(max_examples=200)
@given(TREES, TREES, st.integers())
def test_a_name_that_escaped_masking_is_never_shown_whatever_else_changed(tree, other, seed):
    pick = random.Random(seed)
    masked = f"<body><p>pine</p>{written(tree, pick)}".replace("pine", token("name"))
    clear = f"<body><p>pine</p>{written(edited(tree, other, pick), pick)}".replace("pine", "Zelda")
    sides = pick.sample([masked, clear], 2)
    differences = compared(*sides).differences
    assert "Zelda" not in repr((differences, contexts(differences, *records(*sides))))


@settings(max_examples=300)
@given(st.lists(st.integers(0, 4), max_size=40), st.lists(st.integers(0, 4), max_size=40))
def test_an_alignment_accounts_for_every_item(base, new):
    aligned = align(base, new, base, new, Traits(lambda item: {item}, lambda _, __: ALWAYS))
    assert bool(aligned.pairs or aligned.removed or aligned.added or aligned.moved) == (base != new)
    gone = [*aligned.removed, *(i for i, _ in aligned.pairs)]
    come = [*aligned.added, *(j for _, j in aligned.pairs)]
    assert sorted(base + [new[j] for j in come]) == sorted(new + [base[i] for i in gone])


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
    msgspec.json.encode([comparison, contexts(comparison.differences, *records(base, new, content_type))])
