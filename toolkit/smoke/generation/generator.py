"""Generated rows for some scripts: trace their queries, learn the values, plan, and make rows."""

import datetime as dt
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import pandas as pd
from sqlglot import exp

from toolkit.smoke.generation.domains import Domains
from toolkit.smoke.generation.evaluation import Evaluator, Text
from toolkit.smoke.generation.expressions import (
    Expression,
    Operation,
    Ordering,
    cells_of,
    operations_in,
)
from toolkit.smoke.generation.history import WriteHistory
from toolkit.smoke.generation.planning import (
    EntityGroup,
    Partition,
    PlannedStatement,
    RowPlan,
    add_row,
)
from toolkit.smoke.generation.queries import TracedQuery
from toolkit.smoke.generation.rows import RowMaker, frame_of
from toolkit.smoke.generation.solving import RowSpec, Solver
from toolkit.smoke.generation.tables import TableShape, TableShapes, parsed_type
from toolkit.smoke.generation.ties import TieBreaker
from toolkit.smoke.steps import RenderedSql
from toolkit.sql.catalog import SchemaCatalog
from toolkit.sql.facts import StatementFacts
from toolkit.sql.names import TableName
from toolkit.sql.trees import name_of, targets
from toolkit.warehouse import Warehouse

MAX_INSTANCES_A_NODE = 100
"""Whose conditions generated rows are made to meet."""
MAX_REPEATING_JOINED = 4
"""Tables with repeated keys that one query may join: each multiplies its rows."""

Specs = dict[EntityGroup, list[RowSpec]]


@dataclass
class _Statement:
    query: TracedQuery
    evaluator: Evaluator
    script: RenderedSql
    target: TableName | None
    outputs: dict[str, Expression]
    """By the target's column."""
    first: bool


class GeneratedRows:
    """The rows that get through some scripts, which are given in the order that they run."""

    def __init__(
        self,
        scripts: Sequence[RenderedSql],
        catalogs: Sequence[SchemaCatalog],
        histories: Sequence[WriteHistory],
        warehouse: Warehouse,
        given: Callable[[TableName], pd.DataFrame | None],
        first_run_day: dt.datetime,
        seed: int,
    ) -> None:
        """`given` has the tables' own samples, whose keys generated rows then share."""
        self._catalogs = catalogs
        self._histories = histories
        self._warehouse = warehouse
        self._seed = seed
        self._first_run_day = first_run_day
        self._shapes = TableShapes(catalogs)
        compact_days = sum(s.dialect == "maxcompute" for s in scripts) * 2 > len(scripts)
        self._domains = Domains(self._shapes, first_run_day - dt.timedelta(days=1), compact_days)
        self._answers: dict[str, list[Text]] = {}
        self._statements = list(self._trace_all(scripts))
        solvers = self._learn(given)
        self._plan = RowPlan(self._shapes, lambda table: self._history(table).has_writer(table))
        planned = list(map(self._planned, self._statements, solvers))
        for period, _ in Counter(statement.period for statement in planned).most_common(1):
            self._plan.begin_with(period)
        for statement in reversed(planned):
            self._plan.add(statement)
        self._ties = TieBreaker(self._domains)
        for table in self._sorted_together():
            self.at_start(table)  # so that no row depends on which table is asked for first

    def at_start(
        self, table: TableName, types: Mapping[str, str] | None = None
    ) -> dict[dt.date, pd.DataFrame]:
        """The rows that no tested job writes, by the run day from which they are there.

        `types` are the DuckDB types of the columns to give, if the table has been made.
        """
        table = self._shapes.canonical(table)
        schema = next(filter(None, (catalog.get(table) for catalog in self._catalogs)), None)
        if schema is None or schema.is_view or schema.temporary or not schema.columns:
            return {}
        history = self._history(table)
        if not self._plan.demands[table] and not history.has_writer(table):
            self._plan.add_unread(table, self._first_run_day)
        shape = self._shape(table, types)
        maker = self._maker(shape)
        rows: dict[dt.date, list[dict[str, Any]]] = defaultdict(list)
        for partition, specs in self._partitions(shape, history.latest(table)).items():
            if since := history.since(table, dict(partition), schema.lifecycle):
                rows[since] += maker.rows(dict(partition), specs)
        return {day: frame_of(rows[day], types or shape.columns) for day in sorted(rows)}

    def instead_of(
        self, table: TableName, static: Mapping[str, str], types: Mapping[str, str] | None
    ) -> pd.DataFrame | None:
        """Rows in place of those that a statement would have written, if anything reads them.

        `static` has the partition values that the statement names.
        """
        shape = self._shape(self._shapes.canonical(table), types)
        if not self._plan.demands[shape.name] or not shape.columns:
            return None
        maker = self._maker(shape)
        rows = []
        for partition, specs in self._partitions(shape, static).items():
            if static.items() <= dict(partition).items():
                rows += maker.rows(dict(partition), specs)
        return frame_of(rows, types or shape.columns)

    def _history(self, table: TableName) -> WriteHistory:
        """What is there was written by the oldest version that writes the table."""
        return next((h for h in self._histories if h.has_writer(table)), self._histories[0])

    def _shape(self, table: TableName, types: Mapping[str, str] | None) -> TableShape:
        """With the types that only making the table has shown."""
        shape = self._shapes.get(table)
        shown = {
            name: parsed_type(kind, "duckdb")
            for name, kind in (types or {}).items()
            if shape.columns.get(name) is None
        }
        return replace(shape, columns=shape.columns | shown)

    def _maker(self, shape: TableShape) -> RowMaker:
        repeats = shape.name not in self._must_not_repeat
        return RowMaker(shape, self._domains, self._ties, self._seed, repeats)

    def _sorted_together(self) -> list[TableName]:
        """The tables whose rows meet those of another in some ORDER BY."""
        sort_keys: dict[TableName, int] = defaultdict(int)
        seen = 0
        shared = 0
        for table in filter(self._plan.demands.get, self._plan.demands):
            for column in self._ties.sorted_columns(self._shapes.get(table)):
                for windows in column.groups.values():
                    sort_keys[table] |= windows.sort_keys
            shared |= seen & sort_keys[table]
            seen |= sort_keys[table]
        return sorted((table for table, keys in sort_keys.items() if keys & shared), key=str)

    def _partitions(self, shape: TableShape, latest: Mapping[str, str]) -> dict[Partition, Specs]:
        """The table's planned rows. Those that may lie in any partition go in the latest."""
        demand = self._plan.demands[shape.name]
        named = [dict(partition) for by_partition in demand.values() for partition in by_partition]
        defaults = {}
        for key in shape.partition_keys:
            values = [partition[key] for partition in named if key in partition]
            domain = self._domains.of(shape.name, (key,))
            defaults[key] = latest.get(key) or max(values, default=domain.default)
        found: dict[Partition, Specs] = defaultdict(lambda: defaultdict(list))
        for group, by_partition in demand.items():
            for partition, rows in by_partition.items():
                whole = tuple({**defaults, **dict(partition)}.items())
                for row in rows:
                    add_row(found[whole][group], row)
        return dict(sorted(found.items()))

    @cached_property
    def _must_not_repeat(self) -> set[TableName]:
        """The tables whose repeated keys would multiply some join's rows too far."""
        behind: dict[TableName, Counter[TableName]] = {}
        found: set[TableName] = set()
        for statement in self._statements:
            joined: Counter[TableName] = Counter()
            for use in statement.query.uses:
                joined += behind.get(use.table) or self._repeating(use.table)
            if joined.total() > MAX_REPEATING_JOINED:
                found |= {*joined, *(use.table for use in statement.query.uses)}
            elif statement.target:
                behind[statement.target] = joined
        return found

    def _repeating(self, table: TableName) -> Counter[TableName]:
        own_key = self._shapes.get(table).own_key
        unique = own_key is not None and self._domains.of(table, (own_key,)).is_key
        return Counter() if unique else Counter([table])

    def _trace_all(self, scripts: Sequence[RenderedSql]) -> Iterator[_Statement]:
        counts: Counter[tuple[object, ...]] = Counter()
        traced: set[tuple[str, str | None]] = set()
        for script in scripts:
            node = (id(script.scope.workspace), script.job, script.work.node)
            if (script.code, script.database) in traced or counts[node] == MAX_INSTANCES_A_NODE:
                continue
            traced.add((script.code, script.database))
            counts[node] += 1
            yield from self._trace_script(script, first=counts[node] == 1)

    def _trace_script(self, script: RenderedSql, *, first: bool) -> Iterator[_Statement]:
        facts = script.facts.statements
        type_of = self._domains.type_of
        evaluator = Evaluator(
            self._warehouse, script.dialect, script.scheduled, type_of, self._answers
        )
        for statement, fact in zip(script.parsed, facts, strict=False):
            has_rows = fact.reads or fact.kind == "insert" or (fact.creates and fact.creates.query)
            if not has_rows or (fact.creates and fact.creates.is_view):
                continue
            trees: Sequence[exp.Expr | None] = statement.readable_trees()
            for tree in trees or [None]:
                query, target, outputs = self._trace_tree(tree, fact)
                yield _Statement(query, evaluator, script, target, outputs, first)

    def _trace_tree(
        self, tree: exp.Expr | None, fact: StatementFacts
    ) -> tuple[TracedQuery, TableName | None, dict[str, Expression]]:
        resolve = partial(self._shapes.resolve, database=fact.database)
        query = TracedQuery(resolve)
        with suppress(RecursionError):  # what was traced up to there still gets its rows
            if isinstance(tree, exp.Query):
                query.trace(tree)
            elif isinstance(tree, exp.Insert | exp.Create) and tree.expression:
                query.trace(tree.expression, tree)
        for read in fact.reads:
            if read.how != "schema":
                query.mention(str(read.table))
        if tree is None or not query.outputs or not (written := targets(tree)):
            return query, None, {}
        target = resolve(name_of(written[0])).table
        self._shapes.name_columns(target, [name for name, _ in query.outputs])
        if isinstance(tree, exp.Create) and not isinstance(tree.this, exp.Schema):
            self._shapes.add_columns(target, [name for name, _ in query.outputs])
            return query, target, dict(query.outputs)
        return query, target, _by_column(tree, query, self._shapes.get(target))

    def _learn(self, given: Callable[[TableName], pd.DataFrame | None]) -> list[Solver]:
        domains = self._domains
        solvers = [Solver(s.query, domains, s.evaluator, s.outputs) for s in self._statements]
        seen: set[Operation] = set()
        for statement in self._statements:
            for expression in (*statement.query.conditions, *statement.query.others):
                for cell in cells_of(expression):
                    domains.of_cell(cell)
                for operation in operations_in(expression, seen):
                    domains.learn_use(operation, statement.evaluator)
            for ordering in statement.query.orderings if statement.first else ():
                if not self._is_grouped(ordering, statement):
                    domains.learn_ordering(ordering)
        for statement in reversed(self._statements):
            for column, value in statement.outputs.items():
                assert statement.target
                domains.learn_write(statement.target, column, value)
        for table in dict.fromkeys(use.table for s in self._statements for use in s.query.uses):
            if (sample := given(table)) is not None:
                domains.learn_sample(table, sample)
        domains.choose_keys()
        return solvers

    def _is_grouped(self, ordering: Ordering, statement: _Statement) -> bool:
        """Whether a GROUP BY leaves one row for each place in the order, so that none tie."""
        cells = ordering.clause
        covered = [(statement, set(cells))]
        for table in {cell.use.table for cell in cells}:
            columns = [str(cell.path[0]) for cell in cells if cell.use.table == table]
            for writer in self._writers.get(table, []):
                values = filter(None, map(writer.outputs.get, columns))
                covered.append((writer, {cell for value in values for cell in cells_of(value)}))
        return any(
            grouping and all(map(self._domains.is_partition_key, grouping - sorted_by))
            for other, sorted_by in covered
            for grouping in other.query.groupings
        )

    @cached_property
    def _writers(self) -> dict[TableName, list[_Statement]]:
        writers = defaultdict(list)
        for statement in self._statements:
            if statement.target and statement.first:
                writers[statement.target].append(statement)
        return writers

    def _planned(self, statement: _Statement, solver: Solver) -> PlannedStatement:
        static = {}
        for key in self._shapes.get(statement.target).partition_keys if statement.target else []:
            value = statement.outputs.get(key)
            if value is not None and (text := statement.evaluator.constant(value)):
                static[key] = text
        period = statement.script.scheduled
        if not statement.script.intra_day:
            period = period.replace(hour=0, minute=0, second=0)
        return PlannedStatement(solver, statement.target, static, period, statement.first)


def _by_column(tree: exp.Expr, query: TracedQuery, target: TableShape) -> dict[str, Expression]:
    """An INSERT fills its columns by position, but for the partition keys that it gives values."""
    static: dict[str, Expression] = {}
    for clause in tree.this.find_all(exp.Partition):
        for pair in clause.expressions:
            if isinstance(pair, exp.EQ):
                static[pair.this.name.lower()] = query.constant(pair.expression)
    listed = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
    names = [column.name.lower() for column in listed] + list(target.partition_keys)
    if not listed:
        names = list(target.columns)
    names = [name for name in dict.fromkeys(names) if name not in static]
    values = [value for _, value in query.outputs]
    if len(values) != len(names):  # the statement will fail, and must not mix up other tables' rows
        return {name: value for name, value in query.outputs if name in names} | static
    return dict(zip(names, values, strict=True)) | static
