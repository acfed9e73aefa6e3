"""The plugin in the QGIS program, installed from its zip: the review, and the Processing tools."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
from pathlib import Path

import pytest

from support import build, layers
from support.datasets import Supplier
from support.geodatabase import TREES
from support.layers import points, square
from support.project import assert_mentions

pytestmark = pytest.mark.qgis

OLD = [(i, "old", square(20 * i)) for i in (1, 2, 3, 4)]
NEW = [OLD[0], (2, "<b>new</b>\u00a0", square(40)), (3, "old", square(66)), (5, "new", square(100))]
ROWS = [["updated", "2", "v"], ["updated", "3", "geometry"], ["inserted", "5", ""], ["deleted", "4", ""]]
TARGET = {"mode": "upsert", "deletes": "hard", "target": "city.gpkg"}


@pytest.fixture(scope="module")
def running(under_xvfb):
    program = ["qgis", "--nologo", "--noversioncheck", "--code", Path(__file__).with_name("reviewer.py")]
    archive = str(build.FOLDER / "ogrdelta_qgis.zip")
    with under_xvfb(program, "1280x860x24 -dpi 96", OGRDELTA_ZIP=archive) as remote:
        yield remote


@pytest.fixture
def qgis(running, project):
    running.clear()
    running.type("policy", project.policy_path)
    return running


@pytest.fixture
def week(project):
    project.deliver(OLD)
    project.commit()
    project.deliver(NEW)
    return project


def values(rows):
    return sorted((row["id"], row["v"]) for row in rows)


def test_a_review_from_opening_to_approval(week, qgis):
    week.policy(apply=TARGET)
    before = week.files()
    seen = qgis.click("opener")
    assert (seen["counts"], seen["rows"]) == ("1 inserted, 2 updated, 1 deleted, 1 unchanged", ROWS)
    assert seen["layers"] == ["changes", "before"]
    assert seen["values"][:2] == [["v", '"old"', '"<b>new</b><U+00A0>"', True], ["id", "2", "2", False]]

    seen = qgis.click("next")
    assert seen["values"][:2] == [
        ["geometry", square(60), square(66), True],
        ["moved by", "", "6.000 m", True],
    ]
    assert seen["outlines"] == [[60, 70], [66, 76]]
    old, both, new, neither = qgis.colours([63, 5], [68, 5], [73, 5], [78, 5])
    assert len(set(old)) == 1 and neither == [255] * 3 and old < neither  # grey on white
    assert (
        both[0] - both[2] == pytest.approx(new[0] - new[2], abs=3) and both < new
    )  # in full amber, over grey

    assert qgis.press("Down")["values"][1] == ["v", "", '"new"', False]
    assert qgis.click("next", "next")["values"][1] == ["v", '"old"', "", False]
    seen = qgis.click("hold")
    assert seen["counts"] == "1 inserted, 2 updated, 0 deleted, 1 unchanged, 1 held"
    assert seen["rows"] == [*ROWS[:3], ["held: deleted", "4", "held by you"]]
    assert qgis.choose("inserted")["rows"] == [ROWS[2]]
    assert qgis.select_on_map("changes", "id = 2")["selected"] == [0]
    assert qgis.click("hold")["layers"] == ["held", "changes", "before"]

    assert qgis.approve("Cancel")["enabled"][-1] == "approver" and week.files() == before
    seen = qgis.approve()
    assert_mentions(
        seen["asked"], "1 inserted, 1 updated", "applied to", "city.gpkg", "Held rows stay pending"
    )
    assert_mentions(seen["notes"], "Run 2 is committed", "things in", "is up to date")
    assert (seen["rows"], seen["layers"], seen["outlines"], seen["enabled"]) == ([], [], [], [])
    assert values(layers.read("city.gpkg")) == [(1, "old"), (2, "old"), (3, "old"), (4, "old"), (5, "new")]
    assert qgis.click("opener")["rows"] == [ROWS[0], ROWS[3]]


def test_a_dataset_is_reviewed_held_and_approved_as_one(town, qgis):
    seen = qgis.click("opener")
    assert seen["counts"] == "1 inserted, 4 updated, 1 deleted, 2 unchanged"
    assert seen["lines"] == [
        "All layers",
        "parcels: 1 inserted, 1 updated, 1 deleted",
        "owners: 2 updated",
        "trees: 1 updated",
        "roads: no changed rows",
    ]
    assert seen["layers"] == ["trees: changes", "parcels: changes", "trees: before", "parcels: before"]
    assert [row[:3] for row in seen["rows"][2:4]] == [["parcels", "deleted", "3"], ["owners", "updated", "1"]]
    assert qgis.choose_layer(4)["rows"] == []
    assert qgis.choose_layer(3)["rows"] == [["trees", "updated", "oak", "v"]]
    assert qgis.select_on_map("trees: changes", "v = 'new'")["selected"] == [5]

    qgis.choose_layer(2)
    assert qgis.select(1)["values"][0] == ["v", '"old"', '"new"', True]
    seen = qgis.click("hold")  # parcels has a row 2 as well
    assert seen["rows"][-1] == ["owners", "held: updated", "2", "held by you"]
    assert seen["counts"].endswith(", 1 held") and seen["lines"][2].endswith(", 1 held")
    assert "NOT" not in seen["notes"] and " = 2" not in seen["notes"]
    qgis.type("output", town.folder / "out.gpkg")
    seen = qgis.approve()
    assert "All layers go together" in seen["asked"] and "Run 2 is committed" in seen["notes"]
    assert [len(layers.read("out.gpkg", name)) for name in ("parcels", "owners", "trees")] == [3, 1, 1]
    assert town.changes() == {"parcels": {}, "owners": {"updated": [2]}, "trees": {}, "roads": {}}


def test_one_layer_refuses_a_dataset(town, qgis):
    town.policy(layers={"parcels": {"apply": {"require_delete_ratio_below": 0.1}}})
    seen = qgis.click("opener")
    assert ["refused" in line for line in seen["lines"]] == [False, True, False, False, False]
    assert seen["notes"].startswith("parcels: ") and "approver" not in seen["enabled"]
    qgis.type("condition", "parcels: delta_kind = 'deleted'")
    town.policy(apply=TARGET)
    qgis.click("opener")
    assert_mentions(qgis.approve()["notes"], "Run 2 is committed", "parcels, owners", "are up to date")
    assert sorted(row["id"] for row in layers.read("city.gpkg", "parcels")) == [1, 2, 3, 4]


def test_a_change_of_schema_is_shown_before_it_is_approved(project, qgis):
    supplier = Supplier(project.folder)
    supplier.take()
    trees = [(1, "F", *TREES[0][2:]), *TREES[1:]]
    supplier.deliver_city(floors=(1, 50), trees=trees)
    seen = qgis.click("opener")
    assert_mentions(seen["notes"], "Changes of schema", "parcels: domain floors")
    assert seen["values"][0] == ["land_use", '"C"', '"F"', True]
    supplier.deliver_city(floors=(1, 60), trees=trees)
    seen = qgis.approve()
    assert "The schema changes too" in seen["asked"] and "has changed since" in seen["notes"]
    assert "NOT the changes that you saw" in qgis.click("opener")["notes"]


def test_without_a_target_it_writes_a_file_or_says_that_it_only_commits(week, qgis):
    qgis.click("opener")
    qgis.type("output", week.folder / "things.gpkg")
    seen = qgis.approve()
    assert "will replace" in seen["asked"] and "committed." not in seen["notes"]
    assert values(layers.read("things.gpkg")) == [row[:2] for row in NEW]
    qgis.type("output", week.folder / "out.gpkg")
    assert "Run 2 is committed" in qgis.approve()["notes"]
    assert [row["id"] for row in layers.read("out.gpkg")] == [2, 3, 5, 4]
    layers.write("other.gpkg", OLD)
    qgis.type("source", week.folder / "other.gpkg")
    qgis.click("opener")
    seen = qgis.approve()
    assert "WITHOUT being handed on" in seen["asked"] and "Run 3 is committed" in seen["notes"]
    assert week.look(SOURCE="other.gpkg").rows == []


@pytest.mark.parametrize("apply", [TARGET, None])
def test_only_what_was_seen_is_approved(week, qgis, apply):
    week.policy(apply=apply)
    qgis.click("opener")
    week.deliver([*NEW, (6, "unseen", square(120))])
    before = week.files()
    seen = qgis.approve()
    assert "has changed since" in seen["notes"] and seen["rows"] == ROWS and week.files() == before
    assert "NOT the changes that you saw" in qgis.click("hold")["notes"]
    assert "NOT" not in qgis.click("hold")["notes"]
    week.policy(apply=TARGET | {"target": "elsewhere.gpkg"})
    assert "policy has changed" in qgis.approve()["notes"] and len(week.audit("delta_runs")) == 1


def test_a_refusal_is_shown_in_full_and_can_be_settled(week, qgis):
    week.policy(apply={"require_delete_ratio_below": 0.1})
    seen = qgis.click("opener")
    assert week.refusal().split() == seen["notes"].replace(str(week.folder), "").split()
    assert seen["counts"].startswith("Refused") and seen["rows"] == ROWS and "approver" not in seen["enabled"]
    qgis.type("condition", "delta_kind = ")
    seen = qgis.click("opener")
    assert "no condition" in seen["notes"] and seen["enabled"] == []
    qgis.type("condition", "delta_kind = 'deleted'")
    assert "approver" in qgis.click("opener")["enabled"]
    qgis.type("condition", "")
    assert_mentions(qgis.click("accept")["notes"], "Guards that are passed", "require_delete_ratio_below")
    assert "Guards are passed" in qgis.approve()["asked"] and week.audit("delta_runs")[1]["overrides"]
    week.deliver(NEW[:2])
    assert qgis.click("opener")["counts"].startswith("Refused")


def test_bad_rows_are_listed_with_their_reasons(week, qgis):
    week.deliver([*NEW, (None, "lost", square(200))])
    seen = qgis.click("opener")
    assert seen["rows"][-1][:2] == ["held: bad row", "null"] and "approver" not in seen["enabled"]
    week.policy(bad_rows="hold")
    qgis.click("opener")
    seen = qgis.choose("held")
    reason = qgis.select(0)["values"][0]
    assert reason == ["held because", "", seen["rows"][0][2], True] and "key is null" in reason[2]
    assert "Run 2 is committed" in qgis.approve()["notes"]


@pytest.mark.parametrize(
    ("column", "keys"),
    [
        ("id", ["a", "A", "it's 5%_!", "it's 5xx!", "\\'\\", "x' OR 1=1 --"]),
        ("id", [2**60, 2**60 + 1, -1, -2]),
        ("id", [0.1 + 0.2, 0.4, 1e-7, 2e-7]),
        ("id:datetime", ["2026-03-01T12:00:00.5+02:00", "2026-03-01T12:00:00.5Z", "2026-03-02T00:00:00"]),
        ("id:date", ["2026-03-01", "2026-03-02"]),
    ],
)
def test_exactly_the_selected_rows_are_held_and_released(project, qgis, column, keys):
    project.policy(identity_column=["id", 'a "b'], hash={"geometry": {"method": "none", "grid_size": None}})
    project.deliver([(key, 1, "same") for key in keys], [column, 'a "b', "v"])
    rows = qgis.click("opener")["rows"]
    qgis.select(*range(0, len(keys), 2))
    seen = qgis.click("hold")
    assert seen["rows"] == rows[1::2] + [["held: inserted", row[1], "held by you"] for row in rows[::2]]
    qgis.select(*range(len(keys)))
    assert qgis.click("release")["rows"] == rows


@pytest.mark.parametrize(
    "identity",
    [
        {"identity_column": "stable_id", "match": {}},
        {"identity_column": "geometry", "duplicates": {"mode": "pair"}},
        {"identity_column": "v", "duplicates": {"mode": "pair"}, "hash": {"attributes": []}},
    ],
)
def test_a_row_without_a_key_of_its_own_can_be_held(project, qgis, identity):
    project.policy(**identity)
    project.deliver([("x", square(20 * i)) for i in (1, 2, 3)], "v geometry")
    qgis.click("opener")
    qgis.select_on_map("changes", "x_min($geometry) = 40")
    assert qgis.click("hold")["counts"].startswith("2 inserted")
    assert "Run 1 is committed" in qgis.approve()["notes"]
    assert [row["geometry"] for row in project.look().rows] == [square(40)]


def test_columns_that_a_geopackage_cannot_take_as_they_are(project, qgis):
    columns = "id v:strs fid blob:bytes geometry other:geometry"
    for week in 1, 2:
        shape = f"CIRCULARSTRING Z (0 0 {week},1 1 0,2 0 0)"
        rows = [(i, ["a", str(week)], 7, b"\xff", shape, "POINT (1 1)") for i in (1, 2)]
        project.deliver(rows, columns, format="sqlite")
        seen = qgis.click("opener")
        project.commit()
    shown = {name: (old, new) for name, old, new, _ in seen["values"]}
    assert [re.findall(r"\w", text)[-2:] for text in shown["v"]] == [["a", "1"], ["a", "2"]]
    assert (shown["fid"], shown["blob"], shown["geometry"][1]) == (("7", "7"), ("FF", "FF"), shape)


def test_text_that_is_not_utf8_is_shown_and_held(project, qgis):
    project.deliver([("a", "x", square()), ("b", "x", square())], options=["-lco", "SPATIAL_INDEX=NO"])
    with contextlib.closing(sqlite3.connect("things.gpkg")) as file, file:
        file.execute("UPDATE things SET id = CAST(x'61e9' AS TEXT) WHERE id = 'a'")
    assert qgis.click("opener")["rows"][0][1] == "a<U+DCE9>"
    assert [row[0] for row in qgis.click("hold")["rows"]] == ["inserted", "held: inserted"]


def test_a_store_of_hashes_shows_no_old_values(project, qgis):
    project.policy(store={"keep": "hashes"})
    project.deliver(OLD)
    project.commit()
    project.deliver(NEW)
    assert qgis.click("opener")["values"][0][:2] == ["v", "(not kept)"]


def test_as_many_rows_as_the_limit_can_be_held(project, qgis):
    project.deliver(points(1001))
    qgis.click("opener")
    qgis.run("from qgis import utils; utils.plugins['ogrdelta_qgis'].panel.list.selectAll()")
    assert "At most 1,000" in qgis.click("hold")["notes"]
    qgis.select_on_map("changes", "id > 1")
    assert qgis.click("hold")["counts"] == "1 inserted, 0 updated, 0 deleted, 0 unchanged, 1,000 held"


def test_work_can_be_cancelled(week, qgis):
    before = week.files()
    seen = qgis.click_and_cancel("opener")
    assert seen["notes"].startswith("Cancelled") and seen["rows"] == []
    qgis.click("opener")
    assert qgis.click_and_cancel("approver")["notes"] == "Cancelled. Nothing was committed."
    assert week.files() == before


def test_the_user_may_remove_the_layers_and_the_plugin(week, qgis):
    week.deliver([(1, "old", "POINT (0 0)"), (2, "old", None), (7, "x", "LINESTRING (0 0,1 1)"), OLD[2]])
    assert qgis.click("opener")["layers"] == ["changes"] * 3 + ["before"]
    qgis.run("from qgis.core import QgsProject; QgsProject.instance().clear()")
    assert qgis.click("next")["values"][0] == ["geometry", square(40), "null", True]
    assert qgis.click("opener")["layers"]
    assert qgis.restart_plugin() and qgis.look()["layers"] == []


def test_compare_takes_any_layers_as_qgis_shows_them(project, qgis):
    layers.write("old.gpkg", [*OLD, (9, "filtered out", square(300))])
    qgis.add(f"{project.folder}/old.gpkg|subset=id < 9", "old", "ogr")
    qgis.add("Polygon?crs=EPSG:25832&field=id:long&field=v:string", "new", "memory")
    rows = [*NEW, (6, "no shape", ""), (7, "invalid", "POLYGON ((0 0,9 9,9 0,0 9,0 0))")]
    qgis.run(f"""if True:
        from qgis.core import QgsGeometry, QgsVectorLayerUtils
        new.startEditing()
        for id, v, wkt in {json.dumps(rows)}:
            shape = QgsGeometry.fromWkt(wkt)
            new.addFeature(QgsVectorLayerUtils.createFeature(new, shape, {{0: id, 1: v}}))""")
    wanted = {"OLD": "old", "NEW": "new", "OUTPUT": project.folder / "out.gpkg"}
    assert "Cancelled" in qgis.tool("compare", wanted, True)["error"] and not os.path.exists("out.gpkg")
    assert (
        "one of the inputs" in qgis.tool("compare", wanted | {"OUTPUT": project.folder / "old.gpkg"})["error"]
    )
    done = qgis.tool("compare", wanted)
    assert [done[kind] for kind in ("INSERTED", "UPDATED", "DELETED", "UNCHANGED")] == [3, 2, 1, 1]
    assert_mentions(done["log"], "Key: id", "Columns that went: fid")
    assert [row["id"] for row in layers.read("out.gpkg") if row["delta_kind"] == "updated"] == [2, 3]
    assert qgis.legend("Changes")[:3] == ["inserted", "updated", "deleted"]
    assert "Key: v" in qgis.tool("compare", wanted | {"KEY": ["v"], "OUTPUT": "TEMPORARY_OUTPUT"})["log"]


def test_compare_takes_a_selection_without_a_key_or_shapes(project, qgis):
    Path("a.csv").write_text("v\nx\nx\ny\nz\n")
    for name in "a", "b":
        qgis.add(f"file://{project.folder}/a.csv?geomType=none", name, "delimitedtext")
    qgis.run(f"""if True:
        from qgis import core, processing
        b.selectByExpression("v <> 'z'")
        some = core.QgsProcessingFeatureSourceDefinition(b.id(), selectedFeaturesOnly=True)
        processing.run("ogrdelta:compare", dict(OLD=a, NEW=some, OUTPUT="{project.folder}/out.csv"))""")
    assert [(row["v"], row["delta_kind"]) for row in layers.read("out.csv")] == [("z", "deleted")]


def test_a_policy_is_created_and_applied(project, qgis):
    layers.write("all.gpkg", points(9), layer="large")
    project.run("ogr2ogr", "-update", "-nln", "small", "-limit", "3", "all.gpkg", "all.gpkg")
    made = {
        "SOURCE": f"{project.folder}/all.gpkg|layername=small",
        "KEY": ["id"],
        "OUTPUT": project.policy_path,
    }
    assert "layer: small" in qgis.tool("init", made)["log"]
    assert project.look().changes == {"inserted": [1, 2, 3]}
    assert "filter" in qgis.tool("init", made | {"SOURCE": made["SOURCE"] + "|subset=id > 1"})["error"]
    qgis.add("Point?field=id:long", "scratch", "memory")
    assert "needs a file" in qgis.tool("init", made | {"SOURCE": "scratch"})["error"]

    wanted = {"POLICY": project.policy_path, "TARGET": project.folder / "city.gpkg", "HOLD": "id = 3"}
    assert "dry run" in qgis.tool("apply", wanted | {"DRY_RUN": True})["log"]
    assert "Cancelled" in qgis.tool("apply", wanted, True)["error"]
    assert "has changed since" in qgis.tool("apply", wanted | {"DELTA_ID": "0" * 32})["error"]
    assert not os.path.exists("city.gpkg")
    done = qgis.tool("apply", wanted)
    assert (done["RUN"], done["INSERTED"], done["HELD"]) == (1, 2, 1)
    assert [row["id"] for row in layers.read("city.gpkg")] == [1, 2]


def test_the_tools_take_all_layers(town, qgis):
    shutil.copy(town.delivery, "new.gpkg")
    town.send(parcels=[(1, "old", square(20))])
    town.send("id v", owners=[(1, "new"), (2, "old")])
    old, new = (f"{town.folder}/{name}.gpkg|layername=roads" for name in ("town", "new"))
    done = qgis.tool(
        "compare", {"OLD": old, "NEW": new, "ALL": True, "KEY": ["id"], "OUTPUT": town.folder / "out.gpkg"}
    )
    assert (done["INSERTED"], done["UPDATED"]) == (2, 1)
    assert_mentions(done["log"], "parcels: 2 inserted", "owners", "Key: id")
    assert sorted(qgis.look()["layers"]) == ["owners", "parcels"] and qgis.legend("parcels")[0] == "inserted"

    policy = town.folder / "made.yaml"
    qgis.tool("init", {"SOURCE": old, "ALL": True, "KEY": ["id"], "OUTPUT": policy})
    done = qgis.tool(
        "apply", {"POLICY": policy, "TARGET": town.folder / "city.gpkg", "HOLD": "owners: id = 1"}
    )
    assert (done["RUN"], done["INSERTED"], done["HELD"]) == (1, 3, 1)
    assert_mentions(done["log"], "roads in", "owners in", "city.gpkg: 1 inserted")


def test_a_policy_is_created_for_postgis(project, qgis, database):
    layers.write(database.ogr, points(3))
    qgis.add(f'{database.ogr[3:]} table="public"."things" (wkb_geometry)', "table", "postgres")
    qgis.tool("init", {"SOURCE": "table", "KEY": ["id"], "OUTPUT": project.policy_path})
    assert project.look().changes == {"inserted": [1, 2, 3]}
    qgis.clear()
