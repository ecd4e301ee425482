"""INSERT, with the vendors' rules for partitions."""

import re
from dataclasses import dataclass, replace

from sqlglot import exp

from toolkit.sql.errors import Failed, Unchecked
from toolkit.sql.rejections import unsupported
from toolkit.sql.trees import targets
from toolkit.text.messages import Message
from toolkit.warehouse.execution import Write
from toolkit.warehouse.sandbox.database import SandboxTable
from toolkit.warehouse.statements.commands import check_column, missing_partition_column
from toolkit.warehouse.statements.storage import read_back
from toolkit.warehouse.translation import casts
from toolkit.warehouse.translation.context import ScriptContext, partition_name
from toolkit.warehouse.translation.expressions import evaluate
from toolkit.warehouse.translation.operators import collated
from toolkit.warehouse.translation.queries import cells_of, top_scope, translate_query, values_query
from toolkit.warehouse.translation.scope import Query, not_translated, only, shown
from toolkit.warehouse.translation.sources import table_columns
from toolkit.warehouse.types import (
    NULL,
    TEXT,
    UNKNOWN,
    Value,
    fill,
    identifier,
    literal,
    raising,
    text_value,
)


@dataclass(frozen=True)
class Insertion:
    table: SandboxTable
    query: str  # gives whole rows, in the table's types
    static: dict[str, Value]  # the partition columns that the statement fixes
    overwrite: bool

    @property
    def is_dynamic(self) -> bool:
        return len(self.static) < len(self.table.keys)

    @property
    def text_partition(self) -> tuple[str, ...] | None:
        """The one partition that it writes, if each key is text and is given as plain text."""
        texts = []
        for key in self.table.keys:
            value = self.static.get(key)
            if value is None or self.table.columns[key] != TEXT:
                return None
            if not isinstance(value.constant, str) or value.sql != text_value(value.constant).sql:
                return None
            texts.append(value.constant)
        return tuple(texts)


def insert(context: ScriptContext, trees: list[exp.Expr]) -> list[Write]:
    """Every query is worked out before any table changes: it may read its own target."""
    insertions = []
    for tree in trees:
        with context.recovering():
            if isinstance(tree.this, exp.Directory) and tree.expression:
                query = translate_query(tree.expression, top_scope(context), tree.args.get("with_"))
                context.db.count(f"SELECT count(*) FROM ({query.sql})")  # its files are not made
            else:
                insertions.append(_plan(context, tree))
    context.ready_to_write()
    if context.db.dry:
        return []
    if len(insertions) == 1 and not _needs_stage(context, insertions[0]):
        return [_write(context, insertions[0], f"({insertions[0].query})")]
    stages = [f"temp.main._stage{i}" for i in range(len(insertions))]
    for stage, insertion in zip(stages, insertions, strict=True):
        context.db.rows(f"CREATE OR REPLACE TEMP TABLE {stage} AS {insertion.query}")
    done = [_write(context, *pair) for pair in zip(insertions, stages, strict=True)]
    for stage in stages:
        context.db.rows(f"DROP TABLE {stage}")
    return done


def _needs_stage(context: ScriptContext, insertion: Insertion) -> bool:
    """Its rows choose the partitions to clear, or it may read those that it clears."""
    read = [scan.table for scan in context.scans]
    reads_target = any(table.view or table.name == insertion.table.name for table in read)
    return insertion.is_dynamic or reads_target


def target_of(context: ScriptContext, tree: exp.Expr) -> SandboxTable:
    tables = targets(tree)
    if len(tables) != 1:
        raise not_translated(tree)
    table = context.table(tables[0])
    if table.view:
        raise Unchecked(
            "changes-view", "changing the view {view} cannot be checked offline", view=table.name
        )
    return table


def _plan(context: ScriptContext, tree: exp.Expr) -> Insertion:
    only(tree, "this", "expression", "overwrite", "with_", "partition")
    scope = top_scope(context)
    query = None
    if not isinstance(tree.expression, exp.Values):
        with context.recovering():  # the target has errors of its own to find
            query = translate_query(tree.expression, scope, tree.args.get("with_"))
    table = target_of(context, tree)
    node = targets(tree)[0]
    only(node, "this", "db", "catalog", "partition")
    partition = node.args.get("partition") or tree.args.get("partition")
    table, static = _partitioning(context, table, partition.expressions if partition else [], node)
    names = _filled_columns(tree, table, static, has_clause=bool(partition))
    if isinstance(tree.expression, exp.Values):
        query = _values(context, tree.expression, table, names)
    if query is None:
        return Insertion(table, "", static, overwrite=False)
    _check_width(context, table, names, len(query.types), node)
    alias = context.alias()
    given = dict(zip(names, (value for _, value in query.columns(alias)), strict=True))
    cells = []
    for name in table.columns:
        value = static.get(name) or cell(context, table, name, given.get(name))
        cells.append(f"{value.sql} AS {identifier(name)}")
    rows = f"SELECT {', '.join(cells)} FROM ({query.sql}) AS {alias}"
    insertion = Insertion(table, rows, static, bool(tree.args.get("overwrite")))
    _check_own_source(context, insertion, node)
    return insertion


def _filled_columns(
    tree: exp.Expr, table: SandboxTable, static: dict[str, Value], *, has_clause: bool
) -> list[str]:
    items = tree.this.expressions if isinstance(tree.this, exp.Schema) else []
    listed = [listed_column(table, item) for item in items]
    names = listed or [name for name in table.columns if name not in table.keys]
    if has_clause or not listed:
        names = names + [key for key in table.keys if key not in static and key not in listed]
    if not static.keys().isdisjoint(names) or len(set(names)) < len(names):
        raise Unchecked(
            "column-given-twice", "an INSERT that gives a column twice cannot be checked offline"
        )
    return names


def listed_column(table: SandboxTable, item: exp.Expr) -> str:
    name = item.name.lower()
    check_column(table, name, at=item)
    return name


def _partitioning(
    context: ScriptContext, table: SandboxTable, spec: list[exp.Expr], at: exp.Expr
) -> tuple[SandboxTable, dict[str, Value]]:
    """The table and its static partition. One known from sample rows alone learns its keys."""
    named = tuple((item.this if isinstance(item, exp.EQ) else item).name.lower() for item in spec)
    if table.sample is not None and named and not table.keys and set(named) <= set(table.columns):
        table = replace(table, keys=named)
    _check_keys_named(context, table, named, at)
    for item in spec:
        if isinstance(item, exp.EQ) and isinstance(item.expression, exp.Binary | exp.Anonymous):
            raise Failed(
                "partition-not-constant",
                "the partition value {sql} must be a constant; put it in quotes, "
                "or select it as the last column",
                sql=shown(item.expression),
                at=item,
            )
    static = dict(
        partition_value(context, table, item) for item in spec if isinstance(item, exp.EQ)
    )
    if set(static) != set(table.keys[: len(static)]):
        kind = Failed if table.hive_format else Unchecked
        raise kind("static-below-dynamic", "a static partition stands below a dynamic one", at=at)
    if [key for key in named if key not in static] not in ([], list(table.keys[len(static) :])):
        raise Unchecked(
            "dynamic-key-order",
            "dynamic partition columns in another order than the table's cannot be checked offline",
            at=at,
        )
    # Spark writes Parquet and ORC with its own code, which lacks Hive's check.
    by_hive = table.hive_format and not (context.rules.own_table_format and table.columnar)
    if table.keys and not static and by_hive:
        problem = Message("dynamic-partition-mode", "the INSERT has no static partition column")
        context.guard(context.rules.all_dynamic_insert, problem, at)
    return table, static


def _check_keys_named(
    context: ScriptContext, table: SandboxTable, named: tuple[str, ...], at: exp.Expr
) -> None:
    rules = context.rules
    if set(named) == set(table.keys):
        return
    if not named and rules.insert_without_partition:
        verdict = unsupported(
            rules,
            rules.insert_without_partition,
            "insert-without-partition",
            "an INSERT into a partitioned table without PARTITION",
            f"PARTITION ({', '.join(table.keys)})",
        )
        context.judge(verdict, at)
        return
    partly = named and set(named) < set(table.keys) and rules.insert_without_partition
    if table.sample is not None or partly:
        raise Unchecked(
            "unknown-partitioning",
            "a PARTITION clause that does not match what is known of {table} "
            "cannot be checked offline",
            table=table.name,
            at=at,
        )
    if not table.keys:
        template = "table {table} is not partitioned, but the statement names {named}"
    elif named:
        template = "table {table} is partitioned by {keys}, but the statement names {named}"
    else:
        template = "table {table} is partitioned by {keys}, but the statement names no partition"
    raise Failed(
        "partition-mismatch",
        template,
        table=table.name,
        keys=", ".join(table.keys),
        named=", ".join(named),
        at=at,
    )


def partition_value(
    context: ScriptContext, table: SandboxTable, item: exp.Expr
) -> tuple[str, Value]:
    key = item.this.name.lower()
    node = item.expression
    if key not in table.keys:
        raise missing_partition_column(table, key).locate(item)
    variable = context.variables.get(node.name.lower()) if isinstance(node, exp.Column) else None
    if variable and isinstance(variable.constant, str):
        node = exp.Literal.string(variable.constant)
    is_plain = isinstance(node, exp.Literal) and node.name
    if not is_plain or (node.is_number and node.name != str(node.to_py())):
        raise Unchecked(
            "partition-expression",
            "the partition value {sql}, which is not a plain quoted constant, "
            "cannot be checked offline",
            sql=shown(node),
            at=item,
        )
    allowed = context.rules.partition_characters
    if allowed and not re.fullmatch(f"[{allowed}]+", node.name) and "${" not in node.name:
        problem = _bad_partition_value(context, key).message
        raise Failed(problem.code, "{problem} ({value})", problem=problem, value=node.name, at=item)
    return key, casts.convert(context, evaluate(node, top_scope(context)), table.columns[key])


def _bad_partition_value(context: ScriptContext, key: str) -> Failed:
    return Failed(
        "partition-value",
        "{dialect} rejects this value of the partition column {column} (ODPS-0123031): "
        "it takes only letters, digits, spaces and _@$#.!:-",
        dialect=context.rules.title,
        column=key,
    )


def _values(context: ScriptContext, node: exp.Expr, table: SandboxTable, names: list[str]) -> Query:
    """Each cell goes straight to its column's type."""
    only(node, "expressions")
    scope = top_scope(context)
    rows = []
    for cells in cells_of(node):
        values = [evaluate(part, scope) for part in cells]
        _check_width(context, table, names, len(values), node)
        pairs = zip(names, values, strict=True)
        rows.append([casts.assigned(context, v, name, table.columns[name]) for name, v in pairs])
    return values_query(rows, context)


def _check_width(
    context: ScriptContext, table: SandboxTable, names: list[str], width: int, at: exp.Expr
) -> None:
    if width == len(names):
        return
    fields = {"given": width, "wanted": len(names), "table": table.name, "names": ", ".join(names)}
    if table.sample is not None or (width < len(names) and context.rules.pads_short_insert):
        raise Unchecked(
            "unknown-width",
            "an INSERT of {given} columns for the {wanted} that {table} takes ({names}) "
            "cannot be checked offline",
            at=at,
            **fields,
        )
    raise Failed(
        "column-count",
        "the INSERT gives {given} columns for the {wanted} that {table} takes ({names})",
        at=at,
        **fields,
    )


def _check_own_source(context: ScriptContext, insertion: Insertion, at: exp.Expr) -> None:
    """Spark clears its own kind of table before it reads, unless partitions are staged."""
    table = insertion.table
    staged = insertion.is_dynamic and context.rules.dynamic_overwrite
    if not insertion.overwrite or table.hive_format or table.transactional or staged:
        return
    if not any(scan.table.name == table.name for scan in context.scans):
        return
    if table.hive_format is None:
        context.judge(_format_by_release(context), at)
    else:
        error = Failed(
            "overwrite-own-source",
            "{dialect} cannot overwrite {table} while it reads it (UNSUPPORTED_OVERWRITE); "
            "write a dynamic partition with partitionOverwriteMode=dynamic, "
            "or go through another table",
            dialect=context.rules.title,
            table=table.name,
        )
        context.report(error, at)


def _format_by_release(context: ScriptContext) -> Unchecked:
    return casts.by_release(context.rules, "overwriting a table made without USING or STORED AS")


def cell(context: ScriptContext, table: SandboxTable, name: str, value: Value | None) -> Value:
    """What a column stores of a value; None if the statement gives it none."""
    if value is None and name in table.defaults:
        value = evaluate(table.defaults[name], top_scope(context))
    with context.recovering():
        stored = casts.assigned(context, value or Value("NULL", NULL), name, table.columns[name])
        if name in table.keys:
            return _dynamic_key(context, name, stored)
        return read_back(table, name, stored)
    return UNKNOWN


def _dynamic_key(context: ScriptContext, name: str, value: Value) -> Value:
    rules = context.rules
    if rules.null_partition and value.type.kind == "text":
        for_null = literal(rules.null_partition)
    else:
        doubt = Unchecked(
            "null-partition",
            "a NULL or empty value for the partition column {column} cannot be checked offline",
            column=name,
        )
        for_null = raising(doubt)
    cases = f"WHEN coalesce({{0}}::TEXT, '') = '' THEN {for_null}"
    if allowed := rules.partition_characters:
        error = raising(_bad_partition_value(context, name), "{0}")
        cases += f" WHEN NOT regexp_full_match({{0}}::TEXT, '[{allowed}]+') THEN {error}"
    return fill(f"CASE {cases} ELSE {{0}} END", [value], value.type)


def _write(context: ScriptContext, insertion: Insertion, stage: str) -> Write:
    table = insertion.table
    static = insertion.static
    db = context.db
    rows = _insert_rows(context, insertion, stage)
    if insertion.overwrite and not table.keys:
        db.trust(table.name)
    check_unique(context, table)
    partitions: dict[str, int] = {}
    if insertion.is_dynamic:
        _, partitions = context.count_by_partition(stage, table.keys)
    elif static:
        partitions = {partition_name(table.keys, _static_values(context, insertion)): rows}
    db.tables[table.name] = replace(table, pristine=False)
    return Write(table.name, "overwrite" if insertion.overwrite else "append", rows, partitions)


def _insert_rows(context: ScriptContext, insertion: Insertion, stage: str) -> int:
    """Where the table's row counts are known, they are kept up, and may spare the DELETE."""
    table = insertion.table
    db = context.db
    partition = insertion.text_partition
    counts = None if partition is None else db.row_counts.get(table.name, table.keys)
    with db.row_counts.changing_only(table.name):
        if insertion.overwrite and (counts is None or partition in counts):
            db.rows(f"DELETE FROM {table.sql} WHERE {_replaced(context, insertion, stage)}")
        rows = db.count(f"INSERT INTO {table.sql} BY NAME FROM {stage}")
    if partition is not None and counts is not None:
        earlier = counts.pop(partition, 0)
        if total := rows + (0 if insertion.overwrite else earlier):
            counts[partition] = total
        db.row_counts.set(table.name, table.keys, counts)
    return rows


def _static_values(context: ScriptContext, insertion: Insertion) -> tuple[object, ...]:
    values = [insertion.static[key] for key in insertion.table.keys]
    if all(value.constant is not None for value in values):
        return tuple(value.constant for value in values)
    return context.db.rows(f"SELECT {', '.join(value.sql for value in values)}")[0]


def check_unique(context: ScriptContext, table: SandboxTable) -> None:
    """DuckDB enforces keys, but not under a collation that ignores case."""
    if not context.rules.ignores_case:
        return
    columns = table_columns(table, "t")
    for names in table.unique:
        key = [collated(context, value).sql for name, value in columns if name in names]
        present = " AND ".join(f"{part} IS NOT NULL" for part in key)
        groups = f"FROM {table.sql} t WHERE {present} GROUP BY {', '.join(key)}"
        if context.db.rows(f"SELECT 1 {groups} HAVING count(*) > 1"):
            raise Failed(
                "duplicate-key",
                "two rows of {table} have the same key ({key}), apart from case or accents",
                table=table.name,
                key=", ".join(names),
            )


def _replaced(context: ScriptContext, insertion: Insertion, stage: str) -> str:
    """Documented: a static partition is cleared even for no rows; a dynamic one only if produced.

    Spark's own tables lose every partition under the static ones, unless partitionOverwriteMode is
    dynamic.
    """
    table = insertion.table
    tests = (f"{identifier(key)} = {value.sql}" for key, value in insertion.static.items())
    under_static = " AND ".join(tests) or "true"
    if not insertion.is_dynamic:
        return under_static
    keys = ", ".join(map(identifier, table.keys))
    produced = f"({keys}) IN (SELECT ({keys}) FROM {stage})"
    if table.hive_format or context.rules.dynamic_overwrite:
        return produced
    others = f"SELECT count(*) FROM {table.sql} WHERE {under_static} AND NOT {produced}"
    if table.hive_format is None and context.db.count(others):
        raise _format_by_release(context)
    return under_static
