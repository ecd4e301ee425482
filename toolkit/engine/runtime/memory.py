"""One run's memory: the kernel's arrays, which this module allocates and grows."""

import math
from functools import cache, cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from toolkit.engine.arrays import Ints, copy_of, overwrite
from toolkit.engine.kernel import loop, random
from toolkit.engine.kernel.codes import NEVER, FixedQueue
from toolkit.engine.kernel.records import dtype_of, record_of
from toolkit.engine.kernel.state import AttemptRow, ClockRow, State, TaskRow, WaiterRow, WaitRow
from toolkit.engine.kernel.tasks import tasks_of
from toolkit.engine.planning.plan import MAX_INSTANCES, Plan
from toolkit.engine.runtime import compiler
from toolkit.engine.runtime.kernel_copies import copy_of_kernel
from toolkit.model import DAY, ToolkitError
from toolkit.model.values import wall_seconds
from toolkit.text.messages import Message

COMPILE_FROM = 25_000
"""Tasks. Below this, running the kernel as plain Python is quicker than loading it compiled."""
WORTH_COMPILING = 200_000
"""Tasks. Plain Python gets through these in a few seconds; a first compilation takes longer."""

_PREFETCH_FROM = 100_000  # tasks; fewer stay in the processor's cache

# About a tenth of a second, between chances to interrupt.
_PLAIN_STEPS_A_TURN = 20_000
_COMPILED_STEPS_A_TURN = 2_000_000

_OFTEN_READ = ("clock", "jobs", "nodes", "edges", "instances", "tasks", "queues")
_plain_advance = copy_of_kernel(lambda function: function)


class Start(Protocol):
    """What a run starts from, where that is not the plan as it stands."""

    def apply(self, memory: "KernelMemory") -> None:
        """Change the fresh arrays in place."""


class KernelMemory:
    """`arrays` are NumPy's, by name. `s` is the same memory, for calling the kernel from Python.

    Growing replaces both, so keep no row of `s` across `make_room`, `reserve` or `give_tasks`.
    """

    def __init__(self, plan: Plan, seed: int | None, *, compiled: bool | None = None) -> None:
        self.plan = plan
        self._waits = plan.weight >= WORTH_COMPILING if compiled is None else compiled
        if compiled is None:
            compiled = compiler.is_ready() or plan.weight >= COMPILE_FROM
        self._compiled = compiled
        instances, tasks = plan.populate()
        self.task_count = len(tasks)
        self._share_out_pool()
        clock = _clock(plan, seed)
        spare = 2 * clock.margin
        # Pages that are never written take no memory, so the logs can be generous.
        self.arrays: dict[str, NDArray[Any]] = {
            "clock": record_of(ClockRow, clock),
            "jobs": copy_of(plan.jobs),
            "nodes": plan.job_table.nodes,
            "successors": plan.job_table.successors,
            "edges": plan.links.edges,
            "ranges": plan.links.ranges,
            "ids": plan.ids,
            "succeeded_at": np.zeros(len(plan.ids), np.int32),
            "occurrences": plan.occurrences,
            "day_effects": _day_effects(plan, clock),
            "arrivals": plan.arrivals,
            "instances": instances,
            "tasks": tasks,
            "done": np.full(plan.size, NEVER, np.int32),
            "batches": plan.batches.sizes.copy(),
            "untaken": np.zeros(plan.size, np.int64),
            "first_waiter": np.zeros(plan.size, np.int32),
            "waiters": np.empty(plan.links.count + 64 * clock.max_parents, dtype_of(WaiterRow)),
            "queues": copy_of(plan.empty_queues),
            "pool": np.empty(self._pool_used, np.int64),
            "timers": np.empty(len(tasks) + spare, np.int64),
            "attempts": np.empty(len(tasks) * 9 // 8 + spare, dtype_of(AttemptRow)),
            "waits": np.empty(2 * len(tasks) + spare, dtype_of(WaitRow)),
        }
        self.s = State(**{name: _view(array) for name, array in self.arrays.items()})
        self.clock = self.s.clock[0]

    def restart(self, seed: int | None) -> None:
        """Begin another night in the same arrays, which spares asking the system for memory."""
        plan = self.plan
        instances, tasks = plan.kept_records
        self.task_count = len(tasks)
        self._share_out_pool()
        clock = _clock(plan, seed)
        contents = {
            "clock": record_of(ClockRow, clock),
            "jobs": plan.jobs,
            "day_effects": _day_effects(plan, clock),
            "instances": instances,
            "tasks": tasks,
            "batches": plan.batches.sizes,
            "queues": plan.empty_queues,
        }
        for name, content in contents.items():
            overwrite(self.arrays[name], content)
        for name in ("succeeded_at", "untaken", "first_waiter"):
            self.arrays[name].fill(0)
        self.arrays["done"].fill(NEVER)

    def advance(self) -> None:
        """Give the kernel a turn.

        While it is being compiled, a modest run goes on as plain Python, and a large one waits.
        """
        self.make_room()
        self.clock.budget = 0
        arrays = [self.arrays[name] for name in State._fields]
        if self._compiled and (advance := compiler.kernel_for(arrays, wait=self._waits)):
            self.clock.budget = _COMPILED_STEPS_A_TURN
            advance(*arrays)
        elif not self._waits:
            self.clock.budget = _PLAIN_STEPS_A_TURN
            _plain_advance(self._plain_state)

    @cached_property
    def _plain_state(self) -> State:
        """`s`, with its most used rows made beforehand: ctypes makes one anew at each look."""
        views = self.s._asdict()
        small = (name for name in _OFTEN_READ if len(views[name]) <= COMPILE_FROM)
        return self.s._replace(**{name: list(views[name]) for name in small})

    def make_room(self) -> None:
        """Leave the logs room for one more step."""
        if loop.room(self.s):
            return
        clock = self.clock
        self._fit("attempts", clock.attempts + clock.margin)
        self._fit("waits", clock.waits + clock.margin)
        self._fit("timers", self.s.queues[FixedQueue.TIMERS].size + clock.margin)
        self._fit("waiters", clock.waiters + clock.max_parents + 1)

    def reserve(self, q: int, extra: int) -> None:
        """Let queue `q` hold `extra` more entries, moving it to the end of the pool if need be."""
        self._needed[q] += extra
        if self._needed[q] <= self._capacity[q]:
            return
        self._capacity[q] = 2 * self._needed[q]
        start = self._pool_used
        self._pool_used += int(self._capacity[q])
        self._fit("pool", self._pool_used)
        queue = self.s.queues[q]
        pool = self.arrays["pool"]
        pool[start : start + queue.size] = pool[queue.start : queue.start + queue.size]
        queue.start = start

    def add_iteration(self, loop_task: int, body: int, iteration: int) -> int:
        """A new instance of job row `body`, as one iteration of a loop. Gives its number."""
        i = self.clock.instance_count
        self.clock.instance_count = i + 1
        self._fit("instances", i + 1)
        self._fit("first_waiter", i + 1)
        self.reserve(FixedQueue.TO_REVIEW, 1)
        instance = self.s.instances[i]
        instance.owner = loop_task + 1
        instance.iteration = iteration
        instance.day = self.s.instances[self.s.tasks[loop_task].instance].day
        instance.due = self.clock.now
        self.give_tasks(i, body)
        return i

    def give_tasks(self, i: int, row: int) -> None:
        """Make `i` an instance of a job row, with new tasks."""
        table = self.plan.job_table
        nodes = table.nodes_of(row)
        first_task = self.task_count
        if first_task + len(nodes) > MAX_INSTANCES:
            problem = Message(
                "too-many-iterations",
                "the loops make over {limit:,} node runs",
                limit=MAX_INSTANCES,
            )
            raise ToolkitError(problem, "simulate fewer days")
        self.task_count += len(nodes)
        self._fit("tasks", self.task_count)
        self.reserve(FixedQueue.TO_DECIDE, len(nodes))
        self.reserve(FixedQueue.DEADLINES, len(nodes))
        self.reserve(FixedQueue.REQUESTS, 2 * len(nodes) + 1)
        self.s.instances[i].job = row
        self.s.instances[i].first_task = first_task
        for t, n in enumerate(nodes, first_task):
            task = self.s.tasks[t]
            task.instance = i
            task.node = n
            task.median = int(table.medians[n])
            task.sigma = float(table.sigmas[n])
            self.reserve(self.s.nodes[n].queue, 1)

    def tasks_of(self, i: int) -> list[TaskRow]:
        return [self.s.tasks[t] for t in tasks_of(self.s, i)]

    def replace(self, name: str, array: Ints) -> None:
        self.arrays[name] = array
        self.s = self.s._replace(**{name: _view(array)})
        vars(self).pop("_plain_state", None)

    def _share_out_pool(self) -> None:
        """As the plan has it."""
        self._capacity = self.plan.capacities.copy()
        self._needed = self._capacity.copy()
        self._pool_used = int(self._capacity.sum())

    def _fit(self, name: str, size: int) -> None:
        if size > len(self.arrays[name]):
            self.replace(name, copy_of(self.arrays[name], size * 3 // 2))


def _clock(plan: Plan, seed: int | None) -> ClockRow:
    return ClockRow(
        instance_count=plan.size,
        unfinished=plan.chosen,
        chosen_end=plan.chosen_end,
        horizon=plan.horizon,
        seed=(seed or 0) % 2**32,
        random=seed is not None,
        first_day=wall_seconds(plan.first_day) // DAY,
        own_weight=math.sqrt(1 - plan.workspace.slow_night_share),
        margin=2 * int(plan.jobs["size"].max(initial=0)) + 8,
        max_parents=plan.links.max_parents,
        prefetches=plan.task_count >= _PREFETCH_FROM,
        undisturbed=not plan.request.scenario.actions and not plan.timetables.rows_in_time,
        links_batches=plan.batches.linked,
        failure_ends_batch=plan.batches.failure_ends_batch,
    )


def _day_effects(plan: Plan, clock: ClockRow) -> NDArray[np.float64]:
    """By run day, how many sigmas slower than usual all its attempts are."""
    last_day = int(plan.wall.max(initial=0)) // DAY
    days = range(clock.first_day, max(last_day, clock.first_day) + 1)
    share = plan.workspace.slow_night_share
    if not share:
        return np.zeros(len(days))
    draws = [random.normal(random.draw_key(clock.seed, 0, day, 0, 0)) for day in days]
    return np.array([math.sqrt(share) * draw for draw in draws])


@cache
def _ctype(dtype: np.dtype[Any]) -> Any:
    return np.ctypeslib.as_ctypes_type(dtype)


def _view(array: NDArray[Any]) -> Any:
    """The same memory as the compiled kernel sees it, with fields as attributes."""
    if array.dtype.names is None:
        return memoryview(array)  # type: ignore[arg-type]
    return (_ctype(array.dtype) * len(array)).from_buffer(array)
