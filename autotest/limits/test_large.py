"""Below the limits nothing is quadratic, and the answers stay right."""

import json
import sqlite3
import struct
from contextlib import closing

import numpy as np
import pytest

from support import layers
from support.project import assert_mentions

MANY = 100_000
SQUARE = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)], float)


def noise(shape, reach=0.0004, seed=1):
    return np.random.default_rng(seed).uniform(-reach, reach, shape)


def run_of(vertices):
    return struct.pack("<I", len(vertices)) + vertices.astype("<f8").tobytes()


def closed(vertices):
    return struct.pack("<BII", 1, 3, 1) + run_of(np.vstack([vertices, vertices[:1]]))


def point(x, y):
    return struct.pack("<BIdd", 1, 1, x, y)


def check_shape(capped, first, same, edited):
    capped.deliver_raw([(1, "a", first), (2, "a", first)])
    assert capped.counts("commit") == {"inserted": 2}
    capped.deliver_raw([(1, "a", same), (2, "a", edited)])
    capped.under_cap("ogr2ogr", "out.gpkg", "DELTA:policy.yaml", "-oo", "DETAIL=YES")
    with closing(sqlite3.connect(capped.folder / "out.gpkg")) as out:
        assert out.execute("SELECT id, delta_kind FROM things").fetchall() == [(2, "updated")]


RINGS = {
    "equal": lambda: np.zeros((10 * MANY, 2)),
    "nearly equal": lambda: 0.0005 + noise((10 * MANY, 2), 0.0001, seed=2),
    "repeating": lambda: np.vstack([np.tile(SQUARE[:4], (10 * MANY // 4, 1)), [(0.5, 0.5)]]),
}


@pytest.mark.parametrize(
    ("name", "ignore"), [*((name, []) for name in RINGS), ("nearly equal", ["extra_vertices"])], ids=str
)
def test_a_ring_of_a_million_vertices(capped, name, ignore):
    capped.policy(hash={"geometry": {"ignore": ignore}})
    ring = RINGS[name]()
    same = np.roll(ring + noise(ring.shape, 0.0006), 333_333, axis=0)[::-1]
    edited = same.copy()
    edited[777_777] -= 0.01
    check_shape(capped, closed(ring), closed(same), closed(edited))


def each_behind(header, squares):
    headers = np.tile(np.frombuffer(header, np.uint8), (len(squares), 1))
    return np.hstack([headers, squares.astype("<f8").reshape(len(squares), -1).view(np.uint8)]).tobytes()


def as_parts(squares):
    return struct.pack("<BII", 1, 6, len(squares)) + each_behind(struct.pack("<BIII", 1, 3, 1, 5), squares)


def as_holes(squares):
    outer = struct.pack("<BII", 1, 3, 1 + len(squares)) + run_of(SQUARE * 1000 - 1)
    return outer + each_behind(struct.pack("<I", 5), squares)


@pytest.mark.parametrize("step", [2, 0], ids=["apart", "stacked"])
@pytest.mark.parametrize("shape", [as_parts, as_holes])
def test_a_hundred_thousand_rings(capped, shape, step):
    corners = np.stack(np.divmod(np.arange(MANY), 316), axis=1) * step
    squares = corners[:, None, :] + SQUARE + 0.0005
    same = np.random.default_rng(3).permutation(squares + noise((MANY, 1, 2)))
    edited = same.copy()
    edited[77_777, 2] += 0.01
    check_shape(capped, shape(squares), shape(same), shape(edited))


def one_key(values, places):
    return [(1, values[rank], rank, point(x, y)) for rank, (x, y) in enumerate(places.tolist())]


COLUMNS = "id:int v rank:int geometry"
SPOT = np.full((MANY, 2), 0.0005)
FIELD = np.stack(np.divmod(np.arange(MANY), 316), axis=1)
ROWS = {
    "equal": (["a"] * MANY, SPOT),
    "different values": ([f"v{i}" for i in range(MANY)], SPOT),
    "different places": (["a"] * MANY, FIELD / 100 + 0.0005),
}


@pytest.mark.parametrize("name", ["equal", "different values"])
def test_one_key_for_all_rows_is_an_error(capped, name):
    capped.deliver_raw(one_key(*ROWS[name]), COLUMNS)
    said = capped.refused()
    assert_mentions(said, "duplicates")
    assert len(said) < 5000


@pytest.mark.parametrize("name", ROWS)
def test_one_key_for_all_rows_under_pair(capped, name):
    capped.policy(duplicates={"mode": "pair"})
    values, places = ROWS[name]
    capped.deliver_raw(one_key(values, places), COLUMNS)
    assert capped.counts("commit") == {"inserted": MANY}
    assert capped.counts() == {}
    rows = one_key(values, places + noise(places.shape))[::-1]
    rows[777] = (1, "edited", *rows[777][2:])
    capped.deliver_raw(rows, COLUMNS)
    assert capped.counts("commit") == {"updated": 1}


@pytest.mark.parametrize("name", ["equal", "different values"])
def test_one_key_for_all_rows_under_deduplicate(capped, name):
    capped.policy(duplicates={"mode": "deduplicate", "order_by": ["rank DESC"]})
    values, places = ROWS[name]
    capped.deliver_raw(one_key(values, places), COLUMNS)
    assert capped.counts("commit") == {"inserted": 1}
    capped.deliver_raw(one_key(values, places + noise(places.shape)), COLUMNS)
    assert capped.counts() == {}
    capped.deliver_raw(one_key([*values[1:], "edited"], places), COLUMNS)
    assert capped.counts() == {"updated": 1}


def test_rows_that_all_tie_must_agree_but_for_noise(capped):
    capped.policy(duplicates={"mode": "deduplicate", "order_by": ["rank DESC"]})
    rows = [(1, "a", 0, point(x, y)) for x, y in SPOT + noise(SPOT.shape)]
    capped.deliver_raw(rows, COLUMNS)
    assert capped.counts("commit") == {"inserted": 1}
    capped.deliver_raw([*rows, (1, "edited", 0, point(0, 0))], COLUMNS)
    assert_mentions(capped.refused(), "order_by")


def blocks(zero, one):
    return ["".join(one if i >> bit & 1 else zero for bit in range(17)) for i in range(MANY)]


# Each kind falls into one bucket under a common hash or sort.
COLLIDING = {
    "low bits": lambda: [str(i << 40) for i in range(MANY)],
    "times 31": lambda: blocks("Aa", "BB"),
    "times 33": lambda: blocks("Ez", "FY"),
    "both ends": lambda: [f"{'k' * 130}{i:06}{'k' * 130}" for i in range(MANY)],
}


@pytest.mark.parametrize("name", COLLIDING)
def test_keys_chosen_to_collide(capped, name):
    keys = COLLIDING[name]()
    capped.deliver_raw([(key, "a", None) for key in keys[1:]], "id v geometry")
    assert capped.counts("commit") == {"inserted": MANY - 1}
    capped.deliver_raw([(key, "b" if key == keys[7] else "a", None) for key in keys[:-1]], "id v geometry")
    assert capped.counts() == {"inserted": 1, "updated": 1, "deleted": 1}


@pytest.mark.parametrize("hashed", [2000, 1], ids=["hashed", "undeclared"])
def test_two_thousand_columns(capped, hashed):
    names = [f"Spalte_ä{i}" for i in range(2000)]
    capped.policy(
        hash={"attributes": names[-hashed:], "geometry": {"method": "none", "grid_size": None}},
    )

    def deliver(names, edit):
        cells = [[edit if (row, name) == (7, "Spalte_ä1999") else "x" for name in names] for row in range(50)]
        rows = [["id", *names], *([str(row), *values] for row, values in enumerate(cells))]
        capped.deliver_text("".join(",".join(row) + "\n" for row in rows))

    deliver(names, "x")
    assert capped.counts("commit") == {"inserted": 50}
    deliver(names[::-1], "y")
    assert capped.counts("commit") == {"updated": 1}
    capped.under_cap("ogr2ogr", "out.geojson", "DELTA:policy.yaml", "-oo", "SINCE=0")
    assert len(layers.read(capped.folder / "out.geojson")) == 50


def test_a_letter_with_a_million_accents(capped):
    above, below = "\u0301" * 5 * MANY, "\u0323" * 5 * MANY
    capped.deliver_raw([(1, "a" + above + below, None), (2, "a" + above + "\u0300", None)])
    assert capped.counts("commit") == {"inserted": 2}
    capped.deliver_raw([(1, "a" + below + above, None), (2, "a\u0300" + above, None)])
    assert capped.counts() == {"updated": 1}


def test_a_json_object_with_a_hundred_thousand_members(capped):
    capped.policy(hash={"columns": {"v": {"type": "json"}}})
    members = {f"k{i}": i for i in range(MANY)}
    capped.deliver_raw([(key, json.dumps(members), None) for key in (1, 2)])
    assert capped.counts("commit") == {"inserted": 2}
    same = dict(reversed(members.items()))
    capped.deliver_raw([(1, json.dumps(same), None), (2, json.dumps({**same, "k7": 8}), None)])
    assert capped.counts() == {"updated": 1}
