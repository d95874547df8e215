import json

import pytest

from neo.causes import find_causes
from neo.causes.accept import accept_findings
from neo.record import Request
from tests.batch.stores import compared, sides, upload
from tests.comparators.pairs import with_headers
from tests.support.processes import neo
from tests.support.programs import case
from tests.support.records import a_response

TAGS = ("header", "nav", "main", "section", "article", "aside", "footer", "form")


def page(markup):
    return a_response(f"<!doctype html>{markup}", content_type="text/html")


def xml(markup):
    return a_response(f'<?xml version="1.0"?><issue>{markup}</issue>', content_type="application/xml")


def csv(text):
    return a_response(text, content_type="text/csv")


def table(*cells):
    heads = "<tr><th>Items<th>Total<th>Tax"
    return page(f"<table>{heads}<tr>{''.join(f'<td>{cell}' for cell in cells)}</table>")


def store(folder, pairs):
    """A pair may begin with its path."""
    return upload(
        folder,
        *(sides(number, *pair[-2:], path=pair[0] if len(pair) > 2 else "/") for number, pair in enumerate(pairs)),
    )


@pytest.fixture
def titles(tmp_path):
    return lambda *pairs: sorted(cause.title for cause in compared(store(tmp_path, pairs)).causes)


def test_one_substitution_is_one_cause_in_every_format(titles):
    assert titles(
        ("/page", page("<h1>Assignee</h1><p>No Assignee yet"), page("<h1>Owner</h1><p>No Owner yet")),
        ("/json", {"label": "Assignee"}, {"label": "Owner"}),
        ("/xml", xml("<role>Assignee</role>"), xml("<role>Owner</role>")),
        ("/csv", csv("Id,Assignee,Due\n1,a,b"), csv("Id,Owner,Due\n1,a,b")),
        ("/header", with_headers("X-Sort: Assignee"), with_headers("X-Sort: Owner")),
    ) == ['"Assignee" became "Owner"']


def test_a_rounding_is_one_cause_and_is_named_by_its_label(titles):
    assert titles(
        *((table(1, base, 1), table(1, new, 1)) for base, new in (("1.25", "1.2"), ("3.47", "3.5"), ("7.01", "7.0"))),
        ("/sum", page("<b>27.00</b>"), page("<b>27.0</b>")),
    ) == ["Column Total and 1 other value are rounded to one decimal"]


def test_a_lost_key_is_one_cause_in_json_and_xml(titles):
    assert titles(
        ("/json", {"id": 1, "done_ratio": 0}, {"id": 1}),
        ("/xml", xml("<id>1</id><done-ratio>0</done-ratio>"), xml("<id>1</id>")),
    ) == ["done_ratio is gone"]


def test_members_that_go_together_are_one_cause(titles):
    assert titles(({"id": 1, "a": 1, "b": 1, "c": 1}, {"id": 1})) == ["a, b and c are gone"]


def test_unrelated_changes_in_the_same_pairs_stay_apart(titles):
    base = {"stock": 1, "open": 1, "name": "Oak", "tax": 5, "old": 1}
    assert len(titles(*[(base, {"stock": 0, "open": 0, "name": "Ash", "tax": "5", "new": 1})] * 3)) == 6


def test_a_list_with_other_items_is_one_cause(titles):
    def items(first):
        return {"items": [{"id": n, "title": f"t{n}", "price": n * n} for n in range(first, first + 3)]}

    assert titles((items(1), items(4)), (items(7), items(11))) == ["$.items shows other items"]


def test_a_redesign_hides_no_loss_and_no_error(titles):
    base = "".join(f'<{tag} class="a-{tag}">Text</{tag}>' for tag in TAGS) + "<button>Buy</button><h2>Price</h2>"
    new = "".join(f'<{tag} class="b-{tag}">Text</{tag}>' for tag in TAGS) + "<button disabled>Buy</button>"
    assert titles((page(base), page(new)), ("/b", page("<p>a</p>"), page("<p>a</p><pre>Fatal error</pre>"))) == [
        "Attribute disabled of body button was added",
        "Classes and styles changed in many places",
        'Heading "Price" is gone',
        'Text "Fatal error" was added',
    ]


def test_a_cause_accepts_its_own_edits_of_a_finding_that_has_two(tmp_path):
    folder, rules = store(tmp_path / "store", [(table(3, "9.50", 1), table(2, "0.00", 1))]), tmp_path / "neo.toml"
    delta = compared(folder)
    items, total = delta.causes
    assert (items.title, total.title) == ('Column Items: "3" became "2"', 'Column Total: "9.50" became "0.00"')
    assert items.fingerprints == total.fingerprints
    accept_findings(delta, [items.id], "Intended", rules, None)
    after = compared(folder, rules.read_text())
    assert [(cause.status, cause.title) for cause in after.causes] == [
        ("issue", total.title),
        ("accepted", items.title),
    ]


def test_a_cause_keeps_its_id_when_it_spreads(tmp_path):
    pairs = [({"a": "Assignee"}, {"a": "Owner"}), ({"b": "Assignee"}, {"b": "Owner"})]
    first, both = (compared(store(tmp_path / str(count), pairs[:count])) for count in (1, 2))
    assert [cause.id for cause in first.causes] == [cause.id for cause in both.causes]
    assert find_causes(both.findings) == both.causes


@pytest.mark.parametrize("name", ["redmine", "nextjs", "fastapi"])
def test_five_real_changes_are_five_causes_or_a_few_more(tmp_path, name):
    neo("import", case(f"apps/{name}-changed.jsonl.gz"), "store", cwd=tmp_path)
    printed = neo("compare", "store", "--all", "--workers", "1", cwd=tmp_path).stdout
    delta = json.loads((tmp_path / "delta.json").read_text())
    assert 5 <= len(delta["causes"]) <= 7
    assert printed.startswith(f"{len(delta['causes'])} potential issues")
    findings = {each["fingerprint"]: each for each in delta["findings"] if each["status"] == "issue"}
    assert {name for cause in delta["causes"] for name in cause["fingerprints"]} == findings.keys()


def test_a_graphql_field_is_one_cause_under_each_of_its_aliases(tmp_path):
    def query(number, text, base, new):
        request = Request(method="POST", url="http://shop.test/graphql", body=json.dumps({"query": text}))
        return sides(number, {"data": {"event": base}}, {"data": {"event": new}}, request=request)

    upload(
        tmp_path,
        query(0, "{ event(id: 1) { price seats } }", {"price": 7, "seats": 1}, {"price": 3, "seats": 1}),
        query(1, "{ event(id: 2) {\n cost: price\n id } }", {"cost": 9, "id": 2}, {"cost": 4, "id": 2}),
    )
    assert [cause.title for cause in compared(tmp_path).causes] == ["price changed (for example, 9 became 4)"]


def test_a_fault_inside_an_intended_change_has_its_own_title_and_count(tmp_path):
    delta = compared(store(tmp_path, [({"price": n}, {"price": 0 if n > 27 else 100 * n}) for n in range(1, 31)]))
    assert [(cause.title, cause.pairs) for cause in delta.causes] == [
        ("price is multiplied by 100", 27),
        ("price became 0", 3),
    ]
    notes = accept_findings(delta, [delta.findings[0].fingerprint], "Cents", tmp_path / "neo.toml", None)[1]
    assert "stands in several causes" in notes[-1]


def test_a_title_names_each_column_that_shows_the_change(titles):
    assert titles(*((table(1, n, n), table(1, n + 7, n + 7)) for n in (2, 3, 4))) == [
        'Column Tax and Column Total changed (for example, "2" became "9")'
    ]


def test_a_header_that_comes_with_a_status_follows_from_it(titles):
    challenge = a_response(status=401, headers=[("WWW-Authenticate", "Bearer")])
    assert titles((a_response(status=403), challenge)) == ["Status 403 became 401"]


@pytest.mark.parametrize(
    ("revisions", "title"),
    [("1", 'Paragraph: "(#1)" became "(#)"'), ("12", 'Paragraph changed (for example, "(#1)" became "(#)")')],
)
def test_a_number_with_no_word_beside_it_is_quoted_with_its_signs(titles, revisions, title):
    line = "<p>Dec. 31, 2026, 12:53 p.m. (#{}) by the editor"
    assert titles(*((page(line.format(number)), page(line.format(""))) for number in revisions)) == [title]
