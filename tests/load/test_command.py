import pytest
from click.testing import CliRunner

from neo.cli import main


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--new 127.0.0.1:1", "give a file of SCENARIOS, or --from SOURCE"),
        ("s.py", "--new"),
        ("none.py --new 127.0.0.1:1", "there is no none.py"),
        ("s.py --new http://ann:hunter2@127.0.0.1:1", "'--new' / '--host': leave the credentials out"),
        ("s.py --host http://ann:hunter2@127.0.0.1:1", "'--host': leave the credentials out"),
        ("s.py --new 127.0.0.1:1 --base http://ann:hunter2@127.0.0.1:1", "'--base' / '--baseline': leave the"),
        ("s.py --new 127.0.0.1:1 --baseline ftp://127.0.0.1", "'--base' / '--baseline': give an address"),
        ("s.py --new ftp://127.0.0.1", "give an address such as"),
        ("s.py --new 127.0.0.1:1 --header hunter2", "Name: value"),
        ("s.py --new 127.0.0.1:1 --header Key:hunter2€", "only printable Latin-1"),
        ("--from store --new 127.0.0.1:1 --methods ,", "give methods such as"),
        ("s.py --new 127.0.0.1:1 --jwt-ratio 90", "a share from 0 to 1"),
        ("s.py --new 127.0.0.1:1 --think 3s-1s", "a duration or a range"),
        ("s.py --new 127.0.0.1:1 --ramp-up 0 --steady 0 --ramp-down 0", "no length"),
        ("s.py --new 127.0.0.1:1 --fail-if p95>2x", "needs --base"),
        ("s.py --new 127.0.0.1:1 --methods POST", "--methods needs --from"),
        ("s.py --new 127.0.0.1:1 --users none.csv", "cannot read none.csv"),
        ("s.py --new 127.0.0.1:1 --workers 0", "--listen"),
        ("s.py --join 127.0.0.1:1 --clients 5", "--clients comes from the run you join"),
        ("s.py --join 127.0.0.1:1 --host 127.0.0.1:1", "--new comes from the run you join"),
        ("s.py --join 127.0.0.1:1 --site shop.test", "--site comes from the run you join"),
        ("--join 127.0.0.1:1 --from .", "A store's requests come from the run you join"),
        ("s.py --join 127.0.0.1:1 -o out", "--output comes from the run you join"),
    ],
)
def test_bad_flags_exit_with_2_and_the_way_out(tmp_path, monkeypatch, flags, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.py").touch()
    done = CliRunner().invoke(main, ["load", *flags.split()])

    assert done.exit_code == 2 and message in done.output
    assert "hunter2" not in done.output
