"""From sealed envelopes to masked records: what the capture knows as people is nowhere readable."""

import gzip
import json
import pickle
import re
from datetime import UTC, datetime
from urllib.parse import quote_plus

import msgspec
import pytest

from neo.capture.sandbox.run import SandboxRun, SealedReply
from neo.masking import Learner, Masker
from neo.mirror_id import new_id
from neo.mirroring.masking_process.sandbox_runs import masked_records
from neo.record import FORMAT, Record, Request, Response, Sandboxed
from neo.rules.mask import MaskRules
from neo.sandbox.envelope import EnvelopeKey
from neo.secret import MaskKey
from tests.sandbox.calls_made import query

SECRET, NOW = b"a secret for these tests", 1_800_000_000
SESSION = "k3x9qv7m2p8w4z6r1t5y0u3i7o9a2s4d"
HTML = [("Content-Type", "text/html")]


def run(calls, page, *, new_page=None, new_calls=None, headers=(), rules=None, method="GET", **reply):
    key, mirror_id, mask_key = EnvelopeKey(SECRET), new_id(NOW), MaskKey.from_secret(SECRET)
    new = Record(
        format=FORMAT,
        id=mirror_id,
        side="NEW",
        pool="site",
        started_at=datetime.fromtimestamp(NOW, UTC),
        request=Request(method=method, url="http://shop/page", headers=list(headers)),
        exchange="new",
        sandbox=Sandboxed(),
    )
    response = Response(status=200, headers=HTML, body_base64=page.encode())
    reply = {"status": 200, "headers": HTML, "body": (new_page or page).encode(), "calls": new_calls or calls} | reply
    sealed = SandboxRun(
        base=msgspec.structs.replace(new, side="BASE", exchange="base", response=response),
        capture=key.seal("capture", mirror_id, {"calls": calls}, NOW),
        replies=[SealedReply(new, key.seal("reply", mirror_id, reply, NOW))],
        secret=SECRET,
        now=NOW,
        capture_limit_mb=0.1,
        build_header="X-Build",
    )
    return masked_records(sealed, Learner(Masker(rules or MaskRules(), mask_key)), mask_key)


def shown(calls, text, **options):
    """The text as it is stored, with `*` for each token. Both sides must store the same."""
    base, new = run(calls, f"<p>{text}</p>", **options)[-2:]
    assert base.response.body == new.response.body
    return re.sub(r"neo_\w+_[0-9a-f]{16}", "*", base.response.body)[3:-4]


def read(table, **row):
    return query(f"SELECT {', '.join(row)} FROM {table}", rows=[row.values()], columns=row)


def fetched(body):
    answer = {"status": 200, "headers": [["Content-Type", "application/json"], ["Content-Encoding", "gzip"]]}
    return {"kind": "http", "ask": {"method": "GET", "url": "https://crm.example/"}, "answer": answer | {"body": body}}


def cached(value, key=b"k"):
    return {"kind": "redis", "ask": {"commands": [[b"GET", key]]}, "answer": {"replies": [value]}}


@pytest.mark.parametrize(
    ("call", "text", "expected"),
    [
        (read("t", first_name="Li", last_name="Vexley"), "Li VEXLEY vexley Lid", "* * * Lid"),
        (read("t", line1="Wren Cottage", line4="Ely Fen", postcode="N1 7QX"), "Wren Cottage|Ely Fen|n1 7qx", "*|*|*"),
        (read("t", zip="90210", house_number="12", total="52.42"), "90210 12 52.42", "* 12 52.42"),
        (read("customers", name="Ottilie Quince"), "for Ottilie", "for *"),
        (read("products", name="Brass Lantern", sku="BL-100042"), "Brass Lantern BL-100042", "Brass Lantern BL-100042"),
        (read("t", extra='{"last_name": "Drozdov", "size": "Large"}'), "Drozdov Large", "* Large"),
        (
            read("addresses", id="512345", notes="Gate code 4400", zip="90210"),
            "512345, Gate code 4400, 90210",
            "512345, *, *",
        ),
        (query("UPDATE auth_user SET a = 1 WHERE id = $1", ["512345"]), "512345", "512345"),
        (query("INSERT INTO sent_email (subject) VALUES ($1)", ["Your order"]), "Your order", "Your order"),
        (read("t", password="hunter2"), "it is hunter2", "it is *"),
        (query("UPDATE t SET last_name = $1, number = $2", ["Yarrow", "100042"]), "Yarrow 100042", "* 100042"),
        (
            cached(pickle.dumps({"id": 7, "last_name": "Pemberly", "theme": "Midnight"})),
            "Pemberly Midnight",
            "* Midnight",
        ),
        (cached(b'{"last_name": "Pemberly"}'), "Pemberly", "*"),
        (cached(pickle.dumps([{"last_name": name} for name in ("Vexley", "Yarrow")])), "Vexley Yarrow", "* *"),
        (cached(pickle.dumps({"password": None, "Midnight": 1})), "at Midnight", "at Midnight"),
        (cached(b"Pemberly", key=b"user:7:last_name"), "Pemberly", "*"),
        (
            fetched(gzip.compress(b'{"last_name": "Drozdov", "plan": "Premium"}', mtime=0)),
            "Drozdov Premium",
            "* Premium",
        ),
        (cached([b"last_name", b"Pemberly"]), "Pemberly", "*"),
    ],
)
def test_what_a_call_names_as_a_person_or_a_secret_is_masked_in_both_pages(call, text, expected):
    assert shown([call], text) == expected


NOTE = "Allergic to nuts, ask for Wendeline"


def written(table, column, text):
    return query(f"UPDATE {table} SET {column} = $1 WHERE id = 7", [text]) | {"is_write": True}


@pytest.mark.parametrize(
    ("table", "column", "text", "expected"),
    [
        ("users", "notes", NOTE, "*"),
        ("users", "about", NOTE, "*"),
        ("orders", "delivery_instructions", NOTE, "*"),
        ("accounts", "name", "Ottilie Quince", "*"),
        ("users", "plan", "Premium Plus", "Premium Plus"),
        ("products", "description", "A lantern made of brass", "A lantern made of brass"),
    ],
)
def test_notes_and_sentences_about_people_are_masked_where_they_are_read_or_written(table, column, text, expected):
    for call in read(table, **{column: text}), written(table, column, text):
        assert shown([call], text) == expected
    assert (text.encode() in msgspec.json.encode(run([call], "page"))) == (expected != "*")


def test_a_note_is_masked_line_by_line_and_in_a_form_unless_its_column_is_exempt():
    call = read("users", notes=f"{NOTE}\r\nKey under the mat")
    assert shown([call], f"{NOTE}<br>Key under the mat") == "*<br>*"
    assert shown([call], f'<a href="/?n={quote_plus(NOTE)}">') == '<a href="/?n=*">'
    assert shown([call], NOTE, rules=MaskRules(exempt=("notes",))) == NOTE


def test_in_a_join_only_the_persons_name_is_one():
    sql = "SELECT p.name, coalesce(p.a, p.b), u.name, u.email FROM products p JOIN logins AS u ON true"
    row = ["Brass Lantern", None, "Ottilie Quince", "o@example.org"]
    joined = query(sql, rows=[row], columns=["name", "coalesce", "name", "email"])
    assert shown([joined], "Brass Lantern for Ottilie Quince") == "Brass Lantern for *"


def test_labelled_and_binary_columns_are_read():
    columns = [("users_id", 23, 1), ("users_name", 1043, 1), ("users_data", 3802, 1)]
    row = [(7).to_bytes(4), "Ottilie Quince", b'\x01{"street": "Wren Cottage"}']
    call = query("SELECT users.id AS users_id, users.name AS users_name, users.data FROM users", [], [row], columns)
    assert shown([call], "Ottilie Quince, Wren Cottage") == "*, *"


def test_the_users_rules_apply_to_columns():
    rules = MaskRules(keys=("diagnosis",), exempt=("street",))
    call = read("t", diagnosis="Bronchitis", street="Market Square")
    assert shown([call], "Bronchitis at Market Square", rules=rules) == "* at Market Square"


def test_no_call_of_either_side_keeps_a_person_or_a_session():
    message = b"Subject: Thanks Marisol\r\nContent-Transfer-Encoding: base64\r\n\r\nVG8gUXVpbnRhbmFyOiA1Mi40Mg==\r\n"
    calls = [
        read("t", first_name="Marisol", last_name="Quintanar"),
        query("UPDATE t SET search_text = $1, total = $2", ["marisol quintanar", "52.42"]),
        {"kind": "mail", "ask": {"sender": "a@example.org", "recipients": ["m.q@example.org"], "message": message}},
        {"kind": "redis", "ask": {"commands": [[b"SET", f"db{SESSION}".encode(), pickle.dumps("Okonkwo")]]}},
        {"kind": "task", "ask": {"name": "greet", "args": ["Marisol", f"db{SESSION}"], "kwargs": {}, "queue": "q"}},
    ]
    charge = {
        "method": "POST",
        "url": "https://pay.example/charges?for=Quintanar",
        "headers": [],
        "body": b"by Marisol",
    }
    found = run(
        calls, "ok", new_calls=[*calls, {"kind": "http", "ask": charge}], headers=[("Cookie", f"sid={SESSION}")]
    )
    written = msgspec.json.encode(found).decode()
    assert not re.search(f"(?i)marisol|quintanar|okonkwo|m\\.q@|{SESSION}", written)
    assert [record.sandbox.call_records for record in found[-2:]] == [4, 5]
    assert written.count("52.42") == 4
    bodies = {(record.side, record.pool): record.request.body for record in found}
    assert all(bodies["BASE", pool] == bodies["NEW", pool] for pool in ("postgresql", "mail", "redis", "tasks"))


def test_another_person_on_one_side_is_still_a_difference():
    call = query("SELECT last_name FROM t", rows=[["Vexley"], ["Yarrow"]], columns=["last_name"])
    base, new = run([call], "<p>Vexley</p>", new_page="<p>Yarrow</p>")[-2:]
    assert base.response.body != new.response.body
    assert "Yarrow" not in new.response.body


def test_a_call_that_cannot_be_read_costs_the_pair_and_stores_no_page(caplog):
    base, new = run([{"kind": "mail", "ask": {"sender": "Vexley"}}], "<p>Vexley</p>")
    assert (base.sandbox.uncompared, base.response.withheld.length, new.response) == ("malformed", 13, None)
    assert "Vexley" not in caplog.text


@pytest.mark.parametrize(("limit", "value"), [("MAX_STEPS", 10_000), ("_MAX_REQUEST_VALUES", 1000)])
def test_answers_that_are_too_many_to_search_cost_the_pair_and_store_no_page(monkeypatch, limit, value):
    monkeypatch.setattr(f"neo.masking.masker.{limit}", value)
    crowd = json.dumps([{"last_name": f"Vexley{number}"} for number in range(2000)])
    base, _ = run([fetched(gzip.compress(crowd.encode()))], "<p>Vexley7</p>")
    assert (base.sandbox.uncompared, base.response.body) == ("too_large", None)


def test_the_reply_is_stored_as_a_server_would_send_it():
    new = run([], "x", headers=[], status=201, diverged=0, served=4, ms=2.5)[-1]
    assert (new.response.status, new.duration_ms, new.sandbox) == (201, 2.5, Sandboxed(diverged=True, served=4))
    assert run([], "x", method="HEAD")[-1].response.body is None
    base, new = run([], "x", new_page="x" * 200_000)
    assert (base.response.body, new.response.withheld.length) == ("x", 200_000)
    assert run([], "x", uncompared={"cause": "of a later agent"})[-1].sandbox.uncompared == "agent_error"
