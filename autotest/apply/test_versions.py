"""`apply.mode: history`: a table of versions, which is at all times what HISTORY=YES gives."""

import pytest
from apply.targets import in_order, on
from faults.injection import KILLED, at_every_step

from support import build
from support.layers import points
from support.project import assert_mentions

ALL = "pg", "gpkg", "sqlite"
WEEK1 = points(3)
WEEK2 = [(1, "second", "POINT (1 0)"), WEEK1[2], *points(1, start=4)]
WEEK3 = [(1, "third", "POINT (1 5)"), *WEEK1[1:]]
WEEKS = WEEK1, WEEK2, WEEK3
# The id, the value, and the days of March on which the version began and ended.
VERSIONS = in_order(
    [
        *[(1, "x", 1, 2), (1, "second", 2, 3), (1, "third", 3, None)],
        *[(2, "x", 1, 2), (2, "x", 3, None), (3, "x", 1, None), (4, "x", 2, 3)],
    ]
)


@pytest.fixture(autouse=True)
def history_mode(target, project):
    project.policy(apply={"mode": "history", "deletes": None})


def take(target, day, rows=None, call=None):
    target.project.deliver(WEEKS[day - 1] if rows is None else rows)
    return (call or target.apply)(EFFECTIVE=f"2026-03-{day:02}")


def days(target):
    rows = target.rows("id v valid_from valid_to")
    return in_order([(*row[:2], *(time and int(time[8:10]) for time in row[2:])) for row in rows])


def assert_is_the_stores_history(target):
    columns = "id v geometry valid_from valid_to run_id"
    stored = [tuple(row[name] for name in columns.split()) for row in target.project.look(HISTORY="YES").rows]
    assert target.rows(columns) == in_order(stored)
    target.verify()


@on(*ALL)
def test_each_change_closes_a_version_and_opens_the_next(target, project):
    project.policy(apply={"deletes": "hard"})
    take(target, 1)
    outcome = take(target, 2)
    assert [outcome[f"rows_{what}"] for what in ("inserted", "updated", "retired", "deleted")] == [2, 0, 2, 0]
    take(target, 3)
    assert take(target, 4, WEEK3)["rows_inserted"] == 0
    assert days(target) == VERSIONS
    assert_is_the_stores_history(target)
    with pytest.raises(Exception, match=r"(?i)unique"):
        target.edit("UPDATE things SET valid_to = NULL WHERE id = 1")


@pytest.mark.parametrize("start", ["behind", "missing", "dropped"])
def test_catching_up_brings_the_versions_in_between(target, project, start):
    take(target, 1, call=project.commit if start == "missing" else None)
    if start == "dropped":
        target.edit("DROP TABLE things")
    take(target, 2, call=project.commit)
    if start == "behind":
        assert_mentions(target.refusal(target.verify), "at run 1 of 2")
    take(target, 3)
    assert days(target) == VERSIONS
    target.verify()


@on("gpkg")
def test_pruning_costs_only_the_versions_that_were_never_applied(target, project):
    project.policy(store={"history": 1})
    for day in 1, 2, 3:
        assert not take(target, day)["warning"]
    for day in 4, 5, 6:
        take(target, day, [(1, f"day {day}", None), *WEEK3[1:]], project.commit)
    assert_mentions(target.apply(CATCH_UP_ONLY="YES")["warning"], "no longer holds (1)", "store.history")
    assert [row for row in days(target) if row[0] == 1] == in_order(
        [(1, "x", 1, 2), (1, "second", 2, 3), (1, "third", 3, 4), (1, "day 5", 5, 6), (1, "day 6", 6, None)]
    )
    target.verify()


@on(*ALL)
def test_verify_finds_what_was_done_to_old_versions_and_repair_undoes_it(target):
    for day in 1, 2, 3:
        take(target, day)
    target.edit(
        "DELETE FROM things WHERE v = 'second'",
        "UPDATE things SET v = 'edited' WHERE id = 1 AND run_id = 1",
        "UPDATE things SET valid_to = NULL WHERE id = 4",
        "UPDATE things SET valid_from = '2020-01-01T00:00:00.000Z' WHERE id = 3",
        "INSERT INTO things (id, v, valid_from) VALUES (9, 'extra', '2026-03-02T00:00:00.000Z')",
    )
    assert_mentions(target.refusal(target.verify), '1 missing (key "1")', "3 edited", '1 extra (key "9")')
    target.verify(REPAIR="YES")
    assert days(target) == VERSIONS
    assert_is_the_stores_history(target)


@on(*ALL)
def test_a_rollback_and_the_corrected_week(target):
    take(target, 1)
    take(target, 2)
    take(target, 9, points(2, "wrong"))
    target.apply(ROLLBACK="YES")
    assert_is_the_stores_history(target)
    take(target, 3)
    assert [row for row in days(target) if row[2] != row[3] and row[0] == 1] == VERSIONS[:3]
    assert_is_the_stores_history(target)


@on("gpkg")
@pytest.mark.parametrize("first", [True, False])
def test_a_kill_leaves_each_version_once(target, project, first):
    if not first:
        target.take(WEEK1)
    project.deliver(WEEK2)
    words = [build.COMMAND, "apply", "policy.yaml"]
    for step, done in enumerate(at_every_step(project, words, "kill", project.folder, calls="unlink")):
        assert done.status == KILLED
        target.take(WEEKS[1 + step % 2])
        assert_is_the_stores_history(target)


@pytest.mark.parametrize("then", ["same", "other", "exported"])
def test_a_run_that_never_reached_the_store_leaves_no_version(target, project, then):
    target.take(WEEK1)
    stored = project.stored()
    target.take(WEEK2)
    project.store.write_bytes(stored)
    if then == "exported":
        project.commit()
    target.take(WEEK3 if then == "other" else WEEK2)
    assert_is_the_stores_history(target)


def test_the_history_outlives_its_store(target, project):
    take(target, 1)
    take(target, 2)
    project.store.unlink()
    project.deliver(WEEK3)
    assert_mentions(target.refusal(), "another store")
    assert_mentions(target.refusal(target.verify, REPAIR="YES", EFFECTIVE="2026-02-01"), "history of its own")
    target.verify(REPAIR="YES", EFFECTIVE="2026-03-03")
    assert days(target) == in_order([*set(VERSIONS) - {(3, "x", 1, None)}, (3, "x", 1, 3), (3, "x", 3, None)])
    target.verify()


@on("gpkg")
def test_a_rehash_opens_a_version_only_for_a_row_that_differs(target, project):
    project.policy(store={"history": 1})
    target.take([(1, "a", "p"), (2, "a", "p")], "id v w")
    project.policy(policy_version="2", hash={"geometry": {"grid_size": 0.01}})
    target.take([(1, "a", "p"), (2, "a", "q")], "id v w")
    versions = [(1, "p", 1), (2, "p", 1), (2, "q", 2)]
    assert target.rows("id w run_id") == versions
    target.take([(1, "a", "p"), (2, "a", "q"), (3, "a", "r")], "id v w")
    target.verify(REPAIR="YES")
    assert target.rows("id w run_id") == [*versions, (3, "r", 3)]


@on("gpkg")
def test_what_is_no_history_table_is_refused(target, project):
    project.deliver([(1, "a", "b")], "id v valid_to")
    assert_mentions(target.refusal(), "own column valid_to", "source.rename")
    target.take(WEEK1)
    project.policy(apply={"mode": "upsert", "deletes": "hard"})
    assert_mentions(target.refusal(target.verify, REPAIR="YES"), "is a history table")
    project.policy(apply={"table": "plain"})
    target.apply()
    project.policy(apply={"mode": "history"})
    assert_mentions(target.refusal(), "no column valid_from", "another apply.table")
