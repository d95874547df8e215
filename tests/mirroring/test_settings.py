import pytest

from neo.errors import NeoError
from neo.mirroring.settings import misspelling_warnings, read_settings, read_switch, risk_warnings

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
    [warning] = risk_warnings(read_settings(environ), environ)
    assert expected in warning


def test_trace_is_mirrored_only_if_it_is_named_and_is_no_write():
    assert read_settings(ENTRY).methods == {b"GET", b"HEAD", b"OPTIONS"}
    environ = entry(methods="GET,TRACE")
    assert risk_warnings(read_settings(environ), environ) == []


def test_a_misspelt_variable_gets_a_suggestion():
    assert misspelling_warnings(entry(percent="1")) == [
        "MIRROR_PERCENT is not a setting: did you mean MIRROR_PERCENTAGE?"
    ]


def test_the_sandbox_needs_a_secret_and_warns_only_of_what_applies_to_it():
    with pytest.raises(NeoError, match='MIRROR_MODE is "sandbox", but MIRROR_SECRET is not set'):
        read_settings(entry(mode="sandbox", secret=" "))
    environ = entry(mode=" Sandbox", methods="GET,POST", target_hostname="new-1")
    assert risk_warnings(read_settings(environ), environ) == []


@pytest.mark.parametrize(
    ("text", "address"),
    [
        ("10.0.0.5", ("10.0.0.5", 0)),
        (" Entry-1:8900 ", ("entry-1", 8900)),
        ("::1", ("::1", 0)),
        ("[::1]", ("::1", 0)),
        ("[::1]:8900", ("::1", 8900)),
        (":8900", ("127.0.0.1", 8900)),
    ],
)
def test_the_capture_address_may_have_a_port(text, address):
    assert read_settings(entry(capture_address=text)).capture_address == address


@pytest.mark.parametrize("text", ["0.0.0.0", "[::]:8900", "8900", "a b", "a:99999", "http://a", "a:b"])
def test_a_capture_address_that_n_cannot_be_told_is_refused(text):
    with pytest.raises(NeoError, match=r"MIRROR_CAPTURE_ADDRESS is .*: give one address of this host"):
        read_settings(entry(capture_address=text))
