"""One look at a pending delta, and its approval. Nothing here touches the screen."""

import os
import shutil
import sqlite3
import sys
import weakref
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import mkdtemp
from typing import Any

import ogrdelta
from ogrdelta.errors import Status, error_of
from ogrdelta.library import Progress
from osgeo import ogr

from ogrdelta_qgis import snapshot
from ogrdelta_qgis.snapshot import Snapshot
from ogrdelta_qgis.work import part_of

KINDS = ["inserted", "updated", "deleted", "rehashed", "held"]


@dataclass(eq=False)
class Section:
    """A layer's changes, or its held rows. A review numbers the rows of its sections through, from 0."""

    layer: ogrdelta.Layer
    is_held: bool
    start: int  # the number of the first row
    rows: Snapshot
    before: Snapshot | None  # a row for each of `updated`
    updated: list[int] = field(default_factory=list)  # FIDs

    @property
    def key(self) -> list[str]:
        return list(self.layer.metadata["identity_column"].split(","))


@dataclass(frozen=True)
class Row:
    """A change or a held row. The features are OGR's."""

    section: Section
    feature: Any
    before: Any  # of an update that is not held; else None

    def get(self, name: str) -> Any:
        """None also if there is no such field."""
        index = self.feature.GetFieldIndex(name)
        return self.feature.GetField(index) if index >= 0 else None

    def condition(self) -> str:
        """OGR SQL that selects this row. Its hash stands in for a key that SQL cannot spell."""
        terms = [_equality(self.feature, name) for name in self.section.key]
        if None in terms:
            digest = "delta_old_hash" if self.get("delta_kind") == "deleted" else "delta_new_hash"
            terms += [_equality(self.feature, name) for name in (digest, "delta_kind")]
        return " AND ".join(filter(None, [*terms, _equality(self.feature, "delta_seq")]))


def _equality(feature: Any, name: str) -> str | None:
    index = feature.GetFieldIndex(name)
    if index < 0:
        return None
    column, kind = '"' + name.replace('"', '\\"') + '"', feature.GetFieldType(index)
    if not feature.IsFieldSetAndNotNull(index):
        return f"{column} IS NULL"
    if kind in (ogr.OFTInteger, ogr.OFTInteger64):
        return f"{column} = {feature.GetFieldAsInteger64(index)}"
    if kind == ogr.OFTReal:
        return f"{column} = {feature.GetFieldAsDouble(index)!r}"
    if kind in (ogr.OFTDate, ogr.OFTTime, ogr.OFTDateTime):
        return (
            f"CAST({column} AS character(40)) = '{feature.GetFieldAsString(index)}'"  # or zones are ignored
        )
    text = os.fsdecode(feature.GetFieldAsString(index))  # it gives bytes for what is not UTF-8
    if kind != ogr.OFTString:
        return None
    pattern = text.translate({ord(mark): "!" + mark for mark in "!%_"})  # `=` would ignore case
    pattern = pattern[:-1] + "_" if pattern.endswith("\\") else pattern  # no literal can end so
    return f"{column} LIKE '" + pattern.replace("'", "\\'") + "' ESCAPE '!'"


def _any_of(conditions: Sequence[str]) -> str:
    """Joined as a balanced tree, since OGR SQL limits the depth."""
    half = len(conditions) // 2
    return f"({_any_of(conditions[:half])}) OR ({_any_of(conditions[half:])})" if half else conditions[0]


def holds_of(rows: Iterable[tuple[str, str]]) -> list[str]:
    """Values for the option `hold`, from each row's layer and condition."""
    layers: dict[str, list[str]] = {}
    for layer, condition in sorted(rows):
        layers.setdefault(layer, []).append(condition)
    return [f"{layer}: {_any_of(conditions)}" for layer, conditions in layers.items()]


class Review:
    """It keeps what it was opened with, so that an approval is of the delta that was seen."""

    def __init__(self, policy: Path, options: dict[str, object], progress: Progress) -> None:
        self.policy, self.options = policy, options
        self._policy_bytes = policy.read_bytes()
        folder = mkdtemp(prefix="ogrdelta-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.path = Path(folder, "review.gpkg")
        scanning = part_of(progress, 0, 0.6)
        with ogrdelta.open(policy, inspect="ALL", detail=True, progress=scanning, **options) as self.delta:
            layers = self.delta.layers.values()
            changes, before, held = (
                [layer.table(name) for layer in layers] for name in (None, "delta_before", "delta_held")
            )
            copies = snapshot.take([*changes, *before, *held], self.path, part_of(progress, 0.6, 1))
        self.target: str | None = self.delta.metadata.get("apply_target")
        self.sections: list[Section] = []
        self.kinds: list[str] = []  # of each row
        self.digest = hash(tuple(self.delta.schema_changes))  # of the changes, whichever of them are held
        with closing(sqlite3.connect(self.path)) as file:
            for table, old in zip(changes, before, strict=True):
                if table in copies:
                    self._add(
                        Section(table.layer, False, len(self.kinds), copies[table], copies.get(old)), file
                    )
            for table in filter(len, held):
                self._add(Section(table.layer, True, len(self.kinds), copies[table], None), file)

    def _add(self, section: Section, file: sqlite3.Connection) -> None:
        self.sections.append(section)
        for fid, kind, hashes in section.rows.listing(file):
            self.digest += hash((section.layer.name, hashes))
            self.kinds.append("held" if section.is_held else sys.intern(kind))
            if self.kinds[-1] == "updated":
                section.updated.append(fid)

    def numbers(self, layer: str | None, kind: str | None) -> list[int]:
        """Of the rows of that layer and that kind. None stands for any."""
        return [
            number
            for section in self.sections
            if layer in (None, section.layer.name)
            for number in range(section.start, section.start + len(section.rows))
            if kind in (None, self.kinds[number])
        ]

    def row(self, number: int) -> Row:
        section = self.sections[bisect_right(self.sections, number, key=lambda section: section.start) - 1]
        fid, before = number - section.start + 1, None
        if section.before and self.kinds[number] == "updated":
            before = section.before[bisect_left(section.updated, fid) + 1]
        return Row(section, section.rows[fid], before)

    def approve(self, output: str, progress: Progress) -> str:
        """Hand the delta on, to the target or else to `output` if any, and commit. Says what was done."""
        if self.policy.read_bytes() != self._policy_bytes:
            raise error_of(
                Status.CONFLICT, "The policy has changed since it was opened. Nothing was committed."
            )
        options: dict[str, Any] = {**self.options, "delta_id": self.delta.id}
        if self.target:
            done = ogrdelta.apply(self.policy, progress=progress, **options)
            tables = [own["table"] for own in done.get("layers", {"": done}).values()]
            handed_on = f"{', '.join(tables)} in {done['target']} {'are' if tables[1:] else 'is'} up to date."
        else:
            with ogrdelta.open(self.policy, progress=part_of(progress, 0, 0.5), **options) as delta:
                done = delta.export(output, progress=part_of(progress, 0.5, 1)) if output else {}
                if "objection" in done:
                    raise error_of(Status.FAILED, f"Nothing was committed, because {done['objection']}.")
                progress(1)
                done["run"] = delta.commit()
            handed_on = f"The changes are in {output}." if output else "The changes were not handed on."
        run = (
            f"Run {done['run']} is committed." if done["run"] else "Nothing changed, so there is no new run."
        )
        return "\n".join(filter(None, [f"{run} {handed_on}", done.get("lacks"), *done.get("warnings", [])]))
