"""How a policy is found, read and refused."""

import re
import shutil

import pytest
from osgeo import gdal

from support import layers
from support.layers import points
from support.project import assert_mentions

TEXT = """\
policy_version: "1"
layer: things
identity_column: id
hash:
  geometry:
    method: wkb_precision
    grid_size: 0.001
  attributes: [v]
  null_token: "\\x00NULL"
"""


@pytest.fixture(autouse=True)
def delivery(project):
    project.deliver(points(2))


def geometry(**keys):
    return {"hash": {"geometry": keys}}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"policy_version": None}, ["policy_version"]),
        ({"layer": None}, ["layer"]),
        ({"identity_column": None}, ["identity_column"]),
        ({"identity_column": []}, ["identity_column"]),
        ({"hash": None}, ["hash"]),
        ({"hash": {"attributes": None}}, ["attributes"]),
        ({"hash": {"null_token": None}}, ["null_token"]),
        ({"hash": {"null_token": ""}}, ["null_token"]),
        ({"hash": {"exclude": ["V"]}}, ["exclude"]),
        ({"hash": {"columns": {"v": {"type": "colour"}}}}, ["type", "text"]),
        (geometry(method=None), ["method"]),
        (geometry(method="geos"), ["method", "wkb_precision"]),
        (geometry(grid_size=None), ["grid_size"]),
        (geometry(grid_size=0), ["grid_size"]),
        (geometry(grid_size=-1), ["grid_size"]),
        (geometry(grid_size="1 parsec"), ["grid_size", "mm"]),
        (geometry(tolerance=-1), ["tolerance"]),
        (geometry(ignore=["colour"]), ["ignore", "line_direction"]),
        (geometry(normalize_ring_order="perhaps"), ["normalize_ring_order", "true"]),
        ({"duplicates": {"mode": "deduplicate"}}, ["order_by"]),
        ({"incremental": {"mode": "stateful"}}, ["column"]),
        ({"incremental": {"mode": "rolling_window", "column": "v"}}, ["lookback_days"]),
        ({"apply": {"batch_size": 0}}, ["batch_size"]),
        ({"apply": {"require_delta_ratio_below": "a third"}}, ["require_delta_ratio_below"]),
        ({"store": {"keep": "all"}}, ["keep", "features"]),
        ({"store": {"history": -1}}, ["history"]),
        ({"source": {"where": "id = 1", "sql": "SELECT * FROM things"}}, ["where", "sql"]),
        ({"crs": "EPSG:no-such"}, ["crs"]),
        ({"idenity_column": "id"}, ["idenity_column", "identity_column"]),
        (geometry(tolerence=1), ["tolerence", "tolerance"]),
        ({"store": {"must_exists": True}}, ["must_exists"]),
    ],
    ids=str,
)
def test_a_wrong_policy_gives_its_place_and_key(project, changes, words):
    project.policy(**changes)
    message = project.refusal()
    assert re.search(r"policy\.yaml:\d+:\d+", message)
    assert_mentions(message, *words)


@pytest.mark.parametrize(
    ("text", "place"),
    [
        (TEXT.replace("grid_size", "grid_sise"), "policy.yaml:7:5"),
        (TEXT + "layer: again\n", "policy.yaml:10:1"),
        (TEXT.replace("  attributes", "\tattributes"), "policy.yaml:8:"),
        ("", "policy.yaml"),
        ("- a list\n", "policy.yaml:1:1"),
    ],
    ids=["misspelt", "repeated", "tab", "empty", "list"],
)
def test_the_place_is_exact(project, text, place):
    project.policy_path.write_text(text)
    assert place in project.refusal()


def test_a_missing_policy_is_named(project):
    project.policy_path.unlink()
    assert "policy.yaml" in project.refusal()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_policy_saved_by_notepad(project, encoding):
    project.policy_path.write_text("# Flurstücke\n" + TEXT, encoding=encoding, newline="\r\n")
    assert project.look().changes == {"inserted": [1, 2]}


@pytest.mark.parametrize("name", ["p.yaml", "p.yml", "p.delta"])
def test_a_policy_opens_without_the_prefix(project, name):
    project.policy_path.rename(name)
    project.run("ogr2ogr", "-f", "GPKG", "out.gpkg", name)
    assert len(layers.read("out.gpkg", "things")) == 2
    assert (project.folder / "p.store").exists()


def test_other_yaml_is_not_ours(project):
    (project.folder / "compose.yaml").write_text("services:\n  db:\n    image: postgis\n")
    assert gdal.IdentifyDriverEx("compose.yaml") is None
    assert gdal.IdentifyDriverEx("policy.yaml").ShortName == "DELTA"


def test_relative_paths_start_at_the_policy(project, tmp_path):
    for folder in "in", "state":
        (project.folder / folder).mkdir()
    shutil.move("things.gpkg", "in/week.gpkg")
    project.policy(source="in/week.gpkg", store={"path": "state/s.store"})
    project.run("ogr2ogr", "-f", "GPKG", "out.gpkg", "DELTA:project/policy.yaml", cwd=tmp_path)
    assert (project.folder / "state/s.store").exists()
    assert project.look().changes == {}


def test_environment_variables_are_not_expanded(project, monkeypatch):
    monkeypatch.setenv("NAME", "things")
    project.policy(source="$NAME.gpkg")
    assert "$NAME" in project.refusal()


def test_without_a_source_there_must_be_one_dataset_named_after_the_layer(project):
    layers.write(project.folder / "things.geojson", points(1))
    assert_mentions(project.refusal(), "things.gpkg", "things.geojson", "source")
    for name in "things.gpkg", "things.geojson":
        (project.folder / name).unlink()
    assert_mentions(project.refusal(), "things", "source")


def test_column_names_match_in_any_case_and_without_outer_blanks(project):
    project.commit()
    project.deliver([(1, "x", "POINT (1 0)"), (2, "y", "POINT (2 0)")], [" ID", "V ", "geometry"])
    assert project.look().changes == {"updated": [2]}


def test_must_exist_tells_a_lost_store_from_a_first_run(project):
    project.commit()
    project.policy(store={"must_exist": True})
    assert project.look().changes == {}
    project.store.unlink()
    assert_mentions(project.refusal(), "policy.store", "must_exist")


def test_a_password_reaches_neither_message_nor_store(project, database):
    layers.write(database.ogr, points(2))
    project.policy(source={"path": f"{database.ogr} password=hunter2", "layer": "things"})
    assert "hunter2" not in project.export().said
    assert b"hunter2" not in project.stored()
    project.policy(source={"path": f"{database.ogr}_missing password=hunter2"})
    assert "hunter2" not in project.run("ogrinfo", project.name, status=1).stderr
