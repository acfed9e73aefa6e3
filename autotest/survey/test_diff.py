"""`ogrdelta diff`, and ogrdelta_compare behind it."""

import ctypes
import os
import signal
import subprocess
import time

import pytest

from support import build, layers
from support.project import assert_mentions

COLUMNS = "code v geometry"
OLD = [(f"P{i}", "x", f"POINT ({500000 + i} 5600000)") for i in range(12)]
NEW = [
    ("P1", "y", OLD[1][2]),
    ("P2", "x", "POINT (500002 5600003)"),
    *OLD[3:],
    ("Q", "x", "POINT (500099 5600000)"),
]


@pytest.fixture
def pair(survey):
    survey.write("a.shp", OLD, COLUMNS)
    survey.write("b.gpkg", NEW, COLUMNS)
    return survey


def test_it_prints_counts_columns_and_rows_and_leaves_nothing(pair, tmp_path):
    before = pair.project.files()
    (tmp_path / "scratch").mkdir()
    said = pair.project.ogrdelta(
        "diff", "a.shp", "b.gpkg", env=os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    )
    words = " ".join(said.stdout.split())
    assert_mentions(words, "1 inserted, 2 updated, 1 deleted, 9 unchanged", "key code", "up to 3 m")
    assert_mentions(words, 'updated P1 v "x" → "y"', "inserted Q", "deleted P0")
    assert (pair.project.files(), list((tmp_path / "scratch").iterdir())) == (before, [])


def test_json(pair):
    found = pair.diff("a.shp", "b.gpkg")
    assert (found["counts"], found["unchanged"], found["key"]) == ((1, 2, 1), 9, ["code"])
    assert {cause["column"] for cause in found["causes"]} == {"v", "geometry"}
    edit = {
        "kind": "updated",
        "key": {"code": "P1"},
        "changed_fields": ["v"],
        "old": {"v": "x"},
        "new": {"v": "y"},
    }
    assert edit in found["rows"]
    assert pair.diff("a.shp", "a.shp")["counts"] == (0, 0, 0)


def test_it_writes_any_format(pair):
    pair.project.ogrdelta(
        "diff", "a.shp", "b.gpkg", "out.gpkg", "-nln", "changes", "-lco", "FID=n", "-overwrite"
    )
    rows = layers.read("out.gpkg", "changes")
    assert {row["code"]: row["delta_kind"] for row in rows} == {
        "P0": "deleted",
        "P1": "updated",
        "P2": "updated",
        "Q": "inserted",
    }
    assert set(rows[0]) == {"code", "v", "delta_kind", "geometry"}
    streamed = pair.project.ogrdelta(
        "diff", "a.shp", "b.gpkg", "-f", "GeoJSON", "/vsistdout/", "-kinds", "inserted"
    )
    assert [feature["properties"]["code"] for feature in streamed.json["features"]] == ["Q"]


def test_a_report(pair):
    pair.project.ogrdelta("diff", "a.shp", "b.gpkg", "-report", "out.html")
    assert '"P2"' in (pair.project.folder / "out.html").read_text("utf-8")


@pytest.mark.parametrize(
    "words",
    [["a.shp"], ["./b.gpkg"], ["-report", "a.shp"], ["-f", "CSV"], ["-key", "nope"], ["x.csv", "y.csv"]],
)
def test_wrong_usage_changes_nothing(pair, words):
    before = pair.project.files()
    pair.project.ogrdelta("diff", "a.shp", "b.gpkg", *words, status=2)
    assert pair.project.files() == before


def test_only_row_numbers_and_stamps_are_left_out(survey):
    columns = f"{COLUMNS} OBJECTID exported_at reading Shape_Area"
    survey.write(
        "a.gpkg", [(*row, i, "2026-03-01", i, 1.5, 0) for i, row in enumerate(OLD)], f"{columns} went"
    )
    rows = [(*row, i, "2026-03-08", i + 50, 2.5, 0) for i, row in enumerate(reversed(OLD))]
    survey.write("b.gpkg", rows, f"{columns} came")
    found = survey.diff("a.gpkg", "b.gpkg")
    assert {cause["column"] for cause in found["causes"]} == {"reading", "Shape_Area"}
    assert found["ignored_columns"] == ["OBJECTID", "exported_at"]
    assert (found["added_columns"], found["removed_columns"]) == (["came"], ["went"])


def test_a_column_that_is_only_named_like_a_stamp_is_compared(survey):
    for name, day in ("a.csv", 1), ("b.csv", 2):
        survey.save(name, "code,export_date", f"A,2026-03-0{day}", "B,2026-01-01", "C,2025-01-01")
    assert survey.diff("a.csv", "b.csv")["counts"] == (0, 1, 0)


@pytest.mark.parametrize("other", ["b.csv", "b.geojson", "b.fgb"])
def test_another_format_is_no_change_but_an_edit_in_it_is(survey, other):
    columns = "code n:int size flag:bool day:date geometry"
    rows = [(f"P{i}", i % 3, i / 4, i % 2 == 0, f"2026-03-1{i}", OLD[i][2]) for i in range(6)]
    survey.write("a.gpkg", rows, columns)
    survey.write(other, rows, columns)
    assert survey.diff("a.gpkg", other)["counts"] == survey.diff(other, "a.gpkg")["counts"] == (0, 0, 0)
    survey.write(other, [(*rows[0][:2], 0.01, *rows[0][3:]), *rows[1:]], columns)
    assert survey.diff("a.gpkg", other)["counts"] == (0, 1, 0)


def test_another_crs_is_reprojected(pair):
    pair.write("c.gpkg", NEW, COLUMNS, options=["-t_srs", "EPSG:4258"])
    assert pair.diff("a.shp", "c.gpkg")["counts"] == (1, 2, 1)


@pytest.mark.parametrize("empty", ["empty.geojson", "empty.gpkg"])
def test_no_guard_applies_to_an_empty_dataset(pair, empty):
    pair.write(empty, [], COLUMNS, crs=None if "json" in empty else "EPSG:25832")
    assert pair.diff("a.shp", empty)["counts"] == (0, 0, 12)
    assert pair.diff(empty, "a.shp")["counts"] == (12, 0, 0)


def test_matching_finds_a_move_and_a_split(survey):
    same = [("park", layers.square(100 * i, 0)) for i in range(1, 9)]
    halves = [("farm", f"POLYGON (({x} 0,{x + 5} 0,{x + 5} 10,{x} 10,{x} 0))") for x in (0, 5)]
    survey.write("a.gpkg", [("farm", layers.square()), ("lake", layers.square(0, 50)), *same], "use geometry")
    survey.write("b.gpkg", [*halves, ("lake", layers.square(0.05, 50)), *same], "use geometry")
    found = survey.diff("a.gpkg", "b.gpkg")
    assert (found["counts"], found["splits"], found["merges"]) == ((2, 1, 1), 1, 0)
    said = " ".join(survey.project.ogrdelta("diff", "a.gpkg", "b.gpkg").stdout.split())
    assert_mentions(said, "no sound key", "splits 1", "up to 0.05 m", "updated at 5.05 55")


def test_a_named_key_may_repeat(pair):
    found = pair.diff("a.shp", "b.gpkg", "-key", "v")
    assert (found["key"], found["unchanged"]) == (["v"], 9)


def test_a_policy_gives_the_rules_and_keeps_its_store(pair):
    project = pair.project
    project.policy(identity_column="code", hash={"geometry": {"tolerance": 5}})
    project.commit(SOURCE="b.gpkg")
    project.policy(store={"must_exist": True}, apply={"require_delta_ratio_below": 0})
    before = project.files()
    assert pair.diff("a.shp", "b.gpkg", "-policy", "policy.yaml")["counts"] == (1, 1, 1)
    assert project.files() == before
    project.ogrdelta("diff", "a.shp", "b.gpkg", "-policy", "policy.yaml", "-key", "v", status=2)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_nothing_behind(survey, tmp_path, how):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    survey.save("a.csv", "code,v", *(f"K{i},x" for i in range(150_000)))
    command = [build.COMMAND, "diff", "a.csv", "a.csv"]
    with subprocess.Popen(
        command, env=os.environ | {"TMPDIR": str(scratch)}, stderr=subprocess.PIPE
    ) as running:
        while not holds_store(running.pid, scratch):
            assert running.poll() is None, "it ended before it had a store"
        running.send_signal(how)
        assert running.wait() == (1 if how == signal.SIGINT else -how)
    patience = time.monotonic() + 60  # after a kill, another process tidies up
    while how == signal.SIGKILL and any(scratch.iterdir()) and time.monotonic() < patience:
        time.sleep(0.01)
    assert list(scratch.iterdir()) == []


def holds_store(process, folder):
    for name in os.listdir(f"/proc/{process}/fd"):
        try:
            if os.readlink(f"/proc/{process}/fd/{name}").startswith(str(folder)):
                with open(f"/proc/{process}/fd/{name}", "rb") as file:
                    if file.read(6) == b"SQLite":
                        return True
        except OSError:
            continue
    return False


def test_the_library_refuses_to_commit_a_comparison(pair):
    library = ctypes.CDLL(str(build.COMMAND.parent.parent / "lib" / "libogrdelta.so"))
    delta, error = ctypes.c_void_p(), ctypes.create_string_buffer(4096)
    assert library.ogrdelta_compare(b"a.shp", b"b.gpkg", None, None, None, ctypes.byref(delta), error) == 0
    assert library.ogrdelta_count(delta, 1) == 2
    assert library.ogrdelta_commit(delta, None, error) == 2
    assert b"nothing to commit" in error.raw
    library.ogrdelta_close(delta)
