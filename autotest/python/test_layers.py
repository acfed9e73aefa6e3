"""The package `ogrdelta` on a dataset."""

import ogrdelta
import pytest

from support import layers
from support.datasets import Town
from support.layers import points


@pytest.fixture
def town(project):
    town = Town(project.folder)
    town.send(parcels=points(2), owners=points(2))
    town.take()
    town.send(parcels=points(4), owners=points(2, "y"))
    return town


def held(**options):
    return [layer.counts["held"] for layer in ogrdelta.open("policy.yaml", **options).layers.values()]


def test_the_totals_and_each_layer_are_the_commands(town):
    status = town.ogrdelta("status", "policy.yaml", "-json").json
    with ogrdelta.open("policy.yaml") as delta:
        assert delta.is_dataset and delta.tables == list(delta.layers) == ["parcels", "owners"]
        assert (delta.counts["inserted"], delta.counts["updated"]) == (2, 2)
        assert delta.metadata.items() <= status.items()
        for name, layer in delta.layers.items():
            assert layer.metadata.items() <= status["layers"][name].items()
        owners = delta.layers["owners"]
        assert (owners.counts["inserted"], len(owners.table("delta_before"))) == (0, 2)
        assert "objection" in delta.export("some.gpkg", "owners")
        assert "objection" not in delta.export("all.gpkg")
        assert delta.commit() == 2
    with pytest.raises(ogrdelta.Error, match="closed"):
        owners.table()
    assert [row["id"] for row in layers.read("all.gpkg", "parcels")] == [3, 4]


def test_no_layer_passes_for_the_whole(town):
    delta = ogrdelta.open("policy.yaml")
    for take in delta.table, delta.__arrow_c_stream__:
        with pytest.raises(ogrdelta.PolicyError, match="several tables: parcels, owners"):
            take()
    with pytest.raises(ogrdelta.PolicyError, match="delta_held_parcels"):
        delta.table("delta_held")
    narrowed = ogrdelta.open("policy.yaml", layer=["owners"])
    assert (narrowed.table().name, list(narrowed.layers)) == ("owners", ["owners"])
    assert len(narrowed.table("delta_before")) == len(narrowed.table("delta_before_owners")) == 2
    with pytest.raises(ogrdelta.PolicyError, match="committed together"):
        narrowed.commit()


def test_a_single_layer_is_in_layers_too(project):
    project.deliver(points(2))
    delta = ogrdelta.open("policy.yaml")
    assert not delta.is_dataset and len(delta.layers["things"].table()) == 2


def test_holds(town):
    assert held(hold="id IN (1, 3)") == held(hold=["id = 1", "id = 3"]) == [1, 1]
    assert held(hold=["owners: id > 0", "id = 4"]) == [1, 2]
    assert held(hold={"owners": "id > 0"}) == [0, 2]
    assert "delta_held_owners" in ogrdelta.open("policy.yaml", hold="id = 1").warnings[0]


def test_a_layer_has_its_own_refusal(town):
    town.policy(layers={"owners": {"apply": {"require_delta_ratio_below": 0.1}}})
    delta = ogrdelta.open("policy.yaml", inspect=True)
    assert delta.layers["parcels"].refusal is None
    assert delta.refusal == f"owners: {delta.layers['owners'].refusal}"


def test_changes_of_schema_are_a_list(town):
    assert ogrdelta.open("policy.yaml").schema_changes == []
    town.send("id v a b geometry", owners=[(key, v, 1, 2, shape) for key, v, shape in points(2)])
    delta = ogrdelta.open("policy.yaml")
    assert len(delta.schema_changes) == 2 and delta.layers["parcels"].schema_changes == []
    assert delta.schema_changes == [f"owners: {change}" for change in delta.layers["owners"].schema_changes]
    assert delta.schema_changes == town.ogrdelta("status", "policy.yaml", "-json").json["schema_changes"]
    assert delta.schema_changes[1] in town.ogrdelta("commit", "policy.yaml").stdout


def test_apply_tells_what_it_did_to_each_table(town):
    town.policy(apply={"mode": "upsert", "deletes": "hard", "target": "city.gpkg"})
    plan = town.ogrdelta("apply", "policy.yaml", "-dry-run", "-json").json
    assert ogrdelta.apply("policy.yaml", dry_run=True)["layers"] == plan["layers"]
    done = ogrdelta.apply("policy.yaml")
    assert (done["run"], done["rows_inserted"], done["layers"]["owners"]["rows_inserted"]) == (2, 6, 2)


def test_diff_and_init_take_all_layers(town):
    town.delivery.rename("old.gpkg")
    town.send(owners=points(3, "y"))
    delta = ogrdelta.diff("old.gpkg", "town.gpkg", all=True, key={"parcels": "id", "owners": ["id", "v"]})
    assert delta.layers["owners"].metadata["identity_column"] == "id,v"
    assert {name: layer.counts["inserted"] for name, layer in delta.layers.items()} == {
        "parcels": 0,
        "owners": 1,
    }
    assert ogrdelta.init("old.gpkg", all=True) == town.ogrdelta("init", "old.gpkg", "-all").stdout


@pytest.mark.pyogrio
def test_a_layer_gives_its_rows_and_keeps_the_delta_open(town):
    import pyogrio

    parcels = ogrdelta.open("policy.yaml").layers["parcels"]
    frame = parcels.to_geopandas()
    assert (list(frame.id), frame.crs.to_epsg()) == ([3, 4], 25832)
    assert [name for name, _ in pyogrio.list_layers(town.name)] == ["parcels", "owners"]
    for use_arrow in True, False:
        assert list(pyogrio.read_dataframe(town.name, "owners", use_arrow=use_arrow).v) == ["y", "y"]
