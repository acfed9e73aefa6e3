"""The keys of `source` that choose and name what is read."""

import zipfile

import pytest

from support import layers
from support.layers import points
from support.project import assert_mentions


def test_rename_skips_names_that_a_delivery_lacks(project):
    project.policy(hash={"attributes": ["land_use_code"]}, source={"rename": {"LAND_USE_C": "land_use_code"}})
    project.deliver(points(2), "id land_use_code geometry")
    project.commit()
    project.deliver([*points(1), *points(1, "y", start=2)], "id land_use_code geometry", format="shp")
    assert project.look().rows == [
        {"id": 2, "land_use_code": "y", "delta_kind": "updated", "geometry": "POINT (2 0)"}
    ]


def test_rename_onto_a_column_that_is_there_is_an_error(project):
    project.policy(source={"rename": {"w": "v"}})
    project.deliver([(1, "a", "b")], "id v w")
    assert_mentions(project.refusal(), "rename")


@pytest.mark.parametrize("format", ["gpkg", "shp"])
@pytest.mark.parametrize(
    "source", [{"where": "v = 'x'"}, {"sql": "SELECT * FROM things WHERE v = 'x'"}], ids=str
)
def test_where_and_sql_choose_the_rows(project, source, format):
    project.policy(source=source)
    project.deliver([*points(3), *points(3, "other", start=4)], format=format)
    assert project.commit().changes == {"inserted": [1, 2, 3]}
    project.deliver([*points(2), *points(9, "other", start=3)], format=format)
    assert project.look().changes == {"deleted": [3]}


@pytest.mark.parametrize("format", ["gpkg", "shp"])
@pytest.mark.parametrize("source", [{"where": "nowhere = 1"}, {"sql": "SELECT nowhere FROM things"}], ids=str)
def test_a_wrong_filter_is_an_error(project, source, format):
    project.policy(source=source)
    project.deliver(points(2), format=format)
    assert_mentions(project.refusal(ACCEPT="YES"), "nowhere")


def test_open_options_reach_the_reader(project):
    options = {"X_POSSIBLE_NAMES": "east", "Y_POSSIBLE_NAMES": "north", "KEEP_GEOM_COLUMNS": False}
    project.policy(source={"open_options": options})
    project.deliver_text("id,v,east,north\na,x,1.5,2\n")
    assert project.look().rows == [
        {"id": "a", "v": "x", "delta_kind": "inserted", "geometry": "POINT (1.5 2)"}
    ]


def test_the_layer_is_the_named_one_or_the_only_one(project):
    path = project.folder / "supply.gpkg"
    project.policy(source="supply.gpkg")
    layers.write(path, points(1), layer="roads")
    assert project.look().changes == {"inserted": [1]}

    layers.write(project.folder / "more.gpkg", points(1, start=2), layer="rivers")
    project.run("ogr2ogr", "-update", path, "more.gpkg")
    assert_mentions(project.refusal(), "roads", "rivers", "source.layer")
    project.policy(layer="rivers")
    assert project.look().changes == {"inserted": [2]}
    project.policy(source={"path": "supply.gpkg", "layer": "roads"})
    assert project.look().changes == {"inserted": [1]}
    project.policy(source={"layer": "railways"})
    assert_mentions(project.refusal(), "railways")


def test_a_missing_delivery_is_named(project):
    project.policy(source="week_9.gpkg")
    assert "week_9.gpkg" in project.refusal()


@pytest.mark.parametrize("folder", ["", "export/week 12/"])
@pytest.mark.parametrize("format", ["shp", "gpkg", "csv", "gdb"])
def test_a_zipped_delivery_opens_as_it_is(project, format, folder):
    project.deliver(points(2))
    project.commit()
    project.deliver([*points(1), *points(1, "y", start=2)], format=format)
    with zipfile.ZipFile("supply.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in [*project.folder.glob("things.*"), *project.folder.glob("things.gdb/*")]:
            archive.write(path, folder + str(path.relative_to(project.folder)))
    project.policy(source="supply.zip")
    assert [(row["delta_kind"], row["v"]) for row in project.look().rows] == [("updated", "y")]
