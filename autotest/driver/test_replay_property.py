"""Replaying the deltas of any series of deliveries rebuilds the last one, and noise is never reported."""

import random
from typing import NamedTuple

import pytest
from osgeo import ogr

TOLERANCE = 0.001
COLUMNS = "id:str v:str n:float stamp:int geometry"


class Parcel(NamedTuple):
    v: str | None
    n: float | None
    corners: tuple


def new_parcel(rng):
    x, y = rng.uniform(4e5, 5e5), rng.uniform(5e6, 6e6)
    corners = ((x, y), (x + 20, y + rng.choice([0, 1])), (x + 20, y + 30), (x, y + 30))
    return Parcel(rng.choice([None, "a", "b", "é|\n"]), rng.choice([None, 0.0, 7.0, rng.random()]), corners)


def evolve(rng, parcels):
    """The next week's truth. Keys come from a small pool, so deleted ones return."""
    following = {}
    for key in (f"k{i}" for i in range(40)):
        parcel, luck = parcels.get(key), rng.random()
        if parcel is None or luck < 0.1:
            parcel = new_parcel(rng) if rng.random() < 0.5 else None
        elif luck < 0.2:
            parcel = parcel._replace(v=rng.choice([None, "a", "A"]), n=rng.choice([parcel.n, None, 0.0]))
        elif luck < 0.6:
            (x, y), *rest = parcel.corners
            parcel = parcel._replace(corners=((x + rng.choice([0.0007, -0.0007, 0.01]), y), *rest))
        if parcel:
            following[key] = parcel
    return following


def export(rng, project, parcels):
    """Deliver the truth as a careless supplier would."""
    rows = []
    for key, parcel in parcels.items():
        start = rng.randrange(4)
        ring = (parcel.corners[start:] + parcel.corners[:start])[:: rng.choice([1, -1])]
        text = ",".join(f"{x + rng.uniform(-5e-5, 5e-5)!r} {y!r}" for x, y in ring[1:])
        first = f"{ring[0][0]!r} {ring[0][1]!r}"
        rows.append((key, parcel.v, parcel.n, rng.randrange(1000), f"POLYGON (({first},{text},{first}))"))
    rng.shuffle(rows)
    format = rng.choice(["gpkg", "geojson", "fgb", "sqlite"])
    project.deliver(rows, COLUMNS, format=format, options=rng.choice([[], ["-nlt", "MULTIPOLYGON"]]))


def matches(row, parcel):
    shape = ogr.ForceToPolygon(ogr.CreateGeometryFromWkt(row["geometry"]))
    corners = shape.GetGeometryRef(0).GetPoints()
    gap = max(min(max(abs(x - a), abs(y - b)) for a, b in corners) for x, y in parcel.corners)
    return (row["v"], row["n"]) == pytest.approx(parcel[:2], rel=1e-14) and gap <= TOLERANCE


def replay(copy, delta, strict=True):
    for row in delta.rows:
        key, kind = row["id"], row["delta_kind"]
        assert (key in copy) == (kind != "inserted"), f"{key} cannot be {kind}"
        if kind == "deleted":
            old = copy.pop(key)
            assert not strict or (row["v"], row["geometry"]) == (old["v"], old["geometry"])
        else:
            copy[key] = row


def assert_rebuilt(copy, parcels):
    assert copy.keys() == parcels.keys()
    assert [key for key in parcels if not matches(copy[key], parcels[key])] == []


@pytest.mark.parametrize("seed", range(8))
def test_replaying_deltas_rebuilds_the_last_delivery(project, seed):
    rng = random.Random(seed)
    project.policy(hash={"attributes": ["v", "n"], "exclude": ["stamp"]})
    parcels, copy, copies = {}, {}, [{}]
    for week in range(10):
        parcels = evolve(rng, parcels)
        export(rng, project, parcels)
        if week < 9 and rng.random() < 0.2:
            project.look()
            continue
        delta = project.commit()
        assert [key for key in delta.changes.get("updated", []) if matches(copy[key], parcels[key])] == []
        replay(copy, delta)
        assert_rebuilt(copy, parcels)
        copies += [dict(copy)] if delta.rows else []

    by_runs = {}
    for run in range(1, len(copies)):
        replay(by_runs, project.look(RUN=run))
    assert_rebuilt(by_runs, parcels)

    for run, behind in enumerate(copies):
        replay(behind, project.look(SINCE=run), strict=False)
        assert_rebuilt(behind, parcels)
