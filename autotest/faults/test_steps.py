"""Whatever step goes wrong, the store is in its old state or its new one, and the next run loses nothing."""

import pytest
from faults.injection import KILLED, afresh, at_every_step, environment, restore

from support import build
from support.layers import points

COMMIT = [build.COMMAND, "commit", "policy.yaml"]


def state(project):
    """All that can be learnt of the store, less its times and its random id. Looking changes no file."""
    files, anew = project.files(), afresh(project)
    audit = project.open(AUDIT="YES", **anew)
    events = [(row["run_id"], row["stable_id"], row["new_hash"]) for row in audit.GetLayer("delta_events")]
    replays = []
    for run in range(1, len(audit.GetLayer("delta_runs")) + 1):
        try:
            replays.append(project.look(RUN=run, **anew).rows)
        except RuntimeError as error:
            assert "pruned" in str(error)
            replays.append(None)
    found = events, replays, project.look(**anew).rows
    assert project.files() == files
    return found


def first_run(project):
    project.deliver(points(30))
    return COMMIT


def second_run(project):
    first_run(project)
    project.commit()
    project.deliver(points(20, start=5) + points(10, "y" * 300, start=25))
    return COMMIT


def pruning_run(project):
    project.policy(store={"history": 1})
    second_run(project)
    project.commit()
    project.deliver(points(25, "z", start=8))
    return COMMIT


def rollback(project):
    second_run(project)
    project.commit()
    return [build.COMMAND, "rollback", "policy.yaml"]


def reset(project):
    second_run(project)
    return [build.COMMAND, "reset", "policy.yaml"]


def sweep(project, command, action, **settings):
    files, old = project.files(), state(project)
    project.run(*command)
    new, names = state(project), set(project.files())
    assert new != old
    restore(project, files)
    ends = set()
    for done in at_every_step(project, command, action, **settings):
        found = state(project)
        assert found in (old, new), done.stderr
        if action == "tear":
            assert done.status == KILLED
        else:
            assert done.status == (0 if found == new else 1), done.stderr
            assert found == new or "policy.store" in done.stderr.split("\n", 1)[1]
        ends.add(found == new)
        if "plain" in settings:
            project.run(*COMMIT, env=environment("", "", plain="yes"))
        else:
            assert project.commit().rows == found[2]
        assert project.look().rows == []
        assert set(project.files()) == names
    assert ends == {False, True}


@pytest.mark.parametrize("action", ["tear", "fail"])
@pytest.mark.parametrize("prepare", [first_run, pruning_run, rollback, reset])
def test_a_fault_leaves_the_old_state_or_the_new(project, prepare, action):
    sweep(project, prepare(project), action)


def test_a_disk_that_stays_full_leaves_the_old_state_or_the_new(project):
    sweep(project, pruning_run(project), "full")


@pytest.mark.parametrize("action", ["tear", "fail"])
def test_a_store_is_made_whole_on_a_file_system_without_links(project, action):
    sweep(project, first_run(project), action, plain="yes", calls="sync truncate rename unlink")


def test_an_export_exits_with_0_exactly_if_it_committed(project):
    second_run(project)
    pending = project.look().rows
    export = ["ogr2ogr", "out.geojson", "DELTA:policy.yaml"]
    steps = []
    for done in at_every_step(project, export, "fail", calls="sync unlink"):
        committed = project.look().rows != pending
        assert (done.status == 0) == committed == ("run 2 committed" in done.stderr), done.stderr
        assert committed != ("nothing committed" in done.stderr)
        steps += [line for line in done.stderr.splitlines() if line.startswith("injected")]
    first_sync = {
        name: [name in step for step in steps].index(True) for name in ("out.geojson", "policy.store")
    }
    assert first_sync["out.geojson"] < first_sync["policy.store"]


def test_a_kill_during_recovery_loses_nothing(project):
    second_run(project)
    old = state(project)
    for done in at_every_step(project, COMMIT, "kill", calls="unlink"):
        assert done.status == KILLED
        hot = project.files()
    restore(project, hot)
    assert project.store.with_name("policy.store-journal").exists()
    for done in at_every_step(project, COMMIT, "tear"):
        assert state(project) == old
        if "at unlink" in done.stderr:
            break
