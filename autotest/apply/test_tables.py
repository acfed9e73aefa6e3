"""Tables that ogrdelta makes, tables that are there already, and what fits in them."""

import pytest
from apply.targets import on
from osgeo import gdal, ogr

from support.layers import points, square
from support.project import assert_mentions


@on("pg", "gpkg", "sqlite")
def test_a_new_table_has_a_unique_key_and_a_spatial_index(target):
    target.take(points(3))
    target.take([(1, "x", "POINT (50 60)"), *points(2, start=3)])
    with pytest.raises(Exception, match=r"(?i)unique"):
        target.edit("INSERT INTO things (id) VALUES (1)")
    if target.kind == "pg":
        assert target.sql("SELECT count(*) FROM pg_indexes WHERE indexdef LIKE '%things USING gist%'") == [
            (1,)
        ]
        assert target.sql("SELECT type, srid FROM geometry_columns") == [("POINT", 25832)]
        return
    boxes = "SELECT minx, miny FROM rtree_" if target.kind == "gpkg" else "SELECT xmin, ymin FROM idx_"
    assert sorted(target.sql(f"{boxes}things_geom")) == [(3, 0), (4, 0), (50, 60)]


@on("gpkg")
@pytest.mark.parametrize("adopted", [False, True])
def test_a_geopackage_keeps_its_extent_and_its_count(target, project, adopted):
    if adopted:
        target.load(points(5))
    target.take(points(5))
    target.take([(2, "x", "POINT (2 7.5)"), (3, "x", "POINT (3 0)"), (9, "x", None)])
    extent = "SELECT min_x, min_y, max_x, max_y FROM gpkg_contents WHERE table_name = 'things'"
    assert target.sql(extent) == [(2, 0, 3, 7.5)]
    assert target.sql("SELECT feature_count FROM gpkg_ogr_contents WHERE table_name = 'things'") == [(3,)]
    assert target.sql("SELECT rtreecheck('rtree_things_geom'), count(*) FROM rtree_things_geom") == [
        ("ok", 2)
    ]
    dataset = gdal.OpenEx(target.name)
    assert dataset.GetLayer(0).GetName() == "things"
    assert dataset.GetLayerByName("ogrdelta_events").GetFeatureCount() == 10


@on("pg", "gpkg", "sqlite")
def test_an_existing_table_keeps_its_fids_its_columns_and_rows_that_are_not_ours(target):
    target.load(
        [(9, "theirs", "a", None), (2, "old", "b", None), (1, "x", "c", "POINT (1 0)")], "id v own geometry"
    )
    outcome = target.take([(*row, 7) for row in points(3)], "ID v geometry Extra")
    assert_mentions(outcome["warning"], "not the source's (1)", "-repair")
    expected = [(1, "x", "c", 7, 3), (2, "x", "b", 7, 2), (3, "x", None, 7, 4), (9, "theirs", "a", None, 1)]
    assert target.rows("id v own Extra FID") == expected


@on("pg")
@pytest.mark.parametrize("shape", ["", "PARTITION BY HASH (id)"])
def test_grants_triggers_and_views_stay_on_a_table_without_a_primary_key(target, shape):
    role = f"reader_{len(shape)}"
    parts = [
        f"CREATE TABLE part{i} PARTITION OF things FOR VALUES WITH (MODULUS 2, REMAINDER {i})" for i in (0, 1)
    ]
    target.edit(
        "CREATE TABLE things (id int, v char(9), touched int DEFAULT 0, "
        f"twice int GENERATED ALWAYS AS (id * 2) STORED) {shape}",
        *(parts if shape else []),
        f"CREATE ROLE {role}; GRANT SELECT ON things TO {role}; CREATE VIEW seen AS SELECT * FROM things",
        "CREATE OR REPLACE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql "
        "AS 'BEGIN NEW.touched = OLD.touched + 1; RETURN NEW; END'",
        "CREATE TRIGGER touch BEFORE UPDATE ON things FOR EACH ROW EXECUTE FUNCTION touch()",
    )
    target.take([(i, "a") for i in range(1, 7)], "id v")
    target.take([(1, "b"), *((i, "a") for i in range(2, 6))], "id v")
    seen = target.sql(f"SET ROLE {role}; SELECT id, touched, twice FROM things ORDER BY id")
    assert seen == [(1, 1, 2), (2, 0, 4), (3, 0, 6), (4, 0, 8), (5, 0, 10)]
    assert target.sql("SELECT count(*) FROM seen") == [(5,)]
    target.verify()


VALUES = {
    "i:int": 2**62 + 1,
    "s:int16": -32768,
    "r:float": 0.1 + 0.2,
    "f:float32": 0.1,
    "inf:float": float("inf"),
    "b:bool": True,
    "t:str": "tab\t line\n\r \\N \\. é 日本",
    "e:str": "",
    "d:date": "2026/02/28",
    "at:datetime": "2026/03/01 00:30:00.125+02",
    "clock:time": "23:59:58.5",
    "x:bytes": b"\0\\\xff",
    "j:json": '{"a": [1, null]}',
    "l:strs": ['a"b', "c,d\\", "NULL"],
    "n:floats": [0.5, 1e300],
}


@on("pg", "gpkg", "sqlite")
def test_every_type_comes_back_as_it_went_in(target, project):
    project.policy(hash={"attributes": [name.split(":")[0] for name in VALUES]})
    full, empty = tuple(VALUES.values()), (None,) * len(VALUES)
    for rows in ([(1, *full), (2, *empty)], [(1, *empty), (2, *full)]):
        project.deliver(rows, ["id", *VALUES], format="sqlite")
        target.apply()
        target.verify()
    assert target.sql("SELECT i, r, t, e FROM things WHERE id = 2") == [
        (2**62 + 1, 0.1 + 0.2, VALUES["t:str"], "")
    ]


def test_typed_text_gets_typed_columns(target, project):
    types = {"id": "number", "area": "number", "day": "datetime", "at": "datetime", "ok": "boolean"}
    columns = {name: {"type": kind} for name, kind in types.items()}
    columns["area"]["null_values"] = ["n/a"]
    project.policy(hash={"attributes": ["code", "area", "day", "at", "ok"], "columns": columns})
    project.deliver_text(
        "id,code,area,day,at,ok\n1,007,2,2026-03-01,2026-03-01T10:00:00+01:00,yes\n2,8,n/a,,,no\n"
    )
    target.apply()
    assert target.rows("id code area day at ok") == [
        (1, "007", 2.0, "2026/03/01", "2026/03/01 09:00:00+00", True),
        (2, "8", None, None, None, False),
    ]
    target.verify()


@pytest.mark.parametrize(
    ("pg_type", "lite_type", "fits", "does_not"),
    [
        ("varchar(3)", "TEXT(3)", "äöü", "abc "),
        ("smallint", "SMALLINT", 32767, 32768),
        ("integer", "MEDIUMINT", 2.0, 2.5),
        ("integer", "INTEGER", "7", "007"),
        ("real", "FLOAT", 0.1, 0.123456789),
        ("float8", "REAL", 2**53, 2**53 + 1),
        ("numeric(6,2)", "BOOLEAN", 1.0, 1.005),
        ("date", "DATE", "2026-03-01", "2026-03-01T00:00:01"),
    ],
)
def test_a_value_that_does_not_fit_is_an_error(target, project, pg_type, lite_type, fits, does_not):
    target.load([], "id:int")
    target.edit(f"ALTER TABLE things ADD COLUMN v {pg_type if target.database else lite_type}")
    project.deliver([(1, fits), (2, does_not)], "id v")
    assert_mentions(target.refusal(), 'key "2"', "column v", "does not fit")
    target.take([(1, fits)], "id v")
    target.verify()


def test_one_part_fits_with_or_without_a_multi_but_no_more(target, project):
    single, other = square(), square(20)
    multi, both = f"MULTIPOLYGON ({single[8:]})", f"MULTIPOLYGON ({single[8:]},{other[8:]})"
    target.load([(1, "a", single)])
    target.take([(1, "a", multi), (2, "a", "POINT EMPTY")])
    assert target.rows() == [(1, "a", single), (2, "a", None)]
    for wrong, words in ((both, "MULTIPOLYGON"), ("POLYGON Z ((0 0 1,1 0 1,1 1 1,0 0 1))", "with Z")):
        project.deliver([(1, "a", wrong)])
        assert_mentions(target.refusal(), words, "does not fit")


@on("pg", "gpkg", "sqlite")
def test_a_polygon_goes_into_a_column_of_multipolygons(target):
    target.load([(1, "a", f"MULTIPOLYGON ({square()[8:]})")])
    target.take([(1, "a", square(20))])
    assert target.rows() == [(1, "a", f"MULTIPOLYGON ({square(20)[8:]})")]
    target.verify()


def test_a_table_made_from_a_shapefile_takes_next_weeks_multipolygon(target):
    rows = [(1, "a", square()), (2, "a", f"MULTIPOLYGON ({square()[8:]},{square(20)[8:]})")]
    target.take(rows[:1], format="shp")
    target.take(rows, format="shp")
    target.verify()


def test_mixed_types_axes_and_curves_are_kept(target):
    shapes = ["POINT ZM (1 2 3 4)", "CIRCULARSTRING (0 0,1 1,2 0)", "MULTIPOINT Z ((1 2 3),(4 5 6))", None]
    rows = [(i, "a", shape) for i, shape in enumerate(shapes)]
    target.take(rows)
    assert target.rows() == rows
    target.verify()
    if target.kind == "gpkg":
        assert target.sql("SELECT z, m FROM gpkg_geometry_columns") == [(2, 2)]
        assert ("gpkg_geom_CIRCULARSTRING",) in target.sql("SELECT extension_name FROM gpkg_extensions")


@on("pg", "gpkg", "sqlite")
def test_another_crs_is_an_error_that_names_the_remedy(target, project):
    target.load(points(1), crs="EPSG:25833")
    project.deliver(points(1))
    assert_mentions(target.refusal(), "crs: EPSG:25833", "EPSG:25832")
    project.policy(crs="EPSG:25833")
    target.apply()
    target.verify()


def test_a_crs_without_a_code_is_recorded(target):
    crs = "+proj=tmerc +lon_0=11.25 +x_0=1234 +ellps=GRS80 +units=m"
    target.take(points(1), crs=crs)
    target.take(points(2), crs=crs)
    dataset = gdal.OpenEx(target.name, gdal.OF_VECTOR)
    assert dataset.GetLayerByName("things").GetSpatialRef().GetProjParm("central_meridian") == 11.25


def test_a_table_without_the_key_column_is_refused(target, project):
    target.load([(1, "a")], "number v")
    project.deliver([(1, "a")], "id v")
    assert_mentions(target.refusal(), "key column id", "source.rename")


def test_a_source_column_named_like_the_fid_is_kept(target):
    target.take([(1, "a", "p", "q", "r", "POINT (1 1)")], "id v fid ogc_fid geom geometry", format="geojson")
    assert target.sql("SELECT fid, ogc_fid, geom FROM things") == [("p", "q", "r")]


@on("pg", "gpkg", "sqlite")
def test_names_and_values_with_quotes_and_semicolons_stay_text(target, project):
    table, key, column = "'t\"; DROP TABLE x; -- 表 %s $1", 'k"; --', "сто'лбец); %n"
    project.policy(
        identity_column=key, hash={"attributes": [column]}, apply={"table": table, "deletes": "soft"}
    )
    if target.kind == "sqlite":
        project.deliver([("a", "a", "POINT (1 1)")], [key, column, "geometry"], format="geojson")
        assert_mentions(target.refusal(), "SpatiaLite allows no quote")
        table = table.replace("'", "").replace('"', "")
        project.policy(apply={"table": table})
    keys = ["'); DELETE FROM x; --", '"\\', "{a,b}", "NULL"]
    target.take([(name, "a", "POINT (1 1)") for name in keys], [key, column, "geometry"], format="geojson")
    rows = [(name, name, "POINT (2 2)") for name in keys[1:]]
    assert target.take(rows, [key, column, "geometry"], format="geojson")["rows_updated"] == 3
    quoted = ['"' + name.replace('"', '""') + '"' for name in (key, column, table)]
    found = target.sql("SELECT {}, {} FROM {} WHERE retired_at IS NULL".format(*quoted))
    assert sorted(found) == sorted(row[:2] for row in rows)
    target.verify()


@on("pg")
def test_schemas_and_the_spellings_of_a_connection(target, project):
    database = target.database
    project.deliver(points(2))
    project.policy(apply={"table": "Land.things"})
    target.apply(TARGET=f"postgresql:///{database.name}?host={database.host}&user=postgres")
    project.policy(apply={"table": None})
    project.deliver(points(3))
    assert target.apply(TARGET=f"{target.name} active_schema=Land")["rows_inserted"] == 1
    assert target.sql('SELECT count(*) FROM "Land".things') == [(3,)]
    project.policy(apply={"table": "t" * 64})
    assert_mentions(target.refusal(), "63 bytes", "apply.table")


def test_two_layers_share_a_target(target, project):
    target.take(points(2))
    project.policy(apply={"table": "others"}, store={"path": "others.store"})
    target.take(points(3))
    assert (len(target.features()), len(target.features("others"))) == (2, 3)
    project.policy(apply={"table": None}, store=None)
    assert target.apply()["rows_inserted"] == 1


@on("gpkg")
def test_a_week_that_changes_most_rows_leaves_a_working_spatial_index(target):
    triggers = "SELECT name, sql FROM sqlite_master WHERE name LIKE 'rtree%' ORDER BY name"
    boxes = "SELECT count(*), min(miny), max(maxy), rtreecheck('rtree_things_geom') FROM rtree_things_geom"
    target.take(points(1100))
    before = target.sql(triggers)
    moved = [(i, "y", f"POINT ({i} 7)") for i in range(4, 1200)]
    target.take([(1, "y", None), (2, "y", "POINT EMPTY"), *moved])
    assert (target.sql(triggers), target.sql(boxes)) == (before, [(len(moved), 7, 7, "ok")])
    assert target.sql(
        "SELECT count(*) FROM things t JOIN rtree_things_geom r ON r.id = fid AND minx = t.id"
    ) == [(len(moved),)]
    target.take([(4, "y", "POINT (4 9)"), *moved[1:]])
    assert target.sql(boxes) == [(len(moved), 7, 9, "ok")]


@on("gpkg")
def test_a_week_that_changes_most_rows_but_moves_few_mends_the_spatial_index(target):
    def week(value, shapes):
        target.take([(i, value, shape) for i, shape in shapes.items()])

    def around(x, reach=0.3):
        return f"LINESTRING ({x - reach} {-x - reach}, {x + reach} {-x + reach})"

    shapes = {i: around(i) for i in range(1, 5001)} | {10: None}
    week("x", shapes)
    shapes |= {5: None, 6: "LINESTRING EMPTY", 7: around(-7), 8: around(8, 0.29), 9: around(9, 0.31)}
    shapes |= {10: around(10), 6000: around(6000)}
    del shapes[11]
    week("y", dict(reversed(shapes.items())))

    found = target.sql(
        "SELECT t.id, minx, maxx, miny, maxy FROM rtree_things_geom r LEFT JOIN things t ON fid = r.id"
    )
    assert len(found) == len(shapes) - 2
    for key, *box in found:
        assert box == pytest.approx(ogr.CreateGeometryFromWkt(shapes[key]).GetEnvelope(), rel=1e-6)
    assert target.sql("SELECT rtreecheck('rtree_things_geom')") == [("ok",)]
    assert sorted(target.rows("id v")) == [(key, "y") for key in sorted(shapes)]
