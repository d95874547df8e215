"""Prints what each build is judged to be in the sandbox: two proxy workers, a warm N, a cold N+1 and no rule.

    python -m benchmarks.sandbox {shop,bookshop} --venv VENV [--keep FOLDER] [TRIAL...]

It also compares the side effects with those of production alone, and searches all that was written for the shoppers.
It needs PostgreSQL, Redis and OpenSSL. VENV has `cryptography`, and the `requirements.txt` of `../shared/cases/shop`
or, for the bookshop, of `examples/sandbox`. It exits 1 if a trial misses what it expects.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from benchmarks.sandbox import bookshop, shop
from benchmarks.sandbox.trial import run_trial
from benchmarks.visits.servers import open_servers

APPLICATIONS = {"shop": (shop.OscarShop, shop.TRIALS), "bookshop": (bookshop.Bookshop, bookshop.TRIALS)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("application", choices=APPLICATIONS)
    parser.add_argument("trials", nargs="*")
    parser.add_argument("--venv", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a new folder for each trial's store, delta, report and logs")
    options = parser.parse_intermixed_args()
    kind, trials = APPLICATIONS[options.application]
    if not set(options.trials) <= trials.keys():
        parser.error(f"the trials are {' '.join(trials)}")
    with tempfile.TemporaryDirectory() as folder, open_servers(kind, options.venv.absolute(), Path(folder)) as app:
        results = (options.keep or Path(folder)).absolute()
        met = [run_trial(app, results / name, trials[name]) for name in options.trials or trials]
    sys.exit(0 if all(met) else 1)


main()
