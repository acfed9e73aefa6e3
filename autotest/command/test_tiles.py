"""`ogrdelta tiles`, against a calculation that shares nothing with it: GDAL cuts each shape into short pieces
and projects them, and GEOS says which tiles it meets."""

import math
import random

import pytest
from osgeo import ogr, osr

from support.layers import square
from support.project import assert_mentions

HALF_WORLD = math.pi * 6378137


@pytest.fixture(autouse=True)
def grid_for_any_crs(project):
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})


def listed(project, *words):
    lines = project.ogrdelta("tiles", "policy.yaml", "-accept", *words).stdout.splitlines()
    tiles = [tuple(map(int, line.split("/"))) for line in lines]
    assert tiles == sorted(set(tiles))
    return set(tiles)


def on_the_map(wkt, crs, middle):
    """On a Mercator map around the longitude `middle`, so that the antimeridian does not cut the shape."""
    systems = osr.SpatialReference(), osr.SpatialReference()
    targets = crs, f"+proj=merc +R=6378137 +nadgrids=@null +lon_0={middle}"
    for system, name in zip(systems, targets, strict=True):
        system.SetFromUserInput(name)
        system.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    shape = ogr.CreateGeometryFromWkt(wkt).GetLinearGeometry(0.2)
    west, east, south, north = shape.GetEnvelope()
    if size := max(east - west, north - south):
        shape.Segmentize(size / 300)
    shape.Transform(osr.CoordinateTransformation(*systems))
    return shape


def touched(shape, zooms, margin, middle):
    found, todo = set(), [(0, 0, 0)]
    while todo:
        z, x, y = todo.pop()
        side = 2 * HALF_WORLD / 2**z
        centre = math.remainder((x + 0.5) * side - HALF_WORLD - middle / 180 * HALF_WORLD, 2 * HALF_WORLD)
        reach = side * (0.5 + (margin if z == zooms[-1] else max(margin, 0.01)))
        corner = centre - reach, HALF_WORLD - (y + 0.5) * side - reach
        if z == 0 or shape.Intersects(ogr.CreateGeometryFromWkt(square(*corner, 2 * reach))):
            found |= {(z, x, y)} if z in zooms else set()
            todo += [(z + 1, 2 * x + i, 2 * y + j) for i in (0, 1) for j in (0, 1) if z < zooms[-1]]
    return found


def check(project, shapes, crs, zoom, buffer=0.0, middle=0):
    """A tile that a shape only just meets, or only just misses, may go either way."""
    tiles = listed(project, "-zoom", str(zoom), "-buffer", str(buffer))
    drawn = [on_the_map(wkt, crs, middle) for wkt in shapes]
    least, most = (
        set().union(*(touched(shape, [zoom], buffer + slack, middle) for shape in drawn))
        for slack in (-0.003, 0.003)
    )
    assert least and least <= tiles <= most, (sorted(least - tiles), sorted(tiles - most))


def ring(draw, x, y, radius):
    corners = [(i * math.tau / 7, radius * draw.uniform(0.6, 1)) for i in range(7)]
    points = [f"{x + r * math.cos(angle)} {y + r * math.sin(angle)}" for angle, r in corners]
    return "(" + ",".join(points + points[:1]) + ")"


def shapes_around(seed, x, y, size):
    draw = random.Random(seed)

    def at():
        return f"{x + draw.uniform(-2, 2) * size} {y + draw.uniform(-2, 2) * size}"

    return [
        f"POLYGON ({ring(draw, x, y, size)},{ring(draw, x, y, size / 2)})",
        f"LINESTRING ({at()},{at()},{at()})",
        f"MULTIPOINT ({at()},{at()})",
        f"GEOMETRYCOLLECTION (POINT ({at()}),MULTIPOLYGON (({ring(draw, x + 2 * size, y, size / 4)})))",
        f"CIRCULARSTRING ({x - 1.5 * size} {y},{x} {y + 1.5 * size},{x + 1.5 * size} {y})",
    ]


@pytest.mark.parametrize(
    ("crs", "place", "zoom", "buffer", "middle"),
    [
        ("EPSG:4326", (20, 5, 25), 7, 0, 0),
        ("EPSG:4326", (-70, 64, 5), 8, 0.25, 0),
        ("EPSG:25832", (500_000, 5_600_000, 3000), 16, 0, 0),
        ("EPSG:2263", (990_000, 200_000, 900), 19, 1.5, 0),
        ("EPSG:3035", (4_300_000, 3_200_000, 600_000), 8, 0, 0),
        ("EPSG:3460", (2_130_000, 3_900_000, 200_000), 10, 0.1, 180),
        ("EPSG:4326", (181, -17, 3), 9, 0, 180),
    ],
)
def test_the_old_and_the_new_shapes_and_no_others(project, crs, place, zoom, buffer, middle):
    old, new = shapes_around(1, *place), shapes_around(2, *place)
    still = (9, "x", f"POINT ({place[0] - 3 * place[2]} {place[1]})")
    project.deliver([*((i, "x", shape) for i, shape in enumerate(old[:4])), still], crs=crs)
    project.commit()
    project.deliver([*((i, "x", shape) for i, shape in enumerate(new) if i), still], crs=crs)
    check(project, old[:4] + new[1:], crs, zoom, buffer, middle)


def test_known_tiles_at_each_zoom_and_from_the_store(project):
    project.deliver(
        [(1, "x", "POINT (13.37771 52.51628)"), (2, "x", None), (3, "x", "POINT EMPTY")], crs="EPSG:4326"
    )
    gate = {(15, 17601, 10746), (16, 35203, 21493), (17, 70406, 42987)}
    assert listed(project, "-zoom", "15-17") == gate and not project.store.exists()
    assert listed(project, "-zoom", "15-17", "-commit", "YES") == gate
    assert listed(project, "-zoom", "15-17") == set()
    assert listed(project, "-zoom", "0", "-run", "1") == {(0, 0, 0)}


@pytest.mark.parametrize(
    ("crs", "shape", "columns", "rows"),
    [
        ("EPSG:4326", "LINESTRING (179 1,-179 2)", [0, 7], [3]),
        ("EPSG:4326", "POLYGON ((100 1,-100 1,-100 50,100 50,100 1))", [0, 1, 6, 7], [2, 3]),
        ("EPSG:4326", "POLYGON ((170 1,180 1,180 2,170 2,170 1))", [7], [3]),
        ("EPSG:3857", "LINESTRING (-19000000 9,19000000 9)", range(8), [3]),
        ("EPSG:4326", "POLYGON ((-180 -90,180 -90,180 -70,-180 -70,-180 -90))", range(8), [6, 7]),
        ("EPSG:4326", "POLYGON ((-180 -90,180 -90,180 90,-180 90,-180 -90))", range(8), range(8)),
        ("EPSG:3031", square(-1_500_000, -1_500_000, 3_000_000), range(8), [6, 7]),
        ("EPSG:3413", square(-1_500_000, -1_500_000, 3_000_000), range(8), [0, 1]),
        ("EPSG:4326", "POINT (10 89)", [], []),
    ],
)
def test_the_antimeridian_and_the_poles(project, crs, shape, columns, rows):
    project.deliver([(1, "x", shape)], crs=crs)
    assert listed(project, "-zoom", "3") == {(3, x, y) for x in columns for y in rows}


def test_too_many_tiles_are_refused_before_any_is_printed(project):
    project.deliver([(1, "x", square(-10, 5, 50))], crs="EPSG:4326")
    count = len(listed(project, "-zoom", "0-6"))
    assert len(listed(project, "-zoom", "0-6", "-limit", str(count))) == count
    for words in ["-zoom", "10-20"], ["-zoom", "0-6", "-limit", str(count - 1)]:
        refused = project.ogrdelta("tiles", "policy.yaml", *words, "-commit", "YES", status=1)
        assert_mentions(refused.stderr, "more than", "-zoom", "-limit")
        assert refused.stdout == "" and not project.store.exists()


@pytest.mark.parametrize(
    "words", ["", "-zoom 9-3", "-zoom 25", "-zoom 3-", "-zoom 3 -buffer -1", "-zoom 3 -limit 0"]
)
def test_wrong_flags(project, words):
    project.deliver([(1, "x", "POINT (1 1)")])
    said = project.ogrdelta("tiles", "policy.yaml", *words.split(), status=2).stderr
    assert_mentions(said, words.split()[-2][1:] if words else "-zoom")


def test_shapes_that_cannot_be_placed_are_refused(project):
    project.policy(hash={"geometry": {"grid_size": 1e-8}})
    for crs, shape in (None, "POINT (1 1)"), ("EPSG:4326", "POINT (10 95)"):
        project.deliver([(1, "x", shape)], crs=crs, format="fgb")
        assert "source.crs" in project.ogrdelta("tiles", "policy.yaml", "-zoom", "3", status=1).stderr
    project.policy(store={"keep": "hashes"})
    project.deliver([(1, "x", "POINT (1 1)")])
    assert listed(project, "-zoom", "0", "-commit", "YES")
    project.deliver([(1, "x", "POINT (2 2)")])
    assert "keep: features" in project.ogrdelta("tiles", "policy.yaml", "-zoom", "3", status=2).stderr
