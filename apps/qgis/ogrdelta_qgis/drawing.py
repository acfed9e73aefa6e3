"""A review on the map: the old shapes under the new, and an outline around the row that is looked at."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
    QgsCoordinateReferenceSystem,
    QgsGeometry,
    QgsProject,
    QgsProviderRegistry,
    QgsProviderSublayerDetails,
    QgsSingleSymbolRenderer,
    QgsSymbol,
    QgsWkbTypes,
)
from qgis.gui import QgsRubberBand
from qgis.PyQt import sip
from qgis.PyQt.QtCore import Qt
from qgis.PyQt.QtGui import QColor

from ogrdelta_qgis.review import Review, Row
from ogrdelta_qgis.snapshot import Snapshot

_STYLES = {
    QgsWkbTypes.PointGeometry: "delta_points.qml",
    QgsWkbTypes.LineGeometry: "delta_lines.qml",
    QgsWkbTypes.PolygonGeometry: "delta.qml",
}


def colour_by_kind(layer: Any) -> None:
    if style := _STYLES.get(layer.geometryType()):
        layer.loadNamedStyle(str(Path(__file__).with_name(style)))


def _colour_all(layer: Any, colour: str) -> None:
    symbol = QgsSymbol.defaultSymbol(layer.geometryType())
    symbol.setColor(QColor(colour))
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))


def _layers(rows: Snapshot, name: str) -> list[Any]:
    """One for each type of geometry."""
    query = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers
    options = QgsProviderSublayerDetails.LayerOptions(QgsProject.instance().transformContext())
    found = query(str(rows.path), Qgis.SublayerQueryFlag.ResolveGeometryType) if len(rows) else []
    layers = [details.toLayer(options) for details in found]
    for layer in layers:
        layer.setName(name)
        layer.setReadOnly(True)
    return [layer for layer in layers if layer.geometryType() in _STYLES]


def _geometry(feature: Any) -> Any:
    geometry, shape = QgsGeometry(), feature and feature.GetGeometryRef()
    if shape:
        geometry.fromWkb(bytes(shape.ExportToIsoWkb()))
    return geometry


class Drawing:
    """`on_select` is told the numbers of the rows that the user selects on the map."""

    def __init__(self, iface: Any, review: Review, on_select: Callable[[list[int]], None]) -> None:
        self.canvas, self.on_select = iface.mapCanvas(), on_select
        self.bands: list[Any] = []
        held, changes = _layers(review.held, "held"), _layers(review.changes, "changes")
        before = _layers(review.before, "before")
        for layer in changes:
            colour_by_kind(layer)
        for layers, colour in (held, "#99CC79A7"), (before, "#99909090"):
            for layer in layers:
                _colour_all(layer, colour)
        self.signs = [(layer, -1) for layer in held] + [(layer, 1) for layer in changes]
        self.layers = held + changes + before
        self.crs = self.layers[0].crs() if self.layers else QgsCoordinateReferenceSystem()
        project = QgsProject.instance()
        self.group = project.layerTreeRoot().insertGroup(0, f"Review of {review.delta.metadata['layer']}")
        for layer in project.addMapLayers(self.layers, False) or []:
            self.group.addLayer(layer)
            layer.selectionChanged.connect(self._tell_selection)
        # In an empty project this sets the CRS and zooms out, which must not come after the zoom to a row.
        iface.layerTreeCanvasBridge().setCanvasLayers()
        if changes:
            iface.setActiveLayer(changes[0])  # for the selection tools

    def _tell_selection(self) -> None:
        present = ((layer, sign) for layer, sign in self.signs if not sip.isdeleted(layer))
        self.on_select([sign * fid for layer, sign in present for fid in layer.selectedFeatureIds()])

    def show(self, row: Row | None, zoom: bool = False) -> None:
        """The old shape is dashed, and lies under the new."""
        while self.bands:
            self.canvas.scene().removeItem(self.bands.pop())
        if not row:
            return
        is_gone = row.get("delta_kind") == "deleted"
        boxes = []
        for feature, is_old in (row.before, True), (row.feature, is_gone):
            if (geometry := _geometry(feature)).isEmpty():
                continue
            band = QgsRubberBand(self.canvas, geometry.type())
            band.setToGeometry(geometry, self.crs)
            band.setStrokeColor(QColor("#555555" if is_old else "black"))
            band.setLineStyle(Qt.PenStyle.DashLine if is_old else Qt.PenStyle.SolidLine)
            band.setFillColor(QColor("transparent"))
            band.setIconSize(16)
            band.setWidth(2)
            self.bands.append(band)
            boxes.append(band.asGeometry().boundingBox())
        if zoom and boxes:
            boxes[0].combineExtentWith(boxes[-1])
            boxes[0].scale(2.5)
            self.canvas.zoomToFeatureExtent(boxes[0])

    def remove(self) -> None:
        """The user may have removed any of it already."""
        self.show(None)
        project = QgsProject.instance()
        project.removeMapLayers([layer.id() for layer in self.layers if not sip.isdeleted(layer)])
        if not sip.isdeleted(self.group) and not self.group.children():
            self.group.parent().removeChildNode(self.group)
        self.canvas.refresh()
