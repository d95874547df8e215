import hmac
import json

import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from neo.sandbox.envelope import MAX_PAYLOAD_BYTES, Call, Capture, EnvelopeError, EnvelopeKey, SandboxRequest

SECRET, NOW = b"a secret for the envelope's tests", 1_800_000_000
KEY = EnvelopeKey(SECRET)
CAPTURE = Capture(calls=[Call(kind="redis", ask={"commands": [[b"GET", b"\xff"], [b""]]})], process="p")


def sealed_by_the_manual(text, blobs=b""):
    prefix, nonce = b"NEO1" + (NOW + 120).to_bytes(8), bytes(12)
    cipher = AESGCM(hmac.digest(SECRET, b"envelope", "sha256"))
    return prefix + nonce + cipher.encrypt(nonce, len(text).to_bytes(4) + text + blobs, prefix + b"capture id")


def flaw_of(sealed, kind="capture", mirror_id="id", now=NOW, key=KEY):
    with pytest.raises(EnvelopeError) as raised:
        key.open(kind, mirror_id, sealed, Capture, now)
    return raised.value.flaw


def test_a_document_with_bytes_comes_back_whole():
    assert KEY.open("capture", "id", KEY.seal("capture", "id", CAPTURE, NOW), Capture, NOW) == CAPTURE


def test_an_envelope_made_as_the_manual_says_opens_and_unknown_members_are_ignored():
    call = {"kind": "mail", "ask": {"message": {"$b": [1, 2]}, "sender": "\ud800"}, "later": 1}
    sealed = sealed_by_the_manual(json.dumps({"calls": [call], "clock": []}).encode(), b"abcd")
    assert KEY.open("capture", "id", sealed, Capture, NOW).calls[0].ask == {"message": b"bc", "sender": "\ud800"}


def test_an_envelope_opens_only_with_its_key_kind_and_id_and_in_time():
    sealed = KEY.seal("capture", "id", CAPTURE, NOW)
    assert flaw_of(sealed, key=EnvelopeKey(b"another")) == "key"
    assert flaw_of(sealed, kind="reply") == flaw_of(sealed, mirror_id="other") == "key"
    assert flaw_of(sealed[:11] + bytes([sealed[11] ^ 1]) + sealed[12:]) == "key"
    assert flaw_of(sealed, now=NOW + 121) == "expired"
    assert flaw_of(sealed[:20]) == flaw_of(b"<html>" * 20) == "malformed"


@pytest.mark.parametrize(
    "text", [b"[]", b"{", b'{"x": {"$b": [3, 2]}}', b'{"x": {"$b": [-1, 1]}}', b"[" * 100_000], ids=range(5)
)
def test_a_broken_document_is_malformed(text):
    assert flaw_of(sealed_by_the_manual(text, b"abcd")) == "malformed"


def test_shared_blobs_cannot_unpack_to_any_size():
    text = json.dumps({"x": [{"$b": [0, 2**20]}] * 100}).encode()
    assert flaw_of(sealed_by_the_manual(text, bytes(2**20))) == "malformed"


def test_a_payload_past_the_limit_is_not_sealed():
    request = SandboxRequest(method="POST", target="/", headers=[], body=bytes(MAX_PAYLOAD_BYTES))
    with pytest.raises(EnvelopeError, match="too_large"):
        KEY.seal("request", "id", request, NOW)
