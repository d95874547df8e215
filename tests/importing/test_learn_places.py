"""`neo mask --learn` adds places to the rules, and `neo import` learns from its whole file."""

import json

import msgspec
import pytest

from neo.rules import load_rules
from neo.rules.mask import PersonPlace
from neo.storage import Spool, open_store, read_places
from tests.storage.contents import records_in
from tests.support.commands import neo_here
from tests.support.records import a_record, a_response, an_id

VISIT = [
    a_record(id=an_id(1), path="/notes/7", response=a_response("<h2>Kwabena Asante</h2>")),
    a_record(id=an_id(2), path="/notes/8", response=a_response("<h2>Ada Berg</h2>")),
    a_record(id=an_id(3), path="/api/me", response=a_response({"first_name": "Ada", "last_name": "Berg"})),
]
PLACE = PersonPlace("name", "h2", "/notes/*")
OLD = '{ holds = "phone", at = "p" }'


@pytest.fixture
def visit(tmp_path):
    path = tmp_path / "visit.jsonl"
    path.write_bytes(msgspec.json.Encoder().encode_lines(VISIT))
    return path


@pytest.mark.parametrize(
    "before",
    [
        "",
        "# Ours\n[mirror]\n",
        '\ufeff# Ours\r\n[Mask]\r\nkeys = ["loyalty_id"]  # Why\r\n\r\n[compare]\r\n',
        f"[mask]\nplaces = [\n  # Why\n  {OLD},  # Ours\n]\n",
        f"[mask]\nplaces = {OLD}\n",
        '[[mask.places]]  # Ours\nholds = "phone"\nat = "p"\n',
        'mask = { keys = ["loyalty_id"] }  # Ours\n',
        'mask.keys = ["loyalty_id"]  # Ours\n',
    ],
)
def test_places_are_added_once_and_the_rest_of_the_rules_stays(tmp_path, visit, before):
    config = tmp_path / "neo.toml"
    config.write_bytes(before.encode())
    old = load_rules(config).mask

    assert "Added 1 place" in neo_here("mask", "--learn", visit, "--config", config).output
    after = config.read_bytes().decode()

    assert load_rules(config).mask == msgspec.structs.replace(old, places=(*old.places, PLACE))
    assert [after.count(text) for text in ("# Ours", "# Why", "\ufeff", "Berg")] == [
        before.count(text) for text in ("# Ours", "# Why", "\ufeff", "Berg")
    ]
    assert ("\r\n" in after) == ("\r\n" in before)
    assert "is unchanged" in neo_here("mask", "--learn", visit, "--config", config).output


def test_a_har_file_makes_a_new_rules_file(tmp_path):
    entries = [
        {
            "startedDateTime": "2027-01-01T00:00:00Z",
            "request": {"method": "GET", "url": record.request.url, "headers": []},
            "response": {
                "status": 200,
                "headers": [{"name": name, "value": value} for name, value in record.response.headers],
                "content": {"text": record.response.body},
            },
        }
        for record in VISIT
    ]
    (tmp_path / "visit.har").write_text(json.dumps({"log": {"entries": entries}}))

    neo_here("mask", "--learn", tmp_path / "visit.har", "--config", tmp_path / "new.toml")

    assert load_rules(tmp_path / "new.toml").mask.places == (PLACE,)


@pytest.mark.parametrize("content", [None, "", "<h2>Ada Berg</h2>"])
def test_a_file_without_records_is_refused_and_nothing_is_written(tmp_path, visit, content):
    if content is not None:
        (tmp_path / "page").write_text(content)

    result = neo_here("mask", "--learn", visit, tmp_path / "page", "--config", tmp_path / "neo.toml")

    assert (result.exit_code, str(tmp_path / "page") in result.output, "Berg" in result.output) == (2, True, False)
    assert not (tmp_path / "neo.toml").exists()


def test_a_visit_that_labels_nobody_is_refused(tmp_path, visit):
    visit.write_bytes(msgspec.json.Encoder().encode_lines(VISIT[:2]))

    result = neo_here("mask", "--learn", visit, "--config", tmp_path / "neo.toml")

    assert (result.exit_code, "nothing can be learned" in result.output) == (2, True)


def test_a_place_that_another_covers_is_not_added(tmp_path):
    wide, narrow = PersonPlace("name", "h2", "/repos/*/*"), PersonPlace("name", "h2", "/repos/*/shop")
    spool = Spool(tmp_path / "spool", str(tmp_path / "store"), 10**8)
    spool.set_places([narrow, wide])
    assert spool.close(60)

    neo_here("mask", "--learn", tmp_path / "store", "--config", tmp_path / "neo.toml")

    assert load_rules(tmp_path / "neo.toml").mask.places == (wide,)


def test_an_import_masks_its_first_record_by_what_its_last_shows(tmp_path, visit):
    neo_here("import", visit, tmp_path / "store")

    assert [record.response.body[:13] for record in records_in(tmp_path / "store")][:2] == ["<h2>neo_name_"] * 2
    assert read_places(open_store(tmp_path / "store")) == {PLACE}


def test_the_places_of_a_running_proxy_are_taken_from_its_store(tmp_path):
    spool = Spool(tmp_path / "spool", str(tmp_path / "store"), 10**8)
    spool.set_places([PLACE])
    assert spool.close(60)

    neo_here("mask", "--learn", tmp_path / "store", "--config", tmp_path / "neo.toml")

    assert load_rules(tmp_path / "neo.toml").mask.places == (PLACE,)
