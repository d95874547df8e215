"""Prints what each build of N+1 is judged to be, with two workers and no rule.

    python -m benchmarks.visits api [TRIAL...]
    python -m benchmarks.visits shop --venv VENV [TRIAL...]

The API needs Node. The shop needs PostgreSQL, Redis and OpenSSL, and the `requirements.txt` of `../shared/cases/shop`
in VENV.
"""

import argparse
import shutil
import tempfile
from pathlib import Path

from benchmarks.visits import api, shop


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("application", choices=["api", "shop"])
    parser.add_argument("trials", nargs="*")
    parser.add_argument("--venv", type=Path)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy each trial's store and delta there")
    options = parser.parse_intermixed_args()
    trials = api.TRIALS if options.application == "api" else shop.TRIALS
    if not set(options.trials) <= trials.keys():
        parser.error(f"the trials are {' '.join(trials)}")
    if options.application == "shop" and not options.venv:
        parser.error("the shop needs --venv")
    chosen = {name: trials[name] for name in options.trials or trials}
    with tempfile.TemporaryDirectory() as folder:
        if options.application == "api":
            for name, trial in chosen.items():
                api.run_trial(Path(folder, name), trial)
        else:
            with shop.open_shop(options.venv.absolute(), Path(folder)) as servers:
                for name, trial in chosen.items():
                    shop.run_trial(servers, Path(folder, name), trial)
        for name in chosen if options.keep else ():
            shutil.copytree(Path(folder, name), options.keep / name, dirs_exist_ok=True)


main()
