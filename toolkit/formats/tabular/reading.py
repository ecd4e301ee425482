"""From a file to a DataFrame, by the file's kind."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import pandas as pd

from toolkit.formats.io.disk import decode, read_bytes
from toolkit.formats.tabular.bulk import BULK_CHARACTERS, read_bulk
from toolkit.formats.tabular.cells import ColumnKind, as_text, has_decimal_commas, sample_column
from toolkit.formats.tabular.delimited import read_delimited
from toolkit.formats.tabular.grid import CellGrid, check_size, column_names, wanted_names
from toolkit.formats.tabular.parquet import read_parquet
from toolkit.formats.tabular.workbook import read_workbook
from toolkit.model import ToolkitError
from toolkit.text.messages import Message

_PARQUET = (".parquet", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm")
_DELIMITED = (".csv", ".tsv", ".txt")
_BINARY_STARTS = (b"PK\x03\x04", b"PAR1", b"\xd0\xcf\x11\xe0")


def read_sample(
    source: pd.DataFrame | Path, table: str, declared: Mapping[str, ColumnKind] | None = None
) -> pd.DataFrame:
    """The sample rows of a table.

    `declared` has its columns, if DDL gives them: a file's cells then stay text, for the
    warehouse to type. Without it their types are guessed.
    """
    if isinstance(source, pd.DataFrame):
        check_size(source.size)
        return source.reset_index() if all(source.index.names) else source
    with _naming(source):
        if source.suffix.lower() in _PARQUET:
            frame = read_parquet(source)
            names = column_names(frame.columns, declared or ())
            frame = frame.set_axis(names, axis=1)
            return frame.loc[:, frame.columns.isin(list(wanted_names(names, declared)))]
        content = _content(source)
        is_large = isinstance(content, str) and len(content) > BULK_CHARACTERS
        if is_large and (rows := read_bulk(str(content), declared)) is not None:
            return rows
        grid = _grid(content, table, declared or ())
        columns = grid.columns(declared or ())
        wanted = wanted_names([column.name for column in columns], declared)
        columns = [column for column in columns if column.name in wanted]
        # A sheet whose texts have decimal commas spells numbers as a file with semicolons does.
        separator = grid.separator or (";" if any(map(has_decimal_commas, columns)) else None)
        return pd.concat([sample_column(c, declared, separator) for c in columns], axis=1)


def read_cells(source: Path, name: str, headings: Collection[str]) -> pd.DataFrame:
    """A file's cells as they are written, under the row that has most of the `headings`.

    A workbook's sheet may be called `name`.
    """
    gaps = (" ", "_", "")
    spellings = {heading.lower().replace(" ", gap) for heading in headings for gap in gaps}
    with _naming(source):
        if source.suffix.lower() in _PARQUET:
            return read_parquet(source).rename(columns=lambda column: column.strip().lower())
        columns = _grid(_content(source), name, spellings).columns(spellings)
        return pd.concat([as_text(column) for column in columns], axis=1)


def _content(source: Path) -> bytes | str:
    """A workbook's bytes, or a CSV file's text."""
    content = read_bytes(source)
    suffix = source.suffix.lower()
    if suffix in _WORKBOOKS:
        return content
    if suffix not in _DELIMITED or content.startswith(_BINARY_STARTS):
        problem = Message("not-tabular", "this is not the kind of file that rows come in")
        raise ToolkitError(problem, "use .csv, .xlsx or .parquet")
    return decode(content, str(source))


def _grid(content: bytes | str, name: str, headings: Collection[str]) -> CellGrid:
    if isinstance(content, bytes):
        return read_workbook(content, name, headings)
    return read_delimited(content, headings)


@contextmanager
def _naming(source: Path) -> Iterator[None]:
    try:
        yield
    except ToolkitError as error:
        error.file = error.file or str(source)
        raise
