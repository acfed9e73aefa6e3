"""How the layers of a dataset find themselves in its delivery."""

import shutil
import sqlite3
import zipfile
from contextlib import closing

import pytest
from osgeo import gdal

from support import geodatabase, layers
from support.layers import points
from support.project import assert_mentions
from support.web import Reply, serve

FIRST = {"parcels": {"inserted": [1, 2, 3]}, "owners": {"inserted": [1, 2]}}
NOTHING = {"parcels": {}, "owners": {}}
FLAT = {"geometry": {"method": "none", "grid_size": None}}


def write_files(folder, extension="shp", **rows):
    folder.mkdir(parents=True, exist_ok=True)
    for name, given in (rows or {"parcels": points(3), "owners": points(2)}).items():
        layers.write(folder / f"{name}.{extension}", given, layer=name)
    return folder


def pack(folder, kind="zip"):
    """With the folder itself in the archive, as a file manager makes it."""
    return shutil.make_archive(str(folder), kind, folder.parent, folder.name)


def write_book(path, **sheets):
    layers.remove(path)
    book = gdal.GetDriverByName(layers.FORMATS[path.suffix[1:]][0]).Create(str(path), 0, 0, 0, 0)
    for name, rows in sheets.items():
        layers.write(path.with_name("sheet.gpkg"), rows, "id v", layer=name)
        gdal.VectorTranslate(book, str(path.with_name("sheet.gpkg")))


@pytest.mark.parametrize("extension", ["shp", "csv", "geojson", "gpkg"])
@pytest.mark.parametrize("form", ["folder", "glob", "zip", "gztar"])
def test_each_layer_takes_its_own_file(town, extension, form):
    def deliver(**rows):
        shutil.rmtree(town.folder / "in", ignore_errors=True)
        folder = write_files(town.folder / "in", extension, **rows)
        (folder / "readme.txt").write_text("With our compliments")
        return {"folder": "in", "glob": f"in/*.{extension}"}.get(form) or pack(folder, form)

    town.policy(source=deliver())
    if (form, extension) == ("glob", "gpkg"):  # each may be a tile of all layers, so none may lack one
        assert_mentions(town.refusal(), "owners.gpkg", 'no layer "parcels"')
        return
    assert {name: len(kinds["inserted"]) for name, kinds in town.take().items()} == {
        "parcels": 3,
        "owners": 2,
    }
    assert town.said == ""
    deliver(parcels=points(3), owners=points(3), Trees=points(1))
    assert {name: len(kinds) for name, kinds in town.changes().items()} == {"parcels": 0, "owners": 1}
    assert_mentions(town.said, "the layer Trees", "not tracked")
    deliver(parcels=points(3))
    assert_mentions(town.refusal(ACCEPT="YES"), 'no layer "owners"', "parcels")


def test_a_folder_of_zip_files_and_a_geopackage(town):
    town.send(owners=points(2), roads=points(1))
    folder = write_files(town.folder / "in", "csv", Trees=points(1))
    shutil.move(pack(write_files(town.folder / "parcels", parcels=points(3))), folder)
    shutil.move(town.delivery, folder)
    town.policy(source="in", layers={"green": {"source": {"layer": "trees"}}})
    assert [len(kinds["inserted"]) for kinds in town.changes().values()] == [3, 2, 1]
    assert_mentions(town.said, "the layer roads,")
    write_files(folder, owners=points(2))
    assert_mentions(town.refusal(), "owners: both", "owners.shp", "town.gpkg", "source.path")
    layers.remove(folder / "owners.shp")
    (folder / "town.gpkg").write_bytes((folder / "town.gpkg").read_bytes()[:5000])
    assert_mentions(town.refusal(), "town.gpkg is cut short")


def test_a_query_joins_the_files_of_a_folder(town):
    write_files(town.folder / "in", parcels=points(3), owners=points(2), names=points(2, "Ada"))
    joined = "SELECT owners.id AS id, names.v AS v FROM owners JOIN names ON owners.id = names.id"
    town.policy(source="in", layers={"owners": {"source": {"sql": joined}}})
    assert [row["v"] for row in town.rows()["owners"]] == ["Ada", "Ada"]
    assert town.said == ""


def test_tiles_each_hold_every_layer(town):
    town.send(parcels=points(2), owners=points(1)).rename("tile1.gpkg")
    town.send(parcels=points(1, start=3), owners=points(1, start=2)).rename("tile2.gpkg")
    town.policy(source="tile*.gpkg")
    assert town.take() == FIRST
    town.send(owners=None).rename("tile2.gpkg")
    assert_mentions(town.refusal(ACCEPT="YES"), "tile2.gpkg", 'no layer "owners"')


@pytest.mark.parametrize("extension", ["xlsx", "ods"])
def test_a_workbook_has_a_sheet_for_each_layer(town, extension):
    book = town.folder / f"town.{extension}"
    town.policy(source=book.name, hash=FLAT)
    write_book(book, Notes=[(9, "n")], Owners=[(1, "a"), (2, "b")], parcels=[(1, "a"), (2, "b"), (3, "c")])
    assert town.take() == FIRST
    assert_mentions(town.said, "the layer Notes")
    write_book(book, parcels=[(1, "a"), (2, "b"), (3, "c")])
    assert_mentions(town.refusal(ACCEPT="YES"), 'no sheet "owners"')


@pytest.mark.parametrize("only", ["town.gpkg", "parcels.shp", "parcels.csv"])
def test_the_only_layer_stands_for_no_other(town, only):
    town.send(parcels=points(3), owners=points(3))
    town.take()
    layers.write(town.folder / only, points(3), layer="parcels")
    assert_mentions(town.refusal(SOURCE=only, ACCEPT="YES"), "owners:", 'no layer "owners"')


def test_a_layer_with_a_source_of_its_own_takes_it_under_any_name(town):
    town.send(parcels=points(3))
    layers.write(town.folder / "people_2026.gpkg", points(2), layer="export")
    town.policy(layers={"owners": {"source": "people_*.gpkg"}})
    assert town.take() == FIRST
    town.policy(layers={"tenants": {"source": "people_*.gpkg"}})
    assert_mentions(town.refusal(), 'no layer "owners"', "export")


def test_a_layer_that_the_policy_lacks_is_warned_of_once(town):
    town.send(parcels=points(3), owners=points(2), roads=points(1), layer_styles=points(1))
    town.changes(LAYER="parcels")
    assert town.said == ""
    town.take()
    assert town.said.startswith("the delivery ") and town.said.count("has the layer roads, which") == 1
    town.take()
    assert town.said == ""
    town.send(rails=points(1))
    town.take()
    assert "has the layer rails, which" in town.said


def test_two_layers_of_one_table_keep_their_filters_apart(town):
    town.send(parcels=points(3), owners=points(2))
    low = {"source": {"layer": "parcels", "where": "id < 2"}}
    town.policy(layers={"low": low, "all": {"source": {"layer": "parcels"}}})
    assert town.changes(NUM_THREADS=1) == FIRST | {"low": {"inserted": [1]}, "all": FIRST["parcels"]}


def test_empty_layers_and_tables_without_geometry(town):
    town.send("id:int v:str geometry", parcels=[])
    town.send("id v", owners=[(1, "a"), (2, "b")])
    town.policy(layers={"owners": {"hash": FLAT}})
    assert town.take() == FIRST | {"parcels": {}}
    town.send(parcels=points(3))
    assert town.take() == FIRST | {"owners": {}}


@pytest.mark.parametrize("name", ["town.gpkg", "in.zip"])
def test_a_url_is_fetched_as_often_as_for_one_layer(town, name):
    town.send(parcels=points(3), owners=points(2))
    pack(write_files(town.folder / "in"))
    with serve(lambda request: Reply((town.folder / name).read_bytes())) as server:
        town.policy(source=f"{server.url}/{name}")
        assert town.changes(LAYER="owners") == {"owners": FIRST["owners"]}
        for_one = len(server.requests)
        assert town.changes() == FIRST
        assert len(server.requests) == 2 * for_one


def test_a_failed_download_is_not_repeated_for_each_layer(town):
    with serve(lambda request: Reply(status=404)) as server:
        town.policy(source=f"{server.url}/town.gpkg")
        town.refusal(LAYER="owners")
        for_one = len(server.requests)
        assert_mentions(town.refusal(), "town.gpkg", "404")
        assert len(server.requests) == 2 * for_one


def test_a_zip_file_is_checked_as_it_is_unpacked_and_leaves_nothing(town, tmp_path):
    town.send(parcels=points(3), owners=points(2, "Ada Lovelace"))
    with zipfile.ZipFile("town.zip", "w") as archive:
        archive.write(town.delivery.name)
        archive.writestr("../../../../note.md", "This must not be written outside the copy")
    town.policy(source="town.zip")
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    assert (
        town.ogrdelta("status", "policy.yaml", "-json", "-config", "CPL_TMPDIR", scratch).json["inserted"]
        == 5
    )
    assert not [path for path in scratch.rglob("*") if path.is_file()]
    assert not list(tmp_path.rglob("note.md"))
    archive = town.folder / "town.zip"
    archive.write_bytes(archive.read_bytes().replace(b"Lovelace", b"Lovelaze"))
    assert_mentions(town.refusal(), "town.zip is damaged", "town.gpkg", "checksum")


@pytest.mark.parametrize("at_top", [False, True])
def test_a_zipped_geodatabase(town, at_top):
    path = geodatabase.write(town.folder / "city.gdb.zip")
    if at_top:
        shutil.unpack_archive(path)
        shutil.make_archive("city.gdb", "zip", "city.gdb")
    trees = {"identity_column": "tree_id", "hash": {"attributes": ["land_use", "height"]}}
    town.policy(source=path.name, layers={"parcels": None, "owners": None, "trees": trees})
    assert len(town.rows()["trees"]) == len(geodatabase.TREES)
    assert_mentions(town.said, "the layers owners, parcels, which")


def test_an_unchanged_delivery_is_skipped_for_all_layers(town):
    town.policy(incremental={"skip_if_unchanged": True})
    town.send(parcels=points(3), owners=points(2))
    town.take()
    assert town.changes(SOURCE_DRIVER="CSV") == NOTHING  # which could not have opened it
    town.send(owners=points(3))
    assert town.take() == NOTHING | {"owners": {"inserted": [3]}}


def test_each_layer_has_its_own_high_water_mark(town):
    town.policy(incremental={"mode": "stateful", "column": "at"}, hash={"exclude": ["at"]})
    town.send("id v at geometry", parcels=[(1, "a", 50, "POINT (0 0)")], owners=[(1, "a", 5, "POINT (0 0)")])
    town.take()
    with closing(sqlite3.connect(town.delivery)) as database, database:
        for (trigger,) in database.execute(
            "SELECT name FROM sqlite_master WHERE type = 'trigger'"
        ).fetchall():
            database.execute(f'DROP TRIGGER "{trigger}"')
        database.executescript("UPDATE parcels SET v = 'b', at = 9; UPDATE owners SET v = 'b', at = 9")
    assert town.changes(ACCEPT="YES") == NOTHING | {"owners": {"updated": [1]}}


def test_a_new_layer_reads_the_batches_that_the_others_have_had(town):
    town.policy(source={"path": "town_{date}.gpkg", "complete": False}, layers={"owners": None})
    town.send(parcels=points(2), owners=points(1)).rename("town_20260101.gpkg")
    town.take()
    town.send(parcels=points(1, start=3), owners=points(1, start=2)).rename("town_20260102.gpkg")
    town.policy(layers={"owners": {}})
    assert town.take() == FIRST | {"parcels": {"inserted": [3]}}
    assert town.changes() == NOTHING
