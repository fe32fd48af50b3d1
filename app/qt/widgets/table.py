"""A table of numbered things that sorts by any column, and keeps its selection when its rows change."""

from collections.abc import Mapping, Sequence
from typing import Any

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import QTableView

from app.qt.widgets.controls import plain_tip
from recon.measure.reading import Quantity

Value = Quantity | str | float | None
Row = tuple[int, Sequence[Value], str]
"""Its number, what follows that, and a remark for its tooltip."""
_Index = QModelIndex | QPersistentModelIndex
_ROOT = QModelIndex()
_Role = Qt.ItemDataRole


class _Model(QAbstractTableModel):
    def __init__(self) -> None:
        super().__init__()
        self.header: Sequence[str] = ()
        self.rows: list[Row] = []
        self.colours: Mapping[int, str] = {}

    def rowCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.rows)

    def columnCount(self, parent: _Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.header)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _Role.DisplayRole) -> Any:
        if role != _Role.DisplayRole:
            return None
        if orientation == Qt.Orientation.Vertical:
            return str(self.rows[section][0]) if section < len(self.rows) else None
        return self.header[section] if section < len(self.header) else None

    def data(self, index: _Index, role: int = _Role.DisplayRole) -> Any:
        row, column = self.rows[index.row()], index.column()
        if role == _Role.DisplayRole:
            return _text(_value(row, column))
        if role == _Role.TextAlignmentRole and not isinstance(_value(row, column), str):
            return Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
        if role == _Role.DecorationRole and column == 0 and row[0] in self.colours:
            return QColor(self.colours[row[0]])
        return plain_tip(row[2]) if role == _Role.ToolTipRole else None


def _value(row: Row, column: int) -> Value:
    return row[1][column - 1] if column else row[0]


def _text(value: Value) -> str:
    return "" if value is None else f"{value:.1f}" if isinstance(value, float) else str(value)


class NumberedTable(QTableView):
    picked = Signal(int)
    """The number of the row that the operator has turned to."""

    def __init__(self) -> None:
        super().__init__(showGrid=False, wordWrap=False)
        self.setAlternatingRowColors(True)
        self._model, self._number, self._quiet = _Model(), 0, False
        self._model.setParent(self)
        self.setModel(self._model)
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableView.SelectionMode.SingleSelection)
        self.setHorizontalScrollMode(QTableView.ScrollMode.ScrollPerItem)  # so no leading digit is cut off
        self.setIconSize(QSize(9, 9))
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(20)
        # The numbers stay in sight once their own column has been scrolled away.
        self.horizontalScrollBar().valueChanged.connect(
            lambda along: self.verticalHeader().setVisible(along > 0)
        )
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        header.setSortIndicatorShown(True)
        header.sortIndicatorChanged.connect(lambda: self._fill(self._model.header, self._model.rows))
        self.selectionModel().selectionChanged.connect(self._pick)

    def show_rows(self, header: Sequence[str], rows: Sequence[Row], colours: Mapping[int, str]) -> None:
        self._model.colours, fresh = colours, header != self._model.header
        self._fill(header, rows)
        width = self.fontMetrics().horizontalAdvance
        for column, name in enumerate(header):  # Qt's own way would ask for every role of every cell
            texts = {_text(_value(row, column)) for row in rows[:: 1 + len(rows) // 20]}
            texts |= {value for row in rows if isinstance(value := _value(row, column), str)}
            wanted = max(map(width, [*texts, *name.splitlines()])) + (18 if column else 32)
            self.setColumnWidth(column, wanted if fresh else max(wanted, self.columnWidth(column)))

    def clear_rows(self) -> None:
        """The columns stay, and so does how far the table is scrolled along them."""
        self._fill(self._model.header, [])

    def select(self, number: int) -> None:
        """Select that row and bring it into sight, without `picked`."""
        self._number, self._quiet = number, True
        place = next((at for at, row in enumerate(self._model.rows) if row[0] == number), None)
        if place is None:
            self.clearSelection()
        elif not self.selectionModel().isRowSelected(place):
            along = self.horizontalScrollBar().value()
            self.selectRow(place)
            self.horizontalScrollBar().setValue(along)
        self._quiet = False

    def _fill(self, header: Sequence[str], rows: Sequence[Row]) -> None:
        """Rows without a value in the sorted column come last, whichever way it runs."""
        bar = self.horizontalHeader()
        column = bar.sortIndicatorSection() if bar.sortIndicatorSection() < len(header) else 0

        def key(row: Row) -> Any:
            return value.value if isinstance(value := _value(row, column), Quantity) else value

        known = [row for row in rows if key(row) not in (None, "")]
        known.sort(key=key, reverse=bar.sortIndicatorOrder() == Qt.SortOrder.DescendingOrder)
        self._model.beginResetModel()
        self._model.header, self._model.rows = header, known + [row for row in rows if key(row) in (None, "")]
        self._model.endResetModel()
        self.select(self._number)

    def _pick(self) -> None:
        if not self._quiet:
            cells = self.selectedIndexes()
            self._number = self._model.rows[cells[0].row()][0] if cells else 0
            self.picked.emit(self._number)
