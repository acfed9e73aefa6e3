"""A review in words."""

import os
import re
from typing import Any

import ogrdelta
from osgeo import ogr

from ogrdelta_qgis.review import Review, Row

_NOTES = {
    "ignored_columns": "Columns that are not compared",
    "splits": "Splits",
    "merges": "Merges",
    "unsure": "Matches that are unsure",
}
_UNSHOWN = {"delta_kind", "delta_changed_fields", "delta_shift", "delta_old_hash", "delta_new_hash"}


def counts(counted: dict[str, int]) -> str:
    shown = (kind for kind, rows in counted.items() if rows or kind not in ("rehashed", "held"))
    return ", ".join(f"{counted[kind]:,} {kind}" for kind in shown)


def plain(warning: str) -> str:
    """Without the SQL that the panel wrote for the rows that the user holds."""
    return re.sub(r"\n  HOLD=.*", "\n  held by you", warning)


def schema_lines(changes: list[str]) -> list[str]:
    return ["Changes of schema:", *(f"  {change}" for change in changes)] if changes else []


def metadata_lines(delta: ogrdelta.Delta, labels: dict[str, str]) -> list[str]:
    """Those items of the layers. In a dataset each stands once, behind the layers that have it."""
    lines: dict[str, list[str]] = {}
    for name, label in labels.items():
        for layer in delta.layers.values():
            if layer.metadata.get(name):
                lines.setdefault(f"{label}: {layer.metadata[name]}", []).append(layer.name)
    return [f"{', '.join(layers)}: " * delta.is_dataset + line for line, layers in lines.items()]


def layer_lines(delta: ogrdelta.Delta) -> list[str]:
    """What changes in each layer of a dataset."""
    lines = []
    for name, layer in delta.layers.items() if delta.is_dataset else ():
        changes = counts({kind: rows for kind, rows in layer.counts.items() if rows and kind != "unchanged"})
        lines.append(f"{name}: {'refused: ' if layer.refusal else ''}{changes or 'no changed rows'}")
    return lines


def notes(review: Review) -> str:
    """All that an approver must know besides the rows. A refusal comes first."""
    delta = review.delta
    guards = delta.metadata.get("guards")
    passed = f"Guards that are passed:\n{guards}" if guards else None
    found = [*schema_lines(delta.schema_changes), *map(plain, delta.warnings), *metadata_lines(delta, _NOTES)]
    return "\n".join(filter(None, [delta.refusal or passed, *found]))


def value(feature: Any, name: str, quoted: bool = True) -> str:
    """Text is quoted, and what cannot be seen in it is spelt out. Nothing, if the feature lacks the field."""
    index = feature.GetFieldIndex(name) if feature else -1
    if index < 0:
        return ""
    if not feature.IsFieldSetAndNotNull(index):
        return "null"
    found = feature.GetField(index)
    if feature.GetFieldType(index) != ogr.OFTString:
        return str(found if isinstance(found, int | float) else feature.GetFieldAsString(index))
    text = "".join(
        letter if letter.isprintable() else f"<U+{ord(letter):04X}>" for letter in os.fsdecode(found)
    )
    return f'"{text}"' if quoted else text


def summary(row: Row) -> list[str]:
    """The layer, the kind, the key, and what changed or why the row is held."""
    key = "|".join(value(row.feature, name, quoted=False) for name in row.section.key)
    kind = row.get("delta_kind") or "bad row"
    if row.section.is_held:
        return [row.section.layer.name, f"held: {kind}", key, _reason(row)]
    return [row.section.layer.name, kind, key, row.get("delta_changed_fields") or ""]


def _reason(row: Row) -> str:
    reason = os.fsdecode(row.feature.GetField(row.feature.GetFieldCount() - 1))
    return "held by you" if reason.startswith("HOLD=") else reason


def _shape(feature: Any) -> str:
    shape = feature and feature.GetGeometryRef()
    return "" if not feature else "null" if shape is None else shape.ExportToIsoWkt()[:1000]


def values(row: Row) -> list[tuple[str, str, str, bool]]:
    """Each field's name, its old and its new value, and whether it is a change. The changes come first."""
    is_held, key = row.section.is_held, row.section.key
    old, new = (row.feature, None) if row.get("delta_kind") == "deleted" else (row.before, row.feature)
    changed = f",{row.get('delta_changed_fields') or ''},"
    names = [name for name in row.feature.keys() if name not in _UNSHOWN]  # noqa: SIM118 (it is no dict)
    lines = [(name, value(old, name), value(new, name)) for name in names[: -1 if is_held else None]]
    if row.feature.GetGeomFieldCount():
        lines.append(("geometry", _shape(old), _shape(new)))
    if old and row.section.layer.metadata["keep"] == "hashes":
        lines = [(name, was if name in key else "(not kept)", now) for name, was, now in lines]
    marked = sorted(((*line, f",{line[0]}," in changed) for line in lines), key=lambda line: not line[3])
    if shift := row.get("delta_shift"):
        unit = "m" if row.feature.GetGeomFieldDefnRef(0).GetSpatialRef() else "units"
        marked.insert(sum(line[3] for line in marked), ("moved by", "", f"{shift:,.3f} {unit}", True))
    return [("held because", "", _reason(row), True), *marked] if is_held else marked


def promise(review: Review, output: str, replaces: bool) -> str:
    """What an approval will do."""
    if review.target:
        action = f"The changes will be applied to {review.target}, and then committed."
    elif output:
        action = (
            f"The changes will {'replace' if replaces else 'be written to'} {output}, and then be committed."
        )
    else:
        action = "The changes will be committed WITHOUT being handed on. No later delta will have them."
    whole = "All layers go together, as one run." if review.delta.is_dataset else None
    schema = "The schema changes too: see the notes." if review.delta.schema_changes else None
    held = "Held rows stay pending." if review.delta.counts["held"] else None
    passed = "Guards are passed, and that is recorded." if "guards" in review.delta.metadata else None
    return "\n\n".join(filter(None, [counts(review.delta.counts), action, whole, schema, held, passed]))
