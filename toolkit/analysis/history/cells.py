"""The cells of a history as the consoles, their APIs and spreadsheets write them."""

import datetime as dt
import json
import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from toolkit.analysis.explain.run_index import NEVER, seconds
from toolkit.formats.tabular import plain_time
from toolkit.model import DAY, HOUR, MINUTE, Seconds, ToolkitError
from toolkit.model.errors import quote
from toolkit.model.values import localise
from toolkit.text.messages import Message

Column: TypeAlias = "pd.Series[Any]"

BLANKS = ("", "-", "--", "n/a", "na", "null", "none", "nan", "nat", "<na>", "\\n")

_UNITS = {
    **dict.fromkeys(("ms", "毫秒"), 0.001),
    **dict.fromkeys(("s", "sec", "seconds", "秒"), 1),
    **dict.fromkeys(("min", "mins", "minutes", "分", "分钟"), MINUTE),
    **dict.fromkeys(("h", "hours", "小时"), HOUR),
}
_NUMBER_WITH_UNIT = re.compile(rf"([\d.,]+) ?({'|'.join(_UNITS)})")
_CHINESE_UNITS = {"天": "d", "小时": "h", "时": "h", "分钟": "m", "分": "m", "秒": "s"}
_SPREADSHEET_EPOCH = dt.datetime(1899, 12, 30)
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.](\d{1,2})[-/.](\d{4}|\d\d(?= |$))(.*)")
_MONTH_NAME = re.compile(r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_STOPWATCH = re.compile(r"(?:(\d{1,3}) days?,? )?(\d{1,4}):(\d\d):(\d\d)(?:\.\d+)?")
_ASSIGNED_NAME = re.compile(r"(?:^|\s)([\w.]+)=")


def fold(text: object) -> str:
    """Without what typing changes: letter case and width, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", str(text)).lower())


def split_unit(heading: object) -> tuple[str, float | None]:
    """A folded heading without the unit that it ends in, and that unit in seconds."""
    match = re.fullmatch(r"(.+?)[ _(（/]+(\w+)[)）]?", str(heading).strip().lower())
    if match and match[2] in _UNITS:
        return fold(match[1]), _UNITS[match[2]]
    return fold(heading), None


def read_each(column: Column, read: Callable[[str], Any], blank: Any) -> Any:
    """An array of what `read` makes of each cell. Equal cells are read once."""
    codes, cells = pd.factorize(column.astype("str"))
    values = []
    for code, written in enumerate(cells.tolist()):
        cell = written.strip()
        try:
            values.append(blank if cell.lower() in BLANKS else read(cell))
        except ToolkitError as error:
            problem = Message(
                "history-cell",
                "column {column}, row {row}: {problem}",
                column=quote(column.name),
                row=int(column.index[codes == code][0]) + 1,
                problem=error.problem,
            )
            raise ToolkitError(problem, error.remedy) from None
    return np.array([*values, blank], object if isinstance(blank, str) else None)[codes]


def read_texts(column: Column) -> Any:
    return read_each(column, lambda cell: " ".join(cell.split()), "")


def read_counts(column: Column) -> Any:
    """Whole numbers, and 0 for any other cell."""
    return pd.to_numeric(column, errors="coerce").fillna(0).to_numpy(np.int64)


def read_durations(column: Column) -> Any:
    """Seconds, and NaN for an empty cell."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds().to_numpy()
    unit = split_unit(column.name)[1]

    def read(written: str) -> float:
        cell = unicodedata.normalize("NFKC", written)
        number = _number(cell)
        if number is not None:
            if unit is None and number:
                raise ToolkitError(
                    Message("no-unit", "{cell} has no unit", cell=cell),
                    "end the column's name in (s) or (min), or write 90s",
                )
            return number * (unit or 0)
        with_unit = _NUMBER_WITH_UNIT.fullmatch(cell)
        if with_unit and (number := _number(with_unit[1])) is not None:
            return number * _UNITS[with_unit[2]]
        if match := _STOPWATCH.fullmatch(cell):
            parts = zip(match.groups(), (DAY, HOUR, MINUTE, 1), strict=True)
            return sum(int(part or 0) * size for part, size in parts)
        for chinese, letter in _CHINESE_UNITS.items():
            cell = cell.replace(chinese, letter)
        return Seconds.parse(cell)

    return read_each(column, read, np.nan)


def _number(cell: str) -> float | None:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        problem = Message(
            "ambiguous-comma", "the comma in {cell} may mark thousands or decimals", cell=cell
        )
        raise ToolkitError(problem, "write it without a comma")
    if re.fullmatch(r"\d{1,3}(,\d{3}){1,3}\.\d+|\d{1,3}(,\d{3}){2,3}", cell):
        return float(cell.replace(",", ""))
    if re.fullmatch(r"\d{1,3}(\.\d{3}){1,3},\d+", cell):
        return float(cell.replace(".", "").replace(",", "."))
    if re.fullmatch(r"\d{1,3}( \d{3}){1,3}([.,]\d+)?", cell):
        return float(cell.replace(" ", "").replace(",", "."))
    if re.fullmatch(r"\d{1,12}([.,]\d+)?([eE][+-]?0?\d)?", cell):
        return float(cell.replace(",", "."))
    return None


def read_times(column: Column, zone: dt.tzinfo) -> Any:
    """Seconds since 1970, and NEVER for an empty cell. A time without a zone is in `zone`."""
    if isinstance(column.dtype, pd.DatetimeTZDtype):
        return seconds(column)
    # The usual spelling is read for the whole column at once, and only the rest cell by cell.
    usual = pd.to_datetime(column.astype("str"), format="%Y-%m-%d %H:%M:%S", errors="coerce")
    usual = usual.where(usual.dt.year.between(1971, 2200))
    times = seconds(usual.dt.tz_localize(zone, ambiguous="NaT", nonexistent="NaT"))
    rest = times == NEVER
    times[rest] = _read_other_times(column[rest], zone)
    return times


def _read_other_times(column: Column, zone: dt.tzinfo) -> Any:
    distinct = column.astype("str").drop_duplicates().str.strip()
    year_last = distinct.str.extract(f"^{_YEAR_LAST.pattern}").dropna()
    day_first = bool((year_last[0].astype(int) > 12).any())
    month_first = bool((year_last[1].astype(int) > 12).any())

    def read(written: str) -> int:
        cell = " ".join(written.split())
        if re.fullmatch(r"0(\.0+)?", cell):  # an API's "not yet"
            return NEVER
        if re.fullmatch(r"\d{10}(\d{3})?(\.0+)?", cell):  # the APIs count milliseconds since 1970
            return int(cell[:10])
        if re.fullmatch(r"[3-6]\d{4}(\.\d+)?", cell):  # a spreadsheet's count of days
            cell = str(_SPREADSHEET_EPOCH + dt.timedelta(seconds=round(float(cell) * DAY)))
        if re.fullmatch(r"\d{8}\.0", cell):  # pandas makes floats of a column with gaps
            cell = cell[:8]
        if re.fullmatch(r"\d{14}", cell):
            cell = f"{cell[:8]}T{cell[8:]}"
        if match := _YEAR_LAST.fullmatch(cell):
            if day_first == month_first or len(match[3]) < 4:
                problem = Message(
                    "ambiguous-date", "{cell} can be read in several ways", cell=quote(cell)
                )
                raise ToolkitError(problem, "write dates as 2024-01-31")
            cell = f"{match[3]}-{match[1 + day_first]}-{match[2 - day_first]}{match[4]}"
        return int(localise(_moment(cell), zone).timestamp())

    return read_each(column, read, NEVER)


def _moment(written: str) -> object:
    """pandas reads what is not ISO: a month's name, or AM and PM.

    It would take GMT+08:00 to be west of Greenwich.
    """
    cell = re.sub(r" ?(?:GMT|UTC)(?=[+-]\d)", "", written)
    in_words = _MONTH_NAME.search(cell) or re.search(r"(?i)\d ?[ap]m\b", cell)
    if in_words and re.search(r"\d{4}", cell):
        with suppress(ValueError, OverflowError):
            return pd.Timestamp(cell).to_pydatetime(warn=False)
    return plain_time(cell) if cell.endswith(("分", "秒")) else cell


def read_documents(column: Column) -> Any:
    """Cells that hold JSON, as text. A DataFrame may hold the mapping or the list itself."""
    if column.dtype == object:
        column = column.map(_as_json)
    return read_each(column, str, "")


def _as_json(cell: Any) -> Any:
    return json.dumps(cell, default=str) if isinstance(cell, dict | list | tuple) else cell


def parse_parameters(cell: str) -> dict[str, str]:
    """Values by name, from a JSON object or the console's `a=1 b=2`."""
    if not cell.startswith("{"):
        bare, *parts = _ASSIGNED_NAME.split(cell)
        if not parts:  # a script's arguments go by position
            return {str(position): word for position, word in enumerate(bare.split(), 1)}
        return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))
    try:
        return {name: str(value) for name, value in json.loads(cell).items() if value is not None}
    except (ValueError, RecursionError):
        problem = Message("history-parameters", "a cell of the parameters is not valid JSON")
        raise ToolkitError(problem, 'write {"name": "value"}, or name=value') from None


def parse_parents(cell: str, zone: dt.tzinfo) -> set[tuple[str, int]]:
    """The job and the scheduled time of each parent instance, from a JSON list of pairs."""
    try:
        return {(str(job), int(localise(time, zone).timestamp())) for job, time in json.loads(cell)}
    except (ValueError, TypeError, RecursionError, ToolkitError):
        problem = Message(
            "history-parents", "{cell} is not a list of parent instances", cell=quote(cell)
        )
        raise ToolkitError(problem, 'write [["orders", "2024-01-02 01:00"]]') from None
