"""The answers as they show in a notebook, each with its figure."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
import plotly.graph_objects as go

from toolkit import charts
from toolkit.analysis import compare
from toolkit.analysis.explain import why
from toolkit.analysis.explain.subject import subject_of
from toolkit.analysis.history.delays import Delays
from toolkit.analysis.optimize import proposals
from toolkit.analysis.risk import estimation
from toolkit.charts import answers as figures
from toolkit.charts.captions import (
    describe_before,
    describe_days,
    describe_night,
    describe_start,
    describe_what_ifs,
)
from toolkit.charts.text import words
from toolkit.display import rendering
from toolkit.display.charts import matching, with_highlight
from toolkit.engine import Request, RunTables
from toolkit.formats.secrets import known_secrets
from toolkit.model.base import Names
from toolkit.model.values import When
from toolkit.text.formatting import clock, counted, length, share, shift
from toolkit.text.secrets import mask_value


def _subtitle(request: Request, *facts: str) -> str:
    return " · ".join(filter(None, [*facts, describe_what_ifs(request)]))


class Explanation(why.WhyResult):
    """What `tk.why` gives. For a run from history it begins with the cause of the delay."""

    def __init__(self, record: RunTables, job: str, scheduled: object = None) -> None:
        subject = subject_of(record, job, scheduled)
        super().__init__(record, subject.job, subject.scheduled)
        against_plan = Delays(record).explain(self.instance_id) if record.request.actual else []
        sentences = [*subject.opening, *against_plan, *self.sentences]
        self.sentences = rendering.masked_sentences(sentences, known_secrets(record.workspace))

    def gantt(self) -> go.Figure:
        """The run's Gantt, with the instances of this explanation highlighted."""
        ids = {self.instance_id, self.root_id, *self.table["instance_id"].tolist()}
        timeline = charts.Timeline(self.record)
        return charts.draw(timeline, with_highlight(timeline, charts.View(), sorted(ids))).figure()

    def _repr_html_(self) -> str:
        causes = self.causes.assign(meaning=self.causes["cause"].map(why.CAUSES))
        shown = rendering.written(
            causes, cause=None, duration=length, share=lambda part: f"{part:.0%}", meaning=None
        )
        facts = [
            f"Scheduled {clock(self.scheduled)}",
            words(self.state),
            describe_night(self.record),
        ]
        return rendering.answer(
            f"Why: {self.job}",
            _subtitle(self.record.request, *facts),
            self.sentences,
            rendering.table(shown, "The delay, by cause"),
        )


class Comparison(compare.ComparisonResult):
    """What `tk.compare` gives."""

    def _secrets(self) -> set[str]:
        return {*known_secrets(self.before.workspace), *known_secrets(self.after.workspace)}

    def masked_alarms(self) -> pd.DataFrame:
        """`alarms`, as it may be shown."""
        return rendering.masked(self.alarms, self._secrets())

    def masked_edits(self) -> Iterator[tuple[str, str, str]]:
        """Each row of `edits`, as text that may be shown."""
        known = self._secrets()
        for where, before, after in self.edits[["where", "before", "after"]].fillna("").to_numpy():
            name = where.rpartition(".")[2]
            yield where, mask_value(name, before, known), mask_value(name, after, known)

    def gantt(
        self, jobs: Names | None = None, start: When | None = None, end: When | None = None
    ) -> go.Figure:
        """The run after, with the run before in outline. `jobs` are names or patterns."""
        known = list({**self.before.workspace.jobs, **self.after.workspace.jobs})
        view = charts.View(
            jobs=None if jobs is None else matching(known, jobs), start=start, end=end
        )
        return charts.comparison(self.before, self.after, view)

    def _repr_html_(self) -> str:
        day = self.after.request.run_day

        def time(moment: Any) -> str:
            return "" if pd.isna(moment) else clock(moment, day)

        edits = pd.DataFrame(
            [(where, *rendering.differing_parts(*sides)) for where, *sides in self.masked_edits()],
            columns=["where", "before", "after"],
        )

        jobs = rendering.written(
            self.jobs, job=None, change=None, ended_before=time, ended_after=time, moved=shift
        )
        request = self.after.request
        subtitle = _subtitle(request, describe_days(request), describe_night(self.after))
        if before := describe_before(self.before, self.after):
            subtitle += f" · Before: {before}"
        alarms = self.masked_alarms()
        return rendering.answer(
            "Before and after",
            subtitle,
            self.sentences,
            rendering.table(edits, "Edits"),
            rendering.table(self.tables, "Tables whose rows differ"),
            rendering.table(jobs, "Jobs, by how far they moved"),
            rendering.table(
                rendering.written(alarms, change=None, raised=time, rule=None, message=None),
                "Alarms",
            ),
        )


class RiskReport(estimation.RiskResult):
    """What `tk.risk` gives."""

    def chart(self, baseline: str | None = None) -> go.Figure:
        """When a baseline is done, night by night. By default, the one that is missed most."""
        return figures.risk_histogram(self, baseline)

    def _watch_table(self) -> str:
        time = partial(clock, day=self.request.run_day)
        shown = rendering.written(
            self.watch, baseline=None, job=None, state=None, critical=share, p50=time, p95=time
        )
        headings = {"critical": "sets the end on", "p50": "median end", "p95": "p95 end"}
        return rendering.table(shown.rename(columns=headings), "Jobs to watch")

    def _repr_html_(self) -> str:
        alarms = self.alarms.assign(
            trigger=self.alarms["trigger"].map(words), counted_on=self.alarms["nights"]
        )
        nights = partial(counted, noun="night")
        alarms = rendering.written(
            alarms,
            rule=None,
            trigger=None,
            per_night="{:,.2f}".format,
            chance=share,
            counted_on=nights,
        )
        blame = self.blame[
            ~self.blame["baseline"].isin([name for name, jobs in self.assumed.items() if jobs])
        ]
        return rendering.answer(
            f"Risk over {counted(self.count, 'night')}",
            _subtitle(self.request, describe_start(self.workspace, self.request, self.now)),
            self.sentences,
            self._watch_table() if self.now else "",
            rendering.table(
                rendering.written(blame, baseline=None, job=None, cause=None, share=share),
                "To blame for a miss",
                6,
            ),
            rendering.table(alarms, "Alarms"),
        )


class Proposal(proposals.ProposalResult):
    """What `tk.optimize` and `tk.fewest_slots` give."""

    def _repr_html_(self) -> str:
        def time(moment: Any) -> str:
            return clock(moment, self.after.request.run_day)

        gain = rendering.written(
            self.gain,
            baseline=None,
            deadline=time,
            on_time_before=share,
            on_time_after=share,
            p95_before=time,
            p95_after=time,
        )
        return rendering.answer(
            "Proposal",
            _subtitle(self.after.request, describe_days(self.after.request)),
            self.remarks,
            rendering.table(self.changes.drop(columns="job"), "Changes", 50),
            rendering.table(gain, "Gain"),
        )
