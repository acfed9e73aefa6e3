"""A Dask cluster, and a sharded store that is held against a single machine's."""

import ctypes
import json
import os
import sys
from collections.abc import Iterator
from typing import Any

import pytest

from support import build
from support.project import Delta, Project

PACKAGE = str(build.ROOT / "apps" / "cluster" / "src")
sys.path.insert(0, PACKAGE)
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [PACKAGE, os.environ.get("PYTHONPATH")]))
os.environ["OGRDELTA_LIBRARY"] = str(build.LIBRARY)
os.environ["OGRDELTA_PYTHON"] = sys.executable

from ogrdelta_cluster import library, stages  # noqa: E402

COUNTS = ["INSERTED", "UPDATED", "DELETED", "REHASHED", "UNCHANGED"]


def unordered(rows: list[dict[str, Any]], *left_out: str) -> list[str]:
    return sorted(
        json.dumps({name: row[name] for name in row if name not in left_out}, sort_keys=True, default=repr)
        for row in rows
    )


class Twins:
    """The project's own store is sharded. `single.store` gets the same deliveries on one machine."""

    unordered = staticmethod(unordered)

    def __init__(self, project: Project) -> None:
        self.project = project
        self.single = project.folder / "single.store"
        self.shards = 3

    def leader(self, **options: Any) -> stages.Leader:
        options = {"SHARDS": self.shards, **options}
        return stages.Leader("policy.yaml", [f"{name}={value}" for name, value in options.items()])

    def classify(self, leader: stages.Leader) -> list[bytes]:
        """Without an engine, and with the batches out of order."""
        plan = leader.plan
        scanned = [stages.scan(plan, task) for task in reversed(leader.tasks)]
        return [stages.classify(plan, i, [batches[i] for batches in scanned]) for i in range(plan.shards)]

    def commit(self, settle: bool = True, **options: Any) -> dict[str, str]:
        with self.leader(**options) as leader:
            leader.guard(self.classify(leader))
            run = leader.commit()
            for shard in range(leader.plan.shards if settle else 0):
                stages.settle(leader.plan, shard)
            return {**leader.metadata, "RUN": str(run), "WARNINGS": "\n".join(leader.take_warnings())}

    def both(self, settle: bool = True, **options: Any) -> Delta:
        """Commit the delivery to both stores, which must then agree."""
        found = self.commit(settle, **options)
        options.pop("RANGE_ROWS", None)
        return self.follow(found, **options)

    def follow(self, found: dict[str, str], **options: Any) -> Delta:
        """Commit on the single machine what the cluster has, and compare."""
        true = self.project.commit(STORE=self.single, **options)
        assert [found[name] for name in COUNTS] == [true.metadata[name] for name in COUNTS]
        if true.metadata["BASE_RUN"] == "0":
            assert found["DELTA_ID"] == true.metadata["DELTA_ID"]
        if set(true.changes) - {"unchanged"} and found["KEEP"] == "features":
            self.agree(RUN="LAST", DETAIL="YES")
        for layer in "delta_events", "delta_hashes", "delta_runs":
            apart = ["applied_at", "first_seen", "last_seen", "store_id", "delta_id"]
            assert unordered(self.audit(layer), *apart) == unordered(
                self.audit(layer, STORE=self.single), *apart
            )
        assert self.verify() == ""
        return true

    def verify(self) -> str:
        """The fault that ogrdelta_verify finds, or nothing."""
        error = library.Error()
        failed = library.load().c.ogrdelta_verify(b"policy.yaml", None, None, None, ctypes.byref(error))
        return error.message.decode() if failed else ""

    def agree(self, **options: Any) -> Delta:
        sharded, single = self.project.look(**options), self.project.look(STORE=self.single, **options)
        assert unordered(sharded.rows) == unordered(single.rows)
        assert [sharded.metadata[name] for name in COUNTS] == [single.metadata[name] for name in COUNTS]
        return sharded

    def audit(self, layer: str, **options: Any) -> list[dict[str, Any]]:
        dataset = self.project.open(AUDIT="YES", **options)
        return [feature.items() for feature in dataset.GetLayerByName(layer)]


@pytest.fixture
def twins(project: Project) -> Twins:
    return Twins(project)


@pytest.fixture(scope="session")
def client() -> Iterator[Any]:
    """A scheduler and two worker processes on 127.0.0.1."""
    from ogrdelta_cluster import engine

    with engine.connect(None, workers=2) as connected:
        yield connected
