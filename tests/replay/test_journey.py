import contextlib
import json
import re
from hashlib import sha256
from itertools import count
from types import SimpleNamespace
from urllib.parse import parse_qs
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from tests.support.builds import serving
from tests.support.commands import neo_here


@contextlib.contextmanager
def shop(seed, first_id=1, price=5, password="walrus-tusk-9"):
    """A shop with a salted CSRF token, a check of `Origin`, a session cookie, a bearer token and its own order ids."""
    state = SimpleNamespace(tokens=set(), orders={}, refused=0)
    draws, ids = count(), count(first_id)

    def issue():
        token = sha256(f"{seed} {next(draws)}".encode()).hexdigest()[:32]
        state.tokens.add(token)
        return token

    def answer(request):
        method, path, headers, body = request
        if (method, path) == ("GET", "/login"):
            return 200, f'<form><input type="hidden" name="csrf" value="{issue()}"></form>', {}
        if path == "/login":
            form = {name: value for name, [value] in parse_qs(body.decode()).items()}
            is_own = headers["Origin"] == f"http://{headers['Host']}" and form["csrf"] in state.tokens
            if is_own and form["password"] == password:
                return 200, {"access_token": issue()}, {"Set-Cookie": f"sid={issue()}; Path=/"}
        elif {headers.get("Cookie", "")[4:], headers.get("Authorization", "")[7:]} <= state.tokens:
            if method == "POST":
                order = {"id": next(ids), "total": price * json.loads(body)["quantity"]}
                state.orders[f"/orders/{order['id']}"] = order
                return 201, order, {"Location": f"/orders/{order['id']}"}
            if path in state.orders:
                return 200, {"order_id": state.orders[path]["id"], "due": state.orders[path]["total"] + 100}, {}
        state.refused += 1
        return 403, {}, {}

    with serving(answer) as state.url:
        yield state


@pytest.fixture
def har(tmp_path):
    entries = []

    def listed(headers):
        return [{"name": name, "value": value} for name, value in headers.items()]

    def go(path, body=None, **headers):
        headers["Content-Type"] = "application/x-www-form-urlencoded" if path == "/login" else "application/json"
        request = Request(recorded.url + path, body and body.encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as reply:
            text = reply.read().decode()
        sent = {"method": request.get_method(), "url": request.full_url, "headers": listed(headers)}
        entries.append(
            {
                "startedDateTime": f"2026-01-05T10:17:0{len(entries)}Z",
                "request": {**sent, "postData": {"text": body}},
                "response": {"status": reply.status, "headers": listed(reply.headers), "content": {"text": text}},
            }
        )
        return reply.headers, text

    with shop("recorded") as recorded:
        csrf = re.search(r'value="(\w+)"', go("/login")[1])[1]
        headers, text = go("/login", f"csrf={csrf}&password=walrus-tusk-9", Origin=recorded.url)
        mine = {"Cookie": headers["Set-Cookie"][:36], "Authorization": f"Bearer {json.loads(text)['access_token']}"}
        go(go("/orders", '{"quantity": 1}', **mine)[0]["Location"], **mine)
    (tmp_path / "visit.har").write_text(json.dumps({"log": {"entries": entries}}))
    return tmp_path / "visit.har"


def replayed(source, base, new, store):
    result = neo_here("replay", source, "--visits", "--base", base.url, "--new", new.url, "--store", store)
    assert result.exit_code == 0, result.stderr
    return result.stderr


def compared(store):
    neo_here("compare", store, "--all", "--workers", "1", "-o", store.parent / "delta.json")
    return json.loads((store.parent / "delta.json").read_text())


def test_a_journey_is_followed_on_two_fresh_builds(har, tmp_path):
    with shop("base", 40) as base, shop("new", 700) as new:
        assert replayed(har, base, new, tmp_path / "store") == ""
        assert (base.refused, new.refused, list(new.orders)) == (0, 0, ["/orders/700"])
        delta = compared(tmp_path / "store")
        assert (delta["verdict"], delta["totals"]["identical"]) == ("pass", 4)

        messages = replayed(tmp_path / "store", base, new, tmp_path / "again")
    assert "masked values were dropped: authorization (2 requests), cookie (2 requests)" in messages
    assert "1 request holds a masked value" in messages


def test_a_wrong_write_is_one_cause(har, tmp_path):
    with shop("base") as base, shop("new", 700, price=8) as new:
        replayed(har, base, new, tmp_path / "store")
    delta = compared(tmp_path / "store")
    assert sorted(finding["path"] for finding in delta["findings"]) == ["$.due", "$.total"]
    assert len(delta["causes"]) == 1


def test_a_sign_in_that_fails_on_both_builds_is_no_pass(har, tmp_path):
    with shop("base", password="other") as base, shop("new", password="other") as new:
        assert "No build answered visit.har entry 2 as recorded" in replayed(har, base, new, tmp_path / "store")
    delta = compared(tmp_path / "store")
    assert (delta["verdict"], delta["totals"]["uncompared"]) == ("inconclusive", 3)


def test_one_build_cannot_take_the_writes_of_two(har, base, tmp_path):
    result = neo_here("replay", har, "--visits", "--base", base.url, "--new", base.url, "--store", tmp_path / "store")
    assert (result.exit_code, base.requests) == (2, [])
    assert "its own address and data" in result.stderr
