"""A policy with `layers`: a table for each, all written in one transaction."""

import pytest
from apply.targets import on
from faults.injection import KILLED, at_every_step

from support import build
from support.datasets import Town
from support.layers import points
from support.project import assert_mentions

OLD = {"parcels": points(3), "owners": points(2)}
NEW = {"parcels": [(1, "new", "POINT (1 0)"), *points(2, start=3)], "owners": points(3)}
NEWER = {"parcels": points(3), "owners": points(1, "newer")}


@pytest.fixture
def project(tmp_path, monkeypatch):
    town = Town(tmp_path / "town")
    monkeypatch.chdir(town.folder)
    town.send(**OLD)
    return town


def tables(target, names=OLD):
    return {name: target.rows(table=name) for name in names}


def counts(outcome, item):
    return {name: own.get(item) for name, own in outcome["layers"].items()}


def send(target, rows, **options):
    target.project.send(**rows)
    return target.apply(**options)


@on("pg", "gpkg", "sqlite")
def test_the_tables_follow_the_layers_run_by_run(target):
    assert counts(target.apply(), "made_table") == {"parcels": "YES", "owners": "YES"}
    outcome = send(target, NEW)
    assert (outcome["run"], outcome["rows_inserted"], outcome["rows_deleted"]) == (2, 2, 1)
    assert counts(outcome, "rows_updated") == {"parcels": 1, "owners": 0}
    assert tables(target) == NEW
    assert "run" not in target.apply()
    send(target, {"owners": points(4)})
    assert target.sql(
        "SELECT run_id, count(*), count(DISTINCT delta_id) FROM ogrdelta_ledger GROUP BY 1 ORDER BY 1"
    ) == [(run, 2, 1) for run in (1, 2, 3)]
    assert counts(target.verify(), "live_rows") == {"parcels": 3, "owners": 4}


def test_a_failure_in_one_table_leaves_all_as_they_were(target, project):
    target.apply()
    target.edit("CREATE UNIQUE INDEX one_new ON owners (v) WHERE v = 'new'")
    project.send(parcels=points(4), owners=points(2, "new"))
    for options in ({}, {"DRY_RUN": "YES"}):
        assert_mentions(target.refusal(**options), "owners: ", "unique")
    project.send(owners=[])
    assert_mentions(target.refusal(), "owners: ", "empty")


@on("gpkg")
def test_a_kill_leaves_all_tables_in_one_week(target, project):
    target.apply()
    project.send(**NEWER).rename("newer.gpkg")
    project.send(**NEW)
    found = []
    for done in at_every_step(project, [build.COMMAND, "apply", "policy.yaml"], "kill", calls="sync unlink"):
        assert done.status == KILLED
        found.append([OLD, NEW].index(tables(target)))
        newer = len(found) % 2
        target.apply(SOURCE="newer.gpkg" if newer else "town.gpkg")
        assert tables(target) == (NEWER if newer else NEW)
        target.verify()
    assert set(found) == {0, 1}


@pytest.mark.parametrize("then", [NEW, NEWER, OLD], ids=["same", "newer", "old"])
@on("pg")
def test_a_run_that_never_reached_the_store_is_finished_or_undone(target, project, then):
    target.apply()
    before = project.stored()
    send(target, NEW)
    project.store.write_bytes(before)
    assert_mentions(target.refusal(target.verify), "2 tables differ", "cut short")
    outcome = send(target, then)
    assert_mentions(outcome["warning"], "already held" if then is NEW else "never reached")
    assert tables(target) == then
    assert len(target.sql("SELECT 1 FROM ogrdelta_ledger WHERE status = 'abandoned'")) == 2 * (
        then is not NEW
    )
    target.verify()


@on("pg")
def test_verify_names_each_table_that_differs_and_repair_mends_them(target, project):
    target.apply()
    target.edit("DELETE FROM parcels WHERE id = 2", "UPDATE owners SET v = 'edited' WHERE id = 1")
    assert_mentions(target.refusal(target.verify), "parcels: ", "1 missing", "owners: ", "1 edited")
    assert counts(target.verify(REPAIR="YES", LAYER="owners"), "edited") == {"owners": 1}
    assert "owners" not in target.refusal(target.verify)
    assert counts(target.verify(REPAIR="YES"), "rows_inserted") == {"parcels": 1, "owners": 0}
    assert tables(target) == OLD
    project.store.unlink()
    project.send(**NEW)
    assert_mentions(target.refusal(), "another store")
    assert target.verify(REPAIR="YES")["run"] == 1
    assert tables(target) == NEW and "run" not in target.apply()


@on("gpkg")
def test_a_rollback_is_of_all_tables(target, project):
    target.apply()
    project.policy(layers={"trees": {}})
    send(target, {**NEW, "trees": points(2)})
    assert target.apply(ROLLBACK="YES")["run"] == 3
    assert tables(target, [*OLD, "trees"]) == {**OLD, "trees": []}
    target.verify()


@on("pg")
def test_a_target_catches_up_without_a_delivery(target, project):
    target.apply()
    project.send(**NEW)
    project.take()
    project.policy(layers={"trees": {}, "roads": {}})
    project.delivery.unlink()
    assert counts(target.apply(CATCH_UP_ONLY="YES"), "runs_caught_up") == {
        "parcels": 1,
        "owners": 1,
        "trees": 0,
        "roads": 0,
    }
    assert tables(target) == NEW
    assert_mentions(target.verify()["warning"], "trees, roads", "first run")


@on("gpkg")
def test_an_exported_delta_is_applied_whole_and_in_order(target, project):
    target.apply()
    for name, rows in {"two": NEW, "three": NEWER}.items():
        project.send(**rows)
        project.run("ogr2ogr", f"{name}.gpkg", "DELTA:policy.yaml")
    project.run("ogr2ogr", "part.gpkg", "two.gpkg", "parcels")
    assert_mentions(target.refusal(DELTA_FILE="part.gpkg"), "not the whole")
    assert_mentions(target.refusal(DELTA_FILE="three.gpkg"), "run 3", "not at its base")
    target.apply(DELTA_FILE="two.gpkg")
    assert tables(target) == NEW
    assert target.apply(DELTA_FILE="two.gpkg")["rows_inserted"] == 0
    target.apply(DELTA_FILE="three.gpkg")
    project.send(owners=points(2))
    project.run("ogr2ogr", "pending.gpkg", "DELTA:policy.yaml", "owners", "-oo", "COMMIT=NO")
    assert target.apply(DELTA_FILE="pending.gpkg")["run"] == 4
    assert tables(target) == OLD


@on("gpkg")
def test_what_was_approved_is_what_is_applied(target, project):
    target.apply()
    project.send(**NEW)
    hold = {"HOLD": "parcels: delta_kind = 'deleted'"}
    approved = project.open(**hold).GetMetadataItem("DELTA_ID")
    assert_mentions(target.refusal(DELTA_ID=approved), "not " + approved)
    assert_mentions(target.refusal(LAYER="owners"), "applied together")
    assert counts(target.apply(LAYER="owners", DRY_RUN="YES"), "rows_inserted") == {"owners": 1}
    assert target.apply(DELTA_ID=approved, **hold)["held"] == 1
    assert [row[0] for row in target.rows(table="parcels")] == [1, 2, 3, 4]
    target.verify()


@on("pg")
def test_a_row_that_does_not_fit_is_held_only_where_its_layer_says_so(target, project):
    for name in OLD:
        target.edit(f"CREATE TABLE {name} (id int, v text CHECK (v <> 'bad'))")
    project.policy(layers={"owners": {"bad_rows": {"mode": "hold"}}})
    bad = [*points(2), *points(1, "bad", start=3)]
    project.send(parcels=bad, owners=bad)
    assert_mentions(target.refusal(), "parcels: ", 'key "3"')
    assert counts(send(target, {"parcels": points(3)}), "held")["owners"] == 1
    assert tables(target) == OLD
    assert project.changes() == {"parcels": {}, "owners": {"inserted": [3]}}


@on("pg")
def test_each_layer_has_its_own_mode(target, project):
    project.policy(
        layers={
            "parcels": {"apply": {"mode": "history"}},
            "owners": {
                "apply": {"deletes": "soft", "table": "people"},
                "hash": {"geometry": {"method": "none"}},
            },
            "trees": {"identity_column": "stable_id", "match": {}},
            "roads": {"apply": {"mode": "replace_partition", "partition_column": "v"}},
        }
    )
    project.send("id v", owners=[(1, "a"), (2, "b")])
    send(target, {"trees": points(3), "roads": points(2)})
    ids = target.rows("id stable_id", "trees")
    project.send("id v", owners=[(1, "a")])
    outcome = send(
        target,
        {"parcels": NEW["parcels"], "trees": [*points(2), (3, "y", "POINT (3 0)")], "roads": points(3)},
    )
    assert counts(outcome, "rows_retired") == {"parcels": 2, "owners": 1, "trees": 0, "roads": 0}
    assert outcome["partitions"] == 1 and target.rows("id stable_id", "trees") == ids
    assert target.rows("id v", "people") == [(1, "a")]
    assert target.rows("id run_id", "parcels") == [(1, 1), (1, 2), (2, 1), (3, 1), (4, 2)]
    target.verify()


@on("gpkg")
def test_a_layer_that_is_taken_out_keeps_its_table_and_catches_up_on_its_return(target, project):
    target.apply()
    project.policy(layers={"owners": None})
    assert list(send(target, NEW)["layers"]) == ["parcels"]
    assert tables(target) == {**NEW, "owners": OLD["owners"]}
    target.verify()
    project.policy(layers={"parcels": {"apply": {"table": "owners"}}})
    assert_mentions(target.refusal(), "owners", "whose layer is owners")
    project.policy(layers={"parcels": {"apply": None}, "owners": {}})
    target.apply()
    assert tables(target) == NEW
    target.verify()


@on("gpkg")
@pytest.mark.parametrize("mode", ["upsert", "history"])
def test_a_layer_that_returns_after_a_reset_gets_its_table_back_as_the_refusal_says(target, project, mode):
    project.policy(apply={"mode": mode})
    target.apply()
    project.policy(layers={"owners": None})
    project.ogrdelta("reset", "policy.yaml")
    target.verify(REPAIR="YES")
    project.policy(layers={"owners": {}})
    project.send(**NEWER)
    for message in (target.refusal(), target.refusal(target.verify, REPAIR="YES")):
        assert_mentions(message, "owners: ", "`ogrdelta commit ", "-repair`")
    project.take()
    target.verify(REPAIR="YES")
    live = "WHERE valid_to IS NULL" if mode == "history" else ""
    assert target.sql(f"SELECT id, v FROM owners {live}") == [(1, "newer")]
    assert "run" not in target.apply()


@on("gpkg")
def test_a_dataset_takes_over_the_table_and_the_released_ledger_of_one_layer(target, project):
    project.policy(layers=None, layer="parcels")
    target.apply()
    target.edit(*(f"ALTER TABLE ogrdelta_ledger DROP COLUMN {name}" for name in ("store_path", "layer")))
    project.policy(layer=None, layers={"parcels": {}, "owners": {}})
    assert counts(send(target, NEW), "rows_inserted") == {"parcels": 1, "owners": 3}
    assert tables(target) == NEW
    target.verify()


@pytest.mark.parametrize("apply", [{"table": "PARCELS"}, {"table": "Parcels ", "names": "lower"}])
def test_two_layers_cannot_share_a_table(target, project, apply):
    project.policy(layers={"owners": {"apply": apply}})
    assert_mentions(target.refusal(), "parcels: ", "owners", "same table")


@on("gpkg")
def test_the_commands_give_a_line_and_an_object_for_each_layer(target, project):
    project.policy(layers={"owners": {"apply": {"table": "people"}}})
    said = project.ogrdelta("apply", "policy.yaml", "-dry-run").stdout.splitlines()
    assert said[2:] == [
        "  parcels: would make the table, would insert 3 rows",
        "  owners (people): would make the table, would insert 2 rows",
    ]
    assert not target.path.exists()
    done = project.ogrdelta("apply", "policy.yaml", "-json").json
    assert (done["run"], done["rows_inserted"], done["layers"]["owners"]["table"]) == (1, 5, "people")
    assert "table" not in done
    assert "  owners (people): 2 live rows" in project.ogrdelta("verify", "policy.yaml").stdout
    target.edit("DELETE FROM people")
    found = project.ogrdelta("verify", "policy.yaml", "-json", status=1).json
    assert (found["missing"], found["layers"]["parcels"]["missing"]) == (2, 0)
    assert "inserted" not in found["layers"]["owners"]
    assert "  parcels: up to date" in project.ogrdelta("verify", "policy.yaml", "-repair").stdout
    project.policy(apply={"target": None})
    said = project.ogrdelta("verify", "policy.yaml", "-layer", "owners").stdout
    assert said.splitlines()[1:] == ["  owners: 2 live rows"]
