"""Awkward values of every type, in each format: the least edit is reported, and nothing else is.

To add a format, add a line to FORMATS: the file's name, a writer like those of `support.by_hand`, the type of
the key, and for each further column its type and a maker of `support.awkward`.
"""

from dataclasses import dataclass
from decimal import Decimal
from functools import partial
from random import Random
from typing import Any

import pytest
from osgeo import gdal

from support import by_hand
from support.awkward import (
    between,
    binary,
    converted,
    day,
    either,
    fraction,
    instant,
    list_of,
    pairs,
    text,
    time_of_day,
    whole,
)


@dataclass
class Format:
    file: str | None  # None for the database
    write: Any
    key: Any
    columns: list[tuple[Any, Any]]


INT64 = between(-(2**63), 2**63 - 1)
UINT64 = either(between(0, 2**64 - 1), between(2**53, 2**53 + 9))
DOUBLE = converted(fraction(5), float)
ENDLESS = pairs(
    (None, "infinity"),
    ("-infinity", "infinity"),
    ("0044-03-15 BC", "0044-03-15"),
    ("0002-01-01 BC", "0001-01-01 BC"),
    ("40000-01-01", "40001-01-01"),
)
NOT_NUMBERS = pairs(("12,5", "12,9"), ("n/a", "n/b"), (0, "none"), (1.2, 1.7), (2**62, 2**62 + 1))
NOT_DATES = pairs(
    ("03.04.2026", "05.04.2026"), (1700000000, 1700000001), ("2026-01-02 3:04 AM", "2026-01-02 3:04 PM")
)

POSTGRESQL = [
    ("bigint", INT64),
    ("numeric", either(whole(1, 60), whole(400, 500), fraction(5), pairs(("NaN", 0), (None, "NaN")))),
    ("numeric(20,0)", whole(18, 20)),
    ("numeric(30,4)", either(whole(15, 26), fraction(4))),
    ("float8", either(DOUBLE, pairs(("Infinity", "-Infinity")))),
    ("boolean", pairs((True, False), (None, False))),
    ("text", either(text, pairs((None, "")))),
    ("bytea", binary),
    ("date", either(day, ENDLESS)),
    ("timestamp", either(instant, ENDLESS)),
    ("timestamptz", either(instant, ENDLESS)),
    ("time", either(time_of_day, pairs(("24:00", "00:00"), ("24:00", None)))),
    ("int[]", either(list_of(between(-9, 9), 0), pairs(([[1, 2], [3, 4]], [[1, 2, 3, 4]])))),
    ("numeric[]", list_of(whole(1, 30), 0)),
    ("boolean[]", list_of(pairs((True, False)), False)),
    ("text[]", either(list_of(text, ""), list_of(text, "NULL"))),
    ("jsonb", converted(whole(1, 30), lambda number: f'{{"a": [{number}]}}')),
]
SQLITE = [
    ("INTEGER", either(INT64, NOT_NUMBERS)),
    ("MEDIUMINT", either(INT64, NOT_NUMBERS)),
    ("BOOLEAN", either(pairs((0, 1), ("true", "false"), (1, 2)), NOT_NUMBERS)),
    ("REAL", either(DOUBLE, pairs(("12,5", "12,9"), (0, "none"), (b"\1", b"\2")))),
    ("FLOAT", DOUBLE),
    ("TEXT", either(text, pairs((None, ""), ("a\0b", "a\0c")))),
    ("BLOB", either(binary, pairs((None, b"")))),
    ("DATE", either(day, instant, NOT_DATES)),
    (
        "DATETIME",
        either(instant, NOT_DATES, pairs(("1900-01-01T00:00:00+00:19", "1900-01-01T00:00:00+00:20"))),
    ),
]
DBASE = [
    (("N", 9, 0), either(whole(1, 8), pairs(("1.2", "1.7"), ("12a", "12b")))),
    (("N", 18, 0), whole(15, 17)),
    (("N", 20, 0), either(UINT64, whole(15, 19))),
    (("N", 40, 5), either(whole(15, 33), fraction(5), pairs(("12,5", "12,9")))),
    (("C", 40, 0), text),
    (("D", 8, 0), day),
]
ARROW = [
    (lambda pa: pa.int64(), INT64),
    (lambda pa: pa.uint64(), UINT64),
    (lambda pa: pa.decimal128(18, 0), converted(whole(15, 18), Decimal)),
    (lambda pa: pa.decimal128(38, 4), either(converted(whole(1, 34), Decimal), fraction(4))),
    (lambda pa: pa.decimal256(76, 0), converted(whole(1, 76), Decimal)),
    (lambda pa: pa.float64(), DOUBLE),
    (lambda pa: pa.string(), either(text, pairs((None, ""), ("a\0b", "a\0c")))),
    (lambda pa: pa.dictionary(pa.int32(), pa.string()), either(text, pairs((None, "")))),
    (lambda pa: pa.binary(), binary),
    (lambda pa: pa.date32(), either(day, between(-800_000, -700_000))),
    (lambda pa: pa.timestamp("us"), instant),
    (lambda pa: pa.timestamp("ns", "+02:00"), instant),
    (lambda pa: pa.time64("us"), time_of_day),
    (lambda pa: pa.list_(pa.uint64()), list_of(UINT64, 0)),
    (lambda pa: pa.large_list(pa.string()), list_of(text, "")),
    (lambda pa: pa.map_(pa.string(), pa.int64()), converted(INT64, lambda number: [("a", number)])),
]
FLATGEOBUF = [
    ("long", INT64),
    ("ulong", UINT64),
    ("double", DOUBLE),
    ("string", either(text, pairs(("a\0b", "a\0c")))),
    ("datetime", either(instant, NOT_DATES)),
]
CODES = pairs(("7", "07"), ("49", "+49"), ("1E3", "10E2"), ("007", "008"))
GML = [(None, maker) for maker in (INT64, whole(1, 60), DOUBLE, either(INT64, CODES), day, instant)]
GEOJSON = [
    *GML,
    (None, either(whole(1, 60), whole(400, 500), fraction(5))),
    (None, either(text, pairs((None, ""), ("a\0b", "a\0c")))),
    (None, either(instant, pairs(("12-03-04", "2012-03-04"), ("2026-01-02 3:04 AM", "2026-01-02 3:04 PM")))),
    (None, time_of_day),
    (None, pairs((True, False), (None, False))),
    (None, list_of(whole(1, 30), 0)),
    (
        None,
        either(text, whole(1, 30), list_of(text, ""), converted(whole(1, 30), lambda number: {"a": number})),
    ),
]

FORMATS = [
    pytest.param(Format(None, by_hand.postgresql, "int PRIMARY KEY", POSTGRESQL), id="postgresql"),
    pytest.param(Format("things.gpkg", by_hand.sqlite, "INTEGER", SQLITE), id="geopackage"),
    pytest.param(Format("things.sqlite", by_hand.sqlite, "INTEGER", SQLITE), id="sqlite"),
    pytest.param(Format("things.dbf", by_hand.dbase, ("N", 9, 0), DBASE), id="dbase"),
    pytest.param(Format("things.fgb", by_hand.flatgeobuf, "long", FLATGEOBUF), id="flatgeobuf"),
    pytest.param(
        Format("things.fgb", partial(by_hand.flatgeobuf, counted=False), "long", FLATGEOBUF),
        id="flatgeobuf_without_count",
    ),
    pytest.param(
        Format("things.parquet", by_hand.arrow, lambda pa: pa.int32(), ARROW),
        id="parquet",
        marks=pytest.mark.parquet,
    ),
    pytest.param(
        Format("things.arrow", by_hand.arrow, lambda pa: pa.int32(), ARROW),
        id="arrow",
        marks=pytest.mark.parquet,
    ),
    pytest.param(Format("things.geojson", by_hand.geojson, None, GEOJSON), id="geojson"),
    pytest.param(Format("things.geojsonl", by_hand.geojson, None, GEOJSON), id="geojsonseq"),
    pytest.param(Format("things.gml", by_hand.gml, None, GML), id="gml"),
]

WAYS = {
    "features": {},
    "hashes": {"store": {"keep": "hashes"}},
    "where": {"source": {"where": "id <> 3"}},
}
ROWS = 300


@pytest.fixture
def slow_read():
    """Switches OGRDELTA_FAST_READ off for the rest of the test."""
    yield lambda: gdal.SetConfigOption("OGRDELTA_FAST_READ", "NO")
    gdal.SetConfigOption("OGRDELTA_FAST_READ", None)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("format", FORMATS)
def test_each_least_edit_is_reported_and_no_other_row(project, request, slow_read, format, way):
    random = Random(way)
    names = [f"c{number}" for number in range(len(format.columns))]
    columns = {"id": format.key} | {name: kind for name, (kind, _) in zip(names, format.columns, strict=True)}
    where = project.folder / format.file if format.file else request.getfixturevalue("database")
    cells = {key: [make(random) for _, make in format.columns] for key in range(ROWS)}
    wanted = [key for key in cells if way != "where" or key != 3]
    edits = {key: random.randrange(len(names)) for key in random.sample(wanted, 2 * ROWS // 3)}
    project.policy(
        hash={"attributes": names, "geometry": {"method": "none", "grid_size": None}},
        apply={"require_delta_ratio_below": 1},
        **WAYS[way],
    )

    def deliver(edited):
        rows = [[key] + [pair[edited.get(key) == i] for i, pair in enumerate(cells[key])] for key in cells]
        return format.write(where, columns, random.sample(rows, ROWS))

    first = project.commit(SOURCE=deliver({}))
    assert first.changes == {"inserted": wanted}
    for row in first.rows:
        for name, (value, _) in zip(names, cells[row["id"]], strict=True):
            if isinstance(value, int | Decimal) and abs(value) > 2**53:
                assert Decimal(row[name]) == value, f"{name} of row {row['id']}"

    assert project.look(SOURCE=deliver({})).changes == {}
    fast = project.look(SOURCE=deliver(edits), DETAIL="YES")
    assert {row["id"]: row["delta_changed_fields"] for row in fast.rows} == {
        key: names[column] for key, column in edits.items()
    }
    slow_read()
    slow = project.look(SOURCE=deliver(edits), DETAIL="YES")
    assert sorted(map(repr, slow.rows)) == sorted(map(repr, fast.rows))
