"""DeepDiff is the oracle of the JSON walk: both must find the same changes in random documents."""

import json
from random import Random

from deepdiff import DeepDiff

from tests.comparators.pairs import compared

KEYS = ["a", "b", "c", "d", "__e", "a b", "é"]
# There are no whole floats, because 1.0 is the same JSON number as 1, and DeepDiff disagrees.
SCALARS = [None, True, False, 0, 1, 2**70, 2**70 + 1, 0.5, 2.5, "", "1", "x", "y"]
KINDS = {
    "values_changed": "changed",
    "type_changes": "changed",
    "dictionary_item_added": "added",
    "dictionary_item_removed": "removed",
}


def random_value(rng, depth=0):
    kind = rng.random() if depth else 1
    if depth > 3 or kind < 0.4:
        return rng.choice(SCALARS)
    if kind < 0.6:
        return [random_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    return {key: random_value(rng, depth + 1) for key in rng.sample(KEYS, rng.randrange(5))}


def edited(value, rng, *, in_place):
    """With `in_place`, a list keeps its length and has at most one edited item, so no item can have moved."""
    if isinstance(value, dict) and rng.random() < 0.9:
        members = {key: edited(member, rng, in_place=in_place) for key, member in value.items() if rng.random() < 0.95}
        if rng.random() < 0.1:
            members[rng.choice(KEYS)] = rng.choice(SCALARS)
        return dict(rng.sample(list(members.items()), len(members)))
    if isinstance(value, list) and value:
        at = rng.randrange(len(value))
        items = [*value[:at], edited(value[at], rng, in_place=in_place), *value[at + 1 :]]
        return items if in_place else rng.choice([items, items[::-1], items[1:], [*items, items[0]]])
    return rng.choice(SCALARS) if rng.random() < 0.3 else value


def random_pairs(*, in_place):
    rng = Random(1)
    for _ in range(400):
        base = random_value(rng)
        yield base, edited(base, rng, in_place=in_place)


def deepdiff(base, new):
    return DeepDiff(
        base, new, view="tree", threshold_to_diff_deeper=0, ignore_private_variables=False, zip_ordered_iterables=True
    )


def walk(base, new):
    return compared(json.dumps(base), json.dumps(new), "application/json").differences


def changed_places(differences):
    for difference in differences:
        steps = (difference.place.exact_steps or difference.place.steps)[1:]
        keys = [int(step.name) if step.kind == "item" else step.name for step in steps]
        yield difference.kind.removeprefix("type_"), *keys


def test_the_walk_and_deepdiff_agree_on_whether_two_documents_are_equal():
    verdicts = []
    for base, new in random_pairs(in_place=False):
        verdicts.append(bool(walk(base, new)))
        assert verdicts[-1] == bool(deepdiff(base, new)), (base, new)
    assert 50 < sum(verdicts) < 350


def test_the_walk_and_deepdiff_find_the_same_changed_places():
    kinds = set()
    for base, new in random_pairs(in_place=True):
        changes = deepdiff(base, new)
        expected = {(KINDS[kind], *change.path(output_format="list")) for kind in changes for change in changes[kind]}
        assert set(changed_places(walk(base, new))) == expected, (base, new)
        kinds.update(changes)
    assert kinds == set(KINDS)
