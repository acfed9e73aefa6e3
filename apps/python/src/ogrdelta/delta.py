"""An open delta, its layers, and their rows as Arrow."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_int64, c_void_p
from itertools import count, takewhile
from typing import Any, Self

from ogrdelta import library
from ogrdelta.errors import Status, error_of
from ogrdelta.handle import Handle
from ogrdelta.items import members_of, outcome, warn
from ogrdelta.library import Progress, encode, encode_list, reporting

_COUNTS = ["inserted", "updated", "deleted", "rehashed", "unchanged", "held"]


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


class Layer(_Rows):
    """One layer's part of a delta."""

    name: str
    metadata: dict[str, Any]  # the members of `status -json`
    counts: dict[str, int]  # the rows of each kind, and those that are held
    schema_changes: list[str]  # a sentence for each
    refusal: str | None  # under `inspect`, why a guard refuses it
    tables: list[str]  # not those that open only by name

    def __init__(self, handle: Handle, pointer: c_void_p) -> None:
        c = library.load().c
        self._handle, self._pointer = handle, pointer
        self.metadata = members_of(library.decode_items(c.ogrdelta_metadata(pointer)))
        self.name = self.metadata["layer"]
        self.counts = {kind: self.metadata.get(kind, 0) for kind in _COUNTS}
        self.schema_changes = self.metadata.get("schema_changes", [])
        refusal = c.ogrdelta_refusal(pointer)
        self.refusal = refusal and library.load().redact(os.fsdecode(refusal))
        names = takewhile(bool, (c.ogrdelta_table_name(pointer, index) for index in count()))
        self.tables = [os.fsdecode(name) for name in names]

    def __repr__(self) -> str:
        counts = ", ".join(f"{rows:,} {kind}" for kind, rows in self.counts.items() if rows)
        return f"<ogrdelta.{type(self).__name__} {self.name}: {counts or 'no rows'}>"

    def table(self, name: str | None = None) -> "Table":
        """One of `tables`, or one such as `delta_before` or `delta_held`. The only one needs no name."""
        if name is None and len(self.tables) > 1:
            remedy = f"Take one, as in delta.table({self.tables[0]!r}), or go through delta.layers"
            raise error_of(Status.USAGE, f"this delta has several tables: {', '.join(self.tables)}. {remedy}")
        name, table = self.tables[0] if name is None else name, c_void_p()
        with self.handle() as handle:
            library.load().check("table_get", handle, encode(name), table)
            if not table:
                raise error_of(
                    Status.USAGE, f"this delta has no table {name}; it has {', '.join(self.tables)}"
                )
            return Table(self, name, library.load().c.ogrdelta_table_rows(table))

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table().__arrow_c_stream__()

    @contextmanager
    def handle(self) -> Iterator[c_void_p]:
        """The ogrdelta_delta of the C API. It stays open during the block, whatever another thread does."""
        with self._handle.retained():
            yield self._pointer


class Delta(Layer):
    """What `open` and `diff` give. It speaks for all its layers, so its counts are the totals. Closing it
    commits nothing."""

    layers: dict[str, Layer]  # in the policy's order; just one, unless it is a dataset
    is_dataset: bool
    warnings: list[str]

    def __init__(self, pointer: c_void_p) -> None:
        c = library.load().c
        super().__init__(Handle(pointer), pointer)
        parts = takewhile(bool, (c_void_p(c.ogrdelta_layer(pointer, index)) for index in count()))
        self.layers = {layer.name: layer for layer in (Layer(self._handle, part) for part in parts)}
        self.is_dataset = bool(c.ogrdelta_is_dataset(pointer))
        self.warnings = warn(map(os.fsdecode, iter(lambda: c.ogrdelta_take_warning(pointer), None)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def id(self) -> str | None:
        """DELTA_ID. A comparison has none."""
        return self.metadata.get("delta_id")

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
        self._handle.close()


class Table(_Rows):
    """One table of a delta. `len` gives its rows."""

    def __init__(self, layer: Layer, name: str, rows: int) -> None:
        self.name, self.layer, self._rows = name, layer, rows

    def __len__(self) -> int:
        return self._rows

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.layer._handle.stream(self.layer._pointer, self.name)
