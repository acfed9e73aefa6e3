"""The list of a review's rows. It reads only those that are on the screen."""

from collections.abc import Sequence
from typing import Any

from qgis.PyQt.QtCore import QAbstractTableModel, Qt

from ogrdelta_qgis import wording
from ogrdelta_qgis.review import Review

_HEADINGS = ["Layer", "Kind", "Key", "What"]


class Rows(QAbstractTableModel):  # type: ignore[misc]
    review: Review | None = None
    numbers: Sequence[int] = ()

    def show(self, review: Review | None, numbers: Sequence[int] = ()) -> None:
        self.beginResetModel()
        self.review, self.numbers = review, numbers
        self.endResetModel()

    def rowCount(self, parent: Any = None) -> int:
        return len(self.numbers)

    def columnCount(self, parent: Any = None) -> int:
        return len(_HEADINGS)

    def headerData(self, section: int, orientation: Any, role: int) -> str | None:
        is_heading = role == Qt.ItemDataRole.DisplayRole and orientation == Qt.Orientation.Horizontal
        return _HEADINGS[section] if is_heading else None

    def data(self, index: Any, role: int = Qt.ItemDataRole.DisplayRole) -> str | None:
        if role != Qt.ItemDataRole.DisplayRole or not self.review:
            return None
        return wording.summary(self.review.row(self.numbers[index.row()]))[int(index.column())]
