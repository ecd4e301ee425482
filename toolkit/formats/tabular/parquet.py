"""The rows of a Parquet file, with its own types."""

import datetime as dt
import glob
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from toolkit.formats.io.disk import read_bytes
from toolkit.formats.tabular.grid import check_size, check_unpacked
from toolkit.model import ToolkitError
from toolkit.text.messages import Message

_CONFIG: dict[str, Any] = {
    "memory_limit": "1GB",
    "temp_directory": "",
    "autoinstall_known_extensions": False,
}
_SIZES = "SELECT sum(num_values), sum(total_uncompressed_size) FROM parquet_metadata(?)"
_BY_PANDAS = "SELECT value FROM parquet_kv_metadata(?) WHERE key = 'pandas'"
_UTC_WITHOUT_SAYING = """
    SELECT name FROM parquet_schema($1), parquet_file_metadata($1)
    WHERE type = 'INT96' AND created_by LIKE 'parquet-mr%'
"""
"""Spark and Hive turn a time into UTC to write it in this old type, which has no zone."""
_EXACT_ONLY_BY_ROW = ("decimal", "list", "map", "struct", "blob")


def read_parquet(path: Path) -> pd.DataFrame:
    import duckdb

    read_bytes(path)  # rejects a file that is missing or too large
    name = glob.escape(str(path))
    try:
        with duckdb.connect(config=_CONFIG) as connection:
            cells, unpacked = connection.execute(_SIZES, [name]).fetchall()[0]
            check_size(cells or 0)
            check_unpacked(unpacked or 0)
            relation = connection.read_parquet(name, hive_partitioning=False)
            frame: pd.DataFrame = relation.df(date_as_object=True)
            in_utc = connection.execute(_UTC_WITHOUT_SAYING, [name]).fetchall()
            for place, (column, kind) in enumerate(zip(frame, relation.types, strict=True), 1):
                if kind.id in _EXACT_ONLY_BY_ROW:
                    exact = [cell for (cell,) in relation.project(f"#{place}").fetchall()]
                    frame[column] = pd.Series(_in_utc(exact) if in_utc else exact, dtype=object)
                elif kind == "TIMESTAMPTZ_NS" or (kind == "TIMESTAMP" and (column,) in in_utc):
                    frame[column] = pd.to_datetime(frame[column], utc=True)
            for (description,) in connection.execute(_BY_PANDAS, [name]).fetchall():
                with suppress(ValueError, LookupError, TypeError):  # the rows are whole without it
                    frame = _as_pandas_had_it(frame, json.loads(description))
            return frame
    except duckdb.Error as error:
        cause = str(error).partition("\n")[0]
        template = "this is no readable Parquet file ({cause})"
        problem = Message("unreadable-parquet", template, cause=cause)
        raise ToolkitError(problem, "write it again") from None


def _in_utc(cell: Any) -> Any:
    """With a zone on each time inside an array, a map or a struct."""
    match cell:
        case dt.datetime(tzinfo=None):
            return cell.replace(tzinfo=dt.UTC)
        case list():
            return list(map(_in_utc, cell))
        case dict():
            return {key: _in_utc(part) for key, part in cell.items()}
    return cell


def _as_pandas_had_it(frame: pd.DataFrame, description: dict[str, Any]) -> pd.DataFrame:
    """An index is a column only if it has a name, and a length of time is no plain number."""
    for column in description["columns"]:
        field = column["field_name"]
        if field in frame and field.startswith("__index_level_"):
            frame = frame.drop(columns=field)
        elif field in frame and column["numpy_type"].startswith("timedelta64"):
            frame[field] = frame[field].astype(column["numpy_type"])
    for index in description["index_columns"]:
        if isinstance(index, dict) and index["name"]:  # of evenly spaced numbers, it keeps the ends
            numbers = range(index["start"], index["stop"], index["step"])
            if len(numbers) == len(frame) and str(index["name"]) not in frame:
                frame.insert(0, str(index["name"]), numbers)
    return frame
