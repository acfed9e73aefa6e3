"""Deliveries in another CRS, in none, or in one that they misname."""

import pytest
from osgeo import osr

from support.project import assert_mentions

UTM = [(1, "x", "POINT (500000 5500000)"), (2, "x", "POINT (500010 5500000)")]
MOVED = [UTM[0], (2, "x", "POINT (500010.01 5500000)")]


@pytest.fixture
def stored(project):
    project.deliver(UTM)
    project.commit()
    return project


def test_two_spellings_of_one_crs(stored):
    reference = osr.SpatialReference()
    reference.ImportFromEPSG(25832)
    stored.deliver(MOVED, crs=reference.ExportToWkt(["FORMAT=WKT1_ESRI"]), format="fgb")
    assert stored.look().changes == {"updated": [2]}


def test_axis_order_is_a_spelling(project):
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})
    project.deliver([(1, "x", "POINT (9 50)"), (2, "x", "POINT (9 50)")], crs="EPSG:4326")
    project.commit()
    project.deliver([(1, "x", "POINT (9 50)"), (2, "x", "POINT (50 9)")], crs="OGC:CRS84", format="fgb")
    assert project.look().changes == {"updated": [2]}


def test_another_crs_is_refused_without_crs(stored):
    stored.deliver(UTM, crs="EPSG:25833")
    assert_mentions(stored.refusal(ACCEPT="YES"), "32", "33", "crs")


@pytest.mark.parametrize("other", ["EPSG:4258", "EPSG:25833", "EPSG:3035"])
def test_crs_reprojects_deliveries(project, other):
    project.policy(crs="EPSG:25832")
    project.deliver(UTM)
    project.commit()
    project.deliver(MOVED, options=["-t_srs", other])
    dataset = project.open()
    layer = dataset.GetLayer(0)
    assert layer.GetSpatialRef().GetAuthorityCode(None) == "25832"
    (feature,) = layer
    assert feature.GetGeometryRef().GetPoint_2D() == pytest.approx((500010.01, 5500000), abs=5e-4)


def test_naming_the_stores_own_crs_changes_nothing_that_is_hashed(stored):
    stored.policy(crs="EPSG:25832")
    stored.deliver(MOVED, options=["-t_srs", "EPSG:4258"])
    assert stored.look().changes == {"updated": [2]}


def test_the_operation_is_recorded(project):
    project.policy(crs="EPSG:25832")
    project.deliver(UTM, options=["-t_srs", "EPSG:31467"])
    project.commit()
    assert "proj=pipeline" in project.stored_values()
    assert project.export().changes == {}
    project.deliver(MOVED, options=["-t_srs", "EPSG:31467"])
    assert project.export().changes == {"updated": [2]}


def test_source_crs_overrules_the_delivery(stored):
    stored.deliver(MOVED, crs="EPSG:4326", format="geojson")
    stored.policy(source={"crs": "EPSG:25832"})
    assert stored.look().changes == {"updated": [2]}


def test_a_delivery_without_a_crs_is_in_the_stores(stored):
    stored.deliver(MOVED, format="csv")
    assert stored.commit().changes == {"updated": ["2"]}
    for options in {}, {"RUN": "LAST"}:
        dataset = stored.open(**options)
        assert dataset.GetLayer(0).GetSpatialRef().GetAuthorityCode(None) == "25832"


def test_with_crs_a_delivery_without_one_needs_source_crs(project):
    project.policy(crs="EPSG:25832")
    project.deliver(UTM, format="csv")
    assert_mentions(project.refusal(), "source.crs")
    project.policy(source={"crs": "EPSG:25832"})
    assert project.look().changes == {"inserted": ["1", "2"]}


def test_a_point_that_cannot_be_reprojected_is_an_error(project):
    project.policy(crs="EPSG:25832")
    project.deliver(UTM, crs="EPSG:4326")
    assert_mentions(project.refusal(ACCEPT="YES"), "crs")


def test_a_new_crs_is_a_rehash_that_keeps_real_changes(stored):
    stored.policy(crs="EPSG:25833")
    stored.deliver(MOVED)
    assert_mentions(stored.refusal(), "crs", "policy_version")
    stored.policy(policy_version="2")
    assert stored.commit().changes == {"rehashed": [1], "updated": [2]}
    assert stored.look().changes == {}
    assert stored.look(RUN=1)[1]["geometry"] == UTM[0][2]
