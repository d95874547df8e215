import contextlib

import pytest

from neo.delta import read_delta
from neo.reports import write_report
from tests.deploy.files import Chain
from tests.proxy.origin import Origin, reply


@pytest.fixture
def origin():
    with contextlib.ExitStack() as stack:
        yield lambda script: stack.enter_context(Origin(script))


@pytest.fixture
def builds(origin):
    """N, and an N+1 whose price has another type."""
    replies = [reply(body, b"Content-Type: application/json") for body in (b'{"price": 5}', b'{"price": "5"}')]
    return [origin(lambda _, answer=answer: answer) for answer in replies]


@pytest.fixture(scope="session")
def chain(tmp_path_factory):
    return Chain(tmp_path_factory.mktemp("chain"))


@pytest.fixture(scope="session")
def results(chain, tmp_path_factory):
    """The names of the files that a job must publish: the delta, and the report with its style sheets and scripts."""
    write_report(read_delta(chain.last), folder := tmp_path_factory.mktemp("report"), "delta.json")
    return {"delta.json", "index.html", "junit.xml", "summary.md", *(path.name for path in folder.iterdir())}
