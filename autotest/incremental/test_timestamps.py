"""`stateful` and `rolling_window`: a timestamp chooses the rows to look at, and the hash decides."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from support.project import assert_mentions


def day(number):
    return f"2020-01-{number:02}T00:00:00Z"


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat(timespec="milliseconds")


def deliver(project, format="gpkg", kind="datetime", **rows):
    """Each keyword is a key, with its value and its stamp."""
    table = [(key, *row, "POINT (0 0)") for key, row in rows.items()]
    project.deliver(table, f"id:str v:str stamp:{kind} geometry", format=format)


@pytest.fixture
def stateful(project):
    project.policy(incremental={"mode": "stateful", "column": "stamp"}, hash={"exclude": ["stamp"]})
    return project


@pytest.fixture
def window(project):
    incremental = {"mode": "rolling_window", "column": "stamp", "lookback_days": 7}
    project.policy(incremental=incremental, hash={"exclude": ["stamp"]})
    return project


@pytest.mark.parametrize("complete", [True, False])
@pytest.mark.parametrize("format", ["gpkg", "csv", "geojson", "shp", "fgb"])
@pytest.mark.parametrize(
    ("kind", "stamp"),
    [("datetime", day), ("date", lambda n: day(n)[:10]), ("int", int)],
    ids=["datetime", "date", "int"],
)
def test_rows_from_the_mark_on_and_without_a_stamp_are_read(stateful, format, kind, stamp, complete):
    stateful.policy(source={"complete": complete})
    old, mark, new = stamp(2), stamp(9), stamp(10)
    deliver(
        stateful,
        format,
        kind,
        old=("x", old),
        tie=("x", mark),
        null=("x", None),
        new=("x", old),
        touched=("x", old),
    )
    assert len(stateful.commit().rows) == 5
    deliver(
        stateful,
        format,
        kind,
        old=("y", old),
        tie=("y", mark),
        null=("y", None),
        new=("y", new),
        touched=("x", new),
    )
    assert stateful.look().changes == {"updated": ["new", "null", "tie"]}


@pytest.mark.parametrize("format", ["gpkg", "csv", "geojson", "sqlite"])
def test_the_mark_is_an_instant_whatever_the_zone(stateful, format):
    deliver(stateful, format, a=("x", day(1)), b=("x", day(1)), mark=("x", day(5)))
    stateful.commit()
    after, before = "2020-01-04T20:00:00-05:00", "2020-01-05T01:00:00+02:00"
    deliver(stateful, format, a=("y", after), b=("y", before), mark=("x", day(5)))
    assert "a" in stateful.look().changes["updated"]


def test_a_number_mark_is_exact_above_2_to_the_53(stateful):
    deliver(stateful, kind="int", below=("x", 2**53 + 2), mark=("x", 2**53 + 3))
    stateful.commit()
    deliver(stateful, kind="int", below=("y", 2**53 + 2), mark=("y", 2**53 + 3))
    assert stateful.look().changes == {"updated": ["mark"]}


def test_the_mark_moves_only_with_a_commit(stateful):
    deliver(stateful, a=("x", day(1)), b=("x", day(1)))
    stateful.commit()
    deliver(stateful, a=("y", day(2)), b=("x", day(9)))
    stateful.export(COMMIT="NO")
    assert stateful.commit().changes == {"updated": ["a"]}
    deliver(stateful, a=("z", day(3)), b=("x", day(9)))
    assert stateful.look().changes == {}


def test_rows_before_the_initial_value_are_never_taken(stateful):
    stateful.policy(incremental={"initial_value": day(5)})
    deliver(stateful, old=("x", day(4)), first=("x", day(5)))
    assert stateful.commit().changes == {"inserted": ["first"]}
    deliver(stateful, old=("x", day(4)), older=("x", day(1)), first=("x", day(5)), new=("x", day(6)))
    assert stateful.look().changes == {"inserted": ["new"]}
    assert stateful.look(FORCE="YES").changes == {"inserted": ["new"], "unchanged": ["first"]}


def test_a_row_from_the_future_does_not_blind_the_mark(stateful):
    deliver(stateful, a=("x", day(1)), typo=("x", "9999-12-31T00:00:00Z"))
    stateful.commit()
    deliver(stateful, a=("y", ago(seconds=-1)), typo=("x", "9999-12-31T00:00:00Z"))
    assert stateful.look().changes == {"updated": ["a"]}


def test_a_new_column_for_the_mark_starts_afresh(stateful):
    stateful.deliver([(1, "x", 900, 1), (2, "x", 900, 1)], "id v stamp revision")
    stateful.commit()
    stateful.policy(incremental={"column": "revision"})
    stateful.deliver([(1, "y", 900, 2), (2, "x", 900, 1)], "id v stamp revision")
    assert stateful.look().changes == {"updated": [1]}


def test_a_missing_or_unreadable_stamp_is_an_error(stateful):
    stateful.deliver([(1, "x")], "id v")
    assert_mentions(stateful.refusal(), "stamp")
    deliver(stateful, a=("x", day(1)))
    stateful.commit()
    deliver(stateful, kind="str", a=("y", "yesterday"))
    assert_mentions(stateful.refusal(), "stamp", "yesterday")


@pytest.mark.parametrize("mode", ["stateful", "window"])
@pytest.mark.parametrize("complete", [True, False])
def test_a_pass_over_the_keys_finds_deletes_and_late_inserts(request, mode, complete):
    project = request.getfixturevalue(mode)
    project.policy(source={"complete": complete})
    recent = ago(hours=1)
    deliver(project, kept=("x", day(1)), gone=("x", day(1)), mark=("x", recent))
    project.commit()
    deliver(project, kept=("x", day(1)), late=("whole", day(2)), mark=("x", recent))
    delta = project.look()
    assert delta.changes == ({"inserted": ["late"], "deleted": ["gone"]} if complete else {})
    assert [row["v"] for row in delta.rows if row["id"] == "late"] == ["whole"] * complete


def test_a_repeated_key_is_found_among_old_rows(stateful):
    deliver(stateful, twice=("x", day(1)), mark=("x", day(5)))
    stateful.commit()
    rows = [("twice", "x", day(1)), ("twice", "y", day(6)), ("mark", "x", day(5))]
    stateful.deliver([(*row, "POINT (0 0)") for row in rows], "id v stamp:datetime geometry")
    assert_mentions(stateful.refusal(), "twice")


@pytest.mark.parametrize("mode", ["stateful", "window"])
def test_force_warns_of_what_the_stamp_hid(request, mode):
    project = request.getfixturevalue(mode)
    deliver(project, sneaky=("x", day(1)), honest=("x", ago(hours=2)))
    project.commit()
    deliver(project, sneaky=("y", day(1)), honest=("y", ago(hours=1)))
    assert project.look().changes == {"updated": ["honest"]}
    forced = project.export(FORCE="YES")
    assert forced.changes == {"updated": ["honest", "sneaky"]}
    assert "sneaky" in forced.said
    assert "honest" not in forced.said


def test_a_rehash_reads_everything(stateful):
    deliver(stateful, old=("x", day(1)), sneaky=("x", day(1)), mark=("x", day(5)))
    stateful.commit()
    stateful.policy(policy_version="2", hash={"null_token": "NIL"})
    deliver(stateful, old=("x", day(1)), sneaky=("y", day(1)), mark=("x", day(5)))
    assert stateful.look().changes == {"updated": ["sneaky"], "rehashed": ["mark", "old"]}


def test_where_and_the_mark_both_hold(stateful):
    stateful.policy(source={"where": "v = 'x' OR v = 'y'"})
    deliver(stateful, old=("x", day(1)), mark=("x", day(5)))
    stateful.commit()
    deliver(stateful, old=("y", day(1)), mark=("y", day(5)), other=("z", day(6)), null=("z", None))
    assert stateful.look().changes == {"updated": ["mark"]}


@pytest.mark.parametrize("kind", ["timestamptz", "timestamp"])
def test_the_filter_is_pushed_down_to_postgis(stateful, database, kind):
    database.sql(
        f"ALTER DATABASE {database.name} SET timezone = 'Pacific/Auckland';"
        f"CREATE TABLE readings (id int, divisor int, stamp {kind});"
        f"INSERT INTO readings VALUES (1, 1, '2019-01-01Z'), (2, 1, '{day(5)}'), (3, 1, NULL);"
        "CREATE VIEW things AS SELECT id, 12 / divisor AS v, stamp FROM readings"
    )
    stateful.policy(source={"path": database.ogr, "layer": "things", "complete": False})
    assert stateful.commit().changes == {"inserted": [1, 2, 3]}
    # The server now fails if it has to produce the old row.
    database.sql("UPDATE readings SET divisor = CASE id WHEN 1 THEN 0 ELSE 2 END")
    assert stateful.look().changes == {"updated": [2, 3]}
    assert_mentions(stateful.refusal(FORCE="YES"), "division by zero")


@pytest.mark.parametrize("complete", [True, False])
def test_the_window_catches_late_edits_and_drops_what_it_has_seen(window, complete):
    window.policy(source={"complete": complete})
    stamps = {"outside": ago(days=8), "inside": ago(days=6), "seen": ago(hours=1), "null": None}
    deliver(window, **{key: ("x", stamp) for key, stamp in stamps.items()})
    assert len(window.commit().rows) == 4
    deliver(window, **{key: ("x" if key == "seen" else "y", stamp) for key, stamp in stamps.items()})
    assert window.look().changes == {"updated": ["inside", "null"]}


def test_after_a_pause_the_window_reaches_back_to_the_last_run(window):
    window.policy(incremental={"lookback_days": 0.1 / 86400})
    deliver(window, old=("x", day(1)), meanwhile=("x", day(1)))
    window.commit()
    deliver(window, old=("y", day(1)), meanwhile=("y", ago(milliseconds=-2)))
    time.sleep(0.3)
    assert window.look().changes == {"updated": ["meanwhile"]}
