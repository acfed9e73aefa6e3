"""The histories of the stores in format1/, which every later release must open whole.

Those files are never made again. A new format gets a folder of its own from the release that brings it:

    cd autotest && OGRDELTA_BUILD=../build python3 -m faults.stories faults/format2
"""

import json
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from support import build, layers
from support.layers import points, square
from support.project import Project


@dataclass
class Story:
    live: Callable[[Project], None]  # makes the history
    deliver: Callable[[Project], object]  # the delivery after it
    changes: dict[str, list[Any]]  # that delivery's true delta


def long_life(project: Project) -> None:
    """Runs, a reset, a rollback, a rehash with a new column, a scan without a run, and pruning."""
    project.policy(store={"history": 4})
    project.deliver(points(3, "old"))
    project.commit()
    project.ogrdelta("reset", "policy.yaml")
    for rows in (points(9), points(4, "y", start=2) + points(5, start=6), points(9, "wrong", start=2)):
        project.deliver(rows)
        project.commit()
    project.ogrdelta("rollback", "policy.yaml")
    project.policy(policy_version="2", hash={"attributes": ["v", "w"]})
    project.deliver([(*row, 1.5) for row in points(9, start=2)], "id v geometry w")
    project.commit()
    project.commit()


KINDS = ["str", "json", "bool", "int16", "int32", "int", "float32", "float", "date", "datetime", "bytes"]
VALUES = (
    "Åsa",
    '{"a": [1]}',
    True,
    -7,
    2**31 - 1,
    2**60 + 1,
    0.5,
    0.1,
    "2026-02-28",
    "2026-03-01T12:00:00.25Z",
    b"\0\xff",
)
SHAPES = [
    square(1e6, 5e6),
    "LINESTRING ZM (0 0 1 2,1 1 3 4)",
    "CIRCULARSTRING (0 0,1 1,2 0)",
    "GEOMETRYCOLLECTION (POINT (1 2),MULTIPOLYGON (((0 0,9 0,9 9,0 0),(5 1,8 1,8 4,5 1))))",
]


def typed(project: Project, keys: range, text: str = VALUES[0]) -> None:
    rows = [(key, text if key == 2 else VALUES[0], *VALUES[1:], SHAPES[key % 4]) for key in keys]
    project.deliver([*rows, (99, *[None] * 12)], ["id", *(f"{kind}:{kind}" for kind in KINDS), "geometry"])


def every_type(project: Project) -> None:
    project.policy(hash={"attributes": KINDS})
    typed(project, range(8))
    project.commit()
    typed(project, range(1, 8))
    project.commit()


def listed(project: Project, *last: int) -> None:
    rows = [
        (key, "a", "12:30:00", ["a", ""], [1, n], [2**40], [0.5], "POINT (1 2)") for key, n in enumerate(last)
    ]
    columns = "id v time:time strs:strs int32s:int32s ints:ints floats:floats geometry"
    project.deliver(rows, columns, format="geojson")


def lists(project: Project) -> None:
    """The types that a GeoPackage lacks, under a key of two columns."""
    project.policy(
        identity_column=["id", "v"], hash={"attributes": ["time", "strs", "int32s", "ints", "floats"]}
    )
    listed(project, 1, 2, 3)
    project.commit()


def paired(project: Project) -> None:
    project.policy(duplicates={"mode": "pair"})
    for values in ("aab", "abcc"):
        project.deliver([(1, value, "POINT (0 0)") for value in values] + points(1, start=2))
        project.commit()


def hashes(project: Project) -> None:
    project.policy(store={"keep": "hashes"})
    for rows in (points(4), points(4, start=2)):
        project.deliver(rows)
        project.commit()


def batch(project: Project, day: int, rows: str) -> None:
    (project.folder / f"day_2026010{day}.csv").write_text(f"id,v,at\n{rows}\n")


def batches(project: Project) -> None:
    """Row 1 is seen at time 5 without a change, which only its sighting remembers."""
    project.policy(
        source={"path": "day_{date}.csv", "complete": False},
        duplicates={"mode": "deduplicate", "order_by": ["at DESC"]},
        hash={"geometry": {"method": "none", "grid_size": None}},
    )
    for day, rows in enumerate(["1,a,1\n2,b,1\n3,c,1", "1,a,5\n2,B,5"], start=1):
        batch(project, day, rows)
        project.commit()


def stamped(project: Project, *rows: tuple[str, int]) -> None:
    project.deliver([(key, *row, f"POINT ({key} 0)") for key, row in enumerate(rows)], "id v at geometry")


def marked(project: Project) -> None:
    project.policy(incremental={"mode": "stateful", "column": "at", "initial_value": 0})
    stamped(project, ("a", 1), ("b", 2), ("c", 9))
    project.commit()


def many(project: Project) -> None:
    """Enough rows for an index of two buckets, each with recent entries."""
    project.policy(store={"keep": "hashes"}, hash={"geometry": {"method": "none", "grid_size": None}})
    for first in (0, 20):
        counted(project, first)
        project.commit()


def counted(project: Project, first: int) -> None:
    project.deliver([(key, "x") for key in range(first, first + 1100)], "id v")


def on_a_cluster(settled: int) -> list[str | Path]:
    """The command that commits the delivery to a sharded store, and settles so many of its two shards."""
    package = build.ROOT / "apps" / "cluster" / "src"
    os.environ.update(PYTHONPATH=str(package), OGRDELTA_LIBRARY=str(build.LIBRARY))
    return [sys.executable, Path(__file__).with_name("cluster_run.py"), str(settled)]


def sharded(project: Project) -> None:
    """The second run brings a column and some noise, and one shard still has it only as prepared changes."""
    project.deliver(points(12))
    project.run(*on_a_cluster(2))
    noisy = [(key, "x", f"POINT ({key}.0006 0)") for key in range(7, 13)]
    project.deliver(
        [(*row, 1.5) for row in [*points(4, "y", start=3), *noisy, *points(3, start=13)]], "id v geometry w"
    )
    project.run(*on_a_cluster(1))


SHARDED = Story(
    sharded,
    lambda project: project.deliver(points(3, "y", start=4) + points(8, start=7) + points(2, "z", start=15)),
    {"deleted": [3], "updated": [15], "inserted": [16]},
)

STORIES = {
    "long_life": Story(
        long_life,
        lambda project: project.deliver(
            [
                (*row, 1.5)
                for row in [(3, "z", "POINT (3 0)"), (4, "x", "POINT (4.0006 0)"), *points(7, start=5)]
            ],
            "id v geometry w",
        ),
        {"deleted": [2], "updated": [3], "inserted": [11]},
    ),
    "every_type": Story(
        every_type, lambda project: typed(project, range(1, 7), "new"), {"updated": [2], "deleted": [7]}
    ),
    "lists": Story(
        lists, lambda project: listed(project, 1, 5), {"updated": [(1, "a")], "deleted": [(2, "a")]}
    ),
    "paired": Story(
        paired,
        lambda project: project.deliver([(1, value, "POINT (0 0)") for value in "ccda"]),
        {"updated": [1], "deleted": [2]},
    ),
    "hashes": Story(
        hashes,
        lambda project: project.deliver(points(2, start=3) + points(1, "y", start=5)),
        {"deleted": [2], "updated": [5]},
    ),
    "batches": Story(
        batches,
        lambda project: batch(project, 3, "1,late,3\n3,C,6\n4,d,6"),
        {"updated": ["3"], "inserted": ["4"]},
    ),
    "marked": Story(
        marked, lambda project: stamped(project, ("hidden", 1), ("B", 10), ("c", 9)), {"updated": [1]}
    ),
    "many": Story(many, lambda project: counted(project, 21), {"deleted": [20], "inserted": [1120]}),
}


def recall(project: Project) -> Any:
    """What the store can tell without a delivery, as JSON. Of a long answer only the ends are kept."""
    told = {name: project.audit(name) for name in ("delta_runs", "delta_events", "delta_hashes")}
    last = told["delta_runs"][-1]["run_id"]
    for option, run in [
        ("SINCE", 0),
        *((option, run + 1) for option in ("RUN", "SINCE") for run in range(last)),
    ]:
        try:
            told[f"{option}={run}"] = project.look(**{option: run}).rows
        except RuntimeError as error:
            (reason,) = (word for word in ("pruned", "was reset", "keep: hashes") if word in str(error))
            told[f"{option}={run}"] = [{"refused": reason}]
    return plain(
        {name: rows if len(rows) < 60 else [*rows[:3], len(rows), *rows[-3:]] for name, rows in told.items()}
    )


def plain(value: Any) -> Any:
    return json.loads(json.dumps(value, default=bytes.hex))


def keep(name: str, story: Story, folder: Path) -> None:
    project = Project(Path("/tmp/deliveries") / name)
    os.chdir(project.folder)
    story.live(project)
    expected = {"policy": project.settings, "recall": recall(project)}
    if story is SHARDED:
        shutil.make_archive(str(folder / name), "gztar", project.store)
    else:
        shutil.copy(project.store, folder / f"{name}.sqlite")
        story.deliver(project)
        expected["next"] = plain(project.look(DETAIL="YES").rows)
    text = json.dumps(expected, ensure_ascii=False).replace("}, ", "},\n").replace("], ", "],\n")
    (folder / f"{name}.json").write_text(text + "\n", "utf-8")
    layers.remove(project.folder)


if __name__ == "__main__":
    target = Path(sys.argv[1]).resolve()
    target.mkdir()
    for kept in {**STORIES, "sharded": SHARDED}.items():
        keep(*kept, target)
