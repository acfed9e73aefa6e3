"""How the entries of `layers` are laid over the keys that they share."""

import pytest

from support.layers import points, write
from support.project import assert_mentions

SHARED = """\
policy_version: "1"
source: town.gpkg
identity_column: id
hash: {geometry: {method: wkb_precision, grid_size: 1 mm}, attributes: [v], null_token: "~"}
"""


@pytest.fixture
def town(town):
    town.send(parcels=points(4), owners=points(2))
    return town


def written(town, text, shared=SHARED):
    town.policy_path.write_text(shared + text)
    return town


def test_mappings_are_merged_and_other_values_replaced(town):
    written(
        town, "layers:\n  parcels: {hash: {geometry: {tolerance: 2 m}}}\n  owners: {hash: {attributes: []}}\n"
    )
    town.take()
    town.send(parcels=[(1, "x", "POINT (1 1)"), (2, "y", "POINT (2 0)"), *points(2, start=3)])
    town.send(owners=[(1, "x", "POINT (1 1)"), (2, "y", "POINT (2 0)")])
    assert town.changes() == {"parcels": {"updated": [2]}, "owners": {"updated": [1]}}


def test_a_short_form_is_merged_too(town):
    written(town, "layers:\n  low: {source: {layer: parcels, where: id < 3}}\n  owners:\n")
    assert town.changes() == {"low": {"inserted": [1, 2]}, "owners": {"inserted": [1, 2]}}


def test_null_takes_a_shared_value_away_and_nothing_keeps_it(town):
    shared = SHARED.replace("town.gpkg", "{path: town.gpkg, where: id = 1}")
    written(town, "layers:\n  parcels: {source: {where: null}}\n  owners:\n    source:\n", shared)
    assert town.changes() == {"parcels": {"inserted": [1, 2, 3, 4]}, "owners": {"inserted": [1]}}


def test_source_replaces_only_the_shared_path(town):
    write(town.folder / "trees.shp", points(1))
    written(town, "layers:\n  owners: {}\n  trees: {source: trees.shp}\n")
    later = town.delivery.rename(town.folder / "week2.gpkg")
    assert town.changes(SOURCE=later) == {"owners": {"inserted": [1, 2]}, "trees": {"inserted": [1]}}
    written(town, "layers:\n  trees: {source: {path: trees.shp}}\n")
    assert_mentions(town.refusal(SOURCE=later), "has its own")


def test_a_shared_column_rule_needs_one_layer_with_the_column(town):
    shared = SHARED.replace("attributes: [v]", "attributes: [], columns: {v: {ignore_case: true}}")
    written(town, "layers: {parcels: {hash: {attributes: [v]}}, owners: {}}\n", shared).take()
    town.send(parcels=points(4, "X"))
    assert town.changes() == {"parcels": {}, "owners": {}}
    assert_mentions(written(town, "layers: {owners: {}}\n", shared).refusal(), "policy.yaml:4:", "no hashed")


def test_a_password_in_a_layer_is_not_stored(town):
    written(town, "layers:\n  owners: {source: {open_options: {'@PASSWORD': hunter2}}}\n").take()
    assert "hunter2" not in town.stored_values()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("layers:\n  parcels: {}\n  Parcels: {}\n", ["policy.yaml:7:3", "named twice"]),
        ("layers:\n  parcels: {identity: id}\n", ["policy.yaml:6:13", "identity_column", '"parcels"']),
        ("layers:\n  parcels: {identity_column: null}\n", ["policy.yaml:6:", "required", '"parcels"']),
        ("layers:\n  parcels: pin\n", ["policy.yaml:6:12", "identity_column: pin"]),
        ("layers: [parcels, owners]\n", ["policy.yaml:5:9", "each layer with its keys"]),
        ("layers: {parcels: {}}\nlayer: parcels\n", ["policy.yaml:6:1", "beside `layers`"]),
        ("layers:\n  parcels: {layer: lots}\n", ["policy.yaml:6:13", "source.layer"]),
        ("layers:\n  parcels: {apply: {target: a.gpkg}}\n", ["apply.target", "top level"]),
        ("layers: {" + ", ".join(f"l{i}: {{}}" for i in range(1001)) + "}\n", ["more than 1000 layers"]),
    ],
    ids=range(9),
)
def test_a_wrong_policy_is_refused_with_its_place(town, text, words):
    assert_mentions(written(town, text).refusal(), *words)
