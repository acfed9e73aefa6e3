"""Where the benchmark works: policies with their stores, and the tasks that most jobs share."""

import json
import shutil
import sqlite3
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmark.data import Data
from benchmark.parcels import FIELDS, Layer
from benchmark.timing import PROGRAMS, Task, run, warm
from benchmark.truth import Truth, expect

HASHED = ["land_use_code", "ownership_status", "area_m2"]


@dataclass(frozen=True)
class Bench:
    count: int
    repeats: int
    data_folder: Path
    scratch: Path  # emptied after each job

    def data(self, layer: Layer | None = None) -> Data:
        return Data(self.data_folder, layer or Layer(self.count))


class Workspace:
    """A policy, and a store that can be put back as it was after the last `commit`."""

    def __init__(self, bench: Bench, layer: Layer | None = None, **sections: dict[str, Any]) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        self.policy, self.output = self.folder / "policy.yaml", self.folder / "out.gpkg"
        self.store, self.saved = self.folder / "store", self.folder / "saved"
        self.runs = 0
        policy: dict[str, Any] = {
            "policy_version": "1",
            "layer": "parcels",
            "identity_column": "stable_id",
            "hash": {
                "geometry": {"method": "wkb_precision", "grid_size": "1 mm"},
                "attributes": [*HASHED, *(layer.more_fields if layer else [])],
                "exclude": ["last_exported_at", "internal_row_version"],
                "null_token": "<null>",
            },
            "store": {"path": "store/parcels.store"},
        }
        for name, section in sections.items():
            policy[name] = policy.get(name, {}) | section
        self.policy.write_text(json.dumps(policy, indent=2))
        self.store.mkdir()
        self.saved.mkdir()

    def commit(self, source: Path | str) -> None:
        self.restore()
        run(["ogrdelta", "commit", self.policy, "-source", source])
        self.save()

    def save(self) -> None:
        """Keep the store, which has had one more run."""
        shutil.rmtree(self.saved)
        shutil.copytree(self.store, self.saved)
        self.runs += 1

    def restore(self) -> None:
        self.output.unlink(missing_ok=True)
        shutil.rmtree(self.store)
        shutil.copytree(self.saved, self.store)

    def store_bytes(self) -> int:
        return sum(path.stat().st_size for path in self.store.iterdir())

    def check_committed(self) -> None:
        audit = ["ogr2ogr", "-f", "GeoJSON", "/vsistdout/", f"DELTA:{self.policy}", "-oo", "AUDIT=YES"]
        runs = json.loads(run([*audit, "delta_runs"]))["features"]
        expect("committed runs", len(runs), self.runs + 1)

    def status(self, source: Path | str, truth: Truth) -> Task:
        return Task(["ogrdelta", "status", self.policy, "-source", source, "-json"], truth.check_counts)

    def export(self, source: Path | str, truth: Truth) -> Task:
        """The main job: ogr2ogr writes the delta, which commits it."""

        def check(_: str) -> None:
            truth.check_export(self.output)
            self.check_committed()

        command = [
            "ogr2ogr",
            "-f",
            "GPKG",
            str(self.output),
            f"DELTA:{self.policy}",
            "-oo",
            f"SOURCE={source}",
        ]
        return Task(command, check, self.restore)


def shapefile_names() -> dict[str, str]:
    return {name[:10]: name for name in FIELDS if len(name) > 10}


def plain_read(delivery: Path | str, rows: int) -> Task:
    """Of a file, or of a database by its name."""
    if isinstance(delivery, Path):
        warm(delivery)
        delivery = f"/vsizip/{delivery}" if delivery.suffix == ".zip" else delivery
    return Task([PROGRAMS / "plain_read", delivery], lambda printed: expect("rows read", int(printed), rows))


def keys_in(geopackage: Path) -> list[str]:
    """The sorted keys of a GeoPackage's only layer."""
    with closing(sqlite3.connect(geopackage)) as database:
        (table,) = database.execute("SELECT table_name FROM gpkg_contents").fetchone()
        return [key for (key,) in database.execute(f'SELECT stable_id FROM "{table}" ORDER BY stable_id')]


def plain_copy(bench: Bench, delivery: Path, rows: int) -> Task:
    warm(delivery)
    copy = bench.scratch / "copy.gpkg"
    return Task(
        ["ogr2ogr", "-f", "GPKG", copy, delivery],
        lambda _: expect("rows copied", len(keys_in(copy)), rows),
        lambda: copy.unlink(missing_ok=True),
    )
