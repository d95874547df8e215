"""Two builds of one module run one after the other, and N+1 gets N's draws where its code means the same."""

import json
import subprocess
import sys

import pytest

from tests.support.entry import AGENT

RUNNER = """
import json, sys
from neo_agent import registry
from neo_agent.envelope import pack, unpack
from neo_agent.session import Recording, Replaying, using
registry.watch_imports()

def run(folder, session):
    sys.path.insert(0, folder)
    sys.modules.pop("shop", None)
    import shop
    with using(session):
        return json.loads(json.dumps(shop.view(), default=str))

results = {}
for case in sys.argv[1:]:
    recording, replaying = Recording(), Replaying([])
    base = run(f"{case}/base", recording)
    replaying.extras = unpack(pack(recording.extras))
    results[case] = base, run(f"{case}/new", replaying)
    assert (recording.lost, replaying.uncompared) == (None, None)
print(json.dumps(results))
"""

BASE = """
from time import time_ns
from uuid import uuid4

def token():
    return uuid4()

def stamp():
    return time_ns()

def checkout(out):
    out["order"] = uuid4()
    out["first"] = token()
    out["second"] = token()

def unused():
    pass

def view():
    out = {}
    checkout(out)
    if out:
        out["time"] = stamp()
    else:
        out["time"] = (stamp())
    return out
"""

ORDER = '    out["order"] = uuid4()\n'
CHANGES = {
    "lines move": [("def token", "\n\n\ndef token")],
    "a draw is added in the same function": [(ORDER, '    out["extra"] = uuid4()\n' + ORDER)],
    "a helper gets another caller": [(ORDER, '    out["extra"] = token()\n' + ORDER)],
    "a draw is dropped": [('    out["first"] = token()\n', "")],
    "a function is renamed": [("checkout", "place_order")],
    "a helper is renamed and a draw is added": [("token", "key"), (ORDER, '    out["extra"] = uuid4()\n' + ORDER)],
    "a line is edited": [(ORDER, '    out["order"] = str(uuid4())\n')],
    "a draw moves into a function": [(ORDER, '    out["order"] = unused()\n'), ("pass", "return (uuid4())")],
    "a caller is put in between": [
        ("    checkout(out)", "    unused(out)"),
        ("():\n    pass", "(o):\n    checkout(o)"),
    ],
    "the clock is reached by another way": [("if out:", "if not out:")],
}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("builds")
    for case, edits in CHANGES.items():
        new = BASE
        for before, after in edits:
            assert before in new
            new = new.replace(before, after)
        for build, source in ("base", BASE), ("new", new):
            (folder / case / build).mkdir(parents=True)
            (folder / case / build / "shop.py").write_text(source)
    command = [sys.executable, "-c", RUNNER, *CHANGES]
    return json.loads(subprocess.check_output(command, cwd=folder, env={"PYTHONPATH": str(AGENT)}))


@pytest.mark.parametrize("case", CHANGES)
def test_the_draws_that_both_builds_make_are_equal_and_others_are_fresh(results, case):
    base, new = results[case]
    assert new.pop("extra", None) not in base.values()
    assert len(new) >= 3
    assert new.items() <= base.items()
