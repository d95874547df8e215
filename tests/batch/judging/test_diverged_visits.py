from datetime import timedelta

from neo.batch import WindowChoice
from neo.causes.accept import accept_findings
from neo.delta import write_delta
from neo.record import Request
from tests.batch.stores import blind_spots_of, compared, issues, sides, upload
from tests.support.records import START, a_response

FINE = {"a": 1}
FAILED = a_response({"error": "no"}, 500)


def visit(number, *steps, first_step=1, **fields):
    """Each step is a request line and the bodies of its sides. The steps are a minute apart, so in different units."""
    records = []
    for step, (line, *bodies) in enumerate(steps, first_step):
        method, path = line.split()
        request = Request(method=method, url=f"http://shop.test{path}")
        at = START + timedelta(minutes=step)
        records += sides(
            100 * number + step, *bodies, at=at, request=request, visit=f"{number:016x}", step=step, **fields
        )
    return records


def causes(delta):
    paths = {finding.fingerprint: finding.path for finding in delta.findings}
    return [[paths[name] for name in cause.fingerprints] for cause in delta.causes if cause.status == "issue"]


def accepted(delta, tmp_path, cause=0):
    accept_findings(delta, [delta.causes[cause].id], "intended", tmp_path / "neo.toml", None)
    return (tmp_path / "neo.toml").read_text()


def failed_order(number):
    return visit(
        number,
        ("GET /", FINE, FINE),
        ("POST /orders", FINE, FAILED),
        ("GET /orders", {"count": 3}, {"count": 2, "hint": "none"}),
        ("GET /help", FINE, FINE),
    )


def test_the_rest_of_a_visit_hangs_under_its_divergence_and_is_uncompared_once_that_is_accepted(tmp_path):
    store = upload(tmp_path / "store", failed_order(1), failed_order(2))
    delta = compared(store)
    assert [(found[0], sorted(found[1:])) for found in causes(delta)] == [("status", ["$.count", "$.hint"])]
    root, *later = delta.causes[0].fingerprints
    assert {finding.fingerprint for finding in delta.findings if finding.follows == root} == set(later)
    rules = accepted(delta, tmp_path)
    assert "$.count" not in rules
    delta = compared(store, rules)
    assert (delta.verdict, causes(delta), delta.totals.uncompared) == ("inconclusive", [], 4)


def test_a_change_that_shows_in_other_visits_too_is_its_own_cause(tmp_path):
    other = visit(3, ("GET /orders", {"count": 3}, {"count": 3, "hint": "none"}))
    assert sorted(causes(compared(upload(tmp_path, failed_order(1), other)))) == [["$.hint"], ["status", "$.count"]]


def test_a_change_that_leaves_the_state_alone_hides_nothing(tmp_path):
    steps = (
        ("POST /orders", FINE, a_response(FINE, 201)),
        ("POST /notes", {}, {"new": 1}),
        ("GET /n", {"n": 1}, {"n": 2}),
    )
    assert len(causes(compared(upload(tmp_path, visit(1, *steps))))) == 3


def test_a_write_with_other_numbers_explains_other_values_only(tmp_path):
    steps = (
        ("POST /basket", {"total": 30}, {"total": 11}),
        ("GET /basket", {"items": 7}, {"items": 4}),
        ("GET /me", {"plan": "gold"}, {}),
        ("GET /help", FINE, FINE),
    )
    store = upload(tmp_path / "store", visit(1, *steps))
    delta = compared(store)
    assert sorted(causes(delta)) == [["$.plan"], ["$.total", "$.items"]]
    delta = compared(store, accepted(delta, tmp_path, causes(delta).index(["$.total", "$.items"])))
    assert (causes(delta), delta.totals.uncompared, delta.totals.identical) == ([["$.plan"]], 1, 1)


def test_the_numbers_of_one_write_are_one_cause_and_are_accepted_together(tmp_path):
    write = "POST /basket", {"net": 30, "gross": 37}, {"net": 11, "gross": 14}
    store = upload(tmp_path / "store", visit(1, write, ("GET /basket", {"items": 7}, {"items": 4})))
    delta = compared(store)
    assert causes(delta) == [["$.gross", "$.net", "$.items"]]
    assert not issues(compared(store, accepted(delta, tmp_path)))


def test_a_form_that_failed_explains_the_refused_write_and_all_after_it(tmp_path):
    steps = ("GET /form", FINE, FAILED), ("POST /form", FINE, a_response({}, 403)), ("GET /n", {"n": 1}, {})
    store = upload(tmp_path / "store", visit(1, *steps))
    delta = compared(store)
    assert causes(delta) == [["status", "status", "$.n"]]
    assert not issues(compared(store, accepted(delta, tmp_path)))


def test_a_divergence_holds_into_the_next_window(tmp_path):
    store = upload(tmp_path / "store", failed_order(1))
    first = compared(store, choice=WindowChoice(since=START, until=START + timedelta(minutes=3)))
    write_delta(first, tmp_path / "first.json")
    second = compared(store, choice=WindowChoice(after=tmp_path / "first.json"))
    assert (list(issues(first)), issues(second), second.totals.uncompared) == (["status"], {}, 2)


def test_a_visit_that_cannot_be_followed_is_counted_and_is_no_evidence(tmp_path):
    lost = visit(1, ("GET /a", FINE, FAILED), ("GET /a", FINE), unfollowed="lost_copy")
    old = visit(2, *[("GET /a", FINE)] * 3, unfollowed="began_before")
    delta = compared(upload(tmp_path, lost, old))
    assert (delta.verdict, delta.findings, delta.totals.uncompared, delta.totals.unpaired) == ("inconclusive", [], 5, 0)
    assert [(spot.count, spot.where) for spot in blind_spots_of(delta, "uncompared")] == [
        (3, ["GET /a"]),
        (2, ["GET /a"]),
    ]


def test_a_visit_that_lagged_is_no_issue_and_no_evidence_and_says_why(tmp_path):
    swapped = visit(1, *[("GET /a", FINE, FAILED)] * 3, unfollowed="out_of_order")
    late = visit(2, *[("GET /a", FINE, FINE)] * 2, unfollowed="too_late")
    delta = compared(upload(tmp_path, swapped, late))
    assert (delta.verdict, delta.findings, delta.totals.uncompared) == ("inconclusive", [], 5)
    first, second = (spot.cause for spot in blind_spots_of(delta, "uncompared"))
    assert "reached it out of order. Lower MIRROR_PERCENTAGE" in first
    assert "too long after N's reply. Lower MIRROR_PERCENTAGE" in second


def test_visits_that_began_before_mirroring_may_not_be_most_of_the_window(tmp_path):
    upload(
        tmp_path, visit(1, *[("GET /a", FINE, FINE)] * 4), visit(2, *[("GET /a", FINE)] * 2, unfollowed="began_before")
    )
    assert compared(tmp_path).verdict == "pass"
    upload(tmp_path, visit(3, *[(f"GET /{name}", FINE) for name in "bcd"], unfollowed="began_before"))
    assert compared(tmp_path).reasons == ["In the pool shop, 5 of 9 pairs are of visits that began before mirroring."]


def test_what_the_control_and_the_new_build_agree_on_is_drift(tmp_path):
    steps = [("POST /basket", {"stock": 400 - n}, {"stock": 500}, {"stock": 500}) for n in range(12)]
    delta = compared(upload(tmp_path, visit(1, *steps, mapped_values=1)))
    assert (delta.verdict, [finding.reason[:13] for finding in delta.findings]) == ("pass", ["This is drift"])
    assert [spot.count for spot in blind_spots_of(delta, "mapped")] == [12]
