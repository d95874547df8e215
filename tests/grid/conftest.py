import contextlib

import pytest

from tests.grid.harness import Stage, browser, host
from tests.support.processes import free_port
from tests.support.programs import program


@pytest.fixture
def stage(tmp_path):
    with contextlib.closing(Stage(tmp_path)) as stage:
        yield stage


@pytest.fixture
def hub(stage):
    """Start a hub, and give it to ann in her quota."""
    hub = stage.hub()
    stage.give(browser(host(hub)))
    return hub


@pytest.fixture
def router(stage, hub):
    return stage.router()


class Redis:
    password = "redis-word-7"

    def __init__(self, start, folder):
        self._start, self._folder, self._port = start, folder, free_port()
        self.url = f"redis://:{self.password}@127.0.0.1:{self._port}/0"
        self.start()

    def start(self):
        flags = ["--bind", "127.0.0.1", "--port", self._port, "--save", "", "--requirepass", self.password]
        self.process = self._start([program("redis-server"), *flags], port=self._port, cwd=self._folder)

    def kill(self):
        self.process.kill()
        self.process.wait()


@pytest.fixture
def redis(start, tmp_path):
    return Redis(start, tmp_path)
