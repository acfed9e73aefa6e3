"""A QGIS process that does what a user would. Each line of stdin is a JSON list: a method and its arguments.

It runs apart from pytest, because the driver behaves differently once QGIS is loaded.
"""

import json
import os
import sys
from typing import Any

from qgis.core import (
    Qgis,
    QgsApplication,
    QgsDateTimeRange,
    QgsPointXY,
    QgsProject,
    QgsProviderRegistry,
    QgsProviderSublayerDetails,
    QgsRectangle,
    QgsTemporalNavigationObject,
    QgsVectorLayer,
    QgsVectorLayerCache,
)
from qgis.gui import QgsAttributeTableModel, QgsMapCanvas, QgsMapToolIdentify
from qgis.PyQt.QtCore import QDateTime, Qt


class Desktop:
    def __init__(self) -> None:
        self.canvas = QgsMapCanvas()
        self.canvas.setCanvasColor(Qt.white)
        self.canvas.setParallelRenderingEnabled(True)
        self.canvas.resize(400, 400)
        self.canvas.show()
        self.layers: list[Any] = []
        self.messages: list[str] = []
        QgsApplication.messageLog().messageReceived.connect(lambda text, *_: self.messages.append(text))

    def add(self, source: str) -> int:
        """Add the sublayers as the Add Vector Layer dialogue does, and return how many there are."""
        resolve = QgsProviderRegistry.instance().providerMetadata("ogr").querySublayers
        options = QgsProviderSublayerDetails.LayerOptions(QgsProject.instance().transformContext())
        found = resolve(source, Qgis.SublayerQueryFlag.ResolveGeometryType)
        return self._show([details.toLayer(options) for details in found])

    def load(self, source: str) -> int:
        """Add it as a saved project or a script does. Only this way has open options from the start."""
        return self._show([QgsVectorLayer(source, "delta", "ogr")])

    def _show(self, layers: list[Any]) -> int:
        self.layers = QgsProject.instance().addMapLayers([layer for layer in layers if layer.isValid()])
        self.canvas.setLayers(self.layers)
        return len(self.layers)

    def counts(self) -> dict[str, int]:
        return {layer.name(): layer.featureCount() for layer in self.layers}

    def clear(self) -> None:
        self.canvas.setLayers([])
        self.layers = []
        QgsProject.instance().clear()
        self.messages.clear()

    def draw(self, box: list[float], spots: list[list[float]]) -> list[str]:
        """Pan to the box, and return the colour on the screen at each spot."""
        self.canvas.setExtent(QgsRectangle(*box))
        self.canvas.redrawAllLayers()
        self.canvas.waitWhileRendering()
        image = self.canvas.grab().toImage()
        edge = self.canvas.frameWidth()
        pixels = [self._pixel(x, y) for x, y in spots]
        return [image.pixelColor(x + edge, y + edge).name().upper() for x, y in pixels]

    def table(self) -> list[dict[str, str]]:
        """The text of the attribute table. Its small cache makes it fetch rows by FID."""
        cache = QgsVectorLayerCache(self.layers[0], 2)
        model = QgsAttributeTableModel(cache)
        model.loadLayer()
        names = self.layers[0].fields().names()
        return [
            {name: model.data(model.index(row, column), Qt.DisplayRole) for column, name in enumerate(names)}
            for row in range(model.rowCount())
        ]

    def identify(self, x: float, y: float) -> list[int]:
        tool = QgsMapToolIdentify(self.canvas)
        found = tool.identify(*self._pixel(x, y), self.layers, QgsMapToolIdentify.TopDownAll)
        return [result.mFeature["id"] for result in found]

    def filter(self, subset: str) -> int:
        """Set the layer's filter, and return its count."""
        assert self.layers[0].setSubsetString(subset)
        return int(self.layers[0].featureCount())

    def select(self, expression: str) -> list[int]:
        self.layers[0].selectByExpression(expression)
        ids = sorted(feature["id"] for feature in self.layers[0].selectedFeatures())
        self.layers[0].removeSelection()
        return ids

    def reload(self) -> None:
        """What F5 does."""
        self.canvas.refreshAllLayers()
        self.canvas.waitWhileRendering()

    def style(self, path: str) -> None:
        message, loaded = self.layers[0].loadNamedStyle(path)
        assert loaded, message

    def go_to(self, start: str, end: str) -> None:
        """Set the temporal controller to a fixed range."""
        controller = QgsTemporalNavigationObject()
        self.canvas.setTemporalController(controller)
        controller.setNavigationMode(QgsTemporalNavigationObject.FixedRange)
        times = [QDateTime.fromString(time, Qt.ISODate) for time in (start, end)]
        controller.setTemporalExtents(QgsDateTimeRange(*times, True, False))
        self.controller = controller

    def legend(self) -> list[str]:
        return [item.label() for item in self.layers[0].renderer().legendSymbolItems()]

    def log(self) -> list[str]:
        QgsApplication.processEvents()
        return self.messages

    def _pixel(self, x: float, y: float) -> tuple[int, int]:
        point = self.canvas.getCoordinateTransform().transform(QgsPointXY(x, y))
        return int(point.x()), int(point.y())


def main() -> None:
    application = QgsApplication([], True)
    application.initQgis()
    desktop = Desktop()
    for line in sys.stdin:
        method, *arguments = json.loads(line)
        print(json.dumps(getattr(desktop, method)(*arguments)), flush=True)
    desktop.clear()
    os._exit(0)  # PyQGIS crashes when Python destroys a canvas, with or without a layer


if __name__ == "__main__":
    main()
