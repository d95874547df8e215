"""Programs that were written for the first release keep working. `first-release.txt` is never written again."""

import subprocess
import sys
from pathlib import Path

from tests.support.programs import ROOT


def test_every_name_flag_variable_metric_and_route_is_still_there():
    promised = set(Path(__file__).with_name("first-release.txt").read_text().splitlines())
    listed = subprocess.run([sys.executable, "-m", "tests.formats.surface"], cwd=ROOT, capture_output=True, text=True)
    assert listed.returncode == 0, listed.stderr
    today = set(listed.stdout.splitlines())
    assert sorted(line for line in promised - today if " needs " not in line) == []
    assert sorted(line for line in today - promised if line.partition(" needs ")[0] in promised) == []
