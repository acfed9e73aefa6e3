"""Upserts, deletes, keys and partitions."""

import pytest
from apply.targets import in_order, on

from support.layers import points
from support.project import assert_mentions

WEEK1 = points(6)
WEEK2 = [*WEEK1[:3], (4, "edited", "POINT (4 0)"), (5, "x", "POINT (5 9)"), (7, None, None)]


def effect(outcome):
    return [outcome[f"rows_{verb}"] for verb in ("inserted", "updated", "retired", "deleted")]


@on("pg", "gpkg", "sqlite")
def test_only_the_changes_are_written_in_batches_and_only_once(target, project):
    project.policy(apply={"batch_size": 1})
    assert effect(target.take(WEEK1)) == [6, 0, 0, 0]
    fids = target.rows("id FID")
    assert effect(target.take(WEEK2)) == [1, 2, 0, 1]
    assert target.rows() == WEEK2 and target.rows("id FID")[:5] == fids[:5]
    before = target.dump()
    assert effect(target.apply()) == effect(target.apply(FORCE="YES")) == [0, 0, 0, 0]
    assert target.dump() == before and project.look().rows == []
    assert target.ledger() == [(1, "apply", "applied"), (2, "apply", "applied")]
    target.verify()


def test_the_events_in_the_target_are_those_of_the_store(target, project):
    target.take(WEEK1)
    project.deliver(WEEK2)
    project.commit()
    target.take(WEEK1)
    names = [
        "run_id",
        "policy_version",
        "layer",
        "stable_id",
        "kind",
        "old_hash",
        "new_hash",
        "changed_fields",
    ]
    stored = [tuple(event[name] for name in names) for event in project.audit("delta_events")]
    assert in_order(target.sql(f"SELECT {', '.join(names)} FROM ogrdelta_events")) == in_order(stored)
    runs = [(run["run_id"], run["delta_id"]) for run in project.audit("delta_runs")]
    joined = "ogrdelta_events e JOIN ogrdelta_ledger l USING (table_name, entry)"
    assert target.sql(f"SELECT DISTINCT e.run_id, l.delta_id FROM {joined} ORDER BY 1") == runs


def test_a_soft_delete_is_dated_once_and_undone_when_the_row_returns(target, project):
    project.policy(apply={"deletes": "soft"})
    target.take(WEEK1)
    fids = target.rows("id FID")
    assert effect(target.take(WEEK1[1:])) == [0, 0, 1, 0]
    retired = target.sql("SELECT id, v, retired_at FROM things WHERE retired_at IS NOT NULL")
    assert [row[:2] for row in retired] == [(1, "x")]
    target.take(WEEK1[2:])
    target.verify(REPAIR="YES")
    assert target.sql("SELECT id, v, retired_at FROM things WHERE id = 1") == retired
    assert effect(target.take(WEEK1)) == [0, 2, 0, 0]
    assert target.rows() == WEEK1 and target.rows("id FID") == fids


def test_composite_keys_with_null_parts_and_bars(target, project):
    project.policy(identity_column=["a", "b"])
    keys = [("k", None), ("k", ""), (None, "k"), ("p|q", "r"), ("p", "q|r")]
    target.take([(*key, 0) for key in keys], "a b v")
    for i in range(len(keys)):
        rows = [(*key, int(j <= i)) for j, key in enumerate(keys)]
        assert effect(target.take(rows, "a b v")) == [0, 1, 0, 0]
    assert effect(target.take(rows[1:], "a b v")) == [0, 0, 0, 1]
    assert target.rows("a b v") == in_order(rows[1:])


@pytest.mark.parametrize(
    ("rule", "first", "second"),
    [
        ({"trim": True, "ignore_case": True}, " Ab ", "aB"),
        ({}, "e\u0301", "\u00e9"),
        ({}, "2026/03/01", "2026-03-01"),
        ({}, "7", 7),
    ],
)
def test_another_spelling_of_a_key_finds_its_row(target, project, rule, first, second):
    project.policy(hash={"columns": {"id": rule} if rule else None}, apply={"deletes": "soft"})
    other = "1" if isinstance(second, str) else 1
    target.take([(first, "a"), ("1", "a")], "id v")
    target.take([(other, "a")], "id v")
    assert effect(target.take([(second, "b"), (other, "a")], "id v")) == [0, 1, 0, 0]
    assert len(target.features()) == 2


@on("pg", "gpkg", "sqlite")
def test_a_geometry_as_the_key(target, project):
    project.policy(identity_column="geometry")
    target.take([("a", "POINT (1 1)"), ("a", "POINT (2 2)")], "v geometry")
    assert effect(target.take([("b", "POINT (1.0001 1)"), ("a", "POINT (3 3)")], "v geometry")) == [
        1,
        1,
        0,
        1,
    ]
    target.verify()


def test_paired_rows_are_adopted_and_told_apart_by_delta_seq(target, project):
    project.policy(duplicates={"mode": "pair"})
    rows = [(1, "a"), (1, "a"), (1, "b"), (None, "c")]
    target.load(rows, "id v")
    assert effect(target.take(rows, "id v")) == [0, 4, 0, 0]
    rows = [(1, "a"), (1, "b"), (None, "d"), (None, "d")]
    assert effect(target.take(rows, "id v")) == [1, 1, 0, 1]
    assert target.rows("id v") == in_order(rows) and len(set(target.rows("id delta_seq"))) == 4
    target.verify()


def test_two_rows_with_one_key_in_the_table_are_not_guessed_at(target, project):
    target.load([(1, "a"), (1, "b"), (2, "c")], "id v")
    project.deliver([(1, "b"), (2, "c")], "id v")
    assert_mentions(target.refusal(), "two rows", '"1"', "-repair")
    target.verify(REPAIR="YES")
    assert target.rows("id v FID") == [(1, "b", 2), (2, "c", 3)]


def test_a_rename_is_applied_once(target, project):
    project.policy(source={"rename": {"v": "w", "w": "v"}}, hash={"attributes": ["v", "w"]})
    target.take([(1, "a", "b")], "id v w")
    assert target.rows("v w") == [("b", "a")]
    target.verify()


def test_a_rehash_fills_in_a_new_column(target, project):
    target.take([(1, "a"), (2, "b")], "id v")
    project.policy(policy_version="2", hash={"attributes": ["v", "w"]})
    assert target.take([(1, "a", 5), (2, "b", 6)], "id v w")["added_columns"] == "w"
    assert target.rows("id w") == [(1, 5), (2, 6)]


def test_a_batch_deletes_nothing(target, project):
    project.policy(source={"complete": False})
    target.take(WEEK1)
    target.take(points(1, "y"))
    assert target.rows() == points(1, "y") + WEEK1[1:]


ZONED = [(1, "north", "-"), (2, "north", "-"), (3, "south", "-"), (4, "west", "-"), (5, None, "-")]


@pytest.mark.parametrize("deletes", ["soft", "hard"])
def test_only_the_partitions_that_hold_a_change_are_rebuilt(target, project, deletes):
    project.policy(
        hash={"exclude": ["note"]},
        apply={"mode": "replace_partition", "partition_column": "v", "deletes": deletes},
    )
    target.take(ZONED, "id v note")
    fids = target.rows("id FID")
    target.edit(
        "UPDATE things SET note = 'mine'", "INSERT INTO things (id, v) VALUES (8, 'south'), (9, 'west')"
    )
    moved = [(1, "south", "new"), *((id, v, "unhashed") for id, v, _ in ZONED[1:])]
    assert target.take(moved, "id v note")["partitions"] == 2
    assert target.rows("id note") == [(1, "new"), (2, "-"), (3, "-"), (4, "mine"), (5, "mine"), (9, None)]
    assert target.rows("id FID")[:5] == fids
    assert target.take(moved[:4], "id v note")["partitions"] == 1
    assert [id for (id,) in target.rows("id")] == [1, 2, 3, 4, 9]


def test_without_a_partition_column_it_is_a_full_load_that_is_skipped_if_nothing_changed(target, project):
    project.policy(apply={"mode": "replace_partition"})
    target.take(WEEK1)
    target.edit("UPDATE things SET v = 'mine' WHERE id = 1", "INSERT INTO things (id) VALUES (9)")
    before = target.dump()
    target.apply()
    assert target.dump() == before
    target.take(WEEK2)
    assert target.rows() == WEEK2
