"""A sharded store: its commit, its readers, and damage to it."""

import json
import shutil

import pytest
from ogrdelta_cluster import DeltaError, Status, stages

from support import layers
from support.layers import points
from support.project import assert_mentions

pytestmark = pytest.mark.dask

SECOND = [(1, "y", "POINT (1 0)"), *points(10, start=3)]
CHANGES = {"updated": [1], "deleted": [2], "inserted": [11, 12]}


@pytest.fixture
def second_pending(twins, project):
    project.deliver(points(10))
    twins.both()
    project.deliver(SECOND)


def refusal(project, **options):
    with pytest.raises(RuntimeError) as raised:
        project.look(**options)
    return str(raised.value)


def test_readers_see_a_run_that_no_shard_has_stored_yet_and_write_nothing(twins, project):
    for rows in points(10), SECOND, points(13):
        project.deliver(rows)
        found = twins.commit(settle=False)
        before = project.files()
        twins.follow(found)
        twins.agree(SINCE=0)
        assert {**project.files(), twins.single: None} == {**before, twins.single: None}
    assert twins.agree(RUN=2).changes == CHANGES


def test_every_stage_may_run_twice(twins, project, second_pending):
    with twins.leader() as leader:
        reports = twins.classify(leader)
        assert twins.classify(leader) == reports
        leader.guard(reports)
        assert leader.commit() == 2
        for shard in 0, 0, 1, 2, 1:
            stages.settle(leader.plan, shard)
        with pytest.raises(DeltaError) as late:
            twins.classify(leader)
        assert late.value.status == Status.CONFLICT
        assert twins.follow(leader.metadata).changes == CHANGES
    project.deliver(points(10))
    twins.both()
    stages.settle(leader.plan, 0)
    twins.agree(SINCE=0)


def test_of_two_runs_from_one_base_only_the_first_commits(twins, project, second_pending):
    with twins.leader() as first, twins.leader() as second:
        first.guard(twins.classify(first))
        second.guard(twins.classify(second))
        assert first.commit() == 2
        with pytest.raises(DeltaError) as lost:
            second.commit()
        assert lost.value.status == Status.CONFLICT
        with pytest.raises(DeltaError, match="not committed"):
            stages.settle(second.plan, 0)
        twins.follow(first.metadata)
    assert len(list(project.store.glob("generation-*"))) == 1
    assert twins.agree(RUN=2).changes == CHANGES


def test_nothing_commits_before_the_guards(twins, second_pending):
    with twins.leader() as leader, pytest.raises(DeltaError, match="guards"):
        twins.classify(leader)
        leader.commit()


@pytest.mark.parametrize("fault", ["missing", "repeated", "flipped", "misrouted"])
def test_a_fault_in_the_shuffle_is_no_delete(twins, project, second_pending, fault):
    with twins.leader(RANGE_ROWS=5) as leader:
        a, b, c = (stages.scan(leader.plan, task) for task in leader.tasks)
        flipped = c[0][:1] + bytes([c[0][1] ^ 1]) + c[0][2:]
        last = {"missing": [], "repeated": [b[0]], "flipped": [flipped], "misrouted": [c[1]]}[fault]
        with pytest.raises(DeltaError, match="batch"):
            stages.classify(leader.plan, 0, [a[0], b[0], *last])


def test_a_delivery_or_policy_that_changes_during_the_run_fails_it(twins, project, second_pending):
    with twins.leader() as leader:
        reports = twins.classify(leader)
        project.deliver(points(11))
        with pytest.raises(DeltaError, match="changed while"):
            leader.guard(reports)
        project.policy(hash={"attributes": []})
        with pytest.raises(DeltaError, match="changed during"):
            twins.classify(leader)


def test_log_reads_it_as_it_reads_a_single_store(twins, project, second_pending):
    twins.both()
    lineage = json.loads(project.ogrdelta("log", "policy.yaml", "-lineage").stdout)
    assert (lineage["run"], lineage["inserted"], lineage["unchanged"]) == (2, 2, 8)
    assert "things.gpkg" in lineage["sources"][0]["name"]
    assert_mentions(project.ogrdelta("log", "policy.yaml", "-key", "1").stdout, "inserted", "updated")
    assert [event["run_id"] for event in twins.audit("delta_events")] == [1] * 10 + [2] * 4
    assert len({event["applied_at"] for event in twins.audit("delta_events")}) == 2
    assert_mentions(refusal(project, RUN=3), "policy.store has no run 3")


def test_apply_catches_a_target_up(twins, project):
    project.policy(apply={"mode": "upsert", "deletes": "hard", "target": "target.gpkg"})
    for deliveries in [points(10)], [SECOND, [*SECOND, (13, "z", "POINT (0 0)")]]:
        for rows in deliveries:
            project.deliver(rows)
            twins.commit()
        project.deliver(points(1))  # no run has this one
        assert "sharded" in project.ogrdelta("apply", "policy.yaml").stderr
        found = layers.read(project.folder / "target.gpkg", "things")
        assert sorted((row["id"], row["v"], row["geometry"]) for row in found) == rows


@pytest.mark.parametrize("command", [["commit"], ["status"], ["filter", "out.gpkg"], ["rollback"], ["reset"]])
def test_a_single_machine_cannot_advance_it(project, second_pending, command):
    before = project.files()
    assert "sharded" in project.ogrdelta(command[0], "policy.yaml", *command[1:], status=2).stderr
    assert project.files() == before


def test_an_export_names_the_cluster(project, second_pending):
    assert "ogrdelta cluster" in refusal(project)


def test_a_cluster_leaves_a_single_machines_store_alone(twins, project, second_pending):
    with pytest.raises(DeltaError, match="not a sharded store"):
        twins.commit(STORE=twins.single)


@pytest.mark.parametrize("lost", ["shard-00001.store", "generation-*/ledger.store", "manifest-*"])
def test_a_lost_file_is_never_taken_for_an_empty_one(twins, project, second_pending, lost):
    next(project.store.glob(lost)).unlink()
    assert refusal(project, SINCE=0)
    with pytest.raises(DeltaError, match="(?i)restore"):
        twins.commit(ACCEPT="YES")


def test_a_shard_from_an_older_backup_is_noticed(twins, project, second_pending):
    shard = project.store / "shard-00002.store"
    shutil.copy(shard, "old")
    twins.commit()
    shutil.copy("old", shard)
    assert_mentions(twins.verify(), shard.name, "generation 2")


@pytest.mark.parametrize(
    ("old", "new", "word"), [("shards=3", "shards=2", "damaged"), ("format=1", "format=2", "upgrade")]
)
def test_a_changed_manifest_is_refused(project, second_pending, old, new, word):
    manifest = project.store / "manifest-000001"
    manifest.write_text(manifest.read_text().replace(old, new))
    assert_mentions(refusal(project, RUN=1), manifest.name, word)


def test_damaged_changes_are_not_stored(twins, project, second_pending):
    twins.commit(settle=False)
    for path in project.store.glob("*/*.changes"):
        path.write_bytes(path.read_bytes()[:-16])
    assert_mentions(refusal(project, RUN=2), ".changes", "damaged")
