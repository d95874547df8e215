import pytest

from tests.support.entry import Entry


@pytest.fixture(scope="session")
def entry():
    with Entry() as entry:
        yield entry
