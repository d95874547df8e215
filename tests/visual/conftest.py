import pytest

from neo.visual import local_driver
from tests.support.programs import program


@pytest.fixture(scope="session")
def webdriver_url():
    program("chromedriver")
    with local_driver() as url:
        yield url
