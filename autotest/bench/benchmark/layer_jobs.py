"""The jobs of a dataset: a GeoPackage of many small layers, whatever --count says."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from osgeo import gdal

from benchmark.data import Data, making
from benchmark.parcels import Export, Layer
from benchmark.table import Row, megabytes, timed
from benchmark.timing import PROGRAMS, Cost, Task, race, warm
from benchmark.truth import Truth, expect, expect_rows
from benchmark.workspace import Bench, Workspace

MANY, FEW, ROWS = 200, 20, 1000


def names(count: int) -> list[str]:
    return [f"parcels_{i:03d}" for i in range(count)]


def delivery(data: Data, week: int) -> Path:
    """The parcels, cut into layers by their FIDs. GDAL writes it, so each has a spatial index."""
    path = data.folder / f"layers-week{week}" / "town.gpkg"
    if path.exists():
        return path
    gdal.UseExceptions()
    whole = gdal.OpenEx(str(data.delivery(Export(week))))
    with making(path.parent) as draft:
        town = gdal.GetDriverByName("GPKG").Create(str(draft / path.name), 0, 0, 0, 0)
        for i, name in enumerate(names(data.layer.count // ROWS)):
            where = f"fid BETWEEN {i * ROWS + 1} AND {(i + 1) * ROWS}"
            gdal.VectorTranslate(town, whole, options=["-nln", name, "-where", where, "-unsetFid"])
        del town
    return path


def workspace(bench: Bench, count: int) -> Workspace:
    space = Workspace(bench)
    policy = json.loads(space.policy.read_text())
    del policy["layer"]
    space.policy.write_text(json.dumps(policy | {"layers": {name: {} for name in names(count)}}))
    return space


def commit(space: Workspace, source: Path, truth: Truth) -> Task:
    command = ["ogrdelta", "commit", str(space.policy), "-source", str(source), "-json"]
    return Task(command, truth.check_counts, space.restore)


def export(space: Workspace, source: Path, truth: Truth) -> Task:
    """ogr2ogr spends most of it on making a table for each layer."""
    command = ["ogr2ogr", "-f", "GPKG", str(space.output), f"DELTA:{space.policy}", "-oo", f"SOURCE={source}"]

    def check(_: str) -> None:
        with closing(sqlite3.connect(space.output)) as output:
            tables = [name for (name,) in output.execute("SELECT table_name FROM gpkg_contents")]
            rows = [
                row for name in tables for row in output.execute(f"SELECT stable_id, delta_kind FROM {name}")
            ]
        expect_rows("the delta", sorted(rows), truth.changes())

    return Task(command, check, space.restore)


def measure(bench: Bench, count: int) -> list[Cost]:
    """A plain read, the first commit, and the weekly status, commit and export."""
    data = bench.data(Layer(count * ROWS))
    first, second, truth = delivery(data, 1), delivery(data, 2), data.truth(2)
    fresh, space = workspace(bench, count), workspace(bench, count)
    space.commit(first)
    warm(second)
    read = Task(
        [PROGRAMS / "plain_read", second, "-all"], lambda rows: expect("rows read", int(rows), truth.rows)
    )
    status = replace(space.status(second, truth), prepare=space.restore)
    tasks = [
        read,
        commit(fresh, first, data.truth(1)),
        status,
        commit(space, second, truth),
        export(space, second, truth),
    ]
    return race(tasks, bench.repeats)


def layers(bench: Bench) -> Iterator[Row]:
    read, first, status, weekly, exported = measure(bench, MANY)
    _, first_of_few, _, weekly_of_few, _ = measure(bench, FEW)
    what, unit = f"{MANY} layers of {ROWS:,}", "times a plain read"
    yield timed(f"{what}: weekly `status`", status, read, unit, at_most=1.5)
    yield timed(f"{what}: weekly `commit`", weekly, read, unit, at_most=1.5)
    yield timed(f"{what}: weekly ogr2ogr to {MANY} tables", exported, read, unit)
    yield timed(f"{what}: first `commit`", first, read, unit)
    for run_name, many, few in ("weekly", weekly, weekly_of_few), ("first", first, first_of_few):
        sizes = megabytes(many.peak_bytes), megabytes(few.peak_bytes)
        ratio = many.peak_bytes / few.peak_bytes
        yield Row(
            f"{what}: memory of the {run_name} `commit`", *sizes, ratio, f"times {FEW} layers", at_most=1.5
        )
