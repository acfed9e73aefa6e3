"""Approving a delta, and holding back the rows that the target cannot take."""

import pytest
from apply.targets import CallError, on

from support.layers import points
from support.project import assert_mentions

GOOD = [(i, "ok") for i in range(1, 6)]
BAD = [(1, "new"), (2, "too long"), (3, "bad"), *GOOD[3:], (6, "also too long"), (7, "new")]


@pytest.fixture
def narrow(target):
    target.load([], "id:int")
    target.edit("ALTER TABLE things ADD COLUMN v varchar(3) CHECK (v <> 'bad')")
    target.take(GOOD, "id v")
    target.project.deliver(BAD, "id v")
    return target


def test_one_run_lists_all_rows_that_do_not_fit(narrow, target, project):
    assert_mentions(
        target.refusal(), "3 rows do not fit", 'key "2"', 'key "3"', 'key "6"', "check constraint"
    )
    assert_mentions(target.refusal(DRY_RUN="YES"), "2 rows do not fit")
    project.deliver([(i, "too long") for i in range(1, 200)], "id v")
    assert_mentions(target.refusal(), "At least 101 rows", " more")


@on("pg", "gpkg", "sqlite")
def test_they_are_held_until_they_are_mended(narrow, target, project):
    project.policy(bad_rows={"mode": "hold", "at_most": 2})
    before = target.dump(), project.stored()
    with pytest.raises(CallError, match="at_most") as refusal:
        target.apply()
    assert (refusal.value.status, target.dump(), project.stored()) == (3, *before)

    project.policy(bad_rows={"at_most": 3}, incremental={"skip_if_unchanged": True})
    outcome = target.apply(DELTA_ID=project.look().metadata["DELTA_ID"])
    assert [outcome[count] for count in ("inserted", "updated", "held")] == [1, 1, 3]
    assert_mentions(outcome["warning"], 'key "2"', "does not fit the column v", 'key "3"', 'key "6"')
    assert target.rows("id v") == [(1, "new"), *GOOD[1:], (7, "new")]
    target.verify()
    again = target.apply()
    assert (again["held"], again.get("run")) == (3, None)
    mended = [(key, value[:3].replace("bad", "ok2")) for key, value in BAD]
    assert target.take(mended, "id v")["rows_updated"] == 2
    assert target.rows("id v") == mended


@on("gpkg")
@pytest.mark.parametrize("keep", ["features", "hashes"])
def test_a_crash_between_the_commits_ends_with_the_same_rows_held(target, project, keep):
    project.policy(bad_rows={"mode": "hold"}, store={"keep": keep}, apply={"widen": False})
    target.take([(1, 1), (2, 2)], "id v:int16")
    stored = project.stored()
    target.take([(1, 5), (2, 70000), (3, 3)], "id v:int")
    project.store.write_bytes(stored)
    assert_mentions(target.apply()["warning"], "already held this delta", 'key "2"')
    assert target.rows("id v") == [(1, 5), (2, 2), (3, 3)]
    target.verify()


@on("gpkg")
def test_a_committed_row_cannot_be_held(narrow, target, project):
    project.policy(bad_rows={"mode": "hold"})
    project.commit()
    assert_mentions(target.refusal(), "3 rows do not fit")


@on("gpkg")
def test_what_was_approved_is_what_is_applied(target, project):
    target.take(points(3))
    project.deliver(points(2, "y"))
    hold = "-hold", "delta_kind = 'deleted'"
    approved = project.ogrdelta("status", "policy.yaml", "-json", *hold).json["delta_id"]
    assert_mentions(target.refusal(DELTA_ID=approved), approved)
    assert project.ogrdelta("apply", "policy.yaml", "-id", approved, *hold, "-json").json["held"] == 1
    assert target.rows() == [*points(2, "y"), points(3)[2]]


@on("gpkg")
def test_a_repair_from_the_delivery_removes_no_row_for_being_held(target, project):
    project.policy(bad_rows={"mode": "hold"})
    target.take(points(2))
    project.store.unlink()
    project.deliver([*points(2), (2, "twice", None)])
    assert_mentions(target.refusal(target.verify, REPAIR="YES"), "held", "-accept")
