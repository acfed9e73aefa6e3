"""Writes the deliveries of the tutorial's invented town into a folder: python3 generate.py FOLDER

It needs GDAL's Python bindings. The town is the same every time.
"""

import itertools
import math
import random
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from osgeo import ogr, osr

Point = tuple[float, float]
Quad = list[Point]  # south-west, south-east, north-east, north-west
Feature = dict[str, Any]  # its values, and its vertices under "shape"
Town = dict[str, list[Feature]]

ORIGIN = (512_000, 5_704_000)  # in EPSG:25832
SHAPES = {
    "parcels": ogr.wkbPolygon,
    "buildings": ogr.wkbPolygon,
    "streets": ogr.wkbLineString,
    "trees": ogr.wkbPoint,
    "water": ogr.wkbPolygon,
}

# A letter for each block, with north at the top: houses, shops, the market, the church, the school, works,
# a park, a field, a wood, and the river.
PLAN = ["ffhhffo", "fhhchho", "hhsmshf", "~~~~~~~", "wwshphf", "fhhehff"]
COLUMNS = [-45, 85, 175, 262, 345, 435, 530, 665]
ROWS = [-25, 75, 145, 200, 268, 338, 440]
AVENUES = {
    1: "West Lane",
    2: "Mill Road",
    3: "High Street",
    4: "Church Street",
    5: "Park Road",
    6: "Wood Lane",
}
ROADS = {1: "School Road", 2: "South Quay", 3: "North Quay", 4: "Market Street", 5: "Orchard Way"}
BRIDGES = (3, 5)
USES = {
    "h": "housing",
    "s": "shops",
    "m": "market",
    "c": "church",
    "e": "school",
    "w": "industry",
    "p": "park",
    "f": "farmland",
    "o": "woodland",
}


def bend(x: float, y: float) -> Point:
    """From the plan's square grid to the ground, where the streets follow the river."""
    return x + 0.16 * y + 15 * math.sin(y / 85 + x / 210), y + 34 * math.sin(x / 115 + 0.4) + y * x / 5200


def within(quad: Quad, u: float, v: float) -> Point:
    """The point at these shares of the quad's width and height."""
    weights = [(1 - u) * (1 - v), u * (1 - v), u * v, (1 - u) * v]
    x, y = (sum(w * corner[axis] for w, corner in zip(weights, quad, strict=True)) for axis in (0, 1))
    return x, y


def part(quad: Quad, west: float, south: float, east: float, north: float) -> Quad:
    return [within(quad, u, v) for u, v in [(west, south), (east, south), (east, north), (west, north)]]


def add(town: Town, layer: str, shape: list[Point], **values: Any) -> Feature:
    """Parcels, buildings and streets are numbered. Trees have no id."""
    if layer in ("parcels", "buildings", "streets"):
        key = f"{layer[:-1]}_id"
        number = 1 + max((int(other[key][2:]) for other in town[layer]), default=100)
        values = {key: f"{layer[0].upper()}-{number}", **values}
    town[layer].append({**values, "shape": shape})
    return town[layer][-1]


def plant(town: Town, chance: random.Random, place: Point, *species: str) -> None:
    add(town, "trees", [place], species=chance.choice(species), planted=chance.randint(1950, 2020))


def build_plots(town: Town, chance: random.Random, block: Quad, use: str) -> None:
    """Two rows of plots, back to back, with the buildings near the street."""
    count = 5 if use == "shops" else 4
    edges = [0, *((i + chance.uniform(-0.17, 0.17)) / count for i in range(1, count)), 1]
    for street in 0, 1:
        for west, east in itertools.pairwise(edges):
            plot = part(block, west, street, east, 0.5)
            add(town, "parcels", plot, land_use=use)
            side, front = (0.04, 0.03) if use == "shops" else (chance.uniform(0.15, 0.28), 0.14)
            back = front + chance.uniform(0.33, 0.45) + 0.2 * (use == "shops")
            floors = chance.randint(1, 2) + (use == "shops")
            add(town, "buildings", part(plot, side, front, 1 - side, back), use=use, floors=floors)
            if use == "housing" and chance.random() < 0.2:
                plant(town, chance, within(plot, chance.uniform(0.2, 0.8), 0.82), "apple", "cherry", "birch")


def build_block(town: Town, chance: random.Random, block: Quad, use: str) -> None:
    if use in ("housing", "shops"):
        build_plots(town, chance, block, use)
        return
    add(town, "parcels", block, land_use=use)
    outlines = {
        "church": "20,40 55,40 55,22 67,22 67,40 80,40 80,60 67,60 67,78 55,78 55,60 20,60",
        "school": "15,45 30,45 30,70 70,70 70,45 85,45 85,90 15,90",
        "industry": "10,20 60,20 60,45 88,45 88,85 10,85",
        "market": "38,60 62,60 62,88 38,88",
    }
    if use in outlines:
        corners = [corner.split(",") for corner in outlines[use].split()]
        add(
            town,
            "buildings",
            [within(block, int(u) / 100, int(v) / 100) for u, v in corners],
            use=use,
            floors=2,
        )
    for _ in range({"park": 14, "woodland": 22}.get(use, 0)):
        place = within(block, chance.uniform(0.06, 0.94), chance.uniform(0.08, 0.92))
        plant(town, chance, place, "oak", "beech", "ash", "maple")


def first_week() -> Town:
    chance = random.Random(7)
    town: Town = {layer: [] for layer in SHAPES}
    for row, letters in enumerate(reversed(PLAN)):
        for column, letter in enumerate(letters):
            if letter in USES:
                west, east, south, north = COLUMNS[column] + 5, COLUMNS[column + 1] - 5, *ROWS[row : row + 2]
                corners = [(west, south + 5), (east, south + 5), (east, north - 5), (west, north - 5)]
                build_block(town, chance, [bend(*corner) for corner in corners], USES[letter])
    for row, name in ROADS.items():
        add(town, "streets", [bend(x, ROWS[row]) for x in COLUMNS], name=name, surface="asphalt")
    for column, name in AVENUES.items():
        for rows in [ROWS] if column in BRIDGES else [ROWS[:3], ROWS[3:]]:
            surface = "gravel" if "Lane" in name else "asphalt"
            add(town, "streets", [bend(COLUMNS[column], y) for y in rows], name=name, surface=surface)
    banks = [[bend(x, y + 3 * math.sin(x / 37 + y)) for x in range(-70, 700, 20)] for y in (160, 185)]
    add(town, "water", banks[0] + banks[1][::-1], name="River Alder")
    for x in range(100, 530, 24):
        if all(abs(x - COLUMNS[column]) > 8 for column in BRIDGES):
            plant(town, chance, bend(x, 192), "lime", "willow")
    return town


def nearest(town: Town, layer: str, x: float, y: float) -> Feature:
    """The feature whose middle is nearest to this place of the plan."""

    def distance(feature: Feature) -> float:
        middle = [sum(axis) / len(axis) for axis in zip(*feature["shape"], strict=True)]
        return math.dist(middle, bend(x, y))

    return min(town[layer], key=distance)


def move(feature: Feature, east: float, north: float) -> None:
    feature["shape"] = [(x + east, y + north) for x, y in feature["shape"]]


def second_week(town: Town) -> None:
    """A few edits of every kind."""
    barn = part(nearest(town, "parcels", 590, 110)["shape"], 0.12, 0.3, 0.36, 0.62)
    add(town, "buildings", barn, use="barn", floors=1)
    town["buildings"].remove(nearest(town, "buildings", 130, 110))
    nearest(town, "parcels", 130, 110)["land_use"] = "vacant"
    nearest(town, "buildings", 390, 215)["floors"] += 1
    house = nearest(town, "buildings", 205, 285)
    house["shape"] = part(house["shape"], 0, 0, 1, 1.6)
    nearest(town, "streets", 85, 320)["surface"] = "asphalt"
    town["trees"].remove(nearest(town, "trees", 390, 110))
    move(nearest(town, "trees", 200, 192), 0.6, 0.4)
    for x in 280, 303, 326:
        add(town, "trees", [bend(x, 216)], species="plane", planted=2026)


def third_week(town: Town) -> None:
    """A shop gains a floor, and the school is moved by mistake."""
    nearest(town, "buildings", 215, 135)["floors"] += 1
    move(nearest(town, "buildings", 303, 40), 300, 0)


def fourth_week(town: Town) -> None:
    """The school is back, and a field is split into three."""
    move(next(building for building in town["buildings"] if building["use"] == "school"), -300, 0)
    field = nearest(town, "parcels", 390, 390)
    for west, east in itertools.pairwise([0, 0.33, 0.67, 1]):
        add(town, "parcels", part(field["shape"], west, 0, east, 1), land_use="housing")
    town["parcels"].remove(field)


def north_bank(town: Town) -> Town:
    """An export that was made with a filter still on."""
    river = town["water"][0]["shape"]

    def is_north(feature: Feature) -> bool:
        x, y = feature["shape"][0]
        return bool(y > min(river, key=lambda bank: abs(bank[0] - x))[1])

    return town | {"parcels": list(filter(is_north, town["parcels"]))}


def exported(shape: list[Point], kind: int, chance: random.Random) -> Any:
    """The geometry as one export has it: off by under a millimetre, and a ring starts at any vertex."""
    noise = chance.uniform(-0.0003, 0.0003)
    points = [f"{ORIGIN[0] + round(x, 2) + noise:.4f} {ORIGIN[1] + round(y, 2):.4f}" for x, y in shape]
    if kind != ogr.wkbPolygon:
        return ogr.CreateGeometryFromWkt(
            f"{'POINT' if len(points) == 1 else 'LINESTRING'} ({','.join(points)})"
        )
    start = int(chance.random() * len(points))
    return ogr.CreateGeometryFromWkt(f"POLYGON (({','.join(points[start:] + points[: start + 1])}))")


def deliver(town: Town, path: Path, day: str) -> None:
    """Every row gets a new export stamp and a new place in its layer."""
    chance = random.Random(day)
    crs = osr.SpatialReference()
    crs.ImportFromEPSG(25832)
    path.unlink(missing_ok=True)
    dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    dataset.StartTransaction()
    for name, features in town.items():
        layer = dataset.CreateLayer(name, crs, SHAPES[name], ["SPATIAL_INDEX=NO"])
        columns = [column for column in features[0] if column != "shape"]
        for column in columns:
            is_number = isinstance(features[0][column], int)
            layer.CreateField(ogr.FieldDefn(column, ogr.OFTInteger if is_number else ogr.OFTString))
        layer.CreateField(ogr.FieldDefn("exported_at", ogr.OFTDate))
        for feature in sorted(features, key=lambda _: chance.random()):
            row = ogr.Feature(layer.GetLayerDefn())
            for column in columns:
                row[column] = feature[column]
            row["exported_at"] = day
            row.SetGeometry(exported(feature["shape"], SHAPES[name], chance))
            layer.CreateFeature(row)
    dataset.CommitTransaction()
    del layer, dataset
    with closing(sqlite3.connect(path)) as file:
        file.executescript("PRAGMA page_size = 512; VACUUM")  # for a smaller file


def main(folder: Path) -> None:
    ogr.UseExceptions()
    town = first_week()
    deliver(town, folder / "week1.gpkg", "2026-03-02")
    second_week(town)
    deliver(town, folder / "week2.gpkg", "2026-03-09")
    third_week(town)
    deliver(north_bank(town), folder / "week3-partial.gpkg", "2026-03-16")
    deliver(town, folder / "week3.gpkg", "2026-03-17")
    fourth_week(town)
    deliver(town, folder / "week4.gpkg", "2026-03-23")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
