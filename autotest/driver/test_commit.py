"""When the store advances, and when it must not."""

import contextlib
import os
import signal
import subprocess
import sys
import time

import pytest

from support import layers
from support.layers import points, square
from support.project import assert_mentions

PENDING = {"inserted": [5], "updated": [2], "deleted": [4]}
EXPORT = ["ogr2ogr", "-f", "GPKG", "out.gpkg", "DELTA:policy.yaml"]


@pytest.fixture
def pending(project):
    project.deliver(points(4))
    project.commit()
    project.deliver(
        [(1, "x", "POINT (1 0)"), (2, "y", "POINT (2 0)"), (3, "x", "POINT (3 0)"), (5, "x", "POINT (5 0)")]
    )
    return project


@contextlib.contextmanager
def unconsumed(project):
    before, changes = project.stored(), project.look().changes
    yield
    assert project.stored() == before
    assert project.look().changes == changes != {}


@contextlib.contextmanager
def stalled_export(project):
    """An ogr2ogr that has opened the delta and waits to print its progress into a full pipe."""
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    process = subprocess.Popen([*EXPORT, "-progress"], stdout=writer, stderr=subprocess.PIPE, text=True)
    os.close(writer)
    with process, open(reader, "rb") as pipe:
        while not (project.folder / "out.gpkg").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)
        yield process, pipe


def python(project, code, **how):
    opening = "import sys; from osgeo import gdal; gdal.UseExceptions(); name = 'DELTA:policy.yaml'\n"
    return project.run(sys.executable, "-c", opening + code, **how)


def test_one_line_gives_the_run_and_its_counts(project):
    project.deliver(points(17))
    (line,) = project.export().said.splitlines()
    assert_mentions(line, "run 1", "17 inserted", "new store")
    project.deliver(points(14, "y"))
    (line,) = project.export().said.splitlines()
    assert_mentions(line, "run 2", "14 updated", "3 deleted")
    assert "new store" not in line


@pytest.mark.parametrize(
    "arguments",
    [
        ["-nln", "changes", "-lco", "SPATIAL_INDEX=NO", "-overwrite", "-progress"],
        ["-t_srs", "EPSG:4326", "-nlt", "PROMOTE_TO_MULTI", "-gt", "2"],
        ["--config", "OGR_SQLITE_CACHE", "8", "-dsco", "VERSION=1.2"],
        ["things"],
        ["-oo", "DETAIL=YES"],
        ["-oo", "KINDS=inserted,updated,deleted"],
        ["-oo", "COMMIT=YES", "-where", "id = 2"],
    ],
    ids=" ".join,
)
def test_these_exports_commit(pending, arguments):
    pending.export(*arguments)
    assert pending.look().changes == {}
    assert pending.look(RUN="LAST").changes == PENDING


@pytest.mark.parametrize(
    "format", ["GeoJSON:o.json", "CSV:o.csv", "ESRI Shapefile:o.shp", "FlatGeobuf:o.fgb"]
)
def test_other_writers_commit(pending, format):
    driver, name = format.split(":")
    pending.run("ogr2ogr", "-f", driver, name, pending.name)
    assert len(layers.read(name)) == 3
    assert pending.look().changes == {}


def test_an_export_to_postgis_commits(pending, database):
    pending.run("ogr2ogr", "-f", "PostgreSQL", database.ogr, pending.name)
    assert database.sql("SELECT id, delta_kind FROM things ORDER BY id") == [
        (2, "updated"),
        (4, "deleted"),
        (5, "inserted"),
    ]
    assert pending.look().changes == {}


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["-where", "id > 0"], "-where"),
        (["-select", "id,delta_kind"], "-select"),
        (["-spat", "0", "-1", "3", "1"], "-spat"),
        (["-clipsrc", "0", "-1", "3", "1"], "-clipsrc"),
        (["-limit", "1"], "-limit"),
        (["-fid", "1"], "-fid"),
        (["-skipfailures"], "-skipfailures"),
        (["-append"], "-append"),
        (["-sql", "SELECT * FROM things"], "-sql"),
        (["-oo", "KINDS=inserted,updated"], "KINDS"),
        (["-oo", "COMMIT=NO"], "COMMIT=NO"),
        (["delta_before"], "not read to its end"),
    ],
    ids=str,
)
def test_these_exports_say_why_they_do_not_commit(pending, arguments, reason):
    with unconsumed(pending):
        assert_mentions(pending.run(*EXPORT, *arguments).stderr, reason, "commit")


def test_options_from_a_file_count_too(pending):
    (pending.folder / "options").write_text("-select id")
    with unconsumed(pending):
        pending.run(*EXPORT, "--optfile", "options")


def test_standard_output_cannot_be_confirmed(pending):
    with unconsumed(pending):
        assert "updated" in pending.run("ogr2ogr", "-f", "CSV", "/vsistdout/", pending.name).stdout


def test_a_writer_that_drops_rows_does_not_commit(project):
    project.deliver([*points(2), (3, "x", None)])
    project.run("ogr2ogr", "-f", "FlatGeobuf", "out.fgb", project.name, status=None)
    written = len(layers.read("out.fgb")) if project.store.exists() else 0
    assert written + len(project.look().rows) == 3


def test_a_delta_that_is_not_the_main_source_is_not_committed(pending):
    pending.deliver([(i, "x", square()) for i in range(1, 5)])
    layers.write(pending.folder / "other.gpkg", points(1))
    (pending.folder / "view.vrt").write_text(
        f"<OGRVRTDataSource><OGRVRTLayer name='things'><SrcDataSource>{pending.name}</SrcDataSource>"
        "<Field name='id'/></OGRVRTLayer></OGRVRTDataSource>"
    )
    with unconsumed(pending):
        pending.run("ogr2ogr", "-f", "GPKG", "a.gpkg", "view.vrt")
        pending.run("ogr2ogr", "-f", "GPKG", "b.gpkg", "other.gpkg", "-clipsrc", pending.name, status=None)


def test_manual_commit(pending):
    pending.policy(store={"commit": "manual"})
    with unconsumed(pending):
        assert_mentions(pending.export().said, "manual")
    pending.export(COMMIT="YES")
    assert pending.look().changes == {}


def test_an_export_that_cannot_start_leaves_the_delta(pending):
    with unconsumed(pending):
        pending.run("ogr2ogr", "-f", "GPKG", "no/such/folder.gpkg", pending.name, status=1)


@pytest.mark.parametrize("commit", ["AUTO", "YES"])
def test_an_export_that_fails_at_its_last_row_leaves_the_delta(project, commit):
    project.deliver([*points(3), (4, "x", square())])
    with unconsumed(project):
        project.run("ogr2ogr", "out.shp", project.name, "-oo", f"COMMIT={commit}", status=1)


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_export_leaves_the_delta(pending, number):
    with unconsumed(pending), stalled_export(pending) as (process, _):
        process.send_signal(number)
        assert process.wait() == -number
    assert pending.export().changes == PENDING


def test_an_export_whose_commit_fails_does_not_exit_with_0(pending):
    with stalled_export(pending) as (process, pipe):
        pending.commit()
        pipe.read()
        assert process.wait() == 1
        assert_mentions(process.stderr.read(), "run 2")
    assert len(pending.audit("delta_runs")) == 2


@pytest.mark.parametrize("has_store", [False, True])
def test_looking_creates_and_changes_nothing(pending, has_store):
    if not has_store:
        pending.store.unlink()
    before = pending.files()
    assert "delta_kind (String) = inserted" in pending.run("ogrinfo", "-al", pending.name).stdout
    python(pending, "assert gdal.VectorTranslate('/vsimem/out.gpkg', name)")
    assert pending.files() == before


def test_looking_works_in_a_read_only_folder(pending):
    # File modes bind root too once it gives up the right to override them.
    bound = (
        ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []
    )
    for path in pending.files():
        path.chmod(0o444)
    pending.folder.chmod(0o555)
    try:
        assert "denied" in pending.run(*bound, "touch", "new", status=1, env={"PATH": os.defpath}).stderr
        for option, count in ("DETAIL=YES", 3), ("RUN=1", 4), ("AUDIT=YES", 4):
            listing = pending.run(*bound, "ogrinfo", "-al", pending.name, "-oo", option)
            assert f"Feature Count: {count}" in listing.stdout
        with unconsumed(pending):
            failed = pending.run(*bound, "ogr2ogr", "../out.gpkg", pending.name, status=1)
        assert "policy.store" in failed.stderr
    finally:
        pending.folder.chmod(0o755)


def test_commit_delta_takes_the_whole_delta_whatever_the_filters(pending):
    dataset = pending.open(KINDS="updated")
    dataset.GetLayer(0).SetAttributeFilter("id = 99")
    dataset.ExecuteSQL("COMMIT DELTA")
    assert pending.look(RUN="LAST").changes == PENDING


def test_commit_delta_takes_what_the_handle_saw(pending):
    dataset = pending.open()
    pending.deliver(
        [(1, "z", "POINT (1 0)"), (2, "y", "POINT (2 0)"), (3, "x", "POINT (3 0)"), (5, "x", "POINT (5 0)")]
    )
    dataset.ExecuteSQL("COMMIT DELTA")
    assert pending.look().changes == {"updated": [1]}


@pytest.mark.parametrize("has_store", [False, True])
def test_a_commit_on_an_old_base_is_refused(pending, has_store):
    if not has_store:
        pending.store.unlink()
    stale = pending.open()
    pending.deliver(points(4, "z"))
    pending.commit()
    before = pending.stored()
    with pytest.raises(RuntimeError, match="run|store"):
        stale.ExecuteSQL("COMMIT DELTA")
    assert pending.stored() == before


def test_committing_twice_makes_one_run(pending):
    dataset = pending.open()
    dataset.ExecuteSQL("COMMIT DELTA")
    with contextlib.suppress(RuntimeError):
        dataset.ExecuteSQL("COMMIT DELTA")
    assert len(pending.audit("delta_runs")) == 2


@pytest.mark.parametrize(("ending", "status"), [("sys.exit(0)", 0), ("sys.exit(4)", 4), ("1 / 0", 1)])
def test_commit_yes_commits_any_program_on_a_clean_exit(pending, ending, status):
    python(pending, f"dataset = gdal.OpenEx(name, open_options=['COMMIT=YES']); {ending}", status=status)
    assert pending.look().changes == (PENDING if status else {})


@pytest.mark.parametrize("option", ["RUN=LAST", "SINCE=0", "AUDIT=YES"])
def test_history_never_commits(pending, option):
    name, value = option.split("=")
    with unconsumed(pending):
        pending.run(*EXPORT, "-oo", option)
        pending.run(*EXPORT, "-oo", option, "-oo", "COMMIT=YES", status=None)
        with pytest.raises(RuntimeError):
            pending.open(**{name: value}).ExecuteSQL("COMMIT DELTA")


def test_a_scan_that_finds_nothing_takes_no_run_number(pending):
    pending.export()
    before = pending.stored()
    assert pending.export().changes == {}
    assert pending.stored() != before
    assert pending.look(RUN="LAST").changes == PENDING
    pending.deliver(points(4))
    assert_mentions(pending.export().said, "run 3")


@pytest.mark.gdal_cli
def test_gdal_vector_convert_commits_and_info_does_not(pending):
    with unconsumed(pending):
        assert "updated" in pending.run("gdal", "vector", "info", "--features", pending.name).stdout
        pending.run("gdal", "vector", "filter", "--where", "id = 2", pending.name, "some.gpkg")
    pending.run("gdal", "vector", "convert", pending.name, "out.gpkg")
    assert len(layers.read("out.gpkg")) == 3
    assert pending.look().changes == {}
