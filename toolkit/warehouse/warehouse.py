"""A confined, in-memory warehouse that runs scripts in the vendors' dialects."""

import datetime as dt
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Self
from zoneinfo import ZoneInfo

import duckdb
import pandas as pd

from toolkit.model.errors import ToolkitError, quote, suggest
from toolkit.sql.dialects import rules_for
from toolkit.sql.trees import name_of, tables_read
from toolkit.text.messages import Message
from toolkit.warehouse.execution import Execution, Problem
from toolkit.warehouse.runner import ScriptRunner
from toolkit.warehouse.sandbox.database import Sandbox, SandboxTable, full_name
from toolkit.warehouse.sandbox.frames import fetch, fill_table, guessed_table
from toolkit.warehouse.sandbox.udfs import Udfs
from toolkit.warehouse.translation.context import RESULT, ScriptContext
from toolkit.warehouse.types import NULL, TEXT

MAX_RESULT_CELLS = 10_000_000


class Warehouse:
    """Tables in memory, and scripts that run on them as they would in the real warehouse.

    Args:
        timezone: The zone of the warehouse's clock.
        functions: Python functions that stand in for UDFs, by name.
        time_limit: The seconds that one script may take.
        memory_limit: What DuckDB may use, such as `512MB`.
        project: The warehouse project's own name. `project.t` and `t` are then one table.

    >>> import datetime as dt
    >>> with Warehouse() as warehouse:
    ...     execution = warehouse.run("SELECT 7 / 2 AS half", "hive", dt.datetime(2024, 3, 1))
    >>> execution.outcome, execution.result["half"].tolist()
    ('passed', [3.5])
    """

    def __init__(
        self,
        timezone: str = "Asia/Shanghai",
        functions: Mapping[str, Callable[..., object]] | None = None,
        time_limit: float = 30,
        memory_limit: str = "1GB",
        project: str | None = None,
    ) -> None:
        if not time_limit > 0:
            problem = Message(
                "bad-time-limit",
                "the time limit {limit} is not above zero",
                limit=quote(time_limit),
            )
            raise ToolkitError(problem, "give it in seconds")
        self._db = Sandbox(timezone, min(time_limit, 86_400), memory_limit, project)
        self._udfs = Udfs(self._db, functions or {})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _traceback: object) -> None:
        self.close()
        if isinstance(error, RuntimeError) and str(error) == "Query interrupted":  # DuckDB's words
            raise KeyboardInterrupt from None

    def close(self) -> None:
        """Free its memory. The tables are gone."""
        self._db.close()

    def run(
        self,
        sql: str,
        dialect: str,
        now: dt.datetime,
        database: str | None = None,
        *,
        settings: Mapping[str, str] | None = None,
        variables: Mapping[str, str] | None = None,
        compile_only: bool = False,
        after_statement: Callable[[int], None] | None = None,
    ) -> Execution:
        """Run a script, and give a verdict on each statement. An error in it is never raised.

        Args:
            sql: The script, with the scheduler's parameters filled in.
            dialect: A name of `DIALECTS`.
            now: What `GETDATE()` and its kin read.
            database: The one in use when the script starts.
            settings: The project's `sql_settings`. The script's own SET wins.
            variables: The values of `${hiveconf:name}` and `${hivevar:name}`.
            compile_only: Check syntax, names and widths, and change no rows. The tables that the
                script would write are tainted.
            after_statement: Called with the place, from 0, of each statement that has run.
        """
        if now.tzinfo:
            now = now.astimezone(ZoneInfo(self._db.timezone)).replace(tzinfo=None)
        context = ScriptContext(self._db, rules_for(dialect), now, database, self._udfs)
        runner = ScriptRunner(context, compile_only=compile_only, after=after_statement)
        execution = runner.run(sql, settings or {}, variables or {})
        if context.result is not None:
            self._fetch_result(execution, context.result)
        made_by_duckdb = context.rules.runs_as_written and "temp" in sql.lower()
        self._db.drop_temporaries(native=made_by_duckdb)
        return execution

    def _fetch_result(self, execution: Execution, names: list[str]) -> None:
        try:
            limit = MAX_RESULT_CELLS // len(names)
            execution.result = fetch(self._db, RESULT, names, limit)
            execution.result_rows = len(execution.result)
            if execution.result_rows == limit:
                execution.result_rows = self._db.count(f"SELECT count(*) FROM {RESULT}")
            self._db.rows(f"DROP TABLE {RESULT}")
        except (duckdb.Error, ValueError) as error:
            if execution.ran:  # or else the SELECT was undone
                message = Message(
                    "unreadable-result",
                    "a result that Python cannot hold ({error}) cannot be checked offline",
                    error=error,
                )
                execution.problems.append(
                    Problem("unchecked", message, execution.statements[-1].line)
                )
                execution.ran = False

    def load(
        self,
        name: str,
        frame: pd.DataFrame,
        database: str | None = None,
        *,
        keep_other_partitions: bool = False,
    ) -> None:
        """Make `frame` the table's rows, typed by its DDL if it has any. It is no longer tainted.

        Args:
            name: The table, which need not exist.
            frame: Its rows. Columns go by name, and one that the frame lacks is NULL.
            database: The one that a bare name is in.
            keep_other_partitions: Replace only the partitions that `frame` has rows of.
        """
        db = self._db
        table = db.find(name, database)
        if table and table.view and not table.assumed:
            problem = Message("is-view", "{name} is a view", name=table.name)
            raise ToolkitError(problem, "give sample rows for the tables that it reads")
        try:
            with db.atomic():
                if table is None or table.sample is not None:
                    full = table.name if table else full_name(name, database)
                    table = db.create_empty(guessed_table(db, full, frame))
                elif table.assumed:
                    types = {c: TEXT if kind == NULL else kind for c, kind in table.columns.items()}
                    table = db.create_empty(replace(table, columns=types, view=None))
                with db.row_counts.changing_only(table.name):
                    fill_table(db, table, frame, keep_other_partitions=keep_other_partitions)
                db.trust(table.name)
        except duckdb.Error as error:
            problem = Message(
                "rows-not-loaded",
                "the rows for table {name} did not load: {problem}",
                name=name,
                problem=db.verdict(error, translated=False).message,
            )
            raise ToolkitError(problem, "give a smaller, plain sample") from None

    def table(
        self, name: str, database: str | None = None, *, max_cells: int | None = None
    ) -> pd.DataFrame:
        """All rows of a table or view.

        Args:
            name: The table.
            database: The one that a bare name is in.
            max_cells: Raise an error if it has more cells than this.
        """
        table = self._db.find(name, database)
        if table is None:
            problem = Message("unknown-table", "there is no table {name}", name=quote(name))
            raise ToolkitError(problem, suggest(name, self.tables()))
        if table.assumed:
            return pd.DataFrame(columns=list(table.columns))
        loaded = self._db.loaded_rows.get(table.name)
        if loaded and loaded.table is table and loaded.rows.size <= (max_cells or loaded.rows.size):
            return loaded.rows.copy(deep=False)
        try:
            return self._db.timed(lambda: self._rows_of(table, max_cells))
        except duckdb.Error as error:
            problem = Message(
                "unreadable-table",
                "{name} cannot be read: {problem}",
                name=table.name,
                problem=self._db.verdict(error, translated=False).message,
            )
            raise ToolkitError(problem, "correct the view's query") from None

    def _rows_of(self, table: SandboxTable, max_cells: int | None) -> pd.DataFrame:
        if max_cells is None:
            return fetch(self._db, table.sql)
        most = max_cells // len(table.columns)
        frame = fetch(self._db, table.sql, limit=most + 1)
        if len(frame) > most:
            problem = Message(
                "too-many-cells",
                "the {rows:,} rows of {name} hold over {limit:,} cells",
                rows=self._db.count(f"SELECT count(*) FROM {table.sql}"),
                name=table.name,
                limit=max_cells,
            )
            raise ToolkitError(problem, "use fewer sample rows")
        return frame

    def tables(self) -> list[str]:
        """Tables and views, as `db.t`, or as `t` if made outside any database."""
        return sorted(name for name, table in self._db.tables.items() if not table.assumed)

    def columns(self, name: str, database: str | None = None) -> dict[str, str] | None:
        """Each column's type in DuckDB's words; None if the table is not known.

        They are known too where the statement that would create the table did not run.

        Args:
            name: The table.
            database: The one that a bare name is in.
        """
        table = self._db.find(name, database)
        return {column: kind.sql for column, kind in table.columns.items()} if table else None

    def taint(self, name: str, database: str | None = None) -> None:
        """From now on, what reads this table is unchecked, until it is loaded or replaced whole.

        Args:
            name: The table, which need not exist.
            database: The one that a bare name is in.
        """
        self._db.tainted.add(self._db.name_of(name, database))

    def trust(self, name: str, database: str | None = None) -> None:
        """Undo `taint`: the table's rows stand in for what unchecked code would write.

        Args:
            name: The table.
            database: The one that a bare name is in.
        """
        self._db.trust(self._db.name_of(name, database))

    def is_tainted(self, name: str, database: str | None = None) -> bool:
        """Whether code that did not run would have written the table, or a table under the view.

        Args:
            name: The table or view.
            database: The one that a bare name is in.
        """
        pending = [(name, database)]
        seen = set()
        while pending:
            name, database = pending.pop()
            if self._db.is_tainted(name, database):
                return True
            table = self._db.find(name, database)
            if table and table.view and table.name not in seen:
                seen.add(table.name)
                view = table.view
                pending += [(name_of(node), view.database) for node in tables_read(view.query)]
        return False
