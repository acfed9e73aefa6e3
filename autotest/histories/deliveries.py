"""Rows to a delivery, in a random format and with noise that is no change; and rows back from a layer."""

from pathlib import Path
from random import Random
from typing import Any

from osgeo import ogr, osr

from histories.world import World
from support import layers
from support.layers import Row
from support.postgres import Database

FORMATS = ["gpkg", "geojson", "csv", "shp", "fgb", "sqlite", "gml", "parquet", "pg"]
NUMBERS = ("b", "c", "rev", "stamp", "u")
EAST, NORTH = 400_000, 5_500_000
INTEGERS, REAL, TEXT = [ogr.OFTInteger, ogr.OFTInteger64], [ogr.OFTReal], [ogr.OFTString]


def deliver(
    world: World, rows: list[Row], folder: Path, database: Database, schema: str, named: bool
) -> tuple[str, list[Row]]:
    """Write a delivery of the world. Returns its name, and its rows as they are in it.

    Unless it is `named`, its only layer may have another name than `l`, which a dataset would refuse.
    """
    random = world.random
    extension = random.choice(FORMATS)
    if (extension == "parquet" and not ogr.GetDriverByName("Parquet")) or (
        extension == "fgb" and any(row["g"] is None for row in rows)
    ):
        extension = "gpkg"
    if extension == "pg":
        schema, name = f"{schema}_source", "l" if named else "source"
        database.sql(f"CREATE SCHEMA IF NOT EXISTS {schema}")
        source = f"{database.ogr} schemas={schema}" if named else f"{database.ogr} tables={schema}.{name}"
        dataset, options = ogr.Open(database.ogr, 1), ["OVERWRITE=YES", f"SCHEMA={schema}"]
    else:
        path = folder / (
            f"d{world.deliveries}/l.{extension}" if named else f"d{world.deliveries}.{extension}"
        )
        path.parent.mkdir(exist_ok=True)
        source, name = str(path), "l"
        driver, options = layers.FORMATS[extension]
        dataset = ogr.GetDriverByName(driver).CreateDataSource(source)
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(25832)
    multi = random.random() < 0.3
    layer = dataset.CreateLayer(name, crs, ogr.wkbMultiPolygon if multi else ogr.wkbPolygon, options)
    types = _choose_types(world, extension)
    if any(isinstance(row["b"], str) for row in rows):
        types["b"] = ogr.OFTString
    for column in random.sample(sorted(types), len(types)):
        layer.CreateField(ogr.FieldDefn(column, types[column]))
    in_transaction = dataset.TestCapability(ogr.ODsCTransactions)
    if in_transaction:
        dataset.StartTransaction()
    for row in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        for column in types:
            feature[column] = None if row[column] is None else str(row[column])
        if row["g"]:
            feature.SetGeometry(_square(random, row["g"][0], row["g"][1], multi))
        layer.CreateFeature(feature)
    if in_transaction:
        dataset.CommitTransaction()
    return source, [{column: row[column] for column in [*types, "g"]} for row in rows]


def rows_of(layer: Any) -> list[Row]:
    """The rows as the world spells them, whatever types they travelled in."""
    rows = []
    for feature in layer:
        row = {name.lower(): _spelt(name.lower(), value) for name, value in feature.items().items()}
        shape = feature.GetGeometryRef()
        box = shape.GetEnvelope() if shape and not shape.IsEmpty() else None
        row["g"] = box and (round(box[0] - EAST), round(box[1] - box[0]))
        rows.append(row)
    return rows


def _spelt(name: str, value: Any) -> Any:
    if value is None or value == "":
        return None
    if name == "id" and not str(value).startswith(("P", "k")):
        return str(int(float(value)))
    return float(value) if name in NUMBERS else value


def _choose_types(world: World, extension: str) -> dict[str, int]:
    """A hashed number may come in any type. Some columns outside the hash come and go."""
    random, hashed = world.random, world.settings.hashed
    choices = {
        "id": TEXT if world.prefix else INTEGERS + TEXT,
        "zone": TEXT,
        "a": TEXT,
        "b": INTEGERS + REAL + TEXT if "b" in hashed else INTEGERS,
        "c": REAL + TEXT if "c" in hashed else REAL,
        "d": TEXT,
        "u": INTEGERS,
        "part": TEXT,
        "stamp": INTEGERS,
        "rev": INTEGERS[:1],
        "ts": TEXT if extension in ("shp", "gml") else [ogr.OFTDateTime],
    }
    absent = {name for name in ("c", "d", "u") if name not in hashed and random.random() < 0.4}
    return {name: random.choice(types) for name, types in choices.items() if name not in absent}


def _square(random: Random, x: int, side: int, multi: bool) -> Any:
    """From any corner, either way round, with noise that stays within a cell of the grid."""
    corners = ((0, 0), (1, 0), (1, 1), (0, 1))
    ring = [(EAST + x + i * side + random.uniform(-2e-4, 2e-4), NORTH + j * side) for i, j in corners]
    turn = random.randrange(4)
    ring = (ring[turn:] + ring[:turn])[:: random.choice([1, -1])]
    text = "((" + ",".join(f"{east:.5f} {north}" for east, north in ring + ring[:1]) + "))"
    return ogr.CreateGeometryFromWkt(f"MULTIPOLYGON({text})" if multi else f"POLYGON{text}")
