"""What a sample's cells mean: numbers and dates in users' spellings, and guessed types."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import numpy as np
import pandas as pd
from dateutil import parser

from toolkit.formats.tabular import damage
from toolkit.formats.tabular.grid import TextColumn

ColumnKind = Literal["text", "exact", "float", "time", "other"]
"""Of a declared column. `exact` is a whole or decimal number."""

_WHOLE = re.compile(r"-?(?:0|[1-9][0-9]{0,17})")
_COMPACT_DAY = re.compile(r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d\d){0,3}")
_SPELLINGS = {  # by decimal mark
    ".": re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[,' \xa0\u202f]\d{3})+)(?:\.\d+)?"),
    ",": re.compile(r"[-+]?(?:\d+|[1-9]\d{0,2}(?:[.' \xa0\u202f]\d{3})+)(?:,\d+)?"),
}
_GROUPED_WITH_COMMA = re.compile(r"^-?\d{1,3}(?:[. \xa0\u202f]\d{3})+,\d+$", re.MULTILINE)
_FULL_WIDTH = re.compile(r"[-.\d．－−]+")
_AMOUNT_NAME = re.compile(r"(?:amount|amt|price|cost|fee|rate|revenue|weight|金额|价)$")
_YEAR_FIRST = re.compile(r"(\d{4})[-/.年](\d\d?)[-/.月](\d\d?)(?:日 *| +|$)(.*)")
_CHINESE_CLOCK = re.compile(r"(\d\d?)[时点](\d\d?)分(?:(\d\d?)秒)?")
_HALF_DAY_CLOCK = re.compile(r"\d\d?(?::\d\d){1,2} ?[ap]m", re.IGNORECASE)


def sample_column(
    column: TextColumn, declared: Mapping[str, ColumnKind] | None, separator: str | None
) -> "pd.Series[Any]":
    """A declared table's cells stay text. What could be misread is rejected with its line."""
    kind = None if declared is None else declared.get(column.name, "text")
    if kind != "float":
        damage.check_long_numbers(column)
    if kind in (None, "text") and column.name in damage.PARTITION_NAMES:
        damage.check_partition_values(column)
    if kind in (None, "text", "time"):
        damage.check_serial_dates(column, kind)
    if kind == "time":
        return as_text(_plain_dates(column))
    if kind != "text":
        column = _plain_numbers(_half_width(column), separator, typed=kind is not None)
    if kind is not None:
        return as_text(column)
    damage.check_strays_among_numbers(column)
    damage.check_local_dates(column)
    return _guessed(column)


def as_text(column: TextColumn) -> "pd.Series[Any]":
    texts = np.fromiter(column.cells, dtype=object, count=len(column.cells))
    cells = pd.Series(texts, dtype="string", name=column.name, copy=False)
    may_have_nulls = not all(column.cells) or "\\" in column.text
    return cells.mask(cells.isin(("", "\\N"))) if may_have_nulls else cells


def has_decimal_commas(column: TextColumn) -> bool:
    """Whether a cell can be read in no other way, as `1.234,5`."""
    return _GROUPED_WITH_COMMA.search(column.text) is not None


def _plain_dates(column: TextColumn) -> TextColumn:
    plain = {}
    for value in column.values:
        if value[4:5] in ("-", "/") and value[:4].isdecimal() and value[-1] not in "mM分秒":
            continue  # the warehouse reads it
        with suppress(ValueError, OverflowError):  # the warehouse rejects it, with its row
            plain[value] = plain_time(value)
    return column.replacing(plain)


def plain_time(value: str) -> str:
    """`3 Jan 2024` and `2024年1月3日` can be read in one way only. Any other text is kept."""
    if match := _YEAR_FIRST.fullmatch(value):
        day = f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}"
        clock = match[4]
        if parts := _CHINESE_CLOCK.fullmatch(clock):
            clock = ":".join(part.zfill(2) for part in parts.groups("0"))
        elif _HALF_DAY_CLOCK.fullmatch(clock):
            clock = str(parser.parse(clock).time())
        return f"{day} {clock}".rstrip()
    if damage.NAMED_MONTH.fullmatch(value) and re.search(r"\b\d{4}\b", value):
        return str(parser.parse(value))
    return value


def _half_width(column: TextColumn) -> TextColumn:
    """Numbers that were typed with a Chinese input method, such as `１２．５`, or typeset."""
    if all(map(str.isascii, column.values)):
        return column
    plain = {
        value: unicodedata.normalize("NFKC", value).replace("−", "-") for value in column.values
    }
    numeric = all(map(damage.PLAIN_NUMBER.fullmatch, plain.values()))
    return column.replacing(plain) if numeric and _FULL_WIDTH.fullmatch("".join(plain)) else column


def _plain_numbers(column: TextColumn, separator: str | None, *, typed: bool) -> TextColumn:
    """`1,234.5` and `1.234,5` become `1234.5`, where the column can be read in one way only."""
    values = column.values
    commas = any("," in value for value in values)
    if separator != ";" and not commas and not any(re.search(r"[' \xa0\u202f]", v) for v in values):
        return column
    marks = [mark for mark, spelling in _SPELLINGS.items() if all(map(spelling.fullmatch, values))]
    if separator != ";" and (not commas or (typed and separator == "," and "." in marks)):
        marks = [mark for mark in marks if mark == "."]  # a decimal comma goes with semicolons
    may_be_list = not typed and separator in (",", None) and not _AMOUNT_NAME.search(column.name)
    if may_be_list and marks == [","]:  # such as 1,2
        return column
    readings = [{value: _plain(value, mark) for value in values} for mark in marks]
    if not readings or not (typed or commas or len(readings) > 1):
        return column
    for value in values:
        one = readings[0][value]
        other = readings[-1][value]
        if one != other:
            template = f"{{value}} in column {{column}} may be {one} or {other}"
            remedy = "save it as CSV with commas between cells and no digit grouping"
            if separator == ",":
                remedy = "save it with no digit grouping, or give the DDL"
            raise column.rejection(value, "ambiguous-number", template, remedy)
    return column.replacing(readings[0])


def _plain(number: str, mark: str) -> str:
    return re.sub(rf"[^\d{mark}-]", "", number).replace(mark, ".")


def _guessed(column: TextColumn) -> "pd.Series[Any]":
    """Numbers and truth values, where nothing is lost: `007`, `20240101` and `ds` stay text."""
    values = column.values
    meanings: dict[str, object]
    if column.name in damage.PARTITION_NAMES or all(map(_COMPACT_DAY.fullmatch, values)):
        return as_text(column)
    if all(value.lower() in ("true", "false") for value in values):
        meanings = {value: value.lower() == "true" for value in values}
        dtype = "boolean"
    elif all(map(_WHOLE.fullmatch, values)):
        meanings = {value: int(value) for value in values}
        dtype = "Int64"
    elif all(map(damage.PLAIN_NUMBER.fullmatch, values)):
        meanings = {value: float(value) for value in values}
        dtype = "Float64"
    else:
        return as_text(column)
    cells = [meanings.get(cell.strip()) for cell in column.cells]
    return pd.Series(cells, dtype=dtype, name=column.name)
