"""A review on the map: the old shapes under the new, and an outline around the row that is looked at."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qgis.core import (
    Qgis,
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

from ogrdelta_qgis.review import Review, Row, Section

_STYLES = {
    QgsWkbTypes.PointGeometry: "delta_points.qml",
    QgsWkbTypes.LineGeometry: "delta_lines.qml",
    QgsWkbTypes.PolygonGeometry: "delta.qml",
}


def colour_by_kind(layer: Any) -> None:
    if style := _STYLES.get(layer.geometryType()):
        layer.loadNamedStyle(str(Path(__file__).with_name(style)))


def _colour(layer: Any, role: str) -> None:
    if role == "changes":
        colour_by_kind(layer)
        return
    symbol = QgsSymbol.defaultSymbol(layer.geometryType())
    symbol.setColor(QColor("#99CC79A7" if role == "held" else "#99909090"))
    layer.setRenderer(QgsSingleSymbolRenderer(symbol))


def _layers(review: Review) -> dict[str, list[Any]]:
    """For each table of the review's copy, a layer for each type of geometry."""
    query = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers
    options = QgsProviderSublayerDetails.LayerOptions(QgsProject.instance().transformContext())
    options.loadDefaultStyle = False
    layers: dict[str, list[Any]] = {}
    for details in query(str(review.path), Qgis.SublayerQueryFlag.ResolveGeometryType):
        if QgsWkbTypes.geometryType(details.wkbType()) in _STYLES:
            layers.setdefault(details.name(), []).append(details.toLayer(options))
    return layers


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
        self.sections: list[tuple[Any, Section]] = []  # behind each layer in which rows can be selected
        self.crs: dict[Section, Any] = {}
        found = _layers(review) if review.sections else {}
        roles: dict[str, list[Any]] = {"held": [], "changes": [], "before": []}  # from the top
        for section in review.sections:
            for role, rows in (
                ("held" if section.is_held else "changes", section.rows),
                ("before", section.before),
            ):
                for layer in found.get(rows.name, []) if rows else []:
                    layer.setName(f"{section.layer.name}: " * review.delta.is_dataset + role)
                    layer.setReadOnly(True)
                    _colour(layer, role)
                    roles[role].append(layer)
                    self.crs[section] = layer.crs()
                    self.sections += [(layer, section)] if rows is section.rows else []
        # Points lie over lines, and lines over polygons.
        self.layers = [
            layer
            for layers in roles.values()
            for layer in sorted(layers, key=lambda layer: layer.geometryType())
        ]
        project = QgsProject.instance()
        self.group = project.layerTreeRoot().insertGroup(0, f"Review of {review.delta.name}")
        for layer in project.addMapLayers(self.layers, False) or []:
            self.group.addLayer(layer).setExpanded(layer in roles["changes"][:1])  # one legend serves all
            layer.selectionChanged.connect(self._tell_selection)
        # In an empty project this sets the CRS and zooms out, which must not come after the zoom to a row.
        iface.layerTreeCanvasBridge().setCanvasLayers()
        if roles["changes"]:
            iface.setActiveLayer(roles["changes"][0])  # for the selection tools

    def _tell_selection(self) -> None:
        present = ((layer, section) for layer, section in self.sections if not sip.isdeleted(layer))
        self.on_select([own.start + fid - 1 for layer, own in present for fid in layer.selectedFeatureIds()])

    def show(self, row: Row | None, zoom: bool = False) -> None:
        """The old shape is dashed, and lies under the new."""
        while self.bands:
            self.canvas.scene().removeItem(self.bands.pop())
        if not row or row.section not in self.crs:
            return
        is_gone = row.get("delta_kind") == "deleted"
        boxes = []
        for feature, is_old in (row.before, True), (row.feature, is_gone):
            if (geometry := _geometry(feature)).isEmpty():
                continue
            band = QgsRubberBand(self.canvas, geometry.type())
            band.setToGeometry(geometry, self.crs[row.section])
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
