"""One store, one run and one DELTA_ID for all layers."""

import pytest

from support.layers import points
from support.project import assert_mentions

NOTHING = {"parcels": {}, "owners": {}}


@pytest.fixture
def town(town):
    town.send(parcels=points(4), owners=points(2), trees=points(3))
    assert town.take() == {"parcels": {"inserted": [1, 2, 3, 4]}, "owners": {"inserted": [1, 2]}}
    return town


def runs(town, **options):
    dataset = town.open(AUDIT="YES", **options)
    return [(run["run_id"], run["inserted"], run["deleted"]) for run in dataset.GetLayerByName("delta_runs")]


def test_the_layers_share_a_run(town):
    assert town.changes() == NOTHING
    town.send(owners=points(3))
    pending = town.open().GetMetadata()
    assert town.take() == {"parcels": {}, "owners": {"inserted": [3]}}
    assert runs(town) == [(1, 6, 0), (2, 1, 0)]
    assert runs(town, LAYER="parcels") == [(1, 4, 0), (2, 0, 0)]
    assert (pending["INSERTED"], pending["UNCHANGED"], pending["BASE_RUN"]) == ("1", "6", "1")
    assert town.open(RUN=2).GetMetadataItem("DELTA_ID") == pending["DELTA_ID"]
    assert [(row["layer"], row["stable_id"]) for row in town.audit("delta_hashes")][3:5] == [
        ("parcels", "4"),
        ("owners", "1"),
    ]
    town.ogrdelta("verify", "policy.yaml")


def test_the_id_is_of_all_layers_in_any_order(town):
    town.send(owners=points(3), parcels=points(4))
    first = town.open().GetMetadataItem("DELTA_ID")
    town.policy(layers=None)
    town.policy(layers={"owners": {}, "parcels": {}})
    assert town.open().GetMetadataItem("DELTA_ID") == first
    town.send(parcels=points(5))
    assert_mentions(town.refusal(DELTA_ID=first), "not " + first)


def test_a_guard_in_one_layer_refuses_all(town):
    town.send(parcels=points(1), owners=points(3))
    assert_mentions(town.refusal(), "parcels: ", "require_delete_ratio_below")
    town.ogrdelta("commit", "policy.yaml", status=3)
    assert town.take(ACCEPT="YES") == {"parcels": {"deleted": [2, 3, 4]}, "owners": {"inserted": [3]}}


def test_a_run_overtakes_a_delta_of_other_layers(town):
    town.send(parcels=points(5))
    early = town.open()
    town.send(parcels=points(4), owners=points(3))
    town.take()
    with pytest.raises(RuntimeError, match="run 2 has been committed"):
        early.ExecuteSQL("COMMIT DELTA")
    assert town.changes() == NOTHING


def test_a_new_layer_has_its_first_run(town):
    town.policy(layers={"trees": {}}, store={"must_exist": True})
    assert town.take() == {**NOTHING, "trees": {"inserted": [1, 2, 3]}}
    assert town.changes() == {**NOTHING, "trees": {}}
    town.ogrdelta("verify", "policy.yaml")


def test_a_layer_that_is_taken_out_keeps_its_history(town):
    town.policy(layers={"owners": None})
    town.send(parcels=points(5), owners=points(3))
    assert town.take() == {"parcels": {"inserted": [5]}}
    assert town.changes(RUN=1)["owners"] == {"inserted": [1, 2]}
    assert {event["layer"] for event in town.audit("delta_events")} == {"parcels", "owners"}
    assert_mentions(town.refusal(LAYER="owners"), "no longer")
    town.policy(layers={"owners": {}})
    assert town.take() == {"parcels": {}, "owners": {"inserted": [3]}}
    town.ogrdelta("verify", "policy.yaml")


def test_one_rollback_undoes_all_layers(town):
    town.policy(layers={"trees": {}})
    town.send(parcels=points(5), owners=points(2, "y"))
    changes = town.take()
    town.policy(layers={"trees": None})
    assert_mentions(town.ogrdelta("rollback", "policy.yaml", status=2).stderr, "trees", "put it back")
    town.policy(layers={"trees": {}})
    town.ogrdelta("rollback", "policy.yaml")
    assert town.changes() == changes


def test_a_reset_is_of_all_layers(town):
    town.ogrdelta("reset", "policy.yaml")
    assert town.take() == {"parcels": {"inserted": [1, 2, 3, 4]}, "owners": {"inserted": [1, 2]}}


def test_a_narrowed_look_is_never_committed(town):
    town.send(parcels=points(5), owners=points(3))
    assert town.changes(LAYER="OWNERS") == {"owners": {"inserted": [3]}}
    with pytest.raises(RuntimeError, match="committed together"):
        town.take(LAYER="owners")
    assert_mentions(town.refusal(LAYER="owners,roads"), '"roads"', "parcels, owners")
    assert len(town.take(LAYER="owners,parcels")) == 2


def test_rows_are_held_in_all_layers_or_in_one(town):
    town.send(parcels=points(6), owners=points(6))
    assert town.changes(HOLD="id > 3") == {"parcels": {}, "owners": {"inserted": [3]}}
    assert_mentions(town.refusal(HOLD="area > 3"), "parcels: ", "its name and a colon")
    holds = ["-hold", "owners: id > 3", "-hold", "id = 6"]
    town.ogrdelta("commit", "policy.yaml", *holds)
    assert town.changes() == {"parcels": {"inserted": [6]}, "owners": {"inserted": [4, 5, 6]}}


def test_each_layer_has_its_held_and_old_rows(town):
    town.send(parcels=points(4, "y"), owners=points(3))
    dataset = town.open(HOLD="owners: id = 3")
    assert [row["v"] for row in dataset.GetLayerByName("delta_before_parcels")] == ["x"] * 4
    assert [row["id"] for row in dataset.GetLayerByName("delta_held_owners")] == [3]
    with pytest.raises(RuntimeError, match="delta_held_parcels"):
        dataset.GetLayerByName("delta_held")
    narrowed = town.open(HOLD="id = 3", LAYER="owners")
    assert narrowed.GetLayerByName("delta_held").GetFeatureCount() == 1


def test_a_dataset_takes_over_the_store_of_one_of_its_layers(town):
    town.store.unlink()
    town.policy(layers=None, layer="trees")
    town.commit()
    town.policy(layer=None, layers={"parcels": {}})
    assert_mentions(town.refusal(), "none of the layers", "trees")
    town.policy(layers={"trees": {}})
    assert town.take() == {"parcels": {"inserted": [1, 2, 3, 4]}, "trees": {}}
    town.policy(layers=None, layer="trees")
    assert_mentions(town.refusal(), "a dataset of several layers")
