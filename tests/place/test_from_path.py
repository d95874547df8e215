import msgspec
import pytest

import neo
from neo.comparators import plugins
from neo.delta import Finding
from neo.place import Place, Step
from neo.place.from_path import place_from_path
from tests.comparators.pairs import compared
from tests.reports.deltas import a_finding


@pytest.mark.parametrize(
    ("comparator", "path", "kinds"),
    [
        ("status", "status", "status"),
        ("calls", "pricing GET /prices", "pool call"),
        ("json", '$.a[*].*["a b"]["x","y","z"]', "json member item any_key member members"),
        ("header", "set-cookie:cart@secure", "header cookie cookie_attribute"),
        ("header", "x-data $.a", "header json member"),
        ("request", "path", "url_path"),
        ("request", "form:f@filename", "form field"),
        ("html", 'link[rel="shortcut icon"]@href', "element attribute"),
        ("html", "nav a@role,title", "element element attributes"),
        ("html", "head script state $.n", "element element variable json member"),
        ("xml", "item > price@currency", "element child_element attribute"),
        ("text", "line endings", "line_endings"),
        ("csv", "$5 off", "other"),
    ],
)
def test_a_path_is_split_into_steps_that_give_the_same_path(comparator, path, kinds):
    place = place_from_path(comparator, path)
    assert (" ".join(place.kinds), place.path) == (kinds, path)


def test_a_finding_without_a_place_gets_one_and_a_step_may_be_of_a_later_kind():
    fields = msgspec.to_builtins(a_finding())
    del fields["place"]
    assert msgspec.convert(fields, Finding).place == Place((Step("json"), Step("member", "price")), label="price")
    assert msgspec.convert(fields | {"place": {"steps": [{"kind": "protobuf"}]}}, Finding).place.kinds == ("protobuf",)


def test_a_plugin_keeps_its_path_and_rules_apply_to_it(monkeypatch):
    def compare(base, new):
        yield neo.Difference(
            comparator="csv", kind="changed", path="$['rows'][*]", location="$.rows[3]", base=base, new=new
        )

    monkeypatch.setattr(plugins, "_installed", lambda: ({"csv": neo.Comparator(["text/csv"], compare)}, []))
    rules = 'compare.tolerances = [{ path = "$.rows[3]", absolute = 1 }]'
    [difference] = compared("1", "2", "text/csv", rules).differences
    assert (difference.path, difference.location, difference.place.label) == ("$['rows'][*]", "$.rows[3]", "rows")
    assert difference.noise == "within the tolerance for $.rows[3]"
