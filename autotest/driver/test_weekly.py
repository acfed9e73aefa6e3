"""The main job, through the real ogr2ogr."""

import shutil

import pytest

from support import layers
from support.layers import points, square
from support.project import assert_mentions


def test_week_after_week(project):
    project.deliver([(1, "a", square(0)), (2, "b", square(10)), (3, "c", square(20))])
    assert project.export().changes == {"inserted": [1, 2, 3]}
    assert project.export().changes == {}

    project.deliver([(4, "d", square(30)), (2, "B", square(10)), (1, "a", square(0))])
    delta = project.export()
    assert delta.changes == {"inserted": [4], "updated": [2], "deleted": [3]}
    assert delta[2] == {"id": 2, "v": "B", "delta_kind": "updated", "geometry": square(10)}
    assert delta[3] == {"id": 3, "v": "c", "delta_kind": "deleted", "geometry": square(20)}
    assert project.export().changes == {}


def test_the_example_of_the_demo(project):
    example = project.example("parcels")
    shutil.copy(example / "week1.geojson", "parcels.geojson")
    assert project.export().changes == {"inserted": [f"P-{n}" for n in range(101, 113)]}
    shutil.copy(example / "week2.geojson", "parcels.geojson")
    delta = project.export(DETAIL="YES")
    assert delta.changes == {"inserted": ["P-113"], "updated": ["P-105", "P-106"], "deleted": ["P-110"]}
    assert delta["P-105"]["delta_changed_fields"] == "land_use_code"
    assert delta["P-106"]["delta_changed_fields"] == "geometry"


def test_a_deleted_row_is_reported_once_and_can_return(project):
    project.deliver(points(3))
    project.commit()
    project.deliver(points(2))
    assert project.commit().changes == {"deleted": [3]}
    assert project.commit().changes == {}
    project.deliver(points(3))
    assert project.commit().changes == {"inserted": [3]}


def test_a_change_that_is_undone_before_a_commit_is_none(project):
    project.deliver(points(2))
    project.commit()
    project.deliver(points(2, "y"))
    assert project.look().changes == {"updated": [1, 2]}
    project.deliver(points(2))
    assert project.look().changes == {}


def test_row_order_fids_and_column_order_do_not_count(project):
    project.deliver([(1, "a", square(0)), (2, "b", square(10)), (3, "c", square(20))])
    project.commit()
    project.deliver([(square(20), "C", 3), (square(10), "b", 2), (square(0), "a", 1)], "geometry v id")
    assert project.look().changes == {"updated": [3]}


def test_a_layer_without_geometry(project):
    project.deliver([(1, "a"), (2, "b")], "id v")
    project.export()
    project.deliver([(1, "a"), (2, "B")], "id v")
    assert project.export().rows == [{"id": 2, "v": "B", "delta_kind": "updated"}]


def test_an_empty_first_delivery(project):
    project.deliver([], "id:int v geometry")
    assert project.export().changes == {}
    project.deliver(points(2))
    assert project.export().changes == {"inserted": [1, 2]}


def test_excluded_and_undeclared_columns_are_written_but_not_hashed(project):
    project.policy(hash={"exclude": ["stamp"]})
    columns = "id v stamp remark"
    project.deliver([(1, "a", 1, "old"), (2, "b", 1, "old")], columns)
    project.commit()
    project.deliver([(1, "a", 2, "new"), (2, "B", 2, "new")], columns)
    assert project.look().rows == [{"id": 2, "v": "B", "stamp": 2, "remark": "new", "delta_kind": "updated"}]


def test_an_undeclared_column_is_recorded_and_warned_of_once(project):
    project.policy(hash={"exclude": ["stamp"]})
    project.deliver([(1, "a", 1, "?")], "id v stamp remark")
    said = project.export().said
    assert said.count("remark") == 1
    assert "stamp" not in said
    assert "remark" in project.audit("delta_runs")[0].values()
    project.deliver([(1, "b", 1, "?")], "id v stamp remark")
    assert "remark" not in project.export().said


def test_a_new_column_outside_the_hash_moves_no_digest(project):
    project.deliver(points(2))
    project.commit()
    before = [(row["stable_id"], row["content_hash"]) for row in project.audit("delta_hashes")]
    project.deliver([(*row, "new") for row in points(2)], "id v geometry extra")
    assert project.commit().changes == {}
    assert [(row["stable_id"], row["content_hash"]) for row in project.audit("delta_hashes")] == before


def test_a_missing_hashed_column_is_named(project):
    project.policy(hash={"attributes": ["v", "land_use"]})
    project.deliver(points(1))
    assert_mentions(project.refusal(), "land_use")


@pytest.mark.parametrize("name", ["delta_kind", "retired_at", "DELTA_KIND"])
def test_a_column_that_clashes_with_ours_must_be_renamed(project, name):
    project.deliver([(1, "a", "theirs")], ["id", "v", name])
    assert_mentions(project.refusal(), name, "rename")
    project.policy(source={"rename": {name: "their_column"}})
    assert project.look()[1]["their_column"] == "theirs"


@pytest.mark.parametrize("threads", [1, 3])
def test_many_batches_give_the_true_delta(project, threads):
    rows = points(12000)
    project.deliver(rows)
    assert project.commit(NUM_THREADS=threads).metadata["INSERTED"] == "12000"
    project.deliver([(i, "y" if i % 997 == 0 else v, wkt) for i, v, wkt in reversed(rows) if i % 5000])
    expected = {"updated": list(range(997, 12000, 997)), "deleted": [5000, 10000]}
    assert project.look(NUM_THREADS=threads).changes == expected


def test_a_refusal_fails_ogr2ogr_and_writes_nothing(project):
    project.deliver(points(1) * 2)
    project.run("ogr2ogr", "-f", "GPKG", "out.gpkg", project.name, status=1)
    assert sorted(path.name for path in project.files()) == ["policy.yaml", "things.gpkg"]


def test_a_project_can_be_moved(project, tmp_path):
    project.deliver(points(2))
    project.commit()
    project.deliver(points(3))
    moved = shutil.copytree(project.folder, tmp_path / "moved")
    layers.remove(project.store)
    assert [row["id"] for row in layers.read(f"DELTA:{moved}/policy.yaml")] == [3]
