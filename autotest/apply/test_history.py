"""Targets that are behind, ahead or another store's; rollbacks, exported deltas, verify and repair."""

import shutil

import pytest
from apply.targets import CallError, on

from support import build, layers
from support.layers import points
from support.project import assert_mentions

WEEK1 = points(5)
WEEK2 = [(1, "second", "POINT (1 0)"), *WEEK1[2:], *points(1, start=6)]
WEEK3 = [*WEEK1[:2], (3, "third", "POINT (3 0)"), *WEEK1[3:]]
STORES = [{}, {"history": 1}, {"keep": "hashes"}]


def commit(project, *deliveries):
    for rows in deliveries:
        project.deliver(rows)
        project.commit()


def crash_between(target, rows):
    """Leave the target with a run that the store lacks."""
    stored = target.project.stored()
    target.take(rows)
    target.project.store.write_bytes(stored)


@pytest.mark.parametrize("store", STORES, ids=str)
@pytest.mark.parametrize("start", ["behind", "missing", "loaded", "dropped"])
def test_a_target_catches_up(target, project, store, start):
    project.policy(store=store or None)
    if start == "loaded":
        target.load(WEEK1)
    if start in ("behind", "dropped"):
        target.take(WEEK1)
    if start == "dropped":
        target.edit("DROP TABLE things")
    commit(project, WEEK1, WEEK2, WEEK3, WEEK2)
    target.take(WEEK2[:-1])
    assert target.rows() == WEEK2[:-1]
    assert [run for run, _, _ in target.ledger()] == [1, 2, 3, 4, 5]
    assert target.sql("SELECT count(*) FROM ogrdelta_events") == [(len(project.audit("delta_events")),)]


@on("gpkg")
def test_without_features_a_batch_cannot_catch_a_target_up(target, project):
    project.policy(store={"keep": "hashes"}, source={"complete": False})
    target.take(WEEK1)
    commit(project, points(1, "y"))
    project.deliver(points(1, "z", start=2))
    assert_mentions(target.refusal(), "store.keep", 'key "1"', "complete delivery")
    target.take(points(1, "y") + points(1, "z", start=2))
    target.verify()


def test_after_a_crash_the_same_delta_is_only_committed(target, project):
    project.policy(apply={"deletes": "soft"})
    target.take(WEEK1)
    crash_between(target, WEEK2)
    before = target.dump()
    assert target.apply()["run"] == 2
    assert target.dump() == before and project.look().rows == []


@pytest.mark.parametrize("store", STORES[::2], ids=str)
@pytest.mark.parametrize(
    ("exported", "newer", "runs"), [([], WEEK1, [1]), ([], WEEK3, [1, 3]), ([WEEK3], WEEK3, [1, 2])]
)
def test_after_a_crash_a_newer_delivery_puts_rows_back(target, project, store, exported, newer, runs):
    project.policy(store=store or None)
    target.take(WEEK1)
    crash_between(target, WEEK2)
    commit(project, *exported)
    assert_mentions(target.take(newer)["warning"], "run 2")
    assert target.rows() == newer
    assert [run["run_id"] for run in project.audit("delta_runs")] == runs
    assert target.ledger()[1] == (2, "apply", "abandoned")
    before = target.dump()
    target.apply()
    assert target.dump() == before


@pytest.mark.parametrize("store", STORES[::2], ids=str)
@pytest.mark.parametrize("how", ["lost", "reset", "replaced"])
def test_a_target_of_another_store_is_refused_until_it_is_repaired(target, project, how, store):
    project.policy(store=store or None)
    target.take(WEEK1)
    fids = dict(target.rows("id FID"))
    if how == "reset":
        project.ogrdelta("reset", "policy.yaml")
    else:
        project.store.unlink()
    project.deliver(WEEK2)
    if how == "replaced":
        project.commit()
    assert_mentions(target.refusal(), "another store", "verify", "-repair")
    target.refusal(target.verify)
    target.verify(REPAIR="YES")
    assert target.rows() == WEEK2 and target.rows("id FID")[:4] == [(id, fids[id]) for id in (1, 3, 4, 5)]
    target.take(WEEK3)
    assert target.rows() == WEEK3


@on("gpkg")
def test_a_lost_store_and_an_empty_delivery_do_not_empty_the_table(target, project):
    target.take(WEEK1)
    project.store.unlink()
    project.deliver([], "id:int v geometry")
    assert_mentions(target.refusal(target.verify, REPAIR="YES"), "empty", "-accept")


@pytest.mark.parametrize("store", STORES[::2], ids=str)
def test_verify_finds_what_was_done_by_hand_and_repair_mends_it(target, project, store):
    project.policy(store=store or None, apply={"deletes": "soft"})
    target.take(points(6))
    target.edit(
        "UPDATE things SET v = '' WHERE id = 1",
        "UPDATE things SET geom = (SELECT geom FROM things WHERE id = 6) WHERE id = 2",
        "DELETE FROM things WHERE id = 3",
        "UPDATE things SET retired_at = '2026-01-01T00:00:00.000Z' WHERE id = 4",
        "INSERT INTO things (id) VALUES (77), (NULL)",
    )
    assert_mentions(target.refusal(target.verify), "2 missing", "2 edited", "2 extra", '"77"', "-repair")
    mended = target.verify(REPAIR="YES")
    assert [mended[f"rows_{verb}"] for verb in ("inserted", "updated", "retired")] == [1, 3, 2]
    assert target.rows() == points(6) and target.ledger()[-1] == (1, "repair", "applied")
    before = target.dump()
    target.verify()
    target.verify(REPAIR="YES")
    assert target.dump() == before


@on("pg")
def test_verify_allows_noise_but_not_a_real_move(target):
    target.take(points(2))
    target.edit("UPDATE things SET geom = ST_Translate(geom, 0.0009, 0)")
    target.verify()
    target.edit("UPDATE things SET geom = ST_Translate(geom, 0.0002, 0) WHERE id = 2")
    assert_mentions(target.refusal(target.verify), '1 edited (key "2")')


@on("gpkg")
def test_verify_says_when_the_target_is_only_behind_and_never_mends_from_a_damaged_store(target, project):
    target.take(WEEK1)
    commit(project, WEEK2)
    assert_mentions(target.refusal(target.verify), "run 1 of 2", "apply")
    project.store.write_bytes(project.stored().replace(b"second", b"SECOND"))
    assert_mentions(target.refusal(target.verify, REPAIR="YES"), "damaged")


def test_a_rollback_reaches_the_target_at_once_or_with_the_next_apply(target, project):
    target.take(WEEK1)
    target.take(WEEK2)
    project.ogrdelta("rollback", "policy.yaml", "-target", target.name)
    assert target.rows() == WEEK1 and target.ledger()[-1] == (3, "rollback", "applied")
    target.apply()
    assert project.ogrdelta("rollback", "policy.yaml", "-json").json["run"] == 5
    assert target.rows() == WEEK2
    assert target.take(WEEK1)["runs_caught_up"] == 1
    assert target.rows() == WEEK1


@on("gpkg")
def test_without_features_a_rollback_cannot_reach_the_target(target, project):
    project.policy(store={"keep": "hashes"})
    target.take(WEEK1)
    target.take(WEEK2)
    assert_mentions(target.refusal(ROLLBACK="YES"), "store.keep", "without -target")
    project.ogrdelta("rollback", "policy.yaml")
    target.take(WEEK1)
    assert target.rows() == WEEK1


def export(project, name, *arguments, **options):
    """A copy of the delta, which stays pending."""
    layers.convert(project.open(**options), project.folder / name, arguments)
    return project.folder / name


def test_exported_runs_are_applied_in_order_once_and_without_the_source(target, project):
    commit(project, WEEK1, WEEK2, WEEK3)
    first, second, third = (
        export(project, f"{n}.{kind}", RUN=n) for n, kind in enumerate(["gpkg", "fgb", "csv"], 1)
    )
    (project.folder / "things.gpkg").unlink()
    assert_mentions(target.refusal(DELTA_FILE=second), "run 2", "base")
    target.apply(DELTA_FILE=first)
    assert_mentions(target.refusal(DELTA_FILE=third), "run 3", "base")
    target.apply(DELTA_FILE=second)
    assert target.rows() == WEEK2
    before = target.dump()
    target.apply(DELTA_FILE=second)
    target.apply(DELTA_FILE=first)
    assert target.dump() == before
    target.apply(DELTA_FILE=third)
    assert target.rows() == WEEK3 and len(target.ledger()) == 3


def test_an_exported_pending_delta_must_be_whole_and_unedited(target, project):
    target.take(WEEK1)
    project.deliver(WEEK2)
    whole = export(project, "whole.geojson")
    edited = project.folder / "edited.geojson"
    edited.write_text(whole.read_text().replace("second", "other"))
    for wrong in (edited, export(project, "part.gpkg", "-where", "id <> 2")):
        assert_mentions(target.refusal(DELTA_FILE=wrong), "not the whole")
    shutil.copy(project.folder / "things.gpkg", project.folder / "plain.gpkg")
    assert_mentions(target.refusal(DELTA_FILE="plain.gpkg"), "delta_kind")
    assert target.apply(DELTA_FILE=whole)["run"] == 2
    assert target.rows() == WEEK2 and project.look().rows == []


def test_a_dry_run_tells_the_plan_and_creates_nothing(target, project):
    project.deliver(WEEK1)
    for rows, plan in ((WEEK1, [5, 0, 0]), (WEEK2, [1, 1, 1])):
        project.deliver(rows)
        before = project.files(), target.dump()
        outcome = target.apply(DRY_RUN="YES")
        assert [outcome[f"rows_{verb}"] for verb in ("inserted", "updated", "deleted")] == plan
        assert (project.files(), target.dump()) == before
        target.apply()
    project.deliver([(1.5, "x", None)])
    assert target.apply(DRY_RUN="YES")["widened_columns"] == "id"
    project.policy(apply={"widen": False})
    with pytest.raises(CallError, match="does not fit"):
        target.apply(DRY_RUN="YES")


def test_a_repair_after_a_reset_rewrites_unhashed_columns_too(target, project):
    project.policy(hash={"exclude": ["note"]})
    target.take([(1, "a", "old"), (2, "a", "same")], "id v note")
    project.deliver([(1, "a", "new"), (2, "a", "same")], "id v note")
    project.run(build.COMMAND, "reset", "policy.yaml")
    assert target.verify(REPAIR="YES")["rows_updated"] == 1
    assert target.rows("id note") == [(1, "new"), (2, "same")]


@on("gpkg")
@pytest.mark.parametrize("mode", ["upsert", "replace_partition"])
def test_a_store_that_once_kept_only_hashes(target, project, mode):
    project.policy(store={"keep": "hashes"})
    target.take([(1, "a"), (2, "a"), (3, "a")], "id v")
    project.deliver([(1, "a"), (2, "a"), (3, "b")], "id v")
    project.commit()
    project.policy(store={"keep": "features"}, apply={"mode": mode})
    rows = [(1, "b"), (2, "a"), (3, "b")]
    target.take(rows, "id v")
    target.verify()
    target.edit("UPDATE things SET v = 'edited' WHERE id = 2")
    assert target.verify(REPAIR="YES")["edited"] == 1
    assert target.rows("id v") == rows
    target.path.unlink()
    target.apply()
    assert target.rows("id v") == rows


@on("gpkg")
def test_verify_knows_a_row_that_no_batch_has_rehashed_yet(target, project):
    project.policy(store={"keep": "hashes"}, source={"complete": False})
    target.take([(1, "a", "x"), (2, "b", "y")], "id v w")
    project.policy(policy_version="2", hash={"attributes": ["v", "w"]})
    target.take([(1, "a", "x")], "id v w")
    target.verify()
    target.edit("UPDATE things SET v = 'edited' WHERE id = 2")
    assert_mentions(target.refusal(target.verify), '1 edited (key "2")')
