"""A damaged delivery fails the run, and the whole one is taken afterwards."""

import os
import shutil
import struct
import zipfile

import pytest

from support.layers import square
from support.project import assert_mentions

ROWS = [(i, 1000 + i, square(20 * i)) for i in range(1, 401)]


@pytest.fixture(autouse=True)
def first_week(project):
    project.deliver(ROWS)
    project.commit()


def cut(path, share):
    os.truncate(path, int(path.stat().st_size * share))


def zero_tail(path, share):
    size = path.stat().st_size
    cut(path, share)
    os.truncate(path, size)


def assert_fails_then_recovers(project, format, *words):
    assert_mentions(project.refusal(ACCEPT="YES"), "things", *words)
    project.deliver([*ROWS[:-1], (400, 0, ROWS[-1][2])], format=format)
    assert project.look().changes == {"updated": [400]}


@pytest.mark.parametrize("share", [0, 0.5, 0.97])
@pytest.mark.parametrize(
    "part",
    [
        "gpkg",
        "geojson",
        "gml",
        "fgb",
        "shp",
        "shp:shx",
        "shp:dbf",
        pytest.param("parquet", marks=pytest.mark.parquet),
    ],
)
def test_a_cut_file(project, part, share):
    format = part.split(":")[0]
    cut(project.deliver(ROWS, format=format).with_suffix("." + part.split(":")[-1]), share)
    assert_fails_then_recovers(project, format)


def test_a_cut_file_geodatabase(project):
    cut(max(project.deliver(ROWS, format="gdb").glob("*.gdbtable")), 0.97)
    assert_fails_then_recovers(project, "gdb")


def test_a_cut_zip(project):
    project.deliver(ROWS, format="shp")
    os.mkdir("packed")
    for part in project.folder.glob("things.*"):
        shutil.move(part, "packed")
    cut(project.folder / shutil.make_archive("things", "zip", "packed"), 0.97)
    assert_fails_then_recovers(project, "shp")


@pytest.mark.parametrize("part", [".dbf", ".shx"])
def test_a_missing_part_of_a_shapefile(project, part):
    project.deliver(ROWS, format="shp").with_suffix(part).unlink()
    assert_fails_then_recovers(project, "shp", part)


@pytest.mark.parametrize("part", [".shp", ".dbf"])
def test_a_shapefile_with_a_tail_of_zeros(project, part):
    zero_tail(project.deliver(ROWS, format="shp").with_suffix(part), 0.97)
    assert_fails_then_recovers(project, "shp")


def test_a_shapefile_whose_parts_are_from_two_deliveries(project):
    short = project.deliver(ROWS[:390], format="shp").with_suffix(".dbf").read_bytes()
    project.deliver(ROWS, format="shp").with_suffix(".dbf").write_bytes(short)
    assert_fails_then_recovers(project, "shp")


def test_a_flatgeobuf_cut_between_features(project):
    path = project.deliver(ROWS, format="fgb")
    data, end = path.read_bytes(), 8
    for _ in range(1 + 390):  # after the magic bytes come the header and the features, each behind its size
        end += 4 + struct.unpack_from("<I", data, end)[0]
    os.truncate(path, end)
    assert_fails_then_recovers(project, "fgb", 390, 400)


def test_a_geopackage_with_a_tail_of_zeros(project):
    zero_tail(project.deliver(ROWS, options=["-lco", "SPATIAL_INDEX=NO"]), 0.8)
    assert_fails_then_recovers(project, "gpkg")


@pytest.mark.parametrize("lost", ["a cell", "the end of a quoted cell"])
def test_a_csv_cut_inside_a_row(project, lost):
    path = project.deliver(ROWS, format="csv")
    data = path.read_bytes()
    os.truncate(path, data.rindex(b"," if lost == "a cell" else b"))"))
    assert_mentions(project.refusal(ACCEPT="YES"), "things.csv")


def test_a_geojson_sequence_cut_inside_a_row(project):
    project.policy(policy_version="2", crs="EPSG:25832", hash={"geometry": {"tolerance": 0.05}})
    path = project.deliver(ROWS, format="geojsonl")
    os.truncate(path, path.stat().st_size - 20)
    assert_mentions(project.refusal(ACCEPT="YES"), "things.geojsonl")


def test_a_csv_cut_at_the_end_of_a_line_meets_the_delete_ceiling(project):
    project.policy(apply={"require_delete_ratio_below": 0.05})
    path = project.deliver(ROWS, format="csv")
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:351]))
    assert_mentions(project.refusal(), "require_delete_ratio_below", 50, 400)


def test_unreadable_wkt_is_not_taken_for_no_geometry(project):
    path = project.deliver(ROWS, format="csv")
    path.write_text(path.read_text().replace("POLYGON ((8000 0,", "POLYGON ((8000 O,"))
    assert_mentions(project.refusal(ACCEPT="YES"), "things.csv")


def test_an_error_page_in_place_of_the_delivery(project):
    for format in "csv", "geojson", "gpkg":
        project.deliver_text("<html><body><h1>502 Bad Gateway</h1></body></html>\n", format=format)
        assert_mentions(project.refusal(ACCEPT="YES"), f"things.{format}")


def test_a_database_that_fails_in_mid_read(project, database):
    database.sql(
        "CREATE VIEW things AS SELECT i AS id, 1 / (i - 1500) AS v, "
        "ST_Point(i, 0, 25832)::geometry(Point, 25832) FROM generate_series(1, 2000) i"
    )
    project.policy(source=database.ogr)
    assert_mentions(project.refusal(ACCEPT="YES"), "division by zero")


def flip(path, mark):
    content = bytearray(path.read_bytes())
    content[content.index(mark)] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("name", ["t.zip", "/vsizip/t.zip/things.shp", "t.shp.zip", "t.shz", "outer.zip"])
def test_a_zip_member_that_fails_its_checksum(project, method, name):
    project.deliver([*ROWS[:-1], (400, 777777, ROWS[-1][2])], format="shp")
    path = project.folder / ("t.zip" if name.startswith(("/vsi", "outer")) else name)
    with zipfile.ZipFile(path, "w", method, compresslevel=0) as archive:
        archive.writestr("notes/empty.txt", "")
        for member in project.folder.glob("things.*"):
            archive.write(member, member.name)

    def wrap():
        with zipfile.ZipFile(project.folder / "outer.zip", "w") as outer:
            outer.write(path, path.name)

    wrap()
    assert project.look(SOURCE=name).changes == {"updated": [400]}
    flip(path, b"777777")
    wrap()
    assert_mentions(project.refusal(SOURCE=name, ACCEPT="YES"), "things.dbf", "CRC")


def test_a_workbook_that_fails_its_checksum(project):
    path = project.deliver([(1, 777777)], "id v", format="xlsx")
    with zipfile.ZipFile(path) as packed:
        members = {name: packed.read(name) for name in packed.namelist()}
    with zipfile.ZipFile(path, "w") as stored:
        for member in members.items():
            stored.writestr(*member)
    flip(path, b"777777")
    assert_mentions(project.refusal(ACCEPT="YES"), "things.xlsx", "CRC")


@pytest.mark.parametrize("format", ["gpkg", "sqlite"])
@pytest.mark.parametrize(("lost", "zeros"), [(1, False), (30, False), (1000, False), (1000, True)])
def test_a_sqlite_file_without_the_end_of_its_last_page(project, format, lost, zeros):
    path = project.deliver(ROWS, format=format, options=["-lco", "SPATIAL_INDEX=NO"] * (format == "gpkg"))
    size = path.stat().st_size
    os.truncate(path, size - lost)
    if zeros:
        os.truncate(path, size)
    assert_fails_then_recovers(project, format, "zeros" if zeros else "cut short")


@pytest.mark.parametrize("where", [None, "id > 0"])
def test_a_mif_that_is_shorter_than_its_mid(project, where):
    header = 'Version 300\nDelimiter ","\nColumns 2\n id Integer\n v Char(20)\nData\n'
    path = project.deliver_text(header + "Point 1 1\nNONE\nPOINT 3 3\n", format="mif")
    path.with_suffix(".mid").write_text('1,"a ""b"""\n2,"two\nlines"\n3,""\n\n')
    project.policy(source={"where": where} if where else {}, store={"path": "mif.store"})
    assert project.commit().changes == {"inserted": [1, 2, 3]}
    path.write_text(header + "Point 1 1\nNONE\n")
    assert_mentions(project.refusal(ACCEPT="YES"), "things.mif", "3 rows", "2 objects")
    path.with_suffix(".mid").write_text('1,"a"\n2,"tw')
    assert_mentions(project.refusal(ACCEPT="YES"), "things.mif", "within a row")


@pytest.mark.parametrize("lost", [1, 12, 40])
def test_a_geojson_sequence_that_is_cut_in_its_last_row(project, lost):
    geometry = '"geometry": {"type": "Point", "coordinates": [1, 2]}'
    text = "\n".join(
        f'{{"type": "Feature", "properties": {{"id": {id}, "v": "\\"{{"}}, {geometry}}}' for id in (1, 2)
    )
    project.policy(store={"path": "sequence.store"}, hash={"geometry": {"grid_size": "1 mm"}})
    project.deliver_text(text, format="geojsonl")
    assert project.commit().changes == {"inserted": [1, 2]}
    project.deliver_text(text[:-lost], format="geojsonl")
    assert_mentions(project.refusal(ACCEPT="YES"), "things.geojsonl", "within a row")
