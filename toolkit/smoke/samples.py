"""The sample rows that a user gives: in the workspace's `tables`, or to a test."""

import hashlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from toolkit.formats.io.disk import confined_path, read_bytes, read_text, real_path
from toolkit.formats.tabular import ColumnKind, read_sample
from toolkit.model import JobIndex, ToolkitError
from toolkit.model.errors import quote
from toolkit.platforms.parameters.scope import Scope
from toolkit.sql.names import TableName
from toolkit.sql.scripts import VariableValues
from toolkit.sql.variables import variables_in
from toolkit.text.messages import Message

Sample = pd.DataFrame | str | os.PathLike[str]
Samples = Mapping[str, Sample | Mapping[str, Sample]]
"""By table, its rows, or `{"ddl": ..., "data": ..., "partition": ...}`."""

_KINDS: dict[str, ColumnKind] = {
    r"(n?var)?char|string|\w*text|$": "text",
    r"double|float|real": "float",
    r"\w*int|decimal|numeric": "exact",
    r"date|timestamp": "time",
}
_KEY_VALUE = re.compile(r"\s*(\w+)\s*=\s*['\"]?(.+?)['\"]?\s*")
_SEPARATOR = re.compile(r"[/,](?=\s*\w+\s*=)")


@dataclass(eq=False)
class GivenSample:
    table: TableName
    data: pd.DataFrame | Path
    partition: str | None = None
    """Such as `ds=${bizdate}`, for rows that lack those columns."""
    digest: str | None = None
    """Of the file, as it was read."""
    _read: dict[object, pd.DataFrame] = field(default_factory=dict)

    @property
    def file(self) -> str | None:
        return str(self.data) if isinstance(self.data, Path) else None

    def rows(self, types: Mapping[str, str] | None) -> pd.DataFrame:
        """`types` are those of the table's columns, if it has DDL that could be read."""
        kinds = {name: _kind(kind) for name, kind in types.items()} if types else None
        signature = tuple((kinds or {}).items())
        if signature not in self._read:
            if kinds and self.partition:
                keys = dict(self._pairs(self.partition))
                kinds = {name: kind for name, kind in kinds.items() if name not in keys}
            self.digest = digest_of(self.data) if isinstance(self.data, Path) else None
            self._read[signature] = read_sample(self.data, str(self.table), kinds)
        return self._read[signature]

    def partition_for(self, scope: Scope) -> dict[str, str]:
        """Variables are the reading job's. A job without `bizdate` gets the data timestamp."""
        values = VariableValues(scope.workspace, scope.job, scope.node)
        partition = {}
        for key, text in self._pairs(self.partition or ""):
            for variable in variables_in(text):
                value = values.value(variable, scope.scheduled)
                if value is None and variable == "${bizdate}":
                    value = f"{scope.scheduled - pd.Timedelta(days=1):%Y%m%d}"
                value = value or values.value(variable, scope.scheduled, declared=True)
                if value is None:
                    raise self._unknown_variable(variable, scope)
                text = text.replace(variable, value)
            partition[key] = text
        return partition

    def _pairs(self, partition: str) -> Iterator[tuple[str, str]]:
        for part in _SEPARATOR.split(partition):
            if not (pair := _KEY_VALUE.fullmatch(part)):
                template = "{partition} names no partition"
                problem = Message("bad-partition", template, partition=quote(partition))
                path = ("tables", str(self.table), "partition")
                raise ToolkitError(problem, "write it like ds=${bizdate}/hh=00", path=path)
            yield pair[1].lower(), pair[2]

    def _unknown_variable(self, variable: str, scope: Scope) -> ToolkitError:
        template = "{variable} has no value in job {job}, which reads the table"
        problem = Message("unknown-variable", template, variable=variable, job=quote(scope.job))
        path = ("tables", str(self.table), "partition")
        return ToolkitError(problem, "use one of that job's parameters, or ${bizdate}", path=path)


@dataclass
class GivenTables:
    samples: dict[TableName, GivenSample] = field(default_factory=dict)
    ddl: list[tuple[str, str, str]] = field(default_factory=list)
    """The table, the SQL and its place, for DDL that was passed to the test."""
    passed: list[TableName] = field(default_factory=list)


def given_tables(index: JobIndex, passed: Samples) -> GivenTables:
    """What is passed to a test takes the place of the workspace's own."""
    given = GivenTables()
    for member in index.members.values():
        for name, table in member.tables.items():
            if table.data:
                path = confined_path(member, table.data)
                key = TableName.parse(name)
                given.samples[key] = GivenSample(key, path, table.partition)
    if not isinstance(passed, Mapping):
        problem = Message("not-a-mapping", "tables={value} names no table", value=quote(passed))
        raise ToolkitError(problem, 'write tables={"orders": "orders.csv"}')
    for name, sample in passed.items():
        _add_passed(given, name, sample)
    return given


def _add_passed(given: GivenTables, name: object, sample: Sample | Mapping[str, Sample]) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"\w+(\.\w+){0,2}", name):
        problem = Message("bad-table-name", "{name} cannot name a table", name=quote(name))
        raise ToolkitError(problem, "write it as the code does: orders or shop.orders")
    keys = sample if isinstance(sample, Mapping) else {"data": sample}
    ddl = keys.get("ddl")
    data = keys.get("data")
    unknown_keys = set(keys) - {"ddl", "data", "partition"}
    if unknown_keys or isinstance(ddl, pd.DataFrame) or (ddl is None and data is None):
        problem = Message("not-sample-data", "{value} is not sample data", value=quote(sample))
        remedy = "give a DataFrame, a file's path, or {'ddl': ..., 'data': ...}"
        raise ToolkitError(problem, remedy, path=("tables", name))
    table = TableName.parse(name)
    given.passed.append(table)
    if ddl is not None and str(ddl).lower().endswith(".sql"):
        given.ddl.append((name, read_text(real_path(ddl)), str(ddl)))
    elif ddl is not None:
        given.ddl.append((name, str(ddl), f"the ddl of table {name}"))
    if data is not None:
        rows = data if isinstance(data, pd.DataFrame) else real_path(data)
        partition = str(keys["partition"]) if "partition" in keys else None
        given.samples[table] = GivenSample(table, rows, partition)


def digest_of(path: Path) -> str:
    return hashlib.sha256(read_bytes(path)).hexdigest()


def _kind(type_text: str) -> ColumnKind:
    if type_text.endswith("]"):
        return "other"
    return next((k for name, k in _KINDS.items() if re.match(name, type_text.lower())), "other")
