"""Slots in use and the length of the queue, for each resource group."""

from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from toolkit.charts import palette
from toolkit.charts.clock import FOREVER, NO_TIME, Ints, WallClock, Window, instants, iso
from toolkit.charts.drawing import (
    PLOT_WIDTH,
    Drawing,
    Spec,
    anchor,
    band,
    clock_bands,
    frame,
    notice,
    time_axis,
)
from toolkit.charts.gantt.figure import figure_layout, gantt_traces
from toolkit.charts.gantt.layout import GanttLayout
from toolkit.charts.gantt.view import Page, View
from toolkit.charts.text import paragraph, wrap
from toolkit.charts.timeline import Timeline, codes
from toolkit.model import ToolkitError
from toolkit.model.errors import quote, suggest
from toolkit.text.formatting import counted
from toolkit.text.messages import Message

MAX_GROUPS = 12

_USE = 58
_QUEUE = 34
_GAP = 16
"""Heights in pixels."""
_SPANS = WeakKeyDictionary[Timeline, dict[tuple[str, ...], tuple[Ints, Ints]]]()


class Pool(NamedTuple):
    """A resource group as the run had it."""

    label: str
    name: str
    limit: int | None
    workspaces: list[str]
    """Those whose jobs draw on it."""
    unknown: bool = False
    """Whether nobody gave its slots."""


class Load(NamedTuple):
    """Each level holds from its wall time to the next."""

    at: Ints
    used: Ints
    queued: Ints
    coarse: bool
    """Whether each step is the peak of several."""


def pools(timeline: Timeline) -> list[Pool]:
    """Shared groups of one name are one pool, on which the run's own workspace has the
    last word.
    """
    own = timeline.record.workspace
    what_if = timeline.record.request.scenario.slots
    found = dict[str, Pool]()
    for member in reversed(timeline.job_index.members.values()):
        for name, group in member.resource_groups.items():
            label = name if member is own else f"{member.name}/{name}"
            limit = what_if.get(name, group.slots) if member is own else group.slots
            pool = found.setdefault(
                f"\n{name}" if group.shared else label,
                Pool(label, name, limit, [], group.slots_unknown),
            )
            pool.workspaces.append(member.name)
    return list(found.values())


def load(timeline: Timeline, pool: Pool, window: Window) -> Load:
    """Context instances count, since they hold slots.

    In an hour that comes twice, the higher level is shown.
    """
    spans = [_spans(timeline, pool, table) for table in ("attempts", "waits")]
    bounds = [
        window.start - timeline.clock.offsets.max(),
        window.end - timeline.clock.offsets.min(),
    ]
    near = (times[slice(*times.searchsorted(bounds))] for pair in spans for times in pair)
    changes = np.concatenate([*near, timeline.clock.changes, timeline.clock.changes - 1])
    at = timeline.clock.wall_times(changes)
    at = np.append(
        at, [edge for stretch, _ in timeline.clock.oddities(window) for edge in stretch]
    ).astype(np.int64)
    at = _distinct(np.append(window.start, at[(at > window.start) & (at < window.end)]))
    used, queued = (_levels(timeline.clock, at, *own) for own in spans)
    steps = np.flatnonzero(np.append(True, (np.diff(used) != 0) | (np.diff(queued) != 0)))
    at = at[steps]
    used = used[steps]
    queued = queued[steps]
    if len(at) <= PLOT_WIDTH:
        return Load(at, used, queued, False)
    grid = np.unique(np.linspace(*window, PLOT_WIDTH // 2, endpoint=False).astype(np.int64))
    every = _distinct(np.append(at, grid))
    step = at.searchsorted(every, "right") - 1
    heads = every.searchsorted(grid)
    return Load(
        grid, np.maximum.reduceat(used[step], heads), np.maximum.reduceat(queued[step], heads), True
    )


def _distinct(times: Ints) -> Ints:
    """As `np.unique`, which hashes, and takes many times as long."""
    times = np.sort(times, kind="stable")  # which merges the sorted runs that they come in
    distinct: Ints = times[np.append(True, times[1:] != times[:-1])]
    return distinct


def _spans(timeline: Timeline, pool: Pool, name: str) -> tuple[Ints, Ints]:
    """The sorted instants at which a pool's attempts, or its waits for a slot, start; and those at
    which they end.
    """
    known = _SPANS.setdefault(timeline, {})
    if (key := (name, pool.name, *pool.workspaces)) not in known:
        table = timeline.record.table(name)
        own = np.flatnonzero((table["resource_group"] == pool.name).to_numpy(bool))
        if len(timeline.job_index.members) > 1:
            own = own[
                codes(timeline.instances["workspace"], pool.workspaces)[
                    timeline.places_in(table)[own]
                ]
                >= 0
            ]
        start, end = (instants(table[side].array.take(own)) for side in ("started", "ended"))
        known[key] = np.sort(start), np.sort(np.where(end == NO_TIME, FOREVER, end))
    return known[key]


def _levels(clock: WallClock, at: Ints, starts: Ints, ends: Ints) -> Ints:
    moments = clock.instants_at(at) if len(clock.changes) else [at - clock.offsets[0]]
    levels: Ints = np.max(
        [starts.searchsorted(t, "right") - ends.searchsorted(t, "right") for t in moments], axis=0
    )
    return levels


class _Panels:
    """The groups' traces, on y axes numbered from `first`: a strip for the slots and, if needed,
    one for the queue.
    """

    def __init__(
        self, timeline: Timeline, window: Window, first: int, groups: list[str] | None = None
    ) -> None:
        self.timeline = timeline
        self.window = window
        self._first = first
        self.traces = list[Spec]()
        self.shapes = list[Spec]()
        self._strips = list[tuple[int, int, Spec]]()
        known = {pool.label: pool for pool in pools(timeline)}
        if unknown := [group for group in groups or () if group not in known]:
            raise ToolkitError(
                Message(
                    "unknown-resource-group",
                    "there is no resource group {unknown}",
                    unknown=quote(unknown[0]),
                ),
                suggest(unknown[0], known),
            )
        loads = [(known[label], load(timeline, known[label], window)) for label in groups or known]
        self.notes = list[str]()
        self.height = 0
        if not groups and len(loads) > MAX_GROUPS:
            self.notes.append(f"The {MAX_GROUPS} busiest of {len(loads):,} resource groups")
            loads = sorted(loads, key=lambda pair: (-pair[1].queued.max(), -pair[1].used.max()))[
                :MAX_GROUPS
            ]
        if any(levels.coarse for _, levels in loads):
            self.notes.append("Each step of slot use is the peak of its stretch")
        for pool, levels in loads:
            self._add(pool, levels)

    def axes(self, plot_height: float) -> Spec:
        """The y axes, at the bottom of a plot that high."""
        axes = {}
        for number, (top, height, axis) in enumerate(self._strips, self._first):
            domain = [(self.height - top - height) / plot_height, (self.height - top) / plot_height]
            axes[_numbered("yaxis", number)] = {**axis, "domain": domain, "anchor": "x"}
        return axes

    def _add(self, pool: Pool, levels: Load) -> None:
        limit = "slots unknown" if pool.unknown else "no limit"
        if pool.limit is not None:
            limit = counted(pool.limit, "slot")
        title = f"<b>{'<br>'.join(wrap(pool.label))}</b>"
        most = int(levels.used.max())
        shown = pool.limit is not None and pool.limit <= 4 * max(
            most, 2
        )  # a far higher limit would flatten the rest
        top = max(most, pool.limit or 0 if shown else 0, 1)
        axis = self._strip(_GAP, _USE, top, f"{title}<br>{limit}", f"{top:,}")
        times = [time[11:] for time in iso(levels.at)]
        name = paragraph(pool.label)
        hovers = [
            f"<b>{name}</b> ({limit})<br>From {time}: {used:,} in use, {queued:,} queued"
            for time, used, queued in zip(
                times, levels.used.tolist(), levels.queued.tolist(), strict=True
            )
        ]
        self._steps("slots in use", axis, levels.at, levels.used, hovers, palette.BLUE)
        if shown:
            line = {"color": palette.GREY, "width": 1, "dash": "4px,3px"}
            self._line(
                "limit",
                axis,
                {"x": iso(self.window), "y": [pool.limit] * 2, "line": line, "hoverinfo": "skip"},
            )
        self._outages(pool, axis)
        if longest := int(levels.queued.max()):
            axis = self._strip(8, _QUEUE, longest, "queue", f"{longest:,}")
            self._steps("queued for a slot", axis, levels.at, levels.queued, hovers, palette.AMBER)

    def _strip(self, gap: int, height: int, top: int, label: str, tick: str) -> str:
        ticks = {"tickmode": "array", "tickvals": [top * 0.35, top], "ticktext": [label, tick]}
        ticks |= {"ticklabeloverflow": "allow"}
        look = {
            "automargin": True,
            "showgrid": False,
            "zerolinecolor": palette.GRID,
            "ticklabelstandoff": 8,
        }
        self._strips.append(
            (
                self.height + gap,
                height,
                {"range": [0, top * 1.1], "fixedrange": True} | ticks | look,
            )
        )
        self.height += gap + height
        return _numbered("y", self._first + len(self._strips) - 1)

    def _steps(
        self, name: str, axis: str, at: Ints, levels: Ints, hovers: list[str], colour: str
    ) -> None:
        points = {
            "x": iso(np.append(at, self.window.end)),
            "y": [*levels.tolist(), int(levels[-1])],
        }
        look = {
            "line": {"shape": "hv", "color": colour, "width": 1.2},
            "fillcolor": palette.tint(colour, 0.3),
        }
        hover = {"hovertext": hovers + hovers[-1:], "hoverinfo": "text"}
        self._line(name, axis, {**points, **look, **hover, "fill": "tozeroy"})

    def _line(self, name: str, axis: str, trace: Spec) -> None:
        first = all(other["name"] != name for other in self.traces)
        legend = {"name": name, "legendgroup": name, "showlegend": first}
        self.traces.append({"type": "scatter", "mode": "lines", "yaxis": axis, **legend, **trace})

    def _outages(self, pool: Pool, axis: str) -> None:
        for outage in self.timeline.record.request.scenario.outages:
            if outage.group == pool.label:
                stretch = Window(*map(self.timeline.clock.wall_time_of, (outage.start, outage.end)))
                label = {
                    "text": "outage",
                    "textposition": "top center",
                    "yanchor": "bottom",
                    "padding": 0,
                    "font": {"size": 11},
                }
                self.shapes.append(
                    {
                        **band(stretch, palette.tint(palette.RED, 0.14), f"{axis} domain"),
                        "label": label,
                    }
                )


def _numbered(name: str, number: int) -> str:
    return name if number == 1 else f"{name}{number}"


def slot_chart(timeline: Timeline, view: View, groups: list[str] | None = None) -> Drawing:
    page = Page(timeline, view)
    window = page.window()
    panels = _Panels(timeline, window, 1, groups)
    traces = [anchor(window), *panels.traces]
    height = panels.height or 60
    notes = [*panels.notes, *(text for _, text in timeline.clock.oddities(window))]
    layout = frame(timeline.record, traces, height, notes) | {
        "xaxis": time_axis(page.opening()) | {"anchor": "free", "position": 1}
    }
    if not panels.traces:
        return Drawing(
            traces,
            layout | {"yaxis": {"visible": False}, "annotations": [notice("No resource groups")]},
        )
    shapes = [*panels.shapes, *clock_bands(timeline.clock, window)]
    return Drawing(traces, layout | panels.axes(height) | {"shapes": shapes, "hoverdistance": 60})


def draw_with_slots(timeline: Timeline, view: View) -> Drawing:
    """The Gantt, with the resource groups beneath it.

    Their traces follow the Gantt's, and vary in number.
    """
    layout = GanttLayout(timeline, view)
    panels = _Panels(timeline, layout.window, 2)
    traces = gantt_traces(layout) + [trace | {"showlegend": False} for trace in panels.traces]
    spec = figure_layout(layout, traces, tuple(panels.notes), panels.height)
    spec["shapes"] += panels.shapes
    plot_height = spec["height"] - spec["margin"]["t"] - spec["margin"]["b"]
    return Drawing(
        traces,
        spec | panels.axes(plot_height),
    )
