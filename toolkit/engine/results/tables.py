"""A finished run's tables, each built when it is first asked for."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
import pandas as pd

from toolkit.engine.arrays import Ints
from toolkit.engine.kernel.codes import NEVER, NO_ID, Status, WaitCause
from toolkit.engine.monitoring.alarms import alarm_table
from toolkit.engine.monitoring.baselines import Baselines
from toolkit.engine.monitoring.guess_finder import assumed_nodes
from toolkit.engine.planning.links import MODES
from toolkit.engine.planning.parents import parent_ids
from toolkit.engine.results.columns import STATES, Columns, TextTable, optional, text_column
from toolkit.engine.results.parameters import parameter_table
from toolkit.engine.results.reasons import REASON_CODES, Reasons, reason_texts
from toolkit.engine.results.record import RunTables
from toolkit.engine.runtime.driver import RawRun
from toolkit.model import DAY, ToolkitError
from toolkit.text.messages import Message

MAX_LISTED_LINKS = 100_000_000

_THREADS = 2
_CAUSES = TextTable(
    {
        WaitCause.UPSTREAM: "upstream",
        WaitCause.CONFIRMATION: "confirmation",
        WaitCause.CONCURRENCY: "concurrency",
        WaitCause.SLOT: "slot",
        WaitCause.RETRY: "retry",
        WaitCause.OPERATOR: "operator",
        WaitCause.BATCH: "turn",
    }
)


class LiveRunTables(RunTables):
    """The tables of a run that has just happened."""

    def __init__(self, raw: RawRun) -> None:
        super().__init__(raw.plan.workspace, raw.plan.request, {})
        self.raw = raw
        self.plan = raw.plan

    def build(self, name: str) -> pd.DataFrame:
        builders: dict[str, Callable[[], pd.DataFrame]] = {
            "instances": self._instances,
            "dependencies": self._dependencies,
            "nodes": self._nodes,
            "attempts": self._attempts,
            "waits": self._waits,
            "alarms": lambda: alarm_table(self._columns, self._reasons, self.baselines),
            "baselines": lambda: self.baselines.table(),
            "parameters": lambda: self.parameters_of(np.flatnonzero(self._columns.shown)),
            "logs": self._logs,
        }
        return builders[name]()

    def prepare(self, *names: str) -> None:
        """Side by side: the work is NumPy's, which leaves Python's lock free."""
        _ = self._columns.shown, self._columns.context  # that they share
        with ThreadPoolExecutor(_THREADS, "toolkit-tables") as threads:
            list(threads.map(self.table, names))

    def parameters_of(self, instance_ids: Sequence[int] | Ints) -> pd.DataFrame:
        return parameter_table(self._columns, np.unique(np.asarray(instance_ids, np.int64)))

    @cached_property
    def baselines(self) -> Baselines:
        return Baselines(self._columns)

    @cached_property
    def _columns(self) -> Columns:
        return Columns(self.raw)

    @cached_property
    def _reasons(self) -> Reasons:
        return Reasons(self._columns)

    def _instances(self) -> pd.DataFrame:
        columns = self._columns
        plan = self.plan
        instances = self.raw.instances
        ids = np.flatnonzero(columns.shown)
        rows = instances["job"][ids].astype(np.intp)
        states = instances["state"][ids]
        reason, reason_code = self._reasons.columns_for(ids)
        assumed = np.zeros(len(plan.jobs), bool)
        assumed[plan.job_table.row_of_node[assumed_nodes(plan)]] = True
        data_timestamps = ((plan.wall // DAY - 1) * DAY * 1_000_000).view("M8[us]")
        table = columns.frame(
            ids,
            data_timestamp=data_timestamps.take(plan.position.take(ids)),
            state=STATES[np.where(states < Status.SUSPENDED, Status.BLOCKED, states)],
            reason=reason,
            started=columns.times(instances["started"][ids]),
            ended=columns.times(instances["ended"][ids]),
            due=columns.times(instances["due"][ids]),
            assumed=assumed[rows],
            workspace=TextTable([role.entry.workspace.name for role in columns.rows])[rows],
            version=np.array([role.entry.version for role in columns.rows], np.int32)[rows],
            reason_code=reason_code,
            cancel_at=columns.times(self._reasons.cancel_times(ids)),
        )
        table.insert(3, "kind", table.pop("kind"))
        return table

    def _dependencies(self) -> pd.DataFrame:
        """A parent before the warm-up has no `upstream_id`. Hand-run ones link only together."""
        columns = self._columns
        plan = self.plan
        if plan.links.count > MAX_LISTED_LINKS:
            template = "the run has {count:,} links, too many to list"
            problem = Message("too-many-links", template, count=plan.links.count)
            raise ToolkitError(problem, "simulate fewer days")
        shown = np.flatnonzero(columns.shown)
        which, edge, rank = columns.links_of(shown)
        ids = shown[which]
        upstream = parent_ids(plan, edge, rank)
        if plan.request.selection:
            batch = self.raw.instances["batch"]
            regular = np.array([role.kind == "scheduled" for role in columns.rows])[plan.row[ids]]
            linked = (upstream != NO_ID) & ((batch[upstream] == batch[ids]) | plan.batches.linked)
            ids, edge, rank, upstream = (
                one[regular | linked] for one in (ids, edge, rank, upstream)
            )
        up_row = plan.links.job_edges["up"][edge]
        return columns.frame(
            ids,
            upstream_job=columns.labels[up_row],
            upstream_scheduled=columns.times(
                plan.utc[plan.jobs["first_time"][up_row] + rank] - plan.origin
            ),
            mode=TextTable(MODES)[plan.links.job_edges["mode"][edge]],
            upstream_id=optional(upstream, NO_ID),
        )

    def _of_tasks(self, tasks: Ints, **own: object) -> pd.DataFrame:
        columns = self._columns
        tasks = tasks.astype(np.intp, copy=False)
        record = self.raw.tasks["instance"][tasks]
        node = self.raw.tasks["node"][tasks].astype(np.intp)
        return columns.frame(
            columns.roots_of(record),
            node=columns.node_labels[node],
            **own,
            iteration=columns.iterations_of(record),
            resource_group=columns.groups[node],
        )

    def _node_states(self) -> Ints:
        """A node shares the state of an instance that ended unrun, or else is cancelled."""
        tasks = self.raw.tasks
        owner = self.raw.instances["state"][tasks["instance"]]
        unrun = np.isin(owner, (Status.DRY_RUN, Status.SKIPPED, Status.FROZEN))
        otherwise = np.select(
            [owner < Status.SUCCEEDED, unrun], [Status.BLOCKED, owner], Status.CANCELLED
        )
        unfinished = (tasks["state"] < Status.SUCCEEDED) | (tasks["state"] == Status.BLOCKED)
        states = np.where(unfinished, otherwise, tasks["state"])
        states[(tasks["state"] == Status.PENDING) & (tasks["done_before_rerun"] == 1)] = (
            Status.SUCCEEDED
        )
        return states

    def _nodes(self) -> pd.DataFrame:
        columns = self._columns
        tasks = self.raw.tasks
        attempts = self.raw.attempts
        started, ended = np.zeros((2, len(tasks)), np.int32)
        started[attempts["task"][::-1]] = attempts["started"][::-1]  # the last write holds
        ended[attempts["task"]] = attempts["ended"]
        record = tasks["instance"]
        root = columns.roots_of(record)
        replaced = np.arange(len(tasks)) < self.raw.instances["first_task"][record]
        order = np.flatnonzero(columns.shown[root] & columns.current[record] & ~replaced)
        order = order[_by_instance(root[order], np.where(started, started, NEVER)[order])]
        return self._of_tasks(
            order,
            state=STATES[self._node_states()[order]],
            started=columns.times(started[order]),
            ended=columns.times(ended[order]),
            assumed=assumed_nodes(self.plan)[tasks["node"][order]],
        )

    def _attempts(self) -> pd.DataFrame:
        columns = self._columns
        attempts = self.raw.attempts
        root = columns.roots_of(self.raw.tasks["instance"][attempts["task"]])
        attempts = attempts.take(_by_instance(root, attempts["started"]))
        return self._of_tasks(
            attempts["task"],
            state=STATES[attempts["state"]],
            attempt=attempts["attempt"].astype(np.int64),
            started=columns.times(attempts["started"]),
            ended=columns.times(attempts["ended"]),
            reason=reason_texts()[attempts["reason"]],
            reason_code=REASON_CODES[attempts["reason"]],
        )

    def _waits(self) -> pd.DataFrame:
        """A wait of the instance as a whole names a node only if the job is one."""
        columns = self._columns
        plan = self.plan
        root = columns.roots_of(self.raw.waits["instance"])
        order = _by_instance(root, self.raw.waits["started"])
        waits = self.raw.waits.take(order[columns.shown.take(root).take(order)])
        root = columns.roots_of(waits["instance"])
        first_node = plan.jobs["first_node"]
        is_one_node = np.array([info.name is None for info in columns.node_info], bool)[first_node]
        own = np.where(is_one_node, first_node, NO_ID)[self.raw.instances["job"][root]]
        node = np.where(waits["task"] == NO_ID, own, self.raw.tasks["node"][waits["task"]])
        blocker = columns.roots_of(waits["blocker"])
        return columns.frame(
            root,
            node=columns.node_labels[node],
            cause=_CAUSES[waits["cause"]],
            blocker=columns.labels[np.append(plan.row, np.int32(NO_ID)).take(blocker)],
            started=columns.times(waits["started"]),
            ended=columns.times(waits["ended"]),
            blocker_id=optional(blocker, NO_ID),
            resource_group=columns.groups[np.where(waits["cause"] == WaitCause.SLOT, node, NO_ID)],
        )

    def _logs(self) -> pd.DataFrame:
        columns = self._columns
        logged = self.raw.log.entries
        numbers = [(one.instance, one.task, one.attempt, one.raised, one.action) for one in logged]
        record, task, attempt, raised, action = np.array(numbers, np.int64).reshape(-1, 5).T
        messages = [one.entry.message for one in logged]
        codes = [message.code if isinstance(message, Message) else None for message in messages]
        return columns.frame(
            columns.roots_of(record),
            node=columns.node_labels[np.where(task == NO_ID, NO_ID, self.raw.tasks["node"][task])],
            level=text_column([one.entry.level for one in logged]),
            message=text_column(messages),
            line=optional(np.array([one.entry.line or 0 for one in logged]), 0),
            attempt=optional(attempt, 0),
            iteration=columns.iterations_of(record),
            raised=columns.times(raised),
            code=text_column(codes),
            action=optional(action, NO_ID),
        )


def _by_instance(instances: Ints, times: Ints) -> Ints:
    """The order by instance, and then by time."""
    keys = instances << 32
    keys |= times
    return np.argsort(keys, kind="stable")
