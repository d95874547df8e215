"""Runs five proxies in `auto` mode with MinIO as their store, and with every interval as it is in production."""

import itertools
import json
import os
import signal
import urllib.request

from tests.storage.contents import records_in, run
from tests.support.processes import NEO, free_port, is_listening, wait_until


def test_five_proxies_follow_a_pick_the_loss_of_picked_ones_and_a_stop(minio_store, start, an_application):
    new = an_application()
    applications = {f"web-{number}": an_application() for number in range(5)}
    ports = {host: free_port() for host in applications}
    settings = {
        "MIRROR_ENABLED": "auto",
        "MIRROR_POOL": "shop",
        "MIRROR_TARGET_HOSTNAME": f"127.0.0.1:{free_port()}, {new.address}",
        "MIRROR_PERCENTAGE": "0",
        "MIRROR_RESPONSE_DISPATCH_PATH": minio_store,
    }
    proxies = {
        host: start(
            [*NEO, "proxy", "--listen", f":{ports[host]}", "--upstream", f"http://{application.address}"],
            env=settings | {"MIRROR_HOST": host},
        )
        for host, application in applications.items()
    }

    def hosts():
        result = run("fleet", "status", minio_store, "--json")
        return json.loads(result.stdout)[0]["hosts"] if result.exit_code == 0 else []

    def hosts_with(field, value=True):
        return {host["host"] for host in hosts() if host[field] == value}

    def pick():
        flags = ["--pool", "shop", "--count", 3, "--for", "2h", "--target", new.address, "--percentage", 100]
        return set(json.loads(run("fleet", "pick", minio_store, "--json", *flags).stdout)["hosts"])

    def visit(host, step):
        with urllib.request.urlopen(f"http://127.0.0.1:{ports[host]}/{step}/{host}", timeout=60) as response:
            assert response.status == 200

    def mirrored(step):
        return {path.rpartition("/")[2] for path in list(new.paths) if path.startswith(f"/{step}/")}

    def visit_until_mirrored(step, expected):
        def visit_all():
            for host in proxies:
                visit(host, step)
            return mirrored(step) >= expected

        wait_until(visit_all, f"copies from {expected}")

    wait_until(
        lambda: all(map(is_listening, ports.values())) and len(hosts_with("health", "healthy")) == 5, timeout=120
    )
    for host in proxies:
        visit(host, "idle")

    killed, terminated, kept = first = pick()
    visit_until_mirrored("first", first)

    os.killpg(proxies.pop(killed).pid, signal.SIGKILL)
    assert proxies.pop(terminated).stop() == 0
    wait_until(lambda: hosts_with("health", "gone") == {killed, terminated}, "the fleet to miss them")
    second = pick()
    assert second == set(proxies)
    assert kept in second
    visit_until_mirrored("second", second)

    wait_until(lambda: hosts_with("mirroring") == second)
    assert run("fleet", "stop", minio_store).exit_code == 0
    wait_until(lambda: hosts_with("mirroring") == set())
    attempts = itertools.count()

    def none_is_tagged():
        step = f"stopped-{next(attempts)}"
        for host in proxies:
            visit(host, step)
        return not any(path.startswith(f"/{step}/") for host in proxies for path in applications[host].tagged)

    wait_until(none_is_tagged)
    for host in proxies:
        visit(host, "last")
        proxies[host].terminate()
    assert [proxy.wait(60) for proxy in proxies.values()] == [0, 0, 0]

    assert (mirrored("idle"), mirrored("first"), mirrored("second"), mirrored("last")) == (set(), first, second, set())
    stored = {(record.side, record.host) for record in records_in(minio_store) if "/second/" in record.request.url}
    assert stored == {(side, host) for side in ("BASE", "NEW") for host in second}
