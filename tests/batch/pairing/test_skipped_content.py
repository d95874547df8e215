import pytest

from tests.batch.stores import blind_spots_of, compared, issues, sides, upload
from tests.support.records import a_response

PAGE = a_response({"total": 5})
ACCEPTED = "".join(f'[[accept]]\npath = "{path}"\nreason = "Intended"\n' for path in ("status", "content-type"))


def redirect(status, target, body=""):
    return a_response(body, status, headers=[("Location", target)])


def judged(folder, base, new):
    return compared(upload(folder, *(sides(number, base, new) for number in range(5))), ACCEPTED)


@pytest.mark.parametrize(
    ("base", "new", "paths"),
    [
        (redirect(302, "/shoes"), redirect(301, "/shoes"), []),
        (redirect(302, "/shoes"), redirect(301, "/undefined"), ["location"]),
        (redirect(302, "/shoes", "<p>Found"), redirect(302, "/undefined", {"moved": True}), ["location"]),
        (a_response({"error": "bad size"}, 400), a_response({"error": "no database"}, 422), ["$.error"]),
        (a_response("", 204), a_response("<p>Oops"), ["body"]),
        (a_response('{"total": 6}', content_type="text/plain"), PAGE, ["$.total"]),
        (a_response('{"n": 1}\n{"n": 2}\n', content_type="application/x-ndjson"), a_response({"n": 1}), ["$[*]"]),
    ],
)
def test_the_rest_of_a_like_reply_is_compared_behind_an_accepted_change(tmp_path, base, new, paths):
    delta = judged(tmp_path, base, new)
    assert (delta.verdict, list(issues(delta))) == ("issues" if paths else "pass", paths)


@pytest.mark.parametrize(
    ("base", "new"),
    [
        (PAGE, a_response("<p>Not found", 404)),
        (PAGE, redirect(301, "/shoes")),
        (PAGE, a_response("", 204)),
        (a_response("<p>Oops", 500), PAGE),
        (a_response("<p>Bad size", 400), a_response({"error": "bad size"}, 400)),
    ],
)
def test_an_accepted_change_from_or_to_no_content_passes_with_a_blind_spot(tmp_path, base, new):
    delta = judged(tmp_path, base, new)
    [spot] = blind_spots_of(delta, "skipped")
    assert (delta.verdict, delta.totals.accepted, spot.count, spot.where) == ("pass", 5, 5, ["GET /"])


@pytest.mark.parametrize("base", [a_response("total 5", content_type="text/plain"), a_response({"total": 6}, 206)])
def test_content_that_an_accepted_change_kept_from_being_compared_is_uncompared(tmp_path, base):
    delta = judged(tmp_path, base, PAGE)
    assert (delta.verdict, delta.totals.uncompared) == ("inconclusive", 5)
    assert "behind an accepted change" in blind_spots_of(delta, "uncompared")[0].cause
