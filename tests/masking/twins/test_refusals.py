"""Replies that look like a searched one, but that a full search masks in another way."""

import pytest
from msgspec.structs import replace

from neo.masking import Learner
from neo.masking.twins import memory
from tests.masking.support import HTML, JSON, masker
from tests.masking.twins.test_search import FAR, ID, OTHER_ID, OTTILIE, again, knowing_ottilie, pair
from tests.support.records import a_record, a_response


def page(*parts):
    return f"<div>{FAR}{FAR.join(parts)}{FAR}</div>"


def table(title, team="-", cell="-"):
    row = f"<tr><td>{team}</td><td>{FAR}</td><td>{cell}</td></tr>"
    return page(f"<table><tr><th>Team</th><th>Text</th><th>{title}</th></tr>{row}</table>")


def posting(record, fields):
    body = a_response(fields)
    return replace(record, request=replace(record.request, headers=body.headers, body=body.body))


def with_headers(record, *headers):
    return replace(record, response=replace(record.response, headers=[*record.response.headers, *headers]))


def last_body(*records, rules=""):
    """Check that every record is masked as it is without twins."""
    learner, peer = knowing_ottilie(rules), knowing_ottilie(rules)
    masked = list(map(learner.mask, records))
    assert masked == [peer.finish(peer.study(record)) for record in records]
    return masked[-1].response.body


@pytest.mark.parametrize(
    ("template", "old", "new", "harmless", "secret"),
    [
        (table("{}", cell="{}"), "Note", "Surname", "", "Okafor"),
        (page("<a href='?{}={}'>"), "nick", "password", "", "hunter"),
        (page("<p>{} {}</p>"), "invoice", "", "7", "4111111111111111"),
    ],
    ids=["a title", "a key", "a deletion"],
)
def test_an_edit_that_was_harmless_once_may_name_a_secret_later(template, old, new, harmless, secret):
    first, second = (pair(template.format(old, value), template.format(new, value)) for value in (harmless, secret))

    assert secret not in last_body(*first, *second)


def test_an_edit_is_not_harmless_in_another_column():
    first, second = (pair(*(table("Surname", **{at: text}) for text in ("", "Okafor"))) for at in ("team", "cell"))

    assert "Okafor" not in last_body(*first, *second)


def test_an_edit_does_not_pass_from_one_visitor_to_the_next():
    form = page('<label for="{}">Surname</label>', '<input id="b" value="{}">')
    unlabelled = pair(form.format("a", ""), form.format("a", "Okafor"))

    assert "Okafor" not in last_body(*unlabelled, again(form.format("b", "")), again(form.format("b", "Okafor")))


def test_an_edit_is_masked_in_a_learned_place():
    def by(name, mark):
        return page(f'<p class="{mark}"><b></b>{name}</p>')

    teaching = again(by("Ottilie Brandvold", "by"))
    pairs = [pair(by("", mark), by("Ingeborg Falk", mark)) for mark in ("shop", "by")]

    assert "Falk" not in last_body(teaching, *pairs[0], *pairs[1])


def test_an_escaped_edit_is_masked_once_its_person_is_known():
    texts = page('<a href="/s?q=x">'), page('<a href="/s?q=%C3%85sa%20Falk">')
    teaching = a_record(path="/api/me", response=a_response({"full_name": "Åsa Falk"}))

    assert "Falk" not in last_body(*pair(*texts), teaching, *pair(*texts))


def test_a_person_that_only_this_request_names_is_masked_in_another_spelling():
    text = page("<p>See {} now</p>")
    second = posting(again(text.format("2079460777")), {"phone": "+44 20 7946 0777"})

    assert "0777" not in last_body(again(text.format("2079460999")), second)


def test_a_name_is_masked_once_a_longer_word_of_it_is_known():
    def teaching(name):
        return a_record(path="/api/me", response=a_response({"full_name": name}))

    text = page("<p>Kim Lindqvist</p>")

    assert "Lindqvist" not in last_body(teaching("Kim Berg"), again(text), teaching("Sara Lindqvist"), again(text))


def test_an_echo_within_a_learned_name_gets_its_own_token():
    text = page("<b>Ottilie Brandvold</b>")

    last_body(again(text), again(text), posting(again(text), {"first_name": OTTILIE["first_name"]}))


@pytest.mark.parametrize(
    ("rules", "template", "content_type"),
    [
        ("selectors = ['.step-2 i']", page('<div class="step-#">', "<i>hunter</i>"), HTML),
        ("paths = ['$.v2.note']", f'{{"v#": {{"pad": "{FAR}", "note": "hunter"}}}}', JSON),
        (r"patterns = ['(?s)Level 2.*<i>(\w+)']", page("Level #", "<i>hunter</i>"), HTML),
    ],
    ids=["selector", "path", "pattern"],
)
def test_a_number_can_make_a_rule_match_far_away(rules, template, content_type):
    sides = pair(template.replace("#", "1"), template.replace("#", "2"), content_type)

    assert "hunter" not in last_body(*sides, rules=rules)


def test_a_changed_echo_has_the_kind_of_its_own_source():
    base, new = pair(page(f"<i>{ID}</i>"), page(f"<i>{OTHER_ID}</i>"), cookies=(ID, None))

    assert "neo_session" not in last_body(base, with_headers(new, ("X-Api-Key", OTHER_ID)))


def test_an_echo_in_the_head_has_the_same_kind_on_both_sides():
    text = page(f'<input name="csrf_token" value="{ID}">')
    headers = ("X-Api-Key", ID), ("Link", f"</next/{ID}>")

    last_body(*(with_headers(side, *headers) for side in pair(text, text)))


def test_a_plus_in_a_changed_id_is_read_as_a_full_search_reads_it():
    last_body(*pair(*(page(f'<a href="/x?token={ID}{sign}{ID}">') for sign in "a+")))


def test_the_values_of_a_request_count_towards_the_memory(monkeypatch):
    monkeypatch.setattr(memory, "_BYTES_FOR_OTHER_SIDES", 50_000)
    monkeypatch.setattr(memory, "_BYTES_FOR_LATER_REQUESTS", 50_000)
    learner = Learner(masker())
    base, new = (posting(side, {"password": "x" * 60_000}) for side in pair("<p>ok</p>", "<p>ok</p>"))

    learner.mask(base)

    assert [list(learner._twins.replies_like(side, 0)) for side in (base, new)] == [[], []]
