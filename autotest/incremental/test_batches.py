"""`deduplicate`, and deliveries that hold only some rows."""

import itertools

import pytest

from support.layers import points
from support.project import assert_mentions


@pytest.fixture
def latest(project):
    project.policy(duplicates={"mode": "deduplicate", "order_by": ["n DESC"]}, hash={"exclude": ["n"]})
    return project


@pytest.mark.parametrize("format", ["gpkg", "csv"])
@pytest.mark.parametrize(
    ("order_by", "kind", "ranks"),
    [
        ("n DESC", "int", [10, 9, None]),
        ("n", "int", [9, 10, 11]),
        ("n ASC", "str", ["a", "b", "c"]),
        ("n desc", "datetime", ["2026-03-01T11:00:00Z", "2026-03-01T12:00:00+02:00", "2025-12-31T23:00:00Z"]),
    ],
)
def test_the_first_row_wins_whatever_the_row_order(latest, format, order_by, kind, ranks):
    latest.policy(duplicates={"order_by": [order_by]})
    rows = list(zip(["first", "second", "third"], ranks, strict=True))
    orders = enumerate(itertools.permutations(rows))
    latest.deliver([(key, *row) for key, order in orders for row in order], f"id v n:{kind}", format=format)
    assert [row["v"] for row in latest.look().rows] == ["first"] * 6


def test_later_columns_break_ties(latest):
    latest.policy(duplicates={"order_by": ["n DESC", "m"]})
    latest.deliver([(1, "loses", 2, 2), (1, "wins", 2, 1), (1, "loses", 1, 0)], "id v n m")
    assert latest.look()[1]["v"] == "wins"


def test_only_the_winner_is_compared(latest):
    latest.deliver([(1, "x", 5), (2, "x", 5)], "id v n")
    latest.commit()
    latest.deliver([(1, "y", 4), (1, "x", 5), (2, "x", 5), (2, "y", 6)], "id v n")
    assert latest.look().changes == {"updated": [2]}


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_a_tie_is_an_error_only_between_different_rows_in_first_place(latest, order):
    def deliver(*rows):
        latest.deliver([("K-17", *rows[i]) for i in order], "id v n")

    deliver(("x", 2), ("y", 2), ("z", 1))
    assert_mentions(latest.refusal(), "K-17", "order_by")
    deliver(("x", 2), ("x", 2), ("z", 1))
    assert latest.look()["K-17"]["v"] == "x"
    deliver(("x", 2), ("y", 2), ("z", 3))
    assert latest.look()["K-17"]["v"] == "z"


def test_a_missing_order_column_is_named(latest):
    latest.policy(duplicates={"order_by": ["revised DESC"]})
    latest.deliver(points(1))
    assert_mentions(latest.refusal(), "revised")


def test_an_old_row_delivered_again_does_not_replace_a_newer_one(latest):
    latest.policy(source={"complete": False})
    emitted = []
    for v, n in ("a", 1), ("b", 3), ("a", 1), ("b", 7), ("c", 5), ("d", 8):
        latest.deliver([(1, v, n)], "id v n")
        emitted += [row["v"] for row in latest.commit().rows]
    assert emitted == ["a", "b", "d"]


def test_a_complete_delivery_is_right_even_if_it_is_older(latest):
    latest.deliver([(1, "new", 5)], "id v n")
    latest.commit()
    latest.deliver([(1, "old", 1)], "id v n")
    assert latest.look().changes == {"updated": [1]}


def test_absence_from_a_batch_deletes_nothing(project):
    project.policy(source={"complete": False})
    project.deliver(points(5))
    project.commit()
    project.deliver(points(2, "y", start=5))
    assert project.commit().changes == {"inserted": [6], "updated": [5]}
    project.deliver([], "id:int v geometry")
    assert project.export().changes == {}
    assert len(project.audit("delta_hashes")) == 6


def test_last_seen_moves_only_for_the_rows_of_a_batch(project):
    def last_seen():
        return {row["stable_id"]: row["last_seen"] for row in project.audit("delta_hashes")}

    project.policy(source={"complete": False})
    project.deliver(points(2))
    project.commit()
    before = last_seen()
    project.deliver(points(1))
    assert project.export().changes == {}
    assert last_seen()["1"] != before["1"]
    assert last_seen()["2"] == before["2"]


def test_events_are_taken_once_across_the_rollout_of_a_field(project):
    project.policy(
        identity_column=["id", "geometry", "at"], source={"complete": False}, hash={"attributes": []}
    )
    project.deliver([(1, "2026-03-01T12:00:00Z", "POINT (0 0)")], "id at:datetime geometry")
    project.commit()
    rows = [
        (1, "2026-03-01T13:00:00+01:00", 0.9, "POINT (0.0001 0)"),
        (1, "2026-03-01T12:00:01Z", 0.8, "POINT (0 0)"),
        (1, "2026-03-01T12:00:00Z", None, "POINT (5 0)"),
    ]
    project.deliver(rows, "id at:datetime confidence geometry")
    assert {row["geometry"]: row["confidence"] for row in project.commit().rows} == {
        "POINT (0 0)": 0.8,
        "POINT (5 0)": None,
    }
    assert sorted(str(row["confidence"]) for row in project.look(SINCE=0).rows) == ["0.8", "None", "None"]
