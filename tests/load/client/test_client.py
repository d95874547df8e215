"""What a scenario's client does on HTTP and plain WebSockets, and what its failures are called."""

import base64
import json

import pytest

from tests.load.known_server import known_server
from tests.load.running import load
from tests.support.tls import self_signed

STEPS = """
    def steps(client):
        def socket():
            with client.websocket("/ws") as ws:
                assert ws.ask({"a": 1}) == '{"a": 1}'
                ws.send(b"\\xff")
                assert ws.receive() == b"\\xff"
            client.websocket("/ws?again")

        def goodbye():
            client.websocket("/ws", name="polite").send("bye")
            client.think(0.3)

        def redirects():
            assert client.post("/go?to=/landed", json={}).json() == [{"id": 7}]
            assert client.get(f"/go?to={OTHER}/lured").status_code == 302
            client.get(f"{OTHER}/asked")

        def zipped():
            assert client.get("/zipped").content == b"inside" and client.head("/zipped").content == b""

        return [
            socket,
            goodbye,
            redirects,
            zipped,
            lambda: client.get("/drop"),
            lambda: client.get("/cut"),
            lambda: client.get("/trickle", timeout=0.3),
            lambda: client.get("/gone", params={"status": 404}, allow=404),
            lambda: client.get("/busy?status=503", allow=404),
            lambda: client.websocket("/ws", name="silent").ask("hush", timeout=0.3),
            lambda: client.websocket("/ws", name="rude").ask("drop"),
            lambda: client.websocket("/nothing?status=403", name="shut"),
            lambda: client.websocket("/away?to=/ws", name="moved"),
            lambda: client.get("/last"),
        ]

    @scenario
    def one_each(client):
        steps(client)[client.number]()
"""


@pytest.fixture(scope="module")
def steps_run(tmp_path_factory):
    with known_server() as server, known_server() as other:
        flags = f"--new {server.url} --clients 14 --think 1m --header 'X-Key: k-1234567890'"
        yield load(tmp_path_factory.mktemp("steps"), f"\n    OTHER = {other.url!r}{STEPS}", flags), server, other


def test_errors_timeouts_and_drops_are_failures_and_nothing_else_is(steps_run):
    run, server, _ = steps_run
    assert run.causes == {
        ("GET /drop", "connection dropped"),
        ("GET /cut", "connection dropped"),
        ("GET /trickle", "timeout"),
        ("GET /busy", "HTTP 503"),
        ("silent ask", "timeout"),
        ("rude ask", "connection dropped"),
        ("shut connect", "HTTP 403"),
        ("moved connect", "HTTP 302"),
    }
    assert run.result["total"]["failures"] == 8
    assert server.hits["/drop"] == 1, "a request is never quietly sent again"
    assert {"WS /ws connect", "WS /ws ask", "WS /ws send", "WS /ws receive", "GET /last"} <= set(run.operations)


def test_redirects_and_credentials_stay_with_the_host_under_test(steps_run):
    _, server, other = steps_run
    assert [seen.method for seen in server.requests_to("/landed")] == ["GET"]
    assert all(seen.headers["X-Key"] == "k-1234567890" for seen in server.seen)
    assert [(seen.target, seen.headers.get("X-Key")) for seen in other.seen] == [("/asked", None)]


def test_a_cookie_from_a_websockets_handshake_is_not_shared_among_clients(steps_run):
    _, server, _ = steps_run
    assert server.requests_to("/ws?again")
    assert not any("Cookie" in seen.headers for seen in server.requests_to("/ws"))


def test_an_own_login_gives_tokens_and_cookies_and_mistakes_show_their_line_but_no_credential(server, tmp_path):
    (tmp_path / "users.csv").write_bytes(
        "Username;Password\r\nannabel;pä'ss&wörd\r\nbo;hunter2\r\n".encode("utf-8-sig")
    )
    source = """
        @login
        def sign_in(client, user):
            return client.post("/login", json=user).json()["token"]

        @scenario
        def careless(client):
            client.get(f"/people/{client.user['username']}/{client.user['password']}?n={client.number}")
            if client.number % 2:
                raise KeyError(client.user, client.headers)
            assert False, client.user["password"]
    """
    run = load(tmp_path, source, f"--new {server.url} --users users.csv --jwt-ratio 80% --clients 10 --think 1m")

    assert server.hits["/login"] == 2 + 2, "two clients, and each account once before the run"
    assert (run.result["clients"]["by_token"], run.result["clients"]["by_password"]) == (8, 2)
    for seen in server.requests_to("/people/"):
        name = seen.target.split("/")[2]
        assert seen.headers["Authorization"].startswith(f"Bearer token-of-{name}-")
        assert seen.headers["Cookie"] == f"session=cookie-of-{name}"
    assert run.operations["GET /people/{username}/{password}"]["count"] == 10
    assert [(error["place"], error["mistake"], error["count"]) for error in run.result["errors"]] == [
        ("scenarios.py:10", True, 5),
        ("scenarios.py:11", False, 5),
    ]
    assert run.code == 2 and "scenarios.py:10: KeyError" in run.stderr
    assert not any(secret in run.all_output for secret in ("annabel", "wörd", "hunter2", "token-of"))


def test_a_certificate_is_checked_unless_told_otherwise(tmp_path):
    certificate, tls = self_signed(tmp_path)
    source = """
        @scenario
        def both(client):
            client.get("/")
            with client.websocket("/ws") as ws:
                assert ws.ask("a") == "a"
    """
    with known_server(tls=tls) as server:
        checked = load(tmp_path, source, f"--new {server.url} --steady 0.3")
        trusting = load(tmp_path, source, f"--new {server.url} --steady 0.5 --insecure")
        private = load(tmp_path, source, f"--new {server.url} --steady 0.5", {"MIRROR_CA_FILE": str(certificate)})

    assert checked.causes == {("connect", "the TLS certificate is not trusted (see MIRROR_CA_FILE and --insecure)")}
    assert (trusting.code, trusting.causes) == (private.code, private.causes) == (0, set())


def test_a_given_token_is_reused_until_it_expires(server, tmp_path):
    def jwt(expiry):
        return "e30." + base64.urlsafe_b64encode(json.dumps({"exp": expiry}).encode()).decode().rstrip("=") + ".x"

    fresh = jwt(2**40)
    (tmp_path / "users.csv").write_text(f"username,password,token\nann,pw,{fresh}\nbo,pw,{jwt(1)}\n")
    source = """
        @login
        def sign_in(client, user):
            return client.post("/login", json=user).json()["token"]

        @scenario
        def visit(client):
            client.get("/visit")
    """
    run = load(
        tmp_path, source, f"--new {server.url} --users users.csv --jwt-ratio 1 --scenarios-per-client 1 --steady 1"
    )

    assert [json.loads(seen.body) for seen in server.requests_to("/login")] == [{"username": "bo", "password": "pw"}]
    tokens = {seen.headers["Authorization"] for seen in server.requests_to("/visit")}
    assert tokens == {f"Bearer {fresh}", "Bearer token-of-bo-1"}
    assert run.result["clients"]["by_password"] == 1
