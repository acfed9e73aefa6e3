"""`gdal driver delta status` and `commit`, from a shell and from Python."""

import pytest
from osgeo import gdal

from support.layers import points
from support.project import assert_mentions

pytestmark = pytest.mark.gdal_cli


@pytest.fixture
def pending(project):
    project.deliver(points(3))
    project.commit()
    project.deliver([(1, "y", "POINT (1 2)"), *points(3, start=3)])
    return project


def command(project, *arguments, status=0):
    return project.run("gdal", "driver", "delta", *arguments, status=status)


def test_status(pending):
    before = pending.files()
    text = command(pending, "status", "policy.yaml").stdout
    assert text.startswith("things: pending: 2 inserted, 1 updated, 1 deleted, 1 unchanged\n")
    assert_mentions(text, "geometry, in 1 row", pending.look().metadata["DELTA_ID"])
    ours = command(pending, "status", "DELTA:policy.yaml", "--format", "json").json
    assert ours == pending.ogrdelta("status", "policy.yaml", "-json").json
    assert pending.files() == before


def test_commit(pending):
    delta_id = pending.look().metadata["DELTA_ID"]
    done = command(pending, "commit", "policy.yaml", "--id", delta_id, "-f", "json").json
    assert (done["committed"], done["run"], done["inserted"]) == (True, 2, 2)
    assert command(pending, "commit", "policy.yaml").stdout.startswith("things: no changes, so no run")
    fresh = command(pending, "commit", "policy.yaml", "--store", "other.store", "--source", "things.gpkg")
    assert_mentions(fresh.stdout, "run 1 committed: 4 inserted", "made the new store")


def test_a_mark_is_text(project):
    project.policy(incremental={"mode": "stateful", "column": "at"}, hash={"exclude": ["at"]})
    project.deliver([(1, "x", 7)], "id v at:int")
    project.commit()
    for name in ("status", "commit"):
        assert command(project, name, "policy.yaml", "-f", "json").json["high_water_mark"] == "7"
    assert project.ogrdelta("status", "policy.yaml", "-json").json["high_water_mark"] == 7


def test_the_mark_of_a_datasets_layer_is_text(project):
    project.policy(incremental={"mode": "stateful", "column": "at"}, hash={"exclude": ["at"]})
    project.deliver([(1, "x", 7)], "id v at:int")
    project.policy(layer=None, layers={"things": {}})
    project.commit()
    for name in ("status", "commit"):
        layers = command(project, name, "policy.yaml", "-f", "json").json["layers"]
        assert layers["things"]["high_water_mark"] == "7"
    assert project.ogrdelta("status", "policy.yaml", "-json").json["layers"]["things"]["high_water_mark"] == 7


@pytest.mark.parametrize("wrong", ["0" * 64, ""])
def test_another_id_commits_nothing(pending, wrong):
    before = pending.stored()
    failed = command(pending, "commit", "policy.yaml", "--id", wrong, "-f", "json", status=1)
    assert_mentions(failed.stderr, "nothing was committed")
    assert failed.json["committed"] is False
    assert pending.stored() == before


def test_a_guard_exits_with_3(pending):
    pending.policy(apply={"require_delta_ratio_below": 0.1})
    refused = command(pending, "status", "policy.yaml", "-f", "json", status=3)
    assert_mentions(refused.json["refusal"], "require_delta_ratio_below")
    assert_mentions(command(pending, "commit", "policy.yaml", status=3).stderr, "require_delta_ratio_below")
    assert "run 2 committed" in command(pending, "commit", "policy.yaml", "--accept").stdout


@pytest.mark.parametrize("name", ["status", "commit"])
def test_failures(pending, name):
    assert_mentions(
        command(pending, name, "policy.yaml", "--source", "gone.gpkg", status=1).stderr, "gone.gpkg"
    )
    assert "--source" in command(pending, name, "--help").stdout
    pending.policy(layre="things")
    assert_mentions(command(pending, name, "policy.yaml", status=2).stderr, "layre")


def test_from_python(pending):
    status = gdal.Run("driver", "delta", "status", policy="policy.yaml").Outputs()["output-string"]
    assert status["inserted"] == 2
    with pytest.raises(RuntimeError, match="Nothing was committed"):
        gdal.Run("driver", "delta", "commit", policy="policy.yaml", id="other")
    gdal.Run("driver", "delta", "commit", policy="policy.yaml", id=status["delta_id"])
    assert pending.look().changes == {}
