"""A table that apply makes gets what the supplier says of its columns."""

import pytest
from apply.targets import on
from osgeo import gdal

from support import geodatabase
from support.datasets import Supplier
from support.domains import described, write_survey
from support.project import assert_mentions


@pytest.fixture
def survey(project):
    project.policy(hash={"geometry": {"method": "none", "grid_size": None}, "attributes": ["v", "tag"]})
    return write_survey(project.folder / "things.gpkg")


def of_things(name):
    return {key: about for key, about in described(name).items() if key == "things" or key[0] == "things"}


@on("gpkg")
def test_a_geopackage_has_them_all_and_its_domains_follow(target, survey):
    target.apply()
    assert of_things(target.name) == described(survey)
    write_survey(
        target.project.folder / "things.gpkg", [(1, 10, "A1"), (2, 40, "B2")], {10: "Ash", 40: "Yew"}
    )
    target.project.commit()
    target.apply(CATCH_UP_ONLY="YES")
    assert of_things(target.name) == described(survey)
    assert gdal.OpenEx(target.name).GetFieldDomainNames() == ["ids", "kinds", "tags"]
    target.verify()


@on("gpkg")
def test_a_domain_of_another_table_is_left_alone(target, survey):
    write_survey(target.path, kinds={1: "Theirs"})
    theirs = described(target.name)["things", "v"]
    target.project.policy(apply={"table": "ours"})
    target.apply()
    write_survey(target.project.folder / "things.gpkg", [(1, 10, "A1"), (2, 10, "B2")], {10: "Ash"})
    target.apply()
    found = described(target.name)
    assert found["things", "v"] == theirs
    assert found["ours", "v"]["domain"][-1] == {"10": "Ash"}
    assert found["ours", "tag"]["domain"] == found["things", "tag"]["domain"]


def test_the_layers_of_a_dataset_share_a_domain_that_changes_alone(tmp_path):
    supplier = Supplier(tmp_path)
    supplier.policy(apply={"mode": "upsert", "deletes": "hard", "target": "out.gpkg"})
    supplier.ogrdelta("apply", "policy.yaml")
    supplier.deliver_city(land_use={"R": "Housing", "C": "Commercial"})
    assert_mentions(supplier.ogrdelta("apply", "policy.yaml").stdout, "run 2", "trees: domain land_use lost")
    found = described(str(tmp_path / "out.gpkg"))
    assert found["parcels", "land_use"]["domain"] == found["trees", "land_use"]["domain"]
    assert found["trees", "land_use"]["domain"][-1] == {"R": "Housing", "C": "Commercial"}
    supplier.ogrdelta("verify", "policy.yaml")


@on("pg")
def test_postgresql_has_them_as_comments(target, survey):
    target.apply()
    assert target.sql("SELECT obj_description('things'::regclass)") == [("Counted in May",)]
    city = geodatabase.write(target.project.folder / "city.gdb.zip")
    source = {"path": city.name, "layer": "owners", "rename": {"owner_id": "id", "name": "v"}}
    target.project.policy(
        source=source, hash={"attributes": ["v"]}, apply={"table": "owners"}, store={"path": "owners.store"}
    )
    target.apply()
    comments = "SELECT col_description('owners'::regclass, 2), col_description('owners'::regclass, 3)"
    assert target.sql(comments) == [("Owner's number", None)]
