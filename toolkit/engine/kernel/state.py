"""The arrays that the loop works on.

Times are seconds after the plan's origin, which lies before every instance, so that 0 can mean "not
yet". A task is one node of one instance. The classes only declare the records: at run time a row is
a view into an array.
"""

from collections.abc import MutableSequence, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from toolkit.engine.kernel.codes import NEVER, NO_ID
from toolkit.engine.kernel.records import Code, Flag, Float32, Float64, Int16, Int32, Int64, UInt16


@dataclass(slots=True, kw_only=True)
class JobRow:
    """One job in one role, or the body of a loop."""

    first_node: Int32 = 0
    size: Int32  # how many nodes it has
    first_edge: Int32 = 0
    edge_stop: Int32 = 0
    first_id: Int32 = 0  # where its instances start in `State.ids`
    first_time: Int32 = 0  # where its timetable starts in `State.occurrences`
    job_limit: Int32 = 0  # the queue of its concurrency limit, or 0
    workflow_limit: Int32 = 0  # the queue of its workflow's, or 0
    max_wait: Int32 = 0  # how long an instance may wait before it is cancelled, or 0
    skip_waiting: Flag = 0  # an instance that falls due cancels the one before, if that waits
    latest: Int32 = NO_ID  # with `skip_waiting`, its newest due instance
    queues_last: Flag = 0  # at a concurrency limit it goes behind the regular instances
    can_be_cancelled: Flag = 0  # a parent's failure may cancel it
    may_skip_queue: Flag = 0  # it need not queue at its limit while that has room for all


@dataclass(slots=True, kw_only=True)
class NodeRow:
    """One node of a job row. It fills one cache line."""

    salt: Int64 = 0  # stands for the job and the node in random draws
    parents: Int32  # how many nodes precede it
    first_successor: Int32  # its range in `State.successors`
    successor_stop: Int32
    queue: Int32  # its resource group's, or UNGROUPED
    queue_order: Int32  # from its priority: lower goes first
    failure_rate: Float64
    timeout: Int32  # or 0
    ignores_timeout: Flag  # a timeout shortens an attempt, and does not fail it
    retries: Int32
    retry_interval: Int32
    retry_on_timeout: Flag
    on_failure: Int32  # FailurePolicy
    dry: Flag  # it is set to dry run
    conditional: Flag  # an edge to it has a condition
    executed: Flag  # the driver is told of each attempt
    loop: Flag  # the driver runs its body, and ends it
    endless: Flag  # it runs to the end of the chosen days, unless it fails


class EdgeRow:
    """One dependency of one job."""

    first_range: Int32  # where its children's ranges start in `State.ranges`
    first_id: Int32  # where the upstream job's instances start in `State.ids`
    on_failure: Code  # the ParentEffect of a parent that ended badly
    on_missing: Code  # the ParentEffect of a parent that is needed and does not exist
    needs_one: Flag  # one parent's success is enough
    spreads_skip: Flag  # a skipped parent skips the child
    branch: Code  # the arm of a branch job that it hangs on, from 1; or 0


class RangeRow:
    """One instance's parents along one edge, by rank. `first` is negative if one is missing."""

    first: Int32
    stop: Int32


class InstanceRow:
    """One job at one scheduled time, or one iteration of a loop. It fills one cache line."""

    job: Int32
    rank: Int32  # its place in its job's timetable
    day: Code  # DayKind
    due: Int32
    first_task: Int32
    batch: Int16  # its backfill date, from 1; or 0
    owner: Int32  # for an iteration, the loop's task, counted from 1; for any other, 0
    iteration: Int16  # from 1, in a for-each or a do-while

    state: Code  # Status
    reason: Code  # Reason
    started: Int32
    ended: Int32
    wait_cause: Code  # WaitCause of the wait that it is in
    wait_since: Int32

    # What must end before its next review: parents while it waits, and tasks once it runs.
    unfinished: Int32
    scan: Code  # ScanState
    blocker: Int32  # the parent that ended last, or that holds it for good

    skip_as: Code  # the Status that it ends in, unrun, once nothing holds it; or 0
    awaits_batch: Flag  # the previous backfill date is not done
    unconfirmed: Flag
    unselected: Flag  # it hangs on an arm that was not taken

    worst_state: Code  # the worst Status that its tasks have given it
    halts: Flag  # a node with `stop_job` has failed
    suspends: Flag  # a node with `suspend` has failed
    releases_children: Flag  # its failure holds nothing up
    rerun: Flag  # an operator has rerun it; for an iteration, it was made again

    in_review: Flag  # it is on the stack TO_REVIEW
    in_job_queue: Flag
    holds_job_slot: Flag
    in_workflow_queue: Flag
    holds_workflow_slot: Flag


class TaskRow:
    instance: Int32
    node: Int32
    median: Int32  # its duration
    sigma: Float32  # the standard deviation of its duration's logarithm
    failing_attempts: Int16  # how many of its first attempts the scenario fails

    state: Code  # Status
    reason: Code  # the Reason why its attempt fails, known from the start; or 0
    since: Int32  # when it came to that state
    until: Int32  # when its timer is due
    attempt: UInt16  # from 1, counting on through reruns
    retried: Int16  # the retries that it has used since the last rerun

    parents_done: Int32
    forced_state: Code  # the Status that an earlier node forces on it; or 0
    done_before_rerun: Flag
    in_queue: Flag


class QueueRow:
    start: Int64  # where it lies in `State.pool`
    size: Int32
    free: Int32  # slots
    unadmitted: Int32  # for a job's limit, the instances that are due and have no slot yet
    releaser: Int32  # the instance that last freed one
    outages: Int32  # how many are in force
    is_open: Int32  # it is on one of the stacks OPEN_*


class WaiterRow:
    """An entry in an instance's list of waiting children. Entry 0 ends a list."""

    child: Int32
    next: Int32


class AttemptRow:
    task: Int32
    attempt: UInt16
    started: Int32
    ended: Int32
    state: Code  # Status
    reason: Code  # Reason
    retried: Flag  # another attempt follows


class WaitRow:
    instance: Int32
    task: Int32  # NO_ID for a wait of the instance as a whole
    cause: Code  # WaitCause
    blocker: Int32
    started: Int32
    ended: Int32  # 0 if it never does


@dataclass(slots=True, kw_only=True)
class ClockRow:
    """The loop's own variables."""

    now: Int64 = 0
    phase: Int64 = 0  # Phase
    openings: Int64 = 0  # while it hands out slots, which of the stacks OPEN_*
    cursor: Int64 = 0  # the next arrival; at the end, the next instance whose wait is closed
    budget: Int64 = 0  # the steps left before the driver gets a turn
    wake: Int64 = NEVER  # when the driver wants a turn

    instance_count: Int64
    unfinished: Int64  # the chosen instances that have not ended
    chosen_end: Int64  # when the chosen days end
    horizon: Int64  # when the day after ends
    cut: Int64 = 0  # the day after was not needed to its end

    seed: Int64
    random: Int64  # otherwise durations are medians, and nothing fails at random
    first_day: Int64  # the run day of `State.day_effects[0]`, in days since 1970
    own_weight: Float64  # scales an attempt's own draw, beside its day's

    attempts: Int64 = 0  # the next three: how many entries of each array are used
    waits: Int64 = 0
    waiters: Int64 = 0
    spare_waiter: Int64 = 0  # the first of a list of entries that can be used again
    margin: Int64  # the most that one step adds to `attempts`, `waits` or `timers`
    max_parents: Int64  # the most that one step adds to `waiters`

    prefetches: Int64  # the run is too large for the processor's cache
    undisturbed: Int64  # no operator or deployment will touch an instance
    reopened: Int64 = 0  # one has taken back some instance's end, or changed its parents
    links_batches: Int64  # a backfilled instance waits for its parents of earlier dates too
    failure_ends_batch: Int64  # otherwise the later dates wait after a failure


class State(NamedTuple):
    """NumPy arrays when compiled; ctypes views of the same memory otherwise."""

    clock: Sequence[ClockRow]  # one row
    jobs: Sequence[JobRow]
    nodes: Sequence[NodeRow]
    successors: Sequence[int]  # offsets from an instance's first task
    edges: Sequence[EdgeRow]
    ranges: Sequence[RangeRow]
    ids: Sequence[int]  # each job's instances by rank; NO_ID for one outside the run
    succeeded_at: MutableSequence[int]  # beside `ids`, if undisturbed: 0, a time, or NO_SUCCESS
    occurrences: Sequence[int]  # each scheduled time's run day and rank in the day, packed
    day_effects: Sequence[float]  # by run day, the draw that all its attempts share
    arrivals: Sequence[int]  # the instances in the order in which they fall due
    instances: Sequence[InstanceRow]
    tasks: Sequence[TaskRow]
    done: MutableSequence[int]  # by instance, when it ended well; or NEVER
    batches: MutableSequence[int]  # by backfill date, how many of its instances are not done
    untaken: MutableSequence[int]  # by instance of a branch job, a bit for each arm not taken
    first_waiter: MutableSequence[int]  # by instance, the head of its list in `waiters`
    waiters: Sequence[WaiterRow]
    queues: Sequence[QueueRow]
    pool: MutableSequence[int]  # the entries of all queues but TIMERS
    timers: MutableSequence[int]
    attempts: Sequence[AttemptRow]
    waits: Sequence[WaitRow]
