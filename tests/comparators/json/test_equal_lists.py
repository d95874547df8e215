import json
from random import Random

import pytest

from neo.comparators import body, make_excerpts
from neo.comparators.json import equal_lists
from neo.comparators.json.equal_lists import without_equal_lists
from tests.comparators.pairs import compared, everything, found, records, token

JSON = "application/json"
ITEMS = [{"id": number, "title": "oak lamp"} for number in range(60)]
KEYS = ['"id"', '"data"', '"a1"', '"a2"', '"a3"', '"a4"', '"a5"', '"\\u00611"', '"é \\" :"']
LEAVES = ["1", "12", "1.0", "true", "null", '"x"', '"[1,2]"', "[]", "[1,2]", '[{"id":1},{"id":2}]', f'"{token()}"']
RARE_LEAVES = ["NaN", '"\\ud800"', "01", "[1,]"]


def two_values(rng, depth):
    """Return two JSON texts that are mostly equal. Keys may repeat, and a few texts are not valid."""
    if depth == 0 or rng.random() < 0.3:
        one = rng.choice(LEAVES if rng.random() < 0.98 else RARE_LEAVES)
        return one, one if rng.random() < 0.8 else rng.choice(LEAVES)
    values = [two_values(rng, depth - 1) for _ in range(rng.randrange(7))]
    if rng.random() < 0.2:
        return tuple(f"[{','.join(pair[side] for pair in values)}]" for side in (0, 1))
    keys = (rng.sample if rng.random() < 0.8 else rng.choices)(KEYS, k=len(values))
    texts = []
    for side in (0, 1):
        space = rng.choice(["", " ", "\n "])
        members = [f"{key}{space}:{space}{pair[side]}" for key, pair in zip(keys, values, strict=True)]
        text = f"{{{space}{f',{space}'.join(members[rng.random() < 0.05 :])}{space}}}"
        texts.append(f'{{"data":{text}}}' if rng.random() < 0.03 else text)
    return tuple(texts)


def test_the_differences_are_those_of_the_full_walk(monkeypatch):
    monkeypatch.setattr(equal_lists, "MIN_BYTES", 3)
    rng = Random(1)
    pairs = [two_values(rng, rng.randint(1, 3)) for _ in range(300)]
    emptied = [pair for pair in pairs if without_equal_lists(*pair)[0].count("[]") > pair[0].count("[]")]
    assert len(emptied) > 50
    short = [everything(compared(*pair, JSON)) for pair in pairs]
    monkeypatch.setattr(body, "without_equal_lists", lambda base, new: (base, new))
    assert short == [everything(compared(*pair, JSON)) for pair in pairs]


def test_a_long_equal_list_is_emptied():
    texts = (json.dumps({"took": took, "data": {"items": ITEMS}}) for took in (1, 2))
    assert without_equal_lists(*texts) == ('{"took":1,"data":{"items":[]}}', '{"took":2,"data":{"items":[]}}')


@pytest.mark.parametrize("repeated", ['"a":1,"a":1', '"a":12,"b":3,"a":1'])
def test_a_repeated_key_beside_an_equal_list_still_shows(repeated):
    base, new = (f'{{"items":{json.dumps(ITEMS)},{members}}}' for members in (repeated.partition(",")[2], repeated))
    assert found(base, new, JSON) == ['added $["a (repeated)"]']


def test_an_excerpt_shows_the_equal_list():
    pair = {"total": 1, "items": ITEMS}, {"total": 2, "items": ITEMS}
    (excerpt,) = make_excerpts(compared(*pair).differences, *records(*pair))
    assert "oak lamp" in excerpt.base
