"""The cells of CSV text, whatever its separator."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice

from toolkit.formats.tabular.grid import TOP_ROWS, CellGrid, GridRow, filled_rows
from toolkit.model import ToolkitError
from toolkit.text.messages import Message

_SEPARATORS = ",;\t|"
_EXAMINED = 100_000  # characters


def read_delimited(text: str, headings: Collection[str]) -> CellGrid:
    if "\0" in text:
        problem = Message("not-text", "there is a NUL character, which text does not have")
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ToolkitError(problem, "save the file as UTF-8, or remove the NUL", line=line)
    if stated := re.match(r'"?sep=(.)"?\n', text):  # Excel's hint
        separator = stated[1]
        text = "\n" + text[stated.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda sign: _fit(text[:_EXAMINED], sign, headings))
    spaced = re.match(rf"\s*[^\n]*\w\"?{re.escape(separator)} +\S", text) is not None
    return CellGrid(filled_rows(_rows(text, separator, spaced=spaced, strict=True)), separator)


def _fit(text: str, separator: str, headings: Collection[str]) -> tuple[int, int, int]:
    """How well a separator suits: by the headings that it uncovers, then by how even rows are."""
    rows = [row.cells for row in islice(_rows(text, separator), TOP_ROWS) if any(row.cells)]
    named = max((sum(cell.strip().lower() in headings for cell in row) for row in rows), default=0)
    widths = Counter(map(len, rows))
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    if separator == "|" and rows and len(rows[0]) != width and named < 2:
        return named, -1, 0  # a list in the cells of one column
    return named, count if width > 1 else 0, width


def _rows(
    text: str, separator: str, *, spaced: bool = False, strict: bool = False
) -> Iterator[GridRow]:
    file = io.StringIO(text)
    reader = csv.reader(file, delimiter=separator, skipinitialspace=spaced, strict=strict)
    line = 1
    try:
        for cells in reader:
            yield GridRow(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        problem = Message("unreadable-row", "this row cannot be read: {cause}", cause=str(error))
        remedy = 'close each quote, and write one inside a cell as ""'
        raise ToolkitError(problem, remedy, line=line) from None
