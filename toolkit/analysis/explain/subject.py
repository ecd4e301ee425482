"""The instance that a question about a baseline is about."""

from typing import NamedTuple

import pandas as pd

from toolkit.engine import RunTables
from toolkit.model import ToolkitError
from toolkit.model.errors import quote
from toolkit.model.values import ONE_DAY, parse_day
from toolkit.text.formatting import clock, length
from toolkit.text.messages import Message


class Subject(NamedTuple):
    job: str
    scheduled: object
    opening: tuple[Message, ...] = ()
    """How the baseline fared, if one was named."""


def subject_of(record: RunTables, name: str, scheduled: object) -> Subject:
    """A baseline stands for its instance that was done last, on the day on which it fared worst.

    For a baseline, `scheduled` is a run day. A job of the same name comes first.
    """
    workspace = record.workspace
    if not isinstance(name, str) or name in workspace.jobs or name not in workspace.baselines:
        return Subject(name, scheduled)
    table = record.table("baselines")
    days = table[(table["baseline"] == name) & table["instance_id"].notna()]
    if scheduled is not None:
        days = days[days["data_timestamp"] == pd.Timestamp(parse_day(scheduled) - ONE_DAY)]
    if days.empty:
        problem = Message(
            "no-baseline-instance",
            "the baseline {name} has no instance {when}",
            name=quote(name),
            when="in this run" if scheduled is None else f"on the run day {quote(scheduled)}",
        )
        raise ToolkitError(problem, "see the run's `baselines`, or name a job")
    overdue = (days["ended"] - days["deadline"]).fillna(pd.Timedelta(days=36_500))
    worst = days.iloc[int(overdue.argmax())]
    opening = _outcome(name, worst["deadline"], worst["ended"])
    return Subject(worst["job"], worst["scheduled"].to_pydatetime(), (opening,))


def _outcome(name: str, deadline: pd.Timestamp, ended: pd.Timestamp) -> Message:
    fields = {"name": name, "deadline": clock(deadline), "ended": clock(ended, deadline.date())}
    if pd.isna(ended):
        return Message("baseline-undone", "Baseline {name} ({deadline}) is not done.", **fields)
    if ended > deadline:
        template = "Baseline {name} ({deadline}) was missed by {by}: it was done at {ended}."
        return Message("baseline-done-late", template, by=length(ended - deadline), **fields)
    template = "Baseline {name} ({deadline}) was met: it was done at {ended}."
    return Message("baseline-done", template, **fields)
