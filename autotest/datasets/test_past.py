"""Time and consumers, where layers come and go. Runs 1 to 4 are of 1 to 4 March; `trees` joins in run 2, and
`owners` is out in run 3."""

import pytest

from support.layers import points
from support.project import assert_mentions


@pytest.fixture
def town(town):
    town.send(parcels=points(2), owners=points(2), trees=points(1))
    town.take(EFFECTIVE="2026-03-01")
    town.policy(layers={"trees": {}})
    town.send(owners=points(3))
    town.take(EFFECTIVE="2026-03-02")
    town.policy(layers={"owners": None})
    town.send(parcels=points(3), owners=points(4))
    town.take(EFFECTIVE="2026-03-03")
    town.policy(layers={"owners": {}})
    town.send(trees=points(1, "y"))
    town.take(EFFECTIVE="2026-03-04")
    return town


def sizes(town, **options):
    return {name: len(rows) for name, rows in town.rows(**options).items()}


def test_as_of_shows_the_layers_of_that_run(town):
    assert sizes(town, AS_OF=1) == {"parcels": 2, "owners": 2}
    assert sizes(town, AS_OF="2026-03-02T12:00") == {"parcels": 2, "owners": 3, "trees": 1}
    assert sizes(town, AS_OF=3) == {"parcels": 3, "trees": 1}
    assert sizes(town, AS_OF="LAST") == {"parcels": 3, "owners": 4, "trees": 1}
    assert_mentions(town.refusal(AS_OF=5), "no run 5", "last is 4")
    assert_mentions(town.refusal(AS_OF="2026-02-01"), "knows nothing")
    assert_mentions(town.refusal(AS_OF=1, LAYER="trees"), "run 1 has no such layer")


def test_a_net_change_starts_where_each_layer_stood(town):
    assert town.changes(SINCE=1, UNTIL=3) == {
        "parcels": {"inserted": [3]},
        "trees": {"inserted": [1]},
        "owners": {"inserted": [3]},
    }
    later = {"parcels": {}, "trees": {"updated": [1]}, "owners": {"inserted": [4]}}
    assert town.changes(SINCE=3) == town.changes(SINCE="2026-03-03") == town.changes(RUN=4) == later
    assert town.open(SINCE=3).GetMetadataItem("BASE_RUN") == "3"
    assert_mentions(town.refusal(SINCE=3, UNTIL=2), "before SINCE")


def test_the_history_has_a_layer_for_each(town):
    history = town.rows(HISTORY="YES")
    assert [row["run_id"] for row in history["trees"]] == [2, 4]
    assert sorted(row["run_id"] for row in history["owners"]) == [1, 1, 2, 4]


def test_a_consumer_has_one_position_for_all_layers(town):
    assert sizes(town, commit=True, CONSUMER="map") == {"parcels": 3, "owners": 4, "trees": 1}
    town.send(owners=points(5), trees=points(2, "y"))
    town.take()
    town.policy(layers={"owners": None})
    town.send(parcels=points(4))
    town.take()
    (lag,) = town.ogrdelta("consumers", "policy.yaml", "-json").json["consumers"]
    assert (lag["run"], lag["runs_behind"], lag["changes_behind"]) == (4, 2, 3)
    assert town.take(CONSUMER="map") == {
        "parcels": {"inserted": [4]},
        "trees": {"inserted": [2]},
        "owners": {"inserted": [5]},
    }
    assert town.changes(CONSUMER="map") == {"parcels": {}, "trees": {}}
    town.ogrdelta("consumers", "policy.yaml", "-drop", "map")
    assert sizes(town, CONSUMER="map")["parcels"] == 4


def test_pruning_waits_for_a_consumer_whose_run_a_layer_lacks(town):
    town.policy(layers={"owners": None}, store={"history": 1})
    town.send(parcels=points(4))
    town.take()
    town.take(CONSUMER="map")
    town.policy(layers={"owners": {}})
    for value in "abc":
        town.send(owners=points(4, value))
        town.take()
    assert town.changes(CONSUMER="map")["owners"] == {"updated": [1, 2, 3, 4]}


def test_no_delta_leads_across_a_reset(town):
    town.ogrdelta("reset", "policy.yaml")
    town.policy(layers={"owners": None})
    town.take()
    assert_mentions(town.refusal(SINCE=4), "reset")
    assert sizes(town, SINCE=0) == {"parcels": 3, "trees": 1}
    town.policy(layers={"owners": {}})
    town.take()
    assert sizes(town, SINCE=5) == {"parcels": 0, "trees": 0, "owners": 4}
    assert sizes(town, AS_OF=2) == {"parcels": 2, "trees": 1, "owners": 3}
