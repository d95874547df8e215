import pytest

from neo.sources.skipped import Skipped
from neo.sources.source import Source
from tests.sources.har_files import an_entry, write_har

URLS = ["https://ann:hunter2@Shop.test:8443/a", "https://shop.test/b", "http://[::1]:81/c"]


@pytest.mark.parametrize(
    ("sites", "paths"),
    [((), [b"/a"]), (("SHOP.test",), [b"/a", b"/b"]), (("shop.test:8443", "::1"), [b"/a", b"/c"])],
)
def test_a_site_of_a_har_file_is_a_host_with_or_without_its_port(tmp_path, sites, paths):
    har, skipped = write_har(tmp_path / "a.har", *map(an_entry, URLS)), Skipped()

    assert [request.path for request in Source(str(har), sites).requests(skipped)] == paths
    assert "hunter2" not in "".join(skipped.format_lines())
