"""The chain of instances that set an instance's end."""

import heapq
from collections import Counter
from typing import NamedTuple

import numpy as np
import pandas as pd

from toolkit.analysis.explain.run_index import (
    HANDOVERS,
    NEVER,
    RUNNING,
    RunIndex,
    index_of,
    lengths,
    times,
)
from toolkit.analysis.explain.subject import subject_of
from toolkit.engine import RunTables
from toolkit.model.values import ONE_DAY, moment_on


class _Chain(NamedTuple):
    holds_next_by: dict[int, str | None]
    """From the last instance to the first, how each holds up the next."""
    running: Counter[int]
    """Each one's seconds on the chain at work; and in `lost`, not at work."""
    lost: Counter[int]


def critical_path(
    tables: RunTables, job: str, scheduled: object = None, *, ancestors: bool = False
) -> pd.DataFrame:
    """From first to last. With `ancestors`, the other instances above it come too."""
    index = index_of(tables)
    subject = subject_of(tables, job, scheduled)
    rows = tables.find(subject.job, subject.scheduled)
    target = int(rows[np.where(index.done[rows], index.ended[rows], NEVER).argmax()])
    on_chain, running, lost = _chain(index, target)
    slack = dict.fromkeys(on_chain, _slack_of(index, target))
    if ancestors:
        slack = _with_ancestors(index, slack)
    others = sorted(slack.keys() - on_chain.keys(), key=lambda i: (index.ended[i], i))
    order = [*others, *reversed(on_chain)]
    table = pd.DataFrame(
        {
            "job": pd.array([index.job[i] for i in order], "str"),
            "scheduled": times(index.scheduled[order], index.zone),
            "state": pd.array([index.state[i] for i in order], "str"),
            "started": times(index.started[order], index.zone),
            "ended": times(index.ended[order], index.zone),
            "holds_next_by": pd.array([on_chain.get(i) for i in order], "str"),
            "running": lengths([running[i] for i in order]),
            "lost": lengths([lost[i] for i in order]),
            "slack": lengths([slack[i] for i in order]),
            "critical": [i in on_chain for i in order],
            "context": index.context[order],
            "instance_id": index.ids[order],
        }
    )
    return table if ancestors else table.drop(columns="critical")


def _chain(index: RunIndex, target: int) -> _Chain:
    chain = _Chain({target: None}, Counter(), Counter())
    first, *blockers = [target] if index.done[target] else index.blockers(target)
    chain.holds_next_by.update(dict.fromkeys(blockers, "upstream"))
    last = blockers[-1] if blockers else first
    end = index.ended[last]
    if end == NEVER:  # the chain leads to where it got stuck
        stuck = (one.started for one in index.intervals(last) if one.ended == NEVER)
        end = max(stuck, default=index.due[last])
    for interval in index.back(last, int(end), HANDOVERS):
        if not interval.length:
            chain.holds_next_by.setdefault(interval.blocker, interval.cause)
        spent = chain.running if interval.cause == RUNNING else chain.lost
        spent[interval.instance] += interval.length
    return chain


def _slack_of(index: RunIndex, target: int) -> int:
    """How much later the target could end within its baselines; 0 if it has none or is late."""
    if not index.done[target]:
        return -NEVER
    job = index.job[target]
    stamps = index.instances["data_timestamp"]
    same_day = (stamps == stamps.iloc[target]).to_numpy()
    own = index.job.among(job) & index.kind.among("scheduled") & same_day
    cycle = np.count_nonzero(own & (index.scheduled <= index.scheduled[target]))
    run_day = stamps.iloc[target].date() + ONE_DAY
    deadlines = [
        int(moment_on(run_day, baseline.by, index.zone).timestamp())
        for baseline in index.tables.workspace.baselines.values()
        if own[target] and job in baseline.jobs and baseline.cycle in (None, cycle)
    ]
    return max(0, min(deadlines, default=0) - int(index.ended[target]))


def _with_ancestors(index: RunIndex, chain: dict[int, int]) -> dict[int, int]:
    """A parent's slack is its child's, plus the time from its own end until the child could go."""
    slack: dict[int, int] = {}
    heap = sorted((spare, i) for i, spare in chain.items())
    while heap:
        spare, i = heapq.heappop(heap)
        if i in slack:
            continue
        slack[i] = spare
        waits = [one for one in index.intervals(i) if not one.is_attempt]
        held = (one.ended for one in waits if one.cause not in ("slot", "concurrency", "unknown"))
        ready = max([int(index.due[i]), *(end for end in held if end <= index.started[i])])
        for parent in index.parents(i):
            if index.ended[parent] <= ready:
                gap = 0 if spare == -NEVER else ready - int(index.ended[parent])
                heapq.heappush(heap, (spare + gap, parent))
    return slack
