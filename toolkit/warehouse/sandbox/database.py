"""The confined DuckDB connection, and the catalogue of its tables."""

import itertools
import re
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

import duckdb
from sqlglot import exp

from toolkit.model.errors import ToolkitError, quote
from toolkit.sql.dialects import DialectRules
from toolkit.sql.errors import Failed, Stop, Unchecked
from toolkit.sql.names import TableName
from toolkit.text.messages import Message
from toolkit.warehouse.sandbox.row_counts import Counts, RowCounts
from toolkit.warehouse.sandbox.timeout import Worker
from toolkit.warehouse.types import WINDOW_SAFE_ERROR, Type, identifier, literal, stored

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

_CONFINEMENT: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "temp_directory": "",  # or else ./.tmp stays readable and writable
    "threads": 1,
}
_RAISED = re.compile(r"<(failed|unchecked):([\w-]+)>(.*)")  # see `types.raising`


@dataclass(frozen=True)
class SandboxView:
    query: exp.Expr
    rules: DialectRules
    database: str | None
    hints: tuple[str, ...] = ()


@dataclass(frozen=True)
class SandboxTable:
    name: str  # `db.t`, or `t` if it was made outside any database
    columns: dict[str, Type]  # partition columns last
    keys: tuple[str, ...] = ()  # the partition columns
    view: SandboxView | None = None
    temporary: bool = False  # it ends with its script
    assumed: bool = False  # its CREATE did not run: only its columns are known, and not all types
    hive_format: bool | None = True  # not one of Spark's own; None if the unknown release decides
    columnar: bool = False  # Parquet or ORC
    delimited: bool = False  # text files
    transactional: bool = False
    separator: str | None = None
    null_text: str | None = None
    unique: tuple[tuple[str, ...], ...] = ()  # the columns of each primary or unique key
    defaults: dict[str, exp.Expr] = field(default_factory=dict)
    sample: "pd.DataFrame | None" = None  # the rows that gave its columns, for want of DDL
    pristine: bool = True  # no statement has changed its rows

    @property
    def sql(self) -> str:
        database, _, name = self.name.rpartition(".")
        return f"memory.{identifier(database or 'main')}.{identifier(name)}"


class LoadedRows(NamedTuple):
    table: SandboxTable  # as the catalogue had it then
    rows: "pd.DataFrame"


class CatalogueState(NamedTuple):
    tables: dict[str, SandboxTable]
    tainted: set[str]


@lru_cache(maxsize=1 << 14)
def full_name(name: str, database: str | None) -> str:
    return str(TableName.parse(name, database)).lower()


class Sandbox:
    def __init__(
        self, timezone: str, time_limit: float, memory_limit: str, project: str | None = None
    ) -> None:
        self.timezone = timezone
        self.time_limit = time_limit
        self.memory_limit = memory_limit
        self.project = project.lower() if project else None
        self.tables: dict[str, SandboxTable] = {}
        self.tainted: set[str] = set()
        """Tables that code which did not run would have written. They need not exist."""
        self.loaded_rows: dict[str, LoadedRows] = {}
        """By table, the rows that were loaded, until a statement may have changed them."""
        self.row_counts = RowCounts()
        self.dry = False
        """No SQL reaches DuckDB, and a table that is created is only assumed."""
        self.stopping = False
        self._before: CatalogueState | None = None  # while a transaction is open
        self._registered: dict[Hashable, str] = {}
        self._registered_before = 0  # how many of them when the transaction began
        self._raised: Stop | None = None  # by a Python function that DuckDB called
        self._serials = itertools.count()
        self._worker = Worker()
        self.connection = _confined_connection(timezone, memory_limit)

    def close(self) -> None:
        self._worker.close()
        self.connection.close()

    def rows(self, sql: str) -> list[tuple[Any, ...]]:
        if self.dry:
            return []
        self._stop_if_told()
        self.row_counts.before_running(sql)
        return self.connection.execute(sql).fetchall()

    def _stop_if_told(self) -> None:
        if self.stopping:
            raise duckdb.InterruptException

    def count(self, sql: str) -> int:
        """The one number that a statement answers with."""
        return 0 if self.dry else int(self.rows(sql)[0][0])

    def count_rows(self, source: str, keys: tuple[str, ...]) -> Counts:
        """`source` is what follows FROM."""
        columns = ", ".join([*map(identifier, keys), "count(*)"])
        counted = self.rows(f"SELECT {columns} FROM {source} GROUP BY ALL")
        return {row[:-1]: row[-1] for row in counted if row[-1]}

    def counts_of(self, table: SandboxTable) -> Counts:
        """Of a table that is no view."""
        counts = self.row_counts.get(table.name, table.keys)
        if counts is None:
            counts = self.count_rows(table.sql, table.keys)
            self.row_counts.set(table.name, table.keys, counts)
        return counts

    def register(self, key: Hashable, function: Callable[..., object], result: Type) -> str:
        """Make a Python function of any arguments callable from SQL, and give its name there."""

        def call(*values: object) -> object:
            self._stop_if_told()  # DuckDB itself looks only between batches of rows
            try:
                return function(*values)
            except Stop as stop:
                self._raised = stop
                raise

        if key not in self._registered:
            if self.dry:
                return "_unregistered"
            name = f"_f{next(self._serials)}"
            special = cast(Any, "special")
            self.connection.create_function(
                name, call, None, duckdb.sqltype(result.sql), null_handling=special
            )
            self._registered[key] = name
        return self._registered[key]

    def find(self, name: str, database: str | None) -> SandboxTable | None:
        candidates = self._candidates(name, database)
        return next((self.tables[key] for key in candidates if key in self.tables), None)

    def name_of(self, name: str, database: str | None) -> str:
        """The catalogue's name for a table, which need not exist."""
        table = self.find(name, database)
        return table.name if table else full_name(name, database)

    def _candidates(self, name: str, database: str | None) -> list[str]:
        """A table made outside any database stands in for one that the current database lacks.

        The project is another name for being outside any database.
        """
        full = full_name(name, database)
        owner, _, bare = full.rpartition(".")
        if not owner:
            return [full, *(full_name(bare, home) for home in (database, self.project) if home)]
        if owner == self.project:
            return [full, bare]
        if database and owner == database.lower():
            return [full, bare, full_name(bare, self.project)]
        return [full]

    def is_tainted(self, name: str, database: str | None) -> bool:
        if table := self.find(name, database):
            return table.assumed or table.name in self.tainted
        return not self.tainted.isdisjoint(self._candidates(name, database))

    def trust(self, name: str) -> None:
        self.tainted.discard(name)

    def create(self, table: SandboxTable, definition: str) -> SandboxTable:
        """`definition` follows the name in DuckDB's CREATE."""
        kind = "VIEW" if table.view else "TABLE"
        with self.row_counts.changing_only(table.name):
            self.create_schema(table.name)
            self.rows(f"CREATE OR REPLACE {kind} {table.sql} {definition}")
        if definition.startswith("(") and not (table.view or self.dry):  # columns, and no query
            self.row_counts.set(table.name, table.keys, {})
        self.tables[table.name] = replace(table, assumed=self.dry)
        return self.tables[table.name]

    def create_empty(self, table: SandboxTable) -> SandboxTable:
        columns = (f"{identifier(name)} {kind.sql}" for name, kind in table.columns.items())
        return self.create(table, f"({', '.join(columns)})")

    def create_schema(self, table_name: str) -> None:
        if database := table_name.rpartition(".")[0]:
            self.rows(f"CREATE SCHEMA IF NOT EXISTS memory.{identifier(database)}")

    def drop(self, table: SandboxTable) -> None:
        self.rows(f"DROP {'VIEW' if table.view else 'TABLE'} IF EXISTS {table.sql}")
        del self.tables[table.name]
        self.trust(table.name)

    def drop_temporaries(self, *, native: bool) -> None:
        """What a script made for itself ends with it.

        `native` ones were made by DuckDB, outside our catalogue.
        """
        for table in [table for table in self.tables.values() if table.temporary]:
            self.drop(table)
        if not native:
            return
        for name, kind in self.rows(
            "SELECT table_name, table_type FROM information_schema.tables "
            "WHERE table_catalog = 'temp'"
        ):
            self.rows(f"DROP {'VIEW' if kind == 'VIEW' else 'TABLE'} temp.main.{identifier(name)}")

    def reread_catalogue(self) -> None:
        """Catch up with DDL that DuckDB ran as written."""
        found: dict[str, dict[str, Type]] = {}
        for schema, name, column, kind in self.rows(
            "SELECT schema_name, table_name, column_name, data_type FROM duckdb_columns() "
            "WHERE database_name = 'memory' AND NOT internal ORDER BY table_oid, column_index"
        ):
            found.setdefault(full_name(f"{schema}.{name}", None), {})[column.lower()] = stored(kind)
        known = self.tables
        self.tables = {name: table for name, table in known.items() if table.assumed}
        for name, columns in found.items():
            table = known.get(name) or SandboxTable(name, columns)
            self.tables[name] = replace(table, columns=columns, assumed=False)

    def state(self) -> CatalogueState:
        return CatalogueState(dict(self.tables), set(self.tainted))

    def committed_state(self) -> CatalogueState:
        return self._before or self.state()

    def restore(self, state: CatalogueState) -> None:
        self.tables = dict(state.tables)
        self.tainted = set(state.tainted)

    @property
    def in_transaction(self) -> bool:
        return self._before is not None

    def begin(self) -> None:
        if self._before is None:
            self.connection.begin()
            self._before = self.state()
            self._registered_before = len(self._registered)

    def commit(self) -> None:
        if self._before is not None:
            self.connection.commit()
            self._before = None

    def rollback(self) -> None:
        if self._before is not None:
            self.restore(self._before)
            self._before = None
            self.connection.rollback()
            self.loaded_rows.clear()
            self.row_counts.forget()
            for key in list(self._registered)[self._registered_before :]:  # they are undone too
                del self._registered[key]

    @contextmanager
    def atomic(self) -> Iterator[None]:
        """All or nothing. Inside the script's own transaction, an error undoes the whole of it."""
        if self.dry:
            yield
            return
        outermost = self._before is None
        self.begin()
        try:
            yield
            if outermost and self.dry:  # it was compiled, and only the catalogue keeps a trace
                compiled = self.state()
                self.rollback()
                self.restore(compiled)
            elif outermost:
                self.commit()
        except BaseException:
            self.rollback()
            raise

    def timed(self, work: Callable[[], T]) -> T:
        """Do the work, and stop it at the time limit or on the user's interrupt."""
        try:
            return self._worker.supervise(work, self.time_limit, self._stop)
        finally:
            self.stopping = False

    def _stop(self) -> None:
        self.stopping = True
        self.connection.interrupt()

    def verdict(self, error: duckdb.Error, *, translated: bool) -> Stop:
        """What an error of DuckDB's means.

        In translated SQL it is the user's only if it would arise anywhere.
        """
        text = str(error).partition("\n")[0]
        raised = self._raised
        self._raised = None
        if self.stopping:
            return Failed(
                "time-limit",
                "the script ran into the time limit of {seconds:g} s",
                seconds=self.time_limit,
            )
        if isinstance(error, duckdb.OutOfMemoryException):
            return Failed(
                "memory-limit",
                "the statement ran into the memory limit of {limit}",
                limit=self.memory_limit,
            )
        if isinstance(error, duckdb.PermissionException):
            return Failed(
                "confined",
                "SQL in a smoke test may not reach files, the network or extensions ({error})",
                error=text,
            )
        if raised and translated and str(raised.message)[:20] in str(error):
            return raised
        if translated and (marked := _RAISED.search(text.removesuffix("' to BOOL"))):
            kind = Failed if marked[1] == "failed" else Unchecked
            return kind.saying(Message.restore(marked[2], marked[3]))
        violation = isinstance(error, duckdb.ConstraintException)
        if not translated or violation or "More than one row returned by a subquery" in text:
            return Failed("execution-error", "{error}", error=text)
        return Unchecked(
            "duckdb-error",
            "this statement, whose translation DuckDB rejected ({error}), cannot be checked "
            "offline",
            error=text,
        )


def _confined_connection(timezone: str, memory_limit: str) -> duckdb.DuckDBPyConnection:
    try:
        connection = duckdb.connect(
            ":memory:", config={**_CONFINEMENT, "memory_limit": memory_limit}
        )
    except duckdb.Error:
        problem = Message(
            "bad-memory-limit", "{limit} is not a memory limit", limit=quote(memory_limit)
        )
        raise ToolkitError(problem, "write it like '512MB'") from None
    try:
        connection.execute(f"SET TimeZone={literal(timezone)}")
    except duckdb.Error:
        problem = Message("unknown-time-zone", "{zone} is not a time zone", zone=quote(timezone))
        raise ToolkitError(problem, "write it like 'Asia/Shanghai'") from None
    connection.execute(WINDOW_SAFE_ERROR)
    connection.execute("SET enable_progress_bar=false")  # a smoke test shows its own
    connection.execute("SET enable_external_access=false; SET lock_configuration=true")
    return connection
