"""Writes deliveries without GDAL's writers, which would round the values that a test is about.

Each writer takes a path or a database, a mapping from column names to that format's own types, and rows. The
table is named `things`.
"""

import json
import sqlite3
import struct
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import date, time
from decimal import Decimal
from pathlib import Path
from typing import Any

from support.postgres import Database

Columns = Mapping[str, Any]
Rows = Sequence[Sequence[Any]]

_GEOPACKAGE = """
PRAGMA application_id = 0x47504B47; PRAGMA user_version = 10200;
CREATE TABLE gpkg_spatial_ref_sys (srs_name TEXT, srs_id INTEGER PRIMARY KEY, organization TEXT,
    organization_coordsys_id INTEGER, definition TEXT, description TEXT);
CREATE TABLE gpkg_contents (table_name TEXT PRIMARY KEY, data_type TEXT, identifier TEXT, description TEXT,
    last_change DATETIME, min_x DOUBLE, min_y DOUBLE, max_x DOUBLE, max_y DOUBLE, srs_id INTEGER);
CREATE TABLE gpkg_geometry_columns (table_name TEXT, column_name TEXT, geometry_type_name TEXT,
    srs_id INTEGER, z TINYINT, m TINYINT);
INSERT INTO gpkg_contents (table_name, data_type) VALUES ('things', 'attributes');
"""


def _declared(columns: Columns) -> str:
    return ", ".join(f'"{name}" {kind}' for name, kind in columns.items())


def _spelt(value: Any) -> str:
    return value.isoformat() if isinstance(value, date | time) else str(value)


def postgresql(database: Database, columns: Columns, rows: Rows) -> str:
    """The server parses each value from its text."""

    def cell(value: Any) -> Any:
        if isinstance(value, list):
            return [cell(item) for item in value]
        return value if value is None or isinstance(value, bytes) else _spelt(value)

    row = "(" + ", ".join(f"%s::{kind.removesuffix('PRIMARY KEY')}" for kind in columns.values()) + ")"
    database.sql(
        f"DROP TABLE IF EXISTS things; CREATE TABLE things ({_declared(columns)});"
        f"INSERT INTO things VALUES {', '.join([row] * len(rows))}",
        [cell(value) for values in rows for value in values],
    )
    return database.ogr


def sqlite(path: Path, columns: Columns, rows: Rows) -> Path:
    """A GeoPackage if the path ends in .gpkg."""
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as file, file:
        file.executescript("PRAGMA synchronous = OFF;" + (_GEOPACKAGE if path.suffix == ".gpkg" else ""))
        file.execute(f"CREATE TABLE things (fid INTEGER PRIMARY KEY, {_declared(columns)})")
        file.executemany(
            f"INSERT INTO things VALUES (NULL{', ?' * len(columns)})",
            [[_spelt(v) if isinstance(v, date | time | Decimal) else v for v in row] for row in rows],
        )
    return path


def geojson(path: Path, columns: Columns, rows: Rows) -> Path:
    """GeoJSONSeq if the path ends in .geojsonl. Neither has types."""

    def cell(value: Any) -> str:
        return str(value) if isinstance(value, Decimal) else json.dumps(value, default=_spelt)

    features = [
        '{"type":"Feature","geometry":null,"properties":{'
        + ",".join(f'"{name}":{cell(value)}' for name, value in zip(columns, row, strict=True))
        + "}}"
        for row in rows
    ]
    collection = '{"type":"FeatureCollection","features":[' + ",".join(features) + "]}"
    path.write_text("\n".join(features) if path.suffix == ".geojsonl" else collection)
    return path


def gml(path: Path, columns: Columns, rows: Rows) -> Path:
    """Without a schema, and so without types."""
    members = "".join(
        "<gml:featureMember><things>"
        + "".join(
            f"<{name}>{_spelt(value)}</{name}>"
            for name, value in zip(columns, row, strict=True)
            if value is not None
        )
        + "</things></gml:featureMember>"
        for row in rows
    )
    path.write_text(
        f'<FeatureCollection xmlns:gml="http://www.opengis.net/gml">{members}</FeatureCollection>', "utf-8"
    )
    return path


def dbase(path: Path, columns: Columns, rows: Rows) -> Path:
    """A type is a letter, a width and the decimals: ("N", 20, 0)."""
    size = 1 + sum(width for _, width, _ in columns.values())
    data = struct.pack("<4BIHH20x", 3, 126, 1, 1, len(rows), 33 + 32 * len(columns), size)
    for name, (letter, width, decimals) in columns.items():
        data += struct.pack("<11sc4xBB14x", name.encode(), letter.encode(), width, decimals)
    data += b"\r"
    for row in rows:
        data += b" "
        for value, (letter, width, _) in zip(row, columns.values(), strict=True):
            cell = ("" if value is None else _spelt(value)).encode()
            cell = cell.replace(b"-", b"") if letter == "D" else cell
            assert len(cell) <= width
            data += cell.ljust(width) if letter == "C" else cell.rjust(width)
    path.write_bytes(data + b"\x1a")
    path.with_suffix(".cpg").write_text("UTF-8")
    return path


def arrow(path: Path, columns: Columns, rows: Rows) -> Path:
    """Parquet, or Arrow's own format for a path in .arrow. A type is a function of the module pyarrow."""
    import pyarrow.ipc
    import pyarrow.parquet

    schema = pyarrow.schema({name: kind(pyarrow) for name, kind in columns.items()})
    records = [dict(zip(columns, row, strict=True)) for row in rows]
    if path.suffix == ".arrow":
        with pyarrow.ipc.new_file(path, schema) as writer:
            writer.write_table(pyarrow.Table.from_pylist(records, schema), max_chunksize=7)
        return path
    # Each row group has dictionaries of its own, as when a file is written in pieces.
    with pyarrow.parquet.ParquetWriter(path, schema) as writer:
        for start in range(0, len(rows), 7):
            writer.write_table(pyarrow.Table.from_pylist(records[start : start + 7], schema))
    return path


_FLATGEOBUF_TYPES = {
    "long": (7, "<q"),
    "ulong": (8, "<Q"),
    "double": (10, "<d"),
    "string": (11, ""),
    "datetime": (13, ""),
}


def _flat_table(fields: Mapping[int, bytes], children: Mapping[int, bytes]) -> bytes:
    """A FlatBuffers table behind an offset to it, in 8-byte slots. Each child starts with such an offset."""
    slots = sorted([*fields, *children])
    offsets = [8 + 8 * slots.index(i) if i in slots else 0 for i in range(slots[-1] + 1)]
    layout = struct.pack(f"<HH{len(offsets)}H", 4 + 2 * len(offsets), 8 + 8 * len(slots), *offsets)
    layout += bytes(-(4 + len(layout)) % 8)
    body, tail = struct.pack("<i4x", len(layout)), b""
    for i in slots:
        if i in children:
            (inner,) = struct.unpack_from("<I", children[i])
            body += struct.pack("<I4x", 8 + 8 * len(slots) - len(body) + len(tail) + inner)
            tail += children[i] + bytes(-len(children[i]) % 8)
        else:
            body += fields[i].ljust(8, b"\0")
    return struct.pack("<I", 4 + len(layout)) + layout + body + tail


def _flat_bytes(data: bytes) -> bytes:
    return struct.pack("<II", 4, len(data)) + data + b"\0"


def flatgeobuf(path: Path, columns: Columns, rows: Rows, *, counted: bool = True) -> Path:
    """Without geometry or an index. The types are those of _FLATGEOBUF_TYPES."""
    start = 8 + 8 * len(columns)
    vector, tables = struct.pack("<II", 4, len(columns)), b""
    for name, kind in columns.items():
        table = _flat_table({1: bytes([_FLATGEOBUF_TYPES[kind][0]])}, {0: _flat_bytes(name.encode())})
        vector += struct.pack("<I", start - len(vector) + len(tables) + struct.unpack_from("<I", table)[0])
        tables += table
    count = struct.pack("<Q", len(rows) if counted else 0)
    parts = [
        _flat_table({8: count, 9: b"\0"}, {0: _flat_bytes(b"things"), 7: vector.ljust(start, b"\0") + tables})
    ]
    for row in rows:
        cells = b""
        for number, (value, kind) in enumerate(zip(row, columns.values(), strict=True)):
            packing, spelt = _FLATGEOBUF_TYPES[kind][1], _spelt(value).encode()
            if value is not None:
                cells += struct.pack("<H", number)
                cells += struct.pack(packing, value) if packing else struct.pack("<I", len(spelt)) + spelt
        parts.append(_flat_table({}, {1: _flat_bytes(cells)}))
    path.write_bytes(b"fgb\3fgb\0" + b"".join(struct.pack("<I", len(part)) + part for part in parts))
    return path
