"""A store of release 1.0, given the same delivery again, shows only the values that 1.0 misread. They come
out once and pass the guards; the supplier's own changes in that run are still judged.

The stores in release1/ were made by running this file on a build of 1.0, with OGRDELTA_KEEP_STORES set to
that folder. To add one, add a line to DELIVERIES and do the same.
"""

import gzip
import os
from dataclasses import dataclass, field
from datetime import date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any

import pytest

from support import by_hand
from support.project import assert_mentions

KEPT = Path(__file__).parent / "release1"
LONG = 12345678901234567891


def near_half(number):
    """Times that a float rounds to another millisecond than exact arithmetic does, and the end of a day."""
    start = datetime(2026, 1, 5, 23, 59, 59 - number % 28)
    return start + timedelta(microseconds=123_498 + number % 4 + 1000 * number)


@dataclass
class Delivery:
    """Each column has a type, a value that 1.0 read rightly, and one that it misread or None."""

    file: str | None
    write: Any
    key: Any
    columns: list[tuple[Any, Any, Any]]
    policy: dict[str, Any] = field(default_factory=dict)

    def deliver(self, project, request, edited=()):
        """The first 6 rows are read rightly. The 24 others have one misread value each, in turn."""
        misread = [i for i, (_, _, wrong) in enumerate(self.columns) if wrong is not None]
        rows = []
        for key in range(30):
            values = [right(key) if callable(right) else right for _, right, _ in self.columns]
            if key >= 6:
                column = misread[key % len(misread)]
                values[column] = self.columns[column][2]
            rows.append([key, int(key in edited), *values])
        columns = {"id": self.key, "edited": self.key}
        columns |= {f"c{i}": kind for i, (kind, _, _) in enumerate(self.columns)}
        project.policy(
            hash={"attributes": list(columns)[1:], "geometry": {"method": "none", "grid_size": None}},
            apply={"require_delta_ratio_below": 0.3},
            **self.policy,
        )
        where = project.folder / self.file if self.file else request.getfixturevalue("database")
        return self.write(where, columns, rows)


HASHES = {"store": {"keep": "hashes"}}
POSTGRESQL = [
    ("numeric", Decimal(1) / 3, LONG),
    ("numeric(20,0)", 5, LONG),
    ("numeric(12,2)", Decimal("1.10"), None),
    ("numeric", 10**20, None),
    ("real", "0.1", None),
    ("float8", 0.1 + 0.2, None),
    ("boolean", True, None),
    ("char(5)", "ab", None),
    ("date", date(2026, 1, 5), "infinity"),
    ("timestamptz", near_half, "0044-03-15 12:00Z BC"),
    ("timestamp", near_half, None),
    ("time", "10:00:40.1235", None),
    ("int[]", [1, 2], [1, None]),
    ("text[]", ["a,b", 'c"', " "], ["d\\e", ""]),
    ("real[]", "{0.1,NaN}", None),
    ("bytea", b"\0\xff", None),
    ("jsonb", '{"a": 1.50}', None),
    ("uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", None),
    ("interval", None, "1 day 2 hours"),
]
GEOPACKAGE = [
    ("MEDIUMINT", 7, 1.7),
    ("BOOLEAN", 1, "true"),
    ("REAL", 0.1, "12,5"),
    ("FLOAT", 0.1, None),
    ("DATE", "2026/01/05", "03.04.2026"),
    ("DATE", "2026-02-30", None),
    ("DATETIME", near_half, 1700000000),
    ("DATETIME", "2026-01-05 10:00:00+01", None),
    ("TEXT", "007", None),
]
DBASE = [
    (("N", 20, 0), 5, LONG),
    (("N", 24, 15), "0.333333333333333315", "12,5"),
    (("N", 30, 0), 2**70, None),
]
PARQUET = [
    (lambda pa: pa.uint64(), 5, LONG),
    (lambda pa: pa.decimal128(38, 18), Decimal("0.333333333333333333"), Decimal(LONG)),
    (lambda pa: pa.timestamp("us"), near_half, datetime(1960, 1, 5, 10, 0, 59, 500_000)),
    (lambda pa: pa.timestamp("ns", "+02:00"), lambda key: 40_123_498_000 + 137 * key, None),
    (lambda pa: pa.dictionary(pa.int8(), pa.string()), None, "007"),
    (lambda pa: pa.list_(pa.int32()), [1, 2], [1, None]),
]
GEOJSON = [
    (None, "2026-01-05", "12-03-04"),
    (None, near_half, "2026-01-05 10:30:00 PM"),
    (None, ["a,b", "c"], "a"),
    (None, lambda key: 0.1 * key if key % 2 else key, None),
    (None, lambda key: [key, "12", "a", 1.5][key % 4], None),
    (None, {"a": [0.1, None, "x/\n"], "b": {}}, None),
    (None, [0.1 + 0.2, 2], None),
    (None, True, None),
]
GML = [(None, "12.50", "1E3"), (None, 2**40, None), (None, "true", None), (None, "a 007", None)]
DELIVERIES = {
    "postgresql": Delivery(None, by_hand.postgresql, "int", POSTGRESQL),
    "postgresql_hashes": Delivery(None, by_hand.postgresql, "int", POSTGRESQL, HASHES),
    "geopackage": Delivery(
        "things.gpkg", by_hand.sqlite, "INTEGER", GEOPACKAGE, {"incremental": {"skip_if_unchanged": True}}
    ),
    "geopackage_hashes": Delivery("things.gpkg", by_hand.sqlite, "INTEGER", GEOPACKAGE, HASHES),
    "dbase_hashes": Delivery("things.dbf", by_hand.dbase, ("N", 9, 0), DBASE, HASHES),
    "dbase_key": Delivery(
        "things.dbf", by_hand.dbase, ("N", 9, 0), DBASE[:1], {"identity_column": ["id", "c0"]}
    ),
    "parquet_hashes": Delivery("things.parquet", by_hand.arrow, lambda pa: pa.int32(), PARQUET, HASHES),
    "geojson": Delivery("things.geojson", by_hand.geojson, None, GEOJSON),
    "geojsonseq_hashes": Delivery("things.geojsonl", by_hand.geojson, None, GEOJSON, HASHES),
    "gml_hashes": Delivery("things.gml", by_hand.gml, None, GML, HASHES),
}
NAMES = [pytest.param(name, marks=pytest.mark.parquet if "parquet" in name else ()) for name in DELIVERIES]


def ids(delta):
    return sorted({row["id"] for row in delta.rows})


@pytest.mark.parametrize("name", NAMES)
def test_misread_values_come_out_once_and_pass_the_guards(project, request, name):
    deliver = DELIVERIES[name].deliver
    source = deliver(project, request)
    if folder := os.environ.get("OGRDELTA_KEEP_STORES"):
        project.commit(SOURCE=source)
        Path(folder, f"{name}.store.gz").write_bytes(gzip.compress(project.stored(), mtime=0))
    project.store.write_bytes(gzip.decompress((KEPT / f"{name}.store.gz").read_bytes()))

    same = project.look(SOURCE=source, DETAIL="YES")
    assert ids(same) == list(range(6, 30))
    assert not any("," in (row["delta_changed_fields"] or "") for row in same.rows)
    assert_mentions(same.said, "earlier version")
    refusal = project.refusal(SOURCE=deliver(project, request, edited=range(10, 20)))
    assert_mentions(refusal, "require_delta_ratio_below")

    source = deliver(project, request, edited=[0])
    assert ids(project.commit(SOURCE=source)) == [0, *range(6, 30)]
    assert project.look(SOURCE=source).rows == []
    project.ogrdelta("verify", "policy.yaml")


def test_after_that_run_a_mass_change_in_the_last_digits_is_refused(project):
    def deliver(number):
        columns = {"id": ("N", 9, 0), "edited": ("N", 9, 0)} | {f"c{i}": c[0] for i, c in enumerate(DBASE)}
        rows = [[key, 0, number, "1", 1] for key in range(30)]
        return by_hand.dbase(project.folder / "things.dbf", columns, rows)

    project.store.write_bytes(gzip.decompress((KEPT / "dbase_hashes.store.gz").read_bytes()))
    DELIVERIES["dbase_hashes"].deliver(project, None)
    project.commit(SOURCE=deliver(LONG), ACCEPT="YES")
    assert_mentions(project.refusal(SOURCE=deliver(LONG + 1)), "require_delta_ratio_below")
