"""What the commands print, and what they refuse."""

import json

import pytest
from apply.targets import on

from support import layers
from support.layers import points
from support.project import assert_mentions


@on("gpkg")
def test_apply_and_verify_as_a_user_sees_them(target, project):
    project.policy(apply={"target": "target.gpkg"})
    project.deliver(points(3))
    elsewhere = {"cwd": project.folder.parent}
    assert_mentions(
        project.ogrdelta("apply", "policy.yaml", "-dry-run").stdout, "would make", "would insert 3"
    )
    assert_mentions(project.ogrdelta("apply", project.policy_path, **elsewhere).stdout, "run 1", "new store")
    assert_mentions(project.ogrdelta("verify", "policy.yaml").stdout, "sound", "3 live rows")
    target.edit("DELETE FROM things WHERE id = 2")
    found = project.ogrdelta("verify", "policy.yaml", "-json", status=1).json
    assert (found["ok"], found["missing"], found["edited"], found["extra"]) == (False, 1, 0, 0)
    assert_mentions(
        project.ogrdelta("verify", "policy.yaml", "-repair").stdout, "1 missing", "inserted 1 row"
    )
    project.policy(apply=None)
    assert "target" not in project.ogrdelta("verify", "policy.yaml", "-json").json


@on("gpkg")
def test_each_policy_is_applied_whatever_became_of_the_others(target, project):
    project.deliver(points(3))
    done = project.ogrdelta("apply", "absent.yaml", "policy.yaml", "-json", status=2)
    failed, applied = (json.loads(line) for line in done.stdout.splitlines())
    assert "error" in failed and (applied["run"], applied["inserted"], applied["unchanged"]) == (1, 3, 0)


def test_a_guard_leaves_both_sides_alone(target, project):
    project.policy(apply={"require_delta_ratio_below": 0.3})
    target.take(points(3))
    project.deliver(points(3, "y"))
    assert_mentions(target.refusal(), "require_delta_ratio_below")
    target.apply(ACCEPT="YES")
    assert target.rows() == points(3, "y")


@on("gpkg")
@pytest.mark.parametrize("key", ["mode", "deletes", "target"])
def test_the_policy_must_say_how_and_where(target, project, key):
    project.policy(apply={key: None})
    project.deliver(points(1))
    assert_mentions(target.refusal(), f"apply.{key}", "policy.yaml:")


@on("gpkg")
def test_unsuitable_targets_are_refused_with_the_reason(target, project):
    target.take(points(2))
    layers.write(project.folder / "old.shp", points(1))
    layers.write(project.folder / "plain.sqlite", points(1))
    (project.folder / "link.gpkg").symlink_to("things.gpkg")
    project.deliver(points(3))
    before = project.files()
    for name, reason in {
        "old.shp": "Shapefile has no transactions",
        "new.geojson": "no transactions",
        "/vsimem/new.gpkg": "on disk",
        "plain.sqlite": "neither a GeoPackage nor SpatiaLite",
        "GPKG:link.gpkg": "the source",
        "./policy.store": "the store",
        "absent/new.gpkg": "No such file",
    }.items():
        assert_mentions(target.refusal(TARGET=name), reason)
    assert project.files() == before


@on("pg")
def test_the_source_table_is_no_target(target, project):
    target.load(points(2))
    project.policy(source=target.name)
    assert_mentions(target.refusal(), "the source", "apply.table")
    project.policy(apply={"table": "mirror"})
    assert target.apply()["rows_inserted"] == 2


@on("pg")
def test_no_password_is_shown_or_kept(target, project):
    project.deliver(points(1))
    folder = target.database.host
    for name in (
        f"PG:host={folder} dbname=absent password=hunter2",
        f"PG:host={folder} password=my hunter2",
        f"postgresql://absent:hunter2@/gis?host={folder}",
        f'PG:host={folder} password="my port=hunter2"',
        f'PG:host={folder} password="my dbname=hunter2"',
        f"postgresql://absent:hunter2/x@/gis?host={folder}",
        f"postgresql://absent:x@hunter2@/gis?host={folder}",
    ):
        assert "hunter2" not in target.refusal(TARGET=name)
    done = project.ogrdelta("apply", "policy.yaml", "-json", "-target", f"{target.name} password='a hunter2'")
    assert "hunter2" not in done.stdout + done.stderr + project.stored_values() + str(target.dump())
