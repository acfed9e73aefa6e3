"""An open delta, and its rows as Arrow."""

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import (
    CFUNCTYPE,
    PYFUNCTYPE,
    Structure,
    c_char_p,
    c_int64,
    c_size_t,
    c_void_p,
    py_object,
    pythonapi,
    sizeof,
)
from itertools import count, takewhile
from typing import Any, Self

from ogrdelta import library
from ogrdelta.errors import Status, error_of
from ogrdelta.items import members_of, outcome, warn
from ogrdelta.library import Progress, encode, encode_list, reporting

_COUNTS = ["inserted", "updated", "deleted", "rehashed", "unchanged", "held"]


class _ArrowArrayStream(Structure):
    _fields_ = [("getters", c_void_p * 3), ("release", CFUNCTYPE(None, c_void_p)), ("private_data", c_void_p)]


_CAPSULE_NAME = b"arrow_array_stream"  # a capsule does not copy it
_new_capsule = PYFUNCTYPE(py_object, c_void_p, c_char_p, c_void_p)(("PyCapsule_New", pythonapi))
_allocate = PYFUNCTYPE(c_void_p, c_size_t, c_size_t)(("PyMem_RawCalloc", pythonapi))


class _Rows(ABC):
    """The ways to take a table's rows. Each starts at the first row."""

    @abstractmethod
    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """The Arrow PyCapsule interface, which pyarrow, DuckDB and others read in batches."""

    def to_arrow(self) -> Any:
        """A pyarrow.Table. Geometry is GeoArrow's WKB, with its CRS."""
        import pyarrow

        return pyarrow.table(self)

    def to_geopandas(self) -> Any:
        """A GeoDataFrame. Integers and booleans get the types that hold nulls, so that none is rounded."""
        import geopandas
        import pandas
        import pyarrow

        table = self.to_arrow()
        exact = {pyarrow.type_for_alias(f"int{bits}"): f"Int{bits}" for bits in (16, 32, 64)}
        exact[pyarrow.bool_()] = "boolean"
        how = {"types_mapper": {kind: pandas.api.types.pandas_dtype(exact[kind]) for kind in exact}.get}
        # The mark is in a field's metadata, unless some package has registered GeoArrow's types.
        if any("geoarrow.wkb" in f"{field.type}{field.metadata}" for field in table.schema):
            return geopandas.GeoDataFrame.from_arrow(table, to_pandas_kwargs=how)
        return geopandas.GeoDataFrame(table.to_pandas(**how))


class Delta(_Rows):
    """What `open` and `diff` give. Its rows are those of its first table. Closing it commits nothing."""

    metadata: dict[str, Any]  # the members of `status -json`
    counts: dict[str, int]  # the rows of each kind, and those that are held
    warnings: list[str]
    refusal: str | None  # under `inspect`, why a guard refuses it
    tables: list[str]  # not those that open only by name

    def __init__(self, handle: c_void_p) -> None:
        c = library.load().c
        self._handle, self._lock = handle, threading.Lock()
        self._close = weakref.finalize(self, c.ogrdelta_close, handle)
        self._streams: list[int] = []
        self.metadata = members_of(library.decode_items(c.ogrdelta_metadata(handle)))
        self.counts = {kind: self.metadata.get(kind, 0) for kind in _COUNTS}
        self.warnings = warn(map(os.fsdecode, iter(lambda: c.ogrdelta_take_warning(handle), None)))
        refusal = c.ogrdelta_refusal(handle)
        self.refusal = refusal and library.load().redact(os.fsdecode(refusal))
        names = takewhile(bool, (c.ogrdelta_table_name(handle, index) for index in count()))
        self.tables = [os.fsdecode(name) for name in names]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        counts = ", ".join(f"{rows:,} {kind}" for kind, rows in self.counts.items() if rows)
        return f"<ogrdelta.Delta {self.tables[0]}: {counts or 'no rows'}>"

    @property
    def id(self) -> str | None:
        """DELTA_ID. A comparison has none."""
        return self.metadata.get("delta_id")

    def table(self, name: str | None = None) -> "Table":
        """The first table, or one such as `delta_before` or `delta_held`."""
        name, table = self.tables[0] if name is None else name, c_void_p()
        with self.handle() as handle:
            library.load().check("table_get", handle, encode(name), table)
            if not table:
                raise error_of(Status.USAGE, f"this delta has no table {name}")
            return Table(self, name, library.load().c.ogrdelta_table_rows(table))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._stream(self.tables[0])

    def export(
        self, output: str | os.PathLike[str], *arguments: str, progress: Progress | None = None
    ) -> dict[str, Any]:
        """Write the rows as ogr2ogr would with these options, and read them back. It commits nothing.

        The result has `warnings`; `objection` if the output is not the whole delta; and `lacks` if it does
        not hold some geometry or hashed values in full.
        """
        with self.handle() as handle, outcome() as (items, members), reporting(progress) as report:
            library.load().check(
                "export", handle, encode(output), encode_list(arguments), report, None, items
            )
        return members

    def commit(self) -> int | None:
        """Make the whole delta a run, and return its number; or None if nothing changed."""
        run = c_int64()
        with self.handle() as handle:
            library.load().check("commit", handle, run)
        return run.value or None

    def close(self) -> None:
        """A reader that has taken a stream can still finish it."""
        with self._lock:
            for address in self._streams:
                if release := _ArrowArrayStream.from_address(address).release:
                    release(address)
            self._streams.clear()
            self._close()

    @contextmanager
    def handle(self) -> Iterator[c_void_p]:
        """The ogrdelta_delta of the C API. It stays open during the block, whatever another thread does."""
        c = library.load().c
        with self._lock:
            if not self._close.alive:
                raise error_of(Status.FAILED, "the delta is closed")
            c.ogrdelta_retain(self._handle)
        try:
            yield self._handle
        finally:
            c.ogrdelta_close(self._handle)

    def _stream(self, name: str) -> object:
        # A destructor in ctypes would destroy an exception that is on its way. So the capsule has none: its
        # 40 bytes stay, and `close` releases a stream that no reader took.
        with self.handle() as handle:
            address = _allocate(1, sizeof(_ArrowArrayStream))
            if not address:
                raise MemoryError
            library.load().check("arrow_stream", handle, encode(name), address)
        with self._lock:
            self._streams.append(address)
        return _new_capsule(address, _CAPSULE_NAME, None)


class Table(_Rows):
    """One table of a delta. `len` gives its rows."""

    def __init__(self, delta: Delta, name: str, rows: int) -> None:
        self.name, self._delta, self._rows = name, delta, rows

    def __len__(self) -> int:
        return self._rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._delta._stream(self.name)
