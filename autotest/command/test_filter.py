"""`ogrdelta filter`: ogr2ogr with only the changes."""

import json
import os
import resource
import signal
import subprocess
import time

import pytest

from support import build, layers
from support.layers import points
from support.project import assert_mentions

WEEK_2 = [(1, "x", "POINT (1 0)"), (2, "y", "POINT (2 0)"), (4, "x", "POINT (4 0)")]
CHANGES = {"inserted": [4], "updated": [2], "deleted": [3]}


@pytest.fixture
def pending(project):
    project.deliver(points(3))
    project.commit()
    project.deliver(WEEK_2)
    return project


def kinds(path):
    return sorted((int(row["id"]), row["delta_kind"]) for row in layers.read(path))


@pytest.mark.parametrize(
    "ending", ["gpkg", "shp", "geojson", "geojsonl", "fgb", "csv", "gml", "xlsx", "sqlite"]
)
def test_it_writes_the_changes_and_commits(pending, ending):
    done = pending.ogrdelta("filter", "policy.yaml", f"out.{ending}")
    assert done.stdout == "things: run 2 committed: 1 inserted, 1 updated, 1 deleted, 1 unchanged\n"
    assert kinds(pending.folder / f"out.{ending}") == [(2, "updated"), (3, "deleted"), (4, "inserted")]
    again = pending.ogrdelta("filter", "policy.yaml", f"again.{ending}", "-json").json
    assert (again["updated"], again["unchanged"], again["run"], again["committed"]) == (0, 3, None, True)


def test_it_takes_the_place_of_the_word_ogr2ogr(project):
    layers.write(project.folder / "supplied.gpkg", [(1, "x", "POINT (500000 0)")], layer="theirs")
    words = ["-f", "GPKG", "-t_srs", "EPSG:4326", "-nln", "mine", "-lco", "GEOMETRY_NAME=shape", "-progress"]
    done = project.ogrdelta("filter", "policy.yaml", *words, "out.gpkg", "supplied.gpkg", "theirs", "--json")
    assert (done.json["inserted"], done.json["run"], done.json["policy"]) == (1, 1, "policy.yaml")
    said = project.run("ogrinfo", "out.gpkg", "mine").stdout
    assert_mentions(said, "Geometry Column = shape", "POINT (9 0)")


def test_oo_and_if_go_to_the_source(project):
    project.deliver_text("id,v,east,north\n1,x,5,6\n")
    options = ["-oo", "X_POSSIBLE_NAMES=east", "-oo", "Y_POSSIBLE_NAMES=north"]
    project.ogrdelta("filter", "policy.yaml", "-if", "CSV", *options, "out.gpkg")
    assert layers.read(project.folder / "out.gpkg")[0]["geometry"] == "POINT (5 6)"
    project.deliver(points(1))
    project.ogrdelta("filter", "policy.yaml", "-if", "GeoJSON", "other.gpkg", status=1)


@pytest.mark.parametrize(
    ("words", "rows"),
    [
        (["-where", "id = 2"], 1),
        (["-spat", "1.5", "-1", "3.5", "1"], 2),
        (["-clipsrc", "-9", "-9", "2.5", "9"], 1),
        (["-limit", "1"], 1),
        (["-select", "id"], 3),
        (["-sql", "SELECT * FROM things"], 3),
        (["-kinds", "deleted"], 1),
        (["-commit", "NO"], 3),
    ],
)
def test_a_narrowed_output_holds_the_commit_back(pending, words, rows):
    done = pending.ogrdelta("filter", "policy.yaml", *words, "out.gpkg", "-json")
    assert len(layers.read(pending.folder / "out.gpkg")) == rows
    assert done.json["committed"] is False
    assert_mentions(done.stderr, words[0], "ogrdelta commit")
    assert pending.look().changes == CHANGES


def test_commit_yes_vouches_for_a_narrowed_output(pending):
    pending.ogrdelta("filter", "policy.yaml", "-where", "id = 2", "-commit", "YES", "out.gpkg")
    assert pending.look().changes == {}


def test_an_append_is_counted(project):
    project.deliver(points(3))
    project.ogrdelta("filter", "policy.yaml", "-append", "log.gpkg")
    project.deliver(WEEK_2)
    assert project.ogrdelta("filter", "policy.yaml", "-append", "log.gpkg", "-json").json["run"] == 2
    assert len(layers.read(project.folder / "log.gpkg")) == 6


def test_an_append_that_loses_delta_kind_is_not_committed(pending):
    layers.write(pending.folder / "plain.gpkg", points(1, start=9))
    assert_mentions(
        pending.ogrdelta("filter", "policy.yaml", "-append", "plain.gpkg").stderr, "no delta_kind"
    )
    assert pending.look().changes == CHANGES


def test_postgis_output(pending, database):
    pending.ogrdelta("filter", "policy.yaml", "-nln", "Week-2", database.ogr)
    assert sorted(database.sql("SELECT delta_kind FROM week_2")) == [
        ("deleted",),
        ("inserted",),
        ("updated",),
    ]
    assert pending.look().changes == {}


def test_a_dump_is_committed(pending):
    pending.ogrdelta("filter", "policy.yaml", "-f", "PGDump", "out.sql")
    assert "deleted" in (pending.folder / "out.sql").read_text()
    assert pending.look().changes == {}


def test_a_writer_that_drops_rows_fails(project):
    project.deliver([(1, "x", "POINT (0 0)"), (2, "x", None)])
    done = project.ogrdelta("filter", "policy.yaml", "out.fgb", status=1)
    assert_mentions(done.stderr, "nothing was committed")
    assert project.stored() is None


@pytest.mark.parametrize("ending", ["geojson", "csv", "fgb", "shp", "geojsonl"])
def test_an_output_that_is_cut_short_fails(project, ending):
    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    project.deliver(points(1000))
    done = project.ogrdelta("filter", "policy.yaml", f"out.{ending}", status=1, preexec_fn=limit_files)
    assert_mentions(done.stderr, f"out.{ending}", "nothing was committed")
    assert project.stored() is None


@pytest.mark.parametrize("ending", ["geojson", "csv", "gpkg", "fgb"])
def test_it_sits_in_a_pipe(project, tmp_path, ending):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    words = ["filter", "policy.yaml", "-f", "GeoJSON", "/vsistdout/", "/vsistdin/"]
    found = []
    for rows in points(3), WEEK_2:
        with project.deliver(rows, format=ending).open("rb") as delivery:
            done = project.ogrdelta(*words, stdin=delivery, env={**os.environ, "CPL_TMPDIR": str(scratch)})
        found.append(sorted(feature["properties"]["delta_kind"] for feature in done.json["features"]))
    assert found == [["inserted"] * 3, ["deleted", "inserted", "updated"]]
    assert "run 2 committed" in done.stderr
    assert not list(scratch.iterdir())


def test_a_stream_that_cannot_be_written_commits_nothing(pending):
    with open("/dev/full", "w") as full:
        words = [build.COMMAND, "filter", "policy.yaml", "-f", "CSV", "/vsistdout/"]
        assert subprocess.run(words, stdout=full, stderr=subprocess.DEVNULL, check=False).returncode == 1
    assert pending.look().changes == CHANGES


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 1), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stop_leaves_nothing_behind(pending, tmp_path, number, status):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    words = [build.COMMAND, "filter", "policy.yaml", "out.gpkg", "/vsistdin/"]
    with subprocess.Popen(
        words, stdin=subprocess.PIPE, env={**os.environ, "CPL_TMPDIR": str(scratch)}
    ) as process:
        process.stdin.write(b"id,v\n" + b"1,x\n" * 100_000)  # more than a pipe holds, so it is being copied
        process.send_signal(number)
    assert process.returncode == status
    deadline = time.monotonic() + 60
    while list(scratch.iterdir()) and time.monotonic() < deadline:
        time.sleep(0.02)
    assert not list(scratch.iterdir())
    assert pending.look().changes == CHANGES


@pytest.mark.parametrize("output", ["things.gpkg", "policy.store", "policy.yaml"])
def test_it_never_writes_over_its_inputs(pending, output):
    before = pending.files()
    pending.ogrdelta("filter", "policy.yaml", "-f", "GPKG", output, status=2)
    assert pending.files() == before


def test_replay_detail_and_audit(pending):
    pending.ogrdelta("filter", "policy.yaml", "-detail", "first.geojson")
    pending.ogrdelta("filter", "policy.yaml", "-detail", "-run", "LAST", "again.geojson")
    first, again = (
        json.loads((pending.folder / name).read_text()) for name in ("first.geojson", "again.geojson")
    )
    assert first["features"] == again["features"]
    assert first["features"][0]["properties"]["delta_changed_fields"] == "v"
    pending.ogrdelta("filter", "policy.yaml", "-audit", "audit.gpkg")
    assert_mentions(pending.run("ogrinfo", "audit.gpkg").stdout, "delta_events", "delta_runs", "delta_hashes")
    assert len(pending.audit("delta_runs")) == 2
