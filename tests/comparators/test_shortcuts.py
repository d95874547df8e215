"""Each quick test that skips work must leave the result as it is without it."""

from random import Random

import pytest

from neo.comparators.core import hiding
from neo.comparators.markup import html
from tests.comparators.pairs import compared, everything, token

TEXTS = ["Ada", "Berg", "oak ", " ", "", "7", token("name"), token("name", "2"), token("csrf"), f"Hi {token('email')}"]
TAGS = ["p", "div", "b", "i", "span"]


def two_pages(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        text = rng.choice(TEXTS)
        return text, rng.choices([text, rng.choice(TEXTS), f"{text} "], [8, 1, 1])[0]
    tag, children = rng.choice(TAGS), [two_pages(rng, depth - 1) for _ in range(rng.randrange(5))]
    return tuple(f"<{tag}>{''.join(child[side] for child in children)}</{tag}>" for side in (0, 1))


@pytest.mark.parametrize(
    ("module", "name", "always"),
    [
        (hiding, "_may_lack_a_token", lambda difference: True),
        (html, "_has_other_inline_text", lambda base, new: any(map(html._is_inline, base.children))),
    ],
)
def test_pages_differ_in_the_same_way_without_the_shortcut(monkeypatch, module, name, always):
    rng = Random(1)
    pairs = [pair for _ in range(400) if (pair := two_pages(rng, 2))[0] != pair[1]]
    quick = [everything(compared(*pair)) for pair in pairs]
    monkeypatch.setattr(module, name, always)
    assert quick == [everything(compared(*pair)) for pair in pairs]
    monkeypatch.setattr(module, name, lambda *_: False)
    assert quick != [everything(compared(*pair)) for pair in pairs]
