"""The Arrow stream gives what GetNextFeature does. It is read through ctypes, which hides no fault."""

import ctypes
import datetime as dt
import struct
from ctypes import CFUNCTYPE, POINTER, byref, c_char_p, c_int, c_int64, c_void_p

import pytest
from osgeo import ogr

from support import build, layers
from support.layers import points, square


class Schema(ctypes.Structure):
    pass


class Array(ctypes.Structure):
    pass


Release = CFUNCTYPE(None, c_void_p)
Getter = CFUNCTYPE(c_int, c_void_p, c_void_p)
Schema._fields_ = [
    *[(name, c_char_p) for name in ("format", "name", "metadata")],
    *[(name, c_int64) for name in ("flags", "n_children")],
    ("children", POINTER(POINTER(Schema))),
    *[("dictionary", c_void_p), ("release", Release), ("private", c_void_p)],
]
Array._fields_ = [
    *[(name, c_int64) for name in ("length", "null_count", "offset", "n_buffers", "n_children")],
    *[("buffers", POINTER(c_void_p)), ("children", POINTER(POINTER(Array)))],
    *[("dictionary", c_void_p), ("release", Release), ("private", c_void_p)],
]


class Stream(ctypes.Structure):
    _fields_ = [
        ("schema", Getter),
        ("next", Getter),
        ("error", c_void_p),
        ("release", Release),
        ("_", c_void_p),
    ]


NUMBERS = {
    "s": "h",
    "i": "i",
    "l": "q",
    "f": "f",
    "g": "d",
    "tdD": "i",
    "ttm": "i",
    "tsm": "q",
    "ttu": "q",
    "tsu": "q",
}
EPOCH = dt.datetime(1970, 1, 1)


def decode(schema, array):
    def numbers(code, count):
        return struct.unpack(
            f"{count}{code}", ctypes.string_at(array.buffers[1], count * struct.calcsize(code))
        )

    def bits(address):
        return [ctypes.string_at(address + i // 8, 1)[0] >> i % 8 & 1 for i in range(array.length)]

    form = schema.format.decode()
    if form == "b":
        values = bits(array.buffers[1])
    elif form[:3] in NUMBERS:
        values = numbers(NUMBERS[form[:3]], array.length)
    else:
        ends = numbers("i", array.length + 1)
        if form == "+l":
            items = decode(schema.children[0][0], array.children[0][0])
        else:
            items = ctypes.string_at(array.buffers[2], ends[-1])
        values = [items[start:end] for start, end in zip(ends, ends[1:], strict=False)]
        values = [value.decode() for value in values] if form == "u" else values
    valid = bits(array.buffers[0]) if array.buffers[0] else [1] * array.length
    assert valid.count(0) == array.null_count
    return [value if present else None for value, present in zip(values, valid, strict=True)]


def by_arrow(layer, *options):
    """The formats and the rows of the stream."""
    gdal = ctypes.CDLL(str(build.LIBRARY))
    stream, schema, array, rows = Stream(), Schema(), Array(), []
    texts = (c_char_p * (len(options) + 1))(*(option.encode() for option in options))
    assert gdal.OGR_L_GetArrowStream(c_void_p(int(layer.this)), byref(stream), texts) & 1
    assert stream.schema(byref(stream), byref(schema)) == 0
    columns = [schema.children[i][0] for i in range(schema.n_children)]
    while (status := stream.next(byref(stream), byref(array))) == 0 and array.release:
        assert array.n_children == len(columns)
        rows += zip(*(decode(column, array.children[i][0]) for i, column in enumerate(columns)), strict=True)
        array.release(byref(array))
    assert status == 0
    formats = {column.name.decode(): column.format.decode() for column in columns}
    schema.release(byref(schema))
    stream.release(byref(stream))
    return formats, rows


def value_of(feature, index):
    kind = feature.GetFieldType(index)
    if not feature.IsFieldSetAndNotNull(index):
        return None
    if kind == ogr.OFTBinary:
        return bytes(feature.GetFieldAsBinary(index))
    if kind not in (ogr.OFTDate, ogr.OFTTime, ogr.OFTDateTime):
        return feature.GetField(index)
    year, month, day, hour, minute, second, zone = feature.GetFieldAsDateTime(index)
    days = 0 if kind == ogr.OFTTime else (dt.datetime(year, month, day) - EPOCH).days
    minute -= (zone - 100) * 15 if zone > 1 else 0
    return days if kind == ogr.OFTDate else round((((days * 24 + hour) * 60 + minute) * 60 + second) * 1000)


def by_features(layer):
    definition = layer.GetLayerDefn()
    fields = [i for i in range(definition.GetFieldCount()) if not definition.GetFieldDefn(i).IsIgnored()]
    shapes = [
        i for i in range(definition.GetGeomFieldCount()) if not definition.GetGeomFieldDefn(i).IsIgnored()
    ]
    rows = []
    for feature in layer:
        geometries = map(feature.GetGeomFieldRef, shapes)
        wkb = [None if shape is None else bytes(shape.ExportToIsoWkb(ogr.wkbNDR)) for shape in geometries]
        rows.append((feature.GetFID(), *(value_of(feature, i) for i in fields), *wkb))
    layer.ResetReading()
    return rows


def same_both_ways(layer, *options):
    formats, rows = by_arrow(layer, *options)
    assert rows == by_features(layer)
    return formats, rows


VALUES = {
    "str": ("u", ["", "Grüße", "x" * 70_000]),
    "json": ("u", ['{"a":1}']),
    "bool": ("b", [True, False, False, True, True, False, True, False, False, False, True]),
    "int16": ("s", [-32768, 32767]),
    "int32": ("i", [-(2**31), 0, 2**31 - 1]),
    "int": ("l", [2**53 + 1, -(2**62)]),
    "float32": ("f", [0.1, -3.5]),
    "float": ("g", [0.1, 1e300]),
    "date": ("tdD", ["2026-03-01", "1969-12-31", "1600-02-29"]),
    "time": ("ttm", ["00:00:00", "23:59:59.999", "12:00:01.001"]),
    "datetime": ("tsm:", ["2026-03-01T12:00:01.001", "1969-12-31T23:59:59.500"]),
    "bytes": ("z", [b"\0\xff", b"a"]),
    "strs": ("+l", [["a", "", "ü"], ["b"]]),
    "int32s": ("+l", [[1, -2], [3]]),
    "ints": ("+l", [[2**60], [1, 2]]),
    "floats": ("+l", [[0.5, 1e300], [2.0]]),
}


@pytest.mark.parametrize("kind", layers.TYPES)
def test_every_field_type(project, kind):
    form, values = VALUES[kind]
    rows = [(i, value, None) for i, value in enumerate([*values, None, *values])]
    listed = kind in ("time", "strs", "int32s", "ints", "floats")
    project.deliver(rows, f"id v:{kind} geometry", format="sqlite" if listed else "gpkg")
    if kind == "datetime":
        project.deliver(rows, f"id v:{kind} geometry", format="geojson")
    dataset = project.open()
    for size in (3, 1000):
        formats, got = same_both_ways(dataset.GetLayer(0), f"MAX_FEATURES_IN_BATCH={size}")
        assert (formats["v"], len(got)) == (form, len(rows))


def test_time_zones(project):
    stamps = ["2026-03-01T12:00:00", "2026-03-01T12:00:00+02:00", "2026-03-01T12:00:00.250-03:30"]
    project.deliver(
        [(i, stamp, None) for i, stamp in enumerate(stamps)], "id v:datetime geometry", format="geojson"
    )
    dataset = project.open()
    formats, rows = same_both_ways(dataset.GetLayer(0))
    assert formats["v"] == "tsm:UTC"
    assert [row[2] - rows[0][2] for row in rows] == [0, -7_200_000, 12_600_250]
    formats, rows = by_arrow(dataset.GetLayer(0), "TIMEZONE=unknown")
    assert (formats["v"], [row[2] - rows[0][2] for row in rows]) == ("tsm:", [0, 0, 250])
    if build.GDAL_VERSION >= (3, 11):
        assert [row[2] for row in by_arrow(dataset.GetLayer(0), "DATETIME_AS_STRING=YES")[1]] == stamps


@pytest.mark.parametrize(
    ("old", "new"),
    [(("str", "7"), ("int", 8)), (("int", 7), ("float", 0.5)), (("float", 0.5), ("str", "x"))]
    + [(("date", "2026-03-01"), ("datetime", "2026-03-01T12:00:00Z")), (("bytes", b"a"), ("str", "x"))],
    ids=str,
)
def test_a_deleted_row_of_another_type(project, old, new):
    project.policy(hash={"attributes": [], "exclude": ["v"]})
    project.deliver([(1, old[1], None)], f"id v:{old[0]} geometry")
    project.commit()
    project.deliver([(2, new[1], None)], f"id v:{new[0]} geometry")
    dataset = project.open(DETAIL="YES", ACCEPT="YES")
    assert [row[2] is not None for row in same_both_ways(dataset.GetLayer(0))[1]] == [True, True]


def test_geometries_and_the_other_layers(project):
    shapes = ["POINT ZM (1 2 3 4)", "CIRCULARSTRING (0 0,1 1,2 0)", "POLYGON EMPTY", None, square()]
    for value in "ab":
        project.deliver([(i, value, shape) for i, shape in enumerate(shapes)])
        dataset = project.open()
        assert len(same_both_ways(dataset.GetLayer(0))[1]) == 5
        dataset.ExecuteSQL("COMMIT DELTA")
    assert len(same_both_ways(dataset.GetLayerByName("delta_before"))[1]) == 5
    dataset = project.open()
    assert same_both_ways(dataset.GetLayer(0))[1] == []
    audit = project.open(AUDIT="YES")
    assert [len(same_both_ways(audit.GetLayer(i))[1]) for i in range(3)] == [10, 2, 5]
    assert by_arrow(audit.GetLayerByName("delta_events"))[0]["applied_at"] == "tsm:UTC"


@pytest.mark.parametrize(
    "ignored", [[], ["v"], ["OGR_GEOMETRY"], ["id", "v", "delta_kind", "OGR_GEOMETRY"]], ids=str
)
def test_filters_see_ignored_fields_too(project, ignored):
    project.deliver([(i, "ab"[i % 2], f"POINT ({i} {i % 3})") for i in range(1, 21)])
    dataset = project.open()
    layer = dataset.GetLayer(0)
    layer.SetIgnoredFields(ignored)
    layer.SetAttributeFilter("v = 'a'")
    layer.SetSpatialFilter(ogr.CreateGeometryFromWkt("POLYGON ((0 -1,21 -1,21 3,0 -1))"))
    formats, rows = same_both_ways(layer, "MAX_FEATURES_IN_BATCH=2")
    assert [row[0] for row in rows] == [6, 12, 16, 18, 20]
    assert len(formats) == 5 - len(ignored)
    assert layer.GetFeatureCount() == 5
    assert "#0072B2" in layer.GetNextFeature().GetStyleString()


def test_without_fids_and_through_numpy(project):
    project.deliver([(1, "2026-03-01T12:00:00+02:00", None)], "id v:datetime geometry", format="geojson")
    dataset = project.open()
    (batch,) = dataset.GetLayer(0).GetArrowStreamAsNumPy(["INCLUDE_FID=NO"])
    assert list(batch)[:3] == ["id", "v", "delta_kind"]
    assert batch["v"].tolist() == [dt.datetime(2026, 3, 1, 10)]


@pytest.mark.gdal_cli
@pytest.mark.parametrize(("name", "committed"), [("out.gpkg", True), ("out.fgb", False)])
def test_an_export_through_arrow_is_watched(project, monkeypatch, name, committed):
    project.deliver([*points(3), (4, "x", None)])
    monkeypatch.setenv("OGR2OGR_USE_ARROW_API", "YES")
    options = ["-lco", "SPATIAL_INDEX=NO", "--debug", "OGR2OGR"]
    assert "Using WriteArrowBatch" in project.run("ogr2ogr", name, project.name, *options).stderr
    assert project.store.exists() == committed


@pytest.mark.pyogrio
def test_geopandas_gets_the_same_with_and_without_arrow(project):
    import geopandas.testing

    rows = [(i, "ab"[i % 2], i % 3 == 0, f"2026-03-01T12:00:00+0{i}:00", square(i * 20)) for i in range(9)]
    project.deliver(rows, "id v flag at:datetime geometry", format="geojson")
    project.policy(hash={"exclude": ["flag", "at"]})
    narrowed = {"where": "v = 'a'", "bbox": (30, 0, 200, 5), "columns": ["id"]}
    for options, count in ({}, 9), (narrowed, 4), ({"skip_features": 2, "max_features": 3}, 3):
        plain, arrow = (geopandas.read_file(project.name, use_arrow=use, **options) for use in (False, True))
        geopandas.testing.assert_geodataframe_equal(plain, arrow)
        assert len(arrow) == count


@pytest.mark.parametrize("dialect", ["OGRSQL", "SQLITE"])
def test_the_result_of_sql(project, dialect):
    project.deliver(points(9))
    dataset = project.open()
    result = dataset.ExecuteSQL("SELECT * FROM things WHERE id > 2 ORDER BY id DESC", dialect=dialect)
    assert result.GetFeatureCount() == 7
    result.SetAttributeFilter("id <> 5")
    result.SetSpatialFilterRect(0, -1, 7.5, 1)
    assert [row[1] for row in same_both_ways(result)[1]] == [7, 6, 4, 3]
    dataset.ReleaseResultSet(result)
