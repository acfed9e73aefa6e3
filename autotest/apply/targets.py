"""The three kinds of target behind one face, and the library's two calls without the cost of a process."""

import ctypes
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest
from osgeo import gdal

from support import build, layers, postgres
from support.layers import Row
from support.project import Project

_library = ctypes.CDLL(str(build.LIBRARY))


class _Error(ctypes.Structure):
    _fields_ = (("status", ctypes.c_int), ("message", ctypes.c_char * 4092))


class CallError(Exception):
    def __init__(self, status: int, message: str, outcome: dict[str, Any]) -> None:
        super().__init__(message)
        self.status, self.message, self.outcome = status, message, outcome


def _call(function: Any, policy: Path, options: dict[str, Any]) -> dict[str, Any]:
    pairs = [f"{name}={value}".encode() for name, value in options.items()]
    items, error = ctypes.POINTER(ctypes.c_char_p)(), _Error()
    listed = (ctypes.c_char_p * (len(pairs) + 1))(*pairs, None)
    status = function(bytes(policy), listed, None, None, ctypes.byref(items), ctypes.byref(error))
    outcome: dict[str, Any] = {"warning": ""}
    own, count = outcome, 0
    while items and items[count]:
        name, _, value = items[count].decode().partition("=")
        if name == "LAYER" and count:
            own = outcome.setdefault("layers", {}).setdefault(value, {})
        if name == "WARNING":
            outcome["warning"] += value
        else:
            own[name.lower()] = int(value) if value.isdigit() else value
        count += 1
    _library.CSLDestroy(items)
    if status:
        raise CallError(status, error.message.decode(), outcome)
    return outcome


class Target:
    """The table `things` of a target, which the project's policy names."""

    def __init__(self, project: Project, kind: str, database: postgres.Database | None) -> None:
        self.project, self.kind, self.database = project, kind, database
        self.path = project.folder / f"target.{kind}"
        self.name = database.ogr if database else str(self.path)
        ceilings = {"require_delete_ratio_below": 100}
        project.policy(apply={"mode": "upsert", "deletes": "hard", "target": self.name, **ceilings})

    def apply(self, **options: Any) -> dict[str, Any]:
        return _call(_library.ogrdelta_apply, self.project.policy_path, options)

    def verify(self, **options: Any) -> dict[str, Any]:
        return _call(_library.ogrdelta_verify_target, self.project.policy_path, options)

    def take(self, rows: list[Any], columns: Any = "id v geometry", **how: Any) -> dict[str, Any]:
        """Deliver and apply."""
        self.project.deliver(rows, columns, **how)
        return self.apply()

    def refusal(self, call: Any = None, **options: Any) -> str:
        """The message of an apply, or of `call`, that must fail and must leave both sides as they were."""
        before = self.dump(), self.project.stored()
        try:
            outcome = (call or self.apply)(**options)
        except CallError as error:
            assert (self.dump(), self.project.stored()) == before, error.message
            return error.message
        raise AssertionError(f"no refusal, but {outcome}")

    def load(self, rows: list[Any], columns: Any = "id v geometry", **how: Any) -> None:
        """Make the table as ogr2ogr would."""
        if self.kind == "sqlite":
            how["options"] = ["-dsco", "SPATIALITE=YES", *how.get("options", ())]
        layers.write(self.name, rows, columns, **how)

    def edit(self, *statements: str) -> None:
        """Run statements, with the spatial functions at hand."""
        if self.database:
            self.database.sql(";".join(statements))
            return
        dataset = gdal.OpenEx(self.name, gdal.OF_VECTOR | gdal.OF_UPDATE)
        for statement in statements:
            dataset.ReleaseResultSet(dataset.ExecuteSQL(statement))

    def sql(self, query: str) -> list[tuple[Any, ...]]:
        if self.database:
            return self.database.sql(query)
        with closing(sqlite3.connect(f"file:{self.path}?mode=rw", uri=True)) as connection:
            return connection.execute(query).fetchall()

    def features(self, table: str = "things") -> list[Row]:
        """All rows as GDAL reads them, each with its FID."""
        dataset = gdal.OpenEx(self.name, gdal.OF_VECTOR | gdal.OF_UPDATE)
        return [
            layers.row_of(feature) | {"FID": feature.GetFID()} for feature in dataset.GetLayerByName(table)
        ]

    def rows(self, columns: str = "id v geometry", table: str = "things") -> list[tuple[Any, ...]]:
        """The live rows, sorted."""
        live = (row for row in self.features(table) if row.get("retired_at") is None)
        return in_order([tuple(row[name] for name in columns.split()) for row in live])

    def ledger(self) -> list[tuple[Any, ...]]:
        return self.sql("SELECT run_id, action, status FROM ogrdelta_ledger ORDER BY entry")

    def dump(self) -> Any:
        """Something that changes whenever a table does; None for a file that is not there."""
        if not self.database:
            return self.path.read_bytes() if self.path.exists() else None
        names = self.sql(
            "SELECT format('%I.%I', schemaname, tablename) FROM pg_tables WHERE schemaname = 'public'"
        )
        tables = sorted(name for (name,) in names if "spatial_ref_sys" not in name)
        return {name: self.sql(f"SELECT xmin::text, t::text FROM {name} t ORDER BY 2") for name in tables}


def in_order(rows: list[Any]) -> list[Any]:
    return sorted(rows, key=lambda row: re.sub(r"\d+", lambda digits: digits[0].zfill(9), repr(row)))


def on(*kinds: str) -> pytest.MarkDecorator:
    """Run a test on these of pg, gpkg and sqlite."""
    return pytest.mark.parametrize("target", kinds, indirect=True)
