import pytest

from tests.batch.stores import blind_spots_of, compared, issues, sides, upload
from tests.support.records import a_response, an_id


def test_findings_in_exactly_the_same_pairs_form_a_group(tmp_path):
    upload(tmp_path, *(sides(at, {"a": 1, "b": 1, "c": 1}, {"a": 2, "b": 2, "c": 1 + (at > 0)}) for at in range(4)))
    found = issues(compared(tmp_path))
    assert found["$.a"].group == found["$.b"].group is not None
    assert found["$.c"].group is None


def test_examples_are_distinct_and_carry_their_request_and_context(tmp_path):
    upload(tmp_path, *(sides(at, {"price": 1}, {"price": 2 + at // 10}, path=f"/items/{at}") for at in range(40)))
    examples = issues(compared(tmp_path))["$.price"].examples
    assert [(one.id, one.new) for one in examples] == [(an_id(0), 2), (an_id(10), 3), (an_id(20), 4)]
    assert (examples[1].route, examples[1].request.url) == ("GET /items/{id}", "http://shop.test/items/10")
    assert '"price": 3' in examples[1].new_context


@pytest.mark.parametrize(("broken", "paths"), [("undefined", ["$.csrf_token", "set-cookie:sid"]), ("b1c2d3e4f5a6", [])])
def test_a_masked_secret_that_became_a_placeholder_is_not_a_fresh_one(tmp_path, broken, paths):
    replies = (
        a_response({"csrf_token": one}, headers=[("Set-Cookie", f"sid={one}")]) for one in ("a8f7s9d8f7", broken)
    )
    assert sorted(issues(compared(upload(tmp_path, sides(0, *replies))))) == paths


def test_a_delta_that_cuts_findings_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr("neo.batch.judging.judge.MAX_FINDINGS", 4)
    monkeypatch.setattr("neo.batch.judging.choose_examples._MAX_FINDINGS_WITH_AN_EXAMPLE", 3)
    delta = compared(upload(tmp_path, *(sides(at, {name: 1}, {name: 2}) for at, name in enumerate("abcdef"))))
    assert [len(finding.examples) for finding in delta.findings] == [1, 1, 1, 0]
    assert [spot.count for spot in blind_spots_of(delta, "limit")] == [2, 1]
