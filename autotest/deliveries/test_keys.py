"""What makes two rows the same feature."""

import random
from collections import Counter

import pytest

from support import layers
from support.layers import points
from support.project import assert_mentions


@pytest.mark.parametrize("same", [7.0, "7"])
def test_a_key_can_change_its_type(project, same):
    project.deliver([(7, "x"), (8, "x")], "id v")
    project.commit()
    project.deliver([(same, "x"), (type(same)(8), "y")], "id v")
    assert project.look().changes == {"updated": [type(same)(8)]}


@pytest.mark.parametrize("keys", [["7", "007"], ["a", "A"], [2**53, 2**53 + 1], [7.0, 7.5]], ids=str)
def test_these_are_two_keys(project, keys):
    project.deliver([(key, "x") for key in keys], "id v")
    project.commit()
    project.deliver([(keys[0], "x")], "id v")
    assert project.look().changes == {"deleted": [keys[1]]}


def test_a_key_in_nfd_is_the_same(project):
    project.deliver([("Z\u00fcrich", "x")], "id v")
    project.commit()
    project.deliver([("Zu\u0308rich", "y")], "id v")
    assert project.look().changes == {"updated": ["Zu\u0308rich"]}


@pytest.mark.parametrize("has_store", [False, True])
def test_repeated_keys_are_named_and_only_the_first_few(project, has_store):
    rows = [(f"K-{i}", "x") for i in range(100, 600)]
    if has_store:
        project.deliver(rows, "id v")
        project.commit()
    project.deliver(rows * 2, "id v")
    message = project.refusal(ACCEPT="YES")
    assert_mentions(message, "K-100", "K-101", "duplicates")
    assert message.count("K-") < 30


def test_a_null_key_is_an_error(project):
    project.policy(identity_column="parcel_no")
    project.deliver([(1, "x"), (None, "x")], "parcel_no v")
    assert_mentions(project.refusal(ACCEPT="YES"), "parcel_no", "null")


def test_a_missing_key_column_is_named(project):
    project.policy(identity_column="parcel_no")
    project.deliver(points(1))
    assert_mentions(project.refusal(), "parcel_no")


def test_a_row_with_nothing_in_it_is_skipped(project):
    project.deliver([*points(1), (None, None, None)])
    assert project.look().changes == {"inserted": [1]}


def test_a_composite_key(project):
    project.policy(identity_column=["a", "b"])
    keys = [("x", None), (None, "x"), ("x", ""), ("x|y", "z"), ("x", "y|z")]
    project.deliver([(*key, "old") for key in keys], "a b v")
    assert len(project.commit().rows) == 5
    assert "x|y|z" in [row["stable_id"] for row in project.audit("delta_hashes")]
    project.deliver([(*key, "new" if key == ("x", None) else "old") for key in keys[:4]], "a b v")
    assert project.look().changes == {"updated": [("x", None)], "deleted": [("x", "y|z")]}
    project.deliver([(*key, "old") for key in [*keys, (None, None)]], "a b v")
    assert_mentions(project.refusal(), "null")


def test_geometry_in_a_key_is_compared_on_the_grid_alone(project):
    project.policy(identity_column="geometry")
    project.deliver(
        [("x", "POINT (0.0001 0)"), ("x", "POINT (1.0004 0)"), ("x", "POINT (2 0)")], "v geometry"
    )
    project.commit()
    project.deliver(
        [("x", "POINT (0.0004 0)"), ("x", "POINT (1.0006 0)"), ("y", "POINT (2 0)")], "v geometry"
    )
    expected = {"inserted": ["POINT (1.0006 0)"], "updated": ["POINT (2 0)"], "deleted": ["POINT (1.0004 0)"]}
    assert project.look().changes == expected


def test_the_fid_of_a_geopackage_as_key(project):
    project.policy(identity_column="fid")
    project.deliver([(10, "x"), (20, "x"), (30, "x")], "fid v")
    project.export()
    project.deliver([(20, "y"), (30, "x")], "fid v")
    assert project.look().changes == {"updated": [20], "deleted": [10]}
    assert sorted(row["delta_kind"] for row in project.export(COMMIT="NO").rows) == ["deleted", "updated"]


def test_the_primary_key_of_a_postgis_table_as_key(project, database):
    database.sql("CREATE TABLE things (id bigserial PRIMARY KEY, v text, geom geometry(Point, 25832))")
    database.sql("INSERT INTO things (v, geom) SELECT 'x', ST_Point(i, 0) FROM generate_series(1, 3) i")
    project.policy(source=database.ogr)
    assert project.export().changes == {"inserted": [1, 2, 3]}
    assert project.look().changes == {}
    database.sql("UPDATE things SET v = 'y' WHERE id = 2; DELETE FROM things WHERE id = 3")
    assert project.commit().changes == {"updated": [2], "deleted": [3]}

    layers.write(project.folder / "dump.geojson", [*points(1), *points(1, "y", start=2)])
    assert project.look(SOURCE="dump.geojson").changes == {}


def paired(project, rows):
    project.policy(duplicates={"mode": "pair"}, apply={"require_delete_ratio_below": 1})
    project.deliver(rows, "id:str v:str")
    return sorted((row["delta_kind"], row["id"], row["v"], row["delta_seq"]) for row in project.commit().rows)


def test_pair_cancels_equal_rows_and_pairs_the_rest(project):
    first = paired(project, [("k", "a"), ("k", "b"), ("k", "c")])
    seq = {v: number for _, _, v, number in first}
    assert sorted(seq.values()) == [1, 2, 3]
    assert paired(project, [("k", "c"), ("k", "a"), ("k", "b")]) == []
    assert paired(project, [("k", "c"), ("k", "z"), ("k", "a")]) == [("updated", "k", "z", seq["b"])]
    assert paired(project, [("k", "z"), ("k", "c")]) == [("deleted", "k", "a", seq["a"])]
    ((kind, _, v, number),) = paired(project, [("k", "z"), ("k", "c"), ("k", "c")])
    assert (kind, v) == ("inserted", "c")
    assert number not in (seq["b"], seq["c"])


def test_under_pair_null_is_a_key(project):
    assert len(paired(project, [(None, "a"), (None, "a")])) == 2
    assert [row[:3] for row in paired(project, [(None, "b"), (None, "a")])] == [("updated", None, "b")]


def test_under_pair_noise_cancels_too(project):
    project.policy(duplicates={"mode": "pair"})
    project.deliver([(1, "x", f"POINT ({i}.0004 0)") for i in range(20)])
    project.commit()
    project.deliver([(1, "x", f"POINT ({i}.0006 {int(i == 7)})") for i in reversed(range(20))])
    assert [row["geometry"] for row in project.look().rows] == ["POINT (7.0006 1)"]


@pytest.mark.parametrize("seed", range(3))
def test_paired_deltas_are_least_and_rebuild_the_delivery(project, seed):
    rng = random.Random(seed)
    copy = {}
    for _ in range(8):
        rows = [(rng.choice("klm"), rng.choice("abcd")) for _ in range(rng.randrange(1, 16))]
        fresh = Counter(rows) - Counter(copy.values())
        delta = paired(project, rows)
        for kind, key, v, number in delta:
            assert ((key, number) in copy) == (kind != "inserted")
            copy[key, number] = (key, v)
            if kind == "deleted":
                del copy[key, number]
        assert Counter(copy.values()) == Counter(rows)
        assert sum(kind != "deleted" for kind, *_ in delta) == fresh.total()
