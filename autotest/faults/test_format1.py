"""Stores that the first release wrote open whole, and go on as they would have."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from faults.injection import KILLED, afresh, at_every_step
from faults.stories import SHARDED, STORIES, on_a_cluster, plain, recall
from faults.test_steps import COMMIT, sweep

KEPT = Path(__file__).parent / "format1"

# A shard is written as any store is, so here the kills come just before each file's commit, when all of its
# pages are written. Add "write sync" to kill at every step, which takes minutes.
SHARD_STEPS = os.environ.get("OGRDELTA_SHARD_STEPS", "link unlink")


def assert_holds(rows, expected):
    """A later release may add fields."""
    assert len(rows) == len(expected)
    for row, old in zip(rows, expected, strict=True):
        assert ({name: row[name] for name in old} if isinstance(old, dict) else row) == old


def take(project, name):
    """Make the kept store the project's, check that it tells what it told, and return those answers."""
    expected = json.loads((KEPT / f"{name}.json").read_text("utf-8"))
    project.settings = expected["policy"]
    project.policy()
    if name == "sharded":
        shutil.unpack_archive(KEPT / "sharded.tar.gz", project.store)
    else:
        shutil.copy(KEPT / f"{name}.sqlite", project.store)
    files = project.files()
    told = recall(project)
    assert told.keys() == expected["recall"].keys()
    for question, rows in expected["recall"].items():
        assert_holds(told[question], rows)
    assert project.files() == files
    return expected


def format_of(path):
    with closing(sqlite3.connect(path)) as store:
        return store.execute("PRAGMA user_version").fetchone()[0]


@pytest.mark.parametrize("name", ["long_life", "sharded"])
def test_a_store_of_format_1_has_a_past_and_takes_consumers(project, name):
    take(project, name)
    live, last = project.look(SINCE=0), project.audit("delta_runs")[-1]
    assert live.rows and project.look(AS_OF=last["applied_at"]).rows == live.rows
    versions = project.look(HISTORY="YES", ACCEPT="YES").rows
    assert sum(row["valid_to"] is None for row in versions) == len(live.rows) < len(versions)
    assert project.commit(CONSUMER="map").rows == live.rows
    assert project.look(CONSUMER="map").rows == []
    project.ogrdelta("verify", "policy.yaml")


@pytest.mark.parametrize("name", STORIES)
def test_a_store_of_format_1_goes_on(project, name):
    expected = take(project, name)
    stored = project.stored()
    STORIES[name].deliver(project)
    delta = project.look(DETAIL="YES")
    assert delta.changes == STORIES[name].changes
    assert_holds(plain(delta.rows), expected["next"])
    assert project.stored() == stored

    assert format_of(project.store) == 1
    project.commit()
    assert format_of(project.store) == 2
    assert_holds(project.audit("delta_runs")[:-1], expected["recall"]["delta_runs"])
    audit = project.open(AUDIT="YES", DETAIL="YES")
    assert {run["schema_changes"] for run in audit.GetLayerByName("delta_runs")} == {None}
    assert project.look().rows == []
    project.ogrdelta("verify", "policy.yaml")


@pytest.mark.parametrize("action", ["tear", "fail"])
def test_a_fault_in_the_migration_leaves_the_old_state_or_the_new(project, action):
    take(project, "paired")
    STORIES["paired"].deliver(project)
    sweep(project, COMMIT, action)


def test_a_scan_without_a_run_migrates_too_and_overtakes_no_open_delta(project):
    take(project, "hashes")
    STORIES["hashes"].deliver(project)
    waiting = project.open()
    project.deliver([(key, "x", f"POINT ({key} 0)") for key in range(2, 6)])
    project.run(*COMMIT)
    assert (format_of(project.store), len(project.audit("delta_runs"))) == (2, 2)
    waiting.ExecuteSQL("COMMIT DELTA")
    assert [run["run_id"] for run in project.audit("delta_runs")] == [1, 2, 3]


def test_a_sharded_store_of_format_1_goes_on(project):
    expected = take(project, "sharded")
    assert len(list(project.store.glob("*/*.changes"))) == 1
    project.ogrdelta("verify", "policy.yaml")
    SHARDED.deliver(project)
    project.run(*on_a_cluster(2))
    assert project.look(RUN=3).changes == SHARDED.changes
    assert_holds(plain(project.look(RUN=2).rows), expected["recall"]["RUN=2"])
    assert [format_of(path) for path in project.store.rglob("*.store")] == [2, 2, 2]
    project.ogrdelta("verify", "policy.yaml")


def test_a_kill_in_the_migration_of_shards_leaves_the_old_state_or_the_new(project):
    take(project, "sharded")
    SHARDED.deliver(project)

    def live():
        rows = project.look(SINCE=0, **afresh(project)).rows
        return sorted((row["id"], row["v"]) for row in rows)

    old, ends = live(), set()
    new = [(key, "y" if key < 7 else "x" if key < 15 else "z") for key in range(4, 17)]
    for done in at_every_step(project, on_a_cluster(2), "tear", project.store, calls=SHARD_STEPS):
        assert done.status == KILLED and live() in (old, new), done.stderr
        ends.add(live() == new)
        project.run(*on_a_cluster(2))
        assert live() == new and project.look(RUN="LAST", **afresh(project)).changes == SHARDED.changes
    assert ends == {False, True}
