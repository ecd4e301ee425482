"""From the cells of a CSV file or a sheet to named columns: where the header is."""

import re
import statistics
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from toolkit.model.errors import ToolkitError, quote
from toolkit.text.messages import Message

MAX_CELLS = 5_000_000
MAX_UNPACKED_MB = 256
TOP_ROWS = 50
"""The header is among these."""

_VALUE = re.compile(r"[-+]?\d[\d.,:/ T-]*")
_QUALIFIED = re.compile(r"([a-z_]\w*)\.[a-z_]\w*")
_NULLS = ("", "\\N", "NULL")
TOTALS = ("total", "grand total", "合计", "总计")


def check_size(cells: int) -> None:
    if cells > MAX_CELLS:
        problem = Message("too-many-cells", "there are over {limit:,} cells", limit=MAX_CELLS)
        raise ToolkitError(problem, "a smoke test needs only a few rows")


def check_unpacked(size: int) -> None:
    if size > MAX_UNPACKED_MB << 20:
        template = "the file unpacks to over {limit} MB"
        problem = Message("unpacks-too-large", template, limit=MAX_UNPACKED_MB)
        raise ToolkitError(problem, "give fewer rows")


class GridRow(NamedTuple):
    line: int
    cells: list[str]


class TextColumn:
    """A column's cells as they are written."""

    def __init__(self, name: str, cells: Sequence[str], lines: Sequence[int]) -> None:
        self.name = name
        self.cells = cells
        self.lines = lines

    @cached_property
    def values(self) -> list[str]:
        """The distinct cells that hold a value, stripped, in order of appearance."""
        stripped = dict.fromkeys(map(str.strip, dict.fromkeys(self.cells)))
        return [cell for cell in stripped if cell.upper() not in _NULLS]

    @cached_property
    def text(self) -> str:
        """A cell on each line, for quick searches."""
        return "\n".join(self.cells)

    @property
    def first_value(self) -> str:
        return next((c for c in map(str.strip, self.cells) if c.upper() not in _NULLS), "")

    def rejection(self, value: str, code: str, template: str, remedy: str) -> ToolkitError:
        """An error at the first cell with this value. The template has `{value}` and `{column}`."""
        place = next(place for place, cell in enumerate(self.cells) if cell.strip() == value)
        problem = Message(code, template, value=quote(value), column=self.name)
        return ToolkitError(problem, remedy, line=self.lines[place])

    def replacing(self, values: dict[str, str]) -> "TextColumn":
        if all(old == new for old, new in values.items()):
            return self
        cells = [values.get(cell.strip(), cell) for cell in self.cells]
        return TextColumn(self.name, cells, self.lines)


def column_names(cells: Iterable[str], headings: Collection[str]) -> list[str]:
    """Hive's clients put the table's name before each column's."""
    names = [_name(cell, headings) for cell in cells]
    tables = {match and match[1] for match in map(_QUALIFIED.fullmatch, names)}
    if len(tables) == 1 and all(tables) and set(names).isdisjoint(headings):
        return [name.partition(".")[2] for name in names]
    return names


def wanted_names(names: Collection[str], declared: Collection[str] | None) -> Collection[str]:
    """Further columns are ignored once all the declared ones are there."""
    return declared if declared and set(declared) <= set(names) else names


def filled_rows(rows: Iterable[GridRow]) -> list[GridRow]:
    """The rows that hold anything."""
    kept = []
    size = 0
    for row in rows:
        size += len(row.cells) or 1
        if size > MAX_CELLS:
            check_size(size)
        if any(map(str.strip, row.cells)):
            kept.append(row)
    return kept


class CellGrid(NamedTuple):
    rows: list[GridRow]
    """None of them is empty."""
    separator: str | None
    """None in a sheet, whose rows end at their last value."""

    def columns(self, headings: Collection[str]) -> list[TextColumn]:
        """`headings` are names that the header is likely to have."""
        if not self.rows:
            problem = Message("empty-file", "the file is empty")
            raise ToolkitError(problem, "give a row of column names, then the rows")
        self._blank_row_numbers()
        top = self._header_place(headings)
        header = self.rows[top]
        names = _names_by_place(header, headings)
        body = [row for row in self.rows[top + 1 :] if row.cells != header.cells]  # pasted exports
        width = max(names) + 1
        for row in body:
            if len(row.cells) != len(names) or width != len(names):
                self._check_row(row, names)
                row.cells.extend([""] * (width - len(row.cells)))
        if body and width > 1 and body[-1].cells[0].strip().lower() in TOTALS:
            problem = Message("total-row", "the last row is a total")
            raise ToolkitError(problem, "remove it: it would count as data", line=body[-1].line)
        lines = [row.line for row in body]
        return [
            TextColumn(name, [row.cells[place] for row in body], lines)
            for place, name in names.items()
        ]

    def headings_found(self, headings: Collection[str]) -> int:
        """The most of these names that one of its top rows has."""
        rows = ({_name(cell, headings) for cell in row.cells} for row in self.rows[:TOP_ROWS])
        return max((len(names.intersection(headings)) for names in rows), default=0)

    def _blank_row_numbers(self) -> None:
        """pandas and R write them in a first column that has no name."""
        numbers = (row.cells[0].isdecimal() for row in islice(self.rows, 1, None))
        if not self.rows[0].cells[0] and all(numbers):
            for row in self.rows:
                row.cells[0] = ""

    def _header_place(self, headings: Collection[str]) -> int:
        """The row with most of the headings; else the first that is no title of a cell or two."""
        top = [
            [_name(cell, headings) for cell in row.cells if cell.strip()]
            for row in self.rows[:TOP_ROWS]
        ]
        named = [sum(cell in headings for cell in set(cells)) for cells in top]
        if max(named):
            return named.index(max(named))
        widths = [min(len(cells), 3) for cells in top]
        usual = max(*statistics.multimode(widths), min(max(widths), 2))
        return next(place for place, width in enumerate(widths) if width >= usual)

    def _check_row(self, row: GridRow, names: dict[int, str]) -> None:
        width = max(names) + 1
        if len(row.cells) < width and self.separator:
            problem = Message(
                "short-row",
                "the row {row} has {count} of {width} cells",
                row=quote(self.separator.join(row.cells)),
                count=len(row.cells),
                width=width,
            )
            raise ToolkitError(problem, "complete it, or remove it if it is a note", line=row.line)
        for place, cell in enumerate(row.cells):
            if place not in names and cell.strip():
                template = "{value} is in a column with no name"
                problem = Message("unnamed-column", template, value=quote(cell))
                remedy = "name the column, or put quotes around a cell that holds the separator"
                raise ToolkitError(problem, remedy, line=row.line)


def _names_by_place(header: GridRow, headings: Collection[str]) -> dict[int, str]:
    filled = {place: cell for place, cell in enumerate(header.cells) if cell.strip()}
    names = dict(zip(filled, column_names(filled.values(), headings), strict=True))
    if value := next(filter(_VALUE.fullmatch, names.values()), None):
        template = "{value} is a value, not a column's name"
        problem = Message("no-header", template, value=quote(value))
        raise ToolkitError(problem, "put a row of column names above the data", line=header.line)
    return names


def _name(cell: str, headings: Collection[str]) -> str:
    """`Order ID` stands for a declared `order_id`, and so does Hive's `orders.order_id`."""
    name = cell.strip().lower()
    spellings = (name, "_".join(name.split()), name.rpartition(".")[2])
    return next((spelling for spelling in spellings if spelling in headings), name)
