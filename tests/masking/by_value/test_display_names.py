import json

import pytest

from tests.masking.support import HTML, TEXT, body, header


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Ada Lovelace <x@example.com>", "<name> <<email>>"),
        ('To: "Lovelace, Ada" <x@example.com>, Åsa B. Öst <y@example.com>', 'To: "<name>" <<email>>, <name> <<email>>'),
        ("Made by Ludwig van O'Neil-Berg <x@example.com> in May", "Made by <name> <<email>> in May"),
        ("Copyright 2026 Ada Lovelace <x@example.com>.", "Copyright 2026 <name> <<email>>."),
        ("Tell Ada Lovelace <ada@example.com> now", "Tell <name> <<email>> now"),
        ("Contact Ada Lovelace <alovelace@example.com>", "Contact <name> <<email>>"),
        ("Ada <ada@example.com>", "<name> <<email>>"),
    ],
)
def test_the_name_before_an_address_is_masked(text, expected):
    assert body(text, TEXT) == expected
    assert json.loads(body({"a": text})) == {"a": expected}


def test_the_name_before_an_address_is_masked_in_pages_and_headers():
    assert body("<p>Ada Berg &lt;x@example.com&gt;</p>", HTML) == "<p><name> &lt;<email>&gt;</p>"
    assert header("From", "Ada Berg <x@example.com>") == "<name> <<email>>"


@pytest.mark.parametrize(
    "words",
    [
        "Write to",
        "Contact Us",
        "Please Contact Support",
        "Questions?",
        "Ships Monday.",
        "see Release Notes",
        'say "hi"',
    ],
)
def test_ordinary_words_before_an_address_stay(words):
    assert body(f"{words} <support@example.com>", TEXT) == f"{words} <<email>>"
