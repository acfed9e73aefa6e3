"""Other ways to do the weekly job. A peer that is not installed is left out.

A peer that compares bytes is timed on a delivery without noise, where it must find the true delta. Its false
changes are those that it reports beyond the true ones when the same week comes as a usual re-export.
"""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmark.data import has_driver
from benchmark.file_jobs import EXACT_WEEK, USUAL_WEEK
from benchmark.parcels import Export
from benchmark.table import Row, timed
from benchmark.timing import Command, Task, race, run, warm
from benchmark.truth import Truth, expect
from benchmark.workspace import HASHED, Bench, Workspace, keys_in, plain_copy, plain_read


def _installed(program: str) -> bool:
    found = shutil.which(program) is not None
    if not found:
        print(f"left out: {program} is not on PATH", file=sys.stderr)
    return found


def _in_reads(bench: Bench, peer: str, task: Task, delivery: Path, repeats: int) -> Row:
    read, cost = race([plain_read(delivery, bench.data().truth(2).rows), task], repeats)
    return timed(f"Peer: {peer}", cost, read, "plain reads")


def _true_counts(truth: Truth) -> list[int]:
    return [len(rows) for rows in truth.kinds.values()]


def copy(bench: Bench) -> Iterator[Row]:
    delivery = bench.data().delivery(Export(2))
    task = plain_copy(bench, delivery, bench.data().truth(2).rows)
    yield _in_reads(bench, "a full ogr2ogr copy", task, delivery, bench.repeats)


def duckdb(bench: Bench) -> Iterator[Row]:
    """Last week's keys and hashes are in a Parquet file, and a full join counts the changes."""
    if not has_driver("parquet") or not _installed("duckdb"):
        return
    data, space, truth = bench.data(), Workspace(bench), bench.data().truth(2)
    exports = Export(1), EXACT_WEEK, USUAL_WEEK
    old, exact, noisy = (data.delivery(export, "parquet") for export in exports)
    # It is faster if it leaves the geometries as bytes.
    shell = ["duckdb", "-csv", "-noheader", "-c", "SET enable_geoparquet_conversion = false", "-c"]
    hashes = f"SELECT stable_id, hash({', '.join(HASHED)}, geom) AS hash FROM read_parquet"
    state = bench.scratch / "hashes.parquet"

    def literal(path: Path) -> str:
        return "'" + str(path).replace("'", "''") + "'"

    def join(delivery: Path) -> Command:
        kinds = "old.hash IS NULL", "old.hash <> new.hash", "new.hash IS NULL"
        counted = ", ".join(f"count(*) FILTER ({kind})" for kind in kinds)
        tables = f"({hashes}({literal(delivery)})) new FULL JOIN read_parquet({literal(state)}) old"
        return [*shell, f"SELECT {counted} FROM {tables} USING (stable_id)"]

    def counts(printed: str) -> list[int]:
        return [int(count) for count in printed.split(",")]

    run([*shell, f"COPY ({hashes}({literal(old)})) TO {literal(state)}"])
    space.commit(old)
    peer = Task(join(exact), lambda printed: expect("DuckDB's counts", counts(printed), _true_counts(truth)))
    read, theirs, ours = race(
        [plain_read(exact, truth.rows), peer, space.status(exact, truth)], bench.repeats
    )
    work = "`ogrdelta status` from Parquet, on DuckDB's file"
    yield replace(timed(work, ours, theirs, "times DuckDB's time", at_most=1.5), most_bytes=300_000_000)
    yield timed(work, ours, read, "plain reads")
    false = sum(counts(run(join(noisy)))) - sum(_true_counts(truth))
    yield replace(timed("Peer: DuckDB, from Parquet", theirs, read, "plain reads"), false_changes=false)


def geodiff(bench: Bench) -> Iterator[Row]:
    """It pairs rows by FID, so its deliveries keep their FIDs."""
    if not _installed("geodiff"):
        return
    data, truth = bench.data(), bench.data().truth(2)
    old, exact, noisy = (data.delivery(export) for export in (Export(1), Export(2, exact=True), Export(2)))
    changes, summary = bench.scratch / "changes.bin", bench.scratch / "summary.json"

    def counts() -> list[int]:
        run(["geodiff", "as-summary", changes, summary])
        changes.unlink()
        [table] = json.loads(summary.read_text())["geodiff_summary"]
        return [table[kind] for kind in ("insert", "update", "delete")]

    warm(old)
    command: Command = ["geodiff", "diff", old, exact, changes]
    task = Task(command, lambda _: expect("geodiff's counts", counts(), _true_counts(truth)))
    row = _in_reads(bench, "geodiff", task, exact, bench.repeats)
    run(["geodiff", "diff", old, noisy, changes])
    yield replace(row, false_changes=sum(counts()) - sum(_true_counts(truth)))


def qgis(bench: Bench) -> Iterator[Row]:
    """It gives an update as a row deleted and a row added. It is so slow that it runs once."""
    if not _installed("qgis"):
        return
    data, false = bench.data(), set[str]()
    old, new, truth = data.delivery(Export(1)), data.delivery(Export(2)), data.truth(2)
    added, deleted = bench.scratch / "added.gpkg", bench.scratch / "deleted.gpkg"

    def check(_: str) -> None:
        for output, other_kind in (added, "deleted"), (deleted, "inserted"):
            found, true = set(keys_in(output)), {key for key, kind in truth.changes() if kind != other_kind}
            expect(f"changes that QGIS's {output.name} lacks", len(true - found), 0)
            false.update(found - true)

    # QGIS may be built on another GDAL than ours, so it gets none of our settings. It opens files for
    # writing, so it gets copies.
    copies = [
        shutil.copy(path, bench.scratch / f"{name}.gpkg") for name, path in [("old", old), ("new", new)]
    ]
    environment = [f"PATH={os.defpath}", f"HOME={bench.scratch}", "QT_QPA_PLATFORM=offscreen"]
    script = Path(__file__).with_name("qgis_peer.py")
    columns = ",".join(["stable_id", *HASHED])
    command: Command = ["env", "-i", *environment, "python3", "-I", script, *copies, added, deleted, columns]
    row = _in_reads(bench, "QGIS, Detect dataset changes", Task(command, check), new, 1)
    yield replace(row, false_changes=len(false))
