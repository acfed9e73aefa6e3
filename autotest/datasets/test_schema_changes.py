"""A change of schema is part of a run."""

import pytest

from support import geodatabase
from support.layers import points


def changes(project, *flags):
    return project.ogrdelta("status", "policy.yaml", "-json", *flags).json.get("schema_changes", [])


def logged(project):
    runs = project.open(AUDIT="YES", DETAIL="YES")
    return [(run["schema_changes"] or "").splitlines() for run in runs.GetLayerByName("delta_runs")]


def with_more(rows, *values):
    return [(*row, *values) for row in rows]


def test_columns_that_came_went_or_changed_type(town):
    town.send(
        "id v geometry old floors", parcels=with_more(points(3), "a", 1), owners=with_more(points(2), "a", 1)
    )
    town.take()
    town.send("id v geometry floors new", parcels=with_more(points(3), 1.0, "b"))
    expected = [
        "parcels: column old was removed",
        "parcels: column floors changed from Integer64 to Real",
        "parcels: column new was added, as String",
    ]
    status = town.ogrdelta("status", "policy.yaml", "-json").json
    assert status["schema_changes"] == expected
    assert status["layers"]["parcels"]["schema_changes"][0] == "column old was removed"
    assert "column old was removed" in town.ogrdelta("status", "policy.yaml").stdout
    assert town.ogrdelta("commit", "policy.yaml", "-json").json["run"] == 2
    assert town.take() == {"parcels": {}, "owners": {}}
    assert [run["schema_changes"] for run in town.ogrdelta("log", "policy.yaml", "-json").json["runs"]] == [
        [],
        expected,
    ]
    assert expected[1] in town.ogrdelta("log", "policy.yaml").stdout
    assert town.ogrdelta("log", "policy.yaml", "-lineage").json["schema_changes"] == expected
    assert changes(town, "-run", "2") == changes(town, "-since", "1") == expected
    assert changes(town, "-as-of", "2") == []


def test_domain_values_that_changed(supplier):
    supplier.policy(layers={"trees": None})
    supplier.take()
    before = supplier.open().GetMetadataItem("DELTA_ID")
    supplier.deliver_city(land_use={"W": "Water", "R": "New\nhousing", "C": "Commercial"}, floors=(1, 60))
    assert supplier.open().GetMetadataItem("DELTA_ID") != before
    assert supplier.take() == {"owners": {}, "parcels": {}}
    assert logged(supplier)[1] == [
        'parcels: domain land_use lost the code F, "Forest"',
        'parcels: domain land_use changed the code R from "Residential" to "New\\nhousing"',
        'parcels: domain land_use gained the code W, "Water"',
        "parcels: domain floors changed from [1, 40] to [1, 60]",
    ]


def test_the_order_of_codes_is_no_change_and_many_are_counted(supplier):
    supplier.policy(layers={"trees": None})
    supplier.take()
    supplier.deliver_city(land_use=dict(reversed(geodatabase.LAND_USE.items())))
    supplier.take()
    supplier.deliver_city(land_use=geodatabase.LAND_USE | {f"X{i}": "x" for i in range(2000)})
    supplier.take()
    _, last = logged(supplier)
    assert last[20:] == ["parcels: domain land_use has 2,000 changed codes in all"]


def test_layers_that_came_and_went(town):
    town.send(parcels=points(3), owners=points(2), trees=[])
    town.take()
    town.take(CONSUMER="web")
    town.policy(layers={"owners": None})
    town.take()
    town.take()
    town.policy(layers={"trees": {}, "owners": {}})
    town.take()
    town.take()
    assert logged(town) == [
        [],
        ["layer owners was removed"],
        ["layer trees was added", "layer owners was added"],
    ]
    assert sorted(changes(town, "-consumer", "web")) == sorted(logged(town)[1] + logged(town)[2])


def test_layers_of_the_delivery_that_the_policy_lacks(town):
    town.send(parcels=points(3), owners=points(2), trees=points(1))
    town.take()
    town.send(trees=None, benches=points(1))
    town.take()
    town.policy(layers={"parcels": None})
    town.take()
    town.take()
    assert logged(town) == [
        [],
        ["layer trees went from the delivery", "layer benches came into the delivery"],
        ["layer parcels was removed"],
    ]


def test_a_rollback_undoes_a_change_of_schema(town):
    town.send(parcels=points(3), owners=points(2))
    town.take()
    town.send("id v geometry new", owners=with_more(points(2), "b"))
    assert "owners: column new was added" in town.export().said
    town.ogrdelta("rollback", "policy.yaml")
    town.take()
    added, removed = ["owners: column new was added, as String"], ["owners: column new was removed"]
    assert logged(town) == [[], added, removed, added]


def test_a_first_run_has_none_after_a_reset_or_a_rollback(town):
    town.send(parcels=points(3), owners=points(2))
    town.take()
    town.ogrdelta("rollback", "policy.yaml")
    town.take()
    town.ogrdelta("reset", "policy.yaml")
    town.send("id v geometry new", owners=with_more(points(2), "b"))
    town.take()
    assert logged(town) == [[]] * 4


def test_a_single_layer_makes_no_run_for_it_and_the_next_run_has_it(project):
    project.policy(store={"history": 1}, incremental={"skip_if_unchanged": True})
    project.deliver(points(3))
    project.commit()
    project.deliver(with_more(points(3), "b"), "id v geometry new")
    added = ["column new was added, as String"]
    outcome = project.ogrdelta("commit", "policy.yaml", "-json").json
    assert (outcome["run"], outcome["schema_changes"]) == (None, added)
    project.commit()
    assert changes(project) == added
    for count in (4, 5, 6):
        project.deliver(with_more(points(count), "b"), "id v geometry new")
        project.commit()
    assert logged(project) == [[], added, [], []]
    assert "schema_changes" not in project.audit("delta_runs")[0]


def test_another_format_is_no_change_of_schema(project):
    project.policy(hash={"exclude": ["n"]})
    for count, format in enumerate(["gpkg", "shp", "gdb", "fgb", "csv", "gpkg"], start=3):
        project.deliver(with_more(points(count), 1), "id v geometry n", format=format)
        project.commit()
    assert logged(project) == [[]] * 6


@pytest.mark.parametrize("format", ["geojson", "shp"])
def test_a_type_that_follows_the_rows_counts_only_when_its_family_changes(project, format):
    for count, value in enumerate([1, 1.5, "many"], start=3):
        project.deliver(with_more(points(count), value), "id v geometry n", format=format)
        project.commit()
    _, second, (third,) = logged(project)
    assert second == []
    assert third.startswith("column n changed from Real")
