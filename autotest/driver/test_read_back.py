"""An export is committed only if its output, read back, holds every row with its kind and its key."""

import os

import pytest
from osgeo import gdal, ogr

from support import build, layers
from support.layers import points
from support.project import assert_mentions

EXPORTERS = {
    "ogr2ogr": lambda *words: ["ogr2ogr", *words, "DELTA:policy.yaml"],
    "filter": lambda *words: [build.COMMAND, "filter", "policy.yaml", *words],
}
WITHOUT_ON_EXIT = build.FOLDER / "autotest" / "driver" / "libogrdelta.so"


@pytest.fixture(params=EXPORTERS)
def export(request, project):
    return lambda *words, **how: project.run(*EXPORTERS[request.param](*words), **how)


def file_writers():
    """Each vector driver that makes files, with an ending for it. The others would need a server."""
    for driver in map(gdal.GetDriver, range(gdal.GetDriverCount())):
        about = driver.GetMetadata()
        if "DCAP_VECTOR" in about and "DCAP_CREATE" in about and "DMD_CONNECTION_PREFIX" not in about:
            yield driver.ShortName, (about.get("DMD_EXTENSIONS") or "out").split()[0]


def kinds_and_keys(path):
    """Read with nothing of ogrdelta's."""
    if path.suffix == ".sql":
        inserts = [line for line in path.read_text().splitlines() if line.startswith("INSERT")]
        return sorted((line.split("'")[-2], line.split("'")[-6]) for line in inserts)
    dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR)
    rows = [row.items() for row in dataset.GetLayer(0)]
    if "Field1" in rows[0]:  # a sheet that has only text is taken to have no header
        rows = [dict(zip(rows[0].values(), row.values(), strict=True)) for row in rows[1:]]
    return sorted((row["delta_kind"], row.get("id2") or row["id"]) for row in rows)


@pytest.mark.parametrize(("driver", "ending"), [*file_writers(), ("MapInfo File", "mif")])
def test_whatever_a_writer_commits_reads_back(project, driver, ending):
    sound = [("a", "x", "MULTIPOINT (1 2)"), ("b", "y", "MULTIPOINT (3 4)")]
    deliveries = {
        "sound": sound,
        "shapeless": [*sound, ("c", "x", None), ("d", "x", "MULTIPOINT EMPTY")],
        "long": [("k" * 300 + key, *rest) for key, *rest in sound],
    }
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})
    committed = []
    for name, rows in deliveries.items():
        project.deliver(rows, crs="EPSG:4326")
        # `filter` commits more formats, so the driver is tried only where that has committed a sound layer.
        for exporter in ["filter", "ogr2ogr"] if name == "sound" or committed else []:
            output = project.folder / f"{name}_{exporter}.{ending}"
            project.run(*EXPORTERS[exporter]("-f", driver, output), status=None)
            if project.store.exists():
                assert kinds_and_keys(output) == [("inserted", row[0]) for row in rows]
                committed.append(name)
                project.store.unlink()
            elif not committed:
                break
    if driver in (
        "GPKG",
        "SQLite",
        "GeoJSON",
        "GeoJSONSeq",
        "CSV",
        "GML",
        "XLSX",
        "ODS",
        "PGDUMP",
        "Parquet",
    ):
        assert len(committed) == 6
    if driver in ("ESRI Shapefile", "FlatGeobuf", "MapInfo File", "OpenFileGDB", "KML", "LIBKML", "Arrow"):
        assert committed[:2] == ["sound", "sound"]


@pytest.mark.parametrize(
    ("rows", "words", "reason"),
    [
        (points(2), ["out.gpkg", "-mapFieldType", "String=Integer"], ["delta_kind", "inserted row 1"]),
        ([("k" * 254 + end, "x", None) for end in "ab"], ["out.shp"], ["hold id intact", '"kkk']),
        ([("a", "x", None), ("東京", "x", None)], ["out.shp"], ["hold id intact", '"東京"']),
        ([(2**53 + 1, "x", None)], ["out.gpkg", "-mapFieldType", "Integer64=Real"], ["hold id intact"]),
        (
            [(1, "x", "MULTIPOINT (1 2)"), (2, "x", "MULTIPOINT EMPTY")],
            ["out.tab"],
            ["1 of the delta's 2 rows", "inserted row 2"],
        ),
    ],
)
def test_a_lost_kind_key_or_row_fails_the_export(project, export, rows, words, reason):
    project.deliver(rows)
    assert_mentions(export(*words, status=1).stderr, *reason)
    assert project.stored() is None


def test_a_key_that_is_the_geometry_must_arrive_too(project, export):
    project.policy(identity_column="geometry")
    project.deliver(points(2))
    assert_mentions(export("out.csv", status=1).stderr, "hold the geometry intact")
    export("out.csv", "-lco", "GEOMETRY=AS_WKT")
    assert project.look().changes == {}


@pytest.mark.parametrize(
    "words",
    [
        ["out.shp"],
        ["folder"],
        ["out.shz"],
        ["out.gdb", "-nln", "1st week"],
        ["out.gml"],
        ["out.kml"],
        ["out.mif"],
        ["out.sqlite", "-nln", "Week-2"],
        ["out.gpkg", "-lco", "FID=parcel number"],
        ["out.geojson", "-lco", "ID_FIELD=parcel number"],
        ["out.csv", "-lco", "GEOMETRY=AS_XY", "-lco", "SEPARATOR=SEMICOLON"],
        ["/vsigzip/out.geojson.gz", "-f", "GeoJSON"],
        ["out.fgb", "-t_srs", "EPSG:4326"],
    ],
    ids=" ".join,
)
def test_a_sound_output_commits_and_lacks_nothing(project, words):
    names = ["parcel number", "long name, the 1st", "long name, the 2nd", "day"]
    project.policy(identity_column=names[0], hash={"attributes": names[1:]})
    rows = [(9 - i, f"00{i}", i + 0.1 + 0.2, "2026-03-01", f"POINT ({i * 7 % 5} {i})") for i in range(5)]
    project.deliver(rows, [*names[:3], "day:date", "geometry"])
    said = project.run(*EXPORTERS["ogr2ogr"](*words)).stderr
    assert "run 1 committed" in said and "lacks" not in said


def test_kml_commits_with_a_key_that_its_reader_hides(project, export):
    project.deliver(points(2))
    export("-f", "LIBKML", "out.kml")
    assert '<SimpleData name="id">2<' in (project.folder / "out.kml").read_text()
    assert project.look().changes == {}


def test_a_database_may_change_names_order_and_zones(project, export, database):
    project.policy(identity_column=["Seen-At", "id"])
    project.deliver(
        [("2026-03-01 12:00:00", 1, "x", "POINT (1 2)")], "Seen-At:datetime id v geometry", format="fgb"
    )
    database.sql("CREATE SCHEMA weekly")
    done = export(
        database.ogr, "-nln", "Week-2", "-lco", "SCHEMA=weekly", env=os.environ | {"PGTZ": "Asia/Tokyo"}
    )
    assert "lacks" not in done.stderr and project.look().changes == {}


@pytest.mark.parametrize(
    ("row", "columns", "output", "lacks"),
    [
        ((1, "x", "POINT (1 2)"), "id v geometry", "out.csv", "the geometry."),
        ((1, "x", "POINT M (1 2 3)"), "id v geometry", "out.geojson", "the M of the geometry."),
        ((1, "x" * 400, "POINT (1 2)"), "id v geometry", "out.shp", "part of v."),
        ((1, None, "POINT (1 2)"), "id v:int32 geometry", "out.mif", "part of v."),
        ((1, "x", "POINT (1 2)", "POINT (3 4)"), "id v a:geometry b:geometry", "out.gpkg", "the geometry b."),
    ],
)
def test_what_a_format_cannot_carry_is_named(project, export, row, columns, output, lacks):
    project.deliver([row], columns, format="sqlite" if "b:" in columns else "gpkg")
    assert_mentions(export(output).stderr, f"{output} lacks {lacks}", "export again with", "run")
    assert project.look().changes == {}
    assert "lacks" not in project.ogrdelta("filter", "policy.yaml", "-run", "1", "again.sqlite").stderr


def test_a_value_that_is_not_hashed_may_be_cut(project, export):
    project.deliver([(1, "x", "x" * 400, None)], "id v note geometry")
    assert "lacks" not in export("out.shp").stderr


def test_without_features_in_the_store_the_way_back_is_a_rollback(project):
    project.policy(store={"keep": "hashes"})
    project.deliver(points(1))
    done = project.ogrdelta("filter", "policy.yaml", "out.csv", "-json")
    assert done.json["lacks"] == "out.csv lacks the geometry"
    assert "ogrdelta rollback" in done.stderr
    project.ogrdelta("rollback", "policy.yaml")
    assert project.export().rows[0]["geometry"] == "POINT (1 0)"


def test_an_append_must_add_its_own_keys(project):
    layers.write(project.folder / "log.gpkg", [(7, "x", "inserted")], "id v delta_kind")
    project.deliver([("007", "x")], "id v")
    failed = project.ogrdelta("filter", "policy.yaml", "-append", "log.gpkg", status=1)
    assert_mentions(failed.stderr, "hold id intact", '"007"')


@pytest.mark.parametrize(
    ("delivery", "words"),
    [
        ("gpkg", ["things.gpkg"]),
        ("gpkg", ["-overwrite", "-nln", "things", "./things.gpkg"]),
        ("gpkg", ["-where", "id = 1", "link.gpkg"]),
        ("gpkg", ["-f", "GPKG", "policy.yaml"]),
        ("gpkg", ["-f", "GPKG", "policy.store"]),
        ("shp", ["things.dbf"]),
        ("shp", ["-overwrite", "-f", "ESRI Shapefile", "."]),
    ],
    ids=str,
)
def test_an_output_that_is_an_input_is_refused(project, export, delivery, words):
    (project.folder / "link.gpkg").symlink_to(project.deliver(points(2), format=delivery))
    before = project.files()
    failed = export(*words, status=None)
    assert failed.status and "would overwrite" in failed.stderr
    assert project.files() == before


def test_a_replay_and_a_comparison_spare_their_inputs_too(project):
    project.deliver(points(2), format="shp")
    project.commit()
    layers.write(project.folder / "old.shp", points(1))
    before = project.files()
    for output in "policy.store", "things.shp":
        project.run("ogr2ogr", "-f", "GPKG", output, project.name, "-oo", "RUN=1", status=1)
    project.ogrdelta("diff", "old.shp", "things.shp", "old.dbf", status=2)
    assert project.files() == before


def test_a_table_that_is_the_delivery_is_not_overwritten(project, export, database):
    layers.write(database.ogr, points(2))
    project.policy(source={"path": database.ogr, "layer": "things"})
    assert "would overwrite" in export("-overwrite", database.ogr, status=None).stderr
    export("-nln", "changes", database.ogr)
    assert project.look().changes == {}


@pytest.mark.gdal_cli
@pytest.mark.parametrize("output", ["things.gpkg", "policy.yaml"])
def test_gdal_vector_convert_spares_the_inputs(project, output):
    project.deliver(points(2))
    before = project.files()
    project.run("gdal", "vector", "convert", "--overwrite", "-f", "GPKG", project.name, output, status=1)
    assert project.files() == before


def test_the_delivery_may_get_a_layer_of_changes(project, export):
    project.policy(source={"layer": "things"})
    project.deliver(points(2))
    export("-update", "-nln", "changes", "things.gpkg")
    assert project.look().changes == {}


@pytest.mark.parametrize(
    ("column", "values", "output"),
    [("fid", [3, 3], "out.gpkg"), ("FID", ["a", "b"], "out.gpkg"), ("fid", [3, None], "out.gpkg")],
)
def test_a_column_is_not_taken_for_the_fid(project, export, column, values, output):
    project.deliver(
        [(i, "x", value, "POINT (1 2)") for i, value in enumerate(values)],
        f"id v {column} geometry",
        format="fgb",
    )
    export(output)
    assert [row[column] for row in layers.read(project.folder / output)] == values
    assert project.look().changes == {}


def test_a_fid_that_is_sound_stays_the_fid(project):
    project.policy(identity_column="fid")
    project.deliver([(7, "x", "POINT (1 2)")], "fid v geometry", format="fgb")
    project.run(*EXPORTERS["ogr2ogr"]("out.gpkg"))
    dataset = ogr.Open(str(project.folder / "out.gpkg"))
    assert [row.GetFID() for row in dataset.GetLayer(0)] == [7]
    assert project.look().changes == {}


def test_the_commit_needs_no_on_exit(project):
    assert b"\0on_exit\0" not in WITHOUT_ON_EXIT.read_bytes()
    how = {"env": os.environ | {"LD_PRELOAD": build.preload(WITHOUT_ON_EXIT)}}
    export = EXPORTERS["ogr2ogr"]
    project.deliver([*points(2), (3, "x", layers.square())])
    project.run(*export("out.gpkg", "-mapFieldType", "String=Integer"), status=1, **how)
    project.run(*export("out.shp", "-oo", "COMMIT=YES"), status=1, **how)
    project.run(*export("no/such/folder.gpkg"), status=1, **how)
    assert "manual" in project.run("ogrinfo", project.name, "-oo", "COMMIT=YES", **how).stderr
    assert project.stored() is None
    assert "run 1 committed" in project.run(*export("out.gpkg"), **how).stderr
    project.deliver(points(2))
    assert "run 2 committed" in project.run(*export("out.sql"), **how).stderr
