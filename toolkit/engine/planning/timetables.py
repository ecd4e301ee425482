"""Which jobs take part in a run, and each one's timetable."""

import copy
import datetime as dt
from bisect import bisect_right
from typing import NamedTuple, Self

import numpy as np

from toolkit.engine.planning.job_table import JobRole
from toolkit.engine.planning.job_versions import JobVersions
from toolkit.engine.planning.shared_versions import ALWAYS, SharedVersion
from toolkit.engine.request import Kind, Request, Selection
from toolkit.model import ClockTime, JobIndex, Schedule, ToolkitError
from toolkit.model.errors import KeyPath, quote, suggest
from toolkit.model.job_index import reachable
from toolkit.model.values import ONE_DAY, localise, wall_seconds
from toolkit.platforms import platform_of, timing_keys, timing_of
from toolkit.platforms.scheduling.clock import select
from toolkit.platforms.scheduling.timetable import Timetable, Timing
from toolkit.text.messages import Message

_STARTED_BY_HAND = ("manual", "event")

Pieces = tuple[tuple[int, Timing | None], ...]
"""From when on each of a job's timings holds. None stands for no instances."""


class TimetableSpec(NamedTuple):
    """What one timetable is made from: a timing over some run days, or given moments."""

    timing: Timing
    first_day: dt.date
    days: int
    moments: tuple[dt.datetime, ...] = ()
    pieces: Pieces = ()
    """Only if deployments change the job."""


def _regular_days(request: Request) -> tuple[dt.date, int]:
    """The first run day and how many there are, with the warm-up and the day after."""
    warm_up = request.warm_up_days
    return request.run_day - warm_up * ONE_DAY, warm_up + request.days + 1


class Timetables:
    """The job rows of a run. Rows with equal timings share a spec, and so a timetable."""

    def __init__(self, index: JobIndex, request: Request, shared: list[SharedVersion]) -> None:
        self.index = index
        self.request = request
        self.rows: list[JobRole] = []
        """The regular ones come first, so that each has its job's number."""
        self.specs: list[TimetableSpec] = []
        self.spec_of: list[int] = []
        self.left_out: set[int] = set()
        """Rows that were not chosen, but lie between chosen ones and so keep their order."""
        self.earlier: list[JobRole] = []
        """Further rows, numbered on from `rows`, for the instances that come before a deployment.
        They have no timetable: their instances are among those of their job's own row."""
        self.rows_in_time: dict[int, list[tuple[int, int]]] = {}
        """For each job that has such rows, from when on each governs. The last is its own."""
        self.upstream_versions: dict[int, dict[int, int]] = {}
        """For each earlier row, by job number, the rows of the jobs that it waits for or calls."""
        self.versions = JobVersions(index, request, shared)
        self._platform = platform_of(index.workspace)
        self._known: dict[tuple[object, ...], int] = {}
        if request.kind != "test":
            self._add_regular()
        if request.selection:
            self._add_selected(request.selection)
        self._add_earlier()

    def for_days_of(self, request: Request) -> Self:
        """The same regular jobs on another request's days."""
        first_day, days = _regular_days(request)
        moved = copy.copy(self)
        moved.request = request
        moved.specs = [spec._replace(first_day=first_day, days=days) for spec in self.specs]
        return moved

    def timetable(self, spec: TimetableSpec, lookback_days: int) -> Timetable:
        if spec.pieces:
            return self._spliced(spec, lookback_days)
        if spec.timing.schedule.periodic:
            first_day = spec.first_day - lookback_days * ONE_DAY
            zone = self.index.workspace.zone
            days = spec.days + lookback_days
            return self._platform.scheduling.timetable(spec.timing, zone, first_day, days)
        wall = np.array([wall_seconds(moment) for moment in spec.moments], np.int64)
        utc = np.array([moment.timestamp() for moment in spec.moments], np.int64)
        return Timetable(wall, utc, np.zeros(len(wall), np.int8))

    def row_at(self, number: int, moment: int) -> int:
        """The row that governs a job's regular instance scheduled then."""
        spans = self.rows_in_time.get(number)
        if not spans:
            return number
        return spans[max(bisect_right(spans, moment, key=lambda span: span[0]) - 1, 0)][1]

    def _spliced(self, spec: TimetableSpec, lookback_days: int) -> Timetable:
        ends = [since for since, _ in spec.pieces[1:]]
        parts = []
        for (since, timing), until in zip(spec.pieces, [*ends, -ALWAYS], strict=True):
            if timing:
                whole = self.timetable(spec._replace(timing=timing, pieces=()), lookback_days)
                parts.append(select(whole, (whole.utc >= since) & (whole.utc < until)))
        return Timetable(*map(np.concatenate, zip(*parts, strict=True)))

    def _number_of(self, spec: TimetableSpec, kind: Kind) -> int:
        # The schedule's values make a far quicker key than the schedule.
        schedule = vars(spec.timing.schedule).values()
        key = (*schedule, *spec.timing[1:], kind, spec.moments, spec.pieces)
        number = self._known.setdefault(key, len(self.specs))
        if number == len(self.specs):
            self.specs.append(spec)
        return number

    def _add_regular(self) -> None:
        request = self.request
        started = self._events()
        first_day, days = _regular_days(request)
        known: dict[tuple[object, ...], int] = {}
        for number, entry in enumerate(self.index.entries):
            moments = tuple(sorted(started[number])) if number in started else ()
            pieces = self._pieces(number) if number in self.versions.of else ()
            key = (entry.file, timing_keys(entry.job), moments, pieces)
            spec = known.get(key)
            if spec is None:
                timing = timing_of(entry.workspace, entry.job)
                if timing.schedule.cycle == "realtime":
                    moments = (localise(request.run_day, entry.workspace.zone),)
                regular = TimetableSpec(timing, first_day, days, moments, pieces)
                spec = known[key] = self._number_of(regular, "scheduled")
            self.spec_of.append(spec)
            self.rows.append(JobRole(number, entry, "scheduled"))

    def _pieces(self, number: int) -> Pieces:
        """A job that is new to production begins as its platform's rules for `deployed` say."""
        pieces: list[tuple[int, Timing | None]] = []
        for version, entry in self.versions.entries(number):
            timing = timing_of(entry.workspace, entry.job) if entry else None
            if timing and timing.schedule.periodic and pieces and pieces[-1][1] is None:
                pieces.append((pieces[-1][0], timing._replace(deployed=version.deployed)))
            else:
                pieces.append((version.since, timing))
        return tuple(pieces)

    def _add_earlier(self) -> None:
        for number, (*earlier, current) in self.versions.intervals.items():
            spans = self.rows_in_time[number] = []
            for since, entry in earlier:
                spans.append((since, len(self.rows) + len(self.earlier)))
                self.earlier.append(JobRole(number, entry, "scheduled"))
            spans.append((current.since, number))
        for spans in self.rows_in_time.values():
            for since, row in spans[:-1]:
                needed = self.versions.needs(self.earlier[row - len(self.rows)].entry)
                self.upstream_versions[row] = {other: self.row_at(other, since) for other in needed}

    def _events(self) -> dict[int, set[dt.datetime]]:
        """When the scenario starts each job. A manual job also starts the manual jobs below it."""
        started: dict[int, set[dt.datetime]] = {}
        if not self.request.scenario.events:
            return started
        cycles = [entry.workspace.schedule_of(entry.job).cycle for entry in self.index.entries]
        below = [
            [child for child in children if cycles[child] == "manual"]
            for children in self.index.children()
        ]
        for name, moments in self.request.scenario.events.items():
            path = ("scenario", "events", name)
            named = self._started_by(name, path)
            times = {self._event_time(moment, path) for moment in moments}
            for number in reachable(named, below):
                started.setdefault(number, set()).update(times)
        return started

    def _started_by(self, name: str, path: KeyPath) -> list[int]:
        """The job of that name, or else the members of that workflow."""
        entries = self.index.entries
        named = [number for number, entry in enumerate(entries) if entry.label == name]
        named = named or [n for n, entry in enumerate(entries) if entry.job.workflow == name]
        if not named:
            problem = Message("unknown-job", "there is no job or workflow {name}", name=quote(name))
            raise ToolkitError(problem, suggest(name, self.index.numbers), path=path)
        for entry in (entries[number] for number in named):
            schedule = entry.workspace.schedule_of(entry.job)
            if schedule.cycle not in _STARTED_BY_HAND:
                problem = Message(
                    "event-for-scheduled-job",
                    "{name} runs {schedule}, and an event starts only a manual or an event job",
                    name=quote(entry.label),
                    schedule=schedule.describe(),
                )
                remedy = "to run it again, use a rerun action or tk.backfill"
                raise ToolkitError(problem, remedy, path=path)
        return named

    def _event_time(self, moment: dt.date, path: KeyPath) -> dt.datetime:
        time = localise(moment, self.index.workspace.zone)
        run_day = self.request.run_day
        if not 0 <= (time.date() - run_day).days < self.request.days:
            problem = Message(
                "event-outside-run", "{time:%Y-%m-%d %H:%M} is outside the chosen days", time=time
            )
            remedy = f"the first run day is {run_day}, the day after the data timestamp"
            raise ToolkitError(problem, remedy, path=path)
        return time

    def _add_selected(self, selection: Selection) -> None:
        index = self.index
        chosen = {index.number(label) for label in selection.jobs}
        between = chosen
        if len(chosen) > 1:
            between = reachable(chosen, index.parents()) & reachable(chosen, index.children())
        days = (selection.last - selection.first).days + 1
        launched = (
            localise(selection.launched, index.workspace.zone) if selection.launched else None
        )
        for number in sorted(between):
            deployed = self.versions.deployed_by(number, launched) if launched else None
            role = JobRole(number, deployed or index.entries[number], selection.kind)
            if number not in chosen:
                self.left_out.add(len(self.rows))
            timing = self._selected_timing(role, selection)
            spec = TimetableSpec(timing, selection.first + ONE_DAY, days)
            self.spec_of.append(self._number_of(spec, role.kind))
            self.rows.append(role)

    def _selected_timing(self, role: JobRole, selection: Selection) -> Timing:
        timing = timing_of(role.entry.workspace, role.entry.job)._replace(deployed=None)
        if role.kind == "test" or self._platform.defaults.backfill_ignores_validity:
            timing = timing._replace(valid_from=None, valid_to=None)
        if timing.schedule.periodic:
            return timing
        if role.kind == "backfill":
            problem = Message("not-periodic", "{job} is not periodic", job=quote(role.entry.label))
            raise ToolkitError(problem, "only periodic jobs are backfilled")
        once_a_day = Schedule(cycle="day", at=(ClockTime(selection.start),))
        return timing._replace(schedule=once_a_day)
