"""A hashed column keeps its type, and columns come, go and widen."""

import pytest

from support.project import assert_mentions


@pytest.mark.parametrize(
    ("rule", "before", "noisy", "edited"),
    [
        ({"type": "number"}, "7", "7.00", "7.01"),
        ({"type": "text"}, 7, "7", "007"),
        ({"type": "text"}, "7", "7", "7.0"),
        ({"type": "datetime"}, "2026-03-01", "2026-03-01T01:00:00+01:00", "2026-03-01T01:00:00Z"),
        ({"type": "boolean"}, "true", "1", "0"),
        ({"type": "json"}, '{"a":1,"b":2}', '{ "b": 2, "a": 1 }', '{"a":"1","b":2}'),
        ({"type": "number", "tolerance": 0.01}, 5.0, 5.009, 5.011),
        ({"trim": True}, "oak lane", " oak lane\t", "oak  lane"),
        ({"ignore_case": True}, "Köln", "KÖLN", "Koln"),
        ({"null_values": ["", "n/a"]}, None, "n/a", "none"),
        ({"null_values": [""], "trim": True}, None, "  ", "0"),
        ({"null_values": ["n/a"], "ignore_case": True}, None, "N/A", ""),
        ({"type": "number", "null_values": ["-"]}, None, "-", "0"),
        ({"type": "number", "null_values": ["-9999"]}, None, -9999, -999),
    ],
    ids=str,
)
def test_a_rule_says_what_is_noise(project, rule, before, noisy, edited):
    project.policy(hash={"columns": {"v": rule}})
    project.deliver([(1, before), (2, before)], "id v")
    project.commit()
    project.deliver([(1, noisy), (2, edited)], "id v")
    assert project.look().changes == {"updated": [2]}


def test_a_columns_own_rule_lies_over_the_star(project):
    rules = {"*": {"trim": True, "ignore_case": True}, "w": {"ignore_case": False}}
    project.policy(hash={"attributes": ["v", "w"], "columns": rules})
    project.deliver([(1, "a", "a"), (2, "a", "a")], "id v w")
    project.commit()
    project.deliver([(1, "A ", "a "), (2, "a", "A")], "id v w")
    assert project.look().changes == {"updated": [2]}


def test_drift_within_a_columns_tolerance_adds_up(project):
    project.policy(hash={"columns": {"v": {"type": "number", "tolerance": 1}}})
    emitted = []
    for value in 0.0, 0.6, 1.2, 1.8, 2.4:
        project.deliver([(1, value)], "id v")
        emitted += [row["v"] for row in project.commit().rows]
    assert emitted == [0, 1.2, 2.4]


def test_values_are_emitted_as_delivered(project):
    project.policy(hash={"columns": {"v": {"trim": True, "ignore_case": True, "null_values": ["n/a"]}}})
    values = [" Zu\u0308rich ", "n/a", "", None]
    project.deliver(enumerate(values), "id v")
    for delta in project.commit(), project.look(RUN=1):
        assert [delta[key]["v"] for key in range(4)] == values


@pytest.mark.parametrize(
    ("kind", "good", "bad"),
    [
        ("int", 7, "seven"),
        ("float", 7.5, "7.5 m"),
        ("date", "2026-03-01", "2026-02-30"),
        ("bool", True, "maybe"),
    ],
)
def test_an_unreadable_value_names_row_column_and_value(project, kind, good, bad):
    project.policy(hash={"attributes": ["reading"]})
    project.deliver([("K-1", good), ("K-2", good)], f"id reading:{kind}")
    project.commit()
    project.deliver([("K-1", None), ("K-2", bad)], "id reading")
    message = project.refusal(ACCEPT="YES")
    assert_mentions(message, "reading", bad)
    assert "K-2" in message or "feature 2" in message


def test_a_column_without_values_has_no_type_yet(project):
    project.deliver_text(
        '{"type": "Feature", "geometry": null, "properties": {"id": 1, "v": null}}',
        format="geojson",
    )
    project.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    project.commit()
    project.deliver([(1, 7.0)], "id v")
    assert project.commit().changes == {"updated": [1]}
    project.deliver([(1, 7)], "id v")
    assert project.look().changes == {}


@pytest.mark.parametrize(
    ("old_type", "old", "new_type", "new", "shown"),
    [
        ("int", 2**40, "int32", 1, 2**40),
        ("int32", 7, "int", 2**40, 7),
        ("float", 0.5, "int", 1, 0.5),
        ("int", 5, "bool", True, 5),
        ("str", "none", "int", 1, "none"),
        ("int", 7, "str", "many", "7"),
        ("datetime", "2026-03-01T12:00:00Z", "date", "2026-03-02", "2026/03/01 12:00:00+00"),
    ],
)
def test_a_deleted_row_keeps_its_value_when_a_column_changes_type(
    project, old_type, old, new_type, new, shown
):
    project.policy(hash={"exclude": ["extra"]})
    project.deliver([(1, "x", old), (2, "x", old)], f"id v extra:{old_type}")
    project.commit()
    project.deliver([(1, "x", new)], f"id v extra:{new_type}")
    for delta in project.export(), project.look(RUN=2):
        assert delta[2]["extra"] == shown


def test_a_deleted_row_keeps_text_that_is_wider_than_the_new_column(project):
    project.deliver([(1, "x"), (2, "y" * 200)], "id v")
    project.commit()
    project.deliver([(1, "x", None)], format="shp")
    project.run("ogr2ogr", "out.shp", project.name, "-nlt", "POINT")
    assert project.export(RUN="LAST")[2]["v"] == "y" * 200


def test_columns_that_come_and_go(project):
    project.deliver([(1, "x", "a"), (2, "x", "b")], "id v goes")
    project.commit()
    project.deliver([(7, 1, "y")], "comes id v")
    for delta in project.commit(), project.look(RUN=2), project.look(SINCE=1):
        assert delta[1] == {"id": 1, "v": "y", "comes": 7, "goes": None, "delta_kind": "updated"}
        assert delta[2] == {"id": 2, "v": "x", "comes": None, "goes": "b", "delta_kind": "deleted"}
    assert project.look(RUN=1)[1]["goes"] == "a"
