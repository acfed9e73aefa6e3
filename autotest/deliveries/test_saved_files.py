"""CSV files and spreadsheets as people save them."""

import pytest

from support.project import assert_mentions

CLEAN = "id,name,area,built\n007,Köln,1234.5,2026-03-25\n008,Bonn,3,2026-04-03\n"
GERMAN = "id;name;area;built\r\n007;Köln;1234,5;25.03.2026\r\n008;Bonn;3,0;03.04.2026\r\n"

SAVED = {
    "semicolons": (CLEAN.replace(",", ";"), "utf-8"),
    "tabs": (CLEAN.replace(",", "\t"), "utf-8"),
    "bars": (CLEAN.replace(",", "|"), "utf-8"),
    "separator line": ("sep=;\n" + CLEAN.replace(",", ";"), "utf-8"),
    "byte order mark": (CLEAN, "utf-8-sig"),
    "Windows-1252": (GERMAN, "cp1252"),
    "UTF-16": (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
    "UTF-16, big-endian": ("\ufeff" + CLEAN, "utf-16-be"),
    "carriage returns": (CLEAN.replace("\n", "\r"), "utf-8"),
    "no last line end": (CLEAN.rstrip(), "utf-8"),
    "blank rows": (CLEAN.replace("\n", "\n\n,,,\n"), "utf-8"),
    "title": ("Parcel export, week 12\n\n" + CLEAN, "utf-8"),
    "padded title": ("Parcel export;;;\r\n;;;\r\n" + GERMAN, "utf-8"),
    "trailing separators": (CLEAN.replace("\n", ",,\n"), "utf-8"),
    "header in capitals and blanks": (CLEAN.replace("id,name,area", "ID, Name , AREA"), "utf-8"),
    "all quoted": ("".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()), "utf-8"),
    "blanks, but not before a quote": (CLEAN.replace(",", ", ").replace(" 1234.5", '"1234.5"'), "utf-8"),
    "decimal commas": (GERMAN, "utf-8"),
    "quoted decimal commas": (CLEAN.replace("1234.5", '"1234,5"'), "utf-8"),
    "thousands points": (GERMAN.replace("1234,5", "1.234,5"), "utf-8"),
    "thousands commas": (CLEAN.replace("1234.5", '"1,234.50"'), "utf-8"),
    "day first": (CLEAN.replace("2026-03-25", "25/03/2026").replace("2026-04-03", "03/04/2026"), "utf-8"),
    "month first": (CLEAN.replace("2026-03-25", "3/25/2026").replace("2026-04-03", "4/3/2026"), "utf-8"),
    "year first": (CLEAN.replace("-", "/"), "utf-8"),
    "named months": (
        CLEAN.replace("2026-03-25", "25-Mar-2026").replace("2026-04-03", "3 April 2026"),
        "utf-8",
    ),
}


@pytest.fixture(autouse=True)
def clean_first_week(project):
    rules = {"area": {"type": "number"}, "built": {"type": "datetime"}}
    geometry = {"method": "none", "grid_size": None}
    project.policy(hash={"geometry": geometry, "attributes": ["name", "area", "built"], "columns": rules})
    project.deliver_text(CLEAN)
    assert project.commit().changes == {"inserted": ["007", "008"]}


@pytest.mark.parametrize("name", SAVED)
def test_the_same_delta_as_from_the_clean_file(project, name):
    text, encoding = SAVED[name]
    project.deliver_text(CLEAN.replace("Köln", "Cöln"))
    expected = project.look(DETAIL="YES")["007"]

    project.deliver_text(text, encoding=encoding)
    assert project.look().changes == {}
    project.deliver_text(text.replace("Köln", "Cöln"), encoding=encoding)
    (row,) = project.look(DETAIL="YES").rows
    assert (row["delta_changed_fields"], row["delta_new_hash"]) == ("name", expected["delta_new_hash"])
    assert "Cöln" in row.values()


def test_another_spelling_is_emitted_in_the_standard_one(project):
    project.deliver_text(GERMAN.replace("1234,5", "1.234,75"))
    row = project.look()["007"]
    assert (str(row["area"]), row["built"][:10].replace("/", "-")) == ("1234.75", "2026-03-25")


@pytest.mark.parametrize("format", ["xlsx", "ods"])
def test_a_spreadsheet_with_a_title_and_blank_rows(project, format):
    rows = [
        (None, None, None, None),
        ("ID", "Name", "Area", "Built"),
        ("007", "Köln", "1234,5", "25.03.2026"),
        (None, None, None, None),
        ("008", "Bonn", "4", "03.04.2026"),
    ]
    project.deliver(rows, ["Parcel export", " ", "  ", "   "], format=format)
    assert project.look().changes == {"updated": ["008"]}


def test_an_ambiguous_date_names_the_key_that_settles_it(project):
    project.deliver_text(CLEAN.replace("2026-04-03", "03/04/2026"))
    assert_mentions(project.refusal(), "built", "03/04/2026", "date_order")
    project.policy(source={"date_order": "dmy"})
    assert project.look().changes == {}
    project.policy(source={"date_order": "mdy"})
    assert project.look().changes == {"updated": ["008"]}


def test_an_ambiguous_number_names_the_key_that_settles_it(project):
    project.deliver_text(CLEAN.replace("1234.5", "12").replace(",3,", ',"3,000",'))
    assert_mentions(project.refusal(), "area", "3,000", "decimal_separator")
    project.policy(source={"decimal_separator": ","})
    assert project.look().changes == {"updated": ["007"]}
    project.policy(source={"decimal_separator": "."})
    assert project.look().changes == {"updated": ["007", "008"]}


def test_the_policy_can_give_encoding_separator_and_header_row(project):
    project.policy(source={"encoding": "CP850", "separator": ";", "header_row": 2})
    project.deliver_text("a;b;c;d\r\n" + GERMAN.replace("Bonn", "Düren"), encoding="cp850")
    assert [(row["id"], row["name"]) for row in project.look().rows] == [("008", "Düren")]


def test_a_legacy_letter_far_down_the_file(project):
    filler = "".join(f"f{i},plain,1,2026-01-01\n" for i in range(9000))
    project.deliver_text(CLEAN.replace("007", filler + "007"), encoding="cp1252")
    assert project.look(KINDS="updated,deleted").changes == {}
    assert project.look(KINDS="unchanged")["007"]["name"] == "Köln"


def test_quoted_separators_and_line_ends_stay_in_their_cell(project):
    project.deliver_text(CLEAN.replace("Bonn", '"Bad; ""Go""\ndes,berg"'))
    assert project.look()["008"]["name"] == 'Bad; "Go"\ndes,berg'


def test_two_columns_of_one_name_are_an_error(project):
    project.deliver_text("id,name,area,built,Name\n007,Köln,1234.5,2026-03-25,a\n008,Bonn,3,2026-04-03,b\n")
    assert_mentions(project.refusal(), "name")


@pytest.mark.parametrize("format", ["csv", "shp", "xlsx"])
def test_an_empty_cell_is_null(project, format):
    columns = "id name:str area:float built:date"
    project.deliver([("007", None, None, None), ("008", None, None, None)], columns)
    project.commit()
    project.deliver([("007", "", None, None), ("008", "", 0.0, None)], columns, format=format)
    assert project.look().changes == {"updated": ["008"]}
