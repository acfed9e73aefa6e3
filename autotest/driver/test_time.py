"""The layer at any time: EFFECTIVE, AS_OF, UNTIL and HISTORY."""

import shutil

import pytest

from support import layers
from support.project import assert_mentions

WEEKS = {
    "2026-03-02": {1: "a", 2: "a", 3: "a"},
    "2026-03-09": {1: "a", 2: "b", 4: "b"},
    "2026-03-16": {1: "a", 2: "c", 3: "a"},
}
FIRST, SECOND, THIRD = WEEKS.values()


@pytest.fixture(autouse=True)
def any_number_of_deletes(project):
    project.policy(apply={"require_delete_ratio_below": 1})


def deliver(project, values, **how):
    return project.deliver([(key, v, f"POINT ({key} 0)") for key, v in values.items()], **how)


def commit_weeks(project):
    for day, values in WEEKS.items():
        path = deliver(project, values)
        project.commit(EFFECTIVE=day)
    path.unlink()
    return project


@pytest.fixture
def weeks(project):
    return commit_weeks(project)


def values(delta):
    assert len(delta.rows) == len({row["id"] for row in delta.rows})
    return {row["id"]: row["v"] for row in delta.rows}


def spans(delta):
    """Each version as its key, its value, its run, and the days of March between which it held."""

    def day(text):
        return text and int(text[8:10])

    found = [(r["id"], r["v"], r["run_id"], day(r["valid_from"]), day(r["valid_to"])) for r in delta.rows]
    return sorted(found, key=lambda span: (span[0], span[2]))


def test_as_of_gives_the_layer_after_a_run_or_at_a_time(weeks):
    for run, (day, week) in enumerate(WEEKS.items(), 1):
        assert values(weeks.look(AS_OF=run)) == values(weeks.look(AS_OF=day)) == week
        assert weeks.look(AS_OF=day).metadata["UNTIL_RUN"] == str(run)
    assert values(weeks.look(AS_OF="2026-03-09T00:59:59+01:00")) == FIRST
    assert values(weeks.look(AS_OF="2999-01-01")) == values(weeks.look(AS_OF="LAST")) == THIRD
    assert_mentions(weeks.refusal(AS_OF="2026-03-01"), "first run", "2026-03-02")
    assert_mentions(weeks.refusal(AS_OF=4), "no run 4")


def test_until_ends_a_net_change(weeks):
    second = {"inserted": [4], "updated": [2], "deleted": [3]}
    assert weeks.look(SINCE=1, UNTIL=2).changes == second
    assert weeks.look(SINCE=1, UNTIL=2).metadata["UNCHANGED"] == "1"
    assert weeks.look(SINCE="2026-03-03", UNTIL="2026-03-10").changes == second
    assert weeks.look(SINCE="2026-03-03").changes == weeks.look(SINCE=1, UNTIL=3).changes == {"updated": [2]}
    assert weeks.look(SINCE="2020-01-01", UNTIL=2).changes == {"inserted": [1, 2, 4]}
    assert weeks.look(SINCE=2, UNTIL=2).changes == {}
    assert_mentions(weeks.refusal(SINCE=3, UNTIL=2), "UNTIL", "before")


def test_history_has_every_version_and_a_gap_where_a_row_was_gone(weeks):
    every = [(1, "a", 1, 2, None), (2, "a", 1, 2, 9), (2, "b", 2, 9, 16), (2, "c", 3, 16, None)]
    every += [(3, "a", 1, 2, 9), (3, "a", 3, 16, None), (4, "b", 2, 9, 16)]
    assert spans(weeks.look(HISTORY="YES")) == spans(weeks.export(HISTORY="YES")) == every
    assert len(weeks.audit("delta_runs")) == 3


def test_a_condition_picks_the_versions_of_one_day(weeks):
    day = "valid_from <= '2026-03-10' AND (valid_to > '2026-03-10' OR valid_to IS NULL)"
    picked = weeks.export("-where", day, HISTORY="YES")
    assert (values(picked), picked.said) == (SECOND, "")


def test_the_command_has_each_as_a_flag(weeks):
    def rows(*flags):
        weeks.ogrdelta("filter", "policy.yaml", "out.gpkg", "-overwrite", *flags)
        return len(layers.read("out.gpkg"))

    assert [rows("-as-of", "2026-03-10"), rows("-since", "2", "-until", "2"), rows("-history")] == [3, 0, 7]
    deliver(weeks, FIRST)
    weeks.ogrdelta("commit", "policy.yaml", "-effective", "2026-03-23T08:30:00+02:00")
    assert "effective 2026-03-23T06:30:00" in weeks.ogrdelta("log", "policy.yaml").stdout
    runs = weeks.ogrdelta("log", "policy.yaml", "-json").json["runs"]
    assert runs[-1]["effective_at"] == "2026-03-23T06:30:00Z"
    assert weeks.ogrdelta("log", "policy.yaml", "-lineage").json["effective_at"] == "2026-03-23T06:30:00Z"


def test_a_run_is_dated_by_the_option_else_by_its_file_else_by_its_commit(project):
    deliver(project, FIRST)
    project.commit(EFFECTIVE="1970-01-01")
    project.policy(source={"path": "week_{date}.gpkg"})
    deliver(project, SECOND).rename("week_20200309.gpkg")
    project.commit()
    project.commit(SOURCE=deliver(project, THIRD))
    runs = project.audit("delta_runs")
    times = ["1970/01/01 00:00:00+00", "2020/03/09 00:00:00+00", runs[2]["applied_at"]]
    assert [run["effective_at"] for run in runs] == times
    assert [values(project.look(AS_OF=time)) for time in times] == [FIRST, SECOND, THIRD]


def test_a_store_without_the_option_has_the_audit_fields_that_it_had(project):
    deliver(project, FIRST)
    project.commit()
    assert "effective_at" not in project.audit("delta_runs")[0]
    (run,) = project.ogrdelta("log", "policy.yaml", "-json").json["runs"]
    assert run["effective_at"] == run["applied_at"]


def test_an_older_time_is_refused_and_when_accepted_overrides_what_came_after_it(weeks):
    deliver(weeks, {1: "z"})
    assert_mentions(weeks.refusal(EFFECTIVE="2026-03-10"), "refused", "2026-03-10", "2026-03-16", "ACCEPT")
    assert weeks.look(EFFECTIVE="2026-03-16").changes
    weeks.commit(EFFECTIVE="2026-03-10", ACCEPT="YES")
    assert [values(weeks.look(AS_OF=f"2026-03-{day}")) for day in ("09", "10")] == [SECOND, {1: "z"}]
    history = spans(weeks.look(HISTORY="YES"))
    assert [span[1:] for span in history if span[0] == 2] == [
        ("a", 1, 2, 9),
        ("b", 2, 9, 10),
        ("c", 3, 10, 10),
    ]


def test_a_rollback_takes_a_wrong_delivery_and_its_time_back(weeks):
    deliver(weeks, {1: "wrong"})
    weeks.commit(EFFECTIVE="2962-03-23")
    assert_mentions(weeks.refusal(SOURCE=deliver(weeks, SECOND)), "2962-03-23", "EFFECTIVE")
    weeks.ogrdelta("rollback", "policy.yaml")
    assert values(weeks.look(AS_OF="2962-03-24")) == values(weeks.look(AS_OF=5)) == THIRD
    assert_mentions(weeks.refusal(EFFECTIVE="2026-03-15"), "2026-03-16")
    weeks.commit(EFFECTIVE="2026-03-23")
    assert [values(weeks.look(AS_OF=at)) for at in ("2026-03-22", "2026-03-23", 4)] == [
        THIRD,
        SECOND,
        {1: "wrong"},
    ]


def test_the_past_outlasts_resets(weeks):
    for day, key in ("2026-03-23", 8), ("2026-03-30", 9):
        weeks.ogrdelta("reset", "policy.yaml")
        assert_mentions(weeks.refusal(HISTORY="YES"), "reset")
        deliver(weeks, {1: "a", key: "n"})
        weeks.commit(EFFECTIVE=day)
    layers_then = [values(weeks.look(AS_OF=run)) for run in (2, 4, 5)]
    assert layers_then == [SECOND, {1: "a", 8: "n"}, {1: "a", 9: "n"}]
    assert weeks.look(SINCE=1, UNTIL=3).changes == {"updated": [2]}
    assert_mentions(weeks.refusal(SINCE=3, UNTIL=4), "reset after run 3")
    history = spans(weeks.look(HISTORY="YES"))
    assert [span[2:] for span in history if span[0] == 1] == [(1, 2, 23), (4, 23, 30), (5, 30, None)]
    assert [span[0] for span in history if span[4] is None] == [1, 9]


def test_a_rehash_begins_a_version_only_where_it_brings_a_value(project):
    project.deliver([(1, "a", "x"), (2, "a", "x")], "id v w")
    project.commit(EFFECTIVE="2026-03-02")
    project.policy(policy_version="2", hash={"attributes": ["v", "w"]})
    project.deliver([(1, "a", "x"), (2, "a", "x")], "id v w")
    assert project.commit(EFFECTIVE="2026-03-09").changes == {"rehashed": [1, 2]}
    project.policy(policy_version="3", hash={"attributes": ["v"], "exclude": ["w"]})
    project.deliver([(1, "a", "x"), (2, "a", "y")], "id v w")
    assert project.commit(EFFECTIVE="2026-03-16").changes == {"rehashed": [1, 2]}
    assert spans(project.look(HISTORY="YES")) == [
        (1, "a", 1, 2, None),
        (2, "a", 1, 2, 16),
        (2, "a", 3, 16, None),
    ]
    assert [project.look(AS_OF=run)[2]["w"] for run in (1, 2, 3)] == ["x", "x", "y"]


def test_each_time_has_its_own_columns_and_history_has_them_all(project):
    project.deliver([(1, "a", "gone")], "id v valid_from")
    project.commit(EFFECTIVE="2026-03-02")
    project.deliver([(1, "b", "came")], "id v new")
    project.commit(EFFECTIVE="2026-03-09")
    assert [[name for name in project.look(AS_OF=run)[1] if name != "geometry"] for run in (1, 2)] == [
        ["id", "v", "valid_from", "delta_kind"],
        ["id", "v", "new", "delta_kind"],
    ]
    history = project.export(HISTORY="YES")
    assert [(row["source_valid_from"], row["new"]) for row in history.rows] == [
        ("gone", None),
        (None, "came"),
    ]
    assert spans(history) == [(1, "a", 1, 2, 9), (1, "b", 2, 9, None)]


def test_what_was_pruned_is_an_error(project):
    project.policy(store={"history": 1})
    commit_weeks(project)
    assert values(project.look(AS_OF=2)) == SECOND
    for options in {"AS_OF": 1}, {"AS_OF": "2026-03-03"}, {"SINCE": 1, "UNTIL": 2}, {"HISTORY": "YES"}:
        assert_mentions(project.refusal(**options), "pruned")
    kept = project.look(HISTORY="YES", ACCEPT="YES")
    assert_mentions(kept.said, "pruned", "2026-03-09")
    assert [span[:2] for span in spans(kept)] == [(1, "a"), (2, "b"), (2, "c"), (3, "a"), (4, "b")]


def test_a_store_of_hashes_has_no_past(project):
    project.policy(store={"keep": "hashes"})
    commit_weeks(project)
    for options in {"AS_OF": 1}, {"HISTORY": "YES"}, {"CONSUMER": "map"}:
        assert_mentions(project.refusal(**options), "hashes")


def test_a_replay_gives_unchanged_rows_on_request(weeks):
    assert values(weeks.look(RUN=2, KINDS="unchanged")) == {1: "a"}
    assert weeks.look(RUN=3, KINDS="unchanged,deleted").changes == {"unchanged": [1], "deleted": [4]}
    net = weeks.look(SINCE=1, KINDS="unchanged,updated")
    assert (net.changes, net.metadata["UNCHANGED"]) == ({"unchanged": [1, 3], "updated": [2]}, "2")
    assert weeks.look(RUN=2, KINDS="unchanged").metadata == weeks.look(RUN=2).metadata


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"AS_OF": "2026-02-30"}, ["AS_OF", "date"]),
        ({"AS_OF": "12:30"}, ["AS_OF", "date"]),
        ({"AS_OF": 0}, ["AS_OF", "from 1"]),
        ({"EFFECTIVE": 3}, ["EFFECTIVE", "date"]),
        ({"UNTIL": 2}, ["UNTIL", "SINCE"]),
        ({"AS_OF": 1, "UNTIL": 2}, ["UNTIL", "SINCE"]),
        ({"AS_OF": 1, "SINCE": 0}, ["AS_OF", "SINCE"]),
        ({"HISTORY": "YES", "CONSUMER": "a"}, ["HISTORY", "CONSUMER"]),
        ({"EFFECTIVE": "2026-03-02", "RUN": 1}, ["EFFECTIVE", "RUN"]),
        ({"CONSUMER": "a", "SOURCE": "week.gpkg"}, ["CONSUMER", "SOURCE"]),
        ({"CONSUMER": "a\nb"}, ["CONSUMER", "name"]),
    ],
)
def test_what_makes_no_sense_is_refused_by_name(project, options, words):
    assert_mentions(project.refusal(**options), *words)


def test_the_delivery_of_an_earlier_run_is_warned_of(project):
    for number, week in enumerate(WEEKS.values(), 1):
        deliver(project, week).rename(f"week{number}.gpkg")
        assert project.commit(SOURCE=f"week{number}.gpkg").said == ""
    assert project.look(SOURCE="week3.gpkg").said == ""
    assert project.look(SOURCE=deliver(project, {1: "a", 2: "x", 4: "b"})).said == ""
    shutil.copy("week2.gpkg", "things.gpkg")
    assert_mentions(project.commit().said, "things.gpkg", "run 2", "week2.gpkg")
    project.ogrdelta("rollback", "policy.yaml")
    assert_mentions(project.look(SOURCE="week1.gpkg").said, "run 1")


def test_a_delivery_that_was_rolled_back_may_come_again_without_a_word(weeks):
    deliver(weeks, {1: "z"})
    weeks.commit()
    weeks.ogrdelta("rollback", "policy.yaml")
    assert weeks.look().said == ""
