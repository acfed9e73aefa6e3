"""When memory runs out in a scan, the error says so and the store stays as it was."""

import struct

import pytest

from support import build

MIB = 1 << 20
STEP = 16 * MIB


def least_for_a_scan(capped):
    """What GDAL and the libraries take differs from one build to the next."""
    low, high = 0, 2096 * MIB
    while high - low > STEP:
        middle = (low + high) // 2
        done = capped.under_cap(build.COMMAND, "status", "policy.yaml", memory=middle, status=None)
        low, high = (low, middle) if done.status == 0 else (middle, high)
    return high


def line(y):
    vertices = 1_000_000
    return struct.pack("<BII", 1, 2, vertices) + struct.pack("<4d", 0, 0, 1, y) * (vertices // 2)


def test_running_out_of_memory_loses_nothing(capped):
    capped.deliver_raw([(1, "a", None)])
    least = least_for_a_scan(capped)
    capped.deliver_raw([(1, "a", line(1)), (2, "b", None)])
    capped.counts("commit")
    capped.deliver_raw([(1, "a", line(2)), (3, "c", None)])
    before = capped.stored()

    refusals = 0
    for memory in range(least + STEP, 2096 * MIB, 2 * STEP):
        done = capped.under_cap(build.COMMAND, "commit", "policy.yaml", "-json", memory=memory, status=None)
        if done.status == 0:
            break
        assert done.status == 1, done.stderr
        assert "memory" in (done.stdout + done.stderr).lower()
        assert capped.stored() == before
        refusals += 1

    assert refusals > 0
    assert [done.json[kind] for kind in ("inserted", "updated", "deleted")] == [1, 1, 1]
    assert capped.counts() == {}


@pytest.mark.parametrize(
    ("duplicates", "unchanged"),
    [({"mode": "pair"}, 9999), ({"mode": "deduplicate", "order_by": ["v DESC"]}, 0)],
)
def test_the_rows_of_one_key_need_not_fit_in_memory(capped, duplicates, unchanged):
    capped.policy(duplicates=duplicates)
    capped.deliver_raw([(1, "a", None)])
    memory = least_for_a_scan(capped) + 96 * MIB
    rows = [(1, f"a{i:04}" * 2000, None) for i in range(10_000)]
    capped.deliver_raw(rows)
    capped.under_cap(build.COMMAND, "commit", "policy.yaml", memory=memory)
    capped.deliver_raw([(1, "edited", None), *rows[1:]])
    said = capped.under_cap(build.COMMAND, "status", "policy.yaml", "-json", memory=memory).json
    assert [said[kind] for kind in ("inserted", "updated", "deleted", "unchanged")] == [0, 1, 0, unchanged]
