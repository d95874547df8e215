import pickle
import re
import subprocess
import sys
import tomllib

import click
import pytest
from msgspec import inspect

import neo
import neo.load
from neo.cli import main
from neo.delta import Delta, Example, Finding, Totals
from neo.record import Record
from neo.rules import Rules, parse_rules
from tests.support.programs import ROOT
from tests.support.records import a_record, a_response
from tests.support.source import SOURCE

PAGES = {str(path.relative_to(ROOT)): path.read_text() for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]}
MANUAL = "\n".join(PAGES.values())


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(command=main, name="neo"):
    yield name, command
    for child in command.list_commands(None) if isinstance(command, click.Group) else ():
        yield from commands(command.get_command(None, child), f"{name} {child}")


def missing(words, text):
    return sorted(word for word in words if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text))


def rule_keys(kind):
    for inner in getattr(kind, "types", [kind]):
        inner = getattr(inner, "item_type", getattr(inner, "value_type", inner))
        for field in inner.fields if isinstance(inner, inspect.StructType) else ():
            yield field.encode_name
            yield from rule_keys(field.type)


def test_every_sample_of_rules_parses():
    samples = [(name, sample) for name, text in PAGES.items() for sample in blocks(text, "toml")]
    rules = [parse_rules(sample, name) for name, sample in samples if "project" not in tomllib.loads(sample)]
    assert len(rules) > 5
    assert Rules() not in rules


@pytest.mark.parametrize(("name", "command"), list(commands())[1:], ids=lambda value: getattr(value, "name", value))
def test_every_flag_is_on_a_page_that_names_its_command(name, command):
    flags = [max(option.opts, key=len) for option in command.params if isinstance(option, click.Option)]
    text = "\n".join(text for text in PAGES.values() if name in text)
    assert text
    assert missing(flags, text) == []


def test_every_help_has_an_example():
    assert [name for name, command in commands() if "Example" not in command.help] == []


def test_every_variable_is_on_the_settings_page():
    source = "".join(path.read_text() for path in [*SOURCE, *(ROOT / "deploy").rglob("*.py")])
    variables = set(re.findall(r"\bMIRROR_[A-Z_]*[A-Z]\b", source))
    assert "MIRROR_ENABLED" in variables
    assert missing(variables, PAGES["docs/settings.md"]) == []
    assert set(re.findall(r"\bMIRROR_[A-Z_]*[A-Z]\b", MANUAL)) == variables


def test_every_rule_is_in_the_manual():
    keys = set(rule_keys(inspect.type_info(Rules)))
    as_code = " ".join(blocks(MANUAL, "toml") + re.findall(r"`([^`\n]+)`", MANUAL))
    assert {"mirror", "header", "expires"} <= keys
    assert missing(keys, as_code) == []


@pytest.mark.parametrize(
    ("page", "formats"), [("docs/formats.md", (Delta, Totals, Finding, Example)), ("docs/store.md", (Record,))]
)
def test_every_field_of_a_format_is_described(page, formats):
    assert missing([field for kind in formats for field in kind.__struct_fields__], PAGES[page]) == []


def test_the_public_names_are_those_of_the_python_page():
    listed = set(re.findall(r"`(neo\.[\w.]+)[(`]", PAGES["docs/python.md"])) - {"neo.toml"}
    modules = (neo, neo.load)
    assert listed == {f"{module.__name__}.{name}" for module in modules for name in module.__all__}
    assert all(getattr(module, name) for module in modules for name in module.__all__)


def test_the_python_example_prints_what_it_says():
    (example,) = blocks(PAGES["docs/python.md"], "python")
    assert subprocess.check_output([sys.executable, "-c", example], text=True) == "$.price type_changed\n"


def test_the_comparator_example_works_once_installed(tmp_path):
    (tmp_path / "my_comparators.py").write_text(blocks(PAGES["docs/architecture.md"], "python")[0])
    entries = tomllib.loads(blocks(PAGES["docs/architecture.md"], "toml")[0])["project"]["entry-points"]
    (metadata := tmp_path / "mine-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[neo.comparators]\ncsv = {entries['neo.comparators']['csv']}\n")
    records = [a_record(response=a_response(f"id,price\n1,{price}\n", content_type="text/csv")) for price in (5, 6)]
    script = "import neo, pickle, sys; print(neo.compare(*pickle.load(sys.stdin.buffer)).differences)"
    printed = subprocess.check_output([sys.executable, "-c", script], input=pickle.dumps(records), cwd=tmp_path)
    assert "comparator='csv', kind='changed', path='price', base='5', new='6'" in printed.decode()


def test_every_link_leads_somewhere():
    broken = []
    for name, text in PAGES.items():
        for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", text):
            file, _, anchor = link.partition("#")
            target = (ROOT / name).parent / file if file else ROOT / name
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor and target.exists() else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            if not target.exists() or (anchor and anchor not in anchors):
                broken.append(f"{name}: {link}")
    assert broken == []


def test_the_readme_lists_every_page():
    assert [name for name in PAGES if name != "README.md" and f"({name})" not in PAGES["README.md"]] == []
