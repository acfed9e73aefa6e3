"""What a user does with the plugin, inside the QGIS program: `qgis --code reviewer.py`.

It takes its orders as desktop.py does, and first installs the zip that OGRDELTA_ZIP names.
"""

import faulthandler
import json
import os
import sys
import traceback
from typing import Any

import pyplugin_installer
from processing.gui.Postprocessing import handleAlgorithmResults
from processing.tools.dataobjects import createContext
from qgis import utils
from qgis.core import (
    QgsApplication,
    QgsProcessingAlgRunnerTask,
    QgsProcessingFeedback,
    QgsProcessingOutputLayerDefinition,
    QgsProject,
    QgsVectorLayer,
)
from qgis.PyQt.QtCore import QEventLoop, QItemSelectionModel, QPoint, Qt, QTimer
from qgis.PyQt.QtTest import QTest
from qgis.PyQt.QtWidgets import QApplication, QMessageBox


class Reviewer:
    def __init__(self) -> None:
        self.iface = utils.iface
        self.iface.mainWindow().resize(1280, 860)
        pyplugin_installer.instance().installFromZipFile(os.environ["OGRDELTA_ZIP"])
        self.iface.messageBar().clearWidgets()
        (menu,) = (action for action in self.iface.vectorMenu().actions() if action.text() == "ogrdelta")
        menu.menu().actions()[0].trigger()
        self.panel = utils.plugins["ogrdelta_qgis"].panel

    def wait(self) -> None:
        QApplication.processEvents()
        while self.panel.task:
            QApplication.processEvents(QEventLoop.WaitForMoreEvents)

    def type(self, name: str, text: str) -> None:
        widget = getattr(self.panel, name)
        line = widget.lineEdit() if hasattr(widget, "lineEdit") else widget
        assert line.isEnabled() and line.isVisible(), name
        line.setText(text)
        line.textEdited.emit(text)

    def click(self, *names: str) -> dict[str, Any]:
        """Click these in a row, wait for the work, and look."""
        for name in names:
            button = getattr(self.panel, name)
            assert button.isEnabled() and button.isVisible(), f"{name}: {self.look()}"
            button.click()
        return self.look()

    def press(self, key: str) -> dict[str, Any]:
        QTest.keyClick(self.panel.list, getattr(Qt, f"Key_{key}"))
        return self.look()

    def choose(self, kind: str) -> dict[str, Any]:
        self.panel.kind.setCurrentText(kind)
        self.panel.kind.activated.emit(self.panel.kind.currentIndex())
        return self.look()

    def choose_layer(self, position: int) -> dict[str, Any]:
        spot = self.panel.layers.visualItemRect(self.panel.layers.item(position)).topLeft()
        QTest.mouseClick(self.panel.layers.viewport(), Qt.LeftButton, pos=spot + QPoint(5, 5))
        return self.look()

    def select(self, *positions: int) -> dict[str, Any]:
        self.panel.list.selectRow(positions[0])
        for position in positions[1:]:
            how = QItemSelectionModel.Select | QItemSelectionModel.Rows
            self.panel.list.selectionModel().select(self.panel.rows.index(position, 0), how)
        return self.look()

    def select_on_map(self, name: str, expression: str) -> dict[str, Any]:
        QgsProject.instance().mapLayersByName(name)[0].selectByExpression(expression)
        return self.look()

    def approve(self, answer: str = "Ok") -> dict[str, Any]:
        self._answer(answer)
        return {**self.click("approver"), "asked": self.asked}

    def _answer(self, answer: str) -> None:
        def reply() -> None:
            box = QApplication.activeModalWidget()
            self.asked = box.text()
            box.button(getattr(QMessageBox, answer)).click()

        QTimer.singleShot(0, reply)

    def click_and_cancel(self, name: str) -> dict[str, Any]:
        """The policy is briefly a pipe, so that the task has begun and waits when Cancel is clicked."""
        policy = self.panel.policy.filePath()
        os.rename(policy, "kept")
        os.mkfifo(policy)
        if name == "approver":
            self._answer("Ok")
        getattr(self.panel, name).click()
        with open(policy, "w") as pipe, open("kept") as kept:
            assert self.panel.bar.isVisible() and not self.panel.approver.isEnabled()
            self.panel.cancel.click()
            os.rename("kept", policy)
            pipe.write(kept.read())
        return self.look()

    def look(self) -> dict[str, Any]:
        self.wait()
        panel, rows = self.panel, self.panel.rows
        lines = map(panel.values.topLevelItem, range(panel.values.topLevelItemCount()))
        boxes = [band.asGeometry().boundingBox() for band in panel.drawing.bands] if panel.drawing else []
        columns = [column for column in range(rows.columnCount()) if not panel.list.isColumnHidden(column)]
        buttons = ["hold", "release", "approver"]
        return {
            "counts": panel.counts.text(),
            "notes": panel.notes.toPlainText() if panel.notes.isVisible() else "",
            "lines": [
                panel.layers.item(i).text() for i in range(panel.layers.count() * panel.layers.isVisible())
            ],
            "rows": [
                [rows.index(row, column).data() for column in columns] for row in range(rows.rowCount())
            ],
            "selected": sorted(index.row() for index in panel.list.selectionModel().selectedRows()),
            "values": [[*map(line.text, range(3)), line.font(0).bold()] for line in lines],
            "outlines": [[box.xMinimum(), box.xMaximum()] for box in boxes],
            "layers": [node.name() for node in QgsProject.instance().layerTreeRoot().findLayers()],
            "enabled": [name for name in buttons if getattr(panel, name).isEnabled()],
        }

    def colours(self, *spots: list[float]) -> list[list[int]]:
        canvas = self.iface.mapCanvas()
        canvas.refresh()
        QTest.qWait(50)
        canvas.waitWhileRendering()
        image = canvas.viewport().grab().toImage()
        pixels = (canvas.getCoordinateTransform().transform(*spot) for spot in spots)
        return [image.pixelColor(int(pixel.x()), int(pixel.y())).getRgb()[:3] for pixel in pixels]

    def screenshot(self, path: str) -> None:
        self.colours()
        self.iface.mainWindow().grab().save(path)

    def clear(self) -> None:
        QgsProject.instance().clear()
        self.type("policy", "")
        self.type("source", "")

    def add(self, source: str, name: str, provider: str) -> None:
        layer = QgsVectorLayer(source, name, provider)
        assert layer.isValid(), source
        QgsProject.instance().addMapLayer(layer)

    def run(self, code: str) -> None:
        """As in the Python console, with each layer under its name."""
        exec(code, {layer.name(): layer for layer in QgsProject.instance().mapLayers().values()})

    def tool(self, name: str, values: dict[str, Any], cancel: bool = False) -> dict[str, Any]:
        """As a task, like the tool's dialogue, which then adds the output to the map."""
        tool = QgsApplication.processingRegistry().createAlgorithmById(f"ogrdelta:{name}")
        feedback, loop, answer = QgsProcessingFeedback(), QEventLoop(), {}
        context = createContext(feedback)
        if name == "compare":
            values["OUTPUT"] = QgsProcessingOutputLayerDefinition(values["OUTPUT"], QgsProject.instance())
            values["OUTPUT"].destinationName = "Changes"
        if cancel:
            feedback.progressChanged.connect(feedback.cancel, Qt.DirectConnection)

        def finish(worked: bool, results: dict[str, Any]) -> None:
            if worked:
                handleAlgorithmResults(tool, context, feedback, False)
            answer.update({**results, "log" if worked else "error": feedback.textLog()})
            loop.quit()

        task = QgsProcessingAlgRunnerTask(tool, values, context, feedback)
        if task.isCanceled():  # it could not be prepared
            return {"error": feedback.textLog()}
        task.executed.connect(finish)
        QgsApplication.taskManager().addTask(task)
        loop.exec()
        return answer

    def legend(self, name: str) -> list[str]:
        (layer,) = QgsProject.instance().mapLayersByName(name)
        return [item.label() for item in layer.renderer().legendSymbolItems()]

    def restart_plugin(self) -> bool:
        assert utils.unloadPlugin("ogrdelta_qgis")
        was_gone = not QgsApplication.processingRegistry().providerById("ogrdelta")
        assert utils.loadPlugin("ogrdelta_qgis") and utils.startPlugin("ogrdelta_qgis")
        self.panel = utils.plugins["ogrdelta_qgis"].panel
        self.panel.show()
        return was_gone


def fail(*error: Any, **_: object) -> None:
    """In place of the dialogue that QGIS shows for an exception, which would wait for ever."""
    traceback.print_exception(*error[:3], file=sys.__stderr__)
    os._exit(1)


def main() -> None:
    sys.excepthook = utils.showException = fail
    reviewer = Reviewer()
    with open(0) as orders, open(1, "w") as answers:
        for line in orders:
            method, *arguments = json.loads(line)
            faulthandler.dump_traceback_later(120, exit=True, file=2)  # a dialogue may wait for an answer
            print(json.dumps(getattr(reviewer, method)(*arguments)), file=answers, flush=True)
    os._exit(0)


QTimer.singleShot(0, main)
