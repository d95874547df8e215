"""The action and its workflows. A stand-in for the runner really runs the shell steps."""

import json
import re
import shutil
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from check_jsonschema import main as check_jsonschema
from click.testing import CliRunner

from neo.cli.commands.check import command as check_command
from tests.deploy.files import DEPLOY, HOSTILE, LINES, VALUES_OF_LINES, load, output_of, recording_neo, script
from tests.deploy.shell import BIN, run_shell
from tests.proxy.origin import reply
from tests.support.programs import ROOT, program

FOLDER = DEPLOY / "github"
ACTION = load("github/action.yml")
WORKFLOWS = sorted(FOLDER.glob("workflows/*.yml"))


class Runner:
    """It knows only the expressions and the actions that action.yml uses. pip is replaced by a link to `neo`."""

    def __init__(self, folder, api="http://127.0.0.1:1"):
        self.folder, self.log, self.earlier, self.uploaded = folder, "", {}, {}
        self.neo = BIN / "neo"
        self.env = {
            "RUNNER_TEMP": folder,
            "GITHUB_ACTION_PATH": FOLDER,
            "GITHUB_API_URL": api,
            "GITHUB_REPOSITORY": "team/shop",
            "GITHUB_REF_NAME": "main",
            "GITHUB_OUTPUT": folder / "output",
            "GITHUB_STEP_SUMMARY": folder / "summary",
        }

    @property
    def summary(self):
        return self.env["GITHUB_STEP_SUMMARY"].read_text()

    def run(self, **inputs):
        """Returns the exit code of the step that failed, or 0."""
        self.values = {
            f"inputs.{name}": str(inputs.pop(name, it.get("default", ""))) for name, it in ACTION["inputs"].items()
        }
        self.values["github.token"], code = "a-token", 0
        assert not inputs
        for step in ACTION["runs"]["steps"]:
            always, needed = re.fullmatch(r"(always\(\) && )?(?:(\S+) != '')?", step.get("if", "")).groups()
            if (code and not always) or (needed and not self.values.get(needed)):
                continue
            self.env["GITHUB_OUTPUT"].write_text("")
            given = {name: self.expand(value) for name, value in step.get("with", step.get("env")).items()}
            if "uses" in step:
                getattr(self, re.fullmatch(r"actions/(.*)@v\d+", step["uses"])[1].replace("-", "_"))(given)
            else:
                done = run_shell(
                    step["shell"], "-eo", "pipefail", "-c", step["run"], env=self.env | given, cwd=self.folder
                )
                code, self.log = done.returncode, self.log + done.stdout
            for name, value in re.findall(r"(?m)^(.*?)=(.*)", self.env["GITHUB_OUTPUT"].read_text()):
                self.values[f"steps.{step['id']}.outputs.{name}"] = value
        return code

    def expand(self, value):
        return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: self.values[found[1]], str(value))

    def setup_python(self, _):
        pip = script(
            self.folder / "pip", f'for last; do :; done; test "$last" -ef {ROOT} && ln -s {self.neo} "${{0%/*}}"'
        )
        venv = f'mkdir "$3/bin" && ln -s {pip} {sys.executable} "$3/bin"'
        self.env["GITHUB_OUTPUT"].write_text(f"python-path={script(self.folder / 'python', venv)}")

    def download_artifact(self, given):
        Path(given["path"]).mkdir()
        shutil.copy(self.earlier[given["name"], given["run-id"]], Path(given["path"], "delta.json"))

    def upload_artifact(self, given):
        folder, *excluded = given["path"].splitlines()
        self.uploaded = {path.name: path for path in Path(folder).iterdir() if f"!{path}" not in excluded}


def json_reply(value):
    return reply(json.dumps(value).encode(), b"Content-Type: application/json")


def artifact(run_id, hour, expired=False, **run):
    run = {"id": run_id, "repository_id": 1, "head_repository_id": 1, "head_branch": "main"} | run
    return {"created_at": f"2026-01-05T{hour}:17:00Z", "expired": expired, "workflow_run": run}


@pytest.mark.parametrize(("schema", "files"), [("actions", [FOLDER / "action.yml"]), ("workflows", WORKFLOWS)])
def test_the_files_fit_the_published_schemas(schema, files):
    result = CliRunner().invoke(check_jsonschema, ["--builtin-schema", f"vendor.github-{schema}", *map(str, files)])
    assert result.exit_code == 0, result.output


def test_actionlint_and_shellcheck_find_nothing(tmp_path):
    shutil.copytree(FOLDER, tmp_path / "action")
    (tmp_path / ".git").mkdir()
    (workflows := tmp_path / ".github" / "workflows").mkdir(parents=True)
    for path in WORKFLOWS:
        (workflows / path.name).write_text(path.read_text().replace("OWNER/neo/deploy/github@COMMIT", "./action"))
    # actionlint reads no steps of an action, so they become a workflow with the same inputs.
    trigger = {"workflow_call": {"inputs": {name: {"type": "string"} for name in ACTION["inputs"]}}}
    job = {"runs-on": "ubuntu-latest", "steps": ACTION["runs"]["steps"]}
    (workflows / "steps.yml").write_text(yaml.safe_dump({"on": trigger, "jobs": {"steps": job}}))
    output_of(program("actionlint"), "-shellcheck", program("shellcheck"), cwd=tmp_path)
    output_of(program("shellcheck"), FOLDER / "run.sh")


def test_no_expression_is_spliced_into_shell_text():
    jobs = [ACTION["runs"], *(job for path in WORKFLOWS for job in load(path)["jobs"].values())]
    assert [step for job in jobs for step in job["steps"] if "${{" in step.get("run", "")] == []


def test_a_check_with_an_issue_fails_and_publishes_all_but_the_store(builds, results, tmp_path):
    (tmp_path / "my urls.txt").write_text("".join(f"/items/{number}\n" for number in range(10)))
    runner = Runner(tmp_path)
    code = runner.run(source="my urls.txt", base=builds[0].url, new=builds[1].url, control=builds[0].url)
    assert (code, runner.expand(ACTION["outputs"]["exit-code"]["value"])) == (1, "1"), runner.log
    assert set(runner.uploaded) == results
    assert "price" in runner.summary
    assert runner.summary == runner.uploaded["summary.md"].read_text()
    assert re.fullmatch(r"(?s)::stop-commands::(\w{32})\n.*price.*\n::\1::\n", runner.log)


def test_inputs_arrive_as_they_are_and_a_crash_is_no_verdict(tmp_path):
    runner, arguments = Runner(tmp_path), recording_neo(tmp_path / "bin", code=1)
    runner.neo = tmp_path / "bin" / "neo"
    inputs = dict.fromkeys(["source", "base", "new", "control", "fill-file"], HOSTILE)
    inputs |= dict.fromkeys(["pool", "ready-path", "postman-environment"], HOSTILE) | {"headers": LINES, "sites": LINES}
    assert runner.run(**inputs, visits="true", methods="GET,POST", wait="5m") == 2
    assert {"--methods=GET,POST", f"--fill-file={HOSTILE}", f"--postman-environment={HOSTILE}"} <= set(arguments())
    given = check_command.make_context("check", arguments()[1:]).params
    assert {given[name] for name in ("source", "base", "new", "control", "pool", "ready_path")} == {HOSTILE}
    assert given["headers"] == given["sites"] == VALUES_OF_LINES
    assert (given["visits"], given["wait"]) == (True, 300)
    assert not (tmp_path / "spliced").exists()
    assert "no verdict" in runner.summary


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"source": "a.har"}, "Give the inputs source, base and new"),
        ({"source": "a.har", "base": "a", "new": "b", "visits": "yes"}, "visits must be true or false"),
        ({"source": "a.har", "store": "store"}, "give one of them"),
    ],
)
def test_wrong_inputs_are_refused(inputs, message, origin, tmp_path):
    runner = Runner(tmp_path, origin(lambda _: json_reply({"artifacts": []})).url)
    assert (runner.run(**inputs), message in runner.log, runner.uploaded) == (2, True, {})


def test_the_hourly_job_goes_on_from_the_latest_delta_of_its_own_branch(chain, origin, results, tmp_path):
    strangers = [artifact(2, 12, head_repository_id=9), artifact(3, 12, head_branch="fix"), artifact(4, 12, True)]
    pages = {"1": [*strangers, *[artifact(5, 10)] * 97], "2": [artifact(1, 11)]}
    api = origin(lambda seen: json_reply({"artifacts": pages[parse_qs(urlsplit(seen.path).query)["page"][0]]}))
    runner = Runner(tmp_path, api.url)
    runner.earlier["neo-hourly", "1"] = chain.last
    assert runner.run(store=chain.store, name="neo-hourly") == 1, runner.log
    assert api.seen[0].path == "/repos/team/shop/actions/artifacts?name=neo-hourly&per_page=100&page=1"
    assert api.seen[0].header("Authorization") == "Bearer a-token"
    assert set(runner.uploaded) == results
    assert chain.is_continued_by(runner.uploaded["delta.json"])
    assert "price" in runner.summary


def test_the_hourly_job_starts_no_new_chain_when_github_refuses(origin, tmp_path):
    runner = Runner(tmp_path, origin(lambda _: reply(status=b"403 Forbidden")).url)
    assert (runner.run(store="store"), runner.uploaded) == (1, {})
    assert "`actions: read`" in runner.log
