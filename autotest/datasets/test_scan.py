"""All layers see one delivery, whatever happens while they are read, and however the threads take turns."""

import resource
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import ogrdelta
import pytest
from osgeo import gdal, ogr

from support import layers
from support.layers import points
from support.project import assert_mentions

FLAT = {"geometry": {"method": "none", "grid_size": None}}


def inserted(town, between):
    """The inserts of `parcels` and `owners`, if `between` is called after the first is read."""
    pending = [between]

    def progress(done):
        if done >= 0.5 and pending:
            pending.pop()()

    with ogrdelta.open(town.policy_path, progress=progress, num_threads=1) as delta:
        assert not pending
        return [layer.counts["inserted"] for layer in delta.layers.values()]


def write_tables(path, sizes):
    """A GeoPackage with a table of each size, named t0, t1 and so on. Returns the policy's `layers`."""
    dataset = gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, 0, ["ADD_GPKG_OGR_CONTENTS=NO"])
    dataset.CreateLayer("layer_styles", geom_type=ogr.wkbNone)
    del dataset
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE gpkg_ogr_contents (table_name TEXT PRIMARY KEY, feature_count INTEGER)"
        )
        for i, size in enumerate(sizes):
            database.execute(f"CREATE TABLE t{i} (fid INTEGER PRIMARY KEY, id INTEGER, v TEXT, x{i} TEXT)")
            database.executemany(f"INSERT INTO t{i} (id, v) VALUES (?, 'a')", zip(range(size), strict=True))
            database.execute(
                f"INSERT INTO gpkg_contents (table_name, data_type) VALUES ('t{i}', 'attributes')"
            )
            database.execute(f"INSERT INTO gpkg_ogr_contents VALUES ('t{i}', {size})")
    return {"parcels": None, "owners": None} | {f"t{i}": {} for i in range(len(sizes))}


def test_a_series_is_resolved_once(town):
    town.policy(source="town_{date}.gpkg")
    town.send(parcels=points(3), owners=points(2)).rename("town_20260101.gpkg")
    later = town.send(owners=points(9))
    assert inserted(town, lambda: later.rename("town_20260102.gpkg")) == [3, 2]


def test_a_file_that_is_replaced_is_noticed(town):
    later = town.send(parcels=points(3), owners=points(9)).rename("later.gpkg")
    town.send(owners=points(2))
    with pytest.raises(ogrdelta.Error, match=r"town\.gpkg changed while"):
        inserted(town, lambda: later.replace(town.delivery))


def test_so_is_one_of_a_folder_that_was_read_already(town):
    (town.folder / "in").mkdir()
    town.policy(source="in")
    for name in "parcels", "owners":
        layers.write(town.folder / "in" / f"{name}.shp", points(2), layer=name)
    with pytest.raises(ogrdelta.Error, match="in changed while"):
        inserted(town, lambda: layers.write(town.folder / "in/parcels.shp", points(3), layer="parcels"))


def test_a_geopackage_in_use_is_read_as_of_one_moment(town):
    town.policy(hash=FLAT, incremental={"skip_if_unchanged": True})
    town.send("id v", parcels=[(1, "a")], owners=[(1, "a")])
    add = "INSERT INTO parcels (id, v) VALUES ({0}, 'b'); INSERT INTO owners (id, v) VALUES ({0}, 'b')"
    script = "import sqlite3, sys\nd = sqlite3.connect('town.gpkg')\nfor line in sys.stdin:\n"
    script += "    d.executescript(line)\n    print(flush=True)"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as editor:

        def edit(sql):
            print(sql, file=editor.stdin, flush=True)
            assert editor.stdout.readline()

        edit(f"PRAGMA journal_mode = WAL; {add.format(2)}")
        assert inserted(town, lambda: edit(add.format(3))) == [2, 2]
        assert inserted(town, lambda: None) == [3, 3]


@pytest.fixture
def tables(town, database):
    town.policy(source=database.ogr, hash=FLAT)
    for name in "parcels", "owners":
        database.sql(f"CREATE TABLE {name} AS SELECT 1 AS id, 'a' AS v")
    return database


def test_postgresql_is_read_in_one_snapshot(town, tables):
    tables.sql("CREATE VIEW named AS SELECT * FROM owners")
    own = {"path": f"{tables.ogr} active_schema=public", "sql": "SELECT * FROM named"}
    town.policy(layers={"viewed": {"source": own}, "again": {"source": {"layer": "owners"}}})
    assert inserted(town, lambda: tables.sql("INSERT INTO owners VALUES (2, 'b')")) == [1, 1, 1, 1]
    assert inserted(town, lambda: None) == [1, 2, 2, 2]


@pytest.mark.parametrize(
    "reload",
    [
        "TRUNCATE owners; INSERT INTO owners VALUES (1, 'a')",
        "DROP TABLE owners; CREATE TABLE owners AS TABLE parcels",
        "DROP TABLE owners; ALTER TABLE staged RENAME TO owners",
    ],
)
def test_a_table_that_is_loaded_anew_does_not_pass_for_empty(town, tables, reload):
    tables.sql("CREATE TABLE staged (LIKE owners)")
    town.policy(layers={"owners": {"source": {"sql": "SELECT * FROM owners"}}})
    with pytest.raises(ogrdelta.Error, match=r"public\.owners was truncated, rewritten or replaced"):
        inserted(town, lambda: tables.sql(reload))


def test_threads_change_neither_the_delta_nor_the_warnings(town):
    sizes = [20_000, *range(1, 30), 17_000, 0]
    town.policy(hash=FLAT, layers=write_tables(town.delivery, sizes))
    with closing(sqlite3.connect(town.delivery)) as database:
        database.execute("PRAGMA application_id = 7")  # which GDAL warns of as it opens the file
    said = [
        town.ogrdelta("status", "policy.yaml", "-json", "-num_threads", threads) for threads in ("1", "8")
    ]
    assert [layer["inserted"] for layer in said[0].json["layers"].values()] == sizes
    assert_mentions(said[0].stderr, "t0, t1, t2 and 29 more", "application_id", "t31: undeclared column x31")
    assert (said[0].json["delta_id"], said[0].stderr) == (said[1].json["delta_id"], said[1].stderr)


def test_a_geopackage_is_opened_once(town):
    town.policy(hash=FLAT, layers=write_tables(town.delivery, [2] * 5))
    said = town.ogrdelta("status", "policy.yaml", "-num_threads", "1", "-config", "CPL_DEBUG", "ON").stderr
    assert said.count("GPKG: GeoPackage v") == 1  # GDAL says so at each open


def test_the_rows_of_all_layers_spill_into_one_file(town):
    town.policy(hash=FLAT, layers=write_tables(town.delivery, [100] * 6))
    with closing(sqlite3.connect(town.delivery)) as database:
        for i in range(6):
            database.executescript(f"UPDATE t{i} SET v = printf('%.20000c', '{i}') || id")
    for i, rows in enumerate(town.rows(commit=True, NUM_THREADS=4).values()):
        assert [row["v"] for row in rows] == [str(i) * 20_000 + str(key) for key in range(100)]
    assert not any(town.changes().values())


def test_the_error_is_that_of_the_first_layer_that_fails(town):
    town.policy(hash=FLAT, layers=write_tables(town.delivery, [1, 10_000, 1, 1]))
    with closing(sqlite3.connect(town.delivery)) as database:
        database.executescript("UPDATE t1 SET id = 1 WHERE id = 9999; ALTER TABLE t2 DROP COLUMN v")
    assert town.refusal(NUM_THREADS=4) == town.refusal(NUM_THREADS=1)
    assert town.refusal(NUM_THREADS=4).startswith("t1: ")


def test_progress_covers_the_whole_and_comes_on_the_callers_thread(town):
    town.policy(hash=FLAT, layers=write_tables(town.delivery, [600] * 8))
    calls = []
    ogrdelta.open(
        "policy.yaml", progress=lambda done: calls.append((done, threading.get_ident())), num_threads=4
    ).close()
    shares = [done for done, _ in calls]
    assert shares == sorted(shares) and shares[0] < 1 == shares[-1]
    assert {thread for _, thread in calls} == {threading.get_ident()}


def test_cancelling_stops_all_layers(town):
    town.policy(hash=FLAT, layers=write_tables(town.delivery, [17_000, 17_000, 600, 600]))

    def stop(done):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        ogrdelta.open("policy.yaml", progress=stop, num_threads=4)


def test_a_source_that_leads_back_to_the_policy_is_refused(town):
    layer = '<OGRVRTLayer name="{}"><SrcDataSource>DELTA:policy.yaml</SrcDataSource></OGRVRTLayer>'
    both = layer.format("parcels") + layer.format("owners")
    (town.folder / "loop.vrt").write_text(f"<OGRVRTDataSource>{both}</OGRVRTDataSource>")
    town.policy(source="loop.vrt")
    assert "loop.vrt" in town.ogrdelta("status", "policy.yaml", status=1).stderr


@pytest.mark.parametrize("extension", ["gpkg", "gdb"])
def test_more_layers_than_open_files(town, extension):
    count, limit = (100, 64) if extension == "gpkg" else (260, 512)
    town.policy(hash=FLAT, source=f"town.{extension}", layers=write_tables(town.delivery, [2] * count))
    if extension == "gdb":
        layers.convert(town.delivery, town.folder / "town.gdb")

    def restrict():
        resource.setrlimit(resource.RLIMIT_NOFILE, (limit, limit))

    for kind in ["inserted", "unchanged"] if extension == "gpkg" else ["inserted"]:
        done = town.ogrdelta("commit", "policy.yaml", "-json", "-num_threads", "2", preexec_fn=restrict)
        assert done.json[kind] == 2 * count
