"""The state of one running script."""

import datetime as dt
import difflib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from sqlglot import exp

from toolkit.sql.dialects import DialectRules, Guard
from toolkit.sql.errors import Failed, Place, Stop, Unchecked
from toolkit.sql.parse import ParsedStatement
from toolkit.sql.rejections import guarded
from toolkit.sql.trees import columns_read, name_of, tables_read
from toolkit.text.messages import Message
from toolkit.warehouse.execution import Read
from toolkit.warehouse.sandbox.database import Sandbox, SandboxTable, SandboxView
from toolkit.warehouse.sandbox.row_counts import Counts, equalities_in
from toolkit.warehouse.sandbox.udfs import Udfs
from toolkit.warehouse.types import TEXT, FullScan, Type, Value

if TYPE_CHECKING:
    from toolkit.warehouse.translation.scope import NameScope

RESULT = "temp.main._result"


@dataclass(eq=False)
class Scan:
    """One use of a table in a query, with the conditions that choose its partitions."""

    table: SandboxTable
    alias: str = "t"
    conditions: dict[str, str] = field(default_factory=dict)  # DuckDB's SQL -> the code's


@dataclass
class ScriptContext:
    db: Sandbox
    rules: DialectRules
    now: dt.datetime  # on the warehouse's wall clock
    database: str | None
    udfs: Udfs
    script: list[ParsedStatement] = field(default_factory=list)
    result: list[str] | None = None  # the column names of the last SELECT, whose rows are in RESULT
    unseen_tables: bool = False  # a statement that is not understood may have made any table
    aliases: int = 0
    variables: dict[str, Value] = field(default_factory=dict)  # what `@a := 1` has given

    def __post_init__(self) -> None:
        self.begin_statement(None)

    def begin_statement(self, source: ParsedStatement | None) -> None:
        self.hints = tuple(source.hints) if source else ()
        self.problems: list[Stop] = []
        """Why the statement does not run."""
        self.caveats: list[Stop] = []
        """Why it is unchecked, though it runs."""
        self.reads_assumed = False
        self.only_defining = False
        """It defines a view, and reads no rows."""
        self.scans: list[Scan] = []
        self.full_scans: list[FullScan] = []
        self.reads: tuple[Read, ...] | None = None  # once they are counted
        self.resolved: dict[int, tuple[NameScope, Value]] = {}
        """By the `id` of a column's node, the scope that has the column, and its value."""
        self._views: list[SandboxView] = []

    def alias(self) -> str:
        self.aliases += 1
        return f"_t{self.aliases}"

    def report(self, stop: Stop, at: Place = None) -> None:
        """From here on the statement is only compiled, in search of its other errors."""
        self.problems.append(stop.locate(at))
        self.db.dry = True

    @contextmanager
    def recovering(self, at: Place = None) -> Iterator[None]:
        try:
            yield
        except Stop as stop:
            self.report(stop, at)

    def judge(self, verdict: Stop | None, at: Place = None) -> None:
        """Note whether the warehouse takes some code. If that is in doubt, it runs here."""
        if isinstance(verdict, Failed):
            self.report(verdict, at)
        elif verdict:
            self.caveats.append(verdict.locate(at))

    def guard(self, guard: Guard, problem: Message, at: Place = None) -> None:
        self.judge(guarded(self.rules, guard, problem), at)

    def table(self, node: exp.Table | str) -> SandboxTable:
        name = node if isinstance(node, str) else name_of(node)
        at = None if isinstance(node, str) else node
        table = self.db.find(name, self.database)
        if table is None:
            raise self._missing(name).locate(at)
        if table.assumed:
            self.reads_assumed = True
            self.report(_tainted(name), at)
        return table

    def table_to_read(self, node: exp.Table | str) -> SandboxTable:
        table = self.table(node)
        if table.name in self.db.tainted and not self.only_defining:
            name = node if isinstance(node, str) else name_of(node)
            self.report(_tainted(name), None if isinstance(node, str) else node)
        return table

    def _missing(self, name: str) -> Stop:
        if self.db.is_tainted(name, self.database) or self.unseen_tables:
            return unseen_table(name)
        if "information_schema." in name or name.startswith("pg_"):
            return Unchecked(
                "system-table", "the system table {table} cannot be checked offline", table=name
            )
        trees = [tree for source in self.script for tree in source.readable_trees()]
        columns = columns_read(trees, name)
        known = {full.rpartition(".")[2]: full for full in self.db.tables}
        known |= {cte.alias.lower(): cte.alias for tree in trees for cte in tree.find_all(exp.CTE)}
        close = difflib.get_close_matches(name.rpartition(".")[2], known, n=1, cutoff=0.88)
        nearest = known[close[0]] if close and known[close[0]] != name else None
        templates = {
            (False, False): "table {table} does not exist",
            (False, True): "table {table} does not exist; the code reads its columns {listed}",
            (True, False): "table {table} does not exist; did you mean {nearest}?",
            (True, True): "table {table} does not exist (did you mean {nearest}?); "
            "the code reads its columns {listed}",
        }
        return Failed(
            "unknown-table",
            templates[bool(nearest), bool(columns)],
            table=name,
            columns=columns,
            listed=", ".join(columns),
            nearest=nearest,
        )

    def require_trusted_inputs(self, tree: exp.Expr) -> None:
        """For a statement that is not translated, so that nothing else looks at its tables."""
        for node in tables_read(tree):
            if self.db.is_tainted(name_of(node), self.database):
                raise _tainted(name_of(node)).locate(node)
            table = self.db.find(name_of(node), self.database)
            if table and table.view:
                with self.reading(table.view, node):
                    self.require_trusted_inputs(table.view.query)

    @contextmanager
    def reading(self, view: SandboxView, at: Place = None) -> Iterator[None]:
        """Inside a view, names and rules are those of the script that made it.

        Its lines are that script's too, so what is found in it is placed where it is read.
        """
        if any(view is outer for outer in self._views):
            raise Failed("circular-view", "a view reads itself", at=at)
        rules = self.rules
        database = self.database
        hints = self.hints
        problems = len(self.problems)
        caveats = len(self.caveats)
        scans = len(self.full_scans)
        self.rules = view.rules
        if rules.name == view.rules.name:
            self.rules = replace(
                view.rules,
                release=rules.release or view.rules.release,
                cartesian_join=rules.cartesian_join,
            )
        self.database = view.database
        self.hints = view.hints
        self._views.append(view)
        try:
            yield
        except Stop as stop:
            stop.line = None
            raise stop.locate(at) from None
        finally:
            self._views.pop()
            self.rules = rules
            self.database = database
            self.hints = hints
            for found in self.problems[problems:] + self.caveats[caveats:]:
                found.line = None
                found.locate(at)
            for scan in self.full_scans[scans:]:
                scan.place = at

    def python(self, routine: Callable[..., object], args: list[Value], result: Type) -> Value:
        """A call of one of our own routines, which gives NULL if any argument is."""
        name = self.db.register(
            routine, lambda *values: None if None in values else routine(*values), result
        )
        return Value(f"{name}({', '.join(arg.sql for arg in args)})", result)

    def ready_to_write(self) -> None:
        """Once the statement is translated, and before it changes anything: judge its reads."""
        if self.reads is not None:
            return
        for scan in self.full_scans:
            if not scan.is_pruned():
                problem = Message(
                    "full-scan",
                    "all partitions of {table} are read, with no filter on {key}",
                    table=scan.read.table.name,
                    key=scan.read.table.keys[0],
                )
                self.guard(self.rules.full_scan, problem, scan.place)
        found = {(scan.table.name, *scan.conditions.values()): scan for scan in self.scans}
        self.reads = tuple(self._read(scan) for scan in found.values())

    def _read(self, scan: Scan) -> Read:
        table = scan.table
        rows, partitions = _named(self._counts_in(scan), table.keys)
        written = " AND ".join(scan.conditions.values())
        return Read(table.name, rows, bool(table.keys), partitions, written)

    def _counts_in(self, scan: Scan) -> Counts:
        """The usual filter, `key = 'text'`, is applied to the counts that the sandbox keeps."""
        table = scan.table
        equalities = equalities_in(scan.conditions)
        texts = [key for key in table.keys if table.columns[key] == TEXT]
        is_usual = equalities is not None and all(key in texts for key, _ in equalities)
        if self.db.dry or table.view or not is_usual:
            source = f"{table.sql} {scan.alias} WHERE {' AND '.join(scan.conditions) or 'true'}"
            return self.db.count_rows(source, table.keys)
        counts = self.db.counts_of(table)
        for key, text in equalities or ():
            place = table.keys.index(key)
            counts = {values: rows for values, rows in counts.items() if values[place] == text}
        return counts

    def count_by_partition(self, source: str, keys: tuple[str, ...]) -> tuple[int, dict[str, int]]:
        """The rows of `source`, in all and by partition."""
        return _named(self.db.count_rows(source, keys), keys)


def _named(counts: Counts, keys: tuple[str, ...]) -> tuple[int, dict[str, int]]:
    in_order = sorted(counts, key=lambda values: [(value is None, value) for value in values])
    partitions = {partition_name(keys, values): counts[values] for values in in_order if keys}
    return sum(counts.values()), partitions


def _tainted(name: str) -> Unchecked:
    return Unchecked(
        "tainted-table",
        "what uses table {table}, which unchecked code writes, cannot be checked offline",
        table=name,
    )


def unseen_table(name: str) -> Unchecked:
    return Unchecked(
        "tainted-table",
        "table {table} does not exist here, but code that was not checked may create it",
        table=name,
    )


def partition_name(keys: tuple[str, ...], values: tuple[object, ...]) -> str:
    return "/".join(f"{key}={value}" for key, value in zip(keys, values, strict=True))
