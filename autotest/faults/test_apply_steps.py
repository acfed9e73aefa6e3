"""A write or a sync that fails during `apply`, in the GeoPackage or in the store, loses nothing."""

import pytest
from faults.injection import afresh, at_every_step

from support import build, layers
from support.layers import points

APPLY = [build.COMMAND, "apply", "policy.yaml"]


def target(project):
    return sorted(
        (row["id"], row["v"], row["geometry"]) for row in layers.read(project.folder / "target.gpkg")
    )


@pytest.mark.parametrize(("action", "calls"), [("fail", "write sync truncate unlink"), ("full", "sync")])
def test_the_next_apply_completes_the_target(project, action, calls):
    project.policy(apply={"mode": "upsert", "deletes": "hard", "target": "target.gpkg"})
    old, new = points(10), points(5, start=3) + points(5, "y", start=8)
    project.deliver(old)
    project.run(*APPLY)
    project.deliver(new)
    statuses = set()
    for done in at_every_step(project, APPLY, action, calls=calls):
        statuses.add(done.status)
        if done.status == 0:
            assert target(project) == new and project.look(**afresh(project)).rows == [], done.stderr
        else:
            assert "error" in done.stderr
            project.run(*APPLY)
            assert target(project) == new, done.stderr
    assert 1 in statuses <= {0, 1}
