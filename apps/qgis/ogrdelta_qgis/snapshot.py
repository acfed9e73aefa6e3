"""A delta's table, copied to a GeoPackage. So the map and the list keep showing the delta that was opened."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from ctypes import POINTER, byref, c_char_p, c_int, c_void_p
from functools import cache
from pathlib import Path
from typing import Any

import ogrdelta
from ogrdelta import library
from ogrdelta.errors import Status, error_of
from ogrdelta.library import TEXTS, Progress, encode, encode_list, reporting
from osgeo import gdal

# Names that no delivery has.
LAYER, FID = "rows", "ogrdelta_row"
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


def write(delta: ogrdelta.Delta, name: str | None, path: Path, progress: Progress) -> None:
    """Copy the table of that name, or the first. Its rows keep their order, and count from 1."""
    c, table = _load(library.path()).c, delta.table(name)
    words = ["-f", "GPKG", "-nln", LAYER, "-unsetFid", "-unsetFieldWidth", "-progress"]
    words += [word for option in LAYER_OPTIONS for word in ("-lco", option)]
    with delta.handle() as handle, reporting(progress) as report:
        gdal.ErrorReset()
        source = c_void_p(c.ogrdelta_dataset(handle))
        options = c.GDALVectorTranslateOptionsNew(encode_list([*words, name] if name else words), None)
        c.GDALVectorTranslateOptionsSetProgress(options, report, None)
        written = source and c.GDALVectorTranslate(encode(path), None, 1, byref(source), options, None)
        c.GDALClose(written)
        c.GDALClose(source)
        c.GDALVectorTranslateOptionsFree(options)
        reason = gdal.GetLastErrorMsg() or "it lacks rows"
        if not written or len(Snapshot(path)) != len(table):
            raise error_of(Status.FAILED, f"cannot copy {table.name} to {path}: {reason}")


class Snapshot:
    """Reads such a copy."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._dataset = gdal.OpenEx(str(path), gdal.OF_VECTOR)
        if not self._dataset:
            raise error_of(Status.FAILED, f"cannot read {path}: {gdal.GetLastErrorMsg()}")
        self._layer = self._dataset.GetLayer(0)

    def __len__(self) -> int:
        return int(self._layer.GetFeatureCount())

    def __getitem__(self, fid: int) -> Any:
        """An ogr.Feature."""
        return self._layer.GetFeature(fid)

    def listing(self) -> Iterator[tuple[int, str, str]]:
        """Each row's FID, its kind, and its two hashes."""
        hashes = "ifnull(delta_old_hash, '') || ifnull(delta_new_hash, '')"
        with closing(sqlite3.connect(self.path)) as file:
            yield from file.execute(f"SELECT {FID}, delta_kind, {hashes} FROM {LAYER} ORDER BY 1")
