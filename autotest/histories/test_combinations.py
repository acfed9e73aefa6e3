"""Single cases in which two features meet."""

from datetime import UTC, datetime, timedelta

import pytest

from support.project import assert_mentions


@pytest.mark.parametrize("keep", ["features", "hashes"])
@pytest.mark.parametrize("twin", "ab")
def test_force_pairs_the_same_rows(project, keep, twin):
    project.policy(duplicates={"mode": "pair"}, store={"keep": keep})
    for values in "ab", twin * 2:
        project.deliver([(5, v) for v in values], "id v")
        project.commit()
    project.deliver([(5, twin), (5, "c")], "id v")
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
    assert project.ogrdelta("status", "policy.yaml", "-json").json["scan_count"] == 4
    late = commit(same=("late", 3), edited=("late", 3), new=("late", 3))
    assert late == ({"inserted": ["new"], "updated": ["edited", "same"]} if rollbacks % 2 else {})
    assert commit(same=("newer", 6)) == {"updated": ["same"]}


@pytest.fixture
def series(project):
    """Three days that have been taken. Their names do not sort by date."""
    project.policy(source={"path": "d_{date}.csv", "date_format": "%d.%m.%Y", "complete": False})
    (project.folder / "d_31.01.2026.csv").write_text("id,v\n1,old\n2,typo\n")
    (project.folder / "d_01.02.2026.csv").write_text("id,v\n1,new\n")
    (project.folder / "d_02.02.2026.csv").write_text("id,v\n3,x\n")
    project.commit()
    return project


def values(delta):
    return {row["id"]: row["v"] for row in delta.rows}


@pytest.mark.parametrize("archived", [["d_01.02.2026.csv"], ["d_01.02.2026.csv", "d_02.02.2026.csv"]])
def test_an_old_file_does_not_undo_a_later_one_that_is_archived(series, archived):
    for name in archived:
        (series.folder / name).rename(f"{name}.away")
    assert series.look().changes == {}
    assert_mentions(series.refusal(FORCE="YES"), *archived)
    (series.folder / "d_31.01.2026.csv").write_text("id,v\n1,old\n2,fixed\n")
    assert_mentions(series.refusal(), *archived, "ACCEPT")
    assert values(series.commit(ACCEPT="YES")) == {"1": "old", "2": "fixed"}
    assert series.look().changes == {}
    for name in archived:
        (series.folder / f"{name}.away").rename(name)
    assert values(series.commit()) == {"1": "new"}


def test_a_late_file_of_new_keys_needs_no_later_one(series):
    for path in series.folder.glob("d_*"):
        path.unlink()
    (series.folder / "d_15.01.2026.csv").write_text("id,v\n4,x\n")
    assert values(series.commit()) == {"4": "x"}


def test_a_series_can_be_renamed_and_corrected(series):
    for path in list(series.folder.glob("d_*")):
        path.rename(f"new_{path.name}")
    (series.folder / "new_d_31.01.2026.csv").write_text("id,v\n1,old\n2,fixed\n")
    series.policy(source={"path": "new_d_{date}.csv"})
    assert values(series.commit()) == {"2": "fixed"}


def test_a_second_rollback_marks_the_files_as_taken_again(series):
    (series.folder / "d_01.02.2026.csv").unlink()
    series.ogrdelta("rollback", "policy.yaml")
    assert values(series.look()) == {"1": "old", "2": "typo", "3": "x"}
    series.ogrdelta("rollback", "policy.yaml")
    assert series.look().changes == {}


@pytest.mark.parametrize("mode", ["stateful", "rolling_window", "series"])
@pytest.mark.parametrize("tight", [{"columns": {"v": {"tolerance": 0}}}, {"geometry": {"tolerance": 0.001}}])
def test_what_a_wider_tolerance_hid_is_read_again(project, mode, tight):
    def deliver(day, v, other="x"):
        rows = (
            f"id,v,w,at,WKT\n1,{v},{other},2020-01-0{day},POINT ({v} 0)\n2,0,x,2020-02-0{day},POINT (0 0)\n"
        )
        (project.folder / (f"2020010{day}.csv" if mode == "series" else "things.csv")).write_text(rows)

    columns = {"v": {"type": "number", "tolerance": 5}}
    project.policy(hash={"attributes": ["v", "w"], "columns": columns, "geometry": {"tolerance": 5}})
    if mode == "series":
        project.policy(source={"path": "{date}.csv", "complete": False})
    else:
        lookback = {"lookback_days": 10_000} if mode == "rolling_window" else {}
        project.policy(incremental={"mode": mode, "column": "at", **lookback})
    deliver(1, 10)
    project.commit()
    deliver(2, 12)
    assert project.commit().changes == {}
    if mode == "rolling_window":
        project.policy(incremental={"lookback_days": 1})
    project.policy(hash=tight)
    assert project.commit().changes == {"updated": ["1"]}
    if mode != "series":  # only that one scan reads everything
        deliver(2, 12, "edited")
        assert project.look().changes == {}


@pytest.mark.parametrize(
    ("kind", "key", "rule"),
    [
        ("str", "P-1", {"ignore_case": True}),
        ("str", " P-1 ", {"trim": True}),
        ("str", "Cafe\u0301", {}),
        ("str", "2026-03-01T12:00:00+02:00", {}),
        ("str", "7.50", {"type": "number"}),
        ("str", "n/a", {"null_values": ["n/a"]}),
        ("datetime", "2026-03-01T12:00:00+02:00", {}),
        ("float", 0.1 + 0.2, {}),
        ("bool", True, {}),
        ("int", 7, {}),
        ("str", "P-1", {}),
    ],
)
@pytest.mark.parametrize("geometry", [[], ["geometry"]], ids=["", "geometry"])
def test_without_features_a_deleted_row_has_the_key_that_was_handed_on(project, kind, key, rule, geometry):
    project.policy(identity_column=["id", "n", *geometry], store={"keep": "hashes"})
    project.policy(hash={"columns": {"id": rule}} if rule else {})
    columns = f"id:{kind} n v geometry"
    project.deliver([(key, 1, "x", "POINT (1.00004 2)"), (key, 2, "x", "POINT (5 5)")], columns, format="fgb")
    inserted = next(row for row in project.commit().rows if row["n"] == 1)
    project.deliver([(key, 2, "x", "POINT (5 5)")], columns, format="fgb")
    lacking = {"v": None} if geometry else {"v": None, "geometry": None}
    assert project.commit().rows == [inserted | lacking | {"delta_kind": "deleted"}]


@pytest.mark.parametrize(
    ("values", "kinds"),
    [("abc", {"updated": [1]}), ("aba", {})],
    ids=["changed twice", "changed back"],
)
def test_a_net_change_judges_a_row_that_no_batch_has_rehashed_by_its_own_rules(project, values, kinds):
    project.policy(source={"complete": False}, hash={"attributes": ["v", "w"]})
    for v in values:
        project.deliver([(1, v, "x"), (2, "a", "x")], "id v w")
        project.commit()
    project.policy(policy_version="2", hash={"attributes": ["w"], "exclude": ["v"]})
    project.deliver([(2, "a", "x")], "id v w")
    project.commit()
    net = project.look(SINCE=1, DETAIL="YES")
    assert net.changes == {"rehashed": [2], **kinds}
    assert [(row["v"], row["delta_changed_fields"]) for row in net.rows if row["id"] == 1] == [
        ("c", "v")
    ] * len(kinds)


def test_a_net_change_keeps_an_edit_that_was_made_under_rules_which_have_gone_again(project):
    project.policy(source={"complete": False}, hash={"attributes": ["w"], "exclude": ["v"]})
    project.deliver([(1, "a", "x"), (2, "a", "x")], "id v w")
    project.commit()
    project.policy(policy_version="2", hash={"attributes": ["v", "w"], "exclude": None})
    for v in "ab":
        project.deliver([(1, v, "x"), (2, "a", "x")], "id v w")
        project.commit()
    project.policy(policy_version="3", hash={"attributes": ["w"], "exclude": ["v"]})
    project.deliver([(2, "a", "x")], "id v w")
    project.commit()
    net = project.look(SINCE=1, DETAIL="YES")
    assert net.changes == {"updated": [1]}
    assert (net[1]["v"], net[1]["delta_changed_fields"]) == ("b", "v")
