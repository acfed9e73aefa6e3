"""The review panel: open a policy, step through its changes, hold some, and approve the rest."""

import html
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ogrdelta.library import Progress
from qgis.core import QgsApplication
from qgis.gui import QgsDockWidget, QgsFileWidget
from qgis.PyQt import uic
from qgis.PyQt.QtCore import QItemSelection, QItemSelectionModel, QSignalBlocker, Qt
from qgis.PyQt.QtWidgets import QHeaderView, QMessageBox, QTreeWidgetItem

from ogrdelta_qgis import wording
from ogrdelta_qgis.drawing import Drawing
from ogrdelta_qgis.review import KINDS, Review, holds_of
from ogrdelta_qgis.rows import Rows
from ogrdelta_qgis.work import Task

# Each of them is tested against every change.
MOST_HELD = 1000


class Panel(QgsDockWidget):  # type: ignore[misc]
    """Its widgets are those of panel.ui."""

    def __init__(self, iface: Any) -> None:
        super().__init__()
        uic.loadUi(str(Path(__file__).with_name("panel.ui")), self)
        self.iface, self.rows = iface, Rows()
        self.review: Review | None = None
        self.drawing: Drawing | None = None
        self.task: Task | None = None
        self.holds: set[tuple[str, str]] = set()  # the layer and a condition, of each row that the user holds
        self.number = 0  # of the row that was looked at, before the delta was read again
        self.digest: int | None = None  # of the last review of this delivery
        self.list.setModel(self.rows)
        self.values.header().setSectionResizeMode(QHeaderView.Stretch)
        self.output.setStorageMode(QgsFileWidget.SaveFile)
        for widget, hint in (self.source, "The policy's own"), (self.output, "Nowhere: only commit"):
            widget.lineEdit().setPlaceholderText(hint)
        for signal, slot in [
            (self.policy.fileChanged, self.start_afresh),
            (self.source.fileChanged, self.start_afresh),
            (self.condition.textEdited, lambda: self.present(None)),
            (self.condition.returnPressed, self.open),
            (self.accept.clicked, self.open),
            (self.opener.clicked, self.open),
            (self.layers.itemSelectionChanged, self.list_rows),
            (self.kind.activated, self.list_rows),
            (self.list.selectionModel().currentRowChanged, self.show_row),
            (self.list.selectionModel().selectionChanged, self.enable),
            (self.previous.clicked, lambda: self.go_to(self.list.currentIndex().row() - 1)),
            (self.next.clicked, lambda: self.go_to(self.list.currentIndex().row() + 1)),
            (self.hold.clicked, lambda: self.hold_selected(True)),
            (self.release.clicked, lambda: self.hold_selected(False)),
            (self.approver.clicked, self.approve),
            (self.cancel.clicked, lambda: self.task and self.task.cancel()),
        ]:
            signal.connect(slot)
        self.present(None)

    def start_afresh(self, *_: object) -> None:
        """What was decided for one delivery does not carry over to the next."""
        self.holds, self.number, self.digest = set(), 0, None
        self.condition.clear()
        self.accept.setChecked(False)
        self.present(None)

    def shut_down(self) -> None:
        if self.task:
            self.task.then = lambda _: None
            self.task.cancel()
        self.present(None)

    def start(self, title: str, work: Callable[[Progress], object], then: Callable[[Any], None]) -> None:
        def finish(result: object) -> None:
            self.task = None
            if isinstance(result, Exception):
                self.tell(str(result), is_urgent=True)
                self.enable()
            else:
                then(result)

        self.task = Task(title, work, finish)
        self.bar.setValue(0)
        self.task.progressChanged.connect(self.show_progress)
        self.enable()
        QgsApplication.taskManager().addTask(self.task)

    def show_progress(self, percent: float) -> None:
        self.bar.setValue(int(percent))

    def open(self, *_: object) -> None:
        policy = Path(self.policy.filePath())
        options: dict[str, object] = {
            "source": self.source.filePath() or None,
            "accept": self.accept.isChecked(),
            "hold": [*filter(None, [self.condition.text().strip()]), *holds_of(self.holds)],
        }
        self.present(None)
        self.start(f"Reading {policy.name}", lambda progress: Review(policy, options, progress), self.present)

    def present(self, review: Review | None) -> None:
        if self.drawing:
            self.drawing.remove()
        self.review, self.drawing = review, Drawing(self.iface, review, self.select) if review else None
        self.kind.clear()
        self.counts.clear()
        self.show_layers()
        self.tell(wording.notes(review) if review else "", bool(review and review.delta.refusal))
        if review:
            if self.digest not in (None, review.digest):
                self.tell(
                    f"These are NOT the changes that you saw before. Look again.\n{wording.notes(review)}",
                    is_urgent=True,
                )
                self.number = 0
            self.digest = review.digest
            self.counts.setText(
                ("Refused: " if review.delta.refusal else "") + wording.counts(review.delta.counts)
            )
            self.kind.addItems(["All rows", *(kind for kind in KINDS if kind in review.kinds)])
        self.target.setText(review and review.target or "")
        self.target.setVisible(bool(self.target.text()))
        self.output.setVisible(not self.target.text())
        self.list_rows()
        self.go_to(self.number)

    def show_layers(self) -> None:
        """A dataset has a line for each. The one that is chosen narrows the list."""
        lines = wording.layer_lines(self.review.delta) if self.review else []
        with QSignalBlocker(self.layers):
            self.layers.clear()
            self.layers.addItems(["All layers", *lines])
            self.layers.setCurrentRow(0)
        self.layers.setVisible(bool(lines))
        self.list.setColumnHidden(0, not lines)

    def tell(self, text: str, is_urgent: bool = False) -> None:
        self.notes.setPlainText(text)
        self.notes.setVisible(bool(text))
        self.splitter.setSizes([2000, 5000 if is_urgent else 1000, 7000])

    def enable(self, *_: object) -> None:
        idle, kinds = not self.task, {self.review.kinds[number] for number in self.selected() if self.review}
        self.inputs.setEnabled(idle)
        self.browser.setEnabled(idle and bool(self.review))
        self.working.setVisible(not idle)
        self.opener.setEnabled(bool(self.policy.filePath()))
        self.hold.setEnabled(bool(kinds - {"held"}))
        self.release.setEnabled(bool(self.holds) and "held" in kinds)
        self.approver.setEnabled(bool(idle and self.review and not self.review.delta.refusal))

    def list_rows(self, *_: object) -> None:
        layer = [None, *(self.review.delta.layers if self.review else ())][self.layers.currentRow()]
        kind = self.kind.currentText() if self.kind.currentIndex() else None
        self.rows.show(self.review, self.review.numbers(layer, kind) if self.review else [])
        self.show_row(self.list.currentIndex())
        self.enable()

    def go_to(self, position: int) -> None:
        if self.rows.numbers:
            self.list.selectRow(max(0, min(position, len(self.rows.numbers) - 1)))

    def show_row(self, index: Any, *_: object) -> None:
        self.values.clear()
        self.place.clear()
        if not self.review or not self.drawing:
            return
        row = self.review.row(self.rows.numbers[index.row()]) if index.isValid() else None
        self.drawing.show(row, self.zoom.isChecked())
        if not row:
            return
        self.number = self.rows.numbers[index.row()]
        self.place.setText(f"{index.row() + 1:,} of {len(self.rows.numbers):,}")
        bold = self.values.font()
        bold.setBold(True)
        for *texts, is_change in wording.values(row):
            item = QTreeWidgetItem(self.values, texts)
            for column, text in enumerate(texts):
                item.setFont(column, bold if is_change else self.values.font())
                item.setToolTip(column, f'<p style="white-space: pre-wrap">{html.escape(text)}</p>')

    def selected(self) -> list[int]:
        spans = self.list.selectionModel().selection()
        return [number for span in spans for number in self.rows.numbers[span.top() : span.bottom() + 1]]

    def select(self, numbers: list[int]) -> None:
        """The list follows a selection on the map, which stays where it is."""
        self.kind.setCurrentIndex(0)
        self.layers.setCurrentRow(0)
        self.list_rows()
        if not numbers:
            return
        selection = QItemSelection()
        for number in numbers:
            index = self.rows.index(number, 1)
            selection.select(index, index)
        follows = self.zoom.isChecked()
        self.zoom.setChecked(False)
        self.list.setCurrentIndex(index)
        self.zoom.setChecked(follows)
        self.list.selectionModel().select(
            selection, QItemSelectionModel.ClearAndSelect | QItemSelectionModel.Rows
        )

    def hold_selected(self, hold: bool) -> None:
        assert self.review
        numbers = [number for number in self.selected() if (self.review.kinds[number] != "held") == hold]
        if hold and len(self.holds) + len(numbers) > MOST_HELD:
            remedy = "For more, write a condition under Hold, such as delta_kind = 'deleted'."
            self.tell(
                f"At most {MOST_HELD:,} selected rows can be held. {remedy}\n{wording.notes(self.review)}"
            )
            return
        conditions = {(row.section.layer.name, row.condition()) for row in map(self.review.row, numbers)}
        self.holds = self.holds | conditions if hold else self.holds - conditions
        self.open()

    def approve(self, *_: object) -> None:
        review, output = self.review, self.output.filePath()
        assert review
        text = wording.promise(review, output, os.path.exists(output))
        box = QMessageBox(QMessageBox.Question, "Approve", text, QMessageBox.Ok | QMessageBox.Cancel, self)
        box.setTextFormat(Qt.TextFormat.PlainText)
        box.setDefaultButton(QMessageBox.Cancel)
        if box.exec() == QMessageBox.Ok:
            self.start("Approving", lambda progress: review.approve(output, progress), self.approved)

    def approved(self, outcome: str) -> None:
        self.start_afresh()
        self.output.setFilePath("")  # or the next approval would replace it
        self.tell(wording.plain(outcome), is_urgent=True)
