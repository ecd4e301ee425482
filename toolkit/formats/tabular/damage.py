"""Cells that a spreadsheet or pandas has altered in saving. Each is rejected by its cause."""

import re

from toolkit.formats.tabular.grid import TextColumn

PARTITION_NAMES = frozenset({"ds", "dt", "pt", "hh", "hr", "mm", "bizdate", "pt_d", "pt_h"})
"""Columns that are taken for partition columns where no DDL says which are."""
PLAIN_NUMBER = re.compile(
    r"-?(?:(?:0|[1-9][0-9]{0,14})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?"
)

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:[a-z]{0,6})\.?"
_CLOCK = r"(?:,? \d\d?:[\d:.]+(?: ?[ap]m)?)?"
NAMED_MONTH = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:\d\d?(?:st|nd|rd|th)?[ ./-]{_MONTH},?[ ./-]\d\d(?:\d\d)?"
    rf"|{_MONTH}[ -]\d\d?(?:st|nd|rd|th)?,?[ -]\d\d(?:\d\d)?){_CLOCK}",
    re.IGNORECASE,
)
_LOCAL_DATE = re.compile(
    rf"(?:\d{{4}}[/.]\d\d?[/.]\d\d?|\d\d?[/.-]\d\d?[/.-](?:19|20)\d\d|\d\d?/\d\d?/\d\d"
    rf"|\d\d\.\d\d\.\d\d|\d{{4}}-\d-\d\d?|\d{{4}}-\d\d-\d|(?:\d{{4}}年)?\d\d?月\d\d?日"
    rf"|\d\d?-{_MONTH}|{_MONTH}-\d\d){_CLOCK}|{NAMED_MONTH.pattern}",
    re.IGNORECASE,
)
_CLEAN_DATE = re.compile(r"\d{4}([/-])\d\d\1\d\d\b.*")
_STRAY = re.compile(
    r"#[A-Z/0]{3,6}[!?]?|#{3,}|(?i:n/?a|nan|-?inf)|[-–—$¥￥€£%]|[−$¥￥€£]-?[\d.]+|\([\d.]+\)|[\d.]+[-%]"
)
_RESPELT_PARTITION = re.compile(
    r"\d+\.0|\d\d?([,.' \xa0\u202f]\d{3}){2,}|\d{4}/(\d/\d\d?|\d\d/\d)|\d\.\d+E\+\d+"
)
_ROUNDED = re.compile(r"^ *(-?\d(?:[.,]\d+)?[eE]\+(?:1[1-9]|[2-9]\d)) *$", re.MULTILINE)
_ZEROED = re.compile(r"\d{15}0{2,}")
_ID_NAME = re.compile(r"(?:^|[_ ])(?:id|no|sn|code|card)$|号|码")
_SERIAL = re.compile(r"[2-5]\d{4}(?:[.,]\d+)?")
_DATE_NAME = re.compile(
    r"date|(?:^|[_ ])(?:day|at|on|ds|dt|pt|ts|when|since|until)$|time(?:stamp)?$|birth|created"
    r"|updated|modified|^gmt_|日期|时间|生日"
)
_RECENT_SERIALS = range(43_831, 47_484)  # 2020 to 2029
_NUMBER_NAME = re.compile(
    r"id|no$|num|code|zip|post|amount|amt|price|cost|salary|income|total|sum|count|cnt|qty|value"
    r"|revenue|sales|balance|port|金额|价|数|号"
)
_AS_TEXT = "format the column as text, and export it again from its source"


def check_long_numbers(column: TextColumn) -> None:
    """Excel shows 12 digits or more as `2.02401E+15` and saves that. It keeps 15 digits at most."""
    template = "{value} in column {column} is a long number whose digits a spreadsheet has cut off"
    if "+" in column.text and (rounded := _ROUNDED.search(column.text)):
        value = rounded[1]
        if value in column.values:
            remedy = f"{_AS_TEXT}; if it is right, declare the column as DOUBLE"
            raise column.rejection(value, "rounded-number", template, remedy)
    may_be_zeroed = _ID_NAME.search(column.name) and _ZEROED.match(column.first_value)
    values = column.values if may_be_zeroed else []
    if len(values) > 1 and all(map(_ZEROED.fullmatch, values)):
        raise column.rejection(values[0], "rounded-number", template, _AS_TEXT)


def check_serial_dates(column: TextColumn, kind: str | None) -> None:
    """45294 is 3 January 2024 to a spreadsheet. `kind` is the column's declared one, if any."""
    first = column.first_value
    if not _SERIAL.fullmatch(first) or not all(map(_SERIAL.fullmatch, column.values)):
        return
    recent = all(int(value[:5]) in _RECENT_SERIALS for value in column.values)
    unexplained = kind is None and recent and not _NUMBER_NAME.search(column.name)
    if kind == "time" or _DATE_NAME.search(column.name) or unexplained:
        template = "{value} in column {column} looks like a spreadsheet's serial number of a date"
        remedy = (
            "format the column as a date, like 2024-01-31; if it is a number, declare it as one"
        )
        raise column.rejection(first, "serial-date", template, remedy)


def check_strays_among_numbers(column: TextColumn) -> None:
    """A placeholder or a dressed-up figure would make the column text, and drop out of sums."""
    strays = [value for value in column.values if not PLAIN_NUMBER.fullmatch(value)]
    among_numbers = len(strays) < len(column.values) or all(v[0] in "$¥￥€£" for v in strays)
    if strays and among_numbers and all(map(_STRAY.fullmatch, strays)):
        template = "{value} stands among the numbers of column {column}"
        remedy = "write a plain number or leave it empty; to keep the column as text, give the DDL"
        raise column.rejection(strays[0], "stray-among-numbers", template, remedy)


def check_local_dates(column: TextColumn) -> None:
    """As text, a date in a spreadsheet's own spelling would match no date in the code."""
    local = [value for value in column.values if not _CLEAN_DATE.fullmatch(value)]
    if local and all(map(_LOCAL_DATE.fullmatch, local)):
        template = "{value} in column {column} is a date in a local spelling"
        remedy = "write it like 2024-01-31; to keep it as it is, give the table's DDL"
        raise column.rejection(local[0], "local-date", template, remedy)


def check_partition_values(column: TextColumn) -> None:
    """`20240131.0`, `2.02E+09` or `2024/1/31` would match no partition."""
    for value in column.values:
        local = _LOCAL_DATE.fullmatch(value) and not _CLEAN_DATE.fullmatch(value)
        if local or _RESPELT_PARTITION.fullmatch(value):
            template = (
                "{value} in column {column} is a partition value "
                "that was saved as a number or a date"
            )
            remedy = "save the column as text, spelt as the code spells it"
            raise column.rejection(value, "respelt-partition", template, remedy)
