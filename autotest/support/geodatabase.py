"""A zipped FileGDB as a supplier sends it: three layers with domains, aliases and a relationship.

    write(folder / "week1.gdb.zip")
    write(folder / "week2.gdb.zip", parcels=[*PARCELS, ("P9", 2, "C", 1, square(90))], trees=None)

`parcels.owner_id` refers to `owners.owner_id`. Each layer's first column is its key.
"""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr, osr

from support.layers import square

Rows = Iterable[Sequence[Any]]

OWNERS = [(1, "Ada"), (2, "Ben"), (3, "Cem")]
PARCELS = [(f"P{i}", i % 3 + 1, "RC"[i % 2], i % 4 + 1, square(10 * i)) for i in range(1, 7)]
TREES = [(i, "RC"[i % 2], 2.5 * i, f"POINT ({10 * i + 5} 5)") for i in range(1, 5)]
LAND_USE = {"R": "Residential", "C": "Commercial", "F": "Forest"}

# Each layer's geometry type, and the name, type, alias and domain of its fields. A row ends with its WKT.
LAYERS = {
    "owners": (
        ogr.wkbNone,
        [("owner_id", ogr.OFTInteger, "Owner's number", ""), ("name", ogr.OFTString, "", "")],
    ),
    "parcels": (
        ogr.wkbMultiPolygon,
        [
            ("pin", ogr.OFTString, "Parcel number", ""),
            ("owner_id", ogr.OFTInteger, "", ""),
            ("land_use", ogr.OFTString, "Land use", "land_use"),
            ("floors", ogr.OFTInteger, "", "floors"),
        ],
    ),
    "trees": (
        ogr.wkbPoint,
        [
            ("tree_id", ogr.OFTInteger, "", ""),
            ("land_use", ogr.OFTString, "", "land_use"),
            ("height", ogr.OFTReal, "Height in metres", "height"),
        ],
    ),
}


def write(
    path: Path,
    *,
    owners: Rows | None = OWNERS,
    parcels: Rows | None = PARCELS,
    trees: Rows | None = TREES,
    land_use: Mapping[str, str] = LAND_USE,
    floors: tuple[int, int] = (1, 40),
) -> Path:
    """Write NAME.gdb.zip, replacing what was there. None leaves a layer out."""
    folder = path.with_suffix("")
    dataset = gdal.GetDriverByName("OpenFileGDB").Create(str(folder), 0, 0, 0, gdal.GDT_Unknown)
    for domain in [
        ogr.CreateCodedFieldDomain("land_use", "Use of the land", ogr.OFTString, 0, dict(land_use)),
        ogr.CreateRangeFieldDomain("floors", "Storeys", ogr.OFTInteger, 0, floors[0], True, floors[1], True),
        ogr.CreateRangeFieldDomain("height", "", ogr.OFTReal, 0, 0.5, True, 120.0, True),
    ]:
        assert dataset.AddFieldDomain(domain)
    for name, rows in {"owners": owners, "parcels": parcels, "trees": trees}.items():
        if rows is not None:
            _add_layer(dataset, name, rows)
    if owners is not None and parcels is not None:
        del dataset  # a layer is registered only as its file closes
        dataset = gdal.OpenEx(str(folder), gdal.OF_VECTOR | gdal.OF_UPDATE)
        assert dataset.AddRelationship(_ownership())
    del dataset
    shutil.make_archive(str(folder), "zip", folder.parent, folder.name)
    shutil.rmtree(folder)
    return path


def _add_layer(dataset: Any, name: str, rows: Rows) -> None:
    shape, fields = LAYERS[name]
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(25832)
    options = [f"LAYER_ALIAS=The town's {name}"]
    layer = dataset.CreateLayer(name, None if shape == ogr.wkbNone else crs, shape, options)
    for field_name, field_type, alias, domain in fields:
        field = ogr.FieldDefn(field_name, field_type)
        field.SetAlternativeName(alias)
        field.SetDomainName(domain)
        layer.CreateField(field)
    for row in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        for i in range(len(fields)):
            feature[i] = row[i]
        if shape != ogr.wkbNone:
            feature.SetGeometry(ogr.CreateGeometryFromWkt(row[-1]))
        layer.CreateFeature(feature)


def _ownership() -> Any:
    relationship = gdal.Relationship("ownership", "owners", "parcels", gdal.GRC_ONE_TO_MANY)
    relationship.SetLeftTableFields(["owner_id"])
    relationship.SetRightTableFields(["owner_id"])
    relationship.SetForwardPathLabel("owns")
    relationship.SetBackwardPathLabel("is owned by")
    return relationship
