"""DataFrames into tables, and tables into DataFrames."""

import datetime as dt
import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from decimal import Decimal
from functools import cache, partial
from typing import Any, TypeAlias
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pandas as pd

from toolkit.model.errors import ToolkitError, quote, suggest
from toolkit.text.messages import Message
from toolkit.warehouse.sandbox.database import LoadedRows, Sandbox, SandboxTable
from toolkit.warehouse.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    TEXT,
    TIMESTAMP,
    Type,
    decimal,
    identifier,
    literal,
    stored,
)

Cells: TypeAlias = "pd.Series[Any] | pd.api.extensions.ExtensionArray"

_DTYPES = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint", "hugeint"), "Int64"),
    **dict.fromkeys(("float", "double"), "Float64"),
    "boolean": "boolean",
    "varchar": "string",
    "timestamp": "datetime64[us]",
}
_FROM_TEXT: dict[str, Callable[[str], object]] = {"decimal": Decimal}
_FETCHED_BY_COLUMN = frozenset({*_DTYPES, *_FROM_TEXT} - {"hugeint"})
_GUESSES = {
    "integer": BIGINT,
    "floating": DOUBLE,
    "mixed-integer-float": DOUBLE,
    "boolean": BOOLEAN,
    "date": DATE,
    "datetime": TIMESTAMP,
    "datetime64": TIMESTAMP,
}
_SAME_AS = {"Int64": BIGINT, "Float64": DOUBLE, "string": TEXT, "datetime64[us]": TIMESTAMP}
"""The dtypes whose cells a column of this type gives back as they are."""
_FEW_ROWS = 1000
_ZONED = "timestamp with time zone"
_LOADED = "temp.main._loaded"
_BLANKS = " \t\r\n\u00a0\u3000"
_TIME = (
    "coalesce(try_strptime({0}, ['%Y%m%d', '%Y/%m/%d %H:%M']), TRY_CAST({0} AS "
    "TIMESTAMPTZ)::TIMESTAMP)"
)


def fetch(
    database: Sandbox, table_sql: str, names: list[str] | None = None, limit: int | None = None
) -> pd.DataFrame:
    """Whole numbers stay whole beside NULLs, decimals stay exact, and times have no zone."""
    first = _FEW_ROWS if limit is None else min(limit, _FEW_ROWS)
    cursor = database.connection.execute(f"FROM {table_sql} LIMIT {first}")
    kinds = [column[1].id for column in cursor.description]
    names = names or [column[0] for column in cursor.description]
    if _ZONED in kinds or len(rows := cursor.fetchall()) == _FEW_ROWS:
        cursor.abort()
        columns = _columns_of_many(database, table_sql, limit)
    else:
        columns = _columns_of(rows, kinds)
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = pd.Index(names)
    return frame


def _columns_of(rows: list[tuple[Any, ...]], kinds: Sequence[str]) -> list[Cells]:
    return [_column([row[i] for row in rows], kind) for i, kind in enumerate(kinds)]


def _columns_of_many(database: Sandbox, table_sql: str, limit: int | None) -> list[Cells]:
    """It takes longer to begin, and far less for each row."""
    relation = database.connection.sql(
        f"FROM {table_sql}" + ("" if limit is None else f" LIMIT {limit}")
    )
    zoned = [kind.id == _ZONED for kind in relation.types]
    if any(zoned):
        relation = relation.project(
            ", ".join(
                f"#{i}::TIMESTAMP" if has_zone else f"#{i}" for i, has_zone in enumerate(zoned, 1)
            )
        )
    kinds = [kind.id for kind in relation.types]
    if _FETCHED_BY_COLUMN.issuperset(kinds):
        selected = (
            f"#{i}::TEXT AS c{i}" if kind in _FROM_TEXT else f"#{i} AS c{i}"
            for i, kind in enumerate(kinds, 1)
        )
        arrays = relation.project(", ".join(selected)).fetchnumpy().values()
        return list(map(_column_of_array, arrays, kinds))
    return _columns_of(relation.fetchall(), kinds)


def _column_of_array(array: Any, kind: str) -> Cells:
    if kind in _FROM_TEXT:
        return _column([text and _FROM_TEXT[kind](text) for text in array.tolist()], kind)
    cells = pd.Series(np.ma.getdata(array), dtype=_DTYPES[kind])
    return cells.mask(array.mask) if np.ma.is_masked(array) else cells


def _column(cells: list[Any], kind: str) -> Cells:
    if kind == "decimal":  # a bare DECIMAL has 18 places, and its zero would print as 0E-18
        first = next((cell for cell in cells if cell is not None), None)
        if first is not None and first.as_tuple().exponent < -6:
            cells = [None if cell is None else _trimmed(cell) for cell in cells]
    if kind not in _DTYPES:
        return pd.Series(cells, dtype="object")
    try:
        array: Cells = pd.array(cells, dtype=_dtype_of(kind))
    except (OverflowError, TypeError):  # past 64 bits
        return pd.Series(cells, dtype="object")
    return array


@cache
def _dtype_of(kind: str) -> Any:
    return pd.api.types.pandas_dtype(_DTYPES[kind])


def _trimmed(number: Decimal) -> Decimal:
    return Decimal(format(number, "f").rstrip("0"))


def guessed_table(database: Sandbox, name: str, frame: pd.DataFrame) -> SandboxTable:
    """The table that holds `frame` as it is: text stays text."""
    columns = {
        column: _guess(database, cells) for column, cells in _named_columns(name, frame).items()
    }
    return SandboxTable(name, columns, sample=frame)


def _guess(database: Sandbox, cells: "pd.Series[Any]") -> Type:
    present = cells.dropna().astype(object)
    kind = pd.api.types.infer_dtype(present)
    if kind == "decimal":
        scale = max(0, *(-cell.as_tuple().exponent for cell in present if cell.is_finite()), 0)
        return decimal(max(18, max(cell.adjusted() for cell in present) + 1 + scale), scale)
    if kind == "mixed" and all(isinstance(cell, list | dict | np.ndarray) for cell in present):
        with _registered(database, pd.DataFrame({"c": present})):
            return stored(database.rows("DESCRIBE _sample")[0][1])
    return _GUESSES.get(kind if len(present) else pd.api.types.infer_dtype(cells), TEXT)


def fill_table(
    database: Sandbox,
    table: SandboxTable,
    frame: pd.DataFrame,
    *,
    keep_other_partitions: bool = False,
) -> None:
    """Replace the table's rows. Columns go by name, and one that the frame lacks is NULL."""
    given = _named_columns(table.name, frame)
    _check_names(table, list(given))
    zone = ZoneInfo(database.timezone)
    kinds = {name: table.columns[name] for name in given}
    raw = {f"_raw{i}": _loadable(given[name], kinds[name], zone) for i, name in enumerate(given)}
    database.loaded_rows.pop(table.name, None)
    as_given = all(
        _needs_no_reading(raw[c], kinds[name], name in table.keys)
        for c, name in zip(raw, given, strict=True)
    )
    if as_given:
        rows = pd.DataFrame(dict(zip(given, raw.values(), strict=True)), copy=False)
        with _registered(database, rows):
            _replace_rows(database, table, "_sample", list(given), keep_other_partitions)
        if len(given) == len(table.columns) and not (keep_other_partitions and table.keys):
            database.loaded_rows[table.name] = LoadedRows(table, rows[list(table.columns)])
        return
    cells = []
    faults: list[str] = []
    for column, (name, kind) in zip(raw, kinds.items(), strict=True):
        text = _cell_text(column, kind)
        is_typed = _has_type(raw[column], kind)
        typed = f"TRY_CAST({column} AS {kind.sql})" if is_typed else _reading(text, kind)
        cells.append(f"{typed} AS {identifier(name)}")
        needed = "true" if name in table.keys else f"{text} IS NOT NULL"
        faults.append(f"WHEN {identifier(name)} IS NULL AND {needed} THEN {len(faults)}")
    with _registered(database, pd.DataFrame(raw)):
        typed_rows = f"SELECT *, {', '.join(cells)} FROM _sample"
        names = ", ".join(map(identifier, given))
        checked = f"SELECT {names}, CASE {' '.join(faults)} END AS _fault FROM ({typed_rows})"
        database.rows(f"CREATE OR REPLACE TEMP TABLE {_LOADED} AS {checked}")
    first = f"SELECT _fault, rowid FROM {_LOADED} WHERE _fault IS NOT NULL ORDER BY rowid LIMIT 1"
    for place, row in database.rows(first):
        name = list(given)[place]
        raise _bad_cell(
            table, name, row - database.count(f"SELECT min(rowid) FROM {_LOADED}"), given[name]
        )
    _replace_rows(database, table, _LOADED, list(given), keep_other_partitions)
    database.rows(f"DROP TABLE {_LOADED}")


def _needs_no_reading(cells: "pd.Series[Any]", kind: Type, is_key: bool) -> bool:
    """Whether the cells are values of the type already, so that none can be rejected."""
    if _SAME_AS.get(str(cells.dtype)) != kind or (is_key and cells.hasnans):
        return False
    return kind != DOUBLE or not np.isnan(cells.to_numpy(float, na_value=0)).any()


def _replace_rows(
    database: Sandbox,
    table: SandboxTable,
    source: str,
    columns: list[str],
    keep_other_partitions: bool,
) -> None:
    names = ", ".join(map(identifier, columns))
    replaced = "true"
    if keep_other_partitions and table.keys:
        keys = ", ".join(map(identifier, table.keys))
        replaced = f"({keys}) IN (SELECT ({keys}) FROM {source})"
    database.rows(f"DELETE FROM {table.sql} WHERE {replaced}")
    try:
        database.rows(f"INSERT INTO {table.sql} ({names}) SELECT {names} FROM {source}")
    except duckdb.ConstraintException as error:
        problem = Message("bad-rows", "table {name}: {error}", name=table.name, error=error)
        raise ToolkitError(problem, "correct the sample rows") from None


def _has_type(cells: "pd.Series[Any]", kind: Type) -> bool:
    """Whether a cast of these cells loses nothing, or else gives NULL."""
    if cells.dtype.kind in "iu":
        return kind.numeric
    if cells.dtype in ("float64", "Float64"):
        return kind == DOUBLE
    return cells.dtype == "datetime64[us]" and kind == TIMESTAMP


def _loadable(cells: "pd.Series[Any]", kind: Type, zone: ZoneInfo) -> "pd.Series[Any]":
    """Text and typed cells go to DuckDB as they are, and all else as text."""
    cells = cells.reset_index(drop=True)
    if isinstance(cells.dtype, pd.StringDtype) or cells.dtype.kind in "iu":
        return cells
    if _has_type(cells, kind):
        return cells
    if cells.dtype == object and pd.api.types.infer_dtype(cells) == "string":
        return cells.astype("string")
    return pd.Series([_as_text(cell, kind, zone) for cell in cells.tolist()], dtype="string")


def _cell_text(column: str, kind: Type) -> str:
    """Outside a text column, blanks do not count, and there are several ways to write NULL."""
    if kind.kind == "text":
        return f"{column}::TEXT"
    trimmed = f"trim({column}::TEXT, {literal(_BLANKS)})"
    return rf"CASE WHEN upper({trimmed}) NOT IN ('', 'NULL', '\N') THEN {trimmed} END"


def _bad_cell(table: SandboxTable, name: str, row: int, cells: "pd.Series[Any]") -> ToolkitError:
    (cell,) = cells.iloc[row : row + 1].tolist()
    template = "table {table}, row {row}, column {column}: {cell} is not a value of type {type}"
    if name in table.keys and (cell is None or pd.isna(cell) is True or cell == ""):
        template = "table {table}, row {row}, column {column}: {cell} is not a partition value"
    problem = Message(
        "bad-cell",
        template,
        table=table.name,
        row=row + 1,
        column=name,
        cell=quote(cell),
        type=table.columns[name].sql,
    )
    change = "write it like 2024-01-31" if table.columns[name].temporal else "correct the cell"
    return ToolkitError(problem, f"{change}, or change the column's type in the DDL")


def _check_names(table: SandboxTable, given: list[str]) -> None:
    for name in given:
        if name not in table.columns:
            raise ToolkitError(
                Message(
                    "unknown-column",
                    "table {name} has no column {column}",
                    name=table.name,
                    column=quote(name),
                ),
                suggest(name, table.columns),
            )
    for key in table.keys:
        if key not in given:
            raise ToolkitError(
                Message(
                    "missing-partition-column",
                    "the rows for table {name} lack its partition column {key!r}",
                    name=table.name,
                    key=key,
                ),
                "add that column",
            )


def _named_columns(table: str, frame: pd.DataFrame) -> dict[str, "pd.Series[Any]"]:
    names = [str(column).strip().lower() for column in frame.columns]
    if not names or "" in names:
        raise ToolkitError(
            Message("unnamed-column", "the rows for table {table} lack a column name", table=table),
            "name every column",
        )
    if len(set(names)) < len(names):
        twice = next(name for name in names if names.count(name) > 1)
        raise ToolkitError(
            Message(
                "duplicate-column",
                "the rows for table {table} have two columns named {twice}",
                table=table,
                twice=quote(twice),
            ),
            "rename one",
        )
    return {name: frame.iloc[:, i] for i, name in enumerate(names)}


@contextmanager
def _registered(database: Sandbox, frame: pd.DataFrame) -> Iterator[None]:
    database.connection.register("_sample", frame)
    yield
    database.connection.unregister("_sample")  # after an error, the rollback removes it


def _as_text(cell: Any, kind: Type, zone: ZoneInfo) -> str | None:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, list | tuple | dict | np.ndarray):
        pairs = kind.kind == "map" and not isinstance(cell, dict)
        plain = partial(_plain, zone=zone)
        return json.dumps(dict(cell) if pairs else cell, default=plain, ensure_ascii=False)
    if pd.isna(cell):
        return None
    if isinstance(cell, bool | np.bool_):
        return str(cell).lower()
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return str(
            int(cell)
        )  # pandas makes floats of whole numbers that stand beside an empty cell
    if isinstance(cell, dt.datetime):
        text = str(cell.astimezone(zone).replace(tzinfo=None) if cell.tzinfo else cell)
        return text.removesuffix(" 00:00:00")  # a spreadsheet's date
    if isinstance(cell, bytes):
        if kind.kind == "text":  # Impala and old Hive write text to Parquet as plain bytes
            with suppress(UnicodeDecodeError):
                return cell.decode()
        return "".join(f"\\x{byte:02X}" for byte in cell)
    return format(cell, "f") if isinstance(cell, Decimal) else str(cell)


def _plain(part: Any, zone: ZoneInfo) -> Any:
    if isinstance(part, dt.datetime):
        return _as_text(part, TIMESTAMP, zone)
    return part.tolist() if isinstance(part, np.ndarray | np.generic) else str(part)


def _reading(text: str, kind: Type) -> str:
    """SQL for the text as a value of `kind`, or NULL if that would lose something."""
    if kind.integer:
        return (
            rf"CASE WHEN regexp_full_match({text}, '[+-]?\d+(\.0*)?') THEN TRY_CAST({text} AS "
            rf"{kind.sql}) END"
        )
    if kind.temporal:
        time = _TIME.format(text)
        whole = f" AND {time} = {time}::DATE" if kind == DATE else ""
        return rf"CASE WHEN regexp_matches({text}, '^\d{{4}}'){whole} THEN {time}::{kind.sql} END"
    if kind.parts:
        return f"TRY(CAST(CAST({text} AS JSON) AS {kind.sql}))"
    return f"TRY_CAST({text} AS {kind.sql})"
