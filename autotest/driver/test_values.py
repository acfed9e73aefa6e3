"""Which differences between two values are a change."""

import math

import pytest

NOON = "2026-03-01T12:00:00"

# The type and value before, then a type, the same value in it, and a real edit.
CASES = {
    "null and empty": ("str", None, "str", None, ""),
    "empty and null": ("str", "", "str", "", None),
    "null and zero": ("int", None, "float", None, 0.0),
    "null and its token": ("str", None, "str", None, "NIL"),
    "null and false": ("bool", None, "int", None, 0),
    "null and NaN": ("float", math.nan, "float", math.nan, None),
    "minus zero": ("float", 0.0, "float", -0.0, 1e-300),
    "infinity": ("float", math.inf, "float", math.inf, -math.inf),
    "integer as real": ("int", 7, "float", 7.0, 7.5),
    "real as integer": ("float", 7.0, "int16", 7, 8),
    "number as text": ("int", 7, "str", "7", "7.01"),
    "other spellings of a number": ("float", 1250.5, "str", "1.2505e3", "1.2506e3"),
    "text as number": ("str", "7", "int", 7, 8),
    "leading zeros in text": ("str", "7", "str", "7", "007"),
    "true as one": ("bool", True, "int", 1, 0),
    "one as true": ("int", 1, "bool", True, False),
    "true as text": ("bool", True, "str", "true", "false"),
    "above 2^53": ("int", 2**53, "int", 2**53, 2**53 + 1),
    "above 2^53 as text": ("int", 2**63 - 2, "str", str(2**63 - 2), str(2**63 - 1)),
    "whole reals": ("float", 1e15, "int", 10**15, 10**15 + 1),
    "fourteen digits": ("float", 0.1 + 0.2, "float", 0.3, 0.3000000000001),
    "across a rounding edge": ("float", 1.000000000000049, "float", 1.000000000000051, 1.000000000001),
    "float32 widened": ("float32", 0.1, "float", 0.10000000149011612, 0.10001),
    "float32 narrowed": ("float", 123.456789, "float32", 123.456789, 123.46),
    "two zones": ("datetime", NOON + "Z", "datetime", "2026-03-01T17:45:00+05:45", NOON + "+01:00"),
    "no zone is UTC": ("datetime", NOON + "Z", "datetime", NOON, "2026-03-01T13:00:00"),
    "millisecond": ("datetime", NOON + ".123Z", "str", NOON + ".123+00:00", NOON + ".124Z"),
    "date and midnight": ("date", "2026-03-01", "datetime", "2026-03-01T00:00:00Z", "2026-03-01T00:00:01Z"),
    "before 1970": ("date", "1899-12-31", "str", "1899-12-31", "1900-01-01"),
    "NFD": ("str", "Z\u00fcrich", "str", "Zu\u0308rich", "Zurich"),
    "compatibility forms": ("str", "m\u00b2", "str", "m\u00b2", "m2"),
    "case": ("str", "oak", "str", "oak", "Oak"),
    "blanks": ("str", "oak", "str", "oak", "oak "),
    "long text": ("str", "a" * 100000, "str", "a" * 100000, "a" * 99999 + "b"),
    "binary": ("bytes", b"\0\1", "bytes", b"\0\1", b"\0\2"),
    "json": ("json", '{"a": 1, "b": [2]}', "json", '{"b":[2],"a":1.0}', '{"a": 1, "b": [2, 2]}'),
}


@pytest.mark.parametrize("name", CASES)
def test_noise_is_ignored_and_an_edit_is_caught(project, name):
    old_type, before, new_type, same, edited = CASES[name]
    format = "fgb" if "NaN" in name else "gpkg"  # SQLite turns NaN into null
    project.policy(hash={"null_token": "NIL"})
    project.deliver(
        [(1, before, "POINT (0 0)"), (2, before, "POINT (0 0)")], f"id v:{old_type} geometry", format=format
    )
    project.commit()
    project.deliver(
        [(1, same, "POINT (0 0)"), (2, edited, "POINT (0 0)")], f"id v:{new_type} geometry", format=format
    )
    assert project.look().changes == {"updated": [2]}


@pytest.mark.parametrize(
    ("kind", "before", "edited"),
    [
        ("strs", ["a", "b"], ["a,b"]),
        ("strs", ["a", "b"], ["b", "a"]),
        ("int32s", [1, 2], [12]),
        ("ints", [2**53], [2**53 + 1]),
        ("floats", [0.5, 1.5], [0.5, 1.25]),
        ("time", "12:00:00", "12:00:01"),
    ],
)
def test_lists_and_times(project, kind, before, edited):
    project.policy(hash={"geometry": {"grid_size": "1 mm"}})
    project.deliver([(1, before), (2, before)], f"id v:{kind}", format="geojson", crs=None)
    project.commit()
    project.deliver([(1, before), (2, edited)], f"id v:{kind}", format="geojson", crs=None)
    assert [(row["id"], row["v"]) for row in project.look().rows] == [(2, edited)]


@pytest.mark.parametrize("joint", ["", "|", ",", "\x1f", "\x01"])
def test_text_cannot_cross_into_the_next_column(project, joint):
    project.policy(hash={"attributes": ["v", "w"]})
    project.deliver([(1, f"a{joint}b", "c"), (2, "x", None)], "id v w")
    project.commit()
    project.deliver([(1, "a", f"b{joint}c"), (2, None, "x")], "id v w")
    assert project.look().changes == {"updated": [1, 2]}


def test_the_digest_does_not_depend_on_the_time_zone(project, monkeypatch):
    project.deliver([(1, NOON), (2, "2026-07-01T12:00:00")], "id v:datetime")
    hashes = []
    for zone in "UTC0", "NZST-12NZDT,M9.5.0,M4.1.0":
        monkeypatch.setenv("TZ", zone)
        hashes.append([row["delta_new_hash"] for row in project.export(DETAIL="YES", COMMIT="NO").rows])
    assert hashes[0] == hashes[1]
    assert len(set(hashes[0])) == 2
