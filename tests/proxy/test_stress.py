"""A full log, a stalled disk, too little CPU, no descriptors and stalled clients never stop production."""

import contextlib
import os
import resource
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.proxy.origin import reply
from tests.proxy.running import Load, connect, is_alive, losses, patched_neo, receive, records
from tests.support.processes import free_port, wait_until

GET = b"GET %s HTTP/1.1\r\nHost: x\r\n\r\n"


def ask(client, path=b"/"):
    client.sendall(GET % path)
    assert receive(client, len(reply())) == reply()


def kill_worker(entry):
    [worker] = entry.workers()
    worker.kill()
    wait_until(lambda: not is_alive(worker), "the worker to end")


def test_a_log_on_a_full_pipe_stops_neither_worker_nor_supervisor(proxy, origin, tmp_path):
    os.mkfifo(pipe := tmp_path / "log")
    with os.fdopen(os.open(pipe, os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as log:
        while log.write(b"\n"):
            pass
        program = patched_neo(f"""
            import os, neo.capture.logs
            neo.capture.logs._MAX_WAITING_LINES = 1
            os.dup2(os.open("{pipe}", os.O_WRONLY), 2)
        """)
        entry = proxy(origin().url, target_hostname=f"127.0.0.1:{free_port()}", secret="short", program=program).ready()
        with Load(entry.port) as load:
            wait_until(lambda: entry.metrics()["copies_dropped:breaker_open"], "the warning about N+1")
            load.wait_for_more(20)
        assert load.failures == []
        kill_worker(entry)
        assert entry.get().body == b"ok"
        wait_until(lambda: entry.metrics()["log_lines_dropped"], "a line to be dropped")
        said = bytearray()
        wait_until(lambda: said.extend(log.read(1 << 20) or b"") or b"(log lines dropped: " in said, "the count")
        while log.write(b"\n"):
            pass
        entry.set(percentage=5)
        wait_until(lambda: entry.metrics()["mirror_percentage"] == 5)
        entry.stop()


def test_the_threads_that_carry_traffic_open_no_file_and_look_up_no_name(proxy, origin, private_ca, tmp_path):
    armed = tmp_path / "armed"
    program = patched_neo(f"""
        import os, ssl, sys, threading
        def watch(event, arguments):
            is_wait = event in ("open", "import", "os.listdir", "socket.getaddrinfo", "a certificate")
            if is_wait and threading.current_thread() is threading.main_thread() and os.path.exists("{armed}"):
                if not str(arguments[0]).startswith("/proc/"):
                    os.write(2, f"waited for {{event}} {{arguments[0]}}\\n".encode())
        sys.addaudithook(watch)
        create = ssl.create_default_context
        ssl.create_default_context = lambda: watch("a certificate", [""]) or create()
    """)
    app, new = origin(), origin(tls=private_ca.serving)
    entry = proxy(f"localhost:{app.port}", target_hostname=origin().url, program=program).ready()
    wait_until(lambda: entry.metrics()["mirror_percentage"])
    armed.touch()
    entry.rules_file.write_text('mask.keys = ["shoe"]')
    entry.set(target_hostname=new.url, ca_file=private_ca.file)
    wait_until(lambda: entry.get("/?a=1").status == 200 and new.seen, "a copy over TLS")
    entry.settled()
    armed.unlink()
    entry.stop()
    assert "waited for" not in entry.process.log


def test_a_settings_file_that_does_not_answer_pauses_only_mirroring(proxy, origin, tmp_path):
    stalled = tmp_path / "stalled"
    program = patched_neo(f"""
        import os, time, neo.mirroring.reload as reload, neo.mirroring.runtime as runtime
        runtime._REFRESH_SECONDS = 0.15
        version = reload._version
        def stalling(path):
            while os.path.exists("{stalled}"):
                time.sleep(0.05)
            return version(path)
        reload._version = stalling
    """)
    entry = proxy(origin().url, target_hostname=origin().url, program=program).ready()
    stalled.touch()
    with Load(entry.port, pause=0.05) as load:
        wait_until(lambda: (m := entry.metrics())["requests_passed:off"] and not m["settings_ok"], "the pause")
    assert load.failures == []
    kill_worker(entry)
    assert entry.get().body == b"ok"
    entry.set(percentage=5)
    stalled.unlink()
    wait_until(lambda: entry.metrics()["mirror_percentage"] == 5)
    assert entry.metrics()["worker_restarts"] == 1


def test_switching_off_works_while_the_worker_has_no_free_descriptor(proxy, origin):
    app = origin()
    entry = proxy(app.url, target_hostname=origin().url).ready()
    [worker] = entry.workers()
    with connect(entry.port) as client:
        ask(client)
        limits = worker.rlimit(resource.RLIMIT_NOFILE)
        worker.rlimit(resource.RLIMIT_NOFILE, (3, limits[1]))
        entry.set(enabled="false")
        wait_until(lambda: ask(client) or not app.seen[-1].header("RequestMirrorId"), "mirroring to stop")
        entry.wait_for_log("Too many open files")
        worker.rlimit(resource.RLIMIT_NOFILE, limits)
        entry.wait_for_log("mirroring is off")
        wait_until(lambda: entry.metrics()["settings_ok"], "the worker to read the file")
        ask(client)
    assert not app.seen[-1].header("RequestMirrorId")


@contextlib.contextmanager
def throttled(process, share):
    """The process runs for that share of each quarter of a second."""

    def throttle():
        while not done.wait(share / 4):
            process.suspend()
            time.sleep((1 - share) / 4)
            process.resume()

    done = threading.Event()
    (thread := threading.Thread(target=throttle)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def test_a_slow_worker_is_not_taken_for_frozen_and_blames_no_peer(proxy, origin):
    program = patched_neo("""
        import time, neo.addons.tagging as tagging, neo.mitm.connection as connection
        import neo.proxy.supervisor as supervisor
        supervisor._FROZEN_SECONDS, connection._CONNECT_SECONDS = 4, 4
        decide = tagging.decide
        def after_a_long_round(head, *others):
            until = time.monotonic() + 6 * (head.path == b"/long-round")
            while time.monotonic() < until:
                pass
            return decide(head, *others)
        tagging.decide = after_a_long_round
    """)
    entry = proxy(origin().url, target_hostname=origin().url, rules="mirror.timeout = 5", program=program).ready()
    [worker] = entry.workers()
    with connect(entry.port) as first, connect(entry.port) as second, throttled(worker, 0.5):
        first.sendall(GET % b"/")
        ask(second, b"/long-round")
        assert receive(first, len(reply())) == reply()
    metrics = entry.settled()
    assert (metrics["worker_restarts"], metrics["copies_failed"], entry.workers()) == (0, 0, [worker])


def test_an_overloaded_worker_sheds_mirroring_and_takes_it_up_again(proxy, origin):
    new = origin()
    program = patched_neo("import neo.mirroring.overload as overload; overload._SECONDS_TO_BEGIN = 0")
    entry = proxy(origin().url, target_hostname=new.url, on_overload="shed", program=program).ready()
    [worker] = entry.workers()
    with Load(entry.port, pause=0.02) as load:
        with throttled(worker, 0.1):
            entry.wait_for_log("a worker is overloaded")
            wait_until(lambda: entry.metrics()["copies_dropped:overloaded"], "a copy to be shed")
        shed = entry.metrics()["copies_sent"]
        wait_until(lambda: len(new.seen) > shed, "copies again")
    assert load.failures == []
    dropped = entry.settled()["copies_dropped:overloaded"]
    entry.stop()
    assert losses(entry.store) == {"overloaded": dropped}
    assert dropped > 0


def test_an_unfinished_head_gets_408_while_waiting_clients_stay(proxy, origin):
    release = threading.Event()
    begins = {
        b"/poll": b"",
        b"/events": b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n",
        b"/tunnel": b"HTTP/1.1 101 Switching Protocols\r\nUpgrade: x\r\n\r\n",
    }
    flood = bytes(12_000_000)  # More than the kernel's buffers hold.

    def script(seen):
        if (begin := begins.get(seen.path.encode())) is None:
            return reply()
        seen.send(begin and begin + flood)
        return release.wait(60) and reply()

    app = origin(script)
    entry = proxy(app.url, "--head-timeout", "1s", "--send-timeout", "1s", enabled="false").ready()
    with contextlib.ExitStack() as stack:
        waiting = {path: stack.enter_context(connect(entry.port)) for path in begins}
        for path, client in waiting.items():
            client.sendall(b"GET %s HTTP/1.1\r\nHost: x\r\nUpgrade: x\r\n\r\n" % path)
            app.wait_for(path.decode())
        kept, silent, trickling = (stack.enter_context(connect(entry.port)) for _ in range(3))
        ask(kept)
        silent.sendall(b"GET / HTTP/1.1\r\nX: " + b"x" * 250_000)
        assert receive(silent).startswith(b"HTTP/1.1 408 ")
        wait_until(lambda: trickling.sendall(b"G") or entry.metrics()["clients_timed_out:head"] == 2, "the trickle")
        release.set()
        ask(kept)
        for path, begin in begins.items():
            expected = (begin and begin + flood) + reply()
            assert receive(waiting[path], len(expected)) == expected
    assert entry.metrics()["clients_timed_out:send"] == 0


def small_window(port):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.settimeout(60)
    client.connect(("127.0.0.1", port))
    return client


def test_a_client_that_stops_reading_is_reset_and_one_that_reads_slowly_is_not(proxy, origin):
    download = reply(bytes(12_000_000))
    entry = proxy(origin(lambda seen: download).url, "--send-timeout", "4s", target_hostname=origin().url).ready()
    with small_window(entry.port) as stalled, small_window(entry.port) as slow:
        slow.sendall(GET % b"/slow")
        got = bytearray(receive(slow, 8192))
        stalled.sendall(GET % b"/stalled")
        # The reader must not wait for the metrics, which a busy machine can hold up for longer than the limit.
        with ThreadPoolExecutor(1) as thread:
            limit = thread.submit(wait_until, lambda: entry.metrics()["clients_timed_out:send"], "the limit")
            wait_until(lambda: got.extend(receive(slow, 8192)) or limit.done())
        limit.result()
        assert got + receive(slow, len(download) - len(got)) == download
        with pytest.raises(ConnectionResetError):
            receive(stalled)
    entry.settled()
    entry.stop()
    failures = {record.request.url: record.failure for record in records(entry.store) if record.side == "BASE"}
    assert failures == {"http://x/slow": None, "http://x/stalled": "client_left"}


def test_slow_uploads_lose_their_records_and_do_not_stop_all_mirroring(proxy, origin):
    program = patched_neo("""
        import neo.capture.context as context
        context._MEMORY_FOR_BODIES, context._SLOW_EXCHANGE_SECONDS = 1_000_000, 0.5
    """)
    app, new = origin(), origin()
    entry = proxy(app.url, target_hostname=new.url, methods="GET,PUT", program=program).ready()
    with connect(entry.port) as client:
        client.sendall(b"PUT / HTTP/1.1\r\nHost: x\r\nContent-Length: 600001\r\n\r\n" + bytes(600_000))
        wait_until(lambda: entry.metrics()["copies_dropped:memory_cap"], "the upload to be given up")
        entry.get("/after")
        new.wait_for("/after")
        client.sendall(b"x")
        assert receive(client, len(reply())) == reply()
