"""Random series of deliveries, with a kill in every step, end with the target equal to the last delivery.

APPLY_SEEDS=50 runs more of them.
"""

import os
import random
import re

import pytest
from apply import relay
from apply.targets import CallError, in_order
from faults.injection import KILLED, environment

from support import build

SEEDS = range(int(os.environ.get("APPLY_SEEDS", "1")))
MODES = {
    "upsert": {"mode": "upsert"},
    "partitions": {"mode": "replace_partition", "partition_column": "zone"},
    "full": {"mode": "replace_partition"},
}
COLUMNS = "id:int zone:str v:int geometry"


def evolve(dice, rows, past, paired):
    """Few values, so that rows often return to what they were."""
    if past and dice.random() < 0.25:
        return dice.choice(past)
    kept = [row for row in rows if dice.random() < 0.7]
    for _ in range(5):
        key = dice.randrange(5), dice.choice(["n", "s", None])
        if not paired:
            kept = [row for row in kept if row[:2] != key]
        kept.append((*key, dice.choice([0, 1, None]), dice.randrange(3)))
    return kept


def deliver(project, dice, rows):
    noisy = [(*row[:3], f"POINT ({row[3] + dice.uniform(0, 4e-4):.6f} 0)") for row in rows]
    project.deliver(dice.sample(noisy, len(noisy)), COLUMNS)


def live_rows(target):
    rows = target.rows("id zone v geometry")
    return in_order([(*row[:3], round(float(re.split(r"[( ]+", row[3])[1]), 3)) for row in rows])


def interrupt(target, dice, rollback):
    """Stop an apply somewhere: at a message to the server, or at a write to a file."""
    project = target.project
    if target.database and not rollback and dice.random() < 0.5:
        step = dice.choice([dice.randrange(1, 50), b"\0COMMIT\0"])
        with relay.cut_at(target.database, step) as line:
            try:
                target.apply(TARGET=line.name)
            except CallError:
                assert line.cut
        return
    path, steps = dice.choice([(project.store, 12), (project.folder, 90)][: 1 if target.database else 2])
    command = ["rollback", "policy.yaml", "-target", target.name] if rollback else ["apply", "policy.yaml"]
    env = environment(f"{dice.choice(['kill', 'tear'])} {dice.randint(1, steps)}", path)
    done = project.run(build.COMMAND, *command, env=env, status=None)
    assert done.status in (0, KILLED), done.stderr


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("deletes", ["soft", "hard"])
@pytest.mark.parametrize("mode", MODES)
def test_the_target_ends_equal_to_the_last_delivery(target, project, mode, deletes, seed):
    dice = random.Random(f"{target.kind} {mode} {deletes} {seed}")
    paired = dice.random() < 0.3
    store = dice.choice([None, None, {"history": 1}, {"keep": "hashes"} if mode == "upsert" else None])
    project.policy(
        identity_column=["id", "zone"] if not paired else "id",
        hash={"attributes": ["v", "zone"] if paired else ["v"]},
        duplicates={"mode": "pair"} if paired else None,
        apply={**MODES[mode], "deletes": deletes, "batch_size": dice.choice([2, 20000])},
        store=store,
    )
    rows, past, has_runs = [], [], False
    for week in range(6):
        rows = evolve(dice, rows, past, paired)
        past.append(rows)
        deliver(project, dice, rows)
        if dice.random() < 0.2:
            project.commit()
            has_runs = True
        interrupt(target, dice, rollback=has_runs and store != {"keep": "hashes"} and dice.random() < 0.2)
        if week == 5 or dice.random() < 0.3:
            target.apply()
            has_runs = True
            assert live_rows(target) == in_order(rows)
            target.verify()
    applied = "ogrdelta_events JOIN ogrdelta_ledger USING (table_name, entry) WHERE status = 'applied'"
    assert target.sql(f"SELECT count(*) FROM {applied}") == [(len(project.audit("delta_events")),)]
