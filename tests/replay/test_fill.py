import pytest

from neo.errors import NeoError
from neo.http.heads import RequestHead
from neo.replay.fill import Fill, read_values
from neo.sources.saved_request import SavedRequest

EMAIL, PIN, SESSION = (f"neo_{kind}_0123456789abcdef" for kind in ("email_string", "secret_number", "session_string"))
JSON, FORM = {"Content-Type": "application/json"}, {"Content-Type": "application/x-www-form-urlencoded"}


def sent(values, path="/", headers=None, body=""):
    raw = [(name.encode(), value.encode()) for name, value in (headers or {}).items()]
    saved = Fill(values).apply(SavedRequest("", "POST", path.encode(), raw, body.encode()), ())
    head, lacking = Fill(values).finish(saved, RequestHead(b"POST", saved.path, saved.headers), saved.body)
    return head.path.decode(), {n.decode(): v.decode() for n, v in head.headers}, saved.body.decode(), lacking.names


@pytest.mark.parametrize(
    ("headers", "body", "filled"),
    [
        (JSON, f'{{"to": "{EMAIL}", "pin": "{PIN}"}}', r'{"to": "a\"&b", "pin": 1234}'),
        (JSON, f'{{"note": "Write to {EMAIL} now"}}', r'{"note": "Write to a\"&b now"}'),
        (FORM, f"user%5Bto%5D={EMAIL}&x=1", "user%5Bto%5D=a%22%26b&x=1"),
    ],
)
def test_a_value_is_escaped_for_its_place(headers, body, filled):
    path, _, text, lacking = sent({"email": 'a"&b', "pin": "1234"}, f"/users/{EMAIL}", headers, body)
    assert (path, text, lacking) == ("/users/a%22%26b", filled, set())


def test_a_token_comes_before_a_name_and_a_name_before_a_kind():
    values, paths = {"email": "kind", "to": "name", EMAIL: "token"}, []
    while values:
        paths.append(sent(values, f"/?To={EMAIL}")[0])
        values.popitem()
    assert paths == ["/?To=token", "/?To=name", "/?To=kind"]


@pytest.mark.parametrize(
    ("values", "headers", "lacking"),
    [
        ({}, {"Cookie": "a=1"}, {"sid", "authorization"}),
        ({"sid": "x", "authorization": "Basic y"}, {"Cookie": "a=1; sid=x", "Authorization": "Basic y"}, set()),
        ({"cookie": "b=2", "authorization": "y"}, {"Cookie": "a=1; b=2", "Authorization": "Bearer y"}, set()),
        ({"cookie": "", "authorization": ""}, {"Cookie": "a=1"}, set()),
    ],
)
def test_no_header_goes_out_with_a_token(values, headers, lacking):
    token = SESSION.replace("session", "token")
    masked = {"Cookie": f"a=1; sid={SESSION}", "Authorization": f"Bearer {token}", "Referer": f"/?e={EMAIL}"}
    assert sent(values, headers=masked)[1::2] == (headers, lacking)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_any_editor_is_read_and_never_quoted(tmp_path, encoding):
    path = tmp_path / "values"
    path.write_text('# Tester\r\n Email = é@shop.example \r\n\r\nexport user[pw]="a #$b="\r\n', encoding)
    assert read_values(path) == {"email": "é@shop.example", "user[pw]": "a #$b="}
    path.write_text("a=1\nhunter2", encoding)
    with pytest.raises(NeoError, match=r"values line 2: give NAME=VALUE, on one line$"):
        read_values(path)
