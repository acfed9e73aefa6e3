"""Which differences between two geometries are a change."""

import math

import pytest

from support.layers import points, square
from support.project import assert_mentions

SHELL = "(0 0,9 0,9 9,0 9,0 0)"
HOLES = "(1 1,2 1,2 2,1 1)", "(5 5,6 5,6 6,5 5)"

# Before, the same in another spelling, and a real edit.
TRIPLES = {
    "ring start": (
        square(),
        "POLYGON ((10 10,0 10,0 0,10 0,10 10))",
        "POLYGON ((10 10,0 10,0 0,10 1,10 10))",
    ),
    "ring direction": (
        square(),
        "POLYGON ((0 0,0 10,10 10,10 0,0 0))",
        "POLYGON ((0 0,10 10,0 10,10 0,0 0))",
    ),
    "order of holes": (
        f"POLYGON ({SHELL},{HOLES[0]},{HOLES[1]})",
        f"POLYGON ({SHELL},{HOLES[1]},{HOLES[0]})",
        f"POLYGON ({SHELL},{HOLES[1]})",
    ),
    "order of parts": (
        f"MULTIPOLYGON (({HOLES[0]}),({HOLES[1]}))",
        f"MULTIPOLYGON (({HOLES[1]}),({HOLES[0]}))",
        f"POLYGON ({HOLES[0]},{HOLES[1]})",
    ),
    "noise that reorders parts": (
        "MULTIPOINT ((0.0004 0),(0.0006 5))",
        "MULTIPOINT ((0.0004 5),(0.0006 0))",
        "MULTIPOINT ((0.0004 5),(0.0006 5))",
    ),
    "one-part multipolygon": (f"POLYGON ({SHELL})", f"MULTIPOLYGON (({SHELL}))", f"LINESTRING {SHELL}"),
    "one-part multiline": ("LINESTRING (0 0,1 1)", "MULTILINESTRING ((0 0,1 1))", "MULTIPOINT ((0 0),(1 1))"),
    "one-part multipoint": ("POINT (1 2)", "MULTIPOINT ((1 2))", "POINT (2 1)"),
    "repeated vertex": ("LINESTRING (0 0,2 2)", "LINESTRING (0 0,0 0,2 2,2 2)", "LINESTRING (0 0,1 1,2 2)"),
    "line direction": ("LINESTRING (0 0,2 2)", "LINESTRING (0.0006 0,2 2)", "LINESTRING (2 2,0 0)"),
    "empty and null": ("POLYGON EMPTY", None, "POINT (0 0)"),
    "two empties": ("POINT EMPTY", "GEOMETRYCOLLECTION EMPTY", square()),
    "minus zero": ("POINT (0 0)", "POINT (-0.0 -1e-30)", "POINT (-0.01 0)"),
    "edge of a cell": ("POINT (0.000499999 0)", "POINT (0.000500001 0)", "POINT (0.0105 0)"),
    "z": ("POINT Z (0 0 1)", "POINT Z (0 0 1.0006)", "POINT Z (0 0 1.01)"),
    "m": ("POINT M (0 0 1)", "POINT M (0 0 1.0006)", "POINT M (0 0 1.01)"),
    "z is not m": ("POINT Z (0 0 1)", "MULTIPOINT Z ((0 0 1))", "POINT M (0 0 1)"),
    "z is lost": ("POINT ZM (0 0 1 2)", "MULTIPOINT ZM ((0 0 1 2))", "POINT (0 0)"),
    "vertical wall": (
        "POLYGON Z ((0 0 0,9 0 0,9 0 3,0 0 3,0 0 0))",
        "POLYGON Z ((9 0 3,9 0 0,0 0 0,0 0 3,9 0 3))",
        "POLYGON Z ((0 0 0,9 0 0,9 0 4,0 0 3,0 0 0))",
    ),
    "sliver": (
        "POLYGON ((0 0,9 0,9 0.0001,0 0))",
        "POLYGON ((9 0,9 0.0001,0 0,9 0))",
        "POLYGON ((500 0,509 0,509 0.0001,500 0))",
    ),
    "thin hole": (
        f"POLYGON ({SHELL},(1 1,8 1,8 1.0001,1 1))",
        f"POLYGON ({SHELL},(1 1,8 1.0001,8 1,1 1))",
        f"POLYGON ({SHELL},(1 2,8 2,8 2.0001,1 2))",
    ),
    "bow tie": (
        "POLYGON ((0 0,9 9,9 0,0 9,0 0))",
        "POLYGON ((9 0,0 9,0 0,9 9,9 0))",
        "POLYGON ((0 0,9 9,9 0,0 8,0 0))",
    ),
    "arc": (
        "CIRCULARSTRING (0 0,1 1,2 0)",
        "CIRCULARSTRING (0 0,1 1.0006,2 0)",
        "CIRCULARSTRING (0 0,1 2,2 0)",
    ),
    "arc is not line": (
        "CIRCULARSTRING (0 0,1 1,2 0)",
        "MULTICURVE (CIRCULARSTRING (0 0,1 1,2 0))",
        "LINESTRING (0 0,1 1,2 0)",
    ),
    "curve polygon": (
        "CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0,1 1,2 0),(2 0,0 0)))",
        "CURVEPOLYGON (COMPOUNDCURVE ((0 0,2 0),CIRCULARSTRING (2 0,1 1,0 0)))",
        "CURVEPOLYGON (COMPOUNDCURVE (CIRCULARSTRING (0 0,1 -1,2 0),(2 0,0 0)))",
    ),
    "collection": (
        "GEOMETRYCOLLECTION (POINT (1 1),LINESTRING (0 0,2 0))",
        "GEOMETRYCOLLECTION (LINESTRING (0 0,2 0),POINT (1 1))",
        "GEOMETRYCOLLECTION (LINESTRING (0 0,2 0),POINT (1 1),POINT (1 1))",
    ),
    "tin": (
        "TIN Z (((0 0 0,1 0 0,0 1 0,0 0 0)),((1 0 0,1 1 1,0 1 0,1 0 0)))",
        "TIN Z (((1 1 1,0 1 0,1 0 0,1 1 1)),((0 0 0,1 0 0,0 1 0,0 0 0)))",
        "TIN Z (((0 0 0,1 0 0,0 1 0,0 0 0)),((1 0 0,1 1 2,0 1 0,1 0 0)))",
    ),
    "polyhedral surface": (
        "POLYHEDRALSURFACE Z (((0 0 0,1 0 0,1 1 0,0 0 0)),((0 0 0,1 0 0,1 0 1,0 0 0)))",
        "POLYHEDRALSURFACE Z (((0 0 0,1 0 0,1 0 1,0 0 0)),((0 0 0,1 0 0,1 1 0,0 0 0)))",
        "POLYHEDRALSURFACE Z (((0 0 0,1 0 0,1 1 0,0 0 0)),((0 0 0,1 0 0,1 0 2,0 0 0)))",
    ),
}


def changes(project, before, noisy, edited, crs="EPSG:25832"):
    """What is reported when row 1 becomes `noisy` and row 2 becomes `edited`."""
    project.deliver([(1, "x", before), (2, "x", before), *points(2, start=3)], crs=crs)
    project.commit()
    project.deliver([(1, "x", noisy), (2, "x", edited), *points(2, start=3)], crs=crs)
    return project.look().changes


@pytest.mark.parametrize("name", TRIPLES)
def test_noise_is_ignored_and_an_edit_is_caught(project, name):
    assert changes(project, *TRIPLES[name]) == {"updated": [2]}


@pytest.mark.parametrize(
    ("keys", "before", "noisy", "edited"),
    [
        ({}, "POINT (5 5)", "POINT (5.00098 4.99902)", "POINT (5 5.00102)"),
        ({}, "POINT (500000.002 5400000)", "POINT (500000.0021 5400000)", "POINT (500000.003 5400000)"),
        ({"tolerance": 0.5}, "POINT (5 5)", "POINT (5.49 5.49)", "POINT (5.51 5)"),
        ({"tolerance": "500 mm"}, square(), square(0.49), square(0.51)),
        ({"tolerance": 0}, "POINT (0.0004 0)", "POINT (-0.0004 0)", "POINT (0.0006 0)"),
        ({"grid_size": "0.5 m"}, "POINT (5 5)", "POINT (5.49 5)", "POINT (5.51 5)"),
        ({"z_grid_size": 0.1}, "POINT Z (0 0 1)", "POINT Z (0 0 1.09)", "POINT Z (0 0 1.11)"),
        ({"ignore": ["z"]}, "POINT ZM (0 0 1 1)", "POINT M (0 0 1)", "POINT ZM (0 0 1 2)"),
        ({"ignore": ["m"]}, "POINT ZM (0 0 1 1)", "POINT Z (0 0 1)", "POINT ZM (0 0 2 1)"),
        (
            {"ignore": ["line_direction"]},
            "LINESTRING (0 0,1 1,2 0)",
            "LINESTRING (2.0006 0,1 1,0 0)",
            "LINESTRING (2 0,0 0,1 1)",
        ),
        (
            {"ignore": ["extra_vertices"]},
            square(),
            "POLYGON ((3 0.0004,10 0,10 10,0 10,0 0,3 0.0004))",
            "POLYGON ((3 0.01,10 0,10 10,0 10,0 0,3 0.01))",
        ),
        (
            {"ignore": ["extra_vertices"]},
            "LINESTRING (0 0,2 2)",
            "LINESTRING (0 0,1 1,2 2)",
            "LINESTRING (2 2,1 1,0 0)",
        ),
        (
            {"ignore": ["extra_vertices"]},
            "LINESTRING Z (0 0 0,2 2 2)",
            "LINESTRING Z (0 0 0,1 1 1,2 2 2)",
            "LINESTRING Z (0 0 0,1 1 5,2 2 2)",
        ),
        ({"normalize_ring_order": False}, square(), square(0.0006), "POLYGON ((0 0,0 10,10 10,10 0,0 0))"),
    ],
    ids=str,
)
def test_the_policy_says_what_is_noise(project, keys, before, noisy, edited):
    project.policy(hash={"geometry": keys})
    assert changes(project, before, noisy, edited) == {"updated": [2]}


@pytest.mark.parametrize(
    ("grid_size", "crs", "noise", "edit"),
    [
        ("1 mm", "EPSG:4326", 5e-9, 1e-7),
        ("1e-7 deg", "EPSG:4326", 9e-8, 1.1e-7),
        (1e-7, "EPSG:4326", 9e-8, 1.1e-7),
        (0.001, "EPSG:3435", 0.0009, 0.0011),
        ("1 mm", "EPSG:3435", 0.003, 0.0035),
    ],
)
def test_units_of_the_grid(project, grid_size, crs, noise, edit):
    project.policy(hash={"geometry": {"grid_size": grid_size}})
    shapes = (f"POINT (9 {50 + shift!r})" for shift in (0, noise, edit))
    assert changes(project, *shapes, crs=crs) == {"updated": [2]}


@pytest.mark.parametrize("grid_size", [0.001, 0.0001])
def test_a_coarse_grid_without_a_unit_is_refused_on_degrees(project, grid_size):
    project.policy(hash={"geometry": {"grid_size": grid_size}})
    project.deliver(points(1), crs="EPSG:4326")
    assert_mentions(project.refusal(), "grid_size", "degree")


def test_slow_drift_adds_up(project):
    reported = []
    for step in range(7):
        project.deliver([(1, "x", f"POINT ({step * 0.0004} 0)")])
        reported += [step] * len(project.commit().rows)
    assert reported == [0, 3, 6]


def test_method_none_ignores_geometry_but_emits_it(project):
    project.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    project.deliver(points(2))
    project.commit()
    project.deliver([(1, "x", "POINT (7 7)"), (2, "y", "POINT (8 8)")])
    assert project.look().rows == [{"id": 2, "v": "y", "delta_kind": "updated", "geometry": "POINT (8 8)"}]


def test_geometry_is_emitted_as_delivered(project):
    shapes = [shape for triple in TRIPLES.values() for shape in triple if "-0.0 " not in (shape or "")]
    project.deliver([(i, "x", shape) for i, shape in enumerate(shapes)] + points(1, start=1000))
    for delta in project.commit(), project.look(RUN="LAST"):
        emitted = [delta[i]["geometry"] for i in range(len(shapes))]
        assert emitted == shapes


def test_every_geometry_column_is_hashed(project):
    columns = "id v outline:geometry label:geometry"
    project.deliver([(i, "x", square(), "POINT (5 5)") for i in (1, 2, 3)], columns, format="sqlite")
    project.commit()
    rows = [(1, "x", square(), "POINT (5.0006 5)"), (2, "x", square(), "POINT (6 5)")]
    project.deliver([*rows, (3, "x", square(1), "POINT (5 5)")], columns, format="sqlite")
    assert project.look().changes == {"updated": [2, 3]}
    dataset = project.open()
    assert {feature.GetGeomFieldRef(1).GetX() for feature in dataset.GetLayer(0)} == {5, 6}


def test_extra_vertices_in_a_large_ring(project):
    def ring(corners):
        return "POLYGON ((" + ",".join(f"{x:.5f} {y:.5f}" for x, y in [*corners, corners[0]]) + "))"

    count = 50000
    corners = [
        (9000 * math.cos(i * math.tau / count), 9000 * math.sin(i * math.tau / count)) for i in range(count)
    ]
    denser = []
    for (x, y), (next_x, next_y) in zip(corners, corners[1:] + corners[:1], strict=True):
        denser += [(x, y), ((x + next_x) / 2, (y + next_y) / 2)]
    dented = [*denser[:-1], (denser[-1][0] - 0.01, denser[-1][1])]
    project.policy(hash={"geometry": {"ignore": ["extra_vertices"]}})
    assert changes(project, ring(corners), ring(denser), ring(dented)) == {"updated": [2]}
