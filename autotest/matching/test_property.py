"""Any series of deliveries is rebuilt from its deltas, with the same ids for any order and threads."""

from collections import Counter
from random import Random

import pytest
from osgeo import ogr

from support.project import Project

WEEKS = 6


def edit(random, things):
    """A thing is a value, and a box in whole metres or None. Few of each, so that there are many ties."""
    for _ in range(random.choice([0, 3, 30])):
        dice, at = random.random(), random.randrange(len(things))
        value, box = things[at]
        if dice < 0.2:
            things.append(random.choice([things[at], fresh(random)]))
        elif dice < 0.35:
            del things[at]
        elif dice < 0.55 or not box:
            things[at] = fresh(random)[0], box
        elif dice < 0.75:
            things[at] = value, (box[0] + random.choice([1, 5, 40]), *box[1:])
        elif dice < 0.9 and box[2] > 1:
            x, y, width, cut = *box, random.randrange(1, box[2])
            things[at : at + 1] = [(value, (x, y, cut)), (value, (x + cut, y, width - cut))]
        else:
            things[at] = value, (*box[:2], 2 * box[2])


def fresh(random):
    box = 10 * random.randrange(12), 10 * random.randrange(6), random.choice([0, 10, 10])
    return random.choice([None, "a", "b", f"name {random.randrange(99)}"]), random.choice([box] * 9 + [None])


def wkt_of(box, noise):
    """A point, or a polygon, or in the top rows a line."""
    if not box:
        return None
    x, y, right = box[0] + noise, box[1] - noise, box[0] + box[2]
    if not box[2]:
        return f"POINT ({x} {y})"
    if box[1] >= 40:
        return f"LINESTRING ({x} {y},{right} {y})"
    return f"POLYGON (({x} {y},{right} {y},{right} {y + 10},{x} {y + 10},{x} {y}))"


def thing_of(row):
    left, right, bottom, _ = ogr.CreateGeometryFromWkt(row["geometry"] or "POINT (0 0)").GetEnvelope()
    return row["v"], row["geometry"] and (round(left), round(bottom), round(right - left))


@pytest.mark.parametrize("seed", range(3))
def test_the_deltas_rebuild_the_deliveries(tmp_path, seed):
    random = Random(seed)
    projects = {threads: Project(tmp_path / str(threads)) for threads in (1, 4)}
    things, live, given = [fresh(random) for _ in range(150)], {}, set()
    for _ in range(WEEKS):
        before = Counter(map(thing_of, live.values()))
        edit(random, things)
        noise = random.choice([0, 4e-4])
        rows = [
            (i, value, wkt_of(box, random.uniform(-noise, noise))) for i, (value, box) in enumerate(things)
        ]
        deltas = []
        for threads, project in projects.items():
            project.policy(identity_column="stable_id", match={}, hash={"exclude": ["row"]})
            project.deliver(random.sample(rows, len(rows)), "row v:str geometry")
            delta = project.commit(
                ACCEPT="YES", NUM_THREADS=threads, FORCE="YES" if threads > 1 and noise else "NO"
            )
            deltas.append({row["stable_id"]: row for row in delta.rows if row["delta_kind"] != "unchanged"})
        assert deltas[0] == deltas[1]

        stored = set(live)
        for name, row in deltas[0].items():
            assert (name not in given) == (row["delta_kind"] == "inserted") == (live.pop(name, None) is None)
            assert stored >= set(filter(None, (row["delta_parents"] or "").split(",")))
            if row["delta_kind"] != "deleted":
                live[name] = row
            given.add(name)
        assert Counter(map(thing_of, live.values())) == Counter(things)
        handed_on = Counter(thing_of(row) for row in deltas[0].values() if row["delta_kind"] != "deleted")
        assert handed_on == Counter(things) - before, "a row that was the same was reported"
    assert {row["stable_id"]: thing_of(row) for row in projects[4].look(SINCE=0).rows} == {
        name: thing_of(row) for name, row in live.items()
    }
