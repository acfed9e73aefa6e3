"""The delta as an OGR layer, and the open options that shape it."""

import re
import uuid

import pytest
from osgeo import gdal, ogr

from support import layers
from support.layers import points, square
from support.project import assert_mentions

PENDING = {"inserted": [5], "updated": [2, 3], "deleted": [4]}


@pytest.fixture
def pending(project):
    project.deliver([(1, "a", square(0)), (2, "b", square(20)), (3, "c", square(40)), (4, "d", square(60))])
    project.commit()
    project.deliver(
        [(1, "a", square(0)), (2, "B", square(20)), (3, "c", square(40, 2)), (5, "e", square(80))]
    )
    return project


@pytest.fixture
def layer(pending):
    dataset = pending.open()
    yield dataset.GetLayer(0)


def ids(layer):
    return sorted(feature["id"] for feature in layer)


def test_one_layer_with_the_sources_fields_and_the_kind(pending):
    dataset = pending.open()
    layer = dataset.GetLayer(0)
    assert (dataset.GetDriver().ShortName, dataset.GetLayerCount(), layer.GetName()) == ("DELTA", 1, "things")
    fields = [(field.GetName(), field.GetTypeName()) for field in layer.schema]
    assert fields == [("id", "Integer64"), ("v", "String"), ("delta_kind", "String")]
    assert layer.GetGeomType() == ogr.wkbPolygon
    assert layer.GetSpatialRef().GetAuthorityCode(None) == "25832"


def test_metadata(pending):
    metadata = pending.look().metadata
    counts = {"INSERTED": "1", "UPDATED": "2", "DELETED": "1", "UNCHANGED": "1", "REHASHED": "0"}
    assert metadata.items() >= {**counts, "POLICY_VERSION": "1", "BASE_RUN": "1"}.items()
    assert str(uuid.UUID(metadata["STORE_ID"])) == metadata["STORE_ID"]
    pending.commit()
    later = pending.look().metadata
    assert (later["STORE_ID"], later["BASE_RUN"], later["UNCHANGED"]) == (metadata["STORE_ID"], "2", "4")


def test_the_delta_id_names_the_base_and_the_changes(project):
    def delta_id():
        return re.search(r"DELTA_ID=(\w+)", project.run("ogrinfo", "-so", "-al", project.name).stdout)[1]

    project.deliver(points(3))
    first = delta_id()
    assert project.commit().metadata["DELTA_ID"] == first
    project.deliver(points(3, "y"))
    second = delta_id()
    project.deliver(reversed(points(3, "y")), format="geojson")
    assert delta_id() == second
    project.deliver(points(3, "z"))
    assert project.commit().metadata["DELTA_ID"] not in (first, second)
    project.deliver(points(3, "y"))
    assert delta_id() != second


def test_count_and_extent_cover_deleted_rows_too(pending):
    pending.deliver([(1, "a", square(0)), (2, "B", square(20)), (3, "c", square(40))])
    dataset = pending.open()
    assert dataset.GetLayer(0).GetFeatureCount() == 2
    assert dataset.GetLayer(0).GetExtent() == (20, 70, 0, 10)


def test_attribute_filter(layer):
    layer.SetAttributeFilter("delta_kind = 'updated' AND id > 2")
    assert (ids(layer), layer.GetFeatureCount()) == ([3], 1)
    layer.SetAttributeFilter(None)
    assert (ids(layer), layer.GetFeatureCount()) == ([2, 3, 4, 5], 4)


def test_spatial_filter(layer):
    layer.SetSpatialFilterRect(45, 0, 65, 5)
    assert (ids(layer), layer.GetFeatureCount()) == ([3, 4], 2)
    layer.SetAttributeFilter("delta_kind = 'deleted'")
    assert (ids(layer), layer.GetFeatureCount()) == ([4], 1)


def test_a_spatial_filter_uses_the_shape_and_not_its_box(layer):
    layer.SetSpatialFilter(ogr.CreateGeometryFromWkt("POLYGON ((20 5,90 50,20 50,20 5))"))
    assert ids(layer) == [2]


def test_random_reads_ignore_filters_and_keep_the_position(layer):
    rows = {feature.GetFID(): layers.row_of(feature) for feature in layer}
    assert len(rows) == 4
    layer.SetAttributeFilter("delta_kind = 'updated'")
    first = layer.GetNextFeature()["id"]
    assert {fid: layers.row_of(layer.GetFeature(fid)) for fid in reversed(rows)} == rows
    assert {first, layer.GetNextFeature()["id"]} == {2, 3}
    assert layer.GetNextFeature() is None
    assert layer.GetFeature(max(rows) + 1) is None


def test_reading_from_an_index(layer):
    order = [feature["id"] for feature in layer]
    layer.SetNextByIndex(2)
    assert layer.GetNextFeature()["id"] == order[2]


def test_fids_are_the_same_in_every_process(project):
    project.deliver(points(6000))
    project.commit()
    project.deliver([(i, "y" if i % 7 else v, wkt) for i, v, wkt in points(6000, start=500)])
    listings = [
        project.run("ogrinfo", "-al", "-q", project.name, "-oo", f"NUM_THREADS={n}").stdout for n in (1, 4)
    ]
    assert listings[0].count("delta_kind") > 5000
    assert listings[0] == listings[1]


def test_the_arrow_stream(layer):
    layer.SetAttributeFilter("id <> 3")
    got = []
    for batch in layer.GetArrowStreamAsNumPy():
        got += zip(batch["id"].tolist(), (kind.decode() for kind in batch["delta_kind"]), strict=True)
    assert sorted(got) == [(2, "updated"), (4, "deleted"), (5, "inserted")]


def test_sql(pending):
    dataset = pending.open()
    result = dataset.ExecuteSQL("SELECT COUNT(*) FROM things WHERE delta_kind = 'updated'")
    assert result.GetNextFeature()[0] == 2
    dataset.ReleaseResultSet(result)


def test_an_open_for_update_offers_no_writing(pending):
    dataset = gdal.OpenEx(pending.name, gdal.OF_VECTOR | gdal.OF_UPDATE)
    layer = dataset.GetLayer(0)
    assert ids(layer) == [2, 3, 4, 5]
    assert not any(
        map(layer.TestCapability, [ogr.OLCSequentialWrite, ogr.OLCRandomWrite, ogr.OLCDeleteFeature])
    )
    assert not dataset.TestCapability(ogr.ODsCCreateLayer)


def test_an_open_handle_keeps_its_delta(pending, layer):
    pending.commit()
    pending.deliver([(i, "z", square(0)) for i in (1, 2, 3, 5)])
    pending.commit()
    assert sorted((feature["id"], feature["v"]) for feature in layer) == [
        (2, "B"),
        (3, "c"),
        (4, "d"),
        (5, "e"),
    ]


def test_kinds(pending):
    assert pending.look(KINDS="deleted").changes == {"deleted": [4]}
    assert pending.look(KINDS="inserted,updated").changes == {"inserted": [5], "updated": [2, 3]}
    assert pending.look(KINDS="unchanged").changes == {"unchanged": [1]}
    dataset = pending.open(KINDS="updated")
    assert dataset.GetLayer(0).GetFeatureCount() == 2
    assert dataset.GetLayer(0).GetExtent() == (20, 50, 0, 12)


def test_force_emits_unchanged_rows_but_records_none(pending):
    assert pending.export(FORCE="YES").changes == {**PENDING, "unchanged": [1]}
    assert pending.look(RUN="LAST").changes == PENDING
    assert pending.look().changes == {}


def test_detail(pending):
    old = {row["stable_id"]: row["content_hash"] for row in pending.audit("delta_hashes")}
    delta = pending.commit(DETAIL="YES")
    new = {row["stable_id"]: row["content_hash"] for row in pending.audit("delta_hashes")}
    for shown in delta, pending.look(DETAIL="YES", RUN="LAST"):
        assert [shown[key]["delta_changed_fields"] for key in (2, 3)] == ["v", "geometry"]
        assert not shown[2]["delta_shift"]
        assert shown[3]["delta_shift"] == pytest.approx(2)
        for key in 2, 3, 4, 5:
            assert shown[key]["delta_old_hash"] == old.get(str(key))
            assert shown[key]["delta_new_hash"] == new.get(str(key))
    assert all(re.fullmatch("[0-9a-f]{64}", digest) for digest in new.values())


def test_changed_fields_leave_out_noise_and_unhashed_columns(project):
    project.policy(hash={"attributes": ["a", "b", "c"], "exclude": ["stamp"]})
    project.deliver([(1, 1, 0.3, 1, 1, "POINT (0 0)")], "id a b c stamp geometry")
    project.commit()
    project.deliver([(1, 2, 0.1 + 0.2, 2, 2, "POINT (0.0006 0)")], "id a b c stamp geometry")
    assert project.look(DETAIL="YES")[1]["delta_changed_fields"] == "a,c"


@pytest.mark.parametrize(
    ("crs", "moved", "metres"),
    [
        ("EPSG:4326", "POINT (9 60.001)", 111.4),
        ("EPSG:4326", "POINT (9.001 60)", 55.8),
        ("EPSG:3435", "POINT (9 70)", 3.048),
    ],
)
def test_the_shift_is_in_metres(project, crs, moved, metres):
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})
    project.deliver([(1, "x", "POINT (9 60)")], crs=crs)
    project.commit()
    project.deliver([(1, "x", moved)], crs=crs)
    assert project.look(DETAIL="YES")[1]["delta_shift"] == pytest.approx(metres, rel=0.01)


def test_delta_before_opens_by_name_only(pending):
    dataset = pending.open()
    before = [layers.row_of(feature) for feature in dataset.GetLayerByName("delta_before")]
    assert sorted((row["id"], row["v"], row["geometry"]) for row in before) == [
        (2, "b", square(20)),
        (3, "c", square(40)),
    ]
    assert dataset.GetLayerCount() == 1
    pending.export()
    assert gdal.OpenEx("out.gpkg").GetLayerCount() == 1


def test_source_and_store_are_relative_to_the_working_directory(pending, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    layers.write(tmp_path / "other.geojson", points(2))
    before = pending.stored()
    assert pending.commit(SOURCE="other.geojson", STORE="other.store").changes == {"inserted": [1, 2]}
    assert (tmp_path / "other.store").exists()
    assert pending.look(SOURCE="other.geojson", STORE="other.store").changes == {}
    assert pending.stored() == before


@pytest.mark.parametrize(
    "options",
    [
        {"KINDS": "changed"},
        {"RUN": "first"},
        {"SINCE": "-1"},
        {"COMMIT": "perhaps"},
        {"NUM_THREADS": "many"},
        {"RUN": 1, "SINCE": 0},
    ],
    ids=str,
)
def test_a_wrong_option_is_named(pending, options):
    assert_mentions(pending.refusal(**options), *options)


def test_the_driver_lists_its_options():
    listed = gdal.GetDriverByName("DELTA").GetMetadataItem("DMD_OPENOPTIONLIST")
    names = "SOURCE STORE KINDS DETAIL FORCE ACCEPT RUN SINCE AUDIT COMMIT NUM_THREADS"
    assert set(re.findall(r"<Option name=['\"](\w+)", listed)) >= set(names.split())


@pytest.mark.parametrize(
    ("deleted", "delivered"),
    [
        ("MULTIPOINT ((0 0),(1 1))", "POINT (0 0)"),
        ("POINT (0 0)", "MULTIPOINT ((0 0),(1 1))"),
        ("POINT Z (0 0 1)", "POINT (0 0)"),
        ("CIRCULARSTRING (0 0,1 1,2 0)", square()),
    ],
)
def test_the_geometry_type_holds_delivered_and_deleted_shapes(project, deleted, delivered):
    project.deliver([(1, "x", deleted), (2, "x", deleted)])
    project.commit()
    project.deliver([(1, "x", delivered)])
    delta = project.export()
    assert (delta[1]["geometry"], delta[2]["geometry"]) == (delivered, deleted)
    assert "warning" not in delta.said.lower()
