import pytest
from msgspec.structs import replace

from neo.record import Request
from tests.batch.stores import compared, issues, sides, upload


@pytest.mark.parametrize(
    ("headers", "path", "new_fields", "trait"),
    [
        ([("Accept-Language", "de")], "/", {}, 'header accept-language is "de"'),
        ([], "/", {}, "header accept-language is absent"),
        (None, "/?page={number}", {}, "query key page is present"),
        (None, "/", {"host": "canary"}, 'the N+1 host is "canary"'),
        (None, "/", {"build": "rc2"}, 'the N+1 build is "rc2"'),
        (None, "/", {}, None),
    ],
)
def test_a_finding_names_the_trait_that_sets_its_pairs_apart(tmp_path, headers, path, new_fields, trait):
    groups = []
    for number in range(60):
        odd = number % 5 == 0
        request = Request(
            method="GET",
            url="http://shop.test" + (path.format(number=number) if odd else "/"),
            headers=headers if odd and headers is not None else [("Accept-Language", ["en", "fr"][number % 2])],
        )
        base, new = sides(number, {"a": 1}, {"a": 1 + odd}, request=request)
        groups.append([base, replace(new, **new_fields) if odd else new])
    assert issues(compared(upload(tmp_path, *groups)))["$.a"].trait == trait
