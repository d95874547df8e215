import logging

import pytest

from neo.capture.logs import _Formatter
from neo.errors import NeoError
from neo.mirroring.reload import SetupWatch, read_environment
from neo.mirroring.settings import misspelt_variables, read_settings, read_switch, risks

ENTRY = {
    "MIRROR_ENABLED": "true",
    "MIRROR_TARGET_HOSTNAME": "localhost",
    "MIRROR_PERCENTAGE": "1",
    "MIRROR_RESPONSE_DISPATCH_PATH": "s3://bucket/neo/BASE",
    "MIRROR_SECRET": "s" * 32,
}


def entry(**variables):
    return ENTRY | {f"MIRROR_{name.upper()}": value for name, value in variables.items()}


def test_values_are_read_as_meant():
    assert [read_switch(entry(enabled=text)) for text in ("TRUE", "1", " yes ", "Off", "", "Auto")] == [
        *["true"] * 3,
        *["false"] * 2,
        "auto",
    ]
    settings = read_settings(
        entry(percentage="10 %", target_hostname="a, https://b:1 ,c,", target_port=" 81", methods="get, Post")
    )
    assert (settings.percentage, settings.methods) == (10, {b"GET", b"POST"})
    assert list(map(str, settings.targets)) == ["http://a:81", "https://b:1", "http://c:81"]
    assert (settings.store.location, settings.store.side, settings.pool) == ("s3://bucket/neo", "BASE", "default")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("percentage", text) for text in ("", "ten", "101", "-1", "nan")),
        *(("target_hostname", text) for text in ("a/b", "a:x", "ftp://a", ",", "http://ann:hunter2@a")),
        *(("response_dispatch_path", text) for text in ("", "gs://a", "https://ann:hunter2@a")),
        ("target_port", "0"),
        ("methods", "*"),
        ("tracking_header", "X Y"),
        ("pool", "../x"),
        ("health_path", "health"),
        ("ca_file", "/no/such.pem"),
    ],
)
def test_a_wrong_value_names_its_variable_and_no_password(name, value):
    with pytest.raises(NeoError, match=f"^MIRROR_{name.upper()} is") as raised:
        read_settings(entry(**{name: value}))
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize(
    ("environ", "expected"),
    [
        (entry(secret=""), "MIRROR_SECRET is not set"),
        (entry(target_hostname=""), "this host only records"),
        (entry(secret="abc"), "short enough to guess"),
        (entry(control_hostname="https://a, b"), "copies go to http://b:80 as plain HTTP"),
        (entry(response_dispatch_path="http://collector:1"), "records go to collector as plain HTTP"),
        (ENTRY | {"AWS_ENDPOINT_URL": "http://minio:9000"}, "records go to minio as plain HTTP"),
        (entry(methods="GET,POST"), "MIRROR_METHODS has POST"),
    ],
)
def test_each_risk_is_one_warning(environ, expected):
    [warning] = risks(read_settings(environ), environ)
    assert expected in warning


def test_a_misspelt_variable_gets_a_suggestion():
    assert misspelt_variables(entry(percent="1")) == [
        "MIRROR_PERCENT is not a setting: did you mean MIRROR_PERCENTAGE?"
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_env_file_is_read_as_people_save_it(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("MIRROR_POOL", "overridden")
    text = "mirror_pool = shop # ours\r\n\r\n# a note\r\nexport MIRROR_SECRET='a$b#c'\r\n"
    (tmp_path / "env").write_bytes(text.encode(encoding))
    environ = read_environment(tmp_path / "env")
    assert (environ["MIRROR_POOL"], environ["MIRROR_SECRET"]) == ("shop", "a$b#c")


@pytest.mark.parametrize("line", ['MIRROR_SECRET="hunter2', "MIRROR_SECRET hunter2", "hunter2"])
def test_a_broken_line_is_named_and_not_quoted(tmp_path, line):
    (tmp_path / "env").write_text(f"A=1\n\n{line}\n")
    with pytest.raises(NeoError, match="env, line 3: give NAME=value") as raised:
        read_environment(tmp_path / "env")
    assert "hunter2" not in str(raised.value)


def test_masking_rules_do_not_lapse_with_a_half_written_or_deleted_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, value in ENTRY.items():
        monkeypatch.setenv(name, value)
    watch, file = SetupWatch(None), tmp_path / "neo.toml"
    file.write_text('mask.keys = ["shoe"]')
    assert [watch.refresh() for _ in range(3)] == [False, True, False]
    file.write_text("")
    assert not watch.refresh()
    file.unlink()
    assert [watch.refresh() for _ in range(2)] == [False, True]
    assert watch.setup.rules.mask.keys == ("shoe",)
    assert "neo.toml" in watch.fault


@pytest.mark.parametrize("logger", ["mitmproxy.proxy.server", "asyncio", "neo.proxy"])
def test_no_log_line_holds_an_exceptions_words(logger):
    secret = "hunter" + "2"
    with pytest.raises(ValueError, match=secret) as raised:
        int(secret)
    message = "it failed" if logger == "neo.proxy" else f"error: {secret}"
    record = logging.LogRecord(logger, logging.ERROR, "", 1, message, None, (raised.type, raised.value, raised.tb))
    line = _Formatter().format(record)
    assert "ValueError" in line
    assert secret not in line
