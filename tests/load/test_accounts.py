import json

import pytest

from neo.errors import NeoError
from neo.load.accounts import read_accounts

TWO = [{"email": "ann@x.test", "password": "é;1"}, {"email": "bo@x.test", "password": "007"}]
CSV = "email,password\nann@x.test,é;1\nbo@x.test,007\n"


def read(tmp_path, content):
    (tmp_path / "users").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_accounts(tmp_path / "users")


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        CSV.replace("\n", "\r\n").encode("utf-8-sig"),
        CSV.replace(",", "\t").encode("utf-16"),
        CSV.encode("cp1252"),
        'sep=;\nE-Mail;PASSWORD;;\nann@x.test;"é;1";;\n;;;\nbo@x.test;007;;',
        "Test accounts, staging\n\n Email , Password \nann@x.test , é;1 \n\nbo@x.test, 007\n",
        "ann@x.test,é;1\nbo@x.test,007\n",
        "# email,password\nann@x.test,é;1\n# the second\nemail,password\nbo@x.test,007\n",
        json.dumps(TWO).encode("utf-8-sig"),
        json.dumps({"total": 2, "data": TWO}, indent=2),
        "\n".join(map(json.dumps, TWO)),
    ],
)
def test_accounts_read_the_same_however_they_were_saved(tmp_path, content):
    assert read(tmp_path, content) == TWO


@pytest.mark.parametrize(
    ("content", "account"),
    [
        ('email,password\na@x," a,""b "\n', {"email": "a@x", "password": ' a,"b '}),
        ('email,password\na@x,a"b\n', {"email": "a@x", "password": 'a"b'}),
        ("email;password\na@x;a,b,c,d\n", {"email": "a@x", "password": "a,b,c,d"}),
        ("userName,Password,Tenant\nann,password,\n", {"userName": "ann", "password": "password", "tenant": ""}),
        ("a@x,password\n", {"email": "a@x", "password": "password"}),
        ("accessToken\nabc\n", {"token": "abc"}),
    ],
)
def test_values_and_the_servers_own_field_names_are_kept(tmp_path, content, account):
    assert read(tmp_path, content) == [account]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "holds no account"),
        ("email,password\n", "holds no account"),
        ("email,password\na@x,hunter,2\n", "line 2: more values than columns"),
        ("email,password\na@x,hunter\nb@x,\n", "line 3: this account has no password"),
        ('email,password\na@x,"hunter\nb@x,2\n', "line 2: a quote is never closed"),
        ("email,Email\na,hunter\n", "two columns have the same name"),
        ("a@x,hunter,admin\n", "name the columns"),
        ("ann,hunter2\nbo,hunter3\n", "name the columns"),
        ('[{"password": "hunter",}]', "line 1: this is not JSON"),
        ('["hunter"]', "account 1 must be an object"),
        ("[" * 100_000, "nested too deeply"),
        (b"PK\x03\x04hunter", "save the accounts as CSV or JSON"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_bad_file_is_refused_without_quoting_it(tmp_path, content, message):
    with pytest.raises(NeoError, match=message) as refusal:
        read(tmp_path, content)
    assert "hunter" not in str(refusal.value).replace(str(tmp_path), "")
