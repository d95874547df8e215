"""What kustomize makes of the example. There is no cluster, so its containers' commands run on this machine."""

import os
import shutil
import threading

import kubernetes_validate
import pytest
import yaml

from neo.proxy import supervisor
from tests.deploy.files import DEPLOY, load, localizer, output_of, recording_neo
from tests.deploy.shell import PATH, run_shell
from tests.proxy.origin import reply
from tests.proxy.running import SECRET, connect, get, receive, records
from tests.support.processes import NEO, free_port, is_listening, wait_until
from tests.support.programs import program


def build(folder):
    return list(yaml.safe_load_all(output_of(program("kustomize"), "build", folder)))


@pytest.fixture(scope="module")
def objects():
    return {found["kind"]: found for found in build(DEPLOY / "kubernetes" / "example")}


def mounted(container, folder):
    """A new folder for each of the container's mount points."""
    places = {mount["mountPath"]: folder / mount["name"] for mount in container["volumeMounts"]}
    assert not any("subPath" in mount for mount in container["volumeMounts"])
    for place in places.values():
        place.mkdir()
    return places


def project(volume, data):
    """Updates a ConfigMap's volume as the kubelet does: each file is a link through `..data`, which is swapped."""
    old = list(volume.glob("..version-*"))
    (new := volume / f"..version-{os.urandom(4).hex()}").mkdir()
    for name, text in data.items():
        (new / name).write_text(text)
    (volume / "..data_tmp").symlink_to(new.name)
    (volume / "..data_tmp").rename(volume / "..data")
    for name in data:
        if not (volume / name).is_symlink():
            (volume / name).symlink_to(f"..data/{name}")
    for folder in old:
        shutil.rmtree(folder)


def test_every_object_fits_the_strict_schema(objects):
    assert set(objects) == {"ConfigMap", "CronJob", "Deployment", "NetworkPolicy", "PersistentVolumeClaim", "Service"}
    for found in objects.values():
        kubernetes_validate.validate(found, kubernetes_validate.latest_version(), strict=True)


def test_the_sidecar_joins_only_labelled_deployments_and_keeps_what_they_have(tmp_path):
    ours, _ = yaml.safe_load_all((DEPLOY / "kubernetes/example/shop.yaml").read_text())
    pod = ours["spec"]["template"]["spec"]
    pod |= {"initContainers": [{"name": "migrate", "image": "shop:1"}], "volumes": [{"name": "files", "emptyDir": {}}]}
    other = ours | {"metadata": {"name": "worker"}}
    shutil.copytree(DEPLOY / "kubernetes/sidecar", tmp_path / "sidecar")
    (tmp_path / "all.yaml").write_text("---\n".join(map(yaml.safe_dump, [ours, other])))
    (tmp_path / "kustomization.yaml").write_text("resources: [all.yaml]\ncomponents: [sidecar]\n")
    patched, untouched = build(tmp_path)
    assert untouched == other
    assert (patched["metadata"], patched["spec"]["selector"]) == (ours["metadata"], ours["spec"]["selector"])
    result = patched["spec"]["template"]["spec"]
    assert result["containers"] == pod["containers"]
    assert [container["name"] for container in result["initContainers"]] == ["neo", "migrate"]
    assert {volume["name"] for volume in result["volumes"]} == {"files", "neo-settings", "neo-spool"}


def test_the_grace_periods_cover_the_longest_drain(objects):
    drain = supervisor._STOP_SECONDS + supervisor._COUNT_SECONDS
    assert objects["Deployment"]["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] > 30 + drain
    assert int(load("compose/compose.yaml")["services"]["neo"]["stop_grace_period"].removesuffix("s")) > drain


def test_the_sandbox_takes_only_the_entry_and_calls_nobody(objects):
    policy = objects["NetworkPolicy"]["spec"]
    entry = objects["Deployment"]["spec"]["template"]["metadata"]["labels"].items()
    assert (policy["policyTypes"], policy.get("egress")) == (["Ingress", "Egress"], None)
    [[source]] = [rule["from"] for rule in policy["ingress"]]
    assert set() < source["podSelector"]["matchLabels"].items() <= entry
    assert not policy["podSelector"]["matchLabels"].items() <= entry


def test_the_sidecar_follows_its_config_map_and_drains(objects, origin, start, tmp_path):
    released = threading.Event()
    app = origin(lambda seen: reply() if seen.path != "/slow" or released.wait(60) else None)
    new = origin(lambda _: reply())
    template = objects["Deployment"]["spec"]["template"]
    [neo] = template["spec"]["initContainers"]
    places = mounted(neo, tmp_path)
    ports = {port["name"]: free_port() for port in neo["ports"]}
    places |= {f"0.0.0.0:{port['containerPort']}": f"127.0.0.1:{ports[port['name']]}" for port in neo["ports"]}
    places |= {"127.0.0.1:8000": f"127.0.0.1:{app.port}", "shop-next:8000": new.url}
    local = localizer(places | {"s3://example-bucket/mirror": tmp_path / "store"})
    fields = {f"metadata.annotations['{name}']": value for name, value in template["metadata"]["annotations"].items()}
    env = {it["name"]: local(it.get("value") or fields[it["valueFrom"]["fieldRef"]["fieldPath"]]) for it in neo["env"]}
    env |= {"MIRROR_SECRET": SECRET, "MIRROR_SPOOL_DIR": places["/var/lib/neo"] / "spool"}
    arguments = [local(argument).replace("$(NEO_UPSTREAM)", env["NEO_UPSTREAM"]) for argument in neo["args"]]
    port = ports[objects["Service"]["spec"]["ports"][0]["targetPort"]]
    process = start([*NEO, *arguments], port, env)

    def wait_for_metric(line):
        wait_until(lambda: f"\n{line}\n".encode() in get(ports["neo-metrics"], "/metrics").body, line)

    # The ConfigMap does not exist yet.
    for probe in (neo[name]["httpGet"] for name in ("startupProbe", "readinessProbe", "livenessProbe")):
        assert get(ports[probe["port"]], probe["path"]).status == 200
    assert get(port, "/unmirrored").body == b"ok"
    wait_for_metric("neo_settings_ok 0.0")

    assert objects["ConfigMap"]["metadata"]["name"] == "neo-settings"
    data = {name: local(text) for name, text in objects["ConfigMap"]["data"].items()}
    project(places["/etc/neo"], data)
    wait_for_metric("neo_settings_ok 1.0")
    data["neo.env"] = data["neo.env"].replace("=false", "=true").replace("PERCENTAGE=1\n", "PERCENTAGE=100\n")
    project(places["/etc/neo"], data | {"neo.toml": '[mirror]\nexclude = [{ path = "/private" }]\n'})
    wait_for_metric("neo_mirror_percentage 100.0")
    assert get(port, "/private").body == b"ok"

    with connect(port) as client:
        client.sendall(b"GET /slow HTTP/1.1\r\nHost: shop\r\n\r\n")
        app.wait_for("/slow")
        process.terminate()
        wait_until(lambda: not is_listening(port), "the port to close")
        released.set()
        assert receive(client).endswith(b"\r\n\r\nok")
    assert process.wait(100) == 0, process.log
    assert new.paths() == ["/slow"]
    assert sorted(record.side for record in records(str(tmp_path / "store"))) == ["BASE", "NEW"]


@pytest.fixture
def hourly(objects, tmp_path):
    """Runs the CronJob's container. Its claim is the folder `reports`."""
    [container] = objects["CronJob"]["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"]
    local = localizer(places := mounted(container, tmp_path))
    project(places["/etc/neo"], objects["ConfigMap"]["data"])
    env = {variable["name"]: local(variable["value"]) for variable in container["env"]}
    assert container["command"][:3] == ["tini", "-g", "--"]
    return lambda **secret: run_shell(*container["command"][3:], *map(local, container["args"]), env=env | secret)


def test_the_cron_job_goes_on_from_the_last_delta_and_removes_old_reports(hourly, chain, results, tmp_path):
    reports = tmp_path / "reports"
    shutil.copy(chain.last, reports / "delta.json")
    for name in ("run-old", "run-recent"):
        (reports / name).mkdir()
    os.utime(reports / "run-old", (0, 0))
    done = hourly(NEO_STORE=chain.store)
    assert done.returncode == 1, done.stdout
    assert chain.is_continued_by(reports / "delta.json")
    assert {path.name for path in (reports / "latest").iterdir()} == results
    assert ((reports / "run-old").exists(), (reports / "run-recent").exists()) == (False, True)


def test_a_cron_job_that_crashes_keeps_the_chain_and_shows_no_old_report(hourly, tmp_path):
    reports = tmp_path / "reports"
    (reports / "run-1").mkdir()
    (reports / "run-1/index.html").write_text("Pass")
    (reports / "latest").symlink_to("run-1")
    (reports / "delta.json").write_text("the last")
    recording_neo(tmp_path / "bin", code=1)
    assert hourly(NEO_STORE="store", PATH=f"{tmp_path}/bin:{PATH}").returncode == 2
    assert ((reports / "delta.json").read_text(), list((reports / "latest").iterdir())) == ("the last", [])
