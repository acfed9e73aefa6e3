"""The jobs without a key. The parcels' own, `stable_id`, is excluded, and serves to check the result."""

import json
import shutil
import sqlite3
import struct
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from osgeo import ogr

from benchmark.data import generator
from benchmark.parcels import EPSG, SAME, Export, Parcels, key
from benchmark.table import Row, timed
from benchmark.timing import Task, race, run
from benchmark.truth import Truth, expect, expect_rows
from benchmark.workspace import Bench, Workspace, plain_read

Families = dict[str, tuple[str, set[str]]]  # for each new parcel's key, its relation and its parents' keys

RECUT_SHARE = 0.0005  # of the parcels are split, and as many pairs merged
ENVELOPE = 32  # bytes, in a GeoPackage's geometry


def keyless(bench: Bench, exclude: list[str]) -> Workspace:
    space = Workspace(bench, hash={"exclude": exclude})
    policy = json.loads(space.policy.read_text()) | {"identity_column": "lasting_id", "match": {}}
    space.policy.write_text(json.dumps(policy))
    return space


def _blob(shape: Any) -> bytes:
    return b"GP\0\1" + struct.pack("<i", EPSG) + bytes(shape.ExportToIsoWkb(ogr.wkbNDR))


def _box(left: float, right: float, bottom: float, top: float) -> Any:
    corners = (left, bottom), (right, bottom), (right, top), (left, top), (left, bottom)
    return ogr.CreateGeometryFromWkt(f"POLYGON (({','.join(f'{x} {y}' for x, y in corners)}))")


def recut(path: Path, parcels: Parcels) -> Families:
    """Split some unchanged parcels down the middle, and join others to their neighbours by a strip."""
    same, side = parcels.fates[2] == SAME, int(parcels.layer.count**0.5) + 1
    firsts = np.flatnonzero(same[:-2] & same[1:-1] & same[2:])
    firsts = firsts[(firsts % side < side - 2) & (firsts % 3 == 0)]
    chosen = np.random.default_rng(0).choice(firsts, max(1, int(len(same) * RECUT_SHARE)), replace=False)
    wanted = {key(int(first) + i) for first in chosen for i in range(3)}
    families: Families = {}
    with closing(sqlite3.connect(path)) as database, database:
        old = {row[2]: row for row in database.execute("SELECT * FROM parcels") if row[2] in wanted}
        for first in map(int, chosen):
            names = [key(first + i) for i in range(3)]
            whole, left, right = (ogr.CreateGeometryFromWkb(old[name][1][8 + ENVELOPE :]) for name in names)
            x, y = 400_000 + first % side * 40, 5_500_000 + first // side * 40
            pieces = [
                (f"{names[0]}-west", whole.Intersection(_box(x - 20, x, y - 20, y + 20)), names[:1]),
                (f"{names[0]}-east", whole.Intersection(_box(x, x + 20, y - 20, y + 20)), names[:1]),
                (
                    f"{names[1]}-joined",
                    left.Union(_box(x + 40, x + 80, y - 1, y + 1)).Union(right),
                    names[1:],
                ),
            ]
            database.executemany("DELETE FROM parcels WHERE fid = ?", [old[name][:1] for name in names])
            for name, (piece, shape, parents) in zip(names, pieces, strict=True):
                was = old[parents[0]]
                row = old[name][0], _blob(shape), piece, *was[3:5], round(shape.GetArea(), 2), *was[6:]
                database.execute(f"INSERT INTO parcels VALUES ({','.join('?' * len(row))})", row)
                families[piece] = "split" if len(parents) == 1 else "merge", set(parents)
    return families


def check_matches(space: Workspace, truth: Truth, families: Families) -> None:
    before = space.folder / "before.gpkg"
    run(["ogr2ogr", "-overwrite", before, f"DELTA:{space.policy}", "-oo", "RUN=2", "delta_before"])
    with closing(sqlite3.connect(before)) as database:
        was = dict(database.execute("SELECT lasting_id, stable_id FROM delta_before"))
    with closing(sqlite3.connect(space.output)) as database:
        columns = "stable_id, delta_kind, lasting_id, delta_relation, delta_parents"
        rows = database.execute(f"SELECT {columns} FROM parcels ORDER BY stable_id").fetchall()
    was |= {lasting: name for name, kind, lasting, *_ in rows if kind == "deleted"}
    found = {row[0]: (row[3], {was[parent] for parent in row[4].split(",")}) for row in rows if row[4]}
    expect_rows("the parents", sorted(found.items()), sorted(families.items()))
    recut_keys = set(families).union(*(parents for _, parents in families.values()))
    others = [row for row in rows if row[0] not in recut_keys]
    expect_rows("the delta", (row[:2] for row in others), truth.changes())
    expect("wrong pairs", [row for row in others if row[1] == "updated" and was[row[2]] != row[0]], [])


def match(bench: Bench) -> Iterator[Row]:
    data, truth = bench.data(), bench.data().truth(2)
    space = keyless(bench, ["stable_id", "last_exported_at", "internal_row_version"])
    space.commit(data.delivery(Export(1)))
    for noisy, work, at_most in (False, "Weekly run without a key", 1.5), (True, "The same, all noisy", 5):
        delivery = bench.scratch / "recut" / "parcels.gpkg"
        delivery.parent.mkdir(exist_ok=True)
        shutil.copy(data.delivery(Export(2, shuffled=True, noisy=noisy)), delivery)
        families = recut(delivery, generator(data.layer))

        def check(_: str, families: Families = families) -> None:
            check_matches(space, truth, families)

        task = Task(space.export(delivery, truth).command, check, space.restore)
        read, cost = race([plain_read(delivery, truth.rows), task], bench.repeats)
        yield timed(work, cost, read, "plain reads", at_most=at_most, features=truth.rows, bytes_each=100)


def _write_crowd(path: Path, rows: Iterator[tuple[str, str]]) -> Path:
    ogr.UseExceptions()
    dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    layer = dataset.CreateLayer("parcels", options=["SPATIAL_INDEX=NO"])
    layer.CreateField(ogr.FieldDefn("name"))
    dataset.StartTransaction()
    for name, wkt in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature["name"] = name
        feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
        layer.CreateFeature(feature)
    dataset.CommitTransaction()
    return path


def _on_one_spot(count: int, moved: float) -> Iterator[tuple[str, str]]:
    """Half have names of their own, and half are all alike."""
    return ((f"{i}" if i % 2 else "alike", f"POINT ({moved} 0)") for i in range(count))


def _under_one_polygon(count: int, moved: float) -> Iterator[tuple[str, str]]:
    """Squares on a lattice, and a disc with as many vertices that covers most and cuts some."""
    side = int(count**0.5) + 1
    for i in range(count - 1):
        x, y = 20 * (i % side) + moved, 20 * (i // side)
        yield "", _box(x, x + 10, y, y + 10).ExportToWkt()
    middle = ogr.CreateGeometryFromWkt(f"POINT ({10 * side} {10 * side})")
    yield "disc", middle.Buffer((11 + 2 * moved) * side, count // 4).ExportToWkt()


def crowds(bench: Bench) -> Iterator[Row]:
    """Ten times the rows would take a hundred times as long if the work were quadratic."""
    sizes = max(10, bench.count // 200), max(100, bench.count // 20)
    for work, rows in ("points on one spot", _on_one_spot), ("polygons under one", _under_one_polygon):
        tasks = []
        for size in sizes:
            space = keyless(bench, [])
            policy = json.loads(space.policy.read_text())
            policy["hash"]["attributes"] = ["name"]
            space.policy.write_text(json.dumps(policy))
            space.commit(_write_crowd(space.folder / "old.gpkg", rows(size, 0)))
            source = _write_crowd(space.folder / "new.gpkg", rows(size, 1))

            def check(printed: str, size: int = size) -> None:
                expect("updated rows", json.loads(printed)["updated"], size)

            tasks.append(Task(["ogrdelta", "status", space.policy, "-source", source, "-json"], check))
        small, large = race(tasks, bench.repeats)
        yield timed(
            f"{sizes[1]:,} {work}, all moved", large, small, f"times that of {sizes[0]:,}", at_most=15
        )
