import pytest

from tests.masking.support import FORM, HTML, TEXT, body

KEY = "-----BEGIN RSA PRIVATE KEY-----\nMIIBOgIBAAJBAKj34Gkx\n6Ppy1tPf9Cnzj+/==\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("email", "ada.berg+shop@mail.example.co.uk"),
        ("email", "o'neil@example.com"),
        ("email", "jürgen@müller.de"),
        ("card", "4111111111111111"),
        ("card", "5555 5555 5555 4444"),
        ("card", "4111-1111-1111-1111"),
        ("card", "3782 822463 10005"),
        ("bank", "DE89370400440532013000"),
        ("bank", "GB82 WEST 1234 5698 7654 32"),
        ("nationalid", "078-05-1120"),
        ("phone", "+1 (202) 555-0127"),
        ("phone", "+442079460958"),
        ("phone", "+49 30 1234 5678"),
        ("jwt", "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"),
        ("jwt", "eyJhbGciOiJub25lIn0.eyJzdWIiOiIxIn0."),
        ("key", KEY),
        ("key", "AKIA" + "IOSFODNN7EXAMPLE"),
        ("key", "ghp_" + "a1" * 18),
        ("key", "sk_live_" + "a1" * 12),
        ("key", "xoxb-" + "12345-" * 3 + "abc"),
        ("key", "AIza" + "a1b2c" * 7),
    ],
)
def test_a_value_is_known_by_its_shape_in_any_text(kind, value):
    assert body(f"See {value}, then (and {value})", TEXT) == f"See <{kind}>, then (and <{kind}>)"
    assert body({"a": value, value: 1}) == f'{{"a": "<{kind}>", "<{kind}>": 1}}'


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("sent Bearer a1b2c3d4e5.", "sent Bearer <auth>."),
        ("sent Basic YWRhOnNlY3JldA== once", "sent Basic <auth> once"),
        ("postgres://app:p%21w@db.example.com/x", "postgres://app:<password>@db.example.com/x"),
        ("in 2024 4111 1111 1111 1111 078-05-1120", "in 2024 <card> <nationalid>"),
        ("+1 202-555-0127 4111111111111111", "<phone> <card>"),
        ("'a@example.com'.", "'<email>'."),
        ("a%20b%40example.com%20c", "a%20<email>%20c"),
        ("a&nbsp;b&#64;example&period;com&lt;", "a&nbsp;<email>&lt;"),
        (r"a\nb\u0040example.com\n", r"a\n<email>\n"),
        ("b%2540example.com b&amp;#x40;example.com", "<email> <email>"),
        ("q=4111+1111+1111+1111", "q=<card>"),
    ],
)
def test_only_the_value_is_replaced(text, expected):
    assert body(text, TEXT) == expected


@pytest.mark.parametrize(
    "text",
    [
        "4111111111111112",
        "DE89370400440532013001",
        "000-12-3456 666-12-3456 123-00-4567 402-123-45-6789",
        "1700000000004 1700000000000004 0.4111111111111111 4006381333931",
        "order 4111111111111111, /orders/4111111111111111, 402-1234567-1234567",
        "01a2acb4-4111-1111-1111-111111111111 41111111-1111-1111-8111-111111111111",
        "2026-01-05T10:17:00+01:00 1e+10 1.2.3+20240101 +12345678.90 +37.7749295",
        "?from=04:48,+2026-12-31 ?on=Friday,+2026-01-05+10:17",
        "logo@2x.png react@18.2.0 @media @ada lodash@4.17.21.min.js",
        "The bearer certificate, a basic principle, Basic plan",
        "http://shop.test:8080/a@b $1,299.00 v10.2.33.4",
    ],
)
def test_lookalikes_stay_readable(text):
    assert body(text, HTML) == text


def test_a_card_written_as_a_json_number_leaves_valid_json():
    assert body('{"a": 4111111111111111, "b": [4111111111111111]}') == '{"a": "<card:number>", "b": ["<card:number>"]}'


def test_a_hex_id_that_has_the_checksum_of_an_iban_stays():
    assert body("id be34c41d7e09a1b3", TEXT) == "id be34c41d7e09a1b3"
    assert "<bank>" not in body("id daa221ed-fa60-4163-be34-c41d7e09a1b3", TEXT)
    assert body("id be68539007547034", TEXT) == "id <bank>"


@pytest.mark.parametrize(
    "number",
    ["(415) 555-0142", "415-555-0142", "415.555.0142", "020 7946 0958", "07911 123456", "030 12345678", "0171/2345678",
     "06 12 34 56 78", "01.42.68.53.00", "(02) 9374 4000", "090-1234-5678"],
)  # fmt: skip
def test_a_local_phone_number_is_known_by_its_groups(number):
    assert body(f"Ask for us ({number}), or at {number}.", "text/plain") == "Ask for us (<phone>), or at <phone>."


def test_any_possible_number_is_a_phone_after_a_word_that_says_so():
    assert body("Call me on 612 345 678, not 612 345 679", "text/plain") == "Call me on <phone>, not 612 345 679"


@pytest.mark.parametrize(
    "street",
    ["8 Heron Walk", "221B Baker Street", "350 W 42nd St.", "56 Old Mill Close", "Hauptstraße 5a", "Berliner Str. 12",
     "Kerkstraat 14", "Storgatan 3", "12 rue de la Paix", "Calle de Alcalá, 45", "Via Giuseppe Verdi 7", "ul. Długa 5"],
)  # fmt: skip
def test_a_street_is_known_by_its_shape(street):
    assert body(f"sent to {street} today", "text/plain") == "sent to <address> today"
    assert body(f"Saved 'Odile Ferncastle, {street}'", "text/plain") == "Saved '<name>, <address>'"


@pytest.mark.parametrize(
    "text",
    ["05.01.2026 10:17", "01-02-2026 1017", "order 415-555-0142", "0301-2345678", "ISBN 0-306-40615-2", "100-200-3000",
     "M1 1 0 011 2345 6789.5", "2 Seagate Hard Drive", "3 Day Walk", "Call on 2026-01-05", "via Email 2"],
)  # fmt: skip
def test_dates_articles_and_products_are_neither_phones_nor_streets(text):
    assert body(text, "text/plain") == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("山田 太郎 <x@example.jp>", "<name> <<email>>"),
        ("收件人：王小明 <x@example.cn>, 김민수<y@example.kr>", "收件人：<name> <<email>>, <name><<email>>"),
        ("to 山田@example.jp, 用户01@例子.公司", "to <email>, <email>"),
        ("请联系ada@example.com。", "请联系<email>。"),
    ],
)
def test_mailboxes_in_chinese_japanese_and_korean_are_masked(text, expected):
    assert body(text, "text/plain") == expected


def test_a_street_in_a_form_has_a_plus_for_each_space():
    form = "a=1&note=Or+come+to+14+Pellew+Road.&b=Mozartstrasse+3%2C+Bonn"

    assert body(form, FORM) == "a=1&note=Or+come+to+<address>.&b=<address>%2C+Bonn"


@pytest.mark.parametrize("address", ["ada%40post.example", "ada%2Bseeds%40post.example"])
def test_an_address_in_a_form_leaves_the_words_before_it(address):
    form = f"a=1&note=Send+the+seeds+to+{address}+today&email=ada+b%40post.example"

    assert body(form, FORM) == "a=1&note=Send+the+seeds+to+<email>+today&email=<email>"
