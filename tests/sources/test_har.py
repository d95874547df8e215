import base64
import email
import gzip
import json

import pytest

from neo.errors import NeoError
from neo.sources.har import is_har, read_har
from neo.sources.skipped import Skipped
from tests.sources.files import imported, read
from tests.sources.har_files import an_entry, write_har
from tests.support.commands import neo_here
from tests.support.programs import case


def exported(store, side):
    return [json.loads(line) for line in neo_here("export", store, "--side", side).stdout.splitlines()]


@pytest.mark.parametrize(
    ("name", "count"), [("charles", 1), ("firefox", 14), ("head-content-length", 1), ("insomnia", 1)]
)
def test_real_exports_are_read_whole(name, count):
    skipped = Skipped()
    entries = read_har(case(f"har/{name}.har"), skipped)
    assert (len(entries), skipped.format_lines()) == (count, [])
    assert all(entry.response.status in (200, 304) for entry in entries)


def compare_files(tmp_path, base, new):
    for side, path in (("BASE", base), ("NEW", new)):
        neo_here("import", path, tmp_path / "store", "--side", side, env={"MIRROR_SECRET": "s" * 32})
    neo_here("compare", tmp_path / "store", "--all", "-o", tmp_path / "delta.json")
    return json.loads((tmp_path / "delta.json").read_text())


def test_a_real_export_equals_itself_where_it_has_the_bodies(tmp_path):
    totals = compare_files(tmp_path, case("har/firefox.har"), case("har/firefox.har"))["totals"]
    assert (totals["pairs"], totals["identical"], totals["uncompared"]) == (14, 9, 5)


def test_bodies_that_were_not_saved_do_not_pass(tmp_path):
    delta = compare_files(tmp_path, case("faults/no-body-1.har"), case("faults/no-body-2.har"))
    assert (delta["verdict"], delta["totals"]["uncompared"]) == ("inconclusive", 1)


@pytest.mark.parametrize(
    ("method", "response", "is_unknown"),
    [
        ("GET", {"content": {"size": 17}}, True),
        ("GET", {"content": {"size": 17, "text": ""}}, True),
        ("GET", {"content": {"size": -1}}, True),
        ("GET", {}, True),
        ("GET", {"content": {"size": 0}, "headers": [{"name": "Content-Length", "value": "17"}]}, True),
        ("GET", {"content": {"size": 0}}, False),
        ("GET", {"content": {"text": ""}}, False),
        ("GET", {"status": 204}, False),
        ("GET", {"status": 302}, False),
        ("HEAD", {"content": {"size": 17}}, False),
    ],
)
def test_a_body_without_text_is_empty_only_if_the_entry_shows_it(tmp_path, method, response, is_unknown):
    entry = an_entry("https://shop.test/", method=method) | {"response": {"status": 200} | response}
    [exchange] = read_har(write_har(tmp_path / "a.har", entry), Skipped())
    assert (exchange.response.withheld is not None) == is_unknown


@pytest.mark.parametrize(
    "save", [lambda text: text.encode("utf-16"), lambda text: gzip.compress(text.encode("utf-8-sig"))]
)
def test_a_file_is_known_by_its_content_however_it_was_saved(tmp_path, save):
    path = tmp_path / "export"
    path.write_bytes(save(write_har(path, an_entry("http://shop.test/é")).read_text()))
    assert is_har(path)
    assert read_har(path, Skipped())[0].request.url == "http://shop.test/é"


def test_an_unreadable_entry_is_counted_and_named(tmp_path):
    skipped = Skipped()
    path = write_har(tmp_path / "a.har", an_entry("data:,x"), an_entry("http://shop.test/"), {"request": 1})
    assert len(read_har(path, skipped)) == 1
    assert [line.partition(":")[0] for line in skipped.format_lines()] == [
        "1 left out (a.har entry 1)",
        "1 left out (a.har entry 3)",
    ]


@pytest.mark.parametrize("text", ["", "[]", '{"log": {}}', '{"log": {"entries": [', "[" * 100_000], ids=range(5))
def test_a_file_that_is_no_har_is_refused_by_name(tmp_path, text):
    (tmp_path / "a.har").write_text(text)
    with pytest.raises(NeoError, match=r"a\.har is not"):
        read_har(tmp_path / "a.har", Skipped())


def test_a_second_file_pairs_by_method_path_query_and_occurrence(tmp_path):
    first = write_har(
        tmp_path / "old.har",
        an_entry("http://old.test/a?x=1&y=2", text="first a"),
        an_entry("http://old.test/a?x=1&y=2", text="second a"),
        an_entry("http://old.test/a?x=1&y=2", method="POST", text="posted a"),
        an_entry("http://old.test/b?email=ann@example.com", 1, text="b"),
        an_entry("http://old.test/gone", 2, text="only old"),
    )
    second = write_har(
        tmp_path / "new.har",
        an_entry("http://new.test/b?email=ann@example.com", 30, text="b"),
        an_entry("http://new.test/a?y=2&x=1", 31, method="POST", text="posted a"),
        an_entry("http://new.test/a?x=1&y=2", 32, text="first a"),
        an_entry("http://new.test/a?x=9", 33, text="only new"),
        an_entry("http://new.test/a?x=1&y=2", 34, text="second a"),
    )
    store = tmp_path / "store"
    for file, side in ((first, "BASE"), (second, "NEW"), (second, "NEW"), (first, "BASE")):
        assert neo_here("import", file, store, "--side", side).exit_code == 0
    old, new = (
        [(record["id"], record["response"]["body"]) for record in exported(store, side)] for side in ("BASE", "NEW")
    )
    assert len(old) == len(new) == 5
    assert sorted(text for _, text in set(old) & set(new)) == ["b", "first a", "posted a", "second a"]
    assert "ann@example.com" not in json.dumps(exported(store, "NEW"))


def posting(tmp_path, posted, headers=()):
    return write_har(tmp_path / "a.har", an_entry("http://shop.test/", method="POST", headers=headers, postData=posted))


@pytest.mark.parametrize("field", ["encoding", "_encoding"])
@pytest.mark.parametrize(
    ("media_type", "body"),
    [
        ("application/json", b'{"password": "hunter2", "size": "XL"}'),
        ("application/x-www-form-urlencoded", b"password=hunter2&size=XL"),
        (None, b'{"password": "hunter2", "size": "XL"}'),
    ],
)
def test_a_request_body_in_base64_is_sent_decoded_and_stored_masked(tmp_path, field, media_type, body):
    har = posting(tmp_path, {"mimeType": media_type, "text": base64.b64encode(body).decode(), field: "base64"})
    assert [request.body for request in read(tmp_path, har.read_bytes())] == [body]
    [record] = imported(har)
    assert "XL" in record.request.body
    assert "hunter2" not in record.request.body


@pytest.mark.parametrize("declared", [None, "multipart/form-data", 'multipart/form-data; boundary="--b"'])
def test_multipart_params_are_sent_as_multipart(tmp_path, declared):
    params = [{"name": "password", "value": "hunter2"}, {"name": "f", "fileName": "a.txt", "value": "a&b\r\nc"}]
    har = posting(
        tmp_path,
        {"mimeType": "multipart/form-data", "params": params},
        [("Content-Type", declared)] if declared else [],
    )
    [request] = read(tmp_path, har.read_bytes())
    form = email.message_from_bytes(
        b"Content-Type: %b\r\n\r\n%b" % (dict(request.headers)[b"Content-Type"], request.body)
    )
    assert [(part.get_filename(), part.get_payload()) for part in form.get_payload()] == [
        (None, "hunter2"),
        ("a.txt", "a&b\r\nc"),
    ]
    assert "hunter2" not in repr(imported(har))


def test_an_upload_whose_file_was_not_saved_is_not_sent(tmp_path):
    har = posting(tmp_path, {"mimeType": "multipart/form-data", "params": [{"name": "f", "fileName": "a.png"}]})
    assert read(tmp_path, har.read_bytes()) == []
