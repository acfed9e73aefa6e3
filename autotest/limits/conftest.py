"""The fixture `capped`: a project whose programs run under a cap on memory and on CPU time.

The caps are many times what is needed. Work that is quadratic at these sizes takes minutes or hours.
"""

import resource
import sqlite3
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

from support import build
from support.project import Outcome, Project

MIB = 1 << 20
KINDS = ("inserted", "updated", "deleted")


class Capped(Project):
    def under_cap(self, *command: str | Path, memory: int = 2048 * MIB, status: int | None = 0) -> Outcome:
        def cap() -> None:
            resource.setrlimit(resource.RLIMIT_AS, (memory, memory))
            resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

        # Each thread takes address space, so the number of CPUs must play no part.
        return self.run("env", "GDAL_NUM_THREADS=2", *command, status=status, preexec_fn=cap)

    def counts(self, verb: str = "status") -> dict[str, int]:
        """The kinds that occur in the pending delta, which `commit` also commits."""
        said = self.under_cap(build.COMMAND, verb, "policy.yaml", "-json", "-accept").json
        return {kind: said[kind] for kind in KINDS if said[kind]}

    def refused(self, memory: int = 2048 * MIB) -> str:
        """What ogr2ogr says when it refuses the policy. It must not crash, or touch the store."""
        before = self.stored()
        done = self.under_cap("ogr2ogr", "out.gpkg", "DELTA:policy.yaml", memory=memory, status=1)
        assert self.stored() == before
        assert not (self.folder / "out.gpkg").exists()
        return done.stderr

    def deliver_raw(self, rows: Iterable[Sequence[Any]], columns: str = "id:int v geometry") -> Path:
        """A GeoPackage, written quickly and without GDAL's checks. The last value is WKB or None."""
        path = self.deliver([], columns, options=["-lco", "SPATIAL_INDEX=NO", "-lco", "GEOMETRY_NAME=geom"])
        names = [column.partition(":")[0] for column in columns.split()[:-1]] + ["geom"]
        header = b"GP\0\1" + (25832).to_bytes(4, "little")
        with closing(sqlite3.connect(path)) as file, file:
            file.executemany(
                f"INSERT INTO things ({','.join(names)}) VALUES ({','.join('?' * len(names))})",
                ((*row[:-1], row[-1] and header + row[-1]) for row in rows),
            )
        return path


@pytest.fixture
def capped(tmp_path: Path) -> Capped:
    return Capped(tmp_path / "project")
