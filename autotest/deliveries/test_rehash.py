"""Changing the policy, and a store that keeps only hashes."""

import pytest

from support.layers import points
from support.project import assert_mentions

COLUMNS = "id v w geometry"


def rows(*changed):
    return [(i, "y" if i in changed else "x", f"w{i}", f"POINT ({i} 0)") for i in range(1, 11)]


def first_run(project, **changes):
    project.policy(**changes)
    project.deliver(rows(), COLUMNS)
    project.commit()


@pytest.mark.parametrize(
    ("changes", "key"),
    [
        ({"attributes": ["v", "w"]}, "attributes"),
        ({"null_token": "NIL"}, "null_token"),
        ({"columns": {"v": {"trim": True}}}, "columns"),
        ({"geometry": {"grid_size": 0.01}}, "grid_size"),
        ({"geometry": {"z_grid_size": 0.01}}, "z_grid_size"),
        ({"geometry": {"ignore": ["z"]}}, "ignore"),
        ({"geometry": {"normalize_ring_order": False}}, "normalize_ring_order"),
        ({"geometry": {"method": "none", "grid_size": None}}, "method"),
    ],
    ids=str,
)
def test_a_new_definition_needs_a_new_version_and_keeps_real_changes(project, changes, key):
    first_run(project)
    project.policy(hash=changes)
    project.deliver(rows(2), COLUMNS)
    assert_mentions(project.refusal(ACCEPT="YES"), key, "policy_version")
    project.policy(policy_version="2")
    assert project.commit().changes == {"updated": [2], "rehashed": [1, *range(3, 11)]}
    assert project.look().changes == {}


@pytest.mark.parametrize(
    "changes",
    [
        {"hash": {"exclude": ["note"]}},
        {"hash": {"attributes": ["W", " v"]}},
        {"hash": {"geometry": {"grid_size": "1 mm", "normalize_ring_order": True, "ignore": []}}},
        {"hash": {"geometry": {"tolerance": 0.01}}},
        {"hash": {"columns": {"v": {"type": "text"}}}},
        {"identity_column": ["ID"]},
        {"source": "things.gpkg"},
        {"apply": {"mode": "upsert", "deletes": "soft", "batch_size": 5}},
        {"store": {"checksum": True, "history": 5}},
        {"policy_version": "2"},
    ],
    ids=str,
)
def test_meaning_counts_and_not_text(project, changes):
    first_run(project, hash={"attributes": ["v", "w"]})
    project.policy(**changes)
    project.deliver(rows(2), COLUMNS)
    assert project.commit().changes == {"updated": [2]}


def test_a_rehash_judges_a_newly_hashed_column_by_its_stored_values(project):
    first_run(project)
    project.policy(policy_version="2", hash={"attributes": ["v", "w"]})
    project.deliver([(1, "x", "edited", "POINT (1 0)"), *rows()[1:9], (11, "x", "w", "POINT (0 0)")], COLUMNS)
    expected = {"inserted": [11], "updated": [1], "deleted": [10], "rehashed": list(range(2, 10))}
    delta = project.commit()
    assert delta.changes == project.look(RUN="LAST").changes == expected
    assert (delta.metadata["REHASHED"], delta.metadata["POLICY_VERSION"]) == ("8", "2")
    events = [event for event in project.audit("delta_events") if event["kind"] == "rehashed"]
    assert [event["policy_version"] for event in events] == ["2"] * 8


def test_rehashed_rows_pass_the_guards_and_fill_in_a_new_column(project):
    project.deliver(points(10))
    project.commit()
    project.policy(
        policy_version="2", hash={"attributes": ["v", "w"]}, apply={"require_delta_ratio_below": 0.35}
    )
    project.deliver(rows(1, 2, 3, 4), COLUMNS)
    assert_mentions(project.refusal(), "require_delta_ratio_below")
    project.deliver(rows(1), COLUMNS)
    delta = project.export()
    assert delta.changes == {"updated": [1], "rehashed": list(range(2, 11))}
    assert delta[5]["w"] == project.look(SINCE=1)[5]["w"] == "w5"


def test_a_rehash_ignores_what_the_new_definition_ignores(project):
    first_run(project)
    project.policy(policy_version="2", hash={"columns": {"v": {"ignore_case": True}}})
    project.deliver([(i, v.upper(), w, wkt) for i, v, w, wkt in rows(2)], COLUMNS)
    assert project.look().changes == {"updated": [2], "rehashed": [1, *range(3, 11)]}


def test_hiding_rehashed_rows_holds_the_commit_back(project):
    first_run(project)
    project.policy(policy_version="2", hash={"attributes": ["v", "w"]})
    assert project.export(KINDS="inserted,updated,deleted").changes == {}
    assert len(project.look().rows) == 10


@pytest.mark.parametrize("changes", [{"identity_column": "w"}, {"duplicates": {"mode": "pair"}}], ids=str)
def test_a_new_identity_needs_a_reset(project, changes):
    first_run(project)
    project.policy(policy_version="2", **changes)
    assert_mentions(project.refusal(ACCEPT="YES"), *changes, "ogrdelta reset")


def test_hashes_alone_store_no_values(project):
    first_run(project, store={"keep": "hashes"})
    project.deliver([(1, "confidential", "w", "POINT (1 0)"), *rows()[1:9]], COLUMNS)
    delta = project.export()
    assert delta.changes == {"updated": [1], "deleted": [10]}
    assert delta[1]["v"] == "confidential"
    assert delta[10] == {"id": 10, "v": None, "w": None, "delta_kind": "deleted", "geometry": None}
    assert b"confidential" not in project.stored()
    assert_mentions(project.refusal(RUN="LAST"), "keep", "rollback")
    assert_mentions(project.refusal(SINCE=0), "keep")


def test_hashes_alone_have_no_tolerance(project):
    project.policy(store={"keep": "hashes"})
    project.deliver([(1, "x", "POINT (0.0004 0)"), (2, "x", "POINT (0.0004 0)")])
    project.commit()
    project.deliver([(1, "x", "POINT (0.0001 0)"), (2, "x", "POINT (0.0006 0)")])
    assert project.look().changes == {"updated": [2]}


def test_hashes_alone_still_name_the_changed_fields(project):
    first_run(project, store={"keep": "hashes"}, hash={"attributes": ["v", "w"]})
    project.deliver([(1, "x", "new", "POINT (1 0)"), (2, "x", "w2", "POINT (2 1)"), *rows()[2:]], COLUMNS)
    delta = project.commit(DETAIL="YES")
    assert [delta[key]["delta_changed_fields"] for key in (1, 2)] == ["w", "geometry"]
    events = [event for event in project.audit("delta_events") if event["run_id"] == 2]
    assert {event["stable_id"]: event["changed_fields"] for event in events} == {"1": "w", "2": "geometry"}


def test_with_hashes_alone_a_rehash_loses_no_row(project):
    first_run(project, store={"keep": "hashes"})
    project.policy(policy_version="2", hash={"geometry": {"grid_size": 0.01}})
    project.deliver([(1, "x", "w1", "POINT (1 5)"), *rows(2)[1:9]], COLUMNS)
    delta = project.commit()
    assert delta.changes["deleted"] == [10]
    assert {delta[key]["delta_kind"] for key in (1, 2)} <= {"updated", "rehashed"}
    assert {delta[key]["delta_kind"] for key in range(3, 10)} == {"rehashed"}
    assert project.look().changes == {}
