"""A process reuses a delta for as long as it holds, and never a stale one."""

import multiprocessing
import os
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from osgeo import gdal

from support import layers
from support.layers import points


def settle():
    time.sleep(0.03)  # a file that was written within the clock's last tick is read again at each open


def scans_during(action):
    said = []
    gdal.PushErrorHandler(lambda _level, _number, text: said.append(text))
    try:
        action()
    finally:
        gdal.PopErrorHandler()
    return sum("computing the delta" in text for text in said)


@pytest.fixture(autouse=True)
def debug(monkeypatch):
    monkeypatch.setenv("CPL_DEBUG", "DELTA")


def test_opens_share_one_scan(project):
    project.deliver(points(3))
    settle()
    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(scans_during, [project.open] * 8)) == 1
    assert scans_during(lambda: project.open(DETAIL="YES")) == 1


def test_a_refusal_is_scanned_once_and_stays_a_refusal(project):
    project.deliver(points(3))
    project.commit()
    project.policy(apply={"require_delta_ratio_below": 0.1})
    project.deliver(points(3, "y"))
    settle()
    assert project.refusal() == project.refusal()
    assert project.look(ACCEPT="YES").changes == {"updated": [1, 2, 3]}
    project.deliver(points(3))
    assert project.look().changes == {}


def test_an_edit_that_keeps_size_and_date_is_seen(project):
    path = project.deliver_text("id,v,WKT\n1,0,POINT (0 0)\n")
    dates = path.stat()
    for value in range(1, 10):
        with path.open("r+") as file:
            file.write(f"id,v,WKT\n1,{value}")
        os.utime(path, ns=(dates.st_atime_ns, dates.st_mtime_ns))
        if value % 3 == 0:
            settle()
        assert str(project.look().rows[0]["v"]) == str(value)


def test_a_store_that_was_restored_and_went_on_differently_is_seen(project):
    project.deliver(points(1))
    project.commit()
    shutil.copy(project.store, "backup")
    project.deliver(points(2))
    for count, pending in (3, {"deleted": [3]}), (4, {"deleted": [3, 4]}):
        layers.write(project.folder / "other.gpkg", points(count))
        shutil.copy("backup", project.store)
        project.ogrdelta("commit", "policy.yaml", "-source", "other.gpkg")
        assert project.look().changes == pending


@pytest.mark.parametrize("how", ["environment", "option"])
def test_a_setting_of_gdal_is_seen(project, monkeypatch, how):
    project.deliver([(1, "2026-03-01", "POINT (0 0)")], format="geojson")
    settle()
    assert project.look()[1]["v"] == "2026/03/01"
    if how == "environment":
        monkeypatch.setenv("OGR_GEOJSON_DATE_AS_STRING", "YES")
    else:
        gdal.SetConfigOption("OGR_GEOJSON_DATE_AS_STRING", "YES")
    try:
        assert project.look()[1]["v"] == "2026-03-01"
    finally:
        gdal.SetConfigOption("OGR_GEOJSON_DATE_AS_STRING", None)


@pytest.mark.parametrize(
    ("policy", "scans"),
    [
        ({"source": {"where": "id > 0"}}, 0),
        ({"source": {"where": "v < date('now')"}}, 1),
        ({"source": {"where": "v < CURRENT_DATE"}}, 1),
        ({"source": {"sql": "SELECT * FROM things"}}, 1),
        ({"incremental": {"mode": "rolling_window", "column": "v", "lookback_days": 1}}, 1),
    ],
    ids=str,
)
def test_what_may_depend_on_the_clock_is_scanned_again(project, policy, scans):
    project.policy(**policy)
    project.deliver(points(3, "2020-01-01"), "id v:date geometry")
    settle()
    held = project.open()
    assert scans_during(project.open) == scans
    assert held.GetLayer(0).GetFeatureCount() == 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fork_does_not_wait_for_a_scan_of_its_parent(project):
    project.deliver(points(3))
    started, forked = threading.Event(), threading.Event()

    def open_and_stall():
        gdal.PushErrorHandler(lambda *_: (started.set(), forked.wait()))
        project.open()
        gdal.PopErrorHandler()

    scanning = threading.Thread(target=open_and_stall)
    scanning.start()
    assert started.wait(60)
    child = multiprocessing.get_context("fork").Process(target=project.commit)
    child.start()
    child.join(60)
    child.kill()
    forked.set()
    scanning.join()
    assert child.exitcode == 0
    assert project.look().changes == {}
