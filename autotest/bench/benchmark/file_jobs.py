"""The jobs whose source is a file."""

import json
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import product
from pathlib import Path

from benchmark.data import FORMATS, Data, generator, has_driver
from benchmark.parcels import Export, Layer
from benchmark.table import Row, megabytes, timed
from benchmark.timing import Command, Task, once, race, warm
from benchmark.truth import Truth, expect
from benchmark.workspace import Bench, Workspace, plain_copy, plain_read, shapefile_names

SECOND_WEEKS = {
    f"{'shuffled' if shuffled else 'in order'}, {'dense FIDs' if dense else 'FIDs with gaps'}": Export(
        2, shuffled, dense
    )
    for shuffled, dense in product([False, True], repeat=2)
}
USUAL_WEEK = Export(2, shuffled=True, dense=True)
EXACT_WEEK = Export(2, shuffled=True, dense=True, exact=True)

# In plain reads of the same file.
FORMAT_TARGETS = {"shp": 0.9, "zip": 0.9, "gdb": 1.0, "geojson": 0.25, "geojsonl": 0.25}


def after_first_week(bench: Bench, layer: Layer | None = None) -> Workspace:
    space = Workspace(bench, layer)
    space.commit(bench.data(layer).delivery(Export(1)))
    return space


def in_reads(
    bench: Bench, work: str, task: Task, delivery: Path | str, truth: Truth, at_most: float | None
) -> Row:
    read, cost = race([plain_read(delivery, truth.rows), task], bench.repeats)
    return timed(work, cost, read, "plain reads", at_most=at_most, features=truth.rows)


def status_and_weekly(
    bench: Bench, name: str, space: Workspace, delivery: Path | str, truth: Truth, at_most: float
) -> Iterator[Row]:
    """`status` changes nothing, so the weekly run finds the store as it was put back for that."""
    look = replace(space.status(delivery, truth), prepare=space.restore)
    export = replace(space.export(delivery, truth), prepare=lambda: None)
    read, *costs = race([plain_read(delivery, truth.rows), look, export], bench.repeats)
    for work, cost in zip(["`ogrdelta status`", "Weekly run"], costs, strict=True):
        yield timed(f"{work} from {name}", cost, read, "plain reads", at_most=at_most, features=truth.rows)


def status(bench: Bench) -> Iterator[Row]:
    space, truth = after_first_week(bench), bench.data().truth(2)
    for name, export in SECOND_WEEKS.items():
        delivery = bench.data().delivery(export)
        once(space.export(delivery, truth))  # status prints only counts, so this checks the keys
        space.restore()
        task = space.status(delivery, truth)
        yield in_reads(bench, f"`ogrdelta status` from GeoPackage, {name}", task, delivery, truth, 0.4)


def weekly(bench: Bench) -> Iterator[Row]:
    space, truth = after_first_week(bench), bench.data().truth(2)
    for name, export in SECOND_WEEKS.items():
        delivery = bench.data().delivery(export)
        yield in_reads(
            bench, f"Weekly run from GeoPackage, {name}", space.export(delivery, truth), delivery, truth, 0.55
        )


def data_in(extension: str, bench: Bench) -> Data:
    """A plain read of GeoJSON takes 40 times that of a GeoPackage, so its layer is smaller."""
    return bench.data(Layer(min(bench.count, 200_000)) if extension.startswith("geojson") else None)


def from_format(extension: str, bench: Bench) -> Iterator[Row]:
    if not has_driver(extension):
        return
    name, data = FORMATS[extension][0], data_in(extension, bench)
    if data.layer.count != bench.count:
        name += f", {data.layer.count:,} parcels"
    space = Workspace(bench, source={"rename": shapefile_names()} if extension in ("shp", "zip") else {})
    space.commit(data.delivery(Export(1), extension))
    delivery, truth = data.delivery(USUAL_WEEK, extension), data.truth(2)
    yield from status_and_weekly(bench, name, space, delivery, truth, FORMAT_TARGETS.get(extension, 1.3))


def grid(bench: Bench) -> Iterator[Row]:
    space = after_first_week(bench)
    for week, work, at_most in (2, "Week of a move to FileGDB's grid", None), (3, "The week after it", 2.0):
        delivery, truth = bench.data().delivery(Export(week, on_grid=True)), bench.data().truth(week)
        yield in_reads(bench, work, space.export(delivery, truth), delivery, truth, at_most)
        space.save()


def first(bench: Bench) -> Iterator[Row]:
    delivery, truth = bench.data().delivery(Export(1)), bench.data().truth(1)
    tasks = [plain_copy(bench, delivery, truth.rows), Workspace(bench).export(delivery, truth)]
    copy, cost = race(tasks, bench.repeats)
    yield timed("First run", cost, copy, "ogr2ogr copies", at_most=1.5, features=truth.rows)


def every_row(bench: Bench) -> Iterator[Row]:
    """A week that changes all rows, in another order, against the first apply to the same GeoPackage."""
    delivery, rows = bench.data().delivery(Export(1)), bench.data().truth(1).rows
    changed = shutil.copy(bench.data().delivery(Export(1, shuffled=True, dense=True)), bench.scratch)
    with closing(sqlite3.connect(changed)) as database, database:
        database.execute("UPDATE parcels SET area_m2 = area_m2 + 1")
    space = Workspace(bench, apply={"mode": "upsert", "deletes": "soft", "target": "out.gpkg"})
    command: Command = ["ogrdelta", "apply", space.policy, "-json", "-source"]

    def check(count: str) -> Callable[[str], None]:
        return lambda printed: expect(count, json.loads(printed)[count], rows)

    # They take turns, so the second finds what the first has left.
    tasks = [
        Task([*command, delivery], check("rows_inserted"), space.restore),
        Task([*command, changed], check("rows_updated")),
    ]
    base, cost = (run.cpu_seconds for run in race(tasks, bench.repeats))
    work, unit = "Every row changed, applied to a GeoPackage", "times the CPU of the first apply"
    yield Row(work, f"{cost:.2f} s", f"{base:.2f} s", cost / base, unit, at_most=2)


def scale(bench: Bench) -> Iterator[Row]:
    tasks = []
    for layer in Layer(bench.count), Layer(10 * bench.count):
        data = bench.data(layer)
        data.delivery(Export(1))
        delivery, truth = data.delivery(Export(2)), data.truth(2)
        generator.cache_clear()  # its memory is needed for the page cache
        task = after_first_week(bench, layer).export(delivery, truth)
        tasks.append(_with_warm(task, delivery))
    small, large = race(tasks, bench.repeats)
    work, unit = f"Weekly run, {10 * bench.count:,} features", f"times that of {bench.count:,}"
    yield timed(work, large, small, unit, at_most=11, features=truth.rows)


def _with_warm(task: Task, delivery: Path) -> Task:
    """Copying a large store may push the delivery out of the page cache."""

    def prepare() -> None:
        task.prepare()
        warm(delivery)

    return Task(task.command, task.check, prepare)


def store(bench: Bench) -> Iterator[Row]:
    data = bench.data()
    delivery, truth = data.delivery(Export(2)), data.truth(2)
    for keep in "features", "hashes":
        space = Workspace(bench, store={"keep": keep})
        space.commit(data.delivery(Export(1)))
        once(space.export(delivery, truth))
        work, size, source = (
            f"Store after two runs, `keep: {keep}`",
            space.store_bytes(),
            delivery.stat().st_size,
        )
        if keep == "features":
            yield Row(work, megabytes(size), megabytes(source), size / source, "of the source", at_most=1)
        else:
            yield Row(work, megabytes(size), "", size / truth.rows, "bytes a feature", at_most=100)


def shapes(bench: Bench) -> Iterator[Row]:
    layers = {
        "lines of 10,000 vertices": Layer(max(10, bench.count // 1000), vertices=10_000, lines=True),
        "polygons of 100,000 vertices": Layer(max(10, bench.count // 10_000), vertices=100_000),
        "rows of 200 columns": Layer(max(10, bench.count // 20), more_columns=194),
    }
    for name, layer in layers.items():
        delivery, truth = bench.data(layer).delivery(Export(2)), bench.data(layer).truth(2)
        task = after_first_week(bench, layer).export(delivery, truth)
        yield in_reads(bench, f"Weekly run, {layer.count:,} {name}", task, delivery, truth, None)
