"""From `init -all`, with no edit by hand, through two applies to a target that `verify` agrees with."""

import pytest
from osgeo import gdal

from support import build, geodatabase
from support.layers import square


def follow(target, old, new):
    project = target.project
    project.policy_path.write_text(project.ogrdelta("init", "-all", old, new).stdout)
    assert target.apply(TARGET=target.name, SOURCE=old)["run"] == 1
    outcome = target.apply(TARGET=target.name, SOURCE=new)
    assert outcome["run"] == 2
    assert list(target.verify(TARGET=target.name)["layers"]) == list(outcome["layers"])
    return outcome["layers"]


def test_a_zipped_geodatabase(target, project):
    owners = [*geodatabase.OWNERS[:2], (3, "Cem Kaya"), (4, "Dee")]
    parcels = [*geodatabase.PARCELS[1:], ("P9", 4, "F", 1, square(90))]
    old = geodatabase.write(project.folder / "old.gdb.zip")
    new = geodatabase.write(project.folder / "new.gdb.zip", owners=owners, parcels=parcels)
    assert sorted(follow(target, old, new)) == ["owners", "parcels", "trees"]
    assert target.rows("owner_id name", "owners") == owners
    assert target.rows("pin owner_id land_use floors", "parcels") == [row[:-1] for row in parcels]
    assert target.rows("tree_id land_use height geometry", "trees") == geodatabase.TREES


@pytest.mark.real_data
def test_the_twelve_layers_of_a_city(target):
    old, new = (build.REAL_DATA / "city" / name for name in ("old.zip", "new.zip"))
    layers = follow(target, old, new)
    delivery = gdal.OpenEx(f"/vsizip/{new}/new.gpkg")
    assert len(layers) == delivery.GetLayerCount() == 12
    for name in layers:
        live = target.sql(f"SELECT count(*) FROM {name} WHERE retired_at IS NULL")
        assert live == [(delivery.GetLayerByName(name).GetFeatureCount(),)]
