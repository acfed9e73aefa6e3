"""Splits, merges and re-cut features, and all the ways to read their links."""

from itertools import pairwise

import pytest

from support import layers
from support.project import assert_mentions


def box(left, right, bottom=0, top=10):
    return f"POLYGON (({left} {bottom},{right} {bottom},{right} {top},{left} {top},{left} {bottom}))"


def line(left, right):
    return f"LINESTRING ({left} 0,{right} 0)"


def cut(shape, names, edges):
    return [(name, "x", shape(*ends)) for name, ends in zip(names, pairwise(edges), strict=True)]


@pytest.mark.parametrize("shape", [box, line])
@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ([0, 90], [0, 45, 90], {"a": "deleted", "A": "inserted split a", "B": "inserted split a"}),
        ([0, 90], [0, 85, 90], {"A": "updated a split a", "B": "inserted split a"}),
        ([0, 30, 60, 90], [0, 90], dict.fromkeys("abc", "deleted") | {"A": "inserted merge a b c"}),
        ([0, 85, 90], [0, 90], {"b": "deleted", "A": "updated a merge a b"}),
        ([0, 45, 90], [0, 48, 90], {"A": "updated a", "B": "updated b"}),
        (
            [0, 40, 60, 100],
            [0, 50, 100],
            {"b": "deleted", "A": "updated a regrouped a b", "B": "updated c regrouped b c"},
        ),
    ],
)
def test_cuts(layer, shape, old, new, told):
    assert (
        layer.change(cut(shape, "abc"[: len(old) - 1], old), cut(shape, "ABC"[: len(new) - 1], new)) == told
    )


def test_columns_that_become_rows_are_regrouped(layer):
    old = cut(box, "ab", [0, 5, 10])
    new = [("A", "x", box(0, 10, 0, 5)), ("B", "x", box(0, 10, 5, 10))]
    told = dict.fromkeys("ab", "deleted") | dict.fromkeys("AB", "inserted regrouped a b")
    assert layer.change(old, new) == told


@pytest.mark.parametrize("match", [{}, {"distance": "100 m"}])
def test_a_cut_in_place_beats_an_equal_shape_elsewhere(layer, project, match):
    project.policy(match=match)
    old = [*cut(box, "a", [0, 60]), *cut(box, "bcd", [100, 120, 140, 160])]
    new = [*cut(box, "ABC", [0, 20, 40, 60]), *cut(box, "D", [100, 160])]
    told = dict.fromkeys("abcd", "deleted") | dict.fromkeys("ABC", "inserted split a")
    assert layer.change(old, new) == told | {"D": "inserted merge b c d"}


def test_lying_on_the_same_ground_makes_no_parent(layer):
    old = [("works", "w", box(0, 100)), ("park", "p", box(200, 300)), ("road", "r", line(400, 500))]
    new = [("shed", "s", box(1, 5)), ("hut", "h", box(10, 15)), ("park", "P", box(200, 300))]
    new += [("pond", "o", box(210, 250)), ("road", "r", line(400, 490))]
    new += [("crossing", "c", "LINESTRING (495 -3,495 3)")]
    assert layer.change(old, new) == dict.fromkeys(["shed", "hut", "pond", "crossing"], "inserted") | {
        "works": "deleted",
        "park": "updated park",
        "road": "updated road",
    }


def test_a_polygon_of_many_vertices_is_the_parent_of_all_that_it_covers(layer):
    edge = ",".join(f"{x / 2} {-(x % 2) / 10}" for x in range(2001))
    names = [f"part {i}" for i in range(200)]
    old = [("whole", "x", f"POLYGON (({edge},1000 10,0 10,0 0))")]
    told = {"whole": "deleted"} | dict.fromkeys(names, "inserted split whole")
    assert layer.change(old, cut(box, names, range(0, 1001, 5))) == told


def test_the_links_are_in_replays_the_audit_and_the_log(layer, project):
    ids = {row["truth"]: row["stable_id"] for row in layer.commit(cut(box, "abc", [0, 40, 50, 60])).rows}
    second = cut(box, "ABC", [0, 20, 40, 60])
    project.deliver(second, "truth v geometry")
    counts = project.ogrdelta("filter", "policy.yaml", "out.gpkg", "-json", "-accept").json
    assert (counts["splits"], counts["merges"], counts["unsure"]) == (1, 1, 0)
    rows = layers.read(project.folder / "out.gpkg")
    ids |= {row["truth"]: row["stable_id"] for row in rows}
    assert project.look(RUN=2).rows == rows
    assert sorted(tuple(link.values()) for link in project.audit("delta_links")) == sorted(
        (2, ids[old], ids[new], relation, share)
        for old, new, relation, share in [
            ("a", "A", "split", 0.5),
            ("a", "B", "split", 0.5),
            ("b", "C", "merge", 1),
            ("c", "C", "merge", 1),
        ]
    )
    events = project.ogrdelta("log", "policy.yaml", "-key", ids["a"], "-json").json["events"]
    assert [sorted(event["children"]) for event in events] == [[], sorted([ids["A"], ids["B"]])]
    said = project.ogrdelta("log", "policy.yaml", "-key", ids["C"]).stdout
    assert_mentions(said, "merge", "parents", ids["b"], ids["c"])

    layer.commit([("A", "y", second[0][2]), *second[1:]])
    net = project.look(SINCE=1)[ids["A"]]
    assert (net["delta_kind"], net["delta_confidence"], net["delta_parents"]) == ("inserted", None, ids["a"])
    project.ogrdelta("rollback", "policy.yaml")
    assert [row["delta_parents"] for row in project.look(RUN="LAST").rows] == [None]


def test_with_a_key_of_its_own_a_layer_only_gets_parents(layer, project):
    project.policy(identity_column="truth", match="links", hash={"exclude": []})
    old = [*cut(box, "abc", [0, 40, 50, 60]), ("d", "x", box(100, 110)), ("e", "x", box(200, 210))]
    new = [*cut(box, "aBc", [0, 10, 40, 60]), ("D", "x", box(100, 110)), ("e", "x", box(900, 910))]
    project.deliver(old, "truth v geometry")
    project.commit()
    project.deliver(new, "truth v geometry")
    rows = project.commit(ACCEPT="YES").rows
    assert [(row["truth"], row["delta_kind"], row["delta_relation"]) for row in rows] == [
        *[("a", "updated", "split"), ("B", "inserted", "split"), ("c", "updated", "merge")],
        *[("D", "inserted", None), ("e", "updated", None), ("b", "deleted", None), ("d", "deleted", None)],
    ]
    assert [sorted((row["delta_parents"] or "").split(",")) for row in rows[:5]] == [
        *(["a"], ["a"], ["b", "c"], ["d"], [""])
    ]
    assert {row["delta_confidence"] for row in rows} == {None}
    assert project.look(RUN=2).rows == rows


def test_links_beside_a_changed_row_that_holds_almost_nothing(project):
    project.policy(match="links", hash={"geometry": {"method": "none"}})
    project.deliver([(1, "a"), (2, "b"), (3, "c")], "id v")
    project.commit()
    project.deliver([(1, "x"), (2, "b"), (4, "c")], "id v")
    assert project.commit(ACCEPT="YES").changes == {"inserted": [4], "updated": [1], "deleted": [3]}
