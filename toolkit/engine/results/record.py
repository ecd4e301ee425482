"""What a run leaves behind: plain tables, with the workspace and the request that made them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from toolkit.engine.arrays import Ints
from toolkit.engine.matching import match_scheduled
from toolkit.engine.request import Request
from toolkit.engine.results.guesses import Guess, imported_guesses, slot_guesses
from toolkit.engine.results.not_deployed import not_yet_deployed
from toolkit.engine.runtime.loops import ASSUMED_ITERATION
from toolkit.engine.runtime.operator import NO_EFFECT
from toolkit.model import JobIndex, Scenario, ToolkitError, Workspace
from toolkit.model.errors import quote, suggest
from toolkit.text.messages import Message

TABLES = (
    "instances",
    "dependencies",
    "nodes",
    "attempts",
    "waits",
    "alarms",
    "baselines",
    "parameters",
    "logs",
)
DONE = ("succeeded", "dry_run", "skipped", "failure_ignored")
"""The states that let an instance's children go on."""


class RunTables:
    """All that analysis, charts and the store read, whether the run is fresh or was stored.

    A table holds the warm-up's and the day after's rows too, marked in its `context` column. Text
    columns are categorical. Tables are shared between readers: do not change one.
    """

    def __init__(
        self, workspace: Workspace, request: Request, tables: dict[str, pd.DataFrame]
    ) -> None:
        self.workspace = workspace
        self.request = request
        self._tables = tables
        self.recorded_draws: Scenario | None = None
        """For a stored backfill whose seed gives other draws today: the ones that it had."""
        self.attachments: dict[str, pd.DataFrame] = {}
        """Further frames to store, by name, such as the tables that a smoke test wrote."""

    def table(self, name: str) -> pd.DataFrame:
        if name not in TABLES:
            problem = Message("unknown-run-table", "a run has no table {name}", name=quote(name))
            raise ToolkitError(problem, suggest(name, TABLES))
        if name not in self._tables:
            self._tables[name] = self.build(name)
        return self._tables[name]

    def prepare(self, *names: str) -> None:
        """Have some tables at hand."""
        for name in names:
            self.table(name)

    def build(self, name: str) -> pd.DataFrame:
        """Make a table that was not given."""
        raise KeyError(name)

    def parameters_of(self, instance_ids: Sequence[int] | NDArray[Any]) -> pd.DataFrame:
        """Some instances' rows of `parameters`, without the cost of working out the rest."""
        table = self.table("parameters")
        return table[table["instance_id"].isin(instance_ids)]

    def find(self, job: str, scheduled: object = None) -> Ints:
        """The rows of `instances` that a job and a `scheduled=` mean: in time order, never none.

        Those that the run was asked for come before any other, and context only with `scheduled`.
        """
        instances = self.table("instances")
        rows = self._rows_of(job)
        times = instances["scheduled"].array[rows].to_numpy("M8[s]").view(np.int64)
        order = np.argsort(times, kind="stable")
        rows = rows[order]
        picked = match_scheduled(times[order], scheduled, self.workspace.zone, self.request.run_day)
        chosen = ~instances["context"].to_numpy(bool)[rows]
        asked_for = chosen & np.asarray(instances["kind"].array[rows] == self.request.kind)
        for found in (asked_for, chosen, np.full(len(rows), scheduled is not None)):
            if (picked & found).any():
                matching: Ints = rows[picked & found]
                return matching
        if scheduled is None:
            template = "{job} has no instance on the chosen days"
            problem = Message("no-instance", template, job=quote(job))
        else:
            template = "{job} has no instance at {scheduled}"
            problem = Message(
                "no-instance-then", template, job=quote(job), scheduled=quote(scheduled)
            )
        raise ToolkitError(problem, self._example(int(rows[chosen.argmax()])))

    def find_one(self, job: str, scheduled: object = None) -> int:
        """The row of the one instance that they mean."""
        rows = self.find(job, scheduled)
        if len(rows) > 1:
            template = "{count:,} instances of {job} fit"
            problem = Message("several-instances", template, count=len(rows), job=quote(job))
            raise ToolkitError(problem, self._example(int(rows[0])))
        return int(rows[0])

    def guesses(self) -> list[Guess]:
        """All that the times of the chosen instances rest on, and nobody has confirmed."""
        if self.request.actual:
            return []
        instances = self.table("instances")
        jobs = instances["job"].array
        ran = ~instances["context"].to_numpy(bool) & ~instances["started"].array.isna()
        assumed = set(jobs[ran & instances["assumed"].to_numpy(bool)].unique())
        working = set(jobs[ran].unique())
        looping = self._of_assumed_loops()
        found: list[Guess] = []
        for entry in JobIndex(self.workspace).entries:
            if entry.label in assumed and entry.job.ready_at is None:
                found.append(Guess("duration", entry.label, "duration"))
            if entry.label in looping:
                found.append(Guess("iterations", entry.label, "iterations"))
            if entry.label in working:
                found += slot_guesses(entry, self.request.scenario)
            if entry.label in working or self.request.kind == "scheduled":
                found += imported_guesses(entry.label, entry.job)
        return list(dict.fromkeys(found))

    def ignored_actions(self) -> dict[int, str]:
        """By its index among the scenario's actions, why each one that had no effect had none."""
        logs = self.table("logs")
        ignored = logs[logs["code"] == NO_EFFECT]
        return dict(zip(ignored["action"].tolist(), ignored["message"].tolist(), strict=True))

    def not_yet_deployed(self, job: str | None = None) -> list[Message]:
        """In a run of production, why it lacks some jobs, or this one."""
        return not_yet_deployed(self.workspace, self.request, job)

    def _of_assumed_loops(self) -> set[str]:
        """The jobs with a loop whose number of iterations nobody gave."""
        logs = self.table("logs")
        if logs.empty:
            return set()
        return set(logs["job"][~logs["context"] & (logs["code"] == ASSUMED_ITERATION)])

    def _rows_of(self, job: str) -> Ints:
        if isinstance(job, str) and len(
            rows := np.flatnonzero(self.table("instances")["job"] == job)
        ):
            return rows
        if not isinstance(job, str) or job not in self.workspace.jobs:
            problem = Message("unknown-job", "there is no job {name}", name=quote(job))
            raise ToolkitError(problem, suggest(job, self.workspace.jobs))
        remedy = "see its schedule and its validity"
        if self.request.kind == "test":
            remedy = "test it too, and see its schedule"
        elif late := self.not_yet_deployed(job):
            remedy = f"simulate a later day. {late[0]}"
        problem = Message("no-instance", "{job} has no instance in this run", job=quote(job))
        raise ToolkitError(problem, remedy)

    def _example(self, row: int) -> str:
        scheduled = self.table("instances")["scheduled"].iloc[row]
        return f"pass, say, scheduled='{scheduled:%Y-%m-%d %H:%M}'"
