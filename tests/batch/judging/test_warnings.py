import pytest

from neo.causes.accept import accept_findings
from neo.record import Request, Sandboxed
from neo.reports.folder import write_report
from neo.reports.terminal import print_summary
from tests.batch.stores import blind_spots_of, compared, equal_pairs, sides, upload
from tests.support.records import a_response

FINE = {"a": 1}
FAILED, REFUSED = a_response({"error": "no"}, 500), a_response({"error": "who?"}, 401)
COOKIE, TOKEN = [("Cookie", "sessionid=q8w7e6r5t4y3u2i1")], [("Authorization", "Bearer q8w7e6r5t4y3u2i1")]
SIGNED_OUT = "N+1 treats signed-in visitors as signed out"


def redirect(address):
    return a_response("", 302, headers=[("Location", address)])


def live(*routes, **fields):
    """Each route is how many pairs it has, its path, their request's headers, and the reply of each side."""
    pairs = [route[1:] for route in routes for _ in range(route[0])]
    fields = {"target": "next:80"} | fields
    return [
        sides(number, *replies, request=Request(method="GET", url=f"http://shop.test{path}", headers=headers), **fields)
        for number, (path, headers, *replies) in enumerate(pairs, 1000)
    ]


def kinds(delta):
    return [warning.kind for warning in delta.warnings]


def test_a_5xx_on_n_alone_is_a_warning_in_every_output_and_never_noise(tmp_path, capsys):
    pairs = live(
        (30, "/item", [], FINE, FINE, FINE), (1, "/item", [], FAILED, FINE), (1, "/item", [], FAILED, FINE, FINE)
    )
    delta = compared(upload(tmp_path / "store", *pairs))
    assert (delta.verdict, delta.findings, delta.totals.uncompared, delta.totals.noise) == ("pass", [], 2, 0)
    assert [(spot.count, spot.cause[:30]) for spot in blind_spots_of(delta, "uncompared")] == [
        (2, "N alone answered with a 5xx, s")
    ]
    print_summary(delta)
    write_report(delta, tmp_path / "report")
    for text in (
        capsys.readouterr().out,
        *((tmp_path / "report" / name).read_text() for name in ("index.html", "summary.md")),
    ):
        for words in (
            "Mirroring may be hurting production",
            "2 requests",
            "GET /item",
            pairs[-1][0].id,
            "MIRROR_ENABLED=false",
        ):
            assert words in text


def test_without_a_control_it_is_an_issue_too(tmp_path):
    delta = compared(upload(tmp_path, *live((1, "/item", [], FAILED, FINE))))
    assert (delta.verdict, kinds(delta)) == ("issues", ["production_errors"])


@pytest.mark.parametrize(
    ("replies", "fields"),
    [
        ((FAILED, FAILED), {}),
        ((FINE, FAILED), {}),
        ((FAILED, FINE, FAILED), {}),
        ((FAILED, FINE), {"target": None}),
        ((FAILED, FINE), {"visit": "a" * 16, "step": 1}),
        ((FAILED, FINE), {"sandbox": Sandboxed()}),
    ],
)
def test_other_errors_and_other_modes_give_no_warning(tmp_path, replies, fields):
    assert kinds(compared(upload(tmp_path, *live((3, "/item", [], *replies), **fields)))) == []


def test_signed_out_copies_are_one_cause_and_an_open_regression_is_another(tmp_path, capsys):
    pairs = live(
        (3, "/orders", COOKIE, FINE, redirect("/anmelden?weiter=%2Forders")),
        (2, "/me", COOKIE, FINE, REFUSED),
        (2, "/checkout", COOKIE, redirect("/address"), redirect("/users/sign_in")),
        (1, "/help", COOKIE, FINE, FAILED),
        (20, "/", COOKIE, {"menu": "Account", "basket": [1]}, {"menu": "Sign in"}),
        (2, "/item", COOKIE, {"price": 5}, {"price": "5"}),
        (1, "/item", [], {"price": 5}, {"price": "5"}),
    )
    delta = compared(upload(tmp_path / "store", *pairs))
    assert sorted((cause.title, len(cause.fingerprints)) for cause in delta.causes) == [
        ("$.price became a string", 1),
        (SIGNED_OUT, 5),
        ("Status 200 became 500", 1),
    ]
    assert delta.warnings[0].routes == ["GET /orders", "GET /checkout", "GET /me"]
    print_summary(delta)
    write_report(delta, tmp_path / "report")
    for text in (
        capsys.readouterr().out,
        *((tmp_path / "report" / name).read_text() for name in ("index.html", "summary.md")),
    ):
        for words in (SIGNED_OUT, "7 requests with credentials", "MIRROR_MODE=visits", "MIRROR_MODE=sandbox"):
            assert words in text


def test_a_control_that_is_signed_out_too_earns_no_pass(tmp_path):
    pairs = live((2, "/orders", TOKEN, FINE, REFUSED, REFUSED), (2, "/me", TOKEN, FINE, REFUSED, REFUSED))
    delta = compared(upload(tmp_path, *pairs, *equal_pairs(100)))
    assert (delta.verdict, delta.reasons) == ("inconclusive", ["In the pool shop, the copies are signed out."])
    assert kinds(delta) == ["signed_out"]


TWO_CLOSED = [(3, "/admin", COOKIE, FINE, REFUSED), (3, "/bills", COOKIE, FINE, REFUSED)]


@pytest.mark.parametrize(
    "routes",
    [
        [(2, "/me", COOKIE, FINE, REFUSED)],
        [(5, "/me", [], FINE, REFUSED)],
        [(5, "/me", COOKIE, FINE, redirect("/profile"))],
        [(5, "/me", COOKIE, FINE, REFUSED), (5, "/me", COOKIE, FINE, FINE)],
        [(5, "/admin", COOKIE, FINE, REFUSED), (20, "/", COOKIE, FINE, FINE)],
        [*TWO_CLOSED, (2, "/me", COOKIE, FINE, FINE), (1, "/me", [], REFUSED, REFUSED)],
        [*TWO_CLOSED, (7, "/me", TOKEN, FINE, FINE)],
    ],
)
def test_refusals_among_copies_that_may_be_signed_in_stay_what_they_are(tmp_path, routes):
    delta = compared(upload(tmp_path, *live(*routes)))
    assert (delta.verdict, kinds(delta)) == ("issues", [])
    assert not any(finding.signed_out for finding in delta.findings)


def test_routes_that_were_closed_on_purpose_can_be_accepted(tmp_path):
    store = upload(tmp_path / "store", *live(*TWO_CLOSED))
    delta = compared(store)
    assert kinds(delta) == ["signed_out"]
    accept_findings(delta, [delta.causes[0].id], "intended", tmp_path / "neo.toml", None)
    assert kinds(compared(store, (tmp_path / "neo.toml").read_text())) == []
