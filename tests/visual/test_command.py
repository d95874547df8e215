import pytest

from neo.delta import read_delta
from tests.grid.harness import PASSWORD, Files, browser, host
from tests.support.commands import neo_here
from tests.support.processes import NEO, free_port, neo
from tests.visual.site import store_and_compare


def test_pictures_come_through_the_router_and_travel_with_the_delta_into_the_report(start, start_hub, tmp_path):
    hub_port, router_port, files = free_port(), free_port(), Files(tmp_path)
    start_hub(hub_port)
    files.write_quota(browser(host(hub_port)))
    router = start([*NEO, "grid", "--listen", f"127.0.0.1:{router_port}", *files.flags], router_port)
    store_and_compare(tmp_path / "store", {"/": ('<h1>Old</h1><a href="/a">x</a>', '<h1>New</h1><a href="/b">x</a>')})

    url, delta_file = f"http://ann:{PASSWORD}@127.0.0.1:{router_port}/wd/hub", tmp_path / "delta.json"
    result = neo("compare", tmp_path / "store", "--all", "--workers", 1, "-o", delta_file, "--visual", url)
    assert result.returncode == 1, result.stderr
    assert {each.path: each.visible for each in read_delta(delta_file).findings} == {
        "body h1": True,
        "body a@href": False,
    }
    assert PASSWORD not in result.stdout + result.stderr + router.log + delta_file.read_text()

    neo_here("report", delta_file, "-o", tmp_path / "report")
    assert "nothing visible changes" in (tmp_path / "report" / "index.html").read_text()
    assert len(list((tmp_path / "report").rglob("*.png"))) == len(read_delta(delta_file).images) == 6


@pytest.mark.parametrize(("flag", "value"), [("--visual-pages", 60), ("--visual-origin", "http://127.0.0.1:1")])
def test_a_flag_for_pictures_is_refused_without_a_browser(tmp_path, flag, value):
    result = neo_here("compare", tmp_path, flag, value)
    assert result.exit_code == 2
    assert f"{flag} needs --visual" in result.stderr
