"""A real, headless Chromium."""

import os
import tempfile

import pytest

from neo.visual.chromium import chromium_flags
from tests.support.processes import processes
from tests.support.programs import program


def chromium_arguments():
    return chromium_flags(as_root=os.geteuid() == 0, reachable=["127.0.0.1", "localhost"])


@pytest.fixture(scope="session")
def browser():
    from selenium import webdriver

    options = webdriver.ChromeOptions()
    options.binary_location = program("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for argument in chromium_arguments():
        options.add_argument(argument)
    with webdriver.Chrome(options, webdriver.ChromeService(program("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def start_hub():
    """Starts a chromedriver as a hub. Its folder is not `tmp_path`, in which Chromium's socket has too long a path."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, processes() as start:
        yield lambda port: start(
            [program("chromedriver"), f"--port={port}", "--url-base=/wd/hub"], port, {"TMPDIR": folder}
        )
