"""What the commands say of a dataset."""

import json

import pytest

from support.project import assert_mentions


def at(*places):
    return [(i + 1, v, f"POINT ({x} 5700000)") for i, (v, x) in enumerate(places)]


@pytest.fixture
def town(town):
    town.policy(layers={"trees": {"identity_column": "uid", "match": {}, "hash": {"exclude": ["id"]}}})
    town.send(parcels=at(("a", 400000)), trees=at(("oak", 600000)))
    town.send("id v", owners=[(1, "a")])
    town.take()
    town.send(parcels=at(("b", 400000)), trees=at(("oak", 600000), ("elm", 700000)))
    town.send("id v", owners=[(1, "a"), (2, "b")])
    return town


def test_status_and_commit_have_a_line_for_each_layer(town):
    lines = town.ogrdelta("status", "policy.yaml").stdout.splitlines()
    assert lines[0] == "policy: pending: 2 inserted, 1 updated, 0 deleted, 2 unchanged"
    assert lines[1] == "  parcels: 0 inserted, 1 updated, 0 deleted, 0 unchanged"
    assert lines[2].startswith("    v  1 row")
    done = town.ogrdelta("commit", "policy.yaml").stdout.splitlines()
    assert done == [lines[0].replace("pending", "run 2 committed"), lines[1], *lines[3:5]]


def test_json_has_the_totals_and_each_layer(town):
    status = town.ogrdelta("status", "policy.yaml", "-json").json
    assert (status["inserted"], status["updated"], status["live_rows"], status["splits"]) == (2, 1, 3, 0)
    assert {name: own["inserted"] for name, own in status["layers"].items()} == {
        "parcels": 0,
        "owners": 1,
        "trees": 1,
    }
    assert status["layers"]["parcels"]["causes"][0]["column"] == "v"
    assert list(town.ogrdelta("status", "policy.yaml", "-layer", "trees", "-json").json["layers"]) == [
        "trees"
    ]
    done = town.ogrdelta("commit", "policy.yaml", "-id", status["delta_id"], "-json").json
    assert (done["run"], done["layers"]["trees"]["identity_column"]) == (2, "uid")


def test_status_names_each_layer_that_refuses(town):
    town.policy(apply={"require_delta_ratio_below": 0.1})
    done = town.ogrdelta("status", "policy.yaml", status=3)
    assert done.stdout.count("refused") == 4
    assert_mentions(
        town.ogrdelta("commit", "policy.yaml", status=3).stderr, "3 layers", "owners: ", "trees: "
    )


def test_the_log_has_runs_keys_and_lineage(town):
    town.take()
    runs = town.ogrdelta("log", "policy.yaml", "-json").json["runs"]
    assert [(run["inserted"], run["layers"]["owners"]["inserted"]) for run in runs] == [(3, 1), (2, 1)]
    assert town.ogrdelta("log", "policy.yaml").stdout.splitlines()[-2].split() == [
        "owners",
        "1",
        "0",
        "0",
        "0",
    ]
    events = town.ogrdelta("log", "policy.yaml", "-key", "1", "-json").json["events"]
    assert [(event["layer"], event["run_id"]) for event in events] == [
        ("parcels", 1),
        ("parcels", 2),
        ("owners", 1),
    ]
    tree = town.rows(RUN=2)["trees"][0]["uid"]
    assert_mentions(town.ogrdelta("log", "policy.yaml", "-key", tree).stdout, "trees\n", "elm")
    assert "no run" in town.ogrdelta("log", "policy.yaml", "-key", "9", "-json", status=1).json["error"]
    lineage = town.ogrdelta("log", "policy.yaml", "-lineage").json
    assert (lineage["run"], lineage["inserted"], lineage["layers"]["parcels"]["updated"]) == (2, 2, 1)
    assert "layers" in lineage["policy_text"]
    assert lineage["sources"][0]["name"].endswith("town.gpkg")


def test_events_name_their_layer(town):
    narrowed = town.ogrdelta("events", "policy.yaml", "-layer", "owners", "-commit", "YES", status=2)
    assert not narrowed.stdout
    lines = town.ogrdelta("events", "policy.yaml", "-commit", "YES").stdout.splitlines()
    sources = [json.loads(line)["source"] for line in lines]
    assert [(source["table"], source["position"]) for source in sources] == [
        ("parcels", 1),
        ("owners", 2),
        ("trees", 3),
    ]
    assert not any(town.rows().values())


def test_tiles_are_of_all_layers_on_the_map(town):
    def tiles(*flags):
        return town.ogrdelta("tiles", "policy.yaml", "-zoom", "12", *flags).stdout.split()

    assert tiles() == tiles("-layer", "parcels") + tiles("-layer", "trees")
    assert len(tiles()) == 2
    assert (
        "no geometry"
        in town.ogrdelta("tiles", "policy.yaml", "-zoom", "1", "-layer", "owners", status=2).stderr
    )
