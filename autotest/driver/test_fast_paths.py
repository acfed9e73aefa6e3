"""A layer large enough for every fast path of the scan and the index gives the answers of the slow ones."""

import json
import random
import sqlite3
import struct
from contextlib import closing

import pytest
from osgeo import gdal

from support import layers

ROWS = 30_000
SQUARE = "POLYGON ((0 0,9 0,9 9,0 9,0 0))"


def change(path, *statements):
    with closing(sqlite3.connect(path)) as delivery, delivery:
        for statement in statements:
            delivery.execute(statement)
        return dict(delivery.execute("SELECT id, v FROM things"))


def expected(before, now):
    found = {
        "inserted": sorted(now.keys() - before.keys()),
        "updated": sorted(key for key in now.keys() & before.keys() if now[key] != before[key]),
        "deleted": sorted(before.keys() - now.keys()),
    }
    return {kind: keys for kind, keys in found.items() if keys}


def grow(path, first, count):
    numbers = f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n LIMIT {count})"
    shape = "(SELECT geom FROM things LIMIT 1)"
    return change(path, f"{numbers} INSERT INTO things (id, v, geom) SELECT i, 'x', {shape} FROM n")


@pytest.fixture
def delivery(project):
    path = project.deliver([(0, "x", SQUARE)], "id v geom:geometry", options=["-lco", "SPATIAL_INDEX=NO"])
    grow(path, 1, ROWS)
    project.ogrdelta("commit", "policy.yaml")
    return path


@pytest.mark.parametrize("format", ["gpkg", "fgb", "shp", "csv"])
def test_threads_and_fast_reads_change_nothing(project, delivery, format):
    before = change(delivery)
    grow(delivery, 10**6, 50)
    now = change(
        delivery, "UPDATE things SET v = 'y' WHERE id % 97 = 0", "DELETE FROM things WHERE id % 89 = 1"
    )
    source = project.folder / f"copy.{format}"
    options = ["GEOMETRY=AS_WKT", "CREATE_CSVT=YES"] if format == "csv" else []
    gdal.VectorTranslate(str(source), str(delivery), layerCreationOptions=options)
    slow = project.export("--config", "OGRDELTA_FAST_READ", "NO", SOURCE=source, NUM_THREADS=1, COMMIT="NO")
    assert slow.changes == expected(before, now)
    for threads in 1, 2, 5:
        assert project.export(SOURCE=source, NUM_THREADS=threads, COMMIT="NO").rows == slow.rows


@pytest.mark.parametrize("count", [4096 * 6, 4096 * 6 + 1])
@pytest.mark.parametrize(("separator", "encoding"), [(",", "utf-8"), (";", "utf-16")])
def test_threads_agree_on_the_rows_of_an_untidy_csv_file(project, count, separator, encoding):
    values = {str(i): f"{'é' * 40}\n{separator}{i}" if i % 7 else "x" for i in range(count)}
    lines = [f'{key}{separator}"{v}"\n' + "\n" * (int(key) % 1024 == 0) for key, v in values.items()]
    source = project.folder / "untidy.csv"
    source.write_text(f"id{separator}v\n" + "".join(lines), encoding)
    project.policy(hash={"geometry": {"method": "none"}})
    for threads in 1, 2, 5:
        rows = project.look(SOURCE=source, NUM_THREADS=threads).rows
        assert [(row["id"], row["v"]) for row in rows] == list(values.items())


def test_a_repeated_key_is_found_across_threads(project, delivery):
    change(delivery, f"UPDATE things SET id = 5 WHERE id = {ROWS}")
    assert '"5"' in project.refusal(NUM_THREADS=4)


def test_the_index_folds_and_splits_without_losing_a_row(project, delivery):
    chance = random.Random(7)
    before = change(delivery)
    for week in range(1, 13):
        grow(delivery, week * 10**6, chance.choice([3, 400, 4000]))
        now = change(
            delivery,
            f"UPDATE things SET v = 'w{week}' WHERE id % {chance.choice([23, 211])} = {week}",
            f"DELETE FROM things WHERE id % 101 = {week}",
        )
        assert project.commit().changes == expected(before, now)
        before = now
    assert len(before) > 2**15
    project.ogrdelta("verify", "policy.yaml")
    project.export(SINCE=0)
    assert {row["id"]: row["v"] for row in layers.read(project.folder / "out.gpkg")} == before


@pytest.mark.parquet
@pytest.mark.parametrize(
    "order",
    [
        "id v bulk geometry box",
        "id v bulk box geometry",
        "box id v bulk geometry",
        "geometry bulk v id box",
        "id geometry box v bulk",
        "id pair tags v bulk geometry box",
    ],
)
def test_geoparquet_in_sections_has_its_boxes_anywhere(project, order):
    import pyarrow.parquet

    ids, sides = range(34_000), ["xmin", "ymin", "xmax", "ymax"]
    shape = {
        "encoding": "WKB",
        "geometry_types": ["Point"],
        "covering": {"bbox": {s: ["box", s] for s in sides}},
    }
    geo = {"version": "1.1.0", "primary_column": "geometry", "columns": {"geometry": shape}}

    def deliver(changed):
        columns = {
            "id": list(ids),
            "v": ["y" if i in changed else "x" for i in ids],
            "pair": [{"a": i, "b": -i} for i in ids],
            "tags": [[i, i + 1] for i in ids],
            "bulk": [f"{i:01000}" for i in ids],
            "geometry": [struct.pack("<BIdd", 1, 1, i / 1000, 50) for i in ids],
            "box": [dict(zip(sides, [i / 1000, 50.0] * 2, strict=True)) for i in ids],
        }
        table = pyarrow.table(
            {name: columns[name] for name in order.split()}, metadata={"geo": json.dumps(geo)}
        )
        pyarrow.parquet.write_table(table, project.folder / "a.parquet", 17_000, compression="none")

    hashed = {"attributes": ["v", "bulk"], "geometry": {"grid_size": "1 mm"}}
    project.policy(source="a.parquet", hash=hashed)
    deliver([])
    project.ogrdelta("commit", "policy.yaml", "--config", "OGRDELTA_FAST_READ", "NO")
    deliver(changed := [0, 16_999, 17_000, 33_999])
    found = project.look(NUM_THREADS=2)
    assert found.changes == {"updated": changed}
    assert [(row["v"], int(row["bulk"])) for row in found.rows] == [("y", i) for i in changed]
