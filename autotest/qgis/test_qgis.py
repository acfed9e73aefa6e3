"""A delta in QGIS: its colours, how often it is computed, and reloading."""

import re
import shutil
import sys
import time
from pathlib import Path

import pytest

from support import build, layers
from support.layers import square
from support.project import assert_mentions

pytestmark = pytest.mark.qgis

COLOURS = {
    "inserted": "#0072B2",
    "updated": "#C98500",
    "deleted": "#990022",
    "rehashed": "#332288",
    "unchanged": "#909090",
}
WHITE = "#FFFFFF"
VIEW = [0, -45, 100, 55]
SHAPES = {
    "points": lambda i: f"POINT ({20 * i} 5)",
    "lines": lambda i: f"LINESTRING ({20 * i - 5} 5,{20 * i + 5} 5)",
    "polygons": lambda i: square(20 * i - 5),
}
SHAPES["mixed"] = lambda i: SHAPES[("points", "lines", "polygons")[i % 3]](i)
SPOTS = [[20 * i, 5] for i in (1, 2, 3, 4)]
KINDS = ["unchanged", "updated", "deleted", "inserted"]  # of the rows at those spots


@pytest.fixture(scope="module")
def running(under_xvfb):
    program = [sys.executable, Path(__file__).with_name("desktop.py")]
    with under_xvfb(program, "800x600x24 -dpi 192", CPL_DEBUG="DELTA") as remote:
        yield remote


@pytest.fixture
def qgis(running):
    running.clear()
    running.stderr.write_text("")
    return running


def deliver(project, rows, *arguments, **options):
    project.deliver(rows, *arguments, **options)
    time.sleep(0.03)  # a file that was written within the clock's last tick is read again at each open


def make_pending(project, shapes="polygons"):
    shape = SHAPES[shapes]
    project.deliver([(i, "old", shape(i)) for i in (1, 2, 3)])
    project.commit()
    deliver(project, [(1, "old", shape(1)), (2, "new", shape(2)), (4, "new", shape(4))])


def kind_of(pixel):
    """The kind whose colour the pixel has, at full strength or as a polygon's see-through fill."""
    for kind, colour in COLOURS.items():
        for alpha in (1, 0.6):
            wanted = [255 + alpha * (part - 255) for part in bytes.fromhex(colour[1:])]
            if all(abs(a - b) <= 2 for a, b in zip(wanted, bytes.fromhex(pixel[1:]), strict=True)):
                return kind
    return None if pixel == WHITE else pixel


def shown(qgis):
    return [kind_of(pixel) for pixel in qgis.draw(VIEW, SPOTS)]


def rows(qgis):
    return sorted((row["id"], row["delta_kind"]) for row in qgis.table())


@pytest.mark.parametrize("shapes", SHAPES)
@pytest.mark.parametrize("prefix", ["DELTA:", ""])
def test_the_kinds_are_coloured_with_no_set_up(project, qgis, prefix, shapes):
    make_pending(project, shapes)
    assert qgis.add(f"{prefix}{project.policy_path}") == (3 if shapes == "mixed" else 1)
    assert shown(qgis) == [None, *KINDS[1:]]
    assert qgis.scans() == 1


@pytest.mark.parametrize("prefix", ["DELTA:", ""])
def test_a_dataset_offers_its_layers_after_one_scan(town, qgis, prefix):
    time.sleep(0.03)  # as in `deliver`
    assert qgis.add(f"{prefix}{town.policy_path}") == 4
    assert qgis.counts() == {"parcels": 3, "owners": 2, "trees": 1, "roads": 0}
    spots = [[20 * i + 5, 5] for i in (1, 2, 3, 4)]
    assert [kind_of(pixel) for pixel in qgis.draw(VIEW, spots)] == [None, *KINDS[1:]]
    qgis.reload()
    assert qgis.scans() == 1
    assert qgis.load(f"{town.name}|layername=delta_before_owners") == 1
    assert ([row["v"] for row in qgis.table()], qgis.scans()) == (["old", "old"], 1)


def test_open_options_and_the_other_kinds(project, qgis):
    make_pending(project)
    qgis.load(f"{project.name}|option:FORCE=YES")
    assert shown(qgis) == KINDS
    project.policy(policy_version="2", hash={"geometry": {"grid_size": 0.01}})
    qgis.reload()
    assert shown(qgis) == ["rehashed", *KINDS[1:]]


@pytest.mark.parametrize(
    ("shapes", "style"), [("polygons", "delta"), ("lines", "delta_lines"), ("points", "delta_points")]
)
def test_a_style_beside_the_policy_adds_a_legend(project, qgis, shapes, style):
    make_pending(project, shapes)
    shutil.copy(build.DATA / f"{style}.qml", "policy.qml")
    qgis.add(str(project.policy_path))
    assert qgis.legend() == list(COLOURS)
    qgis.clear()
    qgis.load(f"{project.name}|option:FORCE=YES")
    qgis.style(str(build.DATA / f"{style}.qml"))
    assert qgis.legend() == list(COLOURS)
    assert shown(qgis) == KINDS
    project.policy(policy_version="2", hash={"geometry": {"grid_size": 0.01}})
    qgis.reload()
    assert shown(qgis)[0] == "rehashed"


def test_the_temporal_controller_plays_the_history(project, qgis):
    shape = SHAPES["polygons"]
    for day, rows in ("02", {1: "a", 2: "a", 3: "a"}), ("09", {1: "a", 2: "b", 4: "a"}):
        project.deliver([(key, v, shape(key)) for key, v in rows.items()])
        project.commit(EFFECTIVE=f"2026-03-{day}")
    qgis.load(f"{project.name}|option:HISTORY=YES")
    qgis.style(str(build.DATA / "history.qml"))
    for day, kinds in {
        1: [None] * 4,
        8: ["inserted", "inserted", "inserted", None],
        9: ["inserted", "updated", None, "inserted"],
        20: ["inserted", "updated", None, "inserted"],
    }.items():
        qgis.go_to(f"2026-03-{day:02}T00:00:00Z", f"2026-03-{day + 1:02}T00:00:00Z")
        assert shown(qgis) == kinds, day
    assert qgis.scans() == 1


def look_around(qgis):
    for shift in range(5):
        qgis.draw([20 * shift, -10, 20 * shift + 30, 20], [])
    assert shown(qgis) == [None, *KINDS[1:]]
    assert rows(qgis) == [("2", "updated"), ("3", "deleted"), ("4", "inserted")]
    assert qgis.identify(60, 5) == [3]
    assert qgis.select("v = 'new'") == [2, 4]
    assert qgis.filter("delta_kind = 'deleted'") == 1
    assert shown(qgis) == [None, None, "deleted", None]
    assert qgis.filter("") == 3


def test_looking_around_scans_once_and_consumes_nothing(project, qgis):
    make_pending(project)
    before = project.files()
    qgis.add(project.name)
    look_around(qgis)
    qgis.reload()
    assert qgis.scans() == 1
    qgis.clear()
    assert project.files() == before


def test_a_first_delta_makes_no_store_and_is_drawn_from_an_index(project, qgis):
    cells = "\n".join(f'{i},x,"{square(i % 200 * 20, i // 200 * 20)}"' for i in range(40_000))
    project.policy(source={"crs": "EPSG:25832"})
    project.deliver_text(f"id,v,WKT\n{cells}\n")
    before = project.files()
    qgis.add(project.name)
    assert [kind_of(pixel) for pixel in qgis.draw([2000, 2000, 2100, 2100], [[2045, 2045]])] == ["inserted"]
    assert 25 <= int(re.findall(r"the index gives (\d+) rows", qgis.said())[-1]) <= 100
    assert project.files() == before


def test_a_reload_sees_a_new_delivery_with_new_columns_and_a_commit(project, qgis):
    make_pending(project)
    qgis.add(project.name)
    assert shown(qgis) == [None, *KINDS[1:]]
    deliver(project, [("n", i, "old", SHAPES["polygons"](i)) for i in (2, 3, 4)], "note id v geometry")
    qgis.reload()
    assert shown(qgis) == ["deleted", None, None, "inserted"]
    assert {"note": "n", "id": "4", "v": "old", "delta_kind": "inserted"} in qgis.table()
    assert qgis.scans() == 2
    project.ogrdelta("commit", "policy.yaml")
    qgis.reload()
    assert (shown(qgis), qgis.table(), qgis.scans()) == ([None] * 4, [], 3)


def test_a_database_is_read_again_on_a_reload_only(project, qgis, database):
    shape = SHAPES["polygons"]
    project.policy(source=database.ogr)
    layers.write(database.ogr, [(i, "old", shape(i)) for i in (1, 2, 3)])
    project.commit()
    layers.write(database.ogr, [(1, "old", shape(1)), (2, "new", shape(2)), (4, "new", shape(4))])
    qgis.add(project.name)
    scans = qgis.scans()
    look_around(qgis)
    assert qgis.scans() == scans
    database.sql("UPDATE things SET v = 'new'")
    qgis.reload()
    assert shown(qgis) == ["updated", *KINDS[1:]]
    assert qgis.scans() == scans + 1


def test_a_refusal_reaches_the_log_after_one_scan(project, qgis):
    make_pending(project)
    project.policy(apply={"require_delta_ratio_below": 0.1})
    assert qgis.add(project.name) == 0
    assert qgis.load(project.name) == 0
    assert_mentions("\n".join(qgis.log()), "require_delta_ratio_below")
    assert qgis.scans() == 1
    assert qgis.load(f"{project.name}|option:ACCEPT=YES") == 1
