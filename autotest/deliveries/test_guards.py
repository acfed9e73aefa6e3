"""Each guard refuses, explains itself, and yields to ACCEPT=YES."""

import pytest

from support.layers import points
from support.project import assert_mentions


@pytest.fixture
def stored(project):
    project.deliver(points(200))
    project.commit()
    return project


def assert_accepted(project, **counts):
    """The override passes the guard, is recorded, and is not needed a second time."""
    assert "accept" not in str(project.audit("delta_runs")[-1].values()).lower()
    changes = project.export(ACCEPT="YES").changes
    assert {kind: len(keys) for kind, keys in changes.items()} == counts
    assert "accept" in str(project.audit("delta_runs")[-1].values()).lower()
    assert project.look().changes == {}


def test_the_change_ceiling(stored):
    stored.policy(apply={"require_delta_ratio_below": 0.35})
    stored.deliver(points(70, "y") + points(130, start=71))
    assert len(stored.look().rows) == 70
    stored.deliver(points(71, "y") + points(129, start=72))
    assert_mentions(stored.refusal(), "require_delta_ratio_below", 71, 200, "ACCEPT")
    assert_accepted(stored, updated=71)


def test_inserts_and_deletes_count_as_changes(stored):
    stored.policy(apply={"require_delta_ratio_below": 0.35})
    stored.deliver(points(200, start=41))
    assert_mentions(stored.refusal(), "require_delta_ratio_below", 80, 200)


def test_the_delete_ceiling(stored):
    stored.policy(apply={"require_delete_ratio_below": 0.05})
    stored.deliver(points(190))
    assert len(stored.look().rows) == 10
    stored.deliver(points(189))
    assert_mentions(stored.refusal(), "require_delete_ratio_below", 11, 200, "ACCEPT")
    assert_accepted(stored, deleted=11)


def test_by_default_only_deletes_have_a_ceiling(stored):
    stored.deliver(points(100, "y") + points(900, start=1000))
    assert len(stored.look().rows) == 1100
    stored.deliver(points(99))
    assert_mentions(stored.refusal(), "require_delete_ratio_below", 101, 200)


def test_the_first_run_is_exempt(project):
    project.policy(apply={"require_delta_ratio_below": 0.01})
    project.deliver(points(5))
    assert len(project.export().rows) == 5


@pytest.mark.parametrize("options", [{"KINDS": "inserted"}, {"FORCE": "YES"}, {"COMMIT": "NO"}], ids=str)
def test_other_options_do_not_pass_a_guard(stored, options):
    stored.deliver(points(10))
    assert_mentions(stored.refusal(**options), "require_delete_ratio_below")


def test_an_accepted_look_does_not_accept_for_the_next(stored):
    stored.deliver(points(10))
    dataset = stored.open(ACCEPT="YES")
    assert dataset.GetLayer(0).GetFeatureCount() == 190
    assert_mentions(stored.refusal(), "require_delete_ratio_below")


def test_an_empty_delivery(stored):
    stored.policy(apply={"require_delete_ratio_below": 1})
    stored.deliver([], "id:int v geometry")
    assert_mentions(stored.refusal(), "empty", 200)
    assert_accepted(stored, deleted=200)


def test_geometries_gone_null(stored):
    stored.deliver([(i, v, None if i <= 100 else wkt) for i, v, wkt in points(200)])
    assert len(stored.look().rows) == 100
    stored.deliver([(i, v, None if i <= 101 else wkt) for i, v, wkt in points(200)])
    assert_mentions(stored.refusal(), "geometr", 101, 200)
    assert_accepted(stored, updated=101)


def test_a_delivery_that_lost_its_geometry_column(stored):
    stored.deliver([row[:2] for row in points(200)], "id v")
    assert_mentions(stored.refusal(), "geometr")


@pytest.mark.parametrize(
    "source", [{"where": "id < 500"}, {"sql": "SELECT * FROM things"}, {"complete": False}], ids=str
)
def test_a_changed_scope(stored, source):
    stored.policy(source=source)
    stored.deliver(points(201))
    assert_mentions(stored.refusal(), f"source.{next(iter(source))}")
    assert_accepted(stored, inserted=1)
    stored.policy(source=None)
    assert_mentions(stored.refusal(), f"source.{next(iter(source))}")


def test_an_accepted_scope_is_remembered_when_no_row_changed(stored):
    stored.policy(source={"where": "id < 500"})
    assert stored.export(ACCEPT="YES").changes == {}
    assert stored.look().changes == {}


def test_the_explanation_names_a_noisy_column_and_its_remedy(project):
    project.policy(hash={"attributes": ["land_use", "OBJECTID"]}, apply={"require_delta_ratio_below": 0.35})
    project.deliver([(i, "x", 17) for i in range(1258)], "id land_use OBJECTID")
    project.commit()
    project.deliver([(i, "x", 904) for i in range(1258)], "id land_use OBJECTID")
    message = project.refusal()
    assert_mentions(message, "1,258 of 1,258", "OBJECTID", 17, 904, "hash.exclude")
    assert "land_use" not in message

    project.policy(policy_version="2", hash={"attributes": ["land_use"], "exclude": ["OBJECTID"]})
    assert list(project.look().changes) == ["rehashed"]


def test_the_explanation_gives_the_shift_and_its_remedy(stored):
    stored.policy(apply={"require_delta_ratio_below": 0.35})
    stored.deliver([(i, "x", f"POINT ({i} {0.0056 if i == 9 else 0.002})") for i in range(1, 201)])
    assert_mentions(stored.refusal(), "5.6 mm", "tolerance")
    stored.policy(hash={"geometry": {"tolerance": "6 mm"}})
    assert stored.look().changes == {}


@pytest.mark.parametrize(
    ("before", "after", "remedy"),
    [
        (("oak", None), ("OAK", None), "ignore_case"),
        (("oak", None), ("oak  ", None), "trim"),
        ((None, None), ("", None), "null_values"),
        ((12.3456, None), (12.35, None), "tolerance"),
        (("x", "LINESTRING (0 0,2 2)"), ("x", "LINESTRING (2 2,0 0)"), "line_direction"),
        (("x", "LINESTRING (0 0,2 2)"), ("x", "LINESTRING (0 0,1 1,2 2)"), "extra_vertices"),
        (("x", "POINT (0 0)"), ("x", "POINT Z (0 0 0)"), "ignore"),
    ],
)
def test_the_explanation_gives_the_policy_line_that_would_settle_it(project, before, after, remedy):
    project.policy(apply={"require_delta_ratio_below": 0.35})
    project.deliver([(i, *before) for i in range(20)])
    project.commit()
    project.deliver([(i, *after) for i in range(20)])
    assert_mentions(project.refusal(), remedy)


def test_the_explanation_suspects_a_key_that_is_not_stable(stored):
    stored.deliver([(i + 1000, v, wkt) for i, v, wkt in points(200)])
    assert_mentions(stored.refusal(), "identity_column")


def test_the_explanation_reaches_the_user_of_ogr2ogr(stored):
    stored.deliver(points(10))
    said = stored.run("ogr2ogr", "out.gpkg", stored.name, status=1).stderr
    assert_mentions(said, "require_delete_ratio_below", 190)
