import pytest

from neo.comparators import compare
from tests.comparators.pairs import excerpts_of, issues, token
from tests.support.records import a_record, a_response

USER, NAME = token("user"), token("name")


def pair(base_url, new_url, reply):
    return [
        a_record(side, path=url, response=a_response(reply)) for side, url in (("BASE", base_url), ("NEW", new_url))
    ]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("masked", "clear", "reply"),
    [
        (USER, "undefined", {}),
        (USER, "undefined", {"user": token("user", "2")}),
        (f"{USER}+owes+5", "Zelda+owes+0", {"user": USER}),
        (f"to+{USER}+or+{USER}", "to+Zelda", {"user": USER}),
    ],
)
def test_a_change_in_a_request_cannot_hide_behind_a_token(masked, clear, reply, order):
    comparison = compare(*pair(*(f"/?q={masked}", f"/?q={clear}")[::order], reply))
    assert (issues(comparison), comparison.uncompared) == (["changed query:q"], None)


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize(
    ("masked", "clear", "reply"),
    [(USER, "Zelda", {"user": USER}), (f"to+{NAME}+now", "to+Zelda+now", {"name": token("name", "2")})],
)
def test_what_may_be_an_echo_on_one_side_leaves_the_pair_uncompared(masked, clear, reply, order):
    comparison = compare(*pair(*(f"/?q={masked}", f"/?q={clear}")[::order], reply))
    assert (issues(comparison), comparison.uncompared) == ([], "a request's value was masked on one side only")
    assert [(spot.kind, spot.path) for spot in comparison.blind_spots] == [("masking", "query:q")]


def test_such_a_value_is_hidden_in_the_excerpts_of_another_difference():
    records = pair(f"/?q={USER}&page=1", "/?q=Zelda&page=2", {"user": USER})
    [difference] = compare(*records).differences
    assert "page=2" in (shown := excerpts_of(difference, *records)[1])
    assert "Zelda" not in shown


def test_a_side_without_a_response_has_no_echo():
    base, _ = pair("/?q=Zelda", "/", {})
    new = a_record("NEW", path=f"/?q={USER}", response=None, error="connection refused")
    assert "changed query:q" in issues(compare(base, new))
