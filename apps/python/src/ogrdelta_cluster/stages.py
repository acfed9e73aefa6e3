"""The stages of a run, for any engine to schedule.

    with Leader("policy.yaml") as leader:
        plan = leader.plan
        batches = [scan(plan, task) for task in leader.tasks]
        leader.guard([classify(plan, shard, [b[shard] for b in batches]) for shard in range(plan.shards)])
        leader.commit()
        for shard in range(plan.shards):
            settle(plan, shard)

The functions take and give only what can be pickled, run on any machine, and are safe to run twice.
"""

import os
from collections.abc import Sequence
from ctypes import c_int64, c_void_p
from dataclasses import dataclass, field
from typing import Self

from ogrdelta.library import decode_items, encode_list

from ogrdelta_cluster import library
from ogrdelta_cluster.library import Bytes, Content


@dataclass(frozen=True)
class Plan:
    """All that a stage needs to know of its run."""

    content: bytes = field(repr=False)
    shards: int
    library: str  # the leader's, for a worker that names none


class Leader:
    """Plans, guards and commits. `options` are those of ogrdelta_cluster_open, as NAME=value."""

    def __init__(self, policy: str | os.PathLike[str], options: Sequence[str] = ()) -> None:
        self._library, self._handle = library.load(), c_void_p()
        self._library.call("open", os.fsencode(policy), encode_list(options), self._handle)
        c, items = self._library.c, self.metadata
        self.plan = Plan(c.ogrdelta_cluster_plan(self._handle).copy(), int(items["SHARDS"]), library.path())
        self.tasks: list[bytes] = [
            c.ogrdelta_cluster_task(self._handle, task).copy() for task in range(int(items["TASKS"]))
        ]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._library.c.ogrdelta_cluster_close(self._handle)
        self._handle = c_void_p()

    @property
    def metadata(self) -> dict[str, str]:
        return dict(decode_items(self._library.c.ogrdelta_cluster_metadata(self._open_handle())))

    def take_warnings(self) -> list[str]:
        taken = iter(lambda: self._library.c.ogrdelta_cluster_take_warning(self._open_handle()), None)
        return [warning.decode(errors="replace") for warning in taken]

    def guard(self, reports: Sequence[bytes]) -> None:
        """Run the guards on the reports of all shards, in order."""
        self._library.call("guard", self._open_handle(), library.array(reports), len(reports))

    def commit(self) -> int:
        """Publish the manifest. The result is the run's number, or 0 if nothing changed."""
        run = c_int64()
        self._library.call("commit", self._open_handle(), run)
        return run.value

    def _open_handle(self) -> c_void_p:
        if not self._handle:
            raise ValueError("the leader is closed")
        return self._handle


def scan(plan: Plan, task: bytes) -> list[bytearray]:
    """Read and hash a task's rows. The result has a batch for each shard."""
    loaded, batches = library.load(plan.library), (Bytes * plan.shards)()
    loaded.call("scan", Bytes.borrowing(plan.content), Bytes.borrowing(task), batches, plan.shards)
    return [loaded.take(batch) for batch in batches]


def classify(plan: Plan, shard: int, batches: Sequence[Content]) -> bytes:
    """Find a shard's changes from its batch of every task, in any order. The result is its report."""
    loaded, report = library.load(plan.library), Bytes()
    loaded.call(
        "classify", Bytes.borrowing(plan.content), shard, library.array(batches), len(batches), report
    )
    return bytes(loaded.take(report))


def write(plan: Plan, shard: int, path: str | os.PathLike[str], driver: str) -> None:
    """Write a shard's changes to a new file."""
    content = Bytes.borrowing(plan.content)
    library.load(plan.library).call("write", content, shard, os.fsencode(path), driver.encode())


def settle(plan: Plan, shard: int) -> None:
    """After the commit, move a shard's changes into its own store."""
    library.load(plan.library).call("settle", Bytes.borrowing(plan.content), shard)
