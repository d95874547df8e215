import subprocess
import sys

import pytest

from neo.errors import NeoError
from neo.load.scenarios import load_scenarios
from neo.load.timing import describe_error

HEAD = "from neo.load import login, scenario\n"


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    modules = set(sys.modules)

    def read(**files):
        for name, source in files.items():
            (tmp_path / f"{name}.py").write_bytes((HEAD + source).replace("\n", "\r\n").encode("utf-8-sig"))
        return load_scenarios(tmp_path, describe_error)

    yield read
    for name in set(sys.modules) - modules:
        if str(tmp_path) in str(getattr(sys.modules[name], "__file__", "")):
            del sys.modules[name]


def test_importing_the_package_patches_nothing_and_exports_only_what_a_scenario_needs():
    code = "import sys, neo.load; print(neo.load.__all__, {'gevent', 'locust'} & set(sys.modules))"
    printed = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert printed == "['Client', 'Failure', 'login', 'scenario'] set()\n"


def test_a_folder_gives_each_scenario_once_even_if_its_files_import_each_other(read):
    files = {
        "aa": "import bb, _shared\n@scenario(weight=_shared.WEIGHT)\ndef browse(client): pass\n",
        "bb": "@scenario\ndef buy(client): pass\n@scenario(weight=0)\ndef off(client): pass\n",
        "queue": "import queue\nqueue.Queue\n@scenario()\ndef browse(client): pass\n",
        "_shared": "WEIGHT = 2.5\n",
    }
    for _ in range(2):
        weights = {scenario.name: scenario.weight for scenario in read(**files).scenarios}
        assert weights == {"buy": 1, "browse": 2.5, "browse (2)": 1}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("\nimport no_such_thing\n", "shop.py:3: ModuleNotFoundError"),
        ("def f(:\n", "shop.py:2: SyntaxError"),
        ("raise SystemExit\n", "shop.py:2: SystemExit"),
        ("@scenario(weight=-1)\ndef f(client): pass\n", "shop.py:2: ValueError: the weight is -1"),
        ("@scenario(9)\ndef f(client): pass\n", r"shop.py:2: TypeError: write @scenario\(weight=9\)"),
        ("@scenario\ndef f(): pass\n", r"shop.py:2: .* must take \(client\)"),
        ("@scenario\nasync def f(client): pass\n", "shop.py:2: .* no async"),
        ("@login\ndef f(client, user): pass\n@login\ndef g(client, user): pass\n", "shop.py:4: .* at shop.py:2"),
    ],
)
def test_a_mistake_names_its_file_and_line(read, source, message):
    with pytest.raises(NeoError, match=f"^{message}"):
        read(shop=source)
