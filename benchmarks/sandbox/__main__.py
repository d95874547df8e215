"""Prints what each build of the shop is judged to be in the sandbox: two workers, a warm N, a cold N+1 and no rule.

    python -m benchmarks.sandbox --venv VENV [--keep FOLDER] [TRIAL...]

It also compares the side effects with those of production alone, and searches all that was written for the shoppers.
It needs PostgreSQL, Redis and OpenSSL, and in VENV `cryptography` and the `requirements.txt` of `../shared/cases/shop`.
It exits 1 if a trial misses what it expects.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.sandbox.shop import TRIALS, run_trial
from benchmarks.visits.shop import open_shop


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("trials", nargs="*")
    parser.add_argument("--venv", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a new folder for each trial's store, delta, report and logs")
    options = parser.parse_intermixed_args()
    if not set(options.trials) <= TRIALS.keys():
        parser.error(f"the trials are {' '.join(TRIALS)}")
    with tempfile.TemporaryDirectory() as folder, open_shop(options.venv.absolute(), Path(folder)) as shop:
        results = (options.keep or Path(folder)).absolute()
        met = [run_trial(shop, results / name, TRIALS[name]) for name in options.trials or TRIALS]
    sys.exit(0 if all(met) else 1)


main()
