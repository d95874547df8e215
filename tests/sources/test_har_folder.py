import zipfile

import pytest

from neo.errors import NeoError
from neo.sources.har import is_har, read_har
from neo.sources.skipped import Skipped
from tests.sources.har_files import an_entry, write_har


def attached(name):
    entry = an_entry("https://shop.test/", method="POST", postData={"text": "", "params": [], "_file": name})
    entry["response"]["content"] = {"size": 0, "_file": name}
    return entry


def zipped(path, *files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.write(file, file.name)
    return path


def test_bodies_are_read_from_the_folder_and_from_the_zip(tmp_path):
    (tmp_path / "1a.dat").write_bytes(b"\xffbody")
    har = write_har(tmp_path / "har.har", attached("1a.dat"), attached("missing.dat"))
    for path in (har, zipped(tmp_path / "visit.zip", har, tmp_path / "1a.dat")):
        assert is_har(path)
        whole, missing = read_har(path, Skipped())
        assert whole.request.body_base64 == whole.response.body_base64 == b"\xffbody"
        assert missing.request.withheld
        assert missing.response.withheld


@pytest.mark.parametrize("name", ["../other", "a/../../other", "..\\other", "{root}/other", "link", ".env"])
def test_no_name_leads_out_of_the_folder(tmp_path, name):
    (folder := tmp_path / "visit").mkdir()
    (tmp_path / "other").write_text("private")
    (folder / ".env").write_text("private")
    (folder / "link").symlink_to(tmp_path / "other")
    skipped = Skipped()
    assert read_har(write_har(folder / "a.har", attached(name.format(root=tmp_path))), skipped) == []
    assert "outside the HAR file's folder" in skipped.format_lines()[0]


def test_the_bodies_count_towards_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.sources.har_folder._MAX_BYTES", 5000)
    for name in "ab":
        (tmp_path / name).write_bytes(bytes(3000))
    har = write_har(tmp_path / "a.har", attached("a"), attached("b"))
    for path in (har, zipped(tmp_path / "a.zip", har, tmp_path / "a", tmp_path / "b")):
        with pytest.raises(NeoError, match="the limit for a HAR file"):
            read_har(path, Skipped())


def test_a_cut_zip_is_refused_by_name(tmp_path):
    path = zipped(tmp_path / "a.zip", write_har(tmp_path / "a.har"))
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(NeoError, match=r"cannot read the zip .*a\.zip"):
        is_har(path)
