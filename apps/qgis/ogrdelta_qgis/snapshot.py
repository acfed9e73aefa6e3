"""A delta's tables, copied to a GeoPackage. So the map and the list keep showing what was opened."""

import sqlite3
from collections.abc import Iterator, Sequence
from ctypes import POINTER, byref, c_char_p, c_int, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import ogrdelta
from ogrdelta import library
from ogrdelta.errors import Status, error_of
from ogrdelta.library import TEXTS, Progress, encode, encode_list, reporting
from osgeo import gdal

from ogrdelta_qgis.work import part_of

# Names that no delivery has.
FID = "ogrdelta_row"
LAYER_OPTIONS = [f"FID={FID}", "GEOMETRY_NAME=ogrdelta_shape"]


class _Gdal(library.Library):
    """osgeo cannot take over a dataset that C has opened."""

    signatures = {
        **library.Library.signatures,
        "ogrdelta_dataset": (c_void_p, [c_void_p]),
        "GDALVectorTranslateOptionsNew": (c_void_p, [TEXTS, c_void_p]),
        "GDALVectorTranslateOptionsSetProgress": (None, [c_void_p, c_void_p, c_void_p]),
        "GDALVectorTranslateOptionsFree": (None, [c_void_p]),
        "GDALVectorTranslate": (c_void_p, [c_char_p, c_void_p, c_int, POINTER(c_void_p), c_void_p, c_void_p]),
        "GDALClose": (None, [c_void_p]),
    }


_load = cache(_Gdal)


class Snapshot:
    """The copy of one table. Its rows keep their order, and count from 1."""

    def __init__(self, file: Any, name: str) -> None:
        self._file, self.name = file, name
        self._layer = file and file.GetLayerByName(name)

    def __len__(self) -> int:
        return int(self._layer.GetFeatureCount()) if self._layer is not None else 0

    def __getitem__(self, fid: int) -> Any:
        """An ogr.Feature."""
        return self._layer.GetFeature(fid)

    def listing(self, file: sqlite3.Connection) -> Iterator[tuple[int, str, str]]:
        """Each row's FID, its kind, and its two hashes."""
        hashes = "ifnull(delta_old_hash, '') || ifnull(delta_new_hash, '')"
        yield from file.execute(f"SELECT {FID}, delta_kind, {hashes} FROM {self.name} ORDER BY 1")


def _copy(c: Any, table: ogrdelta.Table, path: Path, file: c_void_p, name: str, progress: Progress) -> None:
    """`file` is the open GeoPackage, which the first call makes."""
    words = ["-f", "GPKG", "-nln", name, "-unsetFid", "-unsetFieldWidth", "-progress"]
    words += [word for option in LAYER_OPTIONS for word in ("-lco", option)]
    words += [] if table.name in table.layer.tables else [table.name]
    with table.layer.handle() as handle, reporting(progress) as report:
        gdal.ErrorReset()
        source = c_void_p(c.ogrdelta_dataset(handle))
        options = c.GDALVectorTranslateOptionsNew(encode_list(words), None)
        c.GDALVectorTranslateOptionsSetProgress(options, report, None)
        written = source and c.GDALVectorTranslate(encode(path), file, 1, byref(source), options, None)
        c.GDALClose(source)
        c.GDALVectorTranslateOptionsFree(options)
        if not written:
            raise error_of(Status.FAILED, f"cannot copy {table.name} to {path}: {gdal.GetLastErrorMsg()}")
        file.value = written


def take(tables: Sequence[ogrdelta.Table], path: Path, progress: Progress) -> dict[ogrdelta.Table, Snapshot]:
    """Copy those that have rows into one new file."""
    names = {table: f"rows_{number}" for number, table in enumerate(tables) if len(table)}
    c, written = _load(library.path()).c, c_void_p()
    done, rows = 0, sum(map(len, tables))
    try:
        for table, name in names.items():
            _copy(c, table, path, written, name, part_of(progress, done / rows, (done + len(table)) / rows))
            done += len(table)
    finally:
        c.GDALClose(written)
    file = gdal.OpenEx(str(path), gdal.OF_VECTOR) if names else None
    copies = {table: Snapshot(file, name) for table, name in names.items()}
    if any(len(copy) != len(table) for table, copy in copies.items()):
        raise error_of(Status.FAILED, f"the copy in {path} lacks rows: {gdal.GetLastErrorMsg()}")
    return copies
