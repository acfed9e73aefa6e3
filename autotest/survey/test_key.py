"""Which key `init` chooses."""

import json

import pytest

from support.project import assert_mentions


def at(i):
    return f"POINT ({500000 + 10 * i} 5600000)"


def key_of(policy):
    return policy["identity_column"], policy.get("duplicates", {}).get("mode")


@pytest.mark.parametrize(
    ("column", "number"),
    [("OBJECTID", lambda i: 3 * i + 5), ("id", lambda i: i + 1), ("parcel_id", lambda i: i)],
)
def test_a_row_number_is_neither_key_nor_hashed(survey, column, number):
    rows = [(number(i), f"owner {i}", f"P-{i}", at(i)) for i in range(20)]
    survey.write("a.gpkg", rows, f"{column} owner parcel_no geometry")
    policy = survey.init("a.gpkg")
    assert key_of(policy) == ("parcel_no", None)
    assert (policy["hash"]["attributes"], policy["hash"]["exclude"]) == (["owner"], [column])


def test_a_pair_of_columns_beats_an_amount_that_is_unique_by_chance(survey):
    survey.write(
        "a.gpkg", [(i * 7.5, f"D{i % 4}", i // 4, at(i)) for i in range(40)], "area district no geometry"
    )
    assert key_of(survey.init("a.gpkg")) == (["district", "no"], None)


def test_three_columns(survey):
    survey.save("a.csv", "site,day,layer", *(f"s{i % 3},d{i // 3 % 4},l{i // 12}" for i in range(60)))
    assert key_of(survey.init("a.csv")) == (["site", "day", "layer"], None)


@pytest.mark.parametrize("odd", ["P-7", None])
def test_a_nearly_unique_key_is_paired(survey, odd):
    rows = [(f"P-{i}", "x", at(i)) for i in range(200)] + [(odd, "x", at(200))]
    survey.write("a.gpkg", rows, "parcel_id v geometry")
    assert key_of(survey.init("a.gpkg")) == ("parcel_id", "pair")
    assert survey.runs("a.gpkg", "a.gpkg") == (0, 0, 0)


def test_one_repeat_is_found_among_more_rows_than_a_sample_holds(survey):
    lines = [f"K{i}" for i in range(140_000)]
    survey.save("a.csv", "code,v", *(f"{line},x" for line in lines))
    assert key_of(survey.init("a.csv")) == ("code", None)
    survey.save("a.csv", "code,v", *(f"{line},x" for line in [*lines, "K11"]))
    assert key_of(survey.init("a.csv")) == ("code", "pair")


def test_geometry_is_the_last_resort(survey):
    survey.write("a.gpkg", [(i + 1, "oak", at(i)) for i in range(20)], "id kind geometry")
    survey.write("b.gpkg", [(i, "ash" if i == 5 else "oak", at(i)) for i in range(1, 20)], "id kind geometry")
    assert key_of(survey.init("a.gpkg")) == ("geometry", "pair")
    assert_mentions(survey.comments(), "-key id")
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 1, 1)
    assert key_of(survey.init("a.gpkg", "-key", "ID")) == ("id", None)


def test_a_row_number_that_two_deliveries_show_stable_serves_when_nothing_else_does(survey):
    survey.write("a.gpkg", [(i + 1, f"k{i % 7}", at(i)) for i in range(20)], "id kind geometry")
    survey.write("b.gpkg", [(i + 1, f"k{i % 7}", at(i or 99)) for i in range(20)], "id kind geometry")
    assert key_of(survey.init("a.gpkg", "b.gpkg")) == ("id", None)
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 1, 0)


@pytest.mark.parametrize(
    ("names", "key", "counts"),
    [("aBcd", "id", (1, 1, 0)), ("daBc", "name", (2, 0, 1)), ("abc", "name", (0, 0, 0))],
)
def test_a_counting_id_beats_a_name_only_by_outlasting_it(survey, names, key, counts):
    for file, column in ("a.csv", "abc"), ("b.csv", names):
        survey.save(file, "id,name", *(f"{i + 1},{name}" for i, name in enumerate(column)))
    assert key_of(survey.init("a.csv", "b.csv")) == (key, None)
    assert survey.runs("a.csv", "b.csv") == counts


def test_a_row_number_that_shifted_does_not(survey):
    survey.write("a.gpkg", [(i + 1, "oak", at(i)) for i in range(20)], "id kind geometry")
    survey.write("b.gpkg", [(i + 1, "oak", at(i + (i > 15))) for i in range(19)], "id kind geometry")
    assert key_of(survey.init("a.gpkg", "b.gpkg"))[0] == "geometry"
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 0, 1)


@pytest.mark.parametrize("reissued", [lambda i: f"u{i + 500}", lambda i: f"u{(i + 9) % 30}"])
def test_an_id_that_the_export_deals_out_anew_loses_to_a_stable_column(survey, reissued):
    survey.write("a.gpkg", [(f"u{i}", f"street {i}", at(i)) for i in range(30)], "uuid address geometry")
    survey.write("b.gpkg", [(reissued(i), f"street {i}", at(i)) for i in range(30)], "uuid address geometry")
    assert key_of(survey.init("a.gpkg")) == ("uuid", None)
    assert key_of(survey.init("a.gpkg", "b.gpkg")) == ("address", None)
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 0, 0)


def test_a_primary_key_that_is_no_field(survey):
    rows = [(100 + 3 * i, "x", at(i)) for i in range(9)]
    survey.write("a.gpkg", rows, "site_id v geometry", options=["-lco", "FID=site_id"])
    survey.write("b.gpkg", rows[1:], "site_id v geometry", options=["-lco", "FID=site_id"])
    assert key_of(survey.init("a.gpkg")) == ("site_id", None)
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 0, 1)


def test_the_ids_of_geojson_features(survey):
    for name, value in ("a.geojson", "x"), ("b.geojson", "y"):
        features = [
            {"type": "Feature", "id": i, "properties": {"v": value if i == 7 else "x"}, "geometry": None}
            for i in (40, 7, 19)
        ]
        survey.save(name, json.dumps({"type": "FeatureCollection", "features": features}))
    assert key_of(survey.init("a.geojson")) == ("fid", None)
    assert survey.runs("a.geojson", "b.geojson") == (0, 1, 0)


def test_a_misspelt_key_gets_the_nearest_column(survey):
    survey.save("a.csv", "parcel_id,v", "a,1")
    failed = survey.project.ogrdelta("init", "a.csv", "-key", "parcel_di", status=2)
    assert_mentions(failed.stderr, "did you mean parcel_id")
    assert failed.stdout == ""
