"""What tests need from outside the project, and how to get it."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
CASES = ROOT.parent / "shared" / "cases"
CASES_ABSENT = "the shared cases are not beside the checkout"
FIRST_RELEASE_ABSENT = "git does not have the commit of the first release"

_HOW_TO_GET = {
    "minio": "micromamba create -p .tools -c conda-forge minio-server",
    **dict.fromkeys(["actionlint", "docker-compose", "kustomize", "promtool", "shellcheck"], ".ci/run installs it"),
    "chromedriver": "apt-get install chromium-driver",
    "node": "apt-get install nodejs npm",
    "npm": "apt-get install nodejs npm",
}


def program(name):
    """The program's path, or a skip that says how to get it."""
    folders = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / "bin"), "/usr/sbin"])
    return shutil.which(name, path=folders) or pytest.skip(
        f"needs {name}: {_HOW_TO_GET.get(name, f'apt-get install {name}')}"
    )


def case(relative):
    path = CASES / relative
    if not path.exists():
        pytest.skip(CASES_ABSENT)
    return path
