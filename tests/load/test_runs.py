"""Whole runs: phases, figures, workers, verdicts and the page."""

import json
import os
import shlex
import signal
import statistics
from collections import defaultdict

import psutil
import pytest

from tests.load.known_server import known_server
from tests.load.running import QUICK_FLAGS, load, write_scenarios
from tests.support.processes import NEO, free_port, is_listening, wait_until
from tests.support.tap import tapped

PING = """
    @scenario
    def ping(client):
        client.get(f"/ping?client={client.number}", name="ping")
"""


@pytest.fixture(scope="module")
def measured_run(tmp_path_factory):
    source = """
        @scenario(weight=9)
        def browse(client):
            items = client.get(f"/items?ms=50&client={client.number}", name="list").json()
            client.get(f"/items/{items[0]['id']}")

        @scenario(weight=1)
        def risk(client):
            with client.measure("<b>risky</b>"):
                client.get(f"/flaky?client={client.number}")
                client.get("/slow?ms=200", name="slow")
    """
    flags = "--clients 21 --workers 2 --ramp-up 2 --steady 2 --ramp-down 2 --think 10-30ms"
    limits = "--fail-if p95>10s --fail-if 'GET /flaky:errors>1%' --fail-if list:p50>40ms"
    with known_server() as server:
        yield load(tmp_path_factory.mktemp("known"), source, f"--new {server.url} {flags} {limits}"), server


def test_counts_and_failures_are_exactly_what_the_server_saw(measured_run):
    run, server = measured_run
    failed = server.hits["/flaky"] // 10

    assert run.operations["list"]["count"] == server.hits["/items"]
    assert run.operations["GET /items/{id}"]["count"] == server.hits["/items/7"]
    for name in ("GET /flaky", "<b>risky</b>"):
        assert (run.operations[name]["count"], run.operations[name]["failures"]) == (server.hits["/flaky"], failed)
    assert run.operations["slow"]["count"] == server.hits["/flaky"] - failed, "a failed step ends its scenario"
    assert (run.result["total"]["count"], run.result["total"]["failures"]) == (len(server.seen), failed)
    clients_with_errors = {seen.target for seen in server.requests_to("/flaky")[9::10]}
    assert run.result["clients"]["error_share"] == len(clients_with_errors) / 21
    assert sum(point["count"] for point in run.result["timeline"]) == len(server.seen)
    assert sum(phase["operations"]["list"]["count"] for phase in run.result["phases"].values()) == server.hits["/items"]


def test_latencies_are_the_servers_delays(measured_run):
    operations = measured_run[0].operations
    rest = operations["GET /items/{id}"]["p50_ms"]  # What this machine adds, however busy it is.

    assert 49.8 <= operations["list"]["p50_ms"] <= 75 + 2 * rest
    assert 199 <= operations["slow"]["p50_ms"] <= 225 + 2 * rest
    assert operations["slow"]["p50_ms"] <= operations["slow"]["p95_ms"] <= operations["slow"]["max_ms"]


def test_clients_arrive_and_leave_evenly_and_their_count_is_exact(measured_run):
    run, server = measured_run
    visits = defaultdict(list)
    for seen in server.seen:
        if "client=" in seen.target:
            visits[int(seen.target.rpartition("=")[2])].append(seen.at)

    assert sorted(visits) == list(range(21))
    for end in (min, max):
        slope = statistics.linear_regression(range(21), [end(visits[number]) for number in range(21)]).slope
        assert slope * 21 == pytest.approx(2, abs=0.8)
    assert (run.result["clients"]["peak"], run.result["clients"]["started"]) == (21, 21)
    assert [worker["clients"] for worker in run.result["workers"]] == [11, 10]


def test_scenarios_are_picked_by_weight(measured_run):
    scenarios = measured_run[0].result["scenarios"]
    assert 0.05 < scenarios["risk"]["count"] / (scenarios["risk"]["count"] + scenarios["browse"]["count"]) < 0.16


def test_a_broken_threshold_exits_with_1_and_progress_is_shown(measured_run):
    run, _ = measured_run
    assert run.code == 1
    assert [check["broken"] for check in run.result["thresholds"]] == [False, True, True]
    assert "2 thresholds broken" in run.stdout
    assert "/6 s: " in run.stderr


def test_the_page_charts_the_run_and_keeps_names_as_text(measured_run, browser, file_url):
    browser.get(file_url(measured_run[0].folder / "index.html"))

    charts = [caption.text.split(" (")[0] for caption in browser.find_elements("css selector", "figcaption strong")]
    assert charts == ["Clients", "Throughput", "Latency", "Errors"]
    assert "<b>risky</b>" in browser.find_element("tag name", "main").text
    assert browser.find_element("css selector", ".verdict").value_of_css_property("display") == "flex"


@pytest.mark.parametrize(("base_flag", "new_flag"), [("--base", "--new"), ("--baseline", "--host")])
def test_a_baseline_gets_the_same_workload_and_is_reported_beside(tmp_path, base_flag, new_flag):
    source = """
        @scenario
        def a(client):
            client.get(f"/a/{client.number}/{client.random.randrange(10**9)}", name="get")

        @scenario
        def b(client):
            client.get(f"/b/{client.number}/{client.random.randrange(10**9)}", name="get")
    """
    with known_server() as old, known_server(delay=0.1) as new:
        flags = "--clients 3 --steady 1.5 --think 0-20ms --scenarios-per-client 4 --fail-if p50>1.5x"
        run = load(tmp_path, source, f"{base_flag} {old.url} {new_flag} {new.url} {flags}")

    for number in range(3):
        before, after = ([s.target for s in side.seen if s.target[2:].startswith(f"/{number}/")] for side in (old, new))
        assert before == after and len(set(before)) == 4
    assert run.result["clients"]["started"] > 3 == run.result["clients"]["peak"]
    assert run.result["baseline"]["operations"]["get"]["count"] == len(old.seen)
    assert run.operations["get"]["count"] == len(new.seen)
    assert run.code == 1
    assert f"for N at {old.url}" in run.stderr and f"for N+1 at {new.url}" in run.stderr
    assert "N and N+1" in run.stdout and "N and N+1" in (run.folder / "index.html").read_text()


def start_run(start, server, folder, flags=""):
    write_scenarios(folder, PING)
    arguments = shlex.split(f"load scenarios.py {QUICK_FLAGS} --steady 10m --new {server.url} -o out {flags}")
    return start([*NEO, *arguments], cwd=folder)


def test_ctrl_c_still_writes_the_results_and_there_is_a_worker_for_each_cpu(start, server, tmp_path):
    write_scenarios(tmp_path, PING)
    arguments = f"load scenarios.py --clients 4 --ramp-up 0 --think 50ms --new {server.url}"
    process = start([*NEO, *arguments.split()], cwd=tmp_path)
    wait_until(lambda: len(server.seen) > 20)
    workers = psutil.Process(process.pid).children()
    os.killpg(process.pid, signal.SIGINT)

    assert process.wait(60) == 3, process.log
    result = json.loads((tmp_path / "neo-load" / "result.json").read_text())
    assert result["interrupted"] and len(server.seen) - 4 <= result["operations"]["ping"]["count"] <= len(server.seen)
    assert "interrupted" in (tmp_path / "neo-load" / "index.html").read_text()
    assert len(workers) == min(4, len(os.sched_getaffinity(0)))
    assert not any(worker.is_running() for worker in workers)


def test_a_lost_worker_is_never_a_pass(start, server, tmp_path):
    process = start_run(start, server, tmp_path)
    wait_until(lambda: server.seen)
    psutil.Process(process.pid).children()[0].kill()

    assert process.wait(60) == 3
    assert "The run lost worker" in process.log


def test_workers_end_when_the_command_is_killed(start, server, tmp_path):
    process = start_run(start, server, tmp_path)
    wait_until(lambda: server.seen)
    [worker] = psutil.Process(process.pid).children()
    process.kill()

    def is_gone():
        try:
            return worker.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(is_gone, "the worker to end", timeout=20)


def test_another_machine_joins_with_its_own_files_and_takes_its_share(start, server, tmp_path):
    port = free_port()
    master = start_run(start, server, tmp_path, f"--steady 1 --clients 5 --listen :{port} --remote-workers 1")
    wait_until(lambda: is_listening(port))
    guest = start(
        [*NEO, "load", "scenarios.py", "--join", f":{port}", "--workers", 1, "--header", "From: guest"], cwd=tmp_path
    )

    assert (master.wait(90), guest.wait(60)) == (0, 0), master.log + guest.log
    assert len({seen.target for seen in server.seen}) == 5
    assert len({seen.target for seen in server.seen if seen.headers.get("From") == "guest"}) in (2, 3)
    assert json.loads((tmp_path / "out" / "result.json").read_text())["total"]["count"] == len(server.seen)


def join_a_run_from_a_file(start, server, folder, guest_flags):
    """Return the ended run, and all that the guest was sent by it."""
    (folder / "urls.txt").write_text("/items?api_key=hunter2\n")
    port = free_port()
    flags = f"--from urls.txt {QUICK_FLAGS} --new {server.url} --workers 0 --listen :{port} --remote-workers 1"
    master = start([*NEO, "load", *flags.split()], cwd=folder)
    wait_until(lambda: is_listening(port))
    with tapped(port) as (tap_port, received):
        guest = start([*NEO, "load", "--join", f":{tap_port}", "--workers", 1, *guest_flags], cwd=folder)
        master.wait(90)
        guest.wait(60)
    return master, received


def test_a_files_requests_reach_the_build_but_never_travel_to_a_worker(start, server, tmp_path):
    master, received = join_a_run_from_a_file(start, server, tmp_path, ["--from", "urls.txt"])

    assert master.wait(0) == 0, master.log
    assert {seen.target for seen in server.seen} == {"/items?api_key=hunter2"}
    assert server.url.encode() in received and b"hunter2" not in received


def test_a_machine_that_joins_without_the_file_is_told_to_bring_it(start, server, tmp_path):
    master, received = join_a_run_from_a_file(start, server, tmp_path, [])

    assert (master.wait(0), server.seen, b"hunter2" in received) == (2, [], False)
    assert "give each machine the same --from" in master.log


def test_a_generator_that_cannot_keep_up_says_so(server, tmp_path):
    source = """
        @scenario
        def heavy(client):
            sum(range(3_000_000))
            client.get("/")
    """
    run = load(tmp_path, source, f"--new {server.url} --clients 4 --steady 1.5 --think 0")

    assert run.code == 0 and run.result["workers"][0]["bottleneck"]
    assert "The generator was the bottleneck" in run.stdout


def test_a_host_that_is_down_is_no_pass_and_is_not_hammered(tmp_path):
    run = load(tmp_path, PING, f"--new 127.0.0.1:{free_port()} --steady 1 --think 0 --fail-if p95>1s --jwt-ratio 1")

    assert run.code == 3
    assert run.causes == {("connect", "connection refused")}
    assert run.result["total"]["failures"] == run.result["total"]["count"] == 2
    assert "0 requests to" in run.stdout
    assert "connect: connection refused" in run.stderr, "the cause is shown while the run goes on"
    assert "--jwt-ratio has no effect" in run.stderr and "--jwt-ratio has no effect" in run.result["warnings"][0]


def test_a_login_that_works_does_not_make_a_pass_of_scenarios_that_never_do(server, tmp_path):
    source = """
        @login
        def sign_in(client, user):
            client.get("/session")

        @scenario
        def broken(client):
            client.get("/?status=500")
    """
    run = load(tmp_path, source, f"--new {server.url} --jwt-ratio 0")

    assert run.operations["GET /session"]["count"] == 2
    assert (run.code, run.result["reasons"]) == (3, ["No step of a scenario succeeded."])


def test_a_syntax_error_is_shown_with_its_line_before_anything_is_sent(server, tmp_path):
    run = load(tmp_path, "\n\ndef broken(:\n", f"--new {server.url}")

    assert run.code == 2 and "neo: scenarios.py:3: SyntaxError" in run.stderr
    assert not server.seen and not run.result
