"""Processes that meet at one store, and deliveries that change under a scan. No test waits on a clock."""

import os
import subprocess
import sys
from contextlib import closing

import pytest
from faults.injection import afresh, at_every_step, environment, paused

from support import build, layers
from support.layers import points
from support.project import assert_mentions

COMMIT = [build.COMMAND, "commit", "policy.yaml"]


def export_to(name):
    return ["ogr2ogr", name, "DELTA:policy.yaml"]


def make_pending(project, **how):
    project.deliver(points(20), **how)
    project.commit()
    return project.deliver(points(19) + points(1, "new", start=20), **how)


def runs(project):
    return [row["run_id"] for row in project.audit("delta_runs")]


@pytest.mark.parametrize("first_run", [True, False])
def test_of_two_exports_the_later_fails_with_the_reason(project, first_run):
    project.deliver(points(3)) if first_run else make_pending(project)
    with paused(project, export_to("slow.geojson"), 1, "slow.geojson", calls="sync") as slow:
        project.run(*export_to("quick.geojson"))
    assert slow.status == 1
    assert_mentions(slow.stderr, "nothing committed", "another process" if first_run else "run 2 has been")
    assert runs(project) == ([1] if first_run else [1, 2])


def test_of_two_processes_that_make_the_store_one_fails(project):
    project.deliver(points(3))
    with paused(project, COMMIT, 1, project.store, calls="link") as slow:
        project.run(*COMMIT)
    assert slow.status == 1
    assert_mentions(slow.stderr, "another process")
    assert runs(project) == [1]


@pytest.mark.parametrize("first_run", [True, False])
def test_exports_that_really_race_commit_the_change_once(project, first_run):
    project.deliver(points(1, start=20)) if first_run else make_pending(project)
    how = {"stderr": subprocess.PIPE, "text": True, "env": environment("", "", plain="yes")}
    racers = [subprocess.Popen(export_to(f"{i}.geojson"), **how) for i in range(4)]
    said = [racer.communicate()[1] for racer in racers]
    (winner,) = (i for i, text in enumerate(said) if "committed: " in text and "nothing" not in text)
    assert [row["id"] for row in layers.read(f"{winner}.geojson")] == [20]
    for racer, text in zip(racers, said, strict=True):
        assert (racer.returncode == 1) == ("Run again" in text), text
    assert runs(project) == ([1] if first_run else [1, 2])
    assert not list(project.folder.glob("policy.store?*"))


def test_a_look_during_a_commit_sees_all_of_it_or_none(project):
    make_pending(project)
    with paused(project, COMMIT, 2, project.store, calls="write") as commit:
        assert project.look(**afresh(project)).changes == {"updated": [20]}
    assert commit.status == 0
    project.deliver(points(20, "newer"))
    # The pages are written but the journal is still there, so the look has to wait.
    with paused(project, COMMIT, 1, project.store, calls="unlink") as commit:
        look = subprocess.Popen([build.COMMAND, "status", "policy.yaml", "-json"], stdout=subprocess.PIPE)
    assert b'"unchanged":20' in look.communicate()[0].replace(b" ", b"")
    assert commit.status == 0


def test_an_open_layer_neither_blocks_a_commit_nor_changes(project):
    project.deliver(points(20))
    project.commit()
    project.deliver(points(20, "new"))
    handles = [project.open(), project.open(RUN=1), project.open(AUDIT="YES")]
    assert all(handle.GetLayer(0).GetNextFeature() for handle in handles)
    project.run(*COMMIT)
    assert [len(list(handle.GetLayer(0))) for handle in handles] == [20, 20, 20]


def test_a_source_that_stalls_does_not_block_a_commit(project, database):
    database.sql("CREATE TABLE rows AS SELECT id, 'x'::text AS v FROM generate_series(1, 3000) AS id")
    # Half way through, a reader named `slow` waits for a lock that the test holds.
    database.sql(
        "CREATE VIEW things AS SELECT id, v FROM rows WHERE id <> 1501"
        " OR current_setting('application_name') <> 'slow' OR pg_advisory_lock_shared(1) IS NOT NULL"
    )
    project.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    project.policy(source={"path": database.ogr, "layer": "things"})
    project.commit()
    database.sql("UPDATE rows SET v = 'y'")
    with closing(database.connect()) as gate:
        gate.cursor().execute("SELECT pg_advisory_lock(1)")
        status = ["status", "policy.yaml", "-json", "-source", f"{database.ogr} application_name=slow"]
        look = subprocess.Popen([build.COMMAND, *status], stdout=subprocess.PIPE)
        while not database.sql("SELECT 1 FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"):
            assert look.poll() is None
        project.run(*COMMIT)
    assert b'"unchanged":3000' in look.communicate()[0].replace(b" ", b"")


def replace(path):
    """By a file of the same size and time, as rsync would."""
    before = path.stat()
    draft = path.with_name("draft")
    draft.write_bytes(path.read_bytes().replace(b"new", b"old"))
    os.utime(draft, ns=(before.st_atime_ns, before.st_mtime_ns))
    draft.replace(path)


def append(path):
    with path.open("ab") as file:
        file.write(b"\n")


def test_a_delivery_that_changes_during_the_scan_is_refused(project):
    make_pending(project)
    look = ["ogrinfo", project.name]
    # Half way through its reads of the store, a run has opened the delivery and not finished with it.
    reads = len(list(at_every_step(project, look, "fail", project.store, calls="read")))
    stored = project.stored()
    for format, ending, change in [
        ("gpkg", "gpkg", replace),
        ("csv", "csv", append),
        ("shp", "dbf", replace),
    ]:
        delivery = project.deliver(points(19) + points(1, "new", start=20), format=format)
        with paused(project, COMMIT, reads // 2, project.store, calls="read") as commit:
            change(delivery.with_suffix(f".{ending}"))
        assert commit.status == 1
        assert_mentions(commit.stderr, "things", "changed while")
        assert project.stored() == stored


FORKING = """
import os, sys
from osgeo import gdal
gdal.UseExceptions()
dataset = gdal.OpenEx("DELTA:policy.yaml", open_options=["COMMIT=YES"])
if os.fork() == 0:
    sys.exit(0)
assert os.wait()[1] == 0
sys.exit(int(sys.argv[1]))
"""


@pytest.mark.parametrize("status", [0, 5])
def test_only_the_process_that_opened_the_delta_commits_it(project, status):
    make_pending(project)
    said = project.run(sys.executable, "-c", FORKING, str(status), status=status).stderr
    assert said.count("ogrdelta:") == 1
    assert runs(project) == ([1] if status else [1, 2])
