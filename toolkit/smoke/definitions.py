"""The DDL of a test's tables, each statement run when code first names its table."""

import datetime as dt
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from toolkit.model import ToolkitError
from toolkit.smoke.samples import GivenTables
from toolkit.smoke.writers import TestedTables
from toolkit.sql.facts import ScriptFacts, StatementFacts, analyse
from toolkit.sql.names import TableName
from toolkit.sql.schema import TableSchema
from toolkit.sql.scripts import VariableValues
from toolkit.sql.variables import variables_in
from toolkit.text.messages import Message
from toolkit.warehouse import Execution, Warehouse


class DdlStatement(NamedTuple):
    table: TableName | None
    sql: str
    """With the SET statements before it on its first line."""
    needs: tuple[TableName, ...]
    """The tables that it reads."""
    file: str
    line: int
    database: str | None
    dialects: tuple[str, ...]
    """DDL does not say its dialect. These are tried in turn."""
    inferred: bool = False


class TableDefinitions:
    """With `strict`, DDL that has an error is rejected. Otherwise its table is only tainted."""

    def __init__(
        self,
        warehouse: Warehouse,
        tables: TestedTables,
        given: GivenTables,
        now: dt.datetime,
        *,
        strict: bool,
    ) -> None:
        self._warehouse = warehouse
        self._tables = tables
        self._now = now
        self._strict = strict
        self._workspace = tables.index.workspace
        self.filled: set[str] = set()
        """The tables that the DDL's own INSERTs gave rows."""
        self.inferred: set[str] = set()
        self.problems: dict[str, Message] = {}
        """By table, why its DDL was not run."""
        self.erroneous: set[str] = set()
        """Those of them whose DDL has an error."""
        self._pending: dict[str, list[DdlStatement]] = defaultdict(list)
        members = tables.index.members.values()
        places = {name: f"the ddl of table {name}" for member in members for name in member.tables}
        places |= {name: place for name, _, place in given.ddl}
        for script in tables.catalog.scripts:
            name = script.file.removeprefix("tables.")
            if name in places:
                self._add(script.facts, places[name], script.inferred, TableName.parse(name))
            elif script.file:
                self._add(script.facts, script.file, script.inferred)

    def take(self, name: str) -> list[DdlStatement]:
        """The statements still to be run for tables of this name; for "", those of no table."""
        return self._pending.pop(name, [])

    def of_schema(self, schema: TableSchema) -> DdlStatement:
        """A table's CREATE, to be run apart from the job or the file that has it."""
        sql = self._with_values(schema.ddl, schema.job) if schema.job else schema.ddl
        facts = analyse(sql, schema.dialect, schema.database)
        table = next(iter(facts.creates), schema.name)
        database = schema.database or None
        place = schema.job or schema.file
        return DdlStatement(
            table, sql, facts.reads, place, schema.line, database, (schema.dialect,)
        )

    def _with_values(self, sql: str, label: str) -> str:
        job = self._tables.job(label)
        for node in (None, *job.job.nodes):
            values = VariableValues(job.workspace, job.name, node)
            for variable in variables_in(sql):
                sql = sql.replace(variable, values.value(variable, self._now) or variable)
        return sql

    def run(self, ddl: DdlStatement, *, of_job: bool = False) -> None:
        tries = []
        for dialect in ddl.dialects:
            settings = self._workspace.sql_settings
            tries.append(
                self._warehouse.run(ddl.sql, dialect, self._now, ddl.database, settings=settings)
            )
            if tries[-1].ran:
                self._note(ddl, tries[-1])
                return
        line = ddl.line + (tries[0].line or 1) - 1
        cause = tries[0].problems[0].message
        if tries[0].outcome == "failed" and self._strict and not of_job:
            raise ToolkitError(cause, "correct the DDL", file=ddl.file, line=line)
        if ddl.table is not None:
            template = "its definition did not run ({file}, line {line}: {cause})"
            problem = Message("bad-ddl", template, file=ddl.file, line=line, cause=cause)
            self.problems[ddl.table.name] = problem
            self._warehouse.taint(str(ddl.table))
            if tries[0].outcome == "failed":
                self.erroneous.add(ddl.table.name)

    def _note(self, ddl: DdlStatement, execution: Execution) -> None:
        writes = (write for statement in execution.statements for write in statement.writes)
        self.filled |= {write.table for write in writes if write.rows}
        if ddl.table is not None and ddl.table.name not in self.problems:
            self._warehouse.trust(str(ddl.table))  # a try in another dialect may have tainted it
        if ddl.table is not None and ddl.inferred:
            self.inferred.add(ddl.table.name)

    def _add(
        self, facts: ScriptFacts, file: str, inferred: bool, replaces: TableName | None = None
    ) -> None:
        if facts.problems and not facts.statements and self._strict:
            problem = facts.problems[0]
            assert isinstance(problem.message, Message)
            raise ToolkitError(problem.message, "correct the DDL", file=file, line=problem.line)
        if replaces and not inferred:
            earlier = self._pending[replaces.name]
            earlier[:] = [ddl for ddl in earlier if ddl.table != replaces]
        dialects = tuple(dict.fromkeys([facts.dialect, *self._tables.dialects]))
        for statement, sql in _with_settings(facts):
            if self._is_stray_drop(statement, facts):
                continue
            table = _subject(statement)
            needs = tuple(read.table for read in statement.reads)
            database = statement.database or None
            ddl = DdlStatement(
                table, sql, needs, file, statement.line, database, dialects, inferred
            )
            if table and inferred and self._is_declared_elsewhere(table):
                continue
            if table or self._strict:
                self._pending[table.name if table else ""].append(ddl)

    def _is_stray_drop(self, statement: StatementFacts, facts: ScriptFacts) -> bool:
        """A DROP after a file's own CREATE, of a table that other code uses."""
        if not (dropped := [table for table in statement.drops if table in facts.temporaries]):
            return False
        made = [s.creates.name for s in facts.statements if s.creates and s.line > statement.line]
        return any(table not in made and self._tables.catalog.get(table) for table in dropped)

    def _is_declared_elsewhere(self, table: TableName) -> bool:
        schema = self._tables.catalog.get(table)
        return schema is not None and not schema.inferred


def _with_settings(facts: ScriptFacts) -> Iterator[tuple[StatementFacts, str]]:
    settings = ""
    for statement in facts.statements:
        if statement.setting:
            settings += " ".join(statement.text.split()) + "; "
        elif statement.kind not in ("use", "query"):
            yield statement, settings + statement.text


def _subject(statement: StatementFacts) -> TableName | None:
    """The table that a statement of DDL makes, changes or drops."""
    if statement.creates:
        return statement.creates.name
    if statement.alters:
        return statement.alters.table
    return next(iter([*(write.table for write in statement.writes), *statement.drops]), None)
