"""Runs the README's commands as they stand, but for ports, the bucket, and how long the load test lasts."""

import json
import os
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from http.client import HTTPConnection
from pathlib import Path
from urllib.request import urlopen

from neo.demo import stock
from neo.demo.server import serve
from neo.demo.shop import Shop
from neo.storage import list_segments, open_store
from tests.manual.test_docs import PAGES, blocks
from tests.support.processes import free_port, wait_until
from tests.support.programs import ROOT, program

SET_UP, CHECK, ACCEPT, MIRROR, HOURLY, LOAD = blocks(PAGES["README.md"], "sh")
LOG_LINE = '203.0.113.9 - - [05/Jan/2026:10:17:00 +0000] "GET /api/items/{} HTTP/1.1" 200 99\n'


def test_the_first_two_commands_set_up_and_then_run(tmp_path):
    """A dry run: tests/demo runs `make demo`, and `make test` is what runs this one."""
    planned = [
        subprocess.check_output(
            [program("make"), "--dry-run", line.split()[1], f"VENV={tmp_path}/env"], cwd=ROOT, text=True
        )
        for line in SET_UP.splitlines()
    ]
    for plan, last_step in zip(planned, ("bin/neo demo", "bin/pytest"), strict=True):
        assert plan.index("-m venv") < plan.index("pip install") < plan.index(last_step)


def test_the_path_to_production(tmp_path, start, minio_store):
    entry, metrics = free_port(), free_port()
    env = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    with (
        serve(stock.handle) as stock_url,
        serve(Shop(stock_url).handle) as build_n,
        serve(Shop(stock_url, is_next=True).handle) as build_next,
    ):
        stand_ins = {
            "127.0.0.1:8000": build_n.removeprefix("http://"),
            "127.0.0.1:8001": build_next.removeprefix("http://"),
            "127.0.0.1:8002": build_n.removeprefix("http://"),
            "127.0.0.1:8080": f"127.0.0.1:{entry}",
            "127.0.0.1:9464": f"127.0.0.1:{metrics}",
            "s3://mirror/shop": minio_store,
            "--steady 1m": "--steady 2s --ramp-up 0s --ramp-down 0s --workers 1",
        }

        def here(script):
            for written, used in stand_ins.items():
                script = script.replace(written, used)
            return script

        def run(script):
            result = subprocess.run(
                ["bash", "-ec", here(script)], cwd=tmp_path, env=os.environ | env, capture_output=True
            )
            assert result.returncode != 2, result.stderr.decode()
            return result.returncode

        (tmp_path / "access.log").write_text("".join(map(LOG_LINE.format, range(1, 11))))
        assert run(CHECK) == 1
        assert "price" in (tmp_path / "report" / "index.html").read_text()
        assert run(ACCEPT) == 0

        settings, _, serving = MIRROR.strip().rpartition("\n")
        assert run(settings) == 0
        proxy = start(["bash", "-c", f"exec {here(serving)}"], port=entry, env=env, cwd=tmp_path)
        run("sed -i s/MIRROR_PERCENTAGE=1$/MIRROR_PERCENTAGE=100/ neo.env")
        wait_until(lambda: b"neo_mirror_percentage 100" in urlopen(f"http://127.0.0.1:{metrics}/metrics").read())
        with closing(HTTPConnection("127.0.0.1", entry)) as client:
            for number in range(1, 11):
                client.request("GET", f"/api/items/{number}")
                assert json.load(client.getresponse())["id"] == number
        assert proxy.stop() == 0
        assert {segment.side for segment in list_segments(open_store(minio_store))} == {"BASE", "NEW"}, proxy.log

        assert run(HOURLY) == 3
        window = json.loads((tmp_path / "hourly.json").read_text())["window"]
        assert datetime.fromisoformat(window["until"]) < datetime.now(UTC) - timedelta(minutes=9)
        assert run(HOURLY.replace("--after hourly.json", "--last 10m")) == 0
        assert run(LOAD) == 0
