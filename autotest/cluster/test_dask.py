"""Whole runs on a real scheduler and two worker processes."""

import json
import os
import pickle
import signal
import sys

import psutil
import pytest
from dask.sizeof import sizeof
from distributed import WorkerPlugin
from ogrdelta_cluster import engine
from ogrdelta_cluster.output import reserve

from support import layers
from support.layers import points
from support.project import assert_mentions

pytestmark = pytest.mark.dask

FIRST = [(2**53 + i, None if i % 2 else 2**62 + i, f"POINT ({i} 0)") for i in range(60)]
SECOND = [(key, 2**62 + 1 if i == 0 else v, at) for i, (key, v, at) in enumerate(FIRST[:-2])] + [
    (1, None, None)
]


@pytest.fixture
def second_pending(twins, project):
    project.deliver(FIRST)
    twins.both()
    project.deliver(SECOND)


def written(folder):
    return [row for part in sorted(folder.glob("part-*")) for row in layers.read(part)]


def on_dask(client, twins, driver="GPKG", **options):
    with (
        twins.leader(RANGE_ROWS=20, **options) as leader,
        reserve("out", driver, True, leader.metadata) as output,
    ):
        outcome = engine.run(client, leader, output)
    assert not outcome.warnings
    return outcome.metadata


def cluster(project, client, *flags, status=0):
    return project.ogrdelta(
        "cluster", "policy.yaml", "-scheduler", client.scheduler.address, *flags, status=status
    )


@pytest.mark.parametrize(("driver", "shards"), [("Parquet", 5), ("GPKG", 1)])
def test_the_output_is_the_single_machines_delta(client, twins, project, driver, shards):
    twins.shards = shards
    for rows, options in (FIRST, {}), (SECOND, {"DETAIL": "YES"}), (SECOND, {}):
        project.deliver(rows)
        true = twins.follow(on_dask(client, twins, driver, **options), **options)
        assert twins.unordered(written(project.folder / "out")) == twins.unordered(true.rows)
        assert len(list(project.folder.glob("out/part-*"))) == shards


def test_dask_knows_the_size_of_what_it_shuffles(twins, project):
    project.deliver([(i, "x" * 1000, None) for i in range(300)])
    with twins.leader() as leader:
        row = engine._scan(leader.plan, engine._row(leader.tasks))
    sent = [pickle.loads(pickle.dumps(row[:, shard : shard + 1].copy())) for shard in range(twins.shards)]
    assert 300_000 < sizeof(sent) < 400_000


def test_a_delivery_without_tasks(client, twins, project, second_pending):
    project.deliver_text('{"type": "FeatureCollection", "features": []}', format="geojson")
    twins.follow(on_dask(client, twins, ACCEPT="YES"), ACCEPT="YES")
    assert len(written(project.folder / "out")) == 60


def test_nothing_listens_beyond_this_machine(client):
    processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
    listening = [c.laddr.ip for p in processes for c in p.net_connections() if c.status == psutil.CONN_LISTEN]
    assert set(listening) == {"127.0.0.1"}
    assert len(set(client.run(os.getpid).values()) - {os.getpid()}) == 2
    assert not client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.http_application.applications)


def test_workers_that_are_killed_in_mid_run_lose_nothing(client, twins, project, second_pending, tmp_path):
    names = ["scan", "classify", "settle"]

    class Killer(WorkerPlugin):
        """The first worker to finish each of those stages dies before it can say so."""

        def setup(self, worker):
            from ogrdelta_cluster import stages

            def fatal(name, stage):
                def run(*arguments):
                    result = stage(*arguments)
                    try:
                        (tmp_path / name).touch(exist_ok=False)
                    except FileExistsError:
                        return result
                    os.kill(os.getpid(), signal.SIGKILL)

                return run

            for name in names:
                setattr(stages, name, fatal(name, getattr(stages, name)))

    client.register_plugin(Killer(), name="killer")
    try:
        true = twins.follow(on_dask(client, twins))
    finally:
        client.unregister_worker_plugin("killer")
    assert all((tmp_path / name).exists() for name in names)
    assert twins.unordered(written(project.folder / "out")) == twins.unordered(true.rows)
    client.wait_for_workers(2)


KILLED_CLIENT = """
import os, sys
from ogrdelta_cluster import command, stages
commit = stages.Leader.commit
def fatal(leader):
    if sys.argv[1] == "after":
        commit(leader)
    os.kill(os.getpid(), 9)
stages.Leader.commit = fatal
command.main(["policy.yaml", "--output=out", "--scheduler", sys.argv[2]])
"""


@pytest.mark.parametrize("moment", ["before", "after"])
def test_a_client_that_is_killed_at_the_commit_loses_nothing(client, twins, project, second_pending, moment):
    true = project.commit(STORE=twins.single)
    project.run(sys.executable, "-c", KILLED_CLIENT, moment, client.scheduler.address, status=-signal.SIGKILL)
    assert twins.unordered(written(project.folder / "out")) == twins.unordered(true.rows)
    if moment == "before":
        assert len(project.audit("delta_runs")) == 1
        assert cluster(project, client, "-output", "out", "-json").json["run"] == 2
        assert not list(project.folder.glob(".out.*"))
    else:
        assert "-overwrite" in cluster(project, client, "-output", "out", status=2).stderr
        twins.agree(RUN=2)
        assert twins.commit()["RUN"] == "0"
    assert twins.unordered(layers.read(project.folder / "out")) == twins.unordered(true.rows)
    assert twins.agree(RUN=2).changes == true.changes
    assert len(list(project.store.glob("generation-*"))) == 1


def test_a_run_that_loses_a_race_takes_its_output_away(client, twins, project, second_pending):
    def rival(stage, done, total):
        if (stage, done) == ("Writing", total):
            assert "another run is writing" in cluster(project, client, "-output", "out", status=1).stderr
            with twins.leader() as winner:
                winner.guard(twins.classify(winner))
                winner.commit()

    with (
        twins.leader() as leader,
        reserve("out", "GPKG", False, leader.metadata) as output,
        pytest.raises(engine.DeltaError, match="another run was committed"),
    ):
        engine.run(client, leader, output, progress=rival)
    assert not list(project.folder.glob("*out*"))


def test_a_refusal_leaves_no_output(client, project, second_pending):
    project.deliver(FIRST[:5])
    before = project.files(), set(project.folder.rglob("*"))
    done = cluster(project, client, "-output", "out", "-json", status=3)
    assert_mentions(done.json["error"], "require_delete_ratio_below", "55 deletes")
    assert (project.files(), set(project.folder.rglob("*"))) == before


def test_a_workers_error_reaches_the_user(client, project):
    project.deliver([(1, "a", None), (None, "b", None)])
    done = cluster(project, client, status=1)
    assert_mentions(done.stderr, "things.gpkg, feature 2")
    assert "Traceback" not in done.stderr
    assert not project.store.exists()


def test_a_dry_run_commits_nothing(client, project, second_pending):
    before = project.files()
    assert (
        "pending: 1 inserted, 1 updated, 2 deleted, 57 unchanged"
        in cluster(project, client, "-dry-run").stdout
    )
    assert project.files() == before


def test_without_a_scheduler_it_starts_a_cluster(project):
    project.deliver(points(5))
    done = project.ogrdelta("cluster", "policy.yaml", "-workers", "1", "-output", "out", "-f", "gpkg")
    assert_mentions(done.stdout, "run 1 committed: 5 inserted", "made the new store")
    assert done.stderr == ""
    assert json.loads((project.folder / "out" / "_delta.json").read_text())["inserted"] == 5
    assert len(layers.read(project.folder / "out" / "part-00000.gpkg")) == 5


@pytest.mark.parametrize(
    ("flags", "word"),
    [
        (["-output", "out", "-f", "CSV"], "-f CSV"),
        (["-output", "mine", "-overwrite"], "something other"),
        (["-output", "policy.store/out"], "overlaps the store"),
        (["-kinds", "inserted"], "KINDS"),
        (["-workers", "0"], "-workers"),
        (["-overwrite"], "-output"),
    ],
)
def test_wrong_flags_are_named(project, flags, word):
    project.deliver(points(5))
    (project.folder / "mine").mkdir()
    (project.folder / "mine" / "notes.txt").write_text("keep")
    before = project.files()
    assert word in project.ogrdelta("cluster", "policy.yaml", *flags, status=2).stderr
    assert project.files() == before


def test_a_run_that_cannot_be_replayed_needs_an_output(client, twins, project):
    project.policy(store={"keep": "hashes"})
    project.deliver(points(5))
    twins.commit()
    with twins.leader() as leader, pytest.raises(engine.DeltaError, match="-output"):
        engine.run(client, leader)


@pytest.mark.parametrize("python", [sys.executable, "no-such-python"])
def test_without_the_package_it_says_how_to_install_it(project, python):
    environment = {**os.environ, "PYTHONPATH": "", "OGRDELTA_PYTHON": python}
    assert "pip install" in project.ogrdelta("cluster", "policy.yaml", status=1, env=environment).stderr
