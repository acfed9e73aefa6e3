"""The jobs that read the past of a store with a year of weekly runs."""

import json
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from benchmark.parcels import Export
from benchmark.table import Row, timed
from benchmark.timing import Task, race, run
from benchmark.truth import expect
from benchmark.workspace import Bench, Workspace

WEEKS = 52
Counts = tuple[int, int, int]  # inserted, updated, deleted


def edit(delivery: Path, week: int) -> Counts:
    """Change about 1 % of the parcels, spread over the whole layer. Some get a new key, and some go."""
    chosen = f"(fid + {week}) % 100 = 0 AND fid / 100 % 20"
    with closing(sqlite3.connect(delivery)) as database, database:
        gone = database.execute(f"DELETE FROM parcels WHERE {chosen} = 0").rowcount
        new = database.execute(f"UPDATE parcels SET stable_id = 'N' || stable_id WHERE {chosen} = 1").rowcount
        edited = database.execute(f"UPDATE parcels SET area_m2 = area_m2 + 1 WHERE {chosen} > 1").rowcount
    return new, edited, gone + new


def replay(space: Workspace, flag: str, value: object, counts: Counts) -> Task:
    """`status` makes the whole delta and writes none of it, so no output's cost hides a difference."""

    def check(printed: str) -> None:
        found = json.loads(printed)
        expect(
            f"the counts of {flag} {value}",
            [found["inserted"], found["updated"], found["deleted"]],
            list(counts),
        )

    return Task(["ogrdelta", "status", space.policy, flag, str(value), "-json"], check)


def past(bench: Bench) -> Iterator[Row]:
    space = Workspace(bench)
    delivery = Path(shutil.copy(bench.data().delivery(Export(1)), bench.scratch))
    commit = ["ogrdelta", "commit", str(space.policy)]
    live = {1: bench.data().truth(1).rows}
    run([*commit, "-source", delivery])
    for week in range(2, WEEKS + 1):
        if week == WEEKS:
            run([*commit, "-consumer", "map"])
        counts = edit(delivery, week)
        live[week] = live[week - 1] + counts[0] - counts[2]
        run([*commit, "-source", delivery])

    weeks = 1, WEEKS // 2, WEEKS - 1, WEEKS
    tasks = [replay(space, "-since", 0, (live[WEEKS], 0, 0)), replay(space, "-run", WEEKS, counts)]
    tasks += [replay(space, "-consumer", "map", counts)]
    tasks += [replay(space, "-as-of", week, (live[week], 0, 0)) for week in weeks]
    everything, last_run, consumer, *earlier = race(tasks, bench.repeats)
    for week, cost in zip(weeks, earlier, strict=True):
        yield timed(f"`AS_OF={week}`, of {WEEKS} runs", cost, everything, "times `SINCE=0`", at_most=1.5)
    yield timed("A consumer one run behind", consumer, last_run, f"times `RUN={WEEKS}`", at_most=1.5)
    yield timed("The same", consumer, everything, "times `SINCE=0`")
