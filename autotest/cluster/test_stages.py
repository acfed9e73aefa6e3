"""The stages, without an engine, give what a single machine gives."""

import random
import re
import sqlite3
import sys
from contextlib import closing

import pytest
from ogrdelta_cluster import DeltaError, Status
from osgeo import gdal

from support import layers, web
from support.layers import points, square
from support.project import assert_mentions

pytestmark = pytest.mark.dask


def in_files(project, *groups, columns="id v geometry", format="gpkg", **how):
    for old in project.folder.glob("piece*"):
        old.unlink()
    for i, rows in enumerate(groups):
        layers.write(project.folder / f"piece{i}.{format}", rows, columns, **how)
    project.policy(source={"path": f"piece*.{format}"})


def failure(twins, **options):
    before = twins.project.files()
    with pytest.raises(DeltaError) as raised:
        twins.commit(**options)
    assert twins.project.files() == before
    return raised.value


@pytest.mark.parametrize(
    "policy",
    [
        {},
        {"store": {"keep": "hashes"}},
        {"store": {"history": 2}},
        {"duplicates": {"mode": "pair"}},
        {"duplicates": {"mode": "deduplicate", "order_by": ["n DESC"]}},
        {"duplicates": {"mode": "deduplicate", "order_by": ["n DESC"]}, "source": {"complete": False}},
    ],
    ids=["plain", "hashes", "history", "pair", "deduplicate", "batches"],
)
def test_generated_deliveries_give_the_single_machines_runs(twins, project, policy):
    chance, kinds = random.Random(7), set()
    project.policy(apply={"require_delete_ratio_below": 1}, **policy)
    for _ in range(4):
        keys = chance.choices(range(40), k=70) if "duplicates" in policy else chance.sample(range(80), 70)
        ranks = chance.sample(range(1000), 70)
        rows = [
            (
                2**53 + key,
                chance.choice(["a", "a", "a", None]),
                rank,
                square(key + chance.choice([0, 1e-4, 1])),
            )
            for key, rank in zip(keys, ranks, strict=True)
        ]
        in_files(project, rows[:20], rows[20:50], rows[50:], columns="id v:str n geometry")
        kinds |= set(twins.both().changes)
    assert kinds == {"inserted", "updated"} | (set() if "source" in policy else {"deleted"})
    if "store" not in policy:
        for since in 0, 1, 3:
            assert twins.agree(SINCE=since).rows


@pytest.mark.parametrize(
    "example", ["glob", "deduplicate", "dated_series", "event_batches", "skip_if_unchanged"]
)
def test_the_examples(twins, project, example):
    folder = project.example(example)
    for step in "first", "second":
        for path in (folder / step).iterdir():
            (project.folder / path.name).write_bytes(path.read_bytes())
        assert twins.both(ACCEPT="YES").rows or step == "second"
    again = twins.commit()
    assert not twins.follow(again).rows
    assert (again["TASKS"] == "0") == (example in ("dated_series", "skip_if_unchanged"))


def test_the_weekly_parcels(twins, project):
    folder = project.example("parcels")
    twins.both(SOURCE=folder / "week1.geojson")
    assert set(twins.both(SOURCE=folder / "week2.geojson").changes) == {"inserted", "updated", "deleted"}


def test_a_feature_that_moves_between_files_is_unchanged_and_an_edit_is_caught(twins, project):
    rows = points(9)
    in_files(project, rows[:5], rows[5:])
    twins.both()
    in_files(project, rows[5:], rows[2:5], rows[:2])
    assert twins.commit()["RUN"] == "0"
    in_files(project, [(9, "edited", rows[8][2])], rows[:8])
    assert twins.both().changes == {"updated": [9]}


def test_shards_that_get_no_rows_still_report_their_deletes(twins, project):
    twins.shards = 8
    project.deliver(points(1))
    twins.both()
    project.deliver(points(30))
    twins.both()
    project.deliver(points(1))
    assert twins.both(ACCEPT="YES").changes == {"deleted": list(range(2, 31))}


def test_an_empty_delivery_is_refused_until_it_is_accepted(twins, project):
    project.deliver(points(9))
    twins.both()
    project.deliver_text('{"type": "FeatureCollection", "features": []}', format="geojson")
    assert failure(twins).status == Status.REFUSED
    assert twins.both(ACCEPT="YES").changes == {"deleted": list(range(1, 10))}


def test_files_with_other_columns_and_systems_share_one_definition(twins, project):
    project.policy(crs="EPSG:25832", source={"path": "piece*.gpkg"})
    layers.write(project.folder / "piece0.gpkg", [(1, 7, "POINT (9 50)")], crs="EPSG:4326")
    layers.write(project.folder / "piece1.gpkg", [("x", 2.5, 2, "POINT (5 5)")], "extra v id geometry")
    assert twins.both()[2]["extra"] == "x"


def test_a_rehash_and_a_new_column(twins, project):
    project.deliver([(i, "a", i, None) for i in range(9)], "id v w geometry")
    assert "undeclared column w" in twins.commit()["WARNINGS"]
    project.commit(STORE=twins.single)
    project.policy(policy_version="2", hash={"attributes": ["v", "w"]})
    project.deliver([(i, "a" if i else "b", i, 0, None) for i in range(8)], "id v w x geometry")
    assert twins.both().changes == {"updated": [0], "rehashed": list(range(1, 8)), "deleted": [8]}
    twins.agree(RUN=1)


def test_force_counts_every_row_and_stores_only_the_changes(twins, project):
    project.deliver(points(9))
    twins.both()
    project.deliver(points(10))
    assert twins.both(FORCE="YES").changes == {"inserted": [10], "unchanged": list(range(1, 10))}


@pytest.mark.parametrize("format", ["gpkg", "fgb", "shp", "parquet"])
def test_a_large_file_is_read_in_ranges(twins, project, format):
    project.policy(hash={"attributes": ["v", "fid"]})
    project.deliver(points(100), format=format)
    assert twins.commit(RANGE_ROWS=30)["TASKS"] == "4"
    project.commit(STORE=twins.single)
    project.deliver([(i, "y" if i % 30 < 2 else v, at) for i, v, at in points(100)], format=format)
    assert twins.both(RANGE_ROWS=7).changes == {"updated": [1, 30, 31, 60, 61, 90, 91]}


@pytest.mark.parametrize(
    "statement", ["DROP TABLE gpkg_ogr_contents", "UPDATE gpkg_ogr_contents SET feature_count = NULL"]
)
def test_a_geopackage_without_a_count_is_read_in_ranges(twins, project, statement):
    with closing(sqlite3.connect(project.deliver(points(100)))) as database, database:
        database.execute(statement)
    found = twins.commit(RANGE_ROWS=30)
    assert (found["TASKS"], found["INSERTED"]) == ("4", "100")


@pytest.mark.parametrize("counted", ["YES", "NO"])
def test_ranges_follow_scattered_fids(twins, project, counted):
    fids = [-5, *range(1, 5000), *range(10**12, 10**15, 10**12), 2**63 - 1]
    options = ["-dsco", f"ADD_GPKG_OGR_CONTENTS={counted}"]
    project.deliver([(fid, fid, "x", None) for fid in fids], "fid id v geometry", options=options)
    found = twins.commit(RANGE_ROWS=2500)
    assert (found["TASKS"], found["INSERTED"]) == ("3", str(len(fids)))


def test_ranges_pass_over_deleted_shapefile_records(twins, project):
    path = project.deliver(points(40), format="shp")
    with gdal.OpenEx(str(path), gdal.OF_UPDATE, open_options=["AUTO_REPACK=NO"]) as dataset:
        for fid in range(8, 23):
            dataset.GetLayer(0).DeleteFeature(fid)
    assert len(twins.both(RANGE_ROWS=10).rows) == 25


def test_a_file_with_fewer_rows_than_it_declares_fails_across_ranges(twins, project):
    path = project.deliver(points(100))
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE gpkg_ogr_contents SET feature_count = 101")
    assert_mentions(failure(twins, RANGE_ROWS=30, ACCEPT="YES").message, "cut short", 101, 100)


def test_a_cut_flatgeobuf_fails_across_ranges(twins, project):
    path = project.deliver(points(100), format="fgb")
    path.write_bytes(path.read_bytes()[:-3000])
    assert_mentions(failure(twins, RANGE_ROWS=10).message, "things.fgb", "cut short")


@pytest.mark.parametrize("stored", [False, True])
def test_a_key_that_two_files_share_is_found(twins, project, stored):
    if stored:
        in_files(project, points(9))
        twins.commit()
    in_files(project, points(5), points(5, start=5))
    assert_mentions(failure(twins).message, "repeated", "5")
    assert project.store.exists() == stored


def test_a_null_key_names_its_file_and_row(twins, project):
    in_files(project, points(5), [(6, "x", None), (None, "x", None)])
    assert_mentions(failure(twins).message, "null", "piece1.gpkg, feature 2")


@pytest.mark.parametrize(
    ("second", "varying"),
    [
        ([(i, "X" if i > 5 else "x", f"POINT ({i} {i % 2 / 100})") for i in range(1, 31)], r"key \S+\)"),
        (points(3), r"such as \S+"),
        (points(30, start=100), r"such as \S+"),
        ([(i, "x", None) for i in range(1, 31)], r"key \S+\)"),
    ],
    ids=["updates", "cut", "renumbered", "nulls"],
)
def test_the_guards_judge_the_totals_and_explain_as_one_machine_does(twins, project, second, varying):
    project.policy(apply={"require_delta_ratio_below": 0.35})
    project.deliver(points(30))
    twins.both()
    project.deliver(second)
    refusal = failure(twins)
    assert refusal.status == Status.REFUSED
    with pytest.raises(RuntimeError) as single:
        project.look(STORE=twins.single)
    theirs = str(single.value).replace(f"{project.folder}/", "")
    assert re.sub(varying, "", refusal.message) in re.sub(varying, "", theirs)


def test_a_shard_above_the_ceiling_is_no_refusal(twins, project):
    twins.shards = 20
    project.policy(apply={"require_delete_ratio_below": 0.1})
    project.deliver(points(20))
    twins.both()
    project.deliver(points(19))
    assert twins.both().changes == {"deleted": [20]}


@pytest.mark.parametrize(
    ("policy", "options", "name"),
    [
        ({"incremental": {"mode": "stateful", "column": "id", "initial_value": 0}}, {}, "incremental.mode"),
        ({}, {"KINDS": "inserted"}, "KINDS"),
        ({}, {"RUN": 1}, "RUN"),
        ({}, {"NUM_THREADS": 2}, "NUM_THREADS"),
        ({}, {"SHARDS": 4}, "-shards"),
        ({}, {"SHARDS": 0}, "SHARDS"),
        ({}, {"RANGE_ROWS": "many"}, "RANGE_ROWS"),
    ],
)
def test_what_cannot_work_is_refused_by_name(twins, project, policy, options, name):
    project.deliver(points(3))
    twins.commit()
    project.policy(**policy)
    refusal = failure(twins, **options)
    assert refusal.status == Status.USAGE
    assert name in refusal.message


def test_the_stages_load_no_dask(project):
    check = "import sys, ogrdelta_cluster.command; assert not {'dask', 'pandas'} & set(sys.modules)"
    project.run(sys.executable, "-c", check)


def test_a_remote_file_is_read_by_one_worker(twins, project, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    path = project.deliver(points(100))
    with web.serve(lambda _: web.Reply(path.read_bytes())) as server:
        project.policy(source={"path": f"{server.url}/things.gpkg"})
        found = twins.commit(RANGE_ROWS=10)
        assert found["TASKS"] == "1"
        assert len(twins.follow(found).rows) == 100
        project.deliver([*points(99), (100, "y", "POINT (100 0)")])
        assert twins.both(RANGE_ROWS=10).changes == {"updated": [100]}
