"""Release 1.0 took heights in feet for metres, and dropped an epoch. The corrections come out once.

Each store in release1/ is from one export, by 1.0, of the policy and the delivery that `deliver` writes.
"""

import gzip
from pathlib import Path

import pytest

from support.project import assert_mentions

CASES = {
    "heights": ("EPSG:26915+5703", "POINT Z (500000 4500000 100)", ["-a_srs", "EPSG:26915+6360"]),
    "epoch": ("EPSG:7844", "POINT (151 -34)", ["-a_srs", "EPSG:9000", "-a_coord_epoch", "2030"]),
}


def deliver(project, name, v="x"):
    crs, point, options = CASES[name]
    project.policy(
        crs=crs, hash={"geometry": {"grid_size": "1 mm"}}, apply={"require_delta_ratio_below": 0.3}
    )
    project.deliver([(id, v, point) for id in range(5)], options=options)


@pytest.mark.parametrize("name", CASES)
def test_corrected_coordinates_come_out_once_and_pass_the_guards(project, name):
    kept = Path(__file__).parent / "release1" / f"{name}.store.gz"
    project.store.write_bytes(gzip.decompress(kept.read_bytes()))
    deliver(project, name, v="edited")
    assert_mentions(project.refusal(), "require_delta_ratio_below")
    deliver(project, name)
    assert project.commit().changes == {"updated": list(range(5))}
    assert project.look().changes == {}
