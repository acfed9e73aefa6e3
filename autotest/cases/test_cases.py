"""Feeds deliveries to `ogr2ogr -f GPKG out.gpkg DELTA:policy.yaml`, and checks each delta.

The cases are in the YAML files of this folder. A case has a `name`, a `policy` that is laid over the default
one, and `steps`. A step has:

  its delivery   rows (id, v, WKT; or `columns`, then WKT) with `filler`, `crs`, `shape`, `format` and `cut`;
                 or `text`, a CSV file, with `encoding`; or `file`; or none of them: the same again
  policy         changes that hold from this step on
  args           more arguments for ogr2ogr
  expect         keys by kind, or a JSON file of them. Without it, all rows must be `inserted`
  refuse         words that the error must hold

Files are in the folder of real data, which is no part of the project, as some of it may not be passed on.
"""

import json
import os
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from osgeo import gdal, ogr, osr

from support import build, layers
from support.project import assert_mentions

TYPES = {"int": ogr.OFTInteger64, "float": ogr.OFTReal, "datetime": ogr.OFTDateTime}
SHAPES = {"point": ogr.wkbPoint, "polygon": ogr.wkbPolygon}
CASES = [
    pytest.param(
        case,
        id=case["name"],
        marks=[pytest.mark.real_data] if any("file" in step for step in case["steps"]) else [],
    )
    for file in sorted(Path(__file__).parent.glob("*.yaml"))
    for case in yaml.safe_load(file.read_text("utf-8"))
]


def write_rows(step, folder):
    """A column is `name` or `name:type`; without a type it takes that of its first value."""
    rows = step["rows"] + [[f"f{i}", "x", f"POINT({i} 9)"] for i in range(step.get("filler", 0))]
    path = folder / "things.gpkg"
    srs = osr.SpatialReference()
    srs.SetFromUserInput(step.get("crs", "EPSG:25832"))
    srs.SetAxisMappingStrategy(osr.OAMS_TRADITIONAL_GIS_ORDER)
    dataset = ogr.GetDriverByName("GPKG").CreateDataSource(str(path))
    layer = dataset.CreateLayer("things", srs, SHAPES.get(step.get("shape"), ogr.wkbUnknown))
    for i, column in enumerate(step.get("columns", ["id", "v"])):
        name, _, kind = column.partition(":")
        kind = kind or next((type(row[i]).__name__ for row in rows if row[i] is not None), "str")
        layer.CreateField(ogr.FieldDefn(name, TYPES.get(kind, ogr.OFTString)))
    layer.StartTransaction()
    for *values, wkt in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        for i, value in enumerate(values):
            feature[i] = value
        if wkt:
            feature.SetGeometry(ogr.CreateGeometryFromWkt(wkt))
        layer.CreateFeature(feature)
    layer.CommitTransaction()
    del layer, dataset
    if "format" in step:
        converted = path.with_suffix("." + step["format"])
        gdal.VectorTranslate(str(converted), str(path), format=layers.FORMATS[step["format"]][0])
        path = converted
    for suffix, share in step.get("cut", {}).items():
        part = path.with_suffix("." + suffix)
        os.truncate(part, int(part.stat().st_size * share))
    return path


def write_delivery(step, folder):
    if "file" in step:
        return build.REAL_DATA / step["file"]
    folder.mkdir()
    if "text" in step:
        path = folder / "things.csv"
        path.write_bytes(step["text"].encode(step.get("encoding", "utf-8")))
        return path
    return write_rows(step, folder) if "rows" in step else None


class Row(NamedTuple):
    kind: str | None
    key: str
    content: tuple  # the value of `v`, and the geometry's envelope


def read_rows(path, identity):
    def spelled(value):
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)

    columns = [name for name in ([identity] if isinstance(identity, str) else identity) if name != "geometry"]
    dataset = ogr.Open(str(path))
    rows = []
    for feature in dataset.GetLayer(0):
        fields = {name.lower(): value for name, value in feature.items().items()}
        shape = feature.GetGeometryRef()
        content = (fields.get("v"), shape.GetEnvelope() if shape and not shape.IsEmpty() else None)
        rows.append(Row(fields.get("delta_kind"), "|".join(spelled(fields[c]) for c in columns), content))
    return rows


def check_keys(step, rows, delivered):
    keys = [row.key for row in (delivered[-1] if delivered else rows)]
    expect = step.get("expect", {"inserted": keys or ["some rows"]})
    if isinstance(expect, str):
        expect = json.loads((build.REAL_DATA / expect).read_text("utf-8"))
    wanted = sorted((kind, str(key)) for kind in expect for key in expect[kind])
    assert sorted((row.kind, row.key) for row in rows) == wanted


def check_content(rows, delivered, keeps_features):
    """A row is as it was delivered: this time or, if it is deleted, before."""
    for row in rows:
        if row.kind != "deleted":
            assert row._replace(kind=None) in delivered[-1]
        elif keeps_features:
            assert any(row._replace(kind=None) in earlier for earlier in delivered)


@pytest.mark.parametrize("case", CASES)
def test_case(project, case):
    project.policy(**case.get("policy", {}))
    out = project.folder / "out.gpkg"
    delivered = []  # the rows of each step that has `rows`
    for number, step in enumerate(case["steps"], 1):
        print(f"step {number}")
        folder = project.folder / f"step{number}"
        project.policy(**step.get("policy", {}))
        if delivery := write_delivery(step, folder):
            project.policy(source={"path": str(delivery)})
        identity, arguments = project.settings["identity_column"], step.get("args", [])
        if "rows" in step:
            delivered.append(read_rows(folder / "things.gpkg", identity))

        out.unlink(missing_ok=True)
        before = project.stored()
        command = ["ogr2ogr", "-f", "GPKG", out.name, "DELTA:policy.yaml", *arguments]
        said = project.run(*command, status=1 if "refuse" in step else 0).stderr
        if "refuse" in step:
            assert project.stored() == before
            reason = said.split("with the following drivers")[0].replace(str(project.folder), "")
            assert_mentions(reason, *step["refuse"])
            continue
        rows = read_rows(out, identity)
        check_keys(step, rows, delivered)
        if delivered and "-select" not in arguments:
            check_content(rows, delivered, project.settings.get("store", {}).get("keep") != "hashes")
