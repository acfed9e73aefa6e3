"""`init -all` and `diff -all`: every layer of a delivery, as one dataset."""

import shutil
import uuid

import pytest
from osgeo import gdal

from support import geodatabase, layers, web
from support.datasets import Town
from support.layers import square
from support.project import assert_mentions

COLUMNS = "code v geometry"


def things(count=20, edited=None):
    return [(f"P{i}", "y" if i == edited else "x", square(20 * i)) for i in range(count)]


@pytest.fixture
def supplier(survey):
    """Its `send` writes town.gpkg, and `keep` copies that to a name."""
    town = Town(survey.project.folder)
    town.keep = lambda name: shutil.copy(town.delivery, name)
    return town


def weeks(survey, first, second):
    """Commit both deliveries, with no -accept and no warning. Returns each layer's counts in the second."""
    for name in first, second:
        done = survey.project.ogrdelta("commit", "policy.yaml", "-source", name, "-json")
        assert done.stderr == ""
    return counts_of(done.json)


def counts_of(outcome):
    return {
        name: (own["inserted"], own["updated"], own["deleted"]) for name, own in outcome["layers"].items()
    }


def keys_of(policy):
    return {name: own["identity_column"] for name, own in policy["layers"].items()}


@pytest.mark.parametrize("given", [["a.gdb.zip"], ["a.gdb.zip", "b.gdb.zip"]])
def test_a_zipped_geodatabase_needs_no_edit(survey, given):
    folder = survey.project.folder
    geodatabase.write(folder / "a.gdb.zip")
    geodatabase.write(
        folder / "b.gdb.zip",
        owners=[(1, "Ada"), (2, "Benedict"), (3, "Cem")],
        parcels=[*geodatabase.PARCELS[1:], ("P9", 2, "C", 1, square(90))],
    )
    policy = survey.init("-all", *given)
    assert (keys_of(policy)["owners"], keys_of(policy)["parcels"]) == ("owner_id", "pin")
    assert [survey.text.count(shared) for shared in ("grid_size", "null_token", "path:", "upsert")] == [1] * 4
    assert_mentions(survey.comments(), "-source", "{date}")
    expected = {"owners": (0, 1, 0), "parcels": (1, 0, 1), "trees": (0, 0, 0)}
    assert weeks(survey, "a.gdb.zip", "b.gdb.zip") == expected
    assert counts_of(survey.diff("-all", "a.gdb.zip", "b.gdb.zip")) == expected


def test_a_zip_file_of_shapefiles_and_tables_is_fetched_once(survey, monkeypatch):
    for name, edited in ("a", None), ("b", 2):
        (survey.project.folder / name).mkdir()
        survey.write(f"{name}/roads.shp", things(edited=edited), COLUMNS)
        survey.write(f"{name}/trees.geojson", things(), COLUMNS)
        survey.save(f"{name}/owners.csv", "owner;share", "A1;0,5", f"B2;{edited or 1},25")
        shutil.make_archive(name, "zip", name)
    expected = {"owners": (0, 1, 0), "roads": (0, 1, 0), "trees": (0, 0, 0)}
    assert counts_of(survey.diff("-all", "a", "b")) == expected
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with web.serve(
        lambda request: web.Reply((survey.project.folder / request.path[1:]).read_bytes())
    ) as server:
        survey.init("-all", f"{server.url}/a.zip", f"{server.url}/b.zip")
    assert [request.path for request in server.requests if request.method == "GET"] == ["/a.zip", "/b.zip"]
    assert weeks(survey, "a.zip", "b.zip") == expected
    assert_mentions(survey.project.ogrdelta("init", "a.zip", status=2).stderr, "-all", "-layer", "roads.shp")
    assert survey.init("a.zip", "-layer", "roads")["identity_column"] == "code"


def test_a_database_gives_its_tables_without_geometry_too(survey, database):
    layers.write(database.ogr, things(3), COLUMNS, layer="trees")
    database.sql("CREATE SCHEMA people; CREATE TABLE people.owners AS SELECT 'A1' AS code, 'Ada' AS name")
    assert keys_of(survey.init("-all", database.ogr)) == {"trees": "code", "people.owners": "code"}
    status = survey.project.ogrdelta("status", "policy.yaml", "-json")
    assert (counts_of(status.json), status.stderr) == ({"trees": (3, 0, 0), "people.owners": (1, 0, 0)}, "")


def test_diff_says_how_the_schema_changed(survey):
    geodatabase.write(survey.project.folder / "a.gdb.zip")
    geodatabase.write(survey.project.folder / "b.gdb.zip", floors=(1, 60))
    change = "domain floors changed from [1, 40] to [1, 60]"
    found = survey.diff("-all", "a.gdb.zip", "b.gdb.zip")
    assert (found["schema_changes"], found["layers"]["parcels"]["schema_changes"]) == (
        [f"parcels: {change}"],
        [change],
    )
    for flags in ["-all"], ["-layer", "parcels"]:
        assert change in survey.project.ogrdelta("diff", "a.gdb.zip", "b.gdb.zip", *flags).stdout


def test_odd_names_empty_layers_tables_and_styles(survey, supplier):
    names = ["null", "a: b", 'say "x" #1', "it's", "Straßen 道", "a,b"]
    supplier.send(COLUMNS, **dict.fromkeys(names, things(3)), empty=[], fills=[], layer_styles=things(1))
    supplier.send("v", notes=[("a",), ("a",), ("b",)])
    supplier.keep("a.gpkg")
    supplier.send(COLUMNS, **dict.fromkeys(names, things(3, edited=1)), fills=things(2))
    supplier.send("v", notes=[("b",), ("a",), ("a",), ("zebra",)])
    policy = survey.init("-all", "a.gpkg", "town.gpkg")
    assert policy["layers"]["notes"]["match"] == {}
    others = {"empty": (0, 0, 0), "fills": (2, 0, 0), "notes": (1, 0, 0)}
    assert weeks(survey, "a.gpkg", "town.gpkg") == dict.fromkeys(names, (0, 1, 0)) | others
    chosen = survey.diff(
        "-all", "a.gpkg", "town.gpkg", "-layer", "a,b", "-layer", "null,a: b", "-key", "a: b: v"
    )
    assert {name: own["key"] for name, own in chosen["layers"].items()} == {
        "null": ["code"],
        "a: b": ["v"],
        "a,b": ["code"],
    }


def test_layers_that_came_or_went(survey, supplier):
    supplier.send(COLUMNS, kept=things(), gone=things(2))
    supplier.keep("a.gpkg")
    supplier.send(COLUMNS, kept=things(edited=1), gone=None, came=things(3))
    found = survey.diff("-all", "a.gpkg", "town.gpkg")
    assert (found["added_layers"], found["removed_layers"]) == (["came"], ["gone"])
    assert (found["counts"], counts_of(found)) == ((0, 1, 0), {"kept": (0, 1, 0)})
    done = survey.project.ogrdelta("diff", "-all", "a.gpkg", "town.gpkg")
    assert "policy" not in done.stderr
    assert done.stdout.splitlines()[1:] == [
        "  kept: 0 inserted, 1 updated, 0 deleted, 19 unchanged; key code",
        "  came: only in town.gpkg",
        "  gone: only in a.gpkg",
    ]
    assert keys_of(survey.init("-all", "a.gpkg", "town.gpkg")) == {"kept": "code"}
    assert_mentions(survey.comments(), "gone is left out", "came is left out", "take the # away")
    head, _, tail = survey.text.partition("  # came:")
    survey.project.policy_path.write_text(f"{head}  came:" + tail.replace("\n  # ", "\n  "))
    assert counts_of(survey.project.ogrdelta("status", "policy.yaml", "-json").json)["came"] == (3, 0, 0)


def test_a_layer_states_only_what_is_its_own(survey, supplier):
    supplier.send(COLUMNS, calm=things(100), busy=things(100), noisy=things(100))
    supplier.keep("a.gpkg")
    noisy = [(f"P{i}", "x", square(20 * i + 0.002 + 0.0001 * (i % 9))) for i in range(99)]
    supplier.send(COLUMNS, busy=things(55), noisy=[*noisy, ("P99", "x", square(1983))])
    own = survey.init("-all", "a.gpkg", "town.gpkg")["layers"]
    assert own["calm"] == {"identity_column": "code", "hash": {"attributes": ["v"]}}
    assert own["busy"]["apply"] == {"require_delta_ratio_below": 0.5, "require_delete_ratio_below": 0.5}
    assert list(own["noisy"]["hash"]["geometry"]) == ["tolerance"]
    assert weeks(survey, "a.gpkg", "town.gpkg") == {"calm": (0, 0, 0), "busy": (0, 0, 45), "noisy": (0, 1, 0)}


@pytest.mark.parametrize("renumbered", [False, True])
def test_an_id_that_another_layer_refers_to_is_never_left_out(survey, supplier, renumbered):
    names = ["Ada", "Ben", "Cem", "Dag"]
    supplier.send("id name", owners=enumerate(names, 1), staff=enumerate(names, 1))
    supplier.send("code owner_id", parcels=[("P1", 2), ("P2", 2)])
    supplier.keep("a.gpkg")
    supplier.send("id name", owners=enumerate(reversed(names) if renumbered else names, 1))
    keys = keys_of(survey.init("-all", "a.gpkg", "town.gpkg"))
    assert (keys["owners"], keys["staff"]) == ("name" if renumbered else "id", "name")
    assert weeks(survey, "a.gpkg", "town.gpkg")["owners"] == (0, 4 * renumbered, 0)


def test_a_declared_relationship_shows_the_key_whatever_it_is_called(survey):
    database = gdal.GetDriverByName("SQLite").Create("a.sqlite", 0, 0, 0, 0, ["METADATA=NO"])
    for statement in (
        "CREATE TABLE people (nr INTEGER PRIMARY KEY, name TEXT)",
        "CREATE TABLE dogs (code TEXT, master INTEGER REFERENCES people (nr))",
        "INSERT INTO people VALUES (1, 'Ada'), (2, 'Ben'), (3, 'Cem')",
        "INSERT INTO dogs VALUES ('D1', 2), ('D2', 2)",
    ):
        database.ExecuteSQL(statement)
    del database
    assert keys_of(survey.init("-all", "a.sqlite")) == {"people": "nr", "dogs": "code"}


def test_a_global_id_is_doubted_where_other_layers_make_it_anew(survey, supplier):
    def export():
        return [(f"{{{uuid.uuid4()}}}", *row[1:]) for row in things()]

    supplier.send("GlobalID v geometry", again=export(), untouched=export())
    supplier.keep("a.gpkg")
    supplier.send("GlobalID v geometry", again=export())
    survey.init("-all", "a.gpkg", "town.gpkg")
    supplier.send("GlobalID v geometry", untouched=export())
    assert set(weeks(survey, "a.gpkg", "town.gpkg").values()) == {(0, 0, 0)}


def test_diff_writes_a_layer_for_each_and_follows_a_policy(survey, supplier):
    supplier.send(COLUMNS, roads=things(), trees=things())
    supplier.keep("a.gpkg")
    supplier.send(COLUMNS, roads=things(edited=3), trees=things(19))
    survey.project.ogrdelta("diff", "-all", "a.gpkg", "town.gpkg", "out.gpkg")
    written = {name: layers.read("out.gpkg", name) for name in ("roads", "trees")}
    assert {name: [(row["code"], row["delta_kind"]) for row in rows] for name, rows in written.items()} == {
        "roads": [("P3", "updated")],
        "trees": [("P19", "deleted")],
    }
    supplier.policy(
        identity_column="code",
        layers={
            "parcels": None,
            "owners": None,
            "roads": {"hash": {"attributes": [], "exclude": ["v"]}},
            "trees": {},
        },
    )
    found = survey.diff("a.gpkg", "town.gpkg", "-policy", "policy.yaml")
    assert counts_of(found) == {"roads": (0, 0, 0), "trees": (0, 0, 1)}
    assert not supplier.store.exists()


def test_without_all_the_other_layers_are_pointed_out(survey, supplier):
    supplier.send(COLUMNS, roads=things(), trees=things(3))
    survey.init("town.gpkg")
    assert_mentions(survey.comments(), "trees", "-all")
    assert_mentions(survey.project.ogrdelta("diff", "town.gpkg", "town.gpkg").stderr, "trees", "-all")


def test_what_cannot_be_done_is_refused_by_name(survey, supplier):
    supplier.send(COLUMNS, roads=things(3), trees=things(3))
    supplier.policy(layers=None, layer="roads")
    survey.write("other.gpkg", things(3), COLUMNS)
    survey.save("broken.gpkg", "no database")
    for arguments, status, words in [
        (["init", "town.gpkg", "-layer", "roads,paths"], 2, ["paths", "roads, trees"]),
        (["init", "town.gpkg", "-key", "pin"], 2, ["pin", "LAYER: COL"]),
        (["init", "town.gpkg", "-key", "trees: pin"], 2, ["trees: ", "pin", "not a column"]),
        (["init", "town.gpkg", "-signals", "-match"], 2, ["-signals", "-match"]),
        (["diff", "town.gpkg", "town.gpkg", "-policy", "policy.yaml"], 2, ["-all", "`layers`"]),
        (["diff", "town.gpkg", "other.gpkg"], 1, ["only other.gpkg has it"]),
        (["init", "broken.gpkg"], 1, ["broken.gpkg"]),
    ]:
        done = survey.project.ogrdelta(*arguments, "-all", status=status)
        assert done.stdout == ""
        assert_mentions(done.stderr, *words)
