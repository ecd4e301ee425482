"""Answers about a run or a workspace: why, what changed, how likely, and what would be better."""

import re
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from typing import Any

import pandas as pd

from toolkit.analysis.expectations import Expectation
from toolkit.analysis.explain import critical
from toolkit.analysis.history.columns import ColumnNames
from toolkit.analysis.history.reader import HistorySource, read_history
from toolkit.analysis.optimize import proposals
from toolkit.analysis.optimize.search_space import SearchLimits
from toolkit.analysis.risk.estimation import Sampling
from toolkit.analysis.risk.tonight import observe
from toolkit.api.simulation import WhatIf
from toolkit.api.workspaces import require_workspace
from toolkit.display.answer_tables import CriticalPath
from toolkit.display.answers import Comparison, Explanation, Proposal, RiskReport
from toolkit.display.progress import progress_bar
from toolkit.display.run import Run, record_of
from toolkit.engine import MonteCarlo, Progress, Request
from toolkit.model import ToolkitError, Workspace
from toolkit.model.base import one_or_many
from toolkit.model.errors import quote
from toolkit.model.values import ONE_DAY, TimeLike, When, parse_day
from toolkit.text.messages import Message


def why(run: Run, job: str, scheduled: When | TimeLike | None = None) -> Explanation:
    """Why an instance started late or never ran, followed to the root cause.

    Args:
        run: What `tk.simulate`, `tk.backfill`, `tk.smoke_test` or `tk.actual` gave.
        job: The job's name. A baseline's name stands for its instance that was done last.
        scheduled: A date and time, a run day, or a time of day. Of those that fit, the first
            that is not done is taken, or else the one that started latest for its time.

    >>> run = tk.simulate(tk.example("shop"), "2024-01-01", scenario={"fail": ["dwd_orders"]})
    >>> tk.why(run, "ads_daily_report").root
    'dwd_orders'
    """
    return Explanation(record_of(run), job, scheduled)


def critical_path(
    run: Run, job: str, scheduled: When | TimeLike | None = None, *, ancestors: bool = False
) -> pd.DataFrame:
    """The chain of instances that set an instance's end, slot holders included, from first to last.

    Its `slack` is how much later each could end before the job misses its baseline or, with no time
    left or no baseline, ends later.

    Args:
        run: What `tk.simulate`, `tk.backfill`, `tk.smoke_test` or `tk.actual` gave.
        job: The job's name. A baseline's name stands for its instance that was done last.
        scheduled: A date and time, a run day, or a time of day. Of the instances that fit, the one
            that was done last is taken.
        ancestors: Also list the instances above it that are off the chain.

    >>> run = tk.simulate(tk.example("shop"), "2024-01-01", seed=None)
    >>> tk.critical_path(run, "ads_daily_report").job.iloc[-1]
    'ads_daily_report'
    """
    return CriticalPath(critical.critical_path(record_of(run), job, scheduled, ancestors=ancestors))


def compare(before: Run, after: Run) -> Comparison:
    """What moved from one run to another, and which alarms came or went.

    Args:
        before: The run to compare with.
        after: The run with an edit, a what-if, another version or another day.

    >>> shop = tk.example("shop")
    >>> usual = tk.simulate(shop, "2024-01-01", seed=None)
    >>> roomy = tk.simulate(shop, "2024-01-01", seed=None, scenario={"slots": {"etl": 4}})
    >>> "earlier" in set(tk.compare(usual, roomy).jobs.change)
    True
    """
    return Comparison(record_of(before), record_of(after))


def risk(
    ws: Workspace,
    data_timestamp: When,
    nights: int = 1000,
    seed: int = 0,
    executor: Any = None,
    *,
    scenario: WhatIf | None = None,
    warm_up: int | None = None,
    alarm_nights: int | None = None,
    so_far: HistorySource | None = None,
    now: When | TimeLike | None = None,
    columns: ColumnNames | None = None,
    progress: Progress | None = None,
) -> RiskReport:
    """Simulate one data timestamp many times, and count how often each baseline is met.

    A baseline that rests on a guess, such as an assumed duration or unknown slots, gets no
    percentage. With `so_far`, only the rest of the night is drawn.

    Args:
        ws: The workspace.
        data_timestamp: The business date.
        nights: How many random nights to simulate.
        seed: Which nights to draw.
        executor: Any `concurrent.futures` executor, or a Dask `Client`. The result is the same.
        scenario: What-ifs that hold on every night: a `Scenario` or a mapping.
        warm_up: How many earlier days to simulate too. By default, as many as can matter.
        alarm_nights: On how many nights to count alarms other than breaches. By default, as many as
            take about a second.
        so_far: For a night that has begun, its history: a CSV or xlsx file, or a DataFrame.
        now: The moment up to which `so_far` counts: a date and time, or a time of the run day. By
            default, the last start or end in it.
        columns: The history's own headings, where they are not known, as in `{"job": "Task"}`.
        progress: A function of `(done, total)` to call in place of the progress bar.

    >>> risk = tk.risk(tk.example("shop"), "2024-01-01", nights=20)
    >>> bool(risk.baselines.on_time[0] < 0.5)
    True
    """
    request = _request(data_timestamp, seed, scenario, warm_up)
    sampling = Sampling.parse({"nights": nights, "alarm_nights": alarm_nights})
    monte_carlo = MonteCarlo(require_workspace(ws), request)
    if so_far is not None:
        monte_carlo.observed = observe(monte_carlo.plan, read_history(so_far, ws, columns), now)
    elif now is not None or columns is not None:
        problem = Message("no-history", "now= and columns= describe a history, and none is given")
        raise ToolkitError(problem, "pass what has run tonight as so_far=")
    with progress_bar("Simulating", " nights", progress) as report:
        return RiskReport(monte_carlo, sampling, _executor(executor), report)


def optimize(
    ws: Workspace,
    data_timestamp: When,
    *,
    target: float = 0.95,
    earlier: bool | str | Iterable[str] = False,
    slots: bool | Mapping[str, int] = False,
    start_times: bool = True,
    priorities: bool = True,
    keep: str | Iterable[str] = (),
    step: str = "15m",
    nights: int = 200,
    effort: float = 1,
    seed: int = 0,
    scenario: WhatIf | None = None,
    progress: Progress | None = None,
) -> Proposal:
    """Propose few changes with which each baseline is met.

    No parameter's value changes, nor which instance waits for which.

    Args:
        ws: The workspace.
        data_timestamp: The business date to judge by.
        target: The share of the nights on which a baseline must be met.
        earlier: The jobs with no upstream that may start earlier; True for all of them.
        slots: True allows more slots. A mapping gives the most for each resource group.
        start_times: Whether daily and rarer jobs may move.
        priorities: Whether priorities may change.
        keep: Jobs that stay as they are.
        step: New start times are multiples of this.
        nights: How many random nights to judge by.
        effort: How long to search, beside the usual 1. The same call always gives the same answer.
        seed: Which nights to draw.
        scenario: What-ifs that hold on every night: a `Scenario` or a mapping.
        progress: A function of `(done, total)` to call in place of the progress bar.

    >>> job = {"schedule": {"cycle": "day", "at": "06:30"}, "duration": "1h"}
    >>> baseline = {"jobs": ["report"], "by": "07:00"}
    >>> keys = {"platform": "dataworks", "jobs": {"report": job}, "baselines": {"b": baseline}}
    >>> ws = tk.load(keys)
    >>> tk.optimize(ws, "2024-01-01", earlier=True).changes.after.tolist()
    ['06:00']
    """
    limits = SearchLimits.parse(
        {
            "target": target,
            "earlier": earlier,
            "slots": slots,
            "start_times": start_times,
            "priorities": priorities,
            "keep": keep,
            "step": step,
            "nights": nights,
            "effort": effort,
        }
    )
    request = _request(data_timestamp, seed, scenario)
    with progress_bar("Searching", "%", progress) as report:
        return Proposal(proposals.fewest_changes(require_workspace(ws), request, limits, report))


def fewest_slots(
    ws: Workspace,
    data_timestamp: When,
    groups: str | Iterable[str] | None = None,
    *,
    target: float = 0.95,
    nights: int = 200,
    seed: int = 0,
    scenario: WhatIf | None = None,
    progress: Progress | None = None,
) -> Proposal:
    """Propose the fewest slots with which the baselines are met.

    Args:
        ws: The workspace.
        data_timestamp: The business date to judge by.
        groups: The resource groups to size, in that order. By default, all.
        target: The share of the nights on which a baseline must be met.
        nights: How many random nights to judge by.
        seed: Which nights to draw.
        scenario: What-ifs that hold on every night: a `Scenario` or a mapping.
        progress: A function of `(done, total)` to call in place of the progress bar.

    >>> job = {"schedule": {"cycle": "day"}, "duration": "1h", "resource_group": "etl"}
    >>> keys = {"platform": "dataworks", "jobs": dict.fromkeys("abcd", job)}
    >>> keys["resource_groups"] = {"etl": {"slots": 8}}
    >>> keys["baselines"] = {"early": {"jobs": list("abcd"), "by": "02:00"}}
    >>> tk.fewest_slots(tk.load(keys), "2024-01-01").changes.after.tolist()
    ['2']
    """
    limits = SearchLimits.parse({"target": target, "nights": nights})
    request = _request(data_timestamp, seed, scenario)
    chosen = one_or_many(require_workspace(ws).resource_groups if groups is None else groups)
    with progress_bar("Searching", "%", progress) as report:
        return Proposal(proposals.fewest_slots(ws, request, list(map(str, chosen)), limits, report))


def expect(
    ws: Workspace,
    first: int | When,
    last: When | None = None,
    *,
    seed: int | None = 0,
    scenario: WhatIf | None = None,
    progress: Progress | None = None,
) -> Expectation:
    """Simulate some run days once each, for assertions on them in your own tests.

    An assertion that rests on a guess, such as an assumed duration, raises `Undecided`.

    Args:
        ws: The workspace.
        first: The first run day, or a whole year as a number.
        last: The last run day. By default `first`, or the end of that year.
        seed: Which random nights to draw. None: median durations, and no random failure.
        scenario: What-ifs for the run: a `Scenario` or a mapping.
        progress: A function of `(done, total)` to call in place of the progress bar.

    >>> shop = tk.example("shop")
    >>> tk.expect(shop, "2025-01-01", "2025-01-14", seed=None).runs("ads_weekly_categories", 2)
    Expectations of shop, for the run days 2025-01-01 to 2025-01-14
    """
    if re.fullmatch(r"\d{4}", str(first)):
        last = last or f"{first}-12-31"
        first = f"{first}-01-01"
    start = parse_day(first)
    end = parse_day(last or first)
    if end < start:
        problem = Message(
            "end-before-start", "last {end} is before first {start}", end=end, start=start
        )
        raise ToolkitError(problem, "swap them")
    request = _request(start - ONE_DAY, seed, scenario).replace(days=(end - start).days + 1)
    with progress_bar("Simulating", " days", progress) as report:
        return Expectation(require_workspace(ws), request, report)


def _request(
    data_timestamp: When, seed: int | None, scenario: WhatIf | None, warm_up: int | None = None
) -> Request:
    return Request.parse(
        {"data_timestamp": data_timestamp, "seed": seed, "scenario": scenario, "warm_up": warm_up}
    )


def _executor(given: Any) -> Executor | None:
    executor = given.get_executor(pure=False) if hasattr(given, "get_executor") else given
    if executor is not None and not isinstance(executor, Executor):
        raise ToolkitError(
            Message("not-an-executor", "{given} is not an executor", given=quote(given)),
            "pass one from concurrent.futures, or a Dask Client",
        )
    return executor
