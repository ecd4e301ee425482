"""Jobs and nodes as the kernel's numbers, with the platform's defaults filled in."""

import copy
import math
import zlib
from collections.abc import Mapping, Sequence
from functools import cached_property
from graphlib import TopologicalSorter
from operator import itemgetter
from types import MappingProxyType
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from toolkit.engine.arrays import Ints, starts_of
from toolkit.engine.kernel.codes import NO_ID, FailurePolicy, FixedQueue, Reason, Status
from toolkit.engine.kernel.records import array_of, dtype_of
from toolkit.engine.kernel.state import JobRow, NodeRow, QueueRow
from toolkit.engine.planning.ancestors import ancestors_of
from toolkit.engine.request import Kind, Request
from toolkit.model import MINUTE, JobIndex, JobRef, Node, Seconds, Step, Workspace
from toolkit.model.job import Duration
from toolkit.platforms import platform_of

ASSUMED_DURATION = Seconds(5 * MINUTE)
INSTANT_TYPES = frozenset({"dummy", "branch", "merge", "parameters", "external"})
"""They run nothing, so they take no time and no slot unless told to."""
UNGROUPED = int(FixedQueue.UNGROUPED)
"""The `queue` of a node that needs no slot."""
UNLIMITED = 2**30
"""The slots of a resource group that has no limit, or none that is known."""

_LOOP_TYPES = frozenset({"for_each", "do_while", "subjob"})
_EVALUATED_TYPES = frozenset({"assignment", "branch", "merge"})
_POLICIES = {policy.name.lower(): int(policy) for policy in FailurePolicy}
_Z95 = 1.6448536269514722
_TOP_PRIORITY = 100
_DEFAULT_PRIORITY = 1
_plain_settings = itemgetter(
    "type",
    "failure_rate",
    "timeout",
    "resource_group",
    "rerun",
    "concurrency",
    "skip_waiting",
    "workflow",
    "recurrence",
    "confirm",
    "ready_at",
)


class JobRole(NamedTuple):
    """One job in one role: its regular instances, its hand-run ones, or the body of a loop."""

    number: int
    """In the `JobIndex`."""
    entry: JobRef
    kind: Kind


class Unrun(NamedTuple):
    """By job row, what keeps its instances from simply running."""

    skip_as: Ints
    reason: Ints
    unconfirmed: Ints


class NodeInfo(NamedTuple):
    """What a kernel node stands for."""

    entry: JobRef
    """The job that defines it: for a node of a subjob, the subjob."""
    name: str | None
    """Among that job's `nodes`; None for the job itself."""
    label: str
    """Its name in the tables."""
    group: str | None
    assumed: bool
    """No duration is set for it."""

    @property
    def step(self) -> Step:
        return self.entry.job if self.name is None else self.entry.job.nodes[self.name]


def spread_of(duration: Duration) -> tuple[int, float]:
    """A duration's median, and the sigma of its logarithm."""
    if isinstance(duration, int):
        return duration, 0.0
    median = duration.median
    return median, math.log(duration.p95 / median) / _Z95


class JobTable:
    """The job rows `0 .. len(roles)` have instances; those after them are the bodies of loops.

    `jobs`, `nodes`, `successors` and `queues` are the kernel's arrays. `rows` says what each job
    row stands for, and `node_info`, `medians` and `sigmas` the same for each node. Plans share the
    table, so none may change it.
    """

    def __init__(
        self,
        index: JobIndex,
        request: Request,
        roles: Sequence[JobRole],
        upstream_versions: Mapping[int, Mapping[int, int]] = MappingProxyType({}),
        *,
        executes: bool,
    ) -> None:
        self.index = index
        self.rows = list(roles)
        self.node_info: list[NodeInfo] = []
        self.bodies: dict[int, int] = {}
        """By loop node, the row of its body."""
        self.groups: dict[tuple[str, str], int] = {}
        """By workspace file (none for a shared group) and name, a resource group's queue."""
        self.limits: list[tuple[int, int]] = []
        """By job row, the slots of its own concurrency limit and of its workflow's; 0 for none."""
        self._defaults = platform_of(index.workspace).defaults
        self._upstream_versions = upstream_versions
        self._executes = executes
        self._only = request.selection.nodes if request.selection else ()
        self._baseline_priorities: dict[int, dict[int, int]] = {}
        self._slots = [0] * len(FixedQueue)
        self._workflow_queues: dict[object, int] = {}
        self._like: list[int] = []
        """By job row, the first row that has the same settings."""
        self._jobs: list[JobRow] = []
        self._nodes: list[NodeRow] = []
        self._loops: list[tuple[int, int]] = []
        self._spreads: list[tuple[int, float]] = []
        self._successors: list[int] = []
        self._add_groups(request.scenario.slots)
        self._add_roles(roles)
        for row, n in self._loops:
            self._add_body(row, n)
        self.jobs = array_of(JobRow, self._jobs)
        self.nodes = array_of(NodeRow, self._nodes)
        self.jobs["first_node"] = starts_of(self.jobs["size"])
        self.jobs["job_limit"][: len(roles)] = self._job_limit_queues(roles)
        self.jobs["may_skip_queue"] = self._may_skip_queue()
        self.successors = np.array(self._successors, np.int32)
        self.nodes["salt"] = self._salts()
        self.medians = np.array([median for median, _ in self._spreads], np.int32)
        self.sigmas = np.array([sigma for _, sigma in self._spreads], np.float32)
        self.medians.flags.writeable = self.sigmas.flags.writeable = False
        self.queues: NDArray[Any] = np.zeros(len(self._slots), dtype_of(QueueRow))
        self.queues["free"] = self._slots
        self.queues["releaser"] = NO_ID

    def without_assumed_durations(self) -> Self:
        """A copy in which a node with no duration takes no time."""
        table = copy.copy(self)
        table.medians = np.where([info.assumed for info in self.node_info], 0, self.medians)
        vars(table).pop("lengths", None)
        return table

    def group_queue(self, file: str, name: str) -> int:
        return self.groups.get((file, name)) or self.groups["", name]

    def nodes_of(self, row: int) -> range:
        first = int(self.jobs["first_node"][row])
        return range(first, first + self._jobs[row].size)

    def successors_of(self, row: int, n: int) -> list[int]:
        """The nodes straight after node `n`, which is one of that job row's."""
        offsets = self._successors[self._nodes[n].first_successor : self._nodes[n].successor_stop]
        nodes = self.nodes_of(row)
        return [nodes[offset] for offset in offsets]

    @cached_property
    def row_of_node(self) -> Ints:
        """By node, the job row whose instances run it: for a loop's body, that of the loop."""
        owners = np.arange(len(self.jobs))
        for row, n in self._loops:
            owners[self.bodies[n]] = row
        return np.repeat(owners, self.jobs["size"])

    @cached_property
    def unrun(self) -> Unrun:
        unrun = Unrun(*np.zeros((3, len(self.rows)), np.int8))
        for row in np.unique(self._like).tolist():
            role = self.rows[row]
            unrun.skip_as[row], unrun.reason[row] = _skipped_as(role)
            unrun.unconfirmed[row] = role.entry.job.confirm and role.kind != "test"
        return Unrun(*(column[self._like] for column in unrun))

    @cached_property
    def ready_at(self) -> dict[int, int]:
        """By the row of an external job that has one, its `ready_at`."""
        times = {row: self.rows[row].entry.job.ready_at for row in set(self._like)}
        by_row = enumerate(map(times.get, self._like))
        return {row: time for row, time in by_row if time is not None}

    @cached_property
    def is_limited(self) -> NDArray[np.bool_]:
        """By node, whether it needs a slot in a group that can run out of them."""
        queues = self.nodes["queue"]
        limited: NDArray[np.bool_] = (queues != UNGROUPED) & (
            self.queues["free"][queues] < UNLIMITED
        )
        return limited

    @cached_property
    def lengths(self) -> Ints:
        """By job row, the longest path through its nodes at their medians. A loop runs once."""
        first = self.jobs["first_node"]
        lengths = np.where(self.nodes["dry"][first], 0, self.medians[first]).astype(np.int64)
        compound = (self.jobs["size"] > 1) | (self.nodes["loop"][first] != 0)
        for row in np.flatnonzero(compound).tolist():
            lengths[row] = self._longest_path(row)
        return lengths

    def _may_skip_queue(self) -> NDArray[np.bool_]:
        """The job rows for which it cannot matter when, within an instant, they are admitted.

        Their one node has to wait for a slot next, and slots are handed out last.
        """
        jobs = self.jobs
        takes_slot = (self.nodes["queue"] != UNGROUPED) & (self.nodes["dry"] == 0)
        needs_slot = (jobs["size"] == 1) & takes_slot[jobs["first_node"]]
        plain = (jobs["skip_waiting"] == 0) & (jobs["queues_last"] == 0)
        skips: NDArray[np.bool_] = needs_slot & plain & (jobs["job_limit"] != 0)
        return skips

    def _longest_path(self, row: int) -> int:
        successors = {n: self.successors_of(row, n) for n in self.nodes_of(row)}
        to_the_end: dict[int, int] = {}
        for n in TopologicalSorter(successors).static_order():
            own = self._longest_path(self.bodies[n]) if n in self.bodies else int(self.medians[n])
            rest = max((to_the_end[later] for later in successors[n]), default=0)
            to_the_end[n] = rest if self._nodes[n].dry else own + rest
        return max(to_the_end.values())

    def _add_queue(self, slots: int) -> int:
        self._slots.append(slots)
        return len(self._slots) - 1

    def _add_groups(self, overrides: Mapping[str, int]) -> None:
        """The workspace that was asked for comes first, so its slots hold in a shared group."""
        for file, member in reversed(self.index.members.items()):
            self._add_groups_of(file, member, overrides if member is self.index.workspace else {})

    def _add_groups_of(self, file: str, member: Workspace, overrides: Mapping[str, int]) -> None:
        for name, group in member.resource_groups.items():
            key = ("" if group.shared else file, name)
            if key not in self.groups:
                self.groups[key] = self._add_queue(overrides.get(name, group.slots or UNLIMITED))

    def _workflow_queue(self, key: tuple[str, str | None], slots: int) -> int:
        """All members of a workflow share one queue."""
        if slots and key not in self._workflow_queues:
            self._workflow_queues[key] = self._add_queue(slots)
        return self._workflow_queues[key] if slots else 0

    def _job_limit_queues(self, roles: Sequence[JobRole]) -> Ints:
        """All roles and versions of a job share one queue, with the slots of the first."""
        slots = np.array([own for own, _ in self.limits], np.int64)
        limited = np.flatnonzero(slots)
        numbers = np.array([role.number for role in roles], np.int64)[limited]
        _, firsts, which = np.unique(numbers, return_index=True, return_inverse=True)
        queues = np.zeros(len(roles), np.int64)
        queues[limited] = len(self._slots) + which
        self._slots += slots[limited[firsts]].tolist()
        return queues

    def _salts(self) -> list[int]:
        """By node, a number for its label and for the job that runs it."""
        names = [role.entry.name for role in self.rows]
        rows = np.repeat(np.arange(len(names)), self.jobs["size"]).tolist()
        nodes = zip(rows, self.node_info, strict=True)
        return [zlib.crc32(f"{names[row]}\n{info.label}".encode()) for row, info in nodes]

    def _add_roles(self, roles: Sequence[JobRole]) -> None:
        """Most jobs differ from another only in name and duration, and share its kernel rows."""
        known: dict[object, tuple[int, int]] = {}
        for row, role in enumerate(roles):
            settings = self._settings_of(role)
            if alike := known.get(settings):
                self._add_role_like(role, *alike)
                continue
            if settings:
                known[settings] = row, len(self._nodes)
            self._like.append(row)
            self._add_role(role)

    def _settings_of(self, role: JobRole) -> tuple[object, ...] | None:
        """All that the table reads of a job, but its name and how long it takes.

        None for a job that has nodes or outputs. `vars` is the quick way to read
        several fields of a model.
        """
        _, entry, kind = role
        job = vars(entry.job)
        if job["nodes"] or job["outputs"]:
            return None
        return (
            kind,
            entry.file,
            id(entry.workspace),
            _plain_settings(job),
            job["duration"] is None,
            job["retry"] and tuple(vars(job["retry"]).values()),
            job["schedule"] and job["schedule"].cycle,
            self._priority(role, entry.job),
        )

    def _add_role_like(self, role: JobRole, row: int, n: int) -> None:
        """Job row `row`, whose one node is `n`, has the same settings."""
        entry = role.entry
        alike = self.node_info[n]
        duration = entry.job.duration
        self.node_info.append(NodeInfo(entry, None, entry.label, alike.group, alike.assumed))
        self._spreads.append(self._spreads[n] if duration is None else _spread_in(role, duration))
        self._nodes.append(self._nodes[n])
        self._jobs.append(self._jobs[row])
        self.limits.append(self.limits[row])
        self._like.append(row)

    def _add_role(self, role: JobRole) -> None:
        """Whatever it reads of a job without nodes must be in `_settings_of`."""
        _, entry, kind = role
        job = entry.job
        if entry.workspace is not self.index.members[entry.file]:
            self._add_groups_of(entry.file, entry.workspace, {})  # an earlier version's may be gone
        first_node = len(self._nodes)
        if job.nodes and job.type not in _LOOP_TYPES:
            names = [name for name in job.nodes if name in self._only]
            self._add_graph(role, entry, names or list(job.nodes), "")
        else:
            self._add_node(role, entry, None, entry.label, 0, ())
        own = 1 if job.skip_waiting else job.concurrency or self._defaults.concurrency or 0
        shared = 0
        if job.workflow and job.type != "external":
            shared = entry.workspace.workflows[job.workflow].concurrency or 0
        self.limits.append((own, shared))
        cancels = self._defaults.cancels_long_waits and kind != "test"
        self._jobs.append(
            JobRow(
                size=len(self._nodes) - first_node,
                workflow_limit=self._workflow_queue((entry.file, job.workflow), shared),
                max_wait=entry.workspace.settings.cancel_waiting_after if cancels else 0,
                skip_waiting=job.skip_waiting and kind == "scheduled",
                queues_last=kind != "scheduled",
            )
        )

    def _add_body(self, row: int, n: int) -> None:
        role = self.rows[row]
        loop = self.node_info[n]
        body = loop.entry
        prefix = ""
        if isinstance(loop.step, Node) and loop.step.subjob:
            called = self.index.by_file[body.file][loop.step.subjob]
            versions = self._upstream_versions.get(row)
            body = self.rows[versions[called]].entry if versions else self.index.entries[called]
            prefix = f"{loop.label}/"
        first_node = len(self._nodes)
        if body.job.nodes:
            self._add_graph(role, body, list(body.job.nodes), prefix)
        else:
            self._add_node(role, body, None, prefix + body.name, 0, ())
        self.bodies[n] = len(self.rows)
        self._like.append(len(self.rows))
        self.rows.append(role)
        self._jobs.append(JobRow(size=len(self._nodes) - first_node))

    def _add_graph(self, role: JobRole, entry: JobRef, names: list[str], prefix: str) -> None:
        """Nodes go in the order of their names, which breaks ties for a slot."""
        offsets = {name: offset for offset, name in enumerate(sorted(names))}
        parents = dict.fromkeys(offsets, 0)
        successors: dict[str, list[int]] = {name: [] for name in offsets}
        if not _is_realtime(role):  # the nodes of a real-time job all start at once
            for name, offset in offsets.items():
                for parent in offsets.keys() & entry.job.nodes[name].upstream:
                    parents[name] += 1
                    successors[parent].append(offset)
        for name in offsets:
            self._add_node(role, entry, name, prefix + name, parents[name], successors[name])

    def _add_node(
        self,
        role: JobRole,
        entry: JobRef,
        name: str | None,
        label: str,
        parents: int,
        successors: Sequence[int],
    ) -> None:
        job = entry.job
        settings = entry.workspace.settings
        defaults = self._defaults
        testing = role.kind == "test"
        node = None if name is None else job.nodes[name]
        step: Step = node or job
        loop = step.type in _LOOP_TYPES and _has_body(entry, step)
        idle = loop or step.type in INSTANT_TYPES
        # A node that runs nothing takes only the timeout and the retries from its job, and a loop
        # job keeps those for the loop as a whole.
        work: Step = step if idle else job
        policy: Step = step if job.type in _LOOP_TYPES else job
        duration = work.duration if step.duration is None else step.duration
        rate = work.failure_rate if step.failure_rate is None else step.failure_rate
        group = None if loop else step.resource_group or work.resource_group
        timeout = step.timeout or policy.timeout or defaults.timeout or 0
        retry = step.retry or policy.retry or settings.retry
        assumed = duration is None and (not idle or step.type == "external")
        if duration is None:
            duration = Seconds(0) if idle else ASSUMED_DURATION
        if loop:
            self._loops.append((len(self._jobs), len(self._nodes)))
        self.node_info.append(NodeInfo(entry, name, label, group, assumed))
        self._spreads.append(_spread_in(role, duration))
        row = NodeRow(
            parents=parents,
            first_successor=len(self._successors),
            successor_stop=len(self._successors) + len(successors),
            queue=self.group_queue(entry.file, group) if group else UNGROUPED,
            queue_order=_TOP_PRIORITY - self._priority(role, step),
            failure_rate=0.0 if testing or loop else rate or 0.0,
            timeout=0 if loop and testing else timeout,
            ignores_timeout=testing,
            retries=retry.times if retry and job.rerun != "never" else 0,
            retry_interval=defaults.retry_interval,
            retry_on_timeout=settings.retry_on_timeout,
            on_failure=_POLICIES[node.on_failure if node else "stop_branch"],
            dry=bool(
                node and (node.dry_run or (node.type == "dummy" and defaults.dummy_is_dry_run))
            ),
            conditional=bool(node and node.when and parents),
            executed=self._executes
            or step.type in _EVALUATED_TYPES
            or bool(job.outputs and not node),
            loop=loop,
            endless=_is_realtime(role),
        )
        if retry and retry.interval is not None:
            row.retry_interval = retry.interval
        if retry and retry.on_timeout is not None:
            row.retry_on_timeout = retry.on_timeout
        self._nodes.append(row)
        self._successors += successors

    def _priority(self, role: JobRole, step: Step) -> int:
        """A job's own, or that of the highest baseline that it feeds in the same cycle."""
        number, entry, kind = role
        if kind == "backfill" and step.type in self._defaults.backfill_priority_types:
            return entry.workspace.settings.backfill_priority
        own = entry.job.priority if self._defaults.job_priority_orders else _DEFAULT_PRIORITY
        version = id(entry.workspace.baselines)
        if version not in self._baseline_priorities:
            members = {**self.index.members, entry.file: entry.workspace}
            self._baseline_priorities[version] = self._priorities_from(members)
        return max(own, self._baseline_priorities[version].get(number, 0))

    def _priorities_from(self, members: Mapping[str, Workspace]) -> dict[int, int]:
        found: dict[int, int] = {}
        for file, member in members.items():
            numbers = self.index.by_file[file]
            for baseline in member.baselines.values():
                promised = [numbers[job] for job in baseline.jobs if job in numbers]
                for number in ancestors_of(self.index, promised):
                    found[number] = max(found.get(number, 0), baseline.priority)
        return found


def _spread_in(role: JobRole, duration: Duration) -> tuple[int, float]:
    """In a test, a node takes its median."""
    median, sigma = spread_of(duration)
    return median, 0.0 if role.kind == "test" else sigma


def _skipped_as(role: JobRole) -> tuple[Status, Reason]:
    """The state that all of a job's instances end in unrun, and why; or zeros."""
    job = role.entry.job
    if job.recurrence == "frozen":
        return Status.FROZEN, Reason.SET_TO_FROZEN
    if job.recurrence == "dry_run":
        return Status.DRY_RUN, Reason.SET_TO_DRY_RUN
    if job.type == "dummy" and platform_of(role.entry.workspace).defaults.dummy_is_dry_run:
        return Status.DRY_RUN, Reason.ZERO_LOAD
    return Status.PENDING, Reason.NONE


def _has_body(entry: JobRef, step: Step) -> bool:
    """A loop that was imported without its body runs as one plain node."""
    return bool(step.subjob if isinstance(step, Node) else entry.job.nodes)


def _is_realtime(role: JobRole) -> bool:
    entry = role.entry
    return role.kind == "scheduled" and entry.workspace.schedule_of(entry.job).cycle == "realtime"
