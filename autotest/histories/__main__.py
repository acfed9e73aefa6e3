"""Plays a range of seeds. One that fails keeps its folder, with what was done in steps.log."""

import argparse
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

from histories.history import History
from histories.steps import play
from support import postgres


def main() -> int:
    parser = argparse.ArgumentParser(prog="histories", description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("last", type=int)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--every", type=int, default=1, help="from seed 1, 4 gives the datasets")
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.last + 1, arguments.every)
    failed = []
    tally: Counter[str] = Counter()
    with postgres.server() as server:
        database = server.create_database()
        for seed in seeds:
            folder = Path(tempfile.mkdtemp(prefix=f"history-{seed}-"))
            history = History(seed, folder, database)
            try:
                play(history, arguments.steps)
            except (AssertionError, RuntimeError) as fault:
                failed.append(seed)
                print(f"seed {seed} fails in {folder}: {fault}\n  {history.settings}", flush=True)
            else:
                shutil.rmtree(folder)
                print(f"seed {seed} agrees", flush=True)
            database.sql(f"DROP SCHEMA IF EXISTS {history.schema}, {history.schema}_source CASCADE")
            tally += history.product.tally
    print(f"{len(seeds)} histories, {len(failed)} failed {failed}; {dict(sorted(tally.items()))}")
    return bool(failed)


sys.exit(main())
