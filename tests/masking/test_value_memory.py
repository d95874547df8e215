from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from msgspec.structs import replace

from neo.importing.parse_record import parse_record
from neo.masking import Masker
from neo.masking.value_memory import ValueMemory
from neo.record import Request
from neo.rules.mask import MaskRules
from neo.secret import MaskKey
from tests.support.records import a_record, a_response, an_id

ONE, OTHER = "k3J9aQx81Zp0sWm2", "Lq7aB3x9Qw1Zz81k"


def a_masker():
    return Masker(MaskRules(), MaskKey.from_secret(b"a secret"))


def sets_cookie(number, value, path="/", side="BASE", sent="none=1"):
    request = Request(method="GET", url=path, headers=[("Cookie", sent), ("User-Agent", str(number))])
    return a_record(side, an_id(number), request=request, response=a_response(headers=[("Set-Cookie", f"a={value}")]))


def notes(*records):
    masker = a_masker()
    return [list(masker.mask(record).mask_notes.values()) for record in records]


def test_a_value_is_new_once_and_then_repeated():
    assert notes(sets_cookie(1, ONE), sets_cookie(2, ONE, "/other")) == [["new"], ["repeated"]]


@pytest.mark.parametrize("signed", [f"W1siX19qc29u:1vb66i:{ONE}", f"eyJtIjoxfQ.aVW5AA.{ONE}", f"2|1767225600|{ONE}"])
def test_a_value_that_is_signed_with_the_second_of_its_reply_is_no_repeat(signed):
    def later(seconds):
        at = datetime.fromtimestamp(1767225600, UTC) + timedelta(seconds=seconds)
        return notes(*(replace(sets_cookie(number, signed, f"/{number}"), started_at=at) for number in (1, 2)))[1]

    assert (later(0.5), later(60)) == (["new"], ["repeated"])


def test_another_value_is_redrawn_only_for_the_same_request_of_the_same_person():
    assert notes(sets_cookie(1, ONE), sets_cookie(2, OTHER)) == [["new"], ["redrawn"]]
    assert notes(sets_cookie(1, ONE), sets_cookie(2, OTHER, "/other")) == [["new"], ["new"]]
    assert notes(sets_cookie(1, ONE), sets_cookie(2, OTHER, sent="none=2")) == [["new"], ["new"]]


def test_neither_another_side_nor_a_record_that_comes_twice_is_a_repeat():
    assert notes(sets_cookie(1, ONE), sets_cookie(1, ONE), sets_cookie(2, ONE, side="NEW")) == [["new"]] * 3


def test_words_people_and_what_the_request_held_get_no_note():
    person = a_record(response=a_response({"email": "k3j9aqx81zp0@mail.example", "password": ONE}))
    assert notes(sets_cookie(1, "dark-theme-large"), sets_cookie(2, ONE, sent=f"a={ONE}"), person) == [[]] * 3


def test_two_records_with_one_value_share_nothing_that_links_them():
    masker = a_masker()
    first, second = (masker.mask(sets_cookie(number, ONE)) for number in (1, 2))
    assert first.mask_notes.keys().isdisjoint(second.mask_notes)
    assert all(digest in first.response.header("set-cookie") for digest in first.mask_notes)
    assert ONE.encode() not in msgspec.json.encode([first, second])


def test_notes_survive_an_export_and_an_import():
    masked = a_masker().mask(sets_cookie(1, ONE))
    again = a_masker().mask(parse_record(msgspec.json.encode(masked), None, "shop"), imported=True)
    assert again.mask_notes == masked.mask_notes != {}


def test_the_memory_forgets_the_oldest_values():
    memory = ValueMemory(limit=10)

    def note(number, value):
        record = a_record(id=an_id(number), path=f"/{number}")
        return memory.make_notes(record, record, {b"f" * 16: value.encode()})["f" * 16]

    assert [note(0, ONE), note(1, ONE)] == ["new", "repeated"]
    assert {note(number, f"{OTHER}{number}") for number in range(2, 12)} == {"new"}
    assert note(12, ONE) == "new"
