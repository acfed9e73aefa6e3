"""Layers of QGIS as datasets that GDAL can read."""

from pathlib import Path
from typing import Any

from ogrdelta.library import Progress
from osgeo import gdal
from qgis.core import (
    QgsDataSourceUri,
    QgsFeatureRequest,
    QgsProcessingException,
    QgsProcessingFeatureSource,
    QgsProviderRegistry,
    QgsVectorFileWriter,
)

from ogrdelta_qgis.snapshot import LAYER_OPTIONS, Snapshot

# It hides the copy's row numbers, which would be taken for a possible key.
_VRT = """<OGRVRTDataSource><OGRVRTLayer name="rows">
<SrcDataSource relativeToVRT="1">{file}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"""


def copy_of(source: Any, stem: Path, context: Any, progress: Progress) -> Path:
    """Write the features of any layer to files of that stem, and return the dataset."""
    file, view = stem.with_suffix(".gpkg"), stem.with_suffix(".vrt")
    how = QgsVectorFileWriter.SaveVectorOptions()
    how.driverName, how.layerName, how.layerOptions = "GPKG", "rows", [*LAYER_OPTIONS, "SPATIAL_INDEX=NO"]
    writer = QgsVectorFileWriter.create(
        str(file), source.fields(), source.wkbType(), source.sourceCrs(), context.transformContext(), how
    )
    expected, rows = source.featureCount(), 0
    for feature in source.getFeatures(
        QgsFeatureRequest(), QgsProcessingFeatureSource.FlagSkipGeometryValidityChecks
    ):
        progress(min(1, rows / max(1, expected)))
        if writer.hasError() or not writer.addFeature(feature):
            break
        rows += 1
    failure = writer.hasError() and writer.errorMessage()
    del writer  # closes the file
    if failure or len(Snapshot(gdal.OpenEx(str(file), gdal.OF_VECTOR), "rows")) != rows:
        raise QgsProcessingException(
            f"Cannot copy {source.sourceName()} to {file}: {failure or 'it lacks rows'}"
        )
    view.write_text(_VRT.format(file=file.name))
    return view


def dataset_of(layer: Any) -> tuple[str, str | None]:
    """The file or database behind a layer, and the layer's name there if it holds several."""
    provider = layer.providerType()
    if provider not in ("ogr", "postgres", "delimitedtext"):
        raise QgsProcessingException(
            f"This needs a file or PostGIS, and {layer.name()} is neither. Export it"
        )
    if layer.subsetString():
        remedy = "Clear it. In a policy, write it as source.where"
        raise QgsProcessingException(f"{layer.name()} has a filter, which would be ignored. {remedy}")
    if provider == "postgres":
        uri = QgsDataSourceUri(layer.source())
        return f"PG:{uri.connectionInfo()}", ".".join(filter(None, [uri.schema(), uri.table()]))
    parts = QgsProviderRegistry.instance().decodeUri(provider, layer.source())
    name = "".join(parts.get(part) or "" for part in ("vsiPrefix", "path", "vsiSuffix"))
    dataset = gdal.OpenEx(name, gdal.OF_VECTOR) if provider == "ogr" else None
    if not dataset or dataset.GetLayerCount() < 2:
        return name, None
    return name, parts.get("layerName") or dataset.GetLayer(parts.get("layerId") or 0).GetName()
