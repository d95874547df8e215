import pytest

from neo.comparators.core.named_place import MAX_LABEL_CHARS, MAX_PATH_CHARS
from neo.record import Request
from tests.comparators.pairs import compared, token, with_headers

NAME = token("name")


def get(target):
    return Request(method="GET", url=f"http://shop.test{target}")


@pytest.mark.parametrize(
    ("make", "kinds", "label"),
    [
        (lambda n: {"items": [{"price": n}]}, "json member item member", "price"),
        (lambda n: {"users": {"17": n}}, "json member any_key", "users"),
        (lambda n: with_headers(f"X-Mode: {n}"), "header", "x-mode"),
        (lambda n: with_headers(f"Set-Cookie: cart=1; Path=/{n}"), "header cookie cookie_attribute", "cart"),
        (lambda n: get(f'/?filter={{"page":{n}}}'), "query field json member", "page"),
        (lambda n: f'<script>state = {{"n": {n}}}</script>', "element element variable json member", "n"),
        (lambda n: f'<a class="buy" href="/{n}">', "element attribute", ""),
        (lambda n: f"<?xml version='1.0'?><item><price>{n}</price></item>", "element child_element", "price"),
        (lambda n: with_headers(body=f"a\n{n}"), "body", ""),
    ],
)
def test_a_difference_has_the_steps_of_its_path_and_a_label(make, kinds, label):
    [difference] = compared(make(1), make(2)).differences
    place = difference.place
    assert (" ".join(place.kinds), place.label) == (kinds, label)
    assert (place.path, place.location) == (difference.path, difference.location)


@pytest.mark.parametrize(
    ("masked", "clear"),
    [
        ({"by": {NAME: 1}}, {"by": {"Zelda": 1}}),
        ({"to": NAME}, {"to": "Zelda Quux", "Zelda Quux": 1, "b": 1, "c": 1}),
        (f"<dl><dt>{NAME}<dd>1</dl>", "<dl><dt>Zelda Quux<dd>2</dl>"),
        (
            f"<table><tr><th>a<th>{NAME}<b>{NAME}</b><tr><td><td>1</table>",
            "<table><tr><th>a<th>Zelda<b>Quux</b><tr><td><td>2</table>",
        ),
        (f"<label for=q>{NAME}</label><input id=q value=1>", "<label for=q>Zelda</label><input id=q value=2>"),
        (f"<p>{NAME}</p>", '<p>Zelda</p><div id="Zelda">2</div>'),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_no_step_or_label_shows_a_value_that_the_other_side_masked_or_a_token(masked, clear, order):
    differences = compared(*(masked, clear)[::order], None if isinstance(masked, dict) else "text/html").differences
    places = repr([one.place for one in differences])
    assert "{name}" in places
    assert not any(text in places for text in ("Zelda", "Quux", "neo_"))


@pytest.mark.parametrize("keys", [["word " * 2000], ["outer", "x" * 500, "inner"], ["level"] * 200])
def test_steps_and_labels_are_truncated_as_paths_are(keys):
    base, new = 1, 2
    for key in reversed(keys):
        base, new = {key: base}, {key: new}
    [difference] = compared(base, new).differences
    assert len(difference.place.path) <= MAX_PATH_CHARS + 1
    assert len(difference.place.label) <= MAX_LABEL_CHARS + 1
    assert difference.place.path == difference.path
