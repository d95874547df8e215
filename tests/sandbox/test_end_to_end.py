"""The real agents under gunicorn, PostgreSQL, and a proxy with two workers, up to the verdict."""

import json
import re

import pytest

from tests.proxy.running import SECRET, Proxy, get, records
from tests.support.processes import free_port, is_listening, neo, wait_until
from tests.support.programs import ROOT

AGENT_PYTHON = ROOT / ".venv-agent" / "bin" / "python"
TABLES = """CREATE TABLE buyers (id int, first_name text, street text);
    INSERT INTO buyers VALUES (1, 'Leocadia', 'Wren Cottage');
    CREATE TABLE orders (id serial, reference text, label text, total numeric)"""
CHECKOUTS = 12


@pytest.mark.skipif(not AGENT_PYTHON.exists(), reason="needs the agent's environment: make test")
def test_a_wrong_write_is_found_and_never_performed(postgresql, start, tmp_path):
    database = postgresql.new_database()
    postgresql.sql(TABLES, database)
    env = {"PYTHONPATH": ROOT / "agent", "PYTHONDONTWRITEBYTECODE": 1, "MIRROR_SECRET": SECRET}
    env["DATABASE"] = postgresql.url(database)

    def serve(mode, shipping):
        port = free_port()
        gunicorn = [AGENT_PYTHON, "-m", "gunicorn", "--no-control-socket", "--threads", 2, "-b", f"127.0.0.1:{port}"]
        command = [AGENT_PYTHON, "-m", "neo_agent", mode, "--", *gunicorn, "tests.sandbox.till:application"]
        start(command, env=env | {"SHIPPING": shipping}, cwd=ROOT)
        return port

    base, same, wrong = serve("record", "4.95"), serve("sandbox", "4.95"), serve("sandbox", "0")
    # Each entry stores under its own pool, so one comparison judges both builds.
    settings = {"mode": "sandbox", "methods": "POST", "on_overload": "keep", "rules": '[mirror]\ntimeout = "1m"'}
    upstream = f"http://127.0.0.1:{base}"
    entries = [
        Proxy(start, tmp_path, upstream, *flags, target_hostname=f"127.0.0.1:{port}", pool=pool, **settings)
        for pool, port, flags in (("same", same, []), ("wrong", wrong, ["--workers", 2]))
    ]
    for port in (base, same, wrong):
        wait_until(lambda: is_listening(port), "gunicorn")  # noqa: B023
        get(port, "/.neo/agent")
    form, orders = {"Content-Type": "application/x-www-form-urlencoded"}, 0
    for entry in entries:
        entry.ready()
        # A worker may serve a moment before it listens for captures.
        while entry.metrics()["requests_sampled"] < CHECKOUTS:
            assert b"for Leocadia" in entry.get("/checkout", form, "POST", b"buyer=1").body
            orders += 1
            assert orders < 1000
        assert entry.settled()["copies_sent"] == CHECKOUTS
        entry.stop()

    assert postgresql.sql("SELECT count(*), min(total) FROM orders", database) == f"{orders}|52.42"
    stored = records(entries[0].store)
    assert not [record.sandbox for record in stored if record.sandbox.uncompared or record.sandbox.diverged]
    assert not re.search("(?i)leocadia|wren", repr(stored))
    assert repr(stored).count("Brass Lantern") == 4 * CHECKOUTS
    assert neo("compare", "store", "--all", "--workers", 1, "-o", "delta.json", cwd=tmp_path).returncode == 1
    delta = json.loads((tmp_path / "delta.json").read_text())
    (cause,) = delta["causes"]
    assert "52.42 became 47.47" in cause["title"]
    assert {finding["pool"] for finding in delta["findings"] if finding["status"] == "issue"} == {"wrong"}
