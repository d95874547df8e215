import gzip
import hmac
import json
import pickle

import pytest
from msgspec.structs import replace

from neo.http.body import MAX_BODY_BYTES
from neo.masking import document, head
from neo.record import Response
from neo.secret import MaskKey
from tests.masking.ordinary import EMAIL_OR_PHONE, recorded, wrongly_masked
from tests.masking.support import HTML, JSON, TEXT, body, mask, masker, shorten_tokens, with_request
from tests.support.programs import case
from tests.support.records import a_record, a_response, an_id

PNG = b"\x89PNG\r\n\x1a\n\x00\x00"
LOYALTY = 'keys = ["loyalty_id"]'


def with_response(content, **fields):
    return a_record(response=a_response(content), **fields)


def values(record):
    return json.loads(record.response.body)


def test_a_value_has_one_token_within_an_id_however_its_format_writes_it():
    texts = ['{"email":"a@b.co"}', r'{"x":"a\u0040b.co"}', r'{"x":"\u0061@b.co"}']
    assert len({value for text in texts for value in values(mask(with_response(text))).values()}) == 1
    assert values(mask(with_response('{"pin":1.0}'))) == values(mask(with_response('{"pin":1}')))


def test_another_value_type_id_or_key_gives_another_token():
    one = with_response({"pin": "1"})
    others = [with_response({"pin": "2"}), with_response({"pin": 1}), with_response({"pin": "1"}, id=an_id(1))]
    masked = [*map(mask, [one, *others]), masker(secret=b"other").mask(one)]
    assert len({values(record)["pin"] for record in masked}) == 5


def test_a_key_is_random_without_a_secret_and_never_shows_its_material():
    key = MaskKey.from_secret(None)
    assert key.name != MaskKey.from_secret(None).name
    assert pickle.loads(pickle.dumps(key)) == key
    assert repr(key) == f"MaskKey(name='{key.name}')"


def test_an_error_message_is_masked():
    assert (
        shorten_tokens(mask(a_record(error="no reply to /a?token=x for a@b.co")).error)
        == "no reply to /a?token=<token> for <email>"
    )


@pytest.mark.parametrize(
    ("reason", "content", "content_type", "coding"),
    [
        ("binary", lambda: PNG, "image/png", "identity"),
        ("binary", lambda: b"\x0a\x06a@b.co\x10\x01", "application/octet-stream", "identity"),
        ("binary", lambda: gzip.compress(b"a@b.co", mtime=0), TEXT, "identity"),
        ("unknown encoding", lambda: b"a@b.co", TEXT, "compress"),
        ("damaged encoding", lambda: gzip.compress(b"a@b.co", mtime=0)[:-9], TEXT, "gzip"),
        ("too large", lambda: gzip.compress(b"a" * (MAX_BODY_BYTES + 1), mtime=0), TEXT, "gzip"),
        ("too deep", lambda: b"[" * 5000, JSON, "identity"),
    ],
)
def test_a_body_that_cannot_be_read_is_stored_as_its_length_and_a_keyed_hash(reason, content, content_type, coding):
    record = a_record(response=a_response(content(), content_type=content_type, headers=[("Content-Encoding", coding)]))
    response = mask(record).response
    digest = MaskKey.from_secret(b"shared").body_digest(record.id)
    digest.update(content())
    assert (response.body, response.body_base64) == (None, None)
    assert response.withheld == type(response.withheld)(reason, len(content()), digest.hexdigest())


def test_brackets_within_a_string_are_not_depth():
    assert body({"a": "[" * 5000}) == json.dumps({"a": "[" * 5000})


def test_a_rule_keeps_images_but_nothing_that_only_claims_to_be_one():
    def stored(content):
        return mask(a_record(response=a_response(content, content_type="image/png")), "keep_images = true").response

    assert stored(PNG).body_base64 == PNG
    assert stored(b"a@b.co").withheld.reason == "binary"


def test_a_value_escaped_past_the_limit_is_masked_whole():
    assert body("<p>a%" + "25" * 20 + "40b.co</p>", HTML) == "<p><value></p>"


@pytest.mark.parametrize(("text", "expected"), [("to ada@exam", "to <cut>"), ("pay 4111 1111 11", "pay <cut>")])
def test_the_last_word_of_a_cut_body_is_masked(text, expected):
    assert shorten_tokens(mask(a_record(response=Response(status=200, body=text, cut=True))).response.body) == expected


def test_a_bug_in_the_masker_withholds_the_body_and_logs_none_of_it(monkeypatch, caplog):
    def broken(text):
        if b"private" in text:
            raise KeyError(text)
        return []

    monkeypatch.setattr(document, "find_patterns", broken)
    masked = masker("# a masker of its own").mask(with_response("private", path="/items"))
    assert masked.response.withheld.reason == "masker failed"
    assert masked.request.url == "http://shop.test/items"
    assert "KeyError" in caplog.text
    assert "private" not in caplog.text


def test_a_bug_in_masking_the_head_blanks_the_whole_record(monkeypatch):
    monkeypatch.setattr(head.Head, "_target_hits", None)
    masked = masker().mask(with_request("/private", [("X", "private")], response=a_response("private")))
    assert "private" not in repr(masked)
    assert masked.mask_key


def test_a_record_that_only_claims_to_be_masked_is_masked():
    forged = replace(mask(with_response({})), response=a_response({"pin": "1"}))
    assert shorten_tokens(mask(forged).response.body) == '{"pin": "<password>"}'


def test_masking_again_under_another_key_changes_nothing():
    masked = mask(with_response({"pin": 1}))
    assert masker(secret=None).mask(masked) == masked


def test_a_rule_added_later_applies_to_an_older_record():
    old = mask(with_response({"pin": 1, "loyalty_id": "7"}))
    assert masker().refresh(old) is old
    assert masker(LOYALTY).refresh(old) == mask(with_response({"pin": 1, "loyalty_id": "7"}), LOYALTY)


def test_a_reader_with_another_key_leaves_both_sides_comparable():
    reader = masker(LOYALTY, secret=None)
    contents = [{"pin": 1, "loyalty_id": "7"}, {"pin": 1, "loyalty_id": "7"}, {"pin": 1}]
    base, new, without = (reader.refresh(mask(with_response(content))) for content in contents)
    assert shorten_tokens(values(base)["loyalty_id"]) == "<custom>"
    assert base == new
    assert (without.mask_key, values(without)["pin"]) == (base.mask_key, values(base)["pin"])


def test_a_readers_key_name_differs_from_that_of_a_host_with_newer_rules():
    record = with_response({"loyalty_id": "7"})
    reader = masker(LOYALTY, secret=None)
    assert reader.refresh(mask(record)).mask_key != reader.refresh(mask(record, LOYALTY)).mask_key


def test_what_one_side_masked_is_masked_on_the_other():
    base = mask(with_response({"first_name": "Léa", "street": "1 Main St.", "pin": 42, "text": "Hi Léa", "n": 7}))
    new = mask(with_response({"fn": "Léa", "to": "1 Main St.", "p": 42, "text": "Hi Léa", "n": 8}, side="NEW"))
    same, aligned, control = masker().align([base, new, None])
    assert (same, control) == (base, None)
    assert list(values(aligned).values()) == [*list(values(base).values())[:-1], 8]
    assert masker(secret=None).align([base, new]) == [base, new]


@pytest.mark.parametrize("name", ["datasette-0.65.jsonl.gz", "datasette-1.0a.jsonl.gz"])
def test_real_pages_lose_their_contact_details_and_under_a_thousandth_of_other_values(name):
    records = [record for record in recorded(case(f"apps/{name}")) if record.side != "CONTROL"]
    wrong, ordinary = wrongly_masked(records, masker())
    assert ordinary > 30_000
    assert len(wrong) / ordinary < 0.001, wrong[:20]
    assert not [record for record in records if EMAIL_OR_PHONE.search(mask(record).response.body or "")]


def test_a_tokens_digits_are_the_standard_hmac():
    key = MaskKey.from_secret(b"shared")
    digest_of = key.value_digests("id")
    for value in (b"", b"Ada", b"x" * 200):
        assert digest_of(value).decode() == hmac.digest(key.material, b"value\0id\0" + value, "sha256").hex()[:16]
