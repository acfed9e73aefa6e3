"""The output folder. It is filled under a hidden name, and gets its own only when it is complete."""

import fcntl
import glob
import json
import os
import secrets
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from ogrdelta_cluster import library, stages
from ogrdelta_cluster.library import DeltaError, Status

SUMMARY = "_delta.json"
EXTENSIONS = {"Parquet": "parquet", "GPKG": "gpkg"}
_SPELLINGS = {"parquet": "Parquet", "geoparquet": "Parquet", "gpkg": "GPKG", "geopackage": "GPKG"}
_COUNTS = ["INSERTED", "UPDATED", "DELETED", "REHASHED", "UNCHANGED"]
_NUMBERS = {*_COUNTS, "BASE_RUN", "LAST_RUN", "LIVE_ROWS", "SCAN_COUNT", "SHARDS", "TASKS", "SHUFFLED_BYTES"}


def summary_of(metadata: Mapping[str, str]) -> dict[str, object]:
    """A delta's metadata as the members of a JSON object."""
    return {name.lower(): int(value) if name in _NUMBERS else value for name, value in metadata.items()}


def choose_driver(wanted: str | None) -> str:
    has_parquet = library.load().c.GDALGetDriverByName(b"Parquet") is not None
    if wanted is None:
        return "Parquet" if has_parquet else "GPKG"
    driver = _SPELLINGS.get(wanted.lower())
    if driver is None:
        raise DeltaError(Status.USAGE, f"-f {wanted} does not work on a cluster; choose Parquet or GPKG")
    if driver == "Parquet" and not has_parquet:
        raise DeltaError(Status.USAGE, "this GDAL has no Parquet driver. Install it, or choose -f GPKG")
    return driver


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


@dataclass(frozen=True)
class Output:
    """Workers call `write`, and then the leader calls `publish`."""

    folder: Path
    driver: str
    overwrite: bool
    staging: Path

    def write(self, plan: stages.Plan, shard: int) -> None:
        draft = self.staging / f"{secrets.token_hex(8)}.{EXTENSIONS[self.driver]}"
        stages.write(plan, shard, draft, self.driver)
        _sync(draft)
        draft.rename(self._part(shard))

    def publish(self, shards: int, metadata: Mapping[str, str]) -> None:
        parts = self.staging / "parts"
        for shard in range(shards):
            self._part(shard).stat()
        (parts / SUMMARY).write_text(json.dumps(summary_of(metadata), indent=2) + "\n")
        _sync(parts / SUMMARY)
        _sync(parts)
        self.check_room(metadata)
        if self.folder.exists():
            self.folder.rename(self.staging / "replaced")
        parts.rename(self.folder)
        _sync(self.folder.parent)

    def withdraw(self) -> None:
        """Undo `publish`, as the commit has failed."""
        self.folder.rename(self.staging / "parts")
        if (self.staging / "replaced").exists():
            (self.staging / "replaced").rename(self.folder)

    def _part(self, shard: int) -> Path:
        return self.staging / "parts" / f"part-{shard:05}.{EXTENSIONS[self.driver]}"

    def check_room(self, metadata: Mapping[str, str]) -> None:
        """An output may go without -overwrite if its delta was never committed: this one replaces it."""
        store = Path(metadata["STORE"]).resolve()
        if store.is_relative_to(self.folder) or self.folder.is_relative_to(store):
            raise DeltaError(Status.USAGE, f"-output {self.folder} overlaps the store. Name another folder")
        if not self.folder.exists() or (self.folder.is_dir() and not any(self.folder.iterdir())):
            return
        earlier = self._earlier_summary()
        if earlier is None:
            problem = (
                "is there, and holds something other than a cluster's output. Name a new or empty folder"
            )
            raise DeltaError(Status.USAGE, f"-output {self.folder} {problem}")
        now = summary_of(metadata)
        if not self.overwrite and any(earlier.get(name) != now[name] for name in ("store", "base_run")):
            problem = "holds the delta of an earlier run. Name another folder, or add -overwrite"
            raise DeltaError(Status.USAGE, f"-output {self.folder} {problem}")

    def _earlier_summary(self) -> dict[str, object] | None:
        try:
            found = json.loads((self.folder / SUMMARY).read_text())
        except (OSError, ValueError):
            return None
        only_ours = all(path.name == SUMMARY or path.match("part-*.*") for path in self.folder.iterdir())
        return found if only_ours and isinstance(found, dict) else None


@contextmanager
def _alone(folder: Path) -> Iterator[None]:
    """Two runs must not swap each other's output around a commit. The lock ends with the process."""
    path = folder.with_name(f".{folder.name}.lock")
    with path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            mine = os.path.samestat(os.fstat(lock.fileno()), path.stat())
        except (BlockingIOError, FileNotFoundError):
            mine = False
        if not mine:
            raise DeltaError(
                Status.CONFLICT, f"another run is writing {folder}. Wait, or name another folder"
            )
        try:
            yield
        finally:
            path.unlink(missing_ok=True)


@contextmanager
def reserve(name: str, driver: str, overwrite: bool, metadata: Mapping[str, str]) -> Iterator[Output]:
    """The output of one run. At the end its drafts go, with those that killed runs left."""
    if name.startswith("/vsi"):
        raise DeltaError(Status.USAGE, f"-output {name} does not work on a cluster; name a shared folder")
    folder = Path(name).resolve()
    output = Output(folder, driver, overwrite, folder.parent / f".{folder.name}.{secrets.token_hex(8)}.draft")
    output.check_room(metadata)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with _alone(folder):
        try:
            (output.staging / "parts").mkdir(parents=True)
            yield output
        finally:
            for staging in list(folder.parent.glob(f".{glob.escape(folder.name)}.{'[0-9a-f]' * 16}.draft")):
                shutil.rmtree(staging, ignore_errors=True)
