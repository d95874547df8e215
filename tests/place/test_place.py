import pytest

from neo.errors import NeoError
from neo.json_path import parse_pattern
from neo.place import Place, Step
from neo.rules import parse_rules

JSON, QUERY = Step("json"), Step("query")
PLACE = Place((JSON, Step("member", "a"), JSON, Step("member", "b"), Step("member", "c"), QUERY, Step("field", "x")))


@pytest.mark.parametrize(
    ("path", "names", "covers"),
    [
        ("$", False, True),
        ("$.a", True, True),
        ("$.a $.b", False, True),
        ("$.a $..c", True, True),
        ("$.a $.b.c query:x", True, True),
        ("$.a $.b.c query:y", False, False),
        ("$.a.b", False, False),
        ("$..c", False, False),
        ("$ $.b", False, False),
    ],
)
def test_a_pattern_follows_a_place_through_nested_formats(path, names, covers):
    assert (PLACE.is_named_by(parse_pattern(path)), PLACE.is_covered_by(parse_pattern(path))) == (names, covers)


def test_a_place_has_the_path_of_each_value_that_it_is_nested_in():
    place = Place((Step("element", "a", "a"), Step("attribute", "href"), QUERY, Step("field", "x")))
    assert [place.has_path(path) for path in ("a", "a@href", "a@href query", "a@href query:x")] == [
        False,
        True,
        False,
        True,
    ]


@pytest.mark.parametrize("rules", ['mask.paths = ["$.a $.b"]', 'compare.unordered = ["$.first name"]'])
def test_a_path_that_could_never_match_is_refused(rules):
    with pytest.raises(NeoError, match=r"path|Path"):
        parse_rules(rules, "neo.toml")
