"""Replaying runs, and the audit layers."""

import hashlib
from datetime import UTC, datetime, timedelta

import pytest

from support import layers
from support.layers import points
from support.project import assert_mentions

WEEKS = [
    {1: "a", 2: "a", 3: "a", 4: "a", 5: "a"},
    {1: "a", 2: "b", 3: "b", 6: "b", 7: "b"},
    {1: "a", 2: "c", 3: "a", 4: "a", 7: "c"},
]


def commit_weeks(project):
    deltas = []
    for week in WEEKS:
        path = project.deliver([(key, v, f"POINT ({key} 0)") for key, v in week.items()])
        deltas.append(project.commit())
    path.unlink()
    return deltas


def moment(text):
    assert text.endswith("+00")
    return datetime.fromisoformat(text.replace("/", "-"))


def test_each_run_replays_without_the_source(project):
    for number, delta in enumerate(commit_weeks(project), 1):
        replayed = project.look(RUN=number)
        assert sorted(replayed.rows, key=delta.key_of) == sorted(delta.rows, key=delta.key_of)
        for item in "INSERTED", "UPDATED", "DELETED", "BASE_RUN", "DELTA_ID":
            assert replayed.metadata[item] == delta.metadata[item]
    assert project.export(RUN="LAST").changes == {"inserted": [4], "updated": [2, 3, 7], "deleted": [6]}


def test_since_gives_the_net_change(project):
    commit_weeks(project)
    assert project.look(SINCE=0).changes == {"inserted": [1, 2, 3, 4, 7]}
    net = project.look(SINCE=1)
    assert net.changes == {"inserted": [7], "updated": [2], "deleted": [5]}
    assert [net[key]["v"] for key in (2, 5, 7)] == ["c", "a", "c"]
    assert project.look(SINCE=2).changes == project.look(RUN=3).changes
    assert project.look(SINCE=3).changes == {}


def test_delta_before_of_a_replay(project):
    commit_weeks(project)
    dataset = project.open(RUN=3)
    assert {feature["id"]: feature["v"] for feature in dataset.GetLayerByName("delta_before")} == {
        2: "b",
        3: "b",
        7: "b",
    }


@pytest.mark.parametrize("options", [{"RUN": 0}, {"RUN": 9}, {"SINCE": 9}], ids=str)
def test_an_unknown_run_is_an_error(project, options):
    commit_weeks(project)
    assert_mentions(project.refusal(**options), "run", *options.values())


def test_a_replay_needs_a_store(project):
    project.deliver(points(1))
    assert_mentions(project.refusal(RUN="LAST"), "run")


def test_history_prunes_features_but_not_events(project):
    project.policy(store={"history": 1})
    deltas = commit_weeks(project)
    assert_mentions(project.refusal(RUN=1), "history")
    assert_mentions(project.refusal(SINCE=1), "history")
    assert project.look(RUN=3)[6] == deltas[2][6]
    assert len(project.look(SINCE=0).rows) == 5
    assert len(project.audit("delta_events")) == sum(len(delta.rows) for delta in deltas)


def test_the_audit_layers_export_without_the_source(project):
    commit_weeks(project)
    project.run("ogr2ogr", "-f", "GPKG", "audit.gpkg", project.name, "-oo", "AUDIT=YES")
    counts = {
        name: len(layers.read("audit.gpkg", name)) for name in ("delta_events", "delta_runs", "delta_hashes")
    }
    assert counts == {"delta_events": 16, "delta_runs": 3, "delta_hashes": 5}
    assert project.open(AUDIT="YES").GetLayerCount() == 3


def test_events(project):
    start = datetime.now(UTC) - timedelta(milliseconds=1)
    deltas = commit_weeks(project)
    events = project.audit("delta_events")
    fields = "run_id policy_version layer stable_id kind old_hash new_hash changed_fields applied_at"
    assert list(events[0]) == fields.split()
    assert sorted((event["run_id"], event["stable_id"], event["kind"]) for event in events) == sorted(
        (number, str(row["id"]), row["delta_kind"])
        for number, delta in enumerate(deltas, 1)
        for row in delta.rows
    )
    latest = {}
    for event in sorted(events, key=lambda event: event["run_id"]):
        assert (event["policy_version"], event["layer"]) == ("1", "things")
        assert event["old_hash"] == latest.get(event["stable_id"])
        assert (event["new_hash"] is None) == (event["kind"] == "deleted")
        assert (event["changed_fields"] == "v") == (event["kind"] == "updated")
        assert start <= moment(event["applied_at"]) <= datetime.now(UTC) + timedelta(milliseconds=1)
        latest[event["stable_id"]] = event["new_hash"]
    live = {row["stable_id"]: row["content_hash"] for row in project.audit("delta_hashes")}
    assert live == {key: digest for key, digest in latest.items() if digest}


def test_runs(project):
    project.policy(store={"checksum": True})
    project.deliver(points(17))
    project.commit()
    path = project.deliver(points(14, "y"))
    project.commit()
    run = project.audit("delta_runs")[1]
    assert run.items() >= {"run_id": 2, "inserted": 0, "updated": 14, "deleted": 3, "unchanged": 0}.items()
    assert path.stat().st_size in run.values()
    assert "things.gpkg" in str(run)
    assert hashlib.sha256(path.read_bytes()).hexdigest() in project.stored_values()


def test_last_seen_moves_with_every_scan_and_first_seen_stays(project):
    project.deliver(points(2))
    project.commit()
    before = project.audit("delta_hashes")[0]
    assert list(before) == ["stable_id", "content_hash", "first_seen", "last_seen"]
    project.export()
    after = project.audit("delta_hashes")[0]
    assert after["first_seen"] == before["first_seen"]
    assert moment(after["last_seen"]) > moment(before["last_seen"])
    project.deliver(points(2, "y"))
    project.commit()
    assert {row["first_seen"] for row in project.audit("delta_hashes")} == {before["first_seen"]}
