"""Runs `neo grid` as processes, with the real Selenium client, chromedrivers and Redis."""

import base64
import signal
import socket

import pytest
from selenium import webdriver
from selenium.common import SessionNotCreatedException, WebDriverException

from tests.grid.harness import PASSWORD, Client, Files, browser, host
from tests.support.browser import chromium_arguments
from tests.support.processes import NEO, free_port, neo, wait_until
from tests.support.programs import program


def open_browser(router, **capabilities):
    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    for argument in chromium_arguments():
        options.add_argument(argument)
    for name, value in capabilities.items():
        options.set_capability(name, value)
    return webdriver.Remote(f"http://ann:{PASSWORD}@127.0.0.1:{router.port}/wd/hub", options=options)


@pytest.mark.filterwarnings("ignore:Embedding username and password")
def test_selenium_works_while_a_hub_an_instance_and_redis_die_in_turn(start, start_hub, redis, tmp_path):
    hubs = {port: start_hub(port) for port in (free_port(), free_port())}
    files = Files(tmp_path)
    files.write_quota(browser(*(host(port, count=2) for port in hubs), version="1", attributes='permittedCount="2"'))
    flags = [*files.flags, "--state", redis.url, "--queue-timeout", "0"]

    def start_instance(router):
        return start([*NEO, "grid", "--listen", f"127.0.0.1:{router.port}", *flags], router.port)

    one, other = Client(free_port()), Client(free_port())
    instances = [start_instance(one), start_instance(other)]
    wait_until(lambda: one.state() == other.state() == "shared")

    doomed = open_browser(one, webSocketUrl=True)
    doomed.get("data:text/html,<title>first</title>")
    assert doomed.caps["webSocketUrl"] == f"ws://127.0.0.1:{one.port}/session/{doomed.session_id}"
    assert doomed.browsing_context.get_tree()[0].url.endswith("<title>first</title>")
    assert (other.title(doomed.session_id).value, other.running()) == ("first", 1)

    hubs.pop(other.call("GET", f"/host/{doomed.session_id}", user="ann").json["Port"]).close()
    with pytest.raises(WebDriverException, match="The hub of this session"):
        doomed.refresh()
    survivor = open_browser(one)
    survivor.get("data:text/html,<title>second</title>")

    instances[0].kill()
    instances[0].wait()
    assert other.title(survivor.session_id).value == "second"
    instances.append(start_instance(one))
    assert survivor.title == "second"
    with pytest.raises(SessionNotCreatedException, match="the quota of ann has only chrome 1"):
        open_browser(one, browserVersion="2")

    redis.kill()
    with open_browser(other) as stateless:
        assert stateless.get_screenshot_as_png().startswith(b"\x89PNG")
    survivor.quit()
    assert other.title(survivor.session_id).value["error"] == "invalid session id"

    login = base64.b64encode(f"ann:{PASSWORD}".encode()).decode()
    with socket.create_connection(("127.0.0.1", other.port)) as connection:
        connection.sendall(f"GET / HTTP/1.1\r\nAuthorization: Basic {login}\0\r\n\r\n".encode())
        assert b" 400 " in connection.recv(100)
    instances[1].send_signal(signal.SIGHUP)
    assert [instance.stop() for instance in instances[1:]] == [0, 0]
    logs = "".join(instance.log for instance in instances)
    assert "the shared state is down" in logs
    assert not [text for text in (PASSWORD, login, redis.password, "Traceback") if text in logs], logs


def test_check_lists_what_each_user_may_have_or_the_error(tmp_path):
    files = Files(tmp_path)
    files.write_quota(browser(host(1, count=5)))
    assert neo("grid", *files.flags, "--check").stdout.splitlines() == [
        "ann: chrome 120.0 at http://127.0.0.1:1 (region r1, count 5)",
        "bob: has a password, but no bob.xml",
        "users: 2, quotas: 1, hubs: 1",
    ]
    files.write_quota("<", user="bob")
    result = neo("grid", *files.flags, "--check")
    assert result.returncode == 2
    assert "bob.xml, line 2" in result.stderr


def test_count_cannot_be_both_a_weight_and_a_limit(tmp_path):
    result = neo("grid", *Files(tmp_path).flags, "--weights-only", "--strict-count")
    assert result.returncode == 2
    assert "contradict each other" in result.stderr


def test_a_wrong_state_address_is_refused_without_showing_it(tmp_path):
    files = Files(tmp_path)
    files.write_quota(browser(host(1)))
    result = neo("grid", *files.flags, "--listen", ":0", env={"MIRROR_GRID_STATE": "http://:word-9@127.0.0.1"})
    assert (result.returncode, result.stderr) == (
        2,
        "neo: --state is not a Redis address: give one such as redis://:password@host:6379/0\n",
    )
