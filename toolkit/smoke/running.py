"""Carries out a smoke test, and generates rows for one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from toolkit.cache.collector import collector_slowed
from toolkit.engine import (
    TABLES,
    AttemptRequest,
    AttemptResult,
    Progress,
    Request,
    RunTables,
    run_request,
)
from toolkit.model import JobIndex, ToolkitError, Workspace
from toolkit.model.values import localise
from toolkit.platforms import platform_of
from toolkit.smoke.attachments import attachments_of
from toolkit.smoke.attempt import NodeAttempt
from toolkit.smoke.executor import SmokeExecutor
from toolkit.smoke.fixtures import Fixtures
from toolkit.smoke.generation import GeneratedRows, WriteHistory
from toolkit.smoke.outcome import add_outcomes
from toolkit.smoke.samples import Samples, given_tables
from toolkit.smoke.steps import Environment, RenderedSql, language_of
from toolkit.smoke.writers import TestedTables
from toolkit.sql.names import TableName
from toolkit.warehouse import Warehouse

Functions = Mapping[str, Callable[..., object]]


@dataclass(frozen=True)
class SmokeOptions:
    environment: Environment = "development"
    tables: Samples = field(default_factory=dict)
    functions: Functions | None = None
    run_scripts: bool = False
    time_limit: float = 30
    memory_limit: str = "1GB"


class PreparedTest:
    """Some jobs' instances, ready to be run."""

    @collector_slowed()
    def __init__(self, ws: Workspace, request: Request, options: SmokeOptions) -> None:
        assert request.selection
        self.ws = ws
        self.request = request
        self.options = options
        self.first_run_day = localise(request.run_day, ws.zone)
        index = JobIndex(ws)
        self.given = given_tables(index, options.tables)
        self.tables = TestedTables(
            index, _with_called_jobs(index, request.selection.jobs), self.given
        )

    def warehouse(self) -> Warehouse:
        options = self.options
        return Warehouse(
            self.ws.timezone,
            options.functions,
            options.time_limit,
            options.memory_limit,
            project=self.tables.catalog.home or self.ws.name,
        )

    @collector_slowed()
    def run(
        self, generated: GeneratedRows | None = None, progress: Progress | None = None
    ) -> RunTables:
        options = self.options
        with self.warehouse() as warehouse:
            fixtures = Fixtures(warehouse, self.tables, self.given, generated, self.first_run_day)
            script_limit = options.time_limit if options.run_scripts else None
            executor = SmokeExecutor(
                fixtures, options.environment, script_limit, past_failures=generated is not None
            )
            tables = run_request(self.ws, self.request, executor=executor, progress=progress)
            tables = self._with_errors_of_blocked(tables, executor)
            tables.attachments.update(attachments_of(executor, self.ws.zone))
        add_outcomes(tables)
        return tables

    @cached_property
    def attempts(self) -> list[AttemptRequest]:
        """Each node of each instance, in the order in which they run if nothing fails."""
        seen: list[AttemptRequest] = []

        def note(work: AttemptRequest) -> AttemptResult:
            seen.append(work)
            return AttemptResult()

        run_request(self.ws, self.request.replace(scenario=None), executor=note)
        return seen

    @cached_property
    def scripts(self) -> list[RenderedSql]:
        scripts = []
        for work in self.attempts:
            if language_of(work.scope) == "sql":
                try:
                    code = platform_of(work.scope.workspace).expressions.render(work.scope).code
                except ToolkitError:
                    continue  # the test reports it
                scripts.append(RenderedSql(work, code, self.options.environment))
        return scripts

    def given_rows(self, table: TableName) -> pd.DataFrame | None:
        samples = (sample for name, sample in self.given.samples.items() if name.matches(table))
        if (sample := next(samples, None)) is None:
            return None
        schema = self.tables.catalog.get(table)
        return sample.rows(schema and {column.name: column.type for column in schema.columns})

    def _with_errors_of_blocked(self, tables: RunTables, executor: SmokeExecutor) -> RunTables:
        """So that all errors show in one pass, the SQL below a failed job is still compiled."""
        instances = tables.table("instances")
        blocked = set(instances["instance_id"][instances["state"].isin(("blocked", "cancelled"))])
        if not blocked or not any(attempt.outcome == "failed" for attempt in executor.attempts):
            return tables
        ran = {(attempt.work.instance_id, attempt.work.node) for attempt in executor.attempts}
        waiting = [work for work in self.attempts if work.instance_id in blocked]
        compiled = [executor.compile(w) for w in waiting if (w.instance_id, w.node) not in ran]
        failed = [attempt for attempt in compiled if attempt]
        if not failed:
            return tables
        frames = {name: tables.table(name) for name in TABLES}
        frames["logs"] = _with_entries(frames["logs"], failed)
        return RunTables(tables.workspace, tables.request, frames)


@collector_slowed()
def generate_rows(tests: Sequence[PreparedTest], seed: int) -> GeneratedRows:
    """Rows for one test, or for a test of each version of a workspace, the oldest first."""
    newest = tests[-1]
    histories = [WriteHistory(t.tables, t.attempts, t.scripts, t.first_run_day) for t in tests]
    with newest.warehouse() as warehouse:
        return GeneratedRows(
            _interleaved([test.scripts for test in tests]),
            [test.tables.catalog for test in reversed(tests)],
            histories,
            warehouse,
            newest.given_rows,
            newest.first_run_day,
            seed,
        )


def sample_rows(test: PreparedTest, seed: int) -> dict[str, pd.DataFrame]:
    """What a test with generated rows starts from."""
    generated = generate_rows([test], seed)
    frames = {}
    for table, schema in sorted(test.tables.catalog.schemas.items()):
        if any(map(table.matches, test.given.samples)) or table.has_variable:
            continue
        if parts := generated.at_start(table):
            name = table.name if table.database == test.tables.catalog.home else str(schema.name)
            frames[name] = pd.concat(parts.values(), ignore_index=True)
    return frames


def _with_called_jobs(index: JobIndex, jobs: Sequence[str]) -> list[str]:
    labels = list(jobs)
    for label in labels:
        ref = index.entries[index.number(label)]
        called = (index.by_file[ref.file][n.subjob] for n in ref.job.nodes.values() if n.subjob)
        labels += {index.entries[number].label for number in called} - set(labels)
    return labels


def _interleaved(versions: list[list[RenderedSql]]) -> list[RenderedSql]:
    """All versions of a node side by side, in the newest's order. Removed nodes come first."""

    def node(script: RenderedSql) -> tuple[object, ...]:
        return script.job, script.work.node, script.scheduled.date()

    if len(versions) == 1:
        return versions[0]
    places = {node(script): place for place, script in enumerate(versions[-1])}
    scripts = [script for version in versions for script in version]
    return sorted(scripts, key=lambda script: places.get(node(script), -1))


def _with_entries(logs: pd.DataFrame, attempts: list[NodeAttempt]) -> pd.DataFrame:
    """The logs, with the entries of attempts that the engine did not make."""
    rows = [
        {
            "job": attempt.work.job,
            "scheduled": attempt.work.scope.scheduled,
            "node": attempt.work.node,
            "level": entry.level,
            "message": str(entry.message),
            "code": getattr(entry.message, "code", None),
            "line": entry.line,
            "attempt": attempt.work.attempt,
            "iteration": attempt.work.iteration,
            "raised": logs["raised"].max(),
            "instance_id": attempt.work.instance_id,
            "kind": "test",
            "context": False,
        }
        for attempt in attempts
        for entry in attempt.log
    ]
    both = pd.concat([logs.astype(object), pd.DataFrame(rows, columns=logs.columns, dtype=object)])
    dtypes = {
        name: "category" if isinstance(dtype, pd.CategoricalDtype) else dtype
        for name, dtype in logs.dtypes.items()
    }
    texts = {name: "str" for name, dtype in dtypes.items() if dtype == "category"}
    return both.astype(texts).astype(dtypes).reset_index(drop=True)
