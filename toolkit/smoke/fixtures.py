"""The tables that a test starts with: DDL and rows, each brought in when code first names it."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Literal, NamedTuple

import pandas as pd

from toolkit.model import ToolkitError
from toolkit.smoke.definitions import DdlStatement, TableDefinitions
from toolkit.smoke.generation import GeneratedRows
from toolkit.smoke.samples import GivenSample, GivenTables
from toolkit.smoke.steps import RenderedSql
from toolkit.smoke.writers import TestedTables
from toolkit.sql.facts import ScriptFacts, StatementFacts, TableWrite
from toolkit.sql.names import TableName
from toolkit.sql.query.evaluation import evaluate
from toolkit.sql.schema import TableSchema
from toolkit.text.messages import Message
from toolkit.warehouse import Warehouse


class LoadedSample(NamedTuple):
    origin: Literal["file", "given", "generated"]
    rows: int
    file: str | None = None
    digest: str | None = None


class Fixtures:
    """Tables are looked up by their bare names, whatever database the code puts them in."""

    def __init__(
        self,
        warehouse: Warehouse,
        tables: TestedTables,
        given: GivenTables,
        generated: GeneratedRows | None,
        now: dt.datetime,
    ) -> None:
        self.warehouse = warehouse
        self.tables = tables
        self.definitions = TableDefinitions(warehouse, tables, given, now, strict=generated is None)
        self.loaded: dict[TableName, LoadedSample] = {}
        self.undeclared: dict[TableName, pd.DataFrame] = {}
        """The sample rows of tables that have no DDL."""
        self.lacking: dict[TableName, list[str]] = {}
        """By table, the declared columns that its sample does not have."""
        self.replaced: dict[TableName, str] = {}
        """By table, the job whose output generated rows stand in for."""
        self._generated = generated
        self._samples: dict[str, list[GivenSample]] = defaultdict(list)
        self._supplied: set[str] = set()
        self._made_up: set[str] = set()
        self._generated_counts: dict[TableName, dict[tuple[object, ...], int]] = defaultdict(dict)
        self._reads_of: dict[str, list[TableName]] = defaultdict(list)
        self._partitions: dict[GivenSample, list[dict[str, str]]] = defaultdict(list)
        self._later: dict[dt.date, list[tuple[TableName, pd.DataFrame]]] = defaultdict(list)
        self._today = now.date()
        for table, sample in given.samples.items():
            self._samples[table.name].append(sample)
        for statement in self.definitions.take(""):
            self._define(statement)
        for table in given.passed:
            self._supply(table, None)

    def supply(self, script: RenderedSql) -> None:
        """Bring in the tables that this code uses, as they are on its run day."""
        self._today = max(self._today, script.scheduled.date())
        for day in sorted(day for day in self._later if day <= self._today):
            for table, rows in self._later.pop(day):
                self._load_generated(table, rows)
        named = list(_tables_named(script.facts))
        for table in named:
            self._supply(table, script.facts)
        for name in self._with_what_views_read(named):
            for sample in self._samples.get(name, []):
                if sample.partition:
                    self._load_partition(sample, script)

    def has_rows(self, table: TableName) -> bool:
        """Whether a sample, generated rows or the DDL's own INSERTs filled it."""
        filled = chain(self.loaded, map(TableName.parse, self.definitions.filled))
        return any(other.name == table.name and table.matches(other) for other in filled)

    def is_made_up(self, table: TableName) -> bool:
        """Whether its rows were generated, or come from generated ones."""
        return not self._made_up.isdisjoint(self._with_what_views_read([table]))

    def note_flow(self, statement: StatementFacts) -> None:
        if any(self.is_made_up(read.table) for read in statement.reads):
            self._made_up.update(write.table.name for write in statement.writes)
            if statement.creates:
                self._made_up.add(statement.creates.name.name)

    def stand_in_for(self, write: TableWrite, script: RenderedSql) -> None:
        """Let the jobs below be judged on their own, though this write did not happen."""
        table = write.table
        if any(table.matches(sample.table) for sample in self._samples.get(table.name, [])):
            self.warehouse.trust(str(table))
            return
        if self._generated is None:
            return
        schema = self.tables.catalog.get(table)
        if self.warehouse.columns(str(table)) is None and schema and not schema.query:
            self.definitions.run(self.definitions.of_schema(schema), of_job=True)
        if self._load_instead_of(write, script):
            self.replaced[table] = script.job

    def fill_from_files(self, script: RenderedSql, number: int) -> None:
        """After a statement: a table that its script made anew gets the rows of its files."""
        if self._generated is None or number >= len(script.facts.statements):
            return
        statement = script.facts.statements[number]
        made = statement.creates
        if self.tables.brings_in_files(statement):
            write = statement.writes[0]
        elif made and made.external and not self.tables.writers_of(made.name):
            write = TableWrite(made.name, statement.line, "append")
        else:
            return
        is_new = any(map(write.table.matches, script.facts.creates))
        if is_new and not self._samples.get(write.table.name):
            self._load_instead_of(write, script)

    def _load_instead_of(self, write: TableWrite, script: RenderedSql) -> bool:
        if self._generated is None:
            return False
        static = {
            key: value
            for key, term in write.partition
            if term is not None and (value := evaluate(term, {}, script.dialect))
        }
        types = self.warehouse.columns(str(write.table))
        rows = self._generated.instead_of(write.table, static, types)
        return rows is not None and self._load_generated(write.table, rows)

    def _with_what_views_read(self, tables: Iterable[TableName]) -> list[str]:
        names = list(dict.fromkeys(table.name for table in tables))
        for name in names:
            names += (table.name for table in self._reads_of[name] if table.name not in names)
        return names

    def _supply(self, table: TableName, user: ScriptFacts | None) -> None:
        if table.name in self._supplied:
            return
        self._supplied.add(table.name)
        for statement in self.definitions.take(table.name):
            self._define(statement)
        samples = self._samples.get(table.name, [])
        self._define_from_job(table, user, has_sample=bool(samples))
        for sample in samples:
            if not sample.partition:
                self._load_given(sample, {})
        if self._generated:
            self._generate(table, samples)

    def _define(self, statement: DdlStatement, *, of_job: bool = False) -> None:
        for table in statement.needs:
            self._supply(table, None)
        if statement.table:
            self._reads_of[statement.table.name] += statement.needs
        self.definitions.run(statement, of_job=of_job)

    def _define_from_job(
        self, table: TableName, user: ScriptFacts | None, *, has_sample: bool
    ) -> None:
        """Make a table that only a job's own code defines, if an earlier run would have made it."""
        schema = self.tables.catalog.get(table)
        if schema is None or not schema.job or self._exists(schema.name):
            return
        if schema.query and not schema.is_view:
            return
        makes_it = user is not None and any(map(table.matches, user.creates))
        wanted = has_sample or self._generated is not None
        was_made = schema.job not in self.tables.tested or (wanted and self._may_exist(schema))
        if was_made and (has_sample or not makes_it or self._has_history(table)):
            self._define(self.definitions.of_schema(schema), of_job=True)

    def _has_history(self, table: TableName) -> bool:
        return self._generated is not None and bool(self._generated.at_start(table))

    def _may_exist(self, schema: TableSchema) -> bool:
        """Whether the job that creates the table would run though the table is there."""
        for script in self.tables.catalog.scripts:
            for statement in script.facts.statements if script.job == schema.job else []:
                if any(map(schema.name.matches, statement.drops)):
                    return True
                if statement.creates and statement.creates.name.matches(schema.name):
                    return statement.if_not_exists
        return False

    def _exists(self, table: TableName) -> bool:
        return self.warehouse.columns(str(table)) is not None

    def _load_partition(self, sample: GivenSample, script: RenderedSql) -> None:
        partition = sample.partition_for(script.scope)
        if partition not in self._partitions[sample]:
            self._partitions[sample].append(partition)
            self._load_given(sample, partition)

    def _load_given(self, sample: GivenSample, partition: dict[str, str]) -> None:
        table = sample.table
        declared = None if table in self.undeclared else self.warehouse.columns(str(table))
        schema = self.tables.catalog.get(table)
        types = declared
        if declared is None and schema and schema.job and not schema.query:
            types = {column.name: column.type for column in schema.columns}  # its job types it
        rows = sample.rows(types)
        if partition:
            kept = [name for name in rows if str(name).lower() not in partition]
            rows = rows[kept].assign(**partition)
        if types is None:
            rows = pd.concat([self.undeclared[table], rows]) if table in self.undeclared else rows
            self.undeclared[table] = rows
        try:
            keep = bool(partition) and declared is not None
            self.warehouse.load(str(table), rows, keep_other_partitions=keep)
        except ToolkitError as error:
            error.file = sample.file
            raise
        if table.name in self.definitions.erroneous:
            self.warehouse.taint(str(table))
        present = {str(name).strip().lower() for name in rows}
        if lacking := [name for name in types or () if name not in present]:
            self.lacking[table] = lacking
        origin: Literal["file", "given"] = "file" if sample.file else "given"
        self.loaded[table] = LoadedSample(origin, len(rows), sample.file, sample.digest)

    def _generate(self, named: TableName, samples: list[GivenSample]) -> None:
        assert self._generated
        tables = [
            TableName.parse(name)
            for name in self.warehouse.tables()
            if name.rpartition(".")[2] == named.name
        ]
        schema = self.tables.catalog.get(named)
        if not tables and schema and schema.query and schema.job not in self.tables.tested:
            tables = [named]  # made by a query that the test does not run
        for table in tables:
            if self.has_rows(table) or any(table.matches(sample.table) for sample in samples):
                continue
            types = self.warehouse.columns(str(table))
            for day, rows in self._generated.at_start(table, types).items():
                if day <= self._today:
                    self._load_generated(table, rows)
                else:
                    self._later[day].append((table, rows))

    def _load_generated(self, table: TableName, rows: pd.DataFrame) -> bool:
        if table.name in self.definitions.problems:
            return False
        if not self._exists(table):
            self.definitions.inferred.add(table.name)
        try:
            self.warehouse.load(str(table), rows, keep_other_partitions=True)
        except ToolkitError as error:
            template = "no rows could be generated for it ({cause})"
            problem = Message("not-generated", template, cause=error.problem)
            self.definitions.problems[table.name] = problem
            self.warehouse.taint(str(table))
            return False
        self._made_up.add(table.name)
        schema = self.tables.catalog.get(table)
        keys = [key for key in (schema.partition_keys if schema else ()) if key in rows]
        partitions = zip(*(rows[key].tolist() for key in keys), strict=True)
        counts = self._generated_counts[table]
        counts.update(Counter(partitions) if keys else {(): len(rows)})
        self.loaded[table] = LoadedSample("generated", sum(counts.values()))
        return True


def _tables_named(facts: ScriptFacts) -> Iterable[TableName]:
    for statement in facts.statements:
        yield from (read.table for read in statement.reads)
        yield from (write.table for write in statement.writes)
        yield from statement.drops
        if statement.creates:
            yield statement.creates.name
        if statement.alters:
            yield statement.alters.table
        if statement.kind in ("other", "alter"):  # such as SHOW PARTITIONS and ANALYZE
            yield from (TableName.parse(word) for word in statement.text.split()[1:6])
