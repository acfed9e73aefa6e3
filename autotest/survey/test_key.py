"""Which key `init` chooses."""

import json
import random

import pytest

from support.project import assert_mentions

MATCHED = "stable_id", {}


def at(i):
    return f"POINT ({500000 + 10 * i} 5600000)"


def key_of(policy):
    return policy["identity_column"], policy.get("match", policy.get("duplicates", {}).get("mode"))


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


def test_without_a_sound_key_rows_are_matched(survey):
    survey.write("a.gpkg", [(i + 1, "oak", at(i)) for i in range(20)], "id kind geometry")
    survey.write("b.gpkg", [(i, "ash" if i == 5 else "oak", at(i)) for i in range(1, 20)], "id kind geometry")
    assert key_of(survey.init("a.gpkg", "-match=NO")) == ("geometry", "pair")
    assert key_of(survey.init("a.gpkg")) == MATCHED
    assert_mentions(survey.comments(), "no sound key", "-key id")
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 1, 1)
    assert key_of(survey.init("a.gpkg", "-key", "ID")) == ("id", None)


def test_a_counting_id_that_two_deliveries_show_stable_serves_when_nothing_else_does(survey):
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
    assert key_of(survey.init("a.gpkg", "b.gpkg")) == MATCHED
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 0, 1)


@pytest.mark.parametrize("reissued", [lambda i: f"u{i + 500}", lambda i: f"u{(i + 9) % 30}"])
def test_an_id_that_the_export_deals_out_anew_loses_to_a_stable_column(survey, reissued):
    survey.write("a.gpkg", [(f"u{i}", f"street {i}", at(i)) for i in range(30)], "uuid address geometry")
    survey.write("b.gpkg", [(reissued(i), f"street {i}", at(i)) for i in range(30)], "uuid address geometry")
    assert key_of(survey.init("a.gpkg")) == ("uuid", None)
    assert key_of(survey.init("a.gpkg", "b.gpkg")) == ("address", None)
    assert survey.runs("a.gpkg", "b.gpkg") == (0, 0, 0)


@pytest.mark.parametrize(
    ("column", "value", "remark"),
    [
        ("OBJECTID", lambda i: i + 1, "-key OBJECTID"),
        ("OBJECTID", lambda i: 3 * i + 7, "-key OBJECTID"),
        ("Comments", lambda i: f"see {i}", "Comments is free text"),
        ("Lage", lambda i: f"{i} m north of the gate", "Lage is free text"),
        ("name", lambda i: f"Park {min(i, 28)}", "no sound key"),
    ],
)
def test_row_numbers_free_text_and_repeated_names_are_no_keys(survey, column, value, remark):
    survey.write("a.gpkg", [(value(i), "oak", at(i)) for i in range(30)], f"{column} kind geometry")
    for deliveries in ["a.gpkg"], ["a.gpkg", "a.gpkg"]:
        assert key_of(survey.init(*deliveries)) == MATCHED
        assert_mentions(survey.comments(), remark)


def test_columns_that_are_unique_together_by_chance_are_no_key_beside_a_geometry(survey):
    survey.write("a.gpkg", [(f"k{i % 5}", f"c{i // 5}", at(i)) for i in range(20)], "kind colour geometry")
    assert key_of(survey.init("a.gpkg")) == MATCHED


def scattered(seed, count, moved=0.0):
    place, step = random.Random(seed).uniform, random.Random(0).uniform
    return [f"POINT ({place(0, 900) + step(-moved, moved)} {place(0, 900)})" for _ in range(count)]


@pytest.mark.parametrize("moved", [0, 0.3])
def test_an_id_that_is_new_for_the_same_features_is_no_key_and_no_change(survey, moved):
    for name, step in ("a", 0), ("b", moved):
        rows = [(f"{{{name}-{i}}}", "oak", place) for i, place in enumerate(scattered(1, 40, step))]
        survey.write(f"{name}.gpkg", rows, "GlobalID kind geometry")
    found = survey.diff("a.gpkg", "b.gpkg")
    assert (found["key"], found["ignored_columns"]) == (["stable_id"], ["GlobalID"])
    assert_mentions(found["key_reason"], "no sound key", "GlobalID does not stay")
    assert found["inserted"] == found["deleted"] == 0 and bool(found["updated"]) == bool(moved)


def test_one_delivery_cannot_vouch_for_a_global_id(survey):
    survey.write("a.gpkg", [(f"{{g{i}}}", f"P{i}", at(i)) for i in range(9)], "GlobalID pole_no geometry")
    policy = survey.init("a.gpkg")
    assert (policy["identity_column"], policy["hash"]["exclude"]) == ("pole_no", ["GlobalID"])
    survey.write("a.gpkg", [(f"{{g{i}}}", at(i)) for i in range(9)], "GlobalID geometry")
    assert key_of(survey.init("a.gpkg")) == ("GlobalID", None)
    assert_mentions(survey.comments(), "anew", "second delivery")


@pytest.mark.parametrize(("counter", "same_spots"), [("OBJECTID", 0), ("id", 0), ("OBJECTID", 15)])
def test_two_extracts_of_a_rolling_feed_share_no_id_and_it_is_still_the_key(survey, counter, same_spots):
    for year, count in (25, 50), (26, 60):
        places = scattered(0, same_spots) + scattered(year, count - same_spots)
        urgent = random.Random(year).sample(range(count), 4)
        rows = [(i + 1, f"{year}-{i * 7}", int(i in urgent), place) for i, place in enumerate(places)]
        survey.write(f"{year}.gpkg", rows, f"{counter} request_id urgent geometry")
    found = survey.diff("25.gpkg", "26.gpkg")
    assert (found["key"], found["counts"]) == (["request_id"], (60, 0, 50))
    assert_mentions(found["key_reason"], "rolling feed", "-match")


def test_matching_on_request(survey):
    survey.write("a.gpkg", [(f"P{i}", "x", at(i)) for i in range(9)], "stable_id v geometry")
    policy = survey.init("a.gpkg", "-match")
    assert key_of(policy) == ("our_stable_id", {}) and policy["hash"]["attributes"] == ["stable_id", "v"]
    assert survey.runs("a.gpkg", "a.gpkg") == (0, 0, 0)
    assert key_of(survey.init("a.gpkg", "-match", "-key", "stable_id")) == ("stable_id", {"mode": "links"})
    for words in ["-key", "v"], ["-signals"]:
        assert "-match" in survey.project.ogrdelta("init", "a.gpkg", "-match", *words, status=2).stderr
    survey.project.ogrdelta("diff", "a.gpkg", "a.gpkg", "-match", "-policy", "policy.yaml", status=2)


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
