"""Secrets go in through real proxies, and every byte that Neo writes is searched for them."""

import contextlib
import http.client
import json
import os
import urllib.request
from types import SimpleNamespace

import pytest

from tests.masking.planting import Exchange, Planter, leaked_secrets
from tests.proxy.origin import Origin, reply
from tests.proxy.running import SECRET, Proxy, records
from tests.support.processes import neo, processes, wait_until

RENAMED = "Qwertzuiop"


def headers_of(exchange):
    return [*exchange.headers, ("Content-Type", exchange.content_type), ("Content-Encoding", exchange.coding)]


def answering(exchanges, received):
    def script(seen):
        received.append(seen.read_body())
        exchange = exchanges[int(seen.header("X-Number"))]
        if exchange.place == "failure":
            seen.send(b"HTTP/1.1 " + exchange.body + b"\r\n\r\n")  # A parser's complaint may quote this.
            return None
        return reply(exchange.body, *(f"{name}: {value}".encode() for name, value in headers_of(exchange)))

    return script


def send(port, number, exchange):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as connection:
        connection.putrequest("POST", exchange.target)
        for name, value in [*headers_of(exchange), ("X-Number", number), ("Content-Length", len(exchange.body))]:
            connection.putheader(name, value)
        connection.endheaders(exchange.body)
        return connection.getresponse().read()


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """N gives back the request's secrets, and N+1 answers with others, so that all become examples in the report."""
    folder = tmp_path_factory.mktemp("planted")
    planter = Planter(seed=5)
    base_exchanges, new_exchanges = list(planter.exchanges()), list(planter.exchanges())
    for index, exchange in enumerate(base_exchanges):
        if "echo" in exchange.place or exchange.place == "greeting":
            new_exchanges[index] = exchange  # Another word would be an echo of nothing.
    base_exchanges += [Exchange("renamed", body=b'{"surname": "%b"}' % RENAMED.encode()), Exchange("plain", body=b"ok")]
    new_exchanges += [
        Exchange("renamed", body=b'{"x": "%b"}' % RENAMED.encode()),
        Exchange("failure", body=new_exchanges[0].target.encode()),
    ]
    rules = '[mirror]\ninclude = [{ path = "/*" }, { query = { access_token = "*" } }]'
    received = {"N": [], "N+1": []}
    written = {}
    with contextlib.ExitStack() as stack:
        start = stack.enter_context(processes())
        base = stack.enter_context(Origin(answering(base_exchanges, received["N"])))
        new = stack.enter_context(Origin(answering(new_exchanges, received["N+1"])))
        temporary = {"TMPDIR": folder}
        recorder = Proxy(start, folder, new.url, env=temporary)
        entry = Proxy(start, folder, base.url, env=temporary, rules=rules, target_hostname=recorder.url, methods="POST")
        proxies = [entry.ready(), recorder.ready()]
        spooled = {}

        def hold_spool_files():
            """An open file can still be read after its upload has deleted it."""
            for spool in folder.glob("spool-*"):
                with contextlib.suppress(FileNotFoundError):
                    for path in files_in(spool):
                        if path not in spooled:
                            spooled[path] = stack.enter_context(path.open("rb"))
            return sum(os.fstat(file.fileno()).st_size for file in spooled.values())

        answers = []
        for number, exchange in enumerate(base_exchanges):
            answers.append(send(entry.port, number, exchange))
            hold_spool_files()
        wait_until(lambda: hold_spool_files() > 10_000, "records in the spool")
        for proxy in proxies:
            proxy.settled()
            hold_spool_files()
            with urllib.request.urlopen(f"http://127.0.0.1:{proxy.metrics_port}/metrics", timeout=60) as metrics:
                written[f"metrics {proxy.port}"] = metrics.read()
        for proxy in proxies:
            proxy.stop()
            written[f"log {proxy.port}"] = proxy.process.log.encode()
        written |= {f"spool {path}": file.read() for path, file in spooled.items()}
        modes = [os.fstat(file.fileno()).st_mode for file in spooled.values()]

    environment = {"MIRROR_SECRET": SECRET, "TMPDIR": str(folder)}
    for command in (
        ["compare", "store", "--all", "--workers", 1, "-o", "delta.json"],
        ["report", "delta.json", "-o", "report"],
    ):
        result = neo(*command, env=environment, cwd=folder)
        assert result.returncode in (0, 1), result.stderr
        written[f"output of {command[0]}"] = (result.stdout + result.stderr).encode()
    written |= {str(path): path.read_bytes() for path in files_in(folder)}
    written["file names"] = "\n".join(written).encode()
    modes += [path.stat().st_mode for path in (folder / "store").rglob("*")]
    return SimpleNamespace(
        needles=planter.needles,
        base_exchanges=base_exchanges,
        new_exchanges=new_exchanges,
        answers=answers,
        received=received,
        written=written,
        modes=modes,
        folder=folder,
    )


def test_the_search_finds_every_secret_in_what_was_sent():
    planter = Planter(seed=5)
    sent = [part for x in planter.exchanges() for part in (x.body, json.dumps([x.target, x.headers]).encode())]
    assert set(leaked_secrets(planter.needles, sent).values()) == set(planter.needles.values())


def test_no_planted_secret_is_in_any_byte_written(run):
    assert len(records(str(run.folder / "store"))) >= 2 * len(run.base_exchanges)
    assert str(run.folder / "report" / "index.html") in run.written
    assert leaked_secrets(run.needles, run.written.values()) == {}


def test_changed_secrets_are_findings_that_show_tokens(run):
    delta = json.loads((run.folder / "delta.json").read_text())
    assert delta["totals"]["pairs"] == len(run.base_exchanges)
    [finding] = [finding for finding in delta["findings"] if finding["path"] == "$.card_number"]
    example = finding["examples"][0]
    assert example["base"] != example["new"]
    assert example["base"].startswith("neo_card_string_")


def test_a_value_that_escaped_masking_on_one_side_is_in_neither_delta_nor_report(run):
    outputs = [
        content for name, content in run.written.items() if "delta" in name or "report" in name or "output" in name
    ]
    assert leaked_secrets({RENAMED.lower(): "renamed"}, outputs) == {}


def test_nothing_is_masked_on_the_way_to_the_client_or_either_build(run):
    bodies = [exchange.body for exchange in run.base_exchanges]
    assert run.answers == run.received["N"] == bodies
    assert sorted(run.received["N+1"]) == sorted(bodies)


def test_spool_and_store_are_private_to_their_owner(run):
    assert {mode & 0o077 for mode in run.modes} == {0}
