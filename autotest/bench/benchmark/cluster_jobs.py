"""The weekly job on a local Dask cluster. `--count 20000000` gives shards of the usual 2 million keys."""

import json
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from benchmark.parcels import Export, Layer
from benchmark.table import Row, megabytes, timed
from benchmark.timing import Cost, Task, once, warm
from benchmark.truth import expect_rows
from benchmark.workspace import Bench, Workspace, keys_in
from support import build

SHARDS, SHARDS_OF_THE_PART = 10, 2
RANGES_IN_A_SHARD = 8
WORLD, WORLD_WORKERS = 2_000_000_000, 100


class Cluster:
    """A layer of so many shards, with its first week committed. Each run is timed once, as they are long."""

    def __init__(self, bench: Bench, shards: int) -> None:
        self.shards, self.shard_rows = shards, bench.count // SHARDS
        self.data = bench.data(Layer(self.shard_rows * shards))
        self.workspace = Workspace(bench)
        self.output = self.workspace.folder / "delta"
        self.shuffled = 0
        first = self._command(self.data.delivery(Export(1)), workers=2)
        self.first = once(Task(first, self.data.truth(1).check_counts))

    def weekly(self, workers: int, cpus: int) -> Cost:
        """It finds, guards and writes the delta. It does not commit, so that it can run again."""
        delivery, truth = self.data.delivery(Export(2)), self.data.truth(2)

        def check(printed: str) -> None:
            truth.check_counts(printed)
            found = sorted(key for part in self.output.glob("part-*") for key in keys_in(part))
            expect_rows("the delta", found, (key for key, _ in truth.changes()))
            self.shuffled = json.loads(printed)["shuffled_bytes"]
            shutil.rmtree(self.output)

        flags: list[str | Path] = ["-dry-run", "-output", self.output, "-f", "GPKG"]
        allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cpus]))
        warm(next(self.workspace.store.rglob("shard-*.store")))
        return once(Task(["taskset", "-c", allowed, *self._command(delivery, workers), *flags], check))

    def _command(self, delivery: Path, workers: int) -> list[str | Path]:
        warm(delivery)
        sizes = {
            "workers": workers,
            "shards": self.shards,
            "range_rows": self.shard_rows // RANGES_IN_A_SHARD,
        }
        flags = [f"-{name}={value}" for name, value in sizes.items()]
        return ["ogrdelta", "cluster", self.workspace.policy, "-source", delivery, "-json", *flags]


def _estimates(count: int, weekly: Cost, shuffled: int, stored: int) -> Iterator[Row]:
    scale, label = WORLD / count, f"Estimate for {WORLD:,}"
    formula = f"{weekly.seconds:.1f} s × 2 workers × {scale:,.0f} ÷ {WORLD_WORKERS} workers"
    yield Row(f"{label}: time", formula, "", weekly.seconds * 2 * scale / WORLD_WORKERS / 60, "minutes")
    formula = f"{megabytes(weekly.peak_bytes)} × 2,000,000 keys ÷ {count // SHARDS:,} keys"
    if count // SHARDS == 2_000_000:  # a smaller shard's memory is mostly Python's, and does not scale
        yield Row(f"{label}: a worker's memory", formula, "", weekly.peak_bytes / 1e9, "GB")
    for what, size in ("shuffle", shuffled), ("store", stored):
        yield Row(
            f"{label}: {what}", f"{size / count:.0f} bytes a row × {WORLD:,}", "", size * scale / 1e9, "GB"
        )


def cluster(bench: Bench) -> Iterator[Row]:
    os.environ["OGRDELTA_PYTHON"] = sys.executable
    os.environ["PYTHONPATH"] = str(build.ROOT / "apps" / "cluster" / "src")
    whole = Cluster(bench, SHARDS)
    one, two = whole.weekly(workers=1, cpus=1), whole.weekly(workers=2, cpus=2)
    yield timed("Cluster: the first run, on two workers", whole.first, two, "weekly runs")
    yield timed("Cluster: two workers against one, with a CPU each", two, one, "times as fast", at_least=1.6)
    # A lone worker moves and writes its batches on the spare CPU, which two workers do not have.
    lone = whole.weekly(workers=1, cpus=2)
    yield timed("Cluster: two workers against one with both CPUs", two, lone, "times as fast", at_least=1.6)
    stored = sum(path.stat().st_size for path in whole.workspace.store.rglob("*.store") if path.is_file())
    shutil.rmtree(whole.workspace.folder)

    part = Cluster(bench, SHARDS_OF_THE_PART).weekly(workers=2, cpus=2)
    work = f"Cluster: a worker's memory, {SHARDS} shards against {SHARDS_OF_THE_PART} of that size"
    peaks = megabytes(two.peak_bytes), megabytes(part.peak_bytes)
    yield Row(work, *peaks, two.peak_bytes / part.peak_bytes, "times as much", at_most=1.5)
    yield from _estimates(bench.count, two, whole.shuffled, stored)
