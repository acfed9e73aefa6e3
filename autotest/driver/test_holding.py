"""Rows that are held back: bad ones under `bad_rows: hold`, and the changes that HOLD selects."""

import json
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from support import layers
from support.project import assert_mentions, warnings

COLUMNS = "id:str v:str n:str stamp:datetime geometry"
TODAY = datetime.now(UTC)
MODES = {
    "full": {},
    "skip": {"skip_if_unchanged": True},
    "stateful": {"mode": "stateful", "column": "stamp"},
    "rolling": {"mode": "rolling_window", "column": "stamp", "lookback_days": 7},
}


def row(number, days_ago=30, **changes):
    stamp = (TODAY - timedelta(days=days_ago)).isoformat(timespec="seconds")
    values = {"id": f"K{number}", "v": f"v{number}", "n": str(number), "stamp": stamp}
    return tuple((values | {"geometry": layers.square(20 * number)} | changes).values())


def week(*rows, without=()):
    """The rows of the first week, less some, and then these."""
    return [row(number) for number in range(1, 11) if number not in without] + list(rows)


def held(project, **options):
    with warnings():
        dataset = project.open(**options)
        return [layers.row_of(feature) for feature in dataset.GetLayerByName("delta_held")]


def live(project):
    return {row["id"]: row["v"] for row in project.look(SINCE=0).rows}


@pytest.fixture
def parcels(project):
    project.policy(
        hash={"attributes": ["v", "n"], "exclude": ["stamp"], "columns": {"n": {"type": "number"}}}
    )
    return project


@pytest.fixture
def holding(parcels):
    parcels.policy(bad_rows="hold")
    parcels.deliver(week(), COLUMNS)
    parcels.commit()
    return parcels


BAD_WEEK = week(
    row(1, 3, id=None),
    row(2, 3, v="new", n="two"),
    row(3, 3, v="new"),
    row(4, 3, id="K3"),
    row(5, 1, v="new"),
    row(11, 1),
    without=range(1, 7),
)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("keep", ["features", "hashes"])
def test_the_rest_is_loaded_and_the_mended_rows_a_week_later(parcels, mode, keep):
    parcels.policy(bad_rows={"mode": "hold"}, incremental=MODES[mode] or None, store={"keep": keep})
    parcels.deliver(week(), COLUMNS)
    parcels.commit()
    parcels.deliver(BAD_WEEK, COLUMNS)
    delta = parcels.commit()
    assert delta.changes == {"updated": ["K5"], "inserted": ["K11"], "deleted": ["K6"]}
    assert delta.metadata["HELD"] == "4"
    assert_mentions(delta.said, "4 rows are held back", '"K1", "K4"')
    assert {"K1", "K2", "K3", "K4"} < {row["stable_id"] for row in parcels.audit("delta_hashes")}

    for _ in range(2):
        again = parcels.commit()
        assert (again.changes, again.metadata["HELD"]) == ({}, "4")

    mended = [row(1, v="new"), row(2, v="new"), row(3, 3, v="new"), row(5, 1, v="new"), row(11, 1)]
    parcels.deliver(week(*mended, without=[1, 2, 3, 5, 6]), COLUMNS)
    delta = parcels.commit()
    assert (delta.changes, delta.metadata["HELD"], delta.said) == ({"updated": ["K1", "K2", "K3"]}, "0", "")


@pytest.mark.parametrize("format", ["gpkg", "csv", "geojson", "shp", "fgb"])
def test_delta_held_has_each_row_as_delivered_with_its_reason(holding, format):
    holding.deliver(BAD_WEEK, COLUMNS.replace("datetime", "str"), format=format)
    rows = held(holding, NUM_THREADS=3)
    assert [(row["id"], row["v"], row["n"], row["delta_kind"]) for row in rows] == [
        (None, "v1", "1", None),
        ("K2", "new", "two", None),
        ("K3", "new", "3", None),
        ("K3", "v4", "4", None),
    ]
    assert all(row["geometry"] for row in rows)
    for found, words in zip(rows, ["key is null", "two", "repeated", "repeated"], strict=True):
        assert_mentions(found["delta_reason"], f"things.{format}", words)


def test_one_run_names_all_bad_rows_by_default(parcels):
    parcels.deliver([*BAD_WEEK, row(12, n="twelve")], COLUMNS)
    assert_mentions(
        parcels.refusal(), "is null in 1 row", "repeated", "K3", "two", "twelve", "bad_rows: hold"
    )
    assert parcels.ogrdelta("status", "policy.yaml", status=1)
    assert len(held(parcels, INSPECT="ALL")) == 5
    with pytest.raises(RuntimeError, match="5 bad rows"):
        parcels.commit(INSPECT="ALL", ACCEPT="YES")
    assert not parcels.store.exists()


def test_the_list_of_bad_rows_has_a_cap(parcels):
    parcels.deliver([row(number, n=f"bad{number}") for number in range(500)], COLUMNS)
    message = parcels.refusal()
    named = message.count("column n")
    assert named > 5
    assert_mentions(message, '"bad0"', f'"bad{named - 1}"', f"and {500 - named} more", "bad_rows: hold")


def test_more_than_at_most_is_a_refusal_that_accept_does_not_pass(holding):
    holding.policy(bad_rows={"mode": "hold", "at_most": 3})
    holding.deliver(BAD_WEEK, COLUMNS)
    done = holding.ogrdelta("commit", "policy.yaml", "-accept", status=3)
    assert_mentions(done.stderr, "4 bad rows", "bad_rows.at_most", "two")
    holding.policy(bad_rows={"at_most": 4})
    done = holding.ogrdelta("commit", "policy.yaml", "-json")
    assert (done.json["held"], done.json["run"]) == (4, 2)
    assert_mentions(done.stderr, "warning", "held back")


def test_at_most_alone_is_not_ignored(parcels):
    parcels.policy(bad_rows={"at_most": 5})
    assert_mentions(parcels.refusal(), "bad_rows.at_most", "mode: hold")


@pytest.mark.parametrize(
    ("keyless", "deleted"),
    [
        (row(1, id=None, v="other", n="77"), ["K2"]),
        (row(1, id=None, geometry=layers.square(21)), ["K2"]),
        (row(12, id=None), ["K1", "K2"]),
    ],
    ids=["same shape", "same values", "a new row"],
)
def test_a_row_without_its_key_spares_only_the_row_that_it_plainly_is(holding, keyless, deleted):
    holding.deliver(week(keyless, without=[1, 2]), COLUMNS)
    assert holding.look().changes == {"deleted": deleted}


def test_what_a_hash_cannot_compare_is_no_likeness(parcels):
    parcels.policy(bad_rows="hold", store={"keep": "hashes"})
    parcels.deliver(week(), COLUMNS)
    parcels.commit()
    parcels.deliver(week(row(12, id=None, v="other", n="1"), row(13, id=None, n="bad"), without=[2]), COLUMNS)
    assert parcels.look().changes == {"deleted": ["K2"]}


@pytest.mark.parametrize("fast", ["YES", "NO"])
def test_a_malformed_geometry_in_a_geopackage(holding, fast, monkeypatch):
    monkeypatch.setenv("OGRDELTA_FAST_READ", fast)
    path = holding.deliver(week(row(2, v="new"), without=[2]), COLUMNS, options=["-lco", "SPATIAL_INDEX=NO"])
    with closing(sqlite3.connect(path)) as database, database:
        (column,) = database.execute("SELECT column_name FROM gpkg_geometry_columns").fetchone()
        database.execute(f"UPDATE things SET {column} = substr({column}, 1, 60) WHERE id = 'K1'")
    assert holding.look().changes == {"updated": ["K2"]}
    assert [(row["id"], row["geometry"]) for row in held(holding)] == [("K1", None)]


def as_text(format, shape, value):
    """Two rows: the first has that shape, and the second that value."""
    if format == "csv":
        return f'id,v,WKT\n1,a,"{shape or "POINT (1 1)"}"\n2,{value},"POINT (2 2)"\n'
    point = {"type": "Point", "coordinates": [1, 1]}
    features = [
        {"type": "Feature", "properties": {"id": key, "v": v}, "geometry": geometry}
        for key, v, geometry in [(1, "a", point | (shape or {})), (2, value, point)]
    ]
    if format == "geojsonl":
        return "".join(json.dumps(feature) + "\n" for feature in features)
    return json.dumps({"type": "FeatureCollection", "features": features})


@pytest.mark.parametrize(
    ("format", "shape"),
    [
        ("csv", "POINT (1 x)"),
        ("csv", "POLYGON ((1 1, 2"),
        ("geojsonl", {"coordinates": [1, True]}),
        ("geojson", {"coordinates": [1]}),
        ("geojson", {"coordinates": "1 1"}),
        ("geojson", {"coordinates": None}),
        ("geojson", {"type": "Polygon"}),
        ("geojson", {"type": "MultiLineString"}),
        ("geojson", {"type": "Circle"}),
    ],
    ids=str,
)
def test_a_malformed_geometry_in_text(project, format, shape):
    project.policy(source={"fallback_crs": "EPSG:4326"}, hash={"geometry": {"grid_size": "1 mm"}})
    project.deliver_text(as_text(format, None, "a"), format=format)
    project.commit()
    project.deliver_text(as_text(format, shape, "b"), format=format)
    assert_mentions(project.refusal(), f"things.{format}")
    project.policy(bad_rows="hold")
    assert [(str(row["id"]), row["delta_kind"]) for row in project.look().rows] == [("2", "updated")]
    assert [(str(row["id"]), row["geometry"]) for row in held(project)] == [("1", None)]


def test_no_bad_value_passes_because_gdal_warns_only_once(project):
    options = {"AUTODETECT_TYPE": "YES", "AUTODETECT_SIZE_LIMIT": "20"}
    project.policy(bad_rows="hold", source={"open_options": options}, hash={"geometry": {"method": "none"}})
    project.deliver_text("id,v\n" + "".join(f"{i},{i}\n" for i in range(99)) + "100,x\n101,y\n")
    assert_mentions(project.refusal(), "things.csv")


@pytest.mark.parametrize("format", ["shp", "geojson", "fgb"])
def test_a_cut_file_is_never_held(holding, format):
    path = holding.deliver(week(), COLUMNS.replace("datetime", "str"), format=format)
    path.write_bytes(path.read_bytes()[:-40])
    assert_mentions(holding.refusal(), "things")


def test_in_a_database_behind_a_mark(parcels, database):
    parcels.policy(bad_rows="hold", incremental=MODES["stateful"], source={"path": database.ogr})
    parcels.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    database.sql("CREATE TABLE things (id text, v text, n text, stamp int)")
    database.sql("INSERT INTO things SELECT 'K' || i, 'v' || i, i, i FROM generate_series(1, 9) i")
    parcels.commit()
    database.sql("UPDATE things SET id = CASE id WHEN 'K2' THEN 'K3' END WHERE id IN ('K1', 'K2')")
    database.sql("UPDATE things SET v = 'new', stamp = 20 WHERE id = 'K4'")
    delta = parcels.commit()
    assert (delta.changes, delta.metadata["HELD"]) == ({"updated": ["K4"]}, "3")
    database.sql("UPDATE things SET id = 'K' || n, v = 'mended' WHERE n IN ('1', '2')")
    assert parcels.commit().changes == {"updated": ["K1", "K2"]}


def test_under_pair_a_bad_row_holds_its_whole_key(parcels):
    parcels.policy(bad_rows="hold", duplicates="pair")
    parcels.deliver(week(row(11, id="K1"), row(12, id="K1")), COLUMNS)
    parcels.commit()
    parcels.deliver(week(row(11, id="K1", n="bad"), row(12, id="K1", v="new"), without=[2]), COLUMNS)
    assert parcels.look().changes == {"deleted": ["K2"]}
    assert [(row["n"], row["delta_kind"]) for row in held(parcels)] == [("bad", None), ("12", "updated")]


def test_rows_that_tie_are_held(holding):
    holding.policy(duplicates={"mode": "deduplicate", "order_by": ["stamp DESC"]})
    holding.deliver(week(row(1, v="tie"), row(2, 1, v="later")), COLUMNS)
    assert holding.look().changes == {"updated": ["K2"]}
    assert [row["v"] for row in held(holding)] == ["v1", "tie"]


def test_a_later_file_of_a_series_mends_a_row(parcels):
    parcels.policy(bad_rows="hold", source={"path": "day-{date}.csv", "complete": False})
    parcels.policy(hash={"geometry": {"method": "none", "grid_size": None}})
    counts = []
    for day, rows in enumerate(["A,a,1\nB,b,x", "C,c,3", "B,b,2", "D,d,4"], 1):
        (parcels.folder / f"day-2026010{day}.csv").write_text(f"id,v,n\n{rows}\n")
        delta = parcels.commit()
        counts.append((delta.changes["inserted"], delta.metadata["HELD"]))
    assert counts == [(["A"], "1"), (["C"], "1"), (["B"], "0"), (["D"], "0")]


@pytest.mark.parametrize("mode", MODES)
def test_hold_keeps_changes_until_they_are_let_through(parcels, mode):
    parcels.policy(incremental=MODES[mode] or None, apply={"require_delete_ratio_below": 0.2})
    parcels.deliver(week(), COLUMNS)
    parcels.commit()
    parcels.deliver(week(row(1, 3, v="doubtful"), row(2, 1, v="new"), without=range(1, 7)), COLUMNS)
    assert_mentions(parcels.refusal(), "require_delete_ratio_below")
    condition = "delta_kind = 'deleted' OR v = 'doubtful'"
    assert [row["delta_kind"] for row in held(parcels, HOLD=condition)] == ["updated", *["deleted"] * 4]
    delta = parcels.commit(HOLD=condition)
    assert (delta.changes, delta.metadata["HELD"], delta.metadata["DELETED"]) == (
        {"updated": ["K2"]},
        "5",
        "0",
    )
    assert len(live(parcels)) == 10
    assert parcels.commit(ACCEPT="YES").changes == {"updated": ["K1"], "deleted": ["K3", "K4", "K5", "K6"]}


def test_hold_sees_the_fields_of_detail_and_is_checked(holding):
    holding.deliver(week(row(1, geometry=layers.square(25)), row(2, v="new"), without=[1, 2]), COLUMNS)
    assert holding.export(HOLD="delta_shift > 2").changes == {"updated": ["K2"]}
    assert live(holding)["K2"] == "new"
    assert_mentions(holding.refusal(HOLD="colour = 1"), "HOLD", "colour")
    assert_mentions(holding.refusal(HOLD="v = 'x'", RUN="LAST"), "HOLD", "-where")


def test_a_null_time_is_selected_by_no_comparison(holding):
    holding.deliver(week(row(1, 1, v="new"), row(2, v="new", stamp=None), without=[1, 2]), COLUMNS)
    assert holding.look(HOLD="stamp > '2001-01-01'").changes == {"updated": ["K2"]}


def test_exporting_the_held_rows_commits_nothing(holding):
    holding.deliver(BAD_WEEK, COLUMNS)
    stored = holding.stored()
    holding.run("ogr2ogr", "held.csv", "DELTA:policy.yaml", "delta_held")
    assert len(layers.read(holding.folder / "held.csv")) == 4
    assert holding.stored() == stored


@pytest.mark.parametrize("command", [["commit"], ["filter", "out.gpkg"]], ids=lambda words: words[0])
def test_the_id_is_that_of_what_is_left(holding, command):
    holding.deliver(week(row(1, v="new"), without=[1]), COLUMNS)
    wanted = holding.look().metadata["DELTA_ID"]
    holding.deliver(week(row(1, v="new"), without=[1, 2]), COLUMNS)
    words = [command[0], "policy.yaml", *command[1:], "-id", wanted]
    assert_mentions(holding.ogrdelta(*words, status=1).stderr, wanted, "nothing was committed")
    assert not (holding.folder / "out.gpkg").exists()
    assert "1 held" in holding.ogrdelta(*words, "-hold", "delta_kind = 'deleted'").stdout
    assert holding.look().changes == {"deleted": ["K2"]}
