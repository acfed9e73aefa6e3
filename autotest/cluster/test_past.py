"""Time and consumers on a sharded store."""

import pytest

from support.project import assert_mentions


def week(twins, number, **options):
    rows = [(key, f"v{number * (key % 3)}", f"POINT ({key} 0)") for key in range(number, number + 12)]
    twins.project.deliver(rows)
    return twins.both(EFFECTIVE=f"2026-03-0{number}", **options)


def test_the_past_is_that_of_a_single_store(twins):
    for number in 1, 2, 3:
        week(twins, number, settle=number < 3)
    assert len(twins.agree(AS_OF="2026-03-02").rows) == 12
    assert len(twins.agree(HISTORY="YES").rows) > 24
    assert twins.agree(SINCE=1, UNTIL=2).changes["deleted"] == [1]
    assert twins.agree(RUN=2, KINDS="unchanged").changes == {"unchanged": [3, 6, 9, 12]}
    with pytest.raises(Exception, match="older than"):
        twins.commit(EFFECTIVE="2026-03-01")


def test_the_delivery_of_an_earlier_run_is_warned_of(twins):
    for number in 1, 2:
        twins.project.deliver([(1, f"v{number}", "POINT (0 0)")]).rename(f"week{number}.gpkg")
        assert twins.commit(SOURCE=f"week{number}.gpkg")["WARNINGS"] == ""
    assert_mentions(twins.commit(SOURCE="week1.gpkg")["WARNINGS"], "run 1")


def test_pruning_waits_for_a_consumer(twins):
    project = twins.project
    project.policy(store={"history": 1})
    week(twins, 1)
    for store in project.store, twins.single:
        assert len(project.export(CONSUMER="map", STORE=store).rows) == 12
    for number in 2, 3, 4:
        week(twins, number)
    assert twins.agree(CONSUMER="map")[1]["v"] == "v1"
    (listed,) = project.ogrdelta("consumers", "policy.yaml", "-json").json["consumers"]
    assert (listed["name"], listed["runs_behind"]) == ("map", 3)
    project.commit(CONSUMER="map")
    assert project.look(CONSUMER="map").changes == {}
    week(twins, 5)
    with pytest.raises(RuntimeError, match="pruned"):
        project.look(AS_OF=3)
    assert project.look(CONSUMER="map").changes == project.look(RUN=5).changes
