"""Kills, lost connections, constraints, full disks and races lose nothing."""

import subprocess
from itertools import count

import pytest
from apply import relay
from apply.targets import CallError, on
from faults.injection import KILLED, at_every_step, environment, paused

from support import build
from support.layers import points
from support.project import assert_mentions

APPLY = [build.COMMAND, "apply", "policy.yaml"]
OLD = points(4)
NEW = [(1, "new", "POINT (1 0)"), *OLD[2:], *points(1, start=5)]
NEWER = [*OLD[:3], (4, "newer", None)]


def assert_recovers(target, states, rows):
    """The target is wholly in one of the states, and the next apply brings both sides to `rows`."""
    assert target.sql("SELECT id, v FROM things ORDER BY id") in [
        [row[:2] for row in state] for state in states
    ]
    target.take(rows)
    assert target.rows() == rows
    target.verify()


@on("gpkg")
@pytest.mark.parametrize("command", ["apply", "rollback"])
def test_a_kill_at_each_write_to_the_geopackage_or_the_store(target, project, command):
    target.take(OLD if command == "apply" else NEW)
    if command == "rollback":
        target.take(OLD)
    project.deliver(NEW)
    words = [build.COMMAND, command, "policy.yaml", "-target", target.name]
    calls = "write sync truncate unlink" if command == "apply" else "sync unlink"
    for step, done in enumerate(at_every_step(project, words, "kill", calls=calls)):
        assert done.status == KILLED
        assert_recovers(target, [OLD, NEW], [NEW, NEWER, OLD][step % 3])


@on("sqlite")
def test_the_journal_that_a_kill_leaves_beside_spatialite_is_played_back(target, project):
    target.take(OLD)
    project.deliver(NEW)
    project.run(*APPLY, env=environment("kill 1", target.path, calls="unlink"), status=KILLED)
    assert target.path.with_name("target.sqlite-journal").exists()
    assert target.apply()["rows_updated"] == 1
    assert target.rows() == NEW


@on("gpkg")
def test_a_kill_at_each_step_of_a_first_run(target, project):
    project.deliver(OLD)
    for done in at_every_step(project, APPLY, "kill", calls="sync link unlink"):
        assert done.status == KILLED
        target.take(NEW)
        assert target.rows() == NEW, done.stderr


@on("pg")
def test_a_kill_at_each_write_to_the_store_after_postgis_has_committed(target, project):
    target.take(OLD)
    project.deliver(NEW)
    target.edit(
        *(
            f"CREATE TABLE {name}_0 AS TABLE {name}"
            for name in ("things", "ogrdelta_ledger", "ogrdelta_events")
        )
    )
    for step, done in enumerate(at_every_step(project, APPLY, "kill", project.store, calls="sync unlink")):
        assert done.status == KILLED
        assert_recovers(target, [NEW], [NEWER, NEW, OLD][step % 3])
        for name in ("things", "ogrdelta_ledger", "ogrdelta_events"):
            target.edit(f"DELETE FROM {name}", f"INSERT INTO {name} TABLE {name}_0")


@on("pg")
def test_a_connection_lost_at_each_message(target, project):
    target.take(OLD)
    project.deliver(NEW)
    before = target.dump(), project.stored()
    for step in count(1):
        with relay.cut_at(target.database, step) as line, pytest.raises(CallError) as failure:
            target.apply(TARGET=line.name)
        assert_mentions(failure.value.message, "connect", target.database.name)
        assert project.stored() == before[1]
        if b"\0COMMIT\0" in line.cut:
            break
        assert target.sql("SELECT count(*) FROM ogrdelta_ledger") == [(1,)]
    assert step > 20 and "the next apply" in failure.value.message
    assert_recovers(target, [NEW], NEWER)


@on("pg")
def test_a_first_run_whose_commit_is_not_answered_keeps_its_store(target, project):
    project.deliver(OLD)
    with relay.cut_at(target.database, b"\0COMMIT\0") as line, pytest.raises(CallError):
        target.apply(TARGET=line.name)
    assert_recovers(target, [OLD], NEW)


def test_a_constraint_violation_leaves_both_sides_as_they_were(target, project):
    target.take([(1, "a"), (2, "b")], "id v")
    target.edit("CREATE UNIQUE INDEX one_v ON things (v)")
    project.deliver([(1, "c", 0), (3, "c", 0)], "id v added")
    assert_mentions(target.refusal(), "unique")
    target.take([(1, "c"), (3, "b")], "id v")


@on("pg")
def test_a_first_run_that_fails_at_its_commit_leaves_no_store(target, project):
    target.edit("CREATE TABLE things (id int, v text UNIQUE DEFERRABLE INITIALLY DEFERRED)")
    project.deliver([(1, "a"), (2, "a")], "id v")
    assert_mentions(target.refusal(), "unique", "(v)=(a)")
    assert not project.store.exists()


@on("gpkg")
@pytest.mark.parametrize("first", [True, False])
def test_a_full_disk_under_the_geopackage_leaves_both_sides_as_they_were(target, project, first):
    if not first:
        target.take(OLD)
    project.deliver(NEW)
    before = project.files()
    for step in (1, 2, 9):
        env = environment(f"full {step}", project.folder, calls="write")
        done = project.run(*APPLY, env=env, status=1)
        assert "is full" in done.stderr or "No space left" in done.stderr
        assert project.files() == before, done.stderr


@pytest.mark.parametrize("first", [True, False])
def test_of_two_applies_at_once_one_takes_effect(target, project, first):
    if not first:
        target.take(OLD)
    project.deliver(NEW)
    # The first holds the target's lock and is about to commit the store; the second starts meanwhile.
    with paused(project, APPLY, 1, project.store, calls="write") as one:
        other = subprocess.Popen(APPLY, stdout=subprocess.PIPE, text=True)
        with pytest.raises(subprocess.TimeoutExpired):
            other.wait(1)
    said = other.communicate()[0]
    assert (one.status, other.returncode) == (0, 0)
    assert "committed" in one.stdout and "no changes" in said
    assert target.rows() == NEW and len(target.ledger()) == len(project.audit("delta_runs")) == 2 - first


@on("gpkg")
def test_an_export_that_commits_in_the_middle_of_an_apply(target, project):
    target.take(OLD)
    project.deliver(NEW)
    with paused(project, APPLY, 1, target.path, calls="write") as applied:
        project.deliver(NEWER)
        project.commit()
    assert applied.status == 0, applied.stderr
    assert target.rows() == NEWER
    target.verify()
