"""A real full disk, a small tmpfs that only one process sees, under the output, the store and the spool."""

import hashlib
import os
import resource
import sqlite3
import time
from contextlib import closing

import pytest
from faults.injection import KILLED, environment, restore, with_mount

from support import build
from support.project import assert_mentions

ROWS = [(i, hashlib.sha256(bytes([i % 256, i // 256])).hexdigest(), f"POINT ({i} 0)") for i in range(700)]
BLOCK = 4096

EXPORTERS = {
    "ogr2ogr": lambda output: ["ogr2ogr", output, "DELTA:policy.yaml"],
    "filter": lambda output: [build.COMMAND, "filter", "policy.yaml", output],
}
ENDINGS = ["gpkg", "shp", "shz", "geojson", "geojsonl", "csv", "fgb", "gdb", "gml", "xlsx", "sql", "mif"]


@pytest.fixture
def disk(project):
    (project.folder / "disk").mkdir()
    return project.folder / "disk"


def on_disk(project, size, command, **how):
    return with_mount(project, f"-t tmpfs -o size={size} none disk", command, **how)


@pytest.mark.parametrize("ending", [*ENDINGS, pytest.param("parquet", marks=pytest.mark.parquet)])
def test_an_output_that_lacks_its_last_block_is_not_committed(project, disk, ending):
    project.deliver(ROWS)
    output = f"disk/out.{ending}"
    assert "run 1 committed" in project.run(*EXPORTERS["ogr2ogr"](output)).stderr
    project.store.unlink()
    blocks = sum(-(-path.stat().st_size // BLOCK) for path in disk.rglob("*") if path.is_file())
    for exporter in EXPORTERS.values():
        done = on_disk(project, (blocks - 1) * BLOCK, exporter(output))
        assert project.stored() is None, done.stderr
        assert done.status != 0 or "nothing committed" in done.stderr


def test_a_full_disk_is_noticed_although_the_writer_frees_its_scratch_file(project, disk):
    project.deliver(ROWS)
    project.run("ogr2ogr", "whole.fgb", "DELTA:policy.yaml", "-oo", "COMMIT=NO")
    whole = (project.folder / "whole.fgb").stat().st_size
    # The shell keeps what was written, as the disk goes away with it.
    script = "ogr2ogr disk/out.fgb DELTA:policy.yaml; status=$?; cp disk/out.fgb .; exit $status"
    low, high = whole // BLOCK, 3 * whole // BLOCK
    while high - low > 1:
        middle = (low + high) // 2
        done = on_disk(project, middle * BLOCK, ["sh", "-c", script])
        assert (done.status == 0) == project.store.exists()
        assert done.status != 0 or (project.folder / "out.fgb").stat().st_size == whole
        project.store.unlink(missing_ok=True)
        low, high = (low, middle) if done.status == 0 else (middle, high)
    assert high < 3 * whole // BLOCK


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_a_disk_that_is_full_for_a_moment_is_noticed(project, exporter):
    project.deliver(ROWS)
    setting = environment("brim 20", project.folder / "out.geojson", calls="write")
    done = project.run(*EXPORTERS[exporter]("out.geojson"), env=setting, status=1)
    assert "injected" in done.stderr and project.stored() is None


def test_a_limit_on_file_size_is_noticed(project):
    project.deliver(ROWS[:400])
    command = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh", *EXPORTERS["ogr2ogr"]("out.gml")]
    done = project.run(
        *command, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
    )
    assert_mentions(done.stderr, "nothing committed")
    assert project.stored() is None


def test_a_full_disk_under_the_store_keeps_the_delta(project, disk):
    project.deliver(ROWS[:300])
    project.commit()
    project.deliver(ROWS)
    size = project.store.stat().st_size
    script = "cp policy.store disk; ogr2ogr out.gpkg DELTA:policy.yaml -oo STORE=disk/policy.store"
    script += "; status=$?; cp disk/* .; exit $status"
    for spare in (0, 3, 9, 14):
        done = on_disk(project, size + spare * BLOCK, ["sh", "-c", script])
        assert done.status == 1
        assert_mentions(done.stderr, "nothing committed", "policy.store", "full")
        assert project.look().changes == {"inserted": list(range(300, 700))}


def spill(project):
    """A delta that is too large for the spool's memory."""
    project.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    project.deliver([(i, "x" * 1_000_000) for i in range(19)], "id v")


def test_a_full_disk_under_the_spool_fails_the_open(project, disk):
    spill(project)
    command = [build.COMMAND, "commit", "policy.yaml"]
    done = on_disk(project, 1_000_000, command, env=os.environ | {"CPL_TMPDIR": str(disk)})
    assert done.status == 1 and project.stored() is None
    assert_mentions(done.stderr, disk, "No space", "CPL_TMPDIR")


@pytest.mark.parametrize("settings", [{}, {"plain": "yes"}])
def test_a_kill_leaves_no_spool(project, disk, settings):
    spill(project)
    setting = environment("kill 2", disk, calls="write", **settings) | {"CPL_TMPDIR": str(disk)}
    project.ogrdelta("commit", "policy.yaml", env=setting, status=KILLED)
    assert not list(disk.iterdir())


def test_a_kill_leaves_no_copy_of_a_delivery(project, disk):
    """A delivery with a -wal but no -shm is read from a copy."""
    delivery = project.deliver(ROWS[:5])
    with closing(sqlite3.connect(delivery, isolation_level=None)) as editor:
        editor.executescript("PRAGMA journal_mode = WAL; CREATE TABLE notes (text)")
        files = {path: content for path, content in project.files().items() if not path.name.endswith("-shm")}
    restore(project, files)
    setting = environment("kill 1", disk, calls="read") | {"CPL_TMPDIR": str(disk)}
    project.ogrdelta("status", "policy.yaml", env=setting, status=KILLED)
    # Another process removes the copy, a moment later.
    for _ in range(6000):
        if not list(disk.iterdir()):
            break
        time.sleep(0.01)
    assert not list(disk.iterdir())
