"""Three weeks of a synthetic layer, and the true deltas between them.

In weeks 2 and 3, 1 % of the features really change. The others are only exported again: with a new
timestamp, and for a third of the polygons with another start vertex or ring direction.
"""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from osgeo import ogr, osr

Integers = NDArray[np.int64]
Reals = NDArray[np.float64]

EPSG = 25832
LAND_USE = np.array(["RES", "COM", "IND", "AGR", "FOR", "MIX"], dtype=object)
OWNERSHIP = np.array(["private", "municipal", "state", "disputed"], dtype=object)
FIELDS = {
    "stable_id": ogr.OFTString,
    "land_use_code": ogr.OFTString,
    "ownership_status": ogr.OFTString,
    "area_m2": ogr.OFTReal,
    "last_exported_at": ogr.OFTDateTime,
    "internal_row_version": ogr.OFTInteger,
}
SAME, RETAGGED, MOVED, DELETED, INSERTED = range(5)
SHARES = [0.99, 0.004, 0.003, 0.0015, 0.0015]
VERTICES_AT_ONCE = 1_000_000
FILEGDB_ORIGIN, FILEGDB_SCALE = -2147483647.0, 10_000.0

# A GeoPackage header with an envelope, then the WKB up to the first vertex.
_HEAD = [("magic", "S4"), ("srs", "<i4"), ("box", "<f8", 4), ("order", "u1"), ("type", "<u4")]
LINE_HEAD = np.dtype([*_HEAD, ("count", "<u4")])
POLYGON_HEAD = np.dtype([*_HEAD, ("rings", "<u4"), ("count", "<u4")])


@dataclass(frozen=True)
class Layer:
    count: int
    vertices: int = 0  # of each feature; 0 is 4 to 200, about 12 on average
    lines: bool = False
    more_columns: int = 0
    seed: int = 1

    @property
    def more_fields(self) -> dict[str, int]:
        kinds = [ogr.OFTInteger, ogr.OFTReal, ogr.OFTString]
        return {f"c{column:03d}": kinds[column % 3] for column in range(self.more_columns)}


@dataclass(frozen=True)
class Export:
    """How one week is written."""

    week: int
    shuffled: bool = False
    dense: bool = False  # FIDs count the rows; otherwise each absent feature leaves a gap
    exact: bool = False  # without the noise, for tools that compare bytes
    on_grid: bool = False  # coordinates as a FileGDB gives them back
    noisy: bool = False  # every vertex is off by up to 0.9 mm on each axis


def key(index: int) -> str:
    return f"PARCEL-{index // 100_000:03d}-{index // 100 % 1000:03d}-{index % 100:02d}"


def _places(sizes: Integers) -> tuple[Integers, Integers]:
    """For runs of these sizes laid end to end: the run that each item is in, and its place in that run."""
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) - (np.cumsum(sizes) - sizes)[owner]


class Parcels:
    """Star-shaped polygons, or their outlines left open, on a square lattice."""

    def __init__(self, layer: Layer) -> None:
        rng, count = np.random.default_rng(layer.seed), layer.count
        self.layer = layer
        self.step = max(1, VERTICES_AT_ONCE // (layer.vertices or 12 + layer.more_columns))
        self.sizes: Integers = np.clip(rng.lognormal(2.3, 0.7, count), 4, 200).astype(np.int64)
        if layer.vertices:
            self.sizes[:] = layer.vertices
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.xy = np.empty((int(self.sizes.sum()), 2))
        for first in range(0, count, self.step):
            self._draw(rng, first)
        self.land_use = rng.integers(len(LAND_USE), size=count)
        self.ownership = rng.integers(len(OWNERSHIP), size=count)
        self.area = rng.uniform(300, 1100, count).round(2)

        second = rng.choice(len(SHARES), size=count, p=SHARES)
        self.noise = rng.integers(6, size=count)
        third = rng.choice(len(SHARES), size=count, p=SHARES)
        # However small the layer, each fate occurs. What is inserted in week 3 is what week 2 deleted.
        second[:7] = [RETAGGED, MOVED, DELETED, INSERTED, SAME, SAME, SAME]
        third[4:7] = [RETAGGED, MOVED, DELETED]
        third[third == INSERTED] = SAME
        third[second == DELETED] = INSERTED
        self.fates = {1: np.where(second == INSERTED, DELETED, INSERTED), 2: second, 3: third}

    def _draw(self, rng: np.random.Generator, first: int) -> None:
        sizes = self.sizes[first : first + self.step]
        owner, place = _places(sizes)
        scale, side = max(1.0, self.layer.vertices / 2000), int(self.layer.count**0.5) + 1
        angle, radius = 2 * np.pi * place / sizes[owner], rng.uniform(10, 19, len(owner))
        xy = self.xy[self.starts[first] :][: len(owner)]
        xy[:, 0] = 400_000 + scale * ((first + owner) % side * 40 + radius * np.cos(angle))
        xy[:, 1] = 5_500_000 + scale * ((first + owner) // side * 40 + radius * np.sin(angle))

    def truth(self, week: int) -> dict[str, Integers]:
        """The indices of the features that a week inserts, updates and deletes."""
        fate = self.fates[week]
        return {
            "inserted": np.flatnonzero(fate == INSERTED),
            "updated": np.flatnonzero((fate == RETAGGED) | (fate == MOVED)),
            "deleted": np.flatnonzero((fate == DELETED) & (week > 1)),
        }

    def _times(self, fate: int, rows: Integers, week: int) -> Integers:
        """How often each row has met a fate by that week."""
        times = np.zeros(len(rows), np.int64)
        for past in range(2, week + 1):
            times += self.fates[past][rows] == fate
        return times

    def _vertices(self, rows: Integers, counts: Integers, export: Export) -> Reals:
        owner, place = _places(counts)
        sizes = self.sizes[rows][owner]
        if export.week > 1 and not export.exact and not self.layer.lines:
            noise = ((self.noise[rows] + 2 * export.week - 4) % 6)[owner]
            place = np.where(noise == 0, place + 2, np.where(noise == 1, sizes - 1 - place, place))
        vertex = self.starts[rows][owner] + place % sizes
        xy: Reals = self.xy[vertex]
        if export.noisy:
            xy += 0.0009 * np.sin(np.outer(vertex + 1, [12.9898, 78.233]))
        xy[:, 0] += 0.01 * self._times(MOVED, rows, export.week)[owner]
        if export.on_grid:
            xy = np.rint((xy - FILEGDB_ORIGIN) * FILEGDB_SCALE) / FILEGDB_SCALE + FILEGDB_ORIGIN
        return xy

    def _blobs(self, rows: Integers, export: Export) -> list[bytes]:
        lines = self.layer.lines
        counts = self.sizes[rows] + (not lines)
        xy, starts = self._vertices(rows, counts, export), np.cumsum(counts) - counts
        head: NDArray[np.void] = np.ones(len(rows), LINE_HEAD if lines else POLYGON_HEAD)
        head["magic"], head["srs"], head["count"] = b"GP\0\3", EPSG, counts
        head["type"] = ogr.wkbLineString if lines else ogr.wkbPolygon
        head["box"][:, 0::2] = np.minimum.reduceat(xy, starts)
        head["box"][:, 1::2] = np.maximum.reduceat(xy, starts)
        heads, size, body = head.tobytes(), head.itemsize, xy.tobytes()
        spans = enumerate(zip((16 * starts).tolist(), (16 * (starts + counts)).tolist(), strict=True))
        return [heads[i * size : (i + 1) * size] + body[start:end] for i, (start, end) in spans]

    def _columns(self, rows: Integers, export: Export) -> Iterator[list[Any]]:
        stamp = 1 if export.exact else export.week
        yield self._blobs(rows, export)
        yield [key(row) for row in rows.tolist()]
        land_use = self.land_use[rows] + self._times(RETAGGED, rows, export.week)
        yield LAND_USE[land_use % len(LAND_USE)].tolist()
        yield OWNERSHIP[self.ownership[rows]].tolist()
        yield self.area[rows].tolist()
        yield [f"2026-01-{stamp * 7:02d}T03:00:00.000Z"] * len(rows)
        yield [stamp] * len(rows)
        for column, kind in enumerate(self.layer.more_fields.values()):
            numbers = rows * (2 * column + 7919) % 100_003
            if kind == ogr.OFTString:
                yield [f"note {number}" for number in numbers.tolist()]
            else:
                yield (numbers if kind == ogr.OFTInteger else numbers / 100).tolist()

    def rows(self, export: Export) -> Iterator[tuple[Any, ...]]:
        count = self.layer.count
        order = np.random.default_rng(export.week).permutation(count) if export.shuffled else np.arange(count)
        present = self.fates[export.week][order] != DELETED
        order, fids = order[present], np.flatnonzero(present) + 1
        if export.dense:
            fids = np.arange(len(order)) + 1
        for first in range(0, len(order), self.step):
            part = slice(first, first + self.step)
            yield from zip(fids[part].tolist(), *self._columns(order[part], export), strict=True)

    def write(self, path: Path, export: Export) -> None:
        """Write a GeoPackage. GDAL makes the table, and SQLite fills it, which is much faster."""
        ogr.UseExceptions()
        path.unlink(missing_ok=True)
        crs = osr.SpatialReference()
        crs.ImportFromEPSG(EPSG)
        fields = FIELDS | self.layer.more_fields
        shape = ogr.wkbLineString if self.layer.lines else ogr.wkbPolygon
        dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path), ["ADD_GPKG_OGR_CONTENTS=NO"])
        table = dataset.CreateLayer("parcels", crs, shape, ["SPATIAL_INDEX=NO"])
        for name, kind in fields.items():
            table.CreateField(ogr.FieldDefn(name, kind))
        del table, dataset
        with closing(sqlite3.connect(path)) as database, database:
            marks = ",".join("?" * (2 + len(fields)))
            database.executemany(f"INSERT INTO parcels VALUES ({marks})", self.rows(export))
