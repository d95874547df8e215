"""The Dockerfile and the compose file. There is no engine, so their commands run on this machine."""

import json
import shlex
import sys
import tomllib
from pathlib import Path

from dockerfile_parse import DockerfileParser

from neo.delta import read_delta
from tests.deploy.files import DEPLOY, localizer, output_of
from tests.deploy.shell import PATH, run_shell
from tests.proxy.running import SECRET, get
from tests.support.processes import NEO, free_port, wait_until
from tests.support.programs import ROOT, program

VARIABLES = {"BASE_IMAGE": "shop:1", "NEW_IMAGE": "shop:2", "MIRROR_SECRET": SECRET, "MINIO_PASSWORD": "testing-secret"}


def stages():
    found = []
    with (DEPLOY / "Dockerfile").open("rb") as file:
        for line in DockerfileParser(fileobj=file).structure:
            found += [{}] if line["instruction"] == "FROM" else []
            if line["instruction"] != "COMMENT":
                found[-1].setdefault(line["instruction"], []).append(line["value"])
    return found


def test_the_image_is_built_from_all_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    needed = {
        "pyproject.toml",
        project["project"]["readme"],
        *project["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"],
    }
    needed |= {str(link.resolve().relative_to(ROOT)) for link in (ROOT / "neo").iterdir() if link.is_symlink()}
    assert {name for line in stages()[0]["COPY"] for name in shlex.split(line)[:-1]} == needed


def test_the_image_has_no_root_and_no_build_tools():
    build, final = stages()
    assert final["FROM"] == [build["FROM"][0].split()[0] + "-slim"]
    assert final["USER"] == ["10001:10001"]
    assert final["COPY"] == ["--from=build /opt/neo /opt/neo"]
    steps = [shlex.split(step) for line in final["RUN"] for step in line.split("&&")]
    assert [step[2:] for step in steps if "install" in step] == [["--yes", "--no-install-recommends", "tini"]]
    assert json.loads(final["ENTRYPOINT"][0]) == ["tini", "--", "neo"]


def test_the_compose_file_mirrors_to_minio_and_reports(start, builds, results, tmp_path):
    command = [program("docker-compose"), "-f", DEPLOY / "compose" / "compose.yaml", "--env-file", "/dev/null"]
    command += ["--profile", "compare", "config", "--format", "json"]
    services = json.loads(output_of(*command, env=VARIABLES | {"DOCKER_CONFIG": str(tmp_path), "DO_NOT_TRACK": "1"}))[
        "services"
    ]
    proxy, minio, compare = services["neo"], services["minio"], services["compare"]
    assert Path(proxy["build"]["context"], proxy["build"]["dockerfile"]) == DEPLOY / "Dockerfile"

    ports = {port["target"]: free_port() for port in proxy["ports"]} | {9000: free_port()}
    places = {f"0.0.0.0:{inside}": f"127.0.0.1:{port}" for inside, port in ports.items()}
    places |= {f"127.0.0.1:{inside}": f"127.0.0.1:{port}" for inside, port in ports.items()}
    places |= {"minio:9000": f"127.0.0.1:{ports[9000]}"}
    places |= {f"{name}:8000": f"127.0.0.1:{build.port}" for name, build in zip(["base", "new"], builds, strict=True)}
    for volume in [*proxy["volumes"], *minio["volumes"], *compare["volumes"]]:
        folder = Path(volume["source"]) if volume.get("read_only") else tmp_path / Path(volume["source"]).name
        folder.mkdir(exist_ok=True)
        places[volume["target"]] = folder
    local = localizer(places)

    def environment(service):
        return {"PATH": f"{PATH}:{Path(program('minio')).parent}"} | {
            name: local(value) for name, value in service["environment"].items()
        }

    start(map(local, minio["entrypoint"]), ports[9000], environment(minio))
    wait_until(lambda: get(ports[9000], "/minio/health/cluster").status == 200, "MinIO")
    spool = {"MIRROR_SPOOL_DIR": tmp_path / "spool" / "spool"}
    neo = start([*NEO, *map(local, proxy["command"])], ports[18080], environment(proxy) | spool)
    assert proxy["healthcheck"]["test"][:2] == ["CMD", "python"]
    output_of(sys.executable, *map(local, proxy["healthcheck"]["test"][2:]))
    assert [get(ports[18080], f"/items/{number}").body for number in range(10)] == [b'{"price": 5}'] * 10
    wait_until(lambda: b"neo_records_stored_total 20.0" in get(ports[19464], "/metrics").body, "the upload")
    assert neo.stop() == 0, neo.log

    assert compare["entrypoint"][:3] == ["tini", "-g", "--"]
    done = run_shell(*compare["entrypoint"][3:], *map(local, compare["command"]), env=environment(compare))
    assert done.returncode == 1, done.stdout
    assert {path.name for path in (tmp_path / "report").iterdir()} == results
    assert [(found.path, found.pairs) for found in read_delta(tmp_path / "report/delta.json").findings] == [
        ("$.price", 10)
    ]
