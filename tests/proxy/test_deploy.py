"""The files of deploy/, on the programs that read them."""

import json
import shlex
import time

import boto3
import pytest
from botocore.exceptions import ClientError

from neo.cli.commands.proxy import command as proxy_command
from neo.mirror_id import new_id
from neo.mirroring.reload import read_environment
from neo.mirroring.settings import read_settings
from tests.proxy.nginx import front_config, start_nginx
from tests.proxy.running import SECRET, Load, get
from tests.support.processes import free_port, neo, wait_until
from tests.support.programs import ROOT
from tests.support.s3 import s3_client

DEPLOY = ROOT / "deploy"


def test_the_front_sends_neo_its_share_of_safe_requests_and_clears_every_tag(proxy, origin, start, tmp_path):
    app, new, port = origin(), origin(), free_port()
    entry = proxy(app.url, target_hostname=new.url).ready()
    start_nginx(start, tmp_path, port, front_config(port, app.port, entry.port, "30%"))
    forged = new_id(time.time(), SECRET.encode())
    tag = {"RequestMirrorId": forged, "RequestMirrorSide": "NEW", "RequestMirrorParent": "x"}
    for _ in range(300):
        assert get(port, "/a%2Fb//c?q=%7e", tag).status == 200
    seen_by_neo = entry.settled()["requests_seen"]
    assert 50 < seen_by_neo == len(new.seen) < 135
    assert set(app.paths()) == set(new.paths()) == {"/a%2Fb//c?q=%7e"}

    baggage = {
        f"neo={forged}.NEW": None,
        f"neo={forged}.NEW, a=1": "a=1",
        f"a=1, neo={forged}.NEW;p,b=2": "a=1,b=2",
        f"neo=x,neo={forged}.NEW": None,
        f"%6Eeo ={forged}.NEW": None,
        "neon=1,a=neo=2": "neon=1,a=neo=2",
    }
    for sent, expected in 5 * list(baggage.items()):
        get(port, "/", tag | {"baggage": sent}, "POST", b"x")
        assert (app.seen[-1].header("baggage"), app.seen[-1].header("RequestMirrorSide")) == (expected, None)
    assert entry.settled()["requests_seen"] == seen_by_neo
    assert not any(forged.encode() in seen.raw for seen in app.seen)


def test_killing_neo_behind_the_front_fails_no_request(proxy, origin, start, tmp_path):
    app, new, port = origin(), origin(), free_port()
    entry = proxy(app.url, target_hostname=new.url).ready()
    start_nginx(start, tmp_path, port, front_config(port, app.port, entry.port, "50%"))
    with Load(port, clients=8, pause=0.002) as load:
        wait_until(lambda: len(new.seen) > 100)
        for process in entry.family():
            process.kill()
        load.wait_for_more(300)
        copies = len(new.seen)
        entry.start_again()
        wait_until(lambda: len(new.seen) > copies + 50, "the front to use Neo again")
        entry.stop()
        load.wait_for_more(100)
    # These replies reach nginx in one piece, so none is ever under way.
    assert load.failures == []


def keys_under(policy, endpoint, bucket):
    text = json.dumps(json.loads((DEPLOY / policy).read_text())).replace("example-bucket", bucket)
    role = {"RoleArn": "arn:aws:iam::000000000000:role/neo", "RoleSessionName": "neo"}
    keys = boto3.client("sts", endpoint_url=endpoint).assume_role(**role, Policy=text)["Credentials"]
    return {
        "AWS_ACCESS_KEY_ID": keys["AccessKeyId"],
        "AWS_SECRET_ACCESS_KEY": keys["SecretAccessKey"],
        "AWS_SESSION_TOKEN": keys["SessionToken"],
    }


def test_the_s3_policies_allow_each_job_and_no_more(proxy, origin, minio_endpoint, minio_store, tmp_path):
    bucket = minio_store.split("/")[2]
    writing, reading = (keys_under(f"s3-policy-{job}.json", minio_endpoint, bucket) for job in ("proxy", "compare"))
    new = origin()
    entry = proxy(origin().url, target_hostname=new.url, enabled="auto", store=minio_store, env=writing).ready()
    pick = ["fleet", "pick", minio_store, "--pool", "default", "--count", 1, "--for", "1h"]
    wait_until(lambda: neo(*pick).returncode == 0, "the host to be picked", 20)
    wait_until(lambda: entry.get().status and new.seen, "a copy")
    entry.get("/logout")
    entry.stop()
    assert "ERROR" not in entry.process.log
    assert "WARNING" not in entry.process.log
    compared = neo("compare", minio_store, "--all", "-o", tmp_path / "delta.json", env=reading)
    assert compared.returncode == 0, compared.stdout + compared.stderr

    [segment, *_] = s3_client(minio_endpoint).list_objects_v2(Bucket=bucket, Prefix="mirror/BASE/")["Contents"]
    for keys, action, key in [
        (writing, "get_object", segment["Key"]),
        (writing, "delete_object", segment["Key"]),
        (writing, "put_object", "mirror/FLEET/default/lease.json"),
        (writing, "put_object", "elsewhere"),
        (reading, "put_object", segment["Key"]),
    ]:
        client = boto3.client("s3", endpoint_url=minio_endpoint, **{name.lower(): keys[name] for name in keys})
        with pytest.raises(ClientError, match="AccessDenied"):
            getattr(client, action)(Bucket=bucket, Key=key)


def test_an_s3_server_takes_the_lifecycle_rule_and_gives_records_an_expiry(minio_endpoint, minio_store):
    client, bucket = s3_client(minio_endpoint), minio_store.split("/")[2]
    rules = json.loads((DEPLOY / "s3-lifecycle.json").read_text())
    client.put_bucket_lifecycle_configuration(Bucket=bucket, LifecycleConfiguration=rules)
    expires = {
        top: "Expiration" in client.put_object(Bucket=bucket, Key=f"mirror/{top}/x")
        for top in ("BASE", "NEW", "CONTROL", "LOSSES", "FLEET")
    }
    assert expires == {"BASE": True, "NEW": True, "CONTROL": True, "LOSSES": True, "FLEET": False}


def test_the_unit_runs_a_valid_command_with_valid_settings():
    unit = (DEPLOY / "neo-proxy.service").read_text().replace("\\\n", "")
    [line] = [line for line in unit.splitlines() if line.startswith("ExecStart=")]
    _, subcommand, *flags = shlex.split(line)
    assert proxy_command.make_context(subcommand, flags).params["env_file"].name == "neo.env"
    assert read_settings(read_environment(DEPLOY / "neo.env")).percentage == 100
