"""One look at a pending delta, and its approval. Nothing here touches the screen."""

import os
import shutil
import weakref
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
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

KINDS = ["inserted", "updated", "deleted", "rehashed"]


@dataclass(frozen=True)
class Row:
    """A change or a held row. The features are OGR's."""

    feature: Any
    before: Any  # of an update that is not held; else None
    is_held: bool

    def get(self, name: str) -> Any:
        """None also if there is no such field."""
        index = self.feature.GetFieldIndex(name)
        return self.feature.GetField(index) if index >= 0 else None

    def condition(self, key: Sequence[str]) -> str:
        """OGR SQL that selects this row. Its hash stands in for a key that SQL cannot spell."""
        terms = [_equality(self.feature, name) for name in key]
        if None in terms:
            digest = "delta_old_hash" if self.get("delta_kind") == "deleted" else "delta_new_hash"
            terms += [_equality(self.feature, name) for name in (digest, "delta_kind")]
        return " AND ".join(filter(None, [*terms, _equality(self.feature, "delta_seq")]))


def _equality(feature: Any, name: str) -> str | None:
    index = feature.GetFieldIndex(name)
    if index < 0:
        return None
    field, kind = '"' + name.replace('"', '\\"') + '"', feature.GetFieldType(index)
    if not feature.IsFieldSetAndNotNull(index):
        return f"{field} IS NULL"
    if kind in (ogr.OFTInteger, ogr.OFTInteger64):
        return f"{field} = {feature.GetFieldAsInteger64(index)}"
    if kind == ogr.OFTReal:
        return f"{field} = {feature.GetFieldAsDouble(index)!r}"
    if kind in (ogr.OFTDate, ogr.OFTTime, ogr.OFTDateTime):
        return f"CAST({field} AS character(40)) = '{feature.GetFieldAsString(index)}'"  # or zones are ignored
    text = os.fsdecode(feature.GetFieldAsString(index))  # it gives bytes for what is not UTF-8
    if kind != ogr.OFTString:
        return None
    pattern = text.translate({ord(mark): "!" + mark for mark in "!%_"})  # `=` would ignore case
    pattern = pattern[:-1] + "_" if pattern.endswith("\\") else pattern  # no literal can end so
    return f"{field} LIKE '" + pattern.replace("'", "\\'") + "' ESCAPE '!'"


def any_of(conditions: Sequence[str]) -> str | None:
    """Joined as a balanced tree, since OGR SQL limits the depth."""
    if len(conditions) < 2:
        return conditions[0] if conditions else None
    half = len(conditions) // 2
    return f"({any_of(conditions[:half])}) OR ({any_of(conditions[half:])})"


class Review:
    """It keeps what it was opened with, so that an approval is of the delta that was seen."""

    def __init__(self, policy: Path, options: dict[str, object], progress: Progress) -> None:
        self.policy, self.options = policy, options
        self._policy_bytes = policy.read_bytes()
        folder = mkdtemp(prefix="ogrdelta-")
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        paths = [Path(folder, f"{name}.gpkg") for name in ("changes", "before", "held")]
        scanning = part_of(progress, 0, 0.6)
        with ogrdelta.open(policy, inspect="ALL", detail=True, progress=scanning, **options) as self.delta:
            snapshot.write(self.delta, None, paths[0], part_of(progress, 0.6, 0.85))
            snapshot.write(self.delta, "delta_before", paths[1], part_of(progress, 0.85, 0.95))
            snapshot.write(self.delta, "delta_held", paths[2], part_of(progress, 0.95, 1))
        self.changes, self.before, self.held = map(Snapshot, paths)
        self.key: list[str] = self.delta.metadata["identity_column"].split(",")
        self.target: str | None = self.delta.metadata.get("apply_target")
        # A row's number is its FID among the changes, or minus its FID among the held rows.
        self.numbers: dict[str, list[int]] = {kind: [] for kind in [*KINDS, "held"]}
        self.digest = 0  # of the changes, whichever of them are held
        for rows in self.changes, self.held:
            for fid, kind, hashes in rows.listing():
                self.digest += hash(hashes)
                self.numbers["held" if rows is self.held else kind].append(-fid if rows is self.held else fid)

    def row(self, number: int) -> Row:
        if number < 0:
            return Row(self.held[-number], None, is_held=True)
        feature, before = self.changes[number], None
        if feature["delta_kind"] == "updated":
            before = self.before[bisect_left(self.numbers["updated"], number) + 1]
        return Row(feature, before, is_held=False)

    def approve(self, output: str, progress: Progress) -> str:
        """Hand the delta on, to the target or else to `output` if any, and commit. Says what was done."""
        if self.policy.read_bytes() != self._policy_bytes:
            raise error_of(
                Status.CONFLICT, "The policy has changed since it was opened. Nothing was committed."
            )
        options: dict[str, Any] = {**self.options, "delta_id": self.delta.id}
        if self.target:
            done = ogrdelta.apply(self.policy, progress=progress, **options)
            handed_on = f"{done['table']} in {done['target']} is up to date."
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
