"""`ogrdelta status`, `commit` and `reset`."""

import json

import pytest

from support.layers import points
from support.project import assert_mentions

COUNTS = ["inserted", "updated", "deleted", "unchanged", "rehashed"]


@pytest.fixture
def pending(project):
    project.deliver(points(4))
    project.commit()
    project.deliver(
        [(1, "x", "POINT (1 0.25)"), (2, "y", "POINT (2 0)"), *points(1, start=3), *points(2, start=5)]
    )
    return project


def test_status_says_what_is_pending_and_why(pending):
    before = pending.files()
    said = pending.ogrdelta("status", "policy.yaml").stdout
    assert_mentions(
        said, "2 inserted, 2 updated, 1 deleted, 1 unchanged", '"x" → "y"', "0.25 m", "last run  1"
    )
    assert "\033" not in said
    assert pending.files() == before


def test_status_as_json(pending):
    found = pending.ogrdelta("status", "policy.yaml", "-json").json
    assert [found[count] for count in COUNTS] == [2, 2, 1, 1, 0]
    assert (found["last_run"], found["scan_count"], found["high_water_mark"], found["refusal"]) == (
        1,
        1,
        None,
        None,
    )
    assert (found["policy_version"], found["delta_id"]) == ("1", pending.look().metadata["DELTA_ID"])
    assert {cause["column"]: cause["shift"] for cause in found["causes"]} == {"geometry": 0.25, "v": None}


def test_status_shows_the_mark_and_counts_scans_without_changes(project):
    project.policy(incremental={"mode": "stateful", "column": "at"}, hash={"exclude": ["at"]})
    project.deliver([(1, "x", "2026-01-05T10:00:00Z")], "id v at:datetime")
    for _ in range(3):
        project.ogrdelta("commit", "policy.yaml")
    found = project.ogrdelta("status", "policy.yaml", "-json").json
    assert (found["high_water_mark"], found["scan_count"], found["last_run"]) == (
        "2026-01-05T10:00:00Z",
        3,
        1,
    )
    assert found["last_scan_at"] > found["last_run_at"]
    assert_mentions(
        project.ogrdelta("status", "policy.yaml").stdout, "mark      2026-01-05T10:00:00Z", "scans     3"
    )


def test_status_of_several_policies_goes_on_after_a_failure(pending):
    done = pending.ogrdelta("status", "missing.yaml", "policy.yaml", "-json", status=2)
    missing, found = map(json.loads, done.stdout.splitlines())
    assert (missing["policy"], missing["exit_status"], found["updated"]) == ("missing.yaml", 2, 2)


def test_a_guard_exits_with_3_until_it_is_accepted(pending):
    pending.deliver(points(1))
    before = pending.stored()
    refused = pending.ogrdelta("status", "policy.yaml", "-json", status=3)
    assert refused.json["deleted"] == 3
    assert_mentions(refused.json["refusal"], "require_delete_ratio_below")
    assert_mentions(pending.ogrdelta("commit", "policy.yaml", status=3).stderr, "-accept")
    pending.ogrdelta("filter", "policy.yaml", "out.gpkg", status=3)
    assert pending.stored() == before
    assert not (pending.folder / "out.gpkg").exists()
    assert pending.ogrdelta("commit", "policy.yaml", "--accept", "-json").json["run"] == 2
    assert_mentions(pending.audit("delta_runs")[1]["overrides"], "ACCEPT")


def test_commit_with_an_id_takes_only_that_delta(pending):
    seen = pending.look().metadata["DELTA_ID"]
    pending.deliver(points(4, v="z"))
    before = pending.stored()
    assert_mentions(
        pending.ogrdelta("commit", "policy.yaml", "-id", seen, status=1).stderr, "nothing was committed"
    )
    assert pending.stored() == before
    done = pending.ogrdelta("commit", "policy.yaml", "-id", pending.look().metadata["DELTA_ID"], "-json").json
    assert (done["run"], done["updated"], done["committed"]) == (2, 4, True)


def test_the_id_of_a_first_run_holds_across_processes(project):
    project.deliver(points(2))
    seen = project.ogrdelta("status", "policy.yaml", "-json").json["delta_id"]
    assert_mentions(project.ogrdelta("commit", "policy.yaml", "-id", seen).stdout, "run 1", "new store")


def test_source_and_store_flags_are_relative_to_the_working_directory(project, tmp_path):
    project.deliver(points(2)).rename(tmp_path / "week.gpkg")
    project.ogrdelta(
        "commit", project.policy_path, "-source", "week.gpkg", "--store=other.store", cwd=tmp_path
    )
    assert project.stored() is None
    assert project.look(SOURCE=tmp_path / "week.gpkg", STORE=tmp_path / "other.store").changes == {}


def test_reset_starts_afresh_and_keeps_the_audit_trail(pending):
    old_id = pending.look().metadata["STORE_ID"]
    pending.policy(identity_column=["id", "v"])
    assert_mentions(pending.ogrdelta("commit", "policy.yaml", status=2).stderr, "ogrdelta reset")
    assert pending.ogrdelta("reset", "policy.yaml", "-json").json["reset"] is True
    done = pending.ogrdelta("commit", "policy.yaml", "-json").json
    assert (done["run"], done["inserted"], done["deleted"]) == (2, 5, 0)
    assert done["store_id"] != old_id
    assert [run["status"] for run in pending.audit("delta_runs")] == ["reset", "committed"]
    assert (len(pending.audit("delta_events")), len(pending.audit("delta_hashes"))) == (9, 5)
    assert len(pending.look(SINCE=0).rows) == 5
    assert_mentions(pending.refusal(SINCE=1), "reset")


def test_reset_without_a_store_fails(project):
    assert_mentions(project.ogrdelta("reset", "policy.yaml", status=1).stderr, "no store")
    assert project.stored() is None
