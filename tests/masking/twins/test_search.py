"""The second side of a pair is masked as a full search would mask it, and mostly without one."""

from itertools import count

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from neo.masking import Learner
from neo.masking.searcher import Searcher
from neo.masking.twins import memory
from tests.masking.support import FORM, HTML, JSON, masker, shorten_tokens
from tests.support.records import a_record, a_response, an_id

NUMBERS = count(1)
FAR = "<p>Some text about lamps and desks.</p>" * 12
ID, OTHER_ID = "9f8a7b6c5d4e3f2a1b0c", "0c1d2e3f4a5b6c7d8e9f"
OTTILIE = {"first_name": "Ottilie", "last_name": "Brandvold", "phone": "020 7946 0123"}


@pytest.fixture
def searched(monkeypatch):
    """Lists the bodies that got a full search."""
    texts, search = [], Searcher.search_text

    def spy(self, message, text, **options):
        texts.append(text.decode())
        return search(self, message, text, **options)

    monkeypatch.setattr(Searcher, "search_text", spy)
    return texts


def pair(old, new, content_type=HTML, cookies=(None, None)):
    base = a_record(id=an_id(number := next(NUMBERS)), path=f"/notes/{number}")
    sides = []
    for side, text, cookie in zip(("BASE", "NEW"), (old, new), cookies, strict=True):
        response = a_response(text, content_type=content_type)
        headers = response.headers + ([("Set-Cookie", f"sid={cookie}")] if cookie else [])
        sides.append(replace(base, side=side, response=replace(response, headers=headers)))
    return sides


def knowing_ottilie(rules=""):
    learner = Learner(masker(rules))
    learner.mask(a_record(path="/api/me", response=a_response(OTTILIE)))
    return learner


def second_side(base, new, rules=""):
    """Return it as it is masked after the first, and check that it is masked the same by itself."""
    learner = knowing_ottilie(rules)
    learner.mask(base)
    masked = learner.mask(new)
    assert masked == knowing_ottilie(rules).mask(new)
    return shorten_tokens(masked.response.body)


@pytest.mark.parametrize(
    ("template", "old", "new", "shown"),
    [
        ("<p>{}</p>", "same", "same", "same"),
        ("<p>Took {} ms</p>", "9", "112", "112"),
        ('<time datetime="{}">', "2026-03-01T10:00:59Z", "2026-03-01T10:01:00Z", "2026-03-01T10:01:00Z"),
        ('<script src="/app.{}.js"></script>', ID, OTHER_ID, OTHER_ID),
        ('<input name="csrf_token" value="{}">', ID, OTHER_ID, "<csrf>"),
        ('<script>f({{"csrfToken":"{}+\\\\"}})</script>', ID, OTHER_ID, None),
    ],
)
def test_other_numbers_and_ids_need_no_second_search(searched, template, old, new, shown):
    page = f"<div><b>Ottilie Brandvold</b>{FAR}{template}{FAR}ada@example.com</div>"
    base, twin = pair(page.format(old), page.format(new))
    learner = knowing_ottilie()
    learner.mask(base)
    searched.clear()

    learner.mask(twin)

    assert searched == []
    body = second_side(base, twin)
    assert new not in body if shown is None else template.format(shown) in body
    assert "Ottilie" not in body
    assert "ada@" not in body


@pytest.mark.parametrize(
    ("template", "old", "new"),
    [
        ("<p>{}</p>", "4111111111111112", "4111111111111111"),
        ("<p>{}</p>", "000-45-6789", "123-45-6789"),
        ("<p>{}</p>", "nobody", "ada@example.com"),
        ("<p>{}</p>", "Ottoman Brandnew", "Ottilie Brandvold"),
        ("<p>{}</p>", "2079460999", "2079460123"),
        ("<p>{}</p>", "AKIB1234567890ABCDEF", "AKIA1234567890ABCDEF"),
        ("<script>var pin = {};</script>", "12", "123"),
        ('<script>f({{"session": "{}"}})</script>', "morning", ID),
        (f"<table><tr><th>Note</th><th>PIN</th></tr><tr><td>{FAR}</td><td>{{}}</td></tr></table>", "123", "4821"),
        (f"<table><tr><th>Note</th><th>Surname</th></tr><tr><td>{FAR}</td><td>{{}}</td></tr></table>", "", "Okafor"),
        ('<input name="password" value="{}">', "hunter", "hunter two"),
    ],
)
def test_a_secret_that_only_the_second_side_has_is_masked(template, old, new):
    page = f"<div>{FAR}{template}{FAR}</div>"

    assert new not in second_side(*pair(page.format(old), page.format(new)))


@pytest.mark.parametrize(
    ("shown", "cookies", "is_masked"),
    [
        ((ID, OTHER_ID), (ID, OTHER_ID), True),
        ((ID, OTHER_ID), (None, OTHER_ID), True),
        ((OTHER_ID, OTHER_ID), (ID, OTHER_ID), True),
        ((ID, OTHER_ID), (ID, ID), False),
    ],
)
def test_echoes_follow_the_second_sides_own_cookie(shown, cookies, is_masked):
    body = second_side(*pair(*(f"<div>{FAR}<i>{value}</i></div>" for value in shown), cookies=cookies))

    assert (OTHER_ID not in body) == is_masked


@pytest.mark.parametrize("rules", [r"patterns = ['9\d{5}']", "keys = ['seat']"])
def test_the_users_rules_apply_to_a_change(rules):
    old = "123456" if "patterns" in rules else "null"

    assert "923456" not in second_side(*pair(f'{{"seat": {old}}}', '{"seat": 923456}', JSON), rules)


def test_a_form_is_split_into_its_fields_again():
    assert second_side(*pair("a=1&pin=", "a=2&pin=", FORM)) == "a=2&pin="


def test_an_edit_needs_one_full_search_and_a_masked_one_always(searched):
    learner = Learner(masker())

    def needs_search(old, new):
        base, twin = pair(*(f"<div>{FAR}<h1>{text}</h1>{FAR}</div>" for text in (old, new)))
        learner.mask(base)
        searched.clear()
        learner.mask(twin)
        return bool(searched)

    assert [needs_search("Issues", "Tickets") for _ in range(2)] == [True, False]
    assert [needs_search(f"1 May {year}", f"{year}-05-01") for year in (2025, 2026)] == [True, False]
    assert [needs_search("nobody", "ada@example.com") for _ in range(2)] == [True, True]


def test_only_the_latest_replies_are_kept(searched, monkeypatch):
    monkeypatch.setattr(memory, "_BYTES_FOR_OTHER_SIDES", 12_000)
    learner, pairs = Learner(masker()), [pair(f"<p>{number}</p>", f"<p>{number}</p>") for number in range(4)]
    for base, _ in pairs:
        learner.mask(base)
    searched.clear()

    for _, twin in reversed(pairs):
        learner.mask(twin)

    assert searched == ["<p>1</p>", "<p>0</p>"]


SECRETS = ["4111111111111111", "ada@example.com", "Ottilie Brandvold", "+46 70 123 45 67", "14 Pellew Road"]
VALUES = st.sampled_from([*SECRETS, "4111111111111112", "7", "12", "4821", "9154", ID, OTHER_ID, "Open", "Closed", ""])
FIELDS = st.sampled_from(
    [
        "<p>{}</p>",
        '<a href="/x?token={}">x</a>',
        '<input name="pin" value="{}">',
        "<dl><dt>Phone</dt><dd>{}</dd></dl>",
        '<script>f({{"session": "{}"}})</script>',
        FAR + "{}",
    ]
)


@given(st.lists(st.tuples(FIELDS, VALUES, st.none() | VALUES), min_size=1, max_size=4))
def test_a_twin_shows_no_value_that_both_a_full_search_and_the_first_side_hide(fields):
    old = "".join(field.format(value) for field, value, _ in fields)
    new = "".join(field.format(value if other is None else other) for field, value, other in fields)
    learner = knowing_ottilie()
    for _ in range(2):  # The second time, the edits are known.
        base, twin = pair(f"<div>{old}</div>", f"<div>{new}</div>")
        first, second = (learner.mask(side).response.body for side in (base, twin))
        alone = knowing_ottilie().mask(twin).response.body

        for value in [*SECRETS, ID, OTHER_ID, "4821", "9154"]:
            shown = [shorten_tokens(body).count(value) for body in (second, alone, first)]
            assert shown[0] <= max(shown[1:])


def again(text, path="/notes/1", cookie=None):
    return replace(pair(text, text, cookies=(cookie, None))[0], request=a_record(path=path).request)


def test_a_page_that_comes_again_gets_tokens_of_its_own_and_few_searches(searched):
    learner = knowing_ottilie()
    page = f'<div><b>Ottilie Brandvold</b>{FAR}<input name="csrf_token" value="{{}}"></div>'
    records = [again(page.format(f"{ID}{number:02}")) for number in range(40)]
    searched.clear()

    masked = list(map(learner.mask, records))

    assert len(searched) == 3  # The first showed a place, and the last two are 31 requests apart.
    assert masked == [knowing_ottilie().mask(record) for record in records]


def test_a_page_that_comes_again_is_masked_by_what_was_learned_since():
    learner = knowing_ottilie()
    page = '<p class="by">Kwabena Asante</p><p class="to">Ingeborg Falk</p>'

    def shown():
        return shorten_tokens(learner.mask(again(page)).response.body)

    assert [shown(), shown()] == [page, page]
    learner.mask(a_record(path="/api/me", response=a_response({"full_name": "Kwabena Asante"})))
    assert [shown(), shown()] == 2 * [page.replace("Kwabena Asante", "<name>")]
    learner.mask(again('<p class="to">Ottilie Brandvold</p>', "/notes/2"))
    assert shown() == '<p class="by"><name></p><p class="to"><name></p>'


@pytest.mark.parametrize("written", [f"<i>{ID}</i>", f'<a href="/a?b=%20{ID[:5]}%{ord(ID[5]):x}{ID[6:]}">'])
def test_a_page_that_comes_again_has_the_echoes_of_its_own_exchange(written):
    learner = knowing_ottilie()
    page = f"<div>{written}</div>"

    bodies = [learner.mask(again(page, cookie=cookie)).response.body for cookie in (OTHER_ID, ID, OTHER_ID)]

    assert [body == page for body in bodies] == [True, False, True]
