"""Why an instance started late or never ran."""

from collections import Counter
from collections.abc import Iterable
from itertools import takewhile

import numpy as np
import pandas as pd

from toolkit.analysis.explain.run_index import (
    FAILED_ATTEMPT,
    HANDOVERS,
    NEVER,
    NO_ROW,
    RUNNING,
    Interval,
    RunIndex,
    index_of,
    lengths,
    times,
)
from toolkit.engine import ReasonCode, RunTables
from toolkit.text.formatting import Answer, clock, counted, length, listed
from toolkit.text.messages import Message

CAUSES = {
    "schedule": "an upstream instance was not due yet",
    "running": "upstream instances ran",
    "retry": "failed attempts, and pauses before retries",
    "slot": "no slot was free",
    "concurrency": "other instances filled a concurrency limit",
    "confirmation": "waiting for confirmation",
    "operator": "waiting for an operator",
    "turn": "waiting for the previous backfill date",
    "upstream": "an upstream instance is missing",
    "unknown": "the history does not show why",
}

_DELAYS = {
    "schedule": "{job} was not due until {until}, which accounts for {total}.",
    "running": "{who} ran for {total} of that time.",
    "retry": "{who} lost {total} to {failures} and the pauses before retrying.",
    "slot": "{who} queued for {total} for a slot in {group}{holders}.",
    "concurrency": "{who} queued for {total} at a concurrency limit{holders}.",
    "confirmation": "{who} waited {total} for confirmation.",
    "operator": "{who} waited {total} for an operator.",
    "turn": "{who} waited {total} for the previous backfill date.",
    "upstream": "{who} waited {total} for a missing instance.",
    "unknown": "{who} waited {total} for a reason that the history does not show.",
}
_OUTCOMES = {
    "failed": "failed at {ended}",
    "failure_ignored": "went on past a failure",
    "cancelled": "was cancelled at {ended}",
    "frozen": "is frozen",
    "suspended": "is suspended",
    "blocked": "is blocked",
    "skipped": "was skipped",
    "dry_run": "was a dry run",
    "succeeded": "succeeded",
    "running": "is still running",
    "waiting": "has not started",
}
_OWN_WAITS = (
    ReasonCode.WAITS_FOR_SLOT,
    ReasonCode.WAITS_FOR_CONFIRMATION,
    ReasonCode.WAITS_FOR_CONCURRENCY,
    ReasonCode.WAITS_FOR_BACKFILL_DATE,
)
_SHORT_REASONS: dict[str, str] = {
    ReasonCode.SCENARIO: "as the scenario says",
    ReasonCode.RANDOM_FAILURE: "at random, by its failure_rate",
}
_MAX_NAMED = 3
_MINOR = 10  # a cause of under a tenth of the delay is not told
_RUNNING_DISCOUNT = 4  # plain running is no trouble, so a quarter of it outweighs it


class WhyResult(Answer):
    """`table` is what happened from when the instance fell due to its start, and `causes` its sum.

    `delay` is that whole time, and NaT if it never ends. `root` is the job behind it, and `root_id`
    its instance.
    """

    def __init__(self, record: RunTables, job: str, scheduled: object = None) -> None:
        self.record = record
        self._index = index = index_of(record)
        self._i = i = _most_troubled(index, record.find(job, scheduled))
        self.job = job
        self.state = index.state[i]
        self.instance_id = int(index.ids[i])
        self.scheduled = pd.Timestamp(index.moment(index.scheduled[i]))
        until = int(min(index.started[i], index.ended[i]))
        self.delay = lengths([until - index.due[i]])[0]
        blockers = index.blockers(i)
        steps = _stuck(index, blockers) if until == NEVER else _lead_up(index, i, until)
        self.table = _table(index, steps)
        self.causes = _causes([] if until == NEVER else steps)
        self._root = blockers[-1]
        self.sentences = (
            self._never_ran(blockers) if index.started[i] == NEVER else self._started(steps)
        )
        self.root = index.job[self._root]
        self.root_id = int(index.ids[self._root])

    def _at(self, time: int) -> str:
        return "never" if time == NEVER else clock(self._index.moment(time), self.scheduled.date())

    def _name(self, i: int) -> str:
        return f"{self._index.job[i]} ({self._at(self._index.scheduled[i])})"

    def _say(self, code: str, template: str, **fields: object) -> Message:
        """A sentence that may name the `instance` that was asked about."""
        return Message(code, template, instance=f"{self.job} ({clock(self.scheduled)})", **fields)

    def _never_ran(self, blockers: list[int]) -> list[str]:
        index = self._index
        i = self._i
        root = blockers[-1]
        if root == i:
            return [
                self._say(
                    "never-ran", "{instance} never ran: it {outcome}.", outcome=self._outcome(i)
                )
            ]
        templates = {
            "skipped": "{instance} never ran: {root} did not select its branch.",
            "blocked": "{instance} never ran: it is blocked because {root} {outcome}.",
            "waiting": "{instance} has not started: upstream, {root} {outcome}.",
        }
        template = templates.get(self.state, "{instance} never ran: upstream, {root} {outcome}.")
        told: list[str] = [
            self._say(
                "never-ran-upstream", template, root=self._name(root), outcome=self._outcome(root)
            )
        ]
        if between := dict.fromkeys(index.job[n] for n in blockers[-2:0:-1]):
            told.append(Message("route", "That reached it through {jobs}.", jobs=listed(between)))
        if self.state == "cancelled":
            told.append(
                Message(
                    "cancelled-at", "It was cancelled at {time}.", time=self._at(index.ended[i])
                )
            )
        elif pd.notna(cancel_at := index.instances["cancel_at"].iloc[i]):
            told.append(
                Message("cancel-at", "It would be cancelled at {time}.", time=clock(cancel_at))
            )
        return told

    def _outcome(self, i: int) -> str:
        """How an instance ended other than plainly, to follow its name."""
        index = self._index
        state = index.state[i]
        code = index.reason_code[i]
        intervals = index.intervals(i)
        group = next((one.group for one in intervals if one.ended == NEVER and one.group), "")
        if code == ReasonCode.WAITS_FOR_SLOT and group:
            return Message(code, "waits for a slot in {group}, and none comes free", group=group)
        if code in _OWN_WAITS:
            return index.reason[i]
        failures = sum(one.cause == FAILED_ATTEMPT for one in intervals)
        template = _OUTCOMES.get(state, "is {state}")
        if failures > 1 and state == "failed":
            template = "failed at {ended} after {failures} attempts"
        outcome = Message(
            "outcome", template, state=state, ended=self._at(index.ended[i]), failures=failures
        )
        reason = index.reason[i]
        if all(one.node in ("", index.job[i]) for one in intervals):  # so the reason names no node
            reason = _SHORT_REASONS.get(code, reason)
        if not reason or state in ("frozen", "running"):
            return outcome
        return Message("outcome", "{outcome} ({reason})", outcome=outcome, reason=reason)

    def _started(self, steps: list[Interval]) -> list[str]:
        index = self._index
        if not steps:
            return [self._say("on-time", "{instance} started on time."), *self._afterwards()]
        template = "{instance} started {delay} late, at {started}."
        if self.record.request.actual:  # where "late" means against the plan
            template = "{instance} started at {started}, {delay} after it was due."
        started = self._at(index.started[self._i])
        told: list[str] = [self._say("late", template, delay=length(self.delay), started=started)]
        others = (one.instance for one in reversed(steps) if one.instance != self._i)
        if route := list(dict.fromkeys(index.job[other] for other in others)):
            told.append(_route(route))
        main, *minor = _ranked(steps)
        self._root = self._culprit(main)
        told.append(self._tell(main))
        told += [self._tell(some) for some in minor[:2] if _total(some) * _MINOR >= _total(steps)]
        return [*told, *self._behind(main), *self._afterwards()]

    def _culprit(self, steps: list[Interval]) -> int:
        """The instance that stands for some intervals of one cause."""
        longest = _longest(steps)
        if longest.cause == "slot":
            return next((holder for holder, _ in self._index.holders(longest)), longest.instance)
        if longest.cause == "concurrency" and longest.blocker != NO_ROW:
            return longest.blocker
        spent = Counter[int]()
        for step in steps:
            spent[step.instance] += step.length
        return spent.most_common(1)[0][0]

    def _tell(self, steps: list[Interval], itself: str = "It") -> Message:
        """A sentence on some intervals of one cause. `itself` names the instance asked about."""
        index = self._index
        longest = _longest(steps)
        cause = _cause(longest)
        instances = {step.instance for step in steps}
        jobs = _by_weight((index.job[step.instance], step.length) for step in steps)
        who = self._name(longest.instance) if len(jobs) == 1 else listed(jobs, _MAX_NAMED)
        failures = 0
        if cause == "retry":
            failures = sum(
                one.cause == FAILED_ATTEMPT for i in instances for one in index.intervals(i)
            )
        return Message(
            f"delay-{cause}",
            _DELAYS[cause],
            who=itself if instances == {self._i} else who,
            total=length(_total(steps)),
            job=index.job[longest.instance],
            until=self._at(longest.ended),
            failures=counted(failures, "failed attempt"),
            group=longest.group or "its resource group",
            holders=self._holders(longest),
        )

    def _holders(self, wait: Interval) -> str:
        """A clause on what kept a wait going, if anything is known."""
        index = self._index
        if wait.cause == "concurrency" and wait.blocker != NO_ROW:
            return Message(
                "held-until", ", until {instance} ended", instance=self._name(wait.blocker)
            )
        if wait.cause != "slot":
            return ""
        outages = self.record.request.scenario.outages
        if wait.blocker == NO_ROW and any(outage.group == wait.group for outage in outages):
            return Message("outage", ", which had an outage")
        jobs = _by_weight((index.job[holder], held) for holder, held in index.holders(wait))
        if not jobs:
            return ""
        if wait.blocker == NO_ROW or index.job[wait.blocker] in jobs[:_MAX_NAMED]:
            return Message("held-by", ", held by {jobs}", jobs=listed(jobs))
        template = ", held by {jobs}; {last} freed one at last"
        return Message("held-by", template, jobs=listed(jobs), last=index.job[wait.blocker])

    def _behind(self, steps: list[Interval]) -> list[str]:
        """Where a holder is to blame, follow it: it may have been retrying, or late itself."""
        index = self._index
        wait = _longest(steps)
        holder = self._root
        if wait.cause not in ("slot", "concurrency") or holder == wait.instance:
            return []
        history = index.back(holder, int(min(index.ended[holder], wait.ended)), HANDOVERS)
        trouble = [one for one in history if _cause(one) in ("retry", "operator", "confirmation")]
        if _total(trouble) * _MINOR < wait.length:
            return []
        worst = _ranked(trouble)[0]
        self._root = self._culprit(worst)
        if self._root == holder:
            return [self._tell(worst)]
        template = "{holder} was late itself: {why}"
        return [Message("holder-late", template, holder=self._name(holder), why=self._tell(worst))]

    def _afterwards(self) -> list[str]:
        """What went wrong after its start."""
        index = self._index
        i = self._i
        told: list[str] = []
        if index.ended[i] != NEVER and index.done[i]:
            history = index.back(i, int(index.ended[i]), ())
            own = takewhile(lambda one: one.ended > index.started[i], history)
            for some in _ranked([one for one in own if one.cause != RUNNING])[:2]:
                told.append(
                    Message("after-start", "After its start {what}", what=self._tell(some, "it"))
                )
        if self.state == "succeeded" and not index.reason_code[i]:
            ended = self._at(index.ended[i])
            return [*told, Message("ended-at", "{job} ended at {time}.", job=self.job, time=ended)]
        return [*told, Message("ended-so", "It {outcome}.", outcome=self._outcome(i))]


def _most_troubled(index: RunIndex, rows: np.ndarray) -> int:
    """The first that is not done; if all are, the one that lost most time."""
    if len(undone := rows[~index.done[rows]]):
        return int(undone[0])
    ran = rows[index.started[rows] != NEVER]
    return int(ran[(index.started[ran] - index.due[ran]).argmax()] if ran.size else rows[0])


def _stuck(index: RunIndex, blockers: list[int]) -> list[Interval]:
    """All that the first of a chain of blockers did, and the open waits of the others."""
    first, *others = reversed(blockers)
    waits = (one for i in others for one in index.intervals(i) if one.ended == NEVER)
    return [*index.intervals(first), *waits]


def _lead_up(index: RunIndex, i: int, until: int) -> list[Interval]:
    """Each second from when `i` fell due to `until`. A wait for a parent is the parent's time."""
    due = int(index.due[i])
    steps: list[Interval] = []
    first = i
    for interval in index.back(i, until, ("upstream",)):
        if interval.ended <= due:
            break
        if interval.length:
            steps.append(interval._replace(started=max(interval.started, due)))
        else:
            first = interval.blocker
    reached = steps[-1].started if steps else until
    if reached > due:
        steps.append(Interval(first, "schedule", due, reached))
    return steps[::-1]


def _cause(step: Interval) -> str:
    return "retry" if step.cause == FAILED_ATTEMPT else step.cause


def _total(steps: list[Interval]) -> int:
    return sum(step.length for step in steps)


def _longest(steps: list[Interval]) -> Interval:
    return max(steps, key=lambda step: step.length)


def _ranked(steps: list[Interval]) -> list[list[Interval]]:
    """Intervals by cause, the most troublesome first."""
    by_cause: dict[str, list[Interval]] = {}
    for step in steps:
        by_cause.setdefault(_cause(step), []).append(step)

    def trouble(some: list[Interval]) -> float:
        return _total(some) / (_RUNNING_DISCOUNT if some[0].cause == RUNNING else 1)

    return sorted(by_cause.values(), key=trouble, reverse=True)


def _by_weight(pairs: Iterable[tuple[str, int]]) -> list[str]:
    weights = Counter[str]()
    for name, weight in pairs:
        weights[name] += weight
    return [name for name, _ in weights.most_common()]


def _route(jobs: list[str]) -> Message:
    """The jobs that an instance waited for, the nearest first."""
    if len(jobs) <= _MAX_NAMED + 1:
        return Message("waited-for", "It waited for {jobs}.", jobs=", which waited for ".join(jobs))
    template = (
        "It waited for {last}, at the end of a chain of {count:,} jobs that begins with {first}."
    )
    return Message("waited-for", template, last=jobs[0], count=len(jobs), first=jobs[-1])


def _table(index: RunIndex, steps: list[Interval]) -> pd.DataFrame:
    rows = np.array([step.instance for step in steps], np.int64)
    blockers = [None if step.blocker == NO_ROW else index.job[step.blocker] for step in steps]
    return pd.DataFrame(
        {
            "job": pd.array([index.job[i] for i in rows], "str"),
            "scheduled": times(index.scheduled[rows], index.zone),
            "node": pd.array([step.node or None for step in steps], "str"),
            "cause": pd.array([step.cause for step in steps], "str"),
            "started": times([step.started for step in steps], index.zone),
            "ended": times([step.ended for step in steps], index.zone),
            "duration": lengths([step.length for step in steps]),
            "blocker": pd.array(blockers, "str"),
            "instance_id": index.ids[rows],
        }
    )


def _causes(steps: list[Interval]) -> pd.DataFrame:
    ranked = sorted(_ranked(steps), key=_total, reverse=True)
    totals = np.array([_total(some) for some in ranked], np.int64)
    return pd.DataFrame(
        {
            "cause": pd.array([_cause(some[0]) for some in ranked], "str"),
            "duration": lengths(totals),
            "share": totals / max(totals.sum(), 1),
        }
    )
