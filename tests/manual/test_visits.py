"""Runs the database recipe of the page on visits, as it is written there."""

import os
import subprocess

from tests.manual.test_docs import PAGES, blocks
from tests.support.processes import wait_until

PAGE = PAGES["docs/visits.md"]
ORDERS = "SELECT string_agg(id || item, ' ' ORDER BY id) FROM orders"


def test_the_recipe_makes_and_refreshes_databases_that_production_does_not_share(postgresql, start, tmp_path):
    production = postgresql.new_database()
    postgresql.sql(
        """CREATE ROLE reader LOGIN; CREATE ROLE tester LOGIN CREATEDB;
        CREATE TABLE orders (id serial PRIMARY KEY, item text); INSERT INTO orders (item) VALUES ('tea');
        GRANT SELECT ON orders, orders_id_seq TO reader""",
        production,
    )
    (tmp_path / "refresh.sh").write_text(*blocks(PAGE, "bash"))

    def refresh(source=production):
        (command,) = blocks(PAGE, "sh")
        command = command.replace("replica.internal/shop", f"127.0.0.1:{postgresql.port}/{source}")
        command = command.replace("test-db.internal", f"127.0.0.1:{postgresql.port}")
        assert ".internal" not in command
        env = os.environ | {"PATH": f"{postgresql.programs}:{os.environ['PATH']}"}
        return subprocess.run(["sh", "-c", command], cwd=tmp_path, env=env, capture_output=True, text=True, timeout=120)

    def orders():
        copies = [postgresql.sql(ORDERS, name, "tester") for name in ("shop_next", "shop_control")]
        return [postgresql.sql(ORDERS, production), *copies]

    assert (done := refresh()).returncode == 0, done.stderr
    postgresql.sql("INSERT INTO orders (item) VALUES ('copy'); ALTER TABLE orders ADD note text", "shop_next", "tester")
    postgresql.sql("INSERT INTO orders (item) VALUES ('jam')", production)
    assert orders() == ["1tea 2jam", "1tea 2copy", "1tea"]

    assert refresh("absent").returncode != 0
    assert orders() == ["1tea 2jam", "1tea 2copy", "1tea"]

    start([postgresql.programs / "psql", postgresql.url("shop_next", "tester"), "-c", "SELECT pg_sleep(600)"])
    wait_until(lambda: postgresql.sql("SELECT 1 FROM pg_stat_activity WHERE query = 'SELECT pg_sleep(600)'"))
    assert (done := refresh()).returncode == 0, done.stderr
    assert orders() == ["1tea 2jam"] * 3
