"""What the output holds of the values that GDAL's features round or cut, and what is refused."""

from datetime import datetime, time, timedelta
from decimal import Decimal

import pytest
from python.test_arrow import by_arrow

from support import by_hand
from support.project import assert_mentions

LONG = 12345678901234567891
MICROS = datetime(2026, 1, 5, 10, 0, 40, 123456)


@pytest.fixture(autouse=True)
def without_geometry(project):
    project.policy(
        hash={"geometry": {"method": "none", "grid_size": None}}, apply={"require_delete_ratio_below": 1}
    )


def shown(project, source):
    """The type of the field v, and its values."""
    dataset = project.open(SOURCE=source)
    layer = dataset.GetLayer(0)
    definition = layer.GetLayerDefn()
    return definition.GetFieldDefn(definition.GetFieldIndex("v")).GetTypeName(), [row["v"] for row in layer]


def numbered(values):
    return list(enumerate(values))


def test_postgresql_fields_widen_only_where_a_value_needs_it(project, database):
    for kind, values, expected in [
        ("numeric", [5, Decimal(1) / 3, 10**20], ("Real", [5, 1 / 3, 1e20])),
        (
            "numeric",
            [5, LONG, Decimal("0.1234567890123456789")],
            ("String", ["5", str(LONG), "0.1234567890123456789"]),
        ),
        ("numeric(20,0)", [5], ("Integer64", [5])),
        ("numeric(20,0)", [5, -LONG], ("String", ["5", str(-LONG)])),
        ("date", ["2026-01-05"], ("Date", ["2026/01/05"])),
        (
            "date",
            ["2026-01-05", "-infinity", "0044-03-15 BC"],
            ("String", ["2026-01-05", "-infinity", "-0043-03-15"]),
        ),
        ("timestamptz", [MICROS, "infinity"], ("String", ["2026-01-05T10:00:40.123456Z", "infinity"])),
        ("int[]", [[1, 2], []], ("IntegerList", [[1, 2], []])),
        ("int[]", [[1, None], [[1], [2]]], ("String", ["[1,null]", "{{1},{2}}"])),
        ("text[]", [["NULL", None, 'a,"\\']], ("String", ['["NULL",null,"a,\\"\\\\"]'])),
    ]:
        source = by_hand.postgresql(database, {"id": "int", "v": kind}, numbered(values))
        assert shown(project, source) == expected


def test_postgresql_is_read_alike_whatever_the_session_and_the_names(project, database):
    database.sql("""
        CREATE SCHEMA other;
        CREATE TABLE other.things (id int, v timestamptz, b bytea, "X""y" float8, g geometry(PointZM, 4326));
        INSERT INTO other.things
            VALUES (1, '1890-01-01 12:00Z', '\\x00ff', 0.1::float8 + 0.2, 'POINT(1 2 3 4)')
    """)
    for setting in (
        "DateStyle=German",
        "bytea_output=escape",
        "TimeZone='Europe/Rome'",
        "extra_float_digits=0",
    ):
        database.sql(f"ALTER DATABASE {database.name} SET {setting}")
    project.policy(source={"layer": "things", "open_options": {"DBNAME": database.name}})
    source = f"PG:host={database.host} user=postgres active_schema=other"
    (row,) = project.look(SOURCE=source).rows
    assert (row["v"], row["b"], row['X"y']) == ("1890/01/01 12:00:00+00", b"\0\xff", 0.1 + 0.2)
    assert row["geometry"] == "POINT ZM (1 2 3 4)"
    for shape in "g", "g::geography", "ST_AsBinary(g)", "ST_AsEWKB(g)", "ST_AsText(g)":
        project.policy(source={"layer": None, "sql": f"SELECT id, {LONG} AS v, {shape} FROM things"})
        (row,) = project.look(SOURCE=source).rows
        assert (row["v"], row["geometry"]) == (str(LONG), "POINT ZM (1 2 3 4)")


def test_the_arrow_stream_has_microseconds_where_a_column_has_some(project, database):
    columns = {"id": "int", "v": "timestamptz", "local": "timestamp", "t": "time", "coarse": "timestamp"}
    rows = [(1, MICROS, MICROS, time(23, 59, 59, 999999), MICROS.replace(microsecond=5000))]
    dataset = project.open(SOURCE=by_hand.postgresql(database, columns, rows))
    formats, (row,) = by_arrow(dataset.GetLayer(0), "INCLUDE_FID=NO")
    micros = (MICROS - datetime(1970, 1, 1)) // timedelta(microseconds=1)
    assert [formats[name] for name in columns] == ["i", "tsu:UTC", "tsu:", "ttu", "tsm:"]
    assert row[1:5] == (micros, micros, 86_399_999_999, micros // 10**6 * 1000 + 5)


def test_times_are_compared_to_the_millisecond(project):
    def deliver(at):
        return by_hand.sqlite(project.folder / "a.gpkg", {"id": "INTEGER", "v": "DATETIME"}, [(1, at)])

    halfway = MICROS.replace(microsecond=123_499)  # which a float rounds up
    project.commit(SOURCE=deliver(halfway))
    assert project.look(SOURCE=project.deliver_text(f"id,v\n1,{halfway}\n")).changes == {}
    project.commit(SOURCE=deliver(MICROS), ACCEPT="YES")
    assert project.look(SOURCE=deliver(MICROS + timedelta(microseconds=1))).changes == {}
    assert project.look(SOURCE=deliver(MICROS + timedelta(milliseconds=1))).changes == {"updated": [1]}


@pytest.mark.parametrize("source", [{}, {"sql": "SELECT id, v FROM things"}], ids=["table", "query"])
def test_cells_of_another_type_come_out_as_they_are(project, source):
    project.policy(source=source)
    for kind, values, expected in [
        ("MEDIUMINT", [1, 2**40], ("Integer64", [1, 2**40])),
        ("MEDIUMINT", [1, 1.7], ("Real", [1, 1.7])),
        ("MEDIUMINT", [1, 2**62 + 1, 1.7], ("String", ["1", str(2**62 + 1), "1.7"])),
        ("REAL", [1.5, ""], ("Real", [1.5, None])),
        ("REAL", [1.5, "12,5"], ("String", ["1.5", "12,5"])),
        ("DATE", ["2026-01-05", "2026-01-05T00:00:00Z"], ("Date", ["2026/01/05"] * 2)),
        (
            "DATE",
            ["2026-01-05", "2026-01-05 10:00"],
            ("DateTime", ["2026/01/05 00:00:00", "2026/01/05 10:00:00"]),
        ),
        ("DATETIME", [MICROS, 1700000000], ("String", [MICROS.isoformat(), "1700000000"])),
    ]:
        path = by_hand.sqlite(project.folder / "a.gpkg", {"id": "INTEGER", "v": kind}, numbered(values))
        assert shown(project, path) == expected


def test_a_type_in_the_policy_holds_for_cells_of_another_type_too(project):
    def deliver(cell):
        return by_hand.sqlite(project.folder / "a.gpkg", {"id": "INTEGER", "v": "REAL"}, [(1, cell)])

    project.policy(hash={"columns": {"v": {"type": "number"}}})
    project.commit(SOURCE=deliver(12.5))
    assert project.look(SOURCE=deliver("12,5")).changes == {}
    assert project.look(SOURCE=deliver("12,6")).changes == {"updated": [1]}
    assert_mentions(project.refusal(SOURCE=deliver("n/a")), "feature 1", "column v", "n/a", "null_values")


def test_a_julian_day_in_sqlite_is_a_date(project):
    path = by_hand.sqlite(project.folder / "a.sqlite", {"id": "INTEGER", "v": "DATE"}, [(1, 2461045.5)])
    assert shown(project, path) == ("Date", ["2026/01/05"])


def test_long_keys_are_told_apart_and_come_back_when_deleted(project):
    def deliver(*keys):
        columns = {"id": ("N", 20, 0), "v": ("C", 1, 0)}
        return by_hand.dbase(project.folder / "a.dbf", columns, [(key, "a") for key in keys])

    project.commit(SOURCE=deliver(5, LONG, LONG + 1))
    assert project.look(SOURCE=project.deliver_text(f"id,v\n5,a\n{LONG},a\n{LONG + 1},a\n")).changes == {}
    assert project.export(SOURCE=deliver(5, LONG)).changes == {"deleted": [str(LONG + 1)]}


def test_a_number_that_a_query_or_a_vrt_may_have_rounded_is_refused(project):
    columns = {"id": ("N", 9, 0), "v": ("N", 20, 0)}
    path = by_hand.dbase(project.folder / "things.dbf", columns, [(1, 5), (2, LONG)])
    vrt = project.folder / "things.vrt"
    vrt.write_text(
        '<OGRVRTDataSource><OGRVRTLayer name="things">'
        f"<SrcDataSource>{path}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
    )
    assert_mentions(project.refusal(SOURCE=vrt), "feature 1", "column v", "rounded", "VRT")
    project.policy(source={"sql": "SELECT * FROM things"})
    assert_mentions(project.refusal(SOURCE=path), "feature 1", "column v", "rounded", "source.sql")
    project.policy(source={"sql": "SELECT * FROM things WHERE id = 1"})
    assert project.look(SOURCE=path).changes == {"inserted": [1]}


def test_a_warning_that_a_value_was_cut_is_a_refusal(project):
    project.deliver_text("id,v\n1,7\n2,99999999999999999999\n")
    (project.folder / "things.csvt").write_text("Integer,Integer64")
    assert_mentions(project.refusal(), "row 3", "overflow")


def test_a_row_with_only_its_primary_key_is_a_row(project, database):
    source = by_hand.postgresql(database, {"id": "int PRIMARY KEY", "v": "text"}, [(1, "a"), (2, None)])
    assert project.commit(SOURCE=source).changes == {"inserted": [1, 2]}
    database.sql("UPDATE things SET v = NULL")
    assert project.look(SOURCE=source).changes == {"updated": [1]}


def test_a_row_with_only_its_fid_is_a_row_but_a_blank_line_is_none(project):
    project.policy(identity_column="fid")
    path = by_hand.sqlite(project.folder / "a.gpkg", {"v": "TEXT"}, [("a",), (None,)])
    assert project.look(SOURCE=path).changes == {"inserted": [1, 2]}
    assert project.look(SOURCE=project.deliver_text("v,w\na,b\n,\n")).changes == {"inserted": [1]}


@pytest.mark.parquet
def test_parquet_values_reach_a_parquet_export(project):
    import pyarrow.parquet

    cells = {
        "id": (lambda pa: pa.int32(), 1, 1),
        "v": (lambda pa: pa.dictionary(pa.int8(), pa.string()), "farm", "farm"),
        "long": (lambda pa: pa.uint64(), LONG, str(LONG)),
        "short": (lambda pa: pa.decimal32(5, 2), Decimal("-0.05"), -0.05),
        "at": (lambda pa: pa.timestamp("us"), MICROS, MICROS),
        "old": (
            lambda pa: pa.timestamp("ms"),
            datetime(1960, 1, 5, 0, 0, 1, 500_000),
            datetime(1960, 1, 5, 0, 0, 1, 500_000),
        ),
        "items": (lambda pa: pa.list_(pa.int32(), 2), [1, None], "[1,null]"),
        "member": (lambda pa: pa.struct({"a": pa.uint64()}), {"a": LONG}, str(LONG)),
    }
    columns = {name: kind for name, (kind, _, _) in cells.items()}
    path = by_hand.arrow(project.folder / "a.parquet", columns, [[cell for _, cell, _ in cells.values()]])
    through_arrow = ["--config", "OGR2OGR_USE_ARROW_API", "YES"]
    project.run("ogr2ogr", *through_arrow, "out.parquet", project.name, "-oo", f"SOURCE={path}")
    (row,) = pyarrow.parquet.read_table("out.parquet").to_pylist()
    assert list(row.values()) == [*(out for _, _, out in cells.values()), "inserted"]
    assert project.look(SOURCE=path).rows == []


@pytest.mark.parquet
def test_a_dictionary_behind_a_query_is_refused(project):
    columns = {"id": lambda pa: pa.int32(), "v": lambda pa: pa.dictionary(pa.int8(), pa.string())}
    path = by_hand.arrow(project.folder / "things.parquet", columns, [(1, "farm")])
    project.policy(source={"sql": "SELECT * FROM things"})
    assert_mentions(project.refusal(SOURCE=path), "feature 0", "column v", "dictionary", "source.sql")


@pytest.mark.parquet
def test_each_column_that_gdal_ignores_is_warned_of(project):
    ignored = {f"lasts{number}": lambda pa: pa.duration("s") for number in range(8)}
    columns = {"id": lambda pa: pa.int32(), "v": lambda pa: pa.uint64(), **ignored}
    path = by_hand.arrow(project.folder / "a.parquet", columns, [[1] * 10])
    assert_mentions(project.look(SOURCE=path).said, *ignored)
    by_hand.arrow(path, columns, [[1, LONG] + [1] * 8])
    assert_mentions(project.refusal(SOURCE=path), "feature 0", "column v", "rounded")


def test_the_values_reach_a_new_table_and_verify(project, database):
    columns = {
        "id": "numeric(20,0)",
        "v": "numeric",
        "d": "date",
        "t": "timestamptz",
        "a": "int[]",
        "m": "int[]",
    }
    rows = [
        (LONG, Decimal("0.1234567890123456789"), "infinity", MICROS, [1, None], [[1], [2]]),
        (2, 10**30 + 1, "0044-03-15 BC", "2026-01-01 23:59:59.999999", [], [3]),
    ]
    project.policy(
        hash={"attributes": list(columns)[1:]}, apply={"mode": "upsert", "deletes": "hard", "table": "copy"}
    )
    source = by_hand.postgresql(database, columns, rows)
    project.ogrdelta("apply", "policy.yaml", "-source", source, "-target", source)
    project.ogrdelta("verify", "policy.yaml", "-target", source)
    query = "SELECT id::text, v::text, d::text, t::text FROM {} ORDER BY 1"
    assert database.sql(query.format("copy")) == database.sql(query.format("things"))
