"""GeoJSON and GeoJSONSeq values reach the comparison as they were written. No file here is GDAL's."""

import json

import pytest
from osgeo import ogr

from support.project import assert_mentions

POINT = '{"type":"Point","coordinates":[5,50]}'
LONG = "55500011122233344455"


@pytest.fixture(autouse=True)
def in_degrees(project):
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})


def feature(properties, geometry=POINT, members=""):
    return f'{{{members}"type":"Feature","properties":{{{properties}}},"geometry":{geometry}}}'


def deliver(project, features, format="geojson"):
    text = {
        "geojson": '{"type":"FeatureCollection","features":[' + ",\n".join(features) + "]}",
        "geojsonl": "".join(f"{item}\n" for item in features),
        "geojsons": "".join(f"\x1e{item}\n" for item in features),
    }[format]
    return project.deliver_text(text, format=format)


def deliver_values(project, *values, format="geojson"):
    deliver(project, [feature(f'"id":{i},"v":{value}') for i, value in enumerate(values, 1)], format)


def type_of_v(dataset):
    layout = dataset.GetLayer(0).GetLayerDefn()
    field = layout.GetFieldDefn(layout.GetFieldIndex("v"))
    return field.GetTypeName(), field.GetSubType()


# Another row's value, the value before and after its least edit, and what the edit is handed on as.
EDITS = [
    ("3", LONG, LONG[:-1] + "6", LONG[:-1] + "6"),
    ("3", "-" + "9" * 500, "-" + "9" * 499 + "8", "-" + "9" * 499 + "8"),
    ("3", str(2**63), str(2**63 + 1), str(2**63 + 1)),
    ("3", str(-(2**63) - 1), str(-(2**63) - 2), str(-(2**63) - 2)),
    ("1.5", "9007199254740992", "9007199254740993", "9007199254740993"),
    ("[3]", f"[{LONG}]", f"[{LONG[:-1]}6]", f"[{LONG[:-1]}6]"),
    ("{}", f'{{"a":{LONG}}}', f'{{"a":{LONG[:-1]}6}}', f'{{ "a": {LONG[:-1]}6 }}'),
    (
        '"2026-03-04 09:00:00"',
        '"2026-03-04 10:30:00 AM"',
        '"2026-03-04 10:30:00 PM"',
        "2026-03-04 10:30:00 PM",
    ),
    ('"12-03-05"', '"2012-03-04"', '"12-03-04"', "12-03-04"),
    ('"2026-03-05"', '"2026-03-04 a"', '"2026-03-04 b"', "2026-03-04 b"),
    ('"10:00:00"', '"1:30"', '"1:31"', "1:31"),
    ("5", '"1.1"', '"1.10"', "1.10"),
    ("5", "7", '"007"', "007"),
    ("5", '"[a"', '"[b"', "[b"),
    ('"a"', '"b\\u0000c"', '"b\\u0000d"', "b"),
    ('"a"', '"\\ud83dA"', '"\\ud83dB"', "\ufffdB"),
    ('"a"', '"\\ud83d\\ude00\t"', '"\\ud83d\\ude01\t"', "😁\t"),
    ('"a"', '"NaN \\"Infinity\\\\"', '"NaN \\"infinity\\\\"', 'NaN "infinity\\'),
    ("NaN", "Infinity", "-Infinity", float("-inf")),
]


@pytest.mark.parametrize("format", ["geojson", "geojsonl"])
@pytest.mark.parametrize(("other", "before", "after", "handed_on"), EDITS, ids=range(len(EDITS)))
def test_the_least_edit_is_caught(project, format, other, before, after, handed_on):
    deliver_values(project, other, before, format=format)
    assert project.commit().said == ""
    assert project.look().changes == {}
    deliver_values(project, other, after, format=format)
    delta = project.look()
    assert delta.changes == {"updated": [2]}
    assert delta[2]["v"] == handed_on


@pytest.mark.parametrize(("other", "before", "after"), [edit[:3] for edit in EDITS], ids=range(len(EDITS)))
def test_diff_catches_it_too(project, other, before, after):
    deliver_values(project, other, before)
    (project.folder / "things.geojson").rename("before.geojson")
    deliver_values(project, other, after)
    counts = project.ogrdelta("diff", "before.geojson", "things.geojson", "-key", "id", "-json").json
    assert (counts["updated"], counts["unchanged"]) == (1, 1)


KINDS = ["7", "1.5", "true", '"a"', '"007"', '"2026-03-04T10:30:00Z"', "[1,2]", '["a"]', '{"a":[0.1]}']


@pytest.mark.parametrize("keep", ["features", "hashes"])
@pytest.mark.parametrize("kept", KINDS)
def test_another_rows_type_alters_nothing(project, kept, keep):
    project.policy(store={"keep": keep})
    deliver_values(project, kept, kept, "null")
    project.commit()
    for new in [*KINDS, LONG]:
        deliver_values(project, kept, kept, new)
        try:
            assert project.look().changes == {"updated": [3]}, new
        except RuntimeError as error:  # not a number, or not a date
            assert_mentions(str(error), "feature 3", "column v")


@pytest.mark.parametrize(
    "values",
    [
        ["1", "2"],
        ["1", "3000000000"],
        ["1", "0.30000000000000004"],
        ["true", "false"],
        ['"2026-03-04"', '"2026/03/05"'],
        ['"2026-03-04"', '"2026-03-04T10:30:00.123456+01:00"'],
        ['"10:30:00"', "null"],
        ["[1]", "[2,3]"],
        ["[1.5]", "[2]"],
        ['["a"]', '["b","c"]'],
        ['{"a":"x/\\n"}', "[]"],
        ["1", '"a"'],
    ],
)
def test_types_and_values_are_gdals_where_it_is_right(project, values):
    deliver_values(project, *values)
    ours, gdals = project.open(), ogr.Open("things.geojson")
    assert type_of_v(ours) == type_of_v(gdals)
    assert [row["v"] for row in ours.GetLayer(0)] == [row["v"] for row in gdals.GetLayer(0)]


def test_a_declared_type_reads_other_spellings(project):
    project.policy(hash={"columns": {"v": {"type": "datetime"}}})
    deliver_values(project, '"2026-03-04 10:30:00 PM"', '"2026-03-04 10:30:00 PM"')
    project.commit()
    deliver_values(project, '"2026-03-04T22:30:00"', '"2026-03-04 10:30:00 AM"')
    assert project.look().changes == {"updated": [2]}


def test_a_date_that_is_compared_as_text_keeps_its_spelling(project):
    project.policy(hash={"columns": {"v": {"type": "text"}}})
    deliver_values(project, '"2026-03-04"', '"2026-03-04"')
    project.commit()
    deliver_values(project, '"2026-03-04"', '"2026/03/04"')
    assert [(row["id"], row["v"]) for row in project.look().rows] == [(2, "2026/03/04")]


@pytest.mark.parametrize(
    ("key", "ids", "keys"),
    [("fid", ["7", "9"], [7, 9]), ("id", ['"a"', "9"], ["9", "a"]), ("fid", ["7", LONG], [LONG, "7"])],
)
def test_a_features_own_id(project, key, ids, keys):
    project.policy(identity_column=key)
    deliver(project, [feature('"v":1', members=f'"id":{id},') for id in ids])
    assert project.commit().changes == {"inserted": keys}


def test_a_feature_without_properties(project):
    project.policy(hash={"attributes": ["type"]})
    others = ['{"type":"Feature","id":"b","properties":null}', '{"type":"Feature","id":"c","v":"12-03-04"}']
    deliver(project, [feature('"type":"shed"', members='"id":"a",'), *others])
    rows = [(row["id"], row["type"], row["v"]) for row in project.look().rows]
    assert rows == [("a", "shed", None), ("b", None, None), ("c", None, "12-03-04")]


def test_nested_properties_can_be_flattened(project):
    options = {"FLATTEN_NESTED_ATTRIBUTES": "YES", "NESTED_ATTRIBUTE_SEPARATOR": "."}
    project.policy(source={"open_options": options}, hash={"attributes": ["v.a.b"]})
    deliver_values(project, '{"a":{"b":"12-03-04"}}')
    assert project.look()[1]["v.a.b"] == "12-03-04"


@pytest.mark.parametrize(
    ("where", "kept"),
    [("v > 5", [2, 3]), ("FID = 1", [1]), ("v IS NULL", [4]), ("OGR_GEOMETRY = 'POINT' AND v < 5", [1])],
)
def test_a_filter_keeps_values_exact(project, where, kept):
    project.policy(source={"where": where})
    deliver_values(project, "1", "6", LONG, "null")
    delta = project.look()
    assert delta.changes == {"inserted": kept}
    assert 3 not in kept or delta[3]["v"] == LONG


def test_a_query_refuses_what_gdal_would_alter(project):
    project.policy(source={"sql": "SELECT id, v FROM things"})
    deliver_values(project, "1", "2")
    assert project.look().changes == {"inserted": [1, 2]}
    deliver_values(project, "1", LONG)
    assert_mentions(project.refusal(), "things.geojson, feature 1, column v", LONG, "source.where")


def test_so_does_a_vrt(project):
    layer = '<SrcDataSource relativeToVRT="1">things.geojson</SrcDataSource>'
    vrt = project.folder / "view.vrt"
    vrt.write_text(f'<OGRVRTDataSource><OGRVRTLayer name="things">{layer}</OGRVRTLayer></OGRVRTDataSource>')
    deliver_values(project, '"2012-03-04"')
    assert project.look(SOURCE=vrt).changes == {"inserted": [1]}
    deliver_values(project, '"12-03-04"')
    assert_mentions(project.refusal(SOURCE=vrt), "things.geojson, feature 0, column v", "without the VRT")


@pytest.mark.parametrize(
    ("type", "coordinates", "wkt"),
    [
        ("point", "[1,2]", "POINT (1 2)"),
        ("Point", "[1,2,3,null]", "POINT Z (1 2 3)"),
        ("LineString", "[[1,2],[3,4,5]]", "LINESTRING Z (1 2 0,3 4 5)"),
        ("LineString", "[[1,2,3,4],[5,6,7,8]]", "LINESTRING ZM (1 2 3 4,5 6 7 8)"),
        ("MultiPoint", "[[1,2],[3,4]]", "MULTIPOINT ((1 2),(3 4))"),
        ("MultiLineString", "[[[1,2],[3,4]]]", "MULTILINESTRING ((1 2,3 4))"),
        ("MultiPolygon", "[[[[0,0],[1,0],[1,1],[0,0]]]]", "MULTIPOLYGON (((0 0,1 0,1 1,0 0)))"),
        ("Polygon", "[]", "POLYGON EMPTY"),
    ],
)
def test_geometries(project, type, coordinates, wkt):
    geometry = f'{{"coordinates":{coordinates},"type":"{type}"}}'
    collection = f'{{"type":"GeometryCollection","geometries":[{geometry}]}}'
    deliver(project, [feature('"id":1,"v":1', geometry), feature('"id":2,"v":1', collection)])
    dataset = project.open()
    alone, collected = dataset.GetLayer(0)
    assert alone.geometry().ExportToIsoWkt() == collected.geometry().GetGeometryRef(0).ExportToIsoWkt() == wkt


@pytest.mark.parametrize("source", [{}, {"sql": "SELECT * FROM things"}])
@pytest.mark.parametrize(
    "geometry",
    [
        '{"type":"Point","coordinates":[1]}',
        '{"type":"Point","coordinates":[null,null]}',
        '{"type":"Point","coordinates":[1,2,3,4,5]}',
        '{"type":"LineString","coordinates":[1,2]}',
        '{"type":"Polygon","coordinates":[[[0,0],[1,0],[1,1],[0,0]],null]}',
        '{"type":"Circle","coordinates":[1,2]}',
        '{"type":"GeometryCollection","geometries":[null]}',
        '"POINT (1 2)"',
    ],
)
def test_a_malformed_geometry_is_refused(project, geometry, source):
    project.policy(source=source)
    deliver(project, [feature('"id":0,"v":1'), feature('"id":1,"v":1', geometry)])
    assert_mentions(project.refusal(), "things.geojson")


def test_a_refused_geometry_is_named(project):
    deliver(project, [feature('"id":8,"v":1'), feature('"id":9,"v":1', '{"type":"Point","coordinates":[1]}')])
    assert_mentions(project.refusal(), "things.geojson, feature 9", "[ 1 ]", "mend it")


@pytest.mark.parametrize("format", ["geojson", "geojsonl", "geojsons"])
def test_threads_share_a_large_file(project, format):
    texts = {i: 'NaN \\ "é😀' * (i % 7 if i != 1500 else 20000) for i in range(3000)}
    features = [feature(f'"id":{i},"v":{json.dumps(text)},"w":NaN') for i, text in texts.items()]
    deliver(project, features, format)
    assert {row["id"]: row["v"] for row in project.commit(NUM_THREADS=4).rows} == texts
    features[2999] = feature('"id":2999,"v":"edited"')
    deliver(project, features, format)
    assert project.look(NUM_THREADS=4).changes == {"updated": [2999]}


@pytest.mark.parametrize(
    "text",
    [
        feature('"id":1,"v":"12-03-04"'),
        feature('"id":1,"v":"12-03-04\\u0000",' + " " * 70000),
        '\ufeff {"bbox":[1,2,3,4],"features":[' + feature('"id":1,"v":"12-03-04"') + ",null],"
        '"type":"FeatureCollection","more":{"features":[{}]}}',
    ],
    ids=["one feature", "padding and a last comma", "other members"],
)
def test_what_surrounds_the_features(project, text):
    project.deliver_text(text, format="geojson")
    assert [(row["id"], row["v"]) for row in project.look().rows] == [(1, "12-03-04")]


def test_a_property_whose_last_value_went_away(project):
    deliver(project, [feature('"id":1,"v":5'), feature('"id":2')])
    project.commit()
    deliver(project, [feature('"id":1'), feature('"id":2')])
    assert_mentions(project.refusal(), "optional_columns: [v]")
    project.policy(source={"optional_columns": ["v"]})
    assert type_of_v(project.open()) == ("Integer", ogr.OFSTNone)
    assert [(row["id"], row["v"]) for row in project.commit().rows] == [(1, None)]
    deliver(project, [feature('"id":1'), feature('"id":2,"v":6')])
    assert [(row["id"], row["v"]) for row in project.commit().rows] == [(2, 6)]
    deliver(project, [])
    assert project.look(ACCEPT="YES").changes == {"deleted": [1, 2]}
