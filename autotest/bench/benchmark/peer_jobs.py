"""Other ways to do the weekly job. A peer that is not installed is left out."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmark.parcels import Export
from benchmark.table import Row, timed
from benchmark.timing import Command, Task, race, run, warm
from benchmark.truth import expect, expect_rows
from benchmark.workspace import HASHED, Bench, keys_in, plain_copy, plain_read


def _installed(program: str) -> bool:
    found = shutil.which(program) is not None
    if not found:
        print(f"left out: {program} is not on PATH", file=sys.stderr)
    return found


def _in_reads(bench: Bench, peer: str, task: Task, delivery: Path, repeats: int) -> Row:
    read, cost = race([plain_read(delivery, bench.data().truth(2).rows), task], repeats)
    return timed(f"Peer: {peer}", cost, read, "plain reads")


def copy(bench: Bench) -> Iterator[Row]:
    delivery = bench.data().delivery(Export(2))
    task = plain_copy(bench, delivery, bench.data().truth(2).rows)
    yield _in_reads(bench, "a full ogr2ogr copy", task, delivery, bench.repeats)


def geodiff(bench: Bench) -> Iterator[Row]:
    """It compares bytes by FID, so it gets deliveries without noise."""
    if not _installed("geodiff"):
        return
    data = bench.data()
    old, new, truth = data.delivery(Export(1)), data.delivery(Export(2, exact=True)), data.truth(2)
    changes, summary = bench.scratch / "changes.bin", bench.scratch / "summary.json"

    def check(_: str) -> None:
        run(["geodiff", "as-summary", changes, summary])
        [counts] = json.loads(summary.read_text())["geodiff_summary"]
        found = [counts[kind] for kind in ("insert", "update", "delete")]
        expect("geodiff's counts", found, [len(rows) for rows in truth.kinds.values()])
        changes.unlink()

    warm(old)
    task = Task(["geodiff", "diff", old, new, changes], check)
    yield _in_reads(bench, "geodiff, on data without noise", task, new, bench.repeats)


def qgis(bench: Bench) -> Iterator[Row]:
    """It gives an update as a row deleted and a row added. It is so slow that it runs once."""
    if not _installed("qgis"):
        return
    data = bench.data()
    old, new, truth = data.delivery(Export(1)), data.delivery(Export(2)), data.truth(2)
    added, deleted = bench.scratch / "added.gpkg", bench.scratch / "deleted.gpkg"

    def check(_: str) -> None:
        for output, other_kind in (added, "deleted"), (deleted, "inserted"):
            true = (key for key, kind in truth.changes() if kind != other_kind)
            expect_rows(f"QGIS's {output.name}", keys_in(output), true)

    # QGIS may be built on another GDAL than ours, so it gets none of our settings. It opens files for
    # writing, so it gets copies.
    copies = [
        shutil.copy(path, bench.scratch / f"{name}.gpkg") for name, path in [("old", old), ("new", new)]
    ]
    environment = [f"PATH={os.defpath}", f"HOME={bench.scratch}", "QT_QPA_PLATFORM=offscreen"]
    script = Path(__file__).with_name("qgis_peer.py")
    columns = ",".join(["stable_id", *HASHED])
    command: Command = ["env", "-i", *environment, "python3", "-I", script, *copies, added, deleted, columns]
    yield _in_reads(bench, "QGIS, Detect dataset changes", Task(command, check), new, 1)
