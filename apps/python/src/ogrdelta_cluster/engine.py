"""The stages on Dask, which schedules them, shuffles the rows and runs again what a lost worker had."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
from dask.sizeof import sizeof
from distributed import Client, LocalCluster, as_completed
from distributed.system import MEMORY_LIMIT
from numpy.typing import NDArray

from ogrdelta_cluster import stages
from ogrdelta_cluster.library import DeltaError, Status
from ogrdelta_cluster.output import Output
from ogrdelta_cluster.stages import Leader, Plan

# It is told the stage, and how many shards are done out of how many.
Progress = Callable[[str, int, int], None]

Cells = NDArray[np.object_]

RETRIES = 2


@dataclass
class Outcome:
    metadata: dict[str, str]
    committed: bool
    run: int  # 0 unless a run was committed
    warnings: list[str] = field(default_factory=list)


@contextmanager
def connect(scheduler: str | None, workers: int | None = None) -> Iterator[Client]:
    """A client of that scheduler, or of a new cluster that only this machine can reach."""
    if scheduler is not None:
        with Client(scheduler, set_as_default=False) as client:  # type: ignore[no-untyped-call]
            yield client
        return
    count = workers or dask.system.CPU_COUNT
    hidden = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(  # type: ignore[no-untyped-call]
            n_workers=count,
            threads_per_worker=1,
            memory_limit=MEMORY_LIMIT // count,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs=hidden,
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,  # type: ignore[no-untyped-call]
    ):
        yield client


class Batches(np.ndarray[Any, np.dtype[np.object_]]):
    """Part of the table of batches, which has a row for each task and a column for each shard.

    The shuffle turns its rows into columns. Each cell is an array of bytes, which Dask sends without a copy
    and maps from the disk, where a data frame's bytes would be copied a dozen times.
    """


@sizeof.register(Batches)  # type: ignore[no-untyped-call, untyped-decorator]
def _size_of(batches: Batches) -> int:
    """Dask would count only the pointers, and let the scans run ahead of the network and the disk."""
    return sum(batch.nbytes for batch in batches.flat)


def _row(items: Sequence[object]) -> Cells:
    return np.fromiter(items, dtype=object).reshape(1, len(items))


def _scan(plan: Plan, task: Cells) -> Batches:
    return _row([np.frombuffer(batch, np.uint8) for batch in stages.scan(plan, task.item())]).view(Batches)


def _classify(plan: Plan, column: Cells, block_id: tuple[int, int]) -> Cells:
    batches = [np.require(batch, requirements="W").data for batch in column.flat]
    return _row([stages.classify(plan, block_id[1], batches)])


def _wait(client: Any, futures: list[Any], stage: str, progress: Progress) -> list[Any]:
    """The results in order. The first failure cancels the rest."""
    try:
        progress(stage, 0, len(futures))
        for done, future in enumerate(as_completed(futures, loop=client.loop), 1):  # type: ignore[no-untyped-call]
            if future.status != "finished":
                future.result()
            progress(stage, done, len(futures))
        return list(client.gather(futures))
    finally:
        client.cancel(futures)


def _for_each_shard(
    client: Any, work: Callable[[Plan, int], Any], plan: Plan, stage: str, progress: Progress
) -> list[Any]:
    futures = client.map(
        partial(work, plan), range(plan.shards), key=stage.lower(), pure=False, retries=RETRIES
    )
    return _wait(client, futures, stage, progress)


def _find_changes(client: Any, leader: Leader, progress: Progress) -> list[bytes]:
    plan = leader.plan
    if not leader.tasks:
        return _for_each_shard(client, partial(stages.classify, batches=[]), plan, "Comparing", progress)
    arrays: Any = da
    meta = _row([])
    tasks = arrays.from_array(_row(leader.tasks).T, chunks=1, name=False)
    rows = tasks.map_blocks(partial(_scan, plan), chunks=(1, plan.shards), meta=meta, token="scan")
    columns = rows.rechunk((-1, 1), method="p2p")
    reports = columns.map_blocks(partial(_classify, plan), chunks=(1, 1), meta=meta, token="classify")
    futures = client.futures_of(client.persist(reports))
    futures.sort(key=lambda future: future.key[-1])
    return [found.item() for found in _wait(client, futures, "Comparing", progress)]


def _commit(leader: Leader, output: Output | None) -> int:
    try:
        return leader.commit()
    except DeltaError:
        if output:
            output.withdraw()
        raise


def _settle(client: Client, plan: Plan, progress: Progress) -> list[str]:
    """The run is committed by now, so whatever goes wrong is only a warning."""
    try:
        _for_each_shard(client, stages.settle, plan, "Storing", progress)
    except (Exception, KeyboardInterrupt) as error:
        reason = str(error) or "interrupted"
        return [
            f"the run is committed, but some shards have yet to store it; the next run does that: {reason}"
        ]
    return []


def run(
    client: Client,
    leader: Leader,
    output: Output | None = None,
    *,
    dry_run: bool = False,
    progress: Progress = lambda stage, done, total: None,
) -> Outcome:
    """Find, guard, write and commit the leader's delta."""
    before = leader.metadata
    if before["KEEP"] == "hashes" and before["LAST_RUN"] != "0" and not output and not dry_run:
        raise DeltaError(Status.USAGE, "store.keep is hashes, so this run could not be replayed. Add -output")
    leader.guard(_find_changes(client, leader, progress))
    if output:
        _for_each_shard(client, output.write, leader.plan, "Writing", progress)
        output.publish(leader.plan.shards, leader.metadata)
    if dry_run:
        return Outcome(leader.metadata, committed=False, run=0)
    number = _commit(leader, output)
    return Outcome(leader.metadata, True, number, _settle(client, leader.plan, progress))
