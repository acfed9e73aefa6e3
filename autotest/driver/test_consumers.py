"""Consumers, each of which reads a store at its own pace."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.project import assert_mentions


@pytest.fixture(autouse=True)
def any_number_of_deletes(project):
    project.policy(apply={"require_delete_ratio_below": 1})


def commit(project, **values):
    project.deliver([(key, v, "POINT (0 0)") for key, v in values.items()], "id:str v:str geometry")
    project.commit()


def listed(project, *flags):
    found = project.ogrdelta("consumers", "policy.yaml", "-json", *flags).json["consumers"]
    return {one["name"]: (one["run"], one["runs_behind"], one["changes_behind"]) for one in found}


@pytest.fixture
def fed(project):
    """The consumer `map` has had run 1 of two."""
    commit(project, a="1", b="1", c="1")
    assert project.commit(CONSUMER="map").changes == {"inserted": ["a", "b", "c"]}
    commit(project, a="1", b="2", d="2")
    (project.folder / "things.gpkg").unlink()
    return project


LACKS = {"inserted": ["d"], "updated": ["b"], "deleted": ["c"]}


def test_an_export_moves_its_own_consumer_and_nothing_else(fed):
    fed.commit(CONSUMER="späte Kopie")
    commit(fed, a="1", b="3", d="2")
    fed.deliver([("z", "9", "POINT (0 0)")], "id:str v:str geometry")
    pending = fed.look()
    exported = fed.export(CONSUMER="map")
    assert (exported.changes, exported["b"]["v"]) == (LACKS, "3")
    assert_mentions(exported.said, "consumer map is at run 3")
    assert fed.look(CONSUMER="map").changes == {}
    assert listed(fed) == {"map": (3, 0, 0), "späte Kopie": (2, 1, 1)}
    assert fed.look().metadata == pending.metadata


def test_a_look_or_a_part_moves_nothing_and_says_what_would(fed):
    before = fed.stored()
    assert fed.look(CONSUMER="map").changes == LACKS
    exported = fed.export("-where", "id = 'b'", CONSUMER="it's $new")
    part = fed.ogrdelta("filter", "policy.yaml", "part.gpkg", "-consumer", "map", "-kinds", "deleted")
    assert fed.stored() == before
    for said in exported.said, part.stderr:
        fed.run("bash", "-c", said.split("`")[1])
    assert listed(fed) == {"it's $new": (2, 0, 0), "map": (2, 0, 0)}


def test_the_command_commits_the_delta_that_was_seen(fed):
    seen = fed.ogrdelta("status", "policy.yaml", "-consumer", "map", "-json").json
    assert (seen["consumer"], seen["base_run"], seen["updated"]) == ("map", 1, 1)
    commit(fed, a="3", b="2", d="2")
    fed.ogrdelta("commit", "policy.yaml", "-consumer", "map", "-id", seen["delta_id"], status=1)
    assert_mentions(fed.ogrdelta("status", "policy.yaml").stdout, "map", "2 runs behind")
    done = fed.ogrdelta("filter", "policy.yaml", "out.gpkg", "-consumer", "map")
    assert_mentions(done.stdout, "consumer map is at run 3")
    assert fed.ogrdelta("status", "policy.yaml", "-json").json["consumers"][0]["runs_behind"] == 0


def test_a_run_in_between_overtakes_no_consumer_and_no_consumer_a_run(fed):
    consumer = fed.open(CONSUMER="map")
    fed.deliver([("a", "3", "POINT (0 0)")], "id:str v:str geometry")
    run = fed.open()
    fed.commit(CONSUMER="other")
    run.ExecuteSQL("COMMIT DELTA")
    consumer.ExecuteSQL("COMMIT DELTA")
    assert fed.look(CONSUMER="map").changes == {"updated": ["a"], "deleted": ["b", "d"]}


def test_of_two_exports_for_one_consumer_only_the_first_commits(fed):
    late = fed.open(CONSUMER="map")
    fed.export(CONSUMER="map")
    with pytest.raises(RuntimeError, match="map was moved"):
        late.ExecuteSQL("COMMIT DELTA")


def test_a_change_that_was_undone_still_moves_the_consumer(fed):
    fed.ogrdelta("rollback", "policy.yaml")
    assert fed.commit(CONSUMER="map").changes == {}
    assert listed(fed) == {"map": (3, 0, 0)}


def test_pruning_waits_for_the_slowest_until_it_is_dropped(fed):
    fed.policy(store={"history": 1})
    for v in "345":
        commit(fed, a="1", b=v, d="2")
    lacks = fed.look(CONSUMER="map")
    assert (lacks.changes, lacks["c"]["v"]) == (LACKS, "1")
    assert_mentions(fed.ogrdelta("consumers", "policy.yaml", "-drop", "mop", status=1).stderr, "mop", "map")
    assert listed(fed, "-drop", "map") == {}
    commit(fed, a="6")
    assert_mentions(fed.refusal(SINCE=1), "pruned")
    assert fed.look(CONSUMER="map").changes == {"inserted": ["a"]}


def test_a_new_consumer_that_pruning_has_passed_is_not_recorded(fed):
    fed.policy(store={"history": 1})
    new = fed.open(CONSUMER="new")
    fed.ogrdelta("consumers", "policy.yaml", "-drop", "map")
    for v in "34":
        commit(fed, a=v)
    with pytest.raises(RuntimeError, match="pruned"):
        new.ExecuteSQL("COMMIT DELTA")
    assert listed(fed) == {}


def test_after_a_reset_a_consumer_must_start_again(fed):
    early = fed.open(CONSUMER="map")
    fed.ogrdelta("reset", "policy.yaml")
    with pytest.raises(RuntimeError, match="reset"):
        early.ExecuteSQL("COMMIT DELTA")
    assert_mentions(fed.refusal(CONSUMER="new"), "reset")
    commit(fed, z="1")
    assert_mentions(fed.refusal(CONSUMER="map"), "reset", "consumer map", "-drop")
    assert_mentions(fed.ogrdelta("consumers", "policy.yaml").stdout, "map", "reset")
    fed.ogrdelta("consumers", "policy.yaml", "-drop", "map")
    assert fed.commit(CONSUMER="map").changes == {"inserted": ["z"]}


def test_consumers_and_commits_run_at_once(project):
    project.policy(store={"history": 1})
    commit(project, a="0", k0="0")
    copies = {
        name: {row["id"]: row["v"] for row in project.commit(CONSUMER=name).rows} for name in ("one", "two")
    }

    def catch_up(name):
        said = project.ogrdelta(
            "filter", "policy.yaml", "-f", "CSV", "/vsistdout/", "-consumer", name, "-commit", "YES"
        )
        for line in said.stdout.splitlines()[1:]:
            key, v, kind = line.replace('"', "").split(",")
            assert (copies[name].pop(key, None) is None) == (kind == "inserted")
            if kind != "deleted":
                copies[name][key] = v

    with ThreadPoolExecutor() as pool:
        readers = [pool.submit(lambda name=name: [catch_up(name) for _ in range(3)]) for name in copies]
        run = 0
        while not all(reader.done() for reader in readers):
            run += 1
            commit(project, **{"a": str(run), f"k{run}": "0"})
    for reader, name in zip(readers, copies, strict=True):
        reader.result()
        catch_up(name)
        assert copies[name] == {"a": str(run), f"k{run}": "0"}
