"""A look leaves alone the locks that the host holds on a SQLite source."""

import sqlite3
import sys
from contextlib import closing

import pytest

from support import layers

VRT = (
    '<OGRVRTDataSource><OGRVRTLayer name="things"><SrcDataSource relativeToVRT="1">things.gpkg'
    "</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
)


def elsewhere(project, path, sql):
    """Run a statement in another process, without waiting for locks."""
    code = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], 0, isolation_level=None)"
    code += "; c.execute(sys.argv[2]); c.close()"
    return project.run(sys.executable, "-S", "-c", code, path, sql, status=None)


@pytest.fixture
def delivery(project):
    project.policy(store={"checksum": True}, incremental={"skip_if_unchanged": True})
    path = project.deliver(layers.points(5), options=["-lco", "SPATIAL_INDEX=NO"])
    project.commit()
    (project.folder / "view.vrt").write_text(VRT)
    (project.folder / "link.gpkg").symlink_to(path.name)
    return path


@pytest.mark.parametrize("name", ["things.gpkg", "GPKG:things.gpkg:things", "link.gpkg", "view.vrt"])
def test_a_write_lock_stays(project, delivery, name):
    with closing(sqlite3.connect(delivery, isolation_level=None)) as host:
        host.execute("UPDATE things SET v = 'committed' WHERE id = 1")
        host.execute("BEGIN IMMEDIATE")
        host.execute("UPDATE things SET v = 'pending' WHERE id = 2")
        assert project.look(SOURCE=name).changes == {"updated": [1]}
        assert "locked" in elsewhere(project, delivery, "BEGIN IMMEDIATE").stderr


def test_no_commit_to_a_wal_is_lost(project, delivery):
    with closing(sqlite3.connect(delivery, isolation_level=None)) as host:
        host.execute("PRAGMA journal_mode = WAL")
        host.execute("UPDATE things SET v = 'a' WHERE id = 1")
        assert project.look().changes == {"updated": [1]}
        elsewhere(project, delivery, "SELECT * FROM things")  # the last connection would remove the log
        host.execute("UPDATE things SET v = 'b' WHERE id = 2")
        assert elsewhere(project, delivery, "UPDATE things SET v = 'c' WHERE id = 3").status == 0
    assert project.look().changes == {"updated": [1, 2, 3]}
