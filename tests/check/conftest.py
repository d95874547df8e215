import pytest

from tests.support.commands import neo_here


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return neo_here


@pytest.fixture
def check(run, tmp_path, base, new):
    def check_lines(lines, *flags):
        (tmp_path / "urls.txt").write_text("\n".join(lines))
        return run("check", "urls.txt", "--base", base.url, "--new", new.url, "-o", "out", *flags)

    return check_lines
