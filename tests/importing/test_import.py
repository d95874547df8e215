import codecs
import gzip
import json

import pytest

from neo.mirror_id import is_id
from neo.storage import lines, segment_reader
from tests.storage.contents import a_line, files_in, records_in, run
from tests.support.programs import case


@pytest.fixture
def store(tmp_path):
    return tmp_path / "store"


@pytest.fixture
def import_(tmp_path, store):
    def import_(content, *flags, **options):
        (tmp_path / "in.jsonl").write_bytes(content.encode() if isinstance(content, str) else content)
        return run("import", tmp_path / "in.jsonl", store, *flags, **options)

    return import_


def with_password(password):
    return {"method": "GET", "url": f"http://shop.test/?password={password}"}


def test_a_real_recording_goes_into_s3_and_comes_out_again(minio_store):
    result = run("import", case("apps/datasette-0.65.jsonl.gz"), minio_store)

    assert result.stdout == f"Imported 447 records (149 BASE, 149 NEW, 149 CONTROL) into {minio_store}\n"
    exported = [json.loads(line) for line in run("export", minio_store, "--side", "new").stdout.splitlines()]
    assert [record["side"] for record in exported] == ["NEW"] * 149


def test_a_second_har_file_is_paired_with_the_first(store):
    for side in ("BASE", "NEW", "NEW"):
        assert run("import", case("har/firefox.har"), store, "--side", side).exit_code == 0

    base, new = ([record.id for record in records_in(store) if record.side == side] for side in ("BASE", "NEW"))
    assert (len(base), new) == (14, base)


def test_importing_twice_counts_once_even_under_another_mask_key(import_, store):
    content = a_line(0, request=with_password("one")) + a_line(1)
    assert "MIRROR_SECRET is not set" in import_(content).stderr
    files = files_in(store)

    assert import_(content, env={"MIRROR_SECRET": "shared"}).stderr == ""
    assert files_in(store) == files

    import_(content + a_line(2))
    assert len(run("export", store).stdout.splitlines()) == 3


def test_calls_that_differ_only_in_a_secret_stay_apart_but_their_exchange_does_not_reveal_it(import_, store, tmp_path):
    import_("".join(a_line(request=with_password(pin)) for pin in ("1111", "2222", "1111")))
    run("import", "-", tmp_path / "other", input=a_line(request=with_password("9999")))

    exchanges = {record.exchange for record in records_in(store)}
    assert len(exchanges) == 2
    assert records_in(tmp_path / "other")[0].exchange in exchanges


def test_a_claim_to_be_masked_is_not_trusted_and_masking_twice_changes_nothing(import_, store, tmp_path):
    import_(a_line(request=with_password("hunter2")))
    (honest,) = records_in(store)
    import_(a_line(1, request=with_password("hunter2"), mask_key=honest.mask_key, mask_rules=honest.mask_rules))

    assert "hunter2" not in repr(records_in(store))
    run("import", "-", tmp_path / "again", input=run("export", store).stdout)
    assert set(map(repr, records_in(tmp_path / "again"))) == set(map(repr, records_in(store)))


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "\r").encode(),
        lambda text: text.replace("\n", " \n\n").strip().encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
        lambda text: gzip.compress(text[:50].encode()) + gzip.compress(text[50:].encode()),
        lambda text: lines.compress(text.encode()),
    ],
)
def test_an_ordinary_file_reads_like_a_clean_one(import_, store, save):
    assert import_(save(a_line(0) + a_line(1))).exit_code == 0
    assert [record.response.body for record in records_in(store)] == ["café", "café"]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ('{"id": "hunter2\n', "not valid JSON"),
        ("[1]\n", "it is not a record"),
        ('1.2.3.4 - - "GET / HTTP/1.1" 200\n', "it is not a record"),
        ('{"x": ' + "[" * 100_000 + "\n", "nested too deeply"),
        (a_line(id=None), "missing required field `id`"),
        (a_line(side="hunter2"), "`side` must be BASE, NEW or CONTROL"),
        (a_line(side=None), "it has no `side`"),
        (a_line(format=2), "`format` must be 1"),
        (a_line(pool="../hunter2"), "`pool` cannot be used"),
        (a_line(response=None), "neither `response` nor `error`"),
        (a_line(response={"status": "hunter2"}), "$.response.status"),
        (a_line(response={"status": 200, "headers": ["hunter2"]}), "`response.headers` must be a list of pairs"),
        (a_line(response={"status": 200, "body": "a", "body_base64": "YQ=="}), "more than one of"),
        (a_line(started_at="01/02/2026"), "`started_at` must be a time"),
        (a_line(started_at=20260105), "`started_at` must be a time"),
        (a_line(duration_ms=-1), "`duration_ms`"),
        (a_line(failure="hunter2"), "$.failure"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_line_is_named_without_its_values_and_nothing_is_imported(import_, store, broken, cause):
    result = import_(a_line(0) + "\n" + broken + a_line(1))

    assert result.exit_code == 2
    assert "in.jsonl line 3: " in result.stderr
    assert cause in result.stderr
    assert "hunter2" not in result.output
    assert files_in(store) == []


def test_files_that_hold_no_whole_records_are_refused(import_, store, tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "MAX_LINE_BYTES", 1024 * 1024)
    results = {
        "ends too early": import_(gzip.compress(a_line().encode() * 9)[:-4]),
        "holds no records": import_("\n"),
        "a line is longer than 1 MB": import_(gzip.compress(b"x" * 3_000_000)),
        "absent: No such file": run("import", tmp_path / "absent", store),
    }

    assert [cause for cause, result in results.items() if result.exit_code != 2 or cause not in result.stderr] == []
    assert files_in(store) == []


def test_a_missing_bucket_is_named(minio_store):
    result = run("import", "-", "s3://no-such-bucket/neo", input=a_line())

    assert result.exit_code == 2
    assert "s3://no-such-bucket/neo: the bucket does not exist" in result.stderr


def test_half_a_surrogate_pair_does_not_break_an_import(import_, store):
    assert import_(a_line().replace("café", "cut \\ud83d")).exit_code == 0
    assert records_in(store)[0].response.body == "cut ?"


def test_external_ids_pair_across_minutes_and_files(import_, store):
    import_(a_line(id="req-1", started_at="2026-01-05T23:59:59Z") + a_line(id=2))
    later = {"side": "NEW", "started_at": "2026-01-06T03:00:00Z"}
    import_(a_line(id="2", **later) + a_line(id="req-1", **later))

    base, new = ({record.id for record in records_in(store) if record.side == side} for side in ("BASE", "NEW"))
    assert base == new
    assert [is_id(mirror_id) for mirror_id in base] == [True, True]


def test_side_relabels_a_file_of_one_side_but_never_a_mixed_one(import_, store):
    assert "both BASE and NEW" in import_(a_line() + a_line(side="NEW"), "--side", "NEW").stderr

    import_(a_line(0) + a_line(1), "--side", "control")
    run("import", "-", store / "BASE", "--pool", "cart", input=a_line(side="NEW") + a_line(side=None, pool=None))

    assert sorted((record.side, record.pool) for record in records_in(store)) == [
        ("BASE", "cart"),
        ("CONTROL", "shop"),
        ("CONTROL", "shop"),
        ("NEW", "shop"),
    ]


@pytest.mark.parametrize("external_id", ["Req-17", "17", "6F9619FF-8B86-4011-B42D-00C04FC964FF"])
def test_show_finds_records_by_the_id_that_they_were_imported_with(import_, store, external_id):
    later = "2026-01-05T10:19:00Z"
    import_(a_line(id=external_id) + a_line(id="other", started_at=later))
    import_(a_line(id=external_id, side="NEW", started_at=later))
    shown = run("show", store, external_id)
    assert (shown.exit_code, shown.stdout.count("shop GET /items -> 200")) == (0, 2)
    assert "has no record of req-18" in run("show", store, "req-18").stderr


def test_the_search_for_an_external_id_ends_at_its_limit(import_, store, monkeypatch):
    monkeypatch.setattr(segment_reader, "MAX_SEGMENTS_SEARCHED", 1)
    import_(a_line(id="early") + a_line(id="late", started_at="2026-01-05T10:19:00Z"))
    assert run("show", store, "late").exit_code == 0
    assert "give the id that a report shows" in run("show", store, "early").stderr
