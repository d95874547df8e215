import json
from urllib.parse import quote

import pytest

from neo.load.redact import Redactor
from neo.load.worker_config import WorkerConfig


@pytest.mark.parametrize("escape", [str, repr, json.dumps, quote, lambda text: repr(text.encode())])
def test_a_password_is_removed_in_its_usual_escapes(escape):
    account = {"password": "a'é\\ \"z/9+x"}
    assert "{password}" in Redactor(WorkerConfig()).redact(f"got {escape(account['password'])}!", account)


def test_other_accounts_headers_and_any_jwt_are_removed_but_ordinary_words_stay():
    accounts = [{"email": "bo@x.test", "password": "pw", "role": "admin"}]
    redactor = Redactor(WorkerConfig(accounts=accounts, headers={"Authorization": "Basic Ym86cHc="}))
    text = "admin pwned: 'bo@x.test' pw Ym86cHc= eyJhbGciOiJIUzI1NiJ9.e30.c2ln"

    assert redactor.redact(text, {}) == "admin pwned: '{email}' {password} {authorization} {token}"
