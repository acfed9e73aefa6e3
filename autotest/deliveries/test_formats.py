"""One layer with every field type, through every order of two formats."""

import pytest

from support import build, layers
from support.layers import square

OLD_GDAL = build.GDAL_VERSION < (3, 7)
FORMATS = [
    *("gpkg", "shp", "geojson", "fgb", "gdb", "csv", "gml", "xlsx", "postgis"),
    pytest.param("parquet", marks=pytest.mark.parquet),
]

# Column: its field type, its type in the policy, a value, and an edit that every format keeps.
COLUMNS = {
    "word": ("str", "text", "Köln", "Koln"),
    "blank": ("str", "text", "", "-"),
    "padded": ("str", "text", " a ", " b "),
    "code": ("str", "text", "007", "07"),
    "document": ("json", "json", '{"a":[1,2]}', '{"a":[2,1]}'),
    "flag": ("bool", "boolean", True, False),
    "small": ("int16", "number", -7, 7),
    "medium": ("int32", "number", 2**31 - 1, 2**31 - 2),
    "large": ("int", "number", 2**40, 2**40 + 1),
    "huge": ("int", "number", 2**53 + 1, 2**53 + 4),
    "single": ("float32", "number", 0.1, 0.10001),
    "real": ("float", "number", 1234.5678901234567, 1234.567890124),
    "tiny": ("float", "number", 1.2345678901234e-7, 1.2346e-7),
    "day": ("date", "datetime", "2026-03-01", "2026-03-02"),
    "clock": ("time", "text", "12:30:15", "12:30:16"),
    "instant": ("datetime", "datetime", "2026-03-01T12:30:15Z", "2026-03-02T12:30:15Z"),
    "zoned": ("datetime", "datetime", "2026-03-01T12:30:15+02:00", "2026-03-02T12:30:15+02:00"),
    "milli": ("datetime", "datetime", "2026-03-01T12:30:15.123Z", "2026-03-02T12:30:15.123Z"),
    "blob": ("bytes", "binary", b"\0\xff", b"\0\xfe"),
    "words": ("strs", "json", ["a", "b,c"], ["a,b", "c"]),
    "smalls": ("int32s", "json", [1, 2], [2, 1]),
    "larges": ("ints", "json", [2**40, 1], [2**40, 2]),
    "reals": ("floats", "json", [0.5, 1.5], [0.5, 2.5]),
}
LISTS = {"words", "smalls", "larges", "reals"}

# Columns of a type that the format does not have. They are left out of the policy.
LACKS = {
    "gpkg": LISTS if OLD_GDAL else set(),
    "shp": LISTS | {"clock", "blob"},
    "fgb": LISTS | {"clock"},
    "gdb": LISTS | {"clock"},
    "gml": {"blob"},
    "xlsx": LISTS | {"geometry"},
}

# What a format truly loses, by what becomes of the value. Two formats that lose the same agree.
LOSES = {
    "shp": {"blank": "null", "padded": "trimmed", "tiny": "15 decimals"}
    | ({"instant": "a date", "zoned": "a date", "milli": "a date"} if OLD_GDAL else {}),
    "gdb": {"huge": "a real", "milli": "whole seconds"},
    "csv": {"blank": "null"},
    "gml": {"blank": "null", "padded": "trimmed on the left"},
    "xlsx": {"blank": "null", "zoned": "without its zone"},
}


@pytest.fixture(scope="module")
def delivery(pg, tmp_path_factory):
    """The layer in a format. It has a row for each column, which is null in all other columns."""
    made = {}

    def make(format, edited):
        names = [name for name in COLUMNS if name not in LACKS.get(format, ())]
        outline = square(400000.00049 + 0.01 * edited, 5500000.12345, 9.98765)
        rows = [("geometry", *[None] * len(names), outline)]
        for name in names:
            values = [COLUMNS[name][2 + edited] if other == name else None for other in names]
            rows.append((name, *values, square()))
        rows += [(name, *[None] * len(names), square()) for name in COLUMNS if name not in names]
        if format == "postgis":
            target = pg.create_database().ogr
        else:
            target = tmp_path_factory.mktemp(format) / f"things.{format}"
        layers.write(target, rows, ["id", *(f"{name}:{COLUMNS[name][0]}" for name in names), "geometry"])
        return target

    def get(format, edited=False):
        if (format, edited) not in made:
            made[format, edited] = make(format, edited)
        return made[format, edited]

    return get


def check(project, delivery, first, second, declared):
    lacking = LACKS.get(first, set()) | LACKS.get(second, set())
    names = [name for name in COLUMNS if name not in lacking]
    project.policy(hash={"attributes": names})
    if declared:
        project.policy(hash={"columns": {name: {"type": COLUMNS[name][1]} for name in names}})
    if "geometry" in lacking:
        project.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    else:
        names.append("geometry")
    project.commit(SOURCE=delivery(first))

    def reported(source):
        delta = project.look(SOURCE=source, DETAIL="YES")
        return {row["id"]: row["delta_changed_fields"] for row in delta.rows}

    lost = [name for name in names if LOSES.get(first, {}).get(name) != LOSES.get(second, {}).get(name)]
    assert reported(delivery(second)) == {name: name for name in lost}
    assert reported(delivery(second, edited=True)) == {name: name for name in names}


@pytest.mark.parametrize("second", FORMATS)
@pytest.mark.parametrize("first", FORMATS)
def test_only_what_a_format_loses_is_reported(project, delivery, first, second):
    check(project, delivery, first, second, declared=True)


@pytest.mark.parametrize("second", FORMATS)
@pytest.mark.parametrize("first", ["gpkg", "postgis"])
def test_a_typed_first_delivery_needs_no_declared_types(project, delivery, first, second):
    check(project, delivery, first, second, declared=False)
