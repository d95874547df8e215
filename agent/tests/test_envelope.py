import pytest

from neo_agent import envelope
from neo_agent.envelope import Encoded, EnvelopeError, Keys, pack, unpack

KEYS = Keys("secret")
DOCUMENT = {"body": b"\xff password", "nested": [{"empty": b""}, "\udc80", None, 1.5]}


def test_a_document_comes_back_whole_and_is_unreadable_on_the_way():
    sealed = KEYS.seal("capture", "1", DOCUMENT)
    assert Keys(" secret\n").open("capture", "1", sealed) == DOCUMENT
    assert b"password" not in sealed


def test_an_encoded_value_is_written_as_the_value_itself():
    first, second = [{"name": 'é"'}], {"a": None}
    assert pack({"a": [Encoded(first), b"x", lambda: Encoded(second)]}) == pack({"a": [first, b"x", second]})


def test_no_byte_can_be_changed_and_no_kind_taken_for_another():
    sealed = KEYS.seal("capture", "1", DOCUMENT)
    changed = [sealed[:at] + bytes([sealed[at] ^ 1]) + sealed[at + 1 :] for at in range(len(sealed))]
    for kind, each in [("reply", sealed), *(("capture", each) for each in changed)]:
        with pytest.raises(EnvelopeError):
            KEYS.open(kind, "1", each)


def test_an_envelope_expires(monkeypatch):
    monkeypatch.setattr(envelope, "LIFETIME_SECONDS", -5)
    with pytest.raises(EnvelopeError, match="expired"):
        KEYS.open("capture", "1", KEYS.seal("capture", "1", {}))


@pytest.mark.parametrize("text", [b"[]", b"{", b'{"a":{"$b":[0,1]}}', b'{"a":{"$b":[-1,1]}}', b"[" * 100_000], ids=len)
def test_a_malformed_payload_is_refused(text):
    with pytest.raises(EnvelopeError, match="malformed"):
        unpack(len(text).to_bytes(4) + text)
