import json
import subprocess
import sys
import sysconfig
from pathlib import Path

from tests.support.commands import neo_here
from tests.support.processes import neo
from tests.support.programs import ROOT, program

REGRESSIONS = {
    ("status", "changed", "status", "GET /api/search"),
    ("json", "type_changed", "$.price", "GET /api/items/{id}"),
    ("header", "removed", "set-cookie:session@httponly", "GET /account"),
    ("html", "removed", "button#buy", "GET /items/{id}"),
    ("html", "changed", "p.delivery", "GET /items/{id}"),
    ("calls", "repeated", "stock GET /stock", "GET /api/items"),
    ("request", "changed", "$.amount", "POST /charges"),
}


def issues(folder):
    findings = json.loads((folder / "delta.json").read_text())["findings"]
    return {
        (found["comparator"], found["kind"], found["path"], *found["routes"]): found
        for found in findings
        if found["status"] == "issue"
    }


def test_the_demo_finds_each_deliberate_regression_and_none_of_the_noise(tmp_path, minio_store):
    # The user's own settings must not affect the demo.
    # Without a PATH it finds no browser, and takes no pictures.
    result = neo("demo", "-o", tmp_path, "--store", minio_store, env={"MIRROR_METHODS": "POST", "PATH": ""})
    assert result.returncode == 0, result.stderr
    found = issues(tmp_path)
    assert set(found) == REGRESSIONS
    assert "accept-language" in found["html", "changed", "p.delivery", "GET /items/{id}"]["trait"].lower()
    traits = {finding["trait"] for finding in found.values()}
    assert {"query key q has a non-ASCII character", 'N\'s reply has the class "sale"'} <= traits
    assert str(tmp_path / "report" / "index.html") in result.stdout
    assert "Customers placed 8 orders, and the payments service made 8 charges" in result.stderr
    stored = neo_here("export", minio_store, "--side", "NEW").stdout
    assert "Receipts go to neo_email_" in stored
    assert "@example.com" not in stored
    assert "4111 1111" not in stored
    assert "Kettle-1-tea" not in stored


def test_the_demo_works_from_a_built_wheel(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    program("chromedriver")

    def run(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    # `build` makes the wheel from the sdist, so this shows that both hold the linked folders.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    run(sys.executable, "-m", "venv", "--without-pip", "env")
    [wheel] = tmp_path.glob("dist/*.whl")
    run(sys.executable, "-m", "pip", "--python", "env/bin/python", "install", "--no-deps", "--no-index", wheel)
    # The new environment shares the dependencies but not the editable install, because .pth files do not nest.
    (next(tmp_path.glob("env/lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    installed = run("env/bin/python", "-c", "import neo.reports; print(neo.reports.__file__)")
    assert Path(installed.strip()).is_relative_to(tmp_path)

    run(program("make"), "--file", ROOT / "Makefile", "demo", "VENV=env", "--assume-old", "env/.core")
    assert set(issues(tmp_path / "neo-demo")) == REGRESSIONS
    assert issues(tmp_path / "neo-demo")["html", "removed", "button#buy", "GET /items/{id}"]["visible"]


def test_a_missing_bucket_is_named_before_anything_starts(tmp_path, moto_store):
    result = neo("demo", "-o", tmp_path, "--store", "s3://no-such-bucket/neo")
    assert (result.returncode, len(result.stderr.splitlines())) == (2, 1)
    assert "no-such-bucket" in result.stderr
