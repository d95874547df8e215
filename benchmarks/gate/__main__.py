"""Measures the gate as a whole: broken builds must not pass, and unchanged ones must.

It runs Neo's commands and reads their exit codes, so it can judge any release. docs/benchmarks.md has the method.
"""

import os
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from fnmatch import fnmatchcase
from pathlib import Path
from random import Random

import click

from benchmarks.gate.builds import broken_builds, large_builds, small_builds
from benchmarks.gate.score import Build, Outcome, score
from benchmarks.gate.trial import CIRCUMSTANCES
from benchmarks.gate.workspace import StepFailed, Workspace
from tests.support.programs import ROOT

_PARTS = ("broken", "small", "large")
_FOLDER = click.Path(file_okay=False, resolve_path=True, path_type=Path)


def _run(build: Build, root: Workspace, *, keep: bool) -> Outcome:
    workspace = root.below(build.name)
    try:
        outcome = Outcome(build, *build.judge(workspace))
    except (StepFailed, AssertionError, OSError, subprocess.TimeoutExpired) as error:
        outcome = Outcome(build, None, str(error))
    if outcome.is_miss:
        click.echo(outcome.describe())
    if not keep:
        shutil.rmtree(workspace.folder)
    return outcome


def _choose(groups: list[list[Build]], only: str, count: int | None, seed: int) -> list[Build]:
    named = [group for group in groups if any(fnmatchcase(build.name, only) for build in group)]
    chosen = Random(seed).sample(range(len(named)), min(count or len(named), len(named)))
    return [build for at in sorted(chosen) for build in named[at]]


@click.command(context_settings={"show_default": True, "max_content_width": 110})
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option("--only", default="*", metavar="NAME", help="Run the builds of this name, in which * is any text.")
@click.option("--count", type=click.IntRange(1), help="Run a sample of this many builds of each part.")
@click.option("--seed", default=1, help="Another seed gives other requests, noise, losses and places of faults.")
@click.option(
    "--with",
    "circumstances",
    type=click.Choice(list(CIRCUMSTANCES)),
    multiple=True,
    default=["all"],
    help="The circumstances of the broken builds. Repeatable.",
)
@click.option("--neo", type=_FOLDER, default=ROOT, show_default="this one", help="The source tree to judge.")
@click.option("--keep", type=_FOLDER, help="Keep each build's store, rules, delta and log in this new folder.")
@click.option("--jobs", type=click.IntRange(1), default=os.cpu_count(), help="How many builds run at once.")
def main(
    parts: tuple[str, ...],
    only: str,
    count: int | None,
    seed: int,
    circumstances: tuple[str, ...],
    neo: Path,
    keep: Path | None,
    jobs: int,
) -> None:
    """Judge broken builds with their twins, and unchanged builds of 200 (small) and 20,000 (large) pairs.

    Prints each miss by name, and exits 1 if a target is missed.

    \b
    Examples:
      python -m benchmarks.gate broken --count 30
      python -m benchmarks.gate --only noise/jsonp+all --keep /tmp/gate
    """
    if not (neo / "neo" / "__main__.py").exists():
        raise click.UsageError(f"{neo} holds no Neo: give --neo the top folder of a checkout")
    if keep and keep.exists():
        raise click.UsageError(f"{keep} exists already: give --keep a new folder")
    # The user's own settings must not point the benchmark's traffic at their hosts.
    for name in [name for name in os.environ if name.startswith("MIRROR_")]:
        del os.environ[name]
    started = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="neo-gate-") as scratch:
        root = Workspace(keep or Path(scratch), neo, Path(scratch) / "bytecode")
        groups = {
            "broken": broken_builds(root, seed, list(dict.fromkeys(circumstances))),
            "small": small_builds(seed),
            "large": large_builds(root, seed),
        }
        wanted = [part for part in _PARTS if part in parts or not parts]
        builds = [build for part in wanted for build in _choose(list(groups[part]), only, count, seed)]
        if not builds:
            raise click.UsageError(f'no build is named "{only}": give a name such as noise/jsonp+all or small/7')
        with ThreadPoolExecutor(jobs) as threads:
            outcomes = list(threads.map(lambda build: _run(build, root, keep=bool(keep)), builds))
    scores = [score(target, outcomes) for target in dict.fromkeys(build.target for build in builds)]
    click.echo("\n".join(line for _, line in scores))
    cpu_seconds = sum(os.times()[:4])
    click.echo(f"Seed {seed}; {time.monotonic() - started:.0f} s, and {cpu_seconds:.0f} s of CPU.", err=True)
    raise SystemExit(0 if all(is_met for is_met, _ in scores) else 1)


if __name__ == "__main__":
    main()
