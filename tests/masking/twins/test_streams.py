"""Seeded traffic of many visitors, masked with twins and without."""

import random

import pytest
from msgspec.structs import replace

from neo.masking.twins.search import TwinFinder
from tests.masking.twins.test_search import FAR, ID, OTHER_ID, knowing_ottilie, pair
from tests.support.records import a_record

FIELDS = [
    "<p>{}</p>",
    '<p class="by">{}</p>',
    '<a href="/x?token={}">x</a>',
    '<input name="csrf_token" value="{}">',
    "<dl><dt>Phone</dt><dd>{}</dd></dl>",
    "<dl><dt>{}</dt><dd>Okafor</dd></dl>",
    '<script>f({{"session": "{}"}})</script>',
    f'<script>f({{{{"email": "a@example.com", "bio": "{FAR}", "name": "{{}}"}}}})</script>',
    f"<table><tr><th>Note</th><th>Surname</th></tr><tr><td>{FAR}</td><td>{{}}</td></tr></table>",
    f"<table><tr><th>Note</th><th>{{}}</th></tr><tr><td>{FAR}</td><td>Lindqvist</td></tr></table>",
    f'<label for="z">Last name</label>{FAR}<input id="z" value="{{}}">',
]
VALUES = [
    ("7", "12", "4821", "9154"),
    (ID, OTHER_ID, f"{ID[:9]}+{ID[10:]}"),
    ("", "Open", "Surname", "Okafor"),
    ("", "Ingeborg Falk", "Ottilie Brandvold"),
    ("4111111111111112", "4111111111111111"),
    ("2079460999", "2079460123"),
]


def traffic(chance):
    values = chance.choice(VALUES)
    slots = [(chance.choice(FIELDS), chance.choice([values, chance.choice(VALUES)])) for _ in range(3)]
    shown = [chance.choice(choices) for _, choices in slots]

    def next_page():
        index = chance.randrange(len(slots))
        shown[index] = chance.choice(slots[index][1])
        return f"<div>{FAR.join(field.format(value) for (field, _), value in zip(slots, shown, strict=True))}</div>"

    for _ in range(12):
        request = a_record(path=f"/notes/{chance.randrange(2)}").request
        sides = pair(next_page(), next_page(), cookies=chance.choices([None, None, ID, OTHER_ID], k=2))
        yield from (replace(side, request=request) for side in sides)


@pytest.mark.parametrize("rules", ["", "selectors = ['dd']\npatterns = ['48\\d\\d']\nexempt = ['p.by']"])
def test_twins_change_no_record(monkeypatch, rules):
    found, find = [], TwinFinder.find
    monkeypatch.setattr(TwinFinder, "find", lambda *arguments: found.append(find(*arguments)) or found[-1])

    for seed in range(20):
        learner, peer = knowing_ottilie(rules), knowing_ottilie(rules)
        for record in traffic(random.Random(seed)):
            assert learner.mask(record) == peer.finish(peer.study(record)), seed

    assert len(list(filter(None, found))) > len(found) / 8
