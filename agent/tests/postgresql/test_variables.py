import pytest

from neo_agent.postgresql.statements import parse
from neo_agent.postgresql.variables import Variables

AT_START = {"timezone": "UTC"}


@pytest.mark.parametrize(
    ("script", "changed"),
    [
        ("SET TIME ZONE 'Asia/Tokyo'", {"timezone": "Asia/Tokyo"}),
        ("SET TIME ZONE 'Asia/Tokyo'; RESET TIME ZONE", {}),
        ("SET TIME ZONE 'Asia/Tokyo'; SET TIME ZONE LOCAL", {}),
        ("SET timezone = 'Asia/Tokyo'; SET timezone TO default", {}),
        ("SET search_path TO one, two", {"search_path": "one, two"}),
        ("SET search_path TO one; SET LOCAL search_path TO DEFAULT", {}),
        ("SET LOCAL search_path TO one; SET search_path TO two", {"search_path": "two"}),
        ('SET LOCAL search_path TO one; RESET "search_path"', {}),
        ("SET app.tenant = 'a'; SET LOCAL search_path TO one; RESET ALL", {}),
        ("SET app.tenant = 'default'", {"app.tenant": "default"}),
        ("SELECT set_config('app.tenant', 'local', true)", {"app.tenant": "local"}),
    ],
)
def test_variables_are_followed_as_the_server_does(script, changed):
    variables = Variables({"TimeZone": "UTC"})
    for sql in script.split("; "):
        variables.set(parse(sql.encode()), [])
    assert variables.current() == AT_START | changed


@pytest.mark.parametrize(("is_committed", "kept"), [(True, {"search_path": "one"}), (False, {})])
def test_only_a_committed_set_outlives_its_transaction(is_committed, kept):
    variables = Variables({})
    variables.begin_transaction()
    for sql in b"SET search_path TO one", b"SET LOCAL app.tenant = 'a'":
        variables.set(parse(sql), [])
    variables.end_transaction(is_committed)
    assert variables.current() == kept
