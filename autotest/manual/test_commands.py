"""Each page's commands run as they are written, in a fresh copy of the town.

Only names of places are replaced: where ogrdelta is installed, the reader's folder, and a server on the web.
"""

import gzip
import json
import os
import re
import runpy
import shutil
import sys
from pathlib import Path

import pytest
from osgeo import ogr

from support import build, layers, web
from support.pages import DOCS, PAGES, Page

TOWN = build.DATA / "town"

OWN_TEST = ("tutorial", "weekly-job", "web-service", "tiles", "upgrading", "cluster")
TESTED_ELSEWHERE = ("install", "python", "performance")  # by the suites install and python; the benchmark


@pytest.fixture
def follow(project):
    """Follows a page, and returns a function that runs more commands in the same folder."""
    shutil.copytree(TOWN, project.folder, dirs_exist_ok=True)
    python = {
        "OGRDELTA_PYTHON": sys.executable,
        "OGRDELTA_LIBRARY": str(build.LIBRARY),
        "PYTHONPATH": str(build.ROOT / "apps/python/src"),
    }

    def run(script, url="", status=0):
        places = {"/usr/share/ogrdelta/examples": build.DATA, "/usr/share/ogrdelta": build.DATA}
        for theirs, ours in (places | {"/srv/town": project.folder, "https://example.org": url}).items():
            script = script.replace(theirs, str(ours))
        return project.run("bash", "-c", script, env=os.environ | python, status=status).stdout

    def follow(name, url=""):
        page = Page(DOCS / name)
        page.check(run(page.script, url))
        return run

    return follow


def other_pages():
    for path in PAGES:
        if Page(path).script and path.stem not in OWN_TEST + TESTED_ELSEWHERE:
            yield os.path.relpath(path, DOCS)


@pytest.mark.parametrize("name", other_pages())
def test_a_page(follow, name):
    follow(name)


def test_the_tutorial(follow):
    follow("tutorial.md")
    buildings = {row["building_id"]: row for row in layers.read("town/gis.gpkg", "buildings")}
    assert [key for key, row in buildings.items() if row["retired_at"]] == ["B-127"]
    assert (buildings["B-127"]["use"], buildings["B-117"]["use"]) == ("industry", "school")


def test_the_weekly_job(follow, project, database, monkeypatch):
    (project.folder / "services").write_text("\n".join(["[gis]", *database.dsn.split(), ""]))
    monkeypatch.setenv("PGSERVICEFILE", str(project.folder / "services"))
    run = follow("guides/weekly-job.md")
    (crontab,) = Page(DOCS / "guides/weekly-job.md").blocks("crontab")
    by_cron = crontab.split(maxsplit=5)[5].strip()
    (by_systemd,) = re.findall(r"^ExecStart=(.*)", Path("town.service").read_text(), re.M)

    shutil.copy("week2.gpkg", "inbox/town_20260309.gpkg")
    assert run(f"cd / && {by_cron} 2>&1") == ""
    assert database.sql("SELECT building_id FROM buildings WHERE retired_at IS NOT NULL") == [("B-127",)]
    run("ogr2ogr inbox/town_20260316.gpkg week3.gpkg buildings -limit 100")
    run(f"cd / && {by_systemd}", status=3)
    assert "require_delete_ratio_below" in Path("refused.html").read_text("utf-8")


def test_a_web_service(follow):
    delivery = ogr.Open(str(TOWN / "week1.gpkg"))
    features = [json.loads(feature.ExportToJson()) for feature in delivery.GetLayer("buildings")]
    for feature in features:
        ring = feature["geometry"]["coordinates"][0]
        ring[:] = [(9 + (x - 500_000) / 70_000, y / 111_000) for x, y in ring]

    def answer(request):
        collection = {"id": "buildings", "links": []}
        if request.path.endswith("/items"):
            page = {"type": "FeatureCollection", "numberMatched": len(features), "features": features}
            return web.Reply(page, headers={"Content-Type": "application/geo+json"})
        return web.Reply(
            {"collections": [collection]} if request.path.endswith("/collections") else collection
        )

    with web.serve(answer) as server:
        follow("guides/web-service.md", server.url)
    assert len(layers.read("gis.gpkg", "buildings")) == 147


def test_only_the_stale_tiles_are_removed(follow):
    stale, fresh = Path("cache/16/34438/21797.png"), Path("cache/16/34438/21799.png")
    stale.parent.mkdir(parents=True)
    stale.touch()
    fresh.touch()
    follow("guides/tiles.md")
    assert (stale.exists(), fresh.exists()) == (False, True)


def test_upgrading(follow):
    """release1.store.gz is what release 1.0 made of week 1."""
    Path("policy.store").write_bytes(
        gzip.decompress(Path(__file__).with_name("release1.store.gz").read_bytes())
    )
    follow("guides/upgrading.md")


@pytest.mark.dask
def test_a_cluster(follow):
    follow("guides/cluster.md")
    assert len(layers.read("week1-delta.gpkg")) == 147


@pytest.mark.usefixtures("follow")
def test_the_queries_of_a_history_table(project, database):
    Path("policy.yaml").write_text(Path("policy.yaml").read_text().replace("upsert", "history"))
    for week, day in ("week1.gpkg", "2026-03-02"), ("week2.gpkg", "2026-03-09"):
        project.ogrdelta("apply", "policy.yaml", "-source", week, "-effective", day, "-target", database.ogr)
    events, as_of = map(database.sql, Page(DOCS / "topics/databases.md").blocks("sql"))
    assert [row[:3] for row in events] == [(1, "inserted", None), (2, "updated", "floors")]
    assert len(as_of) == 147


@pytest.mark.qgis
def test_the_lines_for_the_console_of_qgis(follow):
    run = follow("topics/time.md")
    steps = ["from qgis.core import *", "application = QgsApplication([], False)", "application.initQgis()"]
    for block in Page(DOCS / "guides/qgis.md").blocks("python"):
        steps += [block, "print(layer.featureCount(), layer.temporalProperties().isActive(), flush=True)"]
    script = "\n".join([*steps, "import os; os._exit(0)"])
    said = run(f"HOME=$PWD QT_QPA_PLATFORM=offscreen {sys.executable} <<'END'\n{script}\nEND")
    assert said == "4 False\n150 True\n"


def test_the_generator_gives_the_town_that_is_shipped(tmp_path):
    runpy.run_path(str(TOWN / "generate.py"))["main"](tmp_path)
    shipped = sorted(path.name for path in TOWN.glob("*.gpkg"))
    assert shipped == sorted(path.name for path in tmp_path.glob("*.gpkg"))
    for name in shipped:
        for layer in "parcels", "buildings", "streets", "trees", "water":
            assert layers.read(tmp_path / name, layer) == layers.read(TOWN / name, layer)
