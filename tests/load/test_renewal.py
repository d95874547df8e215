"""Runs that outlast their tokens, against a real Feathers 5 server."""

import base64
import json
import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from neo.load.worker.session import Session
from tests.load.feathers_server import ACCOUNTS, Feathers
from tests.load.running import load
from tests.support.processes import processes

TOKEN_SECONDS = 12


def jwt(**claims):
    return "e30." + base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip("=") + ".x"


def test_tokens_are_renewed_on_both_transports_while_a_scenario_waits(tmp_path):
    source = f"""
        @scenario
        def wait(client):
            comments = client.service("comments")
            with comments.expect("created", lambda comment: comment["by"] == client.data["me"]):
                client.data["me"] = client.headers["Authorization"] + str(client.number)
                client.think({TOKEN_SECONDS})
                comments.create({{"by": client.data["me"]}})
    """
    with processes() as start, ThreadPoolExecutor() as pool:
        feathers = Feathers(start, env={"TOKEN_LIFE": f"{TOKEN_SECONDS}s"})

        def run_on(transport):
            (folder := tmp_path / transport).mkdir()
            (folder / "users.json").write_text(json.dumps(ACCOUNTS[:1]))
            flags = f"--new {feathers.url} --api-prefix /api --users users.json --transport {transport}"
            return load(folder, source, f"{flags} --clients 6 --jwt-ratio 1 --think 1m --steady {TOKEN_SECONDS + 1}")

        for run in pool.map(run_on, ["rest", "socketio"]):
            assert (run.code, run.causes) == (0, set()), run.stdout
            assert run.operations["comments created"]["count"] == 6
            renewals = run.operations["authenticate (renewal)"]["count"]
            logins = run.operations["authenticate (password)"]["count"] - run.result["clients"]["by_password"]
            assert renewals >= 6
            assert logins < renewals, "clients of one account share a login"


@pytest.mark.parametrize("seconds_left", [-5, 4])
def test_a_token_that_cannot_be_renewed_is_named_and_the_build_is_not_blamed(server, tmp_path, seconds_left):
    (tmp_path / "users.csv").write_text(f"token\n{jwt(exp=time.time() + seconds_left)}\n")
    source = """
        @login
        def sign_in(client, user):
            raise AssertionError("there is no password")

        @scenario
        def visit(client):
            client.get("/visit")
    """
    run = load(tmp_path, source, f"--new {server.url} --users users.csv --steady 4")

    assert (run.result["verdict"], run.causes) == ("inconclusive", set())
    assert "2 of the clients had to stop, because their tokens expired." in run.result["reasons"][0]


@pytest.mark.parametrize(
    ("issued", "expiry", "left", "margin"),
    [(0, 3600, 3600, 30), (0, 8, 8, 4), (-3590, 10, 10, 30), (500, 560, 60, 30)],
)
def test_a_session_knows_when_to_renew_also_if_the_servers_clock_is_ahead(monkeypatch, issued, expiry, left, margin):
    monkeypatch.setattr(time, "time", lambda: 10_000)
    session = Session(jwt(iat=10_000 + issued, exp=10_000 + expiry))

    assert (session.seconds_left, session.margin) == (left, margin)


@pytest.mark.parametrize("token", [None, "opaque", "a.b.c", jwt(sub=1), jwt(exp="soon"), "e30.W10.x"])
def test_any_other_session_lasts(token):
    assert Session(token).expires_at == math.inf
