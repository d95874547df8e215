from random import Random

from neo.masking import Masker, cross_side
from neo.rules import Rules
from neo.rules.mask import PersonPlace
from neo.secret import MaskKey
from tests.support.records import a_record, a_response, an_id

KEY = MaskKey.from_secret(b"shared")
NAMES = ["Ada", "Ottilie Berg", "Léa", "L&eacute;a", "Ottilie%20Berg", "ada", "Lamp"]
LINES = ['<input name="first_name" value="{}">', '<input name="x" value="{}">', "<p>{}</p>", '<a href="/?q={}">a</a>']


def test_skipping_the_pieces_that_both_sides_have_masks_the_same_values(monkeypatch):
    rng, masker, pairs = Random(1), Masker(Rules().mask, KEY), []
    for _ in range(100):
        lines = [(rng.choice(LINES), rng.choice(NAMES)) for _ in range(4)]
        moved = [(line if rng.random() < 0.5 else rng.choice(LINES), name) for line, name in lines]
        pages = ("".join(line.format(name) for line, name in side) for side in (lines, moved))
        pairs.append([masker.mask(a_record(response=a_response(page))) for page in pages])
    quick = list(map(masker.align, pairs))
    assert sum(aligned != pair for aligned, pair in zip(quick, pairs, strict=True)) > 20
    monkeypatch.setattr(cross_side._Side, "candidates_apart_from", lambda side, other: side.all_candidates)
    assert quick == list(map(masker.align, pairs))


def test_a_place_is_masked_on_each_side_that_shows_somebody():
    plain, with_place = Masker(Rules().mask, KEY), Masker(Rules().mask, KEY, [PersonPlace("name", "p.author")])
    for number, texts in enumerate([("7", "Ada Berg", "7"), ("Ada Berg", "Ada Berg", "Ada Berg")]):
        pages = (a_response(f'<p class="author">{text}</p>') for text in texts)
        sides = with_place.align([plain.mask(a_record(id=an_id(number), response=page)) for page in pages])
        assert ["neo_name_" in side.response.body for side in sides] == [text != "7" for text in texts]
