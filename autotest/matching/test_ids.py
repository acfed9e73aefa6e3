"""Which row is which stored feature, where the layer has no key."""

import uuid
from random import Random

import pytest

from support.layers import square
from support.project import assert_mentions


def point(x, y=0):
    return f"POINT ({x!r} {y!r})"


TOWN = [(f"t{i}", f"name {i}", point(100 * (i % 5), 100 * (i // 5))) for i in range(20)]


def scattered(count, seed=1):
    random = Random(seed)
    return [(random.uniform(0, 1000), random.uniform(0, 1000)) for _ in range(count)]


def test_the_first_run_gives_each_row_a_uuid_that_every_look_and_the_commit_agree_on(layer, project):
    rows = [*TOWN, ("twin", *TOWN[0][1:])]
    looked = layer.look(rows).rows
    assert list(looked[0]) == [
        *("truth", "v", "stable_id", "delta_kind"),
        *("delta_confidence", "delta_parents", "delta_relation", "geometry"),
    ]
    assert len({uuid.UUID(row["stable_id"]) for row in looked}) == len(rows)
    assert layer.commit(rows[::-1]).rows == looked[::-1]
    assert layer.look(rows).rows == []
    forced = project.look(FORCE="YES").rows
    assert forced == [row | {"delta_kind": "unchanged"} for row in looked]


def test_moves_and_edits_keep_their_ids(layer):
    layer.commit(TOWN)
    new = [
        ("t0", "name 0", point(0.05)),
        ("t1", "renamed", TOWN[1][2]),
        ("t2", "name 2", point(230, 20)),
        ("t3", "name 3", TOWN[4][2]),  # two change places
        ("t4", "name 4", point(300, 0.5)),
        ("new", "a new name", point(250, 250)),
    ]
    delta = layer.look(new + TOWN[6:])
    assert layer.told(delta) == {f"t{i}": f"updated t{i}" for i in range(3)} | {
        "t3": "updated t4",
        "t4": "updated t3",
        "new": "inserted",
        "t5": "deleted",
    }
    confidences = {row["truth"]: row["delta_confidence"] for row in delta.rows}
    assert min(confidences[f"t{i}"] for i in range(3)) >= 0.9
    assert confidences["new"] is confidences["t5"] is None


def test_in_a_dense_layer_only_a_rare_value_follows_a_feature_past_its_neighbours(layer):
    row = [(str(i), "common" if i % 2 else f"{i} rare", point(i)) for i in range(20)]
    told = layer.change(row, [("A", "0 rare", point(0, 30)), ("B", "common", point(1, -30)), *row[2:]])
    assert told == {"A": "updated 0", "B": "inserted", "1": "deleted"}


def test_noise_is_no_change_and_a_real_edit_among_it_is(layer, project):
    random = Random(1)
    corners = scattered(300)
    layer.commit([(str(i), "x", square(x, y)) for i, (x, y) in enumerate(corners)])
    noisy = [
        (str(i), "x", square(x + random.uniform(-9e-4, 9e-4) + 0.002 * (i == 7), y + 9e-4))
        for i, (x, y) in enumerate(corners)
    ]
    assert layer.told(layer.commit(noisy)) == {"7": "updated 7"}
    assert {row["stable_id"]: row["truth"] for row in project.look(FORCE="YES").rows} == layer.truths


def test_noisy_rows_closer_together_than_the_tolerance_all_find_a_partner(layer):
    random = Random(2)
    cloud = [(x / 250_000, y / 250_000) for x, y in scattered(60)]
    noisy = [(x + random.uniform(-9e-4, 9e-4), y + random.uniform(-9e-4, 9e-4)) for x, y in cloud]
    assert layer.change(*([("", "x", point(*at)) for at in rows] for rows in (cloud, noisy))) == {}


def test_a_tolerance_on_a_number_holds_without_a_geometry(layer, project):
    project.policy(hash={"columns": {"v": {"tolerance": 0.1}}})
    old, new = ([(str(i), i + by) for i in range(50)] for by in (0.0, 0.09))
    assert layer.change(old, new, "truth v") == {}


def test_a_column_that_is_new_each_time_is_no_evidence_and_a_common_shift_is_learnt(layer):
    old = [(str(i), f"{i}a", point(x, y)) for i, (x, y) in enumerate(scattered(200))]
    new = [(str(i), f"{i}b", point(x + 30, y - 20)) for i, (x, y) in enumerate(scattered(200))]
    assert layer.change(old, new) == {str(i): f"updated {i}" for i in range(200)}


def test_a_tie_is_doubtful_and_an_excluded_column_does_not_break_it(layer, project):
    layer.commit([*TOWN, ("left", "x", point(49, 50)), ("right", "x", point(51, 50))])
    kept = set()
    for truth in "left", "right":
        delta = layer.look([*TOWN, (truth, "x", point(50, 50))])
        assert delta.rows[0]["delta_confidence"] <= 0.5 and delta.metadata["UNSURE"] == "1"
        kept.add(delta.rows[0]["stable_id"])
    assert len(kept) == 1


@pytest.mark.parametrize(
    ("match", "metres", "told"),
    [
        ({"distance": "5 m"}, 6, {"old": "deleted", "new": "inserted"}),
        ({"distance": "5 m"}, 4, {"new": "updated old"}),
        ({"distance": "2 km"}, 1500, {"new": "updated old"}),
        ({}, 150, {"new": "updated old"}),
        ({"attributes": []}, 150, {"old": "deleted", "new": "inserted"}),
        ({}, 50_000, {"old": "deleted", "new": "inserted"}),
    ],
)
def test_the_policy_says_how_far_and_by_what(layer, project, match, metres, told):
    project.policy(match=match)
    assert (
        layer.change([*TOWN, ("old", "x", point(50, 50))], [*TOWN, ("new", "x", point(50 + metres, 50))])
        == told
    )


def test_degrees_are_metres_also_across_the_antimeridian(layer, project):
    def straddling(west, east):
        sides = [(west, 180), (-180, east)]
        return (
            "MULTIPOLYGON ("
            + ",".join(f"(({a} 10,{b} 10,{b} 10.01,{a} 10.01,{a} 10))" for a, b in sides)
            + ")"
        )

    project.policy(match={"distance": "30 m"}, hash={"geometry": {"grid_size": "1 mm"}})
    old = [("a", "x", point(179.9999)), ("b", "x", point(0, 80)), ("c", "x", point(0, 0))]
    new = [("A", "x", point(-179.9999)), ("B", "x", point(0.001, 80)), ("C", "x", point(0.001, 0))]
    old.append(("d", "x", straddling(179.99, -179.99)))
    new += [("W", "x", square(179.99, 10, 0.01)), ("E", "x", square(-180, 10, 0.01))]
    assert layer.change(old, new, crs="EPSG:4326") == {
        "A": "updated a",
        "B": "updated b",
        "c": "deleted",
        "C": "inserted",
        "d": "deleted",
        "W": "inserted split d",
        "E": "inserted split d",
    }


def test_odd_shapes_are_matched_too(layer):
    shapes = [
        "POLYGON (({0} 0,10 10,10 0,0 10,{0} 0))",
        "POLYGON ((100 {0},110 {0},105 {0},100 {0}))",
        "CURVEPOLYGON (CIRCULARSTRING (200 {0},210 {0},200 {0}))",
        "COMPOUNDCURVE (CIRCULARSTRING (300 {0},305 5,310 0),(310 0,320 0))",
        "GEOMETRYCOLLECTION (POINT (400 {0}),LINESTRING (400 0,410 10))",
        "TIN Z (((500 {0} 1,510 0 1,500 10 1,500 {0} 1)))",
        "LINESTRING (600 {0},600 {0})",
        "MULTIPOINT (700 {0},705 5)",
    ]
    old, new = ([(str(i), "x", wkt.format(by)) for i, wkt in enumerate(shapes)] for by in (0, 0.5))
    old += [("8", "loses it", point(800)), ("9", "gains it", "POLYGON EMPTY")]
    new += [("8", "loses it", None), ("9", "gains it", square(900))]
    assert layer.change(old, new) == {str(i): f"updated {i}" for i in range(10)}


def test_a_table_is_matched_by_its_values(layer, project):
    project.policy(hash={"attributes": ["name", "town", "phone"]})
    old = [(str(i), f"{i} name", f"town {i % 3}", f"555-{i}") for i in range(30)]
    new = [("0", "0 name", "town 0", "none"), ("1", "other", "town 1", "555-1"), ("x", "x", "town 2", "x")]
    assert layer.change(old, new + old[3:], "truth name town phone", format="csv", crs=None) == {
        "0": "updated 0",
        "1": "updated 1",
        "2": "deleted",
        "x": "inserted",
    }


def test_equal_rows_on_one_spot_come_and_go_singly_and_no_id_comes_twice(layer):
    def stack(count):
        return [(str(i), "x", point(0)) for i in range(count)]

    layer.commit(stack(1))
    assert layer.look(stack(2)).rows == layer.look(stack(2)[::-1]).rows
    for count, kinds in (4, ["inserted"] * 3), (2, ["deleted"] * 2), (4, ["inserted"] * 2), (4, []):
        assert [row["delta_kind"] for row in layer.commit(stack(count)).rows] == kinds
    assert len(layer.truths) == 6


def test_a_crowd_on_one_spot_is_matched_by_its_values_or_in_doubt(layer):
    names = [*map(str, range(1000)), *["alike"] * 1000]
    layer.commit([(name, name, point(0)) for name in names])
    delta = layer.look([(name, name, point(1)) for name in names])
    assert len(delta.rows) == len(names) and delta.metadata["UNSURE"] == "1000"
    assert layer.told(delta) == {name: f"updated {name}" for name in names}


def test_a_rehash_and_a_rollback_keep_the_ids(layer, project):
    rows = [(*row, i) for i, row in enumerate(TOWN)]
    first = layer.commit(rows, "truth v geometry w").rows
    project.policy(policy_version="2", hash={"attributes": ["v", "w"], "geometry": {"grid_size": 0.01}})
    delta = layer.commit([("t0", "name 0", point(1), 0), *rows[1:]], "truth v geometry w")
    assert [row["stable_id"] for row in delta.rows] == [row["stable_id"] for row in first]
    assert [row["delta_kind"] for row in delta.rows] == ["updated"] + ["rehashed"] * 19
    project.ogrdelta("rollback", "policy.yaml")
    assert project.look(SINCE=0).rows == first
    assert project.look(ACCEPT="YES").rows == delta.rows
    project.ogrdelta("verify", "policy.yaml")


def test_a_bad_row_is_held_and_its_feature_stays(layer, project):
    project.policy(bad_rows={"mode": "hold"}, hash={"columns": {"v": {"type": "number"}}})
    rows = [(truth, truth[1:], shape) for truth, _, shape in TOWN]
    layer.commit(rows)
    delta = layer.look([("t0", "nought", rows[0][2]), *rows[1:]])
    assert (delta.rows, delta.metadata["HELD"]) == ([], "1")


def test_a_guard_does_not_blame_a_key_that_the_layer_lacks(layer, project):
    project.policy(apply={"require_delete_ratio_below": 0.5})
    layer.commit(TOWN)
    project.deliver([(truth, truth, point(1e6, i)) for i, (truth, *_) in enumerate(TOWN)], "truth v geometry")
    assert_mentions(project.refusal(), "20 deleted", "match.distance")


def test_what_cannot_be_is_refused_by_name(layer, project):
    project.deliver([("a", "b", "c")], "truth v stable_id")
    assert_mentions(project.refusal(), "identity_column", "stable_id", "links")
    project.deliver([("a", "b", "c")], "truth v delta_parents")
    assert_mentions(project.refusal(), "delta_parents", "rename")
    project.policy(match=None, identity_column="truth")
    assert project.look().rows[0]["delta_parents"] == "c"
    project.policy(match={"mode": "links", "distance": "5 m"})
    project.deliver(TOWN, "truth v geometry", format="shp", crs=None)
    assert_mentions(project.refusal(), "match.distance", "CRS")
