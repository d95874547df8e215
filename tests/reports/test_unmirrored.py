import pytest

from neo.delta import MethodShare, Route
from neo.reports import write_report
from neo.reports.terminal import print_summary
from neo.reports.unmirrored import describe_unmirrored
from tests.reports.deltas import a_delta


def share(method, requests, unmirrored):
    return MethodShare(
        pool="shop", method=method, requests=requests, unmirrored=unmirrored, picked=requests - unmirrored
    )


@pytest.mark.parametrize(
    ("methods", "pools", "words"),
    [
        ([share("GET", 88, 0), share("POST", 12, 12)], [], "No write was tested: 12% of requests (POST)."),
        ([share("POST", 88, 0), share("PUT", 12, 12)], [], "12% of requests (PUT) could not be mirrored."),
        ([share("GET", 5, 0)], ["shop"], "No request was left out"),
        ([share("GET", 5, 0)], ["search", "shop"], "The share is unknown for search."),
        ([], ["shop"], "could not be mirrored is unknown"),
    ],
)
def test_the_sentence_names_the_share_or_says_that_it_is_unknown(methods, pools, words):
    assert words in describe_unmirrored(a_delta(methods=methods, entry_pools=pools))


@pytest.mark.parametrize(("route", "sentence"), [("GET /a", "No write was tested."), ("POST /a", "")])
def test_a_replay_has_no_share_of_production(route, sentence, capsys):
    delta = a_delta(is_replay=True, routes=[Route(pool="shop", route=route, pairs=100)])
    print_summary(delta)
    assert (describe_unmirrored(delta), "Left out" in capsys.readouterr().out) == (sentence, bool(sentence))


def test_every_output_of_a_pass_says_what_it_does_not_cover(tmp_path, capsys):
    delta = a_delta(methods=[share("GET", 88, 0), share("POST", 12, 12)])
    write_report(delta, tmp_path)
    print_summary(delta)
    outputs = [(tmp_path / name).read_text() for name in ("index.html", "summary.md", "junit.xml")]
    assert all("No write was tested: 12% of requests" in text for text in [*outputs, capsys.readouterr().out])
