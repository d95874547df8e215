"""The rules of the tree that import-linter cannot hold."""

import ast
from collections import Counter

from tests.support.programs import ROOT
from tests.support.source import SOURCE

TESTS_OF_NO_PACKAGE = {"benchmarks", "deploy", "formats", "jenkins", "manual"}


def test_no_folder_but_the_commands_holds_more_than_16_source_files():
    sizes = Counter(parts[:-1] for parts in SOURCE.values())
    assert [folder for folder, size in sizes.items() if size > 16] == [("cli", "commands")]


def test_no_folder_of_the_agent_holds_more_than_16_source_files():
    sizes = Counter(path.parent for path in (ROOT / "agent" / "neo_agent").rglob("*.py"))
    assert max(sizes.values()) <= 16, sizes


def test_each_folder_of_the_agents_tests_is_named_for_a_package():
    tests, source = ROOT / "agent" / "tests", ROOT / "agent" / "neo_agent"
    assert [path for path in tests.rglob("test_*.py") if not (source / path.parent.relative_to(tests)).is_dir()] == []


def test_each_folder_of_tests_is_named_for_a_package():
    folders = {path.relative_to(ROOT / "tests").parts[:-1] for path in (ROOT / "tests").rglob("test_*.py")}
    packages = {parts[:-1] for parts in SOURCE.values()}
    assert folders - packages == {(name,) for name in TESTS_OF_NO_PACKAGE}


def private_names(path):
    """The private names that a file imports, or reads from anything but `self`, if the file uses mitmproxy."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    imported = [
        f"{getattr(node, 'module', '')}.{alias.name}".strip(".")
        for node in nodes
        if isinstance(node, ast.Import | ast.ImportFrom)
        for alias in node.names
    ]
    if not (names := [part for name in imported if name.startswith("mitmproxy") for part in name.split(".")]):
        return []
    names += [node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"]
    return [name for name in names if name.startswith("_") and not name.endswith("__")]


def test_private_names_of_mitmproxy_are_used_in_one_folder():
    assert {parts[:-1] for path, parts in SOURCE.items() if private_names(path)} == {("mitm",)}
