"""A page that is read piece by piece has the candidates and the places of the whole text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from neo.masking.learning import pieces, shapes
from neo.masking.learning.locate import locator_of
from neo.masking.learning.pieces import Pieces

PARTS = ["<b>", "</b>", "<", '"', ">", " ", ", ", "\n", "Ada Berg", "ada berg", "Åsa", "Mühlweg 17", "17 rue de Lille"]
PARTS += ["020 7946 0123", "(415) 555-0110", "1", "x", "山田太郎", "Hà Nội 5"]


@given(st.lists(st.sampled_from(PARTS), max_size=30))
def test_pieces_have_the_candidates_that_the_patterns_find_in_the_whole_text(parts):
    text = "".join(parts[:15] + ["<br>"] * 20 + parts[15:]).encode()
    expected = [found for search in shapes._SEARCHES for found in search._replace(sign=None).run(text)]

    assert sorted(Pieces(text).candidates(shapes.KINDS)) == sorted(expected)


@pytest.mark.parametrize(
    ("page", "place"),
    [
        ('<div class="a"><!-- <p class="b"> -->Ada</div>', "div.a"),
        ('<div class="a"><img alt="1 < 2 <p class=b>">Ada</div>', "div.a"),
        ('<div class="a"><img src="<" alt="Ada"></div>', "div.a > img@alt"),
        ('<div class="a">1 < 2 Ada</div>', "div.a"),
        ('<script>f({"a": "<p>", "who": "Ada"})</script>', "script $.who"),
        ("<table><tr><td>1<td><b>Ada</b></table>", "td:nth-child(2) > b"),
        ("<style>a::after {content: '<b>Ada'}</style>", None),
    ],
)
def test_a_bracket_that_begins_no_tag_moves_no_place(page, place):
    assert locator_of(Pieces(page.encode()), "html")(page.index("Ada")) == place


def test_the_cache_starts_again_when_it_is_full(monkeypatch):
    monkeypatch.setattr(pieces, "_MAX_CACHED_BYTES", 10_000)
    for page in range(20):
        text = "".join(f"<p id={page}-{row}>Ada Berg" for row in range(30)).encode()

        assert len(Pieces(text).candidates(["name"])) == 30
        assert len(pieces._CACHE._pieces) < 100
