"""Domains, aliases, comments and relationships reach the delta as they reach a plain copy."""

import pytest
from osgeo import gdal

from support import geodatabase, layers
from support.domains import described, relationships, write_survey
from support.project import warnings


def codes(dataset):
    return dataset.GetFieldDomain("land_use").GetEnumeration()


@pytest.fixture
def survey(project):
    project.policy(hash={"geometry": {"method": "none", "grid_size": None}, "attributes": ["v", "tag"]})
    return write_survey(project.folder / "things.gpkg")


def test_the_delta_and_its_replays_are_described_as_the_delivery(supplier):
    delivery = str(supplier.folder / "city.gdb.zip")
    expected = described(delivery), relationships(delivery)
    assert expected[0]["parcels", "land_use"]["domain"][-1] == geodatabase.LAND_USE
    assert expected[0]["parcels", "pin"]["alias"] == "Parcel number"
    assert list(expected[1]) == ["ownership"]
    assert (described(supplier.open()), relationships(supplier.open())) == expected
    assert sorted(supplier.open().GetFieldDomainNames()) == ["floors", "height", "land_use"]
    supplier.take()
    (supplier.folder / "city.gdb.zip").unlink()
    for options in [{"RUN": 1}, {"SINCE": 0}, {"AS_OF": 1}, {"CONSUMER": "web"}]:
        assert (described(supplier.open(**options)), relationships(supplier.open(**options))) == expected
    assert described(supplier.open(HISTORY="YES"))["trees", "height"] == expected[0]["trees", "height"]


@pytest.mark.parametrize(("format", "suffix"), [("GPKG", "gpkg"), ("OpenFileGDB", "gdb")])
def test_an_export_has_what_a_plain_copy_has(supplier, format, suffix):
    with warnings():
        gdal.VectorTranslate(f"plain.{suffix}", "city.gdb.zip", format=format)
    supplier.run("ogr2ogr", "-f", format, f"driver.{suffix}", "DELTA:policy.yaml")
    supplier.ogrdelta("filter", "policy.yaml", "-run", "1", "-f", format, f"filter.{suffix}")
    assert described(f"plain.{suffix}")["parcels", "floors"]["domain"][-1] == (1, True, 40, True)
    for name in ("driver", "filter"):
        assert described(f"{name}.{suffix}") == described(f"plain.{suffix}")
        assert relationships(f"{name}.{suffix}") == relationships(f"plain.{suffix}")


def test_a_single_layer_has_them_too(project, survey):
    assert described(project.open()) == described(survey)
    assert described(survey)["things"] == [None, "Counted in May"]
    project.export()
    gdal.VectorTranslate("plain.gpkg", survey)
    assert described("out.gpkg") == described("plain.gpkg")
    assert described("out.gpkg")["things", "tag"]["domain"][-1] == "[A-Z]*"


def test_they_alter_no_hash(project, survey):
    with_them = project.commit(DETAIL="YES")
    project.deliver([(1, 10, "A1"), (2, 30, "B2")], "id:int32 v:int32 tag")
    assert project.look().changes == {}
    project.store.unlink()
    assert project.look(DETAIL="YES").rows == with_them.rows


def test_a_replay_has_the_domains_of_its_run(supplier):
    supplier.take()
    supplier.deliver_city(land_use={"R": "Housing", "C": "Commercial"})
    assert supplier.take() == {"owners": {}, "parcels": {}, "trees": {}}
    assert codes(supplier.open(AS_OF=1)) == geodatabase.LAND_USE
    assert codes(supplier.open(SINCE=1)) == {"R": "Housing", "C": "Commercial"}
    supplier.ogrdelta("rollback", "policy.yaml")
    assert codes(supplier.open(SINCE=0)) == geodatabase.LAND_USE


def test_a_relationship_follows_the_names_of_the_policy(supplier):
    people = {
        "identity_column": "person",
        "source": {"layer": "OWNERS", "rename": {"owner_id": "person"}},
        "hash": {"attributes": ["name"], "geometry": {"method": "none"}},
    }
    supplier.policy(layers={"owners": None, "people": people})
    assert relationships(supplier.open())["ownership"][:2] == (
        ("people", ["person"]),
        ("parcels", ["owner_id"]),
    )
    assert relationships(supplier.open(LAYER="people")) == {}
    supplier.policy(layers={"parcels": None})
    assert relationships(supplier.open()) == {}


def test_two_sources_may_mean_two_things_by_one_domain(supplier):
    geodatabase.write(supplier.folder / "forest.gdb.zip", land_use={"R": "Reserve", "C": "Coppice"})
    supplier.policy(layers={"trees": {"source": {"path": "forest.gdb.zip"}}})
    found = described(supplier.open())
    assert found["parcels", "land_use"]["domain"][-1] == geodatabase.LAND_USE
    assert found["trees", "land_use"]["domain"][-1] == {"R": "Reserve", "C": "Coppice"}


def test_a_deleted_row_brings_the_domain_of_a_column_that_went(project, survey):
    project.policy(hash={"attributes": ["v"], "exclude": ["tag"]})
    project.commit()
    project.deliver([(1, 10)], "id:int32 v:int32")
    assert described(project.open(ACCEPT="YES"))["things", "tag"]["domain"][-1] == "[A-Z]*"


def test_a_column_that_is_widened_for_an_old_row_loses_its_domain(project, survey):
    project.policy(hash={"columns": {"v": {"type": "text"}}})
    project.deliver([(1, "10", "A1"), (2, "30", "B2"), (3, "ash", "C3")], "id:int32 v tag")
    project.commit()
    write_survey(project.folder / "things.gpkg")
    delta = project.open(ACCEPT="YES")
    assert [feature["v"] for feature in delta.GetLayer(0)] == ["ash"]
    assert described(delta)["things", "v"] == {**described(survey)["things", "v"], "domain": ""}


def test_arrow_has_the_codes_themselves(project, survey):
    delta = project.open()
    batches = delta.GetLayer(0).GetArrowStreamAsNumPy()
    assert [list(batch["v"]) for batch in batches] == [[10, 30]]


@pytest.mark.parquet
def test_parquet_has_the_codes_themselves(project, survey):
    write_survey(project.folder / "things.gpkg", [(1, 20, "A"), (2, 10, "B"), (3, 77, "C")])
    project.ogrdelta("filter", "policy.yaml", "out.parquet")
    assert [row["v"] for row in layers.read(project.folder / "out.parquet")] == [20, 10, 77]


def test_a_renamed_column_and_its_former_self_do_not_share_an_alias(supplier):
    supplier.policy(layers={"owners": None, "parcels": None, "trees": {"hash": {"attributes": ["land_use"]}}})
    supplier.take()
    supplier.policy(layers={"trees": {"source": {"rename": {"height": "metres"}}}})
    supplier.deliver_city(trees=geodatabase.TREES[1:])
    found = described(supplier.open(ACCEPT="YES"))
    assert (found["trees", "metres"]["alias"], found["trees", "height"]["alias"]) == ("Height in metres", "")
    supplier.export(ACCEPT="YES")
