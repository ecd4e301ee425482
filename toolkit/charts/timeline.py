"""A run made ready for drawing: its jobs in order, and its events as arrays on the time axis."""

import datetime as dt
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from toolkit.charts.clock import FOREVER, NO_TIME, Ints, WallClock, Window, instants
from toolkit.charts.graph_layout import dependency_order
from toolkit.charts.palette import STATES, WAITS
from toolkit.engine import RunTables, delays_by_backfill
from toolkit.formats.secrets import known_secrets
from toolkit.model import DAY, HOUR, MINUTE, ClockTime, JobIndex

STATE_NAMES = list(STATES)
CAUSE_NAMES = list(WAITS)
RUN_STYLES = [
    "succeeded",
    "assumed",
    "running",
    "unchecked",
    "cancelled",
    "failure_ignored",
    "failed",
]
"""How an attempt is drawn, from mildest to worst."""

_MIN_BUSY_HOURS = 3
_SHOWN_BY_BARS = [
    STATE_NAMES.index(state)
    for state in ("succeeded", "running", "unchecked", "failure_ignored", "failed")
]


def codes(column: "pd.Series[Any]", names: list[str]) -> Ints:
    """Each value's place among `names`, or -1."""
    values = pd.Categorical(column.array)
    numbers = {name: number for number, name in enumerate(names)}
    found = [numbers.get(name, -1) for name in values.categories.tolist()]
    places: Ints = np.array([*found, -1], np.int32)[values.codes]
    return places


def state_codes(table: pd.DataFrame) -> Ints:
    """Each row's place in STATE_NAMES. In a smoke test, a success may only be `unchecked`."""
    states = codes(table["state"], STATE_NAMES)
    if "outcome" in table:
        unchecked = (table["outcome"] == "unchecked").to_numpy()
        succeeded = states == STATE_NAMES.index("succeeded")
        states[unchecked & succeeded] = STATE_NAMES.index("unchecked")
    return states


class Bars(NamedTuple):
    """The rows of one table as things to draw. A point starts where it ends."""

    source: Ints
    """Its row in the table."""
    instance: Ints
    """Its instance's row in `instances`."""
    start: Ints
    end: Ints
    style: Ints

    def take(self, which: Ints) -> "Bars":
        return Bars(*(column[which] for column in self))


_NOTHING = Bars(*np.empty((5, 0), np.int64))


class Timeline:
    """Instances lie on tracks: job number `n` has track `2n` and, for its backfill, `2n + 1`."""

    def __init__(self, record: RunTables, further_jobs: Iterable[str] = ()) -> None:
        """`further_jobs` get a row although the run has no such job."""
        self.record = record
        self.job_index = JobIndex(record.workspace)
        self.instances = table = record.table("instances")
        self.jobs = list(dict.fromkeys([*self._job_order(), *further_jobs]))
        self.numbers = {job: number for number, job in enumerate(self.jobs)}
        self.ids = table["instance_id"].to_numpy(np.int64)
        self.context = table["context"].to_numpy(bool)
        self.backfilled = codes(table["kind"], ["backfill"]) == 0
        self.track = 2 * codes(table["job"], self.jobs) + self.backfilled
        self.state = state_codes(table)
        self.scheduled = instants(table["scheduled"])
        self.due = instants(table["due"])
        self.ended = instants(table["ended"])
        self._places = np.full(self.ids.max(initial=-1) + 2, -1, np.int32)
        self._places[self.ids] = np.arange(len(table))
        self._midnight = int(
            dt.datetime.combine(record.request.run_day, dt.time(), dt.UTC).timestamp()
        )
        last = self.ended.max(initial=self._midnight + (record.request.days + 2) * DAY)
        self.clock = WallClock(
            record.workspace.zone, int(self.due.min(initial=self._midnight)) - DAY, int(last)
        )

    def _job_order(self) -> list[str]:
        job_index = self.job_index
        written = [
            job_index.entries[job_index.by_file[f][job]].label
            for f, ws in job_index.members.items()
            for job in ws.jobs
        ]
        labels = [entry.label for entry in job_index.entries]
        edges = (
            (labels[up], labels[down])
            for down, parents in enumerate(job_index.parents())
            for up in parents
        )
        return dependency_order(written, edges)

    @cached_property
    def secrets(self) -> tuple[str, ...]:
        """The values that must be masked wherever they appear."""
        return known_secrets(self.record.workspace)

    def state_label(self, state: str) -> str:
        """A state as it is shown. What succeeds in a smoke test has passed."""
        passed = state == "succeeded" and self.record.request.kind == "test"
        return "passed" if passed else state.replace("_", " ")

    def dated(self, time: object) -> object:
        """A time of day alone, up to 47:59, is one of the first run day."""
        if isinstance(time, dt.time) or (isinstance(time, str) and ":" in time[:3]):
            return dt.datetime.combine(self.record.request.run_day, dt.time()) + dt.timedelta(
                seconds=ClockTime.parse(time)
            )
        return time

    def places(self, ids: Ints) -> Ints:
        """The rows of `instances` that have these ids; -1 for an unknown one."""
        return np.take(self._places, np.clip(ids, -1, len(self._places) - 1))

    def places_in(self, table: pd.DataFrame, column: str = "instance_id") -> Ints:
        return self.places(table[column].to_numpy(np.int64, na_value=-1))

    @cached_property
    def tracks(self) -> Ints:
        """By track, whether it has a row. In a smoke test only the tested jobs do."""
        used = np.bincount(self.track, minlength=2 * len(self.jobs)) > 0
        used[::2] |= self.record.request.kind != "test"
        return used

    @property
    def went_wrong(self) -> Ints:
        """By instance, whether its state is worse than success."""
        return self.state > STATE_NAMES.index("succeeded")

    def jobs_of(self, instances: Ints) -> list[str]:
        """The jobs of some instances (a mask), in the order of their rows."""
        return [self.jobs[number] for number in np.unique(self.track[instances] // 2)]

    def _spans(self, name: str, style: Ints) -> Bars:
        table = self.record.table(name)
        start, end = self.clock.spans(instants(table["started"]), instants(table["ended"]))
        return Bars(np.arange(len(table)), self.places_in(table), start, end, style)

    @cached_property
    def runs(self) -> Bars:
        """The attempts. One that still runs is drawn up to the last time that is known."""
        table = self.record.table("attempts")
        runs = self._spans("attempts", np.maximum(codes(table["state"], RUN_STYLES), 0))
        running = runs.end == FOREVER
        if running.any():
            runs.end[running] = np.append(runs.start, runs.end[~running]).max(initial=0)
        ignored = self.state[runs.instance] == STATE_NAMES.index("failure_ignored")
        ignored &= runs.style == RUN_STYLES.index("failed")
        runs.style[ignored] = RUN_STYLES.index("failure_ignored")
        if "outcome" in self.instances:
            runs.style[self._unchecked_attempts() & (runs.style == 0)] = RUN_STYLES.index(
                "unchecked"
            )
        runs.style[self.assumed & (runs.style == 0)] = RUN_STYLES.index("assumed")
        return runs

    def _unchecked_attempts(self) -> Ints:
        def keys(table: pd.DataFrame) -> pd.MultiIndex:
            columns = table[["instance_id", "node", "iteration"]]
            return pd.MultiIndex.from_frame(
                columns.astype({"node": "str"}).fillna({"iteration": 0})
            )

        nodes = self.record.table("nodes")
        return keys(self.record.table("attempts")).isin(
            keys(nodes[nodes["outcome"] == "unchecked"])
        )

    @cached_property
    def delayed(self) -> pd.DataFrame:
        """The regular instances that a backfill makes late."""
        return delays_by_backfill(self.record)

    @cached_property
    def delays(self) -> Bars:
        """A point where each of `delayed` ends."""
        if self.record.request.kind != "backfill":
            return _NOTHING
        places = self.places_in(self.delayed)
        at = self.rest[places]
        return Bars(np.arange(len(places)), places, at, at, np.zeros(len(places), np.int8))

    @cached_property
    def assumed(self) -> Ints:
        """By attempt, whether nobody gave its duration. In a pipeline that goes node by node."""
        attempts = self.record.table("attempts")
        place = self.places_in(attempts)
        assumed: Ints = self.instances["assumed"].to_numpy(bool)[place]
        pipelines = [
            self.numbers[entry.label] for entry in self.job_index.entries if entry.job.nodes
        ]
        if len(unsure := np.flatnonzero(assumed & np.isin(self.track // 2, pipelines)[place])):
            nodes = self.record.table("nodes")
            guessed = nodes.loc[nodes["assumed"], ["job", "node"]].drop_duplicates()
            pairs = pd.MultiIndex.from_frame(attempts[["job", "node"]].iloc[unsure])
            assumed[unsure] = pairs.isin(list(guessed.itertuples(index=False, name=None)))
        return assumed

    @cached_property
    def waits(self) -> Bars:
        return self._spans("waits", codes(self.record.table("waits")["cause"], CAUSE_NAMES))

    @cached_property
    def ticks(self) -> Bars:
        """When each instance was scheduled; in a backfill, when it fell due."""
        each = np.arange(len(self.ids))
        at = self.clock.wall_times(np.where(self.backfilled, self.due, self.scheduled))
        return Bars(each, each, at, at, np.zeros(len(each), np.int8))

    @cached_property
    def worked(self) -> tuple[Ints, Ints]:
        """By instance, the wall times of its first start and last end, or FOREVER and NO_TIME."""
        first = np.full(len(self.ids), FOREVER)
        last = np.full(len(self.ids), NO_TIME)
        np.minimum.at(first, self.runs.instance, self.runs.start)
        np.maximum.at(last, self.runs.instance, self.runs.end)
        return first, last

    @cached_property
    def rest(self) -> Ints:
        """By instance, the wall time at which it ended, or else came to a standstill."""
        return np.maximum(
            np.maximum(self.clock.wall_times(self.ended), self.worked[1]), self.ticks.start
        )

    @cached_property
    def marks(self) -> Bars:
        """The instances whose state no bar tells: they never ran, never ended, or were ended by an
        operator.
        """
        each = np.flatnonzero((self.rest != self.worked[1]) | ~np.isin(self.state, _SHOWN_BY_BARS))
        return Bars(each, each, self.rest[each], self.rest[each], self.state[each])

    @cached_property
    def node_marks(self) -> Bars:
        """The nodes whose state no bar tells.

        One that never ran has no time of its own, and takes its instance's.
        """
        table = self.record.table("nodes")
        state = state_codes(table)
        ended = self.clock.wall_times(instants(table["ended"]))
        each = np.flatnonzero((ended == NO_TIME) | ~np.isin(state, _SHOWN_BY_BARS))
        place = self.places_in(table)[each]
        at = np.where(ended[each] == NO_TIME, self.rest[place], ended[each])
        return Bars(each, place, at, at, state[each])

    @cached_property
    def alarms(self) -> Bars:
        table = self.record.table("alarms")
        at = self.clock.wall_times(instants(table["raised"]))
        return Bars(
            np.arange(len(table)), self.places_in(table), at, at, np.zeros(len(table), np.int8)
        )

    @cached_property
    def deadlines(self) -> Bars:
        """Each baseline's margin on each day, from its alert time to its deadline, at the instance
        done last.
        """
        table = self.record.table("baselines")
        start, end = self.clock.spans(instants(table["alert"]), instants(table["deadline"]))
        every = Bars(
            np.arange(len(table)), self.places_in(table), start, end, np.zeros(len(table), np.int8)
        )
        return every.take(every.instance >= 0)

    def monitoring(self, *, shown: bool) -> tuple[Bars, Bars]:
        """The alarms and the deadlines, or else none of either."""
        return (self.alarms, self.deadlines) if shown else (_NOTHING, _NOTHING)

    def busy_hours(self, wanted: Ints, highlighted: Ints, *, alarms: bool = True) -> Window:
        """The extent of some instances, less the hours in which a few frequent jobs merely repeat
        themselves.

        It holds each job's first instance, and all that is highlighted, went wrong or raised an
        alarm.
        """
        whole = self.extent(wanted, alarms=alarms)
        places = np.flatnonzero(wanted)
        counts = np.bincount(self.track[places])
        if self.record.request.days > 1 or (counts == 1).sum() <= (counts > 1).sum():
            return whole
        first = np.full(len(self.tracks), FOREVER)
        np.minimum.at(first, self.track[places], self.scheduled[places])
        kept = (self.scheduled == first[self.track]) | self.went_wrong
        for marked in (highlighted, *(bars.instance for bars in self.monitoring(shown=alarms))):
            kept[marked[marked >= 0]] = True
        busy = self.extent(wanted & kept, alarms=alarms)
        busy = Window(busy.start, max(busy.end, busy.start + _MIN_BUSY_HOURS * HOUR))
        return busy if 3 * busy.length < 2 * whole.length else whole

    def extent(self, wanted: Ints, *, alarms: bool = True) -> Window:
        """A window, with a little room, on some instances (a mask), their deadlines and the first
        alarm of each.
        """
        if not wanted.any():
            return Window(self._midnight, self._midnight + DAY)
        raised, deadlines = (
            bars.take(wanted[bars.instance]) for bars in self.monitoring(shown=alarms)
        )
        firsts = raised.start[np.unique(raised.instance, return_index=True)[1]]
        times = np.concatenate(
            [[self.ticks.start[wanted].min(), self.rest[wanted].max()], firsts, deadlines.end]
        )
        start = int(times.min())
        end = int(times.max())
        if (self.ended[wanted] == NO_TIME).any():
            end = max(
                end,
                int(self.rest[wanted & (self.ended == NO_TIME)].max())
                + max((end - start) // 40, HOUR),
            )
        room = max((end - start) // 60, 5 * MINUTE)
        return Window(start - room, end + room)
