"""`skip_if_unchanged`: the same bytes under the same policy are not parsed."""

import os
import sqlite3
from contextlib import closing

import pytest

from support import layers
from support.layers import points


@pytest.fixture(autouse=True)
def skipping(project):
    project.policy(incremental={"skip_if_unchanged": True})


def is_parsed(project):
    """Whether the GeoPackage driver says that it opened the delivery."""
    said = project.run("ogrinfo", "--debug", "on", "-so", "-al", project.name).stderr
    return "GPKG: GeoPackage v" in said


def test_the_same_bytes_are_not_parsed(project):
    path = project.deliver(points(3))
    assert is_parsed(project)
    project.commit()
    os.utime(path, (0, 0))
    assert not is_parsed(project)
    delta = project.look()
    assert (delta.rows, delta.metadata["UNCHANGED"]) == ([], "3")


def test_a_skipped_delta_has_the_same_fields(project):
    def fields():
        dataset = project.open()
        layer = dataset.GetLayer(0)
        return (
            [field.GetName() for field in layer.schema],
            layer.GetGeomType(),
            layer.GetSpatialRef().GetName(),
        )

    project.deliver(points(3))
    before = fields()
    project.export()
    assert fields() == before
    assert project.export().rows == []


def test_a_scan_that_finds_nothing_remembers_the_new_bytes(project):
    project.deliver(points(3))
    project.commit()
    project.deliver(reversed(points(3)))
    assert is_parsed(project)
    assert project.commit().changes == {}
    assert not is_parsed(project)


@pytest.mark.parametrize("format", ["csv", "shp", "gdb"])
def test_an_edit_of_the_same_size_and_time_is_caught(project, format):
    def deliver(v):
        project.deliver(points(3, v), format=format)
        for path in project.files():
            os.utime(path, (0, 0))

    deliver("x")
    project.export()
    deliver("y")
    assert len(project.export().changes["updated"]) == 3


def test_an_edit_in_a_geopackages_wal_is_caught(project):
    path = project.deliver([(1, "x"), (2, "x")], "id v")
    with closing(sqlite3.connect(path, isolation_level=None)) as editor:
        editor.execute("PRAGMA journal_mode = WAL")
        editor.execute("UPDATE things SET v = 'y' WHERE id = 1")
        project.export()
        editor.execute("UPDATE things SET v = 'z' WHERE id = 2")
        assert project.export().changes == {"updated": [2]}


def test_a_new_policy_is_not_skipped(project):
    project.deliver([(1, "x", "y")], "id v w")
    project.commit()
    project.policy(source={"rename": {"v": "old_v", "w": "v"}})
    assert project.look().changes == {"updated": [1]}


def test_force_is_not_skipped(project):
    project.deliver(points(2))
    project.commit()
    assert project.look(FORCE="YES").changes == {"unchanged": [1, 2]}


def test_a_delivery_that_was_only_looked_at_is_not_skipped(project):
    project.deliver(points(2))
    project.commit()
    project.deliver(points(3))
    project.export(COMMIT="NO")
    assert project.export().changes == {"inserted": [3]}


def deliver_view_of(project, source):
    project.deliver_text(
        f"<OGRVRTDataSource><OGRVRTLayer name='things'><SrcDataSource>{source}</SrcDataSource>"
        "</OGRVRTLayer></OGRVRTDataSource>",
        format="vrt",
    )


def test_an_edit_behind_a_vrt_is_caught(project):
    behind = project.folder / "behind.gpkg"
    layers.write(behind, points(2))
    deliver_view_of(project, behind)
    project.commit()
    layers.write(behind, points(3))
    assert project.look().changes == {"inserted": [3]}


def test_a_vrt_over_a_database_is_simply_read(project, database):
    layers.write(database.ogr, points(2))
    deliver_view_of(project, database.ogr)
    project.commit()
    database.sql("UPDATE things SET v = 'y' WHERE id = 2")
    assert project.look().changes == {"updated": [2]}
