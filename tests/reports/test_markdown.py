from markdown_it import MarkdownIt
from msgspec.structs import replace
from selectolax.lexbor import LexborHTMLParser

from neo.reports import write_report
from neo.reports.markdown import markdown
from tests.reports.deltas import UNSAFE_TEXT, a_full_delta


def test_the_markdown_tells_use_cases_of_one_route_apart(tmp_path):
    write_report(a_full_delta("de"), tmp_path)
    summary = (tmp_path / "summary.md").read_text()
    assert "- 25% of the traffic: `GET /de` answered `de`, query `de`, `de = de`\n" in summary


def test_captured_text_is_inert_in_the_markdown(tmp_path):
    write_report(a_full_delta(UNSAFE_TEXT), tmp_path)
    tree = LexborHTMLParser(MarkdownIt().render((tmp_path / "summary.md").read_text()))
    assert {node.tag for node in tree.css("body *")} == {"h2", "h3", "p", "ul", "li", "strong", "code"}
    assert "@everyone" in tree.text()
    tree.strip_tags(["code"])
    assert not [word for word in ("@everyone", "evil.test", "<", "#") if word in tree.text()]


def test_a_setting_is_quoted_without_the_comma_after_it():
    delta = replace(a_full_delta(), reasons=["Set MIRROR_MODE=visits, or MIRROR_MODE=sandbox."])
    assert "Set `MIRROR_MODE=visits`, or `MIRROR_MODE=sandbox`." in markdown(delta)
