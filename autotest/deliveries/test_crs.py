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


METRES, FEET = "EPSG:26915+5703", "EPSG:26915+6360"
HEIGHTS = [(1, "x", "POINT Z (500000 4500000 100)"), (2, "x", "POINT Z (500000 4500000 100)")]
RAISED = [HEIGHTS[0], (2, "x", "POINT Z (500000 4500000 100.01)")]


@pytest.mark.parametrize("other", [FEET, "EPSG:26916+6360", "EPSG:26915+6357", METRES])
def test_heights_are_converted(project, other):
    project.policy(crs=METRES)
    project.deliver(HEIGHTS, crs=METRES)
    project.commit()
    project.deliver(RAISED, crs=METRES, options=["-t_srs", other])
    delta = project.look()
    assert delta.changes == {"updated": [2]} and not delta.said
    assert float(delta[2]["geometry"].split()[-1][:-1]) == pytest.approx(100.01)


def test_an_operation_without_heights_is_not_used_for_heights(project):
    project.policy(crs=METRES)
    project.deliver(HEIGHTS, crs="EPSG:26915", options=["-t_srs", "EPSG:26916"])
    project.commit()
    project.deliver(RAISED, crs=METRES, options=["-t_srs", "EPSG:26916+6360"])
    assert project.look().changes == {"updated": [2]}


@pytest.mark.parametrize("other", [FEET, "EPSG:26915+7968"])
def test_other_heights_are_refused_without_crs(project, other):
    project.deliver(HEIGHTS, crs=METRES)
    project.commit()
    project.deliver(RAISED, crs=other)
    assert_mentions(project.refusal(ACCEPT="YES"), "crs: EPSG:26915+EPSG:5703", other[-4:])


@pytest.mark.parametrize(
    ("format", "crs"), [("gpkg", "EPSG:26915"), ("shp", METRES), ("fgb", METRES), ("gdb", METRES)]
)
def test_heights_that_are_spelt_otherwise_or_not_named(project, format, crs):
    project.deliver(HEIGHTS, crs=METRES)
    project.commit()
    project.deliver(RAISED, crs=crs, format=format)
    assert project.look().changes == {"updated": [2]}


def test_heights_do_not_count_for_flat_geometry(project):
    project.deliver(UTM, crs=METRES)
    project.commit()
    project.deliver(MOVED, crs=FEET)
    assert project.look().changes == {"updated": [2]}


SYDNEY = [(1, "x", "POINT (151 -34)")]


def deliver_at(project, epoch, rows=SYDNEY, options=()):
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})
    project.deliver(rows, crs="EPSG:9000", options=["-a_srs", "EPSG:9000", "-a_coord_epoch", epoch, *options])


def test_the_epoch_is_handed_on_and_compared(project):
    deliver_at(project, "2024.5")
    dataset = project.open()
    assert dataset.GetLayer(0).GetSpatialRef().GetCoordinateEpoch() == 2024.5
    project.commit()
    deliver_at(project, "2030")
    assert_mentions(project.refusal(), "EPSG:9000@2030", "EPSG:9000@2024.5")
    project.policy(crs="EPSG:9000@2024.5")
    assert_mentions(project.refusal(), "from one epoch to another", "source.crs")
    project.policy(source={"crs": "EPSG:9000@2024.5"})
    assert project.look().changes == {}


def test_a_point_that_moves_with_its_plate_is_unchanged(project):
    project.policy(crs="EPSG:7844", hash={"geometry": {"grid_size": "1 mm"}})
    project.deliver(SYDNEY, crs="EPSG:7844")
    project.commit()
    for epoch in "2024", "2030":
        project.deliver(SYDNEY, crs="EPSG:7844", options=["-t_srs", "EPSG:9000", "-t_coord_epoch", epoch])
        assert project.commit().changes == {}
    deliver_at(project, "2030")
    assert project.look(ACCEPT="YES").changes == {"updated": [1]}


@pytest.mark.parametrize(
    ("crs", "ballpark"),
    [
        ("+proj=utm +zone=32 +ellps=intl", True),
        ("EPSG:32632", False),
        ("EPSG:23032", False),
        ("EPSG:25833", False),
        ("EPSG:28355", True),
    ],
)
def test_a_ballpark_operation_is_warned_of_in_every_run(project, crs, ballpark):
    project.policy(crs="EPSG:25832")
    project.deliver(UTM, crs=crs)
    assert ["ballpark" in project.commit().said for _ in range(2)] == [ballpark] * 2


def deliver_mif(project, coordsys, rows):
    points = "".join(f"Point {wkt[7:-1]}\n" for _, _, wkt in rows)
    header = f'Version 300\nDelimiter ","\n{coordsys}\nColumns 2\n id Integer\n v Char(9)\nData\n'
    path = project.deliver_text(header + points, format="mif")
    path.with_suffix(".mid").write_text("".join(f'{id},"{v}"\n' for id, v, _ in rows))


def test_a_mif_has_the_crs_of_its_coordsys(stored):
    deliver_mif(stored, 'CoordSys Earth Projection 8, 115, "m", 9, 0, 0.9996, 500000, 0', MOVED)
    assert stored.look().changes == {"updated": [2]}
    deliver_mif(stored, 'CoordSys NonEarth Units "m" Bounds (0, 0) (9000000, 9000000)', MOVED)
    assert stored.look().changes == {"updated": [2]}
    deliver_mif(stored, 'CoordSys Earth Projection 8, 115, "m", 15, 0, 0.9996, 500000, 0', MOVED)
    assert_mentions(stored.refusal(), "the store is in EPSG:25832")


def test_a_store_that_knew_no_crs_keeps_its_grid(project):
    deliver_mif(project, "", SYDNEY)
    project.commit()
    deliver_mif(project, "CoordSys Earth Projection 1, 104", SYDNEY)
    assert project.look().changes == {}
    project.store.unlink()
    assert_mentions(project.refusal(), "grid_size has no unit")


def test_fallback_crs_comes_before_a_coordsys(project):
    project.policy(source={"fallback_crs": "EPSG:31467"})
    deliver_mif(project, 'CoordSys Earth Projection 8, 1000, "m", 9, 0, 1, 3500000, 0', UTM)
    dataset = project.open()
    assert dataset.GetLayer(0).GetSpatialRef().GetAuthorityCode(None) == "31467"
