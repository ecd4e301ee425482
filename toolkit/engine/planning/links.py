"""Dependencies between jobs, turned into ranges of instances.

Edges between the same two timetables under the same rule share their ranges, and links are never
listed one by one.
"""

from collections import defaultdict
from functools import cache
from operator import itemgetter
from typing import NamedTuple, get_args

import numpy as np

from toolkit.engine.arrays import Ints, starts_of
from toolkit.engine.kernel.codes import NO_ID, ParentEffect
from toolkit.engine.kernel.records import Int32, dtype_of
from toolkit.engine.kernel.state import EdgeRow, RangeRow
from toolkit.engine.planning.timetables import Timetables
from toolkit.engine.request import Kind
from toolkit.model import Dependency, JobRef
from toolkit.platforms import platform_of, schedule_fields
from toolkit.platforms.scheduling.links import MISSING, DownstreamRows, LinkEnd, Rule, TimetableSet
from toolkit.platforms.scheduling.parents import link_rule

MODES = ("same_cycle", "previous_cycle", "nearest", "self")

_ON_FAILURE = {
    "continue": ParentEffect.SATISFIED,
    "suspend": ParentEffect.BLOCKS,
    "cancel": ParentEffect.CANCELS,
}
_ON_MISSING = {"isolated": ParentEffect.BLOCKS, "cancelled": ParentEffect.CANCELS}
_PREVIOUS_CYCLE = Dependency(job="a child", mode="previous_cycle")
_KINDS = get_args(Kind)
_SELF = 0
"""Self-dependency's number among the ways to depend."""
_way_fields = itemgetter("mode", "cycles_back", "rule", "branch", "follow_skip")
_ROWS_AT_ONCE = 100_000
_COPIED_TO_KERNEL = ("on_failure", "on_missing", "needs_one", "spreads_skip", "branch")


class TimetablePair(NamedTuple):
    down: int
    up: int
    rule: Rule


class _JobEdge:
    down: Int32  # job rows
    up: Int32
    pair: Int32  # its TimetablePair
    mode: Int32  # in MODES
    on_failure: Int32  # from here on as in the kernel's EdgeRow
    on_missing: Int32
    needs_one: Int32
    spreads_skip: Int32
    branch: Int32


class JobEdges:
    """The `edges` between job rows, by downstream row, and the distinct `pairs` behind them."""

    def __init__(self, timetables: Timetables) -> None:
        self.timetables = timetables
        self._defaults = platform_of(timetables.index.workspace).defaults
        self._rows = timetables.rows + timetables.earlier
        self._pairs: dict[TimetablePair, int] = {}
        self._ways: list[Dependency | None] = [None]
        """The distinct ways to depend, whatever on."""
        down, up, way = self._list_edges()
        up_then = up.copy()  # the upstream job's version in the downstream row's time
        for e in np.flatnonzero(down >= len(timetables.rows)).tolist():
            up_then[e] = timetables.upstream_versions[down[e]].get(up[e], up[e])
        pair = self._pair_up(down, up_then, way)
        self.pairs = list(self._pairs)
        self.edges = self._describe(down, up_then, way, pair)
        self.edges["up"] = up

    def lookback_days(self) -> list[int]:
        """By spec, how many days before the run its timetable must begin."""
        days = [0] * len(self.timetables.specs)
        for down, up, rule in self.pairs:
            if rule.lookback_days:
                days[down] = max(days[down], rule.lookback_days)
                days[up] = max(days[up], rule.lookback_days)
        return days

    def range_count(self, times: TimetableSet) -> int:
        return int(times.sizes[[pair.down for pair in self.pairs]].sum())

    def _list_edges(self) -> Ints:
        """Downstream row, upstream row and way of depending, for each edge once."""
        index = self.timetables.index
        downs, ups, dependencies = index.links([role.entry for role in self._rows])
        children = cache(index.children)
        own = []
        for row, (number, entry, _) in enumerate(self._rows):
            if entry.job.waits_for_children:
                downs += [row] * len(children()[number])
                ups += children()[number]
                dependencies += [_PREVIOUS_CYCLE] * len(children()[number])
            if entry.job.self_dependent:
                own.append(row)
        ways = self._number_ways(dependencies) + [_SELF] * len(own)
        down = np.array(downs + own, np.int64)
        up = self._rows_of(ups + [self._rows[row].number for row in own], down)
        edges = np.stack([down, up, np.array(ways, np.int64)])[:, up != NO_ID]
        keys = (edges[0] * len(self._rows) + edges[1]) * len(self._ways) + edges[2]
        listed: Ints = edges[:, np.unique(keys, return_index=True)[1]]
        return listed

    def _number_ways(self, dependencies: list[Dependency]) -> list[int]:
        """Each one's place in `_ways`, to which the new ones are added."""
        keys = list(map(_way_fields, map(vars, dependencies)))
        examples = dict(zip(keys, dependencies, strict=True))
        numbers = {key: number for number, key in enumerate(examples, len(self._ways))}
        self._ways += examples.values()
        return list(map(numbers.__getitem__, keys))

    def _rows_of(self, numbers: list[int], down: Ints) -> Ints:
        """The row of each job in the role that its downstream row has; or NO_ID."""
        kinds = np.array([_KINDS.index(role.kind) for role in self._rows], np.int64)
        roles = self.timetables.rows
        rows = np.full((len(_KINDS), len(self.timetables.index.entries)), NO_ID)
        rows[kinds[: len(roles)], [role.number for role in roles]] = np.arange(len(roles))
        found: Ints = rows[kinds[down], numbers]
        return found

    def _link_ends(self) -> tuple[list[tuple[int, LinkEnd, JobRef]], Ints]:
        """The distinct ends that an edge can have, each with its spec; and by job row, which."""
        timetables = self.timetables
        ends: list[tuple[int, LinkEnd, JobRef]] = []
        known: dict[tuple[int, bool, bool, int], int] = {}
        end_of = []
        for spec, (_, entry, _) in zip(timetables.spec_of, timetables.rows, strict=True):
            job = entry.job
            key = (spec, job.self_dependent, job.type == "external", id(entry.workspace))
            if key not in known:
                known[key] = len(ends)
                ends.append((spec, LinkEnd.of(job, timetables.specs[spec].timing.schedule), entry))
            end_of.append(known[key])
        for number, entry, _ in timetables.earlier:
            end_of.append(len(ends))
            end = LinkEnd.of(entry.job, schedule_fields(entry.workspace, entry.job))
            ends.append((timetables.spec_of[number], end, entry))
        return ends, np.array(end_of, np.int64)

    def _pair_up(self, down: Ints, up: Ints, way: Ints) -> Ints:
        """Each edge's pair. The platform is asked once for all the edges that look alike to it."""
        ends, end_of = self._link_ends()
        shape = (len(ends), len(ends), len(self._ways))
        keys = np.ravel_multi_index((end_of[down], end_of[up], way), np.maximum(shape, 1))
        distinct, which = np.unique(keys, return_inverse=True)
        numbers = []
        for down_end, up_end, number in np.transpose(
            np.unravel_index(distinct, np.maximum(shape, 1))
        ).tolist():
            down_spec, child, entry = ends[down_end]
            up_spec, parent, _ = ends[up_end]
            rule = link_rule(entry.workspace, child, parent, self._ways[number])
            pair = TimetablePair(down_spec, up_spec, rule)
            numbers.append(self._pairs.setdefault(pair, len(self._pairs)))
        return np.array(numbers, np.int64)[which]

    def _describe(self, down: Ints, up: Ints, way: Ints, pair: Ints) -> Ints:
        """What a failed, missing or skipped parent means along each edge."""
        rows = self._rows
        ways = self._ways
        merges = np.array([role.entry.job.type == "merge" for role in rows], bool)[down]
        regular = np.array([role.kind == "scheduled" for role in rows], bool)[down]
        on_missing = np.array([_ON_MISSING[one.rule.on_missing] for one in self.pairs], int)[pair]
        spreads = [bool(one and (one.mode != "previous_cycle" or one.follow_skip)) for one in ways]
        edges = np.zeros(len(down), dtype_of(_JobEdge))
        edges["down"] = down
        edges["pair"] = pair
        edges["mode"] = np.array([MODES.index(one.mode if one else "self") for one in ways])[way]
        edges["needs_one"] = np.array([bool(one and one.rule == "any") for one in ways])[way]
        edges["on_failure"] = self._failure_effects()[down]
        edges["on_failure"][merges] = ParentEffect.SATISFIED
        edges["on_failure"][way == _SELF] = ParentEffect.BLOCKS
        edges["on_missing"] = np.where(regular, on_missing, ParentEffect.SATISFIED)
        edges["spreads_skip"] = np.array(spreads)[way] & ~merges
        arms = [one and one.branch for one in ways]
        for e in np.flatnonzero(np.array([bool(arm) for arm in arms])[way] & ~merges):
            edges["branch"][e] = [None, *rows[up[e]].entry.job.branches].index(arms[way[e]])
        return edges

    def _failure_effects(self) -> Ints:
        """By job row, what a parent that ended badly means for it."""
        if self._defaults.children_always_wait:
            return np.full(len(self._rows), ParentEffect.BLOCKS)
        policies = (
            entry.job.on_upstream_failure or entry.workspace.settings.on_upstream_failure
            for _, entry, _ in self._rows
        )
        return np.array([_ON_FAILURE[policy] for policy in policies], int)


class InstanceLinks:
    """The kernel's `edges` and `ranges`. `job_edges` has a row for each of those edges."""

    def __init__(self, job_edges: JobEdges, times: TimetableSet, first_ids: Ints) -> None:
        pairs = job_edges.pairs
        self.job_edges = job_edges.edges
        self.ranges: Ints = np.empty(job_edges.range_count(times), dtype_of(RangeRow))
        self._times = times
        self._down = np.array([pair.down for pair in pairs], np.int64)
        self._up = np.array([pair.up for pair in pairs], np.int64)
        self._starts = np.zeros(len(pairs), np.int64)
        self._counts = np.zeros(len(pairs), np.int64)
        self._widths = np.zeros(len(pairs), np.int64)
        self._filled = 0
        by_rule: dict[Rule, list[int]] = defaultdict(list)
        for number, pair in enumerate(pairs):
            by_rule[pair.rule].append(number)
        for rule, numbers in by_rule.items():
            chunk = np.cumsum(times.sizes[self._down[numbers]]) // _ROWS_AT_ONCE
            for some in np.split(np.array(numbers), np.flatnonzero(np.diff(chunk)) + 1):
                self._apply(rule, some)
        pair_of = self.job_edges["pair"]
        self.count = int(self._counts[pair_of].sum())
        """How many links the ranges stand for."""
        widest = np.bincount(self.job_edges["down"], self._widths[pair_of])
        self.max_parents = int(widest.max(initial=1))
        self.crosses_days = np.array([pair.rule.lookback_days > 0 for pair in pairs], bool)[pair_of]
        """By edge, whether a child may wait for a parent of an earlier day."""
        self.edges = np.zeros(len(self.job_edges), dtype_of(EdgeRow))
        self.edges["first_range"] = self._starts[pair_of]
        self.edges["first_id"] = first_ids[self.job_edges["up"]]
        for name in _COPIED_TO_KERNEL:
            self.edges[name] = self.job_edges[name]

    def point_jobs_at_edges(self, jobs: Ints) -> None:
        down = self.job_edges["down"]
        bounds = down.searchsorted(np.arange(len(jobs) + 1))
        jobs["first_edge"] = bounds[:-1]
        jobs["edge_stop"] = bounds[1:]
        jobs["can_be_cancelled"][down[self.job_edges["on_failure"] == ParentEffect.CANCELS]] = 1

    def _apply(self, rule: Rule, pairs: Ints) -> None:
        rows = DownstreamRows(self._times, self._down[pairs], self._up[pairs])
        if not len(rows.pair):
            return
        first, stop = rule.pick(rows, *rule.arguments)
        offset = np.where(first == MISSING, 0, self._times.starts[rows.up])
        ranges = self.ranges[self._filled : self._filled + len(first)]
        ranges["first"] = first - offset
        ranges["stop"] = stop - offset
        sizes = self._times.sizes[self._down[pairs]]
        self._starts[pairs] = self._filled + starts_of(sizes)
        self._filled += len(first)
        widths = np.maximum(stop - first, 0)
        firsts = np.flatnonzero(rows.rank == 0)
        self._counts[pairs[sizes > 0]] = np.add.reduceat(widths, firsts)
        self._widths[pairs[sizes > 0]] = np.maximum.reduceat(widths, firsts)
