"""What a dataset says of its layers and fields, in a form that compares; and a delivery that says much."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from osgeo import gdal, ogr

from support import build


def described_domain(domain: Any) -> tuple[Any, ...]:
    if domain.GetDomainType() == ogr.OFDT_CODED:
        values = domain.GetEnumeration()
    elif domain.GetDomainType() == ogr.OFDT_GLOB:
        values = domain.GetGlob()
    else:
        values = (
            domain.GetMinAsDouble(),
            domain.IsMinInclusive(),
            domain.GetMaxAsDouble(),
            domain.IsMaxInclusive(),
        )
    policies = domain.GetSplitPolicy(), domain.GetMergePolicy()
    return domain.GetName(), domain.GetDescription(), domain.GetFieldType(), policies, values


def described(dataset: Any) -> dict[Any, Any]:
    """What a dataset says of its layers and their fields, other than ogrdelta's own."""
    dataset = gdal.OpenEx(dataset) if isinstance(dataset, str) else dataset
    found: dict[Any, Any] = {}
    for layer in map(dataset.GetLayer, range(dataset.GetLayerCount())):
        found[layer.GetName()] = [layer.GetMetadataItem(name) for name in ("ALIAS_NAME", "DESCRIPTION")]
        for field in layer.schema:
            if not field.GetName().startswith("delta_"):
                name = field.GetDomainName()
                found[layer.GetName(), field.GetName()] = {
                    "alias": field.GetAlternativeName(),
                    "comment": field.GetComment() if build.GDAL_VERSION >= (3, 7) else "",
                    "domain": name and described_domain(dataset.GetFieldDomain(name)),
                }
    return found


def relationships(dataset: Any) -> dict[str, Any]:
    dataset = gdal.OpenEx(dataset) if isinstance(dataset, str) else dataset
    return {
        link.GetName(): (
            (link.GetLeftTableName(), link.GetLeftTableFields()),
            (link.GetRightTableName(), link.GetRightTableFields()),
            (link.GetCardinality(), link.GetType(), link.GetForwardPathLabel(), link.GetBackwardPathLabel()),
        )
        for link in map(dataset.GetRelationship, dataset.GetRelationshipNames() or [])
    }


def write_survey(
    path: Path,
    rows: Iterable[Sequence[Any]] = ((1, 10, "A1"), (2, 30, "B2")),
    kinds: Mapping[int, str | None] | None = None,
) -> str:
    """A GeoPackage with the layer `things`, whose codes are numbers."""
    path.unlink(missing_ok=True)
    dataset = gdal.GetDriverByName("GPKG").Create(str(path), 0, 0, 0, gdal.GDT_Unknown)
    for domain in [
        ogr.CreateRangeFieldDomain("ids", "", ogr.OFTInteger, 0, 0, False, 99, True),
        ogr.CreateCodedFieldDomain("kinds", "", ogr.OFTInteger, 0, kinds or {10: "Oak", 20: "Élm", 30: None}),
        ogr.CreateGlobFieldDomain("tags", "A letter first", ogr.OFTString, 0, "[A-Z]*"),
    ]:
        assert dataset.AddFieldDomain(domain)
    layer = dataset.CreateLayer("things", None, ogr.wkbNone, ["DESCRIPTION=Counted in May"])
    for name, kind, domain in [
        ("id", ogr.OFTInteger, "ids"),
        ("v", ogr.OFTInteger, "kinds"),
        ("tag", ogr.OFTString, "tags"),
    ]:
        field = ogr.FieldDefn(name, kind)
        field.SetDomainName(domain)
        field.SetAlternativeName(f"The {name}'s \\ $1")
        if build.GDAL_VERSION >= (3, 7):
            field.SetComment(f"About the {name}")
        layer.CreateField(field)
    for row in rows:
        feature = ogr.Feature(layer.GetLayerDefn())
        feature["id"], feature["v"], feature["tag"] = row
        layer.CreateFeature(feature)
    return str(path)
