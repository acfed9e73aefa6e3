"""What QGIS calls to load and unload the plugin."""

import logging
from typing import Any

from qgis.core import QgsApplication
from qgis.PyQt.QtCore import Qt

from ogrdelta_qgis.panel import Panel
from ogrdelta_qgis.tools import Provider

MENU = "ogrdelta"


class Plugin:
    def __init__(self, iface: Any) -> None:
        self.iface = iface  # None in qgis_process
        logging.getLogger("ogrdelta").addHandler(logging.NullHandler())  # the panel and the tools show them

    def initProcessing(self) -> None:
        self.provider = Provider()
        QgsApplication.processingRegistry().addProvider(self.provider)

    def initGui(self) -> None:
        self.initProcessing()
        self.panel = Panel(self.iface)
        self.iface.addDockWidget(Qt.DockWidgetArea.RightDockWidgetArea, self.panel)
        self.panel.hide()
        self.iface.addPluginToVectorMenu(MENU, self.panel.toggleViewAction())

    def unload(self) -> None:
        QgsApplication.processingRegistry().removeProvider(self.provider)
        if self.iface:
            self.iface.removePluginVectorMenu(MENU, self.panel.toggleViewAction())
            self.iface.removeDockWidget(self.panel)
            self.panel.shut_down()
            self.panel.deleteLater()
