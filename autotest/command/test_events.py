"""`ogrdelta events`, and the commit that it shares with `tiles`."""

import json
import shlex
import time
from decimal import Decimal

import pytest
from osgeo import ogr

from support import build, layers


@pytest.fixture(autouse=True)
def grid_for_any_crs(project):
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})


def refuse(constant):
    raise AssertionError(f"{constant} is not JSON")


def events(project, *words, real=float):
    lines = project.ogrdelta("events", "policy.yaml", *words).stdout.split("\n")
    assert lines.pop() == ""
    return [json.loads(line, parse_float=real, parse_constant=refuse) for line in lines]


def row(key, v, x):
    return {"id": key, "v": v, "geometry": {"type": "Point", "coordinates": [x, 50]}}


def two_weeks(project):
    project.deliver([(i, "a", f"POINT ({i} 50)") for i in (1, 2, 3)], crs="EPSG:4326")
    project.commit()
    project.deliver(
        [(2, "b", "POINT (2.5 50)"), (3, "a", "POINT (3 50)"), (4, "c", "POINT (4 50)")], crs="EPSG:4326"
    )


def changes(found):
    return [(event["op"], event["before"], event["after"]) for event in found]


def test_each_change_is_a_line_and_only_commit_yes_commits(project):
    two_weeks(project)
    wanted = [
        ("u", row(2, "a", 2), row(2, "b", 2.5)),
        ("c", None, row(4, "c", 4)),
        ("d", row(1, "a", 1), None),
    ]
    delta_id, stored = project.look().metadata["DELTA_ID"], project.stored()
    found = events(project, "-force", "-detail")
    assert changes(found) == wanted and project.stored() == stored
    assert [(e["source"]["key"], e["source"]["position"]) for e in found] == [("2", 1), ("4", 2), ("1", 3)]
    source = found[0]["source"]
    assert (source["table"], source["delta_id"], source["delta_changed_fields"]) == (
        "things",
        delta_id,
        "v,geometry",
    )
    assert abs(found[0]["ts_ms"] / 1000 - time.time()) < 3600
    assert changes(events(project, "-commit", "YES")) == wanted
    assert events(project) == []
    assert changes(events(project, "-run", "2")) == wanted
    assert [event["op"] for event in events(project, "-since", "0")] == ["c"] * 3
    assert project.ogrdelta("events", "policy.yaml", "-run", "2", "-commit", "YES", status=2).stdout == ""


def test_a_consumer_gets_what_it_lacks_and_moves_alone(project):
    two_weeks(project)
    assert [event["op"] for event in events(project, "-consumer", "queue", "-commit", "YES")] == ["c"] * 3
    assert events(project, "-consumer", "queue") == []
    assert project.commit().changes == {"updated": [2], "inserted": [4], "deleted": [1]}
    tiles = project.ogrdelta("tiles", "policy.yaml", "-zoom", "8", "-consumer", "queue").stdout
    assert tiles.split() == ["8/128/86", "8/129/86", "8/130/86"]
    assert sorted(event["op"] for event in events(project, "-consumer", "queue")) == ["c", "d", "u"]


def test_a_store_of_hashes_has_only_the_key_of_an_old_row(project):
    project.policy(store={"keep": "hashes"})
    two_weeks(project)
    assert [event["before"] for event in events(project)] == [None, None, {"id": 1}]


def test_every_digit_of_each_value(project, database):
    project.policy(hash={"geometry": {"grid_size": 0.001}})
    database.sql(
        "CREATE TABLE things AS SELECT 9007199254740993 AS id, E'a\"\\n\\u00e9'::text AS v, "
        "-12345678901234567890.123456789012345678901 AS amount, 0.1::float8 + 0.2::float8 AS sum, "
        "0.1::float4 AS single, 'NaN'::float8 AS nan, true AS open, '\\x00ff'::bytea AS bytes, "
        "'2026-03-01 12:00:00.123456'::timestamp AS seen, ARRAY[1.5, NULL, '-Infinity']::float8[] AS list, "
        "ST_MakePoint(0.1::float8 + 0.2::float8, 1e-20, 5600000.123456789) AS geom"
    )
    (event,) = events(project, "-source", database.ogr, real=Decimal)
    assert event["after"] == {
        "id": 9007199254740993,
        "v": 'a"\né',
        "amount": Decimal("-12345678901234567890.123456789012345678901"),
        "sum": Decimal("0.30000000000000004"),
        "single": Decimal("0.1"),
        "nan": "NaN",
        "open": True,
        "bytes": "AP8=",
        "seen": "2026-03-01T12:00:00.123456",
        "list": [Decimal("1.5"), None, "-Infinity"],
        "geometry": {
            "type": "Point",
            "coordinates": [Decimal("0.30000000000000004"), Decimal("1e-20"), Decimal("5600000.123456789")],
        },
    }


def test_geometry_is_geojson_and_also_wkb_where_that_holds_more(project):
    plain = [
        "POLYGON ((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))",
        "MULTILINESTRING Z ((0 0 1,1 1 2))",
        "GEOMETRYCOLLECTION (MULTIPOINT ((1 2)),LINESTRING (0 0,1 1))",
        "POLYGON EMPTY",
    ]
    richer = {
        "CIRCULARSTRING (0 0,1 1,2 0)": "LineString",
        "POINT M (1 2 3)": "Point",
        "TIN (((0 0,1 0,0 1,0 0)))": "MultiPolygon",
    }
    project.deliver([(i, "x", wkt) for i, wkt in enumerate([*plain, *richer])])
    shapes = [event["after"]["geometry"] for event in events(project)]
    assert shapes[0]["crs"] == {"type": "name", "properties": {"name": "EPSG:25832"}}
    for wkt, shape in zip([*plain, *richer], shapes, strict=True):
        if wkt in richer:
            assert shape["type"] == richer[wkt]
            assert ogr.CreateGeometryFromWkb(bytes.fromhex(shape["wkb"])).ExportToIsoWkt() == wkt
        else:
            assert shape == json.loads(ogr.CreateGeometryFromWkt(wkt).ExportToJson()) | {
                "crs": shapes[0]["crs"]
            }


@pytest.mark.parametrize("command", ["events", "tiles -zoom 9"])
@pytest.mark.parametrize("output", ["> /dev/full", "| sleep 0.5"])
def test_lines_that_did_not_arrive_commit_nothing(project, command, output):
    project.deliver(layers.points(3))
    line = f"set -o pipefail; {shlex.quote(str(build.COMMAND))} {command} policy.yaml -commit YES"
    assert "Nothing was committed" in project.run("bash", "-c", f"{line} {output}", status=1).stderr
    assert not project.store.exists()
    project.run("bash", "-c", f"{line} > out.txt")
    assert (project.folder / "out.txt").read_text() and project.look().changes == {}
