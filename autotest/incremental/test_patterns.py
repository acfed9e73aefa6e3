"""A glob is one delivery in many files, and a name with {date} is a series."""

import os

import pytest

from support import layers
from support.project import assert_mentions


def put(project, name, **rows):
    layers.write(project.folder / name, rows.items(), "id:str v:str")


@pytest.fixture
def tiles(project):
    project.policy(source="tile_*.gpkg")
    put(project, "tile_1.gpkg", a="x", b="x")
    put(project, "tile_2.gpkg", c="x", d="x")
    assert project.commit().changes == {"inserted": ["a", "b", "c", "d"]}
    return project


def test_a_feature_that_moves_between_files_is_unchanged(tiles):
    put(tiles, "tile_1.gpkg", a="x")
    put(tiles, "tile_3.gpkg", c="y", b="x")
    put(tiles, "tile_2.gpkg", d="x")
    assert tiles.look().changes == {"updated": ["c"]}


def test_a_file_that_goes_takes_its_rows(tiles):
    os.remove("tile_2.gpkg")
    assert tiles.look().changes == {"deleted": ["c", "d"]}


def test_a_key_repeated_across_files_is_an_error(tiles):
    put(tiles, "tile_1.gpkg", a="x", b="x", twice="x")
    put(tiles, "tile_3.gpkg", twice="x")
    assert_mentions(tiles.refusal(), "twice")


def test_files_may_differ_in_their_columns(tiles):
    layers.write(tiles.folder / "tile_2.gpkg", [("y", 7, "c"), ("x", 8, "d")], "V extra ID")
    assert tiles.look().rows == [{"id": "c", "v": "y", "extra": 7, "delta_kind": "updated"}]


def test_one_bad_file_fails_the_run(tiles):
    layers.write(tiles.folder / "tile_2.gpkg", [("c",), ("d",)], "id")
    assert_mentions(tiles.refusal(), "tile_2.gpkg")
    os.truncate("tile_2.gpkg", 5000)
    assert_mentions(tiles.refusal(ACCEPT="YES"), "tile_2.gpkg")


def test_files_in_two_crss_need_crs(project):
    project.policy(source="zone_*.gpkg")
    layers.write(project.folder / "zone_32.gpkg", [(1, "x", "POINT (500000 0)")])
    layers.write(project.folder / "zone_33.gpkg", [(2, "x", "POINT (500000 0)")], crs="EPSG:25833")
    assert_mentions(project.refusal(), "crs")
    project.policy(crs="EPSG:25832")
    assert project.look()[2]["geometry"].startswith("POINT (11")


@pytest.mark.parametrize("pattern", ["tile_*.gpkg", "daily_{date}.csv"])
def test_no_match_is_an_error(project, pattern):
    project.policy(source=pattern)
    assert pattern in project.refusal(ACCEPT="YES")


def test_a_complete_series_takes_the_newest_by_its_date(project):
    project.policy(source={"path": "daily_{date}.csv", "date_format": "%d.%m.%Y"})
    put(project, "daily_01.02.2026.csv", a="february")
    put(project, "daily_31.01.2026.csv", a="january", b="january")
    put(project, "daily_notes.csv", a="notes")
    assert [(row["id"], row["v"]) for row in project.commit().rows] == [("a", "february")]
    put(project, "daily_02.02.2026.csv", a="later")
    assert project.look()["a"]["v"] == "later"


def test_a_date_older_than_the_last_runs_is_refused(project):
    project.policy(source="daily_{date}.csv")
    put(project, "daily_20260301.csv", a="old")
    put(project, "daily_20260302.csv", a="new")
    project.commit()
    os.remove("daily_20260302.csv")
    assert_mentions(project.refusal(), "2026-03-01", "2026-03-02", "ACCEPT")
    assert project.commit(ACCEPT="YES")["a"]["v"] == "old"
    assert project.look().changes == {}


@pytest.fixture
def series(project):
    project.policy(source={"path": "daily_{date}.csv", "complete": False})
    put(project, "daily_20260303.csv", b="3", c="3")
    put(project, "daily_20260301.csv", a="1", b="1")
    return project


def values(delta):
    return {row["id"]: row["v"] for row in delta.rows}


def test_batches_are_taken_oldest_first_and_once(series):
    assert values(series.commit()) == {"a": "1", "b": "3", "c": "3"}
    assert series.export().changes == {}
    put(series, "daily_20260305.csv", c="5")
    put(series, "daily_20260304.csv", c="4", d="4")
    assert values(series.look()) == values(series.commit()) == {"c": "5", "d": "4"}
    assert series.look().changes == {}


def test_batches_that_were_taken_can_be_archived(series):
    series.commit()
    os.remove("daily_20260303.csv")
    assert series.commit().changes == {}
    put(series, "daily_20260304.csv", a="4")
    assert values(series.look()) == {"a": "4"}


def test_a_corrected_batch_is_taken_again_with_all_later_ones(series):
    series.commit()
    put(series, "daily_20260301.csv", a="corrected", b="corrected")
    assert values(series.commit(ACCEPT="YES")) == {"a": "corrected"}
    assert series.look().changes == {}


def test_a_late_batch_does_not_overwrite_later_rows(series):
    series.commit()
    put(series, "daily_20260302.csv", a="2", b="2")
    assert values(series.commit(ACCEPT="YES")) == {"a": "2"}


def test_a_key_repeated_within_one_batch_is_an_error(series):
    layers.write(series.folder / "daily_20260304.csv", [("twice", "x"), ("twice", "y")], "id v")
    assert_mentions(series.refusal(), "twice")
