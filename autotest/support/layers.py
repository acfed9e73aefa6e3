"""Rows to and from any vector format."""

import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr, osr

from support import build

gdal.UseExceptions()
ogr.UseExceptions()
osr.UseExceptions()

Row = dict[str, Any]

# File extension: the driver, and the layer options that let it hold the most.
FORMATS = {
    "gpkg": ("GPKG", []),
    "shp": ("ESRI Shapefile", ["ENCODING=UTF-8"]),
    "geojson": ("GeoJSON", []),
    "geojsonl": ("GeoJSONSeq", []),
    "fgb": ("FlatGeobuf", ["SPATIAL_INDEX=NO"]),
    "gdb": ("OpenFileGDB", []),
    "csv": ("CSV", ["GEOMETRY=AS_WKT"]),
    "gml": ("GML", []),
    "xlsx": ("XLSX", []),
    "ods": ("ODS", []),
    "sqlite": ("SQLite", []),
    "parquet": ("Parquet", []),
}

TYPES = {
    "str": (ogr.OFTString, ogr.OFSTNone),
    "json": (ogr.OFTString, ogr.OFSTJSON),
    "bool": (ogr.OFTInteger, ogr.OFSTBoolean),
    "int16": (ogr.OFTInteger, ogr.OFSTInt16),
    "int32": (ogr.OFTInteger, ogr.OFSTNone),
    "int": (ogr.OFTInteger64, ogr.OFSTNone),
    "float32": (ogr.OFTReal, ogr.OFSTFloat32),
    "float": (ogr.OFTReal, ogr.OFSTNone),
    "date": (ogr.OFTDate, ogr.OFSTNone),
    "time": (ogr.OFTTime, ogr.OFSTNone),
    "datetime": (ogr.OFTDateTime, ogr.OFSTNone),
    "bytes": (ogr.OFTBinary, ogr.OFSTNone),
    "strs": (ogr.OFTStringList, ogr.OFSTNone),
    "int32s": (ogr.OFTIntegerList, ogr.OFSTNone),
    "ints": (ogr.OFTInteger64List, ogr.OFSTNone),
    "floats": (ogr.OFTRealList, ogr.OFSTNone),
}


def points(count: int, v: Any = "x", start: int = 1) -> list[tuple[Any, ...]]:
    """Rows for the default columns, with the ids from `start` on."""
    return [(i, v, f"POINT ({i} 0)") for i in range(start, start + count)]


def square(x: float = 0, y: float = 0, side: float = 10) -> str:
    """The WKT of a square with its lower left corner at x, y."""
    corners = [(x, y), (x + side, y), (x + side, y + side), (x, y + side), (x, y)]
    return "POLYGON ((" + ",".join(f"{a!r} {b!r}" for a, b in corners) + "))"


def write(
    target: Path | str,
    rows: Iterable[Sequence[Any]],
    columns: str | Sequence[str] = "id v geometry",
    *,
    layer: str = "things",
    crs: str | None = "EPSG:25832",
    options: Sequence[str] = (),
) -> None:
    """Write rows, replacing what was there, to a file in the format of its extension or to a PG: string.

    A column is `name`, or `name:type` with a type from TYPES; without one it has that of its first value.
    The column `geometry`, and any of the type `geometry`, holds WKT. `options` are ogr2ogr's.
    """
    table = list(rows)
    dataset = gdal.GetDriverByName("MEM" if build.GDAL_VERSION >= (3, 11) else "Memory").Create(
        "", 0, 0, 0, 0
    )
    memory = dataset.CreateLayer(layer, geom_type=ogr.wkbNone)
    specs = columns.split() if isinstance(columns, str) else columns
    fields = [_add_column(memory, spec, [row[i] for row in table], crs) for i, spec in enumerate(specs)]
    for row in table:
        feature = ogr.Feature(memory.GetLayerDefn())
        for (name, kind), value in zip(fields, row, strict=True):
            _set(feature, name, kind, value)
        memory.CreateFeature(feature)
    convert(dataset, target, options)


def convert(source: Any, target: Path | str, options: Sequence[str] = ()) -> None:
    """Copy a dataset, or the one that a path names, as ogr2ogr would, replacing what was there."""
    if str(target).startswith("PG:"):
        driver, layer_options = "PostgreSQL", ["OVERWRITE=YES"]
    else:
        driver, layer_options = FORMATS[Path(target).suffix[1:]]
        remove(Path(target))
    arguments = ["-f", driver, *(word for option in layer_options for word in ("-lco", option)), *options]
    if str(target).startswith("PG:"):
        arguments.append("-overwrite")
    gdal.PushErrorHandler("CPLQuietErrorHandler")
    try:
        gdal.VectorTranslate(
            str(target), str(source) if isinstance(source, Path) else source, options=arguments
        )
    finally:
        gdal.PopErrorHandler()


def remove(path: Path) -> None:
    """Remove a file or a folder, if it is there."""
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def read(source: Path | str, layer: str | int = 0) -> list[Row]:
    """The rows of a layer of any dataset."""
    dataset = gdal.OpenEx(str(source), gdal.OF_VECTOR)
    return [row_of(feature) for feature in dataset.GetLayer(layer)]


def row_of(feature: Any) -> Row:
    """A feature's fields by name and, if its layer is spatial, its first geometry as WKT under `geometry`.

    A whole coordinate is always spelt 2, where GDAL sometimes writes 2.0.
    """
    row: Row = {}
    for i in range(feature.GetFieldCount()):
        field = feature.GetFieldDefnRef(i)
        if not feature.IsFieldSetAndNotNull(i):
            row[field.GetName()] = None
        elif field.GetType() == ogr.OFTBinary:
            row[field.GetName()] = bytes(feature.GetFieldAsBinary(i))
        else:
            row[field.GetName()] = feature.GetField(i)
    if feature.GetGeomFieldCount():
        shape = feature.GetGeomFieldRef(0)
        row["geometry"] = None if shape is None else re.sub(r"\.0\b", "", shape.ExportToIsoWkt())
    return row


def _add_column(layer: Any, spec: str, values: list[Any], crs: str | None) -> tuple[str, str]:
    name, _, kind = spec.partition(":")
    present = [value for value in values if value is not None]
    if "geometry" in (name, kind):
        types = {ogr.CreateGeometryFromWkt(wkt).GetGeometryType() for wkt in present}
        field = ogr.GeomFieldDefn(name if kind else "", types.pop() if len(types) == 1 else ogr.wkbUnknown)
        if crs:
            reference = osr.SpatialReference()
            reference.SetFromUserInput(crs)
            reference.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
            field.SetSpatialRef(reference)
        layer.CreateGeomField(field)
        return field.GetName(), "geometry"
    kind = kind or (type(present[0]).__name__ if present else "str")
    field = ogr.FieldDefn(name, TYPES[kind][0])
    field.SetSubType(TYPES[kind][1])
    layer.CreateField(field)
    return name, kind


def _set(feature: Any, name: str, kind: str, value: Any) -> None:
    if kind == "geometry":
        if value is not None:
            feature.SetGeomField(
                feature.GetGeomFieldIndex(name) if name else 0, ogr.CreateGeometryFromWkt(value)
            )
    elif value is None:
        feature.SetFieldNull(name)
    elif kind == "bytes":
        feature.SetFieldBinaryFromHexString(name, value.hex())
    else:
        feature[feature.GetFieldIndex(name)] = int(value) if isinstance(value, bool) else value
