"""A run before it begins: its instances, numbered by time and job name, and their links."""

import datetime as dt
from functools import cached_property

import numpy as np

from toolkit.engine.arrays import Ints, aligned_zeros, copy_of, expand, starts_of
from toolkit.engine.kernel.codes import NEVER, NO_ID, DayKind, FixedQueue, Reason, Status
from toolkit.engine.kernel.keys import RANK_BITS
from toolkit.engine.kernel.records import dtype_of
from toolkit.engine.kernel.state import InstanceRow, TaskRow
from toolkit.engine.planning.batches import Batches
from toolkit.engine.planning.job_table import Unrun
from toolkit.engine.planning.job_versions import as_deployed
from toolkit.engine.planning.links import InstanceLinks
from toolkit.engine.planning.planned_jobs import plan_jobs
from toolkit.engine.planning.shared_versions import in_force
from toolkit.engine.planning.timetables import TimetableSpec
from toolkit.engine.request import MAX_DAYS, Request
from toolkit.model import DAY, ToolkitError, Workspace
from toolkit.model.values import ONE_DAY, localise, moment_on, wall_seconds
from toolkit.platforms import platform_of
from toolkit.platforms.scheduling.links import TimetableSet
from toolkit.text.messages import Message

MAX_INSTANCES = 40_000_000
"""In a run, with its warm-up, counting each node."""
MAX_HELD_AT_ONCE = 4_000_000
"""The same, where the number of days is not the caller's choice. They take about a gigabyte."""
MAX_LINKS = 500_000_000

_NOT_IN_RUN = -1
_LINKS_A_TASK = 25  # cost the plain kernel about as much
_AT_ONCE = 1 << 14  # records that are written field by field stay in the cache


class Plan:
    """Reusable: each run, on any thread, takes its own instances and tasks from `populate`.

    The timetables lie end to end in `wall`, `utc`, `dry`, `days` and `occurrences`.

    By instance number, `position` is its index in those, and `row` its job row. `governing` is the
    row whose nodes and links it has, which is an earlier one if it comes before a deployment.

    `ids` is the reverse: from `jobs["first_id"]` on, a row's instance numbers by rank, with NO_ID
    for those that are not in the run.
    """

    def __init__(self, workspace: Workspace, request: Request, *, executes: bool = False) -> None:
        self.request = request.replace(warm_up=request.warm_up_days)
        self.zone = workspace.zone
        self.workspace, self.shared_versions = as_deployed(workspace, self.request)
        self.index, self.timetables, self.job_table, job_edges = plan_jobs(
            self.workspace, self.request, self.shared_versions, executes=executes
        )
        self.backlogged: frozenset[str] = frozenset()
        """The jobs that end later the longer the warm-up is, as a backlog grows without end."""
        check_size(sum(map(_max_times, self.timetables.specs)), MAX_INSTANCES, "scheduled times")
        self._lay_out_times(job_edges.lookback_days())
        self._number_instances()
        check_size(job_edges.range_count(self.times), MAX_LINKS // 4, "ranges of links")
        self.links = InstanceLinks(job_edges, self.times, self.jobs["first_id"].astype(np.int64))
        check_size(self.links.count, MAX_LINKS, "links")
        self.links.point_jobs_at_edges(self.jobs)
        self._order_backfill()
        self.weight = self.task_count + self.links.count // _LINKS_A_TASK
        """What a run of it costs, in tasks."""
        self._runs = 0

    def offset(self, moment: object) -> int:
        """A moment as the kernel's time."""
        return int(localise(moment, self.zone).timestamp()) - self.origin

    def moment(self, offset: int) -> dt.datetime:
        return dt.datetime.fromtimestamp(self.origin + int(offset), self.zone)

    def scheduled(self, ids: Ints | int) -> Ints:
        """When instances are scheduled, in the kernel's time."""
        times: Ints = self.utc[self.position[ids]] - self.origin
        return times

    def instances_of(self, row: int) -> Ints:
        """A job row's instances, in time order; for an earlier row, those of its job."""
        if row >= len(self.timetables.rows):
            row = self.job_table.rows[row].number
        first = self.jobs["first_id"][row]
        ids = self.ids[first : first + self.times.sizes[self.timetables.spec_of[row]]]
        in_run: Ints = ids[ids != NO_ID]
        return in_run

    def chosen_of(self, row: int) -> Ints:
        ids = self.instances_of(row)
        chosen: Ints = ids[self.days[self.position[ids]] == DayKind.CHOSEN]
        return chosen

    def workspace_at(self, offset: int) -> Workspace:
        """Has the alarm rules, baselines and settings that are deployed then."""
        moment = self.origin + offset
        return in_force(self.shared_versions, moment, moment)[0].workspace

    def _lay_out_times(self, lookback_days: list[int]) -> None:
        request = self.request
        specs = self.timetables.specs
        tables = [
            self.timetables.timetable(*pair) for pair in zip(specs, lookback_days, strict=True)
        ]
        self.times = TimetableSet(tables)
        self.wall = self.times.wall
        self.utc = np.concatenate([np.empty(0, np.int64), *(table.utc for table in tables)])
        self.dry = np.concatenate([np.empty(0, np.int8), *(table.dry for table in tables)])
        self.days = self._day_kinds()
        self.occurrences = self._occurrences()
        self.first_day = min([request.run_day, *(spec.first_day for spec in specs)])
        if (request.run_day - self.first_day).days > 2 * MAX_DAYS:
            problem = Message(
                "backfill-too-old",
                "{first} is over 20 years before {run_day}",
                first=self.first_day,
                run_day=request.run_day,
            )
            raise ToolkitError(problem, "launch the backfill earlier")
        self.origin = wall_seconds(self.first_day) - 2 * DAY
        self.chosen_start = self.offset(request.run_day)
        self.chosen_end = self.offset(request.run_day + request.days * ONE_DAY)
        self.horizon = self.offset(request.run_day + (request.days + 1) * ONE_DAY)

    def _day_kinds(self) -> Ints:
        """For each scheduled time its DayKind, or _NOT_IN_RUN."""
        request = self.request
        specs = self.timetables.specs
        sizes = self.times.sizes
        start = wall_seconds(request.run_day)
        days = np.full(len(self.wall), DayKind.CHOSEN, np.int8)
        days[self.wall < start] = DayKind.WARM_UP
        days[self.wall >= start + request.days * DAY] = DayKind.DAY_AFTER
        if selection := request.selection:
            selected = np.zeros(len(specs), bool)
            selected[self.timetables.spec_of] = [
                r.kind != "scheduled" for r in self.timetables.rows
            ]
            narrowed = selected & np.array([spec.timing.schedule.intra_day for spec in specs], bool)
            outside = (self.wall % DAY < selection.start) | (self.wall % DAY > selection.end)
            days[selected.repeat(sizes)] = DayKind.CHOSEN
            days[narrowed.repeat(sizes) & outside] = _NOT_IN_RUN
        first = np.array([wall_seconds(spec.first_day) for spec in specs], np.int64)
        days[self.wall < first.repeat(sizes)] = _NOT_IN_RUN
        return days

    def _occurrences(self) -> Ints:
        """For each scheduled time, its run day and its rank in that day: what draws go by."""
        day = self.wall // DAY
        timetable = np.repeat(np.arange(len(self.times.sizes)), self.times.sizes)
        rank = np.arange(len(day)) - self.times.position(timetable, day * DAY)
        packed: Ints = (day << RANK_BITS | rank % (1 << RANK_BITS)).astype(np.int32)
        return packed

    def _number_instances(self) -> None:
        spec_of = np.array(self.timetables.spec_of, np.int64)
        count = len(spec_of)
        sizes = self.times.sizes[spec_of]
        first_time = self.times.starts[spec_of]
        self.jobs = copy_of(self.job_table.jobs)
        limit = MAX_HELD_AT_ONCE if self.request.kind == "backfill" else MAX_INSTANCES
        check_size(int(sizes @ self.jobs["size"][:count]), limit, "instances and nodes")
        self.jobs["first_id"][:count] = starts_of(sizes)
        self.jobs["first_time"][:count] = first_time
        in_ids = self._in_time_order(expand(first_time, sizes))
        self.size = len(in_ids)
        self.arrivals = np.arange(self.size, dtype=np.int32)
        self.ids = np.full(int(sizes.sum()), NO_ID, np.int32)
        self.ids[in_ids] = self.arrivals
        self.row = np.repeat(np.arange(count, dtype=np.int32), sizes)[in_ids]
        self.position = in_ids + (first_time - starts_of(sizes)).astype(np.int32)[self.row]
        self.governing = self.row.copy() if self.timetables.earlier else self.row
        for number, spans in self.timetables.rows_in_time.items():
            ids = self.instances_of(number)
            since, rows = np.array(spans).T
            self.governing[ids] = rows[
                since[1:].searchsorted(self.utc[self.position[ids]], "right")
            ]
            self.jobs["first_time"][rows] = first_time[number]
        self.per_row = np.bincount(self.governing, minlength=len(self.jobs))
        self.task_count = int(self.per_row @ self.jobs["size"])
        chosen_before = np.concatenate([[0], np.cumsum(self.days == DayKind.CHOSEN)])
        self.chosen = int((chosen_before[first_time + sizes] - chosen_before[first_time]).sum())

    def _in_time_order(self, positions: Ints) -> Ints:
        """The indexes of those that are in the run. Equal times keep their order."""
        times = np.where(self.days == _NOT_IN_RUN, NEVER, self.utc - self.origin)
        distinct, ranks = np.unique(np.append(times, NEVER), return_inverse=True)
        last = len(distinct) - 1
        keys = ranks.astype(np.min_scalar_type(last))[positions]  # up to 16 bits get a radix sort
        order: Ints = np.argsort(keys, kind="stable")[: np.count_nonzero(keys != last)]
        return order.astype(np.int32)

    def _order_backfill(self) -> None:
        selection = self.request.selection
        ids = np.empty(0, np.int64)
        if selection and selection.kind == "backfill":
            backfilled = np.array([role.kind == "backfill" for role in self.timetables.rows])
            ids = np.flatnonzero(backfilled[self.row])
            due = self.scheduled(self.arrivals)
            due[ids] = np.maximum(due[ids], self.offset(selection.launched))
            self.arrivals = np.argsort(due, kind="stable").astype(np.int32)
        days = self.wall[self.position[ids]] // DAY
        self.batches = Batches(selection, platform_of(self.workspace).defaults, ids, days)

    @cached_property
    def capacities(self) -> Ints:
        """The most that each queue can come to hold."""
        queues = len(self.job_table.queues)
        per_node = np.repeat(self.per_row, self.jobs["size"])
        most = np.bincount(self.job_table.nodes["queue"], per_node, queues)
        most += np.bincount(self.jobs["job_limit"], self.per_row, queues)
        most += np.bincount(self.jobs["workflow_limit"], self.per_row, queues)
        most[FixedQueue.TIMERS] = 0  # they have their own array
        most[FixedQueue.TO_DECIDE] = self.task_count
        most[FixedQueue.TO_REVIEW] = self.size
        most[FixedQueue.OPEN_JOB_LIMITS] = queues
        most[FixedQueue.OPEN_WORKFLOW_LIMITS] = queues
        most[FixedQueue.OPEN_GROUPS] = queues
        most[FixedQueue.DEADLINES] = self.size + self.task_count
        most[FixedQueue.REQUESTS] = 2 * self.task_count + len(self.batches.sizes)
        return most.astype(np.int64)

    @cached_property
    def empty_queues(self) -> Ints:
        """Each has its capacity in the pool."""
        queues = copy_of(self.job_table.queues)
        queues["start"] = starts_of(self.capacities)
        return queues

    @cached_property
    def unrun(self) -> Unrun:
        unrun = Unrun(*map(np.copy, self.job_table.unrun))
        left_out = list(self.timetables.left_out)
        unrun.skip_as[left_out] = Status.DRY_RUN
        unrun.reason[left_out] = Reason.LEFT_OUT
        return unrun

    def populate(self) -> tuple[Ints, Ints]:
        """Fresh instance and task records. A plan that is run again keeps a set to copy from."""
        self._runs += 1
        if self._runs == 1:
            return self._records()
        instances, tasks = self.kept_records
        return copy_of(instances), copy_of(tasks)

    @cached_property
    def kept_records(self) -> tuple[Ints, Ints]:
        return self._records()

    def _records(self) -> tuple[Ints, Ints]:
        instances = aligned_zeros(self.size, dtype_of(InstanceRow))
        tasks = np.zeros(self.task_count, dtype_of(TaskRow))
        first_task = 0
        for start in range(0, self.size, _AT_ONCE):
            first_task = self._fill(slice(start, start + _AT_ONCE), instances, tasks, first_task)
        if self.request.selection and len(ids := self.batches.ids):
            launched = self.offset(self.request.selection.launched)
            waiting = list(self.batches.following.values())
            instances["due"][ids] = np.maximum(instances["due"][ids], launched)
            instances["batch"][ids] = self.batches.numbers
            instances["awaits_batch"][ids] = np.isin(self.batches.numbers, waiting)
        self._wait_for_external_jobs(instances, tasks)
        return instances, tasks

    def _fill(self, some: slice, instances: Ints, tasks: Ints, first_task: int) -> int:
        """Write some instances and their tasks. Gives the number of the next task."""
        row = self.governing[some].astype(np.intp)
        position = self.position[some].astype(np.intp)
        skip_as = self.unrun.skip_as[row]
        day = self.days[position]
        dry = self.dry[position]
        sizes = self.jobs["size"][row]
        part = instances[some]
        part["job"] = row
        part["rank"] = position - self.jobs["first_time"][row]
        part["day"] = day
        part["due"] = self.utc[position] - self.origin
        part["first_task"] = first_task + starts_of(sizes)
        part["skip_as"] = np.where(skip_as, skip_as, np.where(dry, Status.DRY_RUN, 0))
        part["reason"] = np.where(skip_as, self.unrun.reason[row], dry)
        part["unconfirmed"] = self.unrun.unconfirmed[row] & (day == DayKind.CHOSEN)
        nodes = expand(self.jobs["first_node"][row], sizes)
        part = tasks[first_task : first_task + len(nodes)]
        part["instance"] = np.repeat(np.arange(some.start, some.start + len(row)), sizes)
        part["node"] = nodes
        part["median"] = self.job_table.medians[nodes]
        part["sigma"] = self.job_table.sigmas[nodes]
        return first_task + len(nodes)

    def _wait_for_external_jobs(self, instances: Ints, tasks: Ints) -> None:
        """An external job lasts until its `ready_at`."""
        for row, time in self.job_table.ready_at.items():
            ids = self.instances_of(row)
            for i in ids[self.governing[ids] == row].tolist():
                day = self.moment(int(self.scheduled(i))).date()
                ready = self.offset(moment_on(day, time, self.zone))
                tasks["median"][instances["first_task"][i]] = max(0, ready - instances["due"][i])


def check_size(count: int, limit: int, what: str) -> None:
    if count > limit:
        problem = Message(
            "run-too-large",
            "the run would hold {count:,} {what}, over the limit of {limit:,}",
            count=count,
            what=what,
            limit=limit,
        )
        raise ToolkitError(problem, "take fewer days or fewer jobs at a time")


def _max_times(spec: TimetableSpec) -> int:
    """A bound on a timetable's length, known before it is made."""
    if spec.pieces:
        timings = (timing for _, timing in spec.pieces if timing)
        return sum(_max_times(spec._replace(timing=timing, pieces=())) for timing in timings)
    schedule = spec.timing.schedule
    a_day = {"minute": 24 * (59 // schedule.every + 1), "hour": 24}
    return spec.days * a_day.get(schedule.cycle or "", 1)
