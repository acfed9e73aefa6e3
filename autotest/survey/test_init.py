"""The rest of the policy that `init` writes: it must work as it is."""

import random
import shlex
import struct
import zipfile

import pytest
import yaml

from support import build, layers
from support.project import assert_mentions

COLUMNS = "code v geometry"


def things(count=20, noise=0.0):
    jitter = random.Random(1)
    return [
        (f"P{i}", "x", layers.square(500000 + 20 * i + jitter.uniform(-noise, noise), 5600000 + 30 * i))
        for i in range(count)
    ]


def types_of(policy):
    return {name: rule["type"] for name, rule in policy["hash"].get("columns", {}).items()}


def test_from_a_file_to_a_working_policy(survey):
    def week(name, day, edited):
        rows = [
            (code, "y" if code == edited else v, shape, f"2026-03-0{day}", 100.0 + day)
            for code, v, shape in things()
        ]
        survey.write(name, rows, f"{COLUMNS} last_exported_at Shape_Area")

    week("a.gpkg", 1, None)
    week("b.gpkg", 8, "P3")
    policy = survey.init("a.gpkg")
    assert policy["hash"]["geometry"] == {"method": "wkb_precision", "grid_size": "1 mm"}
    assert policy["hash"]["exclude"] == ["last_exported_at", "Shape_Area"]
    assert_mentions(survey.comments(), "export stamp", "derived from the geometry", "-source", "{date}")
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 1, 0)


@pytest.mark.parametrize(("saved", "relative"), [("p.yaml", True), ("elsewhere/p.yaml", False)])
def test_the_path_holds_wherever_the_policy_is_saved(survey, saved, relative):
    project = survey.project
    (project.folder / "elsewhere").mkdir()
    survey.write("a b.gpkg", things(), COLUMNS)
    project.run("sh", "-c", f"{shlex.quote(str(build.COMMAND))} init 'a b.gpkg' > {saved}")
    path = yaml.safe_load((project.folder / saved).read_text())["source"]["path"]
    assert path == ("a b.gpkg" if relative else str(project.folder / "a b.gpkg"))
    assert project.ogrdelta("status", project.folder / saved, "-json", cwd="/").json["inserted"] == 20


def test_a_zip_a_glob_and_a_table_with_a_title(survey):
    survey.write("a.shp", things(), COLUMNS)
    with zipfile.ZipFile("a.zip", "w") as archive:
        for ending in "shp", "shx", "dbf", "prj":
            archive.write(f"a.{ending}")
    survey.save("t1.csv", "Trees of the north", "", "code;v", "A;x", "B;x")
    survey.save("t2.csv", "code;v", "C;x")
    for source, rows in ("a.zip", 20), ("t*.csv", 3):
        assert survey.init(source)["identity_column"] == "code"
        assert survey.project.ogrdelta("status", "policy.yaml", "-json").json["inserted"] == rows


def test_the_largest_layer_unless_one_is_named(survey):
    survey.write("a.gpkg", things(3), COLUMNS, layer="few")
    survey.write("many.gpkg", things(9), COLUMNS, layer="many")
    survey.project.run("ogr2ogr", "-update", "a.gpkg", "many.gpkg")
    assert survey.init("a.gpkg")["source"]["layer"] == "many"
    assert_mentions(survey.comments(), "also has few")
    assert survey.init("a.gpkg", "-layer", "few")["source"]["layer"] == "few"
    assert survey.project.ogrdelta("status", "policy.yaml", "-json").json["inserted"] == 3


def test_types_of_csv_columns(survey):
    header = "code;zone;size;seen;tags;list;open;depth;note"
    survey.save(
        "a.csv",
        header,
        "A;007;1,5;25.12.2026;[1, 2];(2:a,b);true;n/a;1",
        "B;12;1.234;03.04.2026;{};(1:c);no;2;x",
    )
    survey.save(
        "b.csv",
        header,
        "A;007;1,50;2026-12-25;[1,2];(2:a,b);TRUE;;1",
        "B;12;1234;03.04.2026;{ };(1:c);0;2,0;x",
    )
    survey.save(
        "c.csv",
        header,
        "A;7;1,5;25.12.2026;[1, 2];(2:a,b);true;n/a;1",
        "B;12;1.234;04.03.2026;{};(1:c);no;2;x",
    )
    policy = survey.init("a.csv")
    assert types_of(policy) == {
        "zone": "text",
        "size": "number",
        "seen": "datetime",
        "tags": "json",
        "list": "json",
        "open": "boolean",
        "depth": "number",
    }
    assert (policy["source"]["decimal_separator"], policy["source"]["date_order"]) == (",", "dmy")
    assert survey.runs("a.csv", "b.csv") == (0, 0, 0)
    assert survey.runs("a.csv", "c.csv") == (0, 2, 0)


def test_what_the_file_does_not_settle_stays_text(survey):
    survey.save("a.csv", "code,seen,size", 'A,03/04/2026,"1,234"', 'B,05/06/2026,"2,345"')
    policy = survey.init("a.csv")
    assert types_of(policy) == {"seen": "text", "size": "text"}
    assert_mentions(survey.comments(), "source.date_order", "source.decimal_separator")
    assert survey.runs("a.csv", "a.csv") == (0, 0, 0)


def test_any_name_is_quoted_safely(survey):
    names = [
        "no",
        "null",
        "1.10",
        "a: b",
        "#c",
        'd"\\',
        "*",
        "&e",
        "- f",
        "[g]",
        "größe",
        "h\ni",
        "j\u2028k",
        "<<",
        "~",
    ]
    survey.write(
        "a.geojson", [("A", *[1] * len(names))], ["code", *(name.replace(":", "=") for name in names)]
    )
    text = (survey.project.folder / "a.geojson").read_text("utf-8").replace("a= b", "a: b")
    survey.save("a.geojson", text)
    survey.save("b.geojson", text.replace('"a: b": 1', '"a: b": 2').replace('"a: b":1', '"a: b":2'))
    assert survey.init("a.geojson")["hash"]["attributes"] == names
    assert survey.runs("a.geojson", "b.geojson") == (0, 1, 0)


def test_columns_that_clash_with_ours_are_renamed(survey):
    columns = "code delta_kind RETIRED_AT source_delta_kind"
    survey.write("a.gpkg", [("A", "x", "x", "x")], columns)
    survey.write("b.gpkg", [("A", "y", "x", "x")], columns)
    renamed = survey.init("a.gpkg")["source"]["rename"]
    assert renamed == {"delta_kind": "source_source_delta_kind", "RETIRED_AT": "source_RETIRED_AT"}
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 1, 0)


def test_columns_that_change_case_are_cut_short_come_or_go(survey):
    survey.write("a.shp", [(*row, "r", 1) for row in things()], f"{COLUMNS} land_use_code old")
    rows = [(*row, "c" if i == 4 else "r", 2) for i, row in enumerate(things())]
    survey.write("b.gpkg", rows, "CODE V geometry land_use_code new")
    policy = survey.init("a.shp", "b.gpkg")
    assert policy["source"]["rename"] == {"land_use_c": "land_use_code"}
    assert policy["hash"]["exclude"] == ["new", "old"]
    assert survey.runs("a.shp", "b.gpkg") == (0, 1, 0)


def test_an_unused_column_is_excluded_only_where_the_format_may_drop_it(survey):
    rows = [(f"P{i}", "x", None) for i in range(100)]
    survey.write("a.gpkg", rows, "code v spare")
    assert survey.init("a.gpkg")["hash"]["attributes"] == ["v", "spare"]
    survey.write("a.geojson", rows, "code v spare")
    survey.write("b.geojson", [(code, "y" if code == "P1" else v) for code, v, _ in rows], "code v")
    assert survey.init("a.geojson")["hash"]["exclude"] == ["spare"]
    assert survey.runs("a.geojson", "b.geojson") == (0, 1, 0)


def test_noise_is_measured_and_real_edits_are_still_caught(survey):
    columns = f"{COLUMNS} token size"
    survey.write("a.gpkg", [(*row, f"a{i}", 100.123456 + i) for i, row in enumerate(things(40))], columns)
    rows = [[*row, f"b{i}", 100.12 + i] for i, row in enumerate(things(40, noise=0.004))]
    rows[1][1] = "y"
    rows[2][2] = layers.square(500040.05, 5600060)
    rows[3][4] += 0.1
    survey.write("b.gpkg", rows, columns)
    policy = survey.init("a.gpkg", "b.gpkg")
    assert policy["hash"]["exclude"] == ["token"]
    assert policy["hash"]["geometry"]["tolerance"] == "0.005 m"
    assert policy["hash"]["columns"]["size"] == {"type": "number", "tolerance": 0.005}
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 3, 0)
    assert "-accept" not in survey.text


def test_only_rounding_gets_a_tolerance_and_a_recoded_column_stays_hashed(survey):
    draw = random.Random(2).uniform
    columns = {
        "fee": (lambda: round(draw(2e6, 9e6), 2), lambda v: round(v + 0.37, 2)),
        "whole_fee": (lambda: float(round(draw(100, 900))), lambda v: v + 0.37),
        "lat": (lambda: round(draw(38.9, 39), 8), lambda _: round(draw(38.9, 39), 8)),
        "status": (lambda: "AB"[draw(0, 1) < 0.5], {"A": "active", "B": "built"}.get),
        "speed": (lambda: 30, lambda _: 25),
        "street": (lambda: f"{draw(1, 9999):.0f} Elm St", str.upper),
        "rounded": (lambda: round(draw(1, 9), 3), lambda v: round(v, 1)),
        "single": (lambda: draw(4, 8), lambda v: struct.unpack("f", struct.pack("f", v))[0]),
    }
    old = [(f"P{i}", *(make() for make, _ in columns.values())) for i in range(40)]
    new = [(key, *(edit(v) for (_, edit), v in zip(columns.values(), row, strict=True))) for key, *row in old]
    survey.write("a.gpkg", old, ["code", *columns])
    survey.write("b.gpkg", new, ["code", *columns])
    hashed = survey.init("a.gpkg", "b.gpkg")["hash"]
    assert hashed["attributes"] == list(columns)
    tolerances = {name: rule["tolerance"] for name, rule in hashed["columns"].items() if "tolerance" in rule}
    assert tolerances == {"rounded": 0.05, "single": 5e-7}
    assert "- status  # changed on 100% of the rows" in survey.text


def test_respelt_columns_are_renamed_unless_that_is_a_guess(survey):
    survey.write("a.gpkg", [("A", 1, 1, 1, 1)], ["Site Code", "Fiscal Year", "Area (ha)", "a b", "a-b"])
    survey.write("b.gpkg", [("A", 2, 1, 1)], ["SITE_CODE", "Fiscal_Year", "AreaHa", "a_b"])
    renamed = {"Site Code": "SITE_CODE", "Fiscal Year": "Fiscal_Year", "Area (ha)": "AreaHa"}
    assert survey.init("a.gpkg", "b.gpkg")["source"]["rename"] == renamed
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 1, 0)
    assert "Fiscal Year → Fiscal_Year" in survey.diff("a.gpkg", "b.gpkg")["renamed_columns"]


@pytest.mark.parametrize(
    ("file", "inside", "layer"),
    [
        ("wells.gpkg", "OGRGeoJSON", "wells"),
        ("sites/new.gpkg", "new", "sites"),
        ("new.gpkg", "new", "features"),
    ],
)
def test_the_layer_is_named_after_what_it_holds(survey, file, inside, layer):
    (survey.project.folder / "sites").mkdir()
    survey.write(file, things(2), COLUMNS, layer=inside)
    assert survey.init(file)["layer"] == layer
    assert survey.project.ogrdelta("status", "policy.yaml", "-json").json["inserted"] == 2


def test_a_layer_whose_name_ends_in_a_blank(survey):
    survey.write("a.gpkg", things(3), COLUMNS, layer="wells ")
    survey.write("b.gpkg", things(1), COLUMNS, layer="notes")
    survey.project.run("ogr2ogr", "-update", "a.gpkg", "b.gpkg")
    survey.init("a.gpkg")
    assert survey.project.ogrdelta("status", "policy.yaml", "-json").json["inserted"] == 3


@pytest.mark.parametrize(("rows", "passed", "ceilings"), [(12, 3, [0.45, 0.3]), (100, 5, [0.35, 0.05])])
def test_the_ceilings_let_a_handful_of_rows_go_and_no_more(survey, rows, passed, ceilings):
    survey.write("a.gpkg", things(rows), COLUMNS)
    policy = survey.init("a.gpkg")
    assert [policy["apply"][f"require_{what}_ratio_below"] for what in ("delta", "delete")] == ceilings
    survey.project.ogrdelta("commit", "policy.yaml")
    for deleted, status in (passed, 0), (passed + 1, 3):
        survey.write("a.gpkg", things(rows - deleted), COLUMNS)
        survey.project.ogrdelta("status", "policy.yaml", status=status)


def test_real_change_above_the_ceilings_keeps_them_and_says_so(survey):
    survey.write("a.gpkg", things(), COLUMNS)
    survey.write("b.gpkg", things(noise=5), COLUMNS)
    policy = survey.init("a.gpkg", "b.gpkg")
    assert "tolerance" not in policy["hash"]["geometry"]
    assert policy["apply"]["require_delta_ratio_below"] == 0.35
    assert_mentions(survey.comments(), "20 updated", "-accept")


def test_degrees_without_a_crs_get_a_grid_in_degrees(survey):
    survey.write("a.fgb", [("A", "x", "POINT (8 50)")], COLUMNS, crs=None)
    survey.write("b.fgb", [("A", "x", "POINT (8.0000001 50)")], COLUMNS, crs=None)
    survey.init("a.fgb")
    assert_mentions(survey.comments(), "source.crs")
    assert survey.runs("a.fgb", "b.fgb") == (0, 1, 0)


def test_an_unlabelled_crs_is_identified_from_the_other_delivery(survey):
    rows = [(f"P{i}", "x", f"POINT ({1150000 + 900 * i} {1900000 + 700 * i})") for i in range(9)]
    survey.write("a.geojson", rows, COLUMNS, crs=None)
    rows[4] = ("P4", "x", "POINT (1150000 1910000)")
    survey.write("b.gpkg", rows, COLUMNS, crs="EPSG:3435", options=["-t_srs", "EPSG:4269"])
    survey.init("a.geojson")
    assert_mentions(survey.comments(), "not degrees", "source.crs")
    assert survey.init("a.geojson", "b.gpkg")["source"]["fallback_crs"] == "EPSG:3435"
    assert survey.runs("a.geojson", "b.gpkg") == (0, 1, 0)


def test_a_crs_that_nothing_fits_is_not_guessed(survey):
    survey.write(
        "a.geojson", [(f"P{i}", "x", f"POINT ({7000 + i} 9000)") for i in range(5)], COLUMNS, crs=None
    )
    survey.write(
        "b.geojson", [(f"P{i}", "x", f"POINT (-140 -4{i})") for i in range(5)], COLUMNS, crs="EPSG:4326"
    )
    assert "fallback_crs" not in survey.init("a.geojson", "b.geojson")["source"]
    assert_mentions(survey.comments(), "source.crs")


@pytest.mark.parametrize(
    ("columns", "hashed"),
    [
        ("row_count,last_analyzed,view_definition", ["view_definition"]),
        ("size_bytes,modified,file_checksum", ["file_checksum"]),
        ("num_rows,owner,last_modified", ["last_modified"]),
        ("owner,comment,row_count", ["row_count"]),
        ("owner,comment,kind", []),
    ],
)
def test_a_catalogue_hashes_its_strongest_signal(survey, columns, hashed):
    survey.save("a.csv", f"table_name,{columns}", "a,1,1,1", "b,2,2,2", "c,3,3,3")
    survey.save("b.csv", f"table_name,{columns}", "a,9,9,1", "b,2,2,9", "d,3,3,3")
    policy = survey.init("-signals", "a.csv")
    assert (policy["identity_column"], policy["hash"]["attributes"]) == ("table_name", hashed)
    assert survey.runs("a.csv", "b.csv") == (1, len(hashed), 1)


def test_rows_without_the_strongest_signal_fall_back_on_the_next(survey):
    survey.save("a.csv", "table_schema,table_name,definition,row_count", "x,a,SELECT 1,1", "x,b,,5", "y,a,,7")
    policy = survey.init("-signals", "a.csv")
    assert policy["identity_column"] == ["table_schema", "table_name"]
    assert policy["hash"]["attributes"] == ["definition", "row_count"]


def test_a_damaged_or_missing_delivery_gives_no_policy(survey):
    survey.save("a.geojson", '{"type": "FeatureCollection", "features": [{"type": "Fea')
    for name in "a.geojson", "absent.gpkg":
        failed = survey.project.ogrdelta("init", name, status=1)
        assert (failed.stdout, name in failed.stderr) == ("", True)


def test_a_database_table_and_its_password(survey, database):
    layers.write(database.ogr, things(), COLUMNS)
    policy = survey.init(f"{database.ogr} password=hunter2")
    assert policy["identity_column"] == "code"
    assert "hunter2" not in survey.text
