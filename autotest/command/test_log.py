"""`ogrdelta log`, and the audit trail in other formats."""

import hashlib
import importlib

import pytest

from support.layers import points
from support.project import assert_mentions


@pytest.fixture
def weeks(project):
    for last in [(2, "a", "POINT (2 0)")], [(2, "b", "POINT (2 3)")], [], [(2, "c", "POINT (2 3)")]:
        project.deliver([*points(1), *last])
        project.commit()
    return project


def test_the_runs(weeks):
    lines = weeks.ogrdelta("log", "policy.yaml").stdout.splitlines()
    assert [line.split()[2:5] for line in lines[1:]] == [list("200"), list("010"), list("001"), list("100")]
    assert {line.index("committed") for line in lines[1:]} == {lines[0].index("status")}
    runs = weeks.ogrdelta("log", "policy.yaml", "-json").json["runs"]
    assert [(run["run_id"], run["updated"]) for run in runs] == [(1, 0), (2, 1), (3, 0), (4, 0)]
    assert runs[0]["applied_at"].endswith("Z")


def test_no_runs(project):
    assert project.ogrdelta("log", "policy.yaml", "-json").json["runs"] == []
    assert project.stored() is None


def test_one_feature(weeks):
    said = weeks.ogrdelta("log", "policy.yaml", "-key", "2").stdout
    assert_mentions(said, '"a" → "b"', "POINT (2 0) → POINT (2 3)", "moved 3 m", "deleted")
    events = weeks.ogrdelta("log", "policy.yaml", "-key", "2", "-json").json["events"]
    story = [(e["run_id"], e["kind"], e["old"] and e["old"]["v"], e["new"] and e["new"]["v"]) for e in events]
    assert story == [
        (1, "inserted", None, "a"),
        (2, "updated", "a", "b"),
        (3, "deleted", "b", None),
        (4, "inserted", None, "c"),
    ]
    assert events[1]["old_hash"] == events[0]["new_hash"]
    assert_mentions(weeks.ogrdelta("log", "policy.yaml", "-key", "9", status=1).stderr, '"9"')


@pytest.mark.parametrize("store", [{"keep": "hashes"}, {"history": 1}])
def test_values_that_were_not_kept_are_not_shown_as_null(project, store):
    project.policy(identity_column=["id", "unit"], store=store)
    for v in "abc":
        project.deliver([(1, "north", v)], "id unit v")
        project.commit()
    said = project.ogrdelta("log", "policy.yaml", "-key", "1|north").stdout
    assert "v  (not kept) → " in said
    assert "null" not in said


def test_lineage(project):
    project.policy(store={"checksum": True})
    path = project.deliver(points(3), format="shp")
    digests = {
        file.name: hashlib.sha256(file.read_bytes()).hexdigest() for file in path.parent.glob("things.*")
    }
    project.commit()
    project.deliver(points(1))
    project.commit(ACCEPT="YES")
    first = project.ogrdelta("log", "policy.yaml", "-lineage", "-run", "1").json
    assert {file["path"].split("/")[-1]: file["sha256"] for file in first["sources"][0]["files"]} == digests
    assert first["policy_text"] == project.policy_path.read_text()
    assert first["versions"]["gdal"] in project.ogrdelta("--version").stdout
    last = project.ogrdelta("log", "policy.yaml", "-lineage").json
    assert (last["run"], last["deleted"], last["overrides"]) == (
        2,
        2,
        ["ACCEPT", "apply.require_delete_ratio_below"],
    )
    assert len(last["applied_at"]) == len("2026-01-01T00:00:00.000000Z")
    project.ogrdelta("log", "policy.yaml", "-lineage", "-run", "3", status=1)


@pytest.mark.parquet
def test_pyarrow_reads_the_events(weeks):
    weeks.run("ogr2ogr", "events.parquet", "DELTA:policy.yaml", "-oo", "AUDIT=YES", "delta_events")
    table = importlib.import_module("pyarrow.parquet").read_table("events.parquet")
    names = "run_id policy_version layer stable_id kind old_hash new_hash changed_fields applied_at"
    assert table.column_names == names.split()
    assert table.schema.field("applied_at").type.tz in ("UTC", "+00:00")
    assert table["kind"].to_pylist() == ["inserted", "inserted", "updated", "deleted", "inserted"]
