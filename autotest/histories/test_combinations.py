"""Single cases in which two features meet."""

from datetime import UTC, datetime, timedelta

import pytest


@pytest.mark.parametrize("keep", ["features", "hashes"])
def test_force_pairs_the_same_rows(project, keep):
    project.policy(duplicates={"mode": "pair"}, store={"keep": keep})
    for values in "ab", "bb":
        project.deliver([(5, v) for v in values], "id v")
        project.commit()
    project.deliver([(5, "b"), (5, "c")], "id v")
    usual, forced = project.look(), project.look(FORCE="YES")
    assert [row for row in forced.rows if row["delta_kind"] != "unchanged"] == usual.rows
    assert forced.changes == {"updated": [5], "unchanged": [5]}
    assert forced.metadata["DELTA_ID"] == usual.metadata["DELTA_ID"]


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize(
    ("format", "kind", "spelling"),
    [
        ("gpkg", "date", "%Y-%m-%d"),
        ("csv", "str", "%Y-%m-%d"),
        ("gpkg", "datetime", "%Y-%m-%dT00:00:00Z"),
        ("gpkg", "datetime", "%Y-%m-%dT%H:%M:%S"),
    ],
)
def test_a_short_window_holds_todays_date_and_time_in_any_zone(project, format, kind, spelling, complete):
    def deliver(v, **days_ago):
        now = datetime.now(UTC) - timedelta(hours=11)  # as on the clocks of Samoa's eastern islands
        rows = [(key, v, (now - timedelta(days)).strftime(spelling)) for key, days in days_ago.items()]
        project.deliver(rows, f"id:str v day:{kind}", format=format)

    project.policy(
        incremental={"mode": "rolling_window", "column": "day", "lookback_days": 0.001},
        source={"complete": complete},
        hash={"exclude": ["day"]},
    )
    deliver("x", today=9, old=9)
    project.commit()
    deliver("y", today=0, old=2)
    assert project.look().changes == {"updated": ["today"]}


@pytest.mark.parametrize("keep", ["features", "hashes"])
@pytest.mark.parametrize("rollbacks", [1, 2, 3, 4])
def test_each_rollback_undoes_the_last_ones_ranks_too(project, keep, rollbacks):
    def commit(**rows):
        project.deliver([(key, *row) for key, row in rows.items()], "id:str v:str rev")
        return project.commit().changes

    project.policy(
        duplicates={"mode": "deduplicate", "order_by": ["rev DESC"]},
        source={"complete": False},
        hash={"exclude": ["rev"]},
        store={"keep": keep},
    )
    commit(same=("x", 1), edited=("x", 1))
    commit(new=("x", 5), edited=("y", 5))
    assert commit(same=("x", 5)) == {}
    for _ in range(rollbacks):
        project.ogrdelta("rollback", "policy.yaml")
    commit(other=("x", 1))
    project.ogrdelta("rollback", "policy.yaml")
    assert project.look().metadata["SCAN_COUNT"] == "4"
    late = commit(same=("late", 3), edited=("late", 3), new=("late", 3))
    assert late == ({"inserted": ["new"], "updated": ["edited", "same"]} if rollbacks % 2 else {})
    assert commit(same=("newer", 6)) == {"updated": ["same"]}
