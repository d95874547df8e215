import pytest

from neo.errors import NeoError
from neo.storage import open_store, parse_store_address


@pytest.mark.parametrize(
    ("text", "meant"),
    [
        ("s3://bucket", ("s3", "s3://bucket", None)),
        (" S3://bucket//a/b/NEW/ ", ("s3", "s3://bucket/a/b", "NEW")),
        ("s3://bucket/new", ("s3", "s3://bucket/new", None)),
        ("/srv/neo/BASE/", ("folder", "/srv/neo", "BASE")),
        ("file:///srv/my%20neo", ("folder", "/srv/my neo", None)),
        ("https://collector:8300/control", ("collector", "https://collector:8300", "CONTROL")),
        ("http://base", ("collector", "http://base", None)),
    ],
)
def test_an_address_is_read_as_meant(text, meant):
    assert parse_store_address(text) == meant


@pytest.mark.parametrize(
    "text", ["", "s3://", "s3:/bucket", "gs://bucket", "s3://minio:9000/b", "http://c:port", "http://me:hunter2@c"]
)
def test_a_wrong_address_is_refused_without_showing_a_password(text):
    with pytest.raises(NeoError, match="the store is") as raised:
        open_store(text)
    assert "hunter2" not in str(raised.value)
