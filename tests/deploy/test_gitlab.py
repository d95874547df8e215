"""The jobs for GitLab. Their scripts really run, in one shell as on a runner, with a stand-in for pip."""

import re

import pytest
from check_jsonschema import main as check_jsonschema
from click.testing import CliRunner

from neo.cli.commands.check import command as check_command
from tests.deploy.files import DEPLOY, HOSTILE, LINES, VALUES_OF_LINES, load, output_of, recording_neo, script
from tests.deploy.shell import PATH, run_shell
from tests.proxy.origin import reply
from tests.support.programs import ROOT, program

FILE = DEPLOY / "gitlab" / "neo.gitlab-ci.yml"
JOBS = load(FILE)
PACKAGE = "/projects/7/packages/generic/neo-hourly/latest/delta.json"


def shell_text(name):
    job = JOBS[JOBS[name]["extends"]] | JOBS[name]
    return "\n".join(["set -e", *job["before_script"], *job["script"]])


def run_job(name, folder, **variables):
    script(folder / "bin" / "pip", 'for last; do :; done; test "$last" = "$NEO_PACKAGE"')
    env = {"PATH": f"{folder}/bin:{PATH}", "NEO_PACKAGE": HOSTILE, "CI_PROJECT_ID": 7, "CI_JOB_TOKEN": "a-token"}
    return run_shell(
        "bash", "-c", shell_text(name), env=env | {"CI_JOB_NAME_SLUG": "neo-hourly"} | variables, cwd=folder
    )


def published(folder):
    artifacts = JOBS[".neo"]["artifacts"]
    assert artifacts["when"] == "always"
    files = {path for name in artifacts["paths"] for path in (folder / name).rglob("*") if path.is_file()}
    files -= {path for pattern in artifacts["exclude"] for path in folder.glob(pattern)}
    assert not files or folder / artifacts["reports"]["junit"] in files
    return {path.name for path in files}


@pytest.fixture
def registry(origin):
    """Starts a package registry that answers a download as told, and takes any upload."""
    program("curl")

    def answer(seen, download):
        if seen.header("Expect"):
            seen.send(b"HTTP/1.1 100 Continue\r\n\r\n")
        seen.read_body()
        return download if seen.request.method == b"GET" else reply(status=b"201 Created")

    return lambda download: origin(lambda seen: answer(seen, download))


def test_the_jobs_and_the_manuals_use_of_them_fit_the_published_schema(tmp_path):
    # The schema takes any hidden job, so they are checked as visible ones.
    (tmp_path / "jobs.yml").write_text(re.sub(r"(?m)^\.", "", FILE.read_text()))
    samples = re.findall(r"(?ms)^```yaml\n(.*?)^```", (ROOT / "docs/pull-requests.md").read_text())
    (tmp_path / "use.yml").write_text("".join(sample for sample in samples if "extends:" in sample))
    files = [FILE, tmp_path / "jobs.yml", tmp_path / "use.yml"]
    result = CliRunner().invoke(check_jsonschema, ["--builtin-schema", "vendor.gitlab-ci", *map(str, files)])
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", [".neo-check", ".neo-hourly"])
def test_shellcheck_finds_nothing(name, tmp_path):
    output_of(program("shellcheck"), script(tmp_path / "job", shell_text(name)))


def test_a_check_with_an_issue_fails_and_publishes_all_but_the_store(builds, results, tmp_path):
    (tmp_path / "my urls.txt").write_text("".join(f"/items/{number}\n" for number in range(10)))
    done = run_job(".neo-check", tmp_path, NEO_SOURCE="my urls.txt", NEO_BASE=builds[0].url, NEO_NEW=builds[1].url)
    assert (done.returncode, "price" in done.stdout, published(tmp_path)) == (1, True, results), done.stdout


def test_variables_arrive_as_they_are_and_no_old_report_is_published(tmp_path):
    script(tmp_path / "neo-report" / "junit.xml", "")
    arguments = recording_neo(tmp_path / "bin", code=2)
    variables = dict.fromkeys(["NEO_SOURCE", "NEO_BASE", "NEO_NEW", "NEO_CONTROL", "NEO_FILL_FILE"], HOSTILE)
    variables |= dict.fromkeys(["NEO_POOL", "NEO_READY_PATH", "NEO_POSTMAN_ENVIRONMENT"], HOSTILE)
    variables |= {"NEO_HEADERS": LINES, "NEO_SITES": LINES}
    variables |= {"NEO_VISITS": "true", "NEO_METHODS": "GET,POST", "NEO_WAIT": "5m"}
    assert run_job(".neo-check", tmp_path, **variables).returncode == 2
    assert {"--methods=GET,POST", f"--fill-file={HOSTILE}", f"--postman-environment={HOSTILE}"} <= set(arguments())
    given = check_command.make_context("check", arguments()[1:]).params
    assert {given[name] for name in ("source", "base", "new", "control", "pool", "ready_path")} == {HOSTILE}
    assert given["headers"] == given["sites"] == VALUES_OF_LINES
    assert (given["visits"], given["wait"]) == (True, 300)
    assert ((tmp_path / "spliced").exists(), published(tmp_path)) == (False, set())


def test_the_hourly_job_goes_on_from_the_last_delta_and_keeps_the_new_one(chain, registry, results, tmp_path):
    api = registry(reply(chain.last.read_bytes()))
    done = run_job(".neo-hourly", tmp_path, NEO_STORE=chain.store, CI_API_V4_URL=api.url)
    assert (done.returncode, published(tmp_path)) == (1, results), done.stdout
    assert chain.is_continued_by(delta := tmp_path / "neo-report/delta.json")
    assert [(seen.request.method, seen.path, seen.header("JOB-TOKEN"), seen.body) for seen in api.seen] == [
        (b"GET", PACKAGE, "a-token", b""),
        (b"PUT", PACKAGE, "a-token", delta.read_bytes()),
    ]


@pytest.mark.parametrize(("status", "compares"), [(b"404 Not Found", True), (b"503 Away", False)])
def test_only_a_missing_delta_starts_a_new_chain_and_a_crash_keeps_none(status, compares, registry, tmp_path):
    api = registry(reply(status=status))
    recording_neo(tmp_path / "bin", code=1)
    assert run_job(".neo-hourly", tmp_path, NEO_STORE="store", CI_API_V4_URL=api.url).returncode == 2
    assert (tmp_path / "bin/arguments").exists() == compares != (tmp_path / "neo-report/last.json").exists()
    assert (len(api.seen), published(tmp_path)) == (1, set())
