"""The benchmark's data has the delta that it claims, and its checks refuse any other."""

import json
import sqlite3
from contextlib import closing

import pytest
from benchmark.data import Data
from benchmark.parcels import Export, Layer
from osgeo import ogr


def read(path):
    """By key: the hashed values, and the vertices in an order that no export changes."""
    dataset = ogr.Open(str(path))
    rows = {}
    for feature in dataset.GetLayer(0):
        values, shape = feature.items(), feature.GetGeometryRef()
        del values["last_exported_at"], values["internal_row_version"]
        points = shape.GetGeometryRef(0).GetPoints() if shape.GetGeometryCount() else shape.GetPoints()
        rows[values["stable_id"]] = values, sorted(set(points))
    return rows


def differs(old, new):
    pairs = zip(old[1], new[1], strict=True)
    return old[0] != new[0] or any(abs(a[0] - b[0]) > 0.001 for a, b in pairs)


def compare(old, new):
    for key in sorted(old | new):
        if key not in old or key not in new:
            yield key, "inserted" if key in new else "deleted"
        elif differs(old[key], new[key]):
            yield key, "updated"


@pytest.mark.parametrize(
    ("layer", "old", "new"),
    [
        (Layer(2000), Export(1), Export(2)),
        (Layer(2000), Export(1), Export(2, shuffled=True, dense=True)),
        (Layer(2000), Export(1), Export(2, exact=True)),
        (Layer(2000), Export(1), Export(2, on_grid=True)),
        (Layer(2000), Export(2, on_grid=True), Export(3, on_grid=True)),
        (Layer(10, vertices=500, lines=True), Export(1), Export(2)),
        (Layer(100, more_columns=194), Export(1), Export(2)),
    ],
)
def test_the_truth_is_the_difference_of_the_files(tmp_path, layer, old, new):
    data = Data(tmp_path, layer)
    before, after, truth = read(data.delivery(old)), read(data.delivery(new)), data.truth(new.week)
    assert list(compare(before, after)) == list(truth.changes())
    assert (len(before), len(after)) == (truth.rows_before, truth.rows)
    assert all(len(rows) for rows in truth.kinds.values())


def test_a_third_of_the_rings_are_spelt_anew(tmp_path):
    def blobs(export):
        with closing(sqlite3.connect(Data(tmp_path, Layer(2000)).delivery(export))) as database:
            return set(database.execute("SELECT geom FROM parcels"))

    assert 600 < len(blobs(Export(1)) - blobs(Export(2))) < 750
    assert len(blobs(Export(1)) - blobs(Export(2, exact=True))) < 20


def test_only_the_true_delta_passes(tmp_path):
    truth = Data(tmp_path, Layer(100)).truth(2)
    true = list(truth.changes())

    def check(rows):
        with closing(sqlite3.connect(tmp_path / "out.gpkg")) as database, database:
            database.executescript(
                "DROP TABLE IF EXISTS parcels; CREATE TABLE parcels (stable_id, delta_kind)"
            )
            database.executemany("INSERT INTO parcels VALUES (?, ?)", rows)
        truth.check_export(tmp_path / "out.gpkg")

    check(reversed(true))
    for wrong in true[:-1], [*true, true[0]], [(true[0][0], "rehashed"), *true[1:]]:
        with pytest.raises(RuntimeError, match="the delta"):
            check(wrong)
    with pytest.raises(RuntimeError, match="the counts"):
        truth.check_counts(json.dumps({kind: len(rows) for kind, rows in truth.kinds.items()}))
