"""A true delta, and the checks that a timed run gave exactly it."""

import heapq
import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import repeat, zip_longest
from pathlib import Path

from benchmark.parcels import Integers, key


def expect(what: str, found: object, true: object) -> None:
    if found != true:
        raise RuntimeError(f"{what}: got {found}, expected {true}")


def expect_rows(what: str, found: Iterable[object], true: Iterable[object]) -> None:
    for found_row, true_row in zip_longest(found, true):
        expect(what, found_row, true_row)


@dataclass(frozen=True)
class Truth:
    """The features' indices rise, and so do their keys."""

    inserted: Integers
    updated: Integers
    deleted: Integers
    rows_before: int

    @property
    def rows(self) -> int:
        return self.rows_before + len(self.inserted) - len(self.deleted)

    @property
    def kinds(self) -> dict[str, Integers]:
        return {"inserted": self.inserted, "updated": self.updated, "deleted": self.deleted}

    def changes(self) -> Iterator[tuple[str, str]]:
        """Each change as a key and a kind, in the order of the keys."""
        kinds = self.kinds.items()
        return heapq.merge(*(zip(map(key, map(int, rows)), repeat(kind)) for kind, rows in kinds))

    def check_counts(self, printed: str) -> None:
        """Check what `ogrdelta -json` printed."""
        true = {kind: len(rows) for kind, rows in self.kinds.items()}
        true |= {"unchanged": self.rows - len(self.inserted) - len(self.updated), "rehashed": 0}
        counts = json.loads(printed)
        expect("the counts", {kind: counts.get(kind) for kind in true}, true)

    def check_export(self, geopackage: Path) -> None:
        with closing(sqlite3.connect(geopackage)) as database:
            rows = database.execute("SELECT stable_id, delta_kind FROM parcels ORDER BY stable_id")
            expect_rows("the delta", rows, self.changes())
