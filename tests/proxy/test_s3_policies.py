"""Each command on MinIO, with keys that have exactly its policy from deploy/."""

import json
import os
from fnmatch import fnmatchcase

import boto3
import pytest
from botocore.exceptions import ClientError

from neo.loss import Loss
from neo.storage import list_segments, open_store, write_losses, write_records
from neo.storage.layout import is_written_once
from tests.proxy.running import SECRET, losses, records
from tests.storage.contents import a_line, run
from tests.support.processes import NEO, free_port, neo, wait_until
from tests.support.programs import ROOT
from tests.support.records import START, a_record
from tests.support.s3 import keys_under, s3_client

DEPLOY = ROOT / "deploy"
JOBS = ("proxy", "compare", "import", "fleet", "prune")


@pytest.fixture
def keys(minio_store):
    return {job: keys_under(job, minio_store) | {"MIRROR_SECRET": SECRET} for job in JOBS}


def succeeds(*arguments, env, **options):
    result = run(*arguments, env=env, **options)
    assert result.exit_code == 0, result.output
    return result.stdout


def test_mirroring_from_the_pick_to_the_kill_switch(proxy, origin, minio_store, keys):
    new = origin()
    entry = proxy(origin().url, target_hostname=new.url, enabled="auto", store=minio_store, env=keys["proxy"]).ready()
    pick = ["fleet", "pick", minio_store, "--for", "1h"]
    wait_until(lambda: run(*pick, env=keys["fleet"]).exit_code == 0, "the host to be picked")
    wait_until(lambda: entry.get().status and new.seen, "a copy")
    entry.get("/logout")
    assert "1 picked" in succeeds("fleet", "status", minio_store, env=keys["fleet"])
    assert "can be written" in run("doctor", "--env-file", entry.env_file, env=keys["proxy"]).stdout
    succeeds("fleet", "stop", minio_store, env=keys["fleet"])
    assert json.loads(open_store(minio_store).get("FLEET/default/lease.json"))["stopped"]
    wait_until(lambda: {record.side for record in records(minio_store)} == {"BASE", "NEW"}, "both sides")
    entry.stop()
    assert "cannot" not in entry.process.log


def test_keys_of_the_wrong_job_are_told_which_permission_they_lack(minio_store, keys, tmp_path):
    refused = run("fleet", "stop", minio_store, env=keys["proxy"])
    assert refused.stderr.startswith("neo: NO pool is stopped: ")
    assert "must allow s3:ListBucket for mirror/FLEET" in refused.stderr
    settings = {
        "MIRROR_ENABLED": "auto",
        "MIRROR_TARGET_HOSTNAME": os.environ["AWS_ENDPOINT_URL"],
        "MIRROR_PERCENTAGE": "1",
        "MIRROR_RESPONSE_DISPATCH_PATH": minio_store,
        "MIRROR_SPOOL_DIR": str(tmp_path),
    }
    succeeds("doctor", env=keys["proxy"] | settings)
    open_store(minio_store).put("FLEET/default/lease.json", b"{}")
    checked = run("doctor", env=keys["import"] | settings)
    assert (checked.exit_code, "must allow s3:GetObject for mirror/FLEET" in checked.stdout) == (2, True)


def test_a_collector_needs_no_more_than_a_proxy(start, minio_store, keys):
    port = free_port()
    start([*NEO, "collector", minio_store, "--listen", f"127.0.0.1:{port}"], port, env=keys["proxy"])
    collector = open_store(f"http://127.0.0.1:{port}")
    collector.check(write=True)
    assert collector.get("FLEET/shop/lease.json") is None
    for _ in range(2):
        write_records(collector, [a_record()])
        write_losses(collector, [Loss(minute=START, pool="shop", host="a", cause="spool_full", count=1)], "a-0")
    assert (len(records(minio_store)), losses(minio_store)) == (1, {"spool_full": 1})


def test_records_from_import_and_replay_to_prune(origin, minio_store, keys, tmp_path):
    (tmp_path / "old.jsonl").write_text("".join(a_line(id="req-1", side=side) for side in ("BASE", "NEW")))
    (tmp_path / "urls.txt").write_text("/a\n/b\n")
    succeeds("import", tmp_path / "old.jsonl", minio_store, env=keys["import"])
    builds = ["--base", origin().url, "--new", origin().url, "--pool", "shop"]
    succeeds("replay", tmp_path / "urls.txt", *builds, "--store", minio_store, env=keys["import"])
    compared = neo("compare", minio_store, "--all", "--workers", 1, env=keys["compare"], cwd=tmp_path)
    assert compared.returncode == 0, compared.stdout + compared.stderr
    assert json.loads((tmp_path / "delta.json").read_text())["totals"]["pairs"] == 3
    assert "/items" in succeeds("show", minio_store, "req-1", env=keys["compare"])
    assert len(succeeds("export", minio_store, env=keys["compare"]).splitlines()) == 6
    succeeds("mask", "--learn", minio_store, "--config", tmp_path / "neo.toml", env=keys["compare"])
    succeeds("prune", minio_store, "--older-than", "1d", env=keys["prune"])
    assert len(records(minio_store)) == 4


def test_each_policy_allows_no_more_than_its_job_needs(minio_store, keys):
    bucket, store = minio_store.split("/")[2], open_store(minio_store)
    write_records(store, [a_record()])
    segment, lease, heartbeat = list_segments(store)[0].key, "FLEET/shop/lease.json", "FLEET/shop/hosts/a.json"
    readers = {"compare", "import", "prune"}
    allowed = {
        ("list_objects_v2", None): set(),
        ("list_objects_v2", "BASE/"): readers,
        ("list_objects_v2", "FLEET/"): readers | {"fleet"},
        ("list_objects_v2", lease): set(JOBS),
        ("get_object", segment): {"compare", "import"},
        ("get_object", lease): {"proxy", "fleet"},
        ("get_object", heartbeat): {"fleet"},
        ("put_object", segment): {"proxy", "import"},
        ("put_object", lease): {"fleet"},
        ("put_object", "FLEET/shop/stop/lease.json"): {"fleet"},
        ("put_object", heartbeat): {"proxy"},
        ("put_object", "elsewhere"): set(),
        ("delete_object", segment): {"prune"},
        ("delete_object", lease): set(),
        ("delete_object", heartbeat): {"fleet"},
    }
    store.put(lease, b"")
    store.put(heartbeat, b"")
    clients = {
        job: boto3.client(
            "s3",
            endpoint_url=os.environ["AWS_ENDPOINT_URL"],
            **{name.lower(): value for name, value in keys[job].items() if name.startswith("AWS_")},
        )
        for job in JOBS
    }

    def may(job, action, key):
        try:
            where = {"Prefix" if action.startswith("list") else "Key": f"mirror/{key}"} if key else {}
            return getattr(clients[job], action)(Bucket=bucket, **where)
        except ClientError as error:
            if error.response["Error"]["Code"] != "AccessDenied":
                raise
            return False

    assert {attempt: {job for job in JOBS if may(job, *attempt)} for attempt in allowed} == allowed


@pytest.mark.parametrize(
    "key",
    [
        "BASE/shop/2026-01-05/10/17-a-0.jsonl.zst",
        *(f"LOSSES/shop/2026-01-05/10/17-a-0{end}" for end in (".json", ".requests", ".places")),
        "FLEET/shop/hosts/a.json",
        ".neo-check",
    ],
)
def test_the_write_once_policy_covers_just_what_a_proxy_writes_conditionally(key):
    [denied] = json.loads((DEPLOY / "s3-policy-write-once.json").read_text())["Statement"]
    is_covered = any(fnmatchcase(f"arn:aws:s3:::example-bucket/mirror/{key}", one) for one in denied["Resource"])
    assert is_covered == is_written_once(key)


def test_the_lifecycle_rule_expires_records_and_the_old_versions_of_every_key(minio_endpoint, minio_store):
    client, bucket = s3_client(minio_endpoint), minio_store.split("/")[2]
    client.put_bucket_versioning(Bucket=bucket, VersioningConfiguration={"Status": "Enabled"})
    rules = json.loads((DEPLOY / "s3-lifecycle.json").read_text())
    client.put_bucket_lifecycle_configuration(Bucket=bucket, LifecycleConfiguration=rules)
    taken = client.get_bucket_lifecycle_configuration(Bucket=bucket)["Rules"]
    for key in ("BASE/x", "NEW/x", "CONTROL/x", "LOSSES/x", "FLEET/shop/hosts/a.json", ".neo-check"):
        expires = "Expiration" in client.put_object(Bucket=bucket, Key=f"mirror/{key}")
        assert expires == key.endswith("/x"), key
        [rule] = [rule for rule in taken if f"mirror/{key}".startswith(rule["Filter"]["Prefix"])]
        assert rule["NoncurrentVersionExpiration"] == {"NoncurrentDays": 1}
